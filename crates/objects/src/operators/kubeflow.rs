//! The jobs of Kubeflow's training operator, and the MPIJob of its MPI operator.

use std::cmp::Reverse;

use berth_engine::model::{Name, Resources};
use smol_str::format_smolstr;

use super::recipe::{has_condition, requests_of};
use super::{Context, Gang, OperatorKind, PodGroup, PodNames, PodSet, Recipe, Role, State};
use crate::json::Field;
use crate::names::VOLCANO_QUEUE;
use crate::wire::{self, Pairs, PodTemplate, Quantities, WorkloadStatus, api_structs};

pub const JOB_NAME: &str = "training.kubeflow.org/job-name";
const JOB_ROLE: &str = "training.kubeflow.org/job-role";
const REPLICA_TYPE: &str = "training.kubeflow.org/replica-type";
const REPLICA_INDEX: &str = "training.kubeflow.org/replica-index";

api_structs! {
    pub struct Spec {
        pub pytorch_replica_specs: Pairs<ReplicaSpec>,
        pub tf_replica_specs: Pairs<ReplicaSpec>,
        pub xgb_replica_specs: Pairs<ReplicaSpec>,
        pub paddle_replica_specs: Pairs<ReplicaSpec>,
        pub jax_replica_specs: Pairs<ReplicaSpec>,
        pub mx_replica_specs: Pairs<ReplicaSpec>,
        pub mpi_replica_specs: Pairs<ReplicaSpec>,
        pub run_policy: RunPolicy,
        pub launcher_creation_policy: Name,
        pub run_launcher_as_worker: bool,
    }

    pub struct ReplicaSpec {
        pub replicas: Option<u32>,
        pub template: PodTemplate,
    }

    pub struct RunPolicy {
        pub suspend: bool,
        pub scheduling_policy: SchedulingPolicy,
    }

    pub struct SchedulingPolicy {
        pub min_available: Option<u32>,
        pub min_resources: Option<Quantities>,
        pub queue: Name,
        pub priority_class: Name,
    }
}

/// One replica type, such as `worker`.
struct Replicas<'a> {
    name: Name,
    count: u32,
    template: &'a PodTemplate,
}

pub fn recipe(
    kind: OperatorKind,
    job: wire::Document<Spec, WorkloadStatus>,
    context: &Context<'_>,
    at: &Field<'_>,
) -> Recipe {
    let spec = &job.spec;
    let (field, specs) = match kind {
        OperatorKind::PyTorchJob => ("pytorchReplicaSpecs", &spec.pytorch_replica_specs),
        OperatorKind::TfJob => ("tfReplicaSpecs", &spec.tf_replica_specs),
        OperatorKind::XgboostJob => ("xgbReplicaSpecs", &spec.xgb_replica_specs),
        OperatorKind::PaddleJob => ("paddleReplicaSpecs", &spec.paddle_replica_specs),
        OperatorKind::JaxJob => ("jaxReplicaSpecs", &spec.jax_replica_specs),
        OperatorKind::MxJob => ("mxReplicaSpecs", &spec.mx_replica_specs),
        _ => ("mpiReplicaSpecs", &spec.mpi_replica_specs),
    };
    if specs.is_empty() {
        at.key(field).invalid("is required");
    }
    let (mut roles, mut all) = (Vec::new(), Vec::new());
    for (name, ReplicaSpec { replicas, template }) in specs.iter() {
        let lower_case = Name::from(name.to_lowercase());
        let count = replicas.unwrap_or(if field == "mpiReplicaSpecs" && lower_case == "worker" { 0 } else { 1 });
        roles.push(Role::new(at.key(field).key(name).key("template"), template, count));
        all.push(Replicas { name: lower_case, count, template });
    }
    all.sort_by_key(|replicas| (Reverse((context.priority_of)(&replicas.template.spec)), replicas.name == "worker"));

    let group = pod_group(kind, &spec.run_policy.scheduling_policy, &all, context);
    let sets = all.iter().flat_map(|replicas| pod_sets(kind, spec, replicas, &all, context)).collect();
    let mut gang = Gang::new(group, sets);
    let workers = all.iter().find(|replicas| replicas.name == "worker").map_or(0, |replicas| replicas.count);
    let needs_the_launcher = gang.group.as_ref().is_some_and(|group| group.min_member > workers);
    if spec.launcher_creation_policy == "WaitForWorkersReady" && needs_the_launcher && workers > 0 {
        at.key("launcherCreationPolicy").doubt(format!(
            "the launcher is made only once the workers run, but their gang needs it to start; \
             set runPolicy.schedulingPolicy.minAvailable to {workers}"
        ));
        gang.sets.retain(|set| set.template.metadata.labels.get(JOB_ROLE).is_none_or(|role| role != "launcher"));
    }
    let has_ended = has_condition(&job.status.conditions, &["Succeeded", "Failed"]);
    Recipe::of_gang(State::of(spec.run_policy.suspend, has_ended), roles, gang)
}

