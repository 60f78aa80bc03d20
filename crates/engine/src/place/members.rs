//! A gang's pods by kind, and counts that show without any trial where they cannot fit.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Unit;
use crate::amounts::{Amounts, Resource};
use crate::arena::{NodeId, PodId, SelectorId};
use crate::cluster::{Cluster, NodeIndex};
use crate::index::{Index, Scope};
use crate::model::Name;
use crate::plugins::{NodeQuery, PodContext, Reservations};

/// No more domains than this are tried pod by pod.
const MAX_CONFINEMENTS: usize = 256;

/// Members that no filter can tell apart.
pub struct Kind {
    pub pods: Vec<PodId>,
    pub need: Amounts,
    /// Its host ports or anti-affinity allow no second pod on a node.
    is_one_per_node: bool,
}

impl Kind {
    /// The most of its pods that this much room could hold.
    pub fn slots(&self, free: impl Fn(Resource) -> i64) -> usize {
        let most = if self.is_one_per_node { 1 } else { self.pods.len() as i64 };
        count_slots(&self.need, most, free) as usize
    }
}

/// How many pods with this need fit in what is `free`, up to `most`.
#[inline]
pub(super) fn count_slots(need: &Amounts, most: i64, free: impl Fn(Resource) -> i64) -> i64 {
    need.iter().fold(most, |slots, (resource, amount)| slots.min(free(resource).max(0) / amount))
}

/// A part of the cluster to which a required affinity confines some of the members.
pub struct Confinement {
    pub scope: Scope,
    /// No more of the gang's pods than this fit if it is chosen.
    pub slots: usize,
}

pub struct Members {
    /// The largest first.
    pub kinds: Vec<Kind>,
    /// The selectors that match any member.
    matched: HashSet<SelectorId>,
    /// A pod may have to start with others, or in their domain.
    has_structure: bool,
}

impl Members {
    /// Like pods are of one kind, whichever sub-groups they are in.
    pub fn of(cluster: &Cluster, unit: &Unit) -> Self {
        Self::new(cluster, unit, false)
    }

    pub fn by_sub_group(cluster: &Cluster, unit: &Unit) -> Self {
        Self::new(cluster, unit, true)
    }

    fn new(cluster: &Cluster, unit: &Unit, by_sub_group: bool) -> Self {
        let group = &cluster.groups[unit.group];
        let has_roles = !group.roles.is_empty();
        let mut numbers = HashMap::default();
        let mut kinds: Vec<Kind> = Vec::new();
        for &pod in unit.pods.iter().filter(|&&pod| !cluster.pods[pod].is_impossible()) {
            let entry = &cluster.pods[pod];
            let sub_group = entry.sub_group.filter(|_| by_sub_group);
            let key = (entry.shape, cluster.selectors_of(pod), has_roles.then(|| entry.role()), sub_group);
            let number = *numbers.entry(key).or_insert(kinds.len());
            if number == kinds.len() {
                let is_one_per_node = is_one_per_node(cluster, pod);
                kinds.push(Kind { pods: Vec::new(), need: cluster.need(pod).clone(), is_one_per_node });
            }
            kinds[number].pods.push(pod);
        }
        kinds.sort_by_cached_key(|kind| Reverse(cluster.size(&kind.need)));
        let matched = kinds.iter().flat_map(|kind| cluster.selectors_of(kind.pods[0])).copied().collect();
        Self { kinds, matched, has_structure: group.has_sub_groups() || group.has_hard_limit() }
    }

    /// Whether the place of one member can let this one in.
    pub fn relies_on_members(&self, cluster: &Cluster, pod: PodId) -> bool {
        selectors_relied_on(cluster, pod).any(|selector| self.matched.contains(&selector))
    }

    /// Whether putting each pod on any node that takes it places as many as could be placed.
    ///
    /// That holds for like pods, unless two rules count them in domains that may cross.
    pub fn need_no_search(&self, cluster: &Cluster) -> bool {
        self.kinds.is_empty() || (!self.has_structure && self.are_alike_under(cluster, 1))
    }

    /// Whether they are alike, and the place of one bears on no other node.
    pub fn are_independent(&self, cluster: &Cluster) -> bool {
        self.are_alike_under(cluster, 0)
    }

