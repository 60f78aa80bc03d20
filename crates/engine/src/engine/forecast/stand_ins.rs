//! A controller makes a PodGroup's pods only once that is admitted. In a forecast, like pods share its `minResources`.

use crate::arena::GroupId;
use crate::cluster::Cluster;
use crate::model::{
    CPU, Change, Constraints, Group, Key, MEMORY, Member, Membership, Name, Pod, Request, Resources, Shared, Toleration,
};

const MAX_STAND_INS: i64 = 10_000;

pub fn are_needed(cluster: &Cluster, id: GroupId) -> bool {
    let group = &cluster.groups[id];
    let has_yet_to_run = |spec: &Group| !spec.started && !spec.min_resources.is_empty();
    group.key.kind.is_pod_group() && group.pods.is_empty() && group.spec.as_deref().is_some_and(has_yet_to_run)
}

/// As many as its minimum, or more where they would be larger than any node.
pub fn make<'a>(cluster: &'a Cluster, id: GroupId) -> Vec<Change> {
    let Some(group) = cluster.groups[id].spec.as_deref() else { return Vec::new() };
    let mut count = i64::from(group.min_pods);
    for (resource, amount) in group.min_resources.iter() {
        count = count.max(fewest_holders(cluster, resource, amount));
    }
    let count = count.clamp(1, MAX_STAND_INS);
    // A launcher has no GPU, so those go to as many pods as they can be shared among evenly.
    let with_holders = |(resource, amount): (&'a Name, i64)| {
        let mut even =
            (fewest_holders(cluster, resource, amount).max(1)..=count).rev().filter(|holders| amount % holders == 0);
        (resource, amount, if resource.contains('/') { even.next().unwrap_or(count) } else { count })
    };
    let shares: Vec<_> = group.min_resources.iter().map(with_holders).collect();
    let constraints = Shared::new(Constraints { tolerations: tolerations(cluster), ..Constraints::default() });
    let stand_in = |number: i64| {
        let part = |&(resource, amount, holders): &(&'_ Name, i64, i64)| {
            (
                resource.clone(),
                if number < holders { amount / holders + i64::from(number < amount % holders) } else { 0 },
            )
        };
        let amounts: Resources = shares.iter().map(part).filter(|&(_, amount)| amount > 0).collect();
        let [scoring_cpu, scoring_memory] = [CPU, MEMORY].map(|resource| amounts.get(resource).unwrap_or(0));
        Change::Pod(Pod {
            // No pod's name has a space.
            key: Key::new(group.key.key.namespace(), &format!("{} {number}", group.key.key.name())),
            created: cluster.now,
            request: Shared::new(Request { amounts, scoring_cpu, scoring_memory }),
            constraints: constraints.clone(),
            member: Some(Member {
                group: Membership::Declared(group.key.clone()),
                has_controller: true,
                ..Member::default()
            }),
            ..Pod::default()
        })
    };
    let without_roles = Group {
        min_pods: count as u32,
        min_roles: Vec::new(),
        sub_group_policies: Vec::new(),
        admitted: true,
        ..group.clone()
    };
    [Change::Group(Box::new(without_roles))].into_iter().chain((0..count).map(stand_in)).collect()
}

fn fewest_holders(cluster: &Cluster, resource: &str, amount: i64) -> i64 {
    let sizes = cluster.nodes.present().filter_map(|(_, node)| node.spec.allocatable.get(resource));
    (amount - 1) / sizes.max().unwrap_or(0).max(1) + 1
}

/// Of every taint but those by which Kubernetes marks a node as out of service.
fn tolerations(cluster: &Cluster) -> Vec<Toleration> {
    let taints = cluster.nodes.present().flat_map(|(_, node)| &node.spec.taints);
    let mut keys: Vec<_> =
        taints.map(|taint| &taint.key).filter(|key| !key.starts_with("node.kubernetes.io/")).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().map(|key| Toleration { key: key.clone(), ..Toleration::default() }).collect()
}
