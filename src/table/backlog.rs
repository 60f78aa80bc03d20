//! Groups that have no pods yet, and workloads that were skipped.

use std::io;

use anstyle::Style;
use berth_engine::model::Resources;

use super::grid::Column::Left;
use super::grid::{Cell, Grid};
use super::page::{BAD, DOUBTFUL, GOOD, Page};
use super::words::{amounts, count};
use crate::report::{EmptyGroup, NodesNeeded, Skipped};

const MOST_ROWS: usize = 6;

impl Page<'_> {
    pub(super) fn empty_groups(&mut self, style: Style, title: &str, groups: &[EmptyGroup]) -> io::Result<()> {
        if groups.is_empty() {
            return Ok(());
        }
        let mut sum = Resources::default();
        groups.iter().for_each(|group| sum.add(&group.min_resources.0, 1));
        let needs = if sum.is_empty() { String::new() } else { format!(": {}", amounts(&sum)) };
        self.heading(style, &format!("{title} ({} with no pods yet{needs})", count(groups.len(), "job")))?;

        let (shown, rest) = self.split(groups, MOST_ROWS);
        let reason = groups[0].cause.as_ref().map(|_| Left("REASON"));
        let mut grid = Grid::new([Left("JOB"), Left("QUEUE"), Left("NEEDS")].into_iter().chain(reason));
        let message = |group: &EmptyGroup| group.cause.as_ref().map(|cause| cause.message.0.to_string());
        for (at, group) in shown.iter().enumerate() {
            let queue = group.queue.as_deref().unwrap_or("-");
            let cells = [Cell::plain(&group.job.0), Cell::plain(queue), Cell::plain(amounts(&group.min_resources.0))];
            let reason = group.cause.as_ref().map(|cause| Cell::styled(DOUBTFUL, cause.reason.as_str()));
            // Rows that have the same sentence share it, below the last of them.
            let note = message(group).filter(|own| shown.get(at + 1).and_then(message).as_ref() != Some(own));
            grid.row(cells.into_iter().chain(reason), note);
        }
        grid.print(self)?;
        self.left_out(rest.len(), "jobs")
    }

    pub fn nodes_needed(&mut self, needed: &NodesNeeded) -> io::Result<()> {
        let (like, nodes) = (&needed.like, count(needed.count as usize, "more node"));
        match (needed.count, needed.clears_backlog) {
            (0, true) => self.heading(GOOD, "There is no backlog, so no node is needed."),
            (_, true) => self.heading(GOOD, &format!("{nodes} like {like} would clear the backlog.")),
            (0, false) => self.heading(DOUBTFUL, &format!("No number of nodes like {like} would cut the backlog.")),
            (_, false) => self.heading(
                DOUBTFUL,
                &format!("{nodes} like {like} would cut the backlog. More would not help the rest."),
            ),
        }
    }

    /// Only the new ones, since the pods of the others are likely in the input.
    pub(super) fn skipped(&mut self, skipped: &[Skipped]) -> io::Result<()> {
        let new: Vec<_> = skipped.iter().filter(|workload| !workload.stored).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.heading(BAD, &format!("Not in this plan ({})", count(new.len(), "workload")))?;
        let (shown, rest) = self.split(&new, MOST_ROWS);
        for Skipped { kind, name, message, .. } in shown {
            self.bullet(&format!("{kind} {name}: {message}"))?;
        }
        self.left_out(rest.len(), "workloads")
    }
}
