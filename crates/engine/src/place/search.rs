//! The search for a gang whose pods did not fit when each took its best node.
//!
//! It counts first, which dismisses most gangs that cannot fit. Then it tries each domain that an affinity among the
//! members could settle on. Last it backtracks over members and nodes, until it has tried all or spent its work.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::devices::place_beside_members;
use super::members::{Kind, Members};
use super::{Attempt, Detail, Failure, Placer, PodList, Unit, fill};
use crate::amounts::Resource;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Closeness, Cluster, Counted, Txn};
use crate::plugins::{PodContext, PreparedPod};
use crate::queue::limits;

/// How much work one search may do, in checks of a node. That is some milliseconds.
const BUDGET: u64 = 300_000;
/// Placing a pod and taking it off again costs about as much as this many checks.
pub const COST_OF_A_MOVE: u64 = 12;
/// This many counts of slots are charged as one check.
const COUNTS_PER_CHECK: u64 = 4;
/// Each pod is a level of recursion, so a larger gang is not backtracked over.
const MAX_DEPTH: usize = 512;
/// Each kind costs a pass over the nodes, so for more kinds and nodes than this there is no search.
const MAX_KINDS_TIMES_NODES: usize = 2_000_000;

impl Placer {
    pub(super) fn search(
        &mut self,
        txn: &mut Txn,
        unit: &Unit,
        attempt: &Attempt,
        failure: &mut Failure,
    ) -> Option<PodList> {
        let members = Members::by_sub_group(txn, unit);
        if members.need_no_search(txn) || !self.has_a_node_for_enough(txn, unit, &members, attempt) {
            return None;
        }
        let least_need = unit.least_need(txn);
        if !attempt.ignores_limits && !limits::may_grow(txn, unit.request_for(&least_need)) {
            return None;
        }
        let counting_work = members.kinds.len() * attempt.scope.count(txn);
        if counting_work > MAX_KINDS_TIMES_NODES {
            failure.gave_up = true;
            return None;
        }
        self.search_work += counting_work as u64 / COUNTS_PER_CHECK;

        let slots_on = |kind: &Kind, node: NodeId| kind.slots(|resource| txn.nodes[node].free(resource));
        let mut nodes = members.nodes_with_slots(txn, &mut self.index, &attempt.scope, slots_on);
        for (kind, nodes) in members.kinds.iter().zip(&mut nodes) {
            let pod =
                PreparedPod::new(PodContext { cluster: txn, id: kind.pods[0], reservations: attempt.reservations });
            nodes.retain(|&node| !pod.is_repelled_from(txn.nodes.table().index(node)));
        }
        let has_slots = members.have_slots_on(txn, unit, &nodes, slots_on);
        let confinements = members.confinements(txn, unit, &nodes, slots_on);
        let mut is_confined_to_too_little = !confinements.is_empty();
        let budget_end = self.search_work + BUDGET;
        for confinement in confinements {
            let could_suffice = confinement.slots >= unit.pods_lacking(txn);
            is_confined_to_too_little &= !could_suffice;
            if self.search_work > budget_end || (!could_suffice && attempt.detail == Detail::None) {
                break;
            }
            let confined = Attempt { scope: attempt.scope.and(&confinement.scope), ..attempt.clone() };
            let placed = fill(txn, unit, |txn, pod| {
                self.search_work += COST_OF_A_MOVE;
                let attempt = if members.is_confined(txn, pod) { &confined } else { attempt };
                self.place_member(txn, unit, pod, attempt, failure)
            });
            if placed.is_some() {
                return placed;
            }
        }
        // Unlike members may settle on several domains, each with a partner of its own, and so may any with partners that run.
        let must_share_a_domain = members.kinds.len() == 1 && has_no_partner(txn, members.kinds[0].pods[0]);
        if !has_slots || (is_confined_to_too_little && must_share_a_domain) {
            return None;
        }

        let mut search = Backtracking::new(txn, unit, &members, nodes, attempt)?;
        let outcome = if unit.pods_lacking(txn) > MAX_DEPTH { Outcome::GaveUp } else { search.extend(txn, 0, 0, 0) };
        self.search_work += search.work;
        failure.gave_up = outcome == Outcome::GaveUp;
        (outcome == Outcome::Found).then_some(search.placed)
    }

    /// In a full cluster the index shows at once that some kind has no node at all.
    fn has_a_node_for_enough(&mut self, cluster: &Cluster, unit: &Unit, members: &Members, attempt: &Attempt) -> bool {
        let slots = |kind: &Kind| {
            let pod = kind.pods[0];
            // A member that takes an idle GPU frees the CPU that was kept for it.
            let may_gain_a_node =
                members.relies_on_members(cluster, pod) || !cluster.policy.filters.headroom.is_empty();
            if may_gain_a_node || self.best_placement(cluster, pod, attempt).is_some() { kind.pods.len() } else { 0 }
        };
        let slots: Vec<usize> = members.kinds.iter().map(slots).collect();
        members.would_suffice(cluster, unit, &slots)
    }
}

