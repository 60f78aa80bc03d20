//! The plain way: every filter and score on every node. It serves `explain`, and tests hold the index to it.

use std::cmp::Reverse;

use super::shortlist::ScoredPod;
use crate::arena::NodeId;
use crate::cluster::NodeIndex;
use crate::plugins::PodContext;
use crate::plugins::scores::{Contender, FixedScorer, Score};
use crate::report::{NodeVerdict, Refusal};

/// Each node's verdict, in the order of their names, and the best node.
pub fn survey(pod: PodContext) -> (Vec<NodeVerdict>, Option<NodeId>) {
    let cluster = pod.cluster;
    let table = cluster.nodes.table();
    let ScoredPod { prepared, load, relative } = ScoredPod::new(pod);
    let fixed = FixedScorer::new(pod);

    let mut verdicts = Vec::new();
    let mut feasible = Vec::new();
    for index in (0..table.len()).map(NodeIndex::at) {
        let node = &cluster.nodes[table.id(index)];
        let mut refusals: Vec<Refusal> = prepared.node_query.refusals(cluster, &node.spec).collect();
        refusals.extend(prepared.refusals(cluster, index));
        if refusals.is_empty() {
            let values = relative.node_values(cluster, index);
            feasible.push(Contender::new(index, 1, values, fixed.total(node), load.total(cluster, node)));
        }
        verdicts.push(NodeVerdict { name: node.spec.name.clone(), refusals, scores: Vec::new(), total: 0.0 });
    }

    relative.score(cluster, &prepared.counters, &mut feasible);
    for contender in &feasible {
        let node = &cluster.nodes[table.id(contender.index)];
        let scores = contender.relative_by_name().chain(load.by_name(cluster, node)).chain(fixed.by_name(node));
        let verdict = &mut verdicts[contender.index.get()];
        verdict.scores =
            scores.filter(|&(_, score)| score != Score::ZERO).map(|(name, score)| (name, score.points())).collect();
        verdict.total = contender.total().points();
    }
    let best = feasible.iter().max_by_key(|node| (node.total(), Reverse(node.index)));
    (verdicts, best.map(|node| table.id(node.index)))
}
