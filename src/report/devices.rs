//! Which devices a pod has.

use std::fmt;

use berth_engine::Engine;
use berth_engine::model::{Key, Name};
use serde::Serialize;

use super::json;

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum PodDevice {
    Claimed {
        #[serde(serialize_with = "json::key")]
        claim: Key,
        request: Name,
        driver: Name,
        pool: Name,
        device: Name,
    },
    /// One container's part of one card.
    Share { device: Name, memory: i64, cores: i64 },
}

impl PodDevice {
    /// Those of a pod that is on a node.
    pub fn all_of(engine: &Engine, pod: &Key) -> Vec<Self> {
        let view = engine.devices_of(pod);
        let mut devices = Vec::new();
        for (claim, allocation) in view.claims {
            devices.extend(allocation.grants.iter().map(|grant| Self::Claimed {
                claim: claim.clone(),
                request: grant.request.clone(),
                driver: grant.device.pool.driver.clone(),
                pool: grant.device.pool.name.clone(),
                device: grant.device.name.clone(),
            }));
        }
        let shares = view.shares.iter();
        devices.extend(shares.map(|it| Self::Share { device: it.card.clone(), memory: it.memory, cores: it.cores }));
        devices
    }

    /// `DRIVER/POOL/DEVICE`, or a card's UUID.
    pub fn name(&self) -> String {
        match self {
            Self::Claimed { driver, pool, device, .. } => format!("{driver}/{pool}/{device}"),
            Self::Share { device, .. } => device.to_string(),
        }
    }
}

/// Short enough for a table, beside the name of the node.
impl fmt::Display for PodDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claimed { device, .. } => f.write_str(device),
            Self::Share { device, memory, cores: 0 } => write!(f, "{device} (memory {memory})"),
            Self::Share { device, memory, cores } => write!(f, "{device} (memory {memory}, cores {cores}%)"),
        }
    }
}
