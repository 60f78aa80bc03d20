use berth_engine::model::{Node, Phase};

use crate::read::tests::{input, refusal};
use crate::{Kind, Object};

const TEMPLATE: &str = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}";

fn workload(kind: &str, spec: &str) -> String {
    let (group, selector) =
        if kind == "Job" { ("batch", "") } else { ("apps", "selector: {matchLabels: {app: web}},") };
    format!(
        "{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: web}}, spec: {{{selector} {TEMPLATE}, {spec}}}}}"
    )
}

fn owned_by(api_version: &str, kind: &str, name: &str) -> String {
    format!("ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: {name}, controller: true}}]")
}

fn pod(name: &str, metadata: &str, phase: Phase) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, {metadata}}}, spec: {{nodeName: n1, containers: [{{}}]}}, status: {{phase: {phase:?}}}}}"
    )
}

fn volcano_job(replicas: u32) -> String {
    format!(
        "{{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: train}}, spec: {{tasks: [{{name: w, replicas: {replicas}, {TEMPLATE}}}]}}}}"
    )
}

fn pods(documents: &[&str]) -> String {
    input(documents).names(Kind::Pod).join(" ")
}

#[test]
fn a_deployments_pods_belong_to_a_replica_set_that_selects_them() {
    let read = input(&[&workload("Deployment", "replicas: 2")]);
    assert_eq!(read.names(Kind::Pod), ["web-0", "web-1"]);
    let Some(Object::Workload(set)) = read.objects.iter().find(|it| it.kind() == Kind::ReplicaSet) else { panic!() };
    let pod = read.pods()[0];
    assert_eq!(pod.facts.owner.as_ref().unwrap().name, set.meta.key.name());
    assert!(set.value.selector.as_ref().unwrap().matches(&pod.model.labels));
}

#[test]
fn pods_that_exist_are_not_doubled() {
    let deployment = workload("Deployment", "replicas: 2");
    let set = workload("ReplicaSet", "replicas: 2")
        .replace("name: web", &format!("name: web-abc, {}", owned_by("apps/v1", "Deployment", "web")));
    let of_set = format!("labels: {{app: web}}, {}", owned_by("apps/v1", "ReplicaSet", "web-abc"));
    let running = pod("x", &of_set, Phase::Running);

    assert_eq!(pods(&[&deployment, &set, &running]), "web-0 x");
    assert_eq!(pods(&[&deployment, &running]), "web-0 x");
    assert_eq!(pods(&[&set, &running]), "web-abc-0 x");
    assert_eq!(pods(&[&deployment, &pod("web-0", "labels: {app: web}", Phase::Running)]), "web-0 web-1");
    assert_eq!(pods(&[&deployment, &set, &pod("x", &of_set, Phase::Failed)]), "web-0 web-1 x");
}

#[test]
fn a_stateful_set_fills_its_gaps_and_gets_its_pvcs() {
    let set =
        workload("StatefulSet", "replicas: 3, ordinals: {start: 1}, volumeClaimTemplates: [{metadata: {name: data}}]");
    let read = input(&[&set, &pod("web-2", "", Phase::Running)]);
    assert_eq!(read.names(Kind::Pod), ["web-1", "web-2", "web-3"]);
    assert_eq!(read.names(Kind::PersistentVolumeClaim), ["data-web-1", "data-web-3"]);
    assert_eq!(read.pods()[2].model.constraints.pvcs[0].as_str(), "default/data-web-3");
}

#[test]
fn an_ephemeral_volume_gets_a_pvc_for_each_pod() {
    let volumes = "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {}}}], containers";
    let set = workload("ReplicaSet", "replicas: 2").replace("containers", volumes);
    assert_eq!(input(&[&set]).names(Kind::PersistentVolumeClaim), ["web-0-tmp", "web-1-tmp"]);
}

