//! One step of one Job: ask the lifecycle, carry out its effects, store its status.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use berth_engine::model::{Key, Name};
use berth_objects::job::{Command, Effect, GroupState, Job, JobStatus, NOT_ADMITTED, Observed, Phase, PodState, Slot};
use berth_objects::names::POD_EVICTED;
use foldhash::HashSet;
use foldhash::fast::FixedState;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::attach;
use crate::api::{ApiError, Resource, Verb};
use crate::controller::{Next, Tools, command, writes};
use crate::events::Subject;

/// How many pods a turn makes or deletes, so that a large Job's status and Commands do not wait for all of them.
const BATCH: usize = 500;
/// How long the watch may take to tell of a pod that was made or deleted, before that is asked for again.
const WATCH_LAG: Duration = Duration::from_secs(5);
const PRIORITY_CLASSES: Resource = Resource::new("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");

pub(in crate::controller) struct Turn {
    pub(super) key: Key,
    pub(super) uid: Name,
    pub(super) json: Arc<[u8]>,
    pub(super) pods: Vec<PodState>,
    pub(super) evicted: Vec<(String, String)>,
    pub(super) group: Option<GroupState>,
    pub(super) command: Option<Command>,
    pub(super) memory: Memory,
}

/// It only saves requests: losing it is harmless.
#[derive(Default)]
pub(in crate::controller) struct Memory {
    pub(super) uid: String,
    /// The versions that the last turn's writes replaced.
    pub(super) replaced_versions: Vec<String>,
    /// The names of pods just made, and the UIDs of pods just deleted.
    pub(super) unconfirmed: BTreeMap<String, Instant>,
    /// A hash of the attachments that are known to exist.
    pub(super) attached: Option<u64>,
    pub(super) templates_pass: bool,
    pub(super) priorities: BTreeMap<String, i32>,
}

/// Why a turn stopped.
pub(super) enum Setback {
    Api(ApiError),
    /// Something for the Job's owner to fix or wait for: a reason and a message for the status.
    Blocked(&'static str, String),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Status { code: 400 | 403 | 413 | 422, message, .. } => Self::Blocked("FailedCreate", message),
            // A webhook that cannot be called gives 500, and those that outlast the server's deadline 504.
            ApiError::Status { code: 500 | 504, .. } | ApiError::Lost(_) => {
                Self::Blocked("FailedCreate", error.to_string())
            }
            error => Self::Api(error),
        }
    }
}

const INVALID: &str = "Invalid";
const UNSUPPORTED: &str = "Unsupported";

impl Turn {
    pub async fn take(mut self, tools: &Tools) -> (Next, Memory) {
        self.memory.replaced_versions.clear();
        if let Some((pod, why)) = self.evicted.first() {
            tools.events.warning(self.subject(), POD_EVICTED, &format!("pod {pod} was stopped: {why}"));
        }
        let document: Value = serde_json::from_slice(&self.json).unwrap_or_default();
        let outcome = match Job::from_value(document.clone()) {
            Ok(job) => match job.unsupported().filter(|_| !job.status.state.phase.is_some_and(Phase::is_final)) {
                None => self.step(tools, job, document).await,
                Some(why) => self.refuse(tools, document, UNSUPPORTED, why).await,
            },
            Err(problem) => self.refuse(tools, document, INVALID, problem.to_string()).await,
        };
        (outcome.unwrap_or_else(|error| Next::failed(&error)), self.memory)
    }

    /// Creates nothing, and says why. The Job goes on if it is fixed.
    async fn refuse(
        &mut self,
        tools: &Tools,
        document: Value,
        reason: &'static str,
        why: String,
    ) -> Result<Next, ApiError> {
        if let Some(command) = &self.command {
            command::dismiss(tools, command, Some(&why)).await?;
        }
        let old = JobStatus::deserialize(&document["status"]).unwrap_or_default();
        let mut status = old.clone();
        status.enter(old.state.phase.unwrap_or(Phase::Pending), Timestamp::now());
        status.explain(reason, why);
        if status != old && !old.state.phase.is_some_and(Phase::is_final) {
            self.store(tools, document, &status).await?;
            self.warn(tools, reason, &status.state.message);
        }
        Ok(Next::Idle)
    }

