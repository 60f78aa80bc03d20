use std::hash::Hash;
use std::sync::Arc;

use berth_engine::model::devices::PodDevices;
use berth_engine::model::{self, Constraints, Key, Labels, Name, Phase, Request, Resources, Shared, Test};
use foldhash::HashSet;

use super::constraints::{self, OwningPod};
use super::devices::{cards, claim};
use super::request::{EXCESSIVE, PodResources};
use super::{Decoder, annotation, cluster, controller, non_empty};
use crate::json::Field;
use crate::names::DURATION;
use crate::{Facts, Kind, Object, Pod, Scheduled, parse_duration, wire};

const DEFAULT_GRACE_SECONDS: u32 = 30;

const PHASES: [(&str, Phase); 6] = [
    ("", Phase::Pending),
    ("Pending", Phase::Pending),
    ("Running", Phase::Running),
    ("Succeeded", Phase::Succeeded),
    ("Failed", Phase::Failed),
    ("Unknown", Phase::Running),
];

#[derive(Default)]
pub(super) struct Pools {
    labels: Pool<Labels>,
    requests: Pool<Shared<Request>>,
    constraints: Pool<Shared<Constraints>>,
    facts: Pool<Shared<Facts>>,
}

/// The values seen lately. It forgets them all when full, so a watch that runs for months holds on to little.
#[derive(Default)]
struct Pool<T> {
    seen: HashSet<T>,
    latest: Option<T>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    const CAPACITY: usize = 1024;

    fn share(&mut self, value: T) -> T {
        if let Some(earlier) = self.seen.get(&value) {
            return earlier.clone();
        }
        if self.seen.len() == Self::CAPACITY {
            self.seen.clear();
        }
        self.seen.insert(value.clone());
        value
    }
}

impl<T: Eq + Hash> Pool<Shared<T>> {
    /// Like pods come in runs, and then nothing need be hashed or allocated.
    fn share_value(&mut self, value: T) -> Shared<T> {
        if let Some(latest) = self.latest.as_ref().filter(|&latest| **latest == value) {
            return latest.clone();
        }
        let shared = self.share(Shared::new(value));
        self.latest.insert(shared).clone()
    }
}

impl Decoder<'_> {
    /// `pvcs` gets those that a controller would make for the pod's ephemeral volumes.
    pub(super) fn pod(&mut self, doc: &wire::Pod, root: &Field<'_>, pvcs: &mut Vec<Object>) -> Pod {
        let wire::Pod { metadata, spec, status } = doc;
        let at = &root.key("spec");
        let key = self.key(Kind::Pod, metadata);
        if spec.containers.is_empty() {
            at.key("containers").invalid("expected at least one container");
        }

        let admission = self.admission_for(metadata);
        let runtime = admission.and_then(|it| it.runtime_class(&spec.runtime_class_name, &at.key("runtimeClassName")));
        let stated_overhead = spec.overhead.to_resources();
        let resources_of_pod = PodResources {
            spec,
            status,
            ranges: admission.map_or(&[], |admission| admission.limit_ranges(key.namespace())),
            overhead: runtime.filter(|_| stated_overhead.is_empty()).map_or(&stated_overhead, |class| &class.overhead),
        };
        let request = resources_of_pod.request();
        match request {
            None => at.key("containers").invalid(EXCESSIVE),
            Some(_) if admission.is_some() => resources_of_pod.proofread(at),
            Some(_) => {}
        }

        let mut constraints = OwningPod { namespace: key.namespace(), labels: &metadata.labels }.constraints(spec, at);
        if let Some(class) = runtime {
            constraints::add_runtime_class(&mut constraints, class);
        }
        let mut ephemeral_pvcs = Vec::new();
        constraints.pvcs = at.each("volumes", &spec.volumes, |volume, at| {
            if let Some(source) = &volume.persistent_volume_claim {
                at.key("persistentVolumeClaim.claimName").require(&source.claim_name);
                return Some(Key::new(key.namespace(), &source.claim_name));
            }
            let template = &volume.ephemeral.as_ref()?.volume_claim_template;
            let claim = Key::new(key.namespace(), &format!("{}-{}", key.name(), volume.name));
            if admission.is_some() {
                pvcs.push(self.pvc_from_template(
                    claim.clone(),
                    template,
                    Some(&key),
                    &at.key("ephemeral.volumeClaimTemplate"),
                ));
            }
            ephemeral_pvcs.push(claim.clone());
            Some(claim)
        });
        constraints.ephemeral_pvcs = ephemeral_pvcs;

        let phase = root.key("status.phase").choice(&status.phase, &PHASES).unwrap_or(Phase::Pending);
        if admission.is_some()
            && let Some(Err(problem)) = annotation(metadata, DURATION).map(|text| parse_duration(text))
        {
            root.key("metadata").key("annotations").key(DURATION).invalid(problem);
        }
        let (started_at, finished_at) = if phase.is_finished() { status.span_of_containers() } else { (None, None) };
        let devices = devices(doc, key.namespace(), root);
        let facts = self.facts(doc, &constraints, at);
        let (bound, waiting) = match status.condition("PodScheduled") {
            Some(condition) if condition.status == "True" => (condition.last_transition_time, None),
            condition => (None, condition),
        };
        Pod {
            model: model::Pod {
                key,
                uid: metadata.uid.clone(),
                created: self.created(metadata),
                labels: self.pools.labels.share(metadata.labels.to_labels()),
                request: self.pools.requests.share_value(request.unwrap_or_default()),
                constraints: self.pools.constraints.share_value(constraints),
                devices,
                phase,
                node: non_empty(&spec.node_name),
                bound_at: bound.or(status.start_time).map(|stamp| stamp.0).or(started_at),
                nominated: non_empty(&status.nominated_node_name),
                deleted_by: metadata.deletion_timestamp.map(|stamp| stamp.0),
                member: None,
                foreign_limit: None,
            },
            facts: self.pools.facts.share_value(facts),
            annotations: self.pools.labels.share(metadata.annotations.0.to_labels()),
            scheduled: waiting.map(|it| Box::new(Scheduled { reason: it.reason.clone(), message: it.message.clone() })),
            disrupted: status.condition("DisruptionTarget").is_some_and(|condition| condition.status == "True"),
            finished_at,
        }
    }

    /// Comes last, since it sums up what could not be read.
    fn facts(&self, doc: &wire::Pod, constraints: &Constraints, at: &Field<'_>) -> Facts {
        let spec = &doc.spec;
        let owner = controller(&doc.metadata);
        let native_group = spec.scheduling_group.as_ref().map(|group| &group.pod_group_name);
        let mut facts = Facts {
            scheduler_name: match spec.scheduler_name.as_str() {
                "" => "default-scheduler".into(),
                _ => spec.scheduler_name.clone(),
            },
            priority: spec.priority,
            priority_class: spec.priority_class_name.clone(),
            never_preempts: cluster::never_preempts(&spec.preemption_policy, at),
            is_daemon_pod: owner.as_ref().is_some_and(|it| it.kind == Some(Kind::DaemonSet))
                && pinned_node(constraints).is_some(),
            owner,
            native_group: native_group.and_then(non_empty),
            gates: spec.scheduling_gates.iter().map(|gate| gate.name.clone()).collect(),
            unsupported: None,
            extended_limits: extended_limits(spec),
            grace_seconds: spec
                .termination_grace_period_seconds
                .map_or(DEFAULT_GRACE_SECONDS, |it| it.clamp(0, u32::MAX.into()) as u32),
            limit_seconds: spec.active_deadline_seconds.and_then(|it| it.try_into().ok()).filter(|&it| it > 0),
        };
        self.admit_priority(&mut facts, &doc.metadata, at);
        facts.unsupported = unsupported(spec, at);
        facts
    }

    fn admit_priority(&self, facts: &mut Facts, metadata: &wire::Metadata, at: &Field<'_>) {
        // A file may have a UID and still lack what admission would have added.
        let Some(admission) = self.admission.filter(|_| metadata.uid.is_empty() || facts.priority.is_none()) else {
            return;
        };
        let class = if !facts.priority_class.is_empty() {
            admission.priority_class(&facts.priority_class, &at.key("priorityClassName"))
        } else if metadata.uid.is_empty()
            && facts.priority.is_none()
            && let Some((name, class)) = admission.default_priority()
        {
            facts.priority_class = name.clone();
            Some(*class)
        } else {
            None
        };
        if let Some(class) = class {
            facts.priority = Some(class.value);
            facts.never_preempts |= class.never_preempts;
        }
    }
}

