//! `berth check`.

use std::path::{Path, PathBuf};

use berth_engine::model::Name;
use clap::ValueHint;

use super::catalog_flags::CatalogFlags;
use super::flags::{ClusterFlags, Format};
use crate::audit::{Switch, audit};
use crate::failure::BadInput;
use crate::report::{Checked, Checks, Configured, Severity};
use crate::simulation::input::{load_configs, replacement_configs};
use crate::table::count;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth check volcano-scheduler.conf queues.yaml
  kubectl -n yunikorn get configmap yunikorn-configs -o yaml | berth check -
  berth check --live --scheduler-name volcano --queues volcano

With --live, give the flags that `berth run` is to have. It exits with 1 if it finds a blocker.";

/// The flags that mean something only with `--live`.
const LIVE_FLAGS: [&str; 10] = [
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
];

/// Validate configurations, or audit a cluster before a switch to Berth
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Volcano's volcano-scheduler.conf or YuniKorn's queues.yaml, bare or in its ConfigMap, or - for
    /// standard input
    #[arg(value_name = "FILE", required_unless_present = "live", conflicts_with = "live", conflicts_with_all = LIVE_FLAGS, value_hint = ValueHint::FilePath)]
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
        configs: replacement_configs(&args.config)?,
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
    let checks = Checks { configurations: args.files.iter().flat_map(|path| check(path)).collect() };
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

fn check(path: &Path) -> Vec<Checked> {
    let file = path.display().to_string();
    match load_configs(path) {
        Ok(configs) => configs.iter().map(|config| Checked::valid(&file, config)).collect(),
        Err(error) => vec![Checked::invalid(&file, error)],
    }
}
