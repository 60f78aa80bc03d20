//! `berth explain`.

use berth_live::ReadError;

use super::flags::{Format, InputFlags, WhatIfFlags};
use crate::report::{Configured, Verdict};
use crate::simulation::cluster;
use crate::simulation::input::Fetched;
use crate::simulation::subject::Subject;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth explain ml/train-worker-0 --live         Why is this pod pending?
  berth explain pytorchjob/train --live -n ml    The same for a job, with rights in only that namespace
  berth explain job/train --live -f train.yaml   Would this Job fit, and whom would it evict?
  berth explain podgroup/ml/sweep -f snapshot.json --add-nodes 2:gpu-1
                                                 Would two more nodes help?";

/// Say why a pod or job goes where it does, or nowhere, and what would help
#[derive(clap::Args)]
// As in kubectl, the name may come after the flags, so each -f takes only one path.
#[command(after_help = EXAMPLES, mut_arg("filename", |arg| arg.num_args(1)))]
pub struct Args {
    /// [KIND/][NAMESPACE/]NAME, where KIND is pod, job, podgroup, app or one such as pytorchjob
    #[arg(value_name = "NAME")]
    subject: Subject,

    /// How to print the explanation
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    what_if: WhatIfFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<()> {
    if let Some(namespace) = args.input.namespace() {
        args.subject.set_namespace(namespace, args.input.is_namespace_given());
    }
    let replacements = args.what_if.replacements()?;
    let fetched = match args.input.fetch(&[]) {
        Err(error) if error.downcast_ref().is_some_and(ReadError::is_forbidden) => return from_status(&args, error),
        fetched => fetched?,
    };
    let changes = args.what_if.changes()?;
    let explain = |fetched: Fetched, warns: bool| {
        let mut plan_input = fetched.read(changes.clone())?;
        args.what_if.change(&mut plan_input, replacements.clone())?;
        let (now, candidates) = (plan_input.now, args.subject.among(&plan_input.input));
        let (mut engine, catalog, warnings) = plan_input.stage()?;
        args.output.warn(warnings.into_iter().filter(|_| warns));
        let explanation = args.subject.explain(candidates, &mut engine, &catalog, now)?;
        // Freeing a million pods one by one would only keep the user waiting.
        std::mem::forget(engine);
        anyhow::Ok((explanation, catalog))
    };
    let (explanation, catalog) = match fetched.with_stored_jobs_expanded(|job| args.subject.may_be_job(job)) {
        None => explain(fetched, true)?,
        Some(expanded) => {
            // Its pods tell whether it could ever start. But with them, it would pass those that wait to be admitted.
            let with_pods = explain(expanded, true)?;
            let can_start = !matches!(with_pods.0.verdict, Verdict::Blocked | Verdict::NeverFits);
            let as_stored = can_start.then(|| explain(fetched, false).ok()).flatten();
            as_stored.filter(|(it, _)| it.pod.is_none() && it.wait.is_some()).unwrap_or(with_pods)
        }
    };
    let in_force = catalog.in_force();
    match args.output {
        Format::Json => terminal::print_json(&Configured::new(&explanation, &in_force)),
        format => terminal::print_page(format == Format::Wide, |page| {
            page.explanation(&explanation)?;
            page.configuration(&in_force)
        }),
    }
}

/// For someone with rights in only a namespace. Nothing can be tried on paper without the whole cluster.
fn from_status(args: &Args, forbidden: anyhow::Error) -> anyhow::Result<()> {
    let Some(target) = args.input.target().filter(|_| !args.input.has_files() && args.what_if.command_line().is_none())
    else {
        return Err(forbidden.context("files and what-if flags need the rights to read the whole cluster"));
    };
    let status = args.subject.status(|namespace| cluster::work_in(&target, namespace))?;
    match args.output {
        Format::Json => terminal::print_json(&status),
        format => terminal::print_page(format == Format::Wide, |page| page.job_status(&status)),
    }
}