    async fn step(&mut self, tools: &Tools, mut job: Job, mut document: Value) -> Result<Next, ApiError> {
        job.priorities = self.priorities(tools, &job).await?;
        self.forget_confirmed();
        let now = Timestamp::now();
        let step = job.step(&Observed {
            pods: &self.pods,
            evicted: &self.evicted,
            group: self.group.as_ref(),
            command: self.command.as_ref(),
            now,
        });
        let mut status = step.status;
        let wake = step.wake.map(|at| Duration::try_from(at.duration_since(now)).unwrap_or_default());
        // Making pods can take minutes behind a slow webhook, and the Job must not blame its queue meanwhile.
        let makes_pods = step.effects.iter().any(|effect| matches!(effect, Effect::CreatePods(_)));
        if makes_pods && job.status.state.reason == NOT_ADMITTED {
            document = self.store(tools, document, &status).await?;
            job.status = status.clone();
        }
        let mut blocked = None;
        for effect in step.effects {
            // These change the Job itself, so the status would be written over a version that is gone.
            let is_last = matches!(effect, Effect::NameClaims(_) | Effect::DeleteJob);
            match self.carry_out(tools, &job, effect).await {
                Ok(()) if is_last => return Ok(Next::Idle),
                Ok(()) => continue,
                Err(Setback::Api(error)) => return Err(error),
                Err(Setback::Blocked(reason, message))
                    if matches!(status.state.phase, Some(Phase::Pending | Phase::Running)) =>
                {
                    status.explain(reason, message);
                    blocked = Some(reason);
                    break;
                }
                Err(Setback::Blocked(_, message)) => {
                    self.warn(tools, "FailedDelete", &message);
                    return Ok(Next::Retry);
                }
            }
        }
        if status != job.status {
            self.store(tools, document, &status).await?;
            self.announce(tools, &job, &status, blocked);
        }
        let lag = (!self.memory.unconfirmed.is_empty()).then_some(WATCH_LAG);
        Ok(match wake.into_iter().chain(lag).min() {
            _ if blocked.is_some() => Next::Retry,
            pause => pause.map_or(Next::Idle, Next::In),
        })
    }

    async fn carry_out(&mut self, tools: &Tools, job: &Job, effect: Effect) -> Result<(), Setback> {
        let (client, namespace) = (&tools.client, self.key.namespace());
        let group =
            self.group.as_ref().map(|group| (Resource::POD_GROUPS.path(&Key::new(namespace, &group.name)), &group.uid));
        match (effect, group) {
            (Effect::TryPods(slots), _) => self.try_pods(tools, job, slots).await?,
            (Effect::Attach, _) => {
                let attachments: Vec<_> = job.claims().chain(job.plugin_objects()).collect();
                let hash = FixedState::default().hash_one((&attachments, job.status.version));
                if self.memory.attached != Some(hash) {
                    attach::ensure(client, job, attachments).await?;
                    self.memory.attached = Some(hash);
                }
            }
            (Effect::Detach, _) => attach::remove(client, job).await?,
            (Effect::NameClaims(volumes), _) => {
                let patch =
                    json!({"metadata": {"resourceVersion": job.meta.resource_version}, "spec": {"volumes": volumes}});
                client.write_unhurried(Verb::MergePatch, &Resource::JOBS.path(&self.key), &patch).await?;
            }
            (Effect::CreateGroup(group), _) => {
                _ = writes::create(client, &Resource::POD_GROUPS.collection(namespace), &group).await?
            }
            (Effect::UpdateGroup(spec), Some((path, _))) => {
                _ = client.write_unhurried(Verb::MergePatch, &path, &json!({"spec": spec})).await?
            }
            (Effect::DeleteGroup, Some((path, uid))) => writes::delete(client, &path, uid).await?,
            (Effect::UpdateGroup(_) | Effect::DeleteGroup, None) => {}
            (Effect::CreatePods(slots), _) => self.create_pods(tools, job, slots).await?,
            (Effect::DeletePods(pods), _) => self.delete_pods(tools, pods).await?,
            (Effect::DeleteCommand, _) => {
                if let Some(command) = &self.command {
                    command::dismiss(tools, command, None).await?;
                }
            }
            (Effect::DeleteJob, _) => {
                // The version too, since the time to live may just have been raised.
                let unchanged = json!({"uid": job.meta.uid, "resourceVersion": job.meta.resource_version});
                let options = json!({"propagationPolicy": "Foreground", "preconditions": unchanged});
                writes::delete_with(client, &Resource::JOBS.path(&self.key), options).await?;
            }
        }
        Ok(())
    }

    /// A Job whose pods could never be made must not hold a place in its queue.
    async fn try_pods(&mut self, tools: &Tools, job: &Job, slots: Vec<Slot>) -> Result<(), Setback> {
        if self.memory.templates_pass {
            return Ok(());
        }
        let path = format!("{}?dryRun=All", Resource::PODS.collection(self.key.namespace()));
        for slot in slots {
            // Any other refusal, such as a quota's, may have passed by the time that the Job is admitted.
            match tools.client.write_unhurried(Verb::Create, &path, &job.pod(slot, &job.group_name())).await {
                Err(ApiError::Status { code: 422, message, .. }) => return Err(Setback::Blocked(INVALID, message)),
                Err(ApiError::Status { code: 400, message, .. }) if !message.contains("dry run") => {
                    return Err(Setback::Blocked(INVALID, message));
                }
                _ => {}
            }
        }
        self.memory.templates_pass = true;
        Ok(())
    }

