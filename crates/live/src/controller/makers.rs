//! The controllers of the objects that make Jobs: Volcano's CronJobs and JobFlows.
//!
//! Their turns are few, so each reads its object afresh. A watch that lags then cannot make a Job twice.

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::model::{Key, Name};
use berth_objects::job::makers::{OwnedJob, Step, cron_job, job_flow};
use berth_objects::job::{self, Job, ObjectMeta};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Next, Tools, Work, writes};
use crate::api::{ApiError, Resource, Verb};
use crate::events::Subject;

/// How often a flow looks for a template that is missing or invalid.
const TEMPLATE_PAUSE: Duration = Duration::from_secs(5);
const JOB_TEMPLATES: Resource = Resource::new(job_flow::API_VERSION, "JobTemplate", "jobtemplates");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Maker {
    CronJob,
    JobFlow,
}

impl Maker {
    pub fn resource(self) -> &'static Resource {
        match self {
            Self::CronJob => &Resource::CRON_JOBS,
            Self::JobFlow => &Resource::JOB_FLOWS,
        }
    }
}

#[derive(Deserialize)]
struct JobParts {
    metadata: ObjectMeta,
    #[serde(default)]
    status: Value,
}

/// A maker's kind, key and UID.
type Owner = (Maker, Key, String);

impl JobParts {
    fn owner(&self) -> Option<Owner> {
        self.metadata.owner_references.iter().find_map(|owner| {
            let is_its_kind = |maker: &Maker| {
                (maker.resource().api_version, maker.resource().kind) == (&owner.api_version, &owner.kind)
            };
            let maker = [Maker::CronJob, Maker::JobFlow].into_iter().find(is_its_kind)?;
            Some((maker, Key::new(&self.metadata.namespace, &owner.name), owner.uid.clone()))
        })
    }
}

/// The Jobs that makers own, by maker and then by name.
#[derive(Default)]
pub(super) struct MadeJobs {
    by_maker: HashMap<(Maker, Key), BTreeMap<String, (String, OwnedJob)>>,
    makers: HashMap<Key, (Maker, Key)>,
}

impl MadeJobs {
    pub fn observe_job(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        let parts = json.and_then(|json| serde_json::from_slice::<JobParts>(json).ok());
        let Some(((maker, maker_key, uid), parts)) = parts.and_then(|parts| Some((parts.owner()?, parts))) else {
            return self.observe_deletion(key, enqueue);
        };
        let known = (uid, OwnedJob::read(&parts.metadata, &parts.status));
        let siblings = self.by_maker.entry((maker, maker_key.clone())).or_default();
        if siblings.insert(key.name().to_owned(), known.clone()) != Some(known) {
            enqueue(Work::Maker(maker, maker_key.clone()));
        }
        self.makers.insert(key.clone(), (maker, maker_key));
    }

    /// A Job may be deleted the moment that it ends, so it is kept until its maker's status has how it ended.
    fn observe_deletion(&mut self, key: &Key, enqueue: &mut impl FnMut(Work)) {
        let Some(maker) = self.makers.remove(key) else { return };
        if let Some((_, job)) = self.by_maker.get_mut(&maker).and_then(|jobs| jobs.get_mut(key.name())) {
            job.is_deleted = true;
        }
        let (kind, maker_key) = maker;
        enqueue(Work::Maker(kind, maker_key));
    }

    pub fn turn(&self, maker: Maker, key: &Key, scheduler_names: &[Name]) -> Turn {
        let jobs = self.by_maker.get(&(maker, key.clone())).into_iter().flat_map(BTreeMap::values);
        Turn { maker, key: key.clone(), jobs: jobs.cloned().collect(), scheduler_names: scheduler_names.to_vec() }
    }

    /// Forgets the Jobs that have gone, if a turn has stored what it knew of them.
    pub fn note_stored(&mut self, turn: &Turn) {
        let maker = (turn.maker, turn.key.clone());
        let Some(jobs) = self.by_maker.get_mut(&maker) else { return };
        let exists = |name: &str| self.makers.get(&Key::new(turn.key.namespace(), name)) == Some(&maker);
        jobs.retain(|name, known| exists(name) || !turn.jobs.contains(known));
        if jobs.is_empty() {
            self.by_maker.remove(&maker);
        }
    }
}

pub(super) struct Turn {
    maker: Maker,
    key: Key,
    /// Each with the UID of its owner, which may be an earlier maker of this name.
    jobs: Vec<(String, OwnedJob)>,
    scheduler_names: Vec<Name>,
}

