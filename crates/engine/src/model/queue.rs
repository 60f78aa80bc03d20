use std::time::Duration;

use super::{NODE_GROUP_LABEL, Name, Node, Resources, Time};

/// The top of the queue tree, which always exists.
pub const ROOT_QUEUE: &str = "root";
/// Where work that names no queue goes under Volcano's configuration. The engine does not create it.
pub const DEFAULT_QUEUE: &str = "default";

/// A node of the queue tree. In each list of resources, a name that is absent is unlimited or not promised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    /// Unique in the tree, so a full path under YuniKorn's configuration.
    pub name: Name,
    /// Ignored for the root.
    pub parent: Name,
    pub created: Time,
    /// It places no more pods, and nor do the queues below it.
    pub closed: bool,
    /// It is no leaf, even with no children.
    pub parent_only: bool,
    pub weight: u32,
    pub guarantee: Resources,
    pub deserved: Resources,
    /// Volcano's `capability` and YuniKorn's `max`.
    pub limit: Resources,
    pub max_applications: Option<u32>,
    /// Volcano's `priority` and YuniKorn's `priority.offset`.
    pub priority: i32,
    /// It shows its parent its own `priority` alone, not that of the work in it.
    pub priority_fence: bool,
    /// Its children are ordered by priority before share, not after.
    pub priority_first: bool,
    /// How a leaf orders its groups. Age and then name settle what is left.
    pub group_order: Vec<GroupOrder>,
    /// Other queues may take from it.
    pub reclaimable: bool,
    /// Work inside it looks for no victim outside it.
    pub reclaim_fence: bool,
    /// How old a pod of this leaf must be before it reclaims.
    pub reclaim_delay: Duration,
    /// How long it may stay over its limit before pods are evicted. `None` is for ever.
    pub quota_delay: Option<Duration>,
    /// `None` where the `nodegroup` plugin is off.
    pub node_groups: Option<NodeGroupRules>,
}

impl Queue {
    /// An open child of the root, of weight 1, with no limits.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            parent: ROOT_QUEUE.into(),
            created: Time::default(),
            closed: false,
            parent_only: false,
            weight: 1,
            guarantee: Resources::default(),
            deserved: Resources::default(),
            limit: Resources::default(),
            max_applications: None,
            priority: 0,
            priority_fence: false,
            priority_first: true,
            group_order: Vec::new(),
            reclaimable: true,
            reclaim_fence: false,
            reclaim_delay: Duration::ZERO,
            quota_delay: None,
            node_groups: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupOrder {
    /// Higher first.
    Priority,
    /// Groups short of their minimum first.
    Unready,
    /// The lower dominant share of the cluster first.
    DominantShare,
    /// The earlier end of its `sla_wait` first.
    Deadline,
    /// Older first.
    Age,
    /// The lower use of the leaf's guarantee first, comparing the largest ratios first.
    GuaranteeShare,
}

/// Which node groups a queue's pods may use, and like. A group that neither list names is closed to them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeGroupRules {
    /// The open groups, each with its score in thousandths of a point.
    pub open: Vec<(Name, i32)>,
    /// Nodes in no group are open too.
    pub ungrouped: bool,
    /// The most that the queue may use in a group.
    pub limits: Vec<(Name, Resources)>,
}

impl NodeGroupRules {
    /// The node's score in thousandths of a point, or `None` if it is closed.
    pub fn score(&self, node: &Node) -> Option<i32> {
        match node.labels.get(NODE_GROUP_LABEL) {
            None => self.ungrouped.then_some(0),
            Some(group) => self.open.iter().find(|(name, _)| name == group).map(|&(_, score)| score),
        }
    }
}
