//! The smallest change that would help, worked out from the numbers in a refusal.

use std::collections::BTreeSet;

use berth_engine::Engine;
use berth_engine::model::{Amount, Blocked, Effect, Key, Node, PODS, Pod, Requirement, Test};
use berth_engine::report::{
    Excess, NearestDomain, NoDevices, NoDomain, NoFit, NodeVerdict, QueueFault, Reason, Refusal, Wait,
};
use berth_objects::catalog::{is_in_a_fair_queue, is_over_the_max};
use berth_objects::meant_by;

use super::miss::{at_least, at_most};

const FOR_UNSUPPORTED: &str = "take what Berth does not support out of the pod, or give it another scheduler";

/// Whether the work lacks something other than room or quota, so that no pod's end would help.
pub fn is_blocking(reason: Reason) -> bool {
    matches!(reason, Reason::Gated | Reason::Unsupported | Reason::QueueUnusable | Reason::GangIncomplete)
}

/// The advice that needs no more than the reason.
pub fn for_reason(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Gated => "have whatever set its scheduling gates remove them",
        Reason::Unsupported => FOR_UNSUPPORTED,
        Reason::QueueUnusable => "name an open leaf queue that takes your jobs",
        Reason::GangIncomplete => "see why the rest of its gang is missing, or lower its minimum",
        Reason::QueueLimit => "ask for less of what is over the limit, or ask for the limit to be raised",
        Reason::RoomHeld => return None,
        Reason::NoNodeFits => "ask for less of what the nodes lack, or loosen what rules them out",
        Reason::GangDoesNotFit => "make the gang's minimum or its pods smaller, or loosen what rules the nodes out",
    })
}

/// What would lift `wait`. `None` where only time will, or where the nodes' own refusals say it better.
pub fn for_wait(wait: &Wait, engine: &Engine) -> Option<String> {
    Some(match wait {
        Wait::Gated { gates } => format!("remove the scheduling gates: {gates}"),
        Wait::Unsupported(_) => FOR_UNSUPPORTED.into(),
        Wait::UnknownTopology(_) => "name a topology and a tier that the cluster has, or define them".into(),
        Wait::Rejected(why) if is_over_the_max(why) => {
            "shrink its task groups to that limit, or raise the limit".into()
        }
        Wait::Rejected(why) if is_in_a_fair_queue(why) => "set that queue's application.sort.policy to fifo".into(),
        Wait::Rejected(why) => {
            let missing = why.split_once(" does not exist").and_then(|(before, _)| before.rsplit(' ').next());
            missing.and_then(|queue| misspelt_queue(queue, engine)).unwrap_or_else(|| {
                "name a leaf queue that this user may submit to, or add a placement rule for it".into()
            })
        }
        Wait::QueueUnusable { queue, fault } => match fault {
            QueueFault::Missing => misspelt_queue(queue, engine)
                .unwrap_or_else(|| format!("create queue {queue}, or name one that exists")),
            QueueFault::Closed(closed) => format!("open queue {closed}"),
            QueueFault::NotLeaf => format!("name one of the leaves below queue {queue}"),
            QueueFault::CutOff(at) => format!("make queue {at} exist, with parents that lead to the root"),
        },
        Wait::GroupMissing(group) => format!("create PodGroup {group}"),
        Wait::TooFewPods { group, .. } | Wait::TooFewInSubGroup { group, .. } | Wait::TooFewSubGroups { group, .. }
            if engine.members(group).any(|view| is_gated(view.pod)) =>
        {
            format!("remove the scheduling gates from the pods of {group}, and create any that it then still lacks")
        }
        Wait::TooFewPods { group, role, have, need } => {
            let role = role.as_ref().map_or(String::new(), |role| format!(" {role}"));
            let create = format!("create {} more of {group}'s{role} pods", need.saturating_sub(*have));
            if *have == 0 { create } else { format!("{create}, or lower that minimum from {need} to {have}") }
        }
        Wait::TooFewInSubGroup { group, sub_group, have, need } => {
            format!("create {} more pods of {sub_group} in {group}", need.saturating_sub(*have))
        }
        Wait::TooFewSubGroups { group, policy, have, need } => {
            format!("create the pods of {} more of {group}'s {policy} sub-groups", need.saturating_sub(*have))
        }
        Wait::ForPlaceholders { cause, .. } => return for_wait(cause.as_ref()?, engine),
        Wait::OverLimit(excess) => for_limit(excess),
        Wait::TooManyApplications { account, running, limit } => {
            let (to, end) = (running.saturating_add(1), running.saturating_sub(*limit).saturating_add(1));
            format!("raise the application limit of {account} from {limit} to {to}, or let {end} of them end")
        }
        Wait::GuaranteedToOthers { excess, queues, lacking } => {
            let (resource, queues) = (&excess.resource, queues.join(", "));
            let lacking = at_least(resource, *lacking);
            format!("lower the {resource} guarantee of queue {queues} by {lacking}, or add that much to the cluster")
        }
        Wait::ClusterCommitted(excess) => format!("add or free {} {} in the cluster", lacking(excess), excess.resource),
        Wait::BehindOversizedGroup(group) => format!("add room for the minResources of {group}, or let it end"),
        Wait::ReservedForOverdue { group, .. } | Wait::QuotaReservedForOverdue { group, .. } => {
            format!("give it a higher priority than {group}")
        }
        Wait::KeptForNominee { pod, .. } => format!("delete pod {pod}, or add room for both"),
        Wait::GangDoesNotFit { group, sub_group, need, fit, leftovers, .. } => {
            let short = need.saturating_sub(*fit);
            let kinds: Vec<String> = leftovers.iter().map(|(pod, count)| more_pods(*count, pod, engine)).collect();
            let room = format!("make room for {}", kinds.join(" and "));
            match sub_group {
                None if *fit > 0 => format!("{room}, or lower the minimum of {group} by {short}"),
                _ => room,
            }
        }
        Wait::NoDomainFits(no_domain) => for_domain(no_domain, engine),
        Wait::NoNodeFits(_) | Wait::Nominated { .. } | Wait::NextCycle => return None,
    })
}

