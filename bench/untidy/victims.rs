//! Work that can start only by evicting.

use berth_testkit::{With, pod_group, queue};
use serde_json::{Value, json};

use super::site::*;
use crate::workload::spread_out;

/// One large gang, each of whose pods needs two victims.
pub fn gang_preempts(site: &mut Site) {
    site.volcano();
    site.full(|_, _| cores(1));
    site.gang("big", site.size * 16 / 100, "default", cores(2).priority(10));
}

/// The same, from another queue.
pub fn gang_reclaims(site: &mut Site) {
    site.volcano();
    site.add(queue("borrower", json!({})));
    site.add(queue("lender", json!({})));
    site.full(|_, _| cores(1).in_queue("borrower"));
    site.gang("big", site.size * 16 / 100, "lender", cores(2));
}

/// A gang of whole nodes, where gangs of eight are scattered over them.
pub fn gang_preempts_gangs(site: &mut Site) {
    site.volcano();
    for at in 0..site.size / 8 {
        site.add(pod_group(&format!("small-{at}"), json!({"minMember": 8})).created_at("10:00"));
    }
    let mut members: Vec<usize> = (0..site.size).collect();
    site.rng.shuffle(&mut members);
    site.full(|_, at| cores(1).in_group(&format!("small-{}", members[at] / 8)));
    site.gang("big", site.size / 25, "default", cores(10).priority(10));
}

/// A gang needs every node and can have all but one, while small pods preempt.
pub fn gang_just_fails(site: &mut Site) {
    site.volcano();
    site.full(|_, at| cores(1).priority(if at == 0 { 100 } else { 0 }));
    site.gang("big", site.size / 10, "default", cores(10).priority(10));
    site.waiting("small", site.size / 50, |_, _| cores(1).priority(5));
}

/// Many different gangs, each one node short. Both their number and their size grow with the cluster's.
pub fn gangs_fail_to_preempt(site: &mut Site) {
    let gang_size = site.size / 100;
    site.volcano();
    site.full(|_, at| cores(1).priority(if at % 10 == 0 && at / 10 + 1 >= gang_size { 100 } else { 0 }));
    for at in 0..site.size / 250 {
        site.gang(&format!("job-{at}"), gang_size, "default", pod(10_000, 1024 + at).priority(10));
    }
}

/// A queue at its capability on a half-empty cluster, with running pods of so many priorities.
fn queue_at_its_limit(site: &mut Site, priorities: usize) {
    site.volcano();
    site.add(queue("capped", json!({"capability": {"cpu": (site.size / 2).to_string()}})));
    site.nodes();
    site.running(site.size / 2, 5, |rng, _| cores(1).in_queue("capped").priority(rng.usize(..priorities)));
}

pub fn capped_queue(site: &mut Site) {
    queue_at_its_limit(site, 3);
    site.waiting("urgent", site.size / 50, |_, _| cores(2).in_queue("capped").priority(10));
}

pub fn capped_queue_gang(site: &mut Site) {
    queue_at_its_limit(site, 1);
    site.gang("big", site.size / 50, "capped", cores(2).priority(10));
}

/// Nodes with a hundred pods of many sizes, and preemptors that need a third of one.
pub fn dense_nodes(site: &mut Site) {
    site.volcano();
    site.nodes_of(site.size / 100, 64);
    site.running(site.size, 100, |rng, _| pod(rng.usize(400..=800), rng.usize(2048..7168)));
    site.waiting("urgent", site.size / 500, |_, _| pod(22_000, 200 * 1024).priority(10));
}

/// Preemptors in jobs of ten, which are spread over zones and at most one to a node.
pub fn preempt_anti_affinity(site: &mut Site) {
    site.volcano();
    site.full(|_, _| cores(1));
    site.jobs(site.size / 500, 10, |_, job| {
        cores(2).priority(10).labelled("app", job).with_spec(spread_out(&json!({"app": job})))
    });
}

/// Every running pod is under one of many disruption budgets.
fn budgets(site: &mut Site, max_unavailable: usize, plugins: &[Value]) {
    let apps = site.size / 10;
    site.volcano_with(", preempt, reclaim", plugins);
    for app in (0..apps).map(|at| format!("app-{at}")) {
        let spec = json!({"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": app}}});
        site.add(object("policy/v1", "PodDisruptionBudget", &app, json!({"spec": spec})));
    }
    site.full(|rng, _| cores(1).labelled("app", &format!("app-{}", rng.usize(..apps))));
    site.waiting("urgent", site.size / 50, |_, _| cores(3).priority(10));
}

/// Each allows one victim, and may not be broken.
pub fn many_budgets(site: &mut Site) {
    budgets(site, 1, &[json!({"name": "proportion"}), json!({"name": "pdb"})]);
}

/// None allows a victim, but they may be broken.
pub fn spent_budgets(site: &mut Site) {
    budgets(site, 0, &[json!({"name": "proportion"})]);
}

/// Two new DaemonSets, each of whose pods must evict one.
pub fn daemon_sets(site: &mut Site) {
    site.volcano();
    site.full(|_, _| cores(1));
    for name in ["agent", "logs"] {
        site.add(workload("DaemonSet", name, 0, &cores(1)));
    }
}
