//! Random racks and gangs with topologies, and an account of their rules that owes nothing to the engine's trees.

use std::collections::{BTreeMap, BTreeSet};

use super::rules::OnNode;
use super::small::small_amounts;
use super::tape::Tape;
use super::world::*;
use crate::model::*;

/// By tier, from 1.
pub const LABELS: [&str; 2] = ["rack", "block"];
/// The tier of the whole cluster.
pub const ANYWHERE: u32 = 3;

pub fn hierarchy() -> Change {
    let level = |tier: u32| Level { label: LABELS[tier as usize - 1].into(), tier, alias: None };
    let domains = Domains::Levels(vec![level(2), level(1)]);
    Change::Topology(vec![Hierarchy { source: TopologySource::Settings, name: "fabric".into(), domains }])
}

/// Racks of one name are in both blocks.
pub fn racked_node(name: &str, block: Option<&str>, rack: Option<&str>, cores: i64) -> Node {
    let labels = [(HOSTNAME_LABEL, Some(name)), (LABELS[1], block), (LABELS[0], rack)];
    Node { labels: labels.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(), ..node(name, cores) }
}

pub fn any_node(tape: &mut Tape, number: usize) -> Node {
    let block = tape.pick(&[Some("a"), Some("a"), Some("a"), Some("b"), Some("b"), None]);
    let rack = tape.pick(&[Some("1"), Some("1"), Some("2"), Some("2"), Some("3"), None]).filter(|_| block.is_some());
    let mut node = racked_node(&format!("n{number}"), block, rack, tape.int(1..=4));
    node.allocatable.set(GPU, tape.int(0..=3));
    node
}

pub fn within(tier: u32) -> TopologyRequest {
    TopologyRequest::hard(TopologySource::Volcano, Tier::Number(tier))
}

pub fn any_request(tape: &mut Tape) -> Option<TopologyRequest> {
    let soft = TopologyRequest::soft(TopologySource::Volcano);
    tape.pick(&[Some(within(1)), Some(within(1)), Some(within(2)), Some(within(2)), Some(soft), None])
}

/// Up to `most` pods of up to two kinds. Half of the gangs have sub-groups, and some of those have slices within them.
pub fn any_gang(tape: &mut Tape, name: &str, most: usize) -> (Group, Vec<Pod>) {
    let count = 1 + tape.below(most);
    let usual = request(tape.pick(&[cpu(1), cpu(1), cpu(2)]));
    let unusual = request(small_amounts(tape, 2));
    let unusual_pods = tape.pick(&[0, 0, 1, 2]);
    let policy = SubGroupPolicy {
        name: "part".into(),
        size: tape.pick(&[2, 2, 1, 3]),
        min_count: 0,
        topology: any_request(tape),
    };
    let policy = Some(policy).filter(|_| tape.flip());
    let pods_per_part = policy.as_ref().map_or(1, |policy| policy.size as usize) + usize::from(tape.one_in(4));
    let loose_pods = usize::from(tape.one_in(4));
    let slices = tape.maybe(6, |_| within(1));

    let mut pods = Vec::new();
    for rank in 0..count {
        let mut path = Vec::new();
        if let Some((policy, position)) = policy.as_ref().zip(rank.checked_sub(loose_pods)) {
            let SubGroupPolicy { name, size, topology, .. } = policy.clone();
            path.push(SubGroup {
                name: format!("part {}", position / pods_per_part).into(),
                policy: Some(name),
                size,
                may_be_short: false,
                topology,
            });
            if slices.is_some() {
                let name = format!("slice {}", position % pods_per_part / 2).into();
                path.push(SubGroup { name, policy: None, size: 1, may_be_short: false, topology: slices.clone() });
            }
        }
        let request = if rank < unusual_pods { unusual.clone() } else { usual.clone() };
        pods.push(Pod { request, ..pod(&format!("{name}-{rank}"), 0) }.in_group(&group_key(name)).with(|member| {
            member.rank = rank as u32;
            member.sub_groups = path.into();
        }));
    }
    let min_pods = count.saturating_sub(tape.pick(&[0, 0, 0, 1, 2, 9])).max(1) as u32;
    let min_count = tape.pick(&[0, 0, 1, 2]).min(count.saturating_sub(loose_pods) / pods_per_part) as u32;
    let sub_group_policies = policy.map(|policy| SubGroupPolicy { min_count, ..policy }).into_iter().collect();
    (Group { topology: any_request(tape), sub_group_policies, ..gang(name, min_pods) }, pods)
}

