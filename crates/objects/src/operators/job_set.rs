//! A JobSet, as its batch Jobs. Its controller makes no PodGroup.

use berth_engine::model::Name;
use smol_str::{ToSmolStr, format_smolstr};

use super::recipe::{add_exclusive_terms, has_condition};
use super::{Context, Part, Recipe, Role, State};
use crate::is_scheduling_annotation;
use crate::json::Field;
use crate::names::JOB_SET_INDEX;
use crate::wire::{self, Pairs, PodTemplate, Present, WorkloadSpec, WorkloadStatus, api_structs};

const EXCLUSIVE_TOPOLOGY: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
/// With it, exclusive placement goes by labels and a taint that the user has put on the nodes.
const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";
pub const NAME: &str = "jobset.sigs.k8s.io/jobset-name";
const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";
const PRIORITY: &str = "jobset.sigs.k8s.io/priority";

api_structs! {
    pub struct JobSet {
        pub metadata: LabelsAndAnnotations,
        pub spec: Spec,
        pub status: WorkloadStatus,
    }

    /// With every annotation, and not only those that a scheduler reads.
    pub struct LabelsAndAnnotations {
        pub labels: Pairs<Name>,
        pub annotations: Pairs<Name>,
    }

    pub struct Spec {
        pub replicated_jobs: Vec<ReplicatedJob>,
        pub suspend: bool,
        pub volume_claim_policies: Vec<Present>,
    }

    pub struct ReplicatedJob {
        pub name: Name,
        pub replicas: Option<u32>,
        pub template: JobTemplate,
        pub depends_on: Vec<Dependency>,
    }

    pub struct JobTemplate {
        pub metadata: LabelsAndAnnotations,
        pub spec: WorkloadSpec,
    }

    pub struct Dependency {
        pub name: Name,
        pub status: Name,
    }
}

impl Spec {
    pub fn roles(&self, at: &Field<'_>) -> Vec<Role> {
        if self.replicated_jobs.is_empty() {
            at.key("replicatedJobs").invalid("is required");
        }
        at.each("replicatedJobs", &self.replicated_jobs, |job, at| {
            at.key("name").require(&job.name);
            let parallelism = at.key("template.spec.parallelism").count(job.template.spec.parallelism.unwrap_or(1));
            // A Job with no pods costs as much as one pod.
            let pods = u64::from(job.replicas.unwrap_or(1)) * u64::from(parallelism.max(1));
            let template = job.template.spec.template.clone().unwrap_or_default();
            Some(Role::new(at.key("template.spec.template"), &template, pods))
        })
    }
}

impl ReplicatedJob {
    pub fn pod_template(&mut self) -> &mut PodTemplate {
        self.template.spec.template.get_or_insert_default()
    }
}

pub fn recipe(set: JobSet, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let has_ended = has_condition(&set.status.conditions, &["Completed", "Failed"]);
    Recipe {
        state: State::of(set.spec.suspend, has_ended),
        roles: set.spec.roles(at),
        parts: Box::new(batch_jobs(set, context, at)),
    }
}

pub fn batch_jobs(set: JobSet, context: &Context<'_>, at: &Field<'_>) -> impl Iterator<Item = Part> + use<> {
    if !set.spec.volume_claim_policies.is_empty() {
        at.doubt("its volumeClaimPolicies are not read, so its pods are placed as if they had no such volumes");
    }
    let mut jobs = set.spec.replicated_jobs;
    for job in &mut jobs {
        if let Some(earlier) = job.depends_on.iter().find(|dependency| dependency.status == "Complete") {
            at.doubt(format!("{} starts after {} has completed, but is placed beside it", job.name, earlier.name));
        }
        let own = &job.template.metadata.annotations;
        let annotations = if own.get(EXCLUSIVE_TOPOLOGY).is_some() { own } else { &set.metadata.annotations };
        let topology = annotations.get(EXCLUSIVE_TOPOLOGY).cloned();
        let selects_nodes = annotations.get(NODE_SELECTOR_STRATEGY).is_some();
        let name = job.name.clone();
        let PodTemplate { metadata, spec, .. } = job.pod_template();
        metadata.labels.set(NAME, context.name());
        metadata.labels.set("jobset.sigs.k8s.io/replicatedjob-name", name);
        metadata.labels.set(PRIORITY, (context.priority_of)(spec).to_smolstr());
        match topology {
            Some(_) if selects_nodes => select_own_nodes(spec),
            Some(topology) => {
                let [together, apart] = add_exclusive_terms(spec, JOB_KEY, &topology);
                together.namespace_selector = Some(Default::default());
                apart.namespace_selector = Some(Default::default());
                apart.match_label_keys.push(PRIORITY.into());
            }
            None => {}
        }
    }
    let key = context.key.clone();
    jobs.into_iter().flat_map(move |job| {
        let key = key.clone();
        (0..job.replicas.unwrap_or(1)).map(move |index| {
            let name = format_smolstr!("{}-{}-{index}", key.name(), job.name);
            Part::BatchJob(Box::new(batch_job(&job.template, key.namespace(), name, index)))
        })
    })
}

/// Each Job fills in the value.
const OWN_NODES: &str = "alpha.jobset.sigs.k8s.io/namespaced-job";

fn select_own_nodes(spec: &mut wire::PodSpec) {
    spec.node_selector.set(OWN_NODES, Name::default());
    spec.tolerations.push(wire::Toleration {
        key: "alpha.jobset.sigs.k8s.io/no-schedule".into(),
        operator: "Exists".into(),
        effect: "NoSchedule".into(),
        ..wire::Toleration::default()
    });
}

fn batch_job(template: &JobTemplate, namespace: &str, name: Name, index: u32) -> wire::Workload {
    let mut job = wire::Workload { spec: template.spec.clone(), ..wire::Workload::default() };
    let unique = format_smolstr!("{namespace}_{name}");
    job.metadata.name = name;
    job.metadata.labels = template.metadata.labels.clone();
    job.metadata.labels.set(JOB_SET_INDEX, index.to_smolstr());
    for (key, value) in template.metadata.annotations.iter().filter(|(key, _)| is_scheduling_annotation(key)) {
        job.metadata.annotations.0.set(key, value.clone());
    }
    job.spec.suspend = false;
    if job.spec.completion_mode.is_empty() {
        job.spec.completion_mode = "Indexed".into();
    }
    let pod = job.spec.template.get_or_insert_default();
    pod.metadata.labels.set(JOB_SET_INDEX, index.to_smolstr());
    if pod.spec.node_selector.get(OWN_NODES).is_some() {
        pod.spec.node_selector.set(OWN_NODES, unique.clone());
    }
    pod.metadata.labels.set(JOB_KEY, unique);
    job
}
