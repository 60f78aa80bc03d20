//! The labels and annotations by which a pod speaks to Volcano and YuniKorn.

use berth_engine::model::{GroupKey, GroupKind, Key, Name};
use berth_engine::report::PodView;
use serde::Deserialize;
use smol_str::format_smolstr;

use super::namespace::OwnerTerms;
use super::{controller_groups, requests};
use crate::{Pod, names, placeholders};

/// An application's id must be fit for a label's value.
const MAX_ID_LENGTH: usize = 63;
/// What is left of that beside a dash and a UID.
const MAX_NAMESPACE_IN_ID: usize = 26;

const LEADER_LABELS: [(&str, &str); 4] = [
    ("spark-role", "driver"),
    ("ray.io/node-type", "head"),
    ("training.kubeflow.org/job-role", "master"),
    ("training.kubeflow.org/job-role", "launcher"),
];

/// The application that a pod's labels and annotations put it in, where generated ids are one to a namespace.
pub fn application_id(pod: &Pod) -> Name {
    Marks::of(pod).application_id(pod, false)
}

/// The job that a pod is part of under any configuration: the PodGroup or application that it names, or else its
/// controller's pods, or else itself.
pub fn job_of(pod: &Pod) -> GroupKey {
    let marks = Marks::of(pod);
    let named = |name: &str, kind| GroupKey { key: Key::new(pod.model.key.namespace(), name), kind };
    // YuniKorn's admission controller gives one such id to all the pods of a namespace.
    let application = marks.application.into_iter().flatten().next().filter(|id| !id.ends_with("autogen"));
    marks.pod_group_key(pod).unwrap_or_else(|| match (application, &pod.facts.owner) {
        (Some(id), _) => named(id, GroupKind::Application),
        (_, Some(owner)) => named(&format_smolstr!("{} {}", owner.name, owner.uid), GroupKind::Controller),
        (None, None) => named(pod.model.key.name(), GroupKind::Pod),
    })
}

/// The name by which a user knows a pod's group: that of a Volcano Job, whose PodGroup also has the Job's UID in its.
pub fn shown_job(view: &PodView<'_>) -> Option<GroupKey> {
    let group = view.group?;
    Some(match view.pod.labels.get(names::JOB_NAME) {
        Some(job) => GroupKey { key: Key::new(view.pod.key.namespace(), job), kind: group.kind },
        None => GroupKey { key: group.shown(), kind: group.kind },
    })
}

/// Whose a pod is, by YuniKorn's annotation or Berth's.
pub fn user_of(pod: &Pod) -> Option<Name> {
    #[derive(Deserialize)]
    struct Info {
        user: Name,
    }
    let info = pod.annotations.get(names::USER).and_then(|json| serde_json::from_str::<Info>(json).ok());
    info.map(|info| info.user).or_else(|| pod.annotations.get(names::REPLAY_USER).cloned())
}

