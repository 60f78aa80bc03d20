//! `berth replay`.

use std::net::SocketAddr;

use berth_engine::model::Options;
use berth_replay::History;

use super::flags::{Format, InputFlags, TimeoutFlags, WhatIfFlags};
use crate::report::Configured;
use crate::report::replay::{Comparison, Report};
use crate::simulation::input::Fetched;
use crate::{terminal, web};

const EXAMPLES: &str = "\
Examples:
  berth replay -f cluster.yaml -f jobs.csv       How long would these jobs wait?
  berth replay -f march.jsonl                    What happened, beside what Berth would have done
  berth replay -f march.jsonl --add-nodes 8:gpu-1 --serve
                                                 What would eight more nodes have done? As charts

A pod appears at its creationTimestamp. It runs for its annotation berth/duration, or as long as its
status says that it ran, or else for ever.

A CSV has a job a row, under a header such as:
  name,submitted,duration,pods,gpus,cpu,memory,queue,namespace,user,priority,limit
It needs submitted, duration and one amount. Amounts are each pod's; total_gpus is the whole job's.";

/// Run jobs through time, and show how long they wait and what they use
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("filename", |arg| arg.help("Manifests, a dump, a recording, a CSV of jobs, a folder, or -; repeats")))]
#[command(mut_arg("now", |arg| arg.help("When work with no creationTimestamp starts, and what a CSV's offsets count from")))]
#[command(mut_arg("add_nodes", |arg| arg.value_name("COUNT:NODE|FILE").help("Add empty copies of a node, or of the one in a file; repeats")))]
#[command(mut_arg("drain", |arg| arg.help("Do without a node, or those that match a label selector; repeats")))]
pub struct Args {
    /// How to print the report
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Then serve it as charts [default: 127.0.0.1:9080, or a free port]
    #[arg(long, value_name = "IP:PORT")]
    serve: Option<Option<SocketAddr>>,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    what_if: WhatIfFlags,

    #[command(flatten)]
    timeouts: TimeoutFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let replacements = args.what_if.replacements()?;
    let (mut input, unchanged) = args.what_if.read(args.input.fetch(&History::EXTENSIONS)?, Fetched::read_history)?;
    let options: Options = args.timeouts.options();

    let change = args.what_if.command_line();
    args.what_if.change_history(&mut input, replacements)?;
    let mut after = input.play(options, "replaying")?;
    args.output.warn(std::mem::take(&mut after.warnings));
    let before = unchanged.and_then(|input| match input.play(options, "replaying without the changes") {
        Ok(before) => Some(before),
        // `--config` is also how a broken configuration is replaced.
        Err(error) => {
            terminal::warning(format_args!("nothing is compared, as there is no replay without the change: {error}"));
            None
        }
    });

    let comparison = Comparison::new(change, &after, before.as_ref());
    match args.output {
        Format::Json => {
            terminal::print_json(&Configured::new(&Report::new(&comparison, &after, before.as_ref()), &after.in_force))?
        }
        format => terminal::print_page(format == Format::Wide, |page| {
            page.replay(&comparison)?;
            page.configuration(&after.in_force)
        })?,
    }
    match args.serve {
        Some(address) => web::serve_replay(&Configured::new(&comparison, &after.in_force), address),
        None => Ok(()),
    }
}
