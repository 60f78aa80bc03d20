//! Gangs with topologies on a large GPU cluster that is 70% full.

use std::time::Instant;

use berth_engine::model::{Key, Time};
use berth_objects::Kind;
use berth_testkit::{With, pod_group};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::against;
use crate::workload::{Scheduler, node, pod};

const CONFIGURATION: &str = "
actions: enqueue, allocate, backfill
tiers:
- plugins: [{name: priority}, {name: gang}]
- plugins: [{name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}]";
const NODES: usize = 16_384;
/// The label of each tier, the widest first, with the nodes in each of its domains.
const TIERS: [(&str, usize); 3] = [("example.com/spine", 4_096), ("example.com/block", 512), ("example.com/rack", 32)];
/// Each row submits this many pods, a gang at a time.
const PODS_A_ROW: usize = 4_096;

#[derive(Clone, Copy)]
struct Gang {
    pods: usize,
    /// Of a hard limit.
    tier: Option<u32>,
    /// Each must be in one rack.
    sub_groups: Option<usize>,
    fits: bool,
}

const fn soft(pods: usize) -> Gang {
    Gang { pods, tier: None, sub_groups: None, fits: true }
}

const fn hard(pods: usize, tier: u32) -> Gang {
    Gang { tier: Some(tier), ..soft(pods) }
}

const GANGS: [Gang; 11] = [
    hard(2, 1),
    hard(8, 1),
    soft(32),
    hard(128, 2),
    hard(1_024, 3),
    soft(1_024),
    Gang { sub_groups: Some(128), ..hard(512, 3) },
    Gang { sub_groups: Some(128), ..soft(1_024) },
    Gang { fits: false, ..hard(32, 1) },
    Gang { fits: false, ..hard(1_024, 2) },
    Gang { sub_groups: Some(64), fits: false, ..hard(1_024, 3) },
];

pub fn run(yardstick: Option<f64>) {
    println!("\nGangs of whole nodes, on {NODES} nodes of 8 GPUs in three tiers, 70% of them taken at random\n");
    println!("| pods | limit | sub-groups | starts | deciding, a pod |\n|---|---|---|---|---|");
    let mut scheduler = scattered_cluster();
    // What is worked out once for a cluster is no gang's cost.
    decide_on(&mut scheduler, hard(2, 1), "first");
    for (row, gang) in GANGS.into_iter().enumerate() {
        let gangs = 0..PODS_A_ROW / gang.pods;
        let seconds: f64 = gangs.map(|number| decide_on(&mut scheduler, gang, &format!("gang-{row}-{number}"))).sum();
        println!(
            "| {} | {} | {} | {} | {} |",
            gang.pods,
            gang.tier.map_or("soft".to_owned(), |tier| format!("tier {tier}")),
            gang.sub_groups.map_or(String::new(), |count| count.to_string()),
            if gang.fits { "yes" } else { "no" },
            against(seconds / PODS_A_ROW as f64, yardstick)
        );
    }
}

fn whole_node_pod(name: &str) -> Value {
    let requests = json!({"cpu": "48", "memory": "384Gi", "nvidia.com/gpu": "8"});
    let mut pod = pod(name, name, requests.clone());
    pod["spec"]["containers"][0]["resources"]["limits"] = requests;
    pod
}

fn scattered_cluster() -> Scheduler {
    let rng = &mut Rng::with_seed(1);
    let mut scheduler = Scheduler::new(CONFIGURATION);
    let levels = TIERS.map(|(label, _)| json!({"nodeLabel": label}));
    scheduler.put(Kind::KueueTopology, &json!({"metadata": {"name": "fabric"}, "spec": {"levels": levels}}));
    let room = json!({"cpu": "96", "memory": "768Gi", "nvidia.com/gpu": "8", "pods": "110"});
    for number in 0..NODES {
        let name = format!("node-{number:05}");
        let labels = TIERS.iter().map(|&(label, size)| (label, format!("d{}", number / size))).collect();
        scheduler.put(Kind::Node, &node(&name, &room, labels, json!([])));
        if rng.usize(..10) < 7 {
            scheduler.put(Kind::Pod, &whole_node_pod(&format!("on-{name}")).with_spec(json!({"nodeName": name})));
        }
    }
    scheduler
}

/// Submits a gang, and takes it away again. Returns the seconds of the cycle between.
fn decide_on(scheduler: &mut Scheduler, gang: Gang, name: &str) -> f64 {
    let limit = |tier: u32| json!({"mode": "hard", "highestTierAllowed": tier});
    let topology = gang.tier.map_or(json!({"mode": "soft"}), limit);
    let mut spec = json!({"minMember": gang.pods, "networkTopology": topology});
    let sub_group_size = gang.pods / gang.sub_groups.unwrap_or(1);
    if let Some(count) = gang.sub_groups {
        spec["subGroupPolicy"] = json!([{"name": "part", "matchLabelKeys": ["part"],
            "subGroupSize": sub_group_size, "minSubGroups": count, "networkTopology": limit(1)}]);
    }
    scheduler.put(Kind::PodGroup, &pod_group(name, spec));
    let names: Vec<String> = (0..gang.pods).map(|rank| format!("{name}-{rank}")).collect();
    for (rank, pod_name) in names.iter().enumerate() {
        let member = whole_node_pod(pod_name).annotated("scheduling.k8s.io/group-name", name);
        let member = member.labelled("applicationId", name).labelled("part", &(rank / sub_group_size).to_string());
        scheduler.put(Kind::Pod, &member);
    }

    let start = Instant::now();
    let decision = scheduler.engine.decide(Time(0));
    let seconds = start.elapsed().as_secs_f64();

    let binds: usize = decision.plans.iter().map(|plan| plan.binds.len()).sum();
    assert_eq!(binds, if gang.fits { gang.pods } else { 0 }, "{name}");
    names.iter().for_each(|pod_name| scheduler.remove(Kind::Pod, &Key::new("default", pod_name)));
    scheduler.remove(Kind::PodGroup, &Key::new("default", name));
    seconds
}
