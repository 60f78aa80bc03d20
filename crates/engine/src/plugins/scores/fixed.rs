//! Scores that follow from a node's object alone.

use std::hash::Hash;

use super::{FIXED_SCORES, Score};
use crate::cluster::NodeEntry;
use crate::plugins::{PodContext, hash};

/// It must also be `Hash`: pods whose prepared scores hash alike share the index's cells.
pub trait FixedScore: Send {
    /// `None` if it is off, or the same on every node.
    fn prepare(pod: PodContext) -> Option<Self>
    where
        Self: Sized;

    /// It may read the node's `spec` and `allocatable`.
    fn score(&self, node: &NodeEntry) -> Score;
}

struct Prepared {
    score: Box<dyn FixedScore>,
    hash: u64,
}

pub(super) struct Registration {
    name: &'static str,
    prepare: fn(PodContext) -> Option<Prepared>,
}

pub(super) const fn register<S: FixedScore + Hash + 'static>(name: &'static str) -> Registration {
    let prepare = |pod: PodContext| {
        let score = S::prepare(pod)?;
        Some(Prepared { hash: hash(&score), score: Box::new(score) })
    };
    Registration { name, prepare }
}

/// The fixed scores that apply to one shape of pod.
pub struct FixedScorer {
    scores: Vec<(&'static str, Prepared)>,
}

impl FixedScorer {
    pub fn new(pod: PodContext) -> Self {
        Self { scores: FIXED_SCORES.iter().filter_map(|each| Some((each.name, (each.prepare)(pod)?))).collect() }
    }

    /// Equal for scorers that agree on every node.
    pub fn cache_key(&self) -> Vec<(&'static str, u64)> {
        self.scores.iter().map(|(name, prepared)| (*name, prepared.hash)).collect()
    }

    pub fn total(&self, node: &NodeEntry) -> Score {
        self.by_name(node).map(|(_, score)| score).sum()
    }

    pub fn by_name(&self, node: &NodeEntry) -> impl Iterator<Item = (&'static str, Score)> {
        self.scores.iter().map(|(name, prepared)| (*name, prepared.score.score(node)))
    }
}
