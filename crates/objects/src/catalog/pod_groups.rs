//! PodGroups of any API. The engine hears only of those that are Berth's, since foreign work uses no quota.

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::model::{
    CPU, Change, Group, GroupFault, GroupKey, GroupKind, Key, MEMORY, Name, ROOT_QUEUE, Request, Resources, Shared,
    Time,
};
use foldhash::{HashMap, HashSet};
use smol_str::format_smolstr;

use super::applications::Applications;
use super::marks::Marks;
use super::pods::{Entry, PodId};
use super::sub_groups::SubGroupMatcher;
use super::task_topology::TaskTopology;
use super::{Catalog, Sink, Warnings, controller_groups, requests};
use crate::config::duration;
use crate::names::{MAX_EXEC_TIME, RUNNING_ESTIMATE, SCHEDULER_NAME, VOLCANO_QUEUE};
use crate::{Gang, Kind, Meta, Named, Owner, Pod, PodGroup, parse_duration};

#[derive(Default)]
pub struct PodGroups {
    records: HashMap<GroupKey, Record>,
    touched: HashSet<GroupKey>,
    /// Those that exist and are named as Volcano's controller names its own. Most clusters have none.
    named_for_owners: HashSet<GroupKey>,
}

/// What a PodGroup's object says.
pub enum Definition {
    Volcano(PodGroup),
    Gang(Gang),
}

impl Definition {
    fn kind(&self) -> Kind {
        match self {
            Self::Volcano(_) => Kind::PodGroup,
            Self::Gang(gang) => gang.kind,
        }
    }

    fn volcano(&self) -> Option<&PodGroup> {
        match self {
            Self::Volcano(group) => Some(group),
            Self::Gang(_) => None,
        }
    }

    pub fn priority_class(&self) -> &str {
        match self {
            Self::Volcano(group) => &group.spec.priority_class_name,
            Self::Gang(gang) => &gang.priority_class,
        }
    }
}

pub fn pod_group_key(kind: Kind, key: &Key) -> GroupKey {
    GroupKey { key: key.clone(), kind: kind.group_kind().unwrap_or(GroupKind::PodGroup) }
}

/// A PodGroup, or the name of one that pods wait for.
#[derive(Default)]
pub struct Record {
    object: Option<Box<Named<Definition>>>,
    sla_wait: Option<Duration>,
    running_estimate: Option<Duration>,
    policies: Vec<SubGroupMatcher>,
    task_topology: Option<TaskTopology>,
    /// The queue that the object named when it was deleted.
    last_queue: Option<Name>,
    own_pods: HashSet<PodId>,
    foreign_pods: u32,
    pods_in_applications: u32,
    /// The oldest such pod that it has had.
    first: Option<FirstPod>,
    /// In a group of Volcano's controller: when its newest pod was made, and what that pod asks for.
    newest: Option<(Time, Shared<Request>)>,
    /// How many of its own pods name each queue, where its API has no field for one.
    queues_of_pods: BTreeMap<Name, u32>,
    /// It had a pod on a node before the engine heard of it.
    pub was_found_running: bool,
    emitted: bool,
}

struct FirstPod {
    created: Time,
    key: Key,
    application: Name,
}

impl Record {
    /// The queue that a group with no field for one names in an annotation, or else its pods do.
    pub fn named_queue<'a>(&'a self, meta: &'a Meta) -> Option<&'a Name> {
        meta.annotations.get(VOLCANO_QUEUE).or_else(|| self.queues_of_pods.keys().next())
    }

    fn has_pods(&self) -> bool {
        !self.own_pods.is_empty() || self.foreign_pods > 0
    }
}

