use berth_engine::model::{Name, Resources};

use super::Kind;
use crate::wire::api_structs;

/// A PodGroup of Kubernetes' own or of coscheduling's. Neither has a queue or tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gang {
    pub kind: Kind,
    pub min_pods: u32,
    pub min_resources: Resources,
    /// `spec.priority`, which admission fills in from the class.
    pub priority: Option<i32>,
    /// Empty for none.
    pub priority_class: Name,
    /// `preemptionPolicy: Never`.
    pub never_preempts: bool,
    /// A node label, of which all its pods' nodes must have the same value.
    pub topology_key: Option<Name>,
    /// Its `disruptionMode` says that its pods go together.
    pub evicted_whole: bool,
    pub conditions: Vec<Condition>,
}

api_structs! {
    pub struct Condition {
        pub r#type: Name,
        pub status: Name,
        pub observed_generation: i64,
        pub last_transition_time: Name,
        pub reason: Name,
        pub message: Name,
    }
}

impl Gang {
    pub(crate) fn new(kind: Kind, min_pods: u32) -> Self {
        Self {
            kind,
            min_pods,
            min_resources: Resources::default(),
            priority: None,
            priority_class: Name::default(),
            never_preempts: false,
            topology_key: None,
            evicted_whole: false,
            conditions: Vec::new(),
        }
    }

    /// The type of the condition that a scheduler writes on Kubernetes' PodGroup of this version.
    pub fn scheduled_condition(api_version: &str) -> &'static str {
        if api_version.ends_with("/v1alpha2") { SCHEDULED } else { INITIALLY_SCHEDULED }
    }

    /// By its conditions, it has had its minimum of pods bound.
    pub fn was_scheduled(&self) -> bool {
        let tells_of_scheduling = |it: &&Condition| it.r#type == SCHEDULED || it.r#type == INITIALLY_SCHEDULED;
        self.conditions.iter().filter(tells_of_scheduling).any(|condition| condition.status == "True")
    }
}

const SCHEDULED: &str = "PodGroupScheduled";
const INITIALLY_SCHEDULED: &str = "PodGroupInitiallyScheduled";