    /// Whether they are alike, and at most so many rules count them in domains.
    fn are_alike_under(&self, cluster: &Cluster, most_rules: usize) -> bool {
        let [kind] = &self.kinds[..] else { return false };
        let pod = kind.pods[0];
        let constraints = cluster.constraint_set(pod);
        let table = cluster.nodes.table();
        let spreads =
            constraints.spread.iter().filter(|(spread, selector)| spread.hard && self.matched.contains(selector));
        let repulsions = self_repelling_keys(cluster, pod).filter(|key| !table.topology(key).is_per_node());
        let has_affinity = constraints.affinity.is_some_and(|selector| self.matched.contains(&selector));
        !has_affinity
            && constraints.pvcs.is_empty()
            && !cluster.has_far_reaching_claims(pod)
            && spreads.count() + repulsions.count() <= most_rules
    }

    /// For each kind, the nodes of a scope that pass its node filters and could hold one of its pods, by name.
    pub fn nodes_with_slots(
        &self,
        cluster: &Cluster,
        index: &mut Index,
        scope: &Scope,
        slots_on: impl Fn(&Kind, NodeId) -> usize,
    ) -> Vec<Vec<NodeId>> {
        let of_kind = |kind: &Kind| {
            let pod = PodContext { cluster, id: kind.pods[0], reservations: Reservations::Ignore };
            let mut nodes = index.candidates(cluster, &NodeQuery::in_any_domain(pod), scope);
            nodes.retain(|&node| slots_on(kind, node) > 0);
            nodes
        };
        self.kinds.iter().map(of_kind).collect()
    }

    /// Whether those nodes would hold the gang's minimum if each kind had them to itself.
    pub fn have_slots_on(
        &self,
        cluster: &Cluster,
        unit: &Unit,
        nodes: &[Vec<NodeId>],
        slots_on: impl Fn(&Kind, NodeId) -> usize,
    ) -> bool {
        let slots = |(kind, nodes): (&Kind, &Vec<NodeId>)| nodes.iter().map(|&node| slots_on(kind, node)).sum();
        let slots: Vec<usize> = self.kinds.iter().zip(nodes).map(slots).collect();
        self.would_suffice(cluster, unit, &slots)
    }

    /// False if the nodes have too few slots for the gang's minimum, whichever pods end.
    pub fn have_slots_on_empty_nodes(&self, cluster: &Cluster, index: &mut Index, unit: &Unit) -> bool {
        let slots = |kind: &Kind| {
            let pod = PodContext { cluster, id: kind.pods[0], reservations: Reservations::Ignore };
            let mut slots = 0;
            for position in index.candidate_set(cluster, &NodeQuery::in_any_domain(pod)).nodes.ones() {
                let node = &cluster.nodes[cluster.nodes.table().id(NodeIndex::at(position))];
                slots += kind.slots(|resource| node.allocatable.get(resource));
                if slots >= kind.pods.len() {
                    break;
                }
            }
            slots
        };
        let slots: Vec<usize> = self.kinds.iter().map(slots).collect();
        self.would_suffice(cluster, unit, &slots)
    }

    /// Whether the gang would have its minimum if each kind could place so many pods.
    pub fn would_suffice(&self, cluster: &Cluster, unit: &Unit, slots: &[usize]) -> bool {
        let in_role = |name: &str| {
            let has_role = |&(kind, _): &(&Kind, &usize)| cluster.pods[kind.pods[0]].role() == name;
            self.kinds
                .iter()
                .zip(slots)
                .filter(has_role)
                .map(|(kind, &slots)| slots.min(kind.pods.len()))
                .sum::<usize>()
        };
        self.count_placeable(slots) >= unit.pods_lacking(cluster)
            && cluster.groups[unit.group].roles.iter().all(|role| in_role(&role.name) >= role.pods_lacking())
    }

    fn count_placeable(&self, slots: &[usize]) -> usize {
        self.kinds.iter().zip(slots).map(|(kind, &slots)| slots.min(kind.pods.len())).sum()
    }

