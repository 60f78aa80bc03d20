//! `leastrequested`, `mostrequested`, `balancedresource`, `binpack`, `resource-strategy-fit` and `nodesortpolicy`.

use smallvec::SmallVec;

use super::{Score, clamp_weight};
use crate::amounts::{Amounts, Resource};
use crate::cluster::{Cluster, NodeEntry, PodShape};
use crate::model::{Name, ResourceStrategy};

/// To `nodesortpolicy`, a node that others have overfilled counts as this many times full at most.
const MOST_USE: f64 = 10.0;

const BALANCED: [Resource; 3] = [Resource::CPU, Resource::MEMORY, Resource::GPU];

/// `constant + Σ slope · (used + request) / allocatable`, over resources that the pod requests.
pub struct Linear {
    plugin: &'static str,
    pub constant: f64,
    pub slopes: SmallVec<[(Resource, f64); 3]>,
}

impl Linear {
    /// 100 points times the weighted mean of the used fractions, or of the free ones where `pack` is false.
    fn mean(
        plugin: &'static str,
        weight: i32,
        terms: impl Iterator<Item = (Resource, u32, bool)> + Clone,
    ) -> Option<Self> {
        let sum: f64 = terms.clone().map(|(_, weight, _)| f64::from(weight)).sum();
        let unit = 100.0 * f64::from(clamp_weight(weight)) / sum;
        (sum > 0.0 && weight != 0).then(|| Self {
            plugin,
            constant: terms.clone().filter(|&(.., pack)| !pack).map(|(_, weight, _)| unit * f64::from(weight)).sum(),
            slopes: terms
                .map(|(resource, weight, pack)| (resource, if pack { unit } else { -unit } * f64::from(weight)))
                .collect(),
        })
    }
}

/// The load scores of one shape of pods.
pub struct LoadScorer {
    pub need: Amounts,
    /// Its part in each of the resources that `balancedresource` compares.
    balanced: [i64; 3],
    pub scoring: [i64; 2],
    pub least: i32,
    pub most: i32,
    pub balance: i32,
    pub linear: Vec<Linear>,
}

impl LoadScorer {
    pub fn new(cluster: &Cluster, shape: &PodShape, own_strategy: Option<&[ResourceStrategy]>) -> Self {
        let scores = &cluster.policy.scores;
        let asked =
            || shape.need.iter().filter(|&(resource, _)| resource != Resource::PODS).map(|(resource, _)| resource);
        let binpack = scores.binpack.as_ref().and_then(|binpack| {
            let weight = |resource| binpack.resources.iter().find(|(name, _)| name == cluster.resources.name(resource));
            Linear::mean(
                "binpack",
                binpack.weight,
                asked().filter_map(|resource| Some((resource, weight(resource)?.1, true))),
            )
        });
        let strategy = scores.strategy.as_ref().and_then(|strategy| {
            let table = own_strategy.unwrap_or(&strategy.resources);
            let row =
                |resource| row_for(table, cluster.resources.name(resource)).map(|row| (resource, row.weight, row.pack));
            Linear::mean("resource-strategy-fit", strategy.weight, asked().filter_map(row))
        });
        let balanced = BALANCED.map(|resource| shape.need.get(resource));
        Self {
            need: shape.need.clone(),
            balanced,
            scoring: shape.scoring,
            least: clamp_weight(scores.node_order.least_requested),
            most: clamp_weight(scores.node_order.most_requested),
            balance: if balanced == [0; 3] { 0 } else { clamp_weight(scores.node_order.balanced_resource) },
            linear: binpack.into_iter().chain(strategy).collect(),
        }
    }

    pub fn total(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        let mut total = Score::default();
        self.each(cluster, node, |_, score| total = total + score);
        total
    }

    /// No node's total is above this.
    pub fn ceiling(&self, cluster: &Cluster) -> Score {
        let whole = [self.least, self.most, self.balance].map(|weight| Score::weighted(100, weight.max(0)));
        let rise = |linear: &Linear| linear.slopes.iter().map(|&(_, slope)| slope.max(0.0)).sum::<f64>();
        // A point more for each covers the rounding.
        let linear = self.linear.iter().map(|linear| Score::of(linear.constant + rise(linear) + 1.0));
        let sort = cluster.policy.scores.node_sort.iter().map(|sort| if sort.pack { 100.0 * MOST_USE } else { 100.0 });
        whole.into_iter().chain(linear).chain(sort.map(|points| Score::of(points + 1.0))).sum()
    }

