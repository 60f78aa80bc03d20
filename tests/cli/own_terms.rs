//! Answers in terms of a user's job and namespace.

use berth_testkit::yunikorn_config;
use serde_json::{Value, json};

use crate::berth::{Run, berth_on, explain, summary};
use crate::objects::{With, job, node, pod, pod_group, queue, volcano_config, volcano_text};

const QUEUES: &str = "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, \
                      submitacl: '*', queues: [{name: research, resources: {max: {vcore: 8}}}]}]}]";

fn driver(executors: u32) -> Value {
    let group = |name, members| json!({"name": name, "minMember": members, "minResource": {"cpu": "1"}});
    pod("driver", "1")
        .labelled("applicationId", "etl")
        .labelled("queue", "root.research")
        .annotated("yunikorn.apache.org/task-group-name", "driver")
        .annotated(
            "yunikorn.apache.org/task-groups",
            &json!([group("driver", 1), group("executor", executors)]).to_string(),
        )
}

#[test]
fn the_namespace_flag_names_the_subject_and_houses_objects_that_name_none() {
    let mut homeless = job("j", 1, "1");
    homeless["metadata"].as_object_mut().unwrap().remove("namespace");
    let cluster = [node("n1", "4"), homeless, pod("p", "1")];
    assert_eq!(explain("jobs.batch.volcano.sh/j -n ml", &cluster)["pod"], "ml/j-worker-0");
    assert!(berth_on("explain p -n ml", &cluster).fails(2).contains("there is default/p"));
}

#[test]
fn a_misspelt_queue_or_label_gets_a_suggestion() {
    let nodes = node("n1", "4").labelled("pool", "a100-large");
    let selecting = |key: &str, value: &str| pod("p", "1").with_spec(json!({"nodeSelector": {key: value}}));
    let cases = [
        (vec![queue("research", json!({})), pod("p", "1").in_queue("reserch")], "name queue research, if"),
        (
            vec![yunikorn_config(QUEUES), pod("p", "1").labelled("queue", "root.reserch")],
            "name queue root.research, if",
        ),
        (vec![selecting("pool", "a100-lrage")], "select pool=a100-large, if"),
        (vec![selecting("pol", "a100-large")], "select pool=a100-large, if"),
        (vec![selecting("pool", "cpu")], "label node n1 pool=cpu"),
    ];
    for (objects, expected) in cases {
        let advice = explain("p", &[vec![nodes.clone()], objects].concat())["smallestChange"][0].take();
        assert!(advice.as_str().unwrap().starts_with(expected), "{advice}");
    }
}

#[test]
fn task_groups_over_their_queues_max_never_fit_and_are_told_to_shrink() {
    let found = explain("driver", &[node("n1", "64"), yunikorn_config(QUEUES), driver(8)]);
    assert_eq!(found["verdict"], "NeverFits");
    assert_eq!(found["smallestChange"], json!(["shrink its task groups to that limit, or raise the limit"]));
}

#[test]
fn a_driver_and_its_placeholder_wait_as_one_pod() {
    let cluster = [node("n1", "2"), yunikorn_config(QUEUES), driver(3)];
    assert_eq!(berth_on("plan", &cluster).json()["queues"][1]["waiting"], json!({"cpu": 4, "pods": 4}));
}

#[test]
fn jobs_that_can_never_start_are_not_ahead() {
    let aged = |object: Value, minute: u32| object.created_at(&format!("11:{minute:02}"));
    let cluster = [
        node("n1", "4"),
        pod("running", "4").on("n1"),
        aged(pod("too-big", "5"), 1),
        aged(pod("picky", "1").with_spec(json!({"nodeSelector": {"pool": "none"}})), 2),
        aged(job("too-many", 5, "1"), 3),
        aged(pod("fair", "4"), 4),
        pod("last", "1"),
    ];
    assert_eq!(summary(&explain("last", &cluster)["ahead"], &["job"]), ["fair"]);
}

