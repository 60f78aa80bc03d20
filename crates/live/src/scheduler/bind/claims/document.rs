//! A ResourceClaim as the server sent it, with the fields that only a writer reads.

use berth_engine::model::{Name, Time};
use berth_objects::parse_time;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone)]
pub struct Document {
    pub json: Bytes,
    pub api_version: &'static str,
    /// Its `resourceVersion`. Those of one resource rise with each write.
    pub version: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub uid: Name,
    pub resource_version: Name,
    pub deletion_timestamp: Option<Name>,
    pub finalizers: Vec<Name>,
    pub annotations: Value,
    pub owner_references: Vec<Value>,
}

/// Of a claim or of a DeviceClass.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub devices: Devices,
    pub config: Vec<Config>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Devices {
    pub requests: Vec<Value>,
    pub config: Vec<Config>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub requests: Vec<Name>,
    /// Kept as text, since the server compares it byte for byte.
    pub opaque: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub allocation: Option<Value>,
    pub reserved_for: Vec<Value>,
    pub devices: Vec<Value>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// A binding condition is not true yet, of devices that were allocated at this time.
    Awaited {
        since: Option<Time>,
    },
    Failed(String),
}

impl Fields {
    pub fn of(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map_err(|error| format!("it cannot be read: {error}"))
    }
}

impl Document {
    pub fn new(json: Bytes, api_version: &'static str, resource_version: &str) -> Self {
        Self { json, api_version, version: resource_version.parse().unwrap_or(0) }
    }

    pub fn readiness(&self) -> Readiness {
        let status = match Fields::of(&self.json) {
            Ok(fields) => fields.status,
            Err(why) => return Readiness::Failed(why),
        };
        let Some(allocation) = status.allocation else { return Readiness::Failed("it was deallocated".into()) };
        let mut readiness = Readiness::Ready;
        for result in items(&allocation["devices"]["results"]) {
            let is_its_own = |device: &&Value| ["driver", "pool", "device"].iter().all(|&it| device[it] == result[it]);
            let conditions = || status.devices.iter().filter(is_its_own).flat_map(|it| items(&it["conditions"]));
            let is_true = |name: &&Value| conditions().any(|it| it["type"] == **name && it["status"] == "True");
            if let Some(failure) = items(&result["bindingFailureConditions"]).find(is_true) {
                return Readiness::Failed(format!("device {} has the condition {failure}", result["device"]));
            }
            if !items(&result["bindingConditions"]).all(|name| is_true(&name)) {
                let since = allocation["allocationTimestamp"].as_str().and_then(|text| parse_time(text).ok());
                readiness = Readiness::Awaited { since };
            }
        }
        readiness
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
