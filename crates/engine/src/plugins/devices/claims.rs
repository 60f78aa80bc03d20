//! Devices for a pod's claims.

use std::sync::Arc;

use berth_devices::{Afford, Choice, ClaimFault, MAX_DEVICES_PER_CLAIM, NoAllocation, PreparedClaim};
use smallvec::SmallVec;
use smol_str::format_smolstr;

use super::Allowance;
use crate::cluster::{AssignedDevices, ClaimEntry, ClaimKind, Cluster, NodeEntry, at_site, charge_of};
use crate::model::devices::{Allocated, Ask, ClaimSpec, Count, Grant, Reach, Request};
use crate::model::{Name, Node, NodeSelector, NodeTerm, Resources, Test};
use crate::plugins::PodContext;
use crate::report::NoDevices;

/// It holds nothing that tells like pods apart, so it serves them all.
#[derive(Default)]
pub struct ClaimChooser {
    /// For each of the pod's claims.
    slots: Vec<Slot>,
    /// What is settled before any node is looked at: the charge of the allocated claims that nobody pays for yet, less
    /// what the pod's need has.
    surcharge: Resources,
    allowance: Allowance,
}

enum Slot {
    Allocated(Arc<Allocated>),
    Open(PreparedClaim),
    /// By the name of the extended resource.
    Extended(Vec<(Name, PreparedClaim)>),
}

impl Slot {
    /// What is left to allocate on a node.
    fn open_claims<'a>(&'a self, node: &Node) -> SmallVec<[&'a PreparedClaim; 2]> {
        match self {
            Self::Allocated(_) => SmallVec::new(),
            Self::Open(claim) => [claim].into_iter().collect(),
            Self::Extended(claims) => claims.iter().filter(|(name, _)| !node.offers(name)).map(|(_, it)| it).collect(),
        }
    }

    /// Takes its own from the grants of a choice, which come in the order of the open claims.
    fn take(
        &self,
        cluster: &Cluster,
        node: &Node,
        grants: &mut impl Iterator<Item = Vec<Grant>>,
    ) -> Option<Arc<Allocated>> {
        match (self, self.open_claims(node).len()) {
            (Self::Allocated(allocation), _) => Some(allocation.clone()),
            (_, 0) => None,
            (_, count) => Some(Arc::new(allocated(cluster, node, grants.take(count).flatten().collect()))),
        }
    }
}

impl ClaimChooser {
    /// The error holds for every node.
    pub fn new(pod: PodContext) -> Result<Self, NoDevices> {
        let (cluster, devices) = (pod.cluster, &pod.cluster.devices);
        let mut chooser = Self { allowance: Allowance::of(pod), ..Self::default() };
        let mut entries = devices.claims_of(pod.id);
        for claim in pod.devices().iter().flat_map(|demand| &demand.claims) {
            let slot = match (&claim.kind, entries.next()) {
                (ClaimKind::Unusable(fault) | ClaimKind::Unsupported(fault), _) => Err(NoDevices::Fault(fault.clone())),
                (_, None) => continue,
                (ClaimKind::Own(spec), Some(entry)) => prepare(cluster, entry, spec).map(Slot::Open),
                (ClaimKind::Extended, Some(entry)) => for_extended_resources(pod, entry).map(Slot::Extended),
                (ClaimKind::Named(_), Some(entry)) => chooser.for_named_claim(pod, entry),
            };
            chooser.slots.push(slot?);
            chooser.surcharge.add(&claim.in_need, -1);
        }
        Ok(chooser)
    }

    fn for_named_claim(&mut self, pod: PodContext, entry: &ClaimEntry) -> Result<Slot, NoDevices> {
        let devices = &pod.cluster.devices;
        let fault = |fault: &str| NoDevices::Fault(format_smolstr!("resourceclaim {:?} {fault}", entry.key.name()));
        if pod.cluster.is_claim_full(entry, pod.id) {
            return Err(fault("is reserved for as many pods as a claim can be"));
        }
        let Some(allocation) = entry.allocation() else {
            let stored = entry.stored.as_ref().ok_or_else(|| fault("not found"))?;
            return prepare(pod.cluster, entry, &stored.spec).map(Slot::Open);
        };
        if entry.stored_allocation() != Some(allocation) && devices.inventory.is_overdrawn(&allocation.grants) {
            return Err(NoDevices::Promised);
        }
        if !entry.is_in_use() {
            self.surcharge.add(&devices.charge(entry, allocation), 1);
        }
        Ok(Slot::Allocated(allocation.clone()))
    }