/// The lowest tier with a domain that has all these nodes.
pub fn tier_spanned<'a>(nodes: impl Iterator<Item = &'a Node> + Clone) -> u32 {
    let shares = |labels: &[&str]| {
        let values = |node: &'a Node| labels.iter().map(|label| node.labels.get(label)).collect::<Option<Vec<_>>>();
        let all: BTreeSet<_> = nodes.clone().map(values).collect();
        all.len() <= 1 && !all.contains(&None)
    };
    [(1, &LABELS[..]), (2, &LABELS[1..])].into_iter().find(|(_, labels)| shares(labels)).map_or(ANYWHERE, |it| it.0)
}

/// Each sub-group that has some of these pods, with those.
pub fn by_sub_group<'a>(placed: &[OnNode<'a>]) -> Vec<(&'a SubGroup, Vec<OnNode<'a>>)> {
    let mut all: BTreeMap<Vec<&Name>, (&SubGroup, Vec<OnNode>)> = BTreeMap::new();
    for &(pod, node) in placed {
        let path = &pod.member().sub_groups;
        for (depth, step) in path.iter().enumerate() {
            let names = path[..=depth].iter().map(|step| &step.name).collect();
            all.entry(names).or_insert((step, Vec::new())).1.push((pod, node));
        }
    }
    all.into_values().collect()
}

pub fn keeps_hard_limits(group: &Group, placed: &[OnNode]) -> bool {
    let is_kept = |request: &Option<TopologyRequest>, pods: &[OnNode]| match request.as_ref().map(|it| &it.required) {
        Some(Some(Tier::Number(highest))) => tier_spanned(pods.iter().map(|&(_, node)| node)) <= *highest,
        _ => true,
    };
    is_kept(&group.topology, placed) && by_sub_group(placed).iter().all(|(part, pods)| is_kept(&part.topology, pods))
}

/// It has its minimums, and no sub-group in part.
pub fn is_whole(group: &Group, placed: &[OnNode]) -> bool {
    let parts = by_sub_group(placed);
    let count = |policy: &Name| parts.iter().filter(|(part, _)| part.policy.as_ref() == Some(policy)).count();
    placed.len() >= group.min_pods as usize
        && parts.iter().all(|(part, pods)| pods.len() >= part.size as usize)
        && group.sub_group_policies.iter().all(|policy| count(&policy.name) >= policy.min_count as usize)
}

/// The lowest tier at which some of these pods make the gang whole beside the `staying`, by trying every way.
pub fn lowest_tier(world: &World, group: &Group, pods: &[Pod], staying: &[&Pod]) -> Option<u32> {
    let mut free: Vec<(&Node, Resources)> = world.nodes.values().map(|node| (node, node.allocatable.clone())).collect();
    for (node, free) in &mut free {
        for pod in staying.iter().filter(|pod| pod.node.as_ref() == Some(&node.name)) {
            free.add(&pod.request.amounts, -1);
        }
    }
    extend(group, pods, &mut free, &mut Vec::new())
}

fn extend<'a>(
    group: &Group,
    pods: &'a [Pod],
    free: &mut [(&'a Node, Resources)],
    placed: &mut Vec<OnNode<'a>>,
) -> Option<u32> {
    if placed.len() + pods.len() < group.min_pods as usize || !keeps_hard_limits(group, placed) {
        return None;
    }
    let Some((pod, others)) = pods.split_first() else {
        return is_whole(group, placed).then(|| tier_spanned(placed.iter().map(|&(_, node)| node)));
    };
    let mut tiers = vec![extend(group, others, free, placed)];
    for position in 0..free.len() {
        let (node, room) = &mut free[position];
        if pod.request.amounts.iter().all(|(resource, amount)| amount <= room.get(resource).unwrap_or(0)) {
            room.add(&pod.request.amounts, -1);
            placed.push((pod, node));
            tiers.push(extend(group, others, free, placed));
            placed.pop();
            free[position].1.add(&pod.request.amounts, 1);
        }
    }
    tiers.into_iter().flatten().min()
}

impl World {
    pub fn running_in(&self, group: &Group) -> Vec<OnNode<'_>> {
        let members = self.running().filter(|pod| self.group_of(pod).is_some_and(|own| own.key == group.key));
        members.map(|pod| (pod, &self.nodes[pod.node.as_ref().unwrap()])).collect()
    }
}
