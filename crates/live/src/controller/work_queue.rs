//! When each piece of work is next due. No piece runs twice at once, and changes that come close together share a turn.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use crate::api::ApiError;

/// Between two turns of one piece of work, so that a thousand pods starting are not a thousand status writes.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
/// Clocks are set and machines sleep, so a far deadline is looked at again.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// What a turn asks for, should nothing change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    Idle,
    In(Duration),
    /// After a pause that grows with each failure in a row.
    Retry,
}

impl Next {
    pub fn after(outcome: Result<(), ApiError>) -> Self {
        outcome.map_or_else(|error| Self::failed(&error), |()| Self::Idle)
    }

    pub fn failed(error: &ApiError) -> Self {
        // These only mean that a watch has yet to tell of a change.
        if !matches!(error.code(), Some(404 | 409)) {
            tracing::warn!(%error, "a controller's request failed; it will be tried again");
        }
        Self::Retry
    }
}

pub(super) struct WorkQueue<W> {
    entries: BTreeMap<W, Entry>,
    line: BTreeSet<(Instant, W)>,
    suspended: BTreeSet<W>,
}

#[derive(Default)]
struct Entry {
    state: State,
    failures: u32,
}

#[derive(Clone, Copy)]
enum State {
    Waiting { due: Instant, not_before: Instant },
    Running { is_dirty: bool },
}

impl Default for State {
    fn default() -> Self {
        Self::Running { is_dirty: false }
    }
}

impl<W> Default for WorkQueue<W> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), line: BTreeSet::new(), suspended: BTreeSet::new() }
    }
}

impl<W: Clone + Ord> WorkQueue<W> {
    /// Something that the work depends on has changed.
    pub fn enqueue(&mut self, work: W) {
        let now = Instant::now();
        match self.entries.get_mut(&work).map(|entry| &mut entry.state) {
            Some(State::Running { is_dirty }) => *is_dirty = true,
            Some(&mut State::Waiting { due, not_before }) => {
                self.line.remove(&(due, work.clone()));
                self.schedule(work, due.min(not_before.max(now)), not_before);
            }
            None => self.schedule(work, now, now),
        }
    }

    /// The caller must [`Self::finish`] or [`Self::suspend`] it.
    pub fn take_due(&mut self) -> Option<W> {
        if self.earliest()? > Instant::now() {
            return None;
        }
        let (_, work) = self.line.pop_first()?;
        self.entries.entry(work.clone()).or_default().state = State::default();
        Some(work)
    }

    pub fn earliest(&self) -> Option<Instant> {
        self.line.first().map(|(due, _)| *due)
    }

    pub fn finish(&mut self, work: W, next: Next) {
        let Some(entry) = self.entries.get_mut(&work) else { return };
        entry.failures = if next == Next::Retry { entry.failures.saturating_add(1) } else { 0 };
        let pause = match next {
            _ if matches!(entry.state, State::Running { is_dirty: true }) => SHORTEST_INTERVAL,
            Next::In(pause) => pause.clamp(SHORTEST_INTERVAL, LONGEST_WAIT),
            Next::Retry => LONGEST_BACKOFF.min(SHORTEST_INTERVAL * (1 << entry.failures.min(10))),
            Next::Idle => {
                self.entries.remove(&work);
                return;
            }
        };
        let now = Instant::now();
        self.schedule(work, now + pause, now + SHORTEST_INTERVAL);
    }

    /// Puts it off until [`Self::resume`].
    pub fn suspend(&mut self, work: W) {
        self.entries.remove(&work);
        self.suspended.insert(work);
    }

    pub fn resume(&mut self) {
        for work in std::mem::take(&mut self.suspended) {
            self.enqueue(work);
        }
    }

    fn schedule(&mut self, work: W, due: Instant, not_before: Instant) {
        self.entries.entry(work.clone()).or_default().state = State::Waiting { due, not_before };
        self.line.insert((due, work));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_is_enqueued_while_it_runs_gets_one_more_turn_afterwards() {
        let mut work_queue = WorkQueue::default();
        work_queue.enqueue("a");
        work_queue.enqueue("a");
        assert_eq!(work_queue.take_due(), Some("a"));
        work_queue.enqueue("a");
        assert_eq!(work_queue.earliest(), None);
        work_queue.finish("a", Next::Idle);
        assert_eq!(work_queue.line.len(), 1);
    }

    #[test]
    fn idle_work_is_forgotten() {
        let mut work_queue = WorkQueue::default();
        work_queue.enqueue("a");
        work_queue.take_due();
        work_queue.finish("a", Next::Idle);
        assert!(work_queue.entries.is_empty() && work_queue.line.is_empty());
    }

    #[test]
    fn a_change_cuts_a_long_wait_short() {
        let mut work_queue = WorkQueue::default();
        work_queue.enqueue("a");
        work_queue.take_due();
        work_queue.finish("a", Next::In(Duration::MAX));
        let far = work_queue.earliest();
        work_queue.enqueue("a");
        assert!(work_queue.earliest() < far);
        assert_eq!(work_queue.line.len(), 1);
    }
}
