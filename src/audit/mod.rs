//! `berth check --live`: what would break if Berth took the place of Volcano or YuniKorn on this cluster.
//!
//! ```text
//! inventory       one listing of the cluster, with the peers' own components picked out
//! configuration   whether Berth would read what the peer reads, and can act on it
//! volcano         Volcano's flags, its webhooks, and the objects that need its controllers
//! yunikorn        YuniKorn's admission controller
//! work            pods, gangs and Jobs that Berth could not start again
//! ```

mod component;
mod configuration;
mod inventory;
mod volcano;
mod work;
mod yunikorn;

use berth_engine::model::Name;
use berth_live::Target;
use berth_objects::Object;
use berth_objects::catalog::{Catalog, CatalogOptions, Schedulers};
use berth_objects::config::Dialect;

use self::inventory::Inventory;
use self::work::Work;
use crate::report::{Audit, Finding};
use crate::simulation::input::Replacements;

/// The flags that `berth run` is to have.
pub struct Switch {
    /// Empty for those of the peers that the cluster has.
    pub scheduler_names: Vec<Name>,
    pub options: CatalogOptions,
    pub replacements: Replacements,
    /// Berth runs Volcano's Jobs, so Volcano's controllers stop.
    pub job_controller: bool,
}

impl Switch {
    fn serves(&self, scheduler_name: &str) -> bool {
        self.scheduler_names.iter().any(|name| name == scheduler_name)
    }

    fn replaces(&self, peer: Dialect, inventory: &Inventory) -> bool {
        let mut names = inventory.schedulers(peer).flat_map(|scheduler| scheduler.scheduler_names(peer));
        self.serves(peer.scheduler_name()) || names.any(|name| self.serves(name))
    }
}

pub fn audit(target: &Target, mut switch: Switch) -> anyhow::Result<Audit> {
    let (inventory, objects) = Inventory::read(target, &switch.options.config_maps)?;
    if switch.scheduler_names.is_empty() {
        switch.scheduler_names = names_in_use(&inventory, &objects);
    }
    let mut work = Work::default();
    let mut catalog = load_catalog(&switch, objects, &mut work)?;

    let mut findings = configuration::check(&switch, &inventory, &mut catalog);
    if switch.replaces(Dialect::Volcano, &inventory) {
        findings.extend(volcano::check(&switch, &inventory));
    }
    if switch.replaces(Dialect::YuniKorn, &inventory) {
        findings.extend(yunikorn::check(&switch, &inventory));
    }
    findings.extend(work.check());
    findings.extend(work::check_templates(&switch, &inventory));
    findings.extend(work::check_jobs(&switch, &inventory));
    for warning in &inventory.warnings {
        findings.push(Finding::warning("An object", &warning.message, "Correct or delete it."));
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(Audit { scheduler_names: switch.scheduler_names, findings, in_force: catalog.in_force() })
}

/// Of the peers that are installed or have pods, or else Berth's own.
fn names_in_use(inventory: &Inventory, objects: &[Object]) -> Vec<Name> {
    let mut names = Vec::new();
    for peer in Dialect::ALL {
        let name = peer.scheduler_name();
        let is_its_pod = |object: &Object| match object {
            Object::Pod(pod) => pod.facts.scheduler_name == name && !pod.model.phase.is_finished(),
            _ => false,
        };
        if inventory.schedulers(peer).next().is_some() || objects.iter().any(is_its_pod) {
            names.push(name.into());
        }
    }
    if names.is_empty() {
        names.push("berth".into());
    }
    names
}

fn load_catalog(switch: &Switch, objects: Vec<Object>, work: &mut Work) -> anyhow::Result<Catalog> {
    let mut catalog =
        Catalog::new(Schedulers::Named(switch.scheduler_names.clone())).with_options(switch.options.clone());
    let sink = &mut |change| work.observe(change);
    switch.replacements.pin(&mut catalog, sink)?;
    // Only a ConfigMap can be refused, and the catalog keeps that fault.
    let _ = catalog.apply_all(objects, sink);
    let _ = catalog.start(sink);
    Ok(catalog)
}

/// `a, b, c and 4 more`
fn some_of<T: ToString>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 3;
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    names.sort();
    match names.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        rest => format!("{} and {rest} more", names[..SHOWN].join(", ")),
    }
}

/// Whether a peer's flag or setting is one of Go's spellings of true.
fn is_true(text: &str) -> bool {
    ["1", "t", "true"].contains(&text.to_lowercase().as_str())
}

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}
