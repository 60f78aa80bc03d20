//! Which of Berth's own settings are in force.

use std::collections::BTreeMap;

use berth_engine::model::{Change, Key};

use super::{Catalog, Sink, Warnings};
use crate::Diagnostic;
use crate::config::{BerthSettings, ConfigMapNames, MapData};
use crate::names::SETTINGS_MAP;

#[derive(Default)]
pub struct SettingsSlot {
    pinned: Option<BerthSettings>,
    maps: BTreeMap<Key, Result<BerthSettings, Diagnostic>>,
    pub in_force: BerthSettings,
    /// What is wrong with the newest ones, which has been reported.
    fault: Option<Diagnostic>,
}

impl SettingsSlot {
    /// A manifest may leave its namespace to kubectl or kustomize. In a cluster, only Berth's own counts.
    pub fn is_their_map(key: &Key, map: &MapData) -> bool {
        *key == ConfigMapNames::settings() || key.name() == SETTINGS_MAP && !map.stored
    }

    /// Puts the newest good settings in force. Each fault is reported once.
    pub fn refresh(&mut self, warnings: &mut Warnings) -> Result<(), Diagnostic> {
        let found = self.maps.get(&ConfigMapNames::settings()).or_else(|| self.maps.values().next());
        let newest = self.pinned.as_ref().map(Ok).or(found.map(Result::as_ref));
        let reported = self.fault.take();
        match newest {
            Some(Ok(settings)) if *settings != self.in_force => {
                warnings.0.extend(settings.warnings.iter().cloned());
                self.in_force = settings.clone();
            }
            Some(Err(fault)) => {
                self.fault = Some(fault.clone());
                if self.fault != reported {
                    return Err(fault.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Catalog {
    /// Uses these settings in place of any ConfigMap's.
    pub fn pin_settings(&mut self, settings: BerthSettings, sink: &mut impl FnMut(Change)) {
        self.configuration.settings.pinned = Some(settings);
        // Those that are pinned are valid, and stand over any that are not.
        let _ = self.reload_settings(sink);
    }

    /// The newest good ones.
    pub fn settings(&self) -> &BerthSettings {
        &self.configuration.settings.in_force
    }

    /// Why the newest settings are not those in force.
    pub fn settings_fault(&self) -> Option<&Diagnostic> {
        self.configuration.settings.fault.as_ref()
    }

    pub(super) fn put_settings_map(&mut self, key: Key, map: &MapData, sink: Sink) -> Result<(), Diagnostic> {
        self.configuration.settings.maps.insert(key, BerthSettings::in_map(map));
        self.reload_settings(sink)
    }

    /// As with a configuration, to replace the ConfigMap by deleting it first must not turn everything off meanwhile.
    pub(super) fn remove_settings_map(&mut self, key: &Key, sink: Sink) {
        let slot = &mut self.configuration.settings;
        if slot.maps.remove(key).is_none() {
            return;
        }
        if slot.maps.is_empty() && slot.pinned.is_none() && slot.in_force != BerthSettings::default() {
            let message = "it is gone, and its settings stay in force until a restart";
            self.warnings.0.push(Diagnostic::about(&slot.in_force.origin, message));
        }
        let fault = self.reload_settings(sink).err();
        self.warnings.0.extend(fault);
    }

    fn reload_settings(&mut self, sink: Sink) -> Result<(), Diagnostic> {
        if !self.started {
            return Ok(());
        }
        self.configuration.settings.refresh(&mut self.warnings)?;
        self.emit_hierarchies(sink);
        self.emit_policy(sink);
        Ok(())
    }
}
