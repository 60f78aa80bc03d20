//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use berth_engine::model::{Name, Options, Time};
use berth_live::Target;
use berth_objects::parse_time;
use clap::{ArgGroup, ValueEnum, ValueHint};

use super::catalog_flags::{CatalogFlags, object_name};
use crate::failure::BadInput;
use crate::report::{Drained, NodesNeeded};
use crate::simulation::PlanInput;
use crate::simulation::input::{Fetched, Replacements, Texts, load};
use crate::simulation::new_nodes::NewNodes;
use crate::simulation::replay::ReplayInput;
use crate::simulation::selector::NodeChoice;
use crate::terminal;

const MOST_WARNINGS_IN_A_TABLE: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people, with long lists cut short
    Table,
    /// The same with nothing left out
    Wide,
    /// One document, for programs
    Json,
}

impl Format {
    pub fn warn(self, warnings: impl IntoIterator<Item = String>) {
        terminal::warnings(warnings, if self == Self::Table { MOST_WARNINGS_IN_A_TABLE } else { usize::MAX });
    }
}

#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The cluster to read [default: $KUBECONFIG, ~/.kube/config, or Berth's own pod]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ClusterFlags {
    pub fn target(&self) -> Target {
        Target { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
#[command(mut_arg("kubeconfig", |arg| arg.requires("live")), mut_arg("context", |arg| arg.requires("live")))]
#[command(group = ArgGroup::new("source").args(["filename", "live"]).required(true).multiple(true))]
pub struct InputFlags {
    /// A YAML or JSON file, a snapshot, a folder, or - for standard input; repeats
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::AnyPath, num_args = 1..)]
    filename: Vec<PathBuf>,

    /// Read the current cluster, with any -f on top; nothing is written to it
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// The namespace of names and objects that have none [default: with --live, the context's; else default]
    #[arg(short, long, value_name = "NAME", value_parser = object_name)]
    namespace: Option<Name>,

    /// Place only the pods of this scheduler, as `berth run` would; repeats [default: a snapshot's
    /// names, or else every pending pod]
    #[arg(long, value_name = "NAME")]
    scheduler_name: Vec<Name>,

    /// The time to plan at [default: the present]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<Time>,

    #[command(flatten)]
    catalog: CatalogFlags,
}

impl InputFlags {
    /// A folder gives its manifests, and its files with these extensions.
    pub fn fetch(&self, other_extensions: &[&str]) -> anyhow::Result<Fetched> {
        let (cluster, texts) = (self.target(), load(&self.filename, other_extensions)?);
        let mut fetched =
            Fetched::new(cluster.as_ref(), texts, self.scheduler_name.clone(), self.catalog.options(), self.now)?;
        fetched.namespace = self.namespace();
        Ok(fetched)
    }

    pub fn namespace(&self) -> Option<Name> {
        self.namespace.clone().or_else(|| self.target()?.namespace().map(Name::from))
    }

    pub fn is_namespace_given(&self) -> bool {
        self.namespace.is_some()
    }

    /// The cluster, if one is to be read.
    pub fn target(&self) -> Option<Target> {
        self.live.then(|| self.cluster.target())
    }

    pub fn has_files(&self) -> bool {
        !self.filename.is_empty()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "What if")]
pub struct WhatIfFlags {
    /// Replace the configuration of this file's dialect; repeats, once for each dialect
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Vec<PathBuf>,

    /// Replace Berth's own settings
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    settings: Option<PathBuf>,

    /// Add the objects in this file or folder, in place of any of the same name; repeats
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    apply: Vec<PathBuf>,

    /// Cordon a node, or those that match a label selector, and move their pods; repeats
    #[arg(long, value_name = "SELECTOR")]
    drain: Vec<NodeChoice>,

    /// Add empty copies of a node, or of the one in a file; `auto` adds as few as clear the backlog; repeats
    #[arg(long, value_name = "COUNT|auto:NODE|FILE")]
    add_nodes: Vec<NewNodes>,
}

