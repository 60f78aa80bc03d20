//! `berth check`.

use std::path::{Path, PathBuf};

use berth_engine::model::Name;
use berth_objects::Diagnostic;
use berth_objects::config::{self, BerthSettings, Discovery};
use clap::ValueHint;

use super::catalog_flags::CatalogFlags;
use super::flags::{ClusterFlags, Format};
use crate::audit::{Switch, audit};
use crate::failure::BadInput;
use crate::report::{Checked, Checks, Configured, Severity};
use crate::simulation::input::{Replacements, load_settings};
use crate::table::count;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth check volcano-scheduler.conf queues.yaml
  kubectl -n yunikorn get configmap yunikorn-configs -o yaml | berth check -
  berth check --live --scheduler-name volcano --queues volcano

With --live, give the flags that `berth run` is to have. It exits with 1 if it finds a blocker.";

/// What a report has for the dialect of Berth's own settings.
const SETTINGS: &str = "Berth";

/// The flags that mean something only with `--live`.
const LIVE_FLAGS: [&str; 11] = [
    "kubeconfig",
    "context",
    "scheduler_name",
    "config",
    "no_job_controller",
    "queues",
    "volcano_configmap",
    "yunikorn_configmap",
    "node_selector",
    "default_queue",
    "admit_empty_pod_groups",
];

/// Validate configurations, or audit a cluster before a switch to Berth
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Volcano's volcano-scheduler.conf, YuniKorn's queues.yaml or Berth's settings.yaml, bare or in its
    /// ConfigMap, or - for standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["live", "settings"], conflicts_with = "live", conflicts_with_all = LIVE_FLAGS, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Find what would break if Berth took over from Volcano or YuniKorn on the current cluster; nothing is written
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// A name that Berth is to serve; repeats [default: volcano or yunikorn, as the cluster has them]
    #[arg(long, value_name = "NAME")]
    scheduler_name: Vec<Name>,

    /// A configuration that is to replace the cluster's of that dialect; repeats
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Vec<PathBuf>,

    /// Berth's own settings, which with --live are to replace the cluster's
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    settings: Option<PathBuf>,

    /// Volcano's controllers are to stay, and run its Jobs
    #[arg(long)]
    no_job_controller: bool,

    #[command(flatten)]
    catalog: CatalogFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.live { check_cluster(args) } else { check_files(&args) }
}

fn check_cluster(args: Args) -> anyhow::Result<()> {
    let switch = Switch {
        scheduler_names: args.scheduler_name,
        options: args.catalog.options(),
        replacements: Replacements::load(&args.config, args.settings.as_deref())?,
        job_controller: !args.no_job_controller,
    };
    let audit = audit(&args.cluster.target(), switch)?;
    match args.output {
        Format::Json => terminal::print_json(&Configured::new(&audit, &audit.in_force))?,
        _ => terminal::print_page(true, |page| page.audit(&audit))?,
    }
    let blockers = audit.count(Severity::Blocker);
    anyhow::ensure!(blockers == 0, "found {}", count(blockers, "blocker"));
    Ok(())
}

fn check_files(args: &Args) -> anyhow::Result<()> {
    let mut checks = Checks { configurations: Vec::new() };
    for path in &args.files {
        let file = path.display().to_string();
        checks.configurations.extend(check(path, &file).unwrap_or_else(|error| vec![Checked::invalid(&file, error)]));
    }
    if let Some(path) = &args.settings {
        let file = path.display().to_string();
        checks.configurations.push(match load_settings(path) {
            Ok(settings) => Checked::valid(&file, SETTINGS, &settings.warnings),
            Err(error) => Checked::invalid(&file, error),
        });
    }
    match args.output {
        Format::Json => terminal::print_json(&checks)?,
        _ => terminal::print_page(true, |page| page.checks(&checks))?,
    }
    let errors: Vec<_> =
        checks.configurations.iter().filter_map(|each| each.error.as_ref()).map(|error| &error.0).collect();
    match errors[..] {
        [] => Ok(()),
        [only] => Err(BadInput::error(only)),
        _ => {
            for error in &errors {
                terminal::error(format_args!("{error:#}"));
            }
            Err(BadInput::error(format!("{} are invalid", count(errors.len(), "file"))))
        }
    }
}

fn check(path: &Path, file: &str) -> Result<Vec<Checked>, Diagnostic> {
    let text = berth_objects::read_text(path)?;
    let settings = BerthSettings::find(file, &text)?.map(|it| Checked::valid(file, SETTINGS, &it.warnings));
    let discovery = Discovery::find(file, &text)?.map(|it| Checked::valid(file, "Volcano controller", &it.warnings));
    let needs_a_config = settings.is_none() && discovery.is_none();
    let configs = if needs_a_config { config::load(file, &text)? } else { config::find(file, &text)? };
    let configs = configs.iter().map(|config| Checked::valid(file, config.dialect(), config.warnings()));
    Ok(configs.chain(settings).chain(discovery).collect())
}
