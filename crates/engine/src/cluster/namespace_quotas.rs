//! ResourceQuotas, which have a vote in admission.

use std::collections::BTreeMap;

use crate::model::{Key, Name, Resources};
use crate::report::Excess;

#[derive(Clone)]
struct NamespaceQuota {
    left: Resources,
    /// Admitted since its status was last written, which cannot count their pods yet.
    admitted: Vec<(Key, Resources)>,
}

/// By namespace and name.
#[derive(Clone, Default)]
pub struct NamespaceQuotas(BTreeMap<Name, BTreeMap<Key, NamespaceQuota>>);

impl NamespaceQuotas {
    /// Returns whether anything changed.
    pub fn put(&mut self, key: Key, left: Option<Resources>) -> bool {
        let namespace = Name::from(key.namespace());
        let quotas = self.0.entry(namespace.clone()).or_default();
        let changed = quotas.get(&key).map(|quota| &quota.left) != left.as_ref();
        if changed {
            match left {
                Some(left) => quotas.insert(key, NamespaceQuota { left, admitted: Vec::new() }),
                None => quotas.remove(&key),
            };
        }
        if quotas.is_empty() {
            self.0.remove(&namespace);
        }
        changed
    }

    /// Counts a group's request against the quotas of its namespace, or with `None` stops counting it.
    pub fn count(&mut self, group: &Key, request: Option<&Resources>) {
        let Some(quotas) = self.0.get_mut(group.namespace()) else { return };
        for quota in quotas.values_mut() {
            quota.admitted.retain(|(each, _)| each != group);
            if let Some(request) = request {
                quota.admitted.push((group.clone(), request.clone()));
            }
        }
    }

    /// The first quota of the group's namespace that has too little left.
    pub fn excess(&self, group: &Key, request: &Resources) -> Option<Excess> {
        for (key, quota) in self.0.get(group.namespace())? {
            for (resource, wanted) in request.iter() {
                let Some(left) = quota.left.get(resource) else { continue };
                let admitted = quota.admitted.iter().filter_map(|(_, other)| other.get(resource));
                let kept = admitted.fold(0, i64::saturating_add);
                if wanted > 0 && kept.saturating_add(wanted) > left {
                    let admitted = quota.admitted.iter().filter(|(_, other)| other.get(resource) > Some(0));
                    let kept_for = admitted.map(|(group, _)| group.as_str().into()).collect();
                    let account = format!("what is left of ResourceQuota {key}").into();
                    return Some(Excess {
                        account,
                        resource: resource.clone(),
                        used: 0,
                        kept,
                        kept_for,
                        wanted,
                        limit: left.max(0),
                    });
                }
            }
        }
        None
    }
}
