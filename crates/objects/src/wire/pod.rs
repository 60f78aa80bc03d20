use berth_engine::model::{Name, Time};

use super::{
    Document, LabelSelector, NodeSelector, NodeTerm, Pairs, Present, PvcTemplate, Quantities, Requirements, Timestamp,
};

pub type Pod = Document<PodSpec, PodStatus>;

api_structs! {
    pub struct PodSpec {
        pub containers: Vec<Container>,
        pub init_containers: Vec<Container>,
        pub ephemeral_containers: Vec<EphemeralContainer>,
        pub resources: Requirements,
        pub overhead: Quantities,
        pub runtime_class_name: Name,
        pub host_network: bool,
        pub host_users: Option<bool>,
        pub node_name: Name,
        pub node_selector: Pairs<Name>,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: Vec<Toleration>,
        pub topology_spread_constraints: Vec<Spread>,
        pub volumes: Vec<PodVolume>,
        pub scheduler_name: Name,
        pub scheduling_gates: Vec<Entry>,
        pub priority: Option<i32>,
        pub priority_class_name: Name,
        pub preemption_policy: Name,
        pub termination_grace_period_seconds: Option<i64>,
        pub active_deadline_seconds: Option<i64>,
        pub resource_claims: Vec<PodClaim>,
        pub workload_ref: Option<Present>,
        pub scheduling_group: Option<SchedulingGroup>,
    }

    pub struct PodClaim {
        pub name: Name,
        pub resource_claim_name: Name,
        pub resource_claim_template_name: Name,
    }

    pub struct PodClaimStatus {
        pub name: Name,
        pub resource_claim_name: Name,
    }

    pub struct ExtendedClaimStatus {
        pub resource_claim_name: Name,
    }

    pub struct SchedulingGroup {
        pub pod_group_name: Name,
    }

    pub struct Entry {
        pub name: Name,
    }

    pub struct Container {
        pub name: Name,
        pub image: Name,
        pub resources: Requirements,
        pub ports: Vec<Port>,
        pub restart_policy: Name,
        pub restart_policy_rules: Vec<RestartRule>,
        pub volume_mounts: Vec<VolumeMount>,
    }

    pub struct EphemeralContainer {
        pub volume_mounts: Vec<VolumeMount>,
    }

    pub struct RestartRule {
        pub action: Name,
    }

    pub struct VolumeMount {
        pub bind_mount_options: Vec<Name>,
    }

    pub struct Port {
        pub container_port: u16,
        pub host_port: u16,
        #[serde(rename = "hostIP")]
        pub host_ip: Name,
        pub protocol: Name,
    }

    pub struct Toleration {
        pub key: Name,
        pub operator: Name,
        pub value: Name,
        pub effect: Name,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedNodeTerm>,
    }

    pub struct WeightedNodeTerm {
        pub weight: i32,
        pub preference: NodeTerm,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedPodTerm>,
    }

    pub struct WeightedPodTerm {
        pub weight: i32,
        pub pod_affinity_term: PodTerm,
    }

    pub struct PodTerm {
        pub topology_key: Name,
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Name>,
        pub namespace_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Name>,
        pub mismatch_label_keys: Vec<Name>,
    }

    pub struct Spread {
        pub topology_key: Name,
        pub max_skew: i32,
        pub when_unsatisfiable: Name,
        pub min_domains: Option<i32>,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Name>,
        pub node_affinity_policy: Name,
        pub node_taints_policy: Name,
    }

    pub struct PodVolume {
        pub name: Name,
        pub persistent_volume_claim: Option<PvcSource>,
        pub ephemeral: Option<Box<EphemeralSource>>,
        pub aws_elastic_block_store: Option<Present>,
        pub gce_persistent_disk: Option<Present>,
        pub iscsi: Option<Present>,
        pub rbd: Option<Present>,
    }

    pub struct PvcSource {
        pub claim_name: Name,
    }

    pub struct EphemeralSource {
        pub volume_claim_template: PvcTemplate,
    }

    pub struct PodStatus {
        pub phase: Name,
        pub nominated_node_name: Name,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<PodCondition>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub resource_claim_statuses: Vec<PodClaimStatus>,
        pub extended_resource_claim_status: ExtendedClaimStatus,
        pub resources: Requirements,
        pub allocated_resources: Quantities,
    }

    pub struct PodCondition {
        pub r#type: Name,
        pub status: Name,
        pub reason: Name,
        pub message: Name,
        pub last_transition_time: Option<Timestamp>,
    }

    pub struct ContainerStatus {
        pub name: Name,
        pub resources: Requirements,
        pub allocated_resources: Quantities,
        pub state: ContainerState,
    }

    pub struct ContainerState {
        pub terminated: Terminated,
    }

    pub struct Terminated {
        pub started_at: Option<Timestamp>,
        pub finished_at: Option<Timestamp>,
    }
}

impl PodSpec {
    /// Nearly every pod has such mounts, and they say nothing about where it may run.
    pub fn drop_plain_mounts(&mut self) {
        let lasting = self.containers.iter_mut().chain(&mut self.init_containers).map(|it| &mut it.volume_mounts);
        let ephemeral = self.ephemeral_containers.iter_mut().map(|it| &mut it.volume_mounts);
        for mounts in lasting.chain(ephemeral) {
            mounts.retain(|mount| !mount.bind_mount_options.is_empty());
        }
    }
}

impl PodStatus {
    /// When the first of its ended containers started, and when the last finished.
    pub fn span_of_containers(&self) -> (Option<Time>, Option<Time>) {
        let all = self.container_statuses.iter().chain(&self.init_container_statuses).map(|it| &it.state.terminated);
        // The kubelet writes the start of 1970 for a container that never started.
        let time = |stamp: Option<Timestamp>| stamp.map(|stamp| stamp.0).filter(|&time| time > Time(0));
        (all.clone().filter_map(|it| time(it.started_at)).min(), all.filter_map(|it| time(it.finished_at)).max())
    }

    pub fn condition(&self, name: &str) -> Option<&PodCondition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }
}

impl Container {
    /// For an init container: it goes on running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}