impl Turn {
    pub async fn take(&self, tools: &Tools) -> Result<Next, ApiError> {
        let path = self.maker.resource().path(&self.key);
        let Some(document) = writes::find(&tools.client, &path).await? else { return Ok(Next::Idle) };
        if !self.is_served(tools, &document).await? {
            return Ok(Next::Idle);
        }
        let uid = document["metadata"]["uid"].as_str().unwrap_or_default();
        let warn = |reason, message: &str| {
            let subject = Subject::new(self.maker.resource(), self.key.clone(), uid.into());
            tools.events.warning(subject, reason, message);
        };

        let mut jobs = self.own_jobs(tools, &document, uid).await?;
        let mut step = self.step(tools, &document, &jobs).await?;
        let mut outcome = Ok(());
        if !step.new_jobs.is_empty() {
            outcome = self.create(tools, &step, uid, &mut jobs).await;
            step = self.step(tools, &document, &jobs).await?;
        }
        if let Some(status) = &step.status {
            let patch = json!({"metadata": {"uid": uid}, "status": status});
            tools.client.write_unhurried(Verb::MergePatch, &format!("{path}/status"), &patch).await?;
        }
        self.delete(tools, &step.spent).await?;
        if let Some((reason, message)) = &step.warning {
            warn(reason, message);
        }
        outcome.inspect_err(|error| warn("FailedCreate", &error.to_string()))?;
        if let Some(name) = step.new_jobs.first().and_then(|job| job["metadata"]["name"].as_str()) {
            warn("FailedCreate", &format!("a Job that is not its own has the name {name}"));
            return Ok(Next::Retry);
        }
        Ok(match (self.maker, step.next_step) {
            (_, Some(time)) => Next::In(time.duration_since(Timestamp::now()).try_into().unwrap_or_default()),
            (Maker::JobFlow, _) if !job_flow::templates_due(&document, &jobs).is_empty() => Next::In(TEMPLATE_PAUSE),
            _ => Next::Idle,
        })
    }

    /// A CronJob is Berth's if its Jobs would be. So is a flow if its first Job would be, or if Berth serves `volcano`.
    async fn is_served(&self, tools: &Tools, document: &Value) -> Result<bool, ApiError> {
        let serves = |job: &Value| self.scheduler_names.iter().any(|name| name == Job::scheduler_of(job));
        let spec = &document["spec"];
        match (self.maker, spec["flows"][0]["name"].as_str().filter(|name| job::is_object_name(name))) {
            (Maker::CronJob, _) => Ok(serves(&spec["jobTemplate"])),
            (Maker::JobFlow, _) if serves(&Value::Null) => Ok(true),
            (Maker::JobFlow, Some(first)) => {
                Ok(self.find(tools, JOB_TEMPLATES, first).await?.is_some_and(|it| serves(&it)))
            }
            (Maker::JobFlow, None) => Ok(false),
        }
    }

    async fn own_jobs(&self, tools: &Tools, document: &Value, uid: &str) -> Result<Vec<OwnedJob>, ApiError> {
        let mut jobs: Vec<OwnedJob> =
            self.jobs.iter().filter(|(owner, _)| owner == uid).map(|(_, job)| job.clone()).collect();
        let active = match self.maker {
            Maker::CronJob => cron_job::active_jobs(document),
            Maker::JobFlow => job_flow::active_jobs(document),
        };
        for name in active {
            if job::is_object_name(name) && !jobs.iter().any(|job| job.name == name) {
                jobs.extend(self.find_own_job(tools, name, uid).await?);
            }
        }
        Ok(jobs)
    }

    async fn step(&self, tools: &Tools, document: &Value, jobs: &[OwnedJob]) -> Result<Step, ApiError> {
        if self.maker == Maker::CronJob {
            return Ok(cron_job::step(document, jobs, Timestamp::now()));
        }
        let mut templates = BTreeMap::new();
        for name in job_flow::templates_due(document, jobs) {
            templates.extend(self.find(tools, JOB_TEMPLATES, &name).await?.map(|template| (name, template)));
        }
        Ok(job_flow::step(document, jobs, &templates))
    }

    /// Keeps `jobs` up to date, as far as it gets.
    async fn create(&self, tools: &Tools, step: &Step, uid: &str, jobs: &mut Vec<OwnedJob>) -> Result<(), ApiError> {
        self.delete(tools, &step.replaced).await?;
        jobs.retain(|job| !step.replaced.contains(job));
        for job in &step.new_jobs {
            writes::create(&tools.client, &Resource::JOBS.collection(self.key.namespace()), job).await?;
            jobs.extend(self.find_own_job(tools, job["metadata"]["name"].as_str().unwrap_or_default(), uid).await?);
        }
        Ok(())
    }

    async fn delete(&self, tools: &Tools, jobs: &[OwnedJob]) -> Result<(), ApiError> {
        for job in jobs {
            let path = Resource::JOBS.path(&Key::new(self.key.namespace(), &job.name));
            writes::delete(&tools.client, &path, &job.uid).await?;
        }
        Ok(())
    }

    async fn find_own_job(&self, tools: &Tools, name: &str, uid: &str) -> Result<Option<OwnedJob>, ApiError> {
        let parts = self.find(tools, Resource::JOBS, name).await?.and_then(|job| JobParts::deserialize(job).ok());
        let own = parts.filter(|parts| parts.owner().is_some_and(|(.., owner)| owner == uid));
        Ok(own.map(|parts| OwnedJob::read(&parts.metadata, &parts.status)))
    }

    async fn find(&self, tools: &Tools, resource: Resource, name: &str) -> Result<Option<Value>, ApiError> {
        writes::find(&tools.client, &resource.path(&Key::new(self.key.namespace(), name))).await
    }
}