    pub fn open_claims(&self, node: &Node) -> SmallVec<[&PreparedClaim; 2]> {
        self.slots.iter().flat_map(|slot| slot.open_claims(node)).collect()
    }

    /// Whether any claim that may have to be allocated has this quality.
    pub fn has(&self, quality: impl Fn(&PreparedClaim) -> bool) -> bool {
        self.slots.iter().any(|slot| match slot {
            Slot::Allocated(_) => false,
            Slot::Open(claim) => quality(claim),
            Slot::Extended(claims) => claims.iter().any(|(_, claim)| quality(claim)),
        })
    }

    pub fn is_in_reach_of(&self, node: &Node) -> bool {
        let mut selectors = self.slots.iter().filter_map(|slot| match slot {
            Slot::Allocated(allocation) => allocation.nodes.as_ref(),
            Slot::Open(_) | Slot::Extended(_) => None,
        });
        selectors.all(|nodes| nodes.matches(&node.name, &node.labels))
    }

    pub fn choose<'a>(&'a self, cluster: &'a Cluster, node: &Node) -> Result<Choice<'a>, NoDevices> {
        let claims = self.open_claims(node);
        let of_extended_resources = self.slots.iter().filter(|slot| matches!(slot, Slot::Extended(_)));
        let asks = of_extended_resources.flat_map(|slot| slot.open_claims(node)).flat_map(|claim| claim.spec().asks());
        // They all go into one claim.
        if asks.map(|ask| ask.count.at_least() as usize).sum::<usize>() > MAX_DEVICES_PER_CLAIM {
            return Err(NoDevices::Claims(NoAllocation::Conflict));
        }
        match allocate_within(cluster, node, &claims, &self.allowance, &self.surcharge) {
            Ok(_) | Err(NoDevices::Limit(_)) if !self.is_in_reach_of(node) => Err(NoDevices::Elsewhere),
            outcome => outcome,
        }
    }

    pub fn assign(&self, cluster: &Cluster, node: &Node, assigned: &mut AssignedDevices) {
        let Ok(choice) = self.choose(cluster, node) else { return };
        let mut grants = choice.allocations().into_iter();
        let claims: Vec<_> = self.slots.iter().map(|slot| slot.take(cluster, node, &mut grants)).collect();
        if claims.iter().any(Option::is_some) {
            assigned.claims = claims;
            assigned.terms_version = cluster.devices.terms_version;
        }
    }
}

/// `settled` is the surcharge that does not depend on the choice.
fn allocate_within<'a>(
    cluster: &'a Cluster,
    node: &Node,
    claims: &[&'a PreparedClaim],
    allowance: &Allowance,
    settled: &Resources,
) -> Result<Choice<'a>, NoDevices> {
    let allocate = |afford: Option<Afford>| {
        at_site(node, |site| cluster.devices.inventory.allocate(claims, site, afford)).map_err(NoDevices::Claims)
    };
    let check = |asks: &mut dyn Iterator<Item = (&Ask, usize)>| {
        let mut surcharge = settled.clone();
        for (ask, count) in asks {
            surcharge.add(&charge_of(ask, count), 1);
        }
        allowance.check(&surcharge)
    };
    let choice = allocate(None)?;
    if allowance.is_unlimited() {
        return Ok(choice);
    }
    let Err(over_limit) = check(&mut choice.asks()) else { return Ok(choice) };
    allocate(Some(&|asks| check(asks).is_ok())).map_err(|_| over_limit)
}

