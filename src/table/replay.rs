//! A replay, with a column for each outcome.

use std::io;

use berth_engine::model::Name;
use berth_objects::format_time;

use super::grid::Column::{Left, Right};
use super::grid::{Cell, Grid};
use super::page::{DOUBTFUL, FAINT, PLAIN, Page};
use super::words::{count, length_of_time, number};
use crate::report::Number;
use crate::report::replay::{Comparison, Hours, NeverStarted, Summary, Used, Waits, WaitsOf};

const ROWS: usize = 10;
const CHART_WIDTH: usize = 60;
const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The outcomes, each with its title, the main one last.
struct Outcomes<'a> {
    all: Vec<(&'static str, &'a Summary)>,
    /// Any job asks for GPUs. If none does, the figures are of CPU.
    has_gpus: bool,
}

impl Page<'_> {
    pub fn replay(&mut self, comparison: &Comparison) -> io::Result<()> {
        let Comparison { change, period, berth, baseline, actual } = comparison;
        if berth.jobs.total == 0 {
            return self.heading(PLAIN, "Nothing to replay: the input has no pod for Berth.");
        }
        let others = [("ACTUAL", actual), ("BERTH", baseline)];
        let others = others.into_iter().filter_map(|(title, other)| Some((title, &other.as_ref()?.summary)));
        let all: Vec<_> = others.chain([(if baseline.is_some() { "CHANGED" } else { "BERTH" }, berth)]).collect();
        let has_gpus = all.iter().any(|(_, summary)| summary.usage.all.gpu_hours.0 > 0.0);
        let outcomes = Outcomes { all, has_gpus };

        let (start, end) = (format_time(period.start), format_time(period.end));
        self.heading(PLAIN, &format!("Replay of {}, from {start} to {end}", count(berth.jobs.total, "job")))?;
        if let Some(change) = change.as_ref().filter(|_| baseline.is_some()) {
            self.paragraph(2, FAINT, &format!("CHANGED is Berth with {change}"))?;
        }
        self.replay_totals(&outcomes)?;
        for (other, than) in [(actual, "than they really did"), (baseline, "than without the change")] {
            let Some(starts) = other.as_ref().map(|other| &other.starts) else { continue };
            let sooner = count(starts.sooner, "job");
            let verb = if starts.sooner == 1 { "starts" } else { "start" };
            let [later, same] = [starts.later, starts.same].map(number);
            let text = format!("{sooner} {verb} sooner {than}, {later} later, and {same} at the same time.");
            self.paragraph(2, PLAIN, &text)?;
        }
        if berth.jobs.never_ending > 0 {
            let jobs = count(berth.jobs.never_ending, "job");
            self.paragraph(2, FAINT, &format!("No end is known for {jobs}, whose use counts up to the last event."))?;
        }
        self.charts(&outcomes)?;
        self.waits("queue", &outcomes, |summary| &summary.waits.by_queue)?;
        self.waits("size", &outcomes, |summary| &summary.waits.by_size)?;
        self.usage("queue", &outcomes, |summary| &summary.usage.by_queue)?;
        self.usage("namespace", &outcomes, |summary| &summary.usage.by_namespace)?;
        self.usage("user", &outcomes, |summary| &summary.usage.by_user)?;
        self.never_started(&berth.never_started)
    }

    fn replay_totals(&mut self, outcomes: &Outcomes<'_>) -> io::Result<()> {
        let mut grid = Grid::new([Left("")].into_iter().chain(outcomes.all.iter().map(|&(title, _)| Right(title))));
        let mut row = |name: &str, cell: &dyn Fn(&Summary) -> String| {
            let figures = outcomes.all.iter().map(|(_, summary)| Cell::plain(cell(summary)));
            grid.row([Cell::plain(name)].into_iter().chain(figures), None);
        };
        let unit = outcomes.unit();
        row("Jobs started", &|it| number(it.jobs.started));
        row("Jobs never started", &|it| number(it.never_started.len()));
        row("Mean wait", &|it| wait(it.waits.all.mean_seconds));
        row("Median wait", &|it| wait(it.waits.all.median_seconds));
        row("95th percentile", &|it| wait(it.waits.all.p95_seconds));
        row("Longest wait", &|it| wait(it.waits.all.max_seconds));
        row(&format!("{unit}-hours"), &|it| figure(outcomes.hours(it.usage.all)));
        row(&format!("{unit} use"), &|it| percent(outcomes.hours(it.usage.all), outcomes.hours(it.usage.capacity)));
        row("Pods evicted", &|it| number(it.evicted.pods));
        row(&format!("{unit}-hours lost to that"), &|it| figure(outcomes.hours(it.evicted.lost)));
        grid.print(self)
    }

    fn charts(&mut self, outcomes: &Outcomes<'_>) -> io::Result<()> {
        let series = outcomes.all.iter().map(|&(title, summary)| (title, &summary.over_time));
        let uses = series.clone().map(|(title, it)| (title, if outcomes.has_gpus { &it.gpus } else { &it.cpu }));
        let capacity = uses.clone().flat_map(|(_, it)| &it.capacity).fold(0.0, |most, step| step.0.max(most));
        let title = if outcomes.has_gpus { "GPUs in use" } else { "Cores in use" };
        self.chart(title, uses.map(|(title, it)| (title, &it.used[..])).collect(), capacity)?;
        self.chart("Jobs waiting", series.map(|(title, it)| (title, &it.waiting_jobs[..])).collect(), 0.0)
    }

    /// The lines share one scale, which reaches at least `least_top`.
    fn chart(&mut self, title: &str, lines: Vec<(&str, &[Number])>, least_top: f64) -> io::Result<()> {
        let steps_per_bar = lines.iter().map(|(_, steps)| steps.len()).max().unwrap_or(0).div_ceil(CHART_WIDTH).max(1);
        let mean = |steps: &[Number]| steps.iter().map(|step| step.0).sum::<f64>() / steps.len() as f64;
        let means = |steps: &[Number]| Vec::from_iter(steps.chunks(steps_per_bar).map(mean));
        let highest = lines.iter().flat_map(|(_, steps)| means(steps)).fold(0.0, f64::max);
        if highest == 0.0 {
            return Ok(());
        }
        let top = highest.max(least_top);
        self.heading(PLAIN, &format!("{title}, from 0 to {}", figure(top)))?;
        let bar = |value: f64| BARS[((value / top * 8.0).round() as usize).clamp(usize::from(value > 0.0), 8)];
        for (outcome, steps) in lines {
            writeln!(
                self.out,
                "  {FAINT}{outcome:7}{FAINT:#}  {}",
                String::from_iter(means(steps).into_iter().map(bar))
            )?;
        }
        Ok(())
    }

    fn waits(&mut self, by: &str, outcomes: &Outcomes<'_>, rows_of: fn(&Summary) -> &Vec<WaitsOf>) -> io::Result<()> {
        let mut names = outcomes.names(|summary| rows_of(summary).iter().map(|row| &row.name).collect());
        if by == "queue" {
            let jobs = |name: &Name| outcomes.main().and_then(|it| rows_of(it).iter().find(|row| row.name == *name));
            names.sort_by_cached_key(|name| std::cmp::Reverse(jobs(name).map(|row| row.waits.jobs)));
        }
        if names.len() < 2 {
            return Ok(());
        }
        let (shown, rest) = self.split(&names, if by == "queue" { ROWS } else { names.len() });
        self.heading(PLAIN, &format!("Waits by {by}"))?;
        let (title, is_single) = (by.to_uppercase(), outcomes.all.len() == 1);
        let figures = [Right("STARTED"), Right("MEAN"), Right("MEDIAN"), Right("95TH")];
        let mut grid = Grid::new([Left(&title)].into_iter().chain((!is_single).then_some(Left(""))).chain(figures));
        for &name in shown {
            for (at, (outcome, summary)) in outcomes.all.iter().enumerate() {
                let row = rows_of(summary).iter().find(|row| row.name == *name);
                let waits = row.map_or_else(|| Waits::of(Vec::new()), |row| row.waits);
                let times = [waits.mean_seconds, waits.median_seconds, waits.p95_seconds].map(wait);
                let cells = [Cell::plain(if at == 0 { or_none(name) } else { "" })].into_iter();
                let cells = cells.chain((!is_single).then(|| Cell::styled(FAINT, outcome)));
                grid.row(cells.chain([Cell::plain(number(waits.jobs))]).chain(times.map(Cell::plain)), None);
            }
        }
        grid.print(self)?;
        self.left_out(rest.len(), "queues")
    }

    fn usage(&mut self, by: &str, outcomes: &Outcomes<'_>, rows_of: fn(&Summary) -> &Vec<Used>) -> io::Result<()> {
        let names = outcomes.names(|summary| rows_of(summary).iter().map(|row| &row.name).collect());
        if names.len() < 2 {
            return Ok(());
        }
        let (shown, rest) = self.split(&names, ROWS);
        self.heading(PLAIN, &format!("{}-hours by {by}", outcomes.unit()))?;
        let title = by.to_uppercase();
        let columns = outcomes.all.iter().flat_map(|&(title, _)| [Right(title), Right("")]);
        let mut grid = Grid::new([Left(&title)].into_iter().chain(columns));
        for &name in shown {
            let cells = outcomes.all.iter().flat_map(|(_, summary)| {
                let row = rows_of(summary).iter().find(|row| row.name == *name);
                let used = row.map_or(0.0, |row| outcomes.hours(row.hours));
                [Cell::plain(figure(used)), Cell::styled(FAINT, percent(used, outcomes.hours(summary.usage.all)))]
            });
            grid.row([Cell::plain(or_none(name))].into_iter().chain(cells), None);
        }
        grid.print(self)?;
        self.left_out(rest.len(), &format!("{by}s"))
    }

    fn never_started(&mut self, jobs: &[NeverStarted]) -> io::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(jobs, ROWS);
        self.heading(DOUBTFUL, &format!("Never started ({})", count(jobs.len(), "job")))?;
        let mut grid = Grid::new([Left("JOB"), Left("QUEUE"), Left("SUBMITTED"), Right("PODS"), Left("REASON")]);
        for job in shown {
            let (name, submitted) = (job.job.to_string(), format_time(job.submitted));
            let cells = [&name, job.queue.as_str(), &submitted, &job.pods.to_string(), job.reason.unwrap_or_default()];
            grid.row(cells.map(Cell::plain), Some(job.message.clone()));
        }
        grid.print(self)?;
        self.left_out(rest.len(), "jobs")
    }
}

