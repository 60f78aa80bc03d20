//! The kinds of credentials that a kubeconfig can name, and what happens when they go bad.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use berth_testkit::{Cluster, node, pod, program, skip, wait_until};
use serde_json::{Value, json};

use crate::harness::*;

/// An exec plugin that prints a file, and notes each time that it is run.
struct Plugin(PathBuf);

impl Plugin {
    fn user(&self) -> Value {
        json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1", "command": "sh",
            "args": ["-c", r#"echo "$KUBERNETES_EXEC_INFO" >> "$FILE.runs"; cat "$FILE""#],
            "env": [{"name": "FILE", "value": self.0}],
        }})
    }

    fn issue(&self, status: Value) {
        let credential =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        fs::write(&self.0, credential.to_string()).unwrap();
    }

    fn runs(&self) -> usize {
        fs::read_to_string(self.0.with_extension("runs")).unwrap().matches("ExecCredential").count()
    }
}

fn in_seconds(seconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds)
}

/// Returns what `berth snapshot` complains of, if it fails.
fn snapshot(kubeconfig: &Path) -> Result<(), String> {
    let output = berth_testkit::binary().arg("snapshot").env("KUBECONFIG", kubeconfig).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

#[test]
fn a_token_is_read_again_when_it_is_refused_and_the_probes_fail_until_it_works() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "4"), pod("a", "1")]);
    let plugin = Plugin(cluster.dir().join("credential"));
    plugin.issue(json!({"token": "revoked"}));
    let token_file = cluster.dir().join("token");
    fs::write(&token_file, "revoked\n").unwrap();
    let instances = [plugin.user(), json!({"tokenFile": token_file})]
        .map(|user| Berth::start_with(&cluster, &cluster.kubeconfig_with(cluster.port(), user), &[]));

    for berth in &instances {
        wait_until("the probe to fail", || berth.get("/healthz") == (503, "unauthorized\n".into()));
        assert_eq!(berth.role(), "unauthorized");
    }
    // Two dozen watches have been failing all along.
    assert!((2..12).contains(&plugin.runs()), "{} runs", plugin.runs());

    plugin.issue(json!({"token": cluster.token()}));
    fs::write(&token_file, format!("{}\r\n", cluster.token())).unwrap();
    wait_for_bind(&cluster, "a");
    for berth in &instances {
        wait_until("the probe to pass", || berth.get("/healthz").0 == 200);
    }
}

#[test]
fn a_plugin_is_run_once_for_each_token_however_soon_that_expires() {
    let Some(cluster) = Cluster::start() else { return };
    let plugin = Plugin(cluster.dir().join("credential"));
    let kubeconfig = cluster.kubeconfig_with(cluster.port(), plugin.user());
    plugin.issue(json!({"token": cluster.token(), "expirationTimestamp": in_seconds(55)}));
    snapshot(&kubeconfig).unwrap();
    assert_eq!(plugin.runs(), 1);

    plugin.issue(json!({"token": cluster.token(), "expirationTimestamp": in_seconds(1)}));
    let berth = Berth::start_with(&cluster, &kubeconfig, &[]);
    wait_until("the plugin to be run for a new token", || plugin.runs() > 2);

    // The server still takes the last token, so a plugin that breaks stops nothing.
    fs::remove_file(&plugin.0).unwrap();
    wait_until("a warning", || berth.log().contains("the exec plugin sh failed"));
    cluster.create_all(&[node("n1", "4"), pod("a", "1")]);
    wait_for_bind(&cluster, "a");
}

#[test]
fn a_version_1_client_certificate_is_accepted_and_one_that_is_refused_is_replaced() {
    let Some(openssl) = program("openssl") else { return skip("openssl is not on the PATH") };
    let Some(cluster) = Cluster::start() else { return };
    let openssl = |arguments: &str| {
        let output = Command::new(&openssl).args(arguments.split_whitespace()).current_dir(cluster.dir()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let request = "req -x509 -config /dev/null -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    openssl(&format!("{request} -subj /CN=ca -addext basicConstraints=CA:TRUE -keyout ca.key -out ca.crt"));
    // Before OpenSSL 3.2, that is what a certificate with no extensions is anyway.
    let version_1 = if openssl("req -help").contains("-x509v1") { "-x509v1" } else { "" };
    let subject = "-subj /O=system:masters/CN=ann";
    openssl(&format!("{request} {subject} {version_1} -CA ca.crt -CAkey ca.key -keyout ann.key -out ann.crt"));
    assert!(openssl("x509 -in ann.crt -text").contains("Version: 1 "));
    openssl(&format!("{request} -subj /CN=ca -addext keyUsage=digitalSignature -keyout forged.key -out forged.crt"));
    let server = cluster.another_api_server(cluster.etcd_port(), &["--client-ca-file=ca.crt"]);

    // The paths are relative to the kubeconfig.
    let files = |certificate, key| json!({"client-certificate": certificate, "client-key": key});
    snapshot(&cluster.kubeconfig_with(server.port, files("ann.crt", "ann.key"))).unwrap();
    let complaint = snapshot(&cluster.kubeconfig_with(server.port, files("forged.crt", "ann.key"))).unwrap_err();
    assert!(complaint.contains("not that of the client certificate"), "{complaint}");

    let plugin = Plugin(cluster.dir().join("credential"));
    let issue = |name: &str| {
        let read = |extension| fs::read_to_string(cluster.dir().join(name).with_extension(extension)).unwrap();
        plugin.issue(json!({"clientCertificateData": read("crt"), "clientKeyData": read("key")}));
    };
    issue("forged");
    let berth = Berth::start_with(&cluster, &cluster.kubeconfig_with(server.port, plugin.user()), &[]);
    wait_until("the certificate to be refused", || berth.log().contains("HTTP 401"));
    issue("ann");
    berth.wait_to_be("leader");
}
