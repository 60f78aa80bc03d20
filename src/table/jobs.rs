//! Pods, summed up by job.

use std::cmp::Reverse;
use std::hash::Hash;
use std::io;

use anstyle::Style;
use berth_engine::model::{GroupKey, GroupKind, Key, Name};
use foldhash::HashMap;

use super::grid::Column::{Left, Right};
use super::grid::{Cell, Grid};
use super::page::{BAD, DOUBTFUL, Page, width};
use super::words::{count, number};
use crate::report::{Eviction, Pending, Placement, Roster};

const MOST_ROWS: usize = 20;
/// Rows that have a sentence below them.
const MOST_NOTED_ROWS: usize = 6;

/// The pods of one job that have something in common.
struct Row<'a, T> {
    job: String,
    queue: &'a str,
    items: Vec<&'a T>,
}

/// Where to look pods up, the first that knows one standing.
pub type Rosters<'a> = &'a [&'a Roster];

/// One row for each job and `kind`, in the order of their first pods. Lone pods that differ only by a final number
/// share a row.
fn rows<'a, T, K: Hash + Eq>(
    items: impl IntoIterator<Item = &'a T>,
    rosters: Rosters<'a>,
    describe: impl Fn(&'a T) -> (&'a Key, K),
) -> Vec<Row<'a, T>> {
    let mut rows: Vec<Row<'a, T>> = Vec::new();
    let mut places: HashMap<(Result<&GroupKey, &str>, &str, K), usize> = HashMap::default();
    for item in items {
        let (pod, kind) = describe(item);
        let entry = rosters.iter().find_map(|roster| roster.get(pod));
        let queue = entry.map_or("", |entry| &entry.queue);
        let stem = pod.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = if stem.ends_with('/') { pod.as_str() } else { stem };
        let job = entry.map(|entry| &entry.job).filter(|job| job.kind != GroupKind::Pod).ok_or(stem);
        let at = *places.entry((job, queue, kind)).or_insert_with(|| {
            rows.push(Row { job: job.map_or_else(|_| pod.to_string(), GroupKey::to_string), queue, items: Vec::new() });
            rows.len() - 1
        });
        rows[at].items.push(item);
        if job.is_err() && rows[at].items.len() == 2 {
            rows[at].job = format!("{stem}*");
        }
    }
    rows
}

impl<T> Row<'_, T> {
    fn cells(&self, rest: impl IntoIterator<Item = Cell>) -> impl Iterator<Item = Cell> {
        let queue = if self.queue.is_empty() { "-" } else { self.queue };
        [Cell::plain(&self.job), Cell::plain(queue), Cell::plain(number(self.items.len()))].into_iter().chain(rest)
    }
}

fn grid<'a>(rest: &[&'a str]) -> Grid<'a> {
    Grid::new([Left("JOB"), Left("QUEUE"), Right("PODS")].into_iter().chain(rest.iter().map(|title| Left(title))))
}

