//! The work that has no pods to speak for it: groups that wait to be admitted, and workloads that could not be read.

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name, Resources, Time};
use berth_engine::report::{Excess, GroupView, PodCounts, Wait};
use berth_objects::catalog::Catalog;
use foldhash::HashSet;
use serde::Serialize;

use super::{Amounts, Cause, Text, json};

/// A PodGroup whose controller makes no pods until it is admitted.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EmptyGroup {
    pub group: Text<GroupKey>,
    /// Its Volcano Job, or else the group.
    pub job: Text<GroupKey>,
    pub queue: Option<Name>,
    pub min_member: u32,
    pub min_resources: Amounts,
    #[serde(serialize_with = "json::time")]
    pub created: Time,
    #[serde(skip)]
    pub priority: i32,
    /// Why it cannot start.
    #[serde(flatten)]
    pub cause: Option<Cause>,
}

/// What becomes of the groups that have no pods. Both lists are by age.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EmptyGroups {
    /// The plan admits these, and the cluster as a whole has room for them.
    pub admitted_groups: Vec<EmptyGroup>,
    pub pending_groups: Vec<EmptyGroup>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub kind: Name,
    #[serde(serialize_with = "json::key")]
    pub name: Key,
    pub stored: bool,
    pub message: String,
}

impl EmptyGroup {
    /// In no particular order.
    pub fn all(engine: &Engine, catalog: &Catalog) -> Vec<Self> {
        empty_groups(engine).filter_map(|key| Self::of(engine.group(key)?, catalog)).collect()
    }

    /// `None` for a group that has pods, or has had them.
    pub fn of(view: GroupView<'_>, catalog: &Catalog) -> Option<Self> {
        let declared = view.declared.filter(|declared| !declared.started && view.counts == PodCounts::default())?;
        view.key.kind.is_pod_group().then(|| Self {
            group: Text(view.key.clone()),
            job: Text(catalog.volcano_job_of(view.key).unwrap_or_else(|| view.key.clone())),
            queue: view.queue.cloned(),
            min_member: declared.min_pods,
            min_resources: Amounts(declared.min_resources.clone()),
            created: declared.created,
            priority: declared.priority.unwrap_or(0),
            cause: view.refusal.map(Cause::from),
        })
    }
}

impl EmptyGroups {
    /// The groups to follow through a plan: those that have no pods and are yet to be admitted.
    pub fn candidates(engine: &Engine) -> HashSet<GroupKey> {
        let is_admitted = |view: GroupView<'_>| view.declared.is_none_or(|declared| declared.admitted);
        empty_groups(engine).filter(|key| !engine.group(key).is_none_or(is_admitted)).cloned().collect()
    }

    /// Admission lets in more than fits, so an admitted group is still pending if older ones leave it too little.
    pub fn settled(candidates: &HashSet<GroupKey>, engine: &Engine, catalog: &Catalog) -> Self {
        let groups = candidates.iter().filter_map(|key| EmptyGroup::of(engine.group(key)?, catalog));
        let mut groups = Vec::from_iter(groups);
        if groups.is_empty() {
            return Self::default();
        }
        groups.sort_by(|a, b| (a.created, &a.group.0).cmp(&(b.created, &b.group.0)));
        let (size, used) = size_and_use(engine);
        let mut kept = Resources::default();
        for group in groups.iter_mut().filter(|group| group.cause.is_none()) {
            match first_excess(&group.min_resources.0, &used, &kept, &size) {
                Some(excess) => group.cause = Some(Wait::ClusterCommitted(excess).into()),
                None => kept.add(&group.min_resources.0, 1),
            }
        }
        let (pending_groups, admitted_groups) = groups.into_iter().partition(|group| group.cause.is_some());
        Self { admitted_groups, pending_groups }
    }

    /// What is free, once the older groups that a plan would admit have their `minResources`.
    pub fn room_for(group: &GroupKey, engine: &Engine, catalog: &Catalog) -> Resources {
        let (mut room, used) = size_and_use(engine);
        room.add(&used, -1);
        let created = engine.group(group).and_then(|view| Some(view.declared?.created)).unwrap_or_default();
        let admitted = Self::settled(&Self::candidates(engine), engine, catalog).admitted_groups;
        for older in admitted.iter().filter(|other| (other.created, &other.group.0) < (created, group)) {
            room.add(&older.min_resources.0, -1);
        }
        room
    }
}

/// Of the nodes that are not cordoned.
fn size_and_use(engine: &Engine) -> (Resources, Resources) {
    let (mut size, mut used) = (Resources::default(), Resources::default());
    for view in engine.nodes().filter(|view| !view.node.cordoned) {
        size.add(&view.allocatable, 1);
        used.add(&view.used, 1);
    }
    (size, used)
}

/// The first resource of `needs` that a cluster of this size has too little left of.
fn first_excess(needs: &Resources, used: &Resources, kept: &Resources, size: &Resources) -> Option<Excess> {
    for (resource, wanted) in needs.iter() {
        let [used, kept, limit] = [used, kept, size].map(|sum| sum.get(resource).unwrap_or(0));
        if wanted > 0 && used.saturating_add(kept).saturating_add(wanted) > limit {
            let account = "the cluster".into();
            return Some(Excess {
                account,
                resource: resource.clone(),
                used,
                kept,
                kept_for: Vec::new(),
                wanted,
                limit,
            });
        }
    }
    None
}

fn empty_groups(engine: &Engine) -> impl Iterator<Item = &GroupKey> {
    engine.group_keys().filter(|key| key.kind.is_pod_group() && engine.members(key).next().is_none())
}

impl From<berth_objects::Skipped> for Skipped {
    fn from(berth_objects::Skipped { kind, key, is_stored, message }: berth_objects::Skipped) -> Self {
        Self { kind, name: key, stored: is_stored, message }
    }
}
