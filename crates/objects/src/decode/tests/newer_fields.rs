//! What Kubernetes has added to pods since 1.34.

use super::*;
use crate::decode::constraints::required_features;
use crate::wire;

/// What a stored pod holds on its node. A snapshot of it must hold the same.
fn held(spec: &Value, status: Value) -> String {
    let pod = json!({"spec": spec, "status": status});
    let item = snapshot_item(Kind::Pod, pod.to_string().as_bytes()).unwrap();
    let request = stored_pod(pod).model.request;
    assert_eq!(stored_pod(item).model.request, request);
    request.amounts.to_string()
}

fn cpu_status(allocated: u32, applied: u32) -> Value {
    json!({"allocatedResources": {"cpu": allocated}, "resources": {"requests": {"cpu": applied}}})
}

#[test]
fn a_pod_level_resize_counts_at_its_largest() {
    let spec = json!({"containers": [{}], "resources": {"requests": {"cpu": 3}}});
    assert_eq!(held(&spec, cpu_status(4, 3)), "cpu 4");
    assert_eq!(held(&spec, cpu_status(3, 5)), "cpu 5");
    assert_eq!(held(&spec, cpu_status(1, 1)), "cpu 3");
}

#[test]
fn a_pod_level_resize_takes_room_while_it_is_deferred_but_not_once_it_is_infeasible() {
    let spec = json!({"containers": [{}], "resources": {"requests": {"cpu": 64}}});
    for (reason, expected) in [("Deferred", "cpu 64"), ("Infeasible", "cpu 2")] {
        let mut status = cpu_status(2, 2);
        status["conditions"] = json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
        assert_eq!(held(&spec, status), expected);
    }
}

#[test]
fn a_pod_level_resize_counts_in_scores() {
    let spec = json!({"containers": [{}], "resources": {"requests": {"cpu": 1}}});
    assert_eq!(stored_pod(json!({"spec": spec, "status": cpu_status(4, 4)})).model.request.scoring_cpu, 4000);
}

#[test]
fn a_pod_holds_at_least_the_kubelets_total_which_includes_its_overhead() {
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": 2}}}], "overhead": {"cpu": 1}});
    assert_eq!(held(&spec, cpu_status(3, 3)), "cpu 3");
    assert_eq!(held(&spec, json!({"allocatedResources": {"cpu": 5, "memory": "1Gi"}})), "cpu 5, memory 1Gi");
}

#[test]
fn an_init_container_that_shrinks_holds_its_old_size() {
    let spec = json!({"containers": [{}], "initContainers": [{"name": "i", "resources": {"requests": {"cpu": 1}}}]});
    let mut status = cpu_status(1, 4);
    status["name"] = "i".into();
    assert_eq!(held(&spec, json!({"initContainerStatuses": [status]})), "cpu 4");
}

#[test]
fn the_features_that_a_node_must_declare_follow_from_the_spec_and_survive_a_snapshot() {
    let restarts = |action| json!([{"restartPolicyRules": [{"action": "Restart"}, {"action": action}]}]);
    let mounts = |options: &[&str]| json!([{"volumeMounts": [{"name": "plain"}, {"bindMountOptions": options}]}]);
    for (spec, expected) in [
        (json!({"containers": restarts("RestartAllContainers")}), "RestartAllContainersOnContainerExits"),
        (json!({"initContainers": restarts("RestartAllContainers")}), "RestartAllContainersOnContainerExits"),
        (json!({"containers": restarts("Restart")}), ""),
        (json!({"hostNetwork": true, "hostUsers": false}), "UserNamespacesHostNetworkSupport"),
        (json!({"hostNetwork": true, "hostUsers": true}), ""),
        (json!({"hostNetwork": true}), ""),
        (json!({"hostUsers": false}), ""),
        (json!({"containers": mounts(&["noexec"])}), "VolumeBindMountOptions"),
        (json!({"initContainers": mounts(&["nodev"])}), "VolumeBindMountOptions"),
        (json!({"ephemeralContainers": mounts(&["nosuid"])}), "VolumeBindMountOptions"),
        (json!({"containers": mounts(&[])}), ""),
    ] {
        let item = snapshot_item(Kind::Pod, json!({"spec": spec}).to_string().as_bytes()).unwrap();
        let pod: wire::Pod = serde_json::from_str(&item.to_string()).unwrap();
        assert_eq!(required_features(&pod.spec).join(", "), expected, "{spec}");
    }
}

#[test]
fn a_snapshot_leaves_out_plain_mounts() {
    let pod = json!({"spec": {"containers": [{"name": "c", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}]}});
    let item = snapshot_item(Kind::Pod, pod.to_string().as_bytes()).unwrap();
    assert_eq!(item["spec"]["containers"], json!([{"name": "c"}]));
}