/// Found in one pass, which is cheaper than a search for each. An empty value counts as absent.
#[derive(Default)]
pub struct Marks<'a> {
    pub pod_group: Option<(GroupKind, &'a Name)>,
    pub volcano_queue: Option<&'a Name>,
    /// The queue of its PodGroup, as the Job controller and KubeRay copy it to the pod.
    pub job_queue: Option<&'a Name>,
    pub task: Option<&'a Name>,
    pub task_priority: Option<&'a Name>,
    pub preemptable: Option<&'a Name>,
    pub cooldown: Option<&'a Name>,
    pub max_exec_time: Option<&'a Name>,
    /// It has an annotation that may ask for a topology.
    pub speaks_of_topology: bool,
    pub numa_policy: Option<&'a Name>,
    pub strategy_type: Option<&'a Name>,
    pub strategy_weights: Option<&'a Name>,
    /// In order of precedence.
    application: [Option<&'a Name>; 4],
    yunikorn_queue: [Option<&'a Name>; 3],
    pub user: Option<&'a Name>,
    pub allow_preemption: Option<&'a Name>,
    pub task_groups: Option<&'a Name>,
    pub task_group: Option<&'a Name>,
    pub placeholder: bool,
    /// The rest of its job dies with it: a Spark driver, a Ray head, a master, a launcher or a leader.
    pub leads_job: bool,
    rank: Option<&'a Name>,
    /// The label that has its rank, where that is none of the usual.
    rank_label: Option<&'a Name>,
    job_set_index: Option<&'a Name>,
}

impl<'a> Marks<'a> {
    pub fn of(pod: &'a Pod) -> Self {
        let mut marks = Self::default();
        let mut volcano_group = None;
        let mut coscheduling_group = None;
        for (key, value) in pod.model.labels.iter().filter(|(_, value)| !value.is_empty()) {
            let slot = match key.as_str() {
                names::TASK => &mut marks.task,
                names::JOB_QUEUE => &mut marks.job_queue,
                names::PREEMPTABLE => &mut marks.preemptable,
                names::COOLDOWN => &mut marks.cooldown,
                names::MAX_EXEC_TIME => &mut marks.max_exec_time,
                names::COSCHEDULING_GROUP => &mut coscheduling_group,
                names::APPLICATION => &mut marks.application[0],
                "applicationId" => &mut marks.application[2],
                "spark-app-selector" => &mut marks.application[3],
                names::QUEUE => &mut marks.yunikorn_queue[0],
                names::BARE_QUEUE => &mut marks.yunikorn_queue[2],
                "batch.kubernetes.io/job-completion-index"
                | "training.kubeflow.org/replica-index"
                | "kueue.x-k8s.io/pod-group-pod-index"
                | "volcano.sh/task-index" => &mut marks.rank,
                names::JOB_SET_INDEX => &mut marks.job_set_index,
                "leaderworkerset.sigs.k8s.io/worker-index" => {
                    marks.leads_job |= value == "0";
                    &mut marks.rank
                }
                other => {
                    marks.leads_job |= LEADER_LABELS.contains(&(other, value.as_str()));
                    continue;
                }
            };
            *slot = Some(value);
        }
        for (key, value) in pod.annotations.iter().filter(|(_, value)| !value.is_empty()) {
            let slot = match key.as_str() {
                names::POD_GROUP => &mut volcano_group,
                names::VOLCANO_QUEUE => &mut marks.volcano_queue,
                names::TASK => &mut marks.task,
                names::JOB_QUEUE => &mut marks.job_queue,
                "volcano.sh/task-priority" => &mut marks.task_priority,
                names::PREEMPTABLE => &mut marks.preemptable,
                "kueue.x-k8s.io/pod-group-pod-index-label" => &mut marks.rank_label,
                names::COOLDOWN if marks.cooldown.is_none() => &mut marks.cooldown,
                names::NUMA_POLICY => &mut marks.numa_policy,
                "volcano.sh/resource-strategy-scoring-type" => &mut marks.strategy_type,
                "volcano.sh/resource-strategy-weight" => &mut marks.strategy_weights,
                names::APPLICATION => &mut marks.application[1],
                names::QUEUE => &mut marks.yunikorn_queue[1],
                names::USER => &mut marks.user,
                names::ALLOW_PREEMPTION => &mut marks.allow_preemption,
                names::TASK_GROUPS => &mut marks.task_groups,
                names::TASK_GROUP_NAME => &mut marks.task_group,
                other => {
                    marks.speaks_of_topology |= requests::is_topology_annotation(other);
                    continue;
                }
            };
            *slot = Some(value);
        }
        marks.pod_group = choose_pod_group(pod, volcano_group, coscheduling_group);
        marks.placeholder =
            marks.task_group.is_some() && marks.pod_group.is_none() && placeholders::is_placeholder(pod);
        marks
    }

    pub fn pod_group_key(&self, pod: &Pod) -> Option<GroupKey> {
        self.pod_group.map(|(kind, name)| GroupKey { key: Key::new(pod.model.key.namespace(), name), kind })
    }

    /// By its labels, or else the number that ends its name. A JobSet's ranks run on from one Job to the next.
    pub fn rank(&self, pod: &Pod, owner: Option<&OwnerTerms>) -> Option<u32> {
        let labelled = self.rank_label.and_then(|key| pod.model.labels.get(key)).or(self.rank);
        let rank = labelled.and_then(|text| text.parse().ok()).or_else(|| trailing_number(pod.model.key.name()))?;
        match self.job_set_index.and_then(|text| text.parse::<u32>().ok()) {
            None | Some(0) => Some(rank),
            Some(jobs_before) => jobs_before.checked_mul(owner?.ranks_in_job_set?)?.checked_add(rank),
        }
    }

    pub fn yunikorn_queue(&self) -> Option<&'a Name> {
        self.yunikorn_queue.into_iter().flatten().next()
    }

    /// With `unique`, a pod that names no application is one by itself; otherwise it shares its namespace's.
    pub fn application_id(&self, pod: &Pod, unique: bool) -> Name {
        let namespace = pod.model.key.namespace();
        // A pod in a file has no UID, and its key is as distinct.
        let uid = if pod.model.uid.is_empty() { pod.model.key.as_str() } else { pod.model.uid.as_str() };
        match self.application.into_iter().flatten().next() {
            Some(id) => {
                id.strip_suffix("-uniqueautogen").map_or_else(|| id.clone(), |stem| format_smolstr!("{stem}-{uid}"))
            }
            None if unique => format_smolstr!("{namespace:.MAX_NAMESPACE_IN_ID$}-{uid}"),
            None => {
                let id = format_smolstr!("yunikorn-{namespace}-autogen");
                if id.len() > MAX_ID_LENGTH { format_smolstr!("{id:.MAX_ID_LENGTH$}") } else { id }
            }
        }
    }
}

/// Of the PodGroups that a pod names, the one that counts. Volcano's controller writes the name of a group of its own
/// on every pod that has none of Volcano's, which must not displace one that the user chose.
fn choose_pod_group<'a>(
    pod: &'a Pod,
    volcano: Option<&'a Name>,
    coscheduling: Option<&'a Name>,
) -> Option<(GroupKind, &'a Name)> {
    if let Some(name) = &pod.facts.native_group {
        return Some((GroupKind::NativePodGroup, name));
    }
    if let Some(name) = coscheduling
        && volcano.is_none_or(|name| controller_groups::stands_for_owner(name, pod))
    {
        return Some((GroupKind::CoschedulingPodGroup, name));
    }
    volcano.map(|name| (GroupKind::PodGroup, name))
}

pub fn trailing_number(name: &str) -> Option<u32> {
    name[name.bytes().rposition(|byte| byte == b'-')? + 1..].parse().ok()
}
