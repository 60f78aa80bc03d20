//! The plain way: every filter and score on every node. It serves `explain`, and tests hold the index to it.

use std::cmp::Reverse;

use super::{NodeIndex, Search};
use crate::arena::{NodeId, PodId};
use crate::cluster::Cluster;
use crate::filter::Passes;
use crate::report::{NoFit, NodeVerdict, Refusal};
use crate::score::{Contender, FixedScorer, LoadScorer, RELATIVE_PLUGINS, Score, score_relative};

impl Search {
    /// Each node's verdict, by name, and the best node.
    pub fn survey(&mut self, cluster: &Cluster, pod: PodId, passes: Passes) -> (Vec<NodeVerdict>, Option<NodeId>) {
        let prepared = self.prepared(cluster, pod, passes);
        let fixed = FixedScorer::new(cluster, &mut self.node_table, &prepared);
        let load = LoadScorer::new(cluster, cluster.shape(pod), prepared.constraints.strategy.as_deref());
        let (mut verdicts, mut feasible, nodes) = (Vec::new(), Vec::new(), self.node_table.len());
        for rank in (0..nodes).map(NodeIndex::at) {
            let node = &cluster.nodes[self.node_table.node(rank)];
            let mut refusals = prepared.node_refusals(cluster, &node.spec).collect();
            prepared.load_refusals(cluster, node, rank, false, &mut refusals);
            if refusals.is_empty() {
                let terms = prepared
                    .rules
                    .preferred
                    .iter()
                    .filter(|(_, term)| term.matches(&node.spec.name, &node.spec.labels));
                let traits = fixed.traits(cluster, nodes, node, terms.map(|&(weight, _)| weight));
                feasible.push(Contender::new(rank, 1, traits, load.total(cluster, node)));
            }
            verdicts.push(NodeVerdict { name: node.spec.name.clone(), refusals, scores: Vec::new(), total: 0.0 });
        }
        score_relative(&cluster.policy.scores.node_order, &prepared.relations, &mut feasible);
        for contender in &feasible {
            let (node, verdict) =
                (&cluster.nodes[self.node_table.node(contender.rank)], &mut verdicts[contender.rank.index()]);
            let mut note = |plugin, score: Score| {
                verdict.scores.extend((score != Score::default()).then(|| (plugin, score.points())))
            };
            RELATIVE_PLUGINS.into_iter().zip(contender.relative).for_each(|(plugin, score)| note(plugin, score));
            load.each(cluster, node, &mut note);
            fixed.each(cluster, nodes, node, &mut note);
            verdict.total = contender.total().points();
        }
        let best = feasible.iter().max_by_key(|node| (node.total(), Reverse(node.rank)));
        (verdicts, best.map(|node| self.node_table.node(node.rank)))
    }

    /// Counts the nodes by the first filter that refuses them.
    pub fn no_fit(&mut self, cluster: &Cluster, pod: PodId, passes: Passes) -> NoFit {
        let prepared = self.prepared(cluster, pod, passes);
        let candidates = self.candidates(cluster, &prepared);
        let (mut causes, mut refusals) = (candidates.dropped.clone(), Vec::new());
        for rank in candidates.ranks() {
            prepared.load_refusals(cluster, &cluster.nodes[self.node_table.node(rank)], rank, true, &mut refusals);
            for refusal in refusals.drain(..) {
                match causes.iter_mut().find(|(_, cause)| reads_the_same(cause, &refusal)) {
                    Some((count, _)) => *count += 1,
                    None => causes.push((1, refusal)),
                }
            }
        }
        NoFit { nodes: self.node_table.len(), causes, everywhere: prepared.volumes.and_then(|volumes| volumes.fault) }
    }
}

fn reads_the_same(a: &Refusal, b: &Refusal) -> bool {
    match (a, b) {
        (Refusal::Insufficient { resource: a, .. }, Refusal::Insufficient { resource: b, .. }) => a == b,
        (Refusal::Headroom(_) | Refusal::Reserved(_), _) => a == b,
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
