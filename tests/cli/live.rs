//! `snapshot` and `--live`, on a real API server.

use berth_testkit::{Cluster, crds, namespace, wait_until};
use serde_json::{Value, json};

use crate::berth::{NOW, Run, berth, items, summary};
use crate::objects::{With, config_map, file, job, node, pod, pod_group, queue, volcano_config};

const SECRET: &str = "hunter2";

/// A pod with the secret in every place where people put one.
fn indiscreet(pod: Value) -> Value {
    let mut spec = pod["spec"].clone();
    let header = json!({"httpGet": {"port": 80, "httpHeaders": [{"name": "Token", "value": SECRET}]}});
    let leaks = json!({"env": [{"name": "A", "value": SECRET}], "command": [SECRET], "args": [SECRET], "livenessProbe": header});
    spec["containers"][0] = spec["containers"][0].take().with(leaks);
    spec["imagePullSecrets"] = json!([{"name": SECRET}]);
    spec["volumes"] = json!([
        {"name": "a", "secret": {"secretName": SECRET}},
        {"name": "b", "csi": {"driver": "example.com", "volumeAttributes": {"key": SECRET}}},
    ]);
    pod.with(json!({"spec": spec})).annotated("example.com/token", SECRET)
}

/// One of everything that can hold a secret. None of it changes the plan.
fn hiding_places() -> Vec<Value> {
    let object = |version: &str, kind: &str, rest: Value| {
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "x", "namespace": "default"}});
        object.with(rest).annotated("kubectl.kubernetes.io/last-applied-configuration", SECRET)
    };
    let template = indiscreet(pod("x", "1")).labelled("app", "x");
    let template = json!({"metadata": template["metadata"], "spec": template["spec"]});
    let workload = json!({"spec": {"selector": {"matchLabels": {"app": "x"}}, "template": template}});
    let csi = json!({"driver": "example.com", "volumeHandle": "h", "volumeAttributes": {"password": SECRET}});
    let groups = json!([{"name": "a", "minMember": 1, "minResource": {"cpu": "1"}, "annotations": {"token": SECRET}}]);
    let task = json!({"name": "a", "replicas": 1, "template": template});
    vec![
        object("v1", "Secret", json!({"stringData": {"password": SECRET}})),
        config_map("default", "settings", json!({"password": SECRET})),
        object("apps/v1", "Deployment", workload.clone()),
        object("apps/v1", "DaemonSet", workload),
        object("storage.k8s.io/v1", "StorageClass", json!({"provisioner": "example.com", "parameters": {"password": SECRET}})),
        object("v1", "PersistentVolume", json!({"spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "csi": csi}})),
        job("theirs", 1, "1").with(json!({"spec": {"schedulerName": "other", "plugins": {"ssh": [format!("--ssh-private-key={SECRET}")]}, "tasks": [task]}})),
        pod("theirs", "1").for_scheduler("other").annotated("yunikorn.apache.org/task-groups", &groups.to_string()),
    ]
}

fn busy_cluster() -> Option<Cluster> {
    let cluster = Cluster::start()?;
    cluster.install_crds(&crds());
    let config = format!(
        "actions: enqueue, allocate, backfill # {SECRET}
tiers:
- plugins:
  - {{name: proportion}}
  - {{name: binpack, arguments: {{binpack.weight: 10}}}}
  - {{name: extender, arguments: {{extender.urlPrefix: 'http://me:{SECRET}@example.com'}}}}
metrics: {{type: elasticsearch, elasticsearch.password: {SECRET}}}"
    );
    cluster.create_all(&[
        namespace("volcano-system"),
        volcano_config(&config).with(json!({"data": {"notes": SECRET}})),
        node("n1", "4").annotated("example.com/token", SECRET),
        node("n2", "4"),
        queue("research", json!({"capability": {"cpu": "2"}})),
        pod_group("pair", json!({"minMember": 2, "queue": "research"})),
        pod("old", "1").on("n2"),
        indiscreet(pod("pair-0", "1").in_group("pair")),
        pod("pair-1", "1").in_group("pair"),
        pod("too-much", "3").in_queue("research"),
    ]);
    cluster.create_all(&hiding_places());
    Some(cluster)
}

#[track_caller]
fn assert_is_the_busy_clusters(plan: &Value) {
    assert_eq!(summary(&plan["placements"], &["pod", "node"]), ["pair-0 n2", "pair-1 n2"]);
    assert_eq!(summary(&plan["pending"], &["pod", "reason"]), ["too-much QueueLimit"]);
}

#[test]
fn a_snapshot_keeps_no_secret_and_its_plan_agrees_with_run() {
    let Some(cluster) = busy_cluster() else { return };
    let text = berth("snapshot").env("KUBECONFIG", cluster.audited_kubeconfig()).text();
    assert_eq!(text.lines().find(|line| line.contains(SECRET)), None);
    assert_eq!(cluster.audited_writes(), Vec::<Value>::new());
    let snapshot: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&snapshot["kind"], &snapshot["berth"]),
        (&json!("List"), &json!({"formatVersion": 1, "schedulerNames": ["berth"]}))
    );
    assert!(items(&snapshot["items"]).iter().all(|item| item["kind"] != "Secret"));

    let plan = berth("plan -f -").write_stdin(text).json();
    assert_is_the_busy_clusters(&plan);

    let _berth = cluster.spawn("berth", berth_testkit::binary().arg("run"));
    let reason = |pod| Some(cluster.pod(pod)?["status"]["conditions"][0]["reason"].as_str()?.to_owned());
    wait_until("the plan to come true", || {
        ["pair-0", "pair-1"].iter().all(|pod| cluster.node_of(pod).as_deref() == Some("n2"))
            && reason("too-much").as_deref() == Some("QueueLimit")
    });
}

