//! The objects that make Jobs: Volcano's CronJob, and its JobFlow with the JobTemplates that it names.
//!
//! Each has a pure function from the object and its Jobs to a [`Step`]. A Job's name follows from what it is for, and the
//! status remembers the Jobs that have gone, so no Job is made twice.

pub mod cron_job;
pub mod job_flow;

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{API_VERSION, Job, JobStatus, ObjectMeta, Phase};
use crate::Diagnostic;

/// What a maker needs to know of a Job that it owns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnedJob {
    pub name: String,
    pub uid: String,
    /// `None` until its controller has seen it.
    pub phase: Option<Phase>,
    pub phase_since: Option<Timestamp>,
    /// The run of a CronJob that it is.
    pub scheduled: Option<Timestamp>,
    /// It has been deleted, or is being.
    pub is_deleted: bool,
}

impl OwnedJob {
    pub fn read(meta: &ObjectMeta, status: &Value) -> Self {
        let state = JobStatus::deserialize(status).unwrap_or_default().state;
        Self {
            name: meta.name.clone(),
            uid: meta.uid.clone(),
            phase: state.phase,
            phase_since: state.last_transition_time,
            scheduled: meta.annotation(cron_job::SCHEDULED).and_then(|time| time.parse().ok()),
            is_deleted: meta.deletion_timestamp.is_some(),
        }
    }

    fn has_ended(&self) -> bool {
        self.phase.is_some_and(Phase::is_final)
    }
}

/// What to do next, in the order of the fields. Once Jobs have been created, the rest is for a new step to say.
#[derive(Debug, Default)]
pub struct Step {
    /// To delete, so that new ones can take their place.
    pub replaced: Vec<OwnedJob>,
    pub new_jobs: Vec<Value>,
    /// A merge patch. `None` if the status is right as it is.
    pub status: Option<Value>,
    /// To delete, once the status that remembers them is stored.
    pub spent: Vec<OwnedJob>,
    /// The reason and the message of an event.
    pub warning: Option<(&'static str, String)>,
    /// When to take another step, should nothing change.
    pub next_step: Option<Timestamp>,
}

impl Step {
    fn invalid(problem: &Diagnostic) -> Self {
        Self { warning: Some(("Invalid", problem.to_string())), ..Self::default() }
    }
}

/// A Job that the Job controller would accept. `metadata` has its labels and annotations.
fn new_job(owner: &Value, name: &str, mut metadata: Value, spec: &Value) -> Result<Value, Diagnostic> {
    let owner_meta = &owner["metadata"];
    metadata["name"] = name.into();
    metadata["namespace"] = owner_meta["namespace"].clone();
    metadata["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner_meta["name"], "uid": owner_meta["uid"],
        "controller": true,
    }]);
    let job = json!({"apiVersion": API_VERSION, "kind": "Job", "metadata": metadata, "spec": spec});
    Job::from_value(job.clone()).map(|_| job)
}

/// The fields of `wanted` as a merge patch, unless `stored` has them all. An empty list is an absent one.
fn status_patch(stored: &Value, mut wanted: Value) -> Option<Value> {
    let fields = wanted.as_object_mut()?;
    for field in fields.values_mut().filter(|field| field.as_array().is_some_and(Vec::is_empty)) {
        *field = Value::Null;
    }
    fields.iter().any(|(name, field)| stored[name] != *field).then_some(wanted)
}
