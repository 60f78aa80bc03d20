use std::collections::BTreeMap;

use berth_engine::model::Phase as PodPhase;

use super::*;
use crate::job::{Attachment, Phase, PodState};

/// The pod of this name, as the controller creates it.
fn pod(job: &Job, name: &str) -> Value {
    job.pod(job.slot_of(name).unwrap(), "group")
}

fn environment(job: &Job, name: &str) -> BTreeMap<String, String> {
    let pod = pod(job, name);
    let variables = pod["spec"]["containers"][0]["env"].as_array().unwrap().iter();
    variables.filter_map(|it| Some((it["name"].as_str()?.into(), it["value"].as_str()?.into()))).collect()
}

fn names(job: &Job, existing: &[PodState]) -> Vec<String> {
    job.expand(existing).pods.into_iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_pod_has_volcanos_labels_and_all_of_its_template() {
    let job = job("{queue: q, priorityClassName: high, tasks: [{name: a-b, replicas: 2, template: {
        metadata: {name: ignored, labels: {own: label}}, spec: {hostNetwork: true, newField: 7, containers: [{name: c}]}}}]}");
    let pod = pod(&job, "j-a-b-1");
    let labels = "{own: label, volcano.sh/job-name: j, volcano.sh/job-namespace: ns, volcano.sh/queue-name: q,
        volcano.sh/task-spec: a-b, volcano.sh/task-index: '1'}";
    assert_eq!(pod["metadata"]["name"], "j-a-b-1");
    assert_eq!(pod["metadata"]["labels"], yaml(labels));
    assert_eq!(pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"], "group");
    let spec = "{hostNetwork: true, newField: 7, containers: [{name: c}], dnsPolicy: ClusterFirstWithHostNet,
        schedulerName: volcano, priorityClassName: high}";
    assert_eq!(pod["spec"], yaml(spec));
}

#[test]
fn the_group_asks_for_the_minimum_of_pods_most_important_first() {
    let tasks =
        "[{name: small, replicas: 4, minAvailable: 1}, {name: big, replicas: 2, minAvailable: 1, template: {spec: {
        priorityClassName: high, containers: [{name: c, resources: {limits: {cpu: 10}}}]}}}]";
    let cpu = |minimum: u32, priority| {
        let mut job = job(&format!("{{minAvailable: {minimum}, tasks: {tasks}}}"));
        job.priorities.insert("high".into(), priority);
        job.group_spec(&[])["minResources"]["cpu"].clone()
    };
    assert_eq!([cpu(1, 0), cpu(1, 9), cpu(2, 0), cpu(3, 0), cpu(3, 9)], ["1", "10", "11", "12", "21"]);
}

#[test]
fn expansion_leaves_out_pods_that_exist_or_must_wait() {
    let mut job =
        job("{minAvailable: 1, tasks: [{name: a, replicas: 2}, {name: b, replicas: 1, dependsOn: {name: [a]}}]}");
    let running =
        |name: &str, ready| PodState { name: name.into(), phase: PodPhase::Running, ready, ..PodState::default() };
    assert_eq!(names(&job, &[running("j-a-0", true)]), ["j-a-1"]);
    assert_eq!(names(&job, &[running("j-a-0", true), running("j-a-1", false)]), [""; 0]);
    assert_eq!(names(&job, &[running("j-a-0", true), running("j-a-1", true)]), ["j-b-0"]);
    job.status.state.phase = Some(Phase::Aborted);
    assert_eq!(names(&job, &[]), [""; 0]);
}

#[test]
fn pytorch_ranks_the_master_first() {
    let job = job(
        "{plugins: {pytorch: [--port=99]}, tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2}, {name: log, replicas: 1}]}",
    );
    let expected = json!({"MASTER_ADDR": "j-master-0.j", "MASTER_PORT": "99", "WORLD_SIZE": "3", "RANK": "2"});
    assert_eq!(json!(environment(&job, "j-worker-1")), expected);
    assert_eq!(environment(&job, "j-master-0")["RANK"], "0");
}

