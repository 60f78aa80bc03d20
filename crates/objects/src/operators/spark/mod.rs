//! The Spark operator's SparkApplication: a driver, and the executors that it asks for at first.

mod size;

use berth_engine::model::{CPU, MEMORY, Name, Resources};
use smol_str::format_smolstr;

use self::size::Sizes;
use super::recipe::{container, merge, task_group};
use super::{Context, Gang, PodGroup, PodNames, PodSet, Recipe, Role, State};
use crate::json::Field;
use crate::names::{BARE_QUEUE, TASK_GROUP_NAME, TASK_GROUPS};
use crate::wire::{self, Annotations, Entry, Pairs, PodTemplate, Quantities, api_structs};
use crate::{Quantity, is_scheduling_annotation};

pub const APP_NAME: &str = "sparkoperator.k8s.io/app-name";
/// The application's id, which Spark makes up.
pub const APP_SELECTOR: &str = "spark-app-selector";
const ROLE: &str = "spark-role";

api_structs! {
    pub struct Spec {
        pub r#type: Name,
        pub mode: Name,
        pub suspend: bool,
        pub spark_conf: Pairs<Name>,
        pub memory_overhead_factor: Option<Name>,
        pub dynamic_allocation: Option<DynamicAllocation>,
        pub node_selector: Pairs<Name>,
        pub volumes: Vec<wire::PodVolume>,
        pub batch_scheduler: Name,
        pub batch_scheduler_options: BatchOptions,
        pub driver: RoleSpec,
        pub executor: RoleSpec,
    }

    pub struct DynamicAllocation {
        pub enabled: bool,
        pub initial_executors: Option<u32>,
        pub min_executors: Option<u32>,
        // Not read. Were it left out, it would be reported as a typo for `minExecutors`.
        pub max_executors: Option<u32>,
    }

    pub struct BatchOptions {
        pub queue: Name,
        pub priority_class_name: Name,
        pub resources: Quantities,
    }

    pub struct RoleSpec {
        pub instances: Option<u32>,
        pub cores: Option<u32>,
        pub core_request: Option<Name>,
        pub memory: Option<Name>,
        pub memory_overhead: Option<Name>,
        pub gpu: Gpu,
        pub template: PodTemplate,
        pub labels: Pairs<Name>,
        pub annotations: Annotations,
        pub node_selector: Pairs<Name>,
        pub affinity: Option<Box<wire::Affinity>>,
        pub tolerations: Vec<wire::Toleration>,
        pub scheduler_name: Name,
        pub priority_class_name: Name,
        pub sidecars: Vec<wire::Container>,
        pub init_containers: Vec<wire::Container>,
        pub volume_mounts: Vec<Entry>,
        pub termination_grace_period_seconds: Option<i64>,
    }

    pub struct Gpu {
        pub name: Name,
        pub quantity: u32,
    }

    pub struct Status {
        pub application_state: ApplicationState,
    }

    pub struct ApplicationState {
        pub state: Name,
    }
}

/// The driver, or the executors.
struct Side<'a> {
    name: &'static str,
    spec: &'a RoleSpec,
    pods: u32,
    /// Of Spark's own container.
    requests: Resources,
}

pub fn recipe(application: wire::Document<Spec, Status>, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let spec = &application.spec;
    let sizes = Sizes { spec, at };
    let drivers = u32::from(!spec.mode.ends_with("client"));
    let sides = [("driver", &spec.driver, drivers), ("executor", &spec.executor, sizes.executors())]
        .map(|(name, spec, pods)| Side { name, spec, pods, requests: sizes.requests(name, spec) });
    let mut sets = Vec::from_iter(sides.iter().map(|side| pod_set(spec, side, context)));
    let roles = sides.iter().zip(&sets).map(|(side, set)| Role::new(at.key(side.name), &set.template, side.pods));
    let roles = roles.collect();

    let gang = match spec.batch_scheduler.as_str() {
        "volcano" | "kube-scheduler" => Gang::new(pod_group(spec, &sides, context), sets),
        "yunikorn" => {
            add_task_groups(spec, &sides, &mut sets);
            Gang { group: None, sets }
        }
        _ => Gang { group: None, sets },
    };
    let has_ended = matches!(application.status.application_state.state.as_str(), "COMPLETED" | "FAILED");
    Recipe::of_gang(State::of(spec.suspend, has_ended), roles, gang)
}

fn pod_set(application: &Spec, side: &Side<'_>, context: &Context<'_>) -> PodSet {
    let names = match (side.name, side.pods) {
        ("driver", 1) => PodNames::One(format_smolstr!("{}-driver", context.name())),
        (_, pods) => PodNames::Numbered(format_smolstr!("{}-exec", context.name()), 1..pods.saturating_add(1)),
    };
    let mut set = PodSet::new(side.spec.template.clone(), names);
    let PodTemplate { metadata, spec, .. } = &mut set.template;
    let settings = |prefix: String| {
        application.spark_conf.iter().filter_map(move |(key, value)| Some((key.strip_prefix(&prefix)?, value.clone())))
    };
    let own_settings = |what: &str| settings(format!("spark.kubernetes.{}.{what}.", side.name));
    own_settings("label").for_each(|(key, value)| metadata.labels.set(key, value));
    merge(&mut metadata.labels, &context.metadata.labels);
    merge(&mut metadata.labels, &side.spec.labels);
    for (key, value) in own_settings("annotation").filter(|(key, _)| is_scheduling_annotation(key)) {
        metadata.annotations.0.set(key, value);
    }
    merge(&mut metadata.annotations.0, &side.spec.annotations.0);
    for (key, value) in settings("spark.kubernetes.node.selector.".into()).chain(own_settings("node.selector")) {
        spec.node_selector.set(key, value);
    }
    fill_in(spec, application, side);

    set.label(APP_NAME, context.name());
    set.label(APP_SELECTOR, format_smolstr!("spark-{}-{}", context.key.namespace(), context.name()));
    set.label(ROLE, side.name);
    set.known_by = &[APP_NAME, ROLE];
    set
}

