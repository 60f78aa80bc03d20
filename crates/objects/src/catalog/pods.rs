//! Every pod, and the upkeep of the records that it is counted in.

use std::cell::OnceCell;
use std::collections::hash_map;
use std::ops::Range;

use berth_engine::model::{Change, GroupKey, Key, Name};
use foldhash::HashMap;

use super::marks::Marks;
use super::{Catalog, Sink, controller_groups};
use crate::{Diagnostic, Object, Pod};

pub type PodId = u32;

#[derive(Default)]
pub struct Pods {
    /// Built when it is first needed. It costs more than all else that is done for a pod, and most plans never ask.
    index: OnceCell<HashMap<Key, PodId>>,
    entries: Vec<Option<Entry>>,
    vacant: Vec<PodId>,
}

pub struct Entry {
    pub pod: Box<Pod>,
    pub own: bool,
    /// It names no PodGroup, but is in the one that Volcano's controller left for its owner.
    pub adopted: bool,
    /// Its position among the pods of its namespace that have the same facts.
    pub position: u32,
    /// The application that it is in, until it finishes.
    pub application: Option<Name>,
}

impl Entry {
    fn new(pod: Box<Pod>, own: bool) -> Self {
        Self { pod, own, adopted: false, position: 0, application: None }
    }

    /// The PodGroup that it is counted in, which may not exist.
    pub fn pod_group(&self, marks: &Marks) -> Option<GroupKey> {
        if self.adopted { controller_groups::key_for(&self.pod) } else { marks.pod_group_key(&self.pod) }
    }
}

impl Pods {
    /// Every id that may be in use.
    pub fn ids(&self) -> Range<PodId> {
        0..self.entries.len() as PodId
    }

    pub fn get(&self, id: PodId) -> Option<&Entry> {
        self.entries.get(id as usize)?.as_ref()
    }

    pub fn get_mut(&mut self, id: PodId) -> Option<&mut Entry> {
        self.entries.get_mut(id as usize)?.as_mut()
    }

    pub fn find(&self, key: &Key) -> Option<&Entry> {
        self.get(*self.index().get(key)?)
    }

    fn index(&self) -> &HashMap<Key, PodId> {
        let keyed = |id| Some((self.get(id)?.pod.model.key.clone(), id));
        self.index.get_or_init(|| self.ids().filter_map(keyed).collect())
    }

    /// Returns the entry that it replaces, too.
    fn insert(&mut self, entry: Entry) -> (PodId, Option<Entry>) {
        let mut index = self.take_index();
        let id = match index.entry(entry.pod.model.key.clone()) {
            hash_map::Entry::Occupied(known) => *known.get(),
            hash_map::Entry::Vacant(new) => *new.insert(self.vacant.pop().unwrap_or_else(|| {
                self.entries.push(None);
                (self.entries.len() - 1) as PodId
            })),
        };
        self.index = index.into();
        (id, self.entries[id as usize].replace(entry))
    }

    fn remove(&mut self, key: &Key) -> Option<(PodId, Entry)> {
        let mut index = self.take_index();
        let id = index.remove(key);
        self.index = index.into();
        let id = id?;
        self.vacant.push(id);
        Some((id, self.entries[id as usize].take()?))
    }

    fn take_index(&mut self) -> HashMap<Key, PodId> {
        self.index();
        self.index.take().unwrap_or_default()
    }
}

impl Catalog {
    pub fn pod(&self, key: &Key) -> Option<&Pod> {
        self.pods.find(key).map(|entry| &*entry.pod)
    }

    /// Applies a changed copy of a pod, if there is one of this key.
    pub fn edit_pod(&mut self, key: &Key, edit: impl FnOnce(&mut Pod), sink: &mut impl FnMut(Change)) {
        if let Some(mut pod) = self.pod(key).cloned() {
            edit(&mut pod);
            self.put_pod(Box::new(pod), sink);
        }
    }

