//! KubeRay's RayCluster and RayJob, under Volcano or YuniKorn.

use berth_engine::model::{Name, Resources};
use smol_str::format_smolstr;

use super::recipe::{container, requests_of, task_group};
use super::{Context, Gang, PodGroup, PodNames, PodSet, Recipe, Role, State};
use crate::json::Field;
use crate::names::{APPLICATION, BARE_QUEUE, JOB_QUEUE, QUEUE, TASK_GROUP_NAME, TASK_GROUPS};
use crate::volcano::NetworkTopology;
use crate::wire::{self, Nothing, PodSpec, PodTemplate, Present, Requirements, api_structs};

pub const CLUSTER: &str = "ray.io/cluster";
pub const ORIGIN: &str = "ray.io/originated-from-cr-name";
const GROUP: &str = "ray.io/group";
const HEAD_GROUP: &str = "headgroup";
const PRIORITY_CLASS: &str = "ray.io/priority-class-name";
const HIGHEST_TIER: &str = "volcano.sh/network-topology-highest-tier-allowed";

api_structs! {
    pub struct ClusterSpec {
        pub head_group_spec: GroupSpec,
        pub worker_group_specs: Vec<GroupSpec>,
        pub enable_in_tree_autoscaling: bool,
        pub autoscaler_options: AutoscalerOptions,
        pub suspend: bool,
    }

    pub struct GroupSpec {
        pub group_name: Name,
        pub replicas: Option<u32>,
        pub min_replicas: u32,
        pub max_replicas: Option<u32>,
        pub num_of_hosts: Option<u32>,
        pub suspend: bool,
        pub template: PodTemplate,
        /// Ray's own, which Kubernetes does not see.
        pub resources: Option<Present>,
    }

    pub struct AutoscalerOptions {
        pub resources: Option<Requirements>,
    }

    pub struct JobSpec {
        pub ray_cluster_spec: Option<ClusterSpec>,
        pub cluster_selector: wire::Pairs<Name>,
        pub submission_mode: Name,
        pub submitter_pod_template: Option<PodTemplate>,
        pub suspend: bool,
    }

    pub struct JobStatus {
        pub job_deployment_status: Name,
        pub ray_cluster_name: Name,
    }
}

/// What submits a RayJob to its cluster.
enum Submitter {
    None,
    /// It is made once the cluster runs, so it only has room kept for it.
    Pod(Box<PodSpec>),
    Sidecar,
}

pub fn cluster_recipe(cluster: wire::Document<ClusterSpec, Nothing>, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let state = State::of(cluster.spec.suspend, false);
    recipe(&cluster.spec, state, &context.name(), &Submitter::None, context, at)
}

pub fn job_recipe(job: wire::Document<JobSpec, JobStatus>, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let JobStatus { job_deployment_status: status, ray_cluster_name: cluster_name } = job.status;
    let state = State::of(job.spec.suspend, matches!(status.as_str(), "Complete" | "Failed" | "ValidationFailed"));
    if !job.spec.cluster_selector.is_empty() {
        return Recipe::without_pods(State::Idle("runs on a RayCluster that exists, and adds no pod to it"));
    }
    let at = &at.key("rayClusterSpec");
    let Some(cluster) = &job.spec.ray_cluster_spec else {
        at.invalid("is required, unless there is a clusterSelector");
        return Recipe::without_pods(state);
    };
    let submitter = match job.spec.submission_mode.as_str() {
        "" | "K8sJobMode" => Submitter::Pod(Box::new(match job.spec.submitter_pod_template {
            Some(template) => template.spec,
            None => PodSpec { containers: vec![submitter_container()], ..PodSpec::default() },
        })),
        "SidecarMode" => Submitter::Sidecar,
        _ => Submitter::None,
    };
    let cluster_name = if cluster_name.is_empty() { context.name() } else { cluster_name };
    recipe(cluster, state, &cluster_name, &submitter, context, at)
}

fn submitter_container() -> wire::Container {
    container("ray-job-submitter", &[("cpu", "500m"), ("memory", "200Mi")])
}

fn recipe(
    cluster: &ClusterSpec,
    state: State,
    cluster_name: &Name,
    submitter: &Submitter,
    context: &Context<'_>,
    at: &Field<'_>,
) -> Recipe {
    let mut roles = vec![Role::new(at.key("headGroupSpec.template"), &cluster.head_group_spec.template, 1_u32)];
    roles.extend(at.each("workerGroupSpecs", &cluster.worker_group_specs, |group, at| {
        at.key("groupName").require(&group.group_name);
        Some(Role::new(at.key("template"), &group.template, group.desired_pods()))
    }));

    let mut sets = vec![head(cluster, submitter, context)];
    for group in &cluster.worker_group_specs {
        let stem = format_smolstr!("{}-{}-worker", context.name(), group.group_name.to_lowercase());
        let mut workers = PodSet::new(group.template.clone(), PodNames::Numbered(stem, 0..group.desired_pods()));
        workers.label("ray.io/node-type", "worker");
        workers.label(GROUP, group.group_name.clone());
        sets.push(workers);
    }
    for set in &mut sets {
        set.label(CLUSTER, cluster_name.clone());
        set.known_by = &[CLUSTER, GROUP];
    }
    // The operator's flag chooses the scheduler, but only a cluster that is meant for YuniKorn has such labels.
    let is_for_yunikorn =
        context.label("ray.io/scheduler-name") == "yunikorn" || !context.label(APPLICATION).is_empty();
    let gang = match is_for_yunikorn {
        true => application(cluster, submitter, sets, context),
        false => Gang::new(pod_group(cluster, submitter, context, at), sets),
    };
    Recipe::of_gang(state, roles, gang)
}