impl<'a> Outcomes<'a> {
    fn main(&self) -> Option<&'a Summary> {
        self.all.last().map(|&(_, summary)| summary)
    }

    fn unit(&self) -> &'static str {
        if self.has_gpus { "GPU" } else { "CPU" }
    }

    fn hours(&self, hours: Hours) -> f64 {
        if self.has_gpus { hours.gpu_hours.0 } else { hours.cpu_hours.0 }
    }

    /// The main outcome's rows, and then those that only the others have.
    fn names(&self, of: impl Fn(&'a Summary) -> Vec<&'a Name>) -> Vec<&'a Name> {
        let mut seen = foldhash::HashSet::default();
        self.all.iter().rev().flat_map(|&(_, summary)| of(summary)).filter(|&name| seen.insert(name)).collect()
    }
}

fn or_none(name: &str) -> &str {
    if name.is_empty() { "(none)" } else { name }
}

fn wait(seconds: Option<Number>) -> String {
    seconds.map_or("-".into(), |seconds| length_of_time(seconds.0))
}

/// To a tenth, where it is small.
fn figure(value: f64) -> String {
    if value < 100.0 { ((value * 10.0).round() / 10.0).to_string() } else { number(value.round() as usize) }
}

fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.0}%", 100.0 * part / whole) } else { "-".into() }
}
