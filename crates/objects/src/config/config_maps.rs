//! Where the two schedulers keep their configurations.

use berth_engine::model::Key;

use super::Dialect;
use crate::names::{VOLCANO_MAP, VOLCANO_NAMESPACE, YUNIKORN_DEFAULTS, YUNIKORN_MAP, YUNIKORN_NAMESPACE};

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

    /// All that are read on a cluster.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys = vec![self.main(Dialect::Volcano), self.yunikorn_defaults(), self.main(Dialect::YuniKorn)];
        keys.dedup();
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
