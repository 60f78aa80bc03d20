//! Whose queues are in force, Volcano's or YuniKorn's, and a word on each configuration that is passed over.

use std::collections::BTreeMap;
use std::fmt;

use berth_engine::model::{Change, Key};

use super::{Catalog, Schedulers};
use crate::config::{Config, ConfigMapNames, Dialect};
use crate::names::YUNIKORN_MAP;
use crate::{Diagnostic, Kind, Meta};

#[derive(Default)]
pub(super) struct DialectChoice {
    /// These queues stay in force, whatever configurations come and go.
    held: Option<Dialect>,
    /// The ConfigMaps that the cluster's own schedulers read, as far as their Deployments tell.
    installed: BTreeMap<Key, Dialect>,
    /// What has been said, so that a reload does not say it again.
    reported: Vec<Diagnostic>,
}

/// The configuration that Berth schedules by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InForce {
    /// Whose queues they are.
    pub dialect: Dialect,
    /// Where their configuration was found. `None` for the dialect's built-in one.
    pub origin: Option<String>,
    /// A Volcano configuration that scores nodes beside YuniKorn's queues.
    pub scores_origin: Option<String>,
}

impl fmt::Display for InForce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) => write!(f, "{}'s, from {origin}", self.dialect)?,
            None => write!(f, "{}'s built-in one", self.dialect)?,
        }
        match &self.scores_origin {
            Some(origin) => write!(f, ", with node scores from {origin}"),
            None => Ok(()),
        }
    }
}

impl Catalog {
    /// The dialect whose queues are in force.
    pub fn dialect(&self) -> Dialect {
        if self.configuration.yunikorn.is_some() { Dialect::YuniKorn } else { Dialect::Volcano }
    }

    pub fn in_force(&self) -> InForce {
        let dialect = self.dialect();
        let origin = |dialect| match (self.config(dialect), self.config_fault(dialect)) {
            (Some(config), _) if !config.is_built_in() => Some(config.origin().to_owned()),
            // With no good one to fall back on, an invalid one makes every application wait.
            (None, Some(fault)) if dialect == Dialect::YuniKorn => Some(fault.source.clone()),
            _ => None,
        };
        let scores_origin = origin(Dialect::Volcano).filter(|_| dialect == Dialect::YuniKorn);
        InForce { dialect, origin: origin(dialect), scores_origin }
    }

    /// Keeps this dialect's queues in force until [`Self::switch_queues`]. A switch would free running pods of their
    /// limits and guarantees.
    pub fn hold_queues(&mut self, dialect: Dialect) {
        self.dialect_choice.held = Some(dialect);
    }

    /// The dialect that would take over if the queues were not held.
    pub fn deferred_switch(&self) -> Option<Dialect> {
        let held = self.dialect_choice.held?;
        Some(self.wanted_dialect()).filter(|&wanted| wanted != held)
    }

    /// Makes the deferred switch, and holds the new queues.
    pub fn switch_queues(&mut self, sink: &mut impl FnMut(Change)) {
        self.hold_queues(self.wanted_dialect());
        self.reconfigure_or_warn(sink);
    }

    pub(super) fn chosen_dialect(&self) -> Dialect {
        self.dialect_choice.held.unwrap_or_else(|| self.wanted_dialect())
    }

    fn wanted_dialect(&self) -> Dialect {
        if let Some(pinned) = self.options.queues {
            return pinned;
        }
        if !self.has_config(Dialect::YuniKorn) {
            return Dialect::Volcano;
        }
        if !self.config(Dialect::YuniKorn).is_some_and(Config::is_built_in) {
            return Dialect::YuniKorn;
        }
        // YuniKorn's chart makes an empty ConfigMap, and leaves it behind when it is uninstalled.
        let is_volcano_in_use = self.has_config(Dialect::Volcano) || self.queues.first_custom().is_some();
        let replaces_only_yunikorn =
            matches!(self.schedulers, Schedulers::Named(_)) && self.serves("yunikorn") && !self.serves("volcano");
        if is_volcano_in_use && !replaces_only_yunikorn { Dialect::Volcano } else { Dialect::YuniKorn }
    }

    /// Valid or not.
    fn has_config(&self, dialect: Dialect) -> bool {
        self.config(dialect).is_some() || self.config_fault(dialect).is_some()
    }

    /// Berth may not list ConfigMaps. But a scheduler's ReplicaSet, which outlasts its pods, bears its chart's labels
    /// and its release's name.
    pub(super) fn look_for_installation(&mut self, kind: Kind, meta: &Meta) {
        let deployment = match (kind, &meta.owner) {
            (Kind::ReplicaSet, Some(owner)) => owner.name.as_str(),
            (Kind::Deployment, _) => meta.key.name(),
            _ => return,
        };
        let has_label = |key, value| meta.labels.get(key).is_some_and(|found| found == value);
        let (namespace, installed) = (meta.key.namespace(), &mut self.dialect_choice.installed);
        if has_label("app", "volcano-scheduler") {
            installed.insert(Key::new(namespace, &format!("{deployment}-configmap")), Dialect::Volcano);
        } else if has_label("app", "yunikorn") && deployment == "yunikorn-scheduler" {
            installed.insert(Key::new(namespace, YUNIKORN_MAP), Dialect::YuniKorn);
        }
    }

    pub(super) fn warn_of_passed_over(&mut self) {
        let mut all: Vec<_> = self.configuration.sources.passed_over().collect();
        all.extend(self.other_dialect_warning());
        for dialect in Dialect::ALL.into_iter().filter(|&dialect| !self.has_config(dialect)) {
            all.extend(self.unread_config_map_warning(dialect));
        }
        self.warnings.add_unreported(all, &mut self.dialect_choice.reported);
    }

    fn other_dialect_warning(&self) -> Option<Diagnostic> {
        if self.dialect() == Dialect::YuniKorn {
            let message = "only its node scores and filters count, in place of `nodesortpolicy`: queues, their order \
                           and preemption are YuniKorn's";
            return Some(Diagnostic::about(self.config(Dialect::Volcano)?.origin(), message));
        }
        let yunikorn = self.config(Dialect::YuniKorn)?;
        let why = match self.options.queues {
            Some(_) => "--queues says that the queues are Volcano's",
            None if yunikorn.is_built_in() => {
                "it has no queues.yaml, and Volcano's queues are in use; --queues yunikorn would put it in force"
            }
            // The switch is deferred, which the holder reports.
            None => return None,
        };
        Some(Diagnostic::about(yunikorn.origin(), format!("it is passed over: {why}")))
    }

    /// For a dialect of which no configuration was found.
    fn unread_config_map_warning(&self, dialect: Dialect) -> Option<Diagnostic> {
        let (names, flag) = (&self.options.config_maps, ConfigMapNames::flag(dialect));
        if let Some(named) = names.named(dialect) {
            return Some(Diagnostic::about(
                format!("ConfigMap {named}"),
                format!("{flag} names it, but it is not there"),
            ));
        }
        let is_elsewhere = |&(key, &of): &(&Key, &Dialect)| of == dialect && *key != names.main(dialect);
        let (key, _) = self.dialect_choice.installed.iter().find(is_elsewhere)?;
        let message = format!("it is passed over, though {dialect} is installed to read it; pass {flag} {key}");
        Some(Diagnostic::about(format!("ConfigMap {key}"), message))
    }
}
