//! Shares of cards. The tests play Volcano's vGPU agent.

use berth_testkit::{Cluster, With, holds_for, namespace, node, pod, volcano_config, wait_for, wait_until};
use serde_json::{Value, json};

use crate::harness::*;

const NEVER: &str = "18446744073709551615";

fn sharing_node(name: &str) -> Value {
    let room =
        json!({"volcano.sh/vgpu-number": "10", "volcano.sh/vgpu-memory": "16000", "volcano.sh/vgpu-cores": "100"});
    node(name, "8")
        .annotated("volcano.sh/node-vgpu-register", &format!("GPU-{name},10,16000,NVIDIA-Tesla T4,true,hami-core:"))
        .with(json!({"status": {"allocatable": room, "capacity": room}}))
}

/// Its second container has the share.
fn sharing_pod(name: &str, node: &str) -> Value {
    let limits = json!({"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": 4000, "volcano.sh/vgpu-cores": 30});
    let containers =
        json!([{"name": "log", "image": "work"}, {"name": "main", "image": "work", "resources": {"limits": limits}}]);
    pod(name, "1").with_spec(json!({"containers": containers, "nodeSelector": {"kubernetes.io/hostname": node}}))
}

fn annotation(cluster: &Cluster, pod: &str, name: &str) -> Value {
    cluster.pod(pod).unwrap()["metadata"]["annotations"][format!("volcano.sh/{name}")].clone()
}

#[test]
fn only_one_pod_a_node_waits_for_the_agent_even_across_a_restart() {
    let Some(cluster) = Cluster::start() else { return };
    let plugin = "{name: deviceshare, arguments: {deviceshare.VGPUEnable: true}}";
    let configuration = format!("{{actions: 'allocate, backfill', tiers: [{{plugins: [{plugin}]}}]}}");
    cluster.create_all(&[
        namespace("volcano-system"),
        volcano_config(&configuration),
        sharing_node("n1"),
        sharing_node("n2"),
    ]);
    let names = ["a", "b", "c"];
    cluster.create_all(&names.map(|name| sharing_pod(name, "n1")));
    cluster.create(&sharing_pod("elsewhere", "n2"));
    let mut berth = Berth::start(&cluster, &[]);
    let bound = || Vec::from_iter(names.into_iter().filter(|name| cluster.node_of(name).is_some()));

    assert_eq!(wait_for_bind(&cluster, "elsewhere"), "n2");
    let first = wait_for("one to be bound", || bound().pop());
    assert_eq!(annotation(&cluster, first, "vgpu-ids-new"), ";GPU-n1,NVIDIA,4000,30:");
    assert_eq!(annotation(&cluster, first, "devices-to-allocate"), ";GPU-n1,NVIDIA,4000,30:");
    assert_eq!(
        [annotation(&cluster, first, "vgpu-node"), annotation(&cluster, first, "bind-phase")],
        ["n1", "allocating"]
    );
    berth.signal("TERM");
    wait_for("Berth to stop", || berth.exit_status());
    let berth = Berth::start(&cluster, &[]);
    berth.wait_to_be("leader");
    holds_for(A_WHILE, "the others to wait", || bound().len() == 1);

    let done = json!({"volcano.sh/devices-to-allocate": ";", "volcano.sh/bind-phase": "success", "volcano.sh/vgpu-time": NEVER});
    cluster.patch(&format!("{PODS}/{first}"), json!({"metadata": {"annotations": done}}));
    let second = wait_for("the next to be bound", || bound().into_iter().find(|name| *name != first));
    assert_eq!(bound().len(), 2);

    // The kubelet rejects it without asking the agent, which would give its cards to the next pod.
    cluster.patch_status(&format!("{PODS}/{second}"), json!({"phase": "Failed"}));
    wait_until("the last to be bound", || bound().len() == 3);
    assert_eq!(annotation(&cluster, second, "vgpu-time"), NEVER);
}