impl PodGroups {
    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.records.len() + self.named_for_owners.len()
    }

    pub fn touch(&mut self, key: &GroupKey) {
        self.touched.insert(key.clone());
    }

    pub fn touch_where(&mut self, wanted: impl Fn(&Named<Definition>) -> bool) {
        let found = self.records.iter().filter(|(_, record)| record.object.as_deref().is_some_and(&wanted));
        self.touched.extend(found.map(|(key, _)| key.clone()));
    }

    /// Touches the groups that Volcano's controller made for such an owner.
    pub fn touch_controller_groups(&mut self, namespace: &str, is_owner: impl Fn(&Owner) -> bool) {
        for key in self.named_for_owners.iter().filter(|it| it.key.namespace() == namespace) {
            if self.object(key).and_then(|object| object.meta.owner.as_ref()).is_some_and(&is_owner) {
                self.touched.insert(key.clone());
            }
        }
    }

    fn object(&self, key: &GroupKey) -> Option<&Named<Definition>> {
        self.records.get(key)?.object.as_deref()
    }

    pub fn exists(&self, key: &GroupKey) -> bool {
        self.object(key).is_some()
    }

    pub fn policies(&self, key: &GroupKey) -> &[SubGroupMatcher] {
        self.records.get(key).map_or(&[], |record| &record.policies)
    }

    pub fn task_topology(&self, key: &GroupKey) -> Option<&TaskTopology> {
        self.records.get(key)?.task_topology.as_ref()
    }

    /// The queue of a PodGroup that was deleted while Berth watched, for as long as any pod names it.
    pub fn last_queue(&self, key: &GroupKey) -> Option<&Name> {
        self.records.get(key)?.last_queue.as_ref()
    }

    /// Whether Volcano's controller has left a PodGroup for this pod's owner.
    pub fn has_one_for_owner(&self, pod: &Pod) -> bool {
        !self.named_for_owners.is_empty()
            && controller_groups::key_for(pod).is_some_and(|key| self.named_for_owners.contains(&key))
    }

    pub fn join(&mut self, key: GroupKey, id: PodId, entry: &Entry, marks: &Marks, applications: &mut Applications) {
        let record = self.records.entry(key.clone()).or_default();
        let mut changed = if entry.own {
            record.own_pods.insert(id);
            record.own_pods.len() == 1
        } else {
            record.foreign_pods += 1;
            record.foreign_pods == 1
        };
        let pod = &entry.pod.model;
        record.was_found_running |= pod.node.is_some() && !record.emitted;
        if let Some(queue) = queue_of_pod(&key, entry, marks) {
            let pods = record.queues_of_pods.entry(queue.clone()).or_default();
            *pods += 1;
            changed |= *pods == 1;
        }
        let is_newest = record.newest.as_ref().is_none_or(|(created, _)| pod.created >= *created);
        if entry.own && is_newest && controller_groups::owner_uid(&key).is_some() {
            let former = record.newest.replace((pod.created, pod.request.clone()));
            changed |= former.is_none_or(|(_, request)| request != pod.request);
        }
        if let Some(application) = &entry.application {
            record.pods_in_applications += 1;
            if record.first.as_ref().is_none_or(|first| (pod.created, &pod.key) < (first.created, &first.key)) {
                let first = FirstPod { created: pod.created, key: pod.key.clone(), application: application.clone() };
                if let Some(former) = record.first.replace(first) {
                    applications.remove_pod_group(&former.application, &key);
                }
                applications.add_pod_group(application, &key);
                changed = true;
            }
        }
        if changed {
            self.touched.insert(key);
        }
    }

    pub fn leave(&mut self, key: GroupKey, id: PodId, entry: &Entry, marks: &Marks) {
        let Some(record) = self.records.get_mut(&key) else { return };
        let was_last = if entry.own {
            record.own_pods.remove(&id);
            record.own_pods.is_empty()
        } else {
            record.foreign_pods -= 1;
            record.foreign_pods == 0
        };
        if record.own_pods.is_empty() {
            record.newest = None;
        }
        if let Some(queue) = queue_of_pod(&key, entry, marks)
            && let Some(pods) = record.queues_of_pods.get_mut(queue)
        {
            *pods -= 1;
            if *pods == 0 {
                record.queues_of_pods.remove(queue);
                self.touched.insert(key.clone());
            }
        }
        record.pods_in_applications -= u32::from(entry.application.is_some());
        if was_last || entry.application.is_some() && record.pods_in_applications == 0 {
            self.touched.insert(key);
        }
    }

    /// Lets go of the application of each PodGroup that has no pod left in one.
    pub fn release_idle(&mut self, applications: &mut Applications) {
        for key in &self.touched {
            let idle = self.records.get_mut(key).filter(|record| record.pods_in_applications == 0);
            if let Some(FirstPod { application, .. }) = idle.and_then(|record| record.first.take()) {
                applications.remove_pod_group(&application, key);
            }
        }
    }

    pub fn forget_pods(&mut self) {
        for (key, record) in &mut self.records {
            record.own_pods.clear();
            record.queues_of_pods.clear();
            record.newest = None;
            record.foreign_pods = 0;
            record.pods_in_applications = 0;
            record.first = None;
            self.touched.insert(key.clone());
        }
    }
}

