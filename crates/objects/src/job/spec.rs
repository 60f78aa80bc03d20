//! A Job and a Command as users write them. The doc comments on fields become `kubectl explain`'s text.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::JobStatus;
use super::span::Span;

pub(super) const DEFAULT_SCHEDULER: &str = "volcano";
const DEFAULT_MAX_RETRY: u32 = 3;

/// A batch job: tasks whose pods start together, and are restarted or ended together.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Document {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    pub spec: JobSpec,
    #[serde(default)]
    pub status: JobStatus,
}

/// The part of an object's metadata that controllers read.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectMeta {
    pub name: String,
    pub generate_name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<Target>,
}

impl ObjectMeta {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// The Volcano Job that owns the object.
    pub fn owning_job(&self) -> Option<&Target> {
        self.owner_references.iter().find(|owner| owner.kind == "Job" && owner.api_version == super::API_VERSION)
    }

    pub(super) fn fill_defaults(&mut self) {
        if self.namespace.is_empty() {
            self.namespace = "default".into();
        }
        if self.name.is_empty() && !self.generate_name.is_empty() {
            // As long as the suffix that an API server would draw.
            self.name = format!("{}xxxxx", self.generate_name);
        }
    }
}

/// The tasks of a batch job, how many of their pods must start together, and what to do when one fails.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The scheduler of the pods, and so the controller of the Job. Defaults to volcano.
    #[serde(default)]
    #[schemars(length(max = 63))]
    pub scheduler_name: String,
    /// The Queue that the Job is charged to.
    #[serde(default)]
    #[schemars(length(max = 253), extend("default" = "default"))]
    pub queue: String,
    /// How many pods must start together, and succeed. Defaults to the sum of the tasks' minimums.
    #[serde(default)]
    pub min_available: u32,
    /// The Job completes as soon as this many pods have succeeded.
    #[schemars(range(min = 1))]
    pub min_success: Option<u32>,
    /// The Job fails when it has been restarted this many times.
    #[serde(default)]
    #[schemars(extend("default" = DEFAULT_MAX_RETRY))]
    pub max_retry: u32,
    /// The Job is deleted this long after it is Completed, Failed or Terminated.
    pub ttl_seconds_after_finished: Option<u32>,
    /// For the PodGroup, and for the pods whose template names none.
    #[serde(default)]
    #[schemars(length(max = 253))]
    pub priority_class_name: String,
    /// What to do on an event in any task. A task's own policies come first.
    #[serde(default)]
    pub policies: Vec<Policy>,
    /// Arguments by plugin: env, svc, ssh, pytorch, mpi, tensorflow, ray or hcclrank.
    #[serde(default)]
    pub plugins: BTreeMap<String, Vec<String>>,
    /// Claims to mount in every container.
    #[serde(default)]
    pub volumes: Vec<Volume>,
    /// How long the Job is expected to run, such as 1h30m. Start estimates use it, and nothing enforces it.
    #[schemars(with = "Option<String>")]
    pub running_estimate: Option<Span>,
    /// Copied to the PodGroup.
    pub network_topology: Option<NetworkTopology>,
    /// The kinds of pod that make up the Job.
    #[schemars(length(min = 1))]
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    /// Pods are named JOB-TASK-INDEX. Defaults to "default" and the task's position.
    #[schemars(length(max = 63), regex(pattern = "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"))]
    pub name: String,
    /// How many pods to run.
    pub replicas: u32,
    /// How many of them the Job needs. Defaults to all.
    pub min_available: Option<u32>,
    /// How many container restarts, over all of its pods, raise TaskFailed. Defaults to 3, and -1 means no limit.
    #[schemars(range(min = -1))]
    pub max_retry: i32,
    /// What to do on an event in this task.
    pub policies: Vec<Policy>,
    /// Its pods are created once these tasks are ready.
    pub depends_on: Option<DependsOn>,
    /// Becomes the pod annotation volcano.sh/numa-topology-policy.
    #[schemars(extend("enum" = ["none", "best-effort", "restricted", "single-numa-node"]))]
    pub topology_policy: Option<String>,
    /// Splits the pods into equal partitions.
    pub partition_policy: Option<Partitions>,
    /// A pod template, as in a Deployment.
    pub template: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DependsOn {
    /// The tasks to wait for.
    pub name: Vec<String>,
    /// "any" to wait for one of them. Defaults to all.
    pub iteration: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Partitions {
    #[schemars(range(min = 1))]
    pub total_partitions: u32,
    #[schemars(range(min = 1))]
    pub partition_size: u32,
    #[serde(default)]
    pub min_partitions: u32,
    pub network_topology: Option<NetworkTopology>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkTopology {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "hard", "enum" = ["hard", "soft"]))]
    pub mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest_tier_allowed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub highest_tier_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    #[schemars(regex(pattern = "^[^:]+$"))]
    pub mount_path: String,
    /// An existing PersistentVolumeClaim, which the Job waits for.
    #[serde(default)]
    #[schemars(length(max = 253))]
    pub volume_claim_name: String,
    /// The spec of a PersistentVolumeClaim to create.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_claim: Option<Map<String, Value>>,
}

