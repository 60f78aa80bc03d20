//! Tells the kinds of file apart, and reads them all into one set of objects.

use berth_engine::model::Time;
use berth_objects::{Diagnostic, Input, Object, Progress, Reading, Source, load_texts, read_texts};

use crate::csv_jobs;
use crate::recording::{self, Recording};

/// The `creationTimestamp` of an object that has none: Go's zero time, the start of the year 1.
pub const UNDATED: Time = Time(-62_135_596_800_000);

/// A replay's input.
pub struct History {
    /// With a recording's objects as they first were, less its pods and PodGroups.
    pub input: Input,
    pub recording: Option<Recording>,
}

impl History {
    /// The files go on top of `base`. A CSV's times that are offsets count from `now`.
    pub fn read(
        sources: &[Source],
        mut base: Vec<Object>,
        now: Time,
        progress: &(dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Self, Diagnostic> {
        let (mut manifests, mut tables, mut recording) = (Vec::new(), Vec::new(), None);
        for (name, text) in load_texts(sources, &["csv", "tsv", "jsonl"])? {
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
        let mut input = read_texts(manifests, Reading { now: UNDATED, base, progress })?;
        if !tables.is_empty() {
            let mut warnings = input.warnings;
            let jobs = csv_jobs::to_manifests(&tables, &input.objects, now, &mut warnings)?;
            let (configurations, scheduler_names) = (input.configurations, input.scheduler_names);
            input = read_texts(jobs, Reading { now: UNDATED, base: input.objects, progress })?;
            (input.configurations, input.scheduler_names) = (configurations, scheduler_names);
            input.warnings.splice(..0, warnings);
        }
        if let Some(recording) = &mut recording {
            input.warnings.append(&mut recording.warnings);
            input.scheduler_names = recording.scheduler_names.take().or(input.scheduler_names);
        }
        Ok(Self { input, recording })
    }
}
