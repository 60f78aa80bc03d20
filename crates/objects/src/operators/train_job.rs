//! Kubeflow Trainer's TrainJob: its runtime's JobSet, with the job's sizes and patches.

use berth_engine::model::{Key, Name};

use super::job_set::{self, JobSet, LabelsAndAnnotations, ReplicatedJob};
use super::recipe::{has_condition, merge, requests_of};
use super::{Context, Part, PodGroup, Recipe, Role, State};
use crate::json::Field;
use crate::names::VOLCANO_QUEUE;
use crate::volcano::NetworkTopology;
use crate::wire::{self, Entry, Nothing, PodTemplate, Present, Requirements, WorkloadStatus, api_structs};

/// The name of the container that trains, and under MPI of the workers' Job.
const NODE: &str = "node";

pub(crate) type Runtime = wire::Document<RuntimeSpec, Nothing>;

api_structs! {
    pub struct RuntimeSpec {
        pub ml_policy: Option<MlPolicy>,
        pub pod_group_policy: PodGroupPolicy,
        pub template: JobSet,
    }

    pub struct MlPolicy {
        pub num_nodes: Option<u32>,
        pub mpi: Option<MpiPolicy>,
    }

    pub struct MpiPolicy {
        pub run_launcher_as_node: bool,
    }

    pub struct PodGroupPolicy {
        pub coscheduling: Option<Present>,
        pub volcano: Option<VolcanoPolicy>,
    }

    pub struct VolcanoPolicy {
        pub network_topology: Option<NetworkTopology>,
    }

    pub struct Spec {
        pub runtime_ref: RuntimeRef,
        pub trainer: Trainer,
        pub suspend: bool,
        pub runtime_patches: Vec<RuntimePatch>,
        // These four came before `runtimePatches`.
        pub labels: wire::Pairs<Name>,
        pub annotations: wire::Pairs<Name>,
        pub pod_template_overrides: Vec<TemplateOverride>,
        pub pod_spec_overrides: Vec<SpecOverride>,
    }

    pub struct RuntimeRef {
        pub name: Name,
        pub kind: Name,
    }

    pub struct Trainer {
        pub image: Name,
        pub num_nodes: Option<u32>,
        pub resources_per_node: Requirements,
    }

    pub struct RuntimePatch {
        pub training_runtime_spec: RuntimeSpec,
    }

    pub struct TemplateOverride {
        pub target_jobs: Vec<Entry>,
        pub metadata: wire::Metadata,
        pub spec: wire::PodSpec,
    }

    pub struct SpecOverride {
        pub target_jobs: Vec<Entry>,
        pub node_selector: wire::Pairs<Name>,
        pub tolerations: Vec<wire::Toleration>,
        pub volumes: Vec<wire::PodVolume>,
        pub scheduling_gates: Vec<Entry>,
    }
}

impl Runtime {
    pub fn roles(&self, root: &Field<'_>) -> Vec<Role> {
        self.spec.template.spec.roles(&root.key("spec.template.spec"))
    }
}

pub fn recipe(job: wire::Document<Spec, WorkloadStatus>, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let spec = &job.spec;
    let state = State::of(spec.suspend, has_condition(&job.status.conditions, &["Complete", "Failed"]));
    let RuntimeRef { name, kind } = &spec.runtime_ref;
    at.key("runtimeRef.name").require(name);
    let (kind, namespace) = match kind.as_str() {
        "TrainingRuntime" => ("TrainingRuntime", context.key.namespace()),
        _ => ("ClusterTrainingRuntime", ""),
    };
    let Some(Runtime { spec: runtime, .. }) = context.runtimes.get(&Key::new(namespace, name)) else {
        let missing = format!("its {kind} {name} is not in the input; add it from `kubectl get {kind} {name} -o yaml`");
        return Recipe::without_pods(if state == State::Active { State::Unknown(missing) } else { state });
    };

    let mut set = runtime.template.clone();
    apply_patches(&mut set, spec);
    for job in &mut set.spec.replicated_jobs {
        fit_to_trainer(job, runtime.ml_policy.as_ref(), &spec.trainer);
    }
    let group = pod_group(&mut set, &runtime.pod_group_policy, context, at);
    let mut roles = set.spec.roles(at);
    roles.iter_mut().for_each(|role| role.field = at.key("trainer").to_string());
    let parts = group.map(Part::PodGroup).into_iter().chain(job_set::batch_jobs(set, context, at));
    Recipe { state, roles, parts: Box::new(parts) }
}

fn apply_patches(set: &mut JobSet, spec: &Spec) {
    let mut patch_pods = |targets: &[Entry], patch: &PodTemplate| {
        let is_target = |job: &&mut ReplicatedJob| targets.iter().any(|target| target.name == job.name);
        set.spec.replicated_jobs.iter_mut().filter(is_target).for_each(|job| patch_pod(job.pod_template(), patch));
    };
    for SpecOverride { target_jobs, node_selector, tolerations, volumes, scheduling_gates } in
        spec.pod_spec_overrides.clone()
    {
        let spec = wire::PodSpec { node_selector, tolerations, volumes, scheduling_gates, ..Default::default() };
        patch_pods(&target_jobs, &PodTemplate { spec, ..PodTemplate::default() });
    }
    for TemplateOverride { target_jobs, metadata, spec } in spec.pod_template_overrides.clone() {
        patch_pods(&target_jobs, &PodTemplate { metadata, spec, ..PodTemplate::default() });
    }
    patch_metadata(
        &mut set.metadata,
        &LabelsAndAnnotations { labels: spec.labels.clone(), annotations: spec.annotations.clone() },
    );

    for patch in spec.runtime_patches.iter().map(|patch| &patch.training_runtime_spec.template) {
        patch_metadata(&mut set.metadata, &patch.metadata);
        for ReplicatedJob { name, template, .. } in &patch.spec.replicated_jobs {
            for job in set.spec.replicated_jobs.iter_mut().filter(|job| job.name == *name) {
                patch_metadata(&mut job.template.metadata, &template.metadata);
                if let Some(patch) = &template.spec.template {
                    patch_pod(job.pod_template(), patch);
                }
            }
        }
    }
}

