//! ResourceClaims. Which allocations count follows from the claims' objects and from where their pods are.

use std::sync::Arc;

use berth_devices::Affected;
use foldhash::HashSet;
use smallvec::SmallVec;

use super::demand::refers_to;
use super::{Devices, Payment, charge_of};
use crate::arena::{ClaimId, NodeId, PodId};
use crate::cluster::{Cluster, PodStatus};
use crate::model::devices::{Allocated, Ask, Grant, ResourceClaim};
use crate::model::{Key, Name, Reference, Resources};

/// As the API server has it.
const MAX_RESERVATIONS: usize = 256;

#[derive(Clone, Default)]
pub struct ClaimEntry {
    pub key: Key,
    pub stored: Option<ResourceClaim>,
    /// The pods that name it.
    pub(super) users: Vec<PodId>,
    /// Those of them that are on nodes.
    holders: Vec<Holder>,
    /// The pods that have gone while it was allocated for them.
    departed: Vec<Reference>,
    in_flight: Vec<Arc<Allocated>>,
    /// The allocations whose devices are taken, the one that a new pod would share first. There can be a second while
    /// a nominated pod has been promised a fresh one.
    counted: SmallVec<[Arc<Allocated>; 1]>,
    pub(super) payment: Option<Payment>,
}

#[derive(Clone)]
struct Holder {
    pod: PodId,
    /// Among the pod's claims.
    position: usize,
    /// What its placement gave it. A pod that another scheduler has bound has none.
    assigned: Option<Arc<Allocated>>,
}

/// What becomes of the allocation that the cluster shows.
#[derive(PartialEq, Eq)]
enum Fate {
    Kept,
    /// All its pods have gone, so it is about to be deallocated.
    Draining,
    /// A trial has taken the last of them away.
    Released,
}

impl ClaimEntry {
    /// What a pod that is placed now would share.
    pub fn allocation(&self) -> Option<&Arc<Allocated>> {
        self.counted.first()
    }

    pub fn stored_allocation(&self) -> Option<&Arc<Allocated>> {
        self.stored.as_ref()?.allocation.as_ref()
    }

    /// A queue pays for it already, or it has a pod that uses no quota.
    pub fn is_in_use(&self) -> bool {
        !self.holders.is_empty()
    }

    pub fn is_shared(&self) -> bool {
        self.users.len() > 1
    }

    fn is_unused(&self) -> bool {
        self.stored.is_none() && self.users.is_empty() && self.in_flight.is_empty()
    }
}

impl Devices {
    pub fn claim(&self, key: &Key) -> Option<&ClaimEntry> {
        self.claim_ids.get(key).map(|&id| &self.claims[id])
    }

    /// In the order of its shape's.
    pub fn claims_of(&self, pod: PodId) -> impl Iterator<Item = &ClaimEntry> {
        self.claims_of_pods.get(&pod).into_iter().flatten().map(|&id| &self.claims[id])
    }

    /// The other pods on nodes that have one of this pod's claims.
    pub fn sharers_with(&self, pod: PodId) -> impl Iterator<Item = PodId> {
        let holders = self.claims_of(pod).flat_map(|claim| &claim.holders);
        holders.map(|holder| holder.pod).filter(move |&other| other != pod)
    }

    /// Each claim of a pod that is on a node, with the devices that it has by that claim.
    pub fn allocations_of(&self, pod: PodId) -> impl Iterator<Item = (&ClaimEntry, &Arc<Allocated>)> {
        self.claims_of(pod).filter_map(move |claim| {
            let holder = claim.holders.iter().find(|holder| holder.pod == pod)?;
            Some((claim, holder.assigned.as_ref().or(claim.stored_allocation())?))
        })
    }

    /// The class that a grant was asked of. One for an extended resource has the resource's name as its request's.
    pub fn class_of<'a>(&'a self, claim: &'a ClaimEntry, grant: &Grant) -> Option<&'a Name> {
        let ask = claim.stored.as_ref().and_then(|stored| stored.spec.ask(&grant.request));
        ask.map(|ask| &ask.class).or_else(|| self.class_serving(&grant.request))
    }