fn is_gated(pod: &Pod) -> bool {
    pod.member.as_ref().is_some_and(|member| matches!(member.blocked, Some(Blocked::Gated(_))))
}

fn more_pods(count: u32, pod: &Key, engine: &Engine) -> String {
    let request = engine.pod(pod).map(|view| &view.pod.request.amounts).filter(|amounts| !amounts.is_empty());
    let size = request.map_or(String::new(), |amounts| format!(" ({amounts})"));
    let pods = if count == 1 { "pod" } else { "pods" };
    format!("{count} more {pods} like {}{size}", pod.name())
}

fn for_domain(NoDomain { tier, need, pod, is_fixed, nearest, .. }: &NoDomain, engine: &Engine) -> String {
    match nearest {
        Some(NearestDomain { name, fit, refused, is_too_small, nodes_ruled_out, .. }) => {
            let pods =
                more_pods(need.saturating_sub(*fit), refused.as_ref().map_or(pod, |(refused, _)| refused), engine);
            match (is_too_small, nodes_ruled_out) {
                (false, _) => format!("in {name}, make room for {pods}"),
                (true, 0) => format!("add nodes to {name} for {pods}, or allow a wider domain"),
                (true, _) => format!("let {pods} use the nodes of {name} that their taints, labels or cordon rule out"),
            }
        }
        None if *is_fixed => format!("put the nodes of its running pods in one domain of {tier}, or restart the job"),
        None => format!("put nodes in a domain of {tier}"),
    }
}

/// Why no queue takes the application of a pod that waits for this.
pub fn rejection(wait: &Wait) -> Option<&str> {
    match wait {
        Wait::Rejected(why) => Some(why),
        Wait::ForPlaceholders { cause, .. } => rejection(cause.as_ref()?),
        _ => None,
    }
}

fn misspelt_queue(written: &str, engine: &Engine) -> Option<String> {
    let queues = engine.queues();
    let leaves = queues.iter().filter(|view| view.is_leaf).map(|view| view.queue.name.as_str());
    meant_by(written, leaves).map(|meant| format!("name queue {meant}, if that is what {written} was meant to be"))
}

