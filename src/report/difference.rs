use std::collections::BTreeMap;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, GroupKind, Key, Name, Phase, Resources};
use berth_engine::report::{PodState, PodView};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{
    EmptyGroup, EmptyGroups, Eviction, Pending, Placement, Plan, Queue, Roster, Text, json, minimum, shown_job,
};

/// A cluster that has settled.
pub struct Settled {
    pub engine: Engine,
    pub plan: Plan,
    pub roster: Roster,
}

/// What a change does, against the plan without it. Each list is in the order of the plan that it is taken from.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Pods that start only with the change.
    pub starts: Vec<Placement>,
    /// Pods that start either way, but on another node with the change.
    pub elsewhere: Vec<Placement>,
    /// Pods that are evicted only with the change.
    pub evictions: Vec<Eviction>,
    /// Pods that are evicted only without it.
    pub spared: Vec<Eviction>,
    /// Pods that wait only with the change, drained ones included.
    pub pending: Vec<Pending>,
    /// Groups with no pods that are admitted only with the change, and that wait only with it.
    #[serde(flatten)]
    pub groups: EmptyGroups,
    pub drained: Vec<Drained>,
    pub broken_gangs: Vec<BrokenGang>,
    pub before: Totals,
    pub after: Totals,
}

/// A pod that was on a drained node.
#[derive(Debug, Serialize)]
pub struct Drained {
    #[serde(serialize_with = "json::key")]
    pub pod: Key,
    pub node: Name,
    pub fate: Fate,
    pub to: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fate {
    /// Its controller makes it again, and it is placed.
    Moves,
    /// Its controller makes it again, and it has nowhere to go.
    Waits,
    /// Its controller makes it again, for a scheduler that is not Berth.
    OtherScheduler,
    /// No controller makes it again.
    Lost,
    /// It is a DaemonSet's pod or a static one.
    Stays,
}

/// A running gang that the change takes below its minimum, for good or until its pods have started again.
#[derive(Debug, Serialize)]
pub struct BrokenGang {
    pub job: Text<GroupKey>,
    pub minimum: u32,
    /// Its pods that run undisturbed, or have succeeded.
    pub kept: u32,
    /// It is back at its minimum when the cluster has settled.
    pub recovers: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub placements: usize,
    pub evictions: usize,
    pub pending: usize,
    pub pending_groups: usize,
    /// Those that are not cordoned. The figures below count only these.
    pub open_nodes: usize,
    /// Nodes with no pods but those of DaemonSets and static ones.
    pub free_nodes: usize,
    pub idle_gpus: i64,
    /// Idle GPUs of nodes that are not free, which a job that needs whole nodes cannot use.
    pub stranded_gpus: i64,
    pub queues: Vec<Queue>,
}

impl Difference {
    /// `drained` comes with each pod that is made again as `OtherScheduler`, and `after` tells which are Berth's.
    /// `residents` are the pods that belong to their nodes.
    pub fn between(before: &Settled, after: &Settled, mut drained: Vec<Drained>, residents: &HashSet<Key>) -> Self {
        let (old, new) = (&before.plan.outcome, &after.plan.outcome);
        let (old_nodes, new_nodes) = (nodes_by_pod(&old.placements), nodes_by_pod(&new.placements));
        let waits: HashSet<_> = new.pending.iter().map(|each| &each.pod).collect();
        for each in drained.iter_mut().filter(|each| each.fate == Fate::OtherScheduler) {
            if let Some(&node) = new_nodes.get(&each.pod) {
                (each.fate, each.to) = (Fate::Moves, Some(node.clone()));
            } else if waits.contains(&each.pod) {
                each.fate = Fate::Waits;
            }
        }
        let displaced: HashSet<_> = drained.iter().filter(|each| each.fate != Fate::Stays).map(|it| &it.pod).collect();
        let started = new.placements.iter().filter(|each| !displaced.contains(&each.pod));
        let changed = started.filter(|each| old_nodes.get(&each.pod) != Some(&&each.node));
        let (elsewhere, starts) = changed.cloned().partition(|each| old_nodes.contains_key(&each.pod));
        let mut spared = only_in(&old.evictions, &new.evictions, |each| &each.pod);
        spared.retain(|each| !displaced.contains(&each.pod));
        let groups_only_after = |list: fn(&EmptyGroups) -> &Vec<EmptyGroup>| {
            only_in(list(&after.plan.groups), list(&before.plan.groups), |each| &each.group.0.key)
        };
        Self {
            groups: EmptyGroups {
                admitted_groups: groups_only_after(|groups| &groups.admitted_groups),
                pending_groups: groups_only_after(|groups| &groups.pending_groups),
            },
            starts,
            elsewhere,
            evictions: only_in(&new.evictions, &old.evictions, |each| &each.pod),
            spared,
            pending: only_in(&new.pending, &old.pending, |each| &each.pod),
            broken_gangs: broken_gangs(before, &after.engine, &displaced),
            drained,
            before: Totals::of(before, residents),
            after: Totals::of(after, residents),
        }
    }
}

fn nodes_by_pod(placements: &[Placement]) -> HashMap<&Key, &Name> {
    placements.iter().map(|each| (&each.pod, &each.node)).collect()
}

fn only_in<T: Clone>(these: &[T], not_those: &[T], pod: impl Fn(&T) -> &Key) -> Vec<T> {
    let those: HashSet<_> = not_those.iter().map(&pod).collect();
    these.iter().filter(|each| !those.contains(pod(each))).cloned().collect()
}

fn broken_gangs(before: &Settled, after: &Engine, displaced: &HashSet<&Key>) -> Vec<BrokenGang> {
    #[derive(Default)]
    struct Counts {
        minimum: u32,
        running: u32,
        kept: u32,
        in_the_end: u32,
    }
    let counts_toward_minimum =
        |view: PodView<'_>| matches!(view.state, PodState::Placed(_)) || view.pod.phase == Phase::Succeeded;
    let mut gangs: BTreeMap<GroupKey, Counts> = BTreeMap::new();
    for view in before.engine.pods() {
        let Some(job) = shown_job(&view).filter(|job| job.kind != GroupKind::Placeholders) else { continue };
        let pod = &view.pod.key;
        let gang =
            gangs.entry(job).or_insert_with(|| Counts { minimum: minimum(&before.engine, &view), ..Counts::default() });
        let was_bound =
            view.pod.phase == Phase::Succeeded || before.roster.get(pod).is_some_and(|it| it.node.is_some());
        let running = was_bound && counts_toward_minimum(view);
        let in_the_end = after.pod(pod).is_some_and(counts_toward_minimum);
        gang.running += u32::from(running);
        gang.kept += u32::from(running && in_the_end && !displaced.contains(pod));
        gang.in_the_end += u32::from(in_the_end);
    }
    let mut broken = Vec::new();
    for (job, Counts { minimum, running, kept, in_the_end }) in gangs {
        if minimum > 1 && running >= minimum && kept < minimum {
            broken.push(BrokenGang { job: Text(job), minimum, kept, recovers: in_the_end >= minimum });
        }
    }
    broken
}

impl Totals {
    fn of(Settled { engine, plan, .. }: &Settled, residents: &HashSet<Key>) -> Self {
        let occupied = engine.pods().filter_map(|view| match view.state {
            PodState::Placed(node) | PodState::Nominated(node) if !residents.contains(&view.pod.key) => Some(node),
            _ => None,
        });
        let occupied: HashSet<_> = occupied.collect();
        let mut totals = Self {
            placements: plan.outcome.placements.len(),
            evictions: plan.outcome.evictions.len(),
            pending: plan.outcome.pending.len(),
            pending_groups: plan.groups.pending_groups.len(),
            open_nodes: 0,
            free_nodes: 0,
            idle_gpus: 0,
            stranded_gpus: 0,
            queues: plan.queues.clone(),
        };
        for view in engine.nodes().filter(|view| !view.node.cordoned) {
            let idle = gpus(&view.allocatable).saturating_sub(gpus(&view.used)).max(0);
            totals.open_nodes += 1;
            totals.idle_gpus = totals.idle_gpus.saturating_add(idle);
            if occupied.contains(&view.node.name) {
                totals.stranded_gpus = totals.stranded_gpus.saturating_add(idle);
            } else {
                totals.free_nodes += 1;
            }
        }
        totals
    }
}

/// Of any maker: `nvidia.com/gpu`, `amd.com/gpu`.
fn gpus(resources: &Resources) -> i64 {
    resources.iter().filter(|(name, _)| name.ends_with("/gpu")).fold(0, |sum, (_, amount)| sum.saturating_add(amount))
}
