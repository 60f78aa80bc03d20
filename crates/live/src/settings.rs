use std::path::PathBuf;
use std::time::Duration;

use berth_engine::model::{Key, Name, Options};
use berth_objects::catalog::CatalogOptions;

use crate::Target;

/// How `berth run` was asked to run.
#[derive(Clone, Debug)]
pub struct Settings {
    pub target: Target,
    pub scheduler_names: Vec<Name>,
    /// Each replaces the cluster's configuration of its dialect, and is read again when it changes.
    pub config_files: Vec<PathBuf>,
    /// It replaces the cluster's settings for Berth, in the same way.
    pub settings_file: Option<PathBuf>,
    pub catalog: CatalogOptions,
    /// The ConfigMaps that `catalog` calls for.
    pub config_maps: &'static [Key],
    pub options: Options,
    pub mode: Mode,
    pub lease_namespace: String,
    pub lease_duration: Duration,
    pub binds_in_flight: usize,
    /// How long a pod's volumes may take to be bound or provisioned.
    pub volume_timeout: Duration,
    pub job_controller: bool,
    /// It stands over the one in YuniKorn's configuration.
    pub placeholder_image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It writes while it holds the Lease.
    Elected,
    /// It writes with no Lease: the operator vouches that there is no other instance.
    Alone,
    /// It never writes.
    Shadow,
}

impl Settings {
    pub(crate) fn leases(&self) -> Vec<Key> {
        self.scheduler_names.iter().map(|name| Key::new(&self.lease_namespace, &format!("berth-{name}"))).collect()
    }
}
