//! From the watches' JSON to the engine, with a word on the way to each part that follows the cluster.

use berth_engine::model::{Change, Key, Time};
use berth_objects::{Decoded, Decoder, Kind, Object};
use foldhash::HashMap;

use super::Scheduler;
use crate::Role;
use crate::api::{Item, LONGEST_SILENCE, Resource, WatchEvent};

#[derive(Default)]
pub(super) struct Intake {
    decoder: Decoder<'static>,
    /// Reused for what the catalog makes of each watch event.
    pub changes: Vec<Change>,
    /// A pod for Berth to place has come since the last cycle.
    pub has_new_pods: bool,
    /// The warning last logged for each object that has one, so that updates do not repeat it.
    warned: HashMap<(Kind, Key), String>,
}

impl Scheduler {
    pub(super) fn take_event(&mut self, kind: Kind, resource: Resource, event: WatchEvent) {
        match event {
            WatchEvent::Stale => {
                self.stale.insert(resource);
                self.state.stale_since.get_or_insert_with(|| Time(crate::now().0 - LONGEST_SILENCE.as_millis() as i64));
            }
            WatchEvent::Current => {
                self.stale.remove(&resource);
                self.state.stale_since.take_if(|_| self.stale.is_empty());
                if kind == Kind::Queue {
                    self.statuses.queues.listed();
                }
            }
            WatchEvent::Put(item) => self.put(kind, &item),
            WatchEvent::Gone(key) => self.remove(kind, key),
        }
        self.apply_changes();
    }

    fn put(&mut self, kind: Kind, item: &Item) {
        let Decoded { object, resource_version, warning } = match self.intake.decoder.decode(kind, &item.json) {
            Ok(decoded) => decoded,
            Err(problem) => return self.warn_of(kind, &item.key, Some(format!("{kind} {}: {problem}", item.key))),
        };
        self.warn_of(kind, &item.key, warning.map(|warning| warning.to_string()));
        match &object {
            Object::Pod(pod) => {
                let is_own = self.state.catalog.serves(&pod.facts.scheduler_name);
                self.binder.agents.observe(pod, is_own);
                if pod.model.phase.is_finished() {
                    self.state.meter_ending_pod(&item.key);
                }
                if is_own {
                    self.intake.has_new_pods |= !item.is_update && pod.model.node.is_none();
                    self.evictor.observe(pod, &item.json);
                    self.statuses.pods.observe(pod, resource_version);
                } else {
                    self.statuses.pods.forget(&item.key);
                }
            }
            Object::PodGroup(group) => self.statuses.groups.observe(group, resource_version),
            Object::Gang(gang) if kind == Kind::NativePodGroup => {
                self.statuses.native_groups.observe(gang, item.api_version, resource_version);
            }
            Object::Queue(queue) => self.statuses.queues.observe(queue, resource_version),
            Object::DeviceClass(_) => self.binder.claims.observe_class(&item.key, Some(&item.json)),
            Object::ResourceClaim(claim) => self.binder.claims.observe(item, &claim.value, &resource_version),
            Object::ConfigMap(_) => return self.take_config_map(item.key.clone(), Some(object)),
            _ => {}
        }
        // Only a configuration can be refused.
        let _ = self.state.catalog.apply(object, &mut |change| self.intake.changes.push(change));
    }

    fn remove(&mut self, kind: Kind, key: Key) {
        self.warn_of(kind, &key, None);
        match kind {
            Kind::ConfigMap => return self.take_config_map(key, None),
            Kind::Pod => {
                self.state.meter_ending_pod(&key);
                self.binder.agents.forget(&key);
                self.evictor.forget(&key);
                self.statuses.pods.forget(&key);
            }
            Kind::DeviceClass => self.binder.claims.observe_class(&key, None),
            Kind::ResourceClaim => self.binder.claims.forget(&key),
            Kind::PodGroup => self.statuses.groups.forget(&key),
            Kind::NativePodGroup => self.statuses.native_groups.forget(&key),
            Kind::Queue => self.statuses.queues.forget(&key),
            _ => {}
        }
        self.state.catalog.remove(kind, &key, &mut |change| self.intake.changes.push(change));
    }

    fn warn_of(&mut self, kind: Kind, key: &Key, warning: Option<String>) {
        let warned = &mut self.intake.warned;
        match warning {
            Some(warning) if warned.get(&(kind, key.clone())) != Some(&warning) => {
                tracing::warn!("{warning}");
                self.context.metrics.faulty_object();
                warned.insert((kind, key.clone()), warning);
            }
            None if !warned.is_empty() => drop(warned.remove(&(kind, key.clone()))),
            _ => {}
        }
    }

    pub(super) fn apply_changes(&mut self) {
        for change in self.intake.changes.drain(..) {
            match self.state.role {
                Role::Leader => {
                    self.binder.observe(&change, &self.state.engine);
                    self.statuses.observe(&change);
                    self.context.metrics.observe(&change, &self.state.engine);
                }
                Role::Shadow => self.shadow.observe(&change, &mut self.state.engine),
                Role::Starting | Role::Standby => {}
            }
            self.state.engine.apply(change);
        }
        self.review_deferred_switch();
        for warning in self.state.catalog.take_warnings() {
            tracing::warn!("{warning}");
        }
    }
}
