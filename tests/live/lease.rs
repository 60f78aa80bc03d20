use std::net::TcpListener;

use berth_testkit::{Cluster, crds, holds_for, node, pod, wait_for, wait_until, yaml};
use serde_json::json;

use crate::harness::*;

const BOUND: &str = r#"berth_binds_total{result="bound"}"#;

#[test]
fn a_leader_that_is_told_to_stop_hands_over_without_waiting_for_its_lease_to_expire() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "2"), pod("a", "1")]);
    let mut first = Berth::start(&cluster, &["--lease-duration", "1h"]);
    wait_for_bind(&cluster, "a");

    // One name in common is enough to contend, and with none there is no contest.
    let second = Berth::start(&cluster, &["--scheduler-name", "batch", "--scheduler-name", "berth"]);
    let unrelated = Berth::start(&cluster, &["--scheduler-name", "unrelated"]);
    unrelated.wait_to_be("leader");
    second.wait_to_be("standby");
    holds_for(A_WHILE, "the second stands by", || second.role() == "standby");

    first.signal("TERM");
    assert!(wait_for("the first to exit", || first.exit_status()).success());
    cluster.create_all(&[pod("b", "1"), pod("c", "1")]);
    wait_for_bind(&cluster, "b");
    wait_for_mark(&cluster, "c", "Unschedulable");
    second.wait_for_metric(BOUND, 1.0);
    assert_eq!(second.metric("berth_leader"), Some(1.0));
}

#[test]
fn a_frozen_leader_is_replaced_and_wakes_as_a_standby_that_can_lead_again() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&node("n1", "2"));
    let first = Berth::start(&cluster, &["--lease-duration", "6s"]);
    first.wait_to_be("leader");
    let second = Berth::start(&cluster, &["--lease-duration", "10s"]);
    second.wait_to_be("standby");

    first.signal("STOP");
    cluster.create(&pod("a", "1"));
    wait_for_bind(&cluster, "a");
    first.signal("CONT");
    wait_until("the first to notice", || first.log().contains("lost the Lease"));
    first.wait_to_be("standby");
    wait_for_write(&cluster, "create pods/binding a");
    assert_eq!(writes(&cluster).iter().filter(|write| write.contains("binding")).count(), 1);

    drop(second);
    cluster.create_all(&[pod("b", "1"), pod("c", "1")]);
    wait_for_bind(&cluster, "b");
    wait_for_mark(&cluster, "c", "Unschedulable");
}

#[test]
fn writes_that_a_slow_webhook_holds_up_do_not_delay_the_lease() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    // It never answers, so each of a Job's pods takes the webhook's whole timeout to create.
    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    cluster.create_all(&yaml(&format!(
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: slow}}
webhooks:
- name: slow.example.com
  clientConfig: {{url: 'https://{}'}}
  rules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]
  objectSelector: {{matchLabels: {{slow: 'true'}}}}
  timeoutSeconds: 3
  failurePolicy: Ignore
  sideEffects: None
  admissionReviewVersions: [v1]",
        webhook.local_addr().unwrap()
    )));
    cluster.create(&node("n1", "2"));
    // A renewal gets a third of this, which is less than its turn behind those writes would take.
    let berth = Berth::start(&cluster, &["--lease-duration", "9s"]);
    berth.wait_to_be("leader");
    let spec = json!({"nodeSelector": {"pool": "none"}, "containers": [{"name": "main", "image": "work"}]});
    let task =
        json!({"name": "w", "replicas": 64, "template": {"metadata": {"labels": {"slow": "true"}}, "spec": spec}});
    for number in 0..16 {
        cluster.create(&json!({
            "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": format!("job-{number}")},
            "spec": {"schedulerName": "berth", "tasks": [task]},
        }));
    }
    let pods = || cluster.get(&format!("{PODS}?limit=1"))["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
    wait_until("the first of the Jobs' pods", || pods() > 0);

    cluster.create(&pod("a", "1"));
    wait_for_bind(&cluster, "a");
    // At a hundred pods in three seconds, this takes longer than a leader may go without a renewal.
    wait_until("more of the Jobs' pods", || pods() > 400);
    let log = berth.log();
    assert!(!log.contains("cannot renew the Lease") && !log.contains("lost the Lease"));
}
