//! `tainttoleration`, `nodeaffinity`, `podaffinity` and `podtopologyspread`: the scores that compare a node with the
//! other feasible ones.

use smallvec::SmallVec;

use super::{Score, Traits};
use crate::filter::{Relations, Rule, RuleKind};
use crate::index::NodeIndex;
use crate::model::NodeOrder;

pub const RELATIVE_PLUGINS: [&str; 4] = ["tainttoleration", "nodeaffinity", "podaffinity", "podtopologyspread"];

/// A feasible node, which may stand for others that have the same traits, domains and counts.
pub struct Contender {
    pub rank: NodeIndex,
    /// How many feasible nodes it stands for, itself included. Only a soft spread over hosts reads this.
    pub nodes: usize,
    pub traits: Traits,
    pub load: Score,
    /// In the order of [`RELATIVE_PLUGINS`].
    pub relative: [Score; 4],
    /// The raw value for the plugin in hand.
    raw: Option<i64>,
}

impl Contender {
    pub fn new(rank: NodeIndex, nodes: usize, traits: Traits, load: Score) -> Self {
        Self { rank, nodes, traits, load, relative: Default::default(), raw: None }
    }

    pub fn total(&self) -> Score {
        self.load + self.traits.bonus + self.relative.into_iter().sum()
    }
}

/// Fills in `relative` for all the feasible nodes of one pod.
pub fn score_relative(weights: &NodeOrder, relations: &Relations, all: &mut [Contender]) {
    let percent = |raw: i64, max: i64| if max == 0 { 0 } else { raw * 100 / max };
    normalise(all, 0, weights.taint_toleration, |node| Some(node.traits.taints), |raw, _, max| 100 - percent(raw, max));
    normalise(all, 1, weights.node_affinity, |node| Some(node.traits.affinity), |raw, _, max| percent(raw, max));

    if relations.rules.iter().any(|rule| matches!(rule.kind, RuleKind::Preference(_))) {
        let term = |rule: &Rule, rank| match (rule.kind, rule.count(rank)) {
            (RuleKind::Preference(weight), Some(pods)) => i64::from(weight) * i64::from(pods),
            _ => 0,
        };
        let raw = |node: &Contender| Some(relations.rules.iter().map(|rule| term(rule, node.rank)).sum());
        let between =
            |raw, min, max| if max == min { 0 } else { (100.0 * ((raw - min) as f64 / (max - min) as f64)) as i64 };
        normalise(all, 2, weights.pod_affinity, raw, between);
    }
    spread(weights.topology_spread, relations, all);
}

fn normalise(
    all: &mut [Contender],
    plugin: usize,
    weight: i32,
    raw: impl Fn(&Contender) -> Option<i64>,
    points: impl Fn(i64, i64, i64) -> i64,
) {
    all.iter_mut().for_each(|node| node.raw = raw(node));
    let (min, max) = all
        .iter()
        .filter_map(|node| node.raw)
        .fold((i64::MAX, i64::MIN), |(min, max), raw| (min.min(raw), max.max(raw)));
    for node in all {
        node.relative[plugin] = Score::weighted(node.raw.map_or(0, |raw| points(raw, min, max)), weight);
    }
}

fn spread(weight: i32, relations: &Relations, all: &mut [Contender]) {
    let soft = || {
        relations.rules.iter().filter_map(|rule| match rule.kind {
            RuleKind::SoftSpread { max_skew } => Some((rule, max_skew)),
            _ => None,
        })
    };
    let takes_part = |node: &&Contender| {
        !relations.spread_needs_keys || soft().all(|(rule, _)| rule.topology.domain(node.rank).is_some())
    };
    let terms: SmallVec<[_; 2]> = soft()
        .map(|(rule, max_skew)| {
            (rule, (domains(rule, all.iter().filter(takes_part)) as f64 + 2.0).ln(), f64::from(max_skew) - 1.0)
        })
        .collect();
    if terms.is_empty() {
        return;
    }
    let raw = |node: &Contender| {
        let parts =
            terms.iter().filter_map(|&(rule, per_pod, base)| Some(f64::from(rule.count(node.rank)?) * per_pod + base));
        takes_part(&node).then(|| parts.sum::<f64>().round().max(0.0) as i64)
    };
    normalise(all, 3, weight, raw, |raw, min, max| if max == 0 { 100 } else { 100 * (max + min - raw) / max });
}

/// How many domains the nodes span. Those without the key count as one more, but for the hostname each is its own.
fn domains<'a>(rule: &Rule, nodes: impl Iterator<Item = &'a Contender>) -> usize {
    let (mut alone, mut shared) = (0, SmallVec::<[_; 8]>::new());
    for node in nodes {
        match rule.topology.domain(node.rank) {
            domain if rule.per_node && (domain.is_some() || rule.topology.is_hostname()) => alone += node.nodes,
            domain => shared.push(domain),
        }
    }
    shared.sort_unstable();
    shared.dedup();
    alone + shared.len()
}
