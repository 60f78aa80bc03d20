//! Volcano's scheduler configuration: `actions` here, `tiers` in `plugin`, and the node plugins in `nodes`.

mod arguments;
mod nodes;
mod plugin;
#[cfg(test)]
pub(super) mod tests;
mod usage;

use std::time::Duration;

use berth_engine::model::{
    Admission, BestEffort, EvictionPolicy, GroupOrder, Key, Policy, QueueOrder, Reclaim, Scores, Sharing,
};

pub use self::nodes::MAX_WEIGHT;
use self::plugin::Plugin;
pub use self::usage::MetricsSource;
use super::yaml::{self, Yaml};
use super::{Findings, duration, warn_of_unknown_keys};
use crate::Diagnostic;
use crate::typo::did_you_mean;

const BUILT_IN: &str = "\
actions: enqueue, allocate, backfill
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: overcommit}, {name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}]
";

const ACTIONS: [&str; 8] =
    ["enqueue", "allocate", "backfill", "preempt", "gangpreempt", "reclaim", "gangreclaim", "shuffle"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volcano {
    pub policy: Policy,
    pub group_order: Vec<GroupOrder>,
    pub parentage: Parentage,
    /// A plugin reads the amounts in Queues.
    pub limits: bool,
    pub sla: Option<Sla>,
    pub node_groups: Option<NodeGroups>,
    /// The ConfigMap of the vGPU agent, where `deviceshare` is on.
    pub device_map: Option<Key>,
    /// Where `usage` is on.
    pub metrics_source: Option<MetricsSource>,
}

/// Where a queue's parent comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parentage {
    #[default]
    Flat,
    /// `spec.parent`.
    Parents,
    /// `volcano.sh/hierarchy`.
    Annotations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sla {
    /// For groups that state no waiting time of their own.
    pub sla_wait: Option<Duration>,
}

/// The settings of the `nodegroup` plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeGroups {
    pub strict: bool,
    pub scored: bool,
    pub preferred_order: bool,
    pub inherited: bool,
}

struct Actions<'a> {
    line: usize,
    names: Vec<&'a str>,
}

impl<'a> Actions<'a> {
    fn read(document: &'a Yaml) -> Result<Self, Diagnostic> {
        let actions = document.get("actions");
        let example = "as in `actions: \"enqueue, allocate, backfill\"`";
        let text =
            actions.text().map_err(|_| actions.expected(&format!("one string, {example}")).context("actions"))?;
        if text.trim().is_empty() {
            return Err(Diagnostic::on_line(
                document.line,
                format!("`actions` must name the actions to run, {example}"),
            ));
        }
        let names: Vec<&str> = text.split(',').map(str::trim).collect();
        match names.iter().find(|name| !ACTIONS.contains(name)) {
            Some(&"") => Err(Diagnostic::on_line(actions.line, "actions: a name is empty; remove the extra comma")),
            Some(name) => Err(Diagnostic::on_line(
                actions.line,
                format!("unknown action `{name}`{}", did_you_mean(name, ACTIONS)),
            )),
            None => Ok(Self { line: actions.line, names }),
        }
    }

    /// Where it first comes. `gangpreempt` and `gangreclaim` count as their plain forms.
    fn position(&self, action: &str) -> Option<usize> {
        self.names.iter().position(|name| name.trim_start_matches("gang") == action)
    }

    fn has(&self, action: &str) -> bool {
        self.position(action).is_some()
    }

    fn warn(&self, findings: &mut Findings) {
        let mut warn = |message: &str| findings.warn(self.line, message);
        if self.has("shuffle") {
            warn("action `shuffle` is ignored: Berth does not move running pods");
        }
        if !self.has("allocate") {
            warn("without the action `allocate`, pods that request resources are never placed");
        }
        if !self.has("backfill") {
            warn("without the action `backfill`, pods that request nothing are never placed");
        }
        let before = |first, second| self.position(first).zip(self.position(second)).is_some_and(|(a, b)| a < b);
        if before("allocate", "enqueue") || before("preempt", "allocate") || before("reclaim", "allocate") {
            warn("the order of actions is ignored: Berth admits, then places, and evicts only for what does not fit");
        }
    }
}

impl Volcano {
    /// What Volcano runs with when it is given no configuration.
    pub fn built_in() -> Self {
        let read = |documents: Vec<Yaml>| Self::read(documents.first()?, &mut Findings::default()).ok();
        yaml::documents(BUILT_IN).ok().and_then(read).expect("the built-in configuration is valid")
    }

