//! A Job's pods: which are missing, and what each looks like. Templates stay JSON, so no field of a user's is lost.

use std::collections::{HashMap, HashSet};

use berth_engine::model::Phase as PodPhase;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Job;
use super::spec::{ObjectMeta, Task};
use crate::json::append;
use crate::names::{COOLDOWN, JOB_NAME, NUMA_POLICY, POD_GROUP, PREEMPTABLE, TASK};

pub(super) const JOB_NAMESPACE: &str = "volcano.sh/job-namespace";
pub(super) const PARTITION: &str = "volcano.sh/partition-id";
const VERSION: &str = "volcano.sh/job-version";
const RETRY_COUNT: &str = "volcano.sh/job-retry-count";
const OUT_OF_SYNC: &str = "volcano.sh/controller-out-of-sync";

/// What the lifecycle needs to know of a pod that exists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodState {
    pub name: String,
    pub uid: String,
    pub phase: PodPhase,
    /// Its phase is `Unknown`, which the model does not tell from `Running`.
    pub lost: bool,
    /// All of its containers are.
    pub ready: bool,
    pub terminating: bool,
    /// Volcano's controller meant to delete it.
    pub out_of_sync: bool,
    /// The Job's version and retry count when it was made.
    pub version: Option<u32>,
    pub retry_count: Option<u32>,
    /// Summed over its containers.
    pub restarts: u32,
    /// Of its first container.
    pub exit_code: Option<i32>,
    pub created: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    /// The scheduler's word on why it has no node.
    pub unscheduled: Option<String>,
    /// The word of whoever is evicting it on why.
    pub disruption: Option<String>,
}

impl PodState {
    pub fn read(meta: &ObjectMeta, status: &Value) -> Self {
        let each = |list: &str| status[list].as_array().into_iter().flatten();
        let number = |key| meta.annotation(key).and_then(|text| text.parse().ok());
        let restarts = each("containerStatuses").chain(each("initContainerStatuses"));
        let restarts = restarts.filter_map(|it| it["restartCount"].as_u64()).fold(0, u64::saturating_add);
        let ends =
            each("containerStatuses").filter_map(|it| it["state"]["terminated"]["finishedAt"].as_str()?.parse().ok());
        let exit_code = status["containerStatuses"][0]["state"]["terminated"]["exitCode"].as_i64();
        let refusal = each("conditions").find(|it| it["type"] == "PodScheduled" && it["status"] == "False");
        let disruption = each("conditions").find(|it| it["type"] == "DisruptionTarget" && it["status"] == "True");
        Self {
            name: meta.name.clone(),
            uid: meta.uid.clone(),
            phase: match status["phase"].as_str() {
                Some("Running" | "Unknown") => PodPhase::Running,
                Some("Succeeded") => PodPhase::Succeeded,
                Some("Failed") => PodPhase::Failed,
                _ => PodPhase::Pending,
            },
            lost: status["phase"] == "Unknown",
            ready: each("containerStatuses").all(|container| container["ready"] == true),
            terminating: meta.deletion_timestamp.is_some(),
            out_of_sync: meta.annotation(OUT_OF_SYNC).is_some(),
            version: number(VERSION),
            retry_count: number(RETRY_COUNT),
            restarts: restarts.try_into().unwrap_or(u32::MAX),
            exit_code: exit_code.and_then(|code| code.try_into().ok()),
            created: meta.creation_timestamp,
            finished: ends.max(),
            disruption: disruption.and_then(|it| it["message"].as_str()).map(str::to_owned),
            unscheduled: refusal.and_then(|it| it["message"].as_str()).map(str::to_owned),
        }
    }

    fn satisfies_dependents(&self) -> bool {
        let serving = self.phase == PodPhase::Running && self.ready && !self.lost;
        !self.terminating && (serving || self.phase == PodPhase::Succeeded)
    }
}

/// The place of one pod in its Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    /// A position in `spec.tasks`.
    pub(super) task: usize,
    pub(super) index: u32,
}

impl Job {
    pub fn pod_name(&self, slot: Slot) -> String {
        format!("{}-{}-{}", self.meta.name, self.task_at(slot).name, slot.index)
    }

    /// The pod as the controller creates it.
    pub fn pod(&self, slot: Slot, group: &str) -> Value {
        let mut pod = self.pod_without_environment(slot, group);
        self.set_environment(slot, &mut pod["spec"]);
        self.set_hccl_rank(slot, &mut pod);
        pod
    }

    /// Slots are only made from this Job's own tasks.
    pub(super) fn task_at(&self, slot: Slot) -> &Task {
        &self.spec.tasks[slot.task]
    }

    /// `None` for a pod that the spec does not ask for, as after scaling down.
    pub(super) fn slot_of(&self, pod: &str) -> Option<Slot> {
        let (task, index) = pod.strip_prefix(&self.meta.name)?.strip_prefix('-')?.rsplit_once('-')?;
        let slot = Slot { task: self.spec.tasks.iter().position(|it| it.name == task)?, index: index.parse().ok()? };
        (slot.index < self.task_at(slot).replicas).then_some(slot)
    }

    pub(super) fn slots(&self, task: usize) -> impl Iterator<Item = Slot> + use<> {
        (0..self.spec.tasks.get(task).map_or(0, |it| it.replicas)).map(move |index| Slot { task, index })
    }

