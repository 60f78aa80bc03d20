//! `dynamicresources`: the earlier the alternatives and the smaller the devices that a node would give, the better.

use berth_devices::PreparedClaim;

use super::{LoadScore, Score};
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;
use crate::plugins::devices::ClaimChooser;

/// For each of the two: 100, with the weight that kube-scheduler gives the first.
const POINTS: f64 = 200.0;

pub struct DeviceClaims(ClaimChooser);

impl LoadScore for DeviceClaims {
    fn prepare(pod: PodContext) -> Option<Self> {
        pod.devices().filter(|demand| !demand.claims.is_empty())?;
        let chooser = ClaimChooser::new(pod).ok()?;
        (chooser.has(PreparedClaim::has_alternatives) || chooser.has(PreparedClaim::has_choice_of_size))
            .then_some(Self(chooser))
    }

    fn score(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        self.0
            .choose(cluster, &node.spec)
            .map_or(Score::ZERO, |choice| Score::of(POINTS * (choice.preference() + choice.size_fit())))
    }

    fn max(&self) -> Score {
        Score::of(2.0 * POINTS)
    }
}
