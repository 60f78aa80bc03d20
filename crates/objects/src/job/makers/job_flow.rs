//! Volcano's JobFlow: a Job for each JobTemplate that it names, once the Jobs that it depends on have completed.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{OwnedJob, Step, new_job, status_patch};
use crate::Diagnostic;
use crate::job::{ObjectMeta, Phase, is_object_name, without_nulls};
use crate::json::from_value;

pub const API_VERSION: &str = "flow.volcano.sh/v1alpha1";

const MAX_FLOWS: usize = 1_000;
const LONGEST_LABEL: usize = 63;

/// A Job's spec, for JobFlows to name.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct JobTemplate {
    spec: Map<String, Value>,
}

/// Jobs that start one after another.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct JobFlow {
    #[schemars(skip)]
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    flows: Vec<Flow>,
    /// With "delete", the Jobs are deleted once all have completed.
    #[schemars(extend("enum" = ["retain", "delete"]))]
    job_retain_policy: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Flow {
    /// Of a JobTemplate in the same namespace.
    name: String,
    #[serde(default)]
    depends_on: DependsOn,
    #[schemars(skip)]
    patch: Option<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct DependsOn {
    /// The flows whose Jobs must complete first.
    targets: Vec<String>,
    #[schemars(skip)]
    probe: Option<Value>,
}

/// Each list has the names of Jobs.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    state: State,
    pending_jobs: Vec<String>,
    running_jobs: Vec<String>,
    completed_jobs: Vec<String>,
    failed_jobs: Vec<String>,
    terminated_jobs: Vec<String>,
    /// Those that are between phases or aborted, and those that were deleted before they ended.
    un_know_jobs: Vec<String>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
struct State {
    phase: Option<FlowPhase>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
enum FlowPhase {
    Pending,
    Running,
    Succeed,
    Terminating,
    Failed,
}

/// The Jobs that its status has as made and not ended. A watch may have yet to tell of them.
pub fn active_jobs(document: &Value) -> Vec<&str> {
    let lists = ["pendingJobs", "runningJobs", "unKnowJobs"].map(|list| document["status"][list].as_array());
    lists.into_iter().flatten().flatten().filter_map(Value::as_str).collect()
}

/// The names of the templates that its next step needs.
pub fn templates_due(document: &Value, jobs: &[OwnedJob]) -> Vec<String> {
    let Ok(job_flow) = JobFlow::read(document) else { return Vec::new() };
    job_flow.due(&job_flow.observe(jobs)).map(|flow| flow.name.clone()).collect()
}

/// `templates` are those of [`templates_due`] that exist, by name.
pub fn step(document: &Value, jobs: &[OwnedJob], templates: &BTreeMap<String, Value>) -> Step {
    let job_flow = match JobFlow::read(document) {
        Ok(job_flow) => job_flow,
        Err(problem) => return Step::invalid(&problem),
    };
    let status = job_flow.observe(jobs);
    let mut step = Step { status: status_patch(&document["status"], json!(status)), ..Step::default() };
    let has_unread_fields = |flow: &Flow| flow.patch.is_some() || flow.depends_on.probe.is_some();
    if job_flow.status.state.phase.is_none() && job_flow.spec.flows.iter().any(has_unread_fields) {
        step.warning = Some(("Ignored", "a flow's patch and dependsOn.probe have no effect".into()));
    }
    if let Some(lost) = status.lost_job(jobs).filter(|_| !job_flow.status.has_ended()) {
        step.warning = Some(("Failed", format!("Job {lost} was deleted before it ended, and is not made again")));
    }
    for flow in job_flow.due(&status) {
        match templates.get(&flow.name).map(|template| job_flow.job_for(document, flow, template)) {
            Some(Ok(job)) => step.new_jobs.push(job),
            Some(Err(problem)) => step.warning = Some(("Invalid", format!("JobTemplate {}: {problem}", flow.name))),
            None => step.warning = Some(("TemplateMissing", format!("it waits for the JobTemplate {}", flow.name))),
        }
    }
    if status.state.phase == Some(FlowPhase::Succeed) && job_flow.spec.job_retain_policy.as_deref() == Some("delete") {
        step.spent = jobs.iter().filter(|job| !job.is_deleted).cloned().collect();
    }
    step
}

impl JobFlow {
    fn read(document: &Value) -> Result<Self, Diagnostic> {
        let job_flow: Self = from_value(&without_nulls(document.clone()))?;
        job_flow.spec.check()?;
        Ok(job_flow)
    }

    fn job_name(&self, template: &str) -> String {
        format!("{}-{template}", self.metadata.name)
    }

    /// What the stored status knows of a Job that has gone stands.
    fn observe(&self, jobs: &[OwnedJob]) -> Status {
        let (stored, mut status) = (&self.status, Status::default());
        for name in self.spec.flows.iter().map(|flow| self.job_name(&flow.name)) {
            let job = jobs.iter().find(|job| job.name == name && (job.has_ended() || !job.is_deleted));
            let list = match job.map(|job| job.phase.unwrap_or(Phase::Pending)) {
                Some(Phase::Pending) => &mut status.pending_jobs,
                Some(Phase::Running) => &mut status.running_jobs,
                Some(Phase::Completed) => &mut status.completed_jobs,
                Some(Phase::Failed) => &mut status.failed_jobs,
                Some(Phase::Terminated) => &mut status.terminated_jobs,
                Some(_) => &mut status.un_know_jobs,
                None if stored.completed_jobs.contains(&name) => &mut status.completed_jobs,
                None if stored.failed_jobs.contains(&name) => &mut status.failed_jobs,
                None if stored.terminated_jobs.contains(&name) => &mut status.terminated_jobs,
                None if stored.knows(&name) || jobs.iter().any(|job| job.name == name) => &mut status.un_know_jobs,
                None => continue,
            };
            list.push(name);
        }
        status.state.phase = if stored.has_ended() {
            stored.state.phase
        } else if status.failed_jobs.len() + status.terminated_jobs.len() > 0 || status.lost_job(jobs).is_some() {
            Some(FlowPhase::Failed)
        } else if status.completed_jobs.len() == self.spec.flows.len() {
            Some(FlowPhase::Succeed)
        } else if status.running_jobs.len() + status.completed_jobs.len() + status.un_know_jobs.len() > 0 {
            Some(FlowPhase::Running)
        } else {
            Some(FlowPhase::Pending)
        };
        status
    }

    fn due<'a>(&'a self, status: &Status) -> impl Iterator<Item = &'a Flow> {
        let goes_on = !status.has_ended() && self.metadata.deletion_timestamp.is_none();
        let has_completed = |target: &String| status.completed_jobs.contains(&self.job_name(target));
        self.spec.flows.iter().filter(move |flow| {
            goes_on && !status.knows(&self.job_name(&flow.name)) && flow.depends_on.targets.iter().all(has_completed)
        })
    }

    fn job_for(&self, document: &Value, flow: &Flow, template: &Value) -> Result<Value, Diagnostic> {
        let mut metadata = json!({});
        for (key, name) in [("createdByJobFlow", &self.metadata.name), ("createdByJobTemplate", &flow.name)] {
            let (key, value) = (format!("volcano.sh/{key}"), format!("{}.{name}", self.metadata.namespace));
            if value.len() <= LONGEST_LABEL {
                metadata["labels"][&key] = value.as_str().into();
            }
            metadata["annotations"][&key] = value.into();
        }
        new_job(document, &self.job_name(&flow.name), metadata, &template["spec"])
    }
}

