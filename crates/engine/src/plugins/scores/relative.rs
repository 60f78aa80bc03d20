//! Scores that depend on other nodes, as by being normalised over the feasible ones. They can never be stored.

use super::{RELATIVE_SCORES, Score};
use crate::cluster::{Cluster, NodeIndex};
use crate::plugins::{Counters, PodContext};

const COUNT: usize = RELATIVE_SCORES.len();

pub trait RelativeScore: Send {
    /// `None` if it is off, or 0 on every node.
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self>
    where
        Self: Sized;

    /// What it reads of a node's object. Of the pod, this may depend only on its tolerations and the cache key.
    fn node_value(&self, _cluster: &Cluster, _node: NodeIndex) -> i64 {
        0
    }

    /// Differs between two pods with equal tolerations whose node values differ.
    fn cache_key(&self) -> u64 {
        0
    }

    /// Scores the feasible nodes, from their values, their domains and counters alone.
    fn score(&self, counters: &Counters, nodes: Contenders);
}

/// Each relative score's [`RelativeScore::node_value`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeValues([i64; COUNT]);

/// A feasible node, which may stand for others that have the same values, domains and counts.
pub struct Contender {
    pub index: NodeIndex,
    /// How many feasible nodes it stands for, itself included, if a counter has asked for that.
    pub nodes: usize,
    values: NodeValues,
    pub load: Score,
    fixed: Score,
    relative: [Score; COUNT],
    /// The raw value for the score in hand.
    raw: Option<i64>,
}

impl Contender {
    pub fn new(index: NodeIndex, nodes: usize, values: NodeValues, fixed: Score, load: Score) -> Self {
        Self { index, nodes, values, load, fixed, relative: [Score::ZERO; COUNT], raw: None }
    }

    pub fn total(&self) -> Score {
        self.load + self.fixed + self.relative.into_iter().sum()
    }

    pub fn relative_by_name(&self) -> impl Iterator<Item = (&'static str, Score)> {
        RELATIVE_SCORES.iter().map(|each| each.name).zip(self.relative)
    }
}

/// The feasible nodes, as one score sees them.
pub struct Contenders<'a> {
    pub cluster: &'a Cluster,
    pub all: &'a mut [Contender],
    slot: usize,
}

/// The lowest and the highest raw value among the feasible nodes.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub min: i64,
    pub max: i64,
}

impl Extremes {
    pub fn percent_of_max(self, raw: i64) -> i64 {
        if self.max == 0 { 0 } else { raw * 100 / self.max }
    }
}

impl Contenders<'_> {
    pub fn set(self, score: impl Fn(NodeIndex) -> Score) {
        for node in self.all {
            node.relative[self.slot] = score(node.index);
        }
    }

    /// `raw` gets each node with its value, and `points` turns the result into 0 to 100. A node with none scores 0.
    #[inline]
    pub fn normalise(
        self,
        weight: i32,
        raw: impl Fn(NodeIndex, i64) -> Option<i64>,
        points: impl Fn(i64, Extremes) -> i64,
    ) {
        let mut extremes = Extremes { min: i64::MAX, max: i64::MIN };
        for node in self.all.iter_mut() {
            node.raw = raw(node.index, node.values.0[self.slot]);
            if let Some(raw) = node.raw {
                extremes = Extremes { min: extremes.min.min(raw), max: extremes.max.max(raw) };
            }
        }
        for node in self.all {
            node.relative[self.slot] = Score::weighted(node.raw.map_or(0, |raw| points(raw, extremes)), weight);
        }
    }
}

pub(super) struct Registration {
    name: &'static str,
    prepare: fn(PodContext, &mut Counters) -> Option<Box<dyn RelativeScore>>,
}

pub(super) const fn register<S: RelativeScore + 'static>(name: &'static str) -> Registration {
    Registration { name, prepare: |pod, counters| Some(Box::new(S::prepare(pod, counters)?)) }
}

/// The relative scores that apply to one shape of pod.
pub struct RelativeScorer {
    scores: [Option<Box<dyn RelativeScore>>; COUNT],
}

impl RelativeScorer {
    pub fn new(pod: PodContext, counters: &mut Counters) -> Self {
        Self { scores: std::array::from_fn(|slot| (RELATIVE_SCORES[slot].prepare)(pod, counters)) }
    }

    /// Equal for scorers of pods with equal tolerations that agree in all node values.
    pub fn cache_key(&self) -> u64 {
        let keys = self.scores.iter().flatten().map(|score| score.cache_key()).filter(|&key| key != 0);
        keys.fold(0, |combined, key| combined.rotate_left(1) ^ key)
    }

    pub fn node_values(&self, cluster: &Cluster, node: NodeIndex) -> NodeValues {
        NodeValues(
            self.scores.each_ref().map(|score| score.as_ref().map_or(0, |score| score.node_value(cluster, node))),
        )
    }

    pub fn score(&self, cluster: &Cluster, counters: &Counters, all: &mut [Contender]) {
        for (slot, score) in self.scores.iter().enumerate() {
            if let Some(score) = score {
                score.score(counters, Contenders { cluster, all, slot });
            }
        }
    }
}
