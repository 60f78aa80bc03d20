//! Edits of the configuration: each is put in force or refused, and either way announced.

use std::collections::BTreeMap;

use berth_engine::model::{Change, Key, Name};
use berth_objects::catalog::{Catalog, InForce};
use berth_objects::config::{BerthSettings, Config, ConfigMapNames, Dialect};
use berth_objects::{Diagnostic, Kind, Object};

use super::{Scheduler, is_on_a_node_for_a_queue};
use crate::api::Resource;
use crate::config_files::Pinned;
use crate::events::Subject;
use crate::{Role, Settings};

/// It outlives a term, so that a bad edit stays set aside after the Lease is lost.
#[derive(Default)]
pub(super) struct Configurations {
    pinned: Pinned,
    files_are_invalid: bool,
    /// As the watches of this term show them.
    maps: BTreeMap<Key, Object>,
    /// Each part's, as they were when they were last valid.
    good_maps: BTreeMap<Key, Object>,
    /// As it was last logged.
    in_force: Option<InForce>,
    /// While a switch to the other dialect's queues is deferred: a pod that stands in its way.
    pod_in_the_way: Option<Key>,
}

impl Configurations {
    pub fn new(pinned: Pinned) -> Self {
        Self { pinned, ..Self::default() }
    }

    pub fn for_next_term(self) -> Self {
        Self { maps: BTreeMap::new(), pod_in_the_way: None, ..self }
    }
}

/// What a ConfigMap configures. Each is put in force or refused by itself.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Scheduler(Dialect),
    BerthSettings,
    /// That of topology discovery or of the vGPU agent. It is never refused: what is wrong in it is a warning.
    Supplement,
}

impl Part {
    const ALL: [Self; 4] =
        [Self::Scheduler(Dialect::Volcano), Self::Scheduler(Dialect::YuniKorn), Self::BerthSettings, Self::Supplement];

    fn of(map: &Key, settings: &Settings) -> Self {
        let names = &settings.catalog.config_maps;
        if *map == names.main(Dialect::Volcano) {
            Self::Scheduler(Dialect::Volcano)
        } else if *map == ConfigMapNames::settings() {
            Self::BerthSettings
        } else if *map == names.discovery() || *map == ConfigMapNames::devices() {
            Self::Supplement
        } else {
            Self::Scheduler(Dialect::YuniKorn)
        }
    }

    fn fault(self, catalog: &Catalog) -> Option<&Diagnostic> {
        match self {
            Self::Scheduler(dialect) => catalog.config_fault(dialect),
            Self::BerthSettings => catalog.settings_fault(),
            Self::Supplement => None,
        }
    }

    /// Enough of what is in force to tell whether an edit has changed that.
    fn in_force(self, catalog: &Catalog) -> (Option<String>, BerthSettings) {
        let config = if let Self::Scheduler(dialect) = self { catalog.config(dialect) } else { None };
        (config.map(|config| config.text().to_owned()), catalog.settings().clone())
    }
}

fn pin(catalog: &mut Catalog, pinned: &Pinned, sink: &mut impl FnMut(Change)) {
    for config in &pinned.configs {
        let _ = catalog.pin(config.clone(), sink);
    }
    if let Some(settings) = &pinned.settings {
        catalog.pin_settings(settings.clone(), sink);
    }
}

// The catalog's errors are dropped in here because `Part::fault` has them.
impl Scheduler {
    /// Starts from the last good configuration, and takes the present one as an edit of it.
    pub(super) fn start_catalog(&mut self) {
        let Configurations { pinned, maps, good_maps, in_force, .. } = &self.configurations;
        let (catalog, engine) = (&mut self.state.catalog, &mut self.state.engine);
        let sink = &mut |change| engine.apply(change);
        pin(catalog, pinned, sink);
        for map in maps.values().chain(good_maps.values()) {
            let _ = catalog.apply(map.clone(), sink);
        }
        if let Some(last_term) = in_force {
            catalog.hold_queues(last_term.dialect);
        }
        let _ = catalog.start(sink);
        catalog.hold_queues(catalog.dialect());
        for key in good_maps.keys() {
            match maps.get(key) {
                Some(map) => drop(catalog.apply(map.clone(), sink)),
                None => catalog.remove(Kind::ConfigMap, key, sink),
            }
        }
        for part in Part::ALL {
            let mut maps = self.configurations.maps.values().rev();
            if let Some(fault) = part.fault(&self.state.catalog)
                && let Some(map) = maps.find(|map| Part::of(map.key(), &self.context.settings) == part)
            {
                self.announce(subject(map), Some(fault.to_string()));
            }
        }
        self.take_stock();
    }

    pub(super) fn take_config_map(&mut self, key: Key, map: Option<Object>) {
        let old = match &map {
            Some(map) => self.configurations.maps.insert(key.clone(), map.clone()),
            None => self.configurations.maps.remove(&key),
        };
        if self.state.role == Role::Starting || old == map {
            return;
        }
        let part = Part::of(&key, &self.context.settings);
        let sink = &mut |change| self.intake.changes.push(change);
        match map {
            None => self.state.catalog.remove(Kind::ConfigMap, &key, sink),
            Some(map) => {
                let (subject, catalog) = (subject(&map), &mut self.state.catalog);
                let (old_in_force, old_fault) = (part.in_force(catalog), part.fault(catalog).cloned());
                let _ = catalog.apply(map, sink);
                let fault = part.fault(catalog).cloned();
                let has_changed = part.in_force(catalog) != old_in_force || fault != old_fault;
                // A deferred switch has an event of its own.
                let is_deferred = part != Part::BerthSettings && catalog.deferred_switch().is_some();
                if has_changed && (fault.is_some() || !is_deferred) {
                    self.announce(subject, fault.map(|fault| fault.to_string()));
                }
            }
        }
        self.take_stock();
    }