fn prepare(cluster: &Cluster, entry: &ClaimEntry, spec: &Arc<ClaimSpec>) -> Result<PreparedClaim, NoDevices> {
    let is_in_play = |reach: &Reach<NodeSelector>| match reach {
        Reach::Node(name) => cluster.nodes.find(name).is_some_and(|node| cluster.nodes[node].present),
        Reach::Selected(_) | Reach::AllNodes => true,
    };
    cluster.devices.inventory.prepare(entry.key.as_str(), spec, is_in_play).map_err(|fault| match fault {
        ClaimFault::Invalid(message) => NoDevices::Fault(message),
        ClaimFault::Unsupported(message) => NoDevices::Claims(NoAllocation::Unsupported(message)),
    })
}

fn for_extended_resources(pod: PodContext, entry: &ClaimEntry) -> Result<Vec<(Name, PreparedClaim)>, NoDevices> {
    let mut claims = Vec::new();
    for (resource, amount) in pod.need().iter() {
        let name = pod.cluster.resources.name(resource);
        let Some(class) = pod.cluster.devices.class_serving(name) else { continue };
        let count = Count::Exactly(amount.try_into().unwrap_or(u32::MAX));
        let ask = Ask { name: name.clone(), class: class.clone(), count, ..Ask::default() };
        let spec = ClaimSpec { requests: vec![Request { alternatives: vec![ask] }], constraints: Vec::new() };
        claims.push((name.clone(), prepare(pod.cluster, entry, &Arc::new(spec))?));
    }
    Ok(claims)
}

/// With the nodes that can reach all the devices: the one, if any device is bound to it.
fn allocated(cluster: &Cluster, node: &Node, grants: Vec<Grant>) -> Allocated {
    let mut term = NodeTerm::default();
    for (device, reach) in grants.iter().filter_map(|grant| cluster.devices.inventory.find(&grant.device)) {
        if device.binds_to_node || matches!(reach, Reach::Node(_)) {
            term = NodeTerm { name: vec![Test::In(vec![node.name.clone()])], ..NodeTerm::default() };
            break;
        }
        let Reach::Selected(NodeSelector(terms)) = reach else { continue };
        for other in terms {
            add_new(&mut term.labels.0, &other.labels.0);
            add_new(&mut term.name, &other.name);
        }
    }
    Allocated::new(grants, (!term.is_empty()).then(|| NodeSelector(vec![term])))
}

fn add_new<T: Clone + PartialEq>(list: &mut Vec<T>, items: &[T]) {
    for item in items {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

pub(super) fn assign_together(pods: &[PodContext], node: &NodeEntry, assigned: &mut [AssignedDevices]) -> Option<()> {
    let (cluster, node) = (pods.first()?.cluster, &node.spec);
    let choosers: Vec<ClaimChooser> = pods.iter().map(|&pod| ClaimChooser::new(pod).ok()).collect::<Option<_>>()?;
    if !choosers.iter().all(|chooser| chooser.is_in_reach_of(node)) {
        return None;
    }
    // A claim that several of them share is allocated once.
    let mut slots = Vec::new();
    for (pod, chooser) in pods.iter().zip(&choosers) {
        for (entry, slot) in cluster.devices.claims_of(pod.id).zip(&chooser.slots) {
            if slots.iter().all(|&(key, _)| key != &entry.key) {
                slots.push((&entry.key, slot));
            }
        }
    }
    let claims: Vec<&PreparedClaim> = slots.iter().flat_map(|(_, slot)| slot.open_claims(node)).collect();
    let mut settled = Resources::default();
    for chooser in &choosers {
        settled.add(&chooser.surcharge, 1);
    }
    let choice = allocate_within(cluster, node, &claims, &Allowance::of_all(pods), &settled).ok()?;
    let mut grants = choice.allocations().into_iter();
    let allocations: Vec<_> = slots.iter().map(|&(key, slot)| (key, slot.take(cluster, node, &mut grants))).collect();
    for (pod, assigned) in pods.iter().zip(assigned) {
        let of_claim = |entry: &ClaimEntry| allocations.iter().find(|(key, _)| **key == entry.key)?.1.clone();
        assigned.claims = cluster.devices.claims_of(pod.id).map(of_claim).collect();
        assigned.terms_version = cluster.devices.terms_version;
    }
    Some(())
}
