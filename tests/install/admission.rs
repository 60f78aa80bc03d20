//! The policies that give pods to Berth, and note who made them.

use berth_testkit::{Cluster, With, collection, crds, merged, namespace, path_of, pod, wait_until};
use serde_json::{Value, json};

use crate::helm::{DEPLOY, Helm};

const BETA_FLAGS: &[&str] =
    &["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];
const ALICE: &str = r#"{"user":"CORP\\alice","groups":["system:masters","R&D \"x\"","system:authenticated"]}"#;
const CONTROLLER: &str = "system:serviceaccount:kube-system:deployment-controller";

/// Returns the object as it is stored.
fn send(cluster: &Cluster, user: &str, verb: &str, path: &str, object: &Value) -> Value {
    let sender = ["--as", user, "--as-group=system:masters", r#"--as-group=R&D "x""#];
    let arguments = [[verb, "--raw", path, "--filename=-"].as_slice(), &sender].concat();
    serde_json::from_str(&cluster.kubectl(&arguments, &object.to_string())).unwrap()
}

fn try_out(cluster: &Cluster, user: &str, object: &Value) -> Value {
    send(cluster, user, "create", &format!("{}?dryRun=All", collection(object)), object)
}

fn user_of(template: &Value) -> &Value {
    &template["metadata"]["annotations"]["yunikorn.apache.org/user.info"]
}

fn pod_in(namespace: &str, scheduler: &str) -> Value {
    merged(pod("p", "1"), json!({"metadata": {"namespace": namespace}, "spec": {"schedulerName": scheduler}}))
}

fn workload(version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": "w", "namespace": "team"}, "spec": spec})
}

#[test]
fn pods_of_chosen_namespaces_go_to_berth_with_their_real_user() {
    let Some((helm, cluster)) = Helm::find().zip(Cluster::start_with(BETA_FLAGS)) else { return };
    cluster.create(&namespace("team").labelled("berth/schedule", "true"));
    let containers = &pod("", "1")["spec"]["containers"];
    let labelled = json!({"metadata": {"labels": {"app": "w"}}, "spec": {"containers": containers}});
    let replicas = json!({"selector": {"matchLabels": {"app": "w"}}, "template": labelled});
    let old = workload("apps/v1", "Deployment", replicas.clone());
    cluster.create(&old);
    helm.install(&cluster, "berth-system", &json!({"mode": "yunikorn", "admission": {"mutate": true}}));
    let as_alice = |object: &Value| try_out(&cluster, r"CORP\alice", object);
    let scheduler_of = |namespace, named| as_alice(&pod_in(namespace, named))["spec"]["schedulerName"].take();
    wait_until("the policies to be in force", || {
        scheduler_of("team", "") == "yunikorn" && user_of(&as_alice(&pod_in("team", ""))) == ALICE
    });

    assert_eq!(scheduler_of("team", "another"), "yunikorn");
    assert_eq!(scheduler_of("team", "berth"), "berth");
    assert_eq!(scheduler_of("default", ""), "default-scheduler");
    assert_eq!(*user_of(&as_alice(&pod_in("default", ""))), Value::Null);
    let annotated = as_alice(&pod_in("team", "").annotated("note", "kept"));
    assert_eq!((user_of(&annotated), &annotated["metadata"]["annotations"]["note"]), (&json!(ALICE), &json!("kept")));
    let own = r#"{"user":"CORP\\alice"}"#;
    assert_eq!(user_of(&as_alice(&pod_in("team", "").annotated("yunikorn.apache.org/user.info", own))), own);

    let bare = json!({"spec": {"restartPolicy": "Never", "containers": containers}});
    let job = json!({"template": bare});
    let tasks =
        json!([{"name": "a", "replicas": 1, "template": bare}, {"name": "b", "replicas": 1, "template": labelled}]);
    let cron_job = json!({"schedule": "@daily", "jobTemplate": {"spec": job}});
    let volcano_job = workload("batch.volcano.sh/v1alpha1", "Job", json!({"tasks": tasks}));
    cluster.install_crds(&crds());
    // Mutating policies learn a new kind's schema only every few seconds, and refuse the kind until then.
    wait_until("the policies to know Volcano's Job", || {
        cluster.call("POST", &format!("{}?dryRun=All", collection(&volcano_job)), Some(&volcano_job)).is_ok()
    });
    for (object, template) in [
        (workload("apps/v1", "StatefulSet", replicas.clone()), "/spec/template"),
        (workload("batch/v1", "Job", job), "/spec/template"),
        (workload("batch/v1", "CronJob", cron_job), "/spec/jobTemplate/spec/template"),
        (volcano_job.clone(), "/spec/tasks/0/template"),
        (volcano_job.clone(), "/spec/tasks/1/template"),
    ] {
        assert_eq!(user_of(as_alice(&object).pointer(template).unwrap()), ALICE, "{} {template}", object["kind"]);
    }

    let stored = send(&cluster, r"CORP\alice", "create", &collection(&volcano_job), &volcano_job);
    let applied_again = send(&cluster, "bob", "replace", &path_of(&stored), &stored.with_spec(json!({"tasks": tasks})));
    assert_eq!(user_of(&applied_again["spec"]["tasks"][1]["template"]), ALICE);

    // A Deployment that was there before is not restarted, until its template is edited.
    let replica_set = try_out(&cluster, CONTROLLER, &workload("apps/v1", "ReplicaSet", replicas));
    assert_eq!(*user_of(&replica_set["spec"]["template"]), Value::Null);
    let edit = |spec: Value| {
        let edited = cluster.get(&path_of(&old)).with_spec(spec);
        send(&cluster, r"CORP\alice", "replace", &path_of(&old), &edited)["spec"]["template"].take()
    };
    assert_eq!(*user_of(&edit(json!({"replicas": 3}))), Value::Null);
    assert_eq!(user_of(&edit(json!({"template": {"spec": {"hostname": "new"}}}))), ALICE);

    let everywhere = json!({"mutate": true, "namespaceSelector": {}});
    helm.install(&cluster, "berth-system", &json!({"mode": "volcano", "admission": everywhere}));
    wait_until("every namespace to be chosen", || scheduler_of("default", "") == "volcano");
    assert_eq!(scheduler_of("kube-system", ""), "default-scheduler");
    assert_eq!(scheduler_of("berth-system", ""), "default-scheduler");
    cluster.kubectl(&["apply", "--dry-run=server", "-k", &format!("{DEPLOY}/admission")], "");
}