#[test]
fn groups_that_wait_for_admission_are_ahead_of_one_another_by_age() {
    let group = |name, cpu, minute: u32| {
        pod_group(name, json!({"queue": "q", "minResources": {"cpu": cpu}})).created_at(&format!("11:{minute:02}"))
    };
    let cluster = [
        volcano_config(&volcano_text("", &["proportion"])),
        node("n1", "16"),
        queue("q", json!({"capability": {"cpu": "4"}})),
        group("admitted", "4", 0),
        group("too-big", "5", 1),
        group("z", "4", 2),
        group("a", "4", 3),
    ];
    assert_eq!(summary(&explain("podgroup/a", &cluster)["ahead"], &["job"]), ["z"]);
}

#[test]
fn small_pods_are_not_blamed_for_a_large_one_that_finds_no_node() {
    let task =
        |name, replicas, cpu| json!({"name": name, "replicas": replicas, "template": {"spec": pod("", cpu)["spec"]}});
    let gang = job("j", 1, "1").with_spec(json!({"tasks": [task("a", 2, "12"), task("b", 11, "1")]}));
    let advice =
        explain("job/j", &[node("n1", "16"), node("n2", "8"), node("n3", "8"), gang])["smallestChange"][0].take();
    let advice = advice.as_str().unwrap();
    assert!(advice.starts_with("make room for 1 more pod like j-a-") && advice.ends_with("by 1"), "{advice}");
}

#[test]
fn a_limit_that_must_pass_the_size_of_the_cluster_is_not_the_only_step() {
    let cluster = [
        volcano_config(&volcano_text("", &["gang", "proportion"])),
        node("n1", "4"),
        queue("q", json!({"capability": {"cpu": "2"}})),
        job("j", 3, "2").with_spec(json!({"queue": "q"})),
    ];
    let steps = json!(["raise the cpu limit of queue q from 2 to 6", "add 2 cpu to the cluster"]);
    assert_eq!(explain("job/j", &cluster)["smallestChange"], steps);
}

#[test]
fn the_headline_says_when_only_a_part_of_a_job_would_start() {
    let elastic = job("j", 3, "2").with_spec(json!({"minAvailable": 1}));
    let table = berth_on("explain job/j", &[node("n1", "4"), elastic]).text();
    assert!(table.starts_with("default/j-worker-0 fits on n1, but 1 pod of its job would wait"), "{table}");
}

#[test]
fn a_gang_with_a_gated_member_is_not_told_to_create_it() {
    let gated = pod("b", "1").in_group("pair").with_spec(json!({"schedulingGates": [{"name": "example.com/wait"}]}));
    let cluster = [node("n1", "4"), pod_group("pair", json!({"minMember": 2})), pod("a", "1").in_group("pair"), gated];
    let advice = explain("a", &cluster)["smallestChange"].to_string();
    assert!(advice.contains("remove the scheduling gates from the pods of default/pair"), "{advice}");
}

#[test]
fn a_group_with_no_pods_is_told_what_the_plan_says_of_it() {
    let group = |name| pod_group(name, json!({"minMember": 1, "minResources": {"cpu": "3"}}));
    let cordoned = node("n2", "4").with_spec(json!({"unschedulable": true}));
    let config = volcano_config("{actions: 'enqueue, allocate', tiers: [{plugins: [{name: gang}]}]}");
    let cluster = [config, node("n1", "4"), cordoned, group("a"), group("b")];
    let flags = "--scheduler-name volcano";
    let plan = berth_on(&format!("plan {flags}"), &cluster).json();
    assert_eq!(summary(&plan["pendingGroups"], &["group"]), ["b"]);
    let verdicts = ["a", "b"].map(|name| explain(&format!("podgroup/{name} {flags}"), &cluster)["verdict"].take());
    assert_eq!(verdicts, ["Admitted", "MustWait"]);
}
