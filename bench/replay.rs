//! `berth replay`, beside `berth plan` on the same file.

use berth_engine::model::Time;
use berth_objects::format_time;
use berth_testkit::{With, node, pod, pod_group};
use serde_json::{Value, json};

use crate::offline::{Format, Run, input_file};

const NODES: u32 = 50;
const CORES: u32 = 8;
const MEAN_SECONDS: f64 = 3600.0;
/// Pods and the cores of each. A job is any of these.
const SIZES: [(u32, u32); 8] = [(1, 1), (1, 1), (1, 1), (1, 2), (1, 2), (1, 4), (1, 8), (4, 8)];

pub fn run() {
    println!("\nberth replay, on {NODES} nodes\n");
    println!("| load | jobs | CPU, a job | times plan's CPU | peak MiB | plan's peak MiB |");
    println!("|---|---|---|---|---|---|");
    // Past 100%, the backlog grows for as long as jobs come.
    for (load, sizes) in [(0.85, [10_000, 100_000]), (1.2, [1_000, 10_000])] {
        for jobs in sizes {
            let input = input_file(Format::Json, &|emit| generate(jobs, load, emit));
            let [plan, replay] = ["plan", "replay"].map(|command| Run::of(&[command], input.path()));
            assert!(replay.plan.pending.is_empty());
            println!(
                "| {:.0}% | {jobs} | {:.0} µs | {:.1} | {} | {} |",
                100.0 * load,
                replay.cpu_seconds * 1e6 / f64::from(jobs),
                replay.cpu_seconds / plan.cpu_seconds,
                replay.peak_mebibytes,
                plan.peak_mebibytes,
            );
        }
    }
}

/// Arrivals and lengths are exponential. `load` is the part of the cluster that the jobs ask for over time.
fn generate(jobs: u32, load: f64, emit: &mut dyn FnMut(Value)) {
    (0..NODES).for_each(|at| emit(node(&format!("n{at}"), &CORES.to_string())));
    let mean_cores = f64::from(SIZES.iter().map(|(pods, cores)| pods * cores).sum::<u32>()) / SIZES.len() as f64;
    let mean_gap = mean_cores * MEAN_SECONDS / (load * f64::from(NODES * CORES));
    let (mut random, mut second) = (fastrand::Rng::with_seed(1), 1.8e9);
    for job in 0..jobs {
        second -= mean_gap * (1.0 - random.f64()).ln();
        let length = format!("{:.0}s", 1.0 - MEAN_SECONDS * (1.0 - random.f64()).ln());
        let (name, created) = (format!("job-{job}"), format_time(Time(second as i64 * 1000)));
        let created = json!({"metadata": {"creationTimestamp": created}});
        let (pods, cores) = SIZES[random.usize(..SIZES.len())];
        emit(pod_group(&name, json!({"minMember": pods})).with(created.clone()));
        for index in 0..pods {
            let member = pod(&format!("{name}-{index}"), &cores.to_string()).in_group(&name);
            emit(member.with(created.clone()).annotated("berth/duration", &length));
        }
    }
}
