//! The commands that the README and the docs show.

use std::fs;
use std::path::Path;

use berth_testkit::{Cluster, With, binary, crds, namespace, node, pod, wait_until};
use serde_json::json;

use crate::berth::{Run, berth};

/// The text of each fenced block in this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn each_session_in_the_docs_prints_the_lines_that_it_shows() {
    let mut sessions = 0;
    for page in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap().map(|entry| entry.unwrap().path())
    {
        let text =
            if page.extension().is_some_and(|it| it == "md") { fs::read_to_string(&page).unwrap() } else { continue };
        for session in blocks(&text, "console").into_iter().filter_map(|block| block.strip_prefix("$ berth ")) {
            let (words, shown) = session.split_once('\n').unwrap();
            let printed = berth(words).text();
            let mut lines = printed.lines();
            for line in shown.lines().filter(|line| !line.is_empty()) {
                assert!(
                    lines.any(|each| each == line),
                    "{}: `berth {words}` lacks\n{line}\nin\n{printed}",
                    page.display()
                );
            }
            sessions += 1;
        }
    }
    assert!(sessions >= 10, "{sessions}");
}

#[test]
fn each_command_of_the_readme_works() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let waiting = pod("train-worker-0", "8").with(json!({"metadata": {"namespace": "team"}}));
    cluster.create_all(&[namespace("team"), node("n1", "4").labelled("pool", "old"), waiting]);

    let readme = include_str!("../../README.md");
    let lines = blocks(readme, "sh").into_iter().flat_map(str::lines).filter_map(|line| line.split('#').next());
    let commands: Vec<&str> =
        lines.filter_map(|line| line.strip_prefix("berth ").or(line.strip_prefix("cargo run --release -- "))).collect();
    assert!(commands.len() >= 8, "{commands:?}");
    assert!(berth(commands[0]).text().starts_with(blocks(readme, "text")[0]));
    for words in commands {
        let mut command = binary();
        command.current_dir(env!("CARGO_MANIFEST_DIR")).env("KUBECONFIG", cluster.audited_kubeconfig());
        command.args(words.split_whitespace());
        let sign_of_life = match words {
            _ if words.starts_with("run") => "read the cluster",
            _ if words.contains("--serve") => "http://127.0.0.1:",
            _ => {
                assert!(command.output().unwrap().status.success(), "{words}");
                continue;
            }
        };
        let process = cluster.spawn("berth", &mut command);
        wait_until(&format!("`berth {words}` to start"), || process.log().contains(sign_of_life));
    }
}
