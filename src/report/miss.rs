//! The nodes that refuse a pod, by how nearly they would take it.

use std::cmp::Ordering;

use berth_engine::model::{Amount, CPU, PODS};
use berth_engine::report::{NodeVerdict, Refusal};
use foldhash::HashMap;

/// The nodes that give the same reasons, and the one of them that comes nearest.
pub struct Miss<'a> {
    pub nodes: usize,
    pub nearest: &'a NodeVerdict,
    distance: Distance,
}

/// Compared field by field.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Distance {
    /// Refusals that no pod's end would lift.
    permanent: usize,
    /// Refusals that are not about amounts.
    rules: usize,
    /// The part of the request that is missing, summed over the resources.
    shortfall: f64,
}

impl Distance {
    fn of(refusals: &[Refusal]) -> Self {
        let mut distance = Self { permanent: 0, rules: 0, shortfall: 0.0 };
        for refusal in refusals {
            distance.permanent += usize::from(refusal.is_permanent());
            match refusal {
                Refusal::Insufficient { wanted, free, .. } => {
                    distance.shortfall += (*wanted as f64 - *free as f64) / (*wanted).max(1) as f64;
                }
                _ => distance.rules += 1,
            }
        }
        distance
    }
}

/// Nearest first, then by name. `nodes` are in the order of their names.
pub fn misses(nodes: &[NodeVerdict]) -> Vec<Miss<'_>> {
    let mut by_cause: HashMap<Vec<String>, Miss<'_>> = HashMap::default();
    for node in nodes.iter().filter(|node| !node.refusals.is_empty()) {
        let distance = Distance::of(&node.refusals);
        let miss = by_cause.entry(reasons(node)).or_insert(Miss { nodes: 0, nearest: node, distance });
        miss.nodes += 1;
        if distance < miss.distance {
            (miss.nearest, miss.distance) = (node, distance);
        }
    }
    let mut misses: Vec<_> = by_cause.into_values().collect();
    misses.sort_by(|a, b| {
        let by_distance = a.distance.partial_cmp(&b.distance).unwrap_or(Ordering::Equal);
        by_distance.then_with(|| a.nearest.name.cmp(&b.nearest.name))
    });
    misses
}

/// In kube-scheduler's words.
pub fn reasons(node: &NodeVerdict) -> Vec<String> {
    let mut reasons: Vec<_> = node.refusals.iter().map(Refusal::to_string).collect();
    reasons.dedup();
    reasons
}

/// A refusal by one node, with the names and numbers that kube-scheduler's words leave out.
pub fn detail(refusal: &Refusal) -> String {
    match refusal {
        Refusal::Cordoned => "cordoned".into(),
        Refusal::Taint(taint) => format!("untolerated taint {taint}"),
        Refusal::NodeAffinity => "does not match the pod's node selector or affinity".into(),
        Refusal::Port(port) => format!("host port {port} is taken"),
        Refusal::Insufficient { resource, allocatable, .. } if resource == PODS => {
            format!("at its limit of {allocatable} pods")
        }
        Refusal::Insufficient { resource, allocatable: 0, .. } => format!("has no {resource}"),
        Refusal::Insufficient { resource, wanted, free, allocatable } => {
            let [free, all] = [free, allocatable].map(|amount| at_most(resource, (*amount).max(0)));
            format!("{resource}: {} wanted, {free} free of {all}", Amount(resource, *wanted))
        }
        Refusal::Spread(key) => format!("would skew the spread over {key}"),
        Refusal::SpreadLabel(key) => format!("lacks the label {key}, which the pod spreads over"),
        Refusal::NodeGroup => "in no node group open to the queue".into(),
        Refusal::NodeGroupLimit(excess) => excess.to_string(),
        Refusal::Headroom(resource) => format!("keeps its cpu and memory for idle {resource}"),
        Refusal::AttachLimit => "can attach no more volumes".into(),
        Refusal::Devices(cause) => cause.to_string(),
        Refusal::Reserved(group) => format!("held for {group}"),
        other => other.to_string().trim_start_matches("node(s) ").into(),
    }
}

const MEBI: i64 = 1 << 20;

/// A node's memory is seldom a round number, and what is left of it never is.
fn is_ragged(resource: &str, amount: i64) -> bool {
    resource != CPU && amount > MEBI && amount % 1_000_000 != 0
}

/// Bytes, rounded down to be read.
pub fn at_most(resource: &str, amount: i64) -> Amount<'_> {
    Amount(resource, if is_ragged(resource, amount) { amount - amount % MEBI } else { amount })
}

/// Bytes, rounded up to be read.
pub fn at_least(resource: &str, amount: i64) -> Amount<'_> {
    Amount(resource, if is_ragged(resource, amount) { amount.saturating_add(MEBI - 1) / MEBI * MEBI } else { amount })
}
