//! `resource.k8s.io`. One set of structs reads `v1`, `v1beta2` and `v1beta1`.
//!
//! Any other field in a spec makes its object unsupported, so those that bear on nothing are named here too.

use berth_engine::model::Name;

use super::{Document, NodeSelector, Nothing, Pairs, Present, Quantities};
use crate::Quantity;

pub type DeviceClass = Document<DeviceClassSpec, Nothing>;
pub type ResourceSlice = Document<ResourceSliceSpec, Nothing>;
pub type DeviceTaintRule = Document<DeviceTaintRuleSpec, Nothing>;
pub type ResourceClaim = Document<ResourceClaimSpec, ResourceClaimStatus>;
pub type ResourceClaimTemplate = Document<ResourceClaimTemplateSpec, Nothing>;

api_structs! {
    pub struct DeviceClassSpec {
        pub selectors: Vec<DeviceSelector>,
        pub extended_resource_name: Name,
        pub config: Vec<Present>,
    }

    pub struct DeviceSelector {
        pub cel: CelSelector,
    }

    pub struct CelSelector {
        pub expression: Name,
    }

    pub struct ResourceSliceSpec {
        pub driver: Name,
        pub pool: ResourcePool,
        pub node_name: Name,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub per_device_node_selection: bool,
        pub devices: Vec<Device>,
        pub shared_counters: Vec<CounterSet>,
    }

    pub struct ResourcePool {
        pub name: Name,
        pub generation: i64,
        pub resource_slice_count: i64,
    }

    pub struct Device {
        pub name: Name,
        /// In `v1beta1` all the other fields are in here.
        pub basic: Option<Box<Device>>,
        pub attributes: Pairs<DeviceAttribute>,
        pub capacity: Pairs<DeviceCapacity>,
        pub consumes_counters: Vec<CounterConsumption>,
        pub node_name: Name,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub taints: Vec<DeviceTaint>,
        pub binds_to_node: bool,
        pub binding_conditions: Vec<Name>,
        pub binding_failure_conditions: Vec<Name>,
        pub allow_multiple_allocations: bool,
    }

    pub struct DeviceAttribute {
        pub int: Option<i64>,
        pub bool: Option<bool>,
        pub string: Option<Name>,
        pub version: Option<Name>,
    }

    pub struct DeviceCapacity {
        pub value: Quantity,
        pub request_policy: RequestPolicy,
    }

    pub struct RequestPolicy {
        pub default: Option<Quantity>,
        pub valid_values: Vec<Quantity>,
        pub valid_range: Option<ValidRange>,
    }

    pub struct ValidRange {
        pub min: Quantity,
        pub max: Option<Quantity>,
        pub step: Option<Quantity>,
    }

    pub struct CounterSet {
        pub name: Name,
        pub counters: Pairs<Counter>,
    }

    pub struct CounterConsumption {
        pub counter_set: Name,
        pub counters: Pairs<Counter>,
    }

    pub struct Counter {
        pub value: Quantity,
    }

    pub struct DeviceTaint {
        pub key: Name,
        pub value: Name,
        pub effect: Name,
        pub time_added: Name,
    }

    pub struct DeviceTaintRuleSpec {
        pub device_selector: Option<DeviceTaintSelector>,
        pub taint: DeviceTaint,
    }

    pub struct DeviceTaintSelector {
        pub driver: Option<Name>,
        pub pool: Option<Name>,
        pub device: Option<Name>,
    }

    pub struct ResourceClaimTemplateSpec {
        pub metadata: Option<Present>,
        pub spec: ResourceClaimSpec,
    }

    pub struct ResourceClaimSpec {
        pub devices: DeviceClaim,
    }

    pub struct DeviceClaim {
        pub requests: Vec<DeviceRequest>,
        pub constraints: Vec<DeviceConstraint>,
        pub config: Vec<Present>,
    }

    /// A request, its `exactly`, or one of its subrequests. In `v1beta1` a request has the fields of `exactly` itself.
    pub struct DeviceRequest {
        pub name: Name,
        pub exactly: Option<Box<DeviceRequest>>,
        pub first_available: Vec<DeviceRequest>,
        pub device_class_name: Name,
        pub selectors: Vec<DeviceSelector>,
        pub allocation_mode: Name,
        pub count: i64,
        pub admin_access: bool,
        pub tolerations: Vec<DeviceToleration>,
        pub capacity: CapacityRequirements,
    }

    pub struct DeviceToleration {
        pub key: Name,
        pub operator: Name,
        pub value: Name,
        pub effect: Name,
        pub toleration_seconds: Option<i64>,
    }

    pub struct CapacityRequirements {
        pub requests: Quantities,
    }

    pub struct DeviceConstraint {
        pub requests: Vec<Name>,
        pub match_attribute: Name,
        pub distinct_attribute: Name,
    }

    pub struct ResourceClaimStatus {
        pub allocation: Option<AllocationResult>,
        pub reserved_for: Vec<Consumer>,
    }

    pub struct AllocationResult {
        pub devices: AllocatedDevices,
        pub node_selector: Option<NodeSelector>,
    }

    pub struct AllocatedDevices {
        pub results: Vec<AllocatedDevice>,
    }

    pub struct AllocatedDevice {
        pub request: Name,
        pub driver: Name,
        pub pool: Name,
        pub device: Name,
        pub admin_access: bool,
        #[serde(rename = "shareID")]
        pub share_id: Name,
        pub consumed_capacity: Quantities,
    }

    pub struct Consumer {
        pub api_group: Name,
        pub resource: Name,
        pub name: Name,
        pub uid: Name,
    }
}
