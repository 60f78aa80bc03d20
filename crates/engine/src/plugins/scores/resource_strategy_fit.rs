//! `resource-strategy-fit`: each resource is packed or spread, as a table says.

use super::load::{Part, WeightedMean};
use super::{KernelTerms, LoadScore, Score};
use crate::cluster::{Cluster, NodeEntry};
use crate::model::{Name, ResourceStrategy};
use crate::plugins::PodContext;

pub struct ResourceStrategyFit(WeightedMean);

impl LoadScore for ResourceStrategyFit {
    fn prepare(pod: PodContext) -> Option<Self> {
        let settings = pod.cluster.policy.scores.strategy.as_ref()?;
        let table = pod.constraints().strategy.as_ref().unwrap_or(&settings.resources);
        let part_of = |resource| {
            let row = row_for(table, pod.cluster.resources.name(resource))?;
            Some(Part { weight: row.weight, pack: row.pack })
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

/// The exact name first, then the longest prefix.
fn row_for<'a>(table: &'a [ResourceStrategy], resource: &Name) -> Option<&'a ResourceStrategy> {
    let is_prefix =
        |row: &&ResourceStrategy| row.resource.strip_suffix('*').is_some_and(|prefix| resource.starts_with(prefix));
    let exact = table.iter().find(|row| row.resource == *resource);
    exact.or_else(|| table.iter().filter(is_prefix).max_by_key(|row| row.resource.len()))
}
