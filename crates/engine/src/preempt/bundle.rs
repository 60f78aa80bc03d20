//! What is evicted as one: a pod, or a whole gang.

use smallvec::SmallVec;

use super::cost::{Cost, LossMeasure};
use crate::amounts::Amounts;
use crate::arena::{BudgetId, GroupId, PodId};
use crate::cluster::{Cluster, PodStatus, Resident, Txn};

/// One pod, or all the placed pods of a gang.
#[derive(Clone)]
pub struct Victims {
    pub pods: SmallVec<[PodId; 1]>,
    pub group: Option<GroupId>,
    pub is_whole_gang: bool,
}

impl Victims {
    /// By name. `None` if the gang has no placed pod, or one that is protected.
    pub fn gang(cluster: &Cluster, group: GroupId, is_protected: impl Fn(&Resident) -> bool) -> Option<Self> {
        let members = cluster.groups[group].pods.iter().copied();
        let mut pods: SmallVec<_> = members.filter(|&pod| cluster.pods[pod].is_placed()).collect();
        if pods.is_empty() || pods.iter().any(|&pod| is_protected(&cluster.resident(pod))) {
            return None;
        }
        pods.sort_by_key(|&pod| &cluster.pods[pod].spec.key);
        Some(Self { pods, group: Some(group), is_whole_gang: true })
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

    /// A gang that goes whole absorbs those of its pods that went singly before.
    pub fn add_to(mut self, all: &mut Vec<Self>) {
        if self.is_whole_gang {
            let went_singly = all.extract_if(.., |earlier| earlier.group == self.group);
            self.pods.extend(went_singly.flat_map(|earlier| earlier.pods));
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
    pub need: Amounts,
    pub budgets: SmallVec<[BudgetId; 2]>,
}

impl Bundle {
    pub fn one(cluster: &Cluster, pod: &Resident, measure: LossMeasure) -> Self {
        let victims = Victims { pods: SmallVec::from_buf([pod.pod]), group: pod.group, is_whole_gang: false };
        let need = cluster.shapes[pod.shape].need.clone();
        Self::new(cluster, victims, *pod, Cost::of(cluster, pod, measure), need)
    }

    pub fn of(cluster: &Cluster, victims: Victims, measure: LossMeasure) -> Self {
        let first = cluster.resident(victims.pods[0]);
        let cost = victims.cost(cluster, measure);
        let need = cluster.total_need(&victims.pods);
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

/// Whether a gang keeps its minimum, and each role its own, without these pods.
pub fn can_spare(cluster: &Cluster, group: GroupId, pods: impl Iterator<Item = PodId> + Clone) -> bool {
    let group = &cluster.groups[group];
    let lost_in = |role: &str| pods.clone().filter(|&pod| cluster.pods[pod].role() == role).count() as i32;
    group.counts.ready() - pods.clone().count() as i32 >= group.min_pods
        && group.roles.iter().all(|role| role.counts.ready() - lost_in(&role.name) >= role.min)
}

/// Whether a pod may go without the rest of its group.
pub fn may_go_alone(cluster: &Cluster, pod: &Resident) -> bool {
    pod.group.filter(|_| pod.in_gang).is_none_or(|gang| can_spare(cluster, gang, [pod.pod].into_iter()))
}
