use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use berth_testkit::{Process, binary, free_port, wait_until};
use serde_json::Value;

use crate::helm::{output_of, tool};

/// Only root may `chroot`. Anyone else can be that user in a namespace of their own.
fn in_root(root: &Path, user_and_group: &str) -> Command {
    let (user, group) = user_and_group.split_once(':').unwrap();
    let is_root = root.metadata().unwrap().uid() == 0;
    let mut command = tool(if is_root { "chroot" } else { "unshare" }).unwrap();
    match is_root {
        true => command.args(["--userspec", user_and_group]).arg(root),
        false => command.args(["--map-user", user, "--map-group", group, "--root"]).arg(root),
    };
    command
}

#[test]
fn the_image_is_pushed_and_its_binary_runs_there_as_its_user() {
    let Some(mut crane) = tool("crane") else { return };
    let folder = tempfile::tempdir().unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let _registry = Process::start(crane.args(["registry", "serve", "--address", &address]), folder.path().join("log"));
    wait_until("the registry to listen", || std::net::TcpStream::connect(&address).is_ok());
    let name = format!("{address}/berth:test");
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/image"));
    script.env("BERTH_BINARY", binary().get_program()).env("BERTH_IMAGE", folder.path().join("image"));
    output_of(script.arg(&name)).unwrap();

    let crane = |arguments: &[&str]| output_of(tool("crane").unwrap().args(arguments).current_dir(&folder)).unwrap();
    crane(&["validate", "--remote", &name]);
    crane(&["export", &name, "files.tar"]);
    output_of(Command::new("tar").args(["--extract", "--file=files.tar", "--one-top-level=root"]).current_dir(&folder))
        .unwrap();
    let config = serde_json::from_str::<Value>(&crane(&["config", &name])).unwrap()["config"].take();
    assert_eq!(config["User"], "65532:65532");

    let (variable, value) = config["Env"][0].as_str().unwrap().split_once('=').unwrap();
    let mut berth = in_root(&folder.path().join("root"), config["User"].as_str().unwrap());
    berth.env_clear().env(variable, value).arg(config["Entrypoint"][0].as_str().unwrap());
    let example = std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/topology/cluster.yaml")).unwrap();
    let plan = output_of(berth.args(["plan", "-f", "-"]).stdin(example)).unwrap();
    assert!(plan.contains("(6 nodes)"), "{plan}");
}
