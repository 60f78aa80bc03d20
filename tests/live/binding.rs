use berth_testkit::{Cluster, With, holds_for, node, pod, wait_until, yaml};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn every_pod_is_bound_once_and_gets_its_own_event() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_many(&(0..10).map(|n| node(&format!("n{n}"), "12")).collect::<Vec<_>>());
    cluster.create_many(&(0..120).map(|n| pod(&format!("p{n}"), "1")).collect::<Vec<_>>());
    cluster.create(&pod("foreign", "1").for_scheduler("default-scheduler"));
    let berth = Berth::start(&cluster, &[]);

    let scheduled = || cluster.list("/api/v1/events?fieldSelector=reason%3DScheduled");
    wait_until("an event for every pod", || scheduled().len() == 120);
    wait_until("each bind and event to be logged", || writes(&cluster).len() >= 240);
    let pods = cluster.list(PODS);
    for n in 0..10 {
        assert_eq!(pods.iter().filter(|pod| pod["spec"]["nodeName"] == format!("n{n}")).count(), 12);
    }
    for pod in pods.iter().filter(|pod| pod["spec"]["schedulerName"] == "berth") {
        let is_its = |event: &Value| event["involvedObject"]["uid"] == pod["metadata"]["uid"];
        assert_eq!(cluster.events_of(pod["metadata"]["name"].as_str().unwrap()).into_iter().filter(is_its).count(), 1);
    }
    assert_eq!(cluster.node_of("foreign"), None);
    let binds = cluster.audited_writes().into_iter().filter(|write| write["objectRef"]["subresource"] == "binding");
    assert_eq!(binds.filter(|bind| bind["requestObject"]["metadata"]["uid"].is_string()).count(), 120);
    assert_eq!(writes(&cluster).len(), 240);
    assert_eq!(berth.metric(r#"berth_binds_total{result="bound"}"#), Some(120.0));
    assert_eq!(berth.get("/healthz").0, 200);
}

#[test]
fn a_refused_bind_gives_its_room_back_and_is_tried_again() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "1"), pod("banned", "1")]);
    let ban = refuse_binds(&cluster, "object.metadata.name != 'banned'", "banned");
    let berth = Berth::start(&cluster, &[]);

    assert!(wait_for_mark(&cluster, "banned", "SchedulerError").contains("not today"));
    assert!(berth.metric(r#"berth_binds_total{result="refused"}"#) >= Some(1.0));
    cluster.create(&pod("other", "1"));
    assert_eq!(wait_for_bind(&cluster, "other"), "n1");

    cluster.delete(&ban);
    cluster.delete(&format!("{PODS}/other"));
    assert_eq!(wait_for_bind(&cluster, "banned"), "n1");
}

#[test]
fn pods_that_fit_nowhere_are_marked_once_and_then_left_alone() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&node("n1", "2"));
    cluster.create_many(&(0..60).map(|n| pod(&format!("big{n}"), "8")).collect::<Vec<_>>());
    cluster.create(&pod("gated", "1").with_spec(json!({"schedulingGates": [{"name": "example.com/wait"}]})));
    let berth = Berth::start(&cluster, &["--no-lease"]);

    assert_eq!(wait_for_mark(&cluster, "big0", "Unschedulable"), "0/1 nodes are available: 1 Insufficient cpu.");
    wait_until("a mark and an event for each", || writes(&cluster).len() >= 120);
    assert_eq!(berth.metric(r#"berth_waiting_pods{reason="NoNodeFits"}"#), Some(60.0));

    cluster.create(&node("no-help", "2"));
    berth.wait_for_metric("berth_nodes", 2.0);
    holds_for(A_WHILE, "a node that does not help causes no write", || writes(&cluster).len() == 120);

    drop(berth);
    let berth = Berth::start(&cluster, &["--no-lease"]);
    berth.wait_for_metric(r#"berth_waiting_pods{reason="NoNodeFits"}"#, 60.0);
    holds_for(A_WHILE, "a restart causes no write", || writes(&cluster).len() == 120);
    assert_eq!(condition(&cluster.pod("gated").unwrap(), "PodScheduled").unwrap()["reason"], "SchedulingGated");

    cluster.create(&node("large", "480"));
    cluster.patch(&format!("{PODS}/gated"), json!({"spec": {"schedulingGates": null}}));
    wait_until("all to be bound", || {
        cluster.list(PODS).iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count() >= 60
    });
    wait_for_bind(&cluster, "gated");
}

#[test]
fn what_changed_while_it_was_cut_off_is_caught_up_with() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "2"), node("n2", "1"), pod("old", "2").on("n1"), pod("waiting", "2")]);
    let berth = Berth::start(&cluster, &["--no-lease"]);
    wait_for_mark(&cluster, "waiting", "Unschedulable");

    // A server that restarts forgets its history, so only a new list can show that the pod and the node are gone.
    berth.signal("STOP");
    cluster.delete(&format!("{PODS}/old"));
    cluster.delete("/api/v1/nodes/n2");
    cluster.restart_api_server();
    berth.signal("CONT");
    assert_eq!(wait_for_bind(&cluster, "waiting"), "n1");
    cluster.create(&pod("small", "1"));
    assert_eq!(wait_for_mark(&cluster, "small", "Unschedulable"), "0/1 nodes are available: 1 Insufficient cpu.");

    cluster.create(&node("n2", "1"));
    assert_eq!(wait_for_bind(&cluster, "small"), "n2");
}

#[test]
fn the_minimum_on_a_batch_job_or_a_daemon_set_holds() {
    let Some(cluster) = Cluster::start() else { return };
    let mut template = json!({"metadata": {"labels": {"app": "a"}}, "spec": pod("", "1")["spec"]});
    let daemon_set = json!({"selector": {"matchLabels": {"app": "a"}}, "template": template});
    template["spec"]["restartPolicy"] = "Never".into();
    for (version, kind, spec) in
        [("batch/v1", "Job", json!({"template": template})), ("apps/v1", "DaemonSet", daemon_set)]
    {
        let name = kind.to_lowercase();
        let owner = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let owner = cluster.create(&owner.annotated("scheduling.volcano.sh/group-min-member", "2"));
        let uid = &owner["metadata"]["uid"];
        let reference = json!({"apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": true});
        cluster.create(&pod(&name, "1").with(json!({"metadata": {"ownerReferences": [reference]}})));
    }
    cluster.create(&node("n1", "4"));
    let _berth = Berth::start(&cluster, &["--no-lease"]);
    for name in ["job", "daemonset"] {
        wait_for_mark(&cluster, name, "GangIncomplete");
        assert_eq!(cluster.node_of(name), None);
    }
}

#[test]
fn without_the_rights_to_batch_jobs_and_daemon_sets_it_warns_and_schedules() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&yaml(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: berth}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth}
rules:
- {apiGroups: ['', policy, scheduling.k8s.io, scheduling.volcano.sh, storage.k8s.io], resources: ['*'], verbs: ['*']}
- {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: default}]",
    ));
    cluster.create_all(&[node("n1", "4"), pod("a", "1")]);
    let kubeconfig = cluster.service_account_kubeconfig("default", "berth");
    let berth = Berth::start_with(&cluster, &kubeconfig, &["--no-lease", "--no-job-controller"]);
    assert_eq!(wait_for_bind(&cluster, "a"), "n1");
    for resource in ["jobs.batch", "daemonsets.apps"] {
        assert_eq!(berth.log().matches(&format!("grant the rights to list and watch {resource}")).count(), 1);
    }
}
