//! Keeps the queues' past use in the cluster, so that the next leader goes on from it.
//!
//! It is an annotation of a Lease that nobody holds. Berth has the right to make Leases already, and the right to make a
//! ConfigMap could not be limited to one name.

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::model::{Key, Name, Time, UsageHistory};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::api::{ApiError, Client, Resource, Verb};
use crate::clock;
use crate::handle::Handle;

const LEASE: &str = "berth-usage-history";
const ANNOTATION: &str = "berth/usage-history";
const FORMAT_VERSION: u32 = 1;
/// A failover loses at most this much of the history, and no more than a tenth of a half-life.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// How often to look whether the setting is on, or to try again.
const IDLE_PAUSE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    format_version: u32,
    as_of_milliseconds: i64,
    queues: BTreeMap<Name, BTreeMap<Name, f64>>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("it is not of format version {FORMAT_VERSION}, so it is left as it is")]
    Unreadable,
}

struct Store {
    client: Client,
    scheduler: Handle,
    key: Key,
    is_restored: bool,
}

/// For as long as this instance leads.
pub(crate) async fn run(client: Client, scheduler: Handle, namespace: String) {
    let mut store = Store { client, scheduler, key: Key::new(&namespace, LEASE), is_restored: false };
    let mut last_fault = String::new();
    while let Some(half_life) = store.scheduler.ask(|state| state.engine.policy().usage_half_life).await {
        let Some(half_life) = half_life else {
            store.is_restored = false;
            sleep(IDLE_PAUSE).await;
            continue;
        };
        let outcome = if store.is_restored { store.save().await } else { store.restore().await };
        let fault = outcome.err().map(|fault| fault.to_string()).unwrap_or_default();
        if !fault.is_empty() && fault != last_fault {
            tracing::warn!("the past use of queues will not survive a restart: Lease {}: {fault}", store.key);
        }
        sleep(if fault.is_empty() {
            (half_life / 10).clamp(Duration::from_secs(1), LONGEST_PAUSE)
        } else {
            IDLE_PAUSE
        })
        .await;
        last_fault = fault;
    }
}

impl Store {
    async fn restore(&mut self) -> Result<(), Fault> {
        let lease: Value = match self.client.get(&Resource::LEASES.path(&self.key)).await {
            Err(error) if error.code() == Some(404) => Value::Null,
            json => serde_json::from_slice(&json?).map_err(|_| Fault::Unreadable)?,
        };
        if let Some(text) = lease["metadata"]["annotations"][ANNOTATION].as_str() {
            let stored = serde_json::from_str::<Stored>(text).ok().filter(|it| it.format_version == FORMAT_VERSION);
            let Stored { as_of_milliseconds, queues, .. } = stored.ok_or(Fault::Unreadable)?;
            let history = UsageHistory { as_of: Time(as_of_milliseconds).min(clock::now()), by_queue: queues };
            self.scheduler.ask(move |state| state.engine.restore_usage(history)).await;
        }
        self.is_restored = true;
        Ok(())
    }

    async fn save(&self) -> Result<(), Fault> {
        let history = self.scheduler.ask(|state| state.engine.usage_history(clock::now()).cloned()).await;
        let Some(UsageHistory { as_of, by_queue }) = history.flatten() else { return Ok(()) };
        let stored = Stored { format_version: FORMAT_VERSION, as_of_milliseconds: as_of.0, queues: by_queue };
        let path = Resource::LEASES.path(&self.key);
        let (verb, path, version) = match self.client.get(&path).await {
            Err(error) if error.code() == Some(404) => {
                (Verb::Create, Resource::LEASES.collection(self.key.namespace()), Value::Null)
            }
            json => {
                let mut lease: Value = serde_json::from_slice(&json?).map_err(|_| Fault::Unreadable)?;
                (Verb::Replace, path, lease["metadata"]["resourceVersion"].take())
            }
        };
        let annotations = json!({ANNOTATION: json!(stored).to_string()});
        let lease = json!({"metadata": {"name": LEASE, "resourceVersion": version, "annotations": annotations}});
        self.client.write_unhurried(verb, &path, &lease).await?;
        Ok(())
    }
}
