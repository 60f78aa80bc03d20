//! Reads a recording into what a dump would show, had the cluster never forgotten a pod.

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::model::{Key, Name, Time};
use berth_objects::{Decoder, Diagnostic, Kind, Object, Pod, Progress, format_time};
use foldhash::HashMap;

use super::{Identity, Line, fault_in};
use crate::{floor_to_second, is_work};

#[derive(Clone, Default)]
pub struct Recording {
    pub start: Time,
    pub end: Time,
    /// Every pod and PodGroup that there was, so several may have one name. A pod that was deleted has `finished_at`.
    pub work: Vec<Object>,
    /// What happened to the other objects after they were first seen.
    pub edits: Vec<(Time, Edit)>,
    pub(crate) scheduler_names: Option<Vec<Name>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

#[derive(Clone)]
pub enum Edit {
    Put(Object),
    Remove(Kind, Key),
}

#[derive(Default)]
struct Reader {
    recording: Recording,
    decoder: Decoder<'static>,
    /// The position in `work` of each pod and PodGroup that is there now.
    present: HashMap<(Kind, Key), usize>,
    first_versions: BTreeMap<(Kind, Key), Object>,
    gaps: Vec<(Time, Duration)>,
}

impl Recording {
    /// `first_versions` gets each object that is not work, as it was first seen.
    pub(crate) fn read(
        name: &str,
        text: &str,
        first_versions: &mut Vec<Object>,
        progress: &dyn Fn(Progress<'_>),
    ) -> Result<Self, Diagnostic> {
        let (mut reader, mut done) = (Reader::default(), 0);
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            done += line.len() as u64;
            if number % 4096 == 0 {
                progress(Progress { source: name, done, total: text.len() as u64 });
            }
            match Line::parse(line.as_bytes()) {
                Ok(parsed) => reader.take(parsed, number == 1).map_err(|why| fault_in(name, number, why))?,
                Err(_) if line.trim().is_empty() => {}
                Err(_) if number > 1 && !line.ends_with('\n') => {
                    let why = "the last line is cut off, and is left out".into();
                    reader.recording.warnings.push(fault_in(name, number, why));
                }
                Err(why) => return Err(fault_in(name, number, why)),
            }
        }
        let Reader { mut recording, gaps, .. } = reader;
        if let Some((since, longest)) = gaps.iter().max_by_key(|(_, length)| length) {
            let message = format!(
                "it has {} in which the cluster was not followed, the longest of {} s from {}. A pod that came and \
                 went in one is missing, and one that was deleted in one is taken to have run until its end",
                if gaps.len() == 1 { "a gap".into() } else { format!("{} gaps", gaps.len()) },
                longest.as_secs(),
                format_time(*since),
            );
            recording.warnings.push(Diagnostic::about(name, message));
        }
        first_versions.extend(reader.first_versions.into_values());
        Ok(recording)
    }
}

impl Reader {
    fn take(&mut self, line: Line<'_>, is_first: bool) -> Result<(), String> {
        let time = floor_to_second(line.time());
        if is_first {
            (self.recording.start, self.recording.end) = (time, time);
        }
        let time = time.max(self.recording.end);
        self.recording.end = time;
        if let Some(header) = line.berth_recording {
            self.recording.scheduler_names = Some(header.scheduler_names).filter(|names| !names.is_empty());
        }
        if let Some(since) = line.gap_since.map(|since| floor_to_second(Time(since.as_millisecond()))) {
            self.gaps.push((since, since.until(time)));
        }
        if let Some(json) = line.put
            && let Some((kind, _)) = Identity::of_object(json)?.resolve()
        {
            let decoded =
                self.decoder.decode(kind, json.get().as_bytes()).map_err(|it| it.within("put").to_string())?;
            self.put(decoded.object, time);
        }
        if let Some((kind, key)) = line.gone.and_then(|gone| gone.resolve()) {
            self.remove(kind, key, time);
        }
        Ok(())
    }

    fn put(&mut self, object: Object, time: Time) {
        let identity = (object.kind(), object.key().clone());
        if !is_work(object.kind()) {
            match self.first_versions.contains_key(&identity) {
                true => self.recording.edits.push((time, Edit::Put(object))),
                false => drop(self.first_versions.insert(identity, object)),
            }
            return;
        }
        let work = &mut self.recording.work;
        if self.present.get(&identity).is_some_and(|&at| work[at].uid() != object.uid()) {
            self.remove(identity.0, identity.1.clone(), time);
        }
        let work = &mut self.recording.work;
        let at = *self.present.entry(identity).or_insert_with(|| {
            work.push(object.clone());
            work.len() - 1
        });
        if let (Object::Pod(known), Object::Pod(new)) = (&mut work[at], object) {
            follow(known, *new, time);
        }
    }

    fn remove(&mut self, kind: Kind, key: Key, time: Time) {
        if is_work(kind) {
            if let Some(Object::Pod(pod)) = self.present.remove(&(kind, key)).map(|at| &mut self.recording.work[at]) {
                pod.finished_at.get_or_insert(time);
            }
        } else if !outlasts_its_pods(kind) {
            self.recording.edits.push((time, Edit::Remove(kind, key)));
        }
    }
}

/// Such an object went only after its pods, which in a replay may not have started by then.
fn outlasts_its_pods(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::PersistentVolumeClaim
            | Kind::PersistentVolume
            | Kind::Queue
            | Kind::Namespace
            | Kind::ReplicaSet
            | Kind::StatefulSet
            | Kind::BatchJob
    )
}

/// Keeps a pod as it was when it was bound, with the times of that and of its end.
fn follow(known: &mut Pod, new: Pod, time: Time) {
    let (phase, finished_at, disrupted) = (new.model.phase, new.finished_at, new.disrupted);
    if known.model.node.is_none() {
        // No scheduler could have started it while it had gates.
        let is_released = !known.facts.gates.is_empty() && new.facts.gates.is_empty();
        let created = if is_released { time } else { known.model.created };
        *known = Pod { finished_at: known.finished_at, ..new };
        known.model.created = created;
    }
    if known.model.node.is_some() {
        known.model.bound_at.get_or_insert(time);
    }
    if phase.is_finished() && known.finished_at.is_none() {
        known.finished_at = finished_at.or(Some(time));
    }
    known.model.deleted_by = None;
    known.disrupted |= disrupted;
}