fn has_no_partner(cluster: &Cluster, pod: PodId) -> bool {
    let affinity = cluster.constraint_set(pod).affinity;
    affinity.is_none_or(|selector| cluster.selector_index.tally(Counted::Living(selector)).is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Found,
    NoWay,
    GaveUp,
}

/// One kind's part in the search.
struct Level<'a> {
    kind: &'a Kind,
    placed: usize,
    /// The nodes that had room for it at the start, the tightest first.
    nodes: Vec<NodeId>,
    /// How many of its pods the nodes from each position on could hold then.
    slots_from: Vec<usize>,
}

struct Backtracking<'a> {
    unit: &'a Unit<'a>,
    attempt: &'a Attempt,
    /// Those with the fewest nodes to spare first.
    levels: Vec<Level<'a>>,
    /// Where a member can let another in, the order of the placements matters, and every order is tried.
    order_matters: bool,
    /// The hashes of the sets of placements that have been tried, in any order.
    tried: HashSet<u64>,
    /// Where members need only amounts: the kinds that each node is open to. Nodes that agree in that, in their free
    /// room and in the domains of their hard limits are interchangeable.
    open_to: Option<HashMap<NodeId, SmallVec<[usize; 4]>>>,
    hard_limits: Vec<Arc<Closeness>>,
    resources: Vec<Resource>,
    placed: PodList,
    work: u64,
}

impl<'a> Backtracking<'a> {
    /// `None` if the nodes have too little room in all.
    fn new(
        cluster: &Cluster,
        unit: &'a Unit,
        members: &'a Members,
        nodes: Vec<Vec<NodeId>>,
        attempt: &'a Attempt,
    ) -> Option<Self> {
        let mut levels: Vec<Level> =
            members.kinds.iter().zip(nodes).map(|(kind, nodes)| Level::new(cluster, kind, nodes)).collect();
        let mut open_to: HashMap<NodeId, SmallVec<[usize; 4]>> = HashMap::default();
        for (number, level) in levels.iter().enumerate() {
            for &node in &level.nodes {
                open_to.entry(node).or_default().push(number);
            }
        }
        let free = |resource| {
            open_to.keys().map(|&node| cluster.nodes[node].free(resource).max(0)).fold(0, i64::saturating_add)
        };
        let has_room = unit.least_need(cluster).iter().all(|(resource, amount)| amount <= free(resource));
        if !has_room {
            return None;
        }

        levels.sort_by_key(|level| level.nodes.len());
        let firsts = || levels.iter().map(|level| level.kind.pods[0]);
        let has_filters = |pod| super::has_filters(cluster, pod, attempt.reservations);
        let has_node_group_limits = !cluster.queues[unit.queue].node_group_limits.is_empty();
        // Each takes the smallest volume that suits it, which may be the only one that suits another.
        let vie_for_volumes = firsts()
            .any(|pod| cluster.constraint_set(pod).pvcs.iter().any(|pvc| cluster.storage.is_pending(pvc)))
            && !cluster.storage.free_volumes.is_empty();
        let requests = cluster.groups[unit.group].requests();
        Some(Self {
            unit,
            attempt,
            order_matters: firsts().any(|pod| members.relies_on_members(cluster, pod))
                || vie_for_volumes
                || (levels.len() > 1 && firsts().any(|pod| cluster.has_far_reaching_claims(pod)))
                || !cluster.policy.filters.headroom.is_empty(),
            tried: HashSet::default(),
            open_to: (!has_node_group_limits && !firsts().any(has_filters)).then_some(open_to),
            hard_limits: requests.filter(|each| each.required.is_some()).map(|each| cluster.closeness(each)).collect(),
            resources: cluster.total_need(unit.pods).iter().map(|(resource, _)| resource).collect(),
            levels,
            placed: PodList::new(),
            work: 0,
        })
    }

    /// Places one more pod in every way, and goes on from each. `hash` stands for the placements so far.
    ///
    /// Where order does not matter, the kinds are placed one after another, and like pods in the order of their nodes.
    /// So the next pod is of `first_level` and on a node from `first_position` on, or else of a later level.
    fn extend(&mut self, txn: &mut Txn, first_level: usize, first_position: usize, hash: u64) -> Outcome {
        if self.unit.is_whole(txn) {
            return Outcome::Found;
        }
        for level in first_level..self.levels.len() {
            let position = if level == first_level { first_position } else { 0 };
            if !self.order_matters && !self.could_suffice(txn, level, position) {
                break;
            }
            let outcome = self.try_level(txn, level, position, hash);
            if outcome != Outcome::NoWay {
                return outcome;
            }
        }
        Outcome::NoWay
    }