/// As Spark and the operator's webhook do between them.
fn fill_in(pod: &mut wire::PodSpec, application: &Spec, side: &Side<'_>) {
    let role = side.spec;
    let name = format!("spark-kubernetes-{}", side.name);
    if pod.containers.is_empty() {
        pod.containers.push(container(&name, &[]));
    }
    let main = pod.containers.iter().position(|container| container.name == name).unwrap_or(0);
    let resources = &mut pod.containers[main].resources;
    for (resource, amount) in side.requests.iter() {
        resources.requests.set(resource, Quantity::from_amount(resource, amount));
    }
    // Spark makes it the same as the request.
    resources.limits.remove(MEMORY);
    if !role.gpu.name.is_empty() && role.gpu.quantity > 0 {
        resources.limits.set(&role.gpu.name, Quantity::from_amount(&role.gpu.name, role.gpu.quantity.into()));
    }
    pod.containers.extend_from_slice(&role.sidecars);
    pod.init_containers.extend_from_slice(&role.init_containers);
    let is_mounted = |volume: &&wire::PodVolume| role.volume_mounts.iter().any(|mount| mount.name == volume.name);
    pod.volumes.extend(application.volumes.iter().filter(is_mounted).cloned());

    merge(&mut pod.node_selector, &application.node_selector);
    merge(&mut pod.node_selector, &role.node_selector);
    pod.tolerations.extend_from_slice(&role.tolerations);
    pod.affinity = role.affinity.clone().or(pod.affinity.take());
    pod.termination_grace_period_seconds =
        role.termination_grace_period_seconds.or(pod.termination_grace_period_seconds);
    if !role.priority_class_name.is_empty() {
        pod.priority_class_name = role.priority_class_name.clone();
    }
    let configured = application.spark_conf.get("spark.kubernetes.scheduler.name");
    let mut schedulers = [&application.batch_scheduler, &role.scheduler_name].into_iter().chain(configured);
    if let Some(name) = schedulers.find(|name| !name.is_empty()) {
        pod.scheduler_name = name.clone();
    } else if pod.scheduler_name.is_empty() {
        pod.scheduler_name = "default-scheduler".into();
    }
}

/// Its minimum is the driver, and admission keeps room for the executors.
fn pod_group(spec: &Spec, sides: &[Side<'_>], context: &Context<'_>) -> PodGroup {
    let options = &spec.batch_scheduler_options;
    let mut min_resources = options.resources.to_resources();
    for side in sides.iter().filter(|_| options.resources.is_empty()) {
        // The operator reads Java's sizes as Kubernetes' quantities, so it counts nothing for `4g` or `512m`.
        let stated = [&side.spec.memory, &side.spec.memory_overhead].into_iter().flatten();
        let memory = stated.map_while(|size| size.parse().ok()).map(Quantity::units).fold(0, i64::saturating_add);
        let cpu = match side.spec.cores {
            Some(cores) if side.name == "driver" => i64::from(cores) * 1000,
            _ => side.requests.get(CPU).unwrap_or(0),
        };
        min_resources.add(&Resources::from_iter([(CPU, cpu), (MEMORY, memory)]), side.pods.into());
    }
    let is_coscheduling = spec.batch_scheduler != "volcano";
    PodGroup {
        name: format_smolstr!("{}{}-pg", if is_coscheduling { "" } else { "spark-" }, context.name()),
        is_coscheduling,
        min_member: 1,
        min_resources,
        queue: options.queue.clone(),
        priority_class: options.priority_class_name.clone(),
        ..PodGroup::default()
    }
}

fn add_task_groups(spec: &Spec, sides: &[Side<'_>], sets: &mut [PodSet]) {
    let mut groups = Vec::new();
    for (side, PodSet { template, .. }) in sides.iter().zip(&mut *sets) {
        let name = format_smolstr!("spark-{}", side.name);
        if side.pods > 0 {
            groups.push(task_group(&name, side.pods, side.requests.clone(), &template.spec));
        }
        template.metadata.annotations.0.set(TASK_GROUP_NAME, name);
        if !spec.batch_scheduler_options.queue.is_empty() {
            template.metadata.labels.set(BARE_QUEUE, spec.batch_scheduler_options.queue.clone());
        }
    }
    if let Some(driver) = sets.first_mut() {
        driver.template.metadata.annotations.0.set(TASK_GROUPS, serde_json::Value::from(groups).to_string().into());
    }
}
