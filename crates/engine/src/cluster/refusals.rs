//! The nodes that have refused a bind, and the pods that could not be deleted.
//!
//! An admission policy may refuse the same write for ever. So each is passed over, if another will do, for a backoff
//! that doubles with every refusal.

use std::hash::Hash;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::Cluster;
use crate::arena::{NodeId, PodId};
use crate::model::{Name, Time};

const SAME_REFUSAL_WINDOW: Duration = Duration::from_millis(500);
const INITIAL_BACKOFF: Duration = Duration::from_secs(30);
const MAX_BACKOFF: Duration = Duration::from_mins(30);

#[derive(Clone)]
struct Record {
    refusals: u32,
    last: Time,
    /// `None` once its backoff is over. The count stays, so that the next is longer.
    until: Option<Time>,
}

#[derive(Clone)]
struct Records<K>(HashMap<K, Record>);

impl<K> Default for Records<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + Hash> Records<K> {
    fn add(&mut self, key: K, now: Time) {
        let record = self.0.entry(key).or_insert(Record { refusals: 0, last: now, until: None });
        // Many writes may be in flight when the first is refused. They are one refusal.
        if record.until.is_some() && now < record.last + SAME_REFUSAL_WINDOW {
            return;
        }
        record.last = now;
        let backoff = INITIAL_BACKOFF.saturating_mul(2u32.saturating_pow(record.refusals));
        record.until = Some(now + backoff.min(MAX_BACKOFF));
        record.refusals = record.refusals.saturating_add(1);
    }

    /// Zero unless it is being passed over.
    fn count(&self, key: &K) -> u32 {
        self.0.get(key).filter(|record| record.until.is_some()).map_or(0, |record| record.refusals)
    }

    /// Returns whether there was a record.
    fn forget(&mut self, key: &K) -> bool {
        !self.0.is_empty() && self.0.remove(key).is_some()
    }

    /// Returns whether any backoff has ended.
    fn expire(&mut self, now: Time) -> bool {
        let mut has_ended = false;
        for record in self.0.values_mut() {
            has_ended |= record.until.take_if(|until| *until <= now).is_some();
        }
        has_ended
    }
}

#[derive(Clone, Default)]
pub struct Refusals {
    nodes: Records<Name>,
    pods: Records<PodId>,
    /// The nodes that have refused each pod.
    nodes_by_pod: HashMap<PodId, HashSet<Name>>,
    /// Rises with every change of who is passed over.
    pub version: u64,
}

impl Refusals {
    pub fn add_node(&mut self, node: Name, refused: Option<PodId>, now: Time) {
        if let Some(pod) = refused {
            self.nodes_by_pod.entry(pod).or_default().insert(node.clone());
        }
        self.nodes.add(node, now);
        self.version += 1;
    }

    pub fn add_pod(&mut self, pod: PodId, now: Time) {
        self.pods.add(pod, now);
        self.version += 1;
    }

    /// For a node that has taken a pod, or has gone.
    pub fn forget_node(&mut self, node: &Name) {
        if self.nodes.forget(node) {
            self.version += 1;
        }
    }

    pub(super) fn forget_pod(&mut self, pod: PodId) {
        if self.pods.forget(&pod) {
            self.version += 1;
        }
        if !self.nodes_by_pod.is_empty() {
            self.nodes_by_pod.remove(&pod);
        }
    }

    pub fn expire(&mut self, now: Time) {
        if self.nodes.expire(now) {
            self.version += 1;
        }
        if self.pods.expire(now) {
            self.version += 1;
        }
    }

    pub fn nodes_that_refused(&self, pod: PodId) -> Option<&HashSet<Name>> {
        self.nodes_by_pod.get(&pod)
    }

    pub fn has_nodes(&self) -> bool {
        self.nodes.0.values().any(|record| record.until.is_some())
    }

    pub fn of_pod(&self, pod: PodId) -> u32 {
        self.pods.count(&pod)
    }
}

impl Cluster {
    #[inline]
    pub fn refusals_of_node(&self, node: NodeId) -> u32 {
        if self.refusals.nodes.0.is_empty() { 0 } else { self.refusals.nodes.count(&self.nodes[node].spec.name) }
    }

    /// A victim is no use if it cannot be deleted, or if its node would not take the preemptor.
    #[inline]
    pub fn refusals_of_victim(&self, pod: PodId) -> u32 {
        if self.refusals.nodes.0.is_empty() && self.refusals.pods.0.is_empty() {
            return 0;
        }
        let of_node = self.pods[pod].status().last_node().map_or(0, |node| self.refusals_of_node(node));
        self.refusals.of_pod(pod).max(of_node)
    }
}
