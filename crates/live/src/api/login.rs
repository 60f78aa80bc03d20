//! Keeps the credentials fresh. They are read again when they expire and when the server refuses them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use kube::config::AuthInfo;
use tokio::time::{Instant, timeout};

use super::credentials::Credentials;

/// So that a plugin that fails, or hands out a dead token, is not run for every request.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const PLUGIN_TIMEOUT: Duration = Duration::from_mins(1);
/// Time enough to have read the credentials again, and for a server that is starting to learn its service accounts.
const LOCKED_OUT_AFTER: Duration = Duration::from_secs(10);

pub(super) struct Login {
    user: AuthInfo,
    /// Held while the credentials are read, so that requests wait for one reading.
    reading: Arc<tokio::sync::Mutex<()>>,
    state: Mutex<State>,
}

struct State {
    credentials: Arc<Credentials>,
    is_refused: bool,
    next_reading: Instant,
    /// Doubles with each reading, until the server accepts a request.
    pause: Duration,
    /// The first and the last of the 401s since any other answer.
    refusals: Option<(Instant, Instant)>,
}

impl Login {
    pub async fn new(user: AuthInfo) -> Result<Arc<Self>, String> {
        let state = State {
            // With no deadline, since a person may be logging in.
            credentials: Arc::new(Credentials::read(&user).await?),
            is_refused: false,
            next_reading: Instant::now(),
            pause: SHORTEST_PAUSE,
            refusals: None,
        };
        Ok(Arc::new(Self { user, reading: Arc::default(), state: Mutex::new(state) }))
    }

    /// If fresh ones cannot be had, these are the last that could. Whether they still serve is for the server to say.
    pub async fn credentials(self: &Arc<Self>) -> Arc<Credentials> {
        if self.is_due() {
            let reading = self.reading.clone().lock_owned().await;
            if self.is_due() {
                // In a task of its own, since a plugin may take longer than any one request waits.
                let login = self.clone();
                let read = tokio::spawn(async move {
                    login.read_again().await;
                    drop(reading);
                });
                let _ = read.await;
            }
        }
        self.state().credentials.clone()
    }

    pub fn note_answer(&self, sent_with: &Arc<Credentials>, is_refusal: bool) {
        let mut state = self.state();
        if is_refusal {
            let now = Instant::now();
            let first = state.refusals.map_or(now, |(first, _)| first);
            state.refusals = Some((first, now));
            state.is_refused |= Arc::ptr_eq(sent_with, &state.credentials);
        } else {
            state.refusals = None;
            state.pause = SHORTEST_PAUSE;
        }
    }

    pub fn is_locked_out(&self) -> bool {
        self.state().refusals.is_some_and(|(first, last)| last - first >= LOCKED_OUT_AFTER)
    }

    fn is_due(&self) -> bool {
        let state = self.state();
        let has_expired = state.credentials.expires.is_some_and(|end| end <= Timestamp::now());
        (state.is_refused || has_expired) && Instant::now() >= state.next_reading
    }

    async fn read_again(&self) {
        let outcome = timeout(PLUGIN_TIMEOUT, Credentials::read(&self.user)).await;
        let outcome = outcome.unwrap_or_else(|_| Err("the exec plugin did not end within a minute".into()));
        let mut state = self.state();
        match outcome {
            Ok(credentials) => {
                state.credentials = Arc::new(credentials);
                state.is_refused = false;
            }
            Err(error) => tracing::warn!(error, "cannot renew the credentials, so the last ones stay in use"),
        }
        state.next_reading = Instant::now() + state.pause;
        state.pause = (state.pause * 2).min(LONGEST_PAUSE);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
