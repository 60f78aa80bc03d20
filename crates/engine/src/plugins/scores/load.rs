//! Scores that follow from a node's size and use.

use smallvec::SmallVec;

use super::{LOAD_SCORES, Score, clamp_weight};
use crate::amounts::{Amounts, Resource};
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;

pub trait LoadScore: Send {
    /// `None` if it is off, or the same on every node.
    fn prepare(pod: PodContext) -> Option<Self>
    where
        Self: Sized;

    /// With the pod added to a node that has room for it. It may read nothing beyond that node and its devices.
    fn score(&self, cluster: &Cluster, node: &NodeEntry) -> Score;

    /// No node scores more.
    fn max(&self) -> Score;

    /// Tells the vector kernel how to bound it. The default is always right, but rules few nodes out.
    fn add_to_kernel(&self, terms: &mut KernelTerms) {
        terms.constant += self.max().points();
        terms.has_opaque_score = true;
    }
}

/// The forms of score that the kernel can bound, with their weights.
#[derive(Default)]
pub struct KernelTerms {
    pub least_requested: i32,
    pub most_requested: i32,
    pub balanced_resource: i32,
    pub constant: f64,
    /// The points for filling a whole node with a resource.
    pub slopes: SmallVec<[(Resource, f64); 3]>,
    /// The most that `nodesortpolicy`, which the kernel reads from a column of its own, can add.
    pub node_sort_policy: f64,
    /// Some score is bounded only by its maximum, and may differ between nodes of equal size and use.
    pub has_opaque_score: bool,
}

pub(super) struct Registration {
    name: &'static str,
    prepare: fn(PodContext) -> Option<Box<dyn LoadScore>>,
}

pub(super) const fn register<S: LoadScore + 'static>(name: &'static str) -> Registration {
    Registration { name, prepare: |pod| Some(Box::new(S::prepare(pod)?)) }
}

/// The load scores that apply to one shape of pod.
pub struct LoadScorer {
    scores: SmallVec<[(&'static str, Box<dyn LoadScore>); 4]>,
}

impl LoadScorer {
    pub fn new(pod: PodContext) -> Self {
        Self { scores: LOAD_SCORES.iter().filter_map(|each| Some((each.name, (each.prepare)(pod)?))).collect() }
    }

    #[inline]
    pub fn total(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        self.scores.iter().map(|(_, score)| score.score(cluster, node)).sum()
    }

    pub fn by_name(&self, cluster: &Cluster, node: &NodeEntry) -> impl Iterator<Item = (&'static str, Score)> {
        self.scores.iter().map(|(name, score)| (*name, score.score(cluster, node)))
    }

    /// No node's total is above this.
    pub fn max(&self) -> Score {
        self.scores.iter().map(|(_, score)| score.max()).sum()
    }

    pub fn kernel_terms(&self) -> KernelTerms {
        let mut terms = KernelTerms::default();
        for (_, score) in &self.scores {
            score.add_to_kernel(&mut terms);
        }
        terms
    }
}

/// How full a node would be with this much more, if it has the resource.
#[inline]
pub(super) fn used_fraction(node: &NodeEntry, resource: Resource, more: i64) -> Option<f64> {
    let used = node.used.get(resource).saturating_add(more);
    let size = node.allocatable.get(resource);
    (size > 0).then(|| used.min(size) as f64 / size as f64)
}

/// How one resource counts in a [`WeightedMean`].
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub weight: u32,
    /// The used fraction counts, not the free one.
    pub pack: bool,
}

/// 100 points times the weighted mean of the used or free fractions of the resources that the pod requests.
pub(super) struct WeightedMean {
    constant: f64,
    /// Each resource, with the pod's request and the points for filling a whole node with it.
    terms: SmallVec<[(Resource, i64, f64); 3]>,
}

impl WeightedMean {
    pub fn new(need: &Amounts, weight: i32, part_of: impl Fn(Resource) -> Option<Part>) -> Option<Self> {
        let requested = need.iter().filter(|&(resource, _)| resource != Resource::PODS);
        let parts: SmallVec<[_; 3]> =
            requested.filter_map(|(resource, amount)| Some((resource, amount, part_of(resource)?))).collect();
        let all_weights: f64 = parts.iter().map(|(.., part)| f64::from(part.weight)).sum();
        if weight == 0 || all_weights == 0.0 {
            return None;
        }
        let unit = 100.0 * f64::from(clamp_weight(weight)) / all_weights;
        let mut mean = Self { constant: 0.0, terms: SmallVec::new() };
        for (resource, amount, part) in parts {
            let points = unit * f64::from(part.weight);
            if part.pack {
                mean.terms.push((resource, amount, points));
            } else {
                mean.constant += points;
                mean.terms.push((resource, amount, -points));
            }
        }
        Some(mean)
    }

    pub fn score(&self, node: &NodeEntry) -> Score {
        let points = |&(resource, amount, slope)| slope * used_fraction(node, resource, amount).unwrap_or(0.0);
        Score::of(self.constant + self.terms.iter().map(points).sum::<f64>())
    }

    pub fn max(&self) -> Score {
        let rise: f64 = self.terms.iter().map(|&(.., slope)| slope.max(0.0)).sum();
        // One point more covers the rounding.
        Score::of(self.constant + rise + 1.0)
    }

    pub fn add_to_kernel(&self, terms: &mut KernelTerms) {
        terms.constant += self.constant;
        terms.slopes.extend(self.terms.iter().map(|&(resource, _, slope)| (resource, slope)));
    }
}