    pub(super) fn take_files(&mut self, files: Result<Pinned, String>) {
        let fault = files.and_then(|pinned| self.replace_pinned(pinned)).err();
        self.configurations.files_are_invalid = fault.is_some();
        if let Some(lease) = self.lease_subject() {
            self.announce(lease, fault);
        }
        if self.state.role != Role::Starting {
            self.take_stock();
        }
    }

    fn replace_pinned(&mut self, pinned: Pinned) -> Result<(), String> {
        let is_kept = |old: &Config| pinned.configs.iter().any(|new| new.dialect() == old.dialect());
        if let Some(old) = self.configurations.pinned.configs.iter().find(|old| !is_kept(old)) {
            return Err(format!("{} no longer holds a {} configuration", old.origin(), old.dialect()));
        }
        pin(&mut self.state.catalog, &pinned, &mut |change| self.intake.changes.push(change));
        self.configurations.pinned = pinned;
        Ok(())
    }

    fn announce(&self, subject: Subject, fault: Option<String>) {
        self.context.metrics.reload(fault.is_none());
        match fault {
            None => {
                tracing::info!("reloaded the configuration");
                self.context.events.normal(subject, "ConfigReloaded", "the new configuration is in force");
            }
            Some(fault) => {
                let message = format!("the configuration is invalid, and is not put in force: {fault}");
                tracing::error!("{message}");
                self.context.events.warning(subject, "InvalidConfig", &message);
            }
        }
    }

    /// The Lease carries the events that have no object of their own.
    fn lease_subject(&self) -> Option<Subject> {
        let key = self.context.settings.leases().into_iter().next()?;
        Some(Subject::new(&Resource::LEASES, key, Name::default()))
    }

    /// Lets the other dialect's queues take over once no queue has a pod on a node, and raises an alarm until then.
    pub(super) fn review_deferred_switch(&mut self) {
        if self.state.role == Role::Starting {
            return;
        }
        let Some(wanted) = self.state.catalog.deferred_switch() else {
            if self.configurations.pod_in_the_way.take().is_some() {
                self.report_state();
            }
            return;
        };
        // The engine is asked because it also knows of the binds in flight.
        let engine = &self.state.engine;
        let known = self.configurations.pod_in_the_way.as_ref().and_then(|key| engine.pod(key));
        let found = known.into_iter().chain(engine.pods()).find(is_on_a_node_for_a_queue);
        let found = found.map(|view| view.pod.key.clone());
        let was_deferred = std::mem::replace(&mut self.configurations.pod_in_the_way, found.clone()).is_some();
        match found {
            Some(_) if was_deferred => return,
            Some(pod) => self.raise_switch_alarm(wanted, &pod),
            None => {
                self.state.catalog.switch_queues(&mut |change| self.intake.changes.push(change));
                self.apply_changes();
            }
        }
        self.report_state();
    }

    fn raise_switch_alarm(&self, wanted: Dialect, pod: &Key) {
        let kept = self.state.catalog.dialect();
        let message = format!(
            "the configuration now calls for {wanted}'s queues, but {kept}'s have pods on nodes, such as {pod}. They \
             stay in force until they have none, or until Berth restarts: pass --queues to say whose they are to be"
        );
        tracing::error!("{message}");
        if let Some(lease) = self.lease_subject() {
            self.context.events.warning(lease, "QueueSwitchDeferred", &message);
        }
    }

    fn report_state(&mut self) {
        let (catalog, configurations) = (&self.state.catalog, &mut self.configurations);
        let is_refused = configurations.files_are_invalid
            || configurations.pod_in_the_way.is_some()
            || Part::ALL.into_iter().any(|part| part.fault(catalog).is_some());
        self.context.metrics.set_config_valid(!is_refused);
        let in_force = catalog.in_force();
        if configurations.in_force.as_ref() != Some(&in_force) && configurations.pod_in_the_way.is_none() {
            tracing::info!("the configuration in force is {in_force}");
            configurations.in_force = Some(in_force);
        }
    }

    fn take_stock(&mut self) {
        let Configurations { maps, good_maps, .. } = &mut self.configurations;
        let (catalog, settings) = (&self.state.catalog, &self.context.settings);
        // An edit that would end YuniKorn's queues is not in force either, while they are held.
        let is_set_aside =
            |part| part == Part::Scheduler(Dialect::YuniKorn) && catalog.deferred_switch() == Some(Dialect::Volcano);
        for part in Part::ALL {
            let is_of_part = |key: &Key| Part::of(key, settings) == part;
            if part.fault(catalog).is_none() && !is_set_aside(part) && maps.keys().any(is_of_part) {
                good_maps.retain(|key, _| !is_of_part(key));
                good_maps.extend(maps.clone().into_iter().filter(|(key, _)| is_of_part(key)));
            }
        }
        self.apply_changes();
        self.report_state();
    }
}

fn subject(map: &Object) -> Subject {
    Subject::new(&Resource::CONFIG_MAPS, map.key().clone(), map.uid().clone())
}
