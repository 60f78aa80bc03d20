//! Does on paper what the controller of YuniKorn's task groups would do on first sight of the cluster.

use std::collections::BTreeMap;

use berth_engine::Engine;
use berth_engine::model::{Key, Name, Phase, Time};
use berth_objects::catalog::Catalog;
use berth_objects::names::{TASK_GROUP_NAME, TASK_GROUPS};
use berth_objects::placeholders::{Effect, RoomSums, obstacle, step, waiting_placeholder};
use berth_objects::{Decoder, Kind, Object, Pod};

use crate::failure::BadInput;

/// One short annotation can ask for a great many.
const MOST_PLACEHOLDERS: usize = 1_000_000;

/// The pods that declare task groups or belong to one.
pub fn members(objects: &[Object]) -> Vec<Key> {
    let is_member = |pod: &Pod| [TASK_GROUPS, TASK_GROUP_NAME].iter().any(|key| pod.annotations.get(key).is_some());
    let members = objects.iter().filter(|object| matches!(object, Object::Pod(pod) if is_member(pod)));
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
    let (mut decoder, mut made, mut warnings) = (Decoder::default(), 0, Vec::new());
    // All are judged before any is changed, so that their order does not matter.
    let mut sums = RoomSums::default();
    let mut steps = Vec::new();
    for (id, pods) in &applications {
        let pods = Vec::from_iter(pods);
        let obstacle = waiting_placeholder(&pods).and_then(|key| obstacle(engine, key, &mut sums));
        steps.push((id, step(id, &pods, obstacle, now)));
    }
    let sink = &mut |change| engine.apply(change);
    for (id, step) in steps {
        for effect in step.effects {
            let mut put = |catalog: &mut Catalog, pod| catalog.apply(Object::Pod(Box::new(pod)), sink);
            match effect {
                Effect::Reserve { .. } if !catalog.application(id).is_some_and(|view| view.reserving) => {}
                Effect::Reserve { leader, placeholders } => {
                    let refuse = |why| BadInput::error(format!("Pod {}: {TASK_GROUPS}: {why}", leader.model.key));
                    made += placeholders.len();
                    if made > MOST_PLACEHOLDERS {
                        return Err(refuse(format!("the input asks for more than {MOST_PLACEHOLDERS} placeholders")));
                    }
                    for placeholder in placeholders {
                        let decoded = decoder.decode(Kind::Pod, placeholder.pod().to_string().as_bytes());
                        let decoded = decoded.map_err(|problem| refuse(problem.to_string()))?;
                        if let Object::Pod(mut pod) = decoded.object {
                            pod.model.created = now;
                            put(catalog, *pod)?;
                        }
                    }
                }
                Effect::Mark(pod, stage) => {
                    let old = pod.annotations.iter().map(|(key, value)| (key.clone(), value.clone()));
                    let mark = stage.annotation().map(|(key, value)| (key.into(), value.into()));
                    put(catalog, Pod { annotations: old.chain(mark).collect(), ..pod.clone() })?;
                }
                // No time passes in a plan.
                Effect::SetClock(..) => {}
                Effect::Fail(pod, message) => {
                    warnings.push(format!("Pod {} fails: {message}", pod.model.key));
                    let mut pod = pod.clone();
                    pod.model.phase = Phase::Failed;
                    put(catalog, pod)?;
                }
                Effect::Release(pods) => pods.iter().for_each(|pod| catalog.remove(Kind::Pod, &pod.model.key, sink)),
                Effect::Warn { pod, message, .. } => warnings.push(format!("Pod {}: {message}", pod.model.key)),
            }
        }
    }
    Ok(warnings)
}
