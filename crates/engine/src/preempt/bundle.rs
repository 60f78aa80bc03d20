//! What is evicted as one: a pod, a whole sub-group, or a whole gang.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::cost::{Cost, LossMeasure};
use crate::amounts::Amounts;
use crate::arena::{BudgetId, GroupId, PodId, bump};
use crate::cluster::{Cluster, Collective, Counts, GroupEntry, PodStatus, Resident, SubGroupEntry, Txn};

/// One pod, or all the placed pods of a gang or a sub-group.
#[derive(Clone)]
pub struct Victims {
    pub pods: SmallVec<[PodId; 1]>,
    pub group: Option<GroupId>,
    /// `None` for a pod that goes alone.
    pub whole: Option<Collective>,
}

impl Victims {
    /// By name. `None` if the gang has no placed pod, or one that is protected.
    pub fn gang(cluster: &Cluster, gang: Collective, is_protected: impl Fn(&Resident) -> bool) -> Option<Self> {
        let members = cluster.pods_of(gang).iter().copied();
        let mut pods: SmallVec<_> = members.filter(|&pod| cluster.pods[pod].is_placed()).collect();
        if pods.is_empty() || pods.iter().any(|&pod| is_protected(&cluster.resident(pod))) {
            return None;
        }
        pods.sort_by_key(|&pod| &cluster.pods[pod].spec.key);
        Some(Self { pods, group: Some(gang.group), whole: Some(gang) })
    }

    pub fn cost(&self, cluster: &Cluster, measure: LossMeasure) -> Cost {
        self.pods.iter().map(|&pod| Cost::of(cluster, &cluster.resident(pod), measure)).fold(Cost::NONE, Cost::and)
    }

    pub fn are_gone(&self, cluster: &Cluster) -> bool {
        self.pods.iter().all(|&pod| matches!(cluster.pods[pod].status(), PodStatus::Victim(_)))
    }

    pub fn take(&self, txn: &mut Txn) {
        for &pod in &self.pods {
            txn.take_victim(pod);
        }
    }

    pub fn put_back(&self, txn: &mut Txn) {
        for &pod in &self.pods {
            txn.put_back(pod);
        }
    }

    /// A gang that goes whole absorbs those of its pods that went before.
    pub fn add_to(mut self, cluster: &Cluster, all: &mut Vec<Self>) {
        if let Some(gang) = self.whole {
            let went_before = all.extract_if(.., |earlier| cluster.is_in(earlier.pods[0], gang));
            self.pods.extend(went_before.flat_map(|earlier| earlier.pods));
        }
        all.push(self);
    }

    /// Once for each pod that a budget covers.
    fn budgets(&self, cluster: &Cluster) -> SmallVec<[BudgetId; 2]> {
        let mut budgets = SmallVec::new();
        if !cluster.budgets.is_empty() {
            for pod in self.pods.iter().map(|&pod| &cluster.pods[pod]) {
                budgets.extend(cluster.budgets.covering(&cluster.selector_index, pod.label_set, pod.spec.key.name()));
            }
        }
        budgets
    }
}

/// Victims, with what the rules read of them.
#[derive(Clone)]
pub struct Bundle {
    pub victims: Victims,
    pub first: Resident,
    pub cost: Cost,
    /// What their queue pays for them.
    pub need: Amounts,
    pub budgets: SmallVec<[BudgetId; 2]>,
}

impl Bundle {
    pub fn one(cluster: &Cluster, pod: &Resident, measure: LossMeasure) -> Self {
        let victims = Victims { pods: SmallVec::from_buf([pod.pod]), group: pod.group, whole: None };
        let shape = &cluster.shapes[pod.shape];
        let need = if shape.devices.is_some() { cluster.total_charge(&[pod.pod]) } else { shape.need.clone() };
        Self::new(cluster, victims, *pod, Cost::of(cluster, pod, measure), need)
    }

    pub fn of(cluster: &Cluster, victims: Victims, measure: LossMeasure) -> Self {
        let first = cluster.resident(victims.pods[0]);
        let cost = victims.cost(cluster, measure);
        let need = cluster.total_charge(&victims.pods);
        Self::new(cluster, victims, first, cost, need)
    }