    /// Whether a pod must share a domain with other members.
    pub fn is_confined(&self, cluster: &Cluster, pod: PodId) -> bool {
        let affinity =
            |pod: PodId| cluster.constraint_set(pod).affinity.filter(|selector| self.matched.contains(selector));
        let is_named_by =
            |kind: &Kind| affinity(kind.pods[0]).is_some_and(|selector| cluster.selectors_of(pod).contains(&selector));
        affinity(pod).is_some() || self.kinds.iter().any(is_named_by)
    }

    /// Each domain that the members' affinity for each other could settle on, the roomiest first.
    ///
    /// `slots_on` says how many pods of a kind a node could hold. The first of a domain's nodes breaks a tie.
    pub fn confinements(
        &self,
        cluster: &Cluster,
        unit: &Unit,
        candidates: &[Vec<NodeId>],
        slots_on: impl Fn(&Kind, NodeId) -> usize,
    ) -> Vec<Confinement> {
        let table = cluster.nodes.table();
        let firsts = || self.kinds.iter().map(|kind| kind.pods[0]);
        let names_a_member =
            |&pod: &PodId| cluster.constraint_set(pod).affinity.is_some_and(|each| self.matched.contains(&each));
        let terms = firsts().filter(names_a_member).flat_map(|pod| &cluster.pods[pod].spec.constraints.affinity);
        // The key with the most domains is the narrowest.
        let topologies = terms.map(|term| table.topology(&term.topology));
        let Some(topology) = topologies.max_by_key(|topology| topology.domains().len()) else { return Vec::new() };

        let mut slots_by_domain = vec![vec![0; self.kinds.len()]; topology.domains().len()];
        for (number, (kind, nodes)) in self.kinds.iter().zip(candidates).enumerate() {
            if !self.is_confined(cluster, kind.pods[0]) {
                for slots in &mut slots_by_domain {
                    slots[number] = kind.pods.len();
                }
                continue;
            }
            for &node in nodes {
                if let Some(domain) = topology.domain(table.index(node)) {
                    slots_by_domain[domain.get()][number] += slots_on(kind, node);
                }
            }
        }
        let mut domains: Vec<(&[NodeIndex], Vec<usize>)> = topology.domains().zip(slots_by_domain).collect();
        domains.sort_by_cached_key(|(_, slots)| {
            Reverse((self.would_suffice(cluster, unit, slots), self.count_placeable(slots)))
        });
        // One that is too small is kept only to say how near the gang comes.
        let sufficient = domains.iter().take_while(|(_, slots)| self.would_suffice(cluster, unit, slots)).count();
        domains.truncate(sufficient.clamp(1, MAX_CONFINEMENTS));
        let confinement = |(nodes, slots): (&[NodeIndex], Vec<usize>)| Confinement {
            scope: Scope::of(cluster, nodes.iter().copied()),
            slots: self.count_placeable(&slots),
        };
        domains.into_iter().map(confinement).collect()
    }
}

/// The selectors of a pod's hard spread constraints and of its required affinity.
pub fn selectors_relied_on(cluster: &Cluster, pod: PodId) -> impl Iterator<Item = SelectorId> {
    let constraints = cluster.constraint_set(pod);
    let hard_spreads = constraints.spread.iter().filter(|(spread, _)| spread.hard);
    hard_spreads.map(|&(_, selector)| selector).chain(constraints.affinity)
}

/// The topology keys of a pod's required anti-affinity terms that match the pod itself.
fn self_repelling_keys(cluster: &Cluster, pod: PodId) -> impl Iterator<Item = &Name> {
    let terms = cluster.constraint_set(pod).terms.iter().map(|&term| &cluster.selector_index.terms[term]);
    let required = terms.filter(move |term| term.weight.is_none() && cluster.policy.filters.pod_affinity);
    required.filter(move |term| cluster.selectors_of(pod).contains(&term.selector)).map(|term| &term.topology)
}

/// Whether a pod's host ports or anti-affinity allow no second like it on a node.
pub(super) fn is_one_per_node(cluster: &Cluster, pod: PodId) -> bool {
    let has_ports = cluster.policy.filters.ports && !cluster.pods[pod].spec.constraints.ports.is_empty();
    has_ports || self_repelling_keys(cluster, pod).any(|key| cluster.nodes.table().topology(key).labels_every_node())
}
