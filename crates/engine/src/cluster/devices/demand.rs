//! What a pod asks of devices, given its claims as they stand.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::format_smolstr;

use super::{ClaimEntry, Devices};
use crate::amounts::Amounts;
use crate::arena::{PodId, ShapeId};
use crate::cluster::Cluster;
use crate::model::devices::{Ask, CLASS_RESOURCE_PREFIX, CardDemand, ClaimSpec, Count, Memory, PodClaim, Request};
use crate::model::{Key, Name, Pod, Reference, Resources, Shared};

/// With a class's name after it, an extended resource that the class serves.
pub(super) const IMPLICIT_RESOURCE_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceDemand {
    /// Those that have a name come first.
    pub claims: Vec<ClaimDemand>,
    pub cards: Option<Shared<CardDemand>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ClaimDemand {
    pub kind: ClaimKind,
    /// Its part of the pod's need.
    pub in_need: Resources,
    /// The surcharge that its queue can expect, which counts toward its share while the pod waits.
    pub expected: Resources,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum ClaimKind {
    /// Unallocated, and no other pod names it. So pods with equal specs are alike.
    Own(Arc<ClaimSpec>),
    /// The claim that would be made for its extended resources.
    Extended,
    /// Allocated or shared, so it matters which claim it is.
    Named(Key),
    /// Why the pod must wait, whatever the node.
    Unusable(Name),
    Unsupported(Name),
}

impl DeviceDemand {
    /// A pod's request, with the devices that its need has.
    pub fn added_to(&self, request: &Resources) -> Resources {
        let mut need = request.clone();
        for claim in &self.claims {
            need.add(&claim.in_need, 1);
        }
        need
    }

    pub fn expected_surcharge(&self) -> Resources {
        let mut all = Resources::default();
        for claim in &self.claims {
            all.add(&claim.expected, 1);
        }
        all
    }

    /// Whether it could be granted more than its need has.
    pub fn may_be_surcharged(&self) -> bool {
        let is_open_ended = |request: &Request| match &request.alternatives[..] {
            [ask] => ask.count == Count::All || !ask.capacities.is_empty(),
            _ => true,
        };
        let of_claims = self.claims.iter().any(|claim| match &claim.kind {
            ClaimKind::Own(spec) => spec.requests.iter().any(is_open_ended),
            ClaimKind::Extended | ClaimKind::Named(_) => true,
            ClaimKind::Unusable(_) | ClaimKind::Unsupported(_) => false,
        });
        let mut shares = self.cards.iter().flat_map(|cards| &cards.request.shares);
        of_claims || shares.any(|share| matches!(share.memory, Memory::Percent(_)))
    }

    pub fn unsupported(&self) -> Option<&Name> {
        self.claims.iter().find_map(|it| if let ClaimKind::Unsupported(what) = &it.kind { Some(what) } else { None })
    }
}

pub fn class_resource(class: &str) -> Name {
    format_smolstr!("{CLASS_RESOURCE_PREFIX}{class}")
}

/// What a queue pays for so many devices: their number, and each capacity that is asked of them, as Volcano has it.
pub fn charge_of(ask: &Ask, devices: usize) -> Resources {
    if ask.admin_access {
        return Resources::default();
    }
    let class = class_resource(&ask.class);
    let of_capacities = ask.capacities.iter().map(|(name, millis)| {
        // A capacity may be named with its driver's domain, or without.
        let name = name.rsplit('/').next().unwrap_or(name);
        let units = (millis * devices as i128 + 999) / 1000;
        (format_smolstr!("{name}.{class}"), i64::try_from(units).unwrap_or(i64::MAX))
    });
    of_capacities.chain([(class.clone(), devices as i64)]).collect()
}

/// The devices of each class that any allocation of a claim has.
fn least_devices(spec: &ClaimSpec) -> Resources {
    let mut least = Resources::default();
    for request in &spec.requests {
        let Some(first) = request.alternatives.first() else { continue };
        let count = |ask: &Ask| if ask.class == first.class && !ask.admin_access { ask.count.at_least() } else { 0 };
        if let Some(count @ 1..) = request.alternatives.iter().map(count).min() {
            least.add(&[(class_resource(&first.class), count.into())].into_iter().collect(), 1);
        }
    }
    least
}

/// Either may lack a UID, in a file that was never stored.
pub(super) fn refers_to(reference: &Reference, pod: &Pod) -> bool {
    reference.key == pod.key && (reference.uid == pod.uid || reference.uid.is_empty() || pod.uid.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Named,
    Template,
    ExtendedResources,
}

impl Devices {
    /// The class whose devices an extended resource stands for, on a node that does not have it as an amount.
    pub fn class_serving(&self, resource: &str) -> Option<&Name> {
        match resource.strip_prefix(IMPLICIT_RESOURCE_PREFIX) {
            Some(class) => self.classes.get_key_value(class).map(|(name, _)| name),
            None => self.extended_resources.get(resource),
        }
    }

    /// Each of a pod's claims that has a name, once.
    pub(super) fn claim_keys(&self, pod: &Pod) -> SmallVec<[(Key, Source); 2]> {
        let mut keys: SmallVec<[(Key, Source); 2]> = SmallVec::new();
        for claim in pod.devices.iter().flat_map(|devices| &devices.claims) {
            let (key, source) = match claim {
                PodClaim::Named(key) => (key, Source::Named),
                PodClaim::Generated(key) => (key, Source::Template),
                PodClaim::Awaited { .. } => continue,
            };
            if keys.iter().all(|(other, _)| other != key) {
                keys.push((key.clone(), source));
            }
        }
        let made = pod.devices.as_ref().and_then(|devices| devices.extended_claim.as_ref());
        if self.asks_for_a_class(pod) || (made.is_some() && pod.node.is_some()) {
            keys.push((made.cloned().unwrap_or_else(|| extended_claim_key(pod)), Source::ExtendedResources));
        }
        keys
    }

    #[inline]
    fn asks_for_a_class(&self, pod: &Pod) -> bool {
        !self.classes.is_empty()
            && pod.request.amounts.iter().any(|(resource, _)| self.class_serving(resource).is_some())
    }

    /// `None` for a pod that has nothing to do with devices. `id` is the pod's, if it has one yet.
    #[inline]
    pub(in crate::cluster) fn demand_of(&self, pod: &Pod, id: Option<PodId>) -> Option<Shared<DeviceDemand>> {
        (pod.devices.is_some() || self.asks_for_a_class(pod)).then(|| Shared::new(self.work_out_demand(pod, id)))
    }

    fn work_out_demand(&self, pod: &Pod, id: Option<PodId>) -> DeviceDemand {
        let of_claim = |(key, source): (Key, Source)| {
            let entry = self.claim(&key);
            let is_shared = entry.is_some_and(|entry| entry.users.iter().any(|&user| Some(user) != id));
            let kind = self.kind_of(pod, key, source, entry, is_shared);
            let in_need = match (&kind, entry) {
                (ClaimKind::Own(spec), _) => least_devices(spec),
                (_, Some(entry)) if !is_shared && pod.node.is_some() => self.stored_devices(entry),
                _ => Resources::default(),
            };
            let expected =
                if pod.node.is_some() { Resources::default() } else { self.expected_surcharge(pod, &kind, entry) };
            ClaimDemand { kind, in_need, expected }
        };
        let mut claims: Vec<ClaimDemand> = self.claim_keys(pod).into_iter().map(of_claim).collect();
        for claim in pod.devices.iter().flat_map(|devices| &devices.claims) {
            if let PodClaim::Awaited { entry, template } = claim {
                let fault =
                    format_smolstr!("waiting for resourceclaim {entry:?} to be made from template {template:?}");
                let (in_need, expected) = Default::default();
                claims.push(ClaimDemand { kind: ClaimKind::Unusable(fault), in_need, expected });
            }
        }
        DeviceDemand { claims, cards: pod.devices.as_ref().and_then(|devices| devices.cards.clone()) }
    }

    fn expected_surcharge(&self, pod: &Pod, kind: &ClaimKind, entry: Option<&ClaimEntry>) -> Resources {
        let mut expected = Resources::default();
        let mut expect =
            |class: &Name, count: i64| expected.add(&[(class_resource(class), count)].into_iter().collect(), 1);
        let (spec, is_in_need) = match (kind, entry.and_then(|entry| entry.stored.as_ref())) {
            (ClaimKind::Own(spec), _) => (Some(spec), true),
            (ClaimKind::Named(_), Some(claim)) if claim.allocation.is_none() => (Some(&claim.spec), false),
            _ => (None, false),
        };
        for request in spec.iter().flat_map(|spec| &spec.requests) {
            let Some(first) = request.alternatives.first().filter(|first| !first.admin_access) else { continue };
            let of_its_class = || request.alternatives.iter().filter(|ask| ask.class == first.class);
            if !is_in_need || of_its_class().count() < request.alternatives.len() {
                expect(&first.class, of_its_class().map(|ask| ask.count.at_least()).min().unwrap_or(0).into());
            }
        }
        for (resource, amount) in pod.request.amounts.iter().filter(|_| *kind == ClaimKind::Extended) {
            if let Some(class) = self.class_serving(resource) {
                expect(class, amount);
            }
        }
        expected
    }

    fn kind_of(&self, pod: &Pod, key: Key, source: Source, entry: Option<&ClaimEntry>, is_shared: bool) -> ClaimKind {
        let unusable = |fault: &str| ClaimKind::Unusable(format_smolstr!("resourceclaim {:?} {fault}", key.name()));
        let stored = entry.and_then(|entry| entry.stored.as_ref());
        let is_allocated = stored.is_some_and(|claim| claim.allocation.is_some());
        if source == Source::ExtendedResources && !is_allocated {
            let classes = pod.request.amounts.iter().filter_map(|(resource, _)| self.class_serving(resource));
            return self.unsupported_class(classes).unwrap_or(ClaimKind::Extended);
        }
        let Some(claim) = stored else { return unusable("not found") };
        if is_allocated && pod.node.is_some() {
            return ClaimKind::Named(key);
        }
        if let Some(what) = claim.unsupported.as_ref() {
            return ClaimKind::Unsupported(format_smolstr!("resourceclaim {}: {what}", key.name()));
        }
        match source {
            _ if claim.is_being_deleted => unusable("is being deleted"),
            Source::ExtendedResources => unusable("is left from an earlier try, and is being removed"),
            Source::Template if !claim.owner.as_ref().is_some_and(|owner| refers_to(owner, pod)) => {
                unusable("was not created for this pod")
            }
            _ if is_allocated => ClaimKind::Named(key),
            _ => self
                .unsupported_class(claim.spec.asks().map(|ask| &ask.class))
                .unwrap_or_else(|| if is_shared { ClaimKind::Named(key) } else { ClaimKind::Own(claim.spec.clone()) }),
        }
    }

    fn unsupported_class<'a>(&self, mut classes: impl Iterator<Item = &'a Name>) -> Option<ClaimKind> {
        classes.find_map(|name| {
            let what = self.classes.get(name)?.unsupported.as_ref()?;
            Some(ClaimKind::Unsupported(format_smolstr!("device class {name}: {what}")))
        })
    }

    /// How many devices of each class the cluster shows in a claim.
    fn stored_devices(&self, entry: &ClaimEntry) -> Resources {
        let Some(allocation) = entry.stored_allocation() else { return Resources::default() };
        let charge = self.charge(entry, allocation);
        charge.iter().filter(|(resource, _)| resource.starts_with(CLASS_RESOURCE_PREFIX)).collect()
    }
}

/// It follows from the pod, so that one which a crash has left behind is found again.
fn extended_claim_key(pod: &Pod) -> Key {
    // With the text between them, these stay within the 253 characters of an object's name.
    const NAME_LENGTH: usize = 220;
    const SUFFIX_LENGTH: usize = 5;
    let name: String = pod.key.name().chars().take(NAME_LENGTH).collect();
    let suffix: String = pod.uid.chars().take(SUFFIX_LENGTH).collect();
    let name = format!("{}-extended-resources-{suffix}", name.trim_end_matches('.'));
    Key::new(pod.key.namespace(), name.trim_end_matches('-'))
}

impl Cluster {
    /// The surcharge that waiting pods can expect together. A claim that they share counts once.
    pub fn expected_surcharge(&self, pods: &[PodId]) -> Amounts {
        let (mut total, mut shared) = (Amounts::default(), Vec::new());
        for claim in pods.iter().filter_map(|&pod| self.shape(pod).devices.as_ref()).flat_map(|demand| &demand.claims) {
            if let ClaimKind::Named(key) = &claim.kind {
                if shared.contains(&key) {
                    continue;
                }
                shared.push(key);
            }
            for (name, amount) in claim.expected.iter() {
                if let Some(resource) = self.resources.find(name) {
                    total.add(resource, amount);
                }
            }
        }
        total
    }

    /// The pods whose claims have changed since the last call.
    #[inline]
    pub fn take_pods_with_changed_claims(&mut self) -> Vec<PodId> {
        std::mem::take(&mut self.devices.outdated_pods)
    }

    /// Gives a pod the shape that follows from its claims. If that is new, returns `with_serials` of the old one.
    ///
    /// A pod that is being bound keeps its shape, since the changes to its claims are Berth's own.
    pub fn reshape(&mut self, id: PodId) -> Option<[Option<(ShapeId, u64)>; 2]> {
        let pod = &self.pods[id];
        let demand = self.devices.demand_of(&pod.spec, Some(id));
        if pod.is_assumed() || demand == self.shapes[pod.shape].devices {
            return None;
        }
        let old = pod.shape;
        let with_serials = self.shapes.with_serials(old);
        let shape = self.shapes.acquire(&pod.spec, demand, &mut self.resources, &mut self.selector_index);
        self.charge_pod(id, -1);
        self.pods[id].shape = shape;
        self.pods[id].impossible = false;
        self.link_claims(id);
        self.charge_pod(id, 1);
        self.shapes.release(old, &mut self.selector_index);
        Some(with_serials)
    }

    pub(in crate::cluster) fn review_claims_of(&mut self, pod: PodId) {
        if self.shape(pod).devices.is_some() {
            self.devices.outdated_pods.push(pod);
        }
    }
}