    pub(super) fn read(document: &Yaml, findings: &mut Findings) -> Result<Self, Diagnostic> {
        warn_of_unknown_keys(document, &["actions", "tiers", "configurations", "metrics"], findings)?;
        let actions = Actions::read(document)?;
        let mut plugins = plugin::read_tiers(document.get("tiers"), findings)?;
        actions.warn(findings);
        unread_configurations(document, findings)?;
        let usage = plugins.iter().find(|plugin| plugin.name == "usage");
        let metrics_source = usage::source(document.get("metrics"), usage, findings)?;

        let (preempt, reclaim) = (actions.has("preempt"), actions.has("reclaim"));
        let policy = Policy {
            scores: Scores::default(),
            allocate: actions.has("allocate"),
            best_effort: if actions.has("backfill") { BestEffort::Last } else { BestEffort::Never },
            pod_priority: false,
            admission: actions.has("enqueue").then(Admission::default),
            eviction: EvictionPolicy {
                priority: preempt,
                required_node: preempt,
                gang_timeout: preempt || reclaim,
                ..EvictionPolicy::default()
            },
            ..Policy::default()
        };
        let mut volcano = Self { policy, metrics_source, ..Self::default() };
        volcano.share(&mut plugins, &actions, findings);
        for plugin in &mut plugins {
            volcano.add(plugin, &actions, findings);
            plugin.warn_of_the_unread(preempt, reclaim, findings);
        }

        let mut unlisted = |name: &str, message: &str| {
            if plugins.iter().all(|plugin| plugin.name != name) {
                findings.warn(actions.line, format!("plugin `{name}` is not listed, but {message}"));
            }
        };
        unlisted("gang", "Berth still starts a PodGroup whole or not at all");
        unlisted("predicates", "Berth still respects taints, selectors, affinity and volumes");
        if preempt || reclaim {
            unlisted("conformance", "Berth still never evicts system-critical pods");
        }
        if preempt {
            unlisted("priority", "Berth still preempts only pods of a lower priority");
        }
        Ok(volcano)
    }

    /// Settles which one plugin divides the cluster among the queues.
    fn share(&mut self, plugins: &mut [Plugin], actions: &Actions, findings: &mut Findings) {
        self.limits = plugins.iter().any(|plugin| matches!(plugin.name, "capacity" | "proportion"));
        let mut sharers: Vec<(Sharing, &mut Plugin)> = Vec::new();
        for plugin in plugins {
            let sharing = match plugin.name {
                "capacity" => Sharing::Deserved { hierarchical: plugin.switch("enableHierarchy") },
                "drf" => {
                    if !plugin.switch("enableHierarchy") {
                        continue;
                    }
                    Sharing::WeightedTree
                }
                "proportion" => Sharing::Weighted,
                _ => continue,
            };
            sharers.push((sharing, plugin));
        }
        sharers.sort_by_key(|(_, plugin)| plugin.name);
        let Some(((sharing, chosen), others)) = sharers.split_first_mut() else {
            if actions.has("reclaim") {
                let message = "action `reclaim` evicts nothing without `proportion`, `capacity` or hierarchical `drf`";
                findings.warn(actions.line, message);
            }
            return;
        };
        for (_, other) in others {
            let (other, line, chosen) = (other.name, other.line, chosen.name);
            findings.warn(line, format!("plugin {other}: queues' shares and order come from `{chosen}` instead"));
        }
        self.policy.sharing = *sharing;
        self.parentage = match sharing {
            Sharing::Deserved { hierarchical: true } => Parentage::Parents,
            Sharing::WeightedTree => Parentage::Annotations,
            _ => Parentage::Flat,
        };
        if chosen.name != "drf" {
            let has_vote = chosen.switch("enableJobEnqueued");
            if let Some(admission) = &mut self.policy.admission {
                admission.ignores_capabilities = !has_vote;
            }
        }
        if chosen.name == "capacity" {
            let levels = chosen.arguments.integer("ancestorReclaimLevel", 0, 0, i32::MAX);
            if self.parentage == Parentage::Parents {
                self.policy.eviction.ancestor_levels = levels.unsigned_abs() as usize;
            }
        }
        if chosen.switch("enableQueueOrder") {
            let by_tree = self.parentage == Parentage::Annotations;
            self.policy.queue_order = if by_tree { QueueOrder::HierarchicalDrf } else { QueueOrder::Share };
        }
        if chosen.switch("enableReclaimable") && actions.has("reclaim") {
            self.policy.eviction.reclaim = Some(Reclaim::Share);
        }
    }

