//! For a gang that does not fit: how many of its pods do, and which are left over.

use std::cmp::Reverse;

use super::{Attempt, Members, Placer, Unit};
use crate::arena::PodId;
use crate::cluster::Txn;

impl Placer {
    /// The pods of its first choice that find no node when each is tried in turn, in the better of two orders.
    pub fn leftovers(&mut self, txn: &mut Txn, unit: &Unit) -> Vec<PodId> {
        let mut pods = unit.first_choice.to_vec();
        pods.sort_by_cached_key(|&pod| Reverse(txn.size(txn.need(pod))));
        let after_largest_first = self.leftovers_of(txn, &pods);
        pods.reverse();
        std::cmp::min_by_key(after_largest_first, self.leftovers_of(txn, &pods), Vec::len)
    }

    fn leftovers_of(&mut self, txn: &mut Txn, pods: &[PodId]) -> Vec<PodId> {
        let mut trial = txn.nested();
        let attempt = Attempt::default();
        let mut leftovers = Vec::new();
        for &pod in pods {
            if !self.place_pod(&mut trial, pod, &attempt) {
                leftovers.push(pod);
            }
        }
        leftovers
    }
}

/// Whether the first pod of a gang to find no node may leave room for some that come after it.
pub fn has_unlike_pods(txn: &Txn, unit: &Unit) -> bool {
    !unit.relies_on_others(txn) && !unit.may_have_topology(txn) && Members::of(txn, unit).kinds.len() > 1
}
