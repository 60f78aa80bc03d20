//! Files, folders and standard input, read into the objects that a cluster would hold.
//!
//! ```text
//! source    paths to text
//! file      text to JSON, and from a field back to its line
//! survey    documents and Lists to entries, by way of head and kinds
//! gather    entries to objects, on all cores; duplicates settled
//! notices   warnings, summed up
//! ```
//!
//! The classes and LimitRanges that admission needs are gathered first, so the order of the input never matters.

mod file;
mod gather;
mod head;
mod kinds;
#[cfg(test)]
mod mutations;
mod notices;
mod progress;
mod source;
mod survey;
#[cfg(test)]
pub(crate) mod tests;

use berth_engine::model::{self, Key, Name, Shared, Time};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::decode::{Admission, describe};
use crate::expand::{Expander, Expansion, OPERATORS_SCHEDULER, make_claims};
use crate::{BareConfiguration, Decoder, Diagnostic, Facts, Kind, Meta, Named, Object, OperatorJob};
use file::File;
pub(crate) use file::Origin;
use gather::Gathered;
pub(crate) use gather::by_name;
pub(crate) use notices::Notices;
use progress::Meter;
pub use progress::Progress;
pub use source::{Source, load_texts, read_text};
use survey::Survey;

/// How many objects a core takes at a time.
const BATCH: usize = 1024;

pub struct Reading<'a> {
    /// When objects with no `creationTimestamp` were created.
    pub now: Time,
    /// That of objects which name none, if not `default`.
    pub namespace: Option<Name>,
    /// A live cluster's objects. The files go on top of them.
    pub base: Vec<Object>,
    /// Called from any thread.
    pub progress: &'a (dyn Fn(Progress<'_>) + Sync),
}

impl Reading<'_> {
    /// Files alone, with no one watching.
    pub fn at(now: Time) -> Self {
        Self { now, namespace: None, base: Vec::new(), progress: &|_| {} }
    }
}

#[derive(Clone, Debug)]
pub struct Input {
    /// With workloads expanded. They come by kind and key, and then the pods by age and key.
    pub objects: Vec<Object>,
    pub configurations: Vec<BareConfiguration>,
    pub warnings: Vec<Diagnostic>,
    pub operator_jobs: Vec<OperatorJob>,
    /// By kind and name.
    pub skipped: Vec<Skipped>,
    /// The objects that were read as changes.
    pub changed: HashSet<(Kind, Key)>,
    /// The names that a snapshot's scheduler served.
    pub scheduler_names: Option<Vec<Name>>,
    admission: Admission,
    now: Time,
}

/// A workload whose pods could not be worked out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub kind: Name,
    pub key: Key,
    /// A cluster has stored it, so the pods that it has may be in the input.
    pub is_stored: bool,
    pub message: String,
}

pub fn read(sources: &[Source], reading: Reading<'_>) -> Result<Input, Diagnostic> {
    read_texts(load_texts(sources, &[])?, Vec::new(), reading)
}

