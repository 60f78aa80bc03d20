use std::fmt;
use std::time::Duration;

use super::devices::Card;
use super::{Labels, Name, Resources};

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const NODE_GROUP_LABEL: &str = "volcano.sh/nodegroup-name";
pub const REVOCABLE_ZONE_LABEL: &str = "volcano.sh/revocable-zone";

/// The parts of a node's CPU and memory that were in use, from 0 to 1, on average over [`Self::WINDOW`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeasuredLoad {
    pub cpu: f64,
    pub memory: f64,
}

impl MeasuredLoad {
    pub const WINDOW: Duration = Duration::from_mins(10);
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: Name,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    /// `status.declaredFeatures`.
    pub features: Vec<Name>,
    /// Includes `pods`: a node without it holds none.
    pub allocatable: Resources,
    /// Those that a vGPU agent shares out.
    pub cards: Vec<Card>,
    /// Each name of each image on the node, with its size in bytes.
    pub images: Vec<(Name, i64)>,
}

impl Node {
    pub fn equals_but_for_images(&self, other: &Self) -> bool {
        let Self { name, labels, taints, cordoned, features, allocatable, cards, images: _ } = self;
        (name, labels, taints) == (&other.name, &other.labels, &other.taints)
            && (cordoned, features, allocatable) == (&other.cordoned, &other.features, &other.allocatable)
            && *cards == other.cards
    }

    /// Whether its kubelet has any of a resource.
    pub fn offers(&self, resource: &str) -> bool {
        self.allocatable.get(resource) > Some(0)
    }

    /// Kubernetes has tainted it because its kubelet is not ready, or cannot be reached.
    pub fn is_unready(&self) -> bool {
        let keys = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
        self.taints.iter().any(|taint| keys.contains(&taint.key.as_str()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// `pool=batch:NoSchedule`, as `kubectl taint` spells it.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// Empty for every key.
    pub key: Name,
    /// `None` is the operator `Exists`.
    pub value: Option<Name>,
    /// `None` for every effect.
    pub effect: Option<Effect>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && self.effect.is_none_or(|effect| effect == taint.effect)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
    }
}
