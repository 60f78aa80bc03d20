//! YuniKorn's applications: the unfinished pods that share an id. The first of them fixes the user and the queue.

use std::collections::BTreeSet;

use berth_engine::model::{Change, Group, GroupFault, GroupKey, GroupKind, Key, Name, ROOT_QUEUE, Time};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use smol_str::format_smolstr;

use super::marks::Marks;
use super::pods::PodId;
use super::task_groups::GangState;
use super::{Catalog, Sink, Warnings};
use crate::config::yunikorn::{Applicant, RECOVERY, User, YuniKorn};
use crate::{Kind, Pod};

/// An application, as the dashboard and the controller of placeholders see it.
#[derive(Clone, Copy, Debug)]
pub struct ApplicationView<'a> {
    pub id: &'a Name,
    pub created: Time,
    pub user: &'a Name,
    pub groups: &'a [Name],
    /// `None` if it is rejected.
    pub queue: Option<&'a Name>,
    /// Why it is rejected.
    pub rejection: Option<&'a Name>,
    /// Its pods wait for placeholders, which are to be made if they do not exist.
    pub reserving: bool,
}

#[derive(Default)]
pub struct Applications {
    records: HashMap<Name, Box<Application>>,
    touched: Vec<Name>,
    /// Those without a proper queue, which are placed again whenever one may have turned up.
    unqueued: HashSet<Name>,
}

#[derive(Default)]
pub struct Application {
    /// Oldest first, placeholders last.
    pods: BTreeSet<PodOrder>,
    /// Those that have task groups and are not terminating. The first one's count.
    pub leaders: BTreeSet<PodOrder>,
    pub counts: Counts,
    /// The PodGroups that take their queue from it.
    pod_groups: BTreeSet<GroupKey>,
    origin: Option<Origin>,
    originator: Option<PodOrder>,
    pub gang: GangState,
    touched: bool,
    /// Something beyond its pods has changed.
    stale: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodOrder {
    placeholder: bool,
    created: Time,
    key: Key,
    pub id: PodId,
}

#[derive(Default)]
pub struct Counts {
    pub placeholders: u32,
    /// Real pods that are not terminating.
    pub live: u32,
    /// Those of them that have a node.
    pub bound: u32,
}

/// What its first pod has fixed.
struct Origin {
    pod: Key,
    created: Time,
    user: User,
    /// Or why it has none.
    queue: Result<Name, Name>,
}

pub fn group_key(id: &str, kind: GroupKind) -> GroupKey {
    GroupKey { key: Key::new("", id), kind }
}

impl PodOrder {
    fn of(id: PodId, pod: &Pod, marks: &Marks) -> Self {
        Self { placeholder: marks.placeholder, created: pod.model.created, key: pod.model.key.clone(), id }
    }
}

impl Counts {
    fn add(&mut self, pod: &Pod, marks: &Marks, step: i32) {
        if marks.placeholder {
            self.placeholders = self.placeholders.saturating_add_signed(step);
        } else if pod.model.deleted_by.is_none() {
            self.live = self.live.saturating_add_signed(step);
            if pod.model.node.is_some() {
                self.bound = self.bound.saturating_add_signed(step);
            }
        }
    }
}

impl Applications {
    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.records.len() + self.unqueued.len()
    }

    pub fn join(&mut self, id: &Name, pod_id: PodId, pod: &Pod, marks: &Marks) {
        let application = self.touch(id);
        application.pods.insert(PodOrder::of(pod_id, pod, marks));
        application.counts.add(pod, marks, 1);
        let has_task_groups = marks.task_groups.is_some() && marks.pod_group.is_none();
        if has_task_groups && !marks.placeholder && pod.model.deleted_by.is_none() {
            application.leaders.insert(PodOrder::of(pod_id, pod, marks));
        }
    }

    pub fn leave(&mut self, id: &Name, pod_id: PodId, pod: &Pod, marks: &Marks) {
        let application = self.touch(id);
        let order = PodOrder::of(pod_id, pod, marks);
        application.pods.remove(&order);
        application.leaders.remove(&order);
        application.counts.add(pod, marks, -1);
    }

    pub fn add_pod_group(&mut self, id: &Name, pod_group: &GroupKey) {
        self.touch(id).pod_groups.insert(pod_group.clone());
    }

    pub fn remove_pod_group(&mut self, id: &Name, pod_group: &GroupKey) {
        self.touch(id).pod_groups.remove(pod_group);
    }

    pub fn originator(&self, id: &Name) -> Option<&Key> {
        Some(&self.records.get(id)?.originator.as_ref()?.key)
    }

    pub fn touch_all(&mut self) {
        self.mark_stale(self.records.keys().cloned().collect());
    }

