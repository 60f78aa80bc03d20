use std::io;

use super::grid::Column::{Left, Right};
use super::grid::{Cell, Grid};
use super::jobs::Rosters;
use super::page::{BAD, DOUBTFUL, FAINT, GOOD, PLAIN, Page, STRONG};
use super::plan::tally;
use super::words::{count, number};
use crate::report::{BrokenGang, Difference, Drained, Fate, Plan, Totals};

const MOST_GANGS: usize = 20;

impl Page<'_> {
    /// `change` is the flags that made it.
    pub fn difference(
        &mut self,
        change: &str,
        plan: &Plan,
        found: &Difference,
        rosters: Rosters<'_>,
    ) -> io::Result<()> {
        self.heading(PLAIN, &format!("What changes with {change}"))?;
        let lists = [found.starts.len(), found.elsewhere.len(), found.evictions.len(), found.spared.len()];
        let drained = |fate| found.drained.iter().filter(|each| each.fate == fate).collect::<Vec<_>>();
        let staying = drained(Fate::Stays).len();
        let waits = [found.pending.len(), found.groups.admitted_groups.len(), found.groups.pending_groups.len()];
        if lists == [0; 4] && waits == [0; 3] && found.drained.len() == staying {
            self.paragraph(2, PLAIN, "No pod fares differently.")?;
        }
        if staying > 0 {
            self.paragraph(
                2,
                FAINT,
                &format!("DaemonSet and static pods stay on drained nodes: {}.", number(staying)),
            )?;
        }
        if self.section(GOOD, "Now placed", found.starts.len())? {
            self.placements(&found.starts, rosters)?;
        }
        self.empty_groups(GOOD, "Now admitted", &found.groups.admitted_groups)?;
        if self.section(PLAIN, "Placed on other nodes", found.elsewhere.len())? {
            self.placements(&found.elsewhere, rosters)?;
        }
        if self.section(GOOD, "No longer evicted", found.spared.len())? {
            self.pods_on_nodes("NODES", &found.spared, rosters, |each| (&each.pod, &each.node))?;
        }
        for (fate, style, title, column) in [
            (Fate::Moves, PLAIN, "Drained and placed again", "TO"),
            (Fate::OtherScheduler, DOUBTFUL, "Drained and left to another scheduler, so not counted", "FROM"),
            (Fate::Lost, BAD, "Drained and lost, with no controller to recreate them", "FROM"),
        ] {
            let pods = drained(fate);
            if self.section(style, title, pods.len())? {
                self.pods_on_nodes(column, pods, rosters, |it: &Drained| {
                    (&it.pod, it.to.as_ref().unwrap_or(&it.node))
                })?;
            }
        }
        if self.section(BAD, "Now evicted", found.evictions.len())? {
            self.evictions(&found.evictions, rosters)?;
        }
        if self.section(DOUBTFUL, "Now with nowhere to go", found.pending.len())? {
            self.pending(&found.pending, rosters)?;
        }
        self.empty_groups(DOUBTFUL, "Now pending", &found.groups.pending_groups)?;
        self.broken_gangs(&found.broken_gangs)?;
        self.queues_compared("Queues, before → after", &found.before.queues, &found.after.queues)?;
        self.totals(&found.before, &found.after)?;
        self.skipped(&plan.skipped)?;
        self.heading(PLAIN, &format!("Plan for {}: {}.", count(plan.stats.nodes, "node"), tally(plan)))
    }

    fn broken_gangs(&mut self, gangs: &[BrokenGang]) -> io::Result<()> {
        if gangs.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(gangs, MOST_GANGS);
        let mut grid = Grid::new([Left("JOB"), Right("MINIMUM"), Right("KEPT"), Left("AFTERWARDS")]);
        for gang in shown {
            let (style, end) = if gang.recovers { (DOUBTFUL, "whole again") } else { (BAD, "short of its minimum") };
            let cells = [Cell::plain(&gang.job.0), Cell::plain(gang.minimum), Cell::plain(gang.kept)];
            grid.row(cells.into_iter().chain([Cell::styled(style, end)]), None);
        }
        self.heading(BAD, &format!("Running gangs that break ({})", number(gangs.len())))?;
        grid.print(self)?;
        self.left_out(rest.len(), "gangs")
    }

    fn totals(&mut self, before: &Totals, after: &Totals) -> io::Result<()> {
        let mut grid = Grid::new([Left(""), Right("BEFORE"), Right("AFTER")]);
        let mut row = |title: &str, figure: fn(&Totals) -> usize| {
            let (old, new) = (figure(before), figure(after));
            let style = if old == new { PLAIN } else { STRONG };
            grid.row([Cell::plain(title), Cell::plain(number(old)), Cell::styled(style, number(new))], None);
        };
        row("Pods placed", |totals| totals.placements);
        row("Pods evicted", |totals| totals.evictions);
        row("Pods pending", |totals| totals.pending);
        if before.pending_groups > 0 || after.pending_groups > 0 {
            row("Jobs pending with no pods", |totals| totals.pending_groups);
        }
        row("Nodes not cordoned", |totals| totals.open_nodes);
        row("Whole free nodes", |totals| totals.free_nodes);
        if before.idle_gpus > 0 || after.idle_gpus > 0 {
            row("Idle GPUs", |totals| usize::try_from(totals.idle_gpus).unwrap_or(usize::MAX));
            row("Stranded GPUs", |totals| usize::try_from(totals.stranded_gpus).unwrap_or(usize::MAX));
        }
        self.heading(PLAIN, "Cluster")?;
        grid.print(self)
    }
}
