//! Devices, and who has them.
//!
//! | File | Holds |
//! |---|---|
//! | `demand` | What a pod's claims come to. It is a part of the pod's shape, with no name in it that need not be |
//! | `claims` | Which allocations are in force, and which queue pays for each |
//! | `room` | How many devices of each class a node has, as an amount like any other |
//! | `cards` | The shares on each card |
//! | `mix` | What `gpuPacking` has learnt from the pods |
//!
//! A pod's *need* has the least that it could be granted of each class, so counts dismiss most nodes and gangs, and
//! queues, shares and victims treat devices as they do amounts. What it is granted beyond that is a *surcharge*, which
//! only its queues and quotas are charged.

mod cards;
mod claims;
mod demand;
mod mix;
mod room;

pub use claims::ClaimEntry;
pub use demand::{ClaimKind, DeviceDemand, charge_of};
pub use mix::Mix;

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_devices::{Affected, Inventory, Site};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use self::room::Recount;
use super::Cluster;
use crate::amounts::Amounts;
use crate::arena::{Arena, ClaimId, GroupId, PodId};
use crate::model::devices::{Allocated, DeviceChange, DeviceClass, Share};
use crate::model::{Key, Name, Node, NodeSelector};

/// What a placement gives a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AssignedDevices {
    /// For each of its claims. `None` for that of extended resources, on a node that has them as plain amounts.
    pub claims: Vec<Option<Arc<Allocated>>>,
    pub shares: Vec<Share>,
    /// The [`Devices::terms_version`] under which its claims were allocated.
    pub terms_version: u64,
}

#[derive(Clone, Default)]
pub struct Devices {
    pub inventory: Inventory<NodeSelector>,
    pub classes: BTreeMap<Name, DeviceClass>,
    /// The class that serves each `extendedResourceName`.
    extended_resources: BTreeMap<Name, Name>,
    claims: Arena<ClaimId, ClaimEntry>,
    claim_ids: HashMap<Key, ClaimId>,
    /// Each pod's claims, in the order of its shape's.
    claims_of_pods: HashMap<PodId, SmallVec<[ClaimId; 2]>>,
    /// Those whose pods have gone, and that kube-controller-manager has yet to deallocate.
    draining: HashSet<ClaimId>,
    /// Only in a trial: they count as deallocated.
    is_draining_over: bool,
    /// Those with a device that several nodes can reach.
    far_reaching: HashSet<ClaimId>,
    /// The pods whose shapes may no longer follow from their claims.
    outdated_pods: Vec<PodId>,
    /// For the pods that were granted more of a card's memory than their need has.
    card_payments: HashMap<PodId, Payment>,
    recount: Recount,
    pub mix: Mix,
    /// Rises when a class, a slice, a rule or the spec of a claim in use changes.
    pub terms_version: u64,
    /// Rises with anything that can alter a verdict on a node which is not logged as changed.
    pub version: u64,
    /// How often an allocation has been given back.
    releases: u64,
}

/// Calls `visit` with a node as the inventory sees it.
pub fn at_site<T>(node: &Node, visit: impl FnOnce(&Site<NodeSelector>) -> T) -> T {
    visit(&Site { name: &node.name, matches: &|nodes: &NodeSelector| nodes.matches(&node.name, &node.labels) })
}

impl Cluster {
    /// Returns whether a waiting pod could have more than before.
    pub fn apply_device_change(&mut self, change: DeviceChange) -> bool {
        let releases = self.devices.releases;
        let affected = match change {
            DeviceChange::Class(name, class) => self.put_device_class(name, class),
            DeviceChange::Slice(name, slice) => self.devices.inventory.put_slice(name, slice),
            DeviceChange::TaintRule(name, rule) => self.devices.inventory.put_taint_rule(name, rule),
            DeviceChange::Claim(key, claim) => {
                self.put_claim(&key, claim);
                return self.devices.releases != releases;
            }
            DeviceChange::InFlight(key, allocation, sign) => {
                self.count_in_flight(&key, allocation, sign);
                return self.devices.releases != releases;
            }
        };
        if affected == Affected::none() {
            return false;
        }
        self.devices.terms_version += 1;
        self.devices.version += 1;
        self.recount_devices_on(&affected);
        true
    }

