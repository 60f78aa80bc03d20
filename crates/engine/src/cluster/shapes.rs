//! Like pods share their derived data: a constraint set for equal constraints, and a shape for an equal request as well.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use super::{DeviceDemand, SelectorIndex};
use crate::amounts::{Amounts, Resource, ResourceNames};
use crate::arena::{ConstraintSetId, Interner, SelectorId, ShapeId, TermId};
use crate::model::{
    Constraints, Effect, HOSTNAME_LABEL, Key, LabelSelector, Name, NodeSelector, Pod, PodSelector, PodTerm, Request,
    Shared, Spread, Taint, Toleration, ZONE_LABEL,
};

/// The constraints that depend on nothing but a node's own object.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRules {
    pub tolerations: Vec<Toleration>,
    pub selector: LabelSelector,
    pub required: Option<NodeSelector>,
    pub features: Vec<Name>,
}

impl NodeRules {
    /// The first of a node's taints that keeps the pod off it.
    pub fn blocking_taint<'a>(&self, taints: &'a [Taint]) -> Option<&'a Taint> {
        taints.iter().find(|taint| taint.effect != Effect::PreferNoSchedule && !self.tolerates(taint))
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

#[derive(Clone)]
pub struct ConstraintSet {
    pub constraints: Shared<Constraints>,
    pub rules: Shared<NodeRules>,
    /// Each of its PVCs once.
    pub pvcs: Vec<Key>,
    pub spread: Vec<(Spread, SelectorId)>,
    /// The spread constraints are Kubernetes' defaults, which a node may lack the keys of.
    pub default_spread: bool,
    /// The pods that match all of its required affinity terms.
    pub affinity: Option<SelectorId>,
    /// Its anti-affinity and its preferences, which bear on other pods too.
    pub terms: Vec<TermId>,
}

#[derive(Clone)]
pub struct PodShape {
    /// In name order, then one of `pods`.
    pub need: Amounts,
    /// CPU and memory as `leastrequested` counts them.
    pub scoring: [i64; 2],
    pub constraint_set: ConstraintSetId,
    /// `None` if its pods have nothing to do with devices.
    pub devices: Option<Shared<DeviceDemand>>,
    /// What a queue can expect to pay for the devices of one of its waiting pods, beyond `need`.
    pub expected_surcharge: Amounts,
    /// What one of its pods adds to a node's fingerprint.
    pub fingerprint: u64,
    /// Unlike its id, this is never given to another shape.
    pub serial: u64,
    /// The shape that it would be if it had no PVCs, if it has any.
    pub without_pvcs: Option<ShapeId>,
    /// How many of Berth's own pods wait that have this shape, with PVCs or without.
    pub waiting: i32,
    /// Whether some empty node would hold it, and the epoch for which that was worked out.
    pub possible: Option<(u64, bool)>,
}

impl PodShape {
    pub fn is_best_effort(&self) -> bool {
        self.need.iter().all(|(resource, _)| resource == Resource::PODS)
    }
}

type ShapeKey = (ConstraintSetId, Shared<Request>, Option<Shared<DeviceDemand>>);

#[derive(Clone, Default)]
pub struct PodShapes {
    /// Spread constraints count pods in their owner's namespace, so the key of a constraint set that has them holds it.
    constraint_sets: Interner<ConstraintSetId, (Shared<Constraints>, Name), ConstraintSet>,
    shapes: Interner<ShapeId, ShapeKey, PodShape>,
    hasher: foldhash::quality::RandomState,
    serial: u64,
}

impl PodShapes {
    pub fn acquire(
        &mut self,
        pod: &Pod,
        devices: Option<Shared<DeviceDemand>>,
        resources: &mut ResourceNames,
        selector_index: &mut SelectorIndex,
    ) -> ShapeId {
        let constraint_set = self.acquire_constraint_set(pod, selector_index);
        if let Some(shape) =
            self.shapes.share_latest(|key| key.0 == constraint_set && key.1 == pod.request && key.2 == devices)
        {
            return shape;
        }
        let key = (constraint_set, pod.request.clone(), devices.clone());
        if let Some(shape) = self.shapes.share(&key) {
            return shape;
        }

        let mut without_pvcs = None;
        if !pod.constraints.pvcs.is_empty() {
            let constraints =
                Constraints { pvcs: Vec::new(), ephemeral_pvcs: Vec::new(), ..(*pod.constraints).clone() };
            let pod = Pod { constraints: Shared::new(constraints), ..pod.clone() };
            without_pvcs = Some(self.acquire(&pod, devices.clone(), resources, selector_index));
        }
        let (asked, expected_surcharge) = match &devices {
            None => (resources.need(&pod.request.amounts), Amounts::default()),
            Some(devices) => {
                let asked = resources.need(&devices.added_to(&pod.request.amounts));
                (asked, resources.need(&devices.expected_surcharge()))
            }
        };
        let mut need: Amounts = asked.iter().filter(|&(resource, _)| resource != Resource::PODS).collect();
        need.add(Resource::PODS, 1);
        self.serial += 1;
        let shape = PodShape {
            need,
            scoring: [pod.request.scoring_cpu.max(0), pod.request.scoring_memory.max(0)],
            constraint_set,
            fingerprint: self.hasher.hash_one((&pod.request, &devices)),
            expected_surcharge,
            devices,
            serial: self.serial,
            without_pvcs,
            waiting: 0,
            possible: None,
        };
        self.shapes.insert(key, shape)
    }

