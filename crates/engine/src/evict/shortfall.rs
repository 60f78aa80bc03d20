//! What stands between a pod and a node, as amounts that victims can make up.

use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::arena::{NodeId, PodId, QueueId};
use crate::filter::{Ask, HoldPass};
use crate::model::Name;
use crate::search::Atlas;
use crate::state::{Counted, Resident, State};

#[derive(Clone)]
pub enum Gap {
    Room(Resource),
    /// In the limit or ceiling of this queue.
    Quota(QueueId, Resource),
    /// Ports in use.
    Ports,
    /// Pods that the rule of this index counts in the node's domain.
    Rule(usize),
    /// Users of a `ReadWriteOncePod` claim.
    Claim,
    /// Volumes of this driver.
    Attached(Name),
}

pub type Gaps = SmallVec<[(Gap, i64); 4]>;

/// The gaps in the pod's queues, which are the same whatever the node.
pub fn quota_gaps(state: &State, pod: PodId) -> Gaps {
    let mut gaps = Gaps::new();
    let Some((_, group)) = state.group_of(pod) else { return gaps };
    for &id in group.queue.iter().flat_map(|&leaf| &state.queues[leaf].path) {
        for (resource, amount) in state.need(pod).iter() {
            let gap = state.quota_gap(group, id, (resource, amount));
            gaps.extend((gap > 0).then_some((Gap::Quota(id, resource), gap)));
        }
    }
    gaps
}

/// Adds a candidate node's own gaps. Returns false if no eviction could make it fit.
pub fn node_gaps(state: &State, atlas: &Atlas, ask: &Ask, id: NodeId, gaps: &mut Gaps) -> bool {
    let node = &state.nodes[id];
    let is_held =
        matches!((&ask.passes.holds, node.held_for), (HoldPass::Of(passes), Some(holder)) if !passes.contains(&holder));
    if is_held || !node.could_hold(&ask.need) {
        return false;
    }
    let lack = |(resource, amount): (Resource, i64)| (Gap::Room(resource), amount.saturating_sub(node.free(resource)));
    gaps.extend(ask.need.iter().map(lack).filter(|&(_, gap)| gap > 0));
    if ask.port_clash(state, node).is_some() {
        gaps.push((
            Gap::Ports,
            node.ports.iter().filter(|used| ask.constraints.ports.iter().any(|port| port.clashes_with(used))).count()
                as i64,
        ));
    }
    let excess = ask.relations.rules.iter().map(|rule| rule.excess(atlas.rank(id)));
    gaps.extend(excess.enumerate().filter(|&(_, gap)| gap > 0).map(|(rule, gap)| (Gap::Rule(rule), gap)));
    if let Some(volumes) = &ask.volumes {
        gaps.extend(Some((Gap::Claim, volumes.taken(state).count() as i64)).filter(|&(_, gap)| gap > 0));
        gaps.extend(
            volumes
                .over_attach_limits(state, node)
                .into_iter()
                .map(|(driver, gap)| (Gap::Attached(driver.clone()), gap)),
        );
    }
    true
}

impl Gap {
    /// Only pods on the node itself can close it.
    pub fn is_local(&self, ask: &Ask) -> bool {
        match *self {
            Self::Quota(..) => false,
            Self::Rule(rule) => ask.relations.rules[rule].per_node,
            Self::Room(_) | Self::Ports | Self::Claim | Self::Attached(_) => true,
        }
    }

    /// How much of this gap at `node` the eviction of a pod on `its_node` closes.
    #[inline]
    pub fn closed_by(
        &self,
        state: &State,
        atlas: &Atlas,
        ask: &Ask,
        node: NodeId,
        victim: &Resident,
        its_node: NodeId,
    ) -> i64 {
        let constraints = || &state.classes.profile(victim.class).constraints;
        match self {
            Self::Quota(queue, resource) => {
                let is_under = victim.queue.is_some_and(|leaf| state.queues[leaf].path.contains(queue));
                if is_under { state.classes[victim.class].need.get(*resource) } else { 0 }
            }
            _ if its_node != node && self.is_local(ask) => 0,
            Self::Room(resource) => state.classes[victim.class].need.get(*resource),
            Self::Ports => constraints()
                .ports
                .iter()
                .filter(|used| ask.constraints.ports.iter().any(|port| port.clashes_with(used)))
                .count() as i64,
            Self::Rule(rule) => {
                let rule = &ask.relations.rules[*rule];
                let times = match rule.counted {
                    Counted::Matching(selector) | Counted::Living(selector) => {
                        usize::from(state.census.selectors_of(victim.cohort).contains(&selector))
                    }
                    Counted::Owning(term) => {
                        state.classes.profile(victim.class).terms.iter().filter(|&&each| each == term).count()
                    }
                };
                if times > 0 && state.nodes[its_node].present && rule.reaches(atlas.rank(node), atlas.rank(its_node)) {
                    times as i64
                } else {
                    0
                }
            }
            Self::Claim => ask
                .volumes
                .iter()
                .flat_map(|volumes| volumes.taken(state))
                .filter(|claim| constraints().claims.contains(claim))
                .count() as i64,
            Self::Attached(driver) => {
                constraints().claims.iter().filter(|claim| state.storage.driver(claim) == Some(driver)).count() as i64
            }
        }
    }
}
