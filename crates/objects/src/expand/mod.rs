//! The pods that controllers would make for the workloads in a file, less those that the input already has.
//!
//! ```text
//! claims     the claims that their templates give
//! existing   which pods each workload has
//! replicas   Deployments, ReplicaSets, StatefulSets and batch Jobs
//! daemon     DaemonSets
//! volcano    Volcano Jobs
//! operators  the jobs of Kubeflow, Ray, Spark and their like
//! ```

mod claims;
mod daemon;
mod existing;
mod operators;
mod replicas;
#[cfg(test)]
mod tests;
mod volcano;

use berth_engine::model::{Key, Node};
use foldhash::HashSet;
use serde::Serialize;

use crate::decode::{Draft, describe};
use crate::limits::{EXPANDED_OBJECTS, TEMPLATE_BYTES};
use crate::read::{Notices, Origin};
use crate::{Decoder, Diagnostic, Kind, Meta, Named, Object, OperatorKind, Pod, Skipped, Workload, wire};
pub(crate) use claims::make_claims;
use existing::ExistingPods;
pub(crate) use operators::OPERATORS_SCHEDULER;
pub use operators::OperatorJob;

/// Why a new job, which is meant to be resumed later, is skipped.
const SUSPENDED: &str = "is suspended, and has no pods";

pub(crate) struct Expander<'a, 'n, 'f> {
    /// In order of kind and key.
    objects: &'a [Object],
    decoder: Decoder<'a>,
    notices: &'n mut Notices<'f>,
    expansion: Expansion,
    taken: HashSet<(Kind, Key)>,
    /// How much of [`EXPANDED_OBJECTS`] is spoken for.
    spent: u64,
}

#[derive(Default)]
pub(crate) struct Expansion {
    pub objects: Vec<Object>,
    pub operator_jobs: Vec<OperatorJob>,
    pub skipped: Vec<Skipped>,
}

/// A workload that has a template.
#[derive(Clone, Copy)]
struct Controller<'a> {
    kind: Kind,
    meta: &'a Meta,
    workload: &'a Workload,
    spec: &'a wire::WorkloadSpec,
    status: &'a wire::WorkloadStatus,
    template: &'a wire::PodTemplate,
}

impl<'a, 'n, 'f> Expander<'a, 'n, 'f> {
    pub fn new(objects: &'a [Object], decoder: Decoder<'a>, notices: &'n mut Notices<'f>) -> Self {
        Self { objects, decoder, notices, expansion: Expansion::default(), taken: HashSet::default(), spent: 0 }
    }

