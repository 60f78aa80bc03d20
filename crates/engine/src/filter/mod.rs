//! Whether a node can take a pod.
//!
//! `node` holds the filters that read only the node's own object, `room` and `volumes` those that read its pods, and
//! `relations` those that read pods across the cluster. An [`Ask`] is one pod made ready to meet all of them.

mod node;
mod relations;
mod room;
mod volumes;

pub use node::{NodeGroupAccess, blocking_taint, is_cordoned_against};
pub use relations::{Relations, Rule, RuleKind};
pub use volumes::Volumes;

use smallvec::SmallVec;

use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, PodId};
use crate::model::{Constraints, Shared};
use crate::report::Refusal;
use crate::search::{Atlas, Rank};
use crate::state::{NodeEntry, NodeRules, State};

/// What a pod's group and queue add to its own constraints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    pub node_groups: Option<NodeGroupAccess>,
    pub holds: HoldPass,
}

/// Which held nodes a pod may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HoldPass {
    #[default]
    All,
    Of(SmallVec<[GroupId; 2]>),
}

/// A filter, which adds its refusals to a list.
type Stage<'a> = &'a dyn Fn(&mut Vec<Refusal>);

pub struct Ask {
    pub need: Amounts,
    pub constraints: Shared<Constraints>,
    pub rules: Shared<NodeRules>,
    pub passes: Passes,
    pub relations: Relations,
    pub volumes: Option<Box<Volumes>>,
    /// It asks for none of the resources beside which CPU and memory are kept idle.
    pub leaves_headroom: bool,
    /// It has no ports, volumes or headroom to check, as most have not.
    is_plain: bool,
}

impl Ask {
    pub fn new(state: &State, atlas: &mut Atlas, pod: PodId, passes: Passes) -> Self {
        let (need, profile) = (state.need(pod), state.classes.profile(state.pods[pod].class));
        let (headroom, claims) = (&state.resolved.headroom, &profile.constraints.claims);
        let leaves_headroom = !headroom.is_empty() && headroom.iter().all(|&(resource, ..)| need.get(resource) == 0);
        Self {
            need: need.clone(),
            constraints: profile.constraints.clone(),
            rules: profile.rules.clone(),
            passes,
            relations: Relations::new(state, atlas, pod),
            volumes: (!claims.is_empty()).then(|| Box::new(Volumes::new(state, claims))),
            leaves_headroom,
            is_plain: profile.constraints.ports.is_empty() && claims.is_empty() && !leaves_headroom,
        }
    }

    /// The filters that depend on the node's own pods, for a node that has passed those that depend on its object.
    #[inline]
    pub fn has_room(&self, state: &State, node: &NodeEntry) -> bool {
        node.has_room(&self.need) && (self.is_plain && node.held_for.is_none() || self.passes_rare_filters(state, node))
    }

    /// Whether [`Self::has_room`] comes down to the amounts, on every node.
    pub fn needs_only_amounts(&self) -> bool {
        self.is_plain && self.passes.holds == HoldPass::All
    }

    fn passes_rare_filters(&self, state: &State, node: &NodeEntry) -> bool {
        self.port_clash(state, node).is_none()
            && self.headroom_refusal(state, node).is_none()
            && self.hold_refusal(state, node).is_none()
            && self.volumes.as_ref().is_none_or(|volumes| volumes.refusals(state, node).is_empty())
    }

    /// Every filter. `relations` must be up to date.
    pub fn fits(&self, state: &State, atlas: &Atlas, id: NodeId) -> bool {
        let node = &state.nodes[id];
        node.present
            && self.node_refusals(state, &node.spec).next().is_none()
            && self.has_room(state, node)
            && self.relations.admit(atlas.rank(id))
    }

    /// What each of the filters after [`Self::node_refusals`] says, in order. With `first`, up to the first that refuses.
    pub fn load_refusals(&self, state: &State, node: &NodeEntry, rank: Rank, first: bool, all: &mut Vec<Refusal>) {
        let stages: [Stage; 6] = [
            &|all| all.extend(self.port_clash(state, node).map(|port| Refusal::Port(port.port))),
            &|all| all.extend(self.shortages(state, node)),
            &|all| all.extend(self.headroom_refusal(state, node)),
            &|all| {
                let refusals = self.volumes.iter().flat_map(|volumes| volumes.refusals(state, node));
                all.extend(refusals.take(if first { 1 } else { usize::MAX }));
            },
            &|all| all.extend(self.relations.refusals(rank).take(if first { 1 } else { usize::MAX })),
            &|all| all.extend(self.hold_refusal(state, node)),
        ];
        for stage in stages {
            stage(all);
            if first && !all.is_empty() {
                return;
            }
        }
        all.dedup();
    }

    fn hold_refusal(&self, state: &State, node: &NodeEntry) -> Option<Refusal> {
        let (holder, HoldPass::Of(passes)) = (node.held_for?, &self.passes.holds) else { return None };
        (!passes.contains(&holder)).then(|| Refusal::Held(state.groups[holder].key.clone()))
    }
}
