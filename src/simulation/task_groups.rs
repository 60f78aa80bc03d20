//! Does on paper what the controller of YuniKorn's task groups would do on first sight of the cluster.

use std::collections::BTreeMap;

use berth_engine::Engine;
use berth_engine::model::{Key, Name, Phase, Time};
use berth_objects::catalog::Catalog;
use berth_objects::placeholders::{PaperEffect, RoomSums, has_task_group, obstacle, step, waiting_placeholder};
use berth_objects::{Kind, Object, Pod};

use crate::failure::BadInput;

/// The pods that declare task groups or belong to one.
pub fn members(objects: &[Object]) -> Vec<Key> {
    let members = objects.iter().filter(|object| matches!(object, Object::Pod(pod) if has_task_group(pod)));
    members.map(|pod| pod.key().clone()).collect()
}

/// Makes the placeholders that are missing and removes those that have timed out. Returns the warnings.
pub fn make_placeholders(
    members: &[Key],
    catalog: &mut Catalog,
    engine: &mut Engine,
    now: Time,
) -> anyhow::Result<Vec<String>> {
    let mut applications: BTreeMap<Name, Vec<Pod>> = BTreeMap::new();
    for key in members {
        if let Some((application, pod)) = catalog.application_of(key).zip(catalog.pod(key)) {
            applications.entry(application.id.clone()).or_default().push(pod.clone());
        }
    }
    let (mut made, mut warnings) = (0, Vec::new());
    // All are judged before any is changed, so that their order does not matter.
    let mut sums = RoomSums::default();
    let mut effects = Vec::new();
    for (id, pods) in &applications {
        let pods = Vec::from_iter(pods);
        let obstacle = waiting_placeholder(&pods).and_then(|key| obstacle(engine, key, &mut sums));
        effects.extend(step(id, &pods, obstacle, now).effects);
    }
    let sink = &mut |change| engine.apply(change);
    for effect in effects {
        for effect in effect.on_paper(catalog, now, &mut made).map_err(BadInput::error)? {
            match effect {
                PaperEffect::Create(pod) => catalog.apply(Object::Pod(pod), sink)?,
                PaperEffect::Annotate(pod, key, value) => catalog.edit_pod(&pod, |pod| pod.annotate(key, value), sink),
                PaperEffect::Fail(pod, message) => {
                    warnings.push(format!("Pod {pod} fails: {message}"));
                    catalog.edit_pod(&pod, |pod| pod.model.phase = Phase::Failed, sink);
                }
                PaperEffect::Delete(pod) => catalog.remove(Kind::Pod, &pod, sink),
                PaperEffect::Warn(warning) => warnings.push(warning),
            }
        }
    }
    Ok(warnings)
}