/// For the first entry of a `nodeSelector` that no node has, but that is a typo away from one that some node has.
pub fn misspelt_label(pod: &Pod, engine: &Engine) -> Option<String> {
    pod.constraints.node_selector.0.iter().find_map(|Requirement { key, test }| {
        let Test::In(values) = test else { return None };
        let (value, labels) = (values.first()?, || engine.nodes().flat_map(|view| view.node.labels.iter()));
        let values_of = |key: &str| BTreeSet::from_iter(labels().filter(|it| it.0 == key).map(|it| it.1.as_str()));
        let keys = BTreeSet::from_iter(labels().map(|(key, _)| key.as_str()));
        let meant_key = meant_by(key, keys)?;
        let meant_value = meant_by(value, values_of(meant_key))?;
        let advice = format!("select {meant_key}={meant_value}, if that is what {key}={value} was meant to be");
        (meant_key != key || meant_value != value).then_some(advice)
    })
}

/// What the cluster would still lack once that limit were raised.
pub fn beyond_the_cluster(wait: &Wait, engine: &Engine) -> Option<String> {
    let Wait::OverLimit(Excess { resource, wanted, .. }) = wait else { return None };
    let lacking = wanted.saturating_sub(engine.capacity().get(resource)?);
    (lacking > 0).then(|| format!("add {} {resource} to the cluster", at_least(resource, lacking)))
}

fn for_limit(excess: &Excess) -> String {
    let Excess { account, resource, limit, wanted, .. } = excess;
    let from = Amount(resource, *limit);
    let to = at_least(resource, needed(excess));
    let raise = format!("raise the {resource} limit of {account} from {from} to {to}");
    if wanted > limit { raise } else { format!("{raise}, or free {} {resource} there", lacking(excess)) }
}

fn needed(excess: &Excess) -> i64 {
    excess.used.saturating_add(excess.kept).saturating_add(excess.wanted)
}

fn lacking(excess: &Excess) -> Amount<'_> {
    at_least(&excess.resource, needed(excess).saturating_sub(excess.limit))
}

/// All that it takes for a pod that fits nowhere to fit the node that comes nearest.
pub fn for_nodes(no_fit: &NoFit, nearest: Option<&NodeVerdict>, pod: &Pod, engine: &Engine) -> Vec<String> {
    if let Some(cause) = &no_fit.everywhere {
        return vec![format!("fix what stops it on every node: {cause}")];
    }
    if let Some(advice) = misspelt_label(pod, engine) {
        return vec![advice];
    }
    let found = nearest.and_then(|verdict| Some((verdict, engine.node(&verdict.name)?.node)));
    let Some((verdict, node)) = found else { return vec!["add a node".into()] };
    let mut steps: Vec<_> = verdict.refusals.iter().map(|refusal| for_refusal(refusal, pod, node)).collect();
    steps.dedup();
    steps
}