/// An action, and the events or the exit code that set it off.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub action: Action,
    pub event: Option<Event>,
    #[serde(default)]
    pub events: Vec<Event>,
    /// Of a failed pod's first container.
    pub exit_code: Option<i32>,
    /// How long the event must last before the action is taken, such as 90s or 1h30m.
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Span>,
}

impl Policy {
    pub(super) fn all_events(&self) -> impl Iterator<Item = Event> {
        self.event.iter().chain(&self.events).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub enum Event {
    #[serde(rename = "*")]
    Any,
    PodPending,
    PodFailed,
    PodEvicted,
    TaskCompleted,
    TaskFailed,
    Unknown,
    // Volcano accepts it and never raises it.
    JobUpdated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Action {
    AbortJob,
    RestartJob,
    RestartTask,
    RestartPod,
    RestartPartition,
    TerminateJob,
    CompleteJob,
    ResumeJob,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Any { f.write_str("*") } else { write!(f, "{self:?}") }
    }
}

/// A request to act on a Job or a Queue, as vcctl makes them. It is carried out, then deleted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Command {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// For a Job, an action as in its policies. For a Queue, OpenQueue or CloseQueue.
    pub action: String,
    /// The Job or the Queue.
    pub target: Target,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl JobSpec {
    pub(super) fn replicas(&self) -> u64 {
        self.tasks.iter().map(|task| u64::from(task.replicas)).sum()
    }

    pub(super) fn task_minimums(&self) -> u64 {
        self.tasks.iter().map(|task| u64::from(task.minimum())).sum()
    }

    /// As in Volcano, each task's own minimum counts only if `minAvailable` covers them all.
    pub(super) fn task_minimums_apply(&self) -> bool {
        u64::from(self.min_available) >= self.task_minimums()
    }

    pub(super) fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }

    /// What Volcano's definition and its mutating webhook fill in.
    pub(super) fn fill_defaults(&mut self) {
        for (field, default) in [(&mut self.scheduler_name, DEFAULT_SCHEDULER), (&mut self.queue, "default")] {
            if field.is_empty() {
                *field = default.into();
            }
        }
        for (position, task) in self.tasks.iter_mut().enumerate() {
            if task.name.is_empty() {
                task.name = format!("default{position}");
            }
            if task.max_retry == 0 {
                task.max_retry = DEFAULT_MAX_RETRY.cast_signed();
            }
        }
        if self.max_retry == 0 {
            self.max_retry = DEFAULT_MAX_RETRY;
        }
        if self.min_available == 0 {
            self.min_available = u32::try_from(self.task_minimums()).unwrap_or(u32::MAX);
        }
        for (plugin, needs) in
            [("tensorflow", "svc"), ("pytorch", "svc"), ("mpi", "svc"), ("mpi", "ssh"), ("ray", "svc")]
        {
            if self.plugins.contains_key(plugin) {
                self.plugins.entry(needs.into()).or_default();
            }
        }
    }
}

impl Task {
    pub(super) fn minimum(&self) -> u32 {
        let by_partitions = self.partition_policy.as_ref().and_then(Partitions::minimum);
        self.min_available.or(by_partitions).unwrap_or(self.replicas)
    }

    /// The template's pod spec; null if it has none.
    pub(super) fn pod_spec(&self) -> &Value {
        self.template.get("spec").unwrap_or(&Value::Null)
    }
}

impl Partitions {
    pub(super) fn minimum(&self) -> Option<u32> {
        (self.min_partitions > 0).then(|| self.min_partitions.saturating_mul(self.partition_size))
    }
}
