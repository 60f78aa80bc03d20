//! What one turn tries to place.

use smallvec::SmallVec;

use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Cluster, GroupEntry};
use crate::queue::limits::Request;

pub type PodList = SmallVec<[PodId; 1]>;

/// One pod, or a gang's minimum. It is placed whole or not at all.
pub struct Unit<'a> {
    pub group: GroupId,
    pub queue: QueueId,
    /// One pod, or all that a gang may reach its minimum with, in order.
    pub pods: &'a [PodId],
    pub is_gang: bool,
    /// The pods that it takes if each finds a node.
    pub first_choice: PodList,
    /// What those need together.
    pub need: Amounts,
}

impl<'a> Unit<'a> {
    pub fn new(cluster: &Cluster, id: GroupId, pods: &'a [PodId]) -> Self {
        let group = &cluster.groups[id];
        let is_gang = group.is_forming();
        let first_choice =
            if is_gang { first_minimum(cluster, group, pods) } else { pods.first().copied().into_iter().collect() };
        Self {
            group: id,
            queue: group.queue.unwrap_or(cluster.queues.root),
            pods,
            is_gang,
            need: cluster.total_need(&first_choice),
            first_choice,
        }
    }

    pub fn request(&self) -> Request<'_> {
        self.request_for(&self.need)
    }

    pub fn request_for<'need>(&self, need: &'need Amounts) -> Request<'need> {
        Request { group: self.group, need, pod: self.first_choice.first().copied() }
    }

    /// It may reach its minimum with other pods than its first choice.
    pub fn has_spare_pods(&self) -> bool {
        self.pods.len() > self.first_choice.len()
    }

    /// In each resource, the least that any choice of its pods needs.
    pub fn least_need(&self, cluster: &Cluster) -> Amounts {
        if !self.has_spare_pods() {
            return self.need.clone();
        }
        if !self.is_gang {
            return self.least_of_one_pod(cluster);
        }
        let mut pods = self.pods.to_vec();
        let least = self.need.iter().map(|(resource, _)| {
            pods.sort_by_key(|&pod| cluster.need(pod).get(resource));
            let chosen = first_minimum(cluster, &cluster.groups[self.group], &pods);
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

/// The first pods that each role lacks, and then the first of the others, until the gang has enough.
fn first_minimum(cluster: &Cluster, group: &GroupEntry, pods: &[PodId]) -> PodList {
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