/// `all` is in the order in which pods count toward the minimum.
fn pod_group(kind: OperatorKind, policy: &SchedulingPolicy, all: &[Replicas<'_>], context: &Context<'_>) -> PodGroup {
    let total = all.iter().map(|replicas| replicas.count).fold(0, u32::saturating_add);
    let min_member = policy.min_available.unwrap_or(total);
    let (mut sum, mut left) = (Resources::default(), min_member);
    for replicas in all {
        let pods = replicas.count.min(left);
        left -= pods;
        for container in &replicas.template.spec.containers {
            // The training operator looks at limits only where a container has no request at all.
            let requests = container.resources.requests.to_resources();
            match kind == OperatorKind::MpiOperatorJob || requests.is_empty() {
                true => sum.add(&requests_of(std::slice::from_ref(container)), pods.into()),
                false => sum.add(&requests, pods.into()),
            }
        }
    }
    let mut group = PodGroup {
        name: context.name(),
        min_member,
        min_resources: policy.min_resources.as_ref().map_or(sum, Quantities::to_resources),
        queue: policy.queue.clone(),
        priority_class: policy.priority_class.clone(),
        ..PodGroup::default()
    };
    if kind != OperatorKind::MpiOperatorJob {
        group.annotations = context.metadata.annotations.clone();
        return group;
    }
    if group.queue.is_empty() {
        group.queue = context.annotation(VOLCANO_QUEUE);
    }
    for name in ["launcher", "worker"] {
        if let Some(replicas) = all.iter().find(|it| it.name == name).filter(|_| group.priority_class.is_empty()) {
            group.priority_class = replicas.template.spec.priority_class_name.clone();
        }
    }
    group
}

/// The first pod is a set of its own, since it may be the master.
fn pod_sets(
    kind: OperatorKind,
    spec: &Spec,
    replicas: &Replicas<'_>,
    all: &[Replicas<'_>],
    context: &Context<'_>,
) -> [PodSet; 2] {
    let (name, stem) = (replicas.name.as_str(), format_smolstr!("{}-{}", context.name(), replicas.name));
    let has_master = all.iter().any(|other| other.name == "master" || other.name == "chief");
    let leads = match kind {
        OperatorKind::PyTorchJob | OperatorKind::TfJob | OperatorKind::JaxJob if !has_master => name == "worker",
        _ => matches!(name, "master" | "chief" | "launcher"),
    };
    let first = replicas.count.min(1);
    [(0..first, leads), (first..replicas.count, false)].map(|(indexes, leads)| {
        let mut set = PodSet::new(replicas.template.clone(), PodNames::Numbered(stem.clone(), indexes));
        set.label(JOB_NAME, context.name());
        set.index_label = Some((REPLICA_INDEX, u32::from(spec.run_launcher_as_worker && name == "worker")));
        if kind == OperatorKind::MpiOperatorJob {
            set.label(JOB_ROLE, name);
            set.known_by = if leads { &[JOB_NAME, JOB_ROLE] } else { &[] };
        } else {
            set.label(REPLICA_TYPE, name);
            set.known_by = if leads && name == "launcher" { &[JOB_NAME, REPLICA_TYPE] } else { &[] };
            if leads {
                set.label(JOB_ROLE, "master");
            }
        }
        set
    })
}
