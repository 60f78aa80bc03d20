use std::collections::VecDeque;
use std::time::Duration;

use berth_engine::model::Key;
use foldhash::HashSet;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::api::{ApiError, Client};
use crate::clock;

const WRITES_IN_FLIGHT: usize = 4;
/// How long a write gives way to binds.
const LONGEST_YIELD: Duration = Duration::from_secs(1);
/// How many marked objects are looked at between two cycles.
const MOST_AT_ONCE: usize = 256;

/// The objects whose status may be out of date, each once, oldest first.
pub(super) struct Backlog {
    client: Client,
    /// How long a mark waits, so that a burst of changes makes one write.
    delay: Duration,
    is_started: bool,
    order: VecDeque<(Instant, Key)>,
    marked: HashSet<Key>,
    being_written: HashSet<Key>,
    /// Each ends with whether to try again.
    writes: JoinSet<(Key, bool)>,
    looked_at: usize,
}

impl Backlog {
    pub fn new(client: Client, delay: Duration) -> Self {
        Self {
            client,
            delay,
            is_started: false,
            order: VecDeque::new(),
            marked: HashSet::default(),
            being_written: HashSet::default(),
            writes: JoinSet::new(),
            looked_at: 0,
        }
    }

    pub fn start(&mut self) {
        self.is_started = true;
    }

    pub fn mark(&mut self, key: Key) {
        if self.is_started && self.marked.insert(key.clone()) {
            self.order.push_back((Instant::now() + self.delay, key));
        }
    }

    /// The next object to look at, if it is due and there is room for a write.
    pub fn next(&mut self) -> Option<Key> {
        while self.writes.len() < WRITES_IN_FLIGHT && self.looked_at < MOST_AT_ONCE {
            let Some((_, key)) = self.order.pop_front_if(|(due, _)| *due <= Instant::now()) else { break };
            self.looked_at += 1;
            self.marked.remove(&key);
            if !self.being_written.contains(&key) {
                return Some(key);
            }
            self.mark(key);
        }
        self.looked_at = 0;
        None
    }

    /// Starts a write, after the binds. If the object has changed meanwhile or the server is busy, it is marked again.
    pub fn write<F>(&mut self, key: Key, write: impl FnOnce(Client) -> F)
    where
        F: Future<Output = Result<(), ApiError>> + Send + 'static,
    {
        let (client, write) = (self.client.clone(), write(self.client.clone()));
        self.being_written.insert(key.clone());
        self.writes.spawn(async move {
            client.yield_to_binds(LONGEST_YIELD).await;
            let Err(error) = write.await else { return (key, false) };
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
            (key, is_denied || error.is_transient() || error.code() == Some(409))
        });
    }

    pub async fn progress(&mut self) {
        let due = self.order.front().map(|(due, _)| *due).filter(|_| self.writes.len() < WRITES_IN_FLIGHT);
        tokio::select! {
            Some(Ok((key, again))) = self.writes.join_next() => {
                self.being_written.remove(&key);
                if again {
                    self.mark(key);
                }
            }
            () = clock::sleep_until(due) => {}
        }
    }
}
