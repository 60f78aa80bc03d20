//! Topology spread and pod affinity: rules that count pods by domain.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::arena::{NodeId, PodId, bump};
use crate::model::{HOSTNAME_LABEL, Name};
use crate::report::Refusal;
use crate::search::{Atlas, Domain, Rank, Scope, Topology};
use crate::state::{Counted, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// A domain may hold `slack` more pods than the emptiest, before this one is added.
    HardSpread {
        slack: i64,
        min_domains: u32,
    },
    SoftSpread {
        max_skew: u32,
    },
    /// `may_be_first`: the pod matches all its own terms.
    Affinity {
        may_be_first: bool,
    },
    AntiAffinity,
    OthersAntiAffinity,
    Preference(i32),
}

pub struct Rule {
    pub kind: RuleKind,
    pub counted: Counted,
    pub topology: Arc<Topology>,
    /// No two nodes share a count.
    pub per_node: bool,
    /// The nodes whose pods count, if not all.
    scope: Option<Arc<Scope>>,
    by_node: HashMap<Rank, i32>,
    /// Unused if `per_node`.
    by_domain: HashMap<Domain, i32>,
    /// For hard spread: how many domains have each count above zero.
    levels: BTreeMap<i32, u32>,
}

impl Rule {
    /// The pods in a node's domain, or `None` if it lacks the key.
    pub fn count(&self, rank: Rank) -> Option<i32> {
        let domain = self.topology.domain(rank)?;
        Some(if self.per_node { self.on_node(rank) } else { self.by_domain.get(&domain).copied().unwrap_or(0) })
    }

    #[inline]
    pub fn on_node(&self, rank: Rank) -> i32 {
        self.by_node.get(&rank).copied().unwrap_or(0)
    }

    /// The nodes that have pods which count.
    pub fn occupied(&self) -> impl Iterator<Item = Rank> {
        self.by_node.keys().copied()
    }

    /// Whether the pods of `other` count in the domain of `rank`.
    pub fn reaches(&self, rank: Rank, other: Rank) -> bool {
        self.by_node.contains_key(&other) && self.topology.domain(rank) == self.topology.domain(other)
    }

    /// How many pods must leave the node's domain for this rule to pass.
    pub fn excess(&self, rank: Rank) -> i64 {
        let count = i64::from(self.count(rank).unwrap_or(0));
        match self.kind {
            RuleKind::HardSpread { slack, min_domains } => count - self.emptiest(min_domains) - slack,
            RuleKind::AntiAffinity | RuleKind::OthersAntiAffinity => count,
            _ => 0,
        }
    }

    fn emptiest(&self, min_domains: u32) -> i64 {
        let domains = self.scope.as_ref().map_or(0, |scope| scope.domains);
        let occupied = if self.per_node { self.by_node.len() } else { self.by_domain.len() };
        let all_count = domains >= min_domains as usize && occupied >= domains;
        self.levels.first_key_value().filter(|_| all_count).map_or(0, |(&level, _)| level.into())
    }

    fn set(&mut self, rank: Rank, pods: i32) {
        let in_scope = self.scope.as_ref().is_none_or(|scope| scope.nodes.contains(rank.index()));
        let Some(domain) = self.topology.domain(rank).filter(|_| in_scope) else { return };
        let before = if pods == 0 { self.by_node.remove(&rank) } else { self.by_node.insert(rank, pods) };
        let change = pods - before.unwrap_or(0);
        if change == 0 {
            return;
        }
        let level = if self.per_node { pods } else { bump(&mut self.by_domain, domain, change) };
        if matches!(self.kind, RuleKind::HardSpread { .. }) {
            if let Some(domains) = self.levels.get_mut(&(level - change)) {
                *domains -= 1;
                if *domains == 0 {
                    self.levels.remove(&(level - change));
                }
            }
            if level > 0 {
                *self.levels.entry(level).or_default() += 1;
            }
        }
    }
}

/// Every rule that bears on one pod, its own and other pods', in the order of the filters.
#[derive(Default)]
pub struct Relations {
    pub rules: Vec<Rule>,
    /// Soft spread leaves out the nodes that lack one of its keys.
    pub spread_needs_keys: bool,
    /// How far it has read the log of changed nodes.
    position: u64,
}