    /// Applies a set of objects in which no two have the same kind and key, faster than one by one.
    pub fn apply_all(&mut self, objects: Vec<Object>, sink: &mut impl FnMut(Change)) -> Result<(), Diagnostic> {
        let is_first = !self.started && self.pods.entries.is_empty();
        if is_first {
            self.pods.index.take();
            self.pods.entries.reserve(objects.len());
        }
        let mut outcome = Ok(());
        for object in objects {
            match object {
                Object::Pod(pod) if is_first => {
                    let own = self.schedulers.owns(&pod);
                    self.pods.entries.push(Some(Entry::new(pod, own)));
                }
                object => outcome = outcome.and(self.apply(object, sink)),
            }
        }
        outcome
    }

    pub(super) fn put_pod(&mut self, pod: Box<Pod>, sink: Sink) {
        if self.started && self.pod(&pod.model.key).is_some_and(|old| old.model.uid != pod.model.uid) {
            self.remove_pod(&pod.model.key, sink);
        }
        let own = self.schedulers.owns(&pod);
        let (id, old) = self.pods.insert(Entry::new(pod, own));
        if self.started {
            if let Some(old) = &old {
                self.leave(id, old);
            }
            self.join(id, old.and_then(|old| old.application));
            self.settle(sink);
            self.emit_pod(id, sink);
        }
    }

    pub(super) fn remove_pod(&mut self, key: &Key, sink: Sink) {
        if let Some((id, old)) = self.pods.remove(key).filter(|_| self.started) {
            sink(Change::RemovePod(key.clone()));
            self.leave(id, &old);
            self.settle(sink);
        }
    }

    /// `former` is the application that it was in before this update, which an edit of its labels does not change.
    pub(super) fn join(&mut self, id: PodId, former: Option<Name>) {
        let Some(entry) = self.pods.get_mut(id) else { return };
        let (pod, marks) = (&*entry.pod, Marks::of(&entry.pod));
        if entry.own {
            let namespace = self.namespaces.entry(pod.model.key.namespace().into()).or_default();
            entry.position = namespace.add_pod(id, pod);
        }
        let yunikorn = self.configuration.yunikorn.as_deref();
        // Task groups need an application under any configuration, as a PodGroup's minimum holds under any.
        let reserves = marks.pod_group.is_none() && marks.task_groups.or(marks.task_group).is_some();
        let applies = entry.own && !pod.model.phase.is_finished() && (yunikorn.is_some() || reserves);
        let unique = yunikorn.is_some_and(|yunikorn| yunikorn.unique_ids);
        entry.application = applies.then(|| former.unwrap_or_else(|| marks.application_id(pod, unique)));
        if let Some(application) = &entry.application {
            self.applications.join(application, id, pod, &marks);
        }
        entry.adopted = entry.own && marks.pod_group.is_none() && !reserves && self.pod_groups.has_one_for_owner(pod);
        if let Some(key) = entry.pod_group(&marks) {
            self.pod_groups.join(key, id, entry, &marks, &mut self.applications);
        }
    }

    /// Counts a pod afresh, though it has not changed itself.
    pub(super) fn rejoin(&mut self, id: PodId) {
        let Some(entry) = self.pods.entries[id as usize].take() else { return };
        self.leave(id, &entry);
        let application = entry.application.clone();
        self.pods.entries[id as usize] = Some(entry);
        self.join(id, application);
    }

    fn leave(&mut self, id: PodId, entry: &Entry) {
        let (pod, marks) = (&*entry.pod, Marks::of(&entry.pod));
        if entry.own {
            let moved =
                self.edit_namespace(pod.model.key.namespace(), |namespace| namespace.remove_pod(entry.position, pod));
            if let Some(moved) = moved.and_then(|id| self.pods.get_mut(id)) {
                moved.position = entry.position;
            }
        }
        if let Some(application) = &entry.application {
            self.applications.leave(application, id, pod, &marks);
        }
        if let Some(key) = entry.pod_group(&marks) {
            self.pod_groups.leave(key, id, entry, &marks);
        }
    }
}
