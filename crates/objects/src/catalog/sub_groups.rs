//! The parts of its group that a pod is in: by a PodGroup's `subGroupPolicy`, or by annotations.
//!
//! Kueue's annotations cover the pods of one template, a *pod set*. A *slice*, which KAI calls a segment, is a run of
//! ranks within that.

use berth_engine::model::{
    GroupKind, LabelSelector, Labels, Name, SubGroup, SubGroupPolicy, Tier, TopologyRequest, TopologySource,
};
use serde::Deserialize;
use smol_str::format_smolstr;

use super::marks::Marks;
use super::namespace::OwnerTerms;
use super::requests::{self, value};
use crate::decode::label_selector;
use crate::{Kind, Pod, volcano};

const KUEUE_REQUIRED: &str = "kueue.x-k8s.io/podset-required-topology";
const KUEUE_PREFERRED: &str = "kueue.x-k8s.io/podset-preferred-topology";
const KUEUE_GROUP: &str = "kueue.x-k8s.io/podset-group-name";
const SLICE_TOPOLOGY: &str = "kueue.x-k8s.io/podset-slice-required-topology";
const SLICE_SIZE: &str = "kueue.x-k8s.io/podset-slice-size";
const SLICE_LAYERS: &str = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
const MAX_SLICE_LAYERS: usize = 3;
const SEGMENT_SIZE: &str = "kai.scheduler/segment-size";
const SEGMENT_REQUIRED: &str = "kai.scheduler/segment-topology-required-placement";
const SEGMENT_PREFERRED: &str = "kai.scheduler/segment-topology-preferred-placement";
const JOB_SET_ROLE: &str = "jobset.sigs.k8s.io/replicatedjob-name";
const REPLICA_OF_LEADER: &str = "leaderworkerset.sigs.k8s.io/group-index";
/// The labels by which operators tell the templates of a job apart.
const TEMPLATE_LABELS: [&str; 4] =
    ["kueue.x-k8s.io/podset", JOB_SET_ROLE, "training.kubeflow.org/replica-type", "ray.io/group"];

/// A `subGroupPolicy`, ready to match pods.
#[derive(PartialEq)]
pub struct SubGroupMatcher {
    pub terms: SubGroupPolicy,
    selector: LabelSelector,
    keys: Vec<String>,
}

impl SubGroupMatcher {
    pub fn of(policy: &volcano::SubGroupPolicy) -> Self {
        Self {
            terms: SubGroupPolicy {
                name: policy.name.as_str().into(),
                size: policy.sub_group_size.unwrap_or(1).max(1).unsigned_abs(),
                min_count: policy.min_sub_groups.max(0).unsigned_abs(),
                topology: policy.network_topology.as_ref().map(requests::of_volcano_field),
            },
            selector: policy.label_selector.as_ref().map(label_selector).unwrap_or_default(),
            keys: policy.match_label_keys.clone(),
        }
    }

    fn sub_group_of(&self, labels: &Labels) -> Option<SubGroup> {
        if self.keys.is_empty() || !self.selector.matches(labels) {
            return None;
        }
        let values: Vec<&str> = self.keys.iter().map(|key| labels.get(key).map(Name::as_str)).collect::<Option<_>>()?;
        let SubGroupPolicy { name, size, topology, .. } = &self.terms;
        Some(SubGroup {
            name: format_smolstr!("sub-group {name}/{}", values.join("/")),
            policy: Some(name.clone()),
            size: *size,
            may_be_short: false,
            topology: topology.clone(),
        })
    }
}

/// What a pod asks of the network.
#[derive(Default)]
pub struct PodTopology {
    /// For its implied group. A declared group has its own, and the pod's is then the first step of `path`.
    pub request: Option<TopologyRequest>,
    pub path: Vec<SubGroup>,
}

/// A pod, with all else that says where in its group it is.
pub struct GroupedPod<'a> {
    pub pod: &'a Pod,
    pub marks: &'a Marks<'a>,
    pub owner: Option<&'a OwnerTerms>,
    /// `None` for an implied group.
    pub group: Option<GroupKind>,
    pub policies: &'a [SubGroupMatcher],
}

