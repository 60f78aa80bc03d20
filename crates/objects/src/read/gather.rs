//! Decodes the objects on all cores, and leaves one of each name.

use std::cmp::Ordering;

use berth_engine::model::Time;
use rayon::prelude::*;

use super::progress::Meter;
use super::survey::Entry;
use super::{BATCH, Notices, Origin};
use crate::decode::{Admission, Draft, describe};
use crate::{Decoder, Diagnostic, Object};

pub(super) struct Found<'a> {
    pub object: Object,
    /// `None` for an object of the live cluster.
    pub entry: Option<Entry<'a>>,
    version: u64,
}

#[derive(Default)]
pub(super) struct Gathered<'a> {
    pub found: Vec<Found<'a>>,
    /// The PVCs of pods' ephemeral volumes.
    pub pvcs: Vec<Object>,
    pub notices: Notices<'a>,
    /// Objects with only a `generateName`, each with its contents spelled out.
    nameless: Vec<(String, Entry<'a>)>,
}

impl<'a> Gathered<'a> {
    /// The objects come back in order of kind and key.
    pub fn gather(
        entries: &[Entry<'a>],
        live: Vec<Object>,
        admission: &Admission,
        now: Time,
        meter: &Meter<'_>,
    ) -> Result<Self, Diagnostic> {
        let batches = entries.par_chunks(BATCH).map(|batch| {
            let (mut part, mut decoder) = (Self::default(), Decoder::for_files(admission, now));
            for &entry in batch {
                let draft = entry.draft(&mut decoder)?;
                if draft.nameless {
                    part.nameless.push((format!("{:?}", draft.object), entry));
                } else {
                    part.keep(entry, draft);
                }
            }
            meter.advance(batch[0].origin.source(), batch.iter().map(|entry| entry.origin.json.len()).sum());
            Ok(part)
        });
        let mut all = Self { found: Vec::with_capacity(entries.len() + live.len()), ..Self::default() };
        all.found.extend(live.into_iter().map(|object| Found { object, entry: None, version: 0 }));
        for part in batches.collect::<Vec<Result<Self, Diagnostic>>>() {
            let part = part?;
            all.found.extend(part.found);
            all.pvcs.extend(part.pvcs);
            all.nameless.extend(part.nameless);
            all.notices.append(part.notices);
        }
        all.name_the_nameless(Decoder::for_files(admission, now))?;
        all.drop_duplicates();
        Ok(all)
    }

    fn keep(&mut self, entry: Entry<'a>, draft: Draft) {
        let Draft { mut object, resource_version, pvcs, findings, .. } = draft;
        for problem in findings.invalid.into_iter().chain(findings.unknown).chain(findings.doubtful) {
            self.notices.add(describe(entry.kind, object.key()), Some(entry.origin), problem);
        }
        if let Object::ConfigMap(map) = &mut object {
            map.value.source = entry.origin.source().into();
        }
        self.pvcs.extend(pvcs);
        self.found.push(Found { object, entry: Some(entry), version: resource_version.parse().unwrap_or(0) });
    }

    /// Numbers them by their contents, where the API server would pick random letters.
    fn name_the_nameless(&mut self, mut decoder: Decoder<'_>) -> Result<(), Diagnostic> {
        let mut nameless = std::mem::take(&mut self.nameless);
        nameless.sort_by(|a, b| a.0.cmp(&b.0));
        for (serial, (_, entry)) in nameless.into_iter().enumerate() {
            decoder.serial = serial;
            let draft = entry.draft(&mut decoder)?;
            self.keep(entry, draft);
        }
        Ok(())
    }

    fn drop_duplicates(&mut self) {
        self.found.par_sort_by(|a, b| by_name(&a.object, &b.object).then_with(|| b.precedence(a)));
        let notices = &mut self.notices;
        self.found.dedup_by(|dropped, kept| {
            if by_name(&dropped.object, &kept.object).is_ne() {
                return false;
            }
            let is_meant = kept.is_change() && !dropped.is_change();
            let message = match dropped.entry {
                None if dropped.object == kept.object => return true,
                None => "replaces the object of that name in the cluster".to_owned(),
                Some(_) if dropped.object == kept.object => "is in the input more than once".to_owned(),
                Some(entry) => {
                    format!("is also in {}, with other contents; that one is ignored", entry.origin.source())
                }
            };
            let subject = describe(kept.object.kind(), kept.object.key());
            if !is_meant {
                notices.add(subject, kept.entry.map(|entry| entry.origin), Diagnostic::new(message));
            }
            if kept.object.uid().is_empty() && (is_meant || !dropped.object.uid().is_empty()) {
                kept.object.take_identity_of(&dropped.object);
            }
            true
        });
    }
}

pub(crate) fn by_name(a: &Object, b: &Object) -> Ordering {
    (a.kind(), a.key()).cmp(&(b.kind(), b.key()))
}

impl<'a> Found<'a> {
    /// Where it stands, if it is Berth's part to make its pods. A cluster's own controllers have made theirs.
    pub fn to_expand(&self) -> Option<Origin<'a>> {
        self.entry.filter(|entry| !entry.in_snapshot).map(|entry| entry.origin)
    }

    pub fn is_change(&self) -> bool {
        self.entry.is_some_and(|entry| entry.origin.is_change())
    }

    /// The greater stands: a change over all else, a file over the cluster, a manifest over a stored object, and a
    /// newer over an older.
    fn precedence(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| {
            (it.is_change(), it.entry.is_some(), it.object.uid().is_empty(), it.object.created(), it.version)
        };
        rank(self).cmp(&rank(other)).then_with(|| match self.object == other.object {
            true => Ordering::Equal,
            false => format!("{:?}", self.object).cmp(&format!("{:?}", other.object)),
        })
    }
}

impl Entry<'_> {
    fn draft(self, decoder: &mut Decoder<'_>) -> Result<Draft, Diagnostic> {
        let draft = decoder.draft(self.kind, self.origin.json).map_err(|problem| self.origin.error(problem))?;
        match draft.findings.invalid.first() {
            Some(problem) if draft.object.uid().is_empty() => Err(self.origin.error(problem.clone())),
            _ => Ok(draft),
        }
    }
}
