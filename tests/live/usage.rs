//! Fair share over time.

use std::time::Instant;

use berth_testkit::{Cluster, With, berth_settings, crds, namespace, node, path_of, pod, queue, wait_for, wait_until};
use serde_json::{Value, json};

use crate::harness::*;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth-usage-history";

fn in_queue(name: &str, queue: &str) -> Value {
    pod(name, "4").in_queue(queue)
}

fn stored(cluster: &Cluster) -> Option<Value> {
    serde_json::from_str(cluster.find(LEASE)?["metadata"]["annotations"]["berth/usage-history"].as_str()?).ok()
}

#[test]
fn the_next_leader_knows_who_used_the_cluster() {
    let Some(cluster) = Cluster::start() else { return };
    let _kubelet = cluster.kubelet();
    cluster.install_crds(&crds());
    let settings = berth_settings("usageHalfLife: 30s");
    cluster.create_all(&[namespace("berth-system"), settings, queue("a", json!({})), queue("b", json!({}))]);
    cluster.create_all(&[node("n1", "4"), in_queue("first", "a")]);
    let berth = Berth::start(&cluster, &["--no-lease"]);
    let before = wait_for("the use to be stored", || stored(&cluster).filter(|it| it["queues"]["a"]["cpu"].is_f64()));
    assert_eq!(before["formatVersion"], 1);
    drop(berth);

    // With no history, queue a would come first.
    cluster.delete(&path_of(&in_queue("first", "a")));
    wait_until("the pod to be gone", || cluster.pod("first").is_none());
    let last = stored(&cluster);
    let _berth = Berth::start(&cluster, &["--no-lease"]);
    wait_until("the next leader to store it", || stored(&cluster) != last);
    cluster.delete("/api/v1/nodes/n1");
    cluster.create_all(&[in_queue("of-a", "a"), in_queue("of-b", "b")]);
    for pod in ["of-a", "of-b"] {
        wait_for_event(&cluster, pod, "FailedScheduling");
    }
    cluster.create(&node("n2", "4"));
    let bound =
        wait_for("a pod to be bound", || ["of-a", "of-b"].into_iter().find(|pod| cluster.node_of(pod).is_some()));
    assert_eq!(bound, "of-b");
}

#[test]
fn resource_seconds_count_a_pod_while_it_runs_and_stop_with_it() {
    let Some(cluster) = Cluster::start() else { return };
    let _kubelet = cluster.kubelet();
    let berth = Berth::start(&cluster, &["--no-lease"]);
    let of_ada = pod("a", "2").annotated("yunikorn.apache.org/user.info", r#"{"user": "ada"}"#);
    let start = Instant::now();
    cluster.create_all(&[node("n1", "4"), of_ada.clone()]);
    let core_seconds = || berth.metric(r#"berth_resource_seconds_total{queue="default",user="ada",resource="cpu"}"#);
    let while_running = wait_for("two seconds of use", || core_seconds().filter(|&sum| sum >= 4.0));

    cluster.delete(&path_of(&of_ada));
    let mut last = while_running;
    wait_until("the counter to stop", || {
        let before = last;
        last = core_seconds().unwrap();
        before == last
    });
    // A bind's time is stored in whole seconds.
    assert!(last > while_running && last <= 2.0 * (start.elapsed().as_secs_f64() + 1.0), "{last}");
}
