use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use berth_engine::model::Key;
use foldhash::HashSet;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::api::{ApiError, Client};
use crate::clock;

/// How many writes are kept ready for each that may be in flight, so that they go on through a long cycle.
const READY_FOR_EACH_IN_FLIGHT: usize = 16;

/// What a write would tell.
#[derive(Clone, Copy)]
pub(super) enum Urgency {
    /// The object says nothing yet, and an autoscaler or an operator waits for it to.
    First,
    Refresh,
}

impl Urgency {
    const ALL: [Self; 2] = [Self::First, Self::Refresh];

    /// How long it gives way to a burst of binds.
    fn longest_yield(self) -> Duration {
        match self {
            Self::First => Duration::from_secs(2),
            Self::Refresh => Duration::from_secs(10),
        }
    }
}

/// What the statuses may take of the scheduler's thread and of the API server, between two cycles.
#[derive(Clone, Copy)]
pub(in crate::scheduler) struct Allowance {
    /// For working out what to say, for each kind of object.
    pub time: Duration,
    /// Binds or evictions are waiting for the server, so only what has given way for long enough is written.
    pub gives_way: bool,
}

/// The objects whose status may be out of date, each once: by urgency, and then oldest first.
pub(super) struct Backlog {
    client: Client,
    /// How long a mark waits, so that a burst of changes makes one write.
    delay: Duration,
    is_started: bool,
    /// One for each [`Urgency`], with the time at which each object is due.
    lines: [VecDeque<(Instant, Key)>; 2],
    marked: HashSet<Key>,
    being_written: HashSet<Key>,
    /// Each ends with the object, and with its urgency if it is to be tried again.
    writes: JoinSet<(Key, Option<Urgency>)>,
    most_writes: usize,
    slots: Arc<Semaphore>,
}

/// One go at a backlog.
pub(super) struct Round {
    start: Instant,
    allowance: Allowance,
}

impl Backlog {
    pub fn new(client: Client, delay: Duration, writes_in_flight: usize) -> Self {
        Self {
            client,
            delay,
            is_started: false,
            lines: Default::default(),
            marked: HashSet::default(),
            being_written: HashSet::default(),
            writes: JoinSet::new(),
            most_writes: writes_in_flight * READY_FOR_EACH_IN_FLIGHT,
            slots: Arc::new(Semaphore::new(writes_in_flight)),
        }
    }

    pub fn start(&mut self) {
        self.is_started = true;
    }

    pub fn mark(&mut self, key: Key, urgency: Urgency) {
        if self.is_started && self.marked.insert(key.clone()) {
            self.lines[urgency as usize].push_back((clock::next_tick(Instant::now() + self.delay), key));
        }
    }

    /// Takes note of the writes that have ended.
    pub fn begin_round(&mut self, allowance: Allowance) -> Round {
        while let Some(Ok((key, again))) = self.writes.try_join_next() {
            self.being_written.remove(&key);
            if let Some(urgency) = again {
                self.mark(key, urgency);
            }
        }
        Round { start: Instant::now(), allowance }
    }

    /// The next object to look at, if one is due and the round has time and room for its write.
    pub fn next(&mut self, round: &Round) -> Option<(Key, Urgency)> {
        while self.writes.len() < self.most_writes {
            let is_due = |&urgency: &Urgency| {
                self.due_in_line(urgency, round.allowance.gives_way).is_some_and(|due| due <= round.start)
            };
            let urgency = Urgency::ALL.into_iter().find(is_due)?;
            if round.start.elapsed() > round.allowance.time {
                break;
            }
            let (_, key) = self.lines[urgency as usize].pop_front()?;
            self.marked.remove(&key);
            if !self.being_written.contains(&key) {
                return Some((key, urgency));
            }
            self.mark(key, urgency);
        }
        None
    }

    fn due_in_line(&self, urgency: Urgency, gives_way: bool) -> Option<Instant> {
        let &(due, _) = self.lines[urgency as usize].front()?;
        Some(if gives_way { due + urgency.longest_yield() } else { due })
    }

    /// When to have the next round, at the latest. The end of a write wakes nobody: it is noted at a tick.
    pub fn next_due(&self, gives_way: bool) -> Option<Instant> {
        let tick = (!self.writes.is_empty()).then(|| clock::next_tick(Instant::now()));
        if self.writes.len() >= self.most_writes {
            return tick;
        }
        Urgency::ALL.into_iter().filter_map(|urgency| self.due_in_line(urgency, gives_way)).chain(tick).min()
    }

    /// Starts a write. If the object has changed meanwhile or the server is busy, it is marked again.
    pub fn write<F>(&mut self, key: Key, urgency: Urgency, write: impl FnOnce(Client) -> F)
    where
        F: Future<Output = Result<(), ApiError>> + Send + 'static,
    {
        let (slots, write) = (self.slots.clone(), write(self.client.clone()));
        self.being_written.insert(key.clone());
        self.writes.spawn(async move {
            // It is kept through a pause too, so that a server in trouble gets fewer requests.
            let _slot = slots.acquire().await;
            let Err(error) = write.await else { return (key, None) };
            // A server that is starting denies everything until it has read the roles.
            let is_denied = error.code() == Some(403) && error.to_string().contains("cannot patch resource");
            if is_denied {
                tracing::warn!(object = %key, %error, "cannot write a status, and will try again");
                sleep(error.pause(6)).await;
            } else if error.is_transient() {
                sleep(error.pause(3)).await;
            } else if !matches!(error.code(), Some(404 | 409)) {
                tracing::warn!(object = %key, %error, "cannot write a status");
            }
            let may_succeed_later = is_denied || error.is_transient() || error.code() == Some(409);
            (key, may_succeed_later.then_some(urgency))
        });
    }
}