fn head(cluster: &ClusterSpec, submitter: &Submitter, context: &Context<'_>) -> PodSet {
    let name = PodNames::One(format_smolstr!("{}-head", context.name()));
    let mut head = PodSet::new(cluster.head_group_spec.template.clone(), name);
    head.label("ray.io/node-type", "head");
    head.label(GROUP, HEAD_GROUP);
    if cluster.enable_in_tree_autoscaling {
        let mut autoscaler = container("autoscaler", &[("cpu", "500m"), ("memory", "512Mi")]);
        autoscaler.resources = cluster.autoscaler_options.resources.clone().unwrap_or(autoscaler.resources);
        head.template.spec.containers.push(autoscaler);
    }
    if matches!(submitter, Submitter::Sidecar) {
        head.template.spec.containers.push(submitter_container());
    }
    head
}

fn pod_group(cluster: &ClusterSpec, submitter: &Submitter, context: &Context<'_>, at: &Field<'_>) -> PodGroup {
    let is_of_a_job = context.label("ray.io/originated-from-crd") == "RayJob";
    let owner = if is_of_a_job { context.label(ORIGIN) } else { context.name() };
    let mut group = PodGroup {
        name: format_smolstr!("ray-{owner}-pg"),
        min_member: 1,
        min_resources: cluster.head_group_spec.requests(),
        queue: context.label(JOB_QUEUE),
        priority_class: context.label(PRIORITY_CLASS),
        annotations: context.metadata.annotations.clone(),
        ..PodGroup::default()
    };
    for workers in &cluster.worker_group_specs {
        let pods = if cluster.enable_in_tree_autoscaling { workers.fewest_pods() } else { workers.desired_pods() };
        group.min_member = group.min_member.saturating_add(pods);
        group.min_resources.add(&workers.requests(), pods.into());
    }
    match submitter {
        Submitter::Pod(spec) => group.min_resources.add(&requests_of(&spec.containers), 1),
        Submitter::Sidecar => group.min_resources.add(&requests_of(&[submitter_container()]), 1),
        Submitter::None => {}
    }
    if let Some(mode) = context.metadata.labels.get("volcano.sh/network-topology-mode") {
        let tier = context.metadata.labels.get(HIGHEST_TIER).map(|tier| tier.parse());
        if matches!(tier, Some(Err(_))) {
            Field::root(at.findings).key("metadata.labels").key(HIGHEST_TIER).invalid("expected a whole number");
        }
        let highest_tier_allowed = tier.and_then(Result::ok);
        group.network_topology =
            Some(NetworkTopology { mode: mode.to_string(), highest_tier_allowed, ..Default::default() });
    }
    group
}

fn application(cluster: &ClusterSpec, submitter: &Submitter, mut sets: Vec<PodSet>, context: &Context<'_>) -> Gang {
    let head = &cluster.head_group_spec;
    let mut groups = vec![task_group(HEAD_GROUP, 1, head.requests(), &head.template.spec)];
    for workers in &cluster.worker_group_specs {
        groups.push(task_group(&workers.group_name, workers.fewest_pods(), workers.requests(), &workers.template.spec));
    }
    if let Submitter::Pod(spec) = submitter {
        groups.push(task_group("submittergroup", 1, requests_of(&spec.containers), spec));
    }
    let written = context.metadata.annotations.0.get(TASK_GROUPS).cloned();
    let groups = written.unwrap_or_else(|| serde_json::Value::from(groups).to_string().into());

    for PodSet { template, .. } in &mut sets {
        let wire::Metadata { labels, annotations, .. } = &mut template.metadata;
        template.spec.scheduler_name = "yunikorn".into();
        for (from, to) in [(APPLICATION, "applicationId"), (QUEUE, BARE_QUEUE)] {
            if let Some(value) = context.metadata.labels.get(from) {
                labels.set(to, value.clone());
            }
        }
        if context.metadata.labels.get("ray.io/gang-scheduling-enabled").is_some() {
            annotations.0.set(TASK_GROUPS, groups.clone());
            annotations.0.set(TASK_GROUP_NAME, labels.get(GROUP).cloned().unwrap_or_default());
        }
    }
    Gang { group: None, sets }
}

impl GroupSpec {
    fn desired_pods(&self) -> u32 {
        let replicas = self.replicas.unwrap_or(0).min(self.max_replicas.unwrap_or(u32::MAX));
        self.pods_of(replicas.max(self.min_replicas))
    }

    fn fewest_pods(&self) -> u32 {
        self.pods_of(self.min_replicas)
    }

    fn pods_of(&self, replicas: u32) -> u32 {
        if self.suspend { 0 } else { replicas.saturating_mul(self.num_of_hosts.unwrap_or(1)) }
    }

    fn requests(&self) -> Resources {
        requests_of(&self.template.spec.containers)
    }
}
