//! `binpack`: the fuller a node would be, the better.

use super::load::{Part, WeightedMean};
use super::{KernelTerms, LoadScore, Score};
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;

pub struct Binpack(WeightedMean);

impl LoadScore for Binpack {
    fn prepare(pod: PodContext) -> Option<Self> {
        let settings = pod.cluster.policy.scores.binpack.as_ref()?;
        let part_of = |resource| {
            let name = pod.cluster.resources.name(resource);
            let &(_, weight) = settings.resources.iter().find(|(each, _)| each == name)?;
            Some(Part { weight, pack: true })
        };
        WeightedMean::new(pod.need(), settings.weight, part_of).map(Self)
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        self.0.score(node)
    }

    fn max(&self) -> Score {
        self.0.max()
    }

    fn add_to_kernel(&self, terms: &mut KernelTerms) {
        self.0.add_to_kernel(terms);
    }
}
