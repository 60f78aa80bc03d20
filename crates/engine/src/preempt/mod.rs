//! Who must go so that a unit can start, or a queue keep its limit.
//!
//! `rights` says whose pods a unit may take, `shortfall` what a node lacks, `bundle` what can go as one, and `cover`
//! which set of bundles makes up the lack at the least cost. `select_victims` runs that over the nodes that pass the `victim_bound`. Here it is repeated for
//! each pod of a gang, and then every victim that proves needless is put back. `enforce` carries out the result.

mod bundle;
mod cover;
mod enforce;
mod hunt;
mod quota;
mod rights;
mod shortfall;
mod sieve;
mod timeout;

pub use sieve::VictimBound;

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use self::bundle::Victims;
use self::rights::Rights;
use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::PodStatus;
use crate::cycle::{Placement, Unit};
use crate::model::Reclaim;
use crate::report::{Eviction, EvictionReason};

/// To see whether a gang can do without a victim, it is placed afresh. Past this many placements in all, its pods are
/// only tried on the nodes that they had.
const MAX_REPLACEMENTS: usize = 100_000;

/// A way for a unit to start. Nothing of it has been done.
#[derive(Default)]
pub struct Plan {
    pub placements: Vec<Placement>,
    pub victims: Vec<(PodId, Eviction)>,
    /// Nominated pods of lower priority that lose their room.
    pub displaced: Vec<PodId>,
    /// Those, and the ones that keep theirs but were fitted in after the unit.
    pub outranked: Vec<Placement>,
}

impl Engine {
    /// `outranked` are the nominations that yield to the unit.
    pub(crate) fn plan_eviction(&mut self, unit: &Unit, outranked: &[Placement]) -> Option<Plan> {
        // Working out its rights visits every queue, so what is known of its like comes first.
        let signature = self.signature(unit);
        if self.memos.no_victims.contains(&signature) {
            return None;
        }
        let rights = self.rights(unit).ok()?;
        // Like units may belong to different users and applications, so this is no failure to remember.
        self.cluster.over_own_limits(unit.group, &unit.need).is_none().then_some(())?;
        if outranked.is_empty() && !rights.reach_anyone(&self.cluster) {
            self.memos.no_victims.insert(signature);
            return None;
        }
        let mark = self.cluster.mark();
        self.lift(outranked);
        self.lift_leaving();
        let found = self.find_victims(unit, &rights);
        let displaced = if found.is_some() { self.reseat(outranked) } else { Vec::new() };
        self.cluster.roll_back(mark);
        if unit.is_gang {
            // The sieve may have seen a gang without the pods that have just been given back to it.
            self.victim_bound.forget_gangs();
        }

        let Some((placements, victims)) = found else {
            self.memos.no_victims.insert(signature);
            return None;
        };
        // Rights are judged on the first choice, so a gang that needs other pods must earn them with those.
        let seated: HashSet<PodId> = placements.iter().map(|&(pod, _)| pod).collect();
        if placements.len() < unit.pods.len() && seated != unit.first_choice.iter().copied().collect() {
            let pods: Vec<PodId> = placements.iter().map(|&(pod, _)| pod).collect();
            let exact = Unit::new(&self.cluster, unit.group, &pods);
            let outranked = self.outranked_by(&exact);
            return self.plan_eviction(&exact, &outranked);
        }
        let evictions = victims.iter().flat_map(|victims| victims.pods.iter().map(move |&pod| (pod, victims.whole)));
        let victims =
            evictions.map(|(pod, whole)| (pod, self.eviction_for(unit, &rights, &placements, pod, whole))).collect();
        Some(Plan { placements, victims, displaced, outranked: outranked.to_vec() })
    }

    /// On success it leaves the trial with the unit seated and the victims gone.
    fn find_victims(&mut self, unit: &Unit, rights: &Rights) -> Option<(Vec<Placement>, Vec<Victims>)> {
        self.stats.victim_searches += 1;
        let mut all: Vec<Victims> = Vec::new();
        let seated = self.fill(unit, &mut |engine, pod| {
            // A gang that failed and is being tried in another order has had its victims back.
            if all.last().is_some_and(|last| !last.are_gone(&engine.cluster)) {
                all.clear();
            }
            if engine.seat(pod, PodStatus::Nominated) {
                return true;
            }
            let Some((node, found)) = engine.select_victims(pod, rights) else { return false };
            found.into_iter().for_each(|victims| victims.join(&mut engine.cluster, &mut all));
            engine.cluster.set_status(pod, PodStatus::Nominated(node));
            true
        })?;
        all.retain(|victims| victims.are_gone(&self.cluster));
        let mut placements = self.seats_of(&seated);
        // A later victim may have been what an earlier pod's affinity or spread relied on.
        self.seat_again(unit, &mut placements, false).then_some(())?;

        all.sort_by_cached_key(|victims| Reverse(victims.cost(&self.cluster)));
        // A victim's return can give a partner or raise a spread's minimum, and so make needless one that was kept.
        let is_sociable = unit.relies_on_others(&self.cluster);
        while self.spare_needless(unit, &mut placements, &mut all) && is_sociable {}
        all.reverse();
        Some((placements, all))
    }

