//! The flags that several commands share.

use std::path::{Path, PathBuf};

use berth_engine::model::{Key, Name, Time};
use berth_live::Target;
use berth_objects::catalog::Schedulers;
use berth_objects::config::{self, Config};
use berth_objects::{Object, Reading, Source, parse_time};
use clap::{ValueEnum, ValueHint};

use crate::failure::BadInput;
use crate::report::Drained;
use crate::simulation::selector::NodeChoice;
use crate::simulation::what_if::NewNodes;
use crate::simulation::{Scene, cluster};
use crate::terminal::{self, Progress};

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
        terminal::warnings(warnings, if self == Self::Table { 20 } else { usize::MAX });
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
pub struct InputFlags {
    /// A YAML or JSON file, a snapshot, a folder, or - for standard input; repeats
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::AnyPath, num_args = 1..)]
    #[arg(required_unless_present = "live")]
    filename: Vec<PathBuf>,

    /// Read the current cluster, with any -f on top; nothing is written to it
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// Place only the pods of this scheduler, as `berth run` would; repeats [default: a snapshot's
    /// names, or else every pending pod]
    #[arg(long, value_name = "NAME")]
    scheduler_name: Vec<Name>,

    /// The time to plan at [default: the present]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<Time>,
}

impl InputFlags {
    /// A stored Volcano Job has no pods until its queue admits it. Those that `expands` picks get theirs at once.
    pub fn read(&self, expands: impl Fn(&Key) -> bool) -> anyhow::Result<Scene> {
        let now = self.now.unwrap_or_else(berth_live::now);
        let (base, warnings) = if self.live { cluster::objects(&self.cluster.target())? } else { Default::default() };
        let stored_jobs = base.iter().filter_map(|object| match object {
            Object::VolcanoJob(job) if expands(&job.meta.key) => {
                Some(Source::Bytes { name: format!("Job {}", job.meta.key), bytes: job.value.clone().into() })
            }
            _ => None,
        });
        let sources: Vec<_> = stored_jobs.chain(self.filename.iter().cloned().map(Source::Path)).collect();

        let line = Progress::start();
        let progress = &|read: berth_objects::Progress<'_>| {
            line.show(format_args!("reading {}: {}%", read.source, read.done.saturating_mul(100) / read.total.max(1)));
        };
        let mut input = berth_objects::read(&sources, Reading { now, base, progress }).map_err(BadInput::error)?;
        input.warnings.extend(warnings);
        let named = (!self.scheduler_name.is_empty()).then(|| self.scheduler_name.clone());
        let schedulers = named.or(input.scheduler_names.take()).map_or(Schedulers::Unnamed, Schedulers::Named);
        Ok(Scene { input, configs: Vec::new(), schedulers, now })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "What if")]
pub struct WhatIfFlags {
    /// Replace the configuration of this file's dialect; repeats, once for each dialect
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Vec<PathBuf>,

    /// Cordon a node, or those that match a label selector, and move their pods; repeats
    #[arg(long, value_name = "SELECTOR")]
    drain: Vec<NodeChoice>,

    /// Add empty copies of a node; repeats
    #[arg(long, value_name = "COUNT:LIKE_NODE")]
    add_nodes: Vec<NewNodes>,
}

impl WhatIfFlags {
    /// The flags as they were typed. `None` if there are none.
    pub fn spelt(&self) -> Option<String> {
        let configs = self.config.iter().map(|path| format!("--config {}", path.display()));
        let drains = self.drain.iter().map(|choice| format!("--drain {choice}"));
        let additions = self.add_nodes.iter().map(|new| format!("--add-nodes {new}"));
        configs.chain(drains).chain(additions).reduce(|all, next| format!("{all} {next}"))
    }

    pub fn configs(&self) -> anyhow::Result<Vec<Config>> {
        let mut configs = Vec::new();
        for path in &self.config {
            configs.extend(load_configs(path)?);
        }
        config::check_one_per_dialect(&configs).map_err(BadInput::error)?;
        Ok(configs)
    }

    /// Nodes are added after the drain, so that copies can replace the nodes that they are like.
    pub fn change(&self, scene: &mut Scene, configs: Vec<Config>) -> anyhow::Result<Vec<Drained>> {
        scene.configs = configs;
        let drained = if self.drain.is_empty() { Vec::new() } else { scene.drain(&self.drain)? };
        self.add_nodes.iter().try_for_each(|new| scene.add_nodes(new))?;
        Ok(drained)
    }
}

pub fn load_configs(path: &Path) -> anyhow::Result<Vec<Config>> {
    let text = berth_objects::read_text(path).map_err(BadInput::error)?;
    config::load(&path.display().to_string(), &text).map_err(BadInput::error)
}
