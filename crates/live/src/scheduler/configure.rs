//! Edits of the configuration: each is put in force or refused, and either way announced.

use std::collections::BTreeMap;

use berth_engine::model::{Key, Name};
use berth_objects::config::{Config, Dialect};
use berth_objects::names::YUNIKORN_NAMESPACE;
use berth_objects::{Kind, Object};

use super::Scheduler;
use crate::Role;
use crate::api::Resource;
use crate::events::Subject;

/// It outlives a term, so that a bad edit stays set aside after the Lease is lost.
#[derive(Default)]
pub(super) struct Configurations {
    pinned: Vec<Config>,
    files_are_invalid: bool,
    /// As the watches of this term show them.
    maps: BTreeMap<Key, Object>,
    /// Each dialect's, as they were when they were last valid.
    good_maps: BTreeMap<Key, Object>,
}

impl Configurations {
    pub fn new(pinned: Vec<Config>) -> Self {
        Self { pinned, ..Self::default() }
    }

    pub fn for_next_term(self) -> Self {
        Self { maps: BTreeMap::new(), ..self }
    }
}

fn dialect_of(map: &Key) -> Dialect {
    if map.namespace() == YUNIKORN_NAMESPACE { Dialect::YuniKorn } else { Dialect::Volcano }
}

// The catalog's errors are dropped in here because `config_fault` has them, by dialect.
impl Scheduler {
    /// Starts from the last good configuration, and takes the present one as an edit of it.
    pub(super) fn start_catalog(&mut self) {
        let Configurations { pinned, maps, good_maps, .. } = &self.configurations;
        let (catalog, engine) = (&mut self.state.catalog, &mut self.state.engine);
        let sink = &mut |change| engine.apply(change);
        for config in pinned {
            let _ = catalog.pin(config.clone(), sink);
        }
        for map in maps.values().chain(good_maps.values()) {
            let _ = catalog.apply(map.clone(), sink);
        }
        let _ = catalog.start(sink);
        for key in good_maps.keys() {
            match maps.get(key) {
                Some(map) => drop(catalog.apply(map.clone(), sink)),
                None => catalog.remove(Kind::ConfigMap, key, sink),
            }
        }
        for dialect in Dialect::ALL {
            let mut maps = self.configurations.maps.values().rev();
            if let Some(fault) = self.state.catalog.config_fault(dialect)
                && let Some(map) = maps.find(|map| dialect_of(map.key()) == dialect)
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
        let (dialect, sink) = (dialect_of(&key), &mut |change| self.intake.changes.push(change));
        match map {
            None => self.state.catalog.remove(Kind::ConfigMap, &key, sink),
            Some(map) => {
                let (subject, catalog) = (subject(&map), &mut self.state.catalog);
                let text = |config: &Config| config.text().to_owned();
                let before = (catalog.config(dialect).map(text), catalog.config_fault(dialect).cloned());
                let _ = catalog.apply(map, sink);
                let after = (catalog.config(dialect).map(text), catalog.config_fault(dialect).cloned());
                if before != after {
                    self.announce(subject, after.1.map(|fault| fault.to_string()));
                }
            }
        }
        self.take_stock();
    }

    pub(super) fn take_files(&mut self, configs: Result<Vec<Config>, String>) {
        let fault = configs.and_then(|configs| self.pin(configs)).err();
        self.configurations.files_are_invalid = fault.is_some();
        // A file has no object to carry its events, so the Lease does.
        if let Some(key) = self.outside.settings.leases().into_iter().next() {
            self.announce(Subject { resource: &Resource::LEASES, key, uid: Name::default() }, fault);
        }
        if self.state.role != Role::Starting {
            self.take_stock();
        }
    }

    fn pin(&mut self, configs: Vec<Config>) -> Result<(), String> {
        let is_kept = |old: &Config| configs.iter().any(|new| new.dialect() == old.dialect());
        if let Some(old) = self.configurations.pinned.iter().find(|old| !is_kept(old)) {
            return Err(format!("{} no longer holds a {} configuration", old.origin(), old.dialect()));
        }
        for config in &configs {
            let _ = self.state.catalog.pin(config.clone(), &mut |change| self.intake.changes.push(change));
        }
        self.configurations.pinned = configs;
        Ok(())
    }

    fn announce(&self, subject: Subject, fault: Option<String>) {
        self.outside.metrics.reload(fault.is_none());
        match fault {
            None => {
                tracing::info!("reloaded the configuration");
                self.outside.events.normal(subject, "ConfigReloaded", "the new configuration is in force");
            }
            Some(fault) => {
                let message = format!("the configuration is invalid, and is not put in force: {fault}");
                tracing::error!("{message}");
                self.outside.events.warning(subject, "InvalidConfig", &message);
            }
        }
    }

    fn take_stock(&mut self) {
        let Configurations { files_are_invalid, maps, good_maps, .. } = &mut self.configurations;
        let is_valid = |dialect| self.state.catalog.config_fault(dialect).is_none();
        self.outside.metrics.set_config_valid(!*files_are_invalid && Dialect::ALL.into_iter().all(is_valid));
        let is_replaced = |dialect| is_valid(dialect) && maps.keys().any(|key| dialect_of(key) == dialect);
        good_maps.retain(|key, _| !is_replaced(dialect_of(key)));
        good_maps.extend(maps.clone().into_iter().filter(|(key, _)| is_valid(dialect_of(key))));
        self.apply_changes();
    }
}

fn subject(map: &Object) -> Subject {
    Subject { resource: &Resource::CONFIG_MAPS, key: map.key().clone(), uid: map.uid().clone() }
}
