use std::collections::BTreeMap;

use berth_engine::model::{GroupKey, GroupKind, Key, Name, Time};
use berth_engine::report::{EvictionReason, PodState, Reason, Wait};
use berth_engine::{Engine, report};
use berth_objects::catalog::Catalog;
use serde::Serialize;

use super::{Difference, EmptyGroups, JobDomains, PodDevice, Queue, Skipped, Text, json};

/// Where a cluster settles.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(flatten)]
    pub groups: EmptyGroups,
    /// Left for the caller, who has read the input.
    pub skipped: Vec<Skipped>,
    /// The input has no pod or group of Berth's, running or waiting.
    pub no_work: bool,
    pub reservations: Vec<Placeholder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<JobDomains>,
    pub queues: Vec<Queue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes_needed: Option<NodesNeeded>,
    pub stats: Stats,
}

/// What `--add-nodes auto` came to.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodesNeeded {
    pub like: Name,
    pub count: u32,
    /// With them nothing waits, and nothing is evicted.
    pub clears_backlog: bool,
}

/// What becomes of users' pods.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// In the order decided.
    pub placements: Vec<Placement>,
    pub evictions: Vec<Eviction>,
    /// By name.
    pub pending: Vec<Pending>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    #[serde(serialize_with = "json::key")]
    pub pod: Key,
    pub node: Name,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<PodDevice>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Eviction {
    #[serde(serialize_with = "json::key")]
    pub pod: Key,
    pub node: Name,
    #[serde(serialize_with = "json::eviction_reason")]
    pub reason: EvictionReason,
    #[serde(rename = "for", serialize_with = "json::optional_key")]
    pub for_pod: Option<Key>,
    pub message: String,
}

impl Eviction {
    /// `None` where a placeholder only made way for the pod that it stood for, since no work is lost.
    pub fn reported(eviction: report::Eviction) -> Option<Self> {
        let report::Eviction { pod, node, reason, for_pod, message, .. } = eviction;
        (reason != EvictionReason::TakenOver).then_some(Self { pod, node, reason, for_pod, message })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pending {
    #[serde(serialize_with = "json::key")]
    pub pod: Key,
    #[serde(flatten)]
    pub cause: Cause,
}

/// Why something waits.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    #[serde(serialize_with = "json::reason")]
    pub reason: Reason,
    pub message: Text<Wait>,
}

impl From<Wait> for Cause {
    fn from(wait: Wait) -> Self {
        Self { reason: wait.reason(), message: Text(wait) }
    }
}

/// A pod that only keeps room for one member of a YuniKorn task group.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Placeholder {
    #[serde(serialize_with = "json::key")]
    pub pod: Key,
    pub application: Text<GroupKey>,
    pub task_group: Name,
    pub state: PlaceholderState,
    pub node: Option<Name>,
    #[serde(flatten)]
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PlaceholderState {
    Waiting,
    Held,
    TakenOver,
    Evicted,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub nodes: usize,
    pub nodes_evaluated: u64,
    /// Left for the caller, who knows when reading ended.
    pub schedule_seconds: f64,
}

impl Plan {
    /// Lets the engine's cluster settle.
    pub fn settle(engine: &mut Engine, catalog: &Catalog, now: Time) -> Self {
        let no_work = engine.group_keys().next().is_none() && engine.pods().all(|view| view.pod.member.is_none());
        let empty_groups = EmptyGroups::candidates(engine);
        let mut placeholders = placeholders(engine);
        let mut outcome = engine.settle(now);
        if !placeholders.is_empty() {
            set_apart(&mut outcome, &mut placeholders);
        }
        let nodes_evaluated = engine.stats().nodes_evaluated;
        let has_devices = engine.has_pods_with_devices();
        let devices_of = |pod: &Key| if has_devices { PodDevice::all_of(engine, pod) } else { Vec::new() };
        let placement = |(pod, node)| Placement { devices: devices_of(&pod), pod, node };
        let placements: Vec<_> = outcome.placements.into_iter().map(placement).collect();
        let groups = EmptyGroups::settled(&empty_groups, engine, catalog);
        Self {
            domains: JobDomains::of_placed(engine, &placements),
            outcome: Outcome {
                placements,
                evictions: outcome.evictions.into_iter().filter_map(Eviction::reported).collect(),
                pending: outcome.pending.into_iter().map(|(pod, wait)| Pending { pod, cause: wait.into() }).collect(),
            },
            reservations: placeholders.into_values().collect(),
            queues: Queue::tree(engine, &groups.pending_groups),
            groups,
            skipped: Vec::new(),
            no_work,
            difference: None,
            nodes_needed: None,
            stats: Stats { nodes: engine.nodes().count(), nodes_evaluated, schedule_seconds: 0.0 },
        }
    }
}

fn placeholders(engine: &Engine) -> BTreeMap<Key, Placeholder> {
    let groups = engine.group_keys().filter(|group| group.kind == GroupKind::Placeholders);
    let found = groups.flat_map(|group| engine.members(group)).filter_map(|view| {
        let group = view.group?;
        let (state, node) = match view.state {
            PodState::Waiting(_) | PodState::Nominated(_) => (PlaceholderState::Waiting, None),
            PodState::Placed(node) => (PlaceholderState::Held, Some(node.clone())),
            PodState::Leaving(_) | PodState::Ended => return None,
        };
        let (pod, task_group) = (view.pod.key.clone(), view.pod.member.as_ref()?.role.clone());
        Some((pod.clone(), Placeholder { pod, application: Text(group.clone()), task_group, state, node, cause: None }))
    });
    found.collect()
}

/// Moves the placeholders' fates out of the outcome. An eviction stays there too, since an application loses its room by it.
fn set_apart(outcome: &mut report::Outcome, placeholders: &mut BTreeMap<Key, Placeholder>) {
    for (pod, node) in std::mem::take(&mut outcome.placements) {
        match placeholders.get_mut(&pod) {
            Some(placeholder) => {
                placeholder.state = PlaceholderState::Held;
                placeholder.node = Some(node);
            }
            None => outcome.placements.push((pod, node)),
        }
    }
    for (pod, wait) in std::mem::take(&mut outcome.pending) {
        match placeholders.get_mut(&pod) {
            Some(placeholder) => placeholder.cause = Some(wait.into()),
            None => outcome.pending.push((pod, wait)),
        }
    }
    for eviction in &outcome.evictions {
        if let Some(placeholder) = placeholders.get_mut(&eviction.pod) {
            placeholder.state = match eviction.reason {
                EvictionReason::TakenOver => PlaceholderState::TakenOver,
                _ => PlaceholderState::Evicted,
            };
        }
    }
}
