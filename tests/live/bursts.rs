//! What must not wait while the binder has more to send than the API server takes.

use std::net::TcpListener;

use berth_testkit::{Cluster, With, crds, node, pod, pod_group, priority_class, wait_for, wait_until};
use serde_json::json;

use crate::harness::*;

fn binds(cluster: &Cluster) -> Vec<String> {
    let bound_pod = |write: &String| Some(write.strip_prefix("create pods/binding ")?.to_owned());
    writes(cluster).iter().filter_map(bound_pod).collect()
}

#[test]
fn an_urgent_pod_is_bound_ahead_of_a_burst_that_was_decided_before_it() {
    const BURST: usize = 80;
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[priority_class("urgent", 1000), node("n1", "100")]);
    cluster.create_many(&(0..BURST).map(|n| pod(&format!("p{n}"), "1")).collect::<Vec<_>>());
    let webhook = slow_down_binds(&cluster, "p0");
    let _berth = Berth::start(&cluster, &["--no-lease", "--binds-in-flight", "1"]);
    wait_until("the first bind", || !binds(&cluster).is_empty());
    cluster.create(&pod("urgent", "1").with_priority_class("urgent"));

    let position = wait_for("the urgent pod's bind", || binds(&cluster).iter().position(|pod| pod == "urgent"));
    assert!(position < BURST / 2, "it came at {position}");
    drop(webhook);
    wait_until("all to be bound", || binds(&cluster).len() > BURST);
}

/// Has each bind take a second, for as long as the result lives.
fn slow_down_binds(cluster: &Cluster, probe: &str) -> TcpListener {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    cluster.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "slow"},
        "webhooks": [{
            "name": "slow.example.com", "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}],
            "failurePolicy": "Ignore", "timeoutSeconds": 1, "sideEffects": "None", "admissionReviewVersions": ["v1"],
        }],
    }));
    let binding = json!({"metadata": {"name": probe}, "target": {"name": "n1"}});
    wait_until("the webhook to be in force", || {
        cluster.call("POST", &format!("{PODS}/{probe}/binding?dryRun=All"), Some(&binding)).unwrap();
        silent.accept().is_ok()
    });
    silent
}

#[test]
fn a_stream_of_binds_starves_no_condition_and_first_conditions_go_before_new_ones() {
    const STREAM: usize = 50;
    const GANG: usize = 300;
    /// As many as may be in flight at once, and so land in any order.
    const OVERLAP: usize = 32;
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let outdated = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "QueueLimit"}]});
    cluster.create_all(&[node("n1", "100"), pod("outdated", "200").with(json!({"status": outdated}))]);
    cluster.create(&pod_group("gang", json!({"minMember": GANG})));
    cluster.create_many(&(0..GANG).map(|n| pod(&format!("gang-{n}"), "1").in_group("gang")).collect::<Vec<_>>());
    cluster.create_many(&(0..STREAM).map(|n| pod(&format!("p{n}"), "1")).collect::<Vec<_>>());
    let _webhook = slow_down_binds(&cluster, "p0");
    let _berth = Berth::start(&cluster, &["--no-lease", "--binds-in-flight", "1"]);

    let marks = || writes(&cluster).into_iter().filter(|write| write.starts_with("patch pods/status")).collect();
    let marks: Vec<String> = wait_for("a mark for each", || Some(marks()).filter(|all: &Vec<_>| all.len() > GANG));
    assert!(binds(&cluster).len() < STREAM, "the marks waited for the end of the stream");
    assert!(marks.iter().position(|write| write.ends_with("outdated")) >= Some(GANG - OVERLAP));
    assert!(wait_for_mark(&cluster, "gang-7", "Unschedulable").contains("gang default/gang has room for"));
}
