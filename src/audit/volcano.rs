//! Volcano's flags, its webhooks, and the objects that only its controllers act on.

use std::collections::BTreeSet;

use berth_engine::model::DEFAULT_QUEUE;
use berth_live::Resource;
use berth_objects::catalog::NodeLabel;
use berth_objects::config::Dialect;
use berth_objects::job::Job;
use berth_objects::names::DISCOVERY_SOURCE;
use serde_json::Value;

use super::component::Component;
use super::inventory::{COLOCATIONS, HYPER_NODES, Inventory, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use super::{Switch, is_true, items, some_of, text};
use crate::report::Finding;

/// With it, the webhook gates each pod that opts in, until Volcano's scheduler finds quota for it.
const GATING_FEATURE: &str = "SchedulingGatesQueueAdmission";
const KEEP_CONTROLLERS: &str = "Keep volcano-controllers running, and pass --no-job-controller.";

/// Flags that change where pods go and that Berth lacks, each with the value that does nothing, and what Berth does.
const LOST_FLAGS: [(&str, &str, &str); 4] = [
    ("--plugins-dir", "", "Berth loads no plugins"),
    ("--ignored-provisioners", "", "Berth counts every provisioner's volumes"),
    ("--scheduler-sharding-mode", "none", "Berth keeps to no NodeShard"),
    ("--priority-class", "true", "Berth always obeys PriorityClasses"),
];

pub fn check(switch: &Switch, inventory: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for scheduler in inventory.schedulers(Dialect::Volcano) {
        findings.extend(check_flags(scheduler, switch));
    }
    findings.extend(check_webhooks(inventory));
    if switch.job_controller {
        findings.extend(check_orphans(switch, inventory));
    }
    findings
}

fn check_flags(scheduler: &Component, switch: &Switch) -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in scheduler.scheduler_names(Dialect::Volcano).into_iter().filter(|name| !switch.serves(name)) {
        findings.push(Finding::blocker(
            scheduler,
            format!("it schedules the pods that name {name}, and Berth would not"),
            format!(
                "Pass --scheduler-name {name}, and add berth-{name} to the Leases in deploy/base/write-rights.yaml."
            ),
        ));
    }

    // Volcano skips a label that it cannot read.
    let labels = scheduler.flag("--node-selector").into_iter().flat_map(|list| list.split(','));
    let theirs: BTreeSet<NodeLabel> =
        labels.filter(|label| label.contains(':')).filter_map(|label| label.parse().ok()).collect();
    if theirs.is_empty() && !switch.options.node_selector.is_empty() {
        let message = "it uses every node, and Berth would keep to those of its own --node-selector";
        findings.push(Finding::blocker(scheduler, message, "Leave out --node-selector."));
    } else if theirs != switch.options.node_selector {
        let list = theirs.iter().map(NodeLabel::to_string).collect::<Vec<_>>().join(",");
        let message = "it keeps to the nodes of its --node-selector, and Berth would use others";
        findings.push(Finding::blocker(scheduler, message, format!("Pass --node-selector {list}.")));
    }

    let ours = switch.options.default_queue.as_deref().unwrap_or(DEFAULT_QUEUE);
    if let Some(theirs) = scheduler.flag("--default-queue").pop().filter(|&theirs| theirs != ours) {
        let message = format!("its default queue is {theirs}, and Berth's would be {ours}");
        findings.push(Finding::blocker(scheduler, message, format!("Pass --default-queue {theirs}.")));
    }

    for (flag, neutral, instead) in LOST_FLAGS {
        if let Some(value) = scheduler.flag(flag).pop().filter(|&value| value != neutral && !value.starts_with("--")) {
            let message = format!("it has {flag}={value}, but {instead}");
            findings.push(Finding::warning(scheduler, message, "Make sure that nothing relies on it."));
        }
    }
    findings
}

