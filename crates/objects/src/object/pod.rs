use berth_engine::model::{self, Labels, Name, Resources, Shared, Time};

use super::{Kind, Owner};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    /// With no `member`, `siblings` or `strategy`, which depend on other objects and on the configuration.
    pub model: model::Pod,
    pub facts: Shared<Facts>,
    /// Only those that bear on scheduling.
    pub annotations: Labels,
    /// Its `PodScheduled` condition, where that is not `True`.
    pub scheduled: Option<Box<Scheduled>>,
    /// Its `DisruptionTarget` condition is `True`.
    pub disrupted: bool,
    /// When it ended, if it has and that is known.
    pub finished_at: Option<Time>,
}

impl Pod {
    /// It belongs to its node, as a DaemonSet's pod does. A static pod's owner is its node.
    pub fn is_resident(&self) -> bool {
        matches!(self.facts.owner.as_ref().and_then(|owner| owner.kind), Some(Kind::DaemonSet | Kind::Node))
    }

    /// It has not finished, and is not being deleted.
    pub fn is_active(&self) -> bool {
        !self.model.phase.is_finished() && self.model.deleted_by.is_none()
    }

    pub fn annotate(&mut self, key: &str, value: impl Into<Name>) {
        let old = self.annotations.iter().map(|(key, value)| (key.clone(), value.clone()));
        self.annotations = old.chain([(key.into(), value.into())]).collect();
    }
}

/// What the pods of one workload have in common, beyond the model's fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// `default-scheduler` where it names none.
    pub scheduler_name: Name,
    /// `spec.priority`, which admission fills in from the class.
    pub priority: Option<i32>,
    /// Empty for none.
    pub priority_class: Name,
    /// `preemptionPolicy: Never`.
    pub never_preempts: bool,
    /// Its controller.
    pub owner: Option<Owner>,
    /// The PodGroup of Kubernetes' own that it names.
    pub native_group: Option<Name>,
    /// The names of its scheduling gates.
    pub gates: Vec<Name>,
    /// A sentence on what it needs that Berth lacks, or on the part of it that could not be read.
    pub unsupported: Option<Name>,
    /// Each container's limits on extended resources. Empty if none has any.
    pub extended_limits: Vec<Resources>,
    /// A DaemonSet's pod, pinned to one node by its required affinity.
    pub is_daemon_pod: bool,
    /// `terminationGracePeriodSeconds`.
    pub grace_seconds: u32,
    /// `activeDeadlineSeconds`.
    pub limit_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scheduled {
    pub reason: Name,
    pub message: Name,
}
