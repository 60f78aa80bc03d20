//! Reads a plan's input from files and a cluster, and the configurations that flags name.

use std::path::{Path, PathBuf};

use berth_engine::model::{Key, Name, Time};
use berth_live::Target;
use berth_objects::catalog::{CatalogOptions, Schedulers};
use berth_objects::config::{self, Config};
use berth_objects::{Diagnostic, Object, Reading, Source};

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
        let progress = &|read: berth_objects::Progress<'_>| {
            line.show(format_args!("reading {}: {}%", read.source, read.done.saturating_mul(100) / read.total.max(1)));
        };
        let mut input = berth_objects::read(&sources, Reading { now, base, progress }).map_err(BadInput::error)?;
        input.warnings.extend(warnings);
        let named = (!scheduler_names.is_empty()).then(|| scheduler_names.to_vec());
        let schedulers = named.or(input.scheduler_names.take()).map_or(Schedulers::Unnamed, Schedulers::Named);
        Ok(Self { input, configs: Vec::new(), schedulers, options, now })
    }
}

pub fn load_configs(path: &Path) -> Result<Vec<Config>, Diagnostic> {
    config::load(&path.display().to_string(), &berth_objects::read_text(path)?)
}

/// At most one of each dialect.
pub fn replacement_configs(paths: &[PathBuf]) -> anyhow::Result<Vec<Config>> {
    let mut configs = Vec::new();
    for path in paths {
        configs.extend(load_configs(path).map_err(BadInput::error)?);
    }
    config::check_one_per_dialect(&configs).map_err(BadInput::error)?;
    Ok(configs)
}
