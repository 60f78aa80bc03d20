//! ResourceSlices.

use berth_engine::model::devices::{
    Attribute, Capacity, CounterAmount, Device, PoolId, Reach, ResourceSlice, Rounding, qualify,
};
use berth_engine::model::{Name, NodeSelector};
use smol_str::format_smolstr;

use super::{UNKNOWN_FIELD, at_most, fault, non_empty, taint};
use crate::decode::selector;
use crate::json::Field;
use crate::{Quantity, wire};

const MAX_DEVICES: usize = 128;
/// Of attributes and capacities together.
const MAX_PROPERTIES: usize = 32;

pub fn slice(spec: &wire::ResourceSliceSpec, root: &Field<'_>) -> ResourceSlice {
    let at = &root.key("spec");
    at.key("driver").require(&spec.driver);
    at.key("pool.name").require(&spec.pool.name);
    let slice_count = at.key("pool.resourceSliceCount").bounded(spec.pool.resource_slice_count, 1, i32::MAX.into());
    let of_slice = reach(&spec.node_name, spec.node_selector.as_ref(), spec.all_nodes, at);
    if of_slice.is_some() == spec.per_device_node_selection {
        at.invalid("expected one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
    }
    let listed = at_most(MAX_DEVICES, &spec.devices, &at.key("devices"));
    let mut devices = at.each("devices", listed, |listed, at| {
        at.key("name").require(&listed.name);
        let basic = at.key("basic");
        let (fields, at) = listed.basic.as_deref().map_or((listed, at), |fields| (fields, &basic));
        let own = reach(&fields.node_name, fields.node_selector.as_ref(), fields.all_nodes, at);
        if own.is_some() != spec.per_device_node_selection {
            at.invalid("expected nodeName, nodeSelector or allNodes with perDeviceNodeSelection, and only then");
        }
        let nowhere = Reach::Selected(NodeSelector::default());
        Some((device(&spec.driver, &listed.name, fields, at), own.or(of_slice.clone()).unwrap_or(nowhere)))
    });
    let sets = spec.shared_counters.iter();
    let counters = sets.flat_map(|set| counter_amounts(&set.name, &set.counters)).collect();
    mark_unsupported(&mut devices, root);
    ResourceSlice {
        pool: PoolId { driver: spec.driver.clone(), name: spec.pool.name.clone() },
        generation: spec.pool.generation,
        slice_count: slice_count.unwrap_or(1) as usize,
        devices,
        counters,
    }
}

/// A field that Berth lacks stops the device that has it. Anywhere else it stops them all, as any other fault does.
fn mark_unsupported(devices: &mut [(Device, Reach<NodeSelector>)], root: &Field<'_>) {
    let mut of_all = fault(root);
    for field in root.take_unknown_fields() {
        root.key(&field).unknown(UNKNOWN_FIELD);
        let message = format_smolstr!("{field}: {UNKNOWN_FIELD}");
        let position = field.strip_prefix("spec.devices[").and_then(|rest| rest.split_once(']')?.0.parse().ok());
        match position.and_then(|position: usize| devices.get_mut(position)) {
            Some((device, _)) => device.unsupported.get_or_insert(message),
            None => of_all.get_or_insert(message),
        };
    }
    for (device, _) in devices {
        device.unsupported = device.unsupported.take().or(of_all.clone());
    }
}

fn reach(
    node_name: &Name,
    nodes: Option<&wire::NodeSelector>,
    all_nodes: bool,
    at: &Field<'_>,
) -> Option<Reach<NodeSelector>> {
    if nodes.is_some_and(|nodes| nodes.node_selector_terms.len() > 1) {
        at.key("nodeSelector.nodeSelectorTerms").invalid("expected one term");
    }
    let selected = nodes.map(|nodes| Reach::Selected(selector::nodes(nodes, &at.key("nodeSelector"))));
    let ways = [non_empty(node_name).map(Reach::Node), selected, all_nodes.then_some(Reach::AllNodes)];
    if ways.iter().flatten().count() > 1 {
        at.invalid("expected only one of nodeName, nodeSelector and allNodes");
    }
    ways.into_iter().flatten().next()
}

fn device(driver: &str, name: &Name, fields: &wire::Device, at: &Field<'_>) -> Device {
    if fields.attributes.iter().count() + fields.capacity.iter().count() > MAX_PROPERTIES {
        at.invalid(format!("expected at most {MAX_PROPERTIES} attributes and capacities"));
    }
    let attributes =
        fields.attributes.iter().take(MAX_PROPERTIES).filter_map(|(name, value)| {
            Some((qualify(driver, name), attribute(value, &at.key("attributes").key(name))?))
        });
    let capacities = fields.capacity.iter().take(MAX_PROPERTIES);
    let draws = fields.consumes_counters.iter();
    Device {
        name: name.clone(),
        attributes: attributes.collect(),
        capacities: capacities.map(|(name, value)| capacity(driver, name, value)).collect(),
        is_shareable: fields.allow_multiple_allocations,
        draws: draws.flat_map(|draw| counter_amounts(&draw.counter_set, &draw.counters)).collect(),
        taints: at.each("taints", &fields.taints, |each, at| Some(taint(each, at))),
        binds_to_node: fields.binds_to_node,
        binding_conditions: fields.binding_conditions.clone(),
        binding_failure_conditions: fields.binding_failure_conditions.clone(),
        unsupported: None,
    }
}

/// `None` for one of a type that Berth lacks.
fn attribute(value: &wire::DeviceAttribute, at: &Field<'_>) -> Option<Attribute> {
    let values = [
        value.int.map(Attribute::Int),
        value.bool.map(Attribute::Bool),
        value.string.clone().map(Attribute::String),
        value.version.clone().map(Attribute::Version),
    ];
    if values.iter().flatten().count() > 1 {
        at.invalid("expected only one of int, bool, string and version");
    }
    values.into_iter().flatten().next()
}

fn capacity(driver: &str, name: &Name, capacity: &wire::DeviceCapacity) -> Capacity {
    let policy = &capacity.request_policy;
    let rounding = match &policy.valid_range {
        Some(range) => {
            Rounding::Range { min: amount(range.min), step: range.step.map(amount), max: range.max.map(amount) }
        }
        None if policy.valid_values.is_empty() => Rounding::None,
        None => Rounding::Values(policy.valid_values.iter().copied().map(amount).collect()),
    };
    Capacity {
        name: name.clone(),
        qualified_name: qualify(driver, name),
        value: amount(capacity.value),
        default: policy.default.map(amount),
        rounding,
    }
}

fn counter_amounts<'a>(
    set: &'a Name,
    counters: &'a wire::Pairs<wire::Counter>,
) -> impl Iterator<Item = CounterAmount> + 'a {
    counters.iter().map(|(name, it)| CounterAmount {
        set: set.clone(),
        counter: name.clone(),
        amount: amount(it.value),
    })
}

fn amount(quantity: Quantity) -> i128 {
    quantity.exact().max(0)
}
