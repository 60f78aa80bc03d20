//! Claims that wait for their first consumer. Berth makes the choice, as kube-scheduler does, by writing a volume's
//! `claimRef` or a claim's selected node. The volume controller or a provisioner then binds the claim.

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name, Pvc};
use berth_engine::report::{Refusal, VolumeStep};
use berth_objects::names::SELECTED_NODE;
use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};

use super::Turn;
use crate::api::{ApiError, Client, Resource, Verb};
use crate::clock;
use crate::scheduler::SchedulerContext;

const STEPS_IN_FLIGHT: usize = 16;
const MOST_RETRIES: u32 = 8;

pub(super) struct Volumes {
    context: SchedulerContext,
    /// In the order of arrival, which is that of their deadlines.
    waiting: BTreeMap<u64, Waiting>,
    arrivals: u64,
    gangs: HashSet<GroupKey>,
    writes: JoinSet<(u64, Result<(), String>)>,
    slots: Arc<Semaphore>,
    finished: Vec<(Turn, Result<(), String>)>,
}

struct Waiting {
    turn: Turn,
    deadline: Instant,
    writing: AbortHandle,
    /// The claims that are not bound yet.
    unbound: HashMap<Key, Awaited>,
}

struct Awaited {
    /// The node to provision on. `None` for a claim that was given a volume.
    node: Option<Name>,
    /// The watch has shown the claim with that node selected.
    is_selected: bool,
}

