use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, GroupKind, Key, Name, Phase};
use berth_engine::report::{GroupView, PodState, Reason, Wait};
use berth_objects::names::IN_LINE;
use berth_objects::volcano::{PodGroupCondition, PodGroupStatus};
use berth_objects::{Named, PodGroup, format_time};
use foldhash::HashMap;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::backlog::{Allowance, Backlog, Urgency};
use super::diagnoses::Diagnoses;
use super::unattended::Unattended;
use super::{says_the_same, wants_nodes};
use crate::api::{ApiError, Client, Resource, Verb};
use crate::events::Subject;
use crate::scheduler::SchedulerContext;
use crate::{Standing, State, clock};

/// Short, since operators create no pods until their group is admitted.
const DELAY: Duration = Duration::from_millis(50);
const WRITES_IN_FLIGHT: usize = 16;
/// The reason of the condition `Unschedulable` when more nodes would help.
const NOT_ENOUGH_RESOURCES: &str = "NotEnoughResources";
/// The condition that has a waiting group's place in line and its estimated start.
const STARTED: &str = "Started";

/// The phase, counts and conditions of PodGroups.
pub(in crate::scheduler) struct Groups {
    context: SchedulerContext,
    backlog: Backlog,
    unattended: Unattended,
    stored: HashMap<Key, Stored>,
    /// Where each waiting group stands. `None` until that has first been worked out.
    standings: Option<HashMap<Key, String>>,
    /// Definitions of PodGroup differ in whether status is a subresource. This is the way that last worked.
    has_subresource: Arc<AtomicBool>,
}

struct Stored {
    uid: Name,
    version: Name,
    status: PodGroupStatus,
}

impl Stored {
    fn urgency(&self) -> Urgency {
        if matches!(self.status.phase.as_str(), "" | "Pending") { Urgency::First } else { Urgency::Refresh }
    }
}

impl Groups {
    pub(super) fn new(context: SchedulerContext) -> Self {
        let backlog = Backlog::new(context.client.clone(), DELAY, WRITES_IN_FLIGHT);
        let unattended = Unattended::new(context.clone());
        Self {
            context,
            backlog,
            unattended,
            stored: HashMap::default(),
            standings: None,
            has_subresource: Arc::default(),
        }
    }

    pub(super) fn start(&mut self) {
        self.backlog.start();
        self.unattended.start();
        for (key, stored) in &self.stored {
            self.backlog.mark(key.clone(), stored.urgency());
        }
    }

    pub fn observe(&mut self, Named { meta, value }: &Named<PodGroup>, version: Name) {
        self.stored.insert(meta.key.clone(), Stored { uid: meta.uid.clone(), version, status: value.status.clone() });
        self.mark(meta.key.clone());
        self.unattended.observe(&meta.key, &meta.uid);
    }

    pub fn forget(&mut self, key: &Key) {
        self.stored.remove(key);
        self.unattended.forget(key);
    }

    pub(super) fn mark(&mut self, key: Key) {
        if let Some(stored) = self.stored.get(&key) {
            self.backlog.mark(key, stored.urgency());
        }
    }

