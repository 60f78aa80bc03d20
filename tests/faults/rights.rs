//! Each overlay applies, lets Berth do all its work, and grants nothing that the work does not use.

use std::collections::BTreeSet;

use berth_testkit::{
    Cluster, With, command, crds, devices, merged, namespace, node, path_of, pod, pod_group, priority_class, queue,
    volcano_config, wait_until, yaml,
};
use serde_json::{Value, json};

use crate::history::PODS;
use crate::install::{Installation, Instance, folder, text};

const JOB: &str = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs/train";
const QUEUES: &str = "/apis/scheduling.volcano.sh/v1beta1/queues";

#[test]
fn each_overlay_grants_what_berth_uses_and_no_more() {
    let gates = "--feature-gates=DRADeviceTaints=true,DRAExtendedResource=true";
    let Some(cluster) = Cluster::start_with(&[gates, "--runtime-config=resource.k8s.io/v1alpha3=true"]) else { return };
    let _kubelet = cluster.kubelet();
    cluster.install_crds(&crds());
    cluster.define("scheduling.x-k8s.io/v1alpha1", "PodGroup");
    cluster.define("kueue.x-k8s.io/v1beta2", "Topology");
    cluster.define("kai.scheduler/v1alpha1", "Topology");
    let configuration = "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority}, {name: gang}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration)]);
    cluster.create(&node("n1", "16"));

    let shadow = Installation::apply(&cluster, "shadow", 0);
    let watcher = start(&cluster, &shadow, "shadow", "shadow");
    cluster.create(&pod("theirs", "1").for_scheduler("volcano").with_spec(json!({"nodeName": "n1"})));
    cluster.create(&pod("left-waiting", "1").for_scheduler("volcano"));
    wait_until("the shadow to report", || watcher.get("/metrics").1.contains("{result=\"would_start\"} 1"));
    assert!(granted(&shadow).iter().all(|right| right.starts_with("list ") || right.starts_with("watch ")));
    compare(&shadow, &BTreeSet::new());

    let base = Installation::apply(&cluster, ".", 0);
    let mut berth = start(&cluster, &base, "base", "leader");
    wait_until("the Lease to have the priority of kube-scheduler's", || {
        let served = r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="berth-lease",priority_level="leader-election"}"#;
        text(&cluster.get("/metrics")).contains(served)
    });
    // Deleting the shadow must leave the scheduler its rights.
    drop(watcher);
    cluster.kubectl(&["delete", "--wait=false", "-k", &folder("shadow")], "");
    schedule_and_evict(&cluster);
    settle_volumes(&cluster);
    claim_an_extended_resource(&cluster);
    reserve_for_a_task_group(&cluster, "berth");
    // Berth's own definition of a PodGroup has no status subresource.
    compare(&base, &["patch scheduling.volcano.sh/podgroups/status".to_owned()].into());
    berth.terminate();

    let yunikorn = Installation::apply(&cluster, "yunikorn", 0);
    let mut berth = start(&cluster, &yunikorn, "yunikorn", "leader");
    reserve_for_a_task_group(&cluster, "yunikorn");
    assert_eq!(granted(&yunikorn), granted(&base));
    compare(&yunikorn, &granted(&base));
    berth.terminate();

    let volcano = Installation::apply(&cluster, "volcano", 0);
    let _berth = start(&cluster, &volcano, "volcano", "leader");
    wait_until("Volcano's pod to be bound", || cluster.node_of("left-waiting").is_some());
    run_a_job(&cluster);
    obey_commands(&cluster);
    make_jobs(&cluster);
    let mut excused = granted(&base);
    // Only the admission plugin OwnerReferencesPermissionEnforcement asks for it.
    excused.insert("update batch.volcano.sh/jobs/finalizers".into());
    compare(&volcano, &excused);
}

/// Checks that the namespace would admit the pod, and that its probes pass.
fn start(cluster: &Cluster, installation: &Installation, name: &str, role: &str) -> Instance {
    let (deployment, instance) = (installation.deployment(), installation.start(name, &[]));
    let template = &deployment["spec"]["template"];
    let pods = format!("/api/v1/namespaces/{}/pods?dryRun=All", text(&deployment["metadata"]["namespace"]));
    // The quota refuses every pod until its controller has given it a status.
    for quota in installation.objects.iter().filter(|object| object["kind"] == "ResourceQuota") {
        cluster.patch_status(&path_of(quota), json!({"hard": quota["spec"]["hard"], "used": {"pods": "0"}}));
    }
    assert!(!template.to_string().contains("runAsUser"), "OpenShift would refuse it");
    let replica = merged(template.clone(), json!({"metadata": {"name": name}}));
    wait_until("the pod to be admitted", || {
        cluster.call("POST", &pods, Some(&replica)).inspect_err(|failure| println!("{failure:?}")).is_ok()
    });
    wait_until(&format!("Berth to be {role}"), || instance.role() == role);
    for probe in ["livenessProbe", "readinessProbe"] {
        assert_eq!(instance.get(text(&template["spec"]["containers"][0][probe]["httpGet"]["path"])).0, 200);
    }
    instance
}

