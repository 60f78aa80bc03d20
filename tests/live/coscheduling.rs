//! The PodGroups of coscheduling, whose definition a cluster may get at any time.

use berth_testkit::{Cluster, With, node, pod};
use serde_json::{Value, json};

use crate::harness::*;

const API_VERSION: &str = "scheduling.x-k8s.io/v1alpha1";

fn gang(name: &str, size: usize) -> Value {
    json!({"apiVersion": API_VERSION, "kind": "PodGroup", "metadata": {"name": name}, "spec": {"minMember": size}})
}

fn member(name: &str, group: &str) -> Value {
    pod(name, "1").labelled("scheduling.x-k8s.io/pod-group", group)
}

#[test]
fn gangs_start_whole_or_not_at_all_once_their_api_appears() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&node("n1", "2"));
    cluster.create_all(&["three-0", "three-1", "three-2"].map(|name| member(name, "three")));
    cluster.create_all(&["two-0", "two-1"].map(|name| member(name, "two")));
    let _berth = Berth::start(&cluster, &[]);
    assert!(wait_for_mark(&cluster, "two-0", "GangIncomplete").contains("default/two does not exist"));

    cluster.define(API_VERSION, "PodGroup");
    cluster.create_all(&[gang("three", 3), gang("two", 2)]);
    wait_for_bind(&cluster, "two-0");
    wait_for_bind(&cluster, "two-1");
    wait_for_mark(&cluster, "three-0", "Unschedulable");
    assert!(!writes(&cluster).iter().any(|write| write.contains("binding three") || write.contains("podgroups")));
}
