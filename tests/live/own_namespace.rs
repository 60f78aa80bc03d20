//! `berth explain`, for someone with a Role in one namespace.

use std::path::Path;
use std::process::Output;

use berth_testkit::{
    Cluster, With, binary, crds, namespace, node, path_of, pod, pod_group, priority_class, queue, volcano_config,
    wait_for, wait_until, yaml,
};
use serde_json::{Value, json};

use crate::harness::{Berth, condition};

const RIGHTS: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: researcher, namespace: ml}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: look, namespace: ml},
 rules: [{apiGroups: ['', scheduling.volcano.sh], resources: [pods, podgroups, events], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: look, namespace: ml},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: look},
 subjects: [{kind: ServiceAccount, name: researcher, namespace: ml}]}";

fn in_ml(object: Value) -> Value {
    object.with(json!({"metadata": {"namespace": "ml"}}))
}

fn explain_live(kubeconfig: &Path, words: &str) -> Output {
    binary().args(["explain", "--live"]).args(words.split(' ')).env("KUBECONFIG", kubeconfig).output().unwrap()
}

#[test]
fn a_role_in_one_namespace_is_enough_to_learn_why_its_jobs_wait() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.create_all(&[namespace("ml"), node("n1", "4"), queue("small", json!({"capability": {"cpu": "2"}}))]);
    cluster.create_all(&yaml(RIGHTS));
    let owner =
        json!([{"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "t", "uid": "u", "controller": true}]);
    let group = pod_group("t-pg", json!({"queue": "small", "minMember": 2, "minResources": {"cpu": "3"}}));
    cluster.create_all(&[in_ml(group.with(json!({"metadata": {"ownerReferences": owner}}))), in_ml(pod("big", "8"))]);
    cluster.create(&pod("theirs", "8"));
    let _berth = Berth::start(&cluster, &["--no-lease", "--scheduler-name", "berth", "--scheduler-name", "volcano"]);

    let kubeconfig = cluster.service_account_kubeconfig("ml", "researcher");
    let explain = |words: &str| explain_live(&kubeconfig, words);
    let answer = |words: &str| {
        wait_for(&format!("a reason for {words}"), || {
            let found: Value = serde_json::from_slice(&explain(&format!("{words} -o json")).stdout).ok()?;
            Some(found).filter(|found| found["wait"].is_object())
        })
    };
    let job = answer("pytorchjob/t -n ml");
    assert_eq!((&job["verdict"], &job["wait"]["reason"]), (&json!("Waits"), &json!("QueueLimit")));
    assert!(job["message"].as_str().unwrap().contains("3 wanted > limit 2"), "{job}");
    assert_eq!(answer("ml/big")["message"], "0/1 nodes are available: 1 Insufficient cpu.");

    wait_until("the job to be told where it stands", || {
        let events = cluster.get("/api/v1/namespaces/ml/events")["items"].take();
        let is_told = |it: &Value| it["involvedObject"]["kind"] == "PyTorchJob" && it["reason"] == "InLine";
        events.as_array().unwrap().iter().any(is_told)
    });

    let refused = explain("default/theirs");
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(1), 0));
    assert!(
        String::from_utf8(explain("ml/big --drain n1").stderr).unwrap().contains("need the rights to read the whole")
    );

    let mut config: Value = serde_json::from_slice(&std::fs::read(&kubeconfig).unwrap()).unwrap();
    config["contexts"][0]["context"]["namespace"] = "ml".into();
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let table = String::from_utf8(explain("pod/big").stdout).unwrap();
    assert!(table.starts_with("ml/big waits (NoNodeFits)") && table.contains("What would help"), "{table}");
}

#[test]
fn a_job_learns_its_place_and_its_estimated_start_and_nothing_of_others() {
    let Some(cluster) = Cluster::start() else { return };
    let _kubelet = cluster.kubelet();
    cluster.install_crds(&crds());
    cluster.create_all(&[namespace("ml"), node("n1", "4")]);
    cluster.create_all(&yaml(RIGHTS));
    let limited = |pod: Value| pod.with_spec(json!({"activeDeadlineSeconds": 3600}));
    cluster.create(&limited(pod("secret", "4")));
    let _berth = Berth::start(&cluster, &["--no-lease"]);
    wait_until("the node to be full", || cluster.node_of("secret").is_some());

    let group = in_ml(pod_group("first", json!({"minMember": 1})));
    cluster.create_all(&[group.clone(), in_ml(pod("first-0", "4").in_group("first"))]);
    let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "u", "controller": true}]);
    cluster.create(&in_ml(pod("web-0", "4").with(json!({"metadata": {"ownerReferences": owner}}))));

    let kubeconfig = cluster.service_account_kubeconfig("ml", "researcher");
    let line = |subject: &str, start: &str| {
        wait_for(&format!("{subject} to be told {start}"), || {
            let output = explain_live(&kubeconfig, &format!("-o json {subject}"));
            let found: Value = serde_json::from_slice(&output.stdout).ok()?;
            assert!(!found.to_string().contains("secret"), "{found}");
            found["line"].as_str().filter(|line| line.starts_with(start)).map(str::to_owned)
        })
    };
    let first = line("podgroup/ml/first", "Number 1 in its queue's line. It should start by ");
    let (_, time_and_rest) = first.split_once("start by ").unwrap();
    let start = berth_objects::parse_time(time_and_rest.split(',').next().unwrap().trim()).unwrap();
    let minutes = (start.0 - berth_live::now().0) / 60_000;
    assert!((55..=61).contains(&minutes), "{first}");
    line("ml/web-0", "Number 2 in its queue's line. The pods' time limits give no estimate");

    cluster.delete(&path_of(&pod("secret", "4")));
    wait_until("the condition to go", || condition(&cluster.find(&path_of(&group)).unwrap(), "Started").is_none());
}

#[test]
fn a_job_learns_of_its_misspelt_label_and_for_whom_it_was_evicted() {
    let Some(cluster) = Cluster::start() else { return };
    let _kubelet = cluster.kubelet();
    cluster.install_crds(&crds());
    let config = volcano_config("{actions: 'allocate, preempt', tiers: [{plugins: [{name: priority}, {name: gang}]}]}");
    cluster.create_all(&[namespace("ml"), namespace("volcano-system"), config, priority_class("high", 10)]);
    cluster.create_all(&yaml(RIGHTS));
    let lost = pod("lost-0", "1").in_group("lost").with_spec(json!({"nodeSelector": {"pool": "a10o"}}));
    let victim = in_ml(pod("victim", "4"));
    cluster.create_all(&[node("n1", "4").labelled("pool", "a100"), in_ml(pod_group("lost", json!({"minMember": 1})))]);
    cluster.create_all(&[in_ml(lost), victim.clone()]);
    let _berth = Berth::start(&cluster, &["--no-lease"]);
    wait_until("the victim to start", || cluster.get(&path_of(&victim))["spec"]["nodeName"] == "n1");
    cluster.create(&pod("urgent", "4").with_priority_class("high"));
    wait_until("the victim to go", || cluster.find(&path_of(&victim)).is_none());
    cluster.create(&victim);

    let kubeconfig = cluster.service_account_kubeconfig("ml", "researcher");
    for (subject, field, words) in [
        ("ml/victim", "lastEviction", "for pod default/urgent (Priority)"),
        ("podgroup/ml/lost", "smallestChange", "select pool=a100"),
    ] {
        wait_until(&format!("{subject} to be told {words}"), || {
            let output = explain_live(&kubeconfig, &format!("-o json {subject}"));
            serde_json::from_slice::<Value>(&output.stdout).unwrap()[field].to_string().contains(words)
        });
    }
}