fn for_refusal(refusal: &Refusal, pod: &Pod, node: &Node) -> String {
    let name = &node.name;
    match refusal {
        Refusal::Cordoned => format!("uncordon node {name}"),
        Refusal::Taint(_) => {
            // The filter stops at the first taint, but the pod has to tolerate them all.
            let tolerations = &pod.constraints.tolerations;
            let in_the_way = node.taints.iter().filter(|taint| {
                taint.effect != Effect::PreferNoSchedule && !tolerations.iter().any(|each| each.tolerates(taint))
            });
            let taints: Vec<_> = in_the_way.map(ToString::to_string).collect();
            format!("tolerate {}, or take that off node {name}", taints.join(" and "))
        }
        Refusal::NodeAffinity => {
            let unmet = |each: &&Requirement| !each.test.accepts(node.labels.get(&each.key));
            let labels: Vec<_> = pod.constraints.node_selector.0.iter().filter(unmet).map(label).collect();
            let affinity = &pod.constraints.required_nodes;
            match (labels.join(" "), affinity.as_ref().is_none_or(|terms| terms.matches(name, &node.labels))) {
                (labels, true) => format!("label node {name} {labels}, or drop that from the pod's nodeSelector"),
                (labels, false) if labels.is_empty() => format!("let the pod's required node affinity match {name}"),
                (labels, false) => format!("label node {name} {labels}, and let the required node affinity match it"),
            }
        }
        Refusal::NodeGroup => format!("open the node group of {name} to the queue"),
        Refusal::InNoDomain(tier) => format!("put node {name} in a domain of {tier}"),
        Refusal::OutsideDomain(domain) => format!("put node {name} in {domain}, or make room there"),
        Refusal::DomainsSplit(tier) => format!("put node {name} and those of its fellow pods in one domain of {tier}"),
        Refusal::NodeGroupLimit(excess) => for_limit(excess),
        Refusal::Other { message, .. } => {
            format!("add a node, or change what rules out node {name}: it {}", message.trim_start_matches("node(s) "))
        }
        Refusal::Port(port) => format!("free host port {port} on node {name}, or use another port"),
        Refusal::Insufficient { resource, allocatable: 0, .. } if resource == PODS => {
            format!("give node {name} a status.allocatable.pods")
        }
        Refusal::Insufficient { resource, wanted, free, .. } if resource == PODS => {
            format!("let {} of the pods on node {name} end", wanted.saturating_sub(*free))
        }
        Refusal::Insufficient { resource, wanted, free, allocatable } => {
            let (all, lacking) = (Amount(resource, *wanted), at_least(resource, wanted.saturating_sub(*free)));
            let (most, more) = match wanted > allocatable {
                true => (*allocatable, format!("add a node with {all} {resource}")),
                false => (*free, format!("free {lacking} {resource} on node {name}")),
            };
            match most > 0 {
                true => format!("lower the {resource} request from {all} to {}, or {more}", at_most(resource, most)),
                false => more,
            }
        }
        Refusal::Headroom(resource) => format!("lower the cpu and memory that are kept for each idle {resource}"),
        Refusal::ClaimInUse => "end the other pod that uses its ReadWriteOncePod claim".into(),
        Refusal::FeatureMissing(feature) => format!("turn on the feature {feature} in the kubelet of node {name}"),
        Refusal::DriverMissing(driver) => format!("install the CSI driver {driver} on node {name}"),
        Refusal::AttachLimit => format!("detach a volume from node {name}, as by ending the pods that use it"),
        Refusal::VolumeAffinity | Refusal::VolumeZone => format!("use a volume that node {name} can reach"),
        Refusal::NoVolume => format!("provide a volume for its claim that node {name} can reach"),
        Refusal::NoStorage => format!("claim less storage, or add some that node {name} can reach"),
        Refusal::Spread(key) => format!("raise the maxSkew over {key}, or make that constraint ScheduleAnyway"),
        Refusal::SpreadLabel(key) => format!("give node {name} the label {key}"),
        Refusal::PodAffinity => format!("start the pods that its required affinity names beside node {name}"),
        Refusal::PodAntiAffinity => "make its required pod anti-affinity a preference, or add a node".into(),
        Refusal::OthersAntiAffinity => format!("end the pods whose anti-affinity keeps it off node {name}"),
        Refusal::Devices(cause) => match &**cause {
            NoDevices::Limit(excess) => for_limit(excess),
            NoDevices::Fault(fault) => format!("fix its claims: {fault}"),
            NoDevices::Elsewhere => "make room on a node that can reach the devices of its allocated claim".into(),
            NoDevices::Cards(_) => format!("ask for a smaller share, or free a card of node {name} ({cause})"),
            _ if cause.is_permanent() => format!("ask for devices that node {name} has ({cause})"),
            _ => format!("ask for fewer devices, or free some on node {name} ({cause})"),
        },
        Refusal::Reserved(group) => format!("give it a higher priority than {group}"),
    }
}

/// A `nodeSelector`'s entry, as `kubectl label` takes it.
fn label(requirement: &Requirement) -> String {
    match &requirement.test {
        Test::In(values) => format!("{}={}", requirement.key, values.join(",")),
        _ => requirement.key.to_string(),
    }
}
