//! What `berth run` does before it has a cluster. These tests need none.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use berth_testkit::{Process, free_port, http_get, wait_for, wait_until};
use serde_json::json;
use tempfile::TempDir;

/// For a server of the test's own that never answers.
fn kubeconfig() -> (TempDir, PathBuf, TcpListener) {
    let (dir, server) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let config = json!({
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", server.local_addr().unwrap())}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    });
    let path = dir.path().join("kubeconfig");
    fs::write(&path, config.to_string()).unwrap();
    (dir, path, server)
}

#[test]
fn bad_flags_and_files_exit_with_2_and_name_the_fault() {
    let (dir, kubeconfig, _server) = kubeconfig();
    fs::write(dir.path().join("bad.yaml"), "partitions: [").unwrap();
    for (flags, fault) in [
        (["--config", "bad.yaml"], "bad.yaml"),
        (["--config", "missing.yaml"], "missing.yaml"),
        (["--kubeconfig", "missing.yaml"], "missing.yaml"),
        (["--context", "elsewhere"], "elsewhere"),
        (["--scheduler-name", "Not/AName"], "Kubernetes name"),
        (["--lease-duration", "0s"], "such as 30s"),
        (["--gang-timeout", "5"], "such as 30s"),
    ] {
        let output = berth_testkit::binary()
            .arg("run")
            .args(flags)
            .current_dir(&dir)
            .env("KUBECONFIG", &kubeconfig)
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(fault), "{flags:?}: {message}");
    }
}

#[test]
fn unusable_credentials_exit_with_2_and_name_the_fault() {
    let (_dir, kubeconfig, _server) = kubeconfig();
    let mut config: serde_json::Value = serde_json::from_slice(&fs::read(&kubeconfig).unwrap()).unwrap();
    config["contexts"][0]["context"]["user"] = "u".into();
    for (user, fault) in [
        (json!({"token": "secret\nsecret"}), "line break"),
        (json!({"tokenFile": "missing"}), "cannot read tokenFile"),
        (json!({"client-certificate": "kubeconfig"}), "given together"),
        (json!({"client-certificate": "kubeconfig", "client-key": "kubeconfig"}), "not in PEM"),
        (json!({"exec": {"command": "./missing", "installHint": "ask your administrator"}}), "ask your administrator"),
        (json!({"exec": {"command": "false", "args": ["secret"]}}), "the exec plugin false failed"),
        (json!({"exec": {"command": "echo", "args": ["secret"]}}), "printed no ExecCredential"),
    ] {
        config["users"] = json!([{"name": "u", "user": user}]);
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let output = berth_testkit::binary().arg("run").env("KUBECONFIG", &kubeconfig).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{user}: {message}");
        assert!(message.contains(fault) && !message.contains("secret"), "{user}: {message}");
    }
}

#[test]
fn without_an_answer_from_the_cluster_it_is_alive_but_not_ready_and_stops_when_told() {
    let (dir, kubeconfig, _server) = kubeconfig();
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = berth_testkit::binary();
    command.args(["run", "--metrics-address", &address]).env("KUBECONFIG", &kubeconfig);
    let mut berth = Process::start(&mut command, dir.path().join("log"));
    wait_until("it to listen", || berth.log().contains(&address));
    assert_eq!(http_get(&format!("http://{address}/healthz")).0, 200);
    assert_eq!(http_get(&format!("http://{address}/readyz")), (503, "starting\n".into()));

    let mut second = Process::start(&mut command, dir.path().join("second"));
    assert_eq!(wait_for("the second to give up on the same address", || second.exit_status()).code(), Some(1));

    berth.signal("TERM");
    assert!(wait_for("it to exit", || berth.exit_status()).success());
}

#[test]
fn a_default_port_that_is_taken_is_only_a_warning() {
    let (dir, kubeconfig, _server) = kubeconfig();
    let start = |log| {
        let berth =
            Process::start(berth_testkit::binary().arg("run").env("KUBECONFIG", &kubeconfig), dir.path().join(log));
        wait_until("it to start", || berth.log().contains("starting"));
        berth
    };
    let both = [start("first"), start("second")];
    assert!(both.iter().any(|berth| berth.log().contains("going on without probes and metrics")));
}
