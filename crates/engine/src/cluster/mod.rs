//! Everything that is known of the cluster.
//!
//! ```text
//! pod ─┬─ status ────── node             room, ports, residents
//!      ├─ shape ─────── constraint set   its request, and its constraints
//!      ├─ label set ─── selector         its labels, and who asks about them: terms and budgets
//!      ├─ claims ────── inventory        the devices that it holds
//!      ├─ sub-group … its parents
//!      └─ group ──┬──── queue … root
//!                 └──── quota
//! ```
//!
//! Every sum on the right follows from the pods' [`PodStatus`]es. `ledger` keeps them in step, and `devices` adds
//! what claims and cards cost. A watch event sets a status outright. The scheduler itself can move a pod only through
//! a [`Txn`].

mod accounts;
mod attachments;
mod budgets;
mod devices;
mod domain_sums;
mod domain_tree;
mod free_room;
mod groups;
mod images;
mod ledger;
mod lifecycle;
mod measurements;
mod namespace_quotas;
mod near_nodes;
mod network;
mod node_table;
mod nodes;
mod pods;
mod promise;
mod queues;
mod refusals;
mod reservations;
mod selectors;
mod shapes;
mod storage;
mod sub_groups;
mod timing;
mod transaction;
mod usage_history;

pub use accounts::{Account, QueueUsage};
pub use devices::{AssignedDevices, ClaimEntry, ClaimKind, DeviceDemand, Mix, at_site, charge_of};
pub use domain_sums::DomainSums;
pub use domain_tree::{DomainId, DomainTree};
pub use free_room::Terminating;
pub use groups::{Counts, GroupEntry, Standstill};
pub use images::Holders;
pub use near_nodes::{Anchors, anchors_of_labels, anchors_of_terms};
pub use network::{Closeness, DomainLimit, Fabric};
pub use node_table::{Domain, NodeIndex, NodeSet, NodeTable, SpreadNodes, Topology};
pub use nodes::{NodeEntry, Resident};
pub use pods::{PodEntry, PodStatus, Seniority};
pub use queues::QueueEntry;
pub use reservations::{HeldNodes, NodeReservation};
pub use selectors::Counted;
pub use shapes::{ConstraintSet, NodeRules, PodShape};
pub use storage::{MAX_INTERCHANGEABLE_PVCS, PvcState};
pub use sub_groups::{Collective, SubGroupEntry};
pub use transaction::{Assigned, Placement, Txn, VolumeChoice};

use foldhash::HashMap;

use self::accounts::Quotas;
use self::budgets::Budgets;
use self::devices::Devices;
use self::groups::Groups;
use self::lifecycle::Nominations;
use self::namespace_quotas::NamespaceQuotas;
use self::network::Network;
use self::nodes::Nodes;
use self::pods::Pods;
use self::queues::Queues;
use self::refusals::Refusals;
use self::selectors::SelectorIndex;
use self::shapes::PodShapes;
use self::storage::Storage;
use self::transaction::Move;
use self::usage_history::PastUse;
use crate::amounts::{Amounts, ResourceNames, Size};
use crate::arena::{GroupId, NodeId, PodId, QueueId, SelectorId};
use crate::model::{GroupKey, Name, Options, Policy, Time};

#[derive(Clone, Default)]
pub struct Cluster {
    pub options: Options,
    pub policy: Policy,
    /// The time of the cycle in hand.
    pub now: Time,
    pub resources: ResourceNames,
    pub nodes: Nodes,
    pub network: Network,
    pub pods: Pods,
    pub shapes: PodShapes,
    pub selector_index: SelectorIndex,
    pub storage: Storage,
    pub devices: Devices,
    pub budgets: Budgets,
    pub groups: Groups,
    pub queues: Queues,
    pub quotas: Quotas,
    pub namespace_quotas: NamespaceQuotas,
    pub refusals: Refusals,
    /// False only if no pod has a time limit, which spares reservations the search for their start.
    pub may_have_time_limits: bool,
    /// False only if no group has a running estimate, and no foreign pod a limit.
    pub may_have_estimates: bool,
    past_use: PastUse,
    nominations: Nominations,
    /// At most one for each queue, oldest first.
    reservations: Vec<NodeReservation>,
    /// When each group last lost a pod to an eviction. A group may go with its pods and come back, so this is by key.
    evicted_at: HashMap<GroupKey, Time>,
    undo_log: Vec<Move>,
}

impl Cluster {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    pub fn shape(&self, pod: PodId) -> &PodShape {
        &self.shapes[self.pods[pod].shape]
    }

    pub fn constraint_set(&self, pod: PodId) -> &ConstraintSet {
        self.shapes.constraint_set(self.pods[pod].shape)
    }

    /// The selectors, of other pods' terms and of budgets, that match a pod.
    pub fn selectors_of(&self, pod: PodId) -> &[SelectorId] {
        self.selector_index.selectors_of(self.pods[pod].label_set)
    }

    /// What a pod takes of a node or a quota, `pods` included.
    pub fn need(&self, pod: PodId) -> &Amounts {
        &self.shape(pod).need
    }

    pub fn total_need(&self, pods: &[PodId]) -> Amounts {
        let mut total = Amounts::default();
        for &pod in pods {
            total.add_all(self.need(pod));
        }
        total
    }

    /// The sum, over resources, of the fraction of the cluster's total.
    pub fn size(&self, need: &Amounts) -> Size {
        need.iter().map(|(resource, amount)| self.nodes.fraction(resource, amount)).fold(Size::ZERO, Size::and)
    }

    pub fn group_of(&self, pod: PodId) -> Option<(GroupId, &GroupEntry)> {
        self.pods[pod].group.map(|group| (group, &self.groups[group]))
    }

    pub fn queue_of(&self, pod: PodId) -> Option<QueueId> {
        self.groups[self.pods[pod].group?].queue
    }

    /// The priority by which a pod competes with the pods of other groups.
    pub fn priority(&self, pod: PodId) -> i32 {
        let pod = &self.pods[pod];
        pod.group.map_or(0, |group| self.groups[group].priority_of(pod))
    }

    pub fn node_name(&self, node: NodeId) -> &Name {
        &self.nodes[node].spec.name
    }

    pub fn sort_by_age(&self, groups: &mut [GroupId]) {
        groups.sort_by_key(|&group| (self.groups[group].created, &self.groups[group].key));
    }
}
