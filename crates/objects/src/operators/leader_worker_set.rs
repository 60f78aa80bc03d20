//! A LeaderWorkerSet. Each replica is a gang.

use std::ops::Range;

use berth_engine::model::{Key, Name};
use smol_str::{ToSmolStr, format_smolstr};

use super::job_set::LabelsAndAnnotations;
use super::recipe::{add_exclusive_terms, requests_of};
use super::{Context, Gang, Part, PodGroup, PodNames, PodSet, Recipe, Role, State};
use crate::json::Field;
use crate::names::VOLCANO_QUEUE;
use crate::wire::{PodTemplate, PvcTemplate, api_structs};

pub const GROUP_KEY: &str = "leaderworkerset.sigs.k8s.io/group-key";
pub const NAME: &str = "leaderworkerset.sigs.k8s.io/name";
const SUB_GROUP_KEY: &str = "leaderworkerset.sigs.k8s.io/subgroup-key";
const EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
const SUB_GROUP_EXCLUSIVE_TOPOLOGY: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";

api_structs! {
    pub struct LeaderWorkerSet {
        pub metadata: LabelsAndAnnotations,
        pub spec: Spec,
    }

    pub struct Spec {
        pub replicas: Option<u32>,
        pub startup_policy: Name,
        pub leader_worker_template: Templates,
    }

    pub struct Templates {
        pub size: Option<u32>,
        pub leader_template: Option<PodTemplate>,
        pub worker_template: PodTemplate,
        pub sub_group_policy: SubGroupPolicy,
        pub volume_claim_templates: Vec<PvcTemplate>,
    }

    pub struct SubGroupPolicy {
        pub sub_group_size: Option<u32>,
        pub sub_group_policy_type: Name,
    }
}

pub fn recipe(set: LeaderWorkerSet, context: &Context<'_>, at: &Field<'_>) -> Recipe {
    let (templates, at) = (&set.spec.leader_worker_template, at.key("leaderWorkerTemplate"));
    for (field, size) in
        [("size", templates.size), ("subGroupPolicy.subGroupSize", templates.sub_group_policy.sub_group_size)]
    {
        if size == Some(0) {
            at.key(field).invalid("expected 1 or more");
        }
    }
    let (replicas, workers) = (set.spec.replicas.unwrap_or(1), templates.size().saturating_sub(1));
    let leader_field = if templates.leader_template.is_some() { "leaderTemplate" } else { "workerTemplate" };
    let each = 1 + templates.volume_claim_templates.len() as u64;
    let leaders = u64::from(replicas).saturating_mul(each);
    let roles = vec![
        Role::new(at.key(leader_field), templates.leader(), leaders),
        Role::new(at.key("workerTemplate"), &templates.worker_template, leaders.saturating_mul(workers.into())),
    ];

    let mut group = PodGroup {
        min_member: if set.spec.startup_policy == "LeaderReady" { 1 } else { templates.size() },
        min_resources: requests_of(&templates.leader().spec.containers),
        queue: context.annotation(VOLCANO_QUEUE),
        ..PodGroup::default()
    };
    group.min_resources.add(&requests_of(&templates.worker_template.spec.containers), workers.into());
    for (key, value) in set.metadata.annotations.iter().filter(|(key, _)| key.starts_with("volcano.sh/")) {
        group.annotations.0.set(key, value.clone());
    }
    let key = context.key.clone();
    let gangs = (0..replicas).map(move |index| Part::Gang(replica(&set, &key, index, group.clone())));
    Recipe { state: State::Active, roles, parts: Box::new(gangs) }
}

fn replica(set: &LeaderWorkerSet, key: &Key, index: u32, group: PodGroup) -> Gang {
    let templates = &set.spec.leader_worker_template;
    let leader = format_smolstr!("{}-{index}", key.name());
    let pod_set = |(workers, sub_group): (Range<u32>, Option<u32>)| {
        let mut pods = match workers.start {
            0 => PodSet::new(templates.leader().clone(), PodNames::One(leader.clone())),
            _ => PodSet::new(templates.worker_template.clone(), PodNames::Numbered(leader.clone(), workers)),
        };
        pods.index_label = Some(("leaderworkerset.sigs.k8s.io/worker-index", 0));
        pods.claims.clone_from(&templates.volume_claim_templates);
        pods.label(NAME, key.name());
        pods.label("leaderworkerset.sigs.k8s.io/group-index", index.to_smolstr());
        pods.label(GROUP_KEY, leader.clone());
        if let Some(topology) = set.metadata.annotations.get(EXCLUSIVE_TOPOLOGY) {
            add_exclusive_terms(&mut pods.template.spec, GROUP_KEY, topology);
        }
        if let Some(sub_group) = sub_group {
            pods.label("leaderworkerset.sigs.k8s.io/subgroup-index", sub_group.to_smolstr());
            pods.label(SUB_GROUP_KEY, format_smolstr!("{leader}.{sub_group}"));
            if let Some(topology) = set.metadata.annotations.get(SUB_GROUP_EXCLUSIVE_TOPOLOGY) {
                add_exclusive_terms(&mut pods.template.spec, SUB_GROUP_KEY, topology);
            }
        }
        pods
    };
    let sets = templates.runs().into_iter().map(pod_set).collect();
    Gang::new(PodGroup { name: leader, ..group }, sets)
}

impl Templates {
    fn size(&self) -> u32 {
        self.size.unwrap_or(1)
    }

    fn leader(&self) -> &PodTemplate {
        self.leader_template.as_ref().unwrap_or(&self.worker_template)
    }

    /// The leader, which is worker 0, and then the runs of workers that share a sub-group.
    fn runs(&self) -> Vec<(Range<u32>, Option<u32>)> {
        let size = self.size();
        let Some(length) = self.sub_group_policy.sub_group_size else { return vec![(0..1, None), (1..size, None)] };
        let leaders = Some(0).filter(|_| self.sub_group_policy.sub_group_policy_type != "LeaderExcluded");
        // Where the workers alone fill the sub-groups, the leader is an extra pod.
        let first = u32::from((size - 1).is_multiple_of(length) && !size.is_multiple_of(length));
        let starts = (0..).zip((first..size).step_by(length as usize));
        let workers = starts.map(|(at, start)| (start.max(1)..start.saturating_add(length).min(size), Some(at)));
        [(0..1, leaders)].into_iter().chain(workers).collect()
    }
}