impl Relations {
    pub fn new(state: &State, atlas: &mut Atlas, pod: PodId) -> Self {
        let (census, filters, weights) = (&state.census, &state.policy.filters, &state.policy.scores.node_order);
        let profile = state.classes.profile(state.pods[pod].class);
        let matched = census.selectors_of(state.pods[pod].cohort);
        let mut rules = Vec::new();
        let mut add = |atlas: &mut Atlas, kind, counted, key: &Name, scope| {
            let topology = atlas.topology(state, key);
            let own_count = matches!(kind, RuleKind::SoftSpread { .. }) && key == HOSTNAME_LABEL;
            let (by_node, by_domain, levels) = Default::default();
            rules.push(Rule {
                kind,
                counted,
                per_node: topology.is_per_node() || own_count,
                topology,
                scope,
                by_node,
                by_domain,
                levels,
            });
        };

        for (spread, selector) in &profile.spread {
            let kind = if spread.hard && filters.spread {
                let counts_itself =
                    spread.selector.as_ref().is_some_and(|all| all.matches(&state.pods[pod].spec.labels));
                let slack = i64::from(spread.max_skew) - i64::from(counts_itself);
                RuleKind::HardSpread { slack, min_domains: spread.min_domains }
            } else if !spread.hard && weights.topology_spread != 0 {
                RuleKind::SoftSpread { max_skew: spread.max_skew }
            } else {
                continue;
            };
            let alike = profile.spread.iter().filter(|(other, _)| other.hard == spread.hard && !profile.default_spread);
            let scope =
                atlas.scope(state, &profile.rules, spread, alike.map(|(other, _)| other.topology.clone()).collect());
            add(atlas, kind, Counted::Living(*selector), &spread.topology, Some(scope));
        }
        if let Some(selector) = profile.affinity.filter(|_| filters.pod_affinity) {
            let kind = RuleKind::Affinity { may_be_first: matched.contains(&selector) };
            for term in &profile.constraints.affinity {
                add(atlas, kind, Counted::Matching(selector), &term.topology, None);
            }
        }
        let own = profile
            .terms
            .iter()
            .map(|&term| (term, Counted::Matching(census.terms[term].selector), RuleKind::AntiAffinity));
        let others = matched.iter().flat_map(|&selector| &census.selectors[selector].terms);
        for (term, counted, required) in
            own.chain(others.map(|&term| (term, Counted::Owning(term), RuleKind::OthersAntiAffinity)))
        {
            let term = &census.terms[term];
            match term.weight {
                None if filters.pod_affinity => add(atlas, required, counted, &term.topology, None),
                Some(weight) if weights.pod_affinity != 0 => {
                    add(atlas, RuleKind::Preference(weight), counted, &term.topology, None)
                }
                _ => {}
            }
        }

        let mut relations = Self { rules, spread_needs_keys: !profile.default_spread, position: 0 };
        relations.recount(state, atlas);
        relations
    }

    fn recount(&mut self, state: &State, atlas: &Atlas) {
        for rule in &mut self.rules {
            (rule.by_node, rule.by_domain, rule.levels) = Default::default();
            for (&node, &pods) in
                state.census.tally(rule.counted).iter().filter(|&(&node, _)| state.nodes[node].present)
            {
                rule.set(atlas.rank(node), pods);
            }
        }
        self.position = state.nodes.position();
    }

    /// Takes in the pods that have come and gone since the last call.
    pub fn catch_up(&mut self, state: &State, atlas: &Atlas) {
        if self.rules.is_empty() {
            return;
        }
        let Some(changed) = state.nodes.changed_since(self.position, 16 + self.occupied_nodes()) else {
            return self.recount(state, atlas);
        };
        let count = |counted, node: NodeId| state.census.tally(counted).get(&node).copied().unwrap_or(0);
        for node in changed {
            self.rules.iter_mut().for_each(|rule| rule.set(atlas.rank(node), count(rule.counted, node)));
        }
        self.position = state.nodes.position();
    }

    /// The most nodes that any one rule counts pods on.
    pub fn occupied_nodes(&self) -> usize {
        self.rules.iter().map(|rule| rule.by_node.len()).max().unwrap_or(0)
    }

    pub fn refusals(&self, rank: Rank) -> impl Iterator<Item = Refusal> {
        self.rules.iter().filter_map(move |rule| match rule.kind {
            RuleKind::HardSpread { .. } if rule.topology.domain(rank).is_none() => {
                Some(Refusal::SpreadLabel(rule.topology.key.clone()))
            }
            RuleKind::HardSpread { .. } if rule.excess(rank) > 0 => Some(Refusal::Spread(rule.topology.key.clone())),
            RuleKind::Affinity { may_be_first } => match rule.count(rank) {
                Some(1..) => None,
                Some(_) if may_be_first && self.has_no_partner() => None,
                _ => Some(Refusal::PodAffinity),
            },
            RuleKind::AntiAffinity if rule.excess(rank) > 0 => Some(Refusal::PodAntiAffinity),
            RuleKind::OthersAntiAffinity if rule.excess(rank) > 0 => Some(Refusal::OthersAntiAffinity),
            _ => None,
        })
    }

    pub fn admit(&self, rank: Rank) -> bool {
        self.refusals(rank).next().is_none()
    }

    /// Whether the node's own pods rule it out, whatever the other nodes hold.
    pub fn shut(&self, rank: Rank) -> bool {
        let repels = |rule: &&Rule| matches!(rule.kind, RuleKind::AntiAffinity | RuleKind::OthersAntiAffinity);
        self.rules.iter().filter(repels).any(|rule| rule.on_node(rank) > 0)
    }

    fn has_no_partner(&self) -> bool {
        self.rules.iter().all(|rule| !matches!(rule.kind, RuleKind::Affinity { .. }) || rule.by_node.is_empty())
    }
}
