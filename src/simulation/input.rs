//! Reads a plan's input from files and a cluster, and the configurations that flags name.

use std::path::{Path, PathBuf};

use berth_engine::model::{Change, Key, Name, Time};
use berth_live::Target;
use berth_objects::catalog::{Catalog, CatalogOptions, Schedulers};
use berth_objects::config::{self, BerthSettings, Config};
use berth_objects::{Diagnostic, Input, Object, Reading, Source};

use super::{PlanInput, cluster};
use crate::failure::BadInput;
use crate::terminal::Progress;

/// The files and the cluster's listing, before they are read into objects. They are fetched only once, however many
/// ways they are then read.
#[derive(Clone)]
pub struct Fetched {
    pub(super) base: Vec<Object>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) texts: Texts,
    pub(super) scheduler_names: Vec<Name>,
    pub(super) options: CatalogOptions,
    pub(super) now: Time,
    pub(super) is_now_given: bool,
    /// That of objects which name none, if not `default`.
    pub namespace: Option<Name>,
}

/// Each with the name of its file.
pub type Texts = Vec<(String, String)>;

/// A folder gives its manifests, and its files with these extensions.
pub fn load(paths: &[PathBuf], other_extensions: &[&str]) -> anyhow::Result<Texts> {
    let sources: Vec<_> = paths.iter().cloned().map(Source::Path).collect();
    berth_objects::load_texts(&sources, other_extensions).map_err(BadInput::error)
}

impl Fetched {
    pub fn new(
        target: Option<&Target>,
        texts: Texts,
        scheduler_names: Vec<Name>,
        options: CatalogOptions,
        now: Option<Time>,
    ) -> anyhow::Result<Self> {
        let (base, warnings) =
            target.map(|target| cluster::objects(target, &options.config_maps)).transpose()?.unwrap_or_default();
        let (now, is_now_given) = (now.unwrap_or_else(berth_live::now), now.is_some());
        Ok(Self { base, warnings, texts, scheduler_names, options, now, is_now_given, namespace: None })
    }

    /// A stored Volcano Job has no pods until its queue admits it. In this copy, those that `expands` picks have them.
    pub fn with_stored_jobs_expanded(&self, expands: impl Fn(&Key) -> bool) -> Option<Self> {
        let manifests = Vec::from_iter(self.base.iter().filter_map(|object| match object {
            Object::VolcanoJob(job) if expands(&job.meta.key) => {
                Some((format!("Job {}", job.meta.key), job.value.clone()))
            }
            _ => None,
        }));
        let mut copy = (!manifests.is_empty()).then(|| self.clone())?;
        copy.texts.extend(manifests);
        Some(copy)
    }

    /// The files on top of the cluster, and `changes` on top of both.
    pub fn read(self, changes: Texts) -> anyhow::Result<PlanInput> {
        let line = Progress::start();
        let reading = Reading {
            now: self.now,
            namespace: self.namespace,
            base: self.base,
            progress: &|read| show_reading(&line, read),
        };
        let mut input = berth_objects::read_texts(self.texts, changes, reading).map_err(BadInput::error)?;
        input.warnings.extend(self.warnings);
        Ok(PlanInput::new(input, &self.scheduler_names, self.options, self.now))
    }
}

impl PlanInput {
    pub(super) fn new(mut input: Input, scheduler_names: &[Name], options: CatalogOptions, now: Time) -> Self {
        let named = (!scheduler_names.is_empty()).then(|| scheduler_names.to_vec());
        let named = named.or(input.scheduler_names.take());
        input.set_operators_scheduler(named.iter().flatten().next().unwrap_or(&"berth".into()));
        let schedulers = named.map_or(Schedulers::Unnamed, Schedulers::Named);
        Self { input, replacements: Replacements::default(), schedulers, options, now }
    }
}

pub(super) fn show_reading(line: &Progress, read: berth_objects::Progress<'_>) {
    line.show(format_args!("reading {}: {}%", read.source, read.done.saturating_mul(100) / read.total.max(1)));
}

fn load_configs(path: &Path) -> Result<Vec<Config>, Diagnostic> {
    config::load(&path.display().to_string(), &berth_objects::read_text(path)?)
}

pub fn load_settings(path: &Path) -> Result<BerthSettings, Diagnostic> {
    BerthSettings::load(&path.display().to_string(), &berth_objects::read_text(path)?)
}

/// What `--config` and `--settings` put in place of the input's own.
#[derive(Clone, Default)]
pub struct Replacements {
    /// At most one of each dialect.
    pub configs: Vec<Config>,
    settings: Option<BerthSettings>,
}

impl Replacements {
    pub fn load(config_paths: &[PathBuf], settings_path: Option<&Path>) -> anyhow::Result<Self> {
        let mut configs = Vec::new();
        for path in config_paths {
            configs.extend(load_configs(path).map_err(BadInput::error)?);
        }
        config::check_one_per_dialect(&configs).map_err(BadInput::error)?;
        let settings = settings_path.map(load_settings).transpose().map_err(BadInput::error)?;
        Ok(Self { configs, settings })
    }

    pub fn pin(&self, catalog: &mut Catalog, sink: &mut impl FnMut(Change)) -> anyhow::Result<()> {
        for config in &self.configs {
            catalog.pin(config.clone(), sink).map_err(BadInput::error)?;
        }
        if let Some(settings) = &self.settings {
            catalog.pin_settings(settings.clone(), sink);
        }
        Ok(())
    }
}
