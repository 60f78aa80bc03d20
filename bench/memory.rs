//! Memory over 200,000 pods that come and go, each with labels, a selector and a request all its own.

use berth_engine::model::Time;
use berth_objects::Kind;
use serde_json::json;

use crate::process;
use crate::workload::{Scheduler, Shape, generate, pod};

const WAVE: usize = 2_000;

pub fn run() {
    let mut scheduler =
        Scheduler::new("actions: enqueue, allocate\ntiers: [{plugins: [{name: proportion}, {name: nodeorder}]}]");
    generate(Shape::Uniform, 500, 0, &mut |node| scheduler.put(Kind::Node, &node));
    println!("\n| pods come and gone | resident MiB |\n|---|---|");
    for done in (WAVE..=200_000).step_by(WAVE) {
        for at in done - WAVE..done {
            let name = format!("a-job-whose-name-is-too-long-to-be-inline-{at}");
            let mut pod = pod(&name, &name, json!({"cpu": "100m", "memory": (1_000_000 + at).to_string()}));
            let peers = json!({"labelSelector": {"matchLabels": {"applicationId": name}}, "topologyKey": "kubernetes.io/hostname"});
            pod["spec"]["affinity"] =
                json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [peers]}});
            scheduler.put(Kind::Pod, &pod);
        }
        let decisions = scheduler.engine.decide(Time(0));
        assert!(decisions.waiting.is_empty(), "every pod fits");
        for binding in decisions.plans.into_iter().flat_map(|plan| plan.binds) {
            scheduler.remove(Kind::Pod, &binding.pod);
        }
        if done % 40_000 == 0 {
            println!("| {done} | {} |", process::mebibytes(std::process::id(), "VmRSS").expect("this process"));
        }
    }
}
