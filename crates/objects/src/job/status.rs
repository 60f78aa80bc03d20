//! A Job's status. It is all that the controller remembers, so a restart loses nothing.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the Job stands, as its controller last saw it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    pub state: State,
    pub min_available: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub pending: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub running: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub succeeded: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub failed: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub terminating: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown: u32,
    /// Pods by task and phase.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub task_status_count: BTreeMap<String, TaskState>,
    /// Rises whenever all pods are deleted. Pods of an older version set off no policy.
    #[serde(skip_serializing_if = "is_zero")]
    pub version: u32,
    /// How many times the Job or a part of it was restarted.
    #[serde(skip_serializing_if = "is_zero")]
    pub retry_count: u32,
    /// From the Job's creation to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_duration: Option<String>,
    /// The plugins that are set up, the claims in use, and the pods that a restart is deleting.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub controlled_resources: BTreeMap<String, String>,
    /// The phases that it has been in, newest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// One word on what the Job waits for, or what brought it to this phase.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The same as a sentence.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct TaskState {
    #[serde(default)]
    pub phase: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub status: Phase,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Phase {
    Pending,
    Running,
    Restarting,
    Aborting,
    Aborted,
    Completing,
    Completed,
    Terminating,
    Terminated,
    Failed,
}

impl Phase {
    /// No action leads out of it.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Terminated | Self::Failed)
    }
}

impl JobStatus {
    pub fn enter(&mut self, phase: Phase, now: Timestamp) {
        if self.state.phase == Some(phase) {
            return;
        }
        let last_transition_time = Timestamp::from_second(now.as_second()).ok();
        self.state.phase = Some(phase);
        self.state.last_transition_time = last_transition_time;
        self.conditions.retain(|condition| condition.status != phase);
        self.conditions.push(Condition { status: phase, last_transition_time });
    }

    pub(super) fn pods_in_phase(&self, task: &str, phase: &str) -> u32 {
        self.task_status_count.get(task).and_then(|counts| counts.phase.get(phase)).copied().unwrap_or(0)
    }

    pub fn explain(&mut self, reason: impl Into<String>, message: impl Into<String>) {
        self.state.reason = reason.into();
        self.state.message = message.into();
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}
