//! Tells the kinds of file apart, and reads them all into one set of objects.

use berth_engine::model::Time;
use berth_objects::{Diagnostic, Input, Reading, read_texts};

use crate::csv_jobs;
use crate::recording::{self, Edit, Recording};

/// The `creationTimestamp` of an object that has none: Go's zero time, the start of the year 1.
pub const UNDATED: Time = Time(-62_135_596_800_000);

/// A replay's input.
pub struct History {
    /// With a recording's objects as they first were, less its pods and PodGroups.
    pub input: Input,
    pub recording: Option<Recording>,
}

impl History {
    /// Those of the files that it reads apart from manifests.
    pub const EXTENSIONS: [&str; 3] = ["csv", "tsv", "jsonl"];

    /// The files go on top of `base`, and `changes` on top of all. A CSV's times that are offsets count from `now`.
    pub fn read(
        texts: Vec<(String, String)>,
        changes: Vec<(String, String)>,
        reading: Reading<'_>,
    ) -> Result<Self, Diagnostic> {
        let Reading { now, namespace, mut base, progress } = reading;
        let (mut manifests, mut tables, mut recording) = (Vec::new(), Vec::new(), None);
        for (name, text) in texts {
            if recording::is_recording(text.as_bytes()) {
                if recording.is_some() || !base.is_empty() {
                    return Err(Diagnostic::about(name, "a recording goes with no other recording, nor with --live"));
                }
                recording = Some(Recording::read(&name, &text, &mut base, progress)?);
            } else if csv_jobs::is_table(&name, &text) {
                tables.push((name, text));
            } else {
                manifests.push((name, text));
            }
        }
        let mut input = read_texts(manifests, changes, Reading { now: UNDATED, namespace, base, progress })?;
        if !tables.is_empty() {
            let mut warnings = input.warnings;
            let jobs = csv_jobs::to_manifests(&tables, &input.objects, now, &mut warnings)?;
            let with_jobs =
                read_texts(jobs, Vec::new(), Reading { now: UNDATED, namespace: None, base: input.objects, progress })?;
            warnings.extend(with_jobs.warnings);
            (input.objects, input.warnings) = (with_jobs.objects, warnings);
        }
        if let Some(recording) = &mut recording {
            recording.edits.retain(|(_, edit)| match edit {
                Edit::Put(object) => !input.changed.contains(&(object.kind(), object.key().clone())),
                Edit::Remove(kind, key) => !input.changed.contains(&(*kind, key.clone())),
            });
            input.warnings.append(&mut recording.warnings);
            input.scheduler_names = recording.scheduler_names.take().or(input.scheduler_names);
        }
        Ok(Self { input, recording })
    }
}