    async fn create_pods(&mut self, tools: &Tools, job: &Job, slots: Vec<Slot>) -> Result<(), Setback> {
        let named = slots.into_iter().map(|slot| (slot, job.pod_name(slot)));
        let batch: Vec<_> = named.filter(|(_, name)| !self.memory.unconfirmed.contains_key(name)).take(BATCH).collect();
        let group = self.group.as_ref().map_or("", |group| &group.name);
        let collection = &Resource::PODS.collection(self.key.namespace());
        let creations = batch.iter().map(|(slot, name)| async move {
            if writes::create(&tools.client, collection, &job.pod(*slot, group)).await? {
                return Ok(());
            }
            match writes::find(&tools.client, &format!("{collection}/{name}")).await? {
                Some(pod) if attach::owner_of(&pod).as_ref() != Some(&job.meta.uid) => {
                    Err(Setback::Blocked("FailedCreate", format!("a pod named {name} exists and is not this Job's")))
                }
                _ => Ok(()),
            }
        });
        writes::each(creations.collect()).await?;
        self.memory.unconfirmed.extend(batch.into_iter().map(|(_, name)| (name, Instant::now())));
        Ok(())
    }

    async fn delete_pods(&mut self, tools: &Tools, mut pods: Vec<(String, String)>) -> Result<(), ApiError> {
        pods.retain(|(_, uid)| !self.memory.unconfirmed.contains_key(uid));
        pods.truncate(BATCH);
        let collection = &Resource::PODS.collection(self.key.namespace());
        let deletions = pods.iter().map(|(name, uid)| async move {
            writes::delete(&tools.client, &format!("{collection}/{name}"), uid).await
        });
        writes::each(deletions.collect()).await?;
        self.memory.unconfirmed.extend(pods.into_iter().map(|(_, uid)| (uid, Instant::now())));
        Ok(())
    }

    fn forget_confirmed(&mut self) {
        let names: HashSet<&String> = self.pods.iter().map(|pod| &pod.name).collect();
        self.memory.unconfirmed.retain(|made, at| at.elapsed() < WATCH_LAG && !names.contains(made));
    }

    async fn priorities(&mut self, tools: &Tools, job: &Job) -> Result<BTreeMap<String, i32>, ApiError> {
        for name in job.ranking_classes() {
            if !self.memory.priorities.contains_key(name) {
                let class = writes::find(&tools.client, &PRIORITY_CLASSES.path(&Key::new("", name))).await?;
                let value = class.and_then(|class| i32::deserialize(&class["value"]).ok());
                self.memory.priorities.insert(name.into(), value.unwrap_or(0));
            }
        }
        Ok(self.memory.priorities.clone())
    }

    /// It fails if the Job has changed since it was read, so nothing is decided twice. Returns the Job as stored.
    async fn store(&mut self, tools: &Tools, mut document: Value, status: &JobStatus) -> Result<Value, ApiError> {
        document["status"] = json!(status);
        document["metadata"]["managedFields"] = Value::Null;
        let path = format!("{}/status", Resource::JOBS.path(&self.key));
        let stored = tools.client.write_unhurried(Verb::Replace, &path, &document).await?;
        let version = |job: &Value| job["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned();
        let stored = serde_json::from_slice(&stored).unwrap_or_default();
        if version(&stored) != version(&document) {
            self.memory.replaced_versions.push(version(&document));
        }
        Ok(stored)
    }

    fn announce(&self, tools: &Tools, job: &Job, status: &JobStatus, blocked: Option<&'static str>) {
        let (old, new) = (&job.status.state, &status.state);
        if old.phase.is_none() && !job.warnings().is_empty() {
            self.warn(tools, "PluginArgument", &job.warnings().join("; "));
        }
        if let Some(reason) = blocked.filter(|_| old != new) {
            self.warn(tools, reason, &new.message);
        }
        let Some(phase) = new.phase.filter(|_| old.phase != new.phase) else { return };
        tracing::info!(job = %self.key, why = new.message, "the Job is now {phase:?}");
        match phase {
            Phase::Failed => tools.events.warning(self.subject(), "Failed", &new.message),
            Phase::Completed => tools.events.normal(self.subject(), "Completed", &new.message),
            Phase::Restarting | Phase::Aborting | Phase::Terminating | Phase::Completing => {
                tools.events.normal(self.subject(), "ExecuteAction", &new.message);
            }
            _ => {}
        }
    }

    fn warn(&self, tools: &Tools, reason: &'static str, message: &str) {
        tracing::warn!(job = %self.key, reason, "{message}");
        tools.events.warning(self.subject(), reason, message);
    }

    fn subject(&self) -> Subject {
        Subject::new(&Resource::JOBS, self.key.clone(), self.uid.clone())
    }
}
