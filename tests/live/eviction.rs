use std::time::{Duration, Instant};

use berth_testkit::{
    Cluster, With, crds, holds_for, merged, namespace, node, pod, pod_group, priority_class, volcano_config, wait_for,
    wait_until,
};
use serde_json::{Value, json};

use crate::harness::*;

const PREEMPTING: &str = "
actions: enqueue, allocate, preempt, backfill
tiers:
- plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]
- plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}]
";

fn preempting_cluster() -> Option<Cluster> {
    let cluster = Cluster::start()?;
    cluster.create_all(&[namespace("volcano-system"), volcano_config(PREEMPTING), priority_class("high", 100)]);
    Some(cluster)
}

fn urgent(name: &str, cpu: &str) -> Value {
    pod(name, cpu).with_priority_class("high")
}

fn terminating(cluster: &Cluster) -> Vec<String> {
    let pods = cluster.list(PODS).into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_string());
    pods.map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_slow_victim_and_a_restart_cost_no_second_eviction() {
    let Some(cluster) = preempting_cluster() else { return };
    let low = |name, node| pod(name, "2").with_spec(json!({"terminationGracePeriodSeconds": 600})).on(node);
    cluster.create_all(&[
        node("n1", "2"),
        node("n2", "2"),
        low("low1", "n1"),
        low("low2", "n2"),
        urgent("urgent", "2"),
    ]);
    let berth = Berth::start(&cluster, &["--lease-duration", "10s"]);

    let victim = wait_for("a victim", || terminating(&cluster).pop());
    let (evicted_at, pod) = (Instant::now(), cluster.pod(&victim).unwrap());
    assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"], 600);
    assert_eq!(condition(&pod, "DisruptionTarget").unwrap()["reason"], "PreemptionByScheduler");
    assert_eq!(cluster.pod("urgent").unwrap()["status"]["nominatedNodeName"], pod["spec"]["nodeName"]);
    let message = wait_for_event(&cluster, &victim, "Preempted");
    assert!(message.contains("default/urgent") && message.contains("Priority"), "{message}");
    assert_eq!(berth.metric(r#"berth_evictions_total{reason="Priority"}"#), Some(1.0));

    let order =
        ["patch pods/status urgent".to_owned(), format!("patch pods/status {victim}"), format!("delete pods {victim}")];
    let places = order.map(|step| writes(&cluster).iter().position(|write| *write == step).unwrap());
    assert!(places.is_sorted());
    let delete = cluster.audited_writes().into_iter().find(|write| write["verb"] == "delete").unwrap();
    assert_eq!(delete["requestObject"]["preconditions"]["uid"], pod["metadata"]["uid"]);

    drop(berth);
    let berth = Berth::start(&cluster, &["--lease-duration", "10s"]);
    cluster.create(&berth_testkit::pod("bystander", "2"));
    berth.wait_to_be("leader");
    let rest = Duration::from_secs(20).saturating_sub(evicted_at.elapsed()).max(A_WHILE);
    holds_for(rest, "one victim, and the preemptor waits for it", || {
        terminating(&cluster) == [victim.clone()] && cluster.node_of("urgent").is_none()
    });

    cluster.delete(&format!("{PODS}/{victim}"));
    assert_eq!(wait_for_bind(&cluster, "urgent"), pod["spec"]["nodeName"]);
    assert_eq!(cluster.node_of("bystander"), None);
    assert_eq!(writes(&cluster).iter().filter(|write| write.starts_with("delete")).count(), 1);
}

#[test]
fn evictions_that_a_crash_left_marked_are_finished_and_take_the_whole_gang() {
    let Some(cluster) = preempting_cluster() else { return };
    cluster.install_crds(&crds());
    let marked = |message: &str, pod: Value| {
        let mark = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler", "message": message});
        merged(pod.on("n1"), json!({"status": {"conditions": [mark]}}))
    };
    cluster.create_all(&[
        node("n1", "4"),
        pod_group("gang", json!({"minMember": 2})),
        marked("evicted by Berth for pod default/urgent (Priority)", pod("gang-0", "1").in_group("gang")),
        pod("gang-1", "1").in_group("gang").on("n1"),
        marked("default-scheduler: preempting to accommodate a higher priority pod", pod("marked-by-another", "1")),
        pod("spared", "1").on("n1"),
        merged(urgent("urgent", "2"), json!({"status": {"nominatedNodeName": "n1"}})),
    ]);
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &[]);

    assert_eq!(wait_for_bind(&cluster, "urgent"), "n1");
    let mut deletes: Vec<_> = writes(&cluster).into_iter().filter(|write| write.starts_with("delete")).collect();
    deletes.sort();
    assert_eq!(deletes, ["delete pods gang-0", "delete pods gang-1"]);
}

#[test]
fn a_victim_that_may_not_be_deleted_is_unmarked_and_tried_again_later() {
    let Some(cluster) = preempting_cluster() else { return };
    cluster.create_all(&[node("n1", "2"), pod("low", "2").on("n1"), urgent("urgent", "2")]);
    let ban = refuse_deletes(&cluster, "false", "low");
    let _kubelet = cluster.kubelet();
    let berth = Berth::start(&cluster, &[]);

    wait_until("a delete to be refused", || berth.log().contains("not today"));
    wait_until("the mark to go", || condition(&cluster.pod("low").unwrap(), "DisruptionTarget").is_none());
    assert_eq!(cluster.node_of("urgent"), None);
    assert_eq!(berth.metric(r#"berth_evictions_total{reason="Priority"}"#), Some(0.0));

    cluster.delete(&ban);
    assert_eq!(wait_for_bind(&cluster, "urgent"), "n1");
    assert_eq!(cluster.pod("low"), None);
}

#[test]
fn once_part_of_a_gang_is_deleted_the_rest_stays_marked_until_it_is_too() {
    let Some(cluster) = preempting_cluster() else { return };
    cluster.install_crds(&crds());
    cluster.create_all(&[node("n1", "2"), pod_group("gang", json!({"minMember": 2})), urgent("urgent", "1")]);
    cluster.create_all(&["gang-0", "gang-1"].map(|name| pod(name, "1").in_group("gang").on("n1")));
    // The dry run passes, as it would if the policy came into force just after it.
    cluster.create(&pod("probe", "0").for_scheduler("nobody"));
    let allowed = "oldObject.metadata.name != 'probe' && (request.dryRun || oldObject.metadata.name != 'gang-1')";
    let ban = refuse_deletes(&cluster, allowed, "probe");
    let _kubelet = cluster.kubelet();
    let berth = Berth::start(&cluster, &[]);

    wait_until("a second refusal", || berth.log().matches("not today").count() >= 2);
    assert!(condition(&cluster.pod("gang-1").unwrap(), "DisruptionTarget").is_some());
    cluster.delete(&ban);
    wait_until("the gang to be gone", || cluster.pod("gang-0").or(cluster.pod("gang-1")).is_none());
    assert_eq!(wait_for_bind(&cluster, "urgent"), "n1");
}