impl Spec {
    fn check(&self) -> Result<(), Diagnostic> {
        let fault = |field: String, message: String| Err(Diagnostic::in_field(format!("spec.flows{field}"), message));
        if self.flows.len() > MAX_FLOWS {
            return fault(String::new(), format!("there may be at most {MAX_FLOWS}"));
        }
        let mut waiting = BTreeSet::new();
        for (position, Flow { name, .. }) in self.flows.iter().enumerate() {
            if !is_object_name(name) || !waiting.insert(name) {
                return fault(format!("[{position}].name"), format!("{name:?} must name a JobTemplate, and only once"));
            }
        }
        for (position, flow) in self.flows.iter().enumerate() {
            if let Some(unknown) = flow.depends_on.targets.iter().find(|target| !waiting.contains(target)) {
                return fault(format!("[{position}].dependsOn.targets"), format!("there is no flow named {unknown:?}"));
            }
        }
        // Let every flow start that can. What is left at the end waits on a cycle.
        let can_start = |flow: &Flow, waiting: &BTreeSet<&String>| {
            waiting.contains(&flow.name) && !flow.depends_on.targets.iter().any(|target| waiting.contains(target))
        };
        while let Some(flow) = self.flows.iter().find(|flow| can_start(flow, &waiting)) {
            waiting.remove(&flow.name);
        }
        match waiting.first() {
            Some(stuck) => fault(String::new(), format!("{stuck} waits on flows that depend on each other in a cycle")),
            None => Ok(()),
        }
    }
}

impl Status {
    fn has_ended(&self) -> bool {
        matches!(self.state.phase, Some(FlowPhase::Succeed | FlowPhase::Failed))
    }

    /// Whether this Job has been made.
    fn knows(&self, job: &String) -> bool {
        let Self { pending_jobs, running_jobs, completed_jobs, failed_jobs, terminated_jobs, un_know_jobs, .. } = self;
        let lists = [pending_jobs, running_jobs, completed_jobs, failed_jobs, terminated_jobs, un_know_jobs];
        lists.iter().any(|list| list.contains(job))
    }

    /// One that was deleted before it ended.
    fn lost_job(&self, jobs: &[OwnedJob]) -> Option<&String> {
        self.un_know_jobs.iter().find(|&name| !jobs.iter().any(|job| job.name == *name && !job.is_deleted))
    }
}
