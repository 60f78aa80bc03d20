//! The objects that describe a network, and the fields of a PodGroup that ask for a part of it.

use super::{non_empty, selector};
use crate::json::Field;
use crate::levels::levels;
use crate::volcano::{HyperNodeSpec, NetworkTopology, PodGroupSpec};
use crate::{Kind, Topology, wire};

/// One that has a fault is passed over with a warning, so that it stops nothing else.
pub(super) fn topology(kind: Kind, spec: &wire::TopologySpec, at: &Field<'_>) -> Topology {
    let labels: Vec<&str> = spec.levels.iter().map(|level| level.node_label.as_str()).collect();
    let mut levels = levels(&labels).unwrap_or_else(|fault| {
        at.key("levels").unknown(fault);
        Vec::new()
    });
    for (level, written) in levels.iter_mut().zip(&spec.levels) {
        level.alias = non_empty(&written.alias);
    }
    Topology { kind, levels }
}

/// A member that selects nothing is for the catalog to warn of, since the rest of the HyperNode still counts.
pub(super) fn check_hyper_node(spec: &HyperNodeSpec, at: &Field<'_>) {
    match spec.tier {
        Some(tier) => _ = at.key("tier").count(tier),
        None => at.key("tier").invalid("is required"),
    }
    for (index, member) in spec.members.iter().enumerate() {
        if let Some(labels) = &member.selector.label_match {
            selector::of_volcano(labels, &at.key("members").index(index).key("selector.labelMatch"));
        }
    }
}

pub(super) fn check_requests(spec: &PodGroupSpec, at: &Field<'_>) {
    check_request(spec.network_topology.as_ref(), at);
    let list = at.key("subGroupPolicy");
    let mut names = foldhash::HashSet::default();
    for (index, policy) in spec.sub_group_policy.iter().enumerate() {
        let at = &list.index(index);
        if !names.insert(&policy.name) {
            at.key("name").invalid("an earlier policy has the same");
        }
        at.key("subGroupSize").count(policy.sub_group_size.unwrap_or(1));
        at.key("minSubGroups").count(policy.min_sub_groups);
        if let Some(labels) = &policy.label_selector {
            selector::of_volcano(labels, &at.key("labelSelector"));
        }
        if policy.match_label_keys.is_empty() {
            at.key("matchLabelKeys").doubt("is empty, so as in Volcano the policy covers no pod");
        }
        check_request(policy.network_topology.as_ref(), at);
    }
}

fn check_request(topology: Option<&NetworkTopology>, parent: &Field<'_>) {
    let Some(topology) = topology else { return };
    let at = parent.key("networkTopology");
    let is_hard = at.key("mode").choice(&topology.mode, &[("", true), ("hard", true), ("soft", false)]);
    if let (Some(true), Some(tier)) = (is_hard, topology.highest_tier_allowed) {
        at.key("highestTierAllowed").count(tier);
        if !topology.highest_tier_name.is_empty() {
            at.invalid("expected highestTierAllowed or highestTierName, not both");
        }
    }
}
