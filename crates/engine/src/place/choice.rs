//! Which of its waiting pods a gang or a sub-group takes, if each finds a node.

use foldhash::{HashMap, HashSet};

use super::PodList;
use crate::arena::{PodId, SubGroupId};
use crate::cluster::{Cluster, Collective, GroupEntry};

/// The first pods that make it whole. If they cannot, as many as would help.
pub fn first_choice(cluster: &Cluster, gang: Collective, pods: &[PodId]) -> PodList {
    let group = &cluster.groups[gang.group];
    if group.has_sub_groups() { Choice::new(cluster, group, pods).make(gang) } else { by_roles(cluster, group, pods) }
}

/// The first pods that each role lacks, and then the first of the others, until the gang has enough.
fn by_roles(cluster: &Cluster, group: &GroupEntry, pods: &[PodId]) -> PodList {
    let mut lacking_by_role: Vec<usize> = group.roles.iter().map(|role| role.pods_lacking()).collect();
    let mut chosen = PodList::new();
    let mut others = Vec::new();
    for &pod in pods {
        match group.roles.iter().position(|role| role.name == cluster.pods[pod].role()) {
            Some(role) if lacking_by_role[role] > 0 => {
                lacking_by_role[role] -= 1;
                chosen.push(pod);
            }
            _ => others.push(pod),
        }
    }
    others.truncate(group.pods_lacking().saturating_sub(chosen.len()));
    chosen.extend(others);
    chosen
}

/// In a group with sub-groups, a pod brings along as many as those lack.
struct Choice<'a> {
    cluster: &'a Cluster,
    group: &'a GroupEntry,
    /// Without the pods of sub-groups that cannot be made whole.
    pods: Vec<PodId>,
    by_sub_group: HashMap<SubGroupId, Vec<PodId>>,
    chosen: PodList,
    is_chosen: HashSet<PodId>,
    chosen_by_sub_group: HashMap<SubGroupId, usize>,
    lacking_by_role: Vec<usize>,
}

impl<'a> Choice<'a> {
    fn new(cluster: &'a Cluster, group: &'a GroupEntry, pods: &[PodId]) -> Self {
        let by_sub_group = |pods: &[PodId]| {
            let mut all: HashMap<SubGroupId, Vec<PodId>> = HashMap::default();
            for &pod in pods {
                for (id, _) in group.sub_groups_of(&cluster.pods[pod]) {
                    all.entry(id).or_default().push(pod);
                }
            }
            all
        };
        let offered = by_sub_group(pods);
        let can_start = |&pod: &PodId| {
            group.sub_groups_of(&cluster.pods[pod]).all(|(id, each)| offered[&id].len() >= each.pods_lacking())
        };
        let usable: Vec<PodId> = pods.iter().copied().filter(can_start).collect();
        Self {
            cluster,
            group,
            by_sub_group: if usable.len() == pods.len() { offered } else { by_sub_group(&usable) },
            pods: usable,
            chosen: PodList::new(),
            is_chosen: HashSet::default(),
            chosen_by_sub_group: HashMap::default(),
            lacking_by_role: group.roles.iter().map(|role| role.pods_lacking()).collect(),
        }
    }

    fn make(mut self, gang: Collective) -> PodList {
        let (cluster, group) = (self.cluster, self.group);
        let pods = std::mem::take(&mut self.pods);
        if gang.sub_group.is_some() {
            if let Some(&first) = pods.first() {
                self.take(first);
            }
            return self.chosen;
        }
        for minimum in group.sub_group_minimums() {
            let mut lacking = minimum.count - group.count_whole(&minimum.policy, |counts| counts.secured());
            let under_policy = |&pod: &PodId| {
                let mut sub_groups = group.sub_groups_of(&cluster.pods[pod]);
                let (id, entry) = sub_groups.find(|(_, each)| each.spec.policy.as_ref() == Some(&minimum.policy))?;
                (entry.pods_lacking() > 0).then_some((entry.pods_lacking(), id, pod))
            };
            // Those that have some of their pods on nodes come first.
            let mut candidates: Vec<_> = pods.iter().filter_map(under_policy).collect();
            candidates.sort_by_key(|&(pods_lacking, ..)| pods_lacking);
            for (_, sub_group, pod) in candidates {
                if lacking > 0 && self.lacks_pods(sub_group) {
                    self.take(pod);
                    lacking -= 1;
                }
            }
        }
        for &pod in &pods {
            if self.role_of(pod).is_some_and(|role| self.lacking_by_role[role] > 0) {
                self.take(pod);
            }
        }
        for &pod in &pods {
            if self.chosen.len() < group.pods_lacking() {
                self.take(pod);
            }
        }
        self.chosen
    }

    fn role_of(&self, pod: PodId) -> Option<usize> {
        self.group.roles.iter().position(|role| role.name == self.cluster.pods[pod].role())
    }

    fn lacks_pods(&self, id: SubGroupId) -> bool {
        self.chosen_by_sub_group.get(&id).copied().unwrap_or(0) < self.group.sub_group(id).pods_lacking()
    }

    fn take(&mut self, first: PodId) {
        let mut next = self.chosen.len();
        self.add(first);
        while let Some(&pod) = self.chosen.get(next) {
            next += 1;
            for (id, _) in self.group.sub_groups_of(&self.cluster.pods[pod]) {
                let mut position = 0;
                while self.lacks_pods(id)
                    && let Some(&mate) = self.by_sub_group[&id].get(position)
                {
                    self.add(mate);
                    position += 1;
                }
            }
        }
    }

    fn add(&mut self, pod: PodId) {
        if !self.is_chosen.insert(pod) {
            return;
        }
        self.chosen.push(pod);
        for (id, _) in self.group.sub_groups_of(&self.cluster.pods[pod]) {
            *self.chosen_by_sub_group.entry(id).or_default() += 1;
        }
        if let Some(role) = self.role_of(pod) {
            self.lacking_by_role[role] = self.lacking_by_role[role].saturating_sub(1);
        }
    }
}
