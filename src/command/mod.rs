//! The command line: a file for each subcommand, with its flags and its entry function. `flags` and
//! `catalog_flags` have those that several share.

mod catalog_flags;
mod check;
mod explain;
mod flags;
mod plan;
mod record;
mod replay;
mod run;
mod snapshot;

use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth plan -f cluster.yaml -f job.yaml     Where would this job's pods go?
  berth explain my-pod --live                Why is this pod pending?
  berth plan --live --config queues.yaml     What would this configuration change?
  berth replay -f cluster.yaml -f jobs.csv   How long would these jobs wait?
  berth run --scheduler-name volcano         Schedule the pods that name volcano

Exit status: 0 when the command did its job, 2 for bad input or usage, 1 for other failures.";

#[derive(Parser)]
#[command(version, about, max_term_width = 100, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Plan(plan::Args),
    Explain(explain::Args),
    Replay(replay::Args),
    Check(check::Args),
    Snapshot(snapshot::Args),
    Record(record::Args),
    Run(Box<run::Args>),
    /// Print the resource definitions, for a cluster that has never had Volcano
    #[command(after_help = "Example:\n  berth crds | kubectl apply -f -")]
    Crds,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(berth completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Plan(args) => plan::run(args),
            Command::Explain(args) => explain::run(args),
            Command::Replay(args) => replay::run(args),
            Command::Record(args) => record::run(args),
            Command::Check(args) => check::run(args),
            Command::Snapshot(args) => snapshot::run(args),
            Command::Run(args) => run::run(*args),
            Command::Crds => {
                let definitions = berth_objects::crd::definitions()?;
                terminal::print(|out| out.write_all(definitions.as_bytes()))
            }
            Command::Completions { shell } => {
                // The generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "berth", &mut script);
                terminal::print(|out| out.write_all(&script))
            }
        }
    }
}