    /// Puts back, in order, each victim that the unit can do without. Returns whether there was any.
    fn spare_needless(&mut self, unit: &Unit, placements: &mut Vec<Placement>, all: &mut Vec<Victims>) -> bool {
        let (before, afresh) = (all.len(), unit.is_gang && all.len() * placements.len() <= MAX_REPLACEMENTS);
        let mut asked: HashMap<NodeId, Amounts> = HashMap::default();
        placements.iter().for_each(|&(pod, node)| asked.entry(node).or_default().add_all(self.cluster.need(pod)));
        all.retain(|victims| {
            let mark = self.cluster.mark();
            victims.put_back(&mut self.cluster);
            let crowds_out = !afresh && (self.overfills(victims, &asked) || self.lacks_quota(placements));
            let needed = crowds_out || !self.seat_again(unit, placements, afresh);
            if needed {
                self.cluster.roll_back(mark);
            }
            needed
        });
        all.len() < before
    }

    /// Whether victims that have been put back leave a node short of something that is `asked` of it.
    fn overfills(&self, victims: &Victims, asked: &HashMap<NodeId, Amounts>) -> bool {
        victims.pods.iter().filter_map(|&pod| self.cluster.pods[pod].status.node()).any(|node| {
            let is_short = |(resource, _)| self.cluster.nodes[node].free(resource) < 0;
            asked.get(&node).is_some_and(|need| need.iter().any(is_short))
        })
    }

    /// Whether the last of a unit's pods is past a limit, with the others seated.
    fn lacks_quota(&mut self, placements: &[Placement]) -> bool {
        let Some(&(last, _)) = placements.last() else { return false };
        let mark = self.cluster.mark();
        self.cluster.set_status(last, PodStatus::Lifted);
        let lacks = !self.may_grow(last);
        self.cluster.roll_back(mark);
        lacks
    }

    /// Takes the unit off its nodes and puts it back, on the same ones or else, if `afresh`, on any.
    fn seat_again(&mut self, unit: &Unit, placements: &mut Vec<Placement>, afresh: bool) -> bool {
        placements.iter().for_each(|&(pod, _)| self.cluster.set_status(pod, PodStatus::Waiting));
        let mark = self.cluster.mark();
        if placements.iter().all(|&seat| self.may_grow(seat.0) && self.reseat(&[seat]).is_empty()) {
            return true;
        }
        self.cluster.roll_back(mark);
        let seated =
            if afresh { self.fill(unit, &mut |engine, pod| engine.seat(pod, PodStatus::Nominated)) } else { None };
        seated.map(|pods| *placements = self.seats_of(&pods)).is_some()
    }

    fn eviction_for(
        &self,
        unit: &Unit,
        rights: &Rights,
        placements: &[Placement],
        victim: PodId,
        whole: bool,
    ) -> Eviction {
        let cluster = &self.cluster;
        let resident = cluster.resident(victim);
        let on_its_node = placements.iter().find(|&&(_, node)| cluster.pods[victim].status.node() == Some(node));
        let preemptor = on_its_node.or(placements.first()).map_or(victim, |&(pod, _)| pod);
        let (name, queue) = (&cluster.pods[preemptor].spec.key, &cluster.queues[unit.queue].spec.name);
        let theirs = resident.queue.map_or("", |queue| &cluster.queues[queue].spec.name);
        let reason = rights.reason(resident.queue);
        let mut message = match reason {
            EvictionReason::RequiredNode => format!("DaemonSet pod {name} can run on no other node"),
            EvictionReason::Reclaim => {
                let measure =
                    if cluster.policy.eviction.reclaim == Some(Reclaim::Share) { "share" } else { "guarantee" };
                format!(
                    "reclaimed for {name}: queue {theirs} is above its {measure}, and queue {queue} stays within its own"
                )
            }
            _ => {
                let own = |pod: PodId| {
                    if resident.group == Some(unit.group) {
                        cluster.pods[pod].own_priority()
                    } else {
                        cluster.priority(pod)
                    }
                };
                format!("preempted by {name} in queue {queue}: priority {} is above {}", own(preemptor), own(victim))
            }
        };
        if let Some((_, gang)) = cluster.group_of(victim).filter(|_| whole) {
            message += &format!("; gang {} goes whole", gang.key);
        }
        self.eviction(victim, reason, Some(preemptor), message)
    }

    pub(crate) fn eviction(
        &self,
        victim: PodId,
        reason: EvictionReason,
        for_pod: Option<PodId>,
        message: String,
    ) -> Eviction {
        let (pod, cluster) = (&self.cluster.pods[victim], &self.cluster);
        Eviction {
            pod: pod.spec.key.clone(),
            uid: pod.spec.uid.clone(),
            node: pod.status.node().map(|node| cluster.nodes[node].spec.name.clone()).unwrap_or_default(),
            reason,
            for_pod: for_pod.map(|preemptor| cluster.pods[preemptor].spec.key.clone()),
            message,
        }
    }
}
