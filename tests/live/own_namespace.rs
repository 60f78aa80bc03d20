//! `berth explain`, for someone with a Role in one namespace.

use std::process::Output;

use berth_testkit::{Cluster, With, binary, namespace, node, pod, pod_group, queue, wait_for, yaml};
use serde_json::{Value, json};

use crate::harness::Berth;

const RIGHTS: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: researcher, namespace: ml}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: look, namespace: ml},
 rules: [{apiGroups: ['', scheduling.volcano.sh], resources: [pods, podgroups], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: look, namespace: ml},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: look},
 subjects: [{kind: ServiceAccount, name: researcher, namespace: ml}]}";

#[test]
fn a_role_in_one_namespace_is_enough_to_learn_why_its_jobs_wait() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&String::from_utf8(binary().arg("crds").output().unwrap().stdout).unwrap());
    cluster.create_all(&[namespace("ml"), node("n1", "4"), queue("small", json!({"capability": {"cpu": "2"}}))]);
    cluster.create_all(&yaml(RIGHTS));
    let own = |object: Value| object.with(json!({"metadata": {"namespace": "ml"}}));
    let owner =
        json!([{"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "t", "uid": "u", "controller": true}]);
    let group = pod_group("t-pg", json!({"queue": "small", "minMember": 2, "minResources": {"cpu": "3"}}));
    cluster.create_all(&[own(group.with(json!({"metadata": {"ownerReferences": owner}}))), own(pod("big", "8"))]);
    cluster.create(&pod("theirs", "8"));
    let _berth = Berth::start(&cluster, &["--no-lease", "--scheduler-name", "berth", "--scheduler-name", "volcano"]);

    let kubeconfig =
        cluster.kubeconfig_with(cluster.port(), json!({"token": cluster.service_account_token("ml", "researcher")}));
    let explain = |words: &str| -> Output {
        binary().args(["explain", "--live"]).args(words.split(' ')).env("KUBECONFIG", &kubeconfig).output().unwrap()
    };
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