/// Each text is with the name of its file. An object among the `changes` replaces any other of its name.
pub fn read_texts(
    mut texts: Vec<(String, String)>,
    changes: Vec<(String, String)>,
    reading: Reading<'_>,
) -> Result<Input, Diagnostic> {
    let Reading { now, namespace, base, progress } = reading;
    let first_change = texts.len();
    texts.extend(changes);
    let meter = Meter::new(texts.iter().map(|(_, text)| text.len()).sum(), progress);
    let files: Vec<_> = texts.into_par_iter().map(|(name, text)| File::parse(name, text, &meter)).collect();
    let mut files: Vec<File> = files.into_iter().collect::<Result<_, _>>()?;
    files[first_change..].iter_mut().for_each(|file| file.is_change = true);
    let Survey { mut entries, operator_jobs, skipped: mut unread, configurations, scheduler_names, mut notices } =
        Survey::of(&files)?;

    for workload in unread.iter_mut().filter(|workload| workload.key.namespace().is_empty()) {
        workload.key = Key::new(namespace.as_deref().unwrap_or("default"), workload.key.name());
    }

    let mut admission = Admission::in_namespace(namespace);
    let early: Vec<_> = entries.extract_if(.., |entry| Admission::reads(entry.kind)).collect();
    let (early_base, base) = base.into_iter().partition(|object| Admission::reads(object.kind()));
    let for_admission = Gathered::gather(&early, early_base, &admission, now, &meter)?;
    for_admission.found.iter().for_each(|found| admission.learn(&found.object));
    let rest = Gathered::gather(&entries, base, &admission, now, &meter)?;
    drop(entries);
    notices.append(for_admission.notices);
    notices.append(rest.notices);

    let mut objects = Vec::with_capacity(for_admission.found.len() + rest.found.len());
    let changed = for_admission.found.iter().chain(&rest.found).filter(|found| found.is_change());
    let changed = changed.map(|found| (found.object.kind(), found.object.key().clone())).collect();
    let mut workloads = Vec::new();
    for found in rest.found {
        if matches!(found.object, Object::Workload(_) | Object::VolcanoJob(_)) {
            workloads.extend(found.to_expand().map(|origin| (objects.len(), origin)));
        }
        objects.push(found.object);
    }
    let expander = Expander::new(&objects, Decoder::for_files(&admission, now), &mut notices);
    let Expansion { objects: made, operator_jobs, mut skipped } =
        expander.expand(&workloads, &operator_jobs, rest.pvcs)?;
    skipped.extend(unread);
    skipped.sort();
    objects.extend(made.into_iter().chain(for_admission.found.into_iter().map(|found| found.object)));
    make_claims(&mut objects);
    sort_for_feeding(&mut objects);

    let has_nodes = check_nodes(&objects, &mut notices);
    let mut warnings = notices.into_warnings();
    let empty = files.iter().filter(|file| file.is_empty());
    warnings.extend(empty.map(|file| Diagnostic::about(&file.name, "has no objects")));
    if !has_nodes {
        warnings.push(Diagnostic::new("the input has no nodes; add them, for instance from kubectl get nodes -o yaml"));
    }
    meter.finish();
    Ok(Input { objects, configurations, warnings, operator_jobs, skipped, changed, scheduler_names, admission, now })
}

impl Input {
    /// Gives this scheduler the operators' pods whose templates name none, as the operators' flags would.
    pub fn set_operators_scheduler(&mut self, name: &Name) {
        if self.operator_jobs.is_empty() {
            return;
        }
        let mut renamed = HashMap::<Shared<Facts>, Shared<Facts>>::default();
        let rename = |facts: &Shared<Facts>| Facts { scheduler_name: name.clone(), ..Facts::clone(facts) }.into();
        for object in &mut self.objects {
            if let Object::Pod(pod) = object
                && pod.facts.scheduler_name == OPERATORS_SCHEDULER
            {
                pod.facts = renamed.entry(pod.facts.clone()).or_insert_with_key(rename).clone();
            }
        }
    }

    /// Adds nodes, each with the pods that the DaemonSets would start on it.
    pub fn add_nodes(&mut self, nodes: Vec<model::Node>) -> Result<(), Diagnostic> {
        self.objects.par_sort_by(by_name);
        let decoder = Decoder::for_files(&self.admission, self.now);
        let made = Expander::new(&self.objects, decoder, &mut Notices::default()).daemons_on(&nodes);
        let added = made.map(|made| {
            self.objects.extend(made);
            make_claims(&mut self.objects);
            self.objects.extend(nodes.into_iter().map(|value| {
                let (key, labels) = (Key::new("", &value.name), value.labels.clone());
                Object::Node(Box::new(Named {
                    meta: Meta { key, labels, created: self.now, ..Meta::default() },
                    value,
                }))
            }));
        });
        sort_for_feeding(&mut self.objects);
        added
    }
}

fn sort_for_feeding(objects: &mut [Object]) {
    let age = |object: &Object| (object.kind() == Kind::Pod).then(|| object.created());
    objects.par_sort_by(|a, b| age(a).cmp(&age(b)).then_with(|| by_name(a, b)));
}

/// Notes the pods whose node is not there, and tells whether any is.
fn check_nodes(objects: &[Object], notices: &mut Notices<'_>) -> bool {
    let nodes: HashSet<&str> = objects.iter().filter(|it| it.kind() == Kind::Node).map(|it| it.key().name()).collect();
    for object in objects {
        if let Object::Pod(pod) = object
            && let Some(node) = pod.model.node.as_ref().filter(|node| !nodes.contains(node.as_str()))
            && !pod.model.phase.is_finished()
        {
            let problem = Diagnostic::in_field("spec.nodeName", format!("node {node} is not in the input"));
            notices.add(describe(Kind::Pod, object.key()), None, problem);
        }
    }
    !nodes.is_empty()
}
