//! What can go wrong only with more than one API server, or with one that has forgotten a version.

use std::collections::BTreeSet;
use std::process::Command;
use std::thread;

use berth_testkit::{Cluster, merged, node, pod, program, skip, wait_until};
use serde_json::{Value, json};

use crate::history::PODS;
use crate::install::{Installation, Instance};
use crate::proxy::{Step, Trap};

/// They are another scheduler's, and take no room.
fn bystanders(count: usize) -> Vec<Value> {
    let foreign = |number| merged(pod(&format!("other-{number}"), "1"), json!({"spec": {"schedulerName": "other"}}));
    (0..count).map(foreign).collect()
}

fn wait_to_be(instance: &Instance, role: &str) {
    wait_until(&format!("{} to be {role}", instance.name), || instance.role() == role);
}

#[test]
fn a_new_leader_whose_watches_lag_does_not_give_the_same_room_out_again() {
    let Some(cluster) = Cluster::start() else { return };
    let installation = Installation::apply(&cluster, "base", 0);
    let second_server = installation.second_server();
    let mut leader = installation.start("first", &[]);
    wait_to_be(&leader, "leader");

    // Few pods are listed again. With many, the watch is first asked to prove itself.
    for (round, count) in [("few", 0), ("many", 2000)] {
        cluster.create_many(&bystanders(count));
        second_server.serve_watches_of(round);
        let standby = installation.start(round, &["--log-level=debug"]);
        wait_to_be(&standby, "standby");
        second_server.wait_for_a_watch_of_pods();

        // All that the standby sees is an empty node, and a pod that would fit it.
        let (waiting, bound) = (format!("{round}-waiting"), format!("{round}-bound"));
        let trap = Trap { instance: leader.name.clone(), step: Step::Bind, lets_through: 0, caught: 0 };
        installation.proxy.controls().trap = Some(trap);
        cluster.create_all(&[node(round, "1"), pod(&waiting, "1")]);
        for path in [format!("/api/v1/nodes/{round}"), format!("{PODS}/{waiting}")] {
            second_server.wait_to_have_cached(&path);
        }
        wait_until("the leader to try to bind", || installation.proxy.has_caught_a_request());
        second_server.etcd.set_paused(true);
        cluster.create(&merged(pod(&bound, "1"), json!({"spec": {"nodeName": round}})));
        drop(leader);
        installation.proxy.controls().trap = None;
        let lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth-berth";
        cluster.patch(lease, json!({"spec": {"holderIdentity": ""}}));

        wait_until("the new leader to decide", || cluster.pod(&waiting).unwrap()["status"]["conditions"].is_array());
        assert_eq!(cluster.node_of(&waiting), None);
        assert_eq!(standby.process.log().contains("listing again"), round == "many");
        second_server.etcd.set_paused(false);
        cluster.delete(&format!("{PODS}/{waiting}"));
        leader = standby;
    }

    // Where no server lags, a bookmark is proof enough, though no pod has changed. On a busy machine it can be late.
    wait_until("a takeover that lists no pods", || {
        let standby = installation.start("last", &["--log-level=debug"]);
        wait_to_be(&standby, "standby");
        leader.terminate();
        leader = standby;
        wait_to_be(&leader, "leader");
        !leader.process.log().contains("listing again")
    });
}

#[test]
fn a_snapshot_goes_on_when_its_continue_token_expires() {
    let Some(etcdctl) = program("etcdctl") else { return skip("etcdctl is neither in K8S_BIN nor on the PATH") };
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_many(&bystanders(510));
    let account = "--serviceaccount=berth-shadow:berth-shadow";
    cluster.kubectl(&["create", "clusterrolebinding", "all", "--clusterrole=cluster-admin", account], "");
    let installation = Installation::apply(&cluster, "shadow", 0);
    let proxy = &installation.proxy;
    proxy.controls().trap =
        Some(Trap { instance: "snapshot".into(), step: Step::NextPage, lets_through: 0, caught: 0 });
    let mut snapshot = berth_testkit::binary();
    snapshot.arg("snapshot").env("KUBECONFIG", installation.kubeconfig_for("snapshot"));
    let snapshot = thread::spawn(move || snapshot.output().unwrap());
    wait_until("the second page to be asked for", || proxy.has_caught_a_request());

    let page = cluster.get(&format!("{PODS}?limit=1"));
    let version = cluster.create(&node("n1", "1"))["metadata"]["resourceVersion"].take();
    let mut compact = Command::new(etcdctl);
    compact.arg(format!("--endpoints=127.0.0.1:{}", cluster.etcd_port())).args(["compact", version.as_str().unwrap()]);
    assert!(compact.output().unwrap().status.success());
    // Or its cache would still have that version.
    cluster.restart_api_server();
    let next_page = format!("{PODS}?limit=1&continue={}", page["metadata"]["continue"].as_str().unwrap());
    wait_until("tokens to expire", || cluster.call("GET", &next_page, None).is_err_and(|failure| failure.code == 410));
    proxy.controls().delivers_held = true;
    proxy.controls().trap = None;

    let output = snapshot.join().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let snapshot: Value = serde_json::from_slice(&output.stdout).unwrap();
    let pods = snapshot["items"].as_array().unwrap().iter().filter(|item| item["kind"] == "Pod");
    let names: Vec<_> = pods.map(|pod| pod["metadata"]["name"].as_str().unwrap()).collect();
    assert_eq!((names.len(), BTreeSet::from_iter(&names).len()), (510, 510));
}
