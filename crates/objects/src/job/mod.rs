//! Volcano's Job, with no cluster in sight.
//!
//! ```text
//! JSON ──► Job (spec: its types, defaults and rules)
//!           ├─► its PodGroup, pods and plugins' objects, as JSON   (group, pod, plugin)
//!           └─► with its pods: what to do next                     (lifecycle, policy)
//!
//! CronJob, JobFlow ──► the Jobs to create and delete                (makers)
//! ```
//!
//! `plan` calls [`Job::expand`]; the live controller carries out [`Job::step`], which makes the same objects.

pub mod makers;

mod group;
mod lifecycle;
mod plugin;
mod pod;
mod policy;
mod restart;
mod span;
mod spec;
mod status;
mod validate;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use lifecycle::{Effect, GroupState, NOT_ADMITTED, Observed, Step};
pub use plugin::{Attachment, KeyPair};
pub use pod::{PodState, Slot};
pub use spec::{Action, Command, Event, JobSpec, ObjectMeta, Target};
pub use status::{JobStatus, Phase};
pub use validate::is_object_name;

use plugin::Plugins;
pub(crate) use spec::Document;

use crate::Diagnostic;
use crate::json::from_value;

pub const API_VERSION: &str = "batch.volcano.sh/v1alpha1";

/// As many pods as Kubernetes supports in a whole cluster. It bounds what a typo in `replicas` can cost.
pub(crate) const MAX_PODS: u64 = 150_000;

/// A Job that Volcano's webhooks would let in, with the defaults that they would give it.
#[derive(Clone, Debug)]
pub struct Job {
    pub meta: ObjectMeta,
    pub spec: JobSpec,
    pub status: JobStatus,
    /// The values of [`Job::ranking_classes`], for a caller that knows them. Without, tasks count in their order.
    pub priorities: BTreeMap<String, i32>,
    plugins: Plugins,
}

/// What a Job adds to a cluster that has no controller.
#[derive(Default)]
pub struct Expansion<'a> {
    /// `None` for a Job that has ended or is suspended.
    pub pod_group: Option<Value>,
    pub pods: Pods<'a>,
    /// The PersistentVolumeClaims that `volumes` asks to have made.
    pub claims: Vec<Value>,
    /// Why these pods must not be placed: a live controller would not create them.
    pub unsupported: Option<String>,
    /// Sentences on the pods that are left out, and on settings that have no effect.
    pub notes: Vec<String>,
}

/// They are made one by one as they are taken, since all of a large Job's would fill a gigabyte.
#[derive(Default)]
pub struct Pods<'a>(Option<(&'a Job, Vec<Slot>)>);

impl<'a> IntoIterator for Pods<'a> {
    type Item = Value;
    type IntoIter = Box<dyn Iterator<Item = Value> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.0.into_iter().flat_map(|(job, slots)| {
            slots.into_iter().map(|slot| job.dated(job.pod_without_environment(slot, &job.group_name())))
        }))
    }
}

impl Job {
    pub fn from_value(document: Value) -> Result<Self, Diagnostic> {
        let Document { metadata: mut meta, mut spec, status } = from_value(&without_nulls(document))?;
        meta.fill_defaults();
        spec.fill_defaults();
        validate::check(&meta, &spec)?;
        let plugins = Plugins::parse(&spec)?;
        Ok(Self { meta, spec, status, priorities: BTreeMap::new(), plugins })
    }

    /// The scheduler that a Job's document asks for, whether or not the Job is valid.
    pub fn scheduler_of(document: &Value) -> &str {
        document["spec"]["schedulerName"].as_str().filter(|name| !name.is_empty()).unwrap_or(spec::DEFAULT_SCHEDULER)
    }

    pub fn replicas(&self) -> u64 {
        self.spec.replicas()
    }

    /// Why Berth cannot run this Job, valid though it is.
    pub fn unsupported(&self) -> Option<String> {
        let (name, replicas) = (&self.meta.name, self.replicas());
        (replicas > MAX_PODS).then(|| format!("Job {name} has {replicas} replicas; Berth runs at most {MAX_PODS}"))
    }

    /// The first pod of each task that has any.
    pub fn sample_pods(&self) -> impl Iterator<Item = Value> {
        self.first_slots().map(|slot| self.pod_without_environment(slot, &self.group_name()))
    }

    /// Sentences on settings that have no effect.
    pub fn warnings(&self) -> &[String] {
        &self.plugins.ignored
    }

    /// It has neither ended nor been suspended.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self.status.state.phase, None | Some(Phase::Pending | Phase::Running | Phase::Restarting))
    }

    /// The PodGroup, and the pods that the controller would add to `existing` once the group is admitted.
    pub fn expand(&self, existing: &[PodState]) -> Expansion<'_> {
        if !self.is_active() || self.meta.deletion_timestamp.is_some() {
            return Expansion::default();
        }
        let (missing, mut notes) = self.missing_pods(existing);
        notes.extend_from_slice(self.warnings());
        let made = |claim| if let Attachment::Claim(claim) = claim { Some(claim) } else { None };
        Expansion {
            pod_group: Some(self.dated(self.pod_group(&self.group_name(), existing))),
            pods: Pods(Some((self, missing))),
            claims: self.claims().filter_map(made).collect(),
            unsupported: self.unsupported(),
            notes,
        }
    }

    /// In a plan, what a Job makes waits in line as of the Job's creation.
    fn dated(&self, mut object: Value) -> Value {
        if let Some(created) = self.meta.creation_timestamp {
            object["metadata"]["creationTimestamp"] = json!(created);
        }
        object
    }

    /// The metadata of an object that lives and dies with this Job.
    fn owned(&self, name: &str) -> Value {
        json!({
            "name": name,
            "namespace": self.meta.namespace,
            "ownerReferences": [{
                "apiVersion": API_VERSION, "kind": "Job", "name": self.meta.name, "uid": self.meta.uid,
                "controller": true, "blockOwnerDeletion": true,
            }],
        })
    }
}

/// To Kubernetes a null field is an absent one. A plugin with null for its arguments is still asked for.
fn without_nulls(mut document: Value) -> Value {
    if let Some(plugins) = document.pointer_mut("/spec/plugins").and_then(Value::as_object_mut) {
        plugins.values_mut().filter(|arguments| arguments.is_null()).for_each(|arguments| *arguments = json!([]));
    }
    let mut open = vec![&mut document];
    while let Some(value) = open.pop() {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                open.extend(fields.values_mut());
            }
            Value::Array(items) => open.extend(items),
            _ => {}
        }
    }
    document
}

/// A merge patch that turns the map `old` into `new`, with no key left over.
fn replacing(old: &Value, mut new: Value) -> Value {
    if let (Some(old), Some(new)) = (old.as_object(), new.as_object_mut()) {
        old.keys().for_each(|key| _ = new.entry(key).or_insert(Value::Null));
    }
    new
}

/// Up to 16 hex digits that stand for `parts`. Names are made of them, so this (FNV-1a) must never change.
pub(crate) fn fingerprint(parts: &[&str], digits: usize) -> String {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}").chars().rev().take(digits).collect()
}