#[test]
fn mpi_tells_the_master_its_workers_and_mounts_the_keys() {
    let job = job("{plugins: {mpi: []}, tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2}]}");
    assert_eq!(environment(&job, "j-master-0")["MPI_HOST"], "j-worker-0.j,j-worker-1.j");
    assert!(!environment(&job, "j-worker-0").contains_key("MPI_HOST"));
    let mounts = "[{name: j-svc, mountPath: /etc/volcano}, {name: j-ssh, mountPath: /root/.ssh, subPath: .ssh}]";
    assert_eq!(pod(&job, "j-worker-0")["spec"]["containers"][0]["volumeMounts"], yaml(mounts));
}

#[test]
fn tensorflow_describes_the_cluster_by_role() {
    let job =
        job("{plugins: {tensorflow: [--ps=store]}, tasks: [{name: store, replicas: 1}, {name: worker, replicas: 2}]}");
    let expected = "{cluster: {ps: ['j-store-0.j:2222'], worker: ['j-worker-0.j:2222', 'j-worker-1.j:2222']}, task: {type: ps, index: 0}}";
    assert_eq!(yaml(&environment(&job, "j-store-0")["TF_CONFIG"]), yaml(expected));
}

#[test]
fn svc_lists_each_tasks_hosts() {
    let job = job("{plugins: {svc: [--disable-network-policy]}, tasks: [{name: a-b, replicas: 2}]}");
    let [Attachment::Service(_), Attachment::Hosts(hosts)] = &job.plugin_objects()[..] else { panic!() };
    let expected =
        json!({"a_b.host": "j-a-b-0.j\nj-a-b-1.j", "VC_A_B_HOSTS": "j-a-b-0.j,j-a-b-1.j", "VC_A_B_NUM": "2"});
    assert_eq!(hosts["data"], expected);
}

#[test]
fn a_new_claims_name_never_changes() {
    let claims = job("{volumes: [{mountPath: /a, volumeClaim: {}}], tasks: [{replicas: 1}]}").expand(&[]).claims;
    assert_eq!(claims[0]["metadata"]["name"], "j-pvc-c014bb71df6e");
}

#[test]
fn ray_starts_a_head_and_joins_the_workers_to_it() {
    let job = job("{plugins: {ray: [--headContainer=c, --workerContainer=c, --port=7000]},
        tasks: [{name: head, replicas: 1}, {name: worker, replicas: 2}, {name: client, replicas: 1}]}");
    let container = |name| pod(&job, name)["spec"]["containers"][0].take();
    assert_eq!(
        container("j-head-0")["command"][2],
        "ray start --head --block --dashboard-host=0.0.0.0 --port=7000 --dashboard-port=8265 --ray-client-server-port=10001"
    );
    assert_eq!(container("j-head-0")["ports"][0], json!({"name": "gcs", "containerPort": 7000}));
    assert_eq!(container("j-worker-1")["command"], json!(["sh", "-c", "ray start --block --address=j-head-0.j:7000"]));
    assert_eq!(container("j-client-0")["command"], Value::Null);
    let Some(crate::job::Attachment::Service(service)) = job.plugin_objects().pop() else { panic!() };
    assert_eq!(service["metadata"]["name"], "j-head-svc");
    assert_eq!(service["spec"]["selector"]["volcano.sh/task-spec"], "head");
}

#[test]
fn hcclrank_numbers_masters_and_then_workers_unless_a_rank_is_given() {
    let job = job("{plugins: {hcclrank: []}, tasks: [{name: master, replicas: 2}, {name: worker, replicas: 2},
        {name: other, replicas: 1},
        {name: given, replicas: 1, template: {spec: {containers: [{name: c, env: [{name: RANK, value: '9'}]}]}}}]}");
    let rank = |name| pod(&job, name)["metadata"]["annotations"]["hccl/rankIndex"].take();
    assert_eq!(json!(["j-master-1", "j-worker-1", "j-other-0", "j-given-0"].map(rank)), json!(["1", "3", null, "9"]));
}
