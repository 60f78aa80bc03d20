//! The Job controller. This file keeps what the watches tell; `turn` runs a Job's lifecycle on it, and `attach` makes
//! the objects that its pods rely on.

mod attach;
mod turn;

use std::sync::{Arc, LazyLock};

use berth_engine::model::{Key, Name};
use berth_objects::job::{self, Command, GroupState, Job, ObjectMeta, PodState};
use foldhash::HashMap;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

pub(super) use turn::{Memory, Turn};

use super::Work;

/// In the owner reference of all that belongs to a Job. Most pods are passed over on this alone.
static OWNED_BY_JOB: LazyLock<Finder> = LazyLock::new(|| Finder::new(job::API_VERSION));

#[derive(Default)]
pub(super) struct Jobs {
    jobs: HashMap<Key, Known>,
    pods: Owned<PodState>,
    groups: Owned<GroupState>,
}

struct Known {
    uid: String,
    version: String,
    /// `None` for a Job of another scheduler's.
    json: Option<Arc<[u8]>>,
    memory: Memory,
    /// The name of each evicted pod that has gone since its last turn, and why it was evicted.
    evicted: Vec<(String, String)>,
}

/// A Job's key and UID.
type Owner = (Key, Name);

/// Objects by their Job.
#[derive(Default)]
struct Owned<T> {
    by_job: HashMap<Owner, HashMap<Key, T>>,
    owners: HashMap<Key, Owner>,
}

#[derive(Deserialize)]
struct Parts<Spec, Status> {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

type Skipped = serde::de::IgnoredAny;

impl Jobs {
    pub fn observe_job(&mut self, key: &Key, json: Option<&[u8]>, served: &[Name], enqueue: &mut impl FnMut(Work)) {
        enqueue(Work::Job(key.clone()));
        let earlier = self.jobs.remove(key);
        let Some((json, document)) = json.and_then(|json| Some((json, serde_json::from_slice::<Value>(json).ok()?)))
        else {
            return;
        };
        let text = |field: &str| document["metadata"][field].as_str().unwrap_or_default().to_owned();
        let earlier = earlier.filter(|earlier| earlier.uid == text("uid"));
        let scheduler = Job::scheduler_of(&document);
        let is_ours = served.iter().any(|name| name == scheduler);
        if !is_ours && earlier.is_none() {
            tracing::info!(job = %key, "leaving this Job alone; --scheduler-name {scheduler} would take it on");
        }
        let (memory, evicted) = earlier.map(|earlier| (earlier.memory, earlier.evicted)).unwrap_or_default();
        let known = Known {
            uid: text("uid"),
            version: text("resourceVersion"),
            json: is_ours.then(|| json.into()),
            memory,
            evicted,
        };
        self.jobs.insert(key.clone(), known);
    }

    pub fn observe_pod(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        let read = |pod: &Parts<Skipped, Value>| PodState::read(&pod.metadata, &pod.status);
        if let Some(((job, _), PodState { name, disruption: Some(why), .. })) =
            self.pods.observe(key, json, enqueue, read)
            && let Some(known) = self.jobs.get_mut(&job).filter(|known| json.is_none() && known.json.is_some())
        {
            known.evicted.push((name, why));
        }
    }

    pub fn observe_group(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        self.groups.observe(key, json, enqueue, |group: &Parts<Value, Value>| {
            let conditions = group.status["conditions"].as_array().into_iter().flatten();
            let mut refusals = conditions.filter(|it| it["type"] == "Unschedulable" && it["status"] == "True");
            GroupState {
                name: group.metadata.name.clone(),
                uid: group.metadata.uid.clone(),
                spec: group.spec.clone(),
                phase: group.status["phase"].as_str().unwrap_or_default().into(),
                refusal: refusals.find_map(|it| it["message"].as_str()).map(str::to_owned),
            }
        });
    }

    pub fn knows(&self, key: &Key) -> bool {
        self.jobs.contains_key(key)
    }

    /// `None` for a Job that is not Berth's, or whose last write the watch has yet to tell of.
    pub fn turn(&mut self, key: &Key, command: Option<Command>) -> Option<Turn> {
        let known = self.jobs.get_mut(key).filter(|known| !known.memory.replaced_versions.contains(&known.version))?;
        let owner = (key.clone(), Name::new(&known.uid));
        Some(Turn {
            key: key.clone(),
            uid: owner.1.clone(),
            json: known.json.clone()?,
            pods: self.pods.of(&owner).cloned().collect(),
            group: self.groups.of(&owner).min_by_key(|group| &group.name).cloned(),
            evicted: std::mem::take(&mut known.evicted),
            command,
            memory: Memory { uid: known.uid.clone(), ..std::mem::take(&mut known.memory) },
        })
    }

    pub fn remember(&mut self, key: &Key, memory: Memory) {
        if let Some(known) = self.jobs.get_mut(key).filter(|known| known.uid == memory.uid) {
            known.memory = memory;
        }
    }
}

impl<T: PartialEq> Owned<T> {
    /// Returns what it replaces.
    fn observe<Spec, Status>(
        &mut self,
        key: &Key,
        json: Option<&[u8]>,
        enqueue: &mut impl FnMut(Work),
        read: impl Fn(&Parts<Spec, Status>) -> T,
    ) -> Option<(Owner, T)>
    where
        Parts<Spec, Status>: serde::de::DeserializeOwned,
    {
        let json = json.filter(|json| OWNED_BY_JOB.find(json).is_some());
        let now = json.and_then(|json| serde_json::from_slice::<Parts<Spec, Status>>(json).ok()).and_then(|parts| {
            let job = parts.metadata.owning_job()?;
            Some(((Key::new(key.namespace(), &job.name), Name::new(&job.uid)), read(&parts)))
        });
        let before = self.remove(key);
        if before != now {
            for ((job, _), _) in before.iter().chain(&now) {
                enqueue(Work::Job(job.clone()));
            }
        }
        if let Some((owner, state)) = now {
            self.by_job.entry(owner.clone()).or_default().insert(key.clone(), state);
            self.owners.insert(key.clone(), owner);
        }
        before
    }

    fn remove(&mut self, key: &Key) -> Option<(Owner, T)> {
        let owner = self.owners.remove(key)?;
        let siblings = self.by_job.get_mut(&owner)?;
        let state = siblings.remove(key);
        if siblings.is_empty() {
            self.by_job.remove(&owner);
        }
        Some((owner, state?))
    }

    fn of(&self, job: &Owner) -> impl Iterator<Item = &T> {
        self.by_job.get(job).into_iter().flat_map(HashMap::values)
    }
}
