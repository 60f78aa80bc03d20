//! What the audit reads of a cluster, beyond the objects that Berth schedules by.

use std::collections::BTreeMap;

use berth_engine::model::Key;
use berth_live::{Resource, Target};
use berth_objects::config::{ConfigMapNames, Dialect};
use berth_objects::{Decoder, Diagnostic, Kind, Object};
use serde_json::Value;

use super::component::{Component, Role};
use crate::simulation::cluster;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub const MUTATING_WEBHOOKS: Resource =
    Resource::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
pub const VALIDATING_WEBHOOKS: Resource =
    Resource::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
pub const HYPER_NODES: Resource = Resource::new("topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes");
pub const COLOCATIONS: Resource =
    Resource::new("config.volcano.sh/v1alpha1", "ColocationConfiguration", "colocationconfigurations");

#[derive(Default)]
pub struct Inventory {
    components: Vec<Component>,
    /// The `data` of those that Berth would read.
    pub config_maps: BTreeMap<Key, BTreeMap<String, String>>,
    /// The Volcano Jobs that have not ended.
    pub volcano_jobs: Vec<(Key, Value)>,
    /// The workloads that are scaled to zero or suspended, each with its pod template.
    pub idle_workloads: Vec<(Kind, Key, Value)>,
    /// Of the resources above.
    others: Vec<(Resource, Key, Value)>,
    /// About objects that could not be read in full.
    pub warnings: Vec<Diagnostic>,
}

impl Inventory {
    pub fn read(target: &Target, config_maps: &ConfigMapNames) -> anyhow::Result<(Self, Vec<Object>)> {
        let mut inventory = Self::default();
        let mut decoder = Decoder::default();
        let mut objects = Vec::new();
        let left_out = cluster::list(target, config_maps, |kind, json| {
            let decoded = decoder.decode(kind, json)?;
            inventory.warnings.extend(decoded.warning);
            inventory.add(&decoded.object, json);
            objects.push(decoded.object);
            Ok(())
        })?;
        inventory.warnings.extend(left_out);

        let resources = [
            MUTATING_WEBHOOKS,
            VALIDATING_WEBHOOKS,
            Resource::CRON_JOBS,
            Resource::JOB_FLOWS,
            HYPER_NODES,
            COLOCATIONS,
        ];
        let listed =
            berth_live::read_cluster(target, resources.map(|resource| (resource, resource)), |resource, page| {
                inventory.others.extend(page.into_iter().map(|item| (resource, item.key, document(&item.json))));
            });
        listed.map_err(cluster::failure)?;
        Ok((inventory, objects))
    }

    fn add(&mut self, object: &Object, json: &[u8]) {
        match (object, object.kind()) {
            (Object::ConfigMap(map), _) => {
                self.config_maps.insert(map.meta.key.clone(), map.value.data.clone());
            }
            (_, kind @ (Kind::Deployment | Kind::StatefulSet | Kind::BatchJob)) => {
                let workload = document(json);
                if kind != Kind::BatchJob {
                    self.components.extend(Component::recognize(kind, &workload));
                }
                let spec = &workload["spec"];
                if spec["replicas"] == 0 || spec["suspend"] == true {
                    self.idle_workloads.push((kind, object.key().clone(), spec["template"].clone()));
                }
            }
            (_, Kind::VolcanoJob) => {
                let job = document(json);
                // An aborted Job can be resumed.
                if !matches!(job["status"]["state"]["phase"].as_str(), Some("Completed" | "Failed" | "Terminated")) {
                    self.volcano_jobs.push((object.key().clone(), job));
                }
            }
            _ => {}
        }
    }

    pub fn schedulers(&self, peer: Dialect) -> impl Iterator<Item = &Component> {
        self.components.iter().filter(move |component| component.role == Role::Scheduler(peer))
    }

    /// The admission controllers that have not been scaled to zero.
    pub fn admission(&self, peer: Dialect) -> impl Iterator<Item = &Component> {
        self.components.iter().filter(move |component| component.role == Role::Admission(peer) && component.is_on)
    }

    pub fn all(&self, resource: Resource) -> impl Iterator<Item = (&Key, &Value)> {
        self.others.iter().filter(move |(of, ..)| *of == resource).map(|(_, key, object)| (key, object))
    }
}

/// The client has already found each item of a list to be JSON.
fn document(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}
