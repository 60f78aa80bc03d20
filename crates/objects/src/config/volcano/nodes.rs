//! The plugins that filter and score nodes.

use berth_engine::model::devices::{CardOrder, CardSharing};
use berth_engine::model::{
    Binpack, CPU, DomainPacking, Filters, GPU, Headroom, Key, MEMORY, Name, NodeOrder, Policy, ResourceStrategy,
    Scarcity, Scores, StrategyFit,
};

use super::arguments::Arguments;
use super::plugin::Plugin;
use crate::config::{CardResources, ConfigMapNames, Findings};

/// No sum of scores overflows with weights up to this.
pub const MAX_WEIGHT: i32 = 1_000_000;

pub fn predicates(plugin: &mut Plugin, filters: &mut Filters) {
    let switches = [
        ("TaintToleration", &mut filters.taints),
        ("NodeAffinity", &mut filters.node_affinity),
        ("NodePorts", &mut filters.ports),
        ("PodAffinity", &mut filters.pod_affinity),
        ("PodTopologySpread", &mut filters.spread),
        ("VolumeBinding", &mut filters.volume_binding),
        ("VolumeZone", &mut filters.volume_zone),
        ("NodeVolumeLimits", &mut filters.volume_limits),
    ];
    for (name, filter) in switches {
        *filter = plugin.arguments.flag(&format!("predicate.{name}Enable"), true);
    }
}

pub fn node_order(plugin: &mut Plugin, scores: &mut Scores) {
    let mut order = NodeOrder::DEFAULT;
    let weights = [
        ("leastrequested", &mut order.least_requested),
        ("mostrequested", &mut order.most_requested),
        ("balancedresource", &mut order.balanced_resource),
        ("nodeaffinity", &mut order.node_affinity),
        ("podaffinity", &mut order.pod_affinity),
        ("tainttoleration", &mut order.taint_toleration),
        ("imagelocality", &mut order.image_locality),
        ("podtopologyspread", &mut order.topology_spread),
    ];
    for (name, weight) in weights {
        *weight = score_weight(&mut plugin.arguments, &format!("{name}.weight"), *weight);
    }
    if plugin.switch("enableNodeOrder") {
        scores.node_order = order;
    }
}

pub fn binpack(plugin: &mut Plugin, scores: &mut Scores, findings: &mut Findings) {
    let arguments = &mut plugin.arguments;
    let weight = score_weight(arguments, "binpack.weight", 1);
    let resources = packed_resources(arguments, "binpack");
    if plugin.switch("enableNodeOrder") && weight != 0 {
        if !resources.iter().any(|(name, _)| name.to_lowercase().contains("gpu")) {
            let message =
                format!("plugin binpack: GPUs are not packed; to pack them, add {GPU} to `binpack.resources`");
            findings.warn(plugin.line, message);
        }
        scores.binpack = Some(Binpack { weight, resources });
    }
}

/// Returns the agent's ConfigMap, if cards are shared.
pub fn device_share(plugin: &mut Plugin, policy: &mut Policy, findings: &mut Findings) -> Option<Key> {
    let arguments = &mut plugin.arguments;
    let is_enabled = arguments.flag("deviceshare.VGPUEnable", false);
    let order = arguments.parsed("deviceshare.SchedulePolicy", "binpack or spread", |policy| match policy {
        "binpack" => Some(CardOrder::Binpack),
        "spread" => Some(CardOrder::Spread),
        _ => None,
    });
    let weight = score_weight(arguments, "deviceshare.ScheduleWeight", 0);
    for older in ["deviceshare.GPUSharingEnable", "deviceshare.GPUNumberEnable"] {
        if arguments.flag(older, false) {
            arguments.reject(older, "pods that need the older gpu-share wait as Unsupported");
        }
    }
    if arguments.flag("deviceshare.NodeLockEnable", false) {
        arguments.reject("deviceshare.NodeLockEnable", "Berth needs no lock to hand the agent one pod at a time");
    }
    let usual = ConfigMapNames::devices();
    let namespace = arguments.parsed("deviceshare.KnownGeometriesCMNamespace", "a namespace", Some);
    let name = arguments.parsed("deviceshare.KnownGeometriesCMName", "a name", Some);
    let device_map = Key::new(namespace.unwrap_or(usual.namespace()), name.unwrap_or(usual.name()));
    if !is_enabled {
        return None;
    }
    if device_map != usual {
        let message = format!(
            "plugin deviceshare: on a cluster Berth reads the resources' names only from {usual}, not {device_map}"
        );
        findings.warn(plugin.line, message);
    }
    policy.filters.card_sharing = Some(CardSharing { order, memory_resource: CardResources::DEFAULT.memory });
    policy.scores.card_weight = if plugin.switch("enableNodeOrder") { weight } else { 0 };
    Some(device_map)
}

pub fn task_topology(plugin: &mut Plugin, scores: &mut Scores) {
    let weight = plugin.arguments.integer("task-topology.weight", 1, 0, MAX_WEIGHT);
    scores.task_topology = if plugin.switch("enableNodeOrder") { weight } else { 0 };
}