    /// What is missing for the workloads at these positions. `pvcs` are added unless their names are taken.
    pub fn expand(
        mut self,
        workloads: &[(usize, Origin<'f>)],
        operator_jobs: &[(OperatorKind, Origin<'f>)],
        pvcs: Vec<Object>,
    ) -> Result<Expansion, Diagnostic> {
        pvcs.into_iter().for_each(|claim| self.add(claim));
        if workloads.is_empty() && operator_jobs.is_empty() {
            return Ok(self.expansion);
        }
        let existing = ExistingPods::of(self.objects);
        let nodes: Vec<&Node> = of_kind(self.objects, Kind::Node).iter().filter_map(node).collect();
        let mut controllers: Vec<_> =
            workloads.iter().filter_map(|&(at, origin)| Some((Controller::of(&self.objects[at])?, origin))).collect();
        // A StatefulSet's pods have fixed names, so it goes before those that can pick others.
        controllers.sort_by_key(|(controller, _)| controller.kind != Kind::StatefulSet);

        // Everything is counted before anything is made, so that a refusal costs no memory.
        for &(controller, origin) in &controllers {
            let (field, pods) = match controller.kind {
                Kind::DaemonSet => ("spec", self.daemon_nodes(controller, &nodes, &existing).len() as u64),
                Kind::BatchJob => ("spec.parallelism", replicas::missing(controller, &existing)),
                _ => ("spec.replicas", replicas::missing(controller, &existing)),
            };
            self.spend(field, pods, controller.cost()).map_err(|problem| origin.error(problem))?;
        }
        let mut jobs = Vec::new();
        for &(at, origin) in workloads {
            if let Object::VolcanoJob(named) = &self.objects[at] {
                jobs.extend(self.read_job(named, origin, &existing)?.map(|job| (job, origin)));
            }
        }
        let operator_jobs = self.read_operator_jobs(operator_jobs)?;

        for (job, origin) in jobs {
            self.volcano_job(&job, origin, &existing)?;
        }
        self.operator_jobs(operator_jobs, &existing)?;
        for (controller, origin) in controllers {
            match controller.kind {
                Kind::BatchJob if controller.spec.suspend && controller.meta.uid.is_empty() => {
                    self.skip(controller.kind.name(), &controller.meta.key, false, origin, Diagnostic::new(SUSPENDED));
                }
                Kind::DaemonSet => self.daemon_set(controller, &nodes, &existing),
                Kind::StatefulSet => self.stateful_set(controller),
                _ => self.replicate(controller, &existing),
            }
        }
        Ok(self.expansion)
    }

    /// The pods that every DaemonSet would start on these new nodes.
    pub fn daemons_on(mut self, nodes: &[Node]) -> Result<Vec<Object>, Diagnostic> {
        let (nodes, existing): (Vec<&Node>, _) = (nodes.iter().collect(), ExistingPods::default());
        for controller in of_kind(self.objects, Kind::DaemonSet).iter().filter_map(Controller::of) {
            let pods = self.daemon_nodes(controller, &nodes, &existing).len() as u64;
            let refuse = |problem: Diagnostic| problem.in_source(describe(controller.kind, &controller.meta.key));
            self.spend("", pods, controller.cost()).map_err(refuse)?;
            self.daemon_set(controller, &nodes, &existing);
        }
        Ok(self.expansion.objects)
    }

    fn spend(&mut self, field: &str, pods: u64, each: u64) -> Result<(), Diagnostic> {
        self.spent = self.spent.saturating_add(pods.saturating_mul(each));
        if self.spent > EXPANDED_OBJECTS {
            let message =
                format!("{pods} more pods would pass the limit of {EXPANDED_OBJECTS} pods and claims from workloads");
            return Err(Diagnostic::in_field(field, message));
        }
        Ok(())
    }

    /// Leaves a workload out of the plan, with a warning.
    fn skip(&mut self, kind: &str, key: &Key, is_stored: bool, origin: Origin<'f>, problem: Diagnostic) {
        let message = problem.to_string();
        self.expansion.skipped.push(Skipped { kind: kind.into(), key: key.clone(), is_stored, message });
        self.notices.add(describe(kind, key), Some(origin), problem);
    }

    fn exists(&self, kind: Kind, key: &Key) -> bool {
        find(self.objects, kind, key).is_some() || self.taken.contains(&(kind, key.clone()))
    }

    /// Adds an object, unless there is one of its name.
    fn add(&mut self, object: Object) {
        if find(self.objects, object.kind(), object.key()).is_none()
            && self.taken.insert((object.kind(), object.key().clone()))
        {
            self.expansion.objects.push(object);
        }
    }

    /// Decodes an object that the controller of `job` would make. If that is invalid, a new job is refused.
    fn decode_child(
        &mut self,
        kind: Kind,
        object: &serde_json::Value,
        job: Origin<'f>,
        is_job_stored: bool,
    ) -> Result<Draft, Diagnostic> {
        let refuse = |problem: Diagnostic| {
            job.error(Diagnostic::in_field("spec", format!("makes an invalid {kind}: {problem}")))
        };
        let mut draft = self.decoder.draft(kind, &object.to_string()).map_err(refuse)?;
        match draft.findings.invalid.pop() {
            Some(problem) if !is_job_stored => Err(refuse(problem)),
            _ => Ok(draft),
        }
    }

    fn add_pod(&mut self, pod: &wire::Pod) {
        let mut pvcs = Vec::new();
        let pod = self.decoder.make_pod(pod, &mut pvcs);
        pvcs.into_iter().chain([Object::Pod(Box::new(pod))]).for_each(|object| self.add(object));
    }
}

impl<'a> Controller<'a> {
    /// `None` for a workload that makes no pods: it has no sound template, or is being deleted.
    fn of(object: &'a Object) -> Option<Self> {
        let Named { meta, value: workload } = workload(object)?;
        let wire::Workload { spec, status, .. } = workload.source.as_deref().filter(|_| !meta.deleting)?;
        Some(Self { kind: workload.kind, meta, workload, spec, status, template: spec.template.as_ref()? })
    }

    /// Its pod, but for the name.
    fn pod(self) -> wire::Pod {
        let metadata = wire::Metadata {
            namespace: self.meta.key.namespace().into(),
            labels: self.template.metadata.labels.clone(),
            annotations: self.template.metadata.annotations.clone(),
            owner_references: vec![reference(self.kind, self.meta)],
            // A workload that a cluster has stored may be old, but a pod that it lacks is made now.
            creation_timestamp: self.meta.uid.is_empty().then_some(wire::Timestamp(self.meta.created)),
            ..wire::Metadata::default()
        };
        wire::Pod { metadata, spec: self.template.spec.clone(), ..wire::Pod::default() }
    }

    /// How many objects each of its pods counts as.
    fn cost(self) -> u64 {
        let claims = &self.spec.volume_claim_templates;
        template_cost(self.template) + json_bytes(claims) / TEMPLATE_BYTES + claims.len() as u64
    }
}

/// How many objects each pod of a template counts as.
fn template_cost(template: &wire::PodTemplate) -> u64 {
    let ephemeral = template.spec.volumes.iter().filter(|volume| volume.ephemeral.is_some()).count();
    1 + json_bytes(template) / TEMPLATE_BYTES + (ephemeral + template.spec.resource_claims.len()) as u64
}

fn json_bytes(value: &impl Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |json| json.len() as u64)
}

fn reference(kind: Kind, meta: &Meta) -> wire::OwnerReference {
    wire::OwnerReference {
        api_version: kind.api_version().into(),
        kind: kind.name().into(),
        name: meta.key.name().into(),
        uid: meta.uid.clone(),
        controller: true,
    }
}

fn of_kind(objects: &[Object], kind: Kind) -> &[Object] {
    &objects[objects.partition_point(|it| it.kind() < kind)..objects.partition_point(|it| it.kind() <= kind)]
}

fn find<'a>(objects: &'a [Object], kind: Kind, key: &Key) -> Option<&'a Object> {
    objects.binary_search_by(|it| (it.kind(), it.key()).cmp(&(kind, key))).ok().map(|at| &objects[at])
}

fn node(object: &Object) -> Option<&Node> {
    if let Object::Node(node) = object { Some(&node.value) } else { None }
}

fn pod(object: &Object) -> Option<&Pod> {
    if let Object::Pod(pod) = object { Some(pod) } else { None }
}

fn workload(object: &Object) -> Option<&Named<Workload>> {
    if let Object::Workload(workload) = object { Some(workload) } else { None }
}