    fn put_device_class(&mut self, name: Name, class: Option<DeviceClass>) -> Affected {
        let devices = &mut self.devices;
        if devices.classes.get(&name) == class.as_ref() {
            return Affected::none();
        }
        let selectors = class.as_ref().map(|class| berth_devices::DeviceClass { selectors: class.selectors.clone() });
        devices.inventory.put_class(name.clone(), selectors);
        match class {
            Some(class) => devices.classes.insert(name, class),
            None => devices.classes.remove(&name),
        };
        // Of several for one resource the newest stands, and then the first name.
        let mut classes: Vec<_> = devices.classes.iter().rev().collect();
        classes.sort_by_key(|(_, class)| class.created);
        let served =
            classes.into_iter().filter_map(|(name, class)| Some((class.extended_resource.clone()?, name.clone())));
        devices.extended_resources = served.collect();
        let asks_for_more =
            |pod| self.shapes[pod].need.iter().any(|(resource, _)| self.resources.is_extended(resource));
        let pods =
            self.pods.iter().filter(|(_, pod)| asks_for_more(pod.shape) || self.shapes[pod.shape].devices.is_some());
        devices.outdated_pods.extend(pods.map(|(id, _)| id));
        Affected::AnyNode
    }

    /// Has the index look again at the nodes where devices were taken or given back.
    fn note_device_use(&mut self, affected: &Affected) {
        let Affected::Nodes(names) = affected else {
            self.devices.version += 1;
            return;
        };
        for name in names {
            if let Some(node) = self.nodes.find(name) {
                self.nodes.note_change(node);
            }
        }
    }

    /// Whether a pod on a node has a device or a card that there is not enough of.
    pub fn has_device_conflict(&self, pod: PodId) -> bool {
        self.shape(pod).devices.is_some() && (self.has_claim_conflict(pod) || self.has_card_conflict(pod))
    }

    /// Whether a pod's devices may bear on the pods of other nodes.
    pub fn has_far_reaching_claims(&self, pod: PodId) -> bool {
        self.shape(pod).devices.as_ref().is_some_and(|demand| {
            demand.claims.iter().any(|claim| matches!(claim.kind, ClaimKind::Named(_)))
                || (!demand.claims.is_empty() && self.devices.inventory.has_devices_for_many_nodes())
        })
    }

    /// What the queues pay for pods that are on nodes: their needs and their surcharges.
    #[inline]
    pub fn total_charge(&self, pods: &[PodId]) -> Amounts {
        let mut total = self.total_need(pods);
        for &pod in pods.iter().filter(|&&pod| self.shape(pod).devices.is_some()) {
            let of_claims = self.devices.claims_of(pod).filter_map(|claim| claim.payment.as_ref());
            for payment in of_claims.chain(self.devices.card_payments.get(&pod)).filter(|it| it.payer == pod) {
                total.add_all(&payment.amounts);
            }
        }
        total
    }

    fn charge_surcharge(&mut self, payment: &Payment, sign: i32) {
        let group = &self.groups[payment.group];
        for &quota in &group.quotas {
            self.quotas[quota].used.add(&payment.amounts, sign);
        }
        self.charge_queues_for_surcharge(payment, sign);
    }

    fn charge_queues_for_surcharge(&mut self, payment: &Payment, sign: i32) {
        let Some(leaf) = self.groups[payment.group].queue else { return };
        self.queues.add_use(leaf, &payment.amounts, sign);
        if payment.is_terminating {
            self.queues.along_path(leaf, |queue| queue.usage.terminating.add(&payment.amounts, sign));
        }
    }

    /// For queues whose accounts have been cleared.
    pub(super) fn recharge_queues_for_devices(&mut self) {
        let of_claims = self.devices.claims.values().filter_map(|claim| claim.payment.clone());
        let mut payments: Vec<Payment> = of_claims.collect();
        payments.extend(self.devices.card_payments.values().cloned());
        for payment in payments {
            self.charge_queues_for_surcharge(&payment, 1);
        }
    }
}

/// A surcharge, as it was charged.
#[derive(Clone)]
struct Payment {
    payer: PodId,
    group: GroupId,
    amounts: Amounts,
    is_terminating: bool,
}
