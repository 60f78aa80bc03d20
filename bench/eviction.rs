//! Preemption on 5,000 full nodes with 50,000 running pods.

use std::time::Instant;

use berth_engine::model::Time;
use berth_objects::Kind;
use berth_testkit::merged;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::against;
use crate::workload::{Scheduler, node, pod};

const CONFIGURATION: &str = "
actions: enqueue, allocate, preempt, backfill
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}]";
const NODES: usize = 5_000;
const PREEMPTORS: usize = 1_000;
const POWERLESS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Mix {
    Alike,
    Varied,
    Gangs,
}

pub fn run(yardstick: Option<f64>) {
    println!("\n{PREEMPTORS} preempting pods on {NODES} full nodes, then {POWERLESS} pods that can preempt nobody\n");
    println!(
        "| running pods | victims | each preemptor | each powerless pod, once | a cycle with no change |\n|---|---|---|---|---|"
    );
    for (name, mix) in [
        ("all alike", Mix::Alike),
        ("of many sizes and priorities", Mix::Varied),
        ("in gangs of 10 across nodes", Mix::Gangs),
    ] {
        let rng = &mut Rng::with_seed(1);
        let mut scheduler = full_cluster(rng, mix);
        let mut cycle = |pods: Vec<Value>| {
            pods.iter().for_each(|pod| scheduler.put(Kind::Pod, pod));
            let (start, mut plans) = (Instant::now(), Vec::new());
            while scheduler.engine.next_due().is_some_and(|due| due <= Time(0)) {
                plans.extend(scheduler.engine.decide(Time(0)).plans);
            }
            plans.extend(scheduler.engine.decide(Time(0)).plans);
            (start.elapsed().as_secs_f64(), plans)
        };
        cycle(Vec::new());
        let mut asking = |name: String, priority: i32| {
            let (millicores, mebibytes) =
                if mix == Mix::Alike { (2000, 2048) } else { (rng.usize(1000..6000), rng.usize(1024..8192)) };
            merged(sized(&name, millicores, mebibytes), json!({"spec": {"priority": priority}}))
        };
        let (preempting, plans) = cycle((0..PREEMPTORS).map(|at| asking(format!("high-{at}"), 100)).collect());
        let nominations = plans.iter().flat_map(|plan| &plan.nominations);
        assert_eq!(nominations.filter(|nomination| nomination.node.is_some()).count(), PREEMPTORS);
        let (powerless, _) = cycle((0..POWERLESS).map(|at| asking(format!("low-{at}"), -1)).collect());
        let (idle, _) = cycle(Vec::new());
        let victims: usize = plans.iter().map(|plan| plan.evictions.len()).sum();
        let each = against(preempting / PREEMPTORS as f64, yardstick);
        println!(
            "| {name} | {victims} | {each} | {} | {} |",
            against(powerless / POWERLESS as f64, None),
            against(idle, None)
        );
    }
}

fn sized(name: &str, millicores: usize, mebibytes: usize) -> Value {
    pod(name, name, json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi")}))
}

fn full_cluster(rng: &mut Rng, mix: Mix) -> Scheduler {
    let mut scheduler = Scheduler::new(CONFIGURATION);
    for at in 0..NODES {
        let (name, mut millicores, mut mebibytes) = (format!("node-{at:04}"), 0, 0);
        for slot in 0..10 {
            let (cpu, memory, priority) = if mix == Mix::Varied {
                (100 * rng.usize(5..=40), 256 * rng.usize(1..=32), rng.i32(0..3))
            } else {
                (1000, 2048, 0)
            };
            (millicores, mebibytes) = (millicores + cpu, mebibytes + memory);
            let created = format!("1969-12-31T00:{:02}:{:02}Z", rng.u8(..60), rng.u8(..60));
            let mut running = merged(
                sized(&format!("run-{at}-{slot}"), cpu, memory),
                json!({"metadata": {"creationTimestamp": created}, "spec": {"nodeName": name, "priority": priority}}),
            );
            if mix == Mix::Gangs {
                let gang = format!("gang-{}-{slot}", at / 10);
                running["metadata"]["annotations"] = json!({"scheduling.k8s.io/group-name": gang});
                scheduler.put(Kind::PodGroup, &json!({"metadata": {"name": gang, "namespace": "default"}, "spec": {"minMember": 10}, "status": {"phase": "Running"}}));
            }
            scheduler.put(Kind::Pod, &running);
        }
        let room = json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi"), "pods": "110"});
        scheduler.put(Kind::Node, &node(&name, &room, json!({}), json!([])));
    }
    scheduler
}
