//! Device claims: the real kube-scheduler's answers on random clusters, and what plans and their flags make of them.

use std::path::Path;

use berth_testkit::devices::{DRIVER, claim, class, slice, template, with_claim, with_template};
use berth_testkit::queue;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::berth::{Run, berth_on, check_each, data_files, items, read_gzipped_json, summary};
use crate::objects::{With, node, pod};

#[derive(Deserialize)]
struct Case {
    objects: Vec<Value>,
    pods: Vec<Value>,
    probes: Vec<Probe>,
}

/// One waiting pod, on the cluster as it is.
#[derive(Deserialize)]
struct Probe {
    pod: String,
    feasible: Vec<String>,
    /// The nodes that kube-scheduler refused, but accepted once it was told which devices to take.
    #[serde(default)]
    missed: Vec<String>,
    message: Option<String>,
}

fn check(path: &Path) -> Result<(), String> {
    let Case { objects, pods, probes } = read_gzipped_json(path);
    let objects = [objects, pods].concat();
    for Probe { pod, feasible, missed, message } in probes {
        let answer = berth_on(&format!("explain {pod}"), &objects).json();
        let fitting = items(&answer["nodes"]).iter().filter(|node| node["feasible"] == true);
        let got: Vec<&str> = fitting.filter_map(|node| node["name"].as_str()).collect();
        let mut recorded = [feasible, missed].concat();
        recorded.sort();
        if got != recorded || message.as_ref().is_some_and(|message| answer["message"] != **message) {
            return Err(format!(
                "{pod}: got {got:?} and {}, kube-scheduler has {recorded:?} and {message:?}",
                answer["message"]
            ));
        }
    }
    Ok(())
}

#[test]
fn claims_fit_the_nodes_that_kube_scheduler_found() {
    check_each(&data_files("devices"), check);
}

#[test]
fn a_pod_in_a_file_gets_the_claim_that_its_template_would_give() {
    let cluster = [class(), node("n1", "4"), slice("n1", 1), template("one", 1), with_template(pod("a", "1"), "one")];
    let device = json!({"claim": "default/a-gpu", "request": "gpu", "driver": DRIVER, "pool": "n1", "device": "gpu-0"});
    assert_eq!(berth_on("plan", &cluster).json()["placements"][0]["devices"], json!([device]));
}

#[test]
fn a_drained_pod_gives_up_its_device_and_finds_one_on_an_added_node() {
    let allocation = json!({
        "devices": {"results": [{"request": "gpu", "driver": DRIVER, "pool": "old", "device": "gpu-0"}]},
        "nodeSelector": {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["old"]}]}]},
    });
    let status = json!({"allocation": allocation, "reservedFor": [{"resource": "pods", "name": "db-0"}]});
    let running = with_claim(pod("db-0", "1").owned_by("StatefulSet", "db").on("old"), "db");
    let cluster =
        [class(), node("old", "4"), slice("old", 1), claim("db", json!({})).with(json!({"status": status})), running];
    let plan = berth_on("plan --drain old --add-nodes 1:old", &cluster).json();
    assert_eq!(summary(&plan["placements"][0]["devices"], &["pool", "device"]), ["old-new-1 gpu-0"]);
}

#[test]
fn the_older_form_of_a_claim_and_a_slice_is_read() {
    let older =
        |object: Value, spec: Value| object.with(json!({"apiVersion": "resource.k8s.io/v1beta1", "spec": spec}));
    let devices =
        json!([{"name": "old", "basic": {}}, {"name": "new", "basic": {"attributes": {"isNew": {"bool": true}}}}]);
    let selector = json!({"cel": {"expression": format!("has(device.attributes['{DRIVER}'].isNew)")}});
    let requests = json!([{"name": "gpu", "deviceClassName": DRIVER, "selectors": [selector]}]);
    let cluster = [
        class(),
        node("n1", "4"),
        older(slice("n1", 0), json!({"devices": devices})),
        older(claim("c", json!({})), json!({"devices": {"requests": requests}})),
        with_claim(pod("a", "1"), "c"),
    ];
    assert_eq!(berth_on("plan", &cluster).json()["placements"][0]["devices"][0]["device"], "new");
}

#[test]
fn a_pod_that_joins_a_shared_claim_does_not_take_over_its_cost() {
    let allocation =
        json!({"devices": {"results": [{"request": "gpu", "driver": DRIVER, "pool": "n1", "device": "gpu-0"}]}});
    let status = json!({"allocation": allocation, "reservedFor": [{"resource": "pods", "name": "z"}]});
    let cluster = [
        class(),
        node("n1", "4"),
        slice("n1", 1),
        queue("none", json!({"capability": {format!("deviceclass/{DRIVER}"): 0}})),
        claim("shared", json!({})).with(json!({"status": status})),
        with_claim(pod("z", "1").on("n1"), "shared"),
        with_claim(pod("a", "1").in_queue("none"), "shared"),
    ];
    let plan = berth_on("plan", &cluster).json();
    assert_eq!(summary(&plan["placements"], &["pod"]), ["a"]);
    let payers = items(&plan["queues"]).iter().filter(|queue| queue["used"][format!("deviceclass/{DRIVER}")] == 1);
    assert_eq!(Vec::from_iter(payers.map(|queue| &queue["name"])), ["root", "default"]);
}

#[test]
fn a_function_that_berth_lacks_is_unsupported() {
    let selectors = json!([{"cel": {"expression": "isURL('http://example.com')"}}]);
    let requests = json!([{"name": "gpu", "exactly": {"deviceClassName": DRIVER, "selectors": selectors}}]);
    let claim = claim("c", json!({})).with_spec(json!({"devices": {"requests": requests}}));
    let plan =
        berth_on("plan", &[class(), node("n1", "4"), slice("n1", 1), claim, with_claim(pod("a", "1"), "c")]).json();
    assert_eq!(plan["pending"][0]["reason"], "Unsupported");
    assert!(plan["pending"][0]["message"].as_str().unwrap().contains("does not have the function isURL"));
}