    pub(super) fn set_standings(&mut self, standings: &[Standing]) {
        let of_pod_groups = standings.iter().filter(|it| it.group.kind == GroupKind::PodGroup);
        let standings = HashMap::from_iter(of_pod_groups.map(|it| (it.group.key.clone(), it.message.clone())));
        for (key, stored) in &self.stored {
            let told = stored.status.conditions.iter().find(|it| it.r#type == STARTED).map(|it| &it.message);
            if told != standings.get(key) {
                self.backlog.mark(key.clone(), Urgency::Refresh);
            }
        }
        self.standings = Some(standings);
    }

    pub(super) fn next_due(&self, gives_way: bool) -> Option<Instant> {
        self.backlog.next_due(gives_way).into_iter().chain(self.unattended.next_due(gives_way)).min()
    }

    pub(super) fn write(&mut self, state: &mut State, diagnoses: &mut Diagnoses, allowance: Allowance) {
        let round = self.backlog.begin_round(allowance);
        while let Some((key, urgency)) = self.backlog.next(&round) {
            self.write_one(key, urgency, state, diagnoses);
        }
        self.unattended.warn(&state.catalog, allowance);
    }

    fn write_one(&mut self, key: Key, urgency: Urgency, state: &mut State, diagnoses: &mut Diagnoses) {
        let group = GroupKey { key: key.clone(), kind: GroupKind::PodGroup };
        let Some(stored) = self.stored.get(&key).filter(|_| state.catalog.owns_status(&group)) else { return };
        let Some(mut status) = status_of(&mut state.engine, diagnoses, &group, &stored.status) else { return };
        match &self.standings {
            _ if unschedulable(&status).is_none() => set_standing(&mut status, None),
            Some(standings) => set_standing(&mut status, standings.get(&key)),
            None => {}
        }
        if status == stored.status {
            return;
        }
        let complaint =
            unschedulable(&status).filter(|&new| unschedulable(&stored.status) != Some(new)).map(str::to_owned);
        let starts = status.phase == "Running" && !has_started(&stored.status);
        let declared = state.engine.group(&group).and_then(|view| view.declared);
        let waited = declared.filter(|_| starts).map(|group| group.created.until(clock::now()));
        // Spelled out, since a merge patch keeps the old value of a field that is left out.
        let PodGroupStatus { phase, running, succeeded, failed, conditions } = status;
        let patch = json!({
            "metadata": {"resourceVersion": stored.version},
            "status": {"phase": phase, "running": running, "succeeded": succeeded, "failed": failed, "conditions": conditions},
        });
        let subject = Subject::new(&Resource::POD_GROUPS, key.clone(), stored.uid.clone());
        let (context, has_subresource) = (self.context.clone(), self.has_subresource.clone());
        self.backlog.write(key, urgency, async move |client| {
            patch_status(&client, &subject.key, &patch, &has_subresource).await?;
            if let Some(message) = complaint {
                context.events.warning(subject, "Unschedulable", &message);
            }
            if let Some(waited) = waited {
                context.metrics.group_started(waited);
            }
            Ok(())
        });
    }
}

/// The wrong way is harmless: a missing subresource is not found, and where it exists the object ignores a status.
async fn patch_status(client: &Client, key: &Key, patch: &Value, has_subresource: &AtomicBool) -> Result<(), ApiError> {
    let path = Resource::POD_GROUPS.path(key);
    let try_way = async |subresource: bool| {
        let path = if subresource { format!("{path}/status") } else { path.clone() };
        match client.write_unhurried(Verb::MergePatch, &path, patch).await {
            Err(error) if subresource && error.code() == Some(404) => Ok(false),
            reply => {
                let object: Value = serde_json::from_slice(&reply?).unwrap_or_default();
                Ok(subresource || object["metadata"]["resourceVersion"] != patch["metadata"]["resourceVersion"])
            }
        }
    };
    let way = has_subresource.load(Ordering::Relaxed);
    if !try_way(way).await? && try_way(!way).await? {
        has_subresource.store(!way, Ordering::Relaxed);
    }
    Ok(())
}

fn has_started(status: &PodGroupStatus) -> bool {
    matches!(status.phase.as_str(), "Running" | "Unknown" | "Completed")
}

fn unschedulable(status: &PodGroupStatus) -> Option<&str> {
    let mut conditions = status.conditions.iter();
    conditions.find(|it| it.r#type == "Unschedulable" && it.status == "True").map(|it| it.message.as_str())
}

fn asks_for_nodes(status: &PodGroupStatus) -> bool {
    unschedulable(status).is_some() && status.conditions.iter().any(|it| it.reason == NOT_ENOUGH_RESOURCES)
}

/// `None` while the binds of its minimum are on their way. The watch marks it again as they land.
fn status_of(
    engine: &mut Engine,
    diagnoses: &mut Diagnoses,
    key: &GroupKey,
    old: &PodGroupStatus,
) -> Option<PodGroupStatus> {
    let view = engine.group(key)?;
    let GroupView { counts, ready: is_ready, admitted: is_admitted, refusal, .. } = view;
    let declared = view.declared?;
    let minimum = declared.min_pods.max(1);
    // KubeRay keeps the PodGroup of a finished RayJob, and sets its minimums to nothing.
    let asks_for_nothing = declared.min_pods == 0 && declared.min_resources.iter().all(|(_, amount)| amount == 0);
    let was_let_in = declared.started || refusal.is_none();
    // Only what the cluster shows counts, so that a gang is not taken for started after a crash halfway through.
    let (mut live, mut unconfirmed, mut first_waiting) = (0, 0, None::<&Key>);
    for member in engine.members(key) {
        match member.state {
            PodState::Placed(_) if member.pod.node.is_none() => unconfirmed += 1,
            PodState::Placed(_) | PodState::Leaving(_) => live += u32::from(!member.pod.phase.is_finished()),
            PodState::Waiting(_) | PodState::Nominated(_) if member.pod.phase == Phase::Pending => {
                first_waiting = Some(first_waiting.map_or(&member.pod.key, |first| first.min(&member.pod.key)));
            }
            _ => {}
        }
    }
    let has_minimum = live + counts.succeeded + counts.failed >= minimum;
    if unconfirmed > 0 && !has_minimum {
        return None;
    }
    let is_short = !is_ready && first_waiting.is_some();
    let is_idle = live + unconfirmed == 0 && first_waiting.is_none();
    let is_completed = is_idle && (has_minimum || asks_for_nothing && was_let_in);
    let phase = match () {
        () if is_short && counts.running > 0 && has_started(old) => "Unknown",
        () if is_completed => "Completed",
        () if has_minimum => "Running",
        () if is_admitted => "Inqueue",
        () => "Pending",
    };
    let first_waiting = first_waiting.filter(|_| is_short).cloned();
    let refusal = refusal.filter(|_| !has_minimum && !is_completed);

    let count = |pods: u32| i32::try_from(pods).unwrap_or(i32::MAX);
    let (running, succeeded, failed) = (count(counts.running), count(counts.succeeded), count(counts.failed));
    let mut status =
        PodGroupStatus { phase: phase.into(), running, succeeded, failed, conditions: old.conditions.clone() };
    let still_wants_nodes = first_waiting.as_ref().is_some_and(|pod| wants_nodes(engine, pod));
    if refusal.is_none() && still_wants_nodes && phase == old.phase && asks_for_nodes(old) {
        return Some(status);
    }
    match refusal.or_else(|| diagnoses.why(engine, &first_waiting?)) {
        Some(Wait::NextCycle) => {}
        Some(wait) => {
            let reason = if wait.reason().wants_nodes() { NOT_ENOUGH_RESOURCES } else { wait.reason().as_str() };
            let message = wait.to_string();
            let is_said =
                |old: &str| old == message || wait.reason() != Reason::GangIncomplete && says_the_same(old, &message);
            if !unschedulable(old).is_some_and(is_said) {
                set_condition(&mut status, "Unschedulable", reason, message);
            }
        }
        None => {
            withdraw(&mut status, "Unschedulable");
            // This one stays, as the record that the gang once started.
            if has_minimum && !status.conditions.iter().any(|it| it.r#type == "Scheduled" && it.status == "True") {
                set_condition(&mut status, "Scheduled", "MinimumBound", "the group has its minimum of pods".into());
            }
        }
    }
    Some(status)
}

/// It is false and comes first, since Volcano's tools take the last or the newest true condition for the group's state.
fn set_standing(status: &mut PodGroupStatus, message: Option<&String>) {
    match (status.conditions.iter_mut().find(|it| it.r#type == STARTED), message) {
        (_, None) => withdraw(status, STARTED),
        (Some(condition), Some(message)) => condition.message.clone_from(message),
        (None, Some(message)) => {
            let condition =
                PodGroupCondition { status: "False".into(), ..condition(STARTED, IN_LINE, message.clone()) };
            status.conditions.insert(0, condition);
        }
    }
}

fn withdraw(status: &mut PodGroupStatus, r#type: &str) {
    status.conditions.retain(|condition| condition.r#type != r#type);
}

/// The newest comes last, which is where Volcano's tools look for it.
fn set_condition(status: &mut PodGroupStatus, r#type: &str, reason: &str, message: String) {
    withdraw(status, r#type);
    status.conditions.push(condition(r#type, reason, message));
}

fn condition(r#type: &str, reason: &str, message: String) -> PodGroupCondition {
    PodGroupCondition {
        r#type: r#type.into(),
        status: "True".into(),
        reason: reason.into(),
        message,
        last_transition_time: format_time(clock::now()),
        ..Default::default()
    }
}