    pub fn touch_namespace(&mut self, namespace: &str) {
        let is_there = |it: &Application| it.origin.as_ref().is_some_and(|origin| origin.pod.namespace() == namespace);
        self.mark_stale(self.records.iter().filter(|(_, it)| is_there(it)).map(|(id, _)| id.clone()).collect());
    }

    fn mark_stale(&mut self, ids: Vec<Name>) {
        for id in &ids {
            self.touch(id).stale = true;
        }
    }

    fn touch(&mut self, id: &Name) -> &mut Application {
        let application = self.records.entry(id.clone()).or_default();
        if !application.touched {
            application.touched = true;
            self.touched.push(id.clone());
        }
        application
    }
}

impl Application {
    fn view<'a>(&'a self, id: &'a Name) -> Option<ApplicationView<'a>> {
        let origin = self.origin.as_ref()?;
        let rejection = origin.queue.as_ref().err().or(self.gang.refusal());
        Some(ApplicationView {
            id,
            created: origin.created,
            user: &origin.user.name,
            groups: &origin.user.groups,
            queue: origin.queue.as_ref().ok().filter(|_| rejection.is_none()),
            rejection,
            reserving: rejection.is_none() && self.gang.is_reserving(),
        })
    }

    pub fn queue(&self) -> Option<&Name> {
        self.origin.as_ref()?.queue.as_ref().ok()
    }

    /// Makes the oldest pod the originator, unless that would hand the role on. Returns the pods that this changes.
    fn choose_originator(&mut self) -> [Option<PodId>; 2] {
        let oldest = self.pods.first().filter(|oldest| !oldest.placeholder);
        let is_gone = self.originator.as_ref().is_some_and(|originator| !self.pods.contains(originator));
        if is_gone && self.counts.live == 0 {
            // What comes next under this id is a new run.
            self.originator = None;
        } else if !is_gone && oldest != self.originator.as_ref() && self.counts.live > 0 {
            let former = std::mem::replace(&mut self.originator, oldest.cloned());
            return [former.map(|order| order.id), oldest.map(|order| order.id)];
        }
        [None, None]
    }
}

