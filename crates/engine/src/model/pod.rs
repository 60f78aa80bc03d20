use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use super::devices::PodDevices;
use super::{
    GroupKey, Key, LabelSelector, Labels, Membership, Name, NodeSelector, NodeTerm, PodSelector, Resources, Shared,
    SubGroupPath, Time, Toleration,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub key: Key,
    /// A pod of the same key with another UID is another pod. Empty in a file that was never stored.
    pub uid: Name,
    pub created: Time,
    pub labels: Labels,
    pub request: Shared<Request>,
    pub constraints: Shared<Constraints>,
    /// `None` if it has no claim and no share of a card.
    pub devices: Option<Arc<PodDevices>>,
    pub phase: Phase,
    pub node: Option<Name>,
    /// When it was bound, where that is known.
    pub bound_at: Option<Time>,
    pub nominated: Option<Name>,
    /// For a terminating pod, the end of its grace period.
    pub deleted_by: Option<Time>,
    /// The `activeDeadlineSeconds` of a foreign pod. Berth's own have a [`Timing`].
    pub foreign_limit: Option<NonZeroU32>,
    /// `None` for a foreign pod, which takes room on its node, uses no quota and is never evicted.
    pub member: Option<Member>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

impl Phase {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// The pod's effective request, without `pods`.
    pub amounts: Resources,
    /// CPU as `leastrequested` and `mostrequested` count it, with 100m for each container that names none.
    pub scoring_cpu: i64,
    /// Memory as they count it, with 200 MiB for each container that names none.
    pub scoring_memory: i64,
}

/// Everything but amounts that decides where a pod may run and where it would rather.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    pub tolerations: Vec<Toleration>,
    pub node_selector: LabelSelector,
    pub required_nodes: Option<NodeSelector>,
    pub preferred_nodes: Vec<(i32, NodeTerm)>,
    pub ports: Vec<HostPort>,
    /// One for each container and init container, with `:latest` added where there is no tag.
    pub images: Vec<Name>,
    pub spread: Vec<Spread>,
    /// For a pod with no `spread`: the selector of the Services and the controller that select it.
    pub siblings: Option<LabelSelector>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    /// Anti-affinity has a negative weight.
    pub preferred_pods: Vec<(i32, PodTerm)>,
    /// Its PersistentVolumeClaims, those of generic ephemeral volumes included.
    pub pvcs: Vec<Key>,
    /// Those of generic ephemeral volumes, which must have been made for this very pod.
    pub ephemeral_pvcs: Vec<Key>,
    /// What its node must declare.
    pub features: Vec<Name>,
    /// Replaces the policy's table for `resource-strategy-fit`.
    pub strategy: Option<Vec<ResourceStrategy>>,
    pub roles: Option<Box<RolePreferences>>,
}

/// For `task-topology`: the roles in its group that a pod would rather share a node with, and those that it would not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RolePreferences {
    pub group: GroupKey,
    pub near: Vec<Name>,
    pub apart: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    /// `TCP`, `UDP` or `SCTP`.
    pub protocol: Name,
    /// `None` is 0.0.0.0.
    pub address: Option<Name>,
}

impl HostPort {
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub topology: Name,
    pub max_skew: u32,
    /// `DoNotSchedule`.
    pub hard: bool,
    pub min_domains: u32,
    /// Applies in the pod's own namespace, with `matchLabelKeys` already merged in.
    pub selector: Option<LabelSelector>,
    pub honor_affinity: bool,
    pub honor_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    pub topology: Name,
    pub pods: PodSelector,
}

/// A row of `resource-strategy-fit`'s table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceStrategy {
    /// A name, or a prefix followed by `*`.
    pub resource: Name,
    /// `MostAllocated`.
    pub pack: bool,
    pub weight: u32,
}

/// What makes a pod Berth's own: its place in a group, and how it may evict or be evicted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    pub group: Membership,
    /// Its Volcano task or YuniKorn task group. Empty for none.
    pub role: Name,
    pub priority: i32,
    /// Orders pods of one priority in a group, before their age does.
    pub index: u32,
    /// Its rank in its job. Neighbouring ranks of a sub-group stay together, and of like victims the highest goes first.
    pub rank: u32,
    pub sub_groups: SubGroupPath,
    pub blocked: Option<Blocked>,
    /// `preemptionPolicy: Never`.
    pub never_preempts: bool,
    pub exemption: Option<Exemption>,
    pub originator: bool,
    pub opted_out: bool,
    /// A DaemonSet's pod, pinned to one node by its required affinity.
    pub is_daemon_pod: bool,
    /// It has a controller, which makes it again after an eviction.
    pub has_controller: bool,
    /// `terminationGracePeriodSeconds`.
    pub grace_seconds: u32,
    /// `None` if it would set no field.
    pub timing: Option<Box<Timing>>,
}

/// How long a pod may run, is expected to run, and is safe from eviction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// Kubernetes ends it this long after it starts.
    pub limit: Option<Duration>,
    /// Kubernetes ends it by then, whenever it started: the deadline of its Job.
    pub deadline: Option<Time>,
    /// How long its owner expects it to run. Nothing enforces that, so only forecasts use it.
    pub estimate: Option<Duration>,
    /// How many pods its batch Job makes in all, if that is more than it runs at once.
    pub completions: u32,
    /// Its own minimum runtime, where [`super::EvictionPolicy::cooldowns`] is on.
    pub cooldown: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// The names of its scheduling gates, as text.
    Gated(Name),
    /// A sentence on what it needs that Berth lacks.
    Unsupported(Name),
}

/// Why a pod of Berth's own is never evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exemption {
    /// It is in `kube-system`, or has a system-critical priority class.
    Critical,
    /// `volcano.sh/preemptable: "false"`.
    NotPreemptable,
    /// Its PodGroup has gone, so there is no telling which pods would have to go with it.
    GroupMissing,
}

/// A PodDisruptionBudget. It covers pods of its own namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub selector: Option<LabelSelector>,
    pub allowance: Allowance,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// From its status. The pods in `disrupted` are already counted there.
    Reported {
        allowed: u32,
        healthy: u32,
        disrupted: Vec<Name>,
    },
    MinAvailable(Portion),
    MaxUnavailable(Portion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    Count(u32),
    Percent(u32),
}
