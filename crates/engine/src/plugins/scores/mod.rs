//! How much a pod would like a node. An exact index must know what kind each score is.
//!
//! | Kind | Follows from | The index |
//! |---|---|---|
//! | [`LoadScore`] | The node's size and use | Bounds it for many nodes at once, and scores only those that could win |
//! | [`FixedScore`] | The node's object | Puts nodes that score alike in one cell |
//! | [`RelativeScore`] | Other nodes too: the feasible ones, or those of its domain | Works it out for the best node of each cell |
//!
//! A score may read the policy, and of the pod its request, constraints, matching selectors and queue's node groups.

mod balanced_resource;
mod binpack;
mod device_claims;
mod device_share;
mod domain_packing;
mod fixed;
mod gpu_packing;
mod image_locality;
mod load;
mod node_affinity;
mod node_group;
mod node_sort_policy;
mod pod_affinity;
mod relative;
mod requested;
mod resource_strategy_fit;
mod scarce_resources;
mod taint_toleration;
mod task_topology;
mod topology_spread;
mod usage;

pub use fixed::{FixedScore, FixedScorer};
pub use load::{KernelTerms, LoadScore, LoadScorer};
pub use node_sort_policy::NodeSortPolicy;
pub use relative::{Contender, NodeValues, RelativeScore, RelativeScorer};

use std::iter::Sum;
use std::ops::Add;

const LOAD_SCORES: &[load::Registration] = &[
    load::register::<requested::LeastRequested>("leastrequested"),
    load::register::<requested::MostRequested>("mostrequested"),
    load::register::<balanced_resource::BalancedResource>("balancedresource"),
    load::register::<binpack::Binpack>("binpack"),
    load::register::<resource_strategy_fit::ResourceStrategyFit>("resource-strategy-fit"),
    load::register::<node_sort_policy::NodeSortPolicy>("nodesortpolicy"),
    load::register::<device_claims::DeviceClaims>("dynamicresources"),
    load::register::<device_share::DeviceShare>("deviceshare"),
    load::register::<gpu_packing::GpuPacking>("gpupacking"),
    load::register::<task_topology::TaskTopology>("task-topology"),
    load::register::<usage::Usage>("usage"),
    #[cfg(test)]
    load::register::<super::example::FewestPods>("fewestpods"),
];

const FIXED_SCORES: &[fixed::Registration] = &[
    fixed::register::<image_locality::ImageLocality>("imagelocality"),
    fixed::register::<node_group::NodeGroup>("nodegroup"),
    fixed::register::<scarce_resources::ScarceResources>("sra"),
];

const RELATIVE_SCORES: &[relative::Registration] = &[
    relative::register::<taint_toleration::TaintToleration>("tainttoleration"),
    relative::register::<node_affinity::NodeAffinity>("nodeaffinity"),
    relative::register::<pod_affinity::PodAffinity>("podaffinity"),
    relative::register::<topology_spread::TopologySpread>("podtopologyspread"),
    relative::register::<domain_packing::DomainPacking>("network-topology-aware"),
];

/// Points in fixed point. Sums are exact in any order, and float noise below a billionth of a point cannot break a tie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Score(i64);

/// Weights are clamped to this, so that no total overflows.
const MAX_WEIGHT: i32 = 1_000_000;
const POINT: i64 = 1 << 30;

impl Score {
    pub const ZERO: Self = Self(0);

    /// A plugin's whole points, from 0 to 100, times its weight.
    pub fn weighted(points: i64, weight: i32) -> Self {
        Self(points * i64::from(clamp_weight(weight)) * POINT)
    }

    pub fn of(points: f64) -> Self {
        Self((points * POINT as f64 + 0.5_f64.copysign(points)) as i64)
    }

    pub fn points(self) -> f64 {
        self.0 as f64 / POINT as f64
    }
}

fn clamp_weight(weight: i32) -> i32 {
    weight.clamp(-MAX_WEIGHT, MAX_WEIGHT)
}

impl Add for Score {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::ZERO, Add::add)
    }
}