    fn try_level(&mut self, txn: &mut Txn, level: usize, first_position: usize, hash: u64) -> Outcome {
        let Some(pod) = self.next_pod(txn, level) else { return Outcome::NoWay };
        let prepared = PreparedPod::new(PodContext { cluster: txn, id: pod, reservations: self.attempt.reservations });
        self.work += COST_OF_A_MOVE + prepared.counters.occupied_nodes() as u64;
        let has_devices = txn.shape(pod).devices.is_some();
        let mut tried_nodes = HashSet::default();
        for position in first_position..self.levels[level].nodes.len() {
            self.work += 1;
            if self.work > BUDGET {
                return Outcome::GaveUp;
            }
            let node = self.levels[level].nodes[position];
            let index = txn.nodes.table().index(node);
            let is_in_its_domain = prepared.node_query.domain_limits.iter().all(|limit| limit.allows(index));
            let has_room = is_in_its_domain && prepared.has_room(txn, index, &txn.nodes[node]);
            let may_share_out_anew = has_devices && is_in_its_domain && txn.nodes[node].has_room(&prepared.need);
            if may_share_out_anew {
                self.work += COST_OF_A_MOVE;
            }
            if !(has_room || may_share_out_anew) || !prepared.passes_counters(txn, index) {
                continue;
            }
            if !self.order_matters && !self.could_suffice(txn, level, position) {
                break;
            }
            let next_hash = hash.wrapping_add(self.tried.hasher().hash_one((level, node)));
            let is_new = self.node_signature(txn, node).is_none_or(|signature| tried_nodes.insert(signature));
            if !is_new || (self.order_matters && !self.tried.insert(next_hash)) {
                continue;
            }

            let mut trial = txn.nested();
            if has_room {
                trial.place(pod, prepared.placement(&trial, index));
            } else if !place_beside_members(&mut trial, self.unit, pod, node, self.attempt) {
                continue;
            }
            self.work += COST_OF_A_MOVE;
            self.placed.push(pod);
            self.levels[level].placed += 1;
            let outcome = if self.order_matters {
                self.extend(&mut trial, 0, 0, next_hash)
            } else {
                self.extend(&mut trial, level, position, next_hash)
            };
            match outcome {
                Outcome::Found => trial.commit(),
                Outcome::GaveUp => {}
                Outcome::NoWay => {
                    self.placed.pop();
                    self.levels[level].placed -= 1;
                    continue;
                }
            }
            return outcome;
        }
        Outcome::NoWay
    }

    /// A level's next pod, if it would bring the gang nearer to its minimum or be a partner, and its limits allow it.
    fn next_pod(&self, cluster: &Cluster, level: usize) -> Option<PodId> {
        let Level { kind, placed, .. } = &self.levels[level];
        let pod = *kind.pods.get(*placed)?;
        let group = &cluster.groups[self.unit.group];
        let is_partner = |level: &Level| {
            let affinity = cluster.constraint_set(level.kind.pods[0]).affinity;
            affinity.is_some_and(|selector| cluster.selectors_of(pod).contains(&selector))
        };
        let is_wanted = group.has_sub_groups()
            || group.role_lacks_pods(cluster.pods[pod].role())
            || group.pods_lacking() > group.pods_lacking_in_roles()
            || self.levels.iter().any(is_partner);
        (is_wanted && (self.attempt.ignores_limits || limits::may_add_pod(cluster, pod))).then_some(pod)
    }

    /// Whether the pods and nodes from this point on could still make up the minimum.
    fn could_suffice(&mut self, cluster: &Cluster, level: usize, position: usize) -> bool {
        let placeable =
            |level: &Level, position: usize| (level.kind.pods.len() - level.placed).min(level.slots_from[position]);
        let later = &self.levels[level + 1..];
        self.work += later.len() as u64 / COUNTS_PER_CHECK;
        let total =
            placeable(&self.levels[level], position) + later.iter().map(|level| placeable(level, 0)).sum::<usize>();
        total >= self.unit.pods_lacking(cluster)
    }

    /// Equal for nodes that are interchangeable, where that can be told.
    fn node_signature(&self, cluster: &Cluster, node: NodeId) -> Option<u64> {
        let open_to = self.open_to.as_ref()?.get(&node)?;
        let free: SmallVec<[i64; 4]> =
            self.resources.iter().map(|&resource| cluster.nodes[node].free(resource)).collect();
        let index = cluster.nodes.table().index(node);
        let fabrics = self.hard_limits.iter().flat_map(|closeness| &closeness.fabrics);
        let domains: SmallVec<[_; 2]> = fabrics.map(|fabric| fabric.widest_around(fabric.tree.leaf(index))).collect();
        Some(self.tried.hasher().hash_one((open_to, free, domains)))
    }
}

impl<'a> Level<'a> {
    fn new(cluster: &Cluster, kind: &'a Kind, mut nodes: Vec<NodeId>) -> Self {
        nodes.sort_by_cached_key(|&node| {
            let free = kind.need.iter().map(|(resource, _)| (resource, cluster.nodes[node].free(resource)));
            cluster.size(&free.collect())
        });
        let mut slots_from = vec![0; nodes.len() + 1];
        for (position, &node) in nodes.iter().enumerate().rev() {
            slots_from[position] = slots_from[position + 1] + kind.slots(|resource| cluster.nodes[node].free(resource));
        }
        Self { kind, placed: 0, nodes, slots_from }
    }
}
