//! Volcano's Queue, PodGroup and HyperNode, field for field. Their schemas are the ones that `berth crds` prints.

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::ResourceList;
use crate::wire::api_structs;

api_structs! {
    /// A share of the cluster, which PodGroups are submitted to.
    #[derive(JsonSchema)]
    pub struct Queue {
        pub spec: QueueSpec,
        pub status: QueueStatus,
    }

    #[derive(JsonSchema)]
    pub struct QueueSpec {
        /// Its part of the cluster under the proportion plugin, relative to the other queues.
        #[schemars(range(min = 1, max = 65535), extend("default" = 1))]
        pub weight: Option<i32>,
        /// The most that it may use.
        pub capability: ResourceList,
        /// Its fair share under the capacity plugin.
        pub deserved: ResourceList,
        pub guarantee: Guarantee,
        /// Whether other queues may take back what it uses above its share. They may by default.
        pub reclaimable: Option<bool>,
        /// Queues of a higher priority are served first.
        #[schemars(range(min = 0))]
        pub priority: i32,
        /// The queue above it; root by default.
        pub parent: String,
        pub affinity: Option<QueueAffinity>,
        /// Accepted and not used.
        #[schemars(extend("default" = "traverse", "enum" = ["fifo", "traverse"]))]
        pub dequeue_strategy: String,
        /// Accepted and not used.
        pub r#type: String,
        /// Accepted and not used.
        pub extend_clusters: Vec<ExtendCluster>,
    }

    /// What is kept for a queue even while it is idle.
    #[derive(JsonSchema)]
    pub struct Guarantee {
        pub resource: ResourceList,
    }

    /// The node groups that a queue's pods use and avoid.
    #[derive(JsonSchema)]
    pub struct QueueAffinity {
        pub node_group_affinity: NodeGroups,
        pub node_group_anti_affinity: NodeGroups,
    }

    #[derive(JsonSchema)]
    pub struct NodeGroups {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<String>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<String>,
    }

    #[derive(JsonSchema)]
    pub struct ExtendCluster {
        pub name: String,
        pub weight: i32,
        pub capacity: ResourceList,
    }

    #[derive(JsonSchema)]
    pub struct QueueStatus {
        /// Open, Closing, Closed or Unknown.
        pub state: String,
        /// What its pods use, with those of the queues below it.
        pub allocated: ResourceList,
        pub pending: i32,
        pub inqueue: i32,
        pub running: i32,
        pub unknown: i32,
        pub completed: i32,
        pub reservation: QueueReservation,
    }

    #[derive(JsonSchema)]
    pub struct QueueReservation {
        pub nodes: Vec<String>,
        pub resource: ResourceList,
    }

    /// Pods that start together or not at all.
    #[derive(JsonSchema)]
    pub struct PodGroup {
        pub spec: PodGroupSpec,
        pub status: PodGroupStatus,
    }

    #[derive(JsonSchema)]
    pub struct PodGroupSpec {
        /// How many pods must fit before any starts.
        #[schemars(range(min = 0))]
        pub min_member: i32,
        /// The same for each task.
        pub min_task_member: BTreeMap<String, i32>,
        #[schemars(extend("default" = "default"))]
        pub queue: String,
        pub priority_class_name: String,
        /// What its queue must have left for it to be admitted.
        pub min_resources: ResourceList,
        pub network_topology: Option<NetworkTopology>,
        pub sub_group_policy: Vec<SubGroupPolicy>,
    }

    /// How close to one another the pods must be.
    #[derive(JsonSchema)]
    pub struct NetworkTopology {
        #[schemars(extend("default" = "hard", "enum" = ["hard", "soft"]))]
        pub mode: String,
        pub highest_tier_allowed: Option<i32>,
        pub highest_tier_name: String,
    }

    /// Divides the selected pods into gangs of their own.
    #[derive(JsonSchema)]
    pub struct SubGroupPolicy {
        pub name: String,
        #[schemars(extend("default" = 1))]
        pub sub_group_size: Option<i32>,
        #[schemars(extend("default" = 0))]
        pub min_sub_groups: i32,
        pub label_selector: Option<Selector>,
        pub match_label_keys: Vec<String>,
        pub network_topology: Option<NetworkTopology>,
    }

    #[derive(JsonSchema)]
    pub struct Selector {
        pub match_labels: BTreeMap<String, String>,
        pub match_expressions: Vec<Expression>,
    }

    #[derive(JsonSchema)]
    pub struct Expression {
        pub key: String,
        pub operator: String,
        pub values: Vec<String>,
    }

    #[derive(JsonSchema)]
    pub struct PodGroupStatus {
        /// Pending, Inqueue, Running, Unknown or Completed.
        pub phase: String,
        pub running: i32,
        pub succeeded: i32,
        pub failed: i32,
        pub conditions: Vec<PodGroupCondition>,
    }

    #[derive(JsonSchema)]
    pub struct PodGroupCondition {
        pub r#type: String,
        pub status: String,
        #[serde(rename = "transitionID")]
        pub transition_id: String,
        #[schemars(extend("format" = "date-time"))]
        pub last_transition_time: String,
        pub reason: String,
        pub message: String,
    }

    /// Nodes that are close on the network, such as those of one rack.
    #[derive(JsonSchema)]
    pub struct HyperNode {
        pub spec: HyperNodeSpec,
    }

    #[derive(JsonSchema)]
    pub struct HyperNodeSpec {
        /// The lower, the closer its nodes are. Racks are usually 1.
        #[schemars(range(min = 0))]
        pub tier: Option<i32>,
        /// What highestTierName calls this tier.
        pub tier_name: String,
        pub members: Vec<HyperNodeMember>,
    }

    #[derive(JsonSchema)]
    pub struct HyperNodeMember {
        #[schemars(extend("enum" = ["Node", "HyperNode"]))]
        pub r#type: String,
        pub selector: MemberSelector,
    }

    /// Exactly one of these. Only exactMatch selects a HyperNode.
    #[derive(JsonSchema)]
    pub struct MemberSelector {
        pub exact_match: Option<ExactMatch>,
        pub regex_match: Option<RegexMatch>,
        pub label_match: Option<Selector>,
    }

    #[derive(JsonSchema)]
    pub struct ExactMatch {
        pub name: String,
    }

    #[derive(JsonSchema)]
    pub struct RegexMatch {
        /// It may match any part of a node's name.
        pub pattern: String,
    }
}
