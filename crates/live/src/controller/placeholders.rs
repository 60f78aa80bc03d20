//! The placeholder controller: carries out [`placeholders::step`] for each application that has task groups.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use berth_engine::model::{Key, Name};
use berth_objects::catalog::application_id;
use berth_objects::config::Dialect;
use berth_objects::placeholders::{self, Effect, Obstacle, Placeholder, RoomSums, Stage};
use berth_objects::{Kind, Object, Pod};
use foldhash::{HashMap, HashSet};
use memchr::memmem::Finder;
use serde_json::{Value, json};

use super::{Next, Tools, Work, writes};
use crate::api::{ApiError, Resource, Verb};
use crate::clock;
use crate::events::Subject;

/// It begins both `task-groups` and `task-group-name`. Most pods are passed over on this alone.
static IN_TASK_GROUP: LazyLock<Finder> = LazyLock::new(|| Finder::new("yunikorn.apache.org/task-group"));

/// How long a placeholder must be missing before it is made again. Until then the watch may be behind, on its
/// creation or on the pod that took it over.
const WATCH_LAG: Duration = Duration::from_secs(10);

/// How many requests are prepared at once.
const BATCH: usize = 1024;

/// The user and the group that Kubernetes' pause image runs as.
const PAUSE_USER: u32 = 65535;

/// How long the sums of the nodes' free room serve. Each costs the scheduler a pass over the nodes, and a thousand
/// applications may be asking.
const FREE_ROOM_LIFETIME: Duration = Duration::from_millis(500);

/// Those sums, and when the first was made.
type FreeRoom = Arc<Mutex<Option<(Instant, RoomSums)>>>;

#[derive(Default)]
pub(super) struct Applications {
    by_id: HashMap<Name, Application>,
    ids: HashMap<Key, Name>,
    free_room: FreeRoom,
}

#[derive(Default)]
struct Application {
    /// Each with its resource version.
    pods: HashMap<Key, (Arc<Pod>, Name)>,
    memory: Memory,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The UID of the leader whose placeholders were all made.
    reserved_for: Option<Name>,
    missing_since: Option<Instant>,
    warnings: HashSet<String>,
}

pub(super) struct Turn {
    free_room: FreeRoom,
    id: Name,
    pods: HashMap<Key, (Arc<Pod>, Name)>,
    memory: Memory,
}

impl Applications {
    pub fn observe_pod(&mut self, key: &Key, json: Option<&[u8]>, served: &[Name], enqueue: &mut impl FnMut(Work)) {
        let earlier = self.ids.remove(key);
        if let Some(application) = earlier.as_ref().and_then(|id| self.by_id.get_mut(id)) {
            application.pods.remove(key);
        }
        let decoded = json
            .filter(|json| IN_TASK_GROUP.find(json).is_some())
            .and_then(|json| berth_objects::decode(Kind::Pod, json).ok());
        if let Some(decoded) = decoded
            && let Object::Pod(pod) = decoded.object
            && served.contains(&pod.facts.scheduler_name)
        {
            let id = application_id(&pod);
            self.by_id.entry(id.clone()).or_default().pods.insert(key.clone(), (pod.into(), decoded.resource_version));
            self.ids.insert(key.clone(), id.clone());
            enqueue(Work::Application(id));
        }
        if let Some(id) = earlier {
            if self.by_id.get(&id).is_some_and(|application| application.pods.is_empty()) {
                self.by_id.remove(&id);
            }
            enqueue(Work::Application(id));
        }
    }

    pub fn turn(&mut self, id: &Name) -> Turn {
        let known = self.by_id.get_mut(id).map(|it| (it.pods.clone(), std::mem::take(&mut it.memory)));
        let (pods, memory) = known.unwrap_or_default();
        Turn { id: id.clone(), pods, memory, free_room: self.free_room.clone() }
    }

    pub fn remember(&mut self, id: &Name, memory: Memory) {
        if let Some(application) = self.by_id.get_mut(id) {
            application.memory = memory;
        }
    }
}

impl Turn {
    pub async fn take(mut self, tools: &Tools) -> (Next, Memory) {
        let outcome = self.step(tools).await;
        (outcome.unwrap_or_else(|error| Next::failed(&error)), self.memory)
    }

    async fn step(&mut self, tools: &Tools) -> Result<Next, ApiError> {
        let client = &tools.client;
        let pods: Vec<&Pod> = self.pods.values().map(|(pod, _)| &**pod).collect();
        let obstacle = match placeholders::waiting_placeholder(&pods) {
            Some(key) => obstacle(tools, key.clone(), self.free_room.clone()).await,
            None => None,
        };
        let now = clock::now();
        let step = placeholders::step(&self.id, &pods, obstacle, now);
        let mut next = step.wake.map_or(Next::Idle, |at| Next::In(Duration::from_millis(at.0.abs_diff(now.0))));
        let missing_since = self.memory.missing_since.take().unwrap_or_else(Instant::now);
        for effect in step.effects {
            match effect {
                Effect::Reserve { leader, .. }
                    if self.memory.reserved_for.as_ref() == Some(&leader.model.uid)
                        && missing_since.elapsed() < WATCH_LAG =>
                {
                    self.memory.missing_since = Some(missing_since);
                    next = Next::In(Duration::from_secs(1));
                }
                Effect::Reserve { leader, placeholders } => {
                    match reserve(tools, &self.id, leader, &placeholders).await? {
                        true => self.memory.reserved_for = Some(leader.model.uid.clone()),
                        false => next = Next::Retry,
                    }
                }
                Effect::Mark(pod, stage) => mark(tools, pod, stage).await?,
                Effect::SetClock(pod, clock) => annotate(tools, pod, clock.annotation()).await?,
                Effect::Fail(pod, message) => {
                    // With the version, so that a pod that has just been bound is spared.
                    let version = self.pods.get(&pod.model.key).map(|(_, version)| version);
                    let status = json!({"phase": "Failed", "reason": placeholders::TIMEOUT, "message": message});
                    let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
                    client.write_unhurried(Verb::MergePatch, &format!("{}/status", path(pod)), &patch).await?;
                    warn(tools, pod, placeholders::TIMEOUT, &message);
                }
                Effect::Release(placeholders) => {
                    let deletions = placeholders
                        .into_iter()
                        .map(|pod| async move { writes::delete(client, &path(pod), &pod.model.uid).await });
                    writes::each(deletions.collect()).await?;
                }
                Effect::Warn { pod, reason, message } => {
                    if self.memory.warnings.insert(message.clone()) {
                        warn(tools, pod, reason, &message);
                    }
                }
            }
        }
        Ok(next)
    }
}

