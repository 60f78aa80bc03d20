//! Operators' jobs: each is read to a recipe, and gets the parts that the input lacks.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use berth_engine::model::{Key, Name, Phase};
use foldhash::{HashMap, HashSet};
use serde_json::json;
use smol_str::{ToSmolStr, format_smolstr};

use super::{Controller, ExistingPods, Expander, SUSPENDED, find, of_kind, pod, template_cost};
use crate::json::{self, Field, Findings};
use crate::names::{COSCHEDULING_GROUP, POD_GROUP};
use crate::operators::{self, Context, GENERATED_LABELS, Gang, JOB_LABELS, Part, PodGroup, PodSet, Recipe, Role};
use crate::operators::{OperatorKind, Runtime, State};
use crate::read::Origin;
use crate::{Diagnostic, Kind, Object, Pod, wire};

/// The scheduler of a pod whose template names none. An operator fills in the one that its gang scheduling is for.
pub const OPERATORS_SCHEDULER: &str = "berth/operators-choice";

/// An operator's job, with the pods that the input has of it and those that were added.
#[derive(Clone, Debug)]
pub struct OperatorJob {
    pub kind: OperatorKind,
    pub key: Key,
    pub pods: Vec<Key>,
}

pub(super) struct Document<'f> {
    kind: OperatorKind,
    key: Key,
    metadata: wire::Metadata,
    origin: Origin<'f>,
}

/// The input's pods, by the label that names their job, and that job.
type PodsByJob<'a> = HashMap<(&'static str, Key), Vec<&'a Pod>>;

impl Document<'_> {
    fn is_stored(&self) -> bool {
        !self.metadata.uid.is_empty()
    }

    fn subject(&self) -> String {
        crate::decode::describe(self.kind.name(), &self.key)
    }

    /// That of a pod, PodGroup or batch Job of its own.
    fn child_metadata(&self, own: &wire::Metadata) -> wire::Metadata {
        let owner = wire::OwnerReference {
            api_version: self.kind.api_version().into(),
            kind: self.kind.name().into(),
            name: self.key.name().into(),
            uid: self.metadata.uid.clone(),
            controller: true,
        };
        wire::Metadata {
            name: own.name.clone(),
            namespace: self.key.namespace().into(),
            labels: own.labels.clone(),
            annotations: own.annotations.clone(),
            owner_references: vec![owner],
            creation_timestamp: self.metadata.creation_timestamp,
            ..wire::Metadata::default()
        }
    }
}