fn queue_of_pod<'a>(pod_group: &GroupKey, entry: &Entry, marks: &Marks<'a>) -> Option<&'a Name> {
    marks.volcano_queue.filter(|_| entry.own && pod_group.kind != GroupKind::PodGroup)
}

impl Catalog {
    /// Volcano's, as the cluster stores them, whoever their pods belong to.
    pub fn pod_groups(&self) -> impl Iterator<Item = &PodGroup> {
        self.pod_groups.records.values().filter_map(|record| record.object.as_ref()?.value.volcano())
    }

    /// The Volcano Job that controls a PodGroup, by the name that its pods will have for it.
    pub fn volcano_job_of(&self, pod_group: &GroupKey) -> Option<GroupKey> {
        let owner = self.owner_of(pod_group)?;
        let key = Key::new(pod_group.key.namespace(), &owner.name);
        (owner.kind == Some(Kind::VolcanoJob)).then_some(GroupKey { key, kind: pod_group.kind })
    }

    pub fn owner_of(&self, pod_group: &GroupKey) -> Option<&Owner> {
        self.pod_groups.object(pod_group)?.meta.owner.as_ref()
    }

    /// Whether Berth writes this PodGroup's status: it has pods of Berth's own, or it is Volcano's, has none at all,
    /// and Berth is told to admit such groups, serves the name `volcano`, or serves the name that its Job has left on it.
    pub fn owns_status(&self, pod_group: &GroupKey) -> bool {
        let Some(record @ Record { object: Some(object), .. }) = self.pod_groups.records.get(pod_group) else {
            return false;
        };
        if record.has_pods() || pod_group.kind != GroupKind::PodGroup {
            return !record.own_pods.is_empty();
        }
        self.options.admit_empty_pod_groups
            || self.serves("volcano")
            || object.meta.annotations.get(SCHEDULER_NAME).is_some_and(|name| self.serves(name))
    }

    /// Whether this PodGroup has no pods, is not Berth's, and shows no sign that another scheduler has seen it.
    ///
    /// An operator that makes pods only for an admitted group, as Kubeflow's does, would wait for ever.
    pub fn is_unattended(&self, pod_group: &Key) -> bool {
        let pod_group = &pod_group_key(Kind::PodGroup, pod_group);
        let Some(record @ Record { object: Some(object), .. }) = self.pod_groups.records.get(pod_group) else {
            return false;
        };
        let Some(PodGroup { status, .. }) = object.value.volcano() else { return false };
        let is_untouched = matches!(status.phase.as_str(), "" | "Pending") && status.conditions.is_empty();
        is_untouched && !record.has_pods() && !self.owns_status(pod_group)
    }

    pub(super) fn put_pod_group(&mut self, meta: Meta, value: Definition, sink: Sink) {
        let key = pod_group_key(value.kind(), &meta.key);
        self.replace_pod_group(&key, Some(Box::new(Named { meta, value })), sink);
    }

