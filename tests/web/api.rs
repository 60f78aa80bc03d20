use assert_cmd::Command;
use berth_testkit::{Dashboard, With, binary, node, pod, pod_group};
use serde_json::{Value, json};

use crate::fixture::{cluster, column, example, list};

fn printed(arguments: &[&str], objects: &str) -> Value {
    let output =
        Command::from_std(binary()).args(arguments).args(["-o", "json", "-f", "-"]).write_stdin(objects).unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn queues_and_evictions_are_those_that_plan_prints() {
    let objects = example("volcano-reclaim");
    let (server, plan) = (Dashboard::plan(&objects), printed(&["plan"], &objects));
    assert_eq!(server.json("/api/v1/queues")["items"], plan["queues"]);

    let mut expected = plan["evictions"].as_array().unwrap().clone();
    assert!(!expected.is_empty());
    expected.reverse();
    for eviction in &mut expected {
        (eviction["queue"], eviction["time"]) = (json!("research"), Value::Null);
    }
    let mut found = server.json("/api/v1/evictions?queue=research")["items"].take();
    for eviction in found.as_array_mut().unwrap() {
        assert!(eviction.as_object_mut().unwrap().remove("job").unwrap().is_string());
    }
    assert_eq!(found, json!(expected));
    assert_eq!(server.json("/api/v1/evictions?queue=production")["total"], 0);
}

#[test]
fn an_explanation_is_the_one_that_explain_prints_with_the_best_node_first() {
    let objects = list(&[node("a", "1"), node("b", "4"), node("c", "16"), pod("p", "2")]);
    let (server, mut expected) = (Dashboard::plan(&objects), printed(&["explain", "p"], &objects));
    let found = server.json("/api/v1/pods/default/p/explanation");
    expected["nodes"].as_array_mut().unwrap().reverse();
    assert_eq!(expected["best"], "c");
    for field in ["verdict", "best", "message", "nodes", "refusals", "request"] {
        assert_eq!(found[field], expected[field], "{field}");
    }
    let second = server.json("/api/v1/pods/default/p/explanation?offset=1&limit=1");
    assert_eq!(column(&second["nodes"], "name"), json!(["b"]));
    assert_eq!(json!([second["feasible"], second["total"], second["next"]]), json!([2, 3, 2]));
}

#[test]
fn waiting_work_has_its_place_reason_and_message() {
    let server = Dashboard::plan(&cluster());
    let rows = server.json("/api/v1/waiting?queue=root.org")["items"].take();
    assert_eq!(column(&rows, "pod"), json!(["default/big", "default/bigger"]));
    assert_eq!(column(&rows, "place"), json!([null, null]), "no node could ever hold either");
    assert_eq!(rows[0]["reason"], "NoNodeFits");
    assert_eq!(rows[0]["message"], "0/3 nodes are available: 3 Insufficient cpu.");
    assert_eq!(column(&server.json("/api/v1/waiting?reason=QueueUnusable")["items"], "job"), json!(["lost"]));

    let summary = server.json("/api/v1/summary");
    assert_eq!(json!([summary["role"], summary["placedPods"], summary["waitingPods"]]), json!(["Plan", 1, 3]));
    assert_eq!(json!([summary["used"]["cpu"], summary["capacity"]["cpu"]]), json!([2.5, 6]));
    assert_eq!(summary["nodeLabels"], json!(["pool"]));
}

#[test]
fn a_group_that_has_no_pods_until_it_is_admitted_is_waiting_work() {
    let group = "apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\nmetadata: {name: huge}
spec: {queue: small, minMember: 2, minResources: {cpu: '9'}}\n---
apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: small}\nspec: {capability: {cpu: '2'}}\n---\n";
    let server = Dashboard::plan(&(group.to_owned() + &example("volcano-reclaim")));
    let row = server.json("/api/v1/waiting?q=huge")["items"][0].take();
    assert_eq!(json!([row["job"], row["pods"], row["reason"]]), json!(["default/huge", 0, "QueueLimit"]));
    assert!(row["message"].as_str().unwrap().contains("limit 2"), "{row}");
}

