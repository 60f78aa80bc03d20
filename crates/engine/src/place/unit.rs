//! What one turn tries to place.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::choice::first_choice;
use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Cluster, Collective, Counts};
use crate::queue::limits::Request;

pub type PodList = SmallVec<[PodId; 1]>;

/// One pod, a gang's minimum, or one more sub-group. It is placed whole or not at all.
pub struct Unit<'a> {
    pub group: GroupId,
    pub queue: QueueId,
    /// One pod, or all that a gang may reach its minimum with, in order.
    pub pods: &'a [PodId],
    /// The group or sub-group that it is to make whole. `None` for one pod.
    pub gang: Option<Collective>,
    pub is_gang: bool,
    /// The pods that it takes if each finds a node.
    pub first_choice: PodList,
    /// What those need together.
    pub need: Amounts,
    /// It may reach its minimum with other pods than its first choice, or with fewer.
    pub has_spare_pods: bool,
}

/// Whether a pod has room, but one of its sub-groups is short of its size.
pub(super) fn is_in_partial_sub_group(cluster: &Cluster, pod: PodId) -> bool {
    cluster.pods[pod].is_placed_or_nominated() && cluster.is_in_forming_sub_group(pod)
}

impl<'a> Unit<'a> {
    pub fn new(cluster: &Cluster, id: GroupId, pods: &'a [PodId]) -> Self {
        let group = &cluster.groups[id];
        let gang = match pods.first() {
            _ if group.is_forming() => Some(Collective::whole(id)),
            Some(&pod) if group.has_structure() => cluster.forming_around(pod),
            _ => None,
        };
        let first_choice = match gang {
            Some(gang) => first_choice(cluster, gang, pods),
            None => pods.first().copied().into_iter().collect(),
        };
        let mut unit = Self {
            group: id,
            queue: group.queue.unwrap_or(cluster.queues.root),
            pods,
            gang,
            is_gang: gang.is_some(),
            need: cluster.total_need(&first_choice),
            has_spare_pods: pods.len() > first_choice.len(),
            first_choice,
        };
        // A sub-group in the first choice may make a pod before it needless.
        unit.has_spare_pods |= unit.is_gang && group.has_sub_groups() && pods.len() > unit.pods_lacking(cluster);
        unit
    }

    #[inline]
    pub fn may_have_topology(&self, cluster: &Cluster) -> bool {
        let group = &cluster.groups[self.group];
        group.has_structure() || (cluster.policy.default_topology.is_some() && group.is_gang())
    }

    /// Whether the pods of it that are on nodes make its gang whole, and leave no sub-group in part.
    pub fn is_whole(&self, cluster: &Cluster) -> bool {
        let group = &cluster.groups[self.group];
        let has_enough = match self.gang.map(|gang| gang.sub_group) {
            None => true,
            Some(None) => group.is_secured(),
            Some(Some(sub_group)) => !group.sub_group(sub_group).is_forming(),
        };
        has_enough && !(group.has_sub_groups() && self.pods.iter().any(|&pod| is_in_partial_sub_group(cluster, pod)))
    }

    /// No fewer than this many more of its pods make its gang whole.
    pub fn pods_lacking(&self, cluster: &Cluster) -> usize {
        let group = &cluster.groups[self.group];
        if let Some(sub_group) = self.gang.and_then(|gang| gang.sub_group) {
            return group.sub_group(sub_group).pods_lacking();
        }
        let mut in_sub_groups = 0;
        for minimum in group.sub_group_minimums() {
            let lacking = minimum.count - group.count_whole(&minimum.policy, Counts::secured);
            let each_lacks = group.sub_groups_under(&minimum.policy).map(|(_, each)| each.pods_lacking());
            let mut each_lacks: Vec<usize> = each_lacks.filter(|&pods| pods > 0).collect();
            each_lacks.sort_unstable();
            in_sub_groups += each_lacks.iter().take(lacking.max(0) as usize).sum::<usize>();
        }
        group.pods_lacking().max(in_sub_groups)
    }

    /// No pod is bound before the minimums of its gang and its sub-groups are.
    #[inline]
    pub fn may_be_bound(&self, cluster: &Cluster) -> bool {
        let Some(&pod) = self.first_choice.first() else { return true };
        let unready = cluster.unready_around(pod);
        unready.is_none_or(|unready| Some(unready) == self.gang && cluster.counts_of(unready).nominated == 0)
    }

    pub fn may_be_surcharged(&self, cluster: &Cluster) -> bool {
        self.pods
            .iter()
            .any(|&pod| cluster.shape(pod).devices.as_ref().is_some_and(|demand| demand.may_be_surcharged()))
    }

    /// What its queue can expect to pay for its first choice.
    #[inline]
    pub fn expected_charge(&self, cluster: &Cluster) -> Cow<'_, Amounts> {
        if self.first_choice.iter().all(|&pod| cluster.shape(pod).expected_surcharge.is_empty()) {
            return Cow::Borrowed(&self.need);
        }
        let mut charge = self.need.clone();
        charge.add_all(&cluster.expected_surcharge(&self.first_choice));
        Cow::Owned(charge)
    }

    pub fn request(&self) -> Request<'_> {
        self.request_for(&self.need)
    }

    pub fn request_for<'need>(&self, need: &'need Amounts) -> Request<'need> {
        Request { group: self.group, need, pod: self.first_choice.first().copied() }
    }

    /// In each resource, the least that any choice of its pods needs.
    pub fn least_need(&self, cluster: &Cluster) -> Amounts {
        if !self.has_spare_pods {
            return self.need.clone();
        }
        let Some(gang) = self.gang else { return self.least_of_one_pod(cluster) };
        let has_sub_groups = cluster.groups[self.group].has_sub_groups();
        let mut pods = self.pods.to_vec();
        let least = self.need.iter().map(|(resource, _)| {
            pods.sort_by_key(|&pod| cluster.need(pod).get(resource));
            // The smallest pod may bring along the largest sub-group.
            let chosen = if has_sub_groups {
                pods.iter().copied().take(self.pods_lacking(cluster)).collect()
            } else {
                first_choice(cluster, gang, &pods)
            };
            (resource, cluster.total_need(&chosen).get(resource))
        });
        least.filter(|&(_, amount)| amount > 0).collect()
    }

    /// In each resource, the least that any one of its pods needs.
    pub fn least_of_one_pod(&self, cluster: &Cluster) -> Amounts {
        let mut needs = self.pods.iter().map(|&pod| cluster.need(pod));
        let mut least = needs.next().cloned().unwrap_or_default();
        for need in needs {
            least.keep_common(need);
        }
        least
    }

    /// Another pod's arrival can let it in, and another's end can shut it out.
    pub fn relies_on_others(&self, cluster: &Cluster) -> bool {
        self.pods.iter().any(|&pod| cluster.constraint_set(pod).relies_on_others())
    }

    /// A gang is as strong as its weakest pod.
    pub fn priority(&self, cluster: &Cluster) -> i32 {
        self.first_choice.iter().map(|&pod| cluster.priority(pod)).min().unwrap_or(i32::MIN)
    }
}
