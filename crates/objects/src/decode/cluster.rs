//! Nodes, and the objects that set the terms for pods.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use berth_engine::model::{Allowance, Budget, Effect, Node, PODS, Portion, Resources, Taint};

use super::devices::cards;
use super::{constraints, selector};
use crate::json::Field;
use crate::wire::{self, IntOrString};
use crate::{ConfigMap, LimitRange, PriorityClass, RuntimeClass};

pub(super) fn node(doc: &wire::Node, at: &Field<'_>) -> Node {
    at.key("metadata.name").require(&doc.metadata.name);
    let taints = at.each("spec.taints", &doc.spec.taints, |taint, at| {
        at.key("key").require(&taint.key);
        let effect = at.key("effect").choice(&taint.effect, &constraints::EFFECTS).unwrap_or(Effect::NoSchedule);
        Some(Taint { key: taint.key.clone(), value: taint.value.clone(), effect })
    });
    let mut allocatable = doc.status.allocatable.as_ref().unwrap_or(&doc.status.capacity).to_resources();
    if allocatable.get(PODS).is_none() {
        at.key("status.allocatable").doubt("has no amount of pods, so the node holds none");
    }
    // What could not be read may have been a taint or a cordon.
    if at.is_object_invalid() {
        allocatable.set(PODS, 0);
    }
    let images = doc.status.images.iter();
    Node {
        name: doc.metadata.name.clone(),
        labels: doc.metadata.labels.to_labels(),
        taints,
        cordoned: doc.spec.unschedulable,
        features: doc.status.declared_features.clone(),
        allocatable,
        cards: cards::of_node(&doc.metadata, at),
        images: images.flat_map(|it| it.names.iter().map(|name| (name.clone(), it.size_bytes.max(0)))).collect(),
    }
}

pub(super) fn config_map(doc: &wire::ConfigMap, at: &Field<'_>) -> ConfigMap {
    let mut map = ConfigMap { data: doc.data.clone(), ..ConfigMap::default() };
    for (key, text) in &doc.binary_data {
        if let Ok(bytes) = STANDARD.decode(text.replace(['\r', '\n'], "")) {
            map.binary_data.insert(key.clone(), bytes);
        } else {
            at.key("binaryData").key(key).invalid("expected base64");
        }
    }
    map
}

pub(super) fn never_preempts(policy: &str, at: &Field<'_>) -> bool {
    let policies = [("", false), ("PreemptLowerPriority", false), ("Never", true)];
    at.key("preemptionPolicy").choice(policy, &policies).unwrap_or(true)
}

pub(super) fn priority_class(doc: &wire::PriorityClass, at: &Field<'_>) -> PriorityClass {
    PriorityClass {
        value: doc.value,
        global_default: doc.global_default,
        never_preempts: never_preempts(&doc.preemption_policy, at),
    }
}

pub(super) fn runtime_class(doc: &wire::RuntimeClass, at: &Field<'_>) -> RuntimeClass {
    RuntimeClass {
        overhead: doc.overhead.pod_fixed.to_resources(),
        node_selector: doc.scheduling.node_selector.to_labels(),
        tolerations: at.each("scheduling.tolerations", &doc.scheduling.tolerations, constraints::toleration),
    }
}

pub(super) fn limit_range(spec: &wire::LimitRangeSpec) -> LimitRange {
    let mut range = LimitRange::default();
    let overlay = |amounts: &mut Resources, layer: &wire::Quantities| {
        layer.iter().for_each(|(resource, quantity)| amounts.set(resource, quantity.of(resource)));
    };
    for limit in spec.limits.iter().filter(|limit| limit.r#type == "Container") {
        // Each of these stands in for the next where that is absent.
        for layer in [&limit.min, &limit.max, &limit.default, &limit.default_request] {
            overlay(&mut range.default_requests, layer);
        }
        overlay(&mut range.min, &limit.min);
        overlay(&mut range.max, &limit.max);
    }
    range
}

pub(super) fn quota_left(doc: &wire::Quota) -> Resources {
    let hard = if doc.spec.hard.is_empty() { &doc.status.hard } else { &doc.spec.hard };
    let used = |resource: &str| doc.status.used.get(resource).map_or(0, |used| used.of(resource));
    hard.iter().map(|(resource, hard)| (resource, (hard.of(resource) - used(resource)).max(0))).collect()
}

pub(super) fn budget(doc: &wire::Budget, root: &Field<'_>) -> Budget {
    let (spec, status, at) = (&doc.spec, &doc.status, root.key("spec"));
    let selector = spec.selector.as_ref().map(|pods| selector::labels(pods, &at.key("selector")));
    let by_spec = match (&spec.min_available, &spec.max_unavailable) {
        (Some(least), None) => portion(least, &at.key("minAvailable")).map(Allowance::MinAvailable),
        (None, Some(most)) => portion(most, &at.key("maxUnavailable")).map(Allowance::MaxUnavailable),
        (None, None) => Some(Allowance::MinAvailable(Portion::Count(0))),
        (Some(_), Some(_)) => {
            at.key("maxUnavailable").invalid("expected this or minAvailable, not both");
            None
        }
    };
    // Until a controller has seen the budget, the API server fills its status with zeros.
    let unseen = status.observed_generation == 0 && status.expected_pods == Some(0);
    let allowance = match status.disruptions_allowed.filter(|&allowed| allowed > 0 || !unseen) {
        Some(allowed) => Some(Allowance::Reported {
            allowed: allowed.max(0).unsigned_abs(),
            healthy: status.current_healthy.max(0).unsigned_abs(),
            disrupted: status.disrupted_pods.keys().cloned().collect(),
        }),
        None => by_spec.filter(|_| !at.is_object_invalid()),
    };
    Budget { selector, allowance: allowance.unwrap_or(Allowance::MaxUnavailable(Portion::Count(0))) }
}

fn portion(value: &IntOrString, at: &Field<'_>) -> Option<Portion> {
    let portion = match value {
        IntOrString::Int(count) => u32::try_from(*count).ok().map(Portion::Count),
        IntOrString::String(text) => {
            text.strip_suffix('%').and_then(|it| it.parse().ok()).filter(|&it| it <= 100).map(Portion::Percent)
        }
    };
    if portion.is_none() {
        at.invalid("expected a number of pods without quotes, or a percentage up to 100%");
    }
    portion
}
