//! Everything that is known of the cluster.
//!
//! ```text
//! pod ─┬─ stand ──── node      room, ports, residents
//!      ├─ shape ──── constraint set   its request, and its constraints
//!      ├─ label set ─── selector  its labels, and who asks about them: terms and budgets
//!      └─ group ─┬── queue … root
//!                └── quota
//! ```
//!
//! Every sum on the right follows from the pods' [`PodStatus`]s, and `ledger` keeps the sums. News from the cluster
//! sets a stand outright. Every other change of stand is logged, so any sequence of placements and evictions can be tried
//! and undone.

mod budgets;
mod groups;
mod ledger;
mod nodes;
mod pods;
mod selectors;
mod shapes;
mod storage;

pub use budgets::Budgets;
pub use groups::{Counts, GroupEntry, Groups};
pub use nodes::{NodeEntry, Nodes, Resident};
pub use pods::{PodEntry, PodStatus, Pods};
pub use selectors::{Counted, SelectorIndex};
pub use shapes::{NodeRules, PodShape, PodShapes};
pub use storage::{PvcState, Storage};

use crate::amounts::{Amounts, ResourceNames, Size};
use crate::arena::{GroupId, PodId};
use crate::model::Policy;
use crate::queue::{NamespaceQuotas, Queues, Quotas};
use crate::score::ResolvedPolicy;

#[derive(Default)]
pub struct Cluster {
    pub policy: Policy,
    pub resolved: ResolvedPolicy,
    pub resources: ResourceNames,
    pub nodes: Nodes,
    pub pods: Pods,
    pub shapes: PodShapes,
    pub selector_index: SelectorIndex,
    pub storage: Storage,
    pub budgets: Budgets,
    pub groups: Groups,
    pub queues: Queues,
    pub quotas: Quotas,
    pub namespace_quotas: NamespaceQuotas,
    undo: Vec<(PodId, PodStatus)>,
}

impl Cluster {
    pub fn shape(&self, pod: PodId) -> &PodShape {
        &self.shapes[self.pods[pod].shape]
    }

    /// What a pod takes of a node or a quota, `pods` included.
    pub fn need(&self, pod: PodId) -> &Amounts {
        &self.shape(pod).need
    }

    pub fn total_need(&self, pods: &[PodId]) -> Amounts {
        let mut total = Amounts::default();
        pods.iter().for_each(|&pod| total.add_all(self.need(pod)));
        total
    }

    /// The sum, over resources, of the fraction of the cluster's total.
    pub fn size(&self, need: &Amounts) -> Size {
        need.iter().map(|(resource, amount)| self.nodes.fraction(resource, amount)).fold(Size::ZERO, Size::and)
    }

    pub fn group_of(&self, pod: PodId) -> Option<(GroupId, &GroupEntry)> {
        self.pods[pod].group.map(|group| (group, &self.groups[group]))
    }

    pub fn priority(&self, pod: PodId) -> i32 {
        let pod = &self.pods[pod];
        pod.group.map_or(0, |group| self.groups[group].priority_of(pod))
    }
}