fn granted(installation: &Installation) -> BTreeSet<String> {
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut rights = BTreeSet::new();
    for rule in installation.objects.iter().flat_map(|role| each(&role["rules"])) {
        for group in each(&rule["apiGroups"]) {
            for resource in each(&rule["resources"]) {
                let right = |verb: &Value| format!("{} {}/{}", text(verb), text(&group), text(&resource));
                rights.extend(each(&rule["verbs"]).iter().map(right));
            }
        }
    }
    rights
}

#[track_caller]
fn compare(installation: &Installation, excused: &BTreeSet<String>) {
    let mut expected = &granted(installation) - excused;
    // This server has no such resource. `native_gangs` uses these rights on a stand-in.
    expected.retain(|right| !right.contains(" scheduling.k8s.io/podgroups"));
    // Only since Kubernetes 1.36 does a write of an allocation need it.
    expected.retain(|right| !right.ends_with("/resourceclaims/binding"));
    let mut last = BTreeSet::new();
    wait_until("every right to be used", || {
        let controls = installation.proxy.controls();
        let (forbidden, unused) = (controls.forbidden.clone(), &expected - &controls.allowed);
        drop(controls);
        assert!(forbidden.is_empty(), "forbidden: {forbidden:?}");
        if unused != last {
            println!("not used yet: {unused:?}");
        }
        last = unused;
        last.is_empty()
    });
}

#[track_caller]
fn wait_for_field(cluster: &Cluster, path: &str, pointer: &str, value: &str) {
    wait_until(&format!("{pointer} of {path} to be {value}"), || {
        cluster.find(path).is_some_and(|object| object.pointer(pointer).is_some_and(|found| found == value))
    });
}

fn schedule_and_evict(cluster: &Cluster) {
    cluster.create_all(&[priority_class("high", 10), pod_group("gang", json!({"minMember": 1}))]);
    cluster.create(&pod("victim", "14").in_group("gang"));
    let group = "/apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups/gang";
    wait_for_field(cluster, group, "/status/phase", "Running");
    wait_for_field(cluster, &format!("{PODS}/victim"), "/status/phase", "Running");
    wait_for_field(cluster, &format!("{QUEUES}/default"), "/status/allocated/cpu", "14");

    cluster.create(&pod("urgent", "2").with_priority_class("high"));
    wait_until("urgent to be bound", || cluster.node_of("urgent").is_some());
    wait_until("an event", || cluster.events_of("victim").iter().any(|event| event["reason"] == "Preempted"));
}

/// A claim of the wrong size is in its place, as an earlier try may leave one.
fn claim_an_extended_resource(cluster: &Cluster) {
    let container = json!({"name": "main", "image": "work", "resources": {"limits": {"example.com/gpu": 1}}});
    let gated = json!({"containers": [container], "schedulingGates": [{"name": "later"}]});
    let created = cluster.create(&pod("extended", "1").with_spec(gated));
    let uid = text(&created["metadata"]["uid"]);
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "extended", "uid": uid, "controller": true});
    let left_over = devices::claim(&format!("extended-extended-resources-{}", &uid[..5]), json!({"count": 2}));
    cluster.create(&left_over.with(
        json!({"metadata": {"ownerReferences": [owner], "finalizers": ["resource.kubernetes.io/delete-protection"]}}),
    ));
    cluster.create_all(&[
        devices::class().with_spec(json!({"extendedResourceName": "example.com/gpu"})),
        devices::slice("n1", 1),
    ]);
    cluster.patch(&path_of(&created), json!({"spec": {"schedulingGates": null}}));
    wait_until("the pod with an extended resource to be bound", || cluster.node_of("extended").is_some());
}

