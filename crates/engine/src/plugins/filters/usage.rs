//! `usage`: a node whose measured load is above a threshold takes no pod. One whose load is not known passes.

use super::{Filter, Relief};
use crate::model::MeasuredLoad;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct Usage(MeasuredLoad);

impl Filter for Usage {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        pod.cluster.policy.filters.load_limit.map(Self)
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        if node.entry().is_loaded_above(self.0) {
            return Err(Refusal::Other {
                message: "node(s) had a measured load above the threshold",
                is_permanent: false,
            });
        }
        Ok(())
    }

    /// There is no telling whose load it is.
    fn relief<'a>(&'a self, _: NodeContext<'a>) -> Relief<'a> {
        Relief::Nothing
    }
}
