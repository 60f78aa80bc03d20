//! YuniKorn's admission controller, which may stay, but must let Berth be.

use berth_objects::config::Dialect;
use regex::Regex;

use super::inventory::Inventory;
use super::{Switch, is_true};
use crate::report::Finding;

/// As `deploy/` has them.
const NAMESPACE: &str = "berth-system";
const ACCOUNT: &str = "system:serviceaccount:berth-system:berth";
const ACCOUNT_GROUPS: [&str; 3] =
    ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:berth-system"];

pub fn check(switch: &Switch, inventory: &Inventory) -> Vec<Finding> {
    let names = &switch.options.config_maps;
    let config_map = names.main(Dialect::YuniKorn);
    let layers = [&config_map, &names.yunikorn_defaults()].map(|key| inventory.config_maps.get(key));
    let setting = |key: &str| {
        let key = format!("admissionController.{key}");
        layers.iter().flatten().find_map(|data| data.get(&key)).map(String::as_str)
    };
    let is_on = |key, default| setting(key).map_or(default, is_true);
    let mut findings = Vec::new();

    for name in ["externalUsers", "externalGroups"] {
        let patterns = setting(&format!("accessControl.{name}")).unwrap_or_default();
        // The policy already trusts Berth.
        if patterns.split(',').map(str::trim).any(|pattern| !pattern.is_empty() && pattern != format!("^{ACCOUNT}$")) {
            findings.push(Finding::warning(
                format!("admissionController.accessControl.{name}"),
                "the policy berth-user-info does not read it, and would refuse those senders' claims of other users",
                format!("Copy {patterns} by hand to {name} in deploy/base/user-info-policy.yaml."),
            ));
        }
    }

    let Some(admission) = inventory.admission(Dialect::YuniKorn).next() else { return findings };
    let processed = setting("filtering.processNamespaces").filter(|patterns| !patterns.trim().is_empty());
    let bypassed = setting("filtering.bypassNamespaces").unwrap_or("^kube-system$");
    if processed.is_none_or(|patterns| matches(patterns, NAMESPACE)) && !matches(bypassed, NAMESPACE) {
        findings.push(Finding::blocker(
            admission,
            "it would give Berth's own pods to the scheduler yunikorn, which will have stopped",
            format!("Add ^{NAMESPACE}$ to admissionController.filtering.bypassNamespaces in ConfigMap {config_map}."),
        ));
    }

    let system_users = setting("accessControl.systemUsers").unwrap_or("^system:serviceaccount:kube-system:");
    let external_groups = setting("accessControl.externalGroups").unwrap_or_default();
    let is_trusted = is_on("accessControl.bypassAuth", false)
        || is_on("accessControl.trustControllers", true) && matches(system_users, ACCOUNT)
        || matches(setting("accessControl.externalUsers").unwrap_or_default(), ACCOUNT)
        || ACCOUNT_GROUPS.iter().any(|group| matches(external_groups, group));
    if !is_trusted {
        findings.push(Finding::blocker(
            admission,
            "it would refuse Berth's placeholder pods, which carry their application's user",
            format!("Add ^{ACCOUNT}$ to admissionController.accessControl.externalUsers in ConfigMap {config_map}."),
        ));
    }
    findings
}

/// Whether any of a comma-separated list of regular expressions does. YuniKorn drops a list that has an invalid one.
fn matches(patterns: &str, text: &str) -> bool {
    let patterns = patterns.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
    let patterns: Result<Vec<Regex>, _> = patterns.map(Regex::new).collect();
    patterns.is_ok_and(|patterns| patterns.iter().any(|pattern| pattern.is_match(text)))
}
