//! `berth check`.

use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::flags::Format;
use crate::failure::BadInput;
use crate::report::{Checked, Checks};
use crate::simulation::input::load_configs;
use crate::table::count;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth check volcano-scheduler.conf queues.yaml
  kubectl -n yunikorn get configmap yunikorn-configs -o yaml | berth check -";

/// Validate configurations, and list what Berth ignores or treats differently
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Volcano's volcano-scheduler.conf or YuniKorn's queues.yaml, bare or in its ConfigMap, or - for
    /// standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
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
