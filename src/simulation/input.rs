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

impl PlanInput {
    /// The files, on top of the cluster if there is one.
    ///
    /// A stored Volcano Job has no pods until its queue admits it. Those that `expands` picks get theirs at once.
    pub fn read(
        target: Option<&Target>,
        paths: &[PathBuf],
        scheduler_names: &[Name],
        options: CatalogOptions,
        now: Time,
        expands: impl Fn(&Key) -> bool,
    ) -> anyhow::Result<Self> {
        let (base, warnings) =
            target.map(|target| cluster::objects(target, &options.config_maps)).transpose()?.unwrap_or_default();
        let stored_jobs = base.iter().filter_map(|object| match object {
            Object::VolcanoJob(job) if expands(&job.meta.key) => {
                Some(Source::Bytes { name: format!("Job {}", job.meta.key), bytes: job.value.clone().into() })
            }
            _ => None,
        });
        let sources: Vec<_> = stored_jobs.chain(paths.iter().cloned().map(Source::Path)).collect();

        let line = Progress::start();
        let progress = &|read: berth_objects::Progress<'_>| show_reading(&line, read);
        let mut input = berth_objects::read(&sources, Reading { now, base, progress }).map_err(BadInput::error)?;
        input.warnings.extend(warnings);
        Ok(Self::new(input, scheduler_names, options, now))
    }

    pub(super) fn new(mut input: Input, scheduler_names: &[Name], options: CatalogOptions, now: Time) -> Self {
        let named = (!scheduler_names.is_empty()).then(|| scheduler_names.to_vec());
        let schedulers = named.or(input.scheduler_names.take()).map_or(Schedulers::Unnamed, Schedulers::Named);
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
