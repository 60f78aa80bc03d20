use std::time::Duration;

use super::devices::CardSharing;
use super::{DomainPacking, MeasuredLoad, Name, ResourceStrategy, TopologyRequest};

/// What both configuration dialects compile to, beside the queue tree.
///
/// The default places pods by Volcano's default node scores, in order of age, and evicts nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub filters: Filters,
    pub scores: Scores,
    /// Pods that request something are placed at all: Volcano's `allocate`.
    pub allocate: bool,
    pub best_effort: BestEffort,
    /// A group's pods are ordered by their priority.
    pub pod_priority: bool,
    /// `None` admits every group at once.
    pub admission: Option<Admission>,
    pub sharing: Sharing,
    pub queue_order: QueueOrder,
    pub eviction: EvictionPolicy,
    /// For a gang that has no request of its own. It is soft.
    pub default_topology: Option<TopologyRequest>,
    /// How long a group with no `sla_wait` of its own waits before room is reserved for it.
    pub reserve_after: Option<Duration>,
    /// Queues' past use counts, and is halved at this interval.
    pub usage_half_life: Option<Duration>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            filters: Filters::default(),
            scores: Scores { node_order: NodeOrder::DEFAULT, ..Scores::default() },
            allocate: true,
            best_effort: BestEffort::InTurn,
            pod_priority: true,
            admission: None,
            sharing: Sharing::None,
            queue_order: QueueOrder::Age,
            eviction: EvictionPolicy::default(),
            default_topology: None,
            reserve_after: None,
            usage_half_life: None,
        }
    }
}

/// The filters that a configuration can turn off or on.
#[derive(Clone, Debug, PartialEq)]
pub struct Filters {
    pub taints: bool,
    pub node_affinity: bool,
    pub ports: bool,
    pub pod_affinity: bool,
    pub spread: bool,
    pub volume_binding: bool,
    pub volume_zone: bool,
    pub volume_limits: bool,
    pub headroom: Vec<Headroom>,
    pub card_sharing: Option<CardSharing>,
    /// The nodes that Volcano's `tdm` lends take no pods.
    pub avoids_lent_nodes: bool,
    /// `usage`: a node whose measured load is above either of these takes no pods.
    pub load_limit: Option<MeasuredLoad>,
}

impl Default for Filters {
    fn default() -> Self {
        Self {
            taints: true,
            node_affinity: true,
            ports: true,
            pod_affinity: true,
            spread: true,
            volume_binding: true,
            volume_zone: true,
            volume_limits: true,
            headroom: Vec::new(),
            card_sharing: None,
            avoids_lent_nodes: false,
            load_limit: None,
        }
    }
}

/// `resource-strategy-fit`'s `proportional`: what a pod that asks for none of the listed resources must leave idle
/// for each idle unit of this one.
#[derive(Clone, Debug, PartialEq)]
pub struct Headroom {
    pub resource: Name,
    pub millicores: f64,
    pub bytes: f64,
}

/// The scores that are summed for a node. The default has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    pub node_order: NodeOrder,
    pub binpack: Option<Binpack>,
    pub strategy: Option<StrategyFit>,
    pub scarcity: Option<Scarcity>,
    pub node_sort: Option<NodeSort>,
    pub domain_packing: Option<DomainPacking>,
    /// The weight of `deviceshare`'s score.
    pub card_weight: i32,
    pub gpu_packing: bool,
    /// The weight of `task-topology`'s score.
    pub task_topology: i32,
    pub usage: Option<UsageScore>,
}

/// `usage`, which prefers the nodes whose measured load is low.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsageScore {
    pub weight: i32,
    pub cpu_weight: u32,
    pub memory_weight: u32,
    /// A pod that is too new to show in a measurement is taken to use this part of its request.
    pub request_ratio: f64,
}

impl Scores {
    /// Turns `gpuPacking` on, in place of the scores that follow from a node's load.
    pub fn pack_gpus(&mut self) {
        self.node_order = NodeOrder { least_requested: 0, most_requested: 0, balanced_resource: 0, ..self.node_order };
        (self.binpack, self.strategy, self.node_sort) = (None, None, None);
        self.card_weight = 0;
        self.gpu_packing = true;
    }
}