impl Volumes {
    pub fn new(context: SchedulerContext) -> Self {
        Self {
            context,
            waiting: BTreeMap::new(),
            arrivals: 0,
            gangs: HashSet::default(),
            writes: JoinSet::new(),
            slots: Arc::new(Semaphore::new(STEPS_IN_FLIGHT)),
            finished: Vec::new(),
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.waiting.values().map(|waiting| &waiting.turn)
    }

    /// Whether this gang's minimum is here.
    pub fn holds_up(&self, group: &GroupKey) -> bool {
        self.gangs.contains(group)
    }

    pub fn prepare(&mut self, turn: Turn) {
        // The pods of a gang may share a claim, and two writes of it would only conflict.
        let steps = turn.bindings.iter().flat_map(|binding| &binding.volumes);
        let steps: BTreeMap<&Key, &VolumeStep> = steps.map(|step| (&step.claim, step)).collect();
        let steps: Vec<VolumeStep> = steps.into_values().cloned().collect();
        let awaited = |step: &VolumeStep| {
            (step.claim.clone(), Awaited { node: step.volume.is_none().then(|| step.node.clone()), is_selected: false })
        };
        let unbound = steps.iter().map(awaited).collect();
        self.arrivals += 1;
        let (number, client, slots) = (self.arrivals, self.context.client.clone(), self.slots.clone());
        let writing = self.writes.spawn(async move {
            let writes = steps.iter().map(async |step| {
                let _slot = slots.acquire().await;
                take_step(&client, step).await.map_err(|why| format!("cannot bind claim {}: {why}", step.claim))
            });
            let writes: Vec<_> = writes.collect();
            (number, futures::future::try_join_all(writes).await.map(drop))
        });
        self.gangs.extend(turn.gang().cloned());
        let deadline = Instant::now() + self.context.settings.volume_timeout;
        self.waiting.insert(number, Waiting { turn, deadline, writing, unbound });
    }

    pub fn observe(&mut self, key: &Key, claim: Option<&Pvc>) {
        let mut outcomes = Vec::new();
        for (&number, waiting) in &mut self.waiting {
            let Some(awaited) = waiting.unbound.get_mut(key) else { continue };
            match claim {
                None => outcomes.push((number, Err(format!("claim {key} was deleted")))),
                Some(claim) if claim.volume.is_some() => {
                    waiting.unbound.remove(key);
                    outcomes.extend(waiting.unbound.is_empty().then_some((number, Ok(()))));
                }
                Some(claim) if awaited.node.is_some() && claim.selected_node == awaited.node => {
                    awaited.is_selected = true
                }
                // Taking the selected node off is how a provisioner asks for another.
                Some(_) if awaited.is_selected => {
                    outcomes.push((number, Err(format!("claim {key} could not be provisioned on the chosen node"))));
                }
                Some(_) => {}
            }
        }
        for (number, outcome) in outcomes {
            self.finish(number, outcome);
        }
    }

    /// Waits until a write has ended or a turn's time is up.
    pub async fn progress(&mut self) {
        let first = self.waiting.first_key_value().map(|(&number, waiting)| (number, waiting.deadline));
        tokio::select! {
            Some(ended) = self.writes.join_next() => match ended {
                Ok((number, Err(message))) => self.finish(number, Err(message)),
                // The claim may have had its node selected before, in which case the watch has nothing to show.
                Ok((number, Ok(()))) => {
                    let awaited = self.waiting.get_mut(&number).into_iter().flat_map(|turn| turn.unbound.values_mut());
                    awaited.for_each(|awaited| awaited.is_selected = awaited.node.is_some());
                }
                Err(_abandoned) => {}
            },
            () = clock::sleep_until(first.map(|(_, deadline)| deadline)) => {
                let Some((&number, waiting)) = self.waiting.first_key_value() else { return };
                let claim = waiting.unbound.keys().min().cloned().unwrap_or_default();
                let limit = self.context.settings.volume_timeout;
                self.finish(number, Err(format!("claim {claim} was not bound within {limit:?}")));
            }
        }
    }

    pub fn finished(&mut self) -> Vec<(Turn, Result<(), String>)> {
        std::mem::take(&mut self.finished)
    }

    pub fn abandon(&mut self, should_recall: impl Fn(&Turn) -> bool) -> Vec<Turn> {
        let numbers: Vec<u64> =
            self.waiting.iter().filter(|(_, waiting)| should_recall(&waiting.turn)).map(|(&n, _)| n).collect();
        numbers.into_iter().filter_map(|number| self.remove(number)).collect()
    }

    fn finish(&mut self, number: u64, outcome: Result<(), String>) {
        if let Some(turn) = self.remove(number) {
            self.finished.push((turn, outcome));
        }
    }

    fn remove(&mut self, number: u64) -> Option<Turn> {
        let Waiting { turn, writing, .. } = self.waiting.remove(&number)?;
        writing.abort();
        if let Some(gang) = turn.gang() {
            self.gangs.remove(gang);
        }
        Some(turn)
    }
}

/// A claim may end up with a volume that its pod's node cannot reach, and minutes may have passed.
pub(super) fn still_fits(turn: &Turn, engine: &mut Engine) -> bool {
    // Its claims are reserved by now, so it would find its own devices taken.
    let is_of_devices = |refusal: &Refusal| matches!(refusal, Refusal::Devices(_));
    turn.bindings.iter().filter(|binding| !binding.volumes.is_empty()).all(|binding| {
        let nodes = engine.explain(&binding.pod, clock::now()).map(|explanation| explanation.nodes).unwrap_or_default();
        nodes.iter().any(|verdict| verdict.name == binding.node && verdict.refusals.iter().all(is_of_devices))
    })
}

async fn take_step(client: &Client, step: &VolumeStep) -> Result<(), String> {
    let mut failures = 0;
    loop {
        match try_step(client, step).await {
            Err(error) if (error.is_transient() || error.code() == Some(409)) && failures < MOST_RETRIES => {
                sleep(error.pause(failures)).await;
            }
            outcome => return outcome.map_err(|error| error.to_string())?,
        }
        failures += 1;
    }
}

/// Each write is conditional on what was just read. The inner error is a choice that someone else has made first.
async fn try_step(client: &Client, step: &VolumeStep) -> Result<Result<(), String>, ApiError> {
    let read = async |path| Ok(serde_json::from_slice::<Value>(&client.get(path).await?).unwrap_or_default());
    let claim_path = Resource::PVCS.path(&step.claim);
    let claim: Value = read(&claim_path).await?;
    if claim["spec"]["volumeName"].is_string() {
        return Ok(Ok(()));
    }
    let Some(volume_name) = &step.volume else {
        let node = step.node.as_str();
        match claim["metadata"]["annotations"][SELECTED_NODE].as_str() {
            Some(selected) if selected == node => return Ok(Ok(())),
            Some(selected) => return Ok(Err(format!("it is being provisioned on node {selected}"))),
            None => {}
        }
        let version = &claim["metadata"]["resourceVersion"];
        let patch = json!({"metadata": {"resourceVersion": version, "annotations": {SELECTED_NODE: node}}});
        return client.write(Verb::MergePatch, &claim_path, &patch).await.map(|_| Ok(()));
    };
    let volume_path = Resource::VOLUMES.path(&Key::new("", volume_name));
    let volume: Value = read(&volume_path).await?;
    let holder = &volume["spec"]["claimRef"];
    let names_claim = holder["namespace"] == step.claim.namespace() && holder["name"] == step.claim.name();
    if names_claim && (holder["uid"].is_null() || holder["uid"] == claim["metadata"]["uid"]) {
        return Ok(Ok(()));
    }
    if !holder.is_null() {
        return Ok(Err(format!("volume {volume_name} has gone to another claim")));
    }
    let patch = json!({
        "metadata": {
            "resourceVersion": volume["metadata"]["resourceVersion"],
            "annotations": {"pv.kubernetes.io/bound-by-controller": "yes"},
        },
        "spec": {"claimRef": {
            "apiVersion": "v1", "kind": "PersistentVolumeClaim",
            "namespace": step.claim.namespace(), "name": step.claim.name(), "uid": claim["metadata"]["uid"],
        }},
    });
    client.write(Verb::MergePatch, &volume_path, &patch).await.map(|_| Ok(()))
}
