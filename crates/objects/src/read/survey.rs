//! Finds the objects in the files, without decoding them yet.

use berth_engine::model::{Key, Name};
use rayon::prelude::*;
use serde::Deserialize;

use super::file::File;
use super::head::{Form, Head, TopLevel};
use super::kinds::{self, Verdict};
use super::{BATCH, Notices, Origin, Skipped};
use crate::limits::{CONFIGURATIONS, LIST_DEPTH, OBJECT_BYTES};
use crate::names::RECORDING_START;
use crate::{BareConfiguration, Diagnostic, Kind, OperatorKind, SNAPSHOT_VERSION, json, wire};

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub entries: Vec<Entry<'a>>,
    pub operator_jobs: Vec<(OperatorKind, Origin<'a>)>,
    /// Each with the namespace that it names, if any.
    pub skipped: Vec<Skipped>,
    pub configurations: Vec<BareConfiguration>,
    pub scheduler_names: Option<Vec<Name>>,
    pub notices: Notices<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub kind: Kind,
    pub origin: Origin<'a>,
    pub in_snapshot: bool,
}

/// What the items of a list take from it.
#[derive(Clone, Copy, Default)]
struct Parent<'p> {
    api_version: &'p str,
    /// `Pod` for a PodList.
    kind: &'p str,
    in_snapshot: bool,
    depth: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotVersion {
    format_version: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotHeader {
    #[serde(default)]
    scheduler_names: Vec<Name>,
}

impl<'a> Survey<'a> {
    pub fn of(files: &'a [File]) -> Result<Self, Diagnostic> {
        let mut survey = Self::default();
        for (origin, head, items) in files.iter().flat_map(File::documents) {
            survey.document(origin, head, items, Parent::default())?;
        }
        survey.configurations.sort();
        Ok(survey)
    }

    fn document(
        &mut self,
        origin: Origin<'a>,
        head: &Head,
        items: Option<Vec<Origin<'a>>>,
        parent: Parent<'_>,
    ) -> Result<(), Diagnostic> {
        let refuse = |field: &str, message: &str| Err(origin.error(Diagnostic::in_field(field, message)));
        if let Some(problem) = &head.fault {
            return Err(origin.error(Diagnostic::clone(problem)));
        }
        let kind = if head.kind.is_empty() { parent.kind } else { &head.kind };
        let inherits = head.api_version.is_empty() && !parent.kind.is_empty();
        let api_version = if inherits { parent.api_version } else { &head.api_version };
        match (head.form, items) {
            (Form::Empty, _) => Ok(()),
            (Form::Scalar, _) => refuse("", "expected a Kubernetes object or a scheduler configuration"),
            (_, Some(_)) if parent.depth == LIST_DEPTH => {
                refuse("", &format!("lists are nested deeper than the limit of {LIST_DEPTH}"))
            }
            (_, Some(items)) if kind.is_empty() || kind.ends_with("List") => {
                let in_snapshot = self.snapshot(origin, head)? || parent.in_snapshot;
                let kind = kind.trim_end_matches("List");
                self.items(&items, Parent { api_version, kind, in_snapshot, depth: parent.depth + 1 })
            }
            (Form::Configuration, _) if kind.is_empty() => {
                if self.configurations.len() == CONFIGURATIONS {
                    return refuse("", "there are too many configurations; Berth uses one of each dialect");
                }
                self.configurations.push(origin.as_configuration());
                Ok(())
            }
            _ if kind.is_empty() && origin.json.starts_with(RECORDING_START) => {
                refuse("", "this is a recording, which only `berth replay` reads")
            }
            _ if kind.is_empty() => refuse("kind", "is required, unless this is a scheduler configuration"),
            _ if kind == "List" => self.snapshot(origin, head).map(drop),
            _ => self.object(origin, api_version, kind, parent.in_snapshot),
        }
    }

    fn items(&mut self, items: &[Origin<'a>], parent: Parent<'_>) -> Result<(), Diagnostic> {
        let batches = items.par_chunks(BATCH).map(|batch| {
            let mut part = Self::default();
            for &item in batch {
                let TopLevel { head, items } = TopLevel::of_item(item.json);
                let items = items.map(|items| items.iter().map(|inner| item.part(inner.get())).collect());
                part.document(item, &head, items, parent)?;
            }
            Ok(part)
        });
        for part in batches.collect::<Vec<Result<Self, Diagnostic>>>() {
            let part = part?;
            self.entries.extend(part.entries);
            self.operator_jobs.extend(part.operator_jobs);
            self.skipped.extend(part.skipped);
            self.configurations.extend(part.configurations);
            self.notices.append(part.notices);
            if let Some(names) = part.scheduler_names {
                self.add_scheduler_names(names);
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        origin: Origin<'a>,
        api_version: &str,
        name: &str,
        in_snapshot: bool,
    ) -> Result<(), Diagnostic> {
        let verdict = kinds::judge(api_version, name, origin.json);
        let is_read = matches!(verdict, Verdict::Read(_) | Verdict::ReadWithWarning(..) | Verdict::Operator(_));
        if is_read && origin.json.len() > OBJECT_BYTES {
            let message = format!("the object is larger than the limit of {} MiB", OBJECT_BYTES >> 20);
            return Err(origin.error(Diagnostic::new(message)));
        }
        let metadata = || json::parse::<wire::PartialObjectMetadata>(origin.json).unwrap_or_default().metadata;
        let mut warn = |problem| {
            let wire::Metadata { namespace, name: own, .. } = metadata();
            let subject = format!("{name} {}", format!("{namespace}/{own}").trim_start_matches('/'));
            self.notices.add(subject.trim_end().into(), Some(origin), problem);
        };
        match verdict {
            Verdict::Read(kind) => self.entries.push(Entry { kind, origin, in_snapshot }),
            Verdict::ReadWithWarning(kind, problem) => {
                warn(problem);
                self.entries.push(Entry { kind, origin, in_snapshot });
            }
            Verdict::Operator(kind) => self.operator_jobs.push((kind, origin)),
            Verdict::Skip => {}
            Verdict::SkipWithWarning(problem) => warn(problem),
            Verdict::SkipWorkload(problem) => {
                let wire::Metadata { namespace, name: own, generate_name, uid, .. } = metadata();
                let key = Key::new(&namespace, if own.is_empty() { &generate_name } else { &own });
                let message = problem.message.clone();
                warn(problem);
                self.skipped.push(Skipped { kind: name.into(), key, is_stored: !uid.is_empty(), message });
            }
            Verdict::Refuse(problem) => return Err(origin.error(problem)),
        }
        Ok(())
    }

    /// Whether this list is a snapshot.
    fn snapshot(&mut self, origin: Origin<'a>, head: &Head) -> Result<bool, Diagnostic> {
        let Some(header) = &head.berth else { return Ok(false) };
        let refuse = |problem: Diagnostic| origin.error(problem.within("berth"));
        let SnapshotVersion { format_version } = json::parse(header).map_err(refuse)?;
        if format_version > SNAPSHOT_VERSION {
            let message = format!(
                "this snapshot has format {format_version}, and this Berth reads up to {SNAPSHOT_VERSION}; use a newer Berth"
            );
            return Err(refuse(Diagnostic::in_field("formatVersion", message)));
        }
        self.add_scheduler_names(json::parse::<SnapshotHeader>(header).map_err(refuse)?.scheduler_names);
        Ok(true)
    }

    fn add_scheduler_names(&mut self, names: Vec<Name>) {
        let all = self.scheduler_names.get_or_insert_default();
        all.extend(names);
        all.sort();
        all.dedup();
    }
}
