//! Which configuration is in force, and what follows when it changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use berth_engine::model::{Change, Key, Policy, TopologyRequest, TopologySource};

use super::settings::SettingsSlot;
use super::{Catalog, Sink, Warnings};
use crate::config::volcano::{MetricsSource, Volcano};
use crate::config::yunikorn::YuniKorn;
use crate::config::{CardResources, Config, Dialect, MapData, Rules, Sources};
use crate::names::VGPU_CONFIG_MAP;
use crate::{BareConfiguration, ConfigMap, Diagnostic, Named};

/// How long work waits under YuniKorn's configuration before nodes are held for it.
const YUNIKORN_RESERVE_AFTER: Duration = Duration::from_mins(1);

pub struct Configuration {
    pub sources: Sources,
    pub settings: SettingsSlot,
    /// Every ConfigMap that may be the vGPU agent's.
    pub device_maps: BTreeMap<Key, CardResources>,
    slots: [Slot; 2],
    /// The built-in one where there is none.
    pub volcano: Arc<Volcano>,
    /// `None` while Volcano's queues are in force.
    pub yunikorn: Option<Arc<YuniKorn>>,
    /// What YuniKorn's slot gives, whether or not that is passed over.
    yunikorn_found: Option<Arc<YuniKorn>>,
    /// Counts the configurations that have come into force.
    generation: u64,
}

/// The state of one dialect.
#[derive(Default)]
struct Slot {
    pinned: Option<Config>,
    in_force: Option<Config>,
    /// What is wrong with the newest one, which has been reported.
    fault: Option<Diagnostic>,
}

impl Default for Configuration {
    fn default() -> Self {
        let volcano = Arc::new(Volcano::built_in());
        Self {
            sources: Sources::default(),
            settings: SettingsSlot::default(),
            device_maps: BTreeMap::new(),
            slots: Default::default(),
            volcano,
            yunikorn: None,
            yunikorn_found: None,
            generation: 0,
        }
    }
}

impl Configuration {
    /// The rules for Queues and PodGroups, unless YuniKorn's queues are in force.
    pub fn volcano_queues(&self) -> Option<&Volcano> {
        self.yunikorn.is_none().then_some(&self.volcano)
    }

    pub fn policy(&self) -> Policy {
        let volcano = &self.volcano.policy;
        let mut policy = match &self.yunikorn {
            None => volcano.clone(),
            Some(yunikorn) if self.slots[Dialect::Volcano as usize].in_force.is_none() => yunikorn.policy.clone(),
            Some(yunikorn) => {
                Policy { filters: volcano.filters.clone(), scores: volcano.scores.clone(), ..yunikorn.policy.clone() }
            }
        };
        if let Some(sharing) = &mut policy.filters.card_sharing {
            sharing.memory_resource = self.card_resources().memory.clone();
        }
        if self.settings.in_force.gpu_packing {
            policy.scores.pack_gpus();
        }
        let settings = &self.settings.in_force;
        policy.reserve_after = settings.reserve_after.or(self.yunikorn.as_ref().map(|_| YUNIKORN_RESERVE_AFTER));
        policy.usage_half_life = settings.usage_half_life;
        policy.eviction.min_runtime = settings.min_runtime;
        let has_topology = !self.settings.in_force.topology.is_empty();
        Policy { default_topology: has_topology.then(|| TopologyRequest::soft(TopologySource::Settings)), ..policy }
    }

    /// As the ConfigMap that `deviceshare` names has them. A manifest may leave its namespace to kubectl.
    pub fn card_resources(&self) -> &CardResources {
        static DEFAULT: CardResources = CardResources::DEFAULT;
        let named = self.volcano.device_map.as_ref();
        let of_that_name = || {
            let name = named.map_or(VGPU_CONFIG_MAP, Key::name);
            self.device_maps.iter().find(|(key, _)| key.name() == name).map(|(_, names)| names)
        };
        named.and_then(|key| self.device_maps.get(key)).or_else(of_that_name).unwrap_or(&DEFAULT)
    }