impl Page<'_> {
    pub(super) fn placements(&mut self, placements: &[Placement], rosters: Rosters<'_>) -> io::Result<()> {
        self.pods_on_nodes("NODES", placements, rosters, |each| (&each.pod, &each.node))
    }

    pub(super) fn pods_on_nodes<'a, T: 'a>(
        &mut self,
        title: &str,
        items: impl IntoIterator<Item = &'a T>,
        rosters: Rosters<'a>,
        place: impl Fn(&'a T) -> (&'a Key, &'a Name),
    ) -> io::Result<()> {
        let rows = rows(items, rosters, |item| (place(item).0, ()));
        let (shown, rest) = self.split(&rows, MOST_ROWS);
        let mut grid = grid(&[title]);
        for row in shown {
            grid.row(row.cells([Cell::plain(self.node_list(row.items.iter().map(|item| place(item).1)))]), None);
        }
        grid.print(self)?;
        self.jobs_left_out(rest)
    }

    pub(super) fn evictions(&mut self, evictions: &[Eviction], rosters: Rosters<'_>) -> io::Result<()> {
        let rows = rows(evictions, rosters, |each| (&each.pod, each.reason));
        let (shown, rest) = self.split(&rows, MOST_NOTED_ROWS);
        let mut grid = grid(&["REASON", "NODES"]);
        for row in shown {
            let first = row.items[0];
            let nodes = self.node_list(row.items.iter().map(|each| &each.node));
            let note = format!("{}: {}", first.pod.name(), first.message);
            grid.row(row.cells([Cell::styled(BAD, first.reason.as_str()), Cell::plain(nodes)]), Some(note));
        }
        grid.print(self)?;
        self.jobs_left_out(rest)
    }

    /// Each reason gets its rows, so that a common one cannot crowd a rare one out.
    pub(super) fn pending(&mut self, pending: &[Pending], rosters: Rosters<'_>) -> io::Result<()> {
        let mut rows = rows(pending, rosters, |each| (&each.pod, each.cause.reason));
        rows.sort_by_key(|row| (row.items[0].cause.reason, Reverse(row.items.len())));
        let mut grid = grid(&["REASON"]);
        let mut left_out = Vec::new();
        for alike in rows.chunk_by(|a, b| a.items[0].cause.reason == b.items[0].cause.reason) {
            let (shown, rest) = self.split(alike, MOST_NOTED_ROWS);
            left_out.push(rest);
            let messages: Vec<_> = shown.iter().map(|row| row.items[0].cause.message.0.to_string()).collect();
            for (at, (row, message)) in shown.iter().zip(&messages).enumerate() {
                // Rows that have the same sentence share it, below the last of them.
                let note = (messages.get(at + 1) != Some(message)).then(|| message.clone());
                grid.row(row.cells([Cell::styled(DOUBTFUL, row.items[0].cause.reason.as_str())]), note);
            }
        }
        grid.print(self)?;
        for rest in left_out {
            let Some(first) = rest.first() else { continue };
            let pods = count(rest.iter().map(|row| row.items.len()).sum(), "pod");
            self.left_out(rest.len(), &format!("jobs with {pods} for {}", first.items[0].cause.reason.as_str()))?;
        }
        Ok(())
    }

    /// A heading that counts pods, unless there are none.
    pub(super) fn section(&mut self, style: Style, title: &str, pods: usize) -> io::Result<bool> {
        if pods > 0 {
            self.heading(style, &format!("{title} ({})", count(pods, "pod")))?;
        }
        Ok(pods > 0)
    }

    fn jobs_left_out<T>(&mut self, rows: &[Row<'_, T>]) -> io::Result<()> {
        self.left_out(rows.len(), &format!("jobs with {}", count(rows.iter().map(|row| row.items.len()).sum(), "pod")))
    }

    /// `n1 (3), n2 and 40 more`, those with the most pods first, or just `42 nodes` where names are long.
    pub(super) fn node_list<'a>(&self, nodes: impl Iterator<Item = &'a Name>) -> String {
        const ROOM: usize = 36;
        let mut pods: HashMap<&Name, usize> = HashMap::default();
        nodes.for_each(|node| *pods.entry(node).or_default() += 1);
        let mut pods = Vec::from_iter(pods);
        pods.sort_unstable_by_key(|&(node, pods)| (Reverse(pods), node));
        if let [(only, _)] = pods[..] {
            return only.to_string();
        }
        let listing = |shown: usize| {
            let entry =
                |&(node, here): &(&Name, usize)| if here == 1 { node.to_string() } else { format!("{node} ({here})") };
            let list = pods[..shown].iter().map(entry).collect::<Vec<_>>().join(", ");
            if shown == pods.len() { list } else { format!("{list} and {} more", number(pods.len() - shown)) }
        };
        if self.wide || pods.is_empty() {
            return listing(pods.len());
        }
        let mut longest_first = (1..=pods.len().min(ROOM)).rev().map(listing);
        longest_first.find(|list| width(list) <= ROOM).unwrap_or_else(|| count(pods.len(), "node"))
    }
}
