//! The flags that say which configuration, queues and nodes Berth schedules by.

use berth_engine::model::{Key, Name};
use berth_objects::catalog::{CatalogOptions, NodeLabel};
use berth_objects::config::{ConfigMapNames, Dialect};
use berth_objects::job::is_object_name;

#[derive(clap::Args)]
pub struct ConfigMapFlags {
    /// Volcano's ConfigMap [default: volcano-system/volcano-scheduler-configmap]
    #[arg(long, help_heading = "Configuration", value_name = "NAMESPACE/NAME", value_parser = object_key)]
    volcano_configmap: Option<Key>,

    /// YuniKorn's ConfigMap, over the yunikorn-defaults beside it [default: yunikorn/yunikorn-configs]
    #[arg(long, help_heading = "Configuration", value_name = "NAMESPACE/NAME", value_parser = object_key)]
    yunikorn_configmap: Option<Key>,
}

impl ConfigMapFlags {
    pub fn names(&self) -> ConfigMapNames {
        ConfigMapNames { volcano: self.volcano_configmap.clone(), yunikorn: self.yunikorn_configmap.clone() }
    }
}

#[derive(clap::Args)]
pub struct CatalogFlags {
    /// Whose queues are in force [default: YuniKorn's if it has a queues.yaml, or else Volcano's]
    #[arg(long, help_heading = "Configuration", value_name = "WHOSE")]
    queues: Option<Queues>,

    #[command(flatten)]
    config_maps: ConfigMapFlags,

    /// As in Volcano, use only the nodes that have any of these labels; repeats
    #[arg(long, help_heading = "Configuration", value_name = "KEY:VALUE", value_delimiter = ',')]
    node_selector: Vec<NodeLabel>,

    /// Under Volcano's queues, the queue of work that names none [default: default]
    #[arg(long, help_heading = "Configuration", value_name = "NAME", value_parser = object_name)]
    default_queue: Option<Name>,
    /// Admit the PodGroups that have no pods yet, as serving the name volcano does. Kubeflow's training operator waits
    /// for that. Not where Volcano runs too
    #[arg(long, help_heading = "Configuration")]
    admit_empty_pod_groups: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Queues {
    Volcano,
    Yunikorn,
}

impl CatalogFlags {
    pub fn options(&self) -> CatalogOptions {
        CatalogOptions {
            queues: self.queues.map(|queues| match queues {
                Queues::Volcano => Dialect::Volcano,
                Queues::Yunikorn => Dialect::YuniKorn,
            }),
            config_maps: self.config_maps.names(),
            node_selector: self.node_selector.iter().cloned().collect(),
            admit_empty_pod_groups: self.admit_empty_pod_groups,
            default_queue: self.default_queue.clone(),
        }
    }
}

pub fn object_name(text: &str) -> Result<Name, &'static str> {
    let is_valid = text.len() <= 240 && is_object_name(text);
    is_valid.then(|| text.into()).ok_or("expected a Kubernetes name: lower-case letters, digits, '-' and '.'")
}

fn object_key(text: &str) -> Result<Key, &'static str> {
    let (namespace, name) = text.split_once('/').ok_or("expected NAMESPACE/NAME")?;
    Ok(Key::new(&object_name(namespace)?, &object_name(name)?))
}
