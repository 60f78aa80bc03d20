//! Leader election, with one Lease for each scheduler name. An instance leads while it holds all of its own.
//!
//! Only monotonic clocks are compared, and each only with itself. The leader may write for two thirds of the duration
//! from when it *sent* its last renewal. A standby waits the whole duration from when it *saw* that renewal.

use std::time::Duration;

use berth_engine::model::Key;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::api::{ApiError, Client, Resource, Verb};

/// How often a standby looks. It adds to the time that a takeover needs.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Election {
    client: Client,
    identity: String,
    duration: Duration,
    /// By name, so that instances whose names overlap contend for the same Lease first.
    locks: Vec<LeaseLock>,
    /// After a term, its writes get the same time to land as another instance would give them.
    not_before: Instant,
    /// Who was last seen to hold it, while that is another.
    leader: watch::Sender<Option<String>>,
}

struct LeaseLock {
    key: Key,
    /// As it was last read or written. `None` if it did not exist.
    lease: Option<Lease>,
    /// When its holder's time is up, unless it changes again.
    expires: Option<Instant>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Lease {
    metadata: serde_json::Value,
    #[serde(default)]
    spec: Spec,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    lease_duration_seconds: u32,
    acquire_time: Option<String>,
    renew_time: Option<String>,
    lease_transitions: u32,
}

enum Attempt {
    Won { had_predecessor: bool },
    HeldBy(String),
}

fn parse(json: &Bytes) -> Result<Lease, ApiError> {
    serde_json::from_slice(json).map_err(|error| ApiError::Lost(error.to_string()))
}

impl LeaseLock {
    fn holder(&self) -> &str {
        self.lease.as_ref().map_or("", |lease| &lease.spec.holder_identity)
    }

    async fn refresh(&mut self, client: &Client, duration: Duration) -> Result<(), ApiError> {
        let lease = match client.get_within(&Resource::LEASES.path(&self.key), duration / 3).await {
            // Deleting a Lease does not stop its holder, so the wait for that one goes on.
            Err(error) if error.code() == Some(404) => None,
            reply => Some(parse(&reply?)?),
        };
        if let Some(Lease { spec, .. }) = &lease
            && self.lease.as_ref().is_none_or(|old| old.spec != *spec)
        {
            let duration = Duration::from_secs(spec.lease_duration_seconds.into());
            self.expires = (!spec.holder_identity.is_empty()).then(|| Instant::now() + duration);
        }
        self.lease = lease;
        Ok(())
    }

    /// Compare-and-swap: it fails if the Lease has changed since it was last seen.
    async fn write(&mut self, client: &Client, holder: &str, duration: Duration) -> Result<(), ApiError> {
        let (verb, path) = match self.lease {
            Some(_) => (Verb::Replace, Resource::LEASES.path(&self.key)),
            None => (Verb::Create, Resource::LEASES.collection(self.key.namespace())),
        };
        let new = || Lease { metadata: serde_json::json!({"name": self.key.name()}), spec: Spec::default() };
        let mut lease = self.lease.clone().unwrap_or_else(new);
        let (spec, now) = (&mut lease.spec, Some(format!("{:.6}", Timestamp::now())));
        if !holder.is_empty() && spec.holder_identity != holder {
            spec.lease_transitions = spec.lease_transitions.saturating_add(self.lease.is_some().into());
            spec.acquire_time.clone_from(&now);
        }
        spec.holder_identity = holder.to_owned();
        spec.lease_duration_seconds = u32::try_from(duration.as_secs()).unwrap_or(u32::MAX);
        spec.renew_time = now;
        self.lease = Some(parse(&client.write_unfenced(verb, &path, &lease, duration / 3).await?)?);
        Ok(())
    }
}

impl Election {
    pub fn new(
        client: Client,
        identity: String,
        mut leases: Vec<Key>,
        duration: Duration,
        leader: watch::Sender<Option<String>>,
    ) -> Self {
        leases.sort();
        leases.dedup();
        let locks = leases.into_iter().map(|key| LeaseLock { key, lease: None, expires: None }).collect();
        Self { client, identity, duration, locks, not_before: Instant::now(), leader }
    }