    /// Each plugin's weighted score, on a node that has room.
    #[inline]
    pub fn each(&self, cluster: &Cluster, node: &NodeEntry, mut emit: impl FnMut(&'static str, Score)) {
        if self.least != 0 {
            emit(
                "leastrequested",
                Score::weighted(self.mean_percent(node, |used, size| (size - used).max(0)), self.least),
            );
        }
        if self.most != 0 {
            emit("mostrequested", Score::weighted(self.mean_percent(node, |used, size| used.min(size)), self.most));
        }
        if self.balance != 0 {
            emit("balancedresource", Score::weighted(self.balance(node), self.balance));
        }
        for linear in &self.linear {
            let filled = |resource| fraction(node, resource, self.need.get(resource)).unwrap_or(0.0);
            let terms = linear.slopes.iter().map(|&(resource, slope)| slope * filled(resource));
            emit(linear.plugin, Score::of(linear.constant + terms.sum::<f64>()));
        }
        if cluster.policy.scores.node_sort.is_some() {
            emit("nodesortpolicy", Score::of(node_sort(cluster, node)));
        }
    }

    /// The mean over CPU and memory of `part` as a percentage of the node, rounding down at each step.
    fn mean_percent(&self, node: &NodeEntry, part: impl Fn(i64, i64) -> i64) -> i64 {
        let percent = |resource: Resource| {
            let size = node.allocatable.get(resource);
            let used = node.scoring_used.get(resource).saturating_add(self.scoring[resource.index()]);
            // Float division gives the integer answer for any node below 64 TiB, and cannot overflow above that.
            (size > 0).then(|| (part(used, size) as f64 * 100.0 / size as f64) as i64)
        };
        match (percent(Resource::CPU), percent(Resource::MEMORY)) {
            (Some(cpu), Some(memory)) => (cpu + memory) / 2,
            (cpu, memory) => cpu.or(memory).unwrap_or(0),
        }
    }

    fn balance(&self, node: &NodeEntry) -> i64 {
        let filled = |at: usize| fraction(node, BALANCED[at], self.balanced[at]);
        let deviation = match (filled(0), filled(1), if self.balanced[2] > 0 { filled(2) } else { None }) {
            (Some(a), Some(b), Some(c)) => {
                let mean = (a + b + c) / 3.0;
                (((a - mean) * (a - mean) + (b - mean) * (b - mean) + (c - mean) * (c - mean)) / 3.0).sqrt()
            }
            (Some(a), Some(b), None) | (Some(a), None, Some(b)) | (None, Some(a), Some(b)) => ((a - b) / 2.0).abs(),
            _ => 0.0,
        };
        ((1.0 - deviation) * 100.0) as i64
    }
}

/// How full a node would be with this much more, if it has the resource.
#[inline]
fn fraction(node: &NodeEntry, resource: Resource, more: i64) -> Option<f64> {
    let (used, size) = (node.used.get(resource).saturating_add(more), node.allocatable.get(resource));
    (size > 0).then(|| used.min(size) as f64 / size as f64)
}

/// The exact name first, then the longest prefix.
fn row_for<'a>(table: &'a [ResourceStrategy], resource: &Name) -> Option<&'a ResourceStrategy> {
    let is_prefix =
        |row: &&ResourceStrategy| row.resource.strip_suffix('*').is_some_and(|prefix| resource.starts_with(prefix));
    table
        .iter()
        .find(|row| row.resource == *resource)
        .or_else(|| table.iter().filter(is_prefix).max_by_key(|row| row.resource.len()))
}

/// YuniKorn's one weighted use over the resources that the node has, as points. It does not depend on the pod.
pub fn node_sort(cluster: &Cluster, node: &NodeEntry) -> f64 {
    let Some(sort) = &cluster.policy.scores.node_sort else { return 0.0 };
    let (mut used, mut weights) = (0.0, 0.0);
    for &(resource, weight) in
        cluster.resolved.node_sort.iter().filter(|&&(resource, _)| node.allocatable.get(resource) > 0)
    {
        used += weight * (node.used.get(resource) as f64 / node.allocatable.get(resource) as f64).min(MOST_USE);
        weights += weight;
    }
    let fraction = if weights > 0.0 { used / weights } else { 0.0 };
    100.0 * if sort.pack { fraction } else { 1.0 - fraction }
}