async fn obstacle(tools: &Tools, placeholder: Key, free_room: FreeRoom) -> Option<Obstacle> {
    let answer = tools.scheduler.ask(move |state| {
        let mut shared = free_room.lock().unwrap_or_else(PoisonError::into_inner);
        shared.take_if(|(summed_at, _)| summed_at.elapsed() >= FREE_ROOM_LIFETIME);
        let (_, sums) = shared.get_or_insert_with(|| (Instant::now(), RoomSums::default()));
        placeholders::obstacle(&mut state.engine, &placeholder, sums)
    });
    answer.await.flatten()
}

/// False while the scheduler does not expect them: the application has no queue, or gang scheduling is off.
async fn reserve(tools: &Tools, id: &str, leader: &Pod, placeholders: &[Placeholder<'_>]) -> Result<bool, ApiError> {
    let key = leader.model.key.clone();
    let answer = tools.scheduler.ask(move |state| {
        let application = state.catalog.application_of(&key).filter(|application| application.reserving)?;
        let image =
            state.catalog.config(Dialect::YuniKorn).and_then(|config| config.setting("service.placeholderImage"));
        Some((application.id.clone(), image.map(str::to_owned)))
    });
    let Some((expected_id, configured_image)) = answer.await.flatten() else { return Ok(false) };
    if expected_id != id {
        return give_up(tools, leader, "its id is generated for this one pod, so no other can join it").await;
    }
    let Some(stored) = writes::find(&tools.client, &path(leader)).await? else { return Ok(false) };
    let image =
        tools.placeholder_image.as_deref().or(configured_image.as_deref()).unwrap_or(placeholders::DEFAULT_IMAGE);
    match create(tools, leader, placeholders, image, &stored["spec"]["imagePullSecrets"]).await {
        Err(error) if matches!(error.code(), Some(400 | 403 | 422)) => {
            give_up(tools, leader, &format!("a placeholder was refused: {error}")).await
        }
        outcome => outcome.map(|()| true),
    }
}

async fn create(
    tools: &Tools,
    leader: &Pod,
    placeholders: &[Placeholder<'_>],
    image: &str,
    pull_secrets: &Value,
) -> Result<(), ApiError> {
    let collection = &Resource::PODS.collection(leader.model.key.namespace());
    for batch in placeholders.chunks(BATCH) {
        let creations = batch.iter().map(|placeholder| async move {
            let mut pod = placeholder.pod();
            pod["spec"]["containers"][0]["image"] = image.into();
            // Another image may name no user, and the kubelet would then refuse to run it as root.
            if image != placeholders::DEFAULT_IMAGE {
                pod["spec"]["securityContext"]["runAsUser"] = PAUSE_USER.into();
                pod["spec"]["securityContext"]["runAsGroup"] = PAUSE_USER.into();
            }
            pod["spec"]["imagePullSecrets"] = pull_secrets.clone();
            writes::create(&tools.client, collection, &pod).await.map(drop)
        });
        writes::each(creations.collect()).await?;
    }
    Ok(())
}

async fn give_up(tools: &Tools, leader: &Pod, why: &str) -> Result<bool, ApiError> {
    mark(tools, leader, Stage::Over).await?;
    warn(tools, leader, placeholders::ERROR, &format!("the application runs without a gang, since {why}"));
    Ok(true)
}

async fn mark(tools: &Tools, pod: &Pod, stage: Stage) -> Result<(), ApiError> {
    let Some(annotation) = stage.annotation() else { return Ok(()) };
    annotate(tools, pod, annotation).await
}

async fn annotate(tools: &Tools, pod: &Pod, (key, value): (&str, String)) -> Result<(), ApiError> {
    let patch = json!({"metadata": {"uid": pod.model.uid, "annotations": {key: value}}});
    tools.client.write_unhurried(Verb::MergePatch, &path(pod), &patch).await.map(drop)
}

fn warn(tools: &Tools, pod: &Pod, reason: &'static str, message: &str) {
    let subject = Subject::pod(&pod.model.key, &pod.model.uid);
    tracing::warn!(pod = %subject.key, reason, "{message}");
    tools.events.warning(subject, reason, message);
}

fn path(pod: &Pod) -> String {
    Resource::PODS.path(&pod.model.key)
}