    /// Waits until this instance leads, and opens the fence. Returns whether any other may have led before.
    pub async fn win(&mut self) -> bool {
        crate::clock::sleep_until(Some(self.not_before)).await;
        let mut last_logged = String::new();
        loop {
            match self.try_to_win().await {
                Ok(Attempt::Won { had_predecessor }) => {
                    self.leader.send_replace(None);
                    return had_predecessor;
                }
                Ok(Attempt::HeldBy(holder)) => {
                    self.leader.send_replace(Some(holder.clone()));
                    if holder != last_logged {
                        tracing::info!(leader = holder, "standing by");
                        last_logged = holder;
                    }
                }
                Err(error) if error.code() != Some(409) && error.to_string() != last_logged => {
                    tracing::warn!(%error, "cannot take the Lease, so nothing is scheduled");
                    last_logged = error.to_string();
                }
                Err(_) => {}
            }
            let now = Instant::now();
            let expiries = self.locks.iter().filter_map(|lock| lock.expires).filter(|&end| end > now);
            crate::clock::sleep_until(expiries.chain([now + POLL_INTERVAL]).min()).await;
        }
    }

    async fn try_to_win(&mut self) -> Result<Attempt, ApiError> {
        for lock in &mut self.locks {
            lock.refresh(&self.client, self.duration).await?;
        }
        let start = Instant::now();
        let is_taken =
            |lock: &&LeaseLock| lock.holder() != self.identity && lock.expires.is_some_and(|end| start < end);
        if let Some(lock) = self.locks.iter().find(is_taken) {
            return Ok(Attempt::HeldBy(lock.holder().to_owned()));
        }
        let had_predecessor = self.locks.iter().any(|lock| lock.lease.is_some() || lock.expires.is_some());
        for lock in &mut self.locks {
            lock.write(&self.client, &self.identity, self.duration).await?;
        }
        self.client.fence().open_until(start + self.duration * 2 / 3);
        Ok(Attempt::Won { had_predecessor })
    }

    /// Renews for as long as it can. By the time it returns, the fence is closed.
    pub async fn hold(&mut self) {
        let client = self.client.clone();
        let renewals = async {
            let mut next = Instant::now() + self.duration / 6;
            loop {
                sleep_until(next).await;
                let start = Instant::now();
                next = match self.renew().await {
                    // From its start, so that a slow answer leaves the next one more time.
                    Ok(true) if client.fence().extend(start + self.duration * 2 / 3) => start + self.duration / 6,
                    Ok(_) => return,
                    Err(error) => {
                        tracing::warn!(%error, "cannot renew the Lease");
                        Instant::now() + (self.duration / 15).min(POLL_INTERVAL)
                    }
                };
            }
        };
        tokio::select! {
            biased;
            () = client.fence().closed() => {}
            () = renewals => client.fence().close(),
        }
        self.not_before = Instant::now() + self.duration / 3;
    }

    /// `false` if another instance has taken over.
    async fn renew(&mut self) -> Result<bool, ApiError> {
        for lock in &mut self.locks {
            match lock.write(&self.client, &self.identity, self.duration).await {
                // An earlier renewal of ours may have landed unanswered.
                Err(error) if matches!(error.code(), Some(404 | 409)) => {
                    lock.refresh(&self.client, self.duration).await?;
                    if lock.holder() != self.identity {
                        return Ok(false);
                    }
                    lock.write(&self.client, &self.identity, self.duration).await?;
                }
                outcome => outcome?,
            }
        }
        Ok(true)
    }

    /// Lets a standby take over at once. No write may still be on its way.
    pub async fn resign(&mut self) -> Result<(), ApiError> {
        self.client.fence().close();
        for lock in &mut self.locks {
            lock.refresh(&self.client, self.duration).await?;
            if lock.holder() == self.identity {
                lock.write(&self.client, "", self.duration).await?;
            }
        }
        Ok(())
    }
}