    /// Whether nodes are scored by how evenly they spread pods.
    pub fn spreads(&self) -> bool {
        let scores_nodes = self.yunikorn.is_none() || self.slots[Dialect::Volcano as usize].in_force.is_some();
        scores_nodes && self.volcano.policy.scores.node_order.topology_spread != 0
    }

    /// Puts the newest good configuration of each dialect in force. Each fault is reported once.
    fn refresh(&mut self, warnings: &mut Warnings) -> Result<(), Diagnostic> {
        let mut faults = Vec::new();
        for dialect in Dialect::ALL {
            let fault = self.refresh_one(dialect, warnings).err();
            let slot = &mut self.slots[dialect as usize];
            faults.extend(fault.clone().filter(|_| fault != slot.fault));
            slot.fault = fault;
        }
        faults.sort_by_key(|fault| fault.stored);
        let mut faults = faults.into_iter();
        let first = faults.next();
        warnings.0.extend(faults);
        first.map_or(Ok(()), Err)
    }

    fn refresh_one(&mut self, dialect: Dialect, warnings: &mut Warnings) -> Result<(), Diagnostic> {
        let slot = &mut self.slots[dialect as usize];
        let newest = slot.pinned.clone().map(Ok).or_else(|| self.sources.config(dialect));
        let newest = match newest.map(|config| config?.loadable()).transpose() {
            Ok(newest) => newest,
            Err(fault) => {
                if dialect == Dialect::YuniKorn && slot.in_force.is_none() {
                    self.yunikorn_found = Some(Arc::new(YuniKorn::rejecting(&fault)));
                    self.generation += 1;
                }
                return Err(fault);
            }
        };
        match (&slot.in_force, &newest) {
            (None, None) if slot.fault.is_none() => return Ok(()),
            (Some(old), Some(new)) if old.says_the_same_as(new) => return Ok(()),
            (Some(old), None) => {
                // To replace a ConfigMap by deleting it first must not lift every limit for a moment.
                let message = format!("it is gone, and its {dialect} configuration stays in force until a restart");
                warnings.0.push(Diagnostic::about(old.origin(), message));
                return Ok(());
            }
            (Some(old), Some(new)) if matches!(old.rules(), Rules::YuniKorn(rules) if !rules.reloads) => {
                warnings
                    .0
                    .push(Diagnostic::about(new.origin(), "not reloaded: `service.enableConfigHotRefresh` is false"));
                return Ok(());
            }
            _ => {}
        }
        match newest.as_ref().map(Config::rules) {
            Some(Rules::Volcano(rules)) => self.volcano = rules.clone(),
            Some(Rules::YuniKorn(rules)) => self.yunikorn_found = Some(rules.clone()),
            None if dialect == Dialect::YuniKorn => self.yunikorn_found = None,
            None => {}
        }
        warnings.0.extend(newest.iter().flat_map(Config::warnings).cloned());
        slot.in_force = newest;
        self.generation += 1;
        Ok(())
    }
}

impl Catalog {
    /// Uses this configuration in place of any other of its dialect. On an error the old one stays in force.
    pub fn pin(&mut self, config: Config, sink: &mut impl FnMut(Change)) -> Result<(), Diagnostic> {
        let slot = &mut self.configuration.slots[config.dialect() as usize];
        slot.pinned = Some(config.loadable()?);
        self.reconfigure(sink)
    }

    /// Adds a configuration that was found among the objects. A pinned one of its dialect beats it.
    pub fn add_bare(&mut self, bare: &BareConfiguration, sink: &mut impl FnMut(Change)) -> Result<(), Diagnostic> {
        self.configuration.sources.add_file(&bare.source, &bare.text)?;
        self.reconfigure(sink)
    }

