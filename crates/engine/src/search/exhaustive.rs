//! The plain way: every filter and score on every node. It serves `explain`, and tests hold the index to it.

use std::cmp::Reverse;

use super::{Rank, Search};
use crate::arena::{NodeId, PodId};
use crate::filter::Passes;
use crate::report::{NoFit, NodeVerdict, Refusal};
use crate::score::{Contender, FixedScorer, LoadScorer, RELATIVE_PLUGINS, Score, score_relative};
use crate::state::State;

impl Search {
    /// Each node's verdict, by name, and the best node.
    pub fn survey(&mut self, state: &State, pod: PodId, passes: Passes) -> (Vec<NodeVerdict>, Option<NodeId>) {
        let ask = self.ask(state, pod, passes);
        let fixed = FixedScorer::new(state, &mut self.atlas, &ask);
        let load = LoadScorer::new(state, state.class(pod), ask.constraints.strategy.as_deref());
        let (mut verdicts, mut feasible, nodes) = (Vec::new(), Vec::new(), self.atlas.len());
        for rank in (0..nodes).map(Rank::at) {
            let node = &state.nodes[self.atlas.node(rank)];
            let mut refusals = ask.node_refusals(state, &node.spec).collect();
            ask.load_refusals(state, node, rank, false, &mut refusals);
            if refusals.is_empty() {
                let terms =
                    ask.rules.preferred.iter().filter(|(_, term)| term.matches(&node.spec.name, &node.spec.labels));
                let traits = fixed.traits(state, nodes, node, terms.map(|&(weight, _)| weight));
                feasible.push(Contender::new(rank, 1, traits, load.total(state, node)));
            }
            verdicts.push(NodeVerdict { name: node.spec.name.clone(), refusals, scores: Vec::new(), total: 0.0 });
        }
        score_relative(&state.policy.scores.node_order, &ask.relations, &mut feasible);
        for contender in &feasible {
            let (node, verdict) =
                (&state.nodes[self.atlas.node(contender.rank)], &mut verdicts[contender.rank.index()]);
            let mut note = |plugin, score: Score| {
                verdict.scores.extend((score != Score::default()).then(|| (plugin, score.points())))
            };
            RELATIVE_PLUGINS.into_iter().zip(contender.relative).for_each(|(plugin, score)| note(plugin, score));
            load.each(state, node, &mut note);
            fixed.each(state, nodes, node, &mut note);
            verdict.total = contender.total().points();
        }
        let best = feasible.iter().max_by_key(|node| (node.total(), Reverse(node.rank)));
        (verdicts, best.map(|node| self.atlas.node(node.rank)))
    }

    /// Counts the nodes by the first filter that refuses them.
    pub fn no_fit(&mut self, state: &State, pod: PodId, passes: Passes) -> NoFit {
        let ask = self.ask(state, pod, passes);
        let candidates = self.candidates(state, &ask);
        let (mut causes, mut refusals) = (candidates.dropped.clone(), Vec::new());
        for rank in candidates.ranks() {
            ask.load_refusals(state, &state.nodes[self.atlas.node(rank)], rank, true, &mut refusals);
            for refusal in refusals.drain(..) {
                match causes.iter_mut().find(|(_, cause)| reads_the_same(cause, &refusal)) {
                    Some((count, _)) => *count += 1,
                    None => causes.push((1, refusal)),
                }
            }
        }
        NoFit { nodes: self.atlas.len(), causes, everywhere: ask.volumes.and_then(|volumes| volumes.fault) }
    }
}

fn reads_the_same(a: &Refusal, b: &Refusal) -> bool {
    match (a, b) {
        (Refusal::Insufficient { resource: a, .. }, Refusal::Insufficient { resource: b, .. }) => a == b,
        (Refusal::Headroom(_) | Refusal::Held(_), _) => a == b,
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
