//! Like pods share their derived data: a profile for equal constraints, and a class for an equal request as well.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use super::Census;
use crate::amounts::{Amounts, Resource, ResourceNames};
use crate::arena::{ClassId, Interner, ProfileId, SelectorId, TermId};
use crate::model::{
    Constraints, HOSTNAME_LABEL, LabelSelector, Name, NodeSelector, NodeTerm, Pod, PodSelector, PodTerm, Request,
    Shared, Spread, Toleration, ZONE_LABEL,
};

/// The constraints that depend on nothing but a node's own object.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRules {
    pub tolerations: Vec<Toleration>,
    pub selector: LabelSelector,
    pub required: Option<NodeSelector>,
    pub preferred: Vec<(i32, NodeTerm)>,
}

pub struct Profile {
    pub constraints: Shared<Constraints>,
    pub rules: Shared<NodeRules>,
    pub spread: Vec<(Spread, SelectorId)>,
    /// The spread constraints are Kubernetes' defaults, which a node may lack the keys of.
    pub default_spread: bool,
    /// The pods that match all of its required affinity terms.
    pub affinity: Option<SelectorId>,
    /// Its anti-affinity and its preferences, which bear on other pods too.
    pub terms: Vec<TermId>,
}

pub struct Class {
    /// In name order, then one of `pods`.
    pub need: Amounts,
    pub scoring: [i64; 2],
    pub profile: ProfileId,
    /// What one of its pods adds to a node's fingerprint.
    pub fingerprint: u64,
    /// Unlike its id, this is never given to another class.
    pub serial: u64,
    /// How many of Berth's own pods of this class wait.
    pub waiting: i32,
    /// Whether some empty node would hold it, and the epoch for which that was worked out.
    pub possible: Option<(u64, bool)>,
}

impl Class {
    pub fn is_best_effort(&self) -> bool {
        self.need.iter().all(|(resource, _)| resource == Resource::PODS)
    }
}

#[derive(Default)]
pub struct Classes {
    /// Spread constraints count pods in their owner's namespace, so the key of a profile that has them holds it.
    profiles: Interner<ProfileId, (Shared<Constraints>, Name), Profile>,
    classes: Interner<ClassId, (ProfileId, Shared<Request>), Class>,
    hasher: foldhash::quality::RandomState,
    serial: u64,
}

impl Classes {
    pub fn acquire(&mut self, pod: &Pod, resources: &mut ResourceNames, census: &mut Census) -> ClassId {
        let spreads = !pod.constraints.spread.is_empty() || pod.constraints.siblings.is_some();
        let namespace = if spreads { pod.key.namespace() } else { "" };
        let latest = self.profiles.share_latest(|key| key.0 == pod.constraints && key.1 == namespace);
        let profile = latest.unwrap_or_else(|| {
            let key = (pod.constraints.clone(), namespace.into());
            self.profiles.share(&key).unwrap_or_else(|| {
                let profile = Profile::new(&key.0, &key.1, census);
                self.profiles.insert(key, profile)
            })
        });
        if let Some(class) = self.classes.share_latest(|key| key.0 == profile && key.1 == pod.request) {
            return class;
        }
        let key = (profile, pod.request.clone());
        self.classes.share(&key).unwrap_or_else(|| {
            let asked = resources.need(&pod.request.amounts);
            self.serial += 1;
            let class = Class {
                need: asked
                    .iter()
                    .filter(|&(resource, _)| resource != Resource::PODS)
                    .chain([(Resource::PODS, 1)])
                    .collect(),
                scoring: [pod.request.scoring_cpu.max(0), pod.request.scoring_memory.max(0)],
                profile,
                fingerprint: self.hasher.hash_one(&pod.request),
                serial: self.serial,
                waiting: 0,
                possible: None,
            };
            self.classes.insert(key, class)
        })
    }

    pub fn release(&mut self, class: ClassId, census: &mut Census) {
        let profile = self[class].profile;
        self.classes.release(class);
        if let Some((_, profile)) = self.profiles.release(profile) {
            let selectors = profile.spread.iter().map(|&(_, selector)| selector).chain(profile.affinity);
            selectors.for_each(|selector| census.release_selector(selector));
            profile.terms.into_iter().for_each(|term| census.release_term(term));
        }
    }

    pub fn get(&self, class: ClassId) -> Option<&Class> {
        self.classes.get(class)
    }

    pub fn profile(&self, class: ClassId) -> &Profile {
        &self.profiles[self[class].profile]
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty() && self.profiles.is_empty()
    }
}

impl Profile {
    /// Another pod's arrival can let it in, and another's end can shut it out.
    pub fn relies_on_others(&self) -> bool {
        self.affinity.is_some() || self.spread.iter().any(|(spread, _)| spread.hard)
    }

    fn new(constraints: &Shared<Constraints>, namespace: &str, census: &mut Census) -> Self {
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
            (spread, census.acquire_selector(vec![PodSelector::within(namespace, labels)]))
        });
        let spread = spread.collect();
        let all_terms: Vec<PodSelector> = constraints.affinity.iter().map(|term| term.pods.clone()).collect();
        let affinity = (!all_terms.is_empty()).then(|| census.acquire_selector(all_terms));
        let required = constraints.anti_affinity.iter().map(|term| (None, term));
        let preferred = constraints.preferred_pods.iter().map(|(weight, term)| (Some(*weight), term));
        let acquire = |(weight, term): (Option<i32>, &PodTerm)| census.acquire_term(term, weight);
        Self {
            constraints: constraints.clone(),
            rules: Shared::new(NodeRules {
                tolerations: constraints.tolerations.clone(),
                selector: constraints.node_selector.clone(),
                required: constraints.required_nodes.clone(),
                preferred: constraints.preferred_nodes.clone(),
            }),
            spread,
            default_spread: siblings.is_some(),
            affinity,
            terms: required.chain(preferred).map(acquire).collect(),
        }
    }
}

impl Index<ClassId> for Classes {
    type Output = Class;

    fn index(&self, id: ClassId) -> &Class {
        &self.classes[id]
    }
}

impl IndexMut<ClassId> for Classes {
    fn index_mut(&mut self, id: ClassId) -> &mut Class {
        &mut self.classes[id]
    }
}
