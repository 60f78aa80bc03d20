//! `balancedresource`: 100 less the standard deviation of the used percentages of CPU, memory and, if the pod asks
//! for them, GPUs.

use super::load::used_fraction;
use super::{KernelTerms, LoadScore, Score, clamp_weight};
use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;

pub struct BalancedResource {
    weight: i32,
    cpu: i64,
    memory: i64,
    gpus: i64,
}

impl LoadScore for BalancedResource {
    fn prepare(pod: PodContext) -> Option<Self> {
        let weight = clamp_weight(pod.cluster.policy.scores.node_order.balanced_resource);
        let [cpu, memory, gpus] = [Resource::CPU, Resource::MEMORY, Resource::GPU].map(|each| pod.need().get(each));
        (weight != 0 && (cpu > 0 || memory > 0 || gpus > 0)).then_some(Self { weight, cpu, memory, gpus })
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        let cpu = used_fraction(node, Resource::CPU, self.cpu);
        let memory = used_fraction(node, Resource::MEMORY, self.memory);
        let gpus = if self.gpus > 0 { used_fraction(node, Resource::GPU, self.gpus) } else { None };
        let deviation = match (cpu, memory, gpus) {
            (Some(a), Some(b), Some(c)) => {
                let mean = (a + b + c) / 3.0;
                let squares = (a - mean) * (a - mean) + (b - mean) * (b - mean) + (c - mean) * (c - mean);
                (squares / 3.0).sqrt()
            }
            (Some(a), Some(b), None) | (Some(a), None, Some(b)) | (None, Some(a), Some(b)) => ((a - b) / 2.0).abs(),
            _ => 0.0,
        };
        Score::weighted(((1.0 - deviation) * 100.0) as i64, self.weight)
    }

    fn max(&self) -> Score {
        Score::weighted(100, self.weight.max(0))
    }

    fn add_to_kernel(&self, terms: &mut KernelTerms) {
        terms.balanced_resource = self.weight;
    }
}