    pub(super) fn replace_pod_group(&mut self, key: &GroupKey, object: Option<Box<Named<Definition>>>, sink: Sink) {
        let record = self.pod_groups.records.entry(key.clone()).or_default();
        let marks = |object: &Named<Definition>| (object.meta.labels.clone(), object.meta.annotations.clone());
        if record.object.as_deref().map(marks) != object.as_deref().map(marks) {
            let new = object.as_ref().map(|new| (new.value.kind(), &new.meta));
            record.sla_wait = new.and_then(|(kind, meta)| waiting_time(kind, meta, &mut self.warnings));
            record.running_estimate = new.and_then(|(kind, meta)| running_estimate(kind, meta, &mut self.warnings));
        }
        let task_topology = object.as_ref().and_then(|new| TaskTopology::of(&new.meta.annotations));
        let volcano = object.as_ref().and_then(|new| new.value.volcano());
        let policies: Vec<_> =
            volcano.iter().flat_map(|it| &it.spec.sub_group_policy).map(SubGroupMatcher::of).collect();
        let has_new_policies = policies != record.policies || task_topology != record.task_topology;
        (record.policies, record.task_topology) = (policies, task_topology);
        let exists = object.is_some();
        let old = std::mem::replace(&mut record.object, object);
        self.pod_groups.touched.insert(key.clone());
        if exists == old.is_some() && !has_new_policies {
            return self.settle(sink);
        }

        // The group or the sub-groups of its pods have changed.
        record.last_queue = old.filter(|_| !exists).and_then(|old| match &old.value {
            Definition::Volcano(group) => Some(group.spec.queue.as_str().into()),
            Definition::Gang(_) => record.named_queue(&old.meta).cloned(),
        });
        let mut pods = Vec::from_iter(record.own_pods.iter().copied());
        pods.sort_unstable();
        if !exists {
            self.pod_groups.named_for_owners.remove(key);
        } else if controller_groups::owner_uid(key).is_some() {
            self.pod_groups.named_for_owners.insert(key.clone());
        }
        self.regroup_pods_of_owner(key, sink);
        self.settle(sink);
        for id in pods {
            self.emit_pod(id, sink);
        }
    }

    pub(super) fn settle_pod_groups(&mut self, sink: Sink) {
        let mut touched: Vec<GroupKey> = std::mem::take(&mut self.pod_groups.touched).into_iter().collect();
        touched.sort_unstable();
        for key in touched {
            let record = self.pod_groups.records.get(&key).filter(|_| self.owns_status(&key));
            let group = record.and_then(|record| Some(self.group(record, record.object.as_ref()?)));
            let Some(record) = self.pod_groups.records.get_mut(&key) else { continue };
            let was_emitted = std::mem::replace(&mut record.emitted, group.is_some());
            if record.object.is_none() && !record.has_pods() {
                self.pod_groups.records.remove(&key);
            }
            match group {
                Some(group) => sink(Change::Group(Box::new(group))),
                None if was_emitted => sink(Change::RemoveGroup(key)),
                None => {}
            }
        }
    }

    /// How long work waits before it is overdue, given what it asks for itself.
    pub(super) fn sla_wait(&self, own: Option<Duration>) -> Option<Duration> {
        let sla = self.configuration.volcano_queues()?.sla?;
        own.or(sla.sla_wait)
    }

    fn group(&self, record: &Record, Named { meta, value }: &Named<Definition>) -> Group {
        let mut group = match value {
            Definition::Volcano(group) => self.volcano_group(record, meta, group),
            Definition::Gang(gang) => self.gang_group(record, meta, gang),
        };
        group.sla_wait = self.sla_wait(record.sla_wait);
        group.running_estimate = record.running_estimate;
        // An operator may have copied these from its job.
        match requests::either(group.topology.take(), requests::of_kai_annotations(&meta.annotations)) {
            Ok(request) => group.topology = request,
            Err(fault) => {
                group.fault = Some(GroupFault::Unsupported(format_smolstr!("PodGroup {}: {fault}", meta.key)))
            }
        }
        if let Some(fault) = &meta.fault {
            group.fault = Some(GroupFault::Unsupported(format_smolstr!("PodGroup {} is invalid: {fault}", meta.key)));
        }
        group
    }

