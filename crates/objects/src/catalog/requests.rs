//! The fields and annotations by which a whole group or workload asks for a topology.
//!
//! An error is a sentence on why the pods must wait: to pass over a limit that cannot be read would break it.

use berth_engine::model::{Labels, Name, Tier, TopologyRequest, TopologySource};
use smol_str::format_smolstr;

use crate::volcano::NetworkTopology;

const VOLCANO_MODE: &str = "volcano.sh/network-topology-mode";
const VOLCANO_TIER: &str = "volcano.sh/network-topology-highest-tier";
pub const KAI_TOPOLOGY: &str = "kai.scheduler/topology";

/// Whether an annotation may ask for a topology. Pods that have none skip all of this.
pub fn is_topology_annotation(key: &str) -> bool {
    key.starts_with("kueue.x-k8s.io/podset-") || key.starts_with("kai.") || key.starts_with("volcano.sh/network-")
}

/// An empty value counts as absent.
pub fn value<'a>(pairs: &'a Labels, key: &str) -> Option<&'a Name> {
    pairs.get(key).filter(|value| !value.is_empty())
}

/// As in Volcano, a soft one has no use for a tier, and a hard one that names none limits nothing.
pub fn of_volcano_field(topology: &NetworkTopology) -> TopologyRequest {
    let required = match topology.highest_tier_allowed {
        _ if topology.mode == "soft" => None,
        Some(number) => Some(Tier::Number(number.max(0).unsigned_abs())),
        None if topology.highest_tier_name.is_empty() => None,
        None => Some(Tier::Named(topology.highest_tier_name.as_str().into())),
    };
    TopologyRequest { required, ..TopologyRequest::soft(TopologySource::Volcano) }
}

pub fn of_volcano_annotations(annotations: &Labels) -> Result<Option<TopologyRequest>, Name> {
    let mode = value(annotations, VOLCANO_MODE);
    let is_soft = mode.is_some_and(|mode| mode.eq_ignore_ascii_case("soft"));
    let Some(tier) = value(annotations, VOLCANO_TIER).filter(|_| !is_soft) else {
        return Ok(mode.map(|_| TopologyRequest::soft(TopologySource::Volcano)));
    };
    let tier = tier
        .parse()
        .map_err(|_| format_smolstr!("its annotation {VOLCANO_TIER} is `{tier:.80}`, not a tier's number"))?;
    Ok(Some(TopologyRequest::hard(TopologySource::Volcano, Tier::Number(tier))))
}

pub fn of_kai_annotations(annotations: &Labels) -> Option<TopologyRequest> {
    kai_levels(annotations, "kai.scheduler/topology-required-placement", "kai.scheduler/topology-preferred-placement")
}

/// The request that this pair of KAI's annotations makes, if either is there.
pub fn kai_levels(annotations: &Labels, required: &str, preferred: &str) -> Option<TopologyRequest> {
    let [required, preferred] = [required, preferred].map(|key| value(annotations, key).cloned().map(Tier::Named));
    let hierarchy = value(annotations, KAI_TOPOLOGY).cloned();
    let asks = required.is_some() || preferred.is_some();
    asks.then_some(TopologyRequest { source: TopologySource::Kai, hierarchy, required, preferred })
}

/// The one request of some pods that could ask in two ways.
pub fn either(
    first: Option<TopologyRequest>,
    second: Option<TopologyRequest>,
) -> Result<Option<TopologyRequest>, Name> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => {
            Err(format_smolstr!("it asks for a topology in two ways, for {first} and for {second}; keep one"))
        }
        (first, second) => Ok(first.or(second)),
    }
}
