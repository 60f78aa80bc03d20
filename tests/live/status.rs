use berth_testkit::{Cluster, With, crds, holds_for, node, pod, pod_group, wait_for, wait_until, yaml};
use serde_json::{Value, json};

use crate::harness::*;

#[track_caller]
fn wait_for_status(cluster: &Cluster, path: &str, field: &str, value: Value) -> Value {
    wait_for(&format!("{path} to have {field} {value}"), || {
        cluster.find(path).filter(|it| it["status"][field] == value)
    })
}

fn a_gang_is_followed_from_admission_to_its_end(pod_group_subresources: Value) {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&node("n1", "2"));
    let berth = Berth::start(&cluster, &["--scheduler-name", "berth", "--scheduler-name", "volcano"]);
    berth.wait_to_be("leader");

    // The definitions come after Berth has started.
    for mut crd in yaml(&crds()) {
        if crd["spec"]["names"]["kind"] == "PodGroup" {
            crd["spec"]["versions"][0]["subresources"] = pod_group_subresources.clone();
        }
        cluster.install_crds(&crd.to_string());
    }
    let (gang, queue) = (format!("{POD_GROUPS}/gang"), format!("{QUEUES}/default"));
    wait_for_status(&cluster, &format!("{QUEUES}/root"), "state", json!("Open"));
    wait_for_status(&cluster, &queue, "state", json!("Open"));

    cluster.create(&pod_group("gang", json!({"minMember": 3})));
    wait_for_status(&cluster, &gang, "phase", json!("Inqueue"));
    cluster.create_all(&["a", "b"].map(|name| pod(name, "1").in_group("gang")));
    assert!(wait_for_mark(&cluster, "a", "GangIncomplete").contains("of the 3 pods"));
    cluster.create(&pod("c", "1").in_group("gang"));
    for name in ["a", "b", "c"] {
        wait_for_mark(&cluster, name, "Unschedulable");
    }
    wait_until("the group to say why", || {
        condition(&cluster.get(&gang), "Unschedulable").is_some_and(|it| it["reason"] == "NotEnoughResources")
    });
    assert!(!writes(&cluster).iter().any(|write| write.contains("binding")));

    let _kubelet = cluster.kubelet();
    cluster.create(&node("n2", "2"));
    let running = wait_for_status(&cluster, &gang, "running", json!(3));
    assert_eq!(running["status"]["phase"], "Running");
    assert_eq!(condition(&running, "Scheduled").unwrap()["status"], "True");
    assert_eq!(condition(&running, "Unschedulable"), None);
    wait_for_status(&cluster, &queue, "allocated", json!({"cpu": "3", "memory": "0", "pods": "3"}));
    assert_eq!(berth.metric(r#"volcano_queue_allocated_milli_cpu{queue_name="default"}"#), Some(3000.0));

    for name in ["a", "b", "c"] {
        cluster.patch_status(&format!("{PODS}/{name}"), json!({"phase": "Succeeded"}));
    }
    let completed = wait_for_status(&cluster, &gang, "succeeded", json!(3));
    assert_eq!((&completed["status"]["phase"], &completed["status"]["running"]), (&json!("Completed"), &json!(0)));
    for queue in [queue, format!("{QUEUES}/root")] {
        wait_for_status(&cluster, &queue, "allocated", json!({"cpu": "0", "memory": "0"}));
    }
    berth.wait_for_metric("berth_unsent_events", 0.0);
    std::thread::sleep(A_WHILE);
    let before = writes(&cluster);
    holds_for(A_WHILE, "nothing is written while nothing changes", || writes(&cluster) == before);
}

#[test]
fn statuses_follow_a_gang_where_status_is_part_of_the_pod_group() {
    a_gang_is_followed_from_admission_to_its_end(json!({}));
}

#[test]
fn statuses_follow_a_gang_where_status_is_a_subresource() {
    a_gang_is_followed_from_admission_to_its_end(json!({"status": {}}));
}

#[test]
fn a_half_bound_gang_is_completed_first_and_other_schedulers_groups_are_left_alone() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.create_all(&[
        node("n1", "2"),
        pod("a-older", "1"),
        pod_group("half", json!({"minMember": 2})),
        pod("half-0", "1").in_group("half").on("n1"),
        pod("half-1", "1").in_group("half"),
        pod_group("empty", json!({"minMember": 1})),
        pod_group("theirs", json!({"minMember": 1})),
        pod("theirs-0", "1").for_scheduler("volcano").in_group("theirs"),
    ]);
    let _berth = Berth::start(&cluster, &[]);

    wait_for_status(&cluster, &format!("{POD_GROUPS}/half"), "phase", json!("Running"));
    assert_eq!(cluster.node_of("half-1").as_deref(), Some("n1"));
    wait_for_mark(&cluster, "a-older", "Unschedulable");
    assert!(!writes(&cluster).iter().any(|write| write.contains("theirs") || write.contains("empty")));
}
