//! `berth plan`.

use std::mem::ManuallyDrop;
use std::net::SocketAddr;
use std::time::Instant;

use berth_engine::Engine;
use berth_objects::catalog::Catalog;
use clap::ValueEnum;

use super::flags::{Format, InputFlags, WhatIfFlags};
use crate::report::{Configured, Difference, Fate, Plan, Roster, Settled};
use crate::simulation::PlanInput;
use crate::simulation::input::Fetched;
use crate::table::count;
use crate::{terminal, web};

const EXAMPLES: &str = "\
Examples:
  berth plan -f cluster/ -f job.yaml             Where would this job's pods go?
  berth plan --live -f job.yaml                  The same, on the current cluster
  berth plan -f snapshot.json --serve            Look at the result in the dashboard
  berth plan -f snapshot.json --drain pool=old --add-nodes 4:gpu-1
                                                 Would four new nodes replace a pool?
  berth plan --live --apply queue.yaml           What would this change to a Queue do?
  berth plan --live --add-nodes auto:node.yaml   How many such nodes would clear the backlog?
  berth plan --live --config queues.yaml --fail-on new-evictions
                                                 Stop a pipeline if a quota change would evict";

/// Schedule objects on paper, and show where the cluster settles
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Exit with 1 if the plan has any of these, or had to skip a new workload; repeats
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Failure>,

    /// Then serve the dashboard and the API on the settled cluster [default: 127.0.0.1:9080, or a free port]
    #[arg(long, value_name = "IP:PORT", conflicts_with = "fail_on")]
    serve: Option<Option<SocketAddr>>,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    what_if: WhatIfFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Failure {
    /// A pod or group that waits, or files with no work
    Pending,
    /// A pod that is evicted, or lost in a drain
    Evictions,
    /// A pod or group that waits, and would not without the what-if flags
    NewPending,
    /// A pod that is evicted or lost, and would not be without them
    NewEvictions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let replacements = args.what_if.replacements()?;
    let (mut plan_input, unchanged) = args.what_if.read(args.input.fetch(&[])?, Fetched::read)?;
    let (started, now) = (Instant::now(), plan_input.now);

    let change = args.what_if.command_line();
    let (drained, nodes_needed) = args.what_if.change(&mut plan_input, replacements)?;
    let lost = drained.iter().filter(|each| each.fate == Fate::Lost).count();
    let residents = if change.is_some() { plan_input.residents() } else { Default::default() };
    let mut forecaster = None;
    let with_roster = args.output != Format::Json || args.serve.is_some();
    let (mut after, catalog, warnings) =
        settle(plan_input, with_roster, |engine| forecaster = args.serve.map(|_| engine.forecaster(now)))?;
    args.output.warn(warnings);
    let before = match unchanged.map(|plan_input| settle(plan_input, true, |_| {})).transpose() {
        Ok(before) => before.map(|(before, ..)| before),
        // `--config` is also how a broken configuration is replaced.
        Err(error) => {
            terminal::warning(format_args!("no difference is shown, as there is no plan without the change: {error}"));
            None
        }
    };
    after.plan.difference = before.as_ref().map(|before| Difference::between(before, &after, drained, &residents));
    after.plan.nodes_needed = nodes_needed;
    after.plan.stats.schedule_seconds = started.elapsed().as_secs_f64();

    let Settled { plan, roster, .. } = &after;
    let in_force = catalog.in_force();
    match args.output {
        Format::Json => terminal::print_json(&Configured::new(plan, &in_force))?,
        format => terminal::print_page(format == Format::Wide, |page| {
            match (&change, &plan.difference, &before) {
                (Some(change), Some(found), Some(before)) => {
                    page.difference(change, plan, found, &[roster, &before.roster])?
                }
                _ => page.plan(plan, roster)?,
            }
            plan.nodes_needed.iter().try_for_each(|needed| page.nodes_needed(needed))?;
            page.configuration(&in_force)
        })?,
    }
    if let Some(address) = args.serve {
        return web::serve(
            web::Paper {
                settled: after,
                catalog: ManuallyDrop::into_inner(catalog),
                now,
                forecaster: forecaster.into(),
            },
            address,
        );
    }
    let verdict = args.fail_on.iter().try_for_each(|failure| failure.check(plan, lost, args.input.has_files()));
    // Freeing a million pods one by one would only keep the user waiting.
    std::mem::forget((before, after));
    verdict
}

fn settle(
    mut plan_input: PlanInput,
    with_roster: bool,
    before_the_plan: impl FnOnce(&Engine),
) -> anyhow::Result<(Settled, ManuallyDrop<Catalog>, Vec<String>)> {
    let (now, skipped) = (plan_input.now, std::mem::take(&mut plan_input.input.skipped));
    let (mut engine, catalog, warnings) = plan_input.stage()?;
    before_the_plan(&engine);
    let roster = if with_roster { Roster::of(&engine) } else { Roster::default() };
    let plan =
        Plan { skipped: skipped.into_iter().map(Into::into).collect(), ..Plan::settle(&mut engine, &catalog, now) };
    Ok((Settled { engine, plan, roster }, catalog, warnings))
}

impl Failure {
    /// `lost` counts the pods that a drain loses, which is known even where the plan has no difference.
    fn check(self, plan: &Plan, lost: usize, has_files: bool) -> anyhow::Result<()> {
        if let Some(workload) = plan.skipped.iter().find(|workload| !workload.stored) {
            anyhow::bail!("--fail-on: the plan leaves out {} {}", workload.kind, workload.name);
        }
        let is_about_waits = matches!(self, Self::Pending | Self::NewPending);
        anyhow::ensure!(!(is_about_waits && has_files && plan.no_work), "--fail-on: the input has no work for Berth");
        let (pods, groups, fate) = match (self, &plan.difference) {
            (Self::NewPending, Some(found)) => {
                (found.pending.len(), found.groups.pending_groups.len(), "newly pending")
            }
            (Self::NewEvictions, Some(found)) => (found.evictions.len() + lost, 0, "newly evicted"),
            _ if is_about_waits => (plan.outcome.pending.len(), plan.groups.pending_groups.len(), "pending"),
            _ => (plan.outcome.evictions.len() + lost, 0, "evicted"),
        };
        anyhow::ensure!(pods == 0, "--fail-on: {} would be {fate}", count(pods, "pod"));
        anyhow::ensure!(groups == 0, "--fail-on: {} with no pods yet would be {fate}", count(groups, "job"));
        Ok(())
    }
}
