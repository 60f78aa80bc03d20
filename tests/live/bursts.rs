//! What must not wait while the binder has more to send than the API server takes.

use berth_testkit::{Cluster, With, node, pod, priority_class, wait_until};
use serde_json::json;

use crate::harness::*;

const BURST: usize = 400;

/// A leader that sends one bind at a time, and has just decided on a burst of them.
fn in_a_burst(cluster: &Cluster) -> Berth {
    cluster.create_many(&(0..4).map(|n| node(&format!("n{n}"), "110")).collect::<Vec<_>>());
    cluster.create_many(&(0..BURST).map(|n| pod(&format!("p{n}"), "1")).collect::<Vec<_>>());
    let berth = Berth::start(cluster, &["--no-lease", "--binds-in-flight", "1"]);
    wait_until("the first bind", || !binds(cluster).is_empty());
    berth
}

fn binds(cluster: &Cluster) -> Vec<String> {
    let bound_pod = |write: &String| Some(write.strip_prefix("create pods/binding ")?.to_owned());
    writes(cluster).iter().filter_map(bound_pod).collect()
}

#[test]
fn an_urgent_pod_is_bound_ahead_of_a_burst_that_was_decided_before_it() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&priority_class("urgent", 1000));
    let berth = in_a_burst(&cluster);
    berth.signal("STOP");
    cluster.create(&pod("urgent", "1").with_spec(json!({"priorityClassName": "urgent"})));
    let before = binds(&cluster).len();
    berth.signal("CONT");

    wait_until("all to be bound", || binds(&cluster).len() > BURST);
    let position = binds(&cluster).iter().position(|pod| pod == "urgent").unwrap();
    assert!(position < before + (BURST - before) / 2, "it came at {position}, and {before} were bound before it");
}
