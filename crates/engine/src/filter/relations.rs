//! Topology spread and pod affinity: rules that count pods by domain.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::arena::{NodeId, PodId, bump};
use crate::cluster::{Cluster, Counted};
use crate::index::{Domain, NodeIndex, NodeTable, SpreadNodes, Topology};
use crate::model::{HOSTNAME_LABEL, Name};
use crate::report::Refusal;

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
    scope: Option<Arc<SpreadNodes>>,
    by_node: HashMap<NodeIndex, i32>,
    /// Unused if `per_node`.
    by_domain: HashMap<Domain, i32>,
    /// For hard spread: how many domains have each count above zero.
    levels: BTreeMap<i32, u32>,
}

impl Rule {
    /// The pods in a node's domain, or `None` if it lacks the key.
    pub fn count(&self, rank: NodeIndex) -> Option<i32> {
        let domain = self.topology.domain(rank)?;
        Some(if self.per_node { self.on_node(rank) } else { self.by_domain.get(&domain).copied().unwrap_or(0) })
    }

    #[inline]
    pub fn on_node(&self, rank: NodeIndex) -> i32 {
        self.by_node.get(&rank).copied().unwrap_or(0)
    }

    /// The nodes that have pods which count.
    pub fn occupied(&self) -> impl Iterator<Item = NodeIndex> {
        self.by_node.keys().copied()
    }

    /// Whether the pods of `other` count in the domain of `rank`.
    pub fn reaches(&self, rank: NodeIndex, other: NodeIndex) -> bool {
        self.by_node.contains_key(&other) && self.topology.domain(rank) == self.topology.domain(other)
    }

    /// How many pods must leave the node's domain for this rule to pass.
    pub fn excess(&self, rank: NodeIndex) -> i64 {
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

    fn set(&mut self, rank: NodeIndex, pods: i32) {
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
    pub fn new(cluster: &Cluster, node_table: &mut NodeTable, pod: PodId) -> Self {
        let (selector_index, filters, weights) =
            (&cluster.selector_index, &cluster.policy.filters, &cluster.policy.scores.node_order);
        let constraint_set = cluster.shapes.constraint_set(cluster.pods[pod].shape);
        let matched = selector_index.selectors_of(cluster.pods[pod].label_set);
        let mut rules = Vec::new();
        let mut add = |node_table: &mut NodeTable, kind, counted, key: &Name, scope| {
            let topology = node_table.topology(cluster, key);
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

        for (spread, selector) in &constraint_set.spread {
            let kind = if spread.hard && filters.spread {
                let counts_itself =
                    spread.selector.as_ref().is_some_and(|all| all.matches(&cluster.pods[pod].spec.labels));
                let slack = i64::from(spread.max_skew) - i64::from(counts_itself);
                RuleKind::HardSpread { slack, min_domains: spread.min_domains }
            } else if !spread.hard && weights.topology_spread != 0 {
                RuleKind::SoftSpread { max_skew: spread.max_skew }
            } else {
                continue;
            };
            let alike = constraint_set
                .spread
                .iter()
                .filter(|(other, _)| other.hard == spread.hard && !constraint_set.default_spread);
            let scope = node_table.scope(
                cluster,
                &constraint_set.rules,
                spread,
                alike.map(|(other, _)| other.topology.clone()).collect(),
            );
            add(node_table, kind, Counted::Living(*selector), &spread.topology, Some(scope));
        }
        if let Some(selector) = constraint_set.affinity.filter(|_| filters.pod_affinity) {
            let kind = RuleKind::Affinity { may_be_first: matched.contains(&selector) };
            for term in &constraint_set.constraints.affinity {
                add(node_table, kind, Counted::Matching(selector), &term.topology, None);
            }
        }
        let own = constraint_set
            .terms
            .iter()
            .map(|&term| (term, Counted::Matching(selector_index.terms[term].selector), RuleKind::AntiAffinity));
        let others = matched.iter().flat_map(|&selector| &selector_index.selectors[selector].terms);
        for (term, counted, required) in
            own.chain(others.map(|&term| (term, Counted::Owning(term), RuleKind::OthersAntiAffinity)))
        {
            let term = &selector_index.terms[term];
            match term.weight {
                None if filters.pod_affinity => add(node_table, required, counted, &term.topology, None),
                Some(weight) if weights.pod_affinity != 0 => {
                    add(node_table, RuleKind::Preference(weight), counted, &term.topology, None)
                }
                _ => {}
            }
        }

        let mut relations = Self { rules, spread_needs_keys: !constraint_set.default_spread, position: 0 };
        relations.recount(cluster, node_table);
        relations
    }

    fn recount(&mut self, cluster: &Cluster, node_table: &NodeTable) {
        for rule in &mut self.rules {
            (rule.by_node, rule.by_domain, rule.levels) = Default::default();
            for (&node, &pods) in
                cluster.selector_index.tally(rule.counted).iter().filter(|&(&node, _)| cluster.nodes[node].present)
            {
                rule.set(node_table.rank(node), pods);
            }
        }
        self.position = cluster.nodes.position();
    }

    /// Takes in the pods that have come and gone since the last call.
    pub fn catch_up(&mut self, cluster: &Cluster, node_table: &NodeTable) {
        if self.rules.is_empty() {
            return;
        }
        let Some(changed) = cluster.nodes.changed_since(self.position, 16 + self.occupied_nodes()) else {
            return self.recount(cluster, node_table);
        };
        let count = |counted, node: NodeId| cluster.selector_index.tally(counted).get(&node).copied().unwrap_or(0);
        for node in changed {
            self.rules.iter_mut().for_each(|rule| rule.set(node_table.rank(node), count(rule.counted, node)));
        }
        self.position = cluster.nodes.position();
    }

    /// The most nodes that any one rule counts pods on.
    pub fn occupied_nodes(&self) -> usize {
        self.rules.iter().map(|rule| rule.by_node.len()).max().unwrap_or(0)
    }

    pub fn refusals(&self, rank: NodeIndex) -> impl Iterator<Item = Refusal> {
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

    pub fn admit(&self, rank: NodeIndex) -> bool {
        self.refusals(rank).next().is_none()
    }

    /// Whether the node's own pods rule it out, whatever the other nodes hold.
    pub fn shut(&self, rank: NodeIndex) -> bool {
        let repels = |rule: &&Rule| matches!(rule.kind, RuleKind::AntiAffinity | RuleKind::OthersAntiAffinity);
        self.rules.iter().filter(repels).any(|rule| rule.on_node(rank) > 0)
    }

    fn has_no_partner(&self) -> bool {
        self.rules.iter().all(|rule| !matches!(rule.kind, RuleKind::Affinity { .. }) || rule.by_node.is_empty())
    }
}