fn check_webhooks(inventory: &Inventory) -> Vec<Finding> {
    let is_volcanos = |webhook: &&Value| text(&webhook["name"]).ends_with(".volcano.sh");
    let mut mandatory = BTreeSet::new();
    let mut mutates_pods = false;
    for (key, configuration) in inventory.all(MUTATING_WEBHOOKS).chain(inventory.all(VALIDATING_WEBHOOKS)) {
        for webhook in items(&configuration["webhooks"]).filter(is_volcanos) {
            mutates_pods |= webhook["name"] == "mutatepod.volcano.sh";
            if webhook["failurePolicy"] != "Ignore" {
                mandatory.insert(key.name());
            }
        }
    }

    let mut findings = Vec::new();
    if !mandatory.is_empty() {
        let subject = format!("Webhooks {}", some_of(&mandatory));
        let action = "Keep volcano-admission running, or delete its webhook configurations.";
        findings.push(match inventory.admission(Dialect::Volcano).next() {
            Some(admission) => {
                Finding::warning(subject, format!("they refuse writes whenever {admission} is down"), action)
            }
            None => Finding::blocker(
                subject,
                "no volcano-admission runs, so they refuse the writes that they cover",
                action,
            ),
        });
    }
    for admission in inventory.admission(Dialect::Volcano).filter(|admission| mutates_pods && gates_pods(admission)) {
        findings.push(Finding::blocker(
            admission,
            "it adds a scheduling gate that only Volcano's scheduler removes, so those pods would wait for ever",
            format!("Take {GATING_FEATURE} out of its --feature-gates."),
        ));
    }
    findings
}

fn gates_pods(admission: &Component) -> bool {
    let features = admission.flag("--feature-gates").into_iter().flat_map(|list| list.split(','));
    let features: Vec<_> = features.filter_map(|feature| feature.split_once('=')).collect();
    let setting = |name| features.iter().rfind(|(feature, _)| feature.trim() == name);
    let value = setting(GATING_FEATURE).or_else(|| setting("AllAlpha"));
    value.is_some_and(|(_, value)| is_true(value.trim()))
}

/// Objects whose controller stops with volcano-controllers, and has no successor in Berth.
fn check_orphans(switch: &Switch, inventory: &Inventory) -> Vec<Finding> {
    let subject = |resource: Resource, is_active: &dyn Fn(&Value) -> bool| {
        let keys: Vec<_> =
            inventory.all(resource).filter(|(_, object)| is_active(object)).map(|(key, _)| key).collect();
        (!keys.is_empty()).then(|| format!("Volcano {} {}", resource.kind, some_of(keys)))
    };
    let mut findings = Vec::new();
    let is_left_out = |cron_job: &Value| {
        cron_job["spec"]["suspend"] != true && !switch.serves(Job::scheduler_of(&cron_job["spec"]["jobTemplate"]))
    };
    if let Some(subject) = subject(Resource::CRON_JOBS, &is_left_out) {
        let message = "its Jobs name a scheduler that Berth would not serve, so nothing would start them";
        findings.push(Finding::blocker(subject, message, KEEP_CONTROLLERS));
    }
    let has_not_ended = |flow: &Value| !matches!(text(&flow["status"]["state"]["phase"]), "Succeed" | "Failed");
    if let Some(subject) = subject(Resource::JOB_FLOWS, &has_not_ended).filter(|_| !switch.serves("volcano")) {
        findings.push(Finding::blocker(subject, "nothing would start its next Jobs", KEEP_CONTROLLERS));
    }
    let reads_discovery = inventory.config_maps.contains_key(&switch.options.config_maps.discovery());
    let would_go_stale = |hyper_node: &Value| match text(&hyper_node["metadata"]["labels"][DISCOVERY_SOURCE]) {
        "" => false,
        "label" => !reads_discovery,
        _ => true,
    };
    if let Some(subject) = subject(HYPER_NODES, &would_go_stale) {
        let message = "Volcano's controller discovered it, and it would no longer follow the nodes";
        findings.push(Finding::warning(subject, message, KEEP_CONTROLLERS));
    }
    if let Some(subject) = subject(COLOCATIONS, &|_| true) {
        findings.push(Finding::warning(subject, "it would no longer be applied to new pods", KEEP_CONTROLLERS));
    }

    let others = inventory.volcano_jobs.iter().filter(|(_, job)| !switch.serves(Job::scheduler_of(job)));
    let others: Vec<_> = others.map(|(key, _)| key).collect();
    if !others.is_empty() {
        let message = "it names a scheduler that Berth would not serve, so nothing would make or restart its pods";
        findings.push(Finding::blocker(format!("Volcano Job {}", some_of(others)), message, KEEP_CONTROLLERS));
    }
    findings
}