    /// What a queue pays for an allocation.
    pub fn charge(&self, claim: &ClaimEntry, allocation: &Allocated) -> Resources {
        let mut total = Resources::default();
        for grant in &allocation.grants {
            if let Some(ask) = claim.stored.as_ref().and_then(|stored| stored.spec.ask(&grant.request)) {
                total.add(&charge_of(ask, 1), 1);
            } else if let Some(class) = self.class_serving(&grant.request) {
                total.add(&charge_of(&Ask { class: class.clone(), ..Ask::default() }, 1), 1);
            }
        }
        total
    }

    fn find_or_add_claim(&mut self, key: &Key) -> ClaimId {
        if let Some(&id) = self.claim_ids.get(key) {
            return id;
        }
        let id = self.claims.insert(ClaimEntry { key: key.clone(), ..ClaimEntry::default() });
        self.claim_ids.insert(key.clone(), id);
        id
    }
}

impl Cluster {
    pub(super) fn put_claim(&mut self, key: &Key, claim: Option<ResourceClaim>) {
        if self.devices.claim(key).and_then(|entry| entry.stored.as_ref()) == claim.as_ref() {
            return;
        }
        let devices = &mut self.devices;
        let id = devices.find_or_add_claim(key);
        let entry = &mut devices.claims[id];
        let is_another = entry.stored.as_ref().is_some_and(|old| claim.as_ref().is_none_or(|new| new.spec != old.spec));
        devices.terms_version += u64::from(is_another && entry.is_in_use());
        let reserved_for = claim.as_ref().map_or(&[][..], |claim| &claim.reserved_for);
        entry
            .departed
            .retain(|pod| reserved_for.iter().any(|reserved| reserved.key == pod.key && reserved.uid == pod.uid));
        entry.stored = claim;
        devices.outdated_pods.extend(&entry.users);
        self.settle_claim(id);
    }

    pub(super) fn count_in_flight(&mut self, key: &Key, allocation: Arc<Allocated>, sign: i32) {
        let id = self.devices.find_or_add_claim(key);
        let in_flight = &mut self.devices.claims[id].in_flight;
        if sign > 0 {
            in_flight.push(allocation);
        } else if let Some(position) = in_flight.iter().position(|each| *each == allocation) {
            in_flight.remove(position);
        }
        self.settle_claim(id);
    }

    /// Makes a pod a user of the claims that its object names, and of no others. It must be out of every account.
    #[inline]
    pub(in crate::cluster) fn link_claims(&mut self, pod: PodId) {
        if self.shape(pod).devices.is_some() || !self.devices.claims_of_pods.is_empty() {
            let keys = self.devices.claim_keys(&self.pods[pod].spec);
            let claims = keys.iter().map(|(key, _)| self.devices.find_or_add_claim(key)).collect();
            self.set_claims(pod, claims);
        }
    }

    /// For a pod that has gone, and is out of every account.
    #[inline]
    pub(in crate::cluster) fn unlink_claims(&mut self, id: PodId) {
        if self.shape(id).devices.is_none() {
            return;
        }
        let pod = &self.pods[id];
        for &claim in self.devices.claims_of_pods.get(&id).into_iter().flatten() {
            let entry = &mut self.devices.claims[claim];
            let Some(stored) = entry.stored.as_ref().filter(|stored| stored.allocation.is_some()) else { continue };
            let ran = pod.spec.node.is_some() && pod.status() != PodStatus::Ended;
            let reservation = stored.reserved_for.iter().find(|reserved| refers_to(reserved, &pod.spec)).cloned();
            if let Some(reservation) = reservation {
                entry.departed.push(reservation);
            } else if ran {
                entry.departed.push(Reference { key: pod.spec.key.clone(), uid: pod.spec.uid.clone() });
            }
        }
        self.set_claims(id, SmallVec::new());
        self.devices.outdated_pods.retain(|&pod| pod != id);
    }

    fn set_claims(&mut self, pod: PodId, claims: SmallVec<[ClaimId; 2]>) {
        let devices = &mut self.devices;
        let old = devices.claims_of_pods.remove(&pod).unwrap_or_default();
        // Another user's shape depends on whether it is the only one.
        for &id in claims.iter().filter(|id| !old.contains(id)) {
            let users = &mut devices.claims[id].users;
            devices.outdated_pods.extend(users.first().filter(|_| users.len() == 1));
            users.push(pod);
        }
        let dropped: SmallVec<[ClaimId; 2]> = old.into_iter().filter(|id| !claims.contains(id)).collect();
        for &id in &dropped {
            let users = &mut devices.claims[id].users;
            users.retain(|&user| user != pod);
            devices.outdated_pods.extend(users.first().filter(|_| users.len() == 1));
        }
        if !claims.is_empty() {
            devices.claims_of_pods.insert(pod, claims.clone());
            self.recount_devices_for(pod);
        }
        for id in claims.into_iter().chain(dropped) {
            self.settle_claim(id);
        }
    }

