//! The PodGroups of Kubernetes and of coscheduling.

use berth_engine::model::Name;
use serde::{Deserialize, Serialize};

use super::{Document, Nothing, Present, Quantities};
use crate::Condition;

pub type NativePodGroup = Document<NativeSpec, NativeStatus>;
pub type CoschedulingPodGroup = Document<CoschedulingSpec, Nothing>;

api_structs! {
    pub struct NativeSpec {
        pub scheduling_policy: SchedulingPolicy,
        pub scheduling_constraints: SchedulingConstraints,
        pub disruption_mode: Option<DisruptionMode>,
        pub priority_class_name: Name,
        pub priority: Option<i32>,
        pub preemption_policy: Name,
        pub parent_composite_pod_group_name: Name,
    }

    pub struct SchedulingPolicy {
        pub basic: Option<Present>,
        pub gang: Option<GangPolicy>,
    }

    pub struct GangPolicy {
        pub min_count: i32,
    }

    pub struct SchedulingConstraints {
        pub topology: Vec<TopologyKey>,
    }

    pub struct TopologyKey {
        pub key: Name,
    }

    pub struct DisruptionUnion {
        pub single: Option<Present>,
        pub all: Option<Present>,
    }

    pub struct NativeStatus {
        pub conditions: Vec<Condition>,
    }

    pub struct CoschedulingSpec {
        pub min_member: i32,
        pub min_resources: Quantities,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected {single: {}} or {all: {}}, or in v1alpha2 Pod or PodGroup")]
pub enum DisruptionMode {
    Word(Name),
    Union(DisruptionUnion),
}