impl Catalog {
    pub fn application(&self, id: &str) -> Option<ApplicationView<'_>> {
        self.applications.records.get_key_value(id).and_then(|(id, application)| application.view(id))
    }

    /// In no particular order.
    pub fn applications(&self) -> impl Iterator<Item = ApplicationView<'_>> {
        self.applications.records.iter().filter_map(|(id, application)| application.view(id))
    }

    /// `None` for a pod that is foreign or has finished.
    pub fn application_of(&self, pod: &Key) -> Option<ApplicationView<'_>> {
        self.application(self.pods.find(pod)?.application.as_ref()?)
    }

    pub(super) fn forget_applications(&mut self, sink: Sink) {
        for (id, application) in std::mem::take(&mut self.applications).records {
            self.retire(&id, &application, sink);
        }
    }

    pub(super) fn settle_applications(&mut self, sink: Sink) {
        self.pod_groups.release_idle(&mut self.applications);
        loop {
            if self.tree.take_changed() {
                self.applications.mark_stale(self.applications.unqueued.iter().cloned().collect());
            }
            let mut touched = std::mem::take(&mut self.applications.touched);
            if touched.is_empty() {
                return;
            }
            // One application's dynamic queue can be in another's way, so the older goes first.
            let age = |id: &Name| self.applications.records.get(id).and_then(|it| it.pods.first()).map(|it| it.created);
            touched.sort_by_cached_key(|id| (age(id), id.clone()));
            for id in &touched {
                self.settle_application(id, sink);
            }
        }
    }

    fn settle_application(&mut self, id: &Name, sink: Sink) {
        let Some(mut application) = self.applications.records.remove(id) else { return };
        if application.pods.is_empty() && application.pod_groups.is_empty() {
            self.applications.unqueued.remove(id);
            return self.retire(id, &application, sink);
        }
        let is_new = application.origin.is_none();
        let mut changed = std::mem::take(&mut application.stale);
        application.touched = false;

        let first = application.pods.first().and_then(|first| self.pods.get(first.id)).map(|entry| &*entry.pod);
        let is_unqueued = self.applications.unqueued.contains(id);
        let has_new_first = |origin: &Origin| first.is_some_and(|first| first.model.key != origin.pod);
        let may_move = is_unqueued && (changed || application.origin.as_ref().is_some_and(has_new_first));
        if let Some(first) = first.filter(|_| is_new || may_move).cloned() {
            let former = application.queue().cloned();
            let origin = self.place_application(id, &first, first.model.node.is_some() || former.is_some(), sink);
            if let Some(queue) = &former {
                self.tree.leave(queue, sink);
            }
            match &origin.queue {
                Ok(queue) if queue != RECOVERY => self.applications.unqueued.remove(id),
                _ => self.applications.unqueued.insert(id.clone()),
            };
            application.origin = Some(origin);
            changed = true;
        }
        let changed_pods = application.choose_originator();
        let had_placeholders = application.gang.is_declared();
        changed |= self.review_gang(&mut application);
        if changed {
            for key in &application.pod_groups {
                self.pod_groups.touch(key);
            }
        }
        self.applications.records.insert(id.clone(), application);

        if changed {
            self.emit_application(id, had_placeholders, sink);
        }
        // The pods of a new application have yet to be emitted.
        for pod in changed_pods.into_iter().flatten().filter(|_| !is_new) {
            self.emit_pod(pod, sink);
        }
    }

    /// Finds the user and the queue that this first pod gives its application, which `runs` if it was found running.
    fn place_application(&mut self, id: &Name, pod: &Pod, runs: bool, sink: Sink) -> Origin {
        let (key, marks) = (&pod.model.key, Marks::of(pod));
        let user = user(key, marks.user, &mut self.warnings);
        let namespace = self.namespaces.get(key.namespace());
        let queue = match &self.configuration.yunikorn {
            None => Ok(self.volcano_queue(marks.volcano_queue.map(Name::as_str), namespace)),
            Some(yunikorn) => {
                let parent_queue = namespace.and_then(|it| it.annotation("yunikorn.apache.org/parentqueue"));
                let applicant = Applicant {
                    user: &user,
                    queue: marks.yunikorn_queue().map(Name::as_str),
                    namespace: key.namespace(),
                    parent_queue: parent_queue.map(Name::as_str),
                    bound: runs,
                };
                let placed = yunikorn.place(applicant, &|path| self.tree.queue_type(path));
                if let Ok(queue) = &placed {
                    self.tree.enter(queue, yunikorn, key.namespace(), namespace.map(|it| &it.terms), sink);
                }
                placed.map_err(|why| format_smolstr!("application {id} is rejected: {why}"))
            }
        };
        Origin { pod: key.clone(), created: pod.model.created, user, queue }
    }

    /// A group that counts as this application: in its queue, and under its user's limits.
    pub(super) fn application_group(&self, id: &Name, key: GroupKey) -> Option<Group> {
        let Origin { created, user, queue, .. } = self.applications.records.get(id)?.origin.as_ref()?;
        let quotas = |(yunikorn, queue): (&YuniKorn, &Name)| yunikorn.quotas(queue, user);
        Some(Group {
            sla_wait: self.sla_wait(None),
            application: Some(id.clone()),
            quotas: self.configuration.yunikorn.as_deref().zip(queue.as_ref().ok()).map(quotas).unwrap_or_default(),
            fault: queue.clone().err().map(GroupFault::Rejected),
            ..Group::new(key, queue.clone().unwrap_or(ROOT_QUEUE.into()), *created)
        })
    }

    fn emit_application(&self, id: &Name, had_placeholders: bool, sink: Sink) {
        let Some(gang) = self.applications.records.get(id).map(|application| &application.gang) else { return };
        let Some(mut group) = self.application_group(id, group_key(id, GroupKind::Application)) else { return };
        group.fault = group.fault.or_else(|| gang.refusal().cloned().map(GroupFault::Rejected));
        let key = || group_key(id, GroupKind::Placeholders);
        if gang.is_declared() {
            sink(Change::Group(Box::new(gang.placeholders(Group { key: key(), ..group.clone() }))));
        } else if had_placeholders {
            sink(Change::RemoveGroup(key()));
        }
        group.placeholders = gang.has_task_groups().then(key);
        sink(Change::Group(Box::new(group)));
    }

    fn retire(&mut self, id: &Name, application: &Application, sink: Sink) {
        if application.gang.is_declared() {
            sink(Change::RemoveGroup(group_key(id, GroupKind::Placeholders)));
        }
        if application.origin.is_some() {
            sink(Change::RemoveGroup(group_key(id, GroupKind::Application)));
        }
        if let Some(queue) = application.queue() {
            self.tree.leave(queue, sink);
        }
    }
}

/// Reads `user.info`. A user who is given no groups is in the one of their own name.
fn user(pod: &Key, info: Option<&Name>, warnings: &mut Warnings) -> User {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Info {
        user: Option<Name>,
        groups: Option<Vec<Name>>,
    }
    let info = info.map_or(Ok(Info::default()), |json| serde_json::from_str(json)).unwrap_or_else(|error| {
        warnings.about(Kind::Pod, pod, format!("its user is `nobody`, since `user.info` cannot be read: {error}"));
        Info::default()
    });
    let name = info.user.filter(|name| !name.is_empty()).unwrap_or("nobody".into());
    User { groups: info.groups.filter(|groups| !groups.is_empty()).unwrap_or_else(|| vec![name.clone()]), name }
}
