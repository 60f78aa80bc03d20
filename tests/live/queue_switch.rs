//! Whose queues are in force, as configurations come and go.

use berth_testkit::{
    Cluster, With, config_map, crds, namespace, node, path_of, pod, queue, volcano_config, wait_until, yunikorn_config,
};
use serde_json::json;

use crate::harness::*;

const UNLIMITED: &str = "partitions: [{name: default, placementrules: [{name: fixed, value: root.all}], \
                         queues: [{name: root, submitacl: '*', queues: [{name: all}]}]}]";

#[test]
fn queues_with_pods_on_nodes_stay_in_force_until_they_have_none() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let team_pod = |name| pod(name, "1").in_queue("team");
    let team = queue("team", json!({"capability": {"cpu": "1"}}));
    cluster.create_all(&[namespace("yunikorn"), node("n1", "8"), team, team_pod("a"), team_pod("b")]);
    let berth = Berth::start(&cluster, &["--lease-duration", "10s"]);
    wait_for_mark(&cluster, "b", "QueueLimit");
    assert!(berth.log().contains("in force is Volcano's built-in one"));

    cluster.create(&config_map("yunikorn", "yunikorn-defaults", json!({})));
    wait_until("the empty ConfigMap to be passed over", || berth.log().contains("it is passed over"));
    assert_eq!(berth.metric("berth_config_valid"), Some(1.0));

    cluster.create(&yunikorn_config(UNLIMITED));
    assert!(wait_for_event(&cluster, "berth-berth", "QueueSwitchDeferred").contains("default/a"));
    berth.wait_for_metric("berth_config_valid", 0.0);
    berth.take_lease_away(&cluster);
    cluster.create(&team_pod("c"));
    wait_for_mark(&cluster, "c", "QueueLimit");

    cluster.delete(&path_of(&team_pod("a")));
    wait_for_bind(&cluster, "b");
    wait_for_bind(&cluster, "c");
    berth.wait_for_metric("berth_config_valid", 1.0);
    assert!(berth.log().contains("in force is YuniKorn's, from ConfigMap yunikorn/yunikorn-configs"));
}

#[test]
fn flags_pin_the_queues_the_config_map_and_the_nodes() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let limits = volcano_config("{actions: allocate, tiers: [{plugins: [{name: proportion}]}]}")
        .with(json!({"metadata": {"namespace": "default", "name": "prod-scheduler-configmap"}}));
    let batch = queue("batch", json!({"capability": {"cpu": "2"}}));
    let nodes = [node("n1", "8"), node("n2", "1").labelled("pool", "batch")];
    cluster.create_all(&[namespace("yunikorn"), yunikorn_config(UNLIMITED), limits, batch]);
    cluster.create_all(&nodes);
    cluster.create_all(&[pod("a", "1"), pod("b", "1")]);
    let flags = [
        "--queues=volcano",
        "--volcano-configmap=default/prod-scheduler-configmap",
        "--node-selector=pool:batch",
        "--default-queue=batch",
    ];
    let berth = Berth::start(&cluster, &flags);
    assert_eq!(wait_for_bind(&cluster, "a"), "n2");
    wait_for_mark(&cluster, "b", "Unschedulable");
    assert!(berth.log().contains("in force is Volcano's, from ConfigMap default/prod-scheduler-configmap"));

    let set_pool = |pool| cluster.patch(&path_of(&nodes[0]), json!({"metadata": {"labels": {"pool": pool}}}));
    set_pool("batch");
    assert_eq!(wait_for_bind(&cluster, "b"), "n1");
    cluster.create(&pod("c", "1"));
    assert!(wait_for_mark(&cluster, "c", "QueueLimit").contains("batch"));
    set_pool("web");
    berth.wait_for_metric("berth_nodes", 1.0);
}