    #[inline]
    fn acquire_constraint_set(&mut self, pod: &Pod, selector_index: &mut SelectorIndex) -> ConstraintSetId {
        let spreads = !pod.constraints.spread.is_empty() || pod.constraints.siblings.is_some();
        let namespace = if spreads { pod.key.namespace() } else { "" };
        if let Some(id) = self.constraint_sets.share_latest(|key| key.0 == pod.constraints && key.1 == namespace) {
            return id;
        }
        let key = (pod.constraints.clone(), Name::from(namespace));
        if let Some(id) = self.constraint_sets.share(&key) {
            return id;
        }
        let constraint_set = ConstraintSet::new(&pod.constraints, namespace, selector_index);
        self.constraint_sets.insert(key, constraint_set)
    }

    pub fn release(&mut self, shape: ShapeId, selector_index: &mut SelectorIndex) {
        let constraint_set = self[shape].constraint_set;
        if let Some(without_pvcs) = self.shapes.release(shape).and_then(|(_, shape)| shape.without_pvcs) {
            self.release(without_pvcs, selector_index);
        }
        if let Some((_, constraint_set)) = self.constraint_sets.release(constraint_set) {
            let selectors = constraint_set.spread.iter().map(|&(_, selector)| selector).chain(constraint_set.affinity);
            for selector in selectors {
                selector_index.release_selector(selector);
            }
            for term in constraint_set.terms {
                selector_index.release_term(term);
            }
        }
    }

    /// A shape and its [`PodShape::without_pvcs`], each with its serial.
    pub fn with_serials(&self, shape: ShapeId) -> [Option<(ShapeId, u64)>; 2] {
        [Some(shape), self[shape].without_pvcs].map(|shape| shape.map(|shape| (shape, self[shape].serial)))
    }

    pub fn any_has_devices(&self) -> bool {
        self.shapes.iter().any(|(_, _, shape)| shape.devices.is_some())
    }

    pub fn get(&self, shape: ShapeId) -> Option<&PodShape> {
        self.shapes.get(shape)
    }

    pub fn constraint_set(&self, shape: ShapeId) -> &ConstraintSet {
        &self.constraint_sets[self[shape].constraint_set]
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty() && self.constraint_sets.is_empty()
    }
}

impl ConstraintSet {
    /// Another pod's arrival can let it in, and another's end can shut it out.
    pub fn relies_on_others(&self) -> bool {
        self.affinity.is_some() || self.spread.iter().any(|(spread, _)| spread.hard)
    }

    fn new(constraints: &Shared<Constraints>, namespace: &str, selector_index: &mut SelectorIndex) -> Self {
        let siblings = constraints.siblings.as_ref().filter(|all| constraints.spread.is_empty() && !all.0.is_empty());
        let defaults = siblings.into_iter().flat_map(|siblings| {
            [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)].map(|(topology, max_skew)| Spread {
                topology: topology.into(),
                max_skew,
                hard: false,
                min_domains: 1,
                selector: Some(siblings.clone()),
                honor_affinity: true,
                honor_taints: false,
            })
        });
        let spread = constraints.spread.iter().cloned().chain(defaults).map(|spread| {
            // kube-scheduler counts no pod for an empty selector here.
            let labels = spread.selector.clone().filter(|selector| !selector.0.is_empty());
            (spread, selector_index.acquire_selector(vec![PodSelector::within(namespace, labels)]))
        });
        let spread = spread.collect();
        let all_terms: Vec<PodSelector> = constraints.affinity.iter().map(|term| term.pods.clone()).collect();
        let affinity = (!all_terms.is_empty()).then(|| selector_index.acquire_selector(all_terms));
        let required = constraints.anti_affinity.iter().map(|term| (None, term));
        let preferred = constraints.preferred_pods.iter().map(|(weight, term)| (Some(*weight), term));
        let acquire = |(weight, term): (Option<i32>, &PodTerm)| selector_index.acquire_term(term, weight);
        let mut pvcs = constraints.pvcs.clone();
        pvcs.sort();
        pvcs.dedup();
        Self {
            constraints: constraints.clone(),
            pvcs,
            rules: Shared::new(NodeRules {
                tolerations: constraints.tolerations.clone(),
                selector: constraints.node_selector.clone(),
                required: constraints.required_nodes.clone(),
                features: constraints.features.clone(),
            }),
            spread,
            default_spread: siblings.is_some(),
            affinity,
            terms: required.chain(preferred).map(acquire).collect(),
        }
    }
}

impl Index<ShapeId> for PodShapes {
    type Output = PodShape;

    fn index(&self, id: ShapeId) -> &PodShape {
        &self.shapes[id]
    }
}

impl IndexMut<ShapeId> for PodShapes {
    fn index_mut(&mut self, id: ShapeId) -> &mut PodShape {
        &mut self.shapes[id]
    }
}
