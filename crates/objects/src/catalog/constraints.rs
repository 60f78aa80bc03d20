//! The parts of a pod's constraints that come from other objects and from the configuration.

use std::collections::BTreeMap;

use berth_engine::model::{Constraints, LabelSelector, Labels, Name, ResourceStrategy, Shared};
use smallvec::SmallVec;

use super::configuration::Configuration;
use super::marks::Marks;
use super::namespace::Namespace;
use crate::Pod;
use crate::config::volcano::MAX_WEIGHT;

/// Constraints with their additions, and what those were made from.
pub struct ExtendedConstraints {
    inputs: Inputs,
    constraints: Shared<Constraints>,
}

#[derive(PartialEq, Eq)]
struct Inputs {
    base: Shared<Constraints>,
    services: SmallVec<[Labels; 2]>,
    owner: Option<Shared<LabelSelector>>,
    /// A scoring type and its weights.
    strategy: Option<(Name, Name)>,
}

impl ExtendedConstraints {
    /// `None` if there is nothing to add. With the constraints comes a warning, the first time that they are made.
    pub fn of(
        pod: &Pod,
        marks: &Marks,
        namespace: &Namespace,
        configuration: &Configuration,
        recent: &mut Option<Self>,
    ) -> Option<(Shared<Constraints>, Option<&'static str>)> {
        let spreads = pod.model.constraints.spread.is_empty() && configuration.spreads();
        let services = if spreads { namespace.services(&pod.model.labels) } else { SmallVec::new() };
        let owner = namespace.owner(pod).filter(|_| spreads).and_then(|owner| owner.selector.clone());
        let strategy = marks.strategy_type.filter(|_| configuration.volcano.policy.scores.strategy.is_some());
        let strategy = strategy.map(|kind| (kind.clone(), marks.strategy_weights.cloned().unwrap_or_default()));
        if services.is_empty() && owner.is_none() && strategy.is_none() {
            return None;
        }
        let inputs = Inputs { base: pod.model.constraints.clone(), services, owner, strategy };
        if let Some(recent) = recent.as_ref().filter(|recent| recent.inputs == inputs) {
            return Some((recent.constraints.clone(), None));
        }
        let strategy = inputs.strategy.as_ref().map(|(kind, weights)| strategies(kind, weights));
        let typo = strategy.as_ref().is_some_and(Vec::is_empty).then_some(
            "resource-strategy-fit scores it 0: `volcano.sh/resource-strategy-weight` must be like {\"cpu\": 2}",
        );
        let constraints = Shared::new(Constraints { siblings: inputs.siblings(), strategy, ..(*inputs.base).clone() });
        *recent = Some(Self { inputs, constraints: constraints.clone() });
        Some((constraints, typo))
    }
}

impl Inputs {
    fn siblings(&self) -> Option<LabelSelector> {
        let labels = self.services.iter().flat_map(Labels::iter).map(|(key, value)| (key.clone(), value.clone()));
        let mut selector = LabelSelector::of(&labels.collect());
        for requirement in self.owner.iter().flat_map(|owner| &owner.0) {
            if !selector.0.contains(requirement) {
                selector.0.push(requirement.clone());
            }
        }
        Some(selector).filter(|selector| !selector.0.is_empty())
    }
}

fn strategies(kind: &str, weights: &str) -> Vec<ResourceStrategy> {
    let weights: BTreeMap<Name, i32> = serde_json::from_str(weights).unwrap_or_default();
    let row = |(resource, weight): (Name, i32)| ResourceStrategy {
        resource,
        pack: kind == "MostAllocated",
        weight: weight.min(MAX_WEIGHT).unsigned_abs(),
    };
    weights.into_iter().filter(|&(_, weight)| weight > 0).map(row).collect()
}
