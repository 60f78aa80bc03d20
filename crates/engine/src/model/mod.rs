//! What the engine is told: plain values that know nothing of Kubernetes' wire format or of either dialect.

pub mod devices;

mod group;
mod names;
mod node;
mod pod;
mod policy;
mod queue;
mod resources;
mod selector;
mod shared;
mod storage;
mod time;
mod topology;
mod usage;

pub use group::*;
pub use names::*;
pub use node::*;
pub use pod::*;
pub use policy::*;
pub use queue::*;
pub use resources::*;
pub use selector::*;
pub use shared::*;
pub use storage::*;
pub use time::*;
pub use topology::*;
pub use usage::*;

/// One change in the cluster. Changes come in any order, and may name things that have yet to arrive.
///
/// Each value replaces the one of the same name, and one that alters nothing costs a comparison.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every change is a pod, so a box would only add an allocation")]
pub enum Change {
    Policy(Box<Policy>),
    Node(Box<Node>),
    RemoveNode(Name),
    /// Of every node whose load is known at this time.
    MeasuredLoads(Vec<(Name, MeasuredLoad)>, Time),
    /// Every hierarchy that there is, in order of source and name. A cluster that never has one never sends this.
    Topology(Vec<Hierarchy>),
    Pod(Pod),
    RemovePod(Key),
    Group(Box<Group>),
    RemoveGroup(GroupKey),
    Queue(Box<Queue>),
    RemoveQueue(Name),
    /// A namespace's labels. A namespace that is gone has none.
    Namespace(Name, Labels),
    Budget(Key, Option<Box<Budget>>),
    /// What a ResourceQuota has left (`hard` less `used`), under the quota's own keys.
    NamespaceQuota(Key, Option<Resources>),
    Storage(Box<StorageChange>),
    Devices(Box<devices::DeviceChange>),
    /// A bind is known not to have happened. The room is given back, and the pod backs off until `retry_at`.
    BindFailed {
        pod: Key,
        uid: Name,
        retry_at: Time,
    },
    /// The API server has refused a bind to this node, which is then passed over for a while.
    NodeRefused {
        pod: Key,
        node: Name,
        at: Time,
    },
    /// It has refused to delete this pod, which is then passed over as a victim for a while.
    VictimRefused {
        pod: Key,
        uid: Name,
        at: Time,
    },
    /// A victim was not deleted. It counts as running again.
    EvictionFailed {
        pod: Key,
        uid: Name,
    },
}
