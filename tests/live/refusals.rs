//! An admission policy may refuse one write for ever. Berth goes round it.

use berth_testkit::{Cluster, With, crds, namespace, node, pod, pod_group, priority_class, volcano_config, wait_until};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_node_that_refuses_binds_is_passed_over() {
    let Some(cluster) = Cluster::start() else { return };
    // The first node is the best for every pod.
    cluster.create_all(&[node("n1", "64"), node("n2", "4"), pod("first", "1")]);
    let ban = refuse_binds(&cluster, "object.target.name != 'n1'", "first");
    let _berth = Berth::start(&cluster, &[]);

    assert_eq!(wait_for_bind(&cluster, "first"), "n2");
    cluster.create(&pod("second", "1"));
    assert_eq!(wait_for_bind(&cluster, "second"), "n2");

    // Where no other node will do, it is still tried.
    cluster.delete(&ban);
    cluster.create(&pod("large", "8"));
    assert_eq!(wait_for_bind(&cluster, "large"), "n1");
}

#[test]
fn victims_that_cannot_be_deleted_are_passed_over() {
    let Some(cluster) = Cluster::start() else { return };
    let configuration = "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration), node("n1", "6")]);
    cluster.create_all(&[priority_class("middle", 10), priority_class("high", 100)]);
    // The one that may go is the last that would be chosen.
    cluster.create(&pod("free", "1").with_priority_class("middle").on("n1"));
    let kept: Vec<String> = (0..5).map(|number| format!("kept-{number}")).collect();
    cluster.create_all(&kept.iter().map(|name| pod(name, "1").on("n1")).collect::<Vec<_>>());
    refuse_deletes(&cluster, "!oldObject.metadata.name.startsWith('kept')", "kept-0");
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &[]);

    cluster.create(&pod("urgent", "1").with_priority_class("high"));
    assert_eq!(wait_for_bind(&cluster, "urgent"), "n1");
    assert_eq!(cluster.pod("free"), None);
    for name in kept {
        assert_eq!(condition(&cluster.pod(&name).unwrap(), "DisruptionTarget"), None);
    }
}

#[test]
fn a_pod_that_is_refused_everywhere_sends_no_other_back_to_a_refusing_node() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "64"), node("n2", "4"), pod("banned", "1")]);
    let allowed = "object.target.name != 'n1' && object.metadata.name != 'banned'";
    refuse_binds(&cluster, allowed, "banned");
    let berth = Berth::start(&cluster, &[]);

    wait_until("both nodes to have refused", || berth.log().contains("binding to node n2 was refused"));
    cluster.create(&pod("good", "1"));
    assert_eq!(wait_for_bind(&cluster, "good"), "n2");
}

#[test]
fn no_victim_goes_for_room_that_one_which_cannot_be_deleted_would_spoil() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let configuration = "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority}, {name: gang}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration)]);
    cluster.create_all(&[priority_class("middle", 10), priority_class("high", 100)]);
    cluster.create_all(&[
        node("n1", "2"),
        node("n2", "2"),
        node("n3", "2"),
        pod_group("gang", json!({"minMember": 2})),
    ]);
    cluster.create_all(&["in-gang", "kept-in-gang"].map(|name| pod(name, "1").in_group("gang").on("n1")));
    cluster.create_all(&["alone", "kept-alone"].map(|name| pod(name, "1").on("n2")));
    cluster.create(&pod("last-choice", "2").with_priority_class("middle").on("n3"));
    refuse_deletes(&cluster, "!oldObject.metadata.name.startsWith('kept')", "kept-alone");
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &[]);

    cluster.create(&pod("urgent", "2").with_priority_class("high"));
    assert_eq!(wait_for_bind(&cluster, "urgent"), "n3");
    for name in ["in-gang", "kept-in-gang", "alone", "kept-alone"] {
        assert!(cluster.pod(name).unwrap()["metadata"]["deletionTimestamp"].is_null());
        assert!(writes(&cluster).contains(&format!("delete pods {name}")), "{name} was never chosen");
        assert!(!writes(&cluster).contains(&format!("patch pods/status {name}")), "{name} was marked");
    }
}