    /// For a pod that comes to a node with a `sign` of 1, or leaves it with -1.
    pub(in crate::cluster) fn count_claims(&mut self, pod: PodId, sign: i32) {
        let claims = self.devices.claims_of_pods.get(&pod).cloned().unwrap_or_default();
        for (position, id) in claims.into_iter().enumerate() {
            let holders = &mut self.devices.claims[id].holders;
            if sign > 0 {
                let assigned = self.pods[pod].assigned.as_ref().and_then(|it| it.devices.claims.get(position)?.clone());
                holders.push(Holder { pod, position, assigned });
            } else {
                holders.retain(|holder| holder.pod != pod);
            }
            self.settle_claim(id);
        }
    }

    /// Has the claims that are about to be deallocated count as if they were, or no longer. Returns how it was before.
    pub(in crate::cluster) fn set_draining_over(&mut self, is_over: bool) -> bool {
        let before = std::mem::replace(&mut self.devices.is_draining_over, is_over);
        if before != is_over && !self.options.skip_delays {
            for id in self.devices.draining.iter().copied().collect::<Vec<_>>() {
                self.settle_claim(id);
            }
        }
        before
    }

    /// Brings the inventory and the accounts in step with one claim.
    fn settle_claim(&mut self, id: ClaimId) {
        let entry = &self.devices.claims[id];
        let fate = entry.stored_allocation().map(|stored| self.fate_of(entry, stored));
        let is_draining = fate == Some(Fate::Draining);
        let is_kept =
            fate == Some(Fate::Kept) || (is_draining && !self.devices.is_draining_over && !self.options.skip_delays);
        let of_holders = entry.holders.iter().filter_map(|holder| holder.assigned.as_ref());
        let mut wanted: SmallVec<[Arc<Allocated>; 1]> = SmallVec::new();
        for allocation in
            entry.stored_allocation().filter(|_| is_kept).into_iter().chain(of_holders).chain(&entry.in_flight)
        {
            if !has(&wanted, allocation) {
                wanted.push(allocation.clone());
            }
        }

        let devices = &mut self.devices;
        let old = std::mem::replace(&mut devices.claims[id].counted, wanted.clone());
        let mut affected = Affected::none();
        for allocation in old.iter().filter(|each| !has(&wanted, each)) {
            affected.add(&devices.inventory.count(&allocation.grants, -1));
            devices.releases += 1;
        }
        for allocation in wanted.iter().filter(|each| !has(&old, each)) {
            affected.add(&devices.inventory.count(&allocation.grants, 1));
        }
        let reaches_far = |it: &Arc<Allocated>| {
            !it.grants.is_empty()
                && it.nodes.as_ref().is_none_or(|nodes| nodes.0.iter().any(|term| term.name.is_empty()))
        };
        let is_far_reaching = affected == Affected::AnyNode || wanted.iter().any(reaches_far);
        set_membership(&mut devices.draining, id, is_draining);
        set_membership(&mut devices.far_reaching, id, is_far_reaching);
        self.note_device_use(&affected);

        let payment = self.payment_for(id);
        let old_payment = std::mem::replace(&mut self.devices.claims[id].payment, payment.clone());
        if let Some(old_payment) = &old_payment {
            self.charge_surcharge(old_payment, -1);
        }
        if let Some(payment) = &payment {
            self.charge_surcharge(payment, 1);
        }
        if self.devices.claims[id].is_unused() {
            self.devices.far_reaching.remove(&id);
            self.devices.claim_ids.remove(&self.devices.claims.remove(id).key);
        }
    }