#[test]
fn a_job_is_found_by_its_pod_group_and_counts_once_whatever_its_reasons() {
    let member = |name| pod(name, "9").in_group("train-1234").labelled("volcano.sh/job-name", "train");
    let gated = member("b").with_spec(json!({"schedulingGates": [{"name": "example.com/wait"}]}));
    let group = pod_group("train-1234", json!({"minMember": 1}));
    let server = Dashboard::plan(&list(&[node("n1", "4"), group, member("a"), gated]));
    for job in ["default/train", "default/train-1234"] {
        assert_eq!(server.json(&format!("/api/v1/pods?job={job}"))["total"], 2, "{job}");
    }
    assert_eq!(server.json("/api/v1/waiting")["total"], 2);
    assert_eq!(server.json("/api/v1/summary")["waitingJobs"], 1);
}

#[test]
fn pages_cover_a_list_exactly_once() {
    let names: Vec<_> = (0..250).map(|at| format!("n{at:03}")).collect();
    let server = Dashboard::plan(&list(&Vec::from_iter(names.iter().rev().map(|name| node(name, "1")))));
    let (mut seen, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let mut page = server.json(&format!("/api/v1/nodes?offset={offset}"));
        assert_eq!(page["total"], 250);
        seen.push(column(&page["items"], "name"));
        offset = page["next"].take();
    }
    assert_eq!(json!(seen), json!(Vec::from_iter(names.chunks(100))));
    let nothing = json!({"items": [], "total": 250, "next": null});
    assert_eq!(server.json(&format!("/api/v1/nodes?offset={}", usize::MAX)), nothing);
    assert_eq!(server.json("/api/v1/nodes?limit=0"), nothing);
}

#[test]
fn lists_are_narrowed_by_words_labels_and_fields() {
    let server = Dashboard::plan(&cluster());
    let pods = |query: &str| column(&server.json(&format!("/api/v1/pods?{query}"))["items"], "pod");
    assert_eq!(pods("q=BIG+team"), json!(["default/big", "default/bigger"]));
    assert_eq!(pods("q=applicationId%3Dbig"), json!(["default/big"]));
    assert_eq!(pods("job=big"), json!(["default/big"]));
    assert_eq!(pods("node=n3"), json!(["default/small"]));
    assert_eq!(pods("state=Placed&queue=root"), json!(["default/small"]));
    assert_eq!(pods("queue=root.idle"), json!([]));
    let nodes = server.json("/api/v1/nodes?q=pool%3Dold&label=pool");
    assert_eq!(column(&nodes["items"], "labels"), json!([{"pool": "old"}, {"pool": "old"}]));
    assert_eq!(server.json("/api/v1/nodes/n3")["used"], json!({"cpu": 2.5, "pods": 1}));
    assert_eq!(server.json("/api/v1/pods/default/small")["node"], "n3");
}

#[test]
fn a_bad_request_is_told_what_is_wrong() {
    let server = Dashboard::plan(&cluster());
    for (path, status, named) in [
        ("pods?limit=5001", 400, "limit"),
        ("pods?offset=-1", 400, "offset"),
        ("pods?state=Running", 400, "Placed"),
        ("pods?namespace=a", 400, "namespace"),
        ("pods?q=a+b+c+d+e+f+g+h+i", 400, "8 words"),
        ("nodes?queue=a", 400, "queue"),
        ("waiting?reason=Tired", 400, "NoNodeFits"),
        ("nodes/%FF", 400, "UTF-8"),
        ("nodes/n9", 404, "n9"),
        ("pods/default/gone", 404, "default/gone"),
        ("pods/default/gone/explanation", 404, "default/gone"),
        ("jobs/default/gone", 404, "default/gone"),
        ("tasks", 404, "route"),
    ] {
        let response = server.get(&format!("/api/v1/{path}"));
        let body: Value = serde_json::from_str(&response.body).unwrap();
        assert_eq!(response.status, status, "{path}");
        assert!(body["error"].as_str().unwrap().contains(named), "{path}: {body}");
    }
}