    fn new(cluster: &Cluster, victims: Victims, first: Resident, cost: Cost, need: Amounts) -> Self {
        let mut bundle = Self { budgets: victims.budgets(cluster), victims, first, cost, need };
        bundle.cost.broken_budgets = broken_budgets(cluster, [&bundle].into_iter());
        bundle
    }
}

/// Of a set of bundles that are still on their nodes.
pub fn total_cost<'a>(cluster: &Cluster, bundles: impl Iterator<Item = &'a Bundle> + Clone) -> Cost {
    let cost = bundles.clone().map(|bundle| bundle.cost).fold(Cost::NONE, Cost::and);
    Cost { broken_budgets: broken_budgets(cluster, bundles), ..cost }
}

/// How many budgets a set of bundles would break.
pub fn broken_budgets<'a>(cluster: &Cluster, bundles: impl Iterator<Item = &'a Bundle>) -> u32 {
    let mut spent: SmallVec<[(BudgetId, i64); 4]> = SmallVec::new();
    for &budget in bundles.flat_map(|bundle| &bundle.budgets) {
        match spent.iter_mut().find(|(each, _)| *each == budget) {
            Some((_, count)) => *count += 1,
            None => spent.push((budget, 1)),
        }
    }
    spent.iter().filter(|&&(budget, count)| count > cluster.budgets.left(budget)).count() as u32
}

/// Whether a group keeps its minimums without these pods, and each of its sub-groups either stays whole or goes whole.
pub fn can_spare(cluster: &Cluster, group: GroupId, pods: impl Iterator<Item = PodId> + Clone) -> bool {
    let group = &cluster.groups[group];
    let lost_in = |role: &str| pods.clone().filter(|&pod| cluster.pods[pod].role() == role).count() as i32;
    !group.is_evicted_whole()
        && (!group.is_gang() || group.counts.ready() - pods.clone().count() as i32 >= group.min_pods)
        && group.roles.iter().all(|role| role.counts.ready() - lost_in(&role.name) >= role.min)
        && (!group.has_sub_groups() || can_spare_in_sub_groups(cluster, group, pods))
}

fn can_spare_in_sub_groups(cluster: &Cluster, group: &GroupEntry, pods: impl Iterator<Item = PodId>) -> bool {
    let mut lost = HashMap::default();
    for (id, _) in pods.flat_map(|pod| group.sub_groups_of(&cluster.pods[pod])) {
        bump(&mut lost, id, 1);
    }
    let mut broken: SmallVec<[&SubGroupEntry; 2]> = SmallVec::new();
    for (&id, &lost) in &lost {
        let sub_group = group.sub_group(id);
        if sub_group.counts.ready() - lost >= sub_group.size() {
            continue;
        }
        if lost < sub_group.counts.placed {
            return false;
        }
        if sub_group.counts.ready() >= sub_group.size() {
            broken.push(sub_group);
        }
    }
    group.sub_group_minimums().iter().all(|minimum| {
        let broken = broken.iter().filter(|each| each.spec.policy.as_ref() == Some(&minimum.policy)).count() as i32;
        group.count_whole(&minimum.policy, Counts::ready) - broken >= minimum.count
    })
}

/// What may go whole with a pod: those of its sub-groups that its group can spare, the innermost first, and its gang.
pub fn gangs_around(cluster: &Cluster, pod: &Resident) -> SmallVec<[Collective; 2]> {
    if !pod.in_gang {
        return SmallVec::new();
    }
    let goes_as_one = |&gang: &Collective| {
        let group = &cluster.groups[gang.group];
        let Some(sub_group) = gang.sub_group.map(|id| group.sub_group(id)) else {
            return group.is_gang() || group.is_evicted_whole();
        };
        let placed = sub_group.pods.iter().copied().filter(|&pod| cluster.pods[pod].is_placed());
        sub_group.is_gang() && can_spare(cluster, gang.group, placed)
    };
    cluster.collectives_of(pod.pod).filter(goes_as_one).collect()
}

/// Whether a pod may go without the rest of its group.
pub fn may_go_alone(cluster: &Cluster, pod: &Resident) -> bool {
    pod.group.filter(|_| pod.in_gang).is_none_or(|gang| can_spare(cluster, gang, [pod.pod].into_iter()))
}