    fn fate_of(&self, entry: &ClaimEntry, stored: &Allocated) -> Fate {
        let has_it = |holder: &Holder| holder.assigned.as_ref().is_none_or(|own| own.has_the_devices_of(stored));
        if entry.holders.iter().any(has_it) {
            return Fate::Kept;
        }
        let users = || entry.users.iter().map(|&user| &self.pods[user]);
        let has_left = |reserved: &Reference| {
            entry.departed.contains(reserved)
                || users().any(|pod| {
                    refers_to(reserved, &pod.spec) && (pod.spec.node.is_some() || pod.status() == PodStatus::Ended)
                })
        };
        let reserved_for = entry.stored.as_ref().map_or(&[][..], |claim| &claim.reserved_for);
        if !reserved_for.iter().all(has_left) {
            Fate::Kept
        } else if users().any(|pod| pod.spec.node.is_some() && pod.status() != PodStatus::Ended) {
            Fate::Released
        } else if reserved_for.is_empty() && entry.departed.is_empty() {
            // Nothing deallocates a claim that was never reserved.
            Fate::Kept
        } else {
            Fate::Draining
        }
    }

    /// A claim that pods share is paid for once, by the first of them to be bound that stays.
    fn payment_for(&mut self, id: ClaimId) -> Option<Payment> {
        let entry = &self.devices.claims[id];
        let in_need =
            |holder: &Holder| Some(&self.shape(holder.pod).devices.as_ref()?.claims.get(holder.position)?.in_need);
        let is_terminating = |holder: &Holder| matches!(self.pods[holder.pod].status(), PodStatus::Terminating(_));
        let own = entry.holders.iter().filter(|holder| self.pods[holder.pod].group.is_some());
        let payer = own.min_by_key(|&holder| {
            let pod = &self.pods[holder.pod].spec;
            // Pods that are being bound count in the order in which they came to their nodes.
            let seniority = pod.node.as_ref().map(|_| (pod.bound_at, &pod.key));
            (is_terminating(holder), in_need(holder).is_none_or(Resources::is_empty), seniority.is_none(), seniority)
        })?;
        let mut surcharge = self.devices.charge(entry, payer.assigned.as_ref().or(entry.stored_allocation())?);
        surcharge.add(in_need(payer)?, -1);
        let (group, is_terminating) = (self.pods[payer.pod].group?, is_terminating(payer));
        let amounts = self.resources.need(&surcharge);
        (!amounts.is_empty()).then_some(Payment { payer: payer.pod, group, amounts, is_terminating })
    }

    /// Whether a claim is reserved for so many others that this pod cannot be added.
    pub fn is_claim_full(&self, claim: &ClaimEntry, pod: PodId) -> bool {
        let reserved_for = claim.stored.as_ref().map_or(&[][..], |claim| &claim.reserved_for);
        if reserved_for.len() + claim.holders.len() < MAX_RESERVATIONS {
            return false;
        }
        let is_listed = |pod: PodId| reserved_for.iter().any(|reserved| refers_to(reserved, &self.pods[pod].spec));
        let to_be_listed = claim.holders.iter().filter(|holder| !is_listed(holder.pod)).count();
        !is_listed(pod) && reserved_for.len() + to_be_listed >= MAX_RESERVATIONS
    }

    pub(super) fn has_claim_conflict(&self, pod: PodId) -> bool {
        let mut allocations = self.devices.allocations_of(pod);
        allocations.any(|(claim, allocation)| {
            claim.counted.len() > 1 || self.devices.inventory.is_overdrawn(&allocation.grants)
        })
    }

    /// The nodes of the pods that have such a device, of those that several nodes can reach.
    pub fn nodes_holding_far_devices(&self, is_wanted: impl Fn(&Grant) -> bool) -> Vec<NodeId> {
        let claims = self.devices.far_reaching.iter().map(|&id| &self.devices.claims[id]);
        let claims = claims.filter(|claim| claim.counted.iter().flat_map(|it| &it.grants).any(&is_wanted));
        let holders = claims.flat_map(|claim| &claim.holders);
        let mut nodes: Vec<NodeId> = holders.filter_map(|holder| self.pods[holder.pod].status().node()).collect();
        nodes.sort_unstable_by_key(|&node| self.node_name(node));
        nodes.dedup();
        nodes
    }
}

fn set_membership(set: &mut HashSet<ClaimId>, id: ClaimId, is_member: bool) {
    if is_member {
        set.insert(id);
    } else if !set.is_empty() {
        set.remove(&id);
    }
}

fn has(allocations: &[Arc<Allocated>], allocation: &Allocated) -> bool {
    allocations.iter().any(|each| each.has_the_devices_of(allocation))
}
