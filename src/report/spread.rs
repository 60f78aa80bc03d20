//! The network domains that the gangs of a plan span.

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Name};
use berth_engine::report::Span;
use foldhash::HashSet;
use serde::Serialize;

use super::{Placement, Text};

#[derive(Debug, Serialize)]
pub struct JobDomains {
    pub job: Text<GroupKey>,
    /// The lowest first.
    pub tiers: Vec<Tier>,
}

/// The domains of one tier that have pods of a job, those that ran before too.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tier {
    pub tier: u32,
    pub name: Option<Name>,
    pub domains: Vec<Name>,
    /// How many of its pods are in no domain of this tier.
    pub pods_outside: usize,
}

impl JobDomains {
    /// For each job with a topology that has had pods placed, in the order of those.
    pub fn of_placed(engine: &Engine, placements: &[Placement]) -> Vec<Self> {
        if !engine.has_topology() {
            return Vec::new();
        }
        let mut seen = HashSet::default();
        let groups = placements.iter().filter_map(|placement| engine.pod(&placement.pod)?.group);
        groups.filter(|&group| seen.insert(group)).filter_map(|group| Self::of(engine, group)).collect()
    }

    fn of(engine: &Engine, group: &GroupKey) -> Option<Self> {
        let tier =
            |Span { tier, tier_name, domains, pods_outside }| Tier { tier, name: tier_name, domains, pods_outside };
        let tiers: Vec<Tier> = engine.spans(group).into_iter().map(tier).collect();
        (!tiers.is_empty()).then(|| Self { job: Text(group.clone()), tiers })
    }
}