/// The weights of kube-scheduler's scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeOrder {
    pub least_requested: i32,
    pub most_requested: i32,
    pub balanced_resource: i32,
    pub node_affinity: i32,
    pub pod_affinity: i32,
    pub taint_toleration: i32,
    pub image_locality: i32,
    pub topology_spread: i32,
}

impl NodeOrder {
    pub const DEFAULT: Self = Self {
        least_requested: 1,
        most_requested: 0,
        balanced_resource: 1,
        node_affinity: 2,
        pod_affinity: 2,
        taint_toleration: 3,
        image_locality: 1,
        topology_spread: 2,
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binpack {
    pub weight: i32,
    pub resources: Vec<(Name, u32)>,
}

/// `resource-strategy-fit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StrategyFit {
    pub weight: i32,
    pub resources: Vec<ResourceStrategy>,
}

/// `resource-strategy-fit`'s `sra`, which steers pods off nodes that have these resources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scarcity {
    pub weight: i32,
    pub resources: Vec<(Name, u32)>,
}

/// YuniKorn's `nodesortpolicy`.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeSort {
    /// `binpacking`, not `fair`.
    pub pack: bool,
    pub weights: Vec<(Name, f64)>,
}

/// When pods that request nothing are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BestEffort {
    InTurn,
    /// After all others: Volcano's `backfill`.
    Last,
    Never,
}

/// Volcano's `enqueue`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Admission {
    /// `overcommit`'s factor on the size of the cluster.
    pub overcommit: Option<f64>,
    /// ResourceQuotas have a vote.
    pub namespace_quotas: bool,
    /// The queue plugin has no vote, so a limit holds back only pods.
    pub ignores_capabilities: bool,
}

/// Where a queue's fair share comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Queues have no share, and a guarantee withholds nothing.
    None,
    /// `proportion`: the cluster is divided by weight among the leaves that want it.
    Weighted,
    /// `capacity`: each queue states its own.
    Deserved { hierarchical: bool },
    /// Hierarchical `drf` alone: divided by weight, level by level. Such a share serves only reclaim.
    WeightedTree,
}

/// How the children of a queue are ordered. Age and then name settle what is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueOrder {
    Age,
    /// The priority of the leaves, then use over share.
    Share,
    /// Dominant share of the cluster over weight, saturated queues last.
    HierarchicalDrf,
    /// The priority of the waiting pods with the queues' offsets, then use over guarantee or limit, then demand.
    Guarantee,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EvictionPolicy {
    /// A higher priority takes from a lower one in its queue.
    pub priority: bool,
    pub reclaim: Option<Reclaim>,
    /// `ancestorReclaimLevel`: how many ancestors' shares count in a reclaim, besides the leaves'.
    pub ancestor_levels: usize,
    /// A queue with a `quota_delay` is brought back under its limit.
    pub quota: bool,
    /// A DaemonSet's pod takes its node.
    pub required_node: bool,
    /// A gang that is stuck half bound is evicted.
    pub gang_timeout: bool,
    /// No disruption budget may be broken: Volcano's `pdb`.
    pub strict_budgets: bool,
    /// For this long after its bind, a pod is evicted neither by priority nor by reclaim.
    pub min_runtime: Duration,
    /// A pod may ask for longer: Volcano's `cdp`.
    pub cooldowns: bool,
}

/// What a queue may take back from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaim {
    /// Its fair share, whatever the pods' priorities.
    Share,
    /// Its guarantee, inside its fences, from pods of no higher priority.
    Guarantee,
}

/// Settings of the process, not of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// How long a gang may stay half bound before it ever started.
    pub gang_timeout: Duration,
    /// How long nodes are held for an overdue group, and how long the hold then lapses.
    pub hold_time: Duration,
    /// Reclaim and quota delays count as over, and no terminating pod counts as stuck. This is how a plan sees time.
    pub skip_delays: bool,
    /// Waiting pods are looked at again merely to see whether their reasons have changed. A replay does without that.
    pub keeps_reasons_fresh: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            gang_timeout: Duration::from_mins(5),
            hold_time: Duration::from_mins(30),
            skip_delays: false,
            keeps_reasons_fresh: true,
        }
    }
}