impl<'a, 'f> Expander<'a, '_, 'f> {
    /// Reads the jobs, and counts their pods. Returns those that have any.
    pub(super) fn read_operator_jobs(
        &mut self,
        entries: &[(OperatorKind, Origin<'f>)],
    ) -> Result<Vec<(Document<'f>, Recipe)>, Diagnostic> {
        let documents = self.unique_documents(entries)?;
        // A cluster has stored these, and a workload that they control: a RayJob's RayCluster, a JobSet's Jobs.
        let workloads = [Kind::StatefulSet, Kind::BatchJob].into_iter().flat_map(|kind| of_kind(self.objects, kind));
        let owners = documents.iter().flat_map(|document| &document.metadata.owner_references).map(|it| &it.uid);
        let delegating: HashSet<Name> =
            owners.chain(workloads.filter_map(|it| Some(&it.owner()?.uid))).cloned().collect();

        let (mut runtimes, mut jobs) = (BTreeMap::new(), Vec::new());
        for document in documents {
            let findings = RefCell::new(Findings::proofreading());
            if document.kind.is_runtime() {
                let runtime = json::parse_noting::<Runtime>(document.origin.json, &findings);
                let roles = runtime.as_ref().map(|it| it.roles(&Field::root(&findings))).unwrap_or_default();
                let runtime = self.accept(&document, runtime, &roles, findings)?;
                runtimes.extend(runtime.map(|runtime| (document.key, runtime)));
                continue;
            }
            let priority_of = &|spec: &wire::PodSpec| {
                spec.priority.or_else(|| self.decoder.priority_of(&spec.priority_class_name)).unwrap_or(0)
            };
            let context =
                Context { key: &document.key, metadata: &document.metadata, runtimes: &runtimes, priority_of };
            let mut recipe = operators::read(document.kind, document.origin.json, &context, &findings);
            let roles = recipe.as_mut().map(|recipe| std::mem::take(&mut recipe.roles)).unwrap_or_default();
            let Some(recipe) = self.accept(&document, recipe, &roles, findings)? else { continue };
            let is_left_alone = document.metadata.deletion_timestamp.is_some()
                || (document.is_stored() && delegating.contains(&document.metadata.uid));
            match &recipe.state {
                _ if is_left_alone => {}
                State::Ended => {}
                State::Idle(_) | State::Suspended if document.is_stored() => {}
                State::Suspended => self.skip_document(&document, Diagnostic::new(SUSPENDED)),
                State::Idle(why) => self.notices.add(document.subject(), Some(document.origin), Diagnostic::new(*why)),
                State::Unknown(why) => self.skip_document(&document, Diagnostic::new(why)),
                State::Active => {
                    for Role { field, template, pods } in &roles {
                        self.spend(field, *pods, template_cost(template)).map_err(|it| document.origin.error(it))?;
                    }
                    jobs.push((document, recipe));
                }
            }
        }
        Ok(jobs)
    }

    /// Leaves one document of each name: a change, or else a new one over a stored one. The runtimes come first.
    fn unique_documents(&mut self, entries: &[(OperatorKind, Origin<'f>)]) -> Result<Vec<Document<'f>>, Diagnostic> {
        let mut entries = entries.to_vec();
        entries.sort_by_key(|&(kind, origin)| (kind, origin.json));
        let mut documents = Vec::new();
        for (serial, (kind, origin)) in entries.into_iter().enumerate() {
            let wire::PartialObjectMetadata { metadata } =
                json::parse(origin.json).map_err(|problem| origin.error(problem))?;
            let name = match (metadata.name.as_str(), metadata.generate_name.as_str()) {
                ("", "") => return Err(origin.error(Diagnostic::in_field("metadata.name", "is required"))),
                ("", stem) => format_smolstr!("{stem}{serial}"),
                (name, _) => name.into(),
            };
            let namespace = match metadata.namespace.as_str() {
                _ if kind == OperatorKind::ClusterTrainingRuntime => "",
                "" => self.decoder.default_namespace(),
                namespace => namespace,
            };
            for (field, name) in [("metadata.name", name.as_str()), ("metadata.namespace", namespace)] {
                crate::decode::check_name(name).map_err(|why| origin.error(Diagnostic::in_field(field, why)))?;
            }
            documents.push(Document { kind, key: Key::new(namespace, &name), metadata, origin });
        }
        documents.sort_by_cached_key(|it| (it.kind, it.key.clone(), !it.origin.is_change(), it.is_stored()));
        documents.dedup_by(|dropped, kept| {
            let is_twin = (dropped.kind, &dropped.key) == (kept.kind, &kept.key);
            if is_twin && kept.origin.is_change() == dropped.origin.is_change() {
                let message = format!("is also in {}; that one is ignored", dropped.origin.source());
                self.notices.add(kept.subject(), Some(kept.origin), Diagnostic::new(message));
            }
            is_twin
        });
        Ok(documents)
    }

    /// Checks the templates, and reports what was found. `None` for a stored object that is invalid.
    fn accept<T>(
        &mut self,
        document: &Document<'f>,
        parsed: Result<T, Diagnostic>,
        roles: &[Role],
        findings: RefCell<Findings>,
    ) -> Result<Option<T>, Diagnostic> {
        for Role { field, template, .. } in roles {
            self.decoder.check_template(&document.metadata, template, &Field::root(&findings).key(field));
        }
        let Findings { invalid, unknown, doubtful, .. } = findings.into_inner();
        for problem in unknown.into_iter().chain(doubtful) {
            self.notices.add(document.subject(), Some(document.origin), problem);
        }
        match parsed.and_then(|value| invalid.into_iter().next().map_or(Ok(value), Err)) {
            Ok(value) => Ok(Some(value)),
            Err(problem) if !document.is_stored() => Err(document.origin.error(problem)),
            Err(problem) => {
                self.skip_document(document, problem);
                Ok(None)
            }
        }
    }

    fn skip_document(&mut self, document: &Document<'f>, problem: Diagnostic) {
        self.skip(document.kind.name(), &document.key, document.is_stored(), document.origin, problem);
    }

    pub(super) fn operator_jobs(
        &mut self,
        jobs: Vec<(Document<'f>, Recipe)>,
        existing: &ExistingPods<'_>,
    ) -> Result<(), Diagnostic> {
        let by_job = OnceCell::new();
        for (document, recipe) in jobs {
            let (first, mut pods) = (self.expansion.objects.len(), Vec::new());
            let mut taken = None;
            for part in recipe.parts {
                let objects = self.objects;
                let clash = match part {
                    Part::Gang(gang) => {
                        self.gang(gang, &document, by_job.get_or_init(|| pods_by_job(objects)), &mut pods)?
                    }
                    Part::PodGroup(group) => self.pod_group(&group, &document)?,
                    Part::BatchJob(job) => self.batch_job(*job, &document, existing, &mut pods)?,
                };
                taken = taken.or(clash);
            }
            if let Some(name) = taken {
                self.skip_document(&document, Diagnostic::new(format!("its {name} has the name of another job's")));
            }
            let made = self.expansion.objects[first..].iter().filter(|object| object.kind() == Kind::Pod);
            pods.extend(made.map(|pod| pod.key().clone()));
            self.expansion.operator_jobs.push(OperatorJob { kind: document.kind, key: document.key, pods });
        }
        Ok(())
    }

    /// `known` gets the pods that the input has of it. This, like the next two, returns what it could not make because
    /// another job has taken the name.
    fn gang(
        &mut self,
        Gang { mut group, mut sets }: Gang,
        job: &Document<'f>,
        by_job: &PodsByJob<'a>,
        known: &mut Vec<Key>,
    ) -> Result<Option<String>, Diagnostic> {
        let present: Vec<_> = sets.iter().map(|set| self.pods_of(set, job.key.namespace(), by_job)).collect();
        if let Some(peer) = present.iter().flatten().next() {
            conform_to_peer(peer, &mut group, &mut sets);
        }
        known.extend(present.iter().flatten().map(|pod| pod.model.key.clone()));
        if let Some(group) = &group
            && let Some(clash) = self.pod_group(group, job)?
        {
            return Ok(Some(clash));
        }
        for (set, present) in sets.iter().zip(present) {
            let mut pod = wire::Pod { spec: set.template.spec.clone(), ..wire::Pod::default() };
            pod.metadata = job.child_metadata(&set.template.metadata);
            if pod.spec.scheduler_name.is_empty() {
                pod.spec.scheduler_name = OPERATORS_SCHEDULER.into();
            }
            let is_there = |pod: &&&Pod| pod.model.phase != Phase::Failed && pod.model.deleted_by.is_none();
            let mut missing = set.names.iter().count().saturating_sub(present.iter().filter(is_there).count());
            for (index, name) in set.names.iter() {
                let key = Key::new(job.key.namespace(), &name);
                if missing == 0 || find(self.objects, Kind::Pod, &key).is_some() {
                    continue;
                } else if self.exists(Kind::Pod, &key) {
                    return Ok(Some(format!("pod {name}")));
                }
                if let Some((label, offset)) = set.index_label {
                    pod.metadata.labels.set(label, index.saturating_add(offset).to_smolstr());
                }
                pod.metadata.name = name;
                self.mount_own_pvcs(&mut pod, &set.claims);
                self.add_pod(&pod);
                missing -= 1;
            }
        }
        Ok(None)
    }

    /// Those of the input, by their labels where their names are random.
    fn pods_of(&self, set: &PodSet, namespace: &str, by_job: &PodsByJob<'a>) -> Vec<&'a Pod> {
        let labels = &set.template.metadata.labels;
        let job = set.known_by.first().and_then(|&label| Some((label, Key::new(namespace, labels.get(label)?))));
        let is_like = |pod: &&Pod| set.known_by.iter().all(|label| pod.model.labels.get(label) == labels.get(label));
        let labelled = job.and_then(|job| by_job.get(&job)).into_iter().flatten().copied().filter(is_like);
        let named = set.names.iter().filter_map(|(_, name)| find(self.objects, Kind::Pod, &Key::new(namespace, &name)));
        let mut pods: Vec<_> = labelled.chain(named.filter_map(pod)).collect();
        pods.sort_by_key(|pod| &pod.model.key);
        pods.dedup_by_key(|pod| &pod.model.key);
        pods
    }

    fn pod_group(&mut self, group: &PodGroup, job: &Document<'f>) -> Result<Option<String>, Diagnostic> {
        let kind = if group.is_coscheduling { Kind::CoschedulingPodGroup } else { Kind::PodGroup };
        let own =
            wire::Metadata { name: group.name.clone(), annotations: group.annotations.clone(), ..Default::default() };
        let written = json!({"metadata": job.child_metadata(&own), "spec": group.spec()});
        let object = self.decode_child(kind, &written, job.origin, job.is_stored())?.object;
        Ok(self.add_unless_taken(object))
    }

    fn batch_job(
        &mut self,
        mut own: wire::Workload,
        job: &Document<'f>,
        existing: &ExistingPods<'_>,
        known: &mut Vec<Key>,
    ) -> Result<Option<String>, Diagnostic> {
        own.metadata = job.child_metadata(&own.metadata);
        if let Some(template) = own.spec.template.as_mut().filter(|it| it.spec.scheduler_name.is_empty()) {
            template.spec.scheduler_name = OPERATORS_SCHEDULER.into();
        }
        let object = self.decode_child(Kind::BatchJob, &json!(own), job.origin, job.is_stored())?.object;
        known.extend(existing.owned(Kind::BatchJob, object.key()).iter().map(|pod| pod.model.key.clone()));
        if let Some(controller) = Controller::of(&object).filter(|_| !self.exists(Kind::BatchJob, object.key())) {
            self.replicate(controller, existing);
        }
        Ok(self.add_unless_taken(object))
    }

    /// One that the input has is taken to be the job's own.
    fn add_unless_taken(&mut self, object: Object) -> Option<String> {
        let is_taken = self.taken.contains(&(object.kind(), object.key().clone()));
        let clash = is_taken.then(|| format!("{} {}", object.kind(), object.key().name()));
        self.add(object);
        clash
    }
}

fn pods_by_job(objects: &[Object]) -> PodsByJob<'_> {
    let mut by_job = PodsByJob::default();
    for pod in of_kind(objects, Kind::Pod).iter().filter_map(pod) {
        for label in JOB_LABELS {
            if let Some(job) = pod.model.labels.get(label) {
                by_job.entry((label, Key::new(pod.model.key.namespace(), job))).or_default().push(pod);
            }
        }
    }
    by_job
}

/// A pod that the operator has really made shows which PodGroup the rest are in, if any, and what names it made up.
fn conform_to_peer(peer: &Pod, group: &mut Option<PodGroup>, sets: &mut [PodSet]) {
    let real_group = peer.annotations.get(POD_GROUP).or(peer.model.labels.get(COSCHEDULING_GROUP));
    for PodSet { template, .. } in sets {
        let wire::Metadata { labels, annotations, .. } = &mut template.metadata;
        for label in GENERATED_LABELS {
            if let Some(value) = peer.model.labels.get(label) {
                labels.set(label, value.clone());
            }
        }
        if template.spec.scheduler_name.is_empty() {
            template.spec.scheduler_name = peer.facts.scheduler_name.clone();
        }
        if let Some(group) = group {
            annotations.0.remove(POD_GROUP);
            labels.remove(COSCHEDULING_GROUP);
            if let Some(name) = real_group {
                group.name = name.clone();
                group.is_coscheduling = peer.annotations.get(POD_GROUP).is_none();
                group.enrol(template);
            }
        }
    }
    if real_group.is_none() {
        *group = None;
    }
}
