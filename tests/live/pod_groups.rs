//! PodGroups that others make: Volcano's controller, Kubeflow's training operator and KubeRay.

use berth_testkit::{
    Cluster, With, crds, merged, namespace, node, pod, pod_group, priority_class, queue, volcano_config, wait_until,
};
use serde_json::json;

use crate::harness::*;

/// One large node, and the queue `team`, which may use three CPUs of it.
fn cluster_with_team() -> Option<Cluster> {
    let cluster = Cluster::start()?;
    cluster.install_crds(&crds());
    cluster.create_all(&[node("n1", "16"), queue("team", json!({"capability": {"cpu": "3"}}))]);
    Some(cluster)
}

#[track_caller]
fn wait_for_phase(cluster: &Cluster, group: &str, phase: &str) {
    wait_until(&format!("{group} to be {phase}"), || {
        cluster.get(&format!("{POD_GROUPS}/{group}"))["status"]["phase"] == phase
    });
}

#[test]
fn a_gang_that_volcanos_controller_grouped_replaces_a_pod_and_keeps_no_quota_once_it_is_empty() {
    let Some(cluster) = cluster_with_team() else { return };
    let uid = "0b5e1c52-7f0e-4a55-9d3b-2f6f1a7c9e10";
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "serve", "uid": uid, "controller": true});
    let owned = |object| merged(object, json!({"metadata": {"ownerReferences": [owner]}}));
    let group = format!("podgroup-{uid}");
    let leftover = pod_group(&group, json!({"minMember": 3, "queue": "team", "minResources": {"cpu": "3"}}));
    cluster.create(&owned(leftover));
    cluster.patch(&format!("{POD_GROUPS}/{group}"), json!({"status": {"phase": "Running"}}));
    for name in ["serve-0", "serve-1"] {
        cluster.create(&owned(pod(name, "1").in_queue("team")).in_group(&group).on("n1"));
    }
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &["--scheduler-name", "berth", "--scheduler-name", "volcano"]);

    cluster.create(&owned(pod("serve-2", "1").in_queue("team")));
    wait_until("the replacement to count in the old group", || {
        cluster.get(&format!("{POD_GROUPS}/{group}"))["status"]["running"] == 3
    });

    cluster.create(&pod("next", "3").in_queue("team"));
    wait_for_mark(&cluster, "next", "QueueLimit");
    for name in ["serve-0", "serve-1", "serve-2"] {
        cluster.delete(&format!("{PODS}/{name}"));
    }
    wait_for_bind(&cluster, "next");
}

#[test]
fn pods_whose_pod_group_is_deleted_keep_using_its_queue_and_are_not_evicted() {
    let Some(cluster) = cluster_with_team() else { return };
    let config =
        "actions: enqueue, allocate, preempt\ntiers: [plugins: [name: priority, name: gang, name: proportion]]";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(config), priority_class("high", 100)]);
    cluster.create(&pod_group("gang", json!({"minMember": 3, "queue": "team"})));
    cluster.create_all(&["a", "b", "c"].map(|name| pod(name, "1").in_group("gang")));
    let _berth = Berth::start(&cluster, &[]);
    wait_for_phase(&cluster, "gang", "Running");

    cluster.delete(&format!("{POD_GROUPS}/gang"));
    // It is too large for the queue, so it is not placed even if Berth hears of it before the deletion.
    cluster.create(&pod("late", "4").in_group("gang"));
    wait_for_mark(&cluster, "late", "GangIncomplete");
    cluster.create(&pod("urgent", "1").in_queue("team").with_priority_class("high"));
    assert!(wait_for_mark(&cluster, "urgent", "QueueLimit").contains("cpu 3 used"));
    assert!(!writes(&cluster).iter().any(|write| write.starts_with("delete")));
}

#[test]
fn an_operator_that_waits_for_admission_is_told_of_the_flag_that_grants_it() {
    let Some(cluster) = cluster_with_team() else { return };
    let spec = |cpu: &str| json!({"minMember": 2, "queue": "team", "minResources": {"cpu": cpu}});
    cluster.create(&pod_group("pytorch", spec("2")));
    let berth = Berth::start(&cluster, &["--no-lease"]);
    assert!(wait_for_event(&cluster, "pytorch", "NotAdmitted").contains("--admit-empty-pod-groups"));
    assert!(berth.log().contains("--admit-empty-pod-groups"));
    assert!(cluster.get(&format!("{POD_GROUPS}/pytorch"))["status"].is_null());
    drop(berth);

    let _berth = Berth::start(&cluster, &["--no-lease", "--admit-empty-pod-groups"]);
    wait_for_phase(&cluster, "pytorch", "Inqueue");
    cluster.create(&pod_group("over-quota", spec("2")));
    wait_for_phase(&cluster, "over-quota", "Pending");
}

#[test]
fn the_pod_group_of_a_finished_ray_job_is_completed() {
    let Some(cluster) = cluster_with_team() else { return };
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &["--scheduler-name", "berth", "--scheduler-name", "volcano"]);
    cluster.create(&pod_group("ray-job-pg", json!({"minMember": 1, "queue": "team", "minResources": {"cpu": "1"}})));
    cluster.create(&pod("head", "1").in_group("ray-job-pg"));
    wait_for_phase(&cluster, "ray-job-pg", "Running");

    cluster.delete(&format!("{PODS}/head"));
    wait_for_phase(&cluster, "ray-job-pg", "Inqueue");
    let nothing = json!({"spec": {"minMember": null, "minResources": {"cpu": null}}});
    cluster.patch(&format!("{POD_GROUPS}/ray-job-pg"), nothing);
    wait_for_phase(&cluster, "ray-job-pg", "Completed");
}