fn patch_metadata(metadata: &mut LabelsAndAnnotations, patch: &LabelsAndAnnotations) {
    merge(&mut metadata.labels, &patch.labels);
    merge(&mut metadata.annotations, &patch.annotations);
}

/// A strategic merge of the fields that may be patched: maps and named lists merge, and other lists are replaced.
fn patch_pod(pod: &mut PodTemplate, patch: &PodTemplate) {
    fn replace<T: Clone + Default + PartialEq>(value: &mut T, patch: &T) {
        if !wire::is_default(patch) {
            value.clone_from(patch);
        }
    }
    merge(&mut pod.metadata.labels, &patch.metadata.labels);
    merge(&mut pod.metadata.annotations.0, &patch.metadata.annotations.0);
    let (spec, patch) = (&mut pod.spec, &patch.spec);
    merge(&mut spec.node_selector, &patch.node_selector);
    replace(&mut spec.tolerations, &patch.tolerations);
    replace(&mut spec.termination_grace_period_seconds, &patch.termination_grace_period_seconds);
    spec.volumes.retain(|volume| patch.volumes.iter().all(|new| new.name != volume.name));
    spec.volumes.extend_from_slice(&patch.volumes);
    spec.scheduling_gates.retain(|gate| !patch.scheduling_gates.contains(gate));
    spec.scheduling_gates.extend_from_slice(&patch.scheduling_gates);
    if let Some(patch) = &patch.affinity {
        let affinity = spec.affinity.get_or_insert_default();
        replace(&mut affinity.node_affinity.required, &patch.node_affinity.required);
        replace(&mut affinity.node_affinity.preferred, &patch.node_affinity.preferred);
        for (terms, patch) in [
            (&mut affinity.pod_affinity, &patch.pod_affinity),
            (&mut affinity.pod_anti_affinity, &patch.pod_anti_affinity),
        ] {
            replace(&mut terms.required, &patch.required);
            replace(&mut terms.preferred, &patch.preferred);
        }
    }
}

/// Gives a Job the number of nodes and the resources that the TrainJob asks for.
fn fit_to_trainer(job: &mut ReplicatedJob, policy: Option<&MlPolicy>, trainer: &Trainer) {
    let step = job.template.metadata.labels.get("trainer.kubeflow.org/trainjob-ancestor-step");
    let is_trainer = step.is_some_and(|step| step == "trainer");
    let mpi = policy.and_then(|policy| policy.mpi.as_ref());
    let is_mpi_worker = mpi.is_some() && job.name == NODE;
    let launcher_is_a_node = mpi.is_some_and(|mpi| mpi.run_launcher_as_node);

    let count = match (trainer.num_nodes, policy) {
        (Some(nodes), _) if is_mpi_worker && launcher_is_a_node => Some(nodes.saturating_sub(1).max(1)),
        (Some(nodes), _) if is_mpi_worker || (is_trainer && mpi.is_none()) => Some(nodes),
        (_, Some(policy)) if is_trainer => Some(policy.num_nodes.unwrap_or(1)),
        _ => None,
    };
    let spec = &mut job.template.spec;
    let count = count.map_or(spec.parallelism.unwrap_or(1), |count| count.try_into().unwrap_or(i32::MAX));
    (spec.parallelism, spec.completions) = (Some(count), Some(count));
    if is_trainer {
        job.replicas = Some(1);
    }
    if is_trainer || (is_mpi_worker && launcher_is_a_node) {
        for container in job.pod_template().spec.containers.iter_mut().filter(|container| container.name == NODE) {
            merge(&mut container.resources.requests, &trainer.resources_per_node.requests);
            merge(&mut container.resources.limits, &trainer.resources_per_node.limits);
            if is_trainer && !trainer.image.is_empty() {
                container.image = trainer.image.clone();
            }
        }
    }
}

/// The group of all its pods, if the runtime asks for one. It puts them in that.
fn pod_group(set: &mut JobSet, policy: &PodGroupPolicy, context: &Context<'_>, at: &Field<'_>) -> Option<PodGroup> {
    if *policy == PodGroupPolicy::default() {
        return None;
    }
    let mut group = PodGroup {
        name: context.name(),
        is_coscheduling: policy.volcano.is_none(),
        queue: set.metadata.annotations.get(VOLCANO_QUEUE).cloned().unwrap_or_default(),
        network_topology: policy.volcano.as_ref().and_then(|volcano| volcano.network_topology.clone()),
        ..PodGroup::default()
    };
    for job in &mut set.spec.replicated_jobs {
        let pods = job.template.spec.parallelism.unwrap_or(1).max(0).unsigned_abs();
        let template = job.pod_template();
        group.min_member = group.min_member.saturating_add(pods);
        group.min_resources.add(&requests_of(&template.spec.containers), pods.into());
        if !template.spec.priority_class_name.is_empty() {
            group.priority_class = template.spec.priority_class_name.clone();
        }
        group.enrol(template);
    }
    for job in set.spec.replicated_jobs.extract_if(.., |job| !job.depends_on.is_empty()) {
        at.key("runtimeRef").doubt(format!(
            "the runtime makes {} only once {} has started, but its podGroupPolicy needs both to start together",
            job.name, job.depends_on[0].name
        ));
    }
    Some(group)
}
