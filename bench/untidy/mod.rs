//! Clusters that are full, constrained or crowded with queues, each at one size and at ten times that.
//!
//! A ratio of CPU near 10 is linear, and one near 100 is quadratic.

mod placement;
mod sharing;
mod site;
mod victims;
#[cfg(test)]
mod work;

use fastrand::Rng;
use serde_json::Value;

use self::site::{NOW, Site};
use crate::offline::{Format, Run, input_file};

const SIZE: usize = 5_000;
const PLAN: &[&str] = &["plan"];

struct Shape {
    name: &'static str,
    build: fn(&mut Site),
    /// The words that follow `berth`.
    command: &'static [&'static str],
}

const SHAPES: &[Shape] = &[
    Shape::planned("deployments", placement::deployments),
    Shape::planned("jobs", placement::jobs),
    Shape::planned("services", placement::services),
    Shape::planned("anti_affinity", placement::anti_affinity),
    Shape::planned("rack_affinity", placement::rack_affinity),
    Shape::planned("soft_affinity", placement::soft_affinity),
    Shape::planned("exclusive_racks", placement::exclusive_racks),
    Shape::planned("data_locality", placement::data_locality),
    Shape::planned("gangs_too_large", placement::gangs_too_large),
    Shape::planned("local_volumes", placement::local_volumes),
    Shape::planned("provisioned_volumes", placement::provisioned_volumes),
    Shape::planned("backlog", sharing::backlog),
    Shape::planned("unlike_backlog", sharing::unlike_backlog),
    Shape::planned("queue_tree", sharing::queue_tree),
    Shape::planned("flat_queues", sharing::flat_queues),
    Shape::planned("weighted_reclaim", sharing::weighted_reclaim),
    Shape::planned("sla_holds", sharing::sla_holds),
    Shape::planned("quota_cut", sharing::quota_cut),
    Shape::planned("user_limits", sharing::user_limits),
    Shape::planned("yunikorn_backlog", sharing::yunikorn_backlog),
    Shape::planned("gang_preempts", victims::gang_preempts),
    Shape::planned("gang_reclaims", victims::gang_reclaims),
    Shape::planned("gang_preempts_gangs", victims::gang_preempts_gangs),
    Shape::planned("gang_just_fails", victims::gang_just_fails),
    Shape::planned("gangs_fail_to_preempt", victims::gangs_fail_to_preempt),
    Shape::planned("capped_queue", victims::capped_queue),
    Shape::planned("capped_queue_gang", victims::capped_queue_gang),
    Shape::planned("dense_nodes", victims::dense_nodes),
    Shape::planned("preempt_anti_affinity", victims::preempt_anti_affinity),
    Shape::planned("many_budgets", victims::many_budgets),
    Shape::planned("spent_budgets", victims::spent_budgets),
    Shape::planned("daemon_sets", victims::daemon_sets),
    Shape { name: "drain_half", build: placement::replica_sets, command: &["plan", "--drain", "pool=old"] },
    Shape { name: "explain_backlog", build: sharing::backlog, command: &["explain", "job-0-0"] },
    Shape { name: "explain_queue_tree", build: sharing::queue_tree, command: &["explain", "job-0-0"] },
];

impl Shape {
    const fn planned(name: &'static str, build: fn(&mut Site)) -> Self {
        Self { name, build, command: PLAN }
    }

    fn generate(&self, size: usize, emit: &mut dyn FnMut(Value)) {
        (self.build)(&mut Site { size, rng: Rng::with_seed(1), emit });
    }

    fn run(&self, size: usize) -> Run {
        let input = input_file(Format::Json, &|emit| self.generate(size, emit));
        Run::of(&[self.command, &["--now", NOW]].concat(), input.path())
    }
}

/// `SHAPES` in the environment picks some, by names with commas between.
pub fn run() {
    let find =
        |name: &str| SHAPES.iter().find(|shape| shape.name == name).unwrap_or_else(|| panic!("no shape {name:?}"));
    let shapes: Vec<&Shape> = match std::env::var("SHAPES") {
        Ok(names) => names.split(',').map(find).collect(),
        Err(_) => SHAPES.iter().collect(),
    };
    println!("\nUntidy clusters of about {SIZE} pods, and of ten times that\n");
    println!("| shape | CPU s | at ten times | ratio | peak MiB there | placed | evicted | pending |");
    println!("|---|---|---|---|---|---|---|---|");
    for shape in shapes {
        let (small, large) = (shape.run(SIZE), shape.run(10 * SIZE));
        let plan = &large.plan;
        let outcome = match shape.command[0] {
            "plan" => format!("{} | {} | {}", plan.placements.len(), plan.evictions.len(), plan.pending.len()),
            _ => "| |".to_owned(),
        };
        println!(
            "| {} | {:.2} | {:.2} | {:.0} | {} | {outcome} |",
            shape.name,
            small.cpu_seconds,
            large.cpu_seconds,
            // The kernel counts in hundredths of a second.
            large.cpu_seconds / small.cpu_seconds.max(0.01),
            large.peak_mebibytes,
        );
    }
}