fn devices(doc: &wire::Pod, namespace: &str, root: &Field<'_>) -> Option<Arc<PodDevices>> {
    let extended_claim = &doc.status.extended_resource_claim_status.resource_claim_name;
    let devices = PodDevices {
        claims: claim::of_pod(doc, namespace, &root.key("spec")),
        extended_claim: (!extended_claim.is_empty()).then(|| Key::new(namespace, extended_claim)),
        cards: None,
        // Those that a failed bind has left on a pod hold nothing.
        shares: if doc.spec.node_name.is_empty() { Vec::new() } else { cards::of_pod(&doc.metadata, root) },
    };
    (devices != PodDevices::default()).then(|| Arc::new(devices))
}

fn extended_limits(spec: &wire::PodSpec) -> Vec<Resources> {
    fn stated(container: &wire::Container) -> impl Iterator<Item = (&Name, i64)> {
        let all = container.resources.requests.iter().chain(container.resources.limits.iter());
        all.filter(|(resource, _)| resource.contains('/')).map(|(resource, quantity)| (resource, quantity.units()))
    }
    if spec.containers.iter().flat_map(stated).next().is_none() {
        return Vec::new();
    }
    spec.containers.iter().map(|container| stated(container).collect()).collect()
}

/// The one node that a required affinity names, as the DaemonSet controller writes it.
pub(crate) fn pinned_node(constraints: &Constraints) -> Option<&Name> {
    let mut names = constraints.required_nodes.as_ref()?.0.iter().map(|term| {
        term.name.iter().find_map(|test| match test {
            Test::In(names) if names.len() == 1 => names.first(),
            _ => None,
        })
    });
    let first = names.next()?;
    first.filter(|_| names.all(|name| name == first))
}

fn unsupported(spec: &wire::PodSpec, at: &Field<'_>) -> Option<Name> {
    if spec.workload_ref.is_some() {
        at.key("workloadRef").unknown("Berth does not read the gang API of Kubernetes 1.35; use a PodGroup");
    }
    if spec.scheduling_group.as_ref().is_some_and(|group| group.pod_group_name.is_empty()) {
        at.key("schedulingGroup").unknown("Berth reads Kubernetes' gang API only where the pod names its PodGroup");
    }
    if let Some(problem) = at.fault() {
        return Some(problem.to_string().into());
    }
    // Kubernetes keeps two pods with one such disk off the same node.
    let disk = spec
        .volumes
        .iter()
        .find(|it| it.aws_elastic_block_store.or(it.gce_persistent_disk).or(it.iscsi).or(it.rbd).is_some())?;
    Some(format!("its volume {} names a disk directly, and Berth follows only disks behind a claim", disk.name).into())
}
