//! One listing of a live cluster.

use berth_live::{ReadError, Resource, Target};
use berth_objects::config::ConfigMapNames;
use berth_objects::names::{IN_LINE, POD_EVICTED, PREEMPTED};
use berth_objects::{Decoder, Diagnostic, Kind, Object};

use crate::failure::BadInput;
use crate::report::{Event, NamespaceListing};
use crate::terminal::{self, Progress};

/// Hands over each object that bears on scheduling, as JSON, and writes nothing. An object that `take` refuses
/// becomes a warning, as it would for `berth run`.
pub fn list(
    target: &Target,
    config_maps: &ConfigMapNames,
    mut take: impl FnMut(Kind, &[u8]) -> Result<(), berth_objects::Diagnostic>,
) -> anyhow::Result<Vec<Diagnostic>> {
    let (progress, mut seen, mut warnings) = (Progress::start(), 0, Vec::new());
    let config_maps = &*config_maps.keys().leak();
    let resources =
        Kind::ALL.iter().flat_map(|&kind| Resource::of(kind, config_maps).into_iter().map(move |of| (kind, of)));
    let listed = berth_live::read_cluster(target, resources, |kind, items| {
        for item in &items {
            if let Err(problem) = take(kind, &item.json) {
                warnings.push(Diagnostic::new(format!("{kind} {} is left out: {problem}", item.key)));
            }
        }
        seen += items.len();
        progress.show(format_args!("listing {}: {seen} objects so far", kind.plural()));
    });
    drop(progress);
    for warning in listed.map_err(failure)? {
        terminal::warning(warning);
    }
    Ok(warnings)
}

/// A kubeconfig that cannot be used is bad input.
pub fn failure(error: ReadError) -> anyhow::Error {
    match error {
        ReadError::Connect(_) => BadInput::error(error),
        error => error.into(),
    }
}

pub fn objects(target: &Target, config_maps: &ConfigMapNames) -> anyhow::Result<(Vec<Object>, Vec<Diagnostic>)> {
    let (mut decoder, mut objects, mut warnings) = (Decoder::default(), Vec::new(), Vec::new());
    let left_out = list(target, config_maps, |kind, json| {
        let decoded = decoder.decode(kind, json)?;
        warnings.extend(decoded.warning);
        objects.push(decoded.object);
        Ok(())
    })?;
    warnings.extend(left_out);
    Ok((objects, warnings))
}

/// A namespace's pods, and its PodGroups of Volcano's and its events if there is the right to list those.
pub fn work_in(target: &Target, namespace: &str) -> anyhow::Result<NamespaceListing> {
    let (mut decoder, mut objects, namespace) = (Decoder::default(), Vec::new(), &*namespace.to_owned().leak());
    for kind in [Kind::Pod, Kind::PodGroup] {
        let resources = Resource::of(kind, &[]).into_iter().map(|all| ((), all.in_namespace(namespace)));
        let listed = berth_live::read_cluster(target, resources, |(), items| {
            objects.extend(items.iter().filter_map(|item| Some(decoder.decode(kind, &item.json).ok()?.object)));
        });
        match listed {
            Err(error) if kind == Kind::PodGroup && error.is_forbidden() => terminal::warning(error),
            listed => drop(listed.map_err(failure)?),
        }
    }
    let mut events: Vec<Event> = Vec::new();
    let listed = berth_live::read_cluster(target, [((), Resource::EVENTS.in_namespace(namespace))], |(), items| {
        let all = items.iter().filter_map(|item| serde_json::from_slice::<Event>(&item.json).ok());
        events.extend(all.filter(|event| [IN_LINE, PREEMPTED, POD_EVICTED].contains(&event.reason.as_str())));
    });
    if let Err(error) = listed {
        terminal::warning(format_args!("a job with no PodGroup has its place in line in an event: {error}"));
    }
    events.sort_by(|a, b| a.last_timestamp.cmp(&b.last_timestamp));
    Ok(NamespaceListing { objects, events })
}
