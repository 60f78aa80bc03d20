//! The load of the nodes as a monitoring system has measured it, for the plugin `usage`.

use foldhash::HashMap;

use super::{Cluster, NodeEntry};
use crate::arena::NodeId;
use crate::model::{MeasuredLoad, Name, Time};

#[derive(Clone, Copy)]
pub struct Measurement {
    pub load: MeasuredLoad,
    /// The CPU and memory of the pods that ran throughout, as `leastrequested` counts them.
    pub requests_seen: [i64; 2],
}

impl NodeEntry {
    pub fn is_loaded_above(&self, limit: MeasuredLoad) -> bool {
        self.measurement.is_some_and(|Measurement { load, .. }| load.cpu > limit.cpu || load.memory > limit.memory)
    }
}

impl Cluster {
    /// Returns whether some node is no longer above the limit.
    pub fn put_measured_loads(&mut self, loads: Vec<(Name, MeasuredLoad)>, at: Time) -> bool {
        let loads: HashMap<Name, MeasuredLoad> = loads.into_iter().collect();
        let limit = self.policy.filters.load_limit;
        let mut has_opened = false;
        for id in self.nodes.all().map(|(id, _)| id).collect::<Vec<_>>() {
            let load = loads.get(self.node_name(id));
            let measurement = load.map(|&load| Measurement { load, requests_seen: self.requests_seen(id, at) });
            let node = &mut self.nodes[id];
            let was_closed = limit.is_some_and(|limit| node.is_loaded_above(limit));
            node.measurement = measurement;
            has_opened |= was_closed && !limit.is_some_and(|limit| node.is_loaded_above(limit));
        }
        self.nodes.epoch += 1;
        has_opened
    }

    fn requests_seen(&self, node: NodeId, at: Time) -> [i64; 2] {
        let mut sums = [0_i64; 2];
        for resident in &self.nodes[node].residents {
            let pod = &self.pods[resident.pod].spec;
            if pod.node.is_some() && pod.bound_at.unwrap_or(pod.created) + MeasuredLoad::WINDOW <= at {
                let [cpu, memory] = self.shapes[resident.shape].scoring;
                sums = [sums[0].saturating_add(cpu), sums[1].saturating_add(memory)];
            }
        }
        sums
    }
}