    /// The newest good configuration of this dialect, whether or not its queues are in force.
    pub fn config(&self, dialect: Dialect) -> Option<&Config> {
        self.configuration.slots[dialect as usize].in_force.as_ref()
    }

    /// Where the nodes' load is to be read, if the plugin `usage` is in force.
    pub fn metrics_source(&self) -> Option<&MetricsSource> {
        self.configuration.volcano.metrics_source.as_ref()
    }

    /// Why the newest configuration of this dialect is not the one in force.
    pub fn config_fault(&self, dialect: Dialect) -> Option<&Diagnostic> {
        self.configuration.slots[dialect as usize].fault.as_ref()
    }

    pub(super) fn put_config_map(&mut self, map: Named<ConfigMap>, sink: Sink) -> Result<(), Diagnostic> {
        let Named { meta, value: ConfigMap { data, binary_data: binary, source } } = map;
        let origin = format!("{source}{}ConfigMap {}", if source.is_empty() { "" } else { ": " }, meta.key);
        let map = MapData { origin, stored: !meta.uid.is_empty(), data, binary };
        if SettingsSlot::is_their_map(&meta.key, &map) {
            return self.put_settings_map(meta.key, &map, sink);
        }
        self.put_discovery_map(&meta.key, Some(&map), sink);
        self.put_device_map(&meta.key, Some(&map), sink);
        if self.configuration.sources.add_map(meta.key, map) { self.reconfigure(sink) } else { Ok(()) }
    }

    pub(super) fn remove_config_map(&mut self, key: &Key, sink: Sink) {
        self.remove_settings_map(key, sink);
        self.put_discovery_map(key, None, sink);
        self.put_device_map(key, None, sink);
        if self.configuration.sources.remove_map(key) {
            self.reconfigure_or_warn(sink);
        }
    }

    pub(super) fn reconfigure_or_warn(&mut self, sink: Sink) {
        let fault = self.reconfigure(sink).err();
        self.warnings.0.extend(fault);
    }

    /// Reads the newest configurations, and settles whose queues are in force. It emits nothing.
    pub(super) fn refresh_configuration(&mut self) -> Result<(), Diagnostic> {
        let outcome = self.configuration.refresh(&mut self.warnings);
        let configuration = &self.configuration;
        self.configuration.yunikorn = match self.chosen_dialect() {
            Dialect::Volcano => None,
            // The edit that would end these queues must not lift their limits either.
            Dialect::YuniKorn if self.deferred_switch().is_some() && configuration.yunikorn.is_some() => {
                configuration.yunikorn.clone()
            }
            Dialect::YuniKorn => {
                Some(configuration.yunikorn_found.clone().unwrap_or_else(|| Arc::new(YuniKorn::built_in())))
            }
        };
        self.warn_of_passed_over();
        outcome
    }

    fn reconfigure(&mut self, sink: Sink) -> Result<(), Diagnostic> {
        if !self.started {
            return Ok(());
        }
        let (dialect, generation) = (self.dialect(), self.configuration.generation);
        let outcome = self.refresh_configuration();
        if dialect != self.dialect() {
            self.rebuild(sink);
        } else if generation != self.configuration.generation {
            self.emit_policy(sink);
            self.emit_queues(sink);
            self.applications.touch_all();
            self.pod_groups.touch_where(|_| true);
            self.settle(sink);
            self.emit_all_pods(sink);
        }
        outcome
    }

    /// Emits the whole tree of the dialect in force, and takes back the other's.
    pub(super) fn emit_queues(&mut self, sink: Sink) {
        match &self.configuration.yunikorn {
            Some(yunikorn) => {
                self.queues.withdraw(&mut self.warnings, sink);
                self.tree.load(yunikorn, sink);
            }
            None => {
                self.tree.withdraw(sink);
                self.queues.emit_all(&self.configuration.volcano, &mut self.warnings, sink);
            }
        }
    }
}
