//! Where the two schedulers keep their configurations, and Berth its settings.

use berth_engine::model::Key;

use super::Dialect;
use crate::names::{
    DISCOVERY_MAP_SUFFIX, SETTINGS_MAP, SETTINGS_NAMESPACE, VGPU_CONFIG_MAP, VGPU_CONFIG_NAMESPACE, VOLCANO_MAP,
    VOLCANO_NAMESPACE, YUNIKORN_DEFAULTS, YUNIKORN_MAP, YUNIKORN_NAMESPACE,
};

/// The ConfigMaps that flags name, in place of those of a default installation.
#[derive(Clone, Debug, Default)]
pub struct ConfigMapNames {
    pub volcano: Option<Key>,
    /// It lies over the `yunikorn-defaults` of its namespace.
    pub yunikorn: Option<Key>,
}

impl ConfigMapNames {
    pub fn named(&self, dialect: Dialect) -> Option<&Key> {
        match dialect {
            Dialect::Volcano => self.volcano.as_ref(),
            Dialect::YuniKorn => self.yunikorn.as_ref(),
        }
    }

    /// The one to read on a cluster.
    pub fn main(&self, dialect: Dialect) -> Key {
        self.named(dialect).cloned().unwrap_or_else(|| match dialect {
            Dialect::Volcano => Key::new(VOLCANO_NAMESPACE, VOLCANO_MAP),
            Dialect::YuniKorn => Key::new(YUNIKORN_NAMESPACE, YUNIKORN_MAP),
        })
    }

    pub fn yunikorn_defaults(&self) -> Key {
        Key::new(self.main(Dialect::YuniKorn).namespace(), YUNIKORN_DEFAULTS)
    }

    /// That of Volcano's controller. Its Helm chart names it and the scheduler's after the release.
    pub fn discovery(&self) -> Key {
        let scheduler = self.main(Dialect::Volcano);
        let release = scheduler.name().strip_suffix("-scheduler-configmap").unwrap_or("volcano");
        Key::new(scheduler.namespace(), &format!("{release}{DISCOVERY_MAP_SUFFIX}"))
    }

    pub fn settings() -> Key {
        Key::new(SETTINGS_NAMESPACE, SETTINGS_MAP)
    }

    /// That of Volcano's vGPU agent.
    pub fn devices() -> Key {
        Key::new(VGPU_CONFIG_NAMESPACE, VGPU_CONFIG_MAP)
    }

    /// All that are read on a cluster.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys = vec![self.main(Dialect::Volcano), self.yunikorn_defaults(), self.main(Dialect::YuniKorn)];
        keys.dedup();
        for other in [self.discovery(), Self::settings(), Self::devices()] {
            if !keys.contains(&other) {
                keys.push(other);
            }
        }
        keys
    }

    /// The flag that names this dialect's.
    pub fn flag(dialect: Dialect) -> &'static str {
        match dialect {
            Dialect::Volcano => "--volcano-configmap",
            Dialect::YuniKorn => "--yunikorn-configmap",
        }
    }
}