    /// A group in the queue that it names, or under YuniKorn's configuration in that of its first pod's application.
    pub(super) fn group_in_queue(&self, record: &Record, kind: Kind, meta: &Meta, queue: Option<&str>) -> Group {
        let key = pod_group_key(kind, &meta.key);
        if self.configuration.yunikorn.is_none() {
            let queue = self.volcano_queue(queue, self.namespaces.get(meta.key.namespace()));
            return Group::new(key, queue, meta.created);
        }
        // With no pod it has no queue yet, and its creator may make no pod until it is admitted.
        let placed = record.first.as_ref().and_then(|first| self.application_group(&first.application, key.clone()));
        Group {
            created: meta.created,
            admitted: true,
            ..placed.unwrap_or_else(|| Group::new(key, ROOT_QUEUE.into(), meta.created))
        }
    }

    fn volcano_group(&self, record: &Record, meta: &Meta, object: &PodGroup) -> Group {
        let PodGroup { spec, status } = object;
        let count = |count: i32| count.max(0).unsigned_abs();
        let class = self.classes.get(&spec.priority_class_name).spec;
        let mut group = self.group_in_queue(record, Kind::PodGroup, meta, Some(&spec.queue));
        let has_priority = self.configuration.yunikorn.is_none() || !spec.priority_class_name.is_empty();
        group.priority = has_priority.then_some(class.value);
        group.never_preempts = has_priority && class.never_preempts;
        if self.configuration.yunikorn.is_none() {
            group.min_resources = requestable(&spec.min_resources.0);
            group.quota_request = spec.min_resources.0.clone();
            group.admitted = matches!(status.phase.as_str(), "Inqueue" | "Running" | "Unknown");
        }
        let was_scheduled = status.conditions.iter().any(|it| it.r#type == "Scheduled" && it.status == "True");
        let roles = spec.min_task_member.iter().map(|(role, &least)| (role.into(), count(least)));
        let group = Group {
            min_pods: count(spec.min_member),
            min_roles: roles.filter(|&(_, least)| least > 0).collect(),
            started: was_scheduled || matches!(status.phase.as_str(), "Running" | "Completed"),
            topology: spec.network_topology.as_ref().map(requests::of_volcano_field),
            sub_group_policies: record.policies.iter().map(|policy| policy.terms.clone()).collect(),
            ..group
        };
        self.follow_owner(group, meta, record.newest.as_ref().map(|(_, request)| &request.amounts))
    }
}

/// What pods would request, out of a list that may be written as a ResourceQuota is.
pub fn requestable(list: &Resources) -> Resources {
    let is_requestable = |name: &str| match name.split_once('/') {
        Some((domain, _)) => domain != "count" && !domain.starts_with("limits.") && !domain.ends_with("storage.k8s.io"),
        None => matches!(name, CPU | MEMORY | "ephemeral-storage") || name.starts_with("hugepages-"),
    };
    let mut requests = Resources::default();
    for (name, amount) in list.iter() {
        let name = name.strip_prefix("requests.").unwrap_or(name);
        if is_requestable(name) && amount > requests.get(name).unwrap_or(0) {
            requests.set(name, amount);
        }
    }
    requests
}

/// The waiting time that an object's annotations give to the `sla` plugin.
pub fn waiting_time(kind: Kind, meta: &Meta, warnings: &mut Warnings) -> Option<Duration> {
    let annotations = &meta.annotations;
    let text = annotations.get("volcano.sh/sla-waiting-time").or_else(|| annotations.get("sla-waiting-time"))?;
    let span = duration(text);
    if span.is_none() {
        warnings.about(
            kind,
            &meta.key,
            format!("`sla-waiting-time` is ignored: `{text}` is not a duration like 1h30m"),
        );
    }
    span
}

/// How long an object's pods are expected to run.
pub fn running_estimate(kind: Kind, meta: &Meta, warnings: &mut Warnings) -> Option<Duration> {
    let annotated = meta.annotations.get(RUNNING_ESTIMATE).map(|text| (RUNNING_ESTIMATE, text));
    let (key, text) = annotated.or_else(|| Some((MAX_EXEC_TIME, meta.labels.get(MAX_EXEC_TIME)?)))?;
    parse_duration(text)
        .inspect_err(|fault| warnings.about(kind, &meta.key, format!("`{key}` is ignored: {fault}")))
        .ok()
}
