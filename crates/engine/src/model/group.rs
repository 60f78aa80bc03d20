use std::fmt;
use std::time::Duration;

use super::{Key, Name, Resources, Shared, SubGroupPolicy, Time, TopologyRequest};

/// Names a group. Groups of different kinds never collide.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKey {
    /// A YuniKorn application id is cluster-wide, so its namespace is empty.
    pub key: Key,
    pub kind: GroupKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GroupKind {
    /// Volcano's.
    PodGroup,
    /// Kubernetes' own.
    NativePodGroup,
    CoschedulingPodGroup,
    Application,
    /// The placeholders of an application's task groups.
    Placeholders,
    /// The pods of one controller. What follows a space in its name only tells such groups apart, and is not shown.
    Controller,
    /// One pod.
    Pod,
}

impl GroupKind {
    /// Of any API.
    pub fn is_pod_group(self) -> bool {
        matches!(self, Self::PodGroup | Self::NativePodGroup | Self::CoschedulingPodGroup)
    }
}

impl GroupKey {
    /// The key as users know it: a controller's without what only tells such groups apart.
    pub fn shown(&self) -> Key {
        match self.key.name().split_once(' ').filter(|_| self.kind == GroupKind::Controller) {
            Some((name, _)) => Key::new(self.key.namespace(), name),
            None => self.key.clone(),
        }
    }
}

impl fmt::Display for GroupKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.shown().as_str().trim_start_matches('/'))
    }
}

/// How a pod belongs to its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Membership {
    /// The group is a change of its own. Until that arrives, the pod waits.
    Declared(GroupKey),
    /// The group needs no object: it comes with its first pod, whose terms it keeps, and goes with its last.
    Implied { controller: Option<Key>, terms: Shared<ImpliedTerms> },
}

impl Default for Membership {
    fn default() -> Self {
        Self::Implied { controller: None, terms: Shared::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImpliedTerms {
    pub queue: Name,
    pub min_pods: u32,
    /// See [`Group::sla_wait`].
    pub sla_wait: Option<Duration>,
    pub topology: Option<TopologyRequest>,
}

impl Default for ImpliedTerms {
    fn default() -> Self {
        Self { queue: super::DEFAULT_QUEUE.into(), min_pods: 1, sla_wait: None, topology: None }
    }
}

/// Pods that take their turn together: a PodGroup, an application, or an application's placeholders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub key: GroupKey,
    pub created: Time,
    pub queue: Name,
    pub min_pods: u32,
    /// Minimums by role. They are ignored where they add up to more than `min_pods`.
    pub min_roles: Vec<(Name, u32)>,
    pub topology: Option<TopologyRequest>,
    /// Each pod's [`Member::sub_groups`](super::Member::sub_groups) says which it is in.
    pub sub_group_policies: Vec<SubGroupPolicy>,
    /// `None` leaves each pod its own, and the group that of its next waiting pod.
    pub priority: Option<i32>,
    /// The class that its priority comes from says `preemptionPolicy: Never`.
    pub never_preempts: bool,
    /// It loses all of its pods or none, even of those above its minimum.
    pub evicted_whole: bool,
    /// What admission keeps for it in its queue, under plain resource names. With none it is admitted at once.
    pub min_resources: Resources,
    /// The same as it was written, quota-style keys included, to compare with ResourceQuotas.
    pub quota_request: Resources,
    /// It was admitted before, by its stored status.
    pub admitted: bool,
    /// It reached its minimum before, by its stored status, so it is never evicted as a gang that failed to start.
    pub started: bool,
    /// How long it waits before it is overdue, and has nodes held for it.
    pub sla_wait: Option<Duration>,
    /// For its pods that have no [`Timing::estimate`](super::Timing::estimate) of their own.
    pub running_estimate: Option<Duration>,
    /// The application that it counts as, toward limits on their number.
    pub application: Option<Name>,
    /// The limits of its user and its user's group, at every level of the queue tree.
    pub quotas: Vec<Quota>,
    /// Its pods wait for that group to start, then each takes over the room of a pod there of its own role.
    pub placeholders: Option<GroupKey>,
    pub fault: Option<GroupFault>,
}

impl Group {
    /// A group whose minimum is one pod.
    pub fn new(key: GroupKey, queue: Name, created: Time) -> Self {
        Self {
            key,
            created,
            queue,
            min_pods: 1,
            min_roles: Vec::new(),
            topology: None,
            sub_group_policies: Vec::new(),
            priority: None,
            never_preempts: false,
            evicted_whole: false,
            min_resources: Resources::default(),
            quota_request: Resources::default(),
            admitted: false,
            started: false,
            sla_wait: None,
            running_estimate: None,
            application: None,
            quotas: Vec::new(),
            placeholders: None,
            fault: None,
        }
    }
}

/// Why none of a group's pods can be placed, as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupFault {
    Unsupported(Name),
    /// No queue would take it.
    Rejected(Name),
}

/// A limit that groups share outside the queue tree. Groups that name the same queue and holder share one account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    pub queue: Name,
    /// `user alice`, `group dev`.
    pub holder: Name,
    pub limit: Resources,
    pub max_applications: Option<u32>,
}
