use berth_engine::model::Name;

use super::{Document, LabelSelector, Nothing, PodSpec, Present, PvcTemplate, Timestamp};

/// The five built-in workloads differ so little that one shape reads them all.
pub type Workload = Document<WorkloadSpec, WorkloadStatus>;
pub type VolcanoJob = Document<VolcanoJobSpec, Nothing>;
pub type PodTemplate = Document<PodSpec, Nothing>;

api_structs! {
    pub struct WorkloadSpec {
        pub selector: Option<LabelSelector>,
        pub template: Option<PodTemplate>,
        pub replicas: Option<i32>,
        pub ordinals: Ordinals,
        pub volume_claim_templates: Vec<PvcTemplate>,
        pub parallelism: Option<i32>,
        pub completions: Option<i32>,
        pub completion_mode: Name,
        pub suspend: bool,
        pub active_deadline_seconds: Option<i64>,
        pub scheduling: Option<Present>,
    }

    /// Enough to proofread a Job and its templates. [`crate::job`] reads it in earnest.
    pub struct VolcanoJobSpec {
        pub tasks: Vec<Task>,
        pub priority_class_name: Name,
        pub scheduler_name: Option<Present>,
        pub queue: Option<Present>,
        pub min_available: Option<Present>,
        pub network_topology: Option<Present>,
    }

    pub struct Task {
        pub template: Option<PodTemplate>,
        pub replicas: Option<Present>,
        pub min_available: Option<Present>,
        pub depends_on: Option<Present>,
    }

    pub struct Ordinals {
        pub start: u32,
    }

    pub struct WorkloadStatus {
        pub succeeded: u32,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<Condition>,
    }

    pub struct Condition {
        pub r#type: Name,
        pub status: Name,
    }
}
