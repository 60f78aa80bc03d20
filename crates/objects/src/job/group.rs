//! A Job's PodGroup, and the resources that it asks admission for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use berth_engine::model::{PODS, Phase as PodPhase, Resources};
use serde_json::{Value, json};

use super::Job;
use super::pod::{PARTITION, PodState};
use super::spec::Task;
use crate::ResourceList;
use crate::names::{RUNNING_ESTIMATE, SCHEDULER_NAME, TASK};
use crate::quantity::amounts;

impl Job {
    /// A Job in a file may have no UID yet.
    pub fn group_name(&self) -> String {
        let super::ObjectMeta { name, uid, .. } = &self.meta;
        if uid.is_empty() { name.clone() } else { format!("{name}-{uid}") }
    }

    /// The PriorityClasses that decide whose pods count toward the minimum. Empty where all tasks have the same.
    pub fn ranking_classes(&self) -> BTreeSet<&str> {
        let mut classes: BTreeSet<_> = self.spec.tasks.iter().map(class_of).collect();
        if classes.len() == 1 {
            classes.clear();
        }
        classes.retain(|name| super::is_object_name(name));
        classes
    }

    pub(super) fn pod_group(&self, name: &str, pods: &[PodState]) -> Value {
        let mut annotations = self.meta.annotations.clone();
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        annotations.insert(SCHEDULER_NAME.into(), self.spec.scheduler_name.clone());
        annotations.extend(self.spec.running_estimate.map(|span| (RUNNING_ESTIMATE.into(), span.to_string())));
        let mut metadata = self.owned(name);
        metadata["labels"] = json!(self.meta.labels);
        metadata["annotations"] = json!(annotations);
        json!({
            "apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
            "metadata": metadata, "spec": self.group_spec(pods),
        })
    }

    pub(super) fn group_spec(&self, pods: &[PodState]) -> Value {
        let tasks = &self.spec.tasks;
        let mut spec = json!({
            "queue": self.spec.queue,
            "minMember": self.spec.min_available,
            "minTaskMember": tasks.iter().map(|task| (&task.name, task.minimum())).collect::<BTreeMap<_, _>>(),
            "minResources": ResourceList(self.min_resources(pods)),
        });
        if !self.spec.priority_class_name.is_empty() {
            spec["priorityClassName"] = json!(self.spec.priority_class_name);
        }
        if let Some(topology) = &self.spec.network_topology {
            spec["networkTopology"] = json!(topology);
        }
        let subgroups: Vec<Value> = tasks.iter().filter_map(subgroup).collect();
        if !subgroups.is_empty() {
            spec["subGroupPolicy"] = subgroups.into();
        }
        spec
    }

    /// The quota that `minAvailable` pods use: each task's minimum, most important first, and then spare replicas.
    ///
    /// The pods that a resume keeps as succeeded count toward the minimum, and use none.
    fn min_resources(&self, pods: &[PodState]) -> Resources {
        let succeeded = self.succeeded_in_earlier_runs(pods);
        let mut tasks: Vec<(&Task, u32)> = self.spec.tasks.iter().zip(succeeded.iter().copied()).collect();
        tasks.sort_by_key(|(task, _)| Reverse(self.priorities.get(class_of(task)).copied().unwrap_or(0)));
        let by_minimums = self.spec.task_minimums_apply();
        let first = |task: &Task| if by_minimums { task.minimum() } else { task.replicas };
        let firsts = tasks.iter().map(|&(task, done)| (task, first(task).saturating_sub(done)));
        let spares = tasks.iter().map(|&(task, done)| (task, task.replicas.saturating_sub(first(task).max(done))));

        let mut left = self.spec.min_available.saturating_sub(succeeded.iter().sum());
        if by_minimums {
            // One task's successes do not stand in for another's minimum.
            left = left.max(firsts.clone().map(|(_, pods)| pods).sum());
        }
        let mut total = Resources::default();
        for (task, pods) in firsts.chain(spares) {
            let pods = pods.min(left);
            if pods > 0 {
                total.add(&quota_usage(task.pod_spec()), pods.into());
                left -= pods;
            }
        }
        total
    }

    /// By task. Those of this run are left out, or each pod's end would cost a write of the PodGroup.
    fn succeeded_in_earlier_runs(&self, pods: &[PodState]) -> Vec<u32> {
        let mut counts = vec![0; self.spec.tasks.len()];
        for pod in pods {
            if pod.phase == PodPhase::Succeeded
                && pod.retry_count.unwrap_or(0) < self.status.retry_count
                && !pod.terminating
                && !self.must_go(&self.status, pod)
                && let Some(slot) = self.slot_of(&pod.name)
            {
                counts[slot.task] += 1;
            }
        }
        counts
    }
}

fn class_of(task: &Task) -> &str {
    task.pod_spec()["priorityClassName"].as_str().unwrap_or_default()
}

fn subgroup(task: &Task) -> Option<Value> {
    let partitions = task.partition_policy.as_ref()?;
    let mut policy = json!({
        "name": task.name,
        "subGroupSize": partitions.partition_size,
        "minSubGroups": partitions.min_partitions,
        "labelSelector": {"matchLabels": {TASK: task.name}},
        "matchLabelKeys": [PARTITION],
    });
    if let Some(topology) = &partitions.network_topology {
        policy["networkTopology"] = json!(topology);
    }
    Some(policy)
}

/// One pod's usage, under each name that a queue or a ResourceQuota may know it by.
fn quota_usage(spec: &Value) -> Resources {
    let part = |resources: &Value, part: &str| amounts(&resources[part]).unwrap_or_default();
    let limits = pod_total(spec, |resources| part(resources, "limits"));
    let requests = pod_total(spec, |resources| {
        // A limit stands in for a missing request.
        part(resources, "limits").iter().chain(part(resources, "requests").iter()).collect()
    });
    let mut usage = Resources::from_iter([(PODS, 1), ("count/pods", 1)]);
    for (resource, amount) in requests.iter() {
        usage.set(resource, amount);
        usage.set(&format!("requests.{resource}"), amount);
    }
    for (resource, amount) in
        limits.iter().filter(|(name, _)| matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage"))
    {
        usage.set(&format!("limits.{resource}"), amount);
    }
    usage
}

fn pod_total(spec: &Value, read: impl Fn(&Value) -> Resources) -> Resources {
    let each = |list: &str| spec[list].as_array().into_iter().flatten();
    let (mut running, mut peak) = (Resources::default(), Resources::default());
    for init in each("initContainers") {
        let mut with_sidecars = read(&init["resources"]);
        with_sidecars.add(&running, 1);
        peak.raise(&with_sidecars);
        if init["restartPolicy"] == "Always" {
            running = with_sidecars;
        }
    }
    each("containers").for_each(|container| running.add(&read(&container["resources"]), 1));
    peak.raise(&running);
    read(&spec["resources"]).iter().for_each(|(resource, amount)| peak.set(resource, amount));
    peak
}