#[test]
fn live_reads_the_cluster_takes_files_on_top_and_writes_nothing() {
    let Some(cluster) = busy_cluster() else { return };
    let live = |words: &str| {
        let mut command = berth(&format!("{words} --live --scheduler-name berth --kubeconfig"));
        command.arg(cluster.audited_kubeconfig());
        command
    };
    assert_is_the_busy_clusters(&live("plan").json());

    let (new_job, raised) = (job("new", 2, "2"), queue("research", json!({"capability": {"cpu": "8"}})));
    let (new_job, raised) = (file(&new_job.to_string()), file(&raised.to_string()));
    let answer = live("explain job/new").arg("-f").arg(&new_job).json();
    assert_eq!((&answer["verdict"], summary(&answer["plan"]["placements"], &["pod"]).len()), (&json!("Fits"), 2));
    assert_eq!(live("plan").arg("-f").arg(&raised).json()["pending"], json!([]));

    // No controller runs here, so this Job has neither a PodGroup nor pods.
    cluster.create(&job("stored", 1, "64"));
    assert_eq!(live("explain job/stored").json()["verdict"], "NeverFits");

    // One that waits to be admitted is not explained as if it had pods.
    cluster.create(&queue("full", json!({"capability": {"cpu": "1"}})));
    cluster.create(&pod("first", "1").in_queue("full").on("n1"));
    let waiting = job("behind", 1, "1").with_spec(json!({"queue": "full"}));
    cluster.create(&waiting);
    let uid = cluster.get(&berth_testkit::path_of(&waiting))["metadata"]["uid"].take();
    let owner =
        json!([{"apiVersion": waiting["apiVersion"], "kind": "Job", "name": "behind", "uid": uid, "controller": true}]);
    let spec = json!({"queue": "full", "minMember": 1, "minResources": {"cpu": "1"}});
    let group =
        pod_group(&format!("behind-{}", uid.as_str().unwrap()), spec).annotated("berth/scheduler-name", "berth");
    cluster.create(&group.with(json!({"metadata": {"ownerReferences": owner}})));
    let behind = live("explain job/behind").json();
    assert_eq!((&behind["verdict"], &behind["pod"]), (&json!("MustWait"), &Value::Null), "{behind}");
    assert_eq!(cluster.audited_writes(), Vec::<Value>::new());

    cluster.kubectl(&["apply", "-f", "examples/quickstart/job.yaml"], "");
    cluster.stop_api_server();
    assert!(live("plan").fails(1).contains("cannot list"));
}

#[test]
fn a_snapshot_of_version_1_can_still_be_read() {
    assert_is_the_busy_clusters(&berth(&format!("plan -f tests/data/snapshot-v1.json --now {NOW}")).json());
}

#[test]
fn a_snapshot_from_a_later_release_is_refused() {
    let snapshot =
        json!({"apiVersion": "v1", "kind": "List", "berth": {"formatVersion": 2, "schedulerNames": []}, "items": []});
    assert!(berth("plan -f -").write_stdin(snapshot.to_string()).fails(2).contains("formatVersion"));
}
