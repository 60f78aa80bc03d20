//! Random traces, beside a plain model of a greedy scheduler that packs best fit first.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Timed, replay, second};
use crate::berth::items;
use crate::objects::{With, node, pod, pod_group, volcano_config};

const NODES: usize = 5;
const CORES: i64 = 8;
const BINPACK: &str =
    "{actions: allocate, tiers: [{plugins: [{name: gang}, {name: binpack, arguments: {binpack.memory: 0}}]}]}";

struct Job {
    submitted: i64,
    duration: i64,
    pods: usize,
    cores: i64,
}

/// The second in which each job starts. It tries every second, and every waiting job in it, oldest first.
fn model(jobs: &[Job]) -> Vec<i64> {
    let (mut free, mut starts) = ([CORES; NODES], vec![None; jobs.len()]);
    let mut ends: BTreeMap<i64, Vec<(usize, i64)>> = BTreeMap::new();
    for now in 0.. {
        for (node, cores) in ends.remove(&now).unwrap_or_default() {
            free[node] += cores;
        }
        for (job, start) in jobs.iter().zip(&mut starts).filter(|(job, start)| job.submitted <= now && start.is_none())
        {
            let mut fitting: Vec<_> = (0..NODES).filter(|&node| free[node] >= job.cores).collect();
            fitting.sort_by_key(|&node| free[node]);
            for &node in fitting.get(..job.pods).unwrap_or_default() {
                free[node] -= job.cores;
                ends.entry(now + job.duration).or_default().push((node, job.cores));
                *start = Some(now);
            }
        }
        if starts.iter().all(Option::is_some) {
            break;
        }
    }
    starts.into_iter().flatten().collect()
}

fn manifests(jobs: &[Job]) -> Vec<Value> {
    let mut objects = vec![volcano_config(BINPACK)];
    objects.extend((0..NODES).map(|at| node(&format!("n{at}"), &CORES.to_string())));
    for (at, job) in jobs.iter().enumerate() {
        let name = format!("job-{at:03}");
        objects.push(pod_group(&name, json!({"minMember": job.pods})).at(job.submitted));
        let member = |index| pod(&format!("{name}-{index}"), &job.cores.to_string()).in_group(&name);
        objects.extend((0..job.pods).map(|index| member(index).at(job.submitted).lasting(job.duration)));
    }
    objects
}

#[test]
fn every_pod_starts_in_the_second_that_the_model_starts_its_job() {
    for seed in 0..4 {
        let (mut random, mut submitted) = (Rng::with_seed(seed), 0);
        let job = |_| {
            submitted += random.i64(0..8);
            let (pods, cores) =
                if random.u8(..6) == 0 { (random.usize(2..=4), CORES) } else { (1, 1 << random.u8(..4)) };
            Job { submitted, duration: random.i64(1..60), pods, cores }
        };
        let jobs: Vec<_> = (0..150).map(job).collect();
        let (starts, report) = (model(&jobs), replay("", &manifests(&jobs)));
        assert!(jobs.iter().zip(&starts).filter(|(job, start)| job.submitted < **start).count() > 20, "few jobs wait");
        assert_eq!(items(&report["runs"]).len(), jobs.iter().map(|job| job.pods).sum::<usize>());
        for run in items(&report["runs"]) {
            let at: usize = run["job"].as_str().unwrap().trim_start_matches("default/job-").parse().unwrap();
            let span = (second(&run["start"]), second(&run["end"]));
            assert_eq!(span, (Some(starts[at]), Some(starts[at] + jobs[at].duration)), "seed {seed}: {run}");
        }
    }
}