impl GroupedPod<'_> {
    /// An error is a sentence on why the pod must wait.
    pub fn pod_topology(&self) -> Result<PodTopology, Name> {
        let of_owner = self.owner.and_then(|owner| owner.topology.as_ref());
        let mut pod_topology = PodTopology::default();
        if self.marks.speaks_of_topology || of_owner.is_some() {
            pod_topology = self.by_annotations(of_owner)?;
        }
        if let Some(sub_group) = self.policies.iter().find_map(|policy| policy.sub_group_of(&self.pod.model.labels)) {
            // Neither kind of part need lie within one of the other.
            if !pod_topology.path.is_empty() {
                return Err("Berth does not support topology annotations on a pod that a subGroupPolicy covers".into());
            }
            pod_topology.path.push(sub_group);
        }
        Ok(pod_topology)
    }

    fn by_annotations(&self, of_owner: Option<&TopologyRequest>) -> Result<PodTopology, Name> {
        let annotations = &self.pod.annotations;
        let of_kai = requests::of_kai_annotations(annotations).or(of_owner.cloned());
        // A PodGroup of Volcano's has a field for this.
        let is_read = self.group != Some(GroupKind::PodGroup);
        let of_volcano = if is_read { requests::of_volcano_annotations(annotations)? } else { None };
        let mut request = requests::either(of_volcano, of_kai)?;

        let mut path = Vec::new();
        if self.group.is_some() && request.is_some() {
            path.push(unsized_part(format_smolstr!("the annotated pods{}", self.of_whom()), request.take()));
        }
        // Kueue has chosen the domain of such a pod, and written it into the pod's node selector.
        let mut layers = Vec::new();
        if self.annotation("kueue.x-k8s.io/workload").is_none() {
            path.extend(self.pod_set()?);
            layers = self.slice_layers()?;
        }
        // KAI's last segment has the pods that are left. Only a declared group's minimum says that they all exist.
        let may_be_short = layers.is_empty() && self.group.is_some();
        if layers.is_empty() {
            layers.extend(self.segment_layer()?);
        }
        for (size, topology) in layers {
            let name = format_smolstr!("slice {} of {}", self.rank_in_pod_set(size)? / size, self.pod_set_name());
            path.push(SubGroup { name, policy: None, size, may_be_short, topology });
        }

        let is_hard = |part: &SubGroup| part.topology.as_ref().is_some_and(|it| it.required.is_some());
        let has_placeholder = self.group == Some(GroupKind::Application) && self.marks.task_group.is_some();
        if has_placeholder && path.iter().any(is_hard) {
            return Err("Berth does not support a hard topology in a task group; use a PodGroup".into());
        }
        Ok(PodTopology { request, path })
    }

    fn pod_set(&self) -> Result<Option<SubGroup>, Name> {
        let [required, preferred] =
            [KUEUE_REQUIRED, KUEUE_PREFERRED].map(|key| self.annotation(key).cloned().map(Tier::Named));
        if required.is_none() && preferred.is_none() {
            return Ok(None);
        }
        if required.is_some() && self.group.is_none() && self.pod_set_spans_controllers() {
            return Err("the pods that must share its domain have no one controller; put them in a PodGroup".into());
        }
        let name = match self.annotation(KUEUE_GROUP) {
            Some(name) => format_smolstr!("pod set group {name}{}{}", self.replica(), self.of_whom()),
            None => format_smolstr!("pod set {}", self.pod_set_name()),
        };
        let request = TopologyRequest { required, preferred, ..TopologyRequest::soft(TopologySource::Kueue) };
        Ok(Some(unsized_part(name, Some(request))))
    }

    fn pod_set_spans_controllers(&self) -> bool {
        let has_partners = self.annotation(KUEUE_GROUP).is_some();
        if self.label(JOB_SET_ROLE).is_some() {
            return has_partners
                || self.label("jobset.sigs.k8s.io/replicatedjob-replicas").is_some_and(|jobs| jobs != "1");
        }
        if self.label(REPLICA_OF_LEADER).is_some() {
            return has_partners;
        }
        self.pod.facts.owner.is_none() && (has_partners || self.label("kueue.x-k8s.io/pod-group-name").is_some())
    }

    fn pod_set_name(&self) -> Name {
        // To Kueue each pod of a Deployment is a workload of its own.
        let is_replica = self.pod.facts.owner.as_ref().is_some_and(|owner| owner.kind == Some(Kind::ReplicaSet));
        if is_replica && self.group.is_none() && self.owner.is_none_or(|owner| owner.min_pods.is_none()) {
            return self.pod.model.key.name().into();
        }
        let labelled = TEMPLATE_LABELS.iter().find_map(|key| self.label(key));
        let template = labelled.or(self.marks.task).or_else(|| self.annotation("kueue.x-k8s.io/role-hash"));
        format_smolstr!("{}{}{}", template.map_or("main", Name::as_str), self.replica(), self.of_whom())
    }

    /// One StatefulSet holds the leaders of all a LeaderWorkerSet's replicas.
    fn replica(&self) -> String {
        self.label(REPLICA_OF_LEADER).map(|index| format!(" in replica {index}")).unwrap_or_default()
    }

    /// An application may hold several workloads.
    fn of_whom(&self) -> String {
        let owner = self.pod.facts.owner.as_ref().filter(|_| self.group == Some(GroupKind::Application));
        owner.map(|owner| format!(" of {}", owner.name)).unwrap_or_default()
    }

    /// The size and the request of each slicing, widest first.
    fn slice_layers(&self) -> Result<Vec<(u32, Option<TopologyRequest>)>, Name> {
        #[derive(Deserialize)]
        struct Layer {
            topology: Name,
            size: u32,
        }
        let layers = if let Some(json) = self.annotation(SLICE_LAYERS) {
            let layers: Vec<Layer> = serde_json::from_str(json).unwrap_or_default();
            let is_valid = (1..=MAX_SLICE_LAYERS).contains(&layers.len())
                && layers.iter().all(|layer| layer.size > 0)
                && layers.windows(2).all(|pair| pair[0].size.is_multiple_of(pair[1].size));
            if !is_valid {
                return Err(format_smolstr!(
                    "its annotation {SLICE_LAYERS} must be a JSON list of 1 to {MAX_SLICE_LAYERS} entries, each with a \
                     topology, and with a size that divides the one before"
                ));
            }
            layers
        } else if let Some(topology) = self.annotation(SLICE_TOPOLOGY) {
            // Each Job of a JobSet is a slice by default.
            let default = self.owner.and_then(|owner| owner.ranks_in_job_set);
            vec![Layer { topology: topology.clone(), size: self.size(SLICE_SIZE, default)? }]
        } else {
            Vec::new()
        };
        let request = |level| Some(TopologyRequest::hard(TopologySource::Kueue, Tier::Named(level)));
        Ok(layers.into_iter().map(|layer| (layer.size, request(layer.topology))).collect())
    }

    fn segment_layer(&self) -> Result<Option<(u32, Option<TopologyRequest>)>, Name> {
        let mut request = requests::kai_levels(&self.pod.annotations, SEGMENT_REQUIRED, SEGMENT_PREFERRED);
        if request.is_none() && self.annotation(SEGMENT_SIZE).is_none() {
            return Ok(None);
        }
        if let Some(request) = request.as_mut().filter(|request| request.hierarchy.is_none()) {
            request.hierarchy = self.owner.and_then(|owner| owner.topology_name.clone());
        }
        Ok(Some((self.size(SEGMENT_SIZE, None)?, request)))
    }

    fn size(&self, key: &str, default: Option<u32>) -> Result<u32, Name> {
        let size = self.annotation(key).map_or(default, |text| text.parse().ok()).filter(|&size| size > 0);
        size.ok_or_else(|| format_smolstr!("it needs the annotation {key}, with a number of pods"))
    }

    fn rank_in_pod_set(&self, slice_size: u32) -> Result<u32, Name> {
        let offset = self.number("kueue.x-k8s.io/pod-index-offset").unwrap_or(self.follows_a_leader(slice_size).into());
        let rank = self.marks.rank(self.pod, self.owner).and_then(|rank| rank.checked_sub(offset));
        rank.ok_or_else(|| "its slice is not known, since it has no rank, such as a Job's completion index".into())
    }

    /// Whether it is a LeaderWorkerSet's worker whose leader, of rank 0, is in another pod set.
    fn follows_a_leader(&self, slice_size: u32) -> bool {
        let is_worker = self.label("leaderworkerset.sigs.k8s.io/worker-index").is_some_and(|index| index != "0");
        let only_workers_divide =
            self.number("leaderworkerset.sigs.k8s.io/size").is_some_and(|all| all % slice_size == 1);
        let is_sliced_by_kueue = [SLICE_TOPOLOGY, SLICE_LAYERS].iter().any(|key| self.annotation(key).is_some());
        is_worker && is_sliced_by_kueue && (self.annotation(KUEUE_GROUP).is_some() || only_workers_divide)
    }

    fn number(&self, key: &str) -> Option<u32> {
        self.annotation(key)?.parse().ok()
    }

    fn annotation(&self, key: &str) -> Option<&Name> {
        value(&self.pod.annotations, key)
    }

    fn label(&self, key: &str) -> Option<&Name> {
        value(&self.pod.model.labels, key)
    }
}

/// Pods that share a domain, however many they are.
fn unsized_part(name: Name, topology: Option<TopologyRequest>) -> SubGroup {
    SubGroup { name, policy: None, size: 1, may_be_short: false, topology }
}
