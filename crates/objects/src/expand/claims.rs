//! The claims that kube-controller-manager would make from pods' templates.

use std::sync::Arc;

use berth_engine::model::devices::{PodClaim, ResourceClaim};
use berth_engine::model::{Key, Reference};
use foldhash::{HashMap, HashSet};

use crate::{Kind, Meta, Named, Object};

/// Gives each pod that waits for one a claim named `POD-ENTRY`, if its template is among the objects.
pub(crate) fn make_claims(objects: &mut Vec<Object>) {
    let mut templates: HashMap<Key, ResourceClaim> = HashMap::default();
    for object in objects.iter() {
        if let Object::ResourceClaimTemplate(template) = object {
            templates.insert(template.meta.key.clone(), template.value.clone());
        }
    }
    if templates.is_empty() {
        return;
    }
    let claims = objects.iter().filter(|object| object.kind() == Kind::ResourceClaim);
    let mut taken: HashSet<Key> = claims.map(|claim| claim.key().clone()).collect();
    let mut made = Vec::new();
    for object in objects.iter_mut() {
        let Object::Pod(pod) = object else { continue };
        let pod = &mut pod.model;
        let Some(devices) = &mut pod.devices else { continue };
        for claim in &mut Arc::make_mut(devices).claims {
            let PodClaim::Awaited { entry, template } = claim else { continue };
            let namespace = pod.key.namespace();
            let Some(template) = templates.get(&Key::new(namespace, template)) else { continue };
            let mut key = Key::new(namespace, &format!("{}-{entry}", pod.key.name()));
            while !taken.insert(key.clone()) {
                key = Key::new(namespace, &format!("{}-0", key.name()));
            }
            let owner = Some(Reference { key: pod.key.clone(), uid: pod.uid.clone() });
            let meta = Meta { key: key.clone(), created: pod.created, ..Meta::default() };
            made.push(Object::ResourceClaim(Box::new(Named {
                meta,
                value: ResourceClaim { owner, ..template.clone() },
            })));
            *claim = PodClaim::Generated(key);
        }
    }
    objects.extend(made);
}
