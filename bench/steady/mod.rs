//! What a scheduler spends on a full cluster with a backlog, in which pods end and new ones come.

mod world;

use std::time::{Duration, Instant};

use berth_testkit::Process;

use self::world::{Mix, NODES, World};
use crate::live::Contestant;
use crate::process;

const ENDS_A_SECOND: u32 = 30;
const SPAN: Duration = Duration::from_secs(20);
const KUBE_SCHEDULER: Contestant = Contestant::KubeScheduler(0);

/// A short backlog and a long one.
pub fn backlogs() {
    print_heading();
    for contestant in [KUBE_SCHEDULER, Contestant::Berth] {
        print_rows(contestant, "plain", Mix::default(), &[500, 8_000]);
    }
}

/// Constraints, queues and gangs, beside kube-scheduler without them.
pub fn mixes() {
    print_heading();
    print_rows(KUBE_SCHEDULER, "plain", Mix::default(), &[2_000]);
    for (name, mix) in [
        ("spread", Mix { spreads: true, ..Mix::default() }),
        ("100 queues", Mix { queues: 100, ..Mix::default() }),
        ("4 gangs that cannot fit", Mix { queues: 1, oversized_gangs: 4, ..Mix::default() }),
    ] {
        print_rows(Contestant::Berth, name, mix, &[2_000]);
    }
}

pub fn burst() {
    println!(
        "\nAn urgent pod behind 3,000 binds\n\n| scheduler | creation to binding | bound meanwhile |\n|---|---|---|"
    );
    for contestant in [KUBE_SCHEDULER, Contestant::Berth] {
        let Some((mut world, _scheduler)) = start(contestant, Mix::default()) else { return };
        let (delay, bound_meanwhile) = world.urgent_pod_behind(3_000);
        println!("| {} | {:.0} ms | {bound_meanwhile} |", contestant.name(), milliseconds(delay));
    }
}

/// Berth's memory over twenty minutes.
pub fn endurance() {
    const BACKLOG: usize = 2_000;
    let Some((mut world, berth)) = start(Contestant::Berth, Mix::default()) else { return };
    world.top_up(BACKLOG);
    println!("\n| minutes | pods ended | resident MiB |\n|---|---|---|");
    let mut ended = 0;
    for minutes in (2..=20).step_by(2) {
        ended += churn(&mut world, BACKLOG, Duration::from_mins(2));
        println!("| {minutes} | {ended} | {} |", resident_mebibytes(&berth));
    }
}

fn start(contestant: Contestant, mix: Mix) -> Option<(World, Process)> {
    let world = World::full(mix)?;
    let scheduler = contestant.start(&world.cluster)?;
    Some((world, scheduler))
}

fn print_heading() {
    println!("\n{NODES} full nodes, on which {ENDS_A_SECOND} pods end a second\n");
    println!(
        "| jobs | backlog | scheduler | ended/s | CPU ms an ended pod | freed slot to next bind, median ms | 99th percentile \
         | writes an ended pod | unmarked pods | resident MiB |\n|---|---|---|---|---|---|---|---|---|---|"
    );
}

fn print_rows(contestant: Contestant, name: &str, mix: Mix, backlogs: &[usize]) {
    let Some((mut world, scheduler)) = start(contestant, mix) else { return };
    for &backlog in backlogs {
        world.top_up(backlog);
        world.settle();
        world.take_refills();
        let (writes_before, cpu_before) = (world.scheduler_writes(), process::cpu_seconds(scheduler.id()));
        let ended = churn(&mut world, backlog, SPAN) as f64;
        let cpu = process::cpu_seconds(scheduler.id()) - cpu_before;
        let writes = world.scheduler_writes() - writes_before;
        let refills = world.take_refills();
        let percentile = |rank: usize| refills.get(refills.len() * rank / 100).copied().map_or(f64::NAN, milliseconds);
        println!(
            "| {name} | {backlog} | {} | {:.0} | {:.2} | {:.1} | {:.1} | {:.1} | {} | {} |",
            contestant.name(),
            ended / SPAN.as_secs_f64(),
            cpu * 1e3 / ended,
            percentile(50),
            percentile(99),
            writes / ended,
            world.unmarked_pods(),
            resident_mebibytes(&scheduler),
        );
    }
}

#[derive(Clone, Copy)]
enum Chore {
    EndAPod,
    ReportANode,
    ReplaceANode,
    TopUp,
}

/// Returns how many pods ended, which is fewer than planned if the machine cannot keep up.
fn churn(world: &mut World, backlog: usize, span: Duration) -> usize {
    let start = Instant::now();
    let mut chores = [
        (Chore::EndAPod, Duration::from_secs(1) / ENDS_A_SECOND),
        (Chore::ReportANode, Duration::from_millis(100)),
        (Chore::ReplaceANode, Duration::from_secs(5)),
        (Chore::TopUp, Duration::from_millis(200)),
    ]
    .map(|(chore, period)| (start, chore, period));
    let mut ended = 0;
    while start.elapsed() < span {
        let (due, chore, period) = chores.iter_mut().min_by_key(|(due, ..)| *due).expect("a chore");
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        *due += *period;
        match chore {
            Chore::EndAPod => {
                world.end_a_pod();
                ended += 1;
            }
            Chore::ReportANode => world.report_a_node(),
            Chore::ReplaceANode => world.replace_a_node(),
            Chore::TopUp => world.top_up(backlog),
        }
    }
    ended
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

fn resident_mebibytes(scheduler: &Process) -> u64 {
    process::mebibytes(scheduler.id(), "VmRSS").expect("it runs")
}