pub fn domain_packing(plugin: &mut Plugin, scores: &mut Scores) {
    let arguments = &mut plugin.arguments;
    let weight = arguments.integer("weight", 1, 0, MAX_WEIGHT);
    let resources = packed_resources(arguments, "hypernode.binpack");
    let is_enabled = arguments.flag("hypernode.binpack.normal-pod.enable", true);
    let fading = arguments.number("hypernode.binpack.normal-pod.fading", 0.8, 0.0);
    arguments.reject("hypernode.gradient.evict.max-hypernodes", "Berth chooses among all domains");
    if plugin.switch("enableNodeOrder") && is_enabled && weight != 0 {
        scores.domain_packing = Some(DomainPacking { weight, resources, fading });
    }
}

/// The weights of `PREFIX.cpu`, `PREFIX.memory` and each of `PREFIX.resources`.
fn packed_resources(arguments: &mut Arguments, prefix: &str) -> Vec<(Name, u32)> {
    let mut resources: Vec<(Name, u32)> = Vec::new();
    for name in [CPU, MEMORY] {
        resources.push((name.into(), resource_weight(arguments, &format!("{prefix}.{name}"), 0)));
    }
    let list = format!("{prefix}.resources");
    let mut listed = arguments.names(&list);
    listed.retain(|&name| name != CPU && name != MEMORY);
    for &name in &listed {
        resources.push((name.into(), resource_weight(arguments, &format!("{list}.{name}"), 0)));
    }
    for key in arguments.keys() {
        match key.strip_prefix(&format!("{list}.")) {
            Some(name @ (CPU | MEMORY)) => arguments.reject(key, &format!("write `{prefix}.{name}`")),
            Some(name) if !listed.contains(&name) => arguments.reject(key, &format!("add {name} to `{list}`")),
            _ => {}
        }
    }
    resources
}

pub fn strategy_fit(plugin: &mut Plugin, policy: &mut Policy, findings: &mut Findings) {
    let arguments = &mut plugin.arguments;
    let weight = arguments.integer("resourceStrategyFitWeight", 10, 0, MAX_WEIGHT);
    let mut resources = arguments.section("resources", strategies);
    if resources.is_empty() {
        resources = [CPU, MEMORY].map(|name| ResourceStrategy { resource: name.into(), pack: false, weight: 1 }).into();
    }
    let scarcity = arguments.section("sra", scarcity);
    let headroom = arguments.section("proportional", headroom);
    if scarcity.as_ref().is_some_and(|scarcity| scarcity.resources.is_empty()) {
        findings.warn(plugin.line, "plugin resource-strategy-fit: `sra` is enabled, but lists no `resources`");
    }
    if plugin.switch("enableNodeOrder") {
        policy.scores.strategy = (weight != 0).then_some(StrategyFit { weight, resources });
        policy.scores.scarcity = scarcity.filter(|scarcity| !scarcity.resources.is_empty());
    }
    if plugin.switch("enablePredicate") {
        policy.filters.headroom = headroom;
    }
}

fn strategies(table: &mut Arguments) -> Vec<ResourceStrategy> {
    let mut rows = Vec::new();
    for name in table.keys() {
        if name == "*" || name.strip_suffix('*').unwrap_or(name).contains('*') {
            table.reject(name, "a name may only end in one `*`, after a prefix");
            continue;
        }
        rows.push(table.section(name, |row| {
            let packs = |kind| ["LeastAllocated", "MostAllocated"].contains(&kind).then_some(kind == "MostAllocated");
            let pack = row.parsed("type", "MostAllocated or LeastAllocated", packs).unwrap_or(false);
            ResourceStrategy { resource: name.into(), pack, weight: resource_weight(row, "weight", 1) }
        }));
    }
    rows
}

fn scarcity(sra: &mut Arguments) -> Option<Scarcity> {
    let (enabled, names, weight) = (sra.flag("enable", false), sra.names("resources"), score_weight(sra, "weight", 1));
    let resources = sra.section("resourceWeight", |weights| {
        names.iter().map(|&name| (name.into(), resource_weight(weights, name, 0))).collect()
    });
    enabled.then_some(Scarcity { weight, resources })
}

fn headroom(proportional: &mut Arguments) -> Vec<Headroom> {
    let (enabled, names) = (proportional.flag("enable", false), proportional.names("resources"));
    let rules = proportional.section("resourceProportion", |proportions| {
        let rule = |&name: &&str| Headroom {
            resource: name.into(),
            millicores: proportions.number(&format!("{name}.cpu"), 1.0, 0.0) * 1e3,
            bytes: proportions.number(&format!("{name}.memory"), 1.0, 0.0) * 1e9,
        };
        names.iter().map(rule).collect()
    });
    if enabled { rules } else { Vec::new() }
}

fn score_weight(arguments: &mut Arguments, key: &str, default: i32) -> i32 {
    arguments.integer(key, default, -MAX_WEIGHT, MAX_WEIGHT)
}

fn resource_weight(arguments: &mut Arguments, key: &str, least: i32) -> u32 {
    arguments.integer(key, 1, least, MAX_WEIGHT).unsigned_abs()
}
