//! Admission webhooks that hang or fail, played by sockets on loopback.

use std::net::TcpListener;
use std::thread;

use berth_testkit::{merged, pod, wait_for, wait_until};
use serde_json::{Value, json};

use crate::stage::{Stage, Story, text};

/// For the creation of pods in the story's namespace.
fn webhook(story: &Story, socket: &TcpListener, failure_policy: &str) -> Value {
    json!({
        "name": format!("{}.example.com", story.namespace),
        "clientConfig": {"url": format!("https://{}", socket.local_addr().unwrap())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": story.namespace}},
        "failurePolicy": failure_policy, "timeoutSeconds": 10,
        "admissionReviewVersions": ["v1"], "sideEffects": "None",
    })
}

#[test]
fn a_hung_webhook_is_waited_out_and_a_failing_one_is_named() {
    let Some(stage) = Stage::start() else { return };
    let (hung, failing) = (stage.story("hung"), stage.story("failing"));
    let [silent, closing] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    // Leaving out the dry run of the template halves the test's time.
    let real_pods = json!({"matchConditions": [{"name": "real", "expression": "!request.dryRun"}]});
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "webhooks"},
        "webhooks": [merged(webhook(&hung, &silent, "Ignore"), real_pods), webhook(&failing, &closing, "Fail")],
    });
    thread::spawn(move || closing.incoming().for_each(drop));
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    stage.cluster.call("POST", configurations, Some(&configuration)).unwrap();
    let probe = merged(pod("probe", "1"), json!({"metadata": {"namespace": failing.namespace}}));
    wait_until("the webhooks to be in force", || {
        stage.cluster.call("POST", &failing.path("pods?dryRun=All"), Some(&probe)).is_err()
    });

    for story in [&hung, &failing] {
        story.submit("{tasks: [{name: a, replicas: 1}]}");
    }
    silent.set_nonblocking(true).unwrap();
    let _unanswered = wait_for("the API server to call the hung webhook", || silent.accept().ok());
    assert_ne!(hung.get("jobs/j")["status"]["state"]["reason"], "NotAdmitted");
    hung.expect("{state: {phase: Running}, running: 1}");

    let status = failing.expect("{state: {reason: FailedCreate}}");
    assert!(text(&status["state"]["message"]).contains("failing.example.com"), "{status}");
    stage.cluster.delete(&format!("{configurations}/webhooks"));
    failing.expect("{state: {phase: Running}, running: 1}");
}
