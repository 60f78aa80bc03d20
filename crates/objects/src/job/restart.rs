//! Which pods a restart or a resume has done away with.
//!
//! Each is noted in the Job's `controlledResources`, with the retry that it counted as. The pods that it covers and
//! that are older than that retry must go. A pod's version says nothing of this, since Volcano raises the Job's version
//! on every abort and resume, and keeps the finished pods.

use berth_engine::model::Phase as PodPhase;

use super::Job;
use super::pod::{PodState, Slot};
use super::spec::Action;
use super::status::JobStatus;

const PREFIX: &str = "berth/restart.";
const ALL_PODS: &str = "berth/restart.job";
const UNFINISHED_PODS: &str = "berth/restart.unfinished";
const FAILED_PODS: &str = "berth/restart.failed";

fn noted_retry(status: &JobStatus, key: &str) -> Option<u32> {
    status.controlled_resources.get(key)?.parse().ok()
}

/// Whether the latest retry was of the whole Job, not of a part.
pub(super) fn starts_over(status: &JobStatus) -> bool {
    [ALL_PODS, UNFINISHED_PODS].iter().any(|key| noted_retry(status, key) == Some(status.retry_count))
}

impl Job {
    /// Counts a retry, and notes the pods that it covers. `slot` is the pod that set it off.
    pub(super) fn note_restart(&self, action: Action, slot: Option<Slot>, status: &mut JobStatus) {
        let keys = match (action, slot.map(|slot| self.part_keys(slot))) {
            (Action::RestartTask, Some([task, _, _])) => vec![task],
            (Action::RestartPartition, Some([_, partition, _])) => vec![partition],
            (Action::RestartPod, Some([_, _, pod])) => vec![pod],
            (Action::ResumeJob, _) if self.can_start_without_failed_pods(status) => vec![UNFINISHED_PODS.into()],
            (Action::ResumeJob, _) => vec![UNFINISHED_PODS.into(), FAILED_PODS.into()],
            _ => {
                status.controlled_resources.retain(|key, _| !key.starts_with(PREFIX));
                vec![ALL_PODS.into()]
            }
        };
        status.retry_count = status.retry_count.saturating_add(1);
        for key in keys {
            status.controlled_resources.insert(key, status.retry_count.to_string());
        }
    }

    /// Volcano keeps the failed pods of a resumed Job even if not, and its gang then waits for ever.
    fn can_start_without_failed_pods(&self, status: &JobStatus) -> bool {
        let minimum = u64::from(self.spec.min_available);
        let each_task_can = self.spec.tasks.iter().all(|task| {
            let failed = status.pods_in_phase(&task.name, "Failed");
            task.replicas.saturating_sub(failed) >= task.minimum()
        });
        let job_can = self.replicas().saturating_sub(status.failed.into()) >= minimum;
        job_can && (each_task_can || !self.spec.task_minimums_apply())
    }

    /// The keys under which a restart of this pod's task, of its partition and of itself is noted.
    fn part_keys(&self, slot: Slot) -> [String; 3] {
        let (task, partition) = (&self.task_at(slot).name, self.partition_of(slot).unwrap_or(0));
        [
            format!("{PREFIX}task.{task}"),
            format!("{PREFIX}partition.{task}.{partition}"),
            format!("{PREFIX}pod.{task}.{}", slot.index),
        ]
    }

    /// `None` for a pod that a restart or scaling has done away with.
    pub(super) fn wanted_slot(&self, status: &JobStatus, pod: &PodState) -> Option<Slot> {
        let slot = self.slot_of(&pod.name)?;
        if pod.out_of_sync {
            return None;
        }
        if status.retry_count == 0 {
            return Some(slot);
        }
        let covers = |key: &str| noted_retry(status, key).is_some_and(|retry| pod.retry_count.unwrap_or(0) < retry);
        let job_restarted = covers(ALL_PODS)
            || match pod.phase {
                PodPhase::Succeeded => false,
                PodPhase::Failed => covers(FAILED_PODS),
                PodPhase::Pending | PodPhase::Running => covers(UNFINISHED_PODS),
            };
        let must_go = (job_restarted && pod.version != Some(status.version))
            || self.part_keys(slot).iter().any(|key| covers(key));
        (!must_go).then_some(slot)
    }
}
