use super::{CardLoad, Reason, Wait};
use crate::model::{Group, GroupKey, Name, Node, Pod, Queue, Resources};

/// A queue with its accounts, which include the queues below it and `pods`.
#[derive(Clone, Debug)]
pub struct QueueView<'a> {
    pub queue: &'a Queue,
    /// The root is at 0. A queue that is cut off from it is listed last, at 1.
    pub depth: usize,
    pub is_leaf: bool,
    /// Its fair share now, rounded down.
    pub share: Resources,
    /// The most that it can get, given the cluster's size and the others' guarantees: Volcano's `realCapability`.
    pub ceiling: Resources,
    pub used: Resources,
    pub waiting: Resources,
    pub running_applications: u32,
}

#[derive(Clone, Debug)]
pub struct NodeView<'a> {
    pub node: &'a Node,
    /// Its own, and how many devices of each class it has.
    pub allocatable: Resources,
    /// For each of its cards.
    pub card_loads: &'a [CardLoad],
    /// By all pods, foreign and nominated ones too, `pods` included.
    pub used: Resources,
    pub reserved_for: Option<&'a GroupKey>,
}

#[derive(Clone, Copy, Debug)]
pub struct PodView<'a> {
    /// As it was last applied.
    pub pod: &'a Pod,
    pub state: PodState<'a>,
    /// `None` for a foreign pod.
    pub group: Option<&'a GroupKey>,
    pub queue: Option<&'a Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState<'a> {
    /// With the reason that the last cycle gave. A foreign pod has none, and nor has one that no cycle has seen.
    Waiting(Option<Reason>),
    Nominated(&'a Name),
    /// Bound, or being bound.
    Placed(&'a Name),
    Leaving(&'a Name),
    /// Finished, or deleted before it was bound.
    Ended,
}

#[derive(Clone, Debug)]
pub struct GroupView<'a> {
    pub key: &'a GroupKey,
    /// `None` for an implied group, and for one that pods name but that does not exist.
    pub declared: Option<&'a Group>,
    pub queue: Option<&'a Name>,
    pub admitted: bool,
    /// It has its minimum of pods, placed or succeeded.
    pub ready: bool,
    pub counts: PodCounts,
    pub used: Resources,
    /// What stops the group as a whole, even if it has no pods: a faulty queue, or a refused admission.
    pub refusal: Option<Wait>,
}

/// A group's pods by state. `placed` leaves out the terminating and the finished, and includes `running`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PodCounts {
    /// Nominated pods too.
    pub waiting: u32,
    pub placed: u32,
    pub running: u32,
    pub leaving: u32,
    pub succeeded: u32,
    pub failed: u32,
}
