//! Whether Berth would read the configuration that the peer reads, and can act on all of it.

use berth_engine::model::Key;
use berth_objects::catalog::Catalog;
use berth_objects::config::{ConfigMapNames, Dialect};
use berth_objects::names::YUNIKORN_MAP;

use super::Switch;
use super::component::Component;
use super::inventory::Inventory;
use crate::report::Finding;

pub fn check(switch: &Switch, inventory: &Inventory, catalog: &mut Catalog) -> Vec<Finding> {
    let mut findings = Vec::new();
    for peer in Dialect::ALL {
        if let Some(fault) = catalog.config_fault(peer) {
            let message = format!("it is invalid: {fault}");
            findings.push(Finding::blocker(format!("{peer}'s configuration"), message, "Correct it."));
        }
        if !switch.replaces(peer, inventory) {
            continue;
        }
        if catalog.dialect() != peer {
            findings.push(other_queues(peer, catalog.dialect()));
        }
        if switch.replacements.configs.iter().all(|config| config.dialect() != peer) {
            for scheduler in inventory.schedulers(peer) {
                findings.extend(check_source(peer, scheduler, switch, inventory, catalog));
            }
        }
    }
    if let Some(fault) = catalog.settings_fault() {
        findings.push(Finding::blocker("Berth's settings", format!("they are invalid: {fault}"), "Correct them."));
    }
    let blocked: Vec<String> = findings.iter().map(|finding| finding.subject.clone()).collect();
    let has_admission_controller = inventory.admission(Dialect::YuniKorn).next().is_some();
    for warning in catalog.take_warnings() {
        // It stays, and goes on obeying its own keys.
        if has_admission_controller && warning.message.starts_with("ConfigMap key `admissionController.") {
            continue;
        }
        let is_told = blocked.contains(&warning.source) || catalog.settings_fault() == Some(&warning);
        if !is_told && Dialect::ALL.into_iter().all(|dialect| catalog.config_fault(dialect) != Some(&warning)) {
            let subject = match warning.line {
                Some(line) => format!("{}, line {line}", warning.source),
                None => warning.source,
            };
            findings.push(Finding::warning(subject, warning.message, "Make sure that nothing relies on it."));
        }
    }
    findings
}

fn other_queues(peer: Dialect, in_force: Dialect) -> Finding {
    let name = peer.scheduler_name();
    Finding::blocker(
        format!("{peer}'s queues"),
        format!("{in_force}'s would be in force, so their limits and guarantees would not hold"),
        format!(
            "Pass --scheduler-name {name} --queues {name}, as deploy/{name} does. One Berth has one set of queues."
        ),
    )
}

fn check_source(
    peer: Dialect,
    scheduler: &Component,
    switch: &Switch,
    inventory: &Inventory,
    catalog: &Catalog,
) -> Option<Finding> {
    let file = scheduler.flag("--scheduler-conf").pop();
    let theirs = match peer {
        Dialect::Volcano => scheduler.config_map_of(file?),
        Dialect::YuniKorn => Some(Key::new(scheduler.key.namespace(), YUNIKORN_MAP)),
    };
    let use_a_file = "Mount that file in Berth's pods, and pass --config.";
    let Some(theirs) = theirs else {
        return Some(Finding::blocker(scheduler, format!("it reads {}, which is in no ConfigMap", file?), use_a_file));
    };
    let ours = switch.options.config_maps.main(peer);
    if theirs != ours {
        return Some(Finding::blocker(
            format!("ConfigMap {theirs}"),
            format!("{scheduler} reads it, but Berth would read {ours}"),
            format!(
                "Pass {} {theirs}, and see that deploy/core/read-rights.yaml lists its name.",
                ConfigMapNames::flag(peer)
            ),
        ));
    }
    let key = file?.rsplit('/').next()?;
    let their_text = inventory.config_maps.get(&theirs)?.get(key)?;
    if catalog.config_fault(peer).is_some() || catalog.config(peer)?.text() == their_text {
        return None;
    }
    let message = format!("{scheduler} reads its key {key}, but Berth would read another");
    Some(Finding::blocker(format!("ConfigMap {theirs}"), message, use_a_file))
}