impl WhatIfFlags {
    /// The flags as they were typed. `None` if there are none.
    pub fn command_line(&self) -> Option<String> {
        let configs = self.config.iter().map(|path| format!("--config {}", path.display()));
        let settings = self.settings.iter().map(|path| format!("--settings {}", path.display()));
        let applied = self.apply.iter().map(|path| format!("--apply {}", path.display()));
        let drains = self.drain.iter().map(|choice| format!("--drain {choice}"));
        let additions = self.add_nodes.iter().map(|new| format!("--add-nodes {new}"));
        let flags: Vec<String> = configs.chain(settings).chain(applied).chain(drains).chain(additions).collect();
        (!flags.is_empty()).then(|| flags.join(" "))
    }

    pub fn replacements(&self) -> anyhow::Result<Replacements> {
        Replacements::load(&self.config, self.settings.as_deref())
    }

    /// The files of `--apply`.
    pub fn changes(&self) -> anyhow::Result<Texts> {
        load(&self.apply, &[])
    }

    /// The input with the objects of `--apply`, and without them if there is any change to compare.
    pub fn read<T: Clone>(
        &self,
        fetched: Fetched,
        read: impl Fn(Fetched, Texts) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Option<T>)> {
        if self.apply.is_empty() {
            let input = read(fetched, Texts::new())?;
            let unchanged = self.command_line().map(|_| input.clone());
            return Ok((input, unchanged));
        }
        Ok((read(fetched.clone(), self.changes()?)?, Some(read(fetched, Texts::new())?)))
    }

    /// Nodes are added after the drain, so that copies can replace the nodes that they are like. Those of `auto` come last.
    pub fn change(
        &self,
        plan_input: &mut PlanInput,
        replacements: Replacements,
    ) -> anyhow::Result<(Vec<Drained>, Option<NodesNeeded>)> {
        let (counted, automatic): (Vec<_>, Vec<_>) = self.add_nodes.iter().partition(|new| new.count.is_some());
        if automatic.len() > 1 {
            return Err(BadInput::error("--add-nodes: only one count can be auto"));
        }
        plan_input.replacements = replacements;
        let drained = if self.drain.is_empty() { Vec::new() } else { plan_input.drain(&self.drain)? };
        for new in counted {
            plan_input.add_counted_nodes(new)?;
        }
        let nodes_needed = match automatic.first() {
            Some(new) => Some(plan_input.add_needed_nodes(new)?),
            None => None,
        };
        Ok((drained, nodes_needed))
    }

    pub fn change_history(&self, input: &mut ReplayInput, replacements: Replacements) -> anyhow::Result<()> {
        input.objects.replacements = replacements;
        input.drained = input.objects.chosen_nodes(&self.drain)?;
        self.add_nodes.iter().try_for_each(|new| input.objects.add_counted_nodes(new))
    }
}

#[derive(clap::Args)]
pub struct TimeoutFlags {
    /// Evict a gang that has been partly bound for this long without ever starting
    #[arg(long, help_heading = "Scheduling", value_name = "TIME", default_value = "5m", value_parser = duration)]
    gang_timeout: Duration,
    /// How long nodes are held for an overdue group that does not start. Berth then waits as long before it holds any again
    #[arg(long, help_heading = "Scheduling", value_name = "TIME", default_value = "30m", value_parser = duration)]
    hold_time: Duration,
}

impl TimeoutFlags {
    pub fn options(&self) -> Options {
        Options { gang_timeout: self.gang_timeout, hold_time: self.hold_time, ..Options::default() }
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<jiff::SignedDuration>().ok().and_then(|span| Duration::try_from(span).ok());
    let range = Duration::from_secs(1)..=Duration::from_hours(24 * 365);
    span.filter(|span| range.contains(span)).ok_or("expected a time such as 30s, 5m or 1h30m, from 1s to 8760h")
}
