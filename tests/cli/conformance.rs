//! Random clusters, with the answer that the real kube-scheduler gave for every pod, node and plugin.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::berth::{Run, berth_on, check_each, data_files, items, read_gzipped_json};
use crate::objects::{With, volcano_config};

type Scores = BTreeMap<String, i64>;

#[derive(Deserialize)]
struct Case {
    weights: BTreeMap<String, i64>,
    objects: Vec<Value>,
    pods: Vec<Value>,
    steps: Vec<Step>,
}

/// One pod's turn, after those before it were bound.
#[derive(Deserialize)]
struct Step {
    pod: String,
    node: Option<String>,
    message: Option<String>,
    #[serde(default)]
    feasible: Vec<String>,
    #[serde(default)]
    scores: BTreeMap<String, Scores>,
}

impl Case {
    fn cluster(&self) -> Vec<Value> {
        let weights: BTreeMap<_, _> = self.weights.iter().map(|(name, it)| (format!("{name}.weight"), it)).collect();
        let plugins = json!([{"name": "predicates"}, {"name": "nodeorder", "arguments": weights}]);
        let config = json!({"actions": "allocate, backfill", "tiers": [{"plugins": plugins}]});
        self.objects.iter().cloned().chain([volcano_config(&config.to_string())]).collect()
    }

    /// With its `namespace/name`.
    fn pod(&self, step: &Step) -> (String, &Value) {
        let pod = self.pods.iter().find(|pod| pod["metadata"]["name"] == step.pod).unwrap();
        (format!("{}/{}", pod["metadata"]["namespace"].as_str().unwrap(), step.pod), pod)
    }
}

fn same<T: PartialEq + Debug>(what: &str, got: T, recorded: T) -> Result<(), String> {
    if got == recorded { Ok(()) } else { Err(format!("{what}: got {got:?}, kube-scheduler has {recorded:?}")) }
}

fn check_step(answer: &Value, step: &Step) -> Result<(), String> {
    let feasible: Vec<_> = items(&answer["nodes"]).iter().filter(|node| node["feasible"] == true).collect();
    same("feasible nodes", json!(feasible.iter().map(|node| &node["name"]).collect::<Vec<_>>()), json!(step.feasible))?;
    for node in feasible {
        let name = node["name"].as_str().unwrap();
        let Some(mut recorded) = step.scores.get(name).cloned() else { continue };
        recorded.retain(|_, score| *score != 0);
        same(&format!("scores of {name}"), &node["scores"], &json!(recorded))?;
    }
    same("best node", answer["best"].as_str(), step.node.as_deref())?;
    if step.node.is_none() { same("message", answer["message"].as_str(), step.message.as_deref()) } else { Ok(()) }
}

#[test]
fn plan_puts_every_pod_where_kube_scheduler_did() {
    check_each(&data_files("conformance"), |path| {
        let case: Case = read_gzipped_json(path);
        let plan = berth_on("plan", &[case.cluster(), case.pods.clone()].concat()).json();
        // A pod that did not fit was offered again, and its last step is the one that stands.
        let last_steps: BTreeMap<_, _> = case.steps.iter().map(|step| (&step.pod, step)).collect();
        last_steps.into_values().try_for_each(|step| {
            let (key, _) = case.pod(step);
            let placed = items(&plan["placements"]).iter().find(|each| each["pod"] == key);
            same(&key, placed.and_then(|each| each["node"].as_str()), step.node.as_deref())
        })
    });
}

/// Each step is a run of the binary, and the cases have thousands.
fn explain_every(stride: usize) {
    check_each(&data_files("conformance"), |path| {
        let case: Case = read_gzipped_json(path);
        let mut cluster = case.cluster();
        for (to_go, step) in (0..case.steps.len()).rev().zip(&case.steps) {
            let (key, pod) = case.pod(step);
            if to_go.is_multiple_of(stride) {
                let answer =
                    berth_on(&format!("explain {key}"), &[&cluster, std::slice::from_ref(pod)].concat()).json();
                check_step(&answer, step).map_err(|fault| format!("{key}: {fault}"))?;
            }
            cluster.extend(step.node.iter().map(|node| pod.clone().with(json!({"spec": {"nodeName": node}}))));
        }
        Ok(())
    });
}

#[test]
fn explain_filters_and_scores_every_node_as_kube_scheduler_did() {
    explain_every(10);
}

#[test]
#[ignore = "takes minutes in a debug build"]
fn explain_agrees_with_kube_scheduler_at_every_step() {
    explain_every(1);
}
