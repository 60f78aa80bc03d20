//! The entries of `tiers`. Each remembers which of its switches were read, so that the rest can be reported.

use super::arguments::Arguments;
use crate::Diagnostic;
use crate::config::yaml::Yaml;
use crate::config::{Findings, warn_of_unknown_keys};
use crate::typo::did_you_mean;

/// The plugins that Berth acts on.
const SUPPORTED: [&str; 21] = [
    "binpack",
    "capacity",
    "cdp",
    "conformance",
    "deviceshare",
    "drf",
    "gang",
    "network-topology-aware",
    "nodegroup",
    "nodeorder",
    "overcommit",
    "pdb",
    "predicates",
    "priority",
    "proportion",
    "resource-strategy-fit",
    "resourcequota",
    "sla",
    "task-topology",
    "tdm",
    "usage",
];

/// Volcano's other plugins, each with what a user loses.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("extender", "no extender is called, so pods may go to nodes that it would refuse"),
    ("numa-aware", "pods with a strict NUMA topology policy wait as Unsupported"),
    ("rescheduling", "running pods are never moved; a descheduler can do that"),
];

const OFF_BY_DEFAULT: [&str; 2] = ["enableHierarchy", "enabledClusterOrder"];

const SWITCHES: [&str; 25] = [
    "enableBestNode",
    "enableHierarchy",
    "enableJobEnqueued",
    "enableJobOrder",
    "enableJobPipelined",
    "enableJobReady",
    "enableJobStarving",
    "enableNodeOrder",
    "enablePredicate",
    "enablePreemptable",
    "enablePreemptive",
    "enableQueueOrder",
    "enableReclaimable",
    "enableReservedNodes",
    "enableTargetJob",
    "enableTaskOrder",
    "enabledAllocatable",
    "enabledClusterOrder",
    "enabledHyperNodeGradient",
    "enabledHyperNodeOrder",
    "enabledOverused",
    "enabledSubJobOrder",
    "enabledSubJobPipelined",
    "enabledSubJobReady",
    "enabledVictim",
];

pub struct Plugin<'a> {
    pub name: &'a str,
    pub line: usize,
    pub arguments: Arguments<'a>,
    /// The switches that are not at their default.
    flipped: Vec<Flipped<'a>>,
}

struct Flipped<'a> {
    name: &'a str,
    line: usize,
    read: bool,
}

/// The plugins that Berth has, in the order of the file.
pub fn read_tiers<'a>(tiers: &'a Yaml, findings: &mut Findings) -> Result<Vec<Plugin<'a>>, Diagnostic> {
    let within = |note: Diagnostic| note.context("tiers");
    let mut plugins: Vec<Plugin> = Vec::new();
    for tier in tiers.items().map_err(within)? {
        warn_of_unknown_keys(tier, &["plugins"], findings).map_err(within)?;
        let entries = tier.get("plugins").items().map_err(|note| note.context("plugins"))?;
        let in_tier: Vec<Plugin> = entries.map(|entry| Plugin::read(entry, findings)).collect::<Result<_, _>>()?;
        let by_tree = in_tier.iter().find(|plugin| plugin.name == "drf" && plugin.is_on("enableHierarchy"));
        if let Some(drf) = by_tree.filter(|_| in_tier.iter().any(|plugin| plugin.name == "proportion")) {
            return Err(Diagnostic::on_line(
                drf.line,
                "`drf` with enableHierarchy conflicts with `proportion` in the same tier",
            ));
        }
        for plugin in in_tier {
            let (name, line) = (plugin.name, plugin.line);
            if let Some((_, loss)) = UNSUPPORTED.iter().find(|(known, _)| *known == name) {
                findings.warn(line, format!("plugin `{name}` is not supported: {loss}"));
            } else if !SUPPORTED.contains(&name) {
                let hint = did_you_mean(name, SUPPORTED.into_iter().chain(UNSUPPORTED.map(|(name, _)| name)));
                findings.warn(line, format!("unknown plugin `{name}` is ignored{hint}"));
            } else if let Some(earlier) = plugins.iter_mut().find(|earlier| earlier.name == name) {
                findings.warn(line, format!("plugin `{name}` is listed twice, and only these settings count"));
                *earlier = plugin;
            } else {
                plugins.push(plugin);
            }
        }
    }
    Ok(plugins)
}

impl<'a> Plugin<'a> {
    fn read(entry: &'a Yaml, findings: &mut Findings) -> Result<Self, Diagnostic> {
        let fields = entry.entries().map_err(|_| entry.expected("a plugin, as in `- name: gang`"))?;
        let name = entry.get("name").text().map_err(|note| note.context("plugin name"))?;
        let within = |note: Diagnostic, key: &str| note.context(format_args!("plugin {name}: {key}"));
        let mut flipped = Vec::new();
        for field in fields.iter().filter(|field| field.key != "name" && field.key != "arguments") {
            let key = field.key.as_str();
            if !SWITCHES.contains(&key) {
                let hint = match did_you_mean(key, SWITCHES.into_iter().chain(["name", "arguments"])) {
                    none if none.is_empty() && key.contains('.') => "; move it under `arguments`".into(),
                    hint => hint,
                };
                findings.warn(field.line, format!("plugin {name}: unknown key `{key}` is ignored{hint}"));
            } else if field.value.flag().map_err(|note| within(note, key))? == Some(OFF_BY_DEFAULT.contains(&key)) {
                flipped.push(Flipped { name: key, line: field.line, read: false });
            }
        }
        let arguments = entry.get("arguments").entries().map_err(|note| within(note, "arguments"))?;
        Ok(Self { name, line: entry.line, arguments: Arguments::new(format!("plugin {name}"), arguments), flipped })
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.flipped.iter().any(|flipped| flipped.name == switch) == OFF_BY_DEFAULT.contains(&switch)
    }

    /// Whether a switch is on, for a caller that acts on it.
    pub fn switch(&mut self, switch: &str) -> bool {
        self.flipped.iter_mut().filter(|flipped| flipped.name == switch).for_each(|flipped| flipped.read = true);
        self.is_on(switch)
    }

    pub fn warn_of_the_unread(&mut self, preempt: bool, reclaim: bool, findings: &mut Findings) {
        for flipped in self.flipped.iter().filter(|flipped| !flipped.read) {
            let why = match (self.name, flipped.name) {
                // These change nothing in Volcano either, or ask for what Berth does anyway.
                (_, "enablePreemptable") if !preempt => continue,
                (_, "enableReclaimable" | "enablePreemptive") if !reclaim => continue,
                ("drf", "enablePreemptable") => continue,
                ("gang", "enablePreemptable" | "enableReclaimable") => ": a gang is never left in part",
                ("gang", _) => ": a PodGroup's minimum always holds",
                ("conformance", _) => ": system-critical pods are never evicted",
                ("network-topology-aware", _) => ": a group's topology always holds",
                ("pdb", _) => ": budgets hold against every kind of eviction",
                ("predicates", "enablePredicate") => ": only `predicate.*Enable: false` turns a filter off",
                ("proportion" | "capacity", "enabledAllocatable") => ": a queue's capability always holds",
                _ => "",
            };
            findings.warn(flipped.line, format!("plugin {}: `{}` is ignored{why}", self.name, flipped.name));
        }
        self.arguments.finish(findings);
    }
}
