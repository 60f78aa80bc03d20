//! Nodes, and the objects that set the terms for pods.

use std::collections::BTreeMap;

use berth_engine::model::Name;

use super::{Document, IntOrString, LabelSelector, Metadata, Nothing, Pairs, Quantities, Timestamp, Toleration};

pub type Node = Document<NodeSpec, NodeStatus>;
pub type Service = Document<ServiceSpec, Nothing>;
pub type Budget = Document<BudgetSpec, BudgetStatus>;
pub type Quota = Document<QuotaSpec, QuotaStatus>;
pub type LimitRange = Document<LimitRangeSpec, Nothing>;

api_structs! {
    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct Taint {
        pub key: Name,
        pub value: Name,
        pub effect: Name,
    }

    pub struct NodeStatus {
        pub allocatable: Option<Quantities>,
        pub capacity: Quantities,
        pub images: Vec<Image>,
        pub declared_features: Vec<Name>,
    }

    pub struct Image {
        pub names: Vec<Name>,
        pub size_bytes: i64,
    }

    pub struct ConfigMap {
        pub metadata: Metadata,
        pub data: BTreeMap<String, String>,
        pub binary_data: BTreeMap<String, String>,
    }

    pub struct ServiceSpec {
        pub selector: Pairs<Name>,
    }

    pub struct PriorityClass {
        pub metadata: Metadata,
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: Name,
    }

    pub struct RuntimeClass {
        pub metadata: Metadata,
        pub overhead: Overhead,
        pub scheduling: Scheduling,
    }

    pub struct Overhead {
        pub pod_fixed: Quantities,
    }

    pub struct Scheduling {
        pub node_selector: Pairs<Name>,
        pub tolerations: Vec<Toleration>,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<Limit>,
    }

    pub struct Limit {
        pub r#type: Name,
        pub min: Quantities,
        pub max: Quantities,
        pub default: Quantities,
        pub default_request: Quantities,
    }

    pub struct QuotaSpec {
        pub hard: Quantities,
    }

    pub struct QuotaStatus {
        pub hard: Quantities,
        pub used: Quantities,
    }

    pub struct BudgetSpec {
        pub selector: Option<LabelSelector>,
        pub min_available: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
    }

    pub struct BudgetStatus {
        pub observed_generation: i64,
        pub disruptions_allowed: Option<i32>,
        pub current_healthy: i32,
        pub expected_pods: Option<i32>,
        pub disrupted_pods: Pairs<Option<Timestamp>>,
    }
}