fn settle_volumes(cluster: &Cluster) {
    let volume = json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "status": {"phase": "Available"},
        "spec": {
            "storageClassName": "static", "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
            "csi": {"driver": "disk.example.com", "volumeHandle": "disk"},
        },
    });
    cluster.create(&volume);
    for (name, provisioner) in [("static", "kubernetes.io/no-provisioner"), ("dynamic", "disk.example.com")] {
        let wanted = json!({"requests": {"storage": "1Gi"}});
        let mount = json!({"name": "data", "persistentVolumeClaim": {"claimName": name}});
        cluster.create_all(&[
            json!({
                "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
                "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer",
            }),
            json!({
                "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
                "spec": {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": wanted},
            }),
            merged(pod(name, "100m"), json!({"spec": {"volumes": [mount]}})),
        ]);
    }
    wait_for_field(cluster, &path_of(&volume), "/spec/claimRef/name", "static");
    let claim = "/api/v1/namespaces/default/persistentvolumeclaims/dynamic";
    wait_for_field(cluster, claim, "/metadata/annotations/volume.kubernetes.io~1selected-node", "n1");
}

/// The placeholders carry the driver's user, which the admission policy must let Berth write.
fn reserve_for_a_task_group(cluster: &Cluster, scheduler: &str) {
    let groups = json!([{"name": "all", "minMember": 2, "minResource": {"cpu": "1"}}]);
    let annotations = json!({
        "yunikorn.apache.org/task-groups": groups.to_string(),
        "yunikorn.apache.org/task-group-name": "all",
        "yunikorn.apache.org/user.info": r#"{"user":"admin"}"#,
    });
    let metadata = json!({"labels": {"applicationId": scheduler}, "annotations": annotations});
    cluster.create(&pod(scheduler, "1").for_scheduler(scheduler).with(json!({"metadata": metadata})));
    wait_until("the driver to be bound", || cluster.node_of(scheduler).is_some());
    let placeholders = format!("{PODS}?labelSelector=yunikorn.apache.org/app-id%3D{scheduler}");
    wait_until("one placeholder to be left", || cluster.list(&placeholders).len() == 1);
    assert_eq!(cluster.list(&placeholders)[0]["spec"]["securityContext"].get("runAsUser"), None, "for OpenShift");
}

fn run_a_job(cluster: &Cluster) {
    cluster.create_all(&yaml(
        r#"
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  plugins: {svc: [], ssh: []}
  ttlSecondsAfterFinished: 1
  minAvailable: 1
  volumes:
  - mountPath: /data
    volumeClaim: {storageClassName: dynamic, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  tasks:
  - name: worker
    replicas: 1
    template:
      metadata: {annotations: {yunikorn.apache.org/user.info: '{"user":"admin"}'}}
      spec:
        priorityClassName: high
        containers: [{name: main, image: work, resources: {requests: {cpu: 100m}}}]
  - {name: helper, replicas: 1, template: {spec: {containers: [{name: main, image: work}]}}}
"#,
    ));
    wait_until("the Job's pod", || cluster.pod("train-worker-0").is_some());
    let scale = r#"[{"op": "replace", "path": "/spec/tasks/0/replicas", "value": 2},
                    {"op": "replace", "path": "/spec/minAvailable", "value": 2}]"#;
    cluster.kubectl(&["patch", "jobs.batch.volcano.sh", "train", "--type=json", "-p", scale], "");
    wait_until("the Job to grow", || cluster.pod("train-worker-1").is_some());
    cluster.create(&command("TerminateJob", "Job", "train"));
    // With no garbage collector here, it stays behind its finalizer.
    wait_until("the Job to be deleted", || cluster.get(JOB)["metadata"]["deletionTimestamp"].is_string());
}

fn obey_commands(cluster: &Cluster) {
    cluster.create_all(&[queue("lab", json!({})), queue("bench", json!({"parent": "lab"}))]);
    cluster.create(&command("CloseQueue", "Queue", "lab"));
    cluster.create(&command("CloseQueue", "Queue", "missing"));
    cluster.create(&command("AbortJob", "Job", "missing"));
    wait_for_field(cluster, &format!("{QUEUES}/bench"), "/status/state", "Closed");
    wait_until("the Commands to be done", || cluster.list("/apis/bus.volcano.sh/v1alpha1/commands").is_empty());
}

fn make_jobs(cluster: &Cluster) {
    cluster.create_all(&yaml(
        r#"
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata: {name: first}
spec: {tasks: [{name: main, replicas: 1, template: {spec: {containers: [{name: main, image: work}]}}}]}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobFlow
metadata: {name: flow}
spec: {flows: [{name: first}]}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: yearly}
spec:
  schedule: "@yearly"
  jobTemplate:
    spec: {tasks: [{name: main, replicas: 1, template: {spec: {containers: [{name: main, image: work}]}}}]}
"#,
    ));
    let cron_job = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/cronjobs/yearly";
    cluster.patch_status(cron_job, json!({"lastScheduleTime": "2020-01-01T00:00:00Z"}));
    wait_for_field(cluster, cron_job, "/status/active/0/kind", "Job");
    wait_until("the flow's first pod", || cluster.pod("flow-first-main-0").is_some());
}
