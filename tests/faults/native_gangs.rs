//! Kubernetes' own PodGroups, on an API server that is too old to have them.
//!
//! A custom resource of another group stands in for them, with the rights that `deploy/` grants for the real one, and
//! the proxy sends Berth's requests there. The server would drop a pod's `schedulingGroup`, so the pods have a
//! `subdomain`, which the proxy turns into that.

use berth_testkit::{Cluster, With, node, path_of, pod, wait_for, wait_until};
use serde_json::{Value, json};

use crate::install::{Installation, text};

const STAND_IN: &str = "native.example.com";
/// The two fields are equally long, so a reply keeps its length.
const SUBDOMAIN: &str = "stands-for-pod-group-g-0";
const SCHEDULING_GROUP: &str = r#""schedulingGroup":{"podGroupName":"g"}"#;

pub fn path_of_stand_in(path: &str) -> String {
    match path.strip_prefix("/apis/scheduling.k8s.io/") {
        Some(rest) if !rest.starts_with("v1/") => format!("/apis/{STAND_IN}/{rest}"),
        _ => path.to_owned(),
    }
}

pub fn with_scheduling_groups(line: &[u8]) -> String {
    String::from_utf8_lossy(line).replace(&format!(r#""subdomain":"{SUBDOMAIN}""#), SCHEDULING_GROUP) + "\n"
}

fn grant_the_same_for_the_stand_in(cluster: &Cluster, installation: &Installation) {
    for role in installation.objects.iter().filter(|object| object["kind"] == "ClusterRole") {
        let mut rules = role["rules"].clone();
        for rule in rules.as_array_mut().unwrap() {
            if rule["apiGroups"] == json!(["scheduling.k8s.io"]) {
                rule["apiGroups"] = json!(["scheduling.k8s.io", STAND_IN]);
            }
        }
        cluster.patch(&path_of(role), json!({"rules": rules}));
    }
}

#[track_caller]
fn wait_for_condition(cluster: &Cluster, path: &str, name: &str, status: &str, reason: &str) -> Value {
    wait_for(&format!("{name} of {path} to be {status}, for the reason {reason}"), || {
        let conditions = cluster.get(path)["status"]["conditions"].as_array()?.clone();
        conditions.into_iter().find(|it| it["type"] == name && it["status"] == status && it["reason"] == reason)
    })
}

fn a_gang_starts_whole_and_says_so(version: &str, condition: &str, is_served_late: bool) {
    let Some(cluster) = Cluster::start() else { return };
    let installation = Installation::apply(&cluster, ".", 0);
    grant_the_same_for_the_stand_in(&cluster, &installation);
    installation.proxy.controls().serves_native_gangs = true;
    let api_version = format!("{STAND_IN}/{version}");
    if !is_served_late {
        cluster.define(&api_version, "PodGroup");
    }
    cluster.create(&node("n1", "2"));
    let members = ["a", "b", "c"];
    cluster.create_all(&members.map(|name| pod(name, "1").with_spec(json!({"subdomain": SUBDOMAIN}))));
    let berth = installation.start("berth", &[]);
    wait_until("the pods to wait for their group", || {
        cluster.pod("a").unwrap()["status"]["conditions"][0]["reason"] == "GangIncomplete"
    });
    if is_served_late {
        cluster.define(&api_version, "PodGroup");
    }

    let others = json!({"type": "Other", "status": "True", "reason": "Theirs", "observedGeneration": 1});
    let group = json!({
        "apiVersion": api_version, "kind": "PodGroup", "metadata": {"name": "g"},
        "spec": {"schedulingPolicy": {"gang": {"minCount": 3}}}, "status": {"conditions": [others]},
    });
    cluster.create(&group);
    let refusal = wait_for_condition(&cluster, &path_of(&group), condition, "False", "Unschedulable");
    assert!(text(&refusal["message"]).contains("cpu"), "{refusal}");
    assert_eq!(members.map(|name| cluster.node_of(name)), [None, None, None]);

    cluster.create(&node("n2", "2"));
    wait_for_condition(&cluster, &path_of(&group), condition, "True", "Scheduled");
    assert!(members.iter().all(|name| cluster.node_of(name).is_some()));
    assert_eq!(cluster.get(&path_of(&group))["status"]["conditions"][0], others);
    assert_eq!(berth.role(), "leader");

    // A snapshot reads more kinds than the scheduler may.
    let binding = "create clusterrolebinding reader --clusterrole=cluster-admin --serviceaccount=berth-system:berth";
    cluster.kubectl(&Vec::from_iter(binding.split(' ')), "");
    let kubeconfig = installation.kubeconfig_for("reader");
    let snapshot = wait_for("a snapshot", || {
        let output = berth_testkit::binary().arg("snapshot").env("KUBECONFIG", &kubeconfig).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    });
    assert!(snapshot.contains(r#""minCount":3"#) && snapshot.contains(SCHEDULING_GROUP), "{snapshot}");
}

#[test]
fn a_gang_of_v1beta1_starts_whole_and_says_so() {
    a_gang_starts_whole_and_says_so("v1beta1", "PodGroupInitiallyScheduled", false);
}

#[test]
fn a_gang_of_v1alpha2_starts_whole_though_its_api_is_served_only_after_berth_has_started() {
    a_gang_starts_whole_and_says_so("v1alpha2", "PodGroupScheduled", true);
}