    /// The first of each task that has any.
    pub(super) fn first_slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.spec.tasks.len()).filter_map(|task| self.slots(task).next())
    }

    /// The pods that can be created now, and a sentence for each task that `dependsOn` holds back.
    pub(super) fn missing_pods(&self, existing: &[PodState]) -> (Vec<Slot>, Vec<String>) {
        let placed = || existing.iter().filter_map(|pod| Some((self.slot_of(&pod.name)?, pod)));
        let taken: HashSet<Slot> = placed().map(|(slot, _)| slot).collect();
        let is_ready = |name: &&String| {
            let ready = placed().filter(|(slot, pod)| self.task_at(*slot).name == **name && pod.satisfies_dependents());
            self.spec.task(name).is_some_and(|task| ready.count() >= task.minimum() as usize)
        };
        let (mut missing, mut held_back) = (Vec::new(), Vec::new());
        for (at, task) in self.spec.tasks.iter().enumerate() {
            let mut absent = self.slots(at).filter(|slot| !taken.contains(slot)).peekable();
            let depends = task.depends_on.clone().unwrap_or_default();
            let awaited: Vec<&str> = depends.name.iter().filter(|name| !is_ready(name)).map(String::as_str).collect();
            let any = depends.iteration == "any";
            if awaited.is_empty() || (any && awaited.len() < depends.name.len()) {
                missing.extend(absent);
            } else if absent.peek().is_some() {
                let awaited = awaited.join(if any { " or " } else { " and " });
                held_back.push(format!("task {} gets its pods once {awaited} is ready", task.name));
            }
        }
        (missing, held_back)
    }

    /// Everything that bears on where the pod goes. The environment does not, and can name every other pod.
    pub(super) fn pod_without_environment(&self, slot: Slot, group: &str) -> Value {
        let mut pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": self.pod_metadata(slot, group), "spec": self.task_at(slot).pod_spec(),
        });
        let spec = &mut pod["spec"];
        set_if_unset(spec, "schedulerName", &self.spec.scheduler_name);
        set_if_unset(spec, "priorityClassName", &self.spec.priority_class_name);
        if spec["hostNetwork"] == true {
            set_if_unset(spec, "dnsPolicy", "ClusterFirstWithHostNet");
        }
        let mut numbers = HashMap::new();
        for volume in &self.spec.volumes {
            let (claim, next) = (self.claim_name(volume), numbers.len());
            let number = *numbers.entry(claim.clone()).or_insert(next);
            let name = format!("job-volume-{number}");
            if number == next {
                append(spec, "volumes", json!({"name": name, "persistentVolumeClaim": {"claimName": claim}}));
            }
            add_to(spec, MAIN, "volumeMounts", &json!({"name": name, "mountPath": volume.mount_path}));
        }
        self.wire_plugins(slot, spec);
        pod
    }

    fn pod_metadata(&self, slot: Slot, group: &str) -> Value {
        let (job, task) = (&self.meta, self.task_at(slot));
        let mut metadata = self.owned(&self.pod_name(slot));
        for field in ["labels", "annotations", "finalizers"] {
            if let Some(given) = task.template.get("metadata").and_then(|it| it.get(field)) {
                metadata[field] = given.clone();
            }
        }
        let mut set =
            |maps: &[&str], key: &str, value: &str| maps.iter().for_each(|&map| metadata[map][key] = value.into());
        let (label, annotation, both) = (&["labels"], &["annotations"], &["labels", "annotations"]);
        set(both, JOB_NAME, &job.name);
        set(both, crate::names::JOB_QUEUE, &self.spec.queue);
        set(both, TASK, &task.name);
        set(both, "volcano.sh/task-index", &slot.index.to_string());
        set(label, JOB_NAMESPACE, &job.namespace);
        set(annotation, POD_GROUP, group);
        set(annotation, VERSION, &self.status.version.to_string());
        set(annotation, RETRY_COUNT, &self.status.retry_count.to_string());
        set(annotation, "volcano.sh/template-uid", &format!("{}-{}", job.name, task.name));
        if let Some(partition) = self.partition_of(slot) {
            set(label, PARTITION, &partition.to_string());
        }
        if let Some(policy) = &task.topology_policy {
            set(annotation, NUMA_POLICY, policy);
        }
        for key in [PREEMPTABLE, COOLDOWN] {
            if let Some(value) = job.annotation(key) {
                set(annotation, key, value);
            }
            if let Some(value) = job.label(key) {
                set(label, key, value);
            }
        }
        for key in ["volcano.sh/revocable-zone", "volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable"] {
            if let Some(value) = job.annotation(key) {
                set(annotation, key, value);
            }
        }
        metadata
    }

    pub(super) fn partition_of(&self, slot: Slot) -> Option<u32> {
        slot.index.checked_div(self.task_at(slot).partition_policy.as_ref()?.partition_size)
    }
}

// These edit a pod spec whose shape `validate` has checked.

pub(super) const MAIN: &[&str] = &["containers"];
pub(super) const ALL: &[&str] = &["initContainers", "containers"];

pub(super) fn set_if_unset(spec: &mut Value, field: &str, value: &str) {
    if !value.is_empty() && spec[field].as_str().is_none_or(str::is_empty) {
        spec[field] = value.into();
    }
}

pub(super) fn containers<'a>(spec: &'a mut Value, lists: &'a [&str]) -> impl Iterator<Item = &'a mut Value> {
    let chosen = spec.as_object_mut().into_iter().flatten().filter(|(field, _)| lists.contains(&field.as_str()));
    chosen.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

pub(super) fn add_to(spec: &mut Value, lists: &[&str], field: &str, item: &Value) {
    containers(spec, lists).for_each(|container| append(container, field, item.clone()));
}