    fn add(&mut self, plugin: &mut Plugin, actions: &Actions, findings: &mut Findings) {
        let order = match plugin.name {
            "priority" => Some(GroupOrder::Priority),
            "gang" => Some(GroupOrder::Unready),
            "drf" => Some(GroupOrder::DominantShare),
            "sla" => Some(GroupOrder::Deadline),
            _ => None,
        };
        self.group_order.extend(order.filter(|_| plugin.switch("enableJobOrder")));
        match plugin.name {
            "priority" => {
                self.policy.pod_priority = plugin.switch("enableTaskOrder");
                self.policy.eviction.priority &= plugin.switch("enablePreemptable");
            }
            "drf" if actions.has("preempt") && plugin.is_on("enablePreemptable") => {
                findings.warn(plugin.line, "plugin drf: Berth preempts by priority alone, never by a job's share");
            }
            "overcommit" => {
                let factor = plugin.arguments.number("overcommit-factor", 1.2, 1.0);
                if let (true, Some(admission)) = (plugin.switch("enableJobEnqueued"), &mut self.policy.admission) {
                    admission.overcommit = Some(factor);
                }
            }
            "resourcequota" => {
                if let (true, Some(admission)) = (plugin.switch("enableJobEnqueued"), &mut self.policy.admission) {
                    admission.namespace_quotas = true;
                }
            }
            "sla" => {
                let sla_wait = plugin.arguments.parsed("sla-waiting-time", "a duration such as 1h30m", duration);
                self.sla = Some(Sla { sla_wait });
            }
            "cdp" => self.policy.eviction.cooldowns = true,
            "pdb" => {
                let guards = [("preempt", "enablePreemptable"), ("reclaim", "enableReclaimable")];
                let guards = guards.map(|(action, switch)| plugin.is_on(switch) && actions.has(action));
                self.policy.eviction.strict_budgets = guards.contains(&true);
                if !self.policy.eviction.strict_budgets {
                    // Switched off for every action that there is, which is just what Berth does.
                    plugin.switch("enablePreemptable");
                    plugin.switch("enableReclaimable");
                }
            }
            "nodegroup" => {
                let node_groups = NodeGroups {
                    strict: plugin.arguments.flag("strict", true),
                    scored: plugin.switch("enableNodeOrder"),
                    preferred_order: plugin.arguments.flag("enablePreferredOrder", false),
                    inherited: plugin.switch("enableHierarchy"),
                };
                self.node_groups = Some(node_groups);
            }
            "predicates" => nodes::predicates(plugin, &mut self.policy.filters),
            "nodeorder" => nodes::node_order(plugin, &mut self.policy.scores),
            "deviceshare" => self.device_map = nodes::device_share(plugin, &mut self.policy, findings),
            "task-topology" => nodes::task_topology(plugin, &mut self.policy.scores),
            "usage" => usage::read(plugin, &mut self.policy),
            "tdm" => {
                let loss = "the nodes that it lends take no pods, since Berth would not leave them in time";
                findings.warn(plugin.line, format!("plugin `tdm` is not supported: {loss}"));
                plugin.arguments.pass_over_all();
                self.policy.filters.avoids_lent_nodes = true;
            }
            "binpack" => nodes::binpack(plugin, &mut self.policy.scores, findings),
            "network-topology-aware" => nodes::domain_packing(plugin, &mut self.policy.scores),
            "resource-strategy-fit" => nodes::strategy_fit(plugin, &mut self.policy, findings),
            _ => {}
        }
    }
}

/// `configurations` tunes searches that Berth does in full.
fn unread_configurations(document: &Yaml, findings: &mut Findings) -> Result<(), Diagnostic> {
    let within = |note: Diagnostic| note.context("configurations");
    for configuration in document.get("configurations").items().map_err(within)? {
        warn_of_unknown_keys(configuration, &["name", "arguments"], findings).map_err(within)?;
        let action = configuration.get("name").text().map_err(within)?;
        for argument in configuration.get("arguments").entries().map_err(within)? {
            let hint = match argument.key.as_str() {
                "overcommit-factor" => "; move it to the arguments of the plugin `overcommit`",
                _ => "",
            };
            findings.warn(argument.line, format!("action {action}: argument `{}` is ignored{hint}", argument.key));
        }
    }
    Ok(())
}