#[test]
fn a_job_runs_no_more_pods_than_it_has_completions_left() {
    let done = pod("done", &owned_by("batch/v1", "Job", "web"), Phase::Succeeded);
    assert_eq!(pods(&[&workload("Job", "")]), "web-0");
    assert_eq!(pods(&[&workload("Job", "parallelism: 2, completions: 9")]), "web-0 web-1");
    assert_eq!(pods(&[&workload("Job", "parallelism: 5, completions: 2"), &done]), "done web-0");
    assert_eq!(pods(&[&workload("Job", "parallelism: 5"), &done]), "done");
    assert_eq!(pods(&[&workload("Job", "suspend: true")]), "");
}

#[test]
fn a_daemon_set_gets_a_pod_on_each_node_that_would_have_it_and_lacks_it() {
    let node = |name, spec| format!("{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}, spec: {spec}}}");
    let cordoned = node("n2", "{taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}");
    let tainted = node("n3", "{taints: [{key: pool, effect: NoSchedule}]}");
    let on_n1 = pod("old", &owned_by("apps/v1", "DaemonSet", "web"), Phase::Running);
    let mut read = input(&[&workload("DaemonSet", ""), &cordoned, &tainted, &on_n1]);
    assert_eq!(read.names(Kind::Pod), ["old", "web-n2"]);
    assert!(read.pods()[1].facts.is_daemon_pod);

    read.add_nodes(vec![Node { name: "n4".into(), ..Node::default() }]).unwrap();
    assert_eq!(read.names(Kind::Pod), ["old", "web-n2", "web-n4"]);
    assert_eq!(read.names(Kind::Node), ["n1", "n2", "n3", "n4"]);
}

#[test]
fn a_snapshots_workloads_are_left_to_their_controllers() {
    let snapshot = format!("{{kind: List, berth: {{formatVersion: 1}}, items: [{}]}}", workload("DaemonSet", ""));
    assert_eq!(pods(&[&snapshot]), "");
}

#[test]
fn a_volcano_job_gets_its_pod_group_and_its_missing_pods() {
    let read = input(&[&volcano_job(2), &pod("train-w-0", "labels: {volcano.sh/job-name: train}", Phase::Running)]);
    assert_eq!(read.names(Kind::PodGroup), ["train"]);
    let nodes: Vec<_> = read.pods().iter().map(|pod| (pod.model.key.name(), pod.model.node.is_some())).collect();
    assert_eq!(nodes, [("train-w-0", true), ("train-w-1", false)]);
}

#[test]
fn a_fault_in_a_template_is_reported_where_it_stands() {
    let spoil = |text: String| refusal(&text.replace("name: c", "ports: 80")).field;
    assert_eq!(spoil(workload("Job", "")), "spec.template.spec.containers[0].ports");
    assert_eq!(spoil(volcano_job(1)), "spec.tasks[0].template.spec.containers[0].ports");
}

#[test]
fn too_many_replicas_are_refused_before_any_is_made() {
    for (text, field) in [
        (workload("Deployment", "replicas: 2000000000"), "spec.replicas"),
        (workload("StatefulSet", "replicas: 2000000000"), "spec.replicas"),
        (workload("Job", "parallelism: 2000000000"), "spec.parallelism"),
        (volcano_job(2_000_000_000), "spec.tasks[0].replicas"),
        (["Deployment", "ReplicaSet"].map(|kind| workload(kind, "replicas: 1000000")).join("\n---\n"), "spec.replicas"),
    ] {
        let error = refusal(&text);
        assert!(error.field == field && error.message.contains("limit of"), "{error}");
    }
}

#[test]
fn a_volcano_jobs_volumes_count_toward_the_limit() {
    let list = |count, item: fn(u32) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let ephemeral = list(10, |at| format!("{{name: v{at}, ephemeral: {{volumeClaimTemplate: {{}}}}}}"));
    let shared = list(1000, |at| format!("{{mountPath: /{at}, volumeClaimName: c{at}}}"));
    for (before, volumes) in [("containers", ephemeral), ("tasks", shared)] {
        let error = refusal(&volcano_job(150_000).replace(before, &format!("volumes: [{volumes}], {before}")));
        assert!(error.field == "spec.tasks[0].replicas" && error.message.contains("limit of"), "{error}");
    }
}
