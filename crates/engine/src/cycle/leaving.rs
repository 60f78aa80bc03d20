//! Terminating pods, which hold their room against a bind but are room on its way for a pod that may evict.
//!
//! Preemptors come in runs, and lifting every terminating pod for each would cost the square of the run. So after an
//! eviction they stay aside, until a unit might be bound or the allocation ends.

use std::time::Duration;

use foldhash::HashMap;

use super::{Placement, Unit};
use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::NodeId;
use crate::cluster::PodStatus;
use crate::model::Time;

/// How long after its grace period a terminating pod still counts as room on its way.
pub const OVERSTAY: Duration = Duration::from_mins(1);

impl Engine {
    /// In a trial, takes away the terminating pods that can be expected to go.
    pub(crate) fn lift_leaving(&mut self) {
        self.lift(&self.expected_to_leave());
    }

    fn expected_to_leave(&self) -> Vec<Placement> {
        let pods = &self.cluster.pods;
        let expected =
            pods.leaving.iter().filter(|&&pod| self.options.skip_delays || pods[pod].until + OVERSTAY > self.now);
        expected.filter_map(|&pod| Some((pod, pods[pod].status.node()?))).collect()
    }

    pub(super) fn set_leaving_aside(&mut self) {
        let mut placements = self.expected_to_leave();
        // A node that has gone is kept only while it has residents.
        placements.retain(|&(_, node)| self.cluster.nodes[node].present);
        self.lift(&placements);
        self.nominations.aside.extend(placements);
    }

    pub(super) fn bring_back_leaving(&mut self) {
        for (pod, node) in std::mem::take(&mut self.nominations.aside) {
            self.cluster.set_status(pod, PodStatus::Terminating(node));
        }
        self.cluster.commit();
    }

    /// False if the unit surely cannot be bound now. Otherwise the terminating pods are back in place.
    pub(super) fn may_fit_now(&mut self, unit: &Unit) -> bool {
        if self.nominations.aside.is_empty() {
            return true;
        }
        let mark = self.cluster.mark();
        let fits_without_them = unit.relies_on_others(&self.cluster) || self.place(unit).is_some();
        self.cluster.roll_back(mark);
        let may_fit = fits_without_them && self.has_room_beside_leaving(unit);
        if may_fit {
            self.bring_back_leaving();
        }
        may_fit
    }

    /// Whether some node would have room for a lone pod with its terminating pods back. A gang is not judged.
    fn has_room_beside_leaving(&self, unit: &Unit) -> bool {
        if unit.is_gang {
            return true;
        }
        let cluster = &self.cluster;
        let roomy = cluster.nodes.present().filter(|(_, node)| node.has_room(&unit.need));
        let mut needs: HashMap<NodeId, Amounts> = roomy.map(|(id, _)| (id, unit.need.clone())).collect();
        for (pod, node) in &self.nominations.aside {
            needs.get_mut(node).into_iter().for_each(|need| need.add_all(cluster.need(*pod)));
        }
        needs.iter().any(|(&node, need)| {
            unit.need.iter().all(|(resource, _)| need.get(resource) <= cluster.nodes[node].free(resource))
        })
    }

    /// When each terminating pod of a node is due to be gone.
    pub(super) fn due_on(&self, node: NodeId) -> impl Iterator<Item = Time> {
        let pods = &self.cluster.pods;
        let here = self.cluster.nodes[node]
            .residents
            .iter()
            .map(|resident| resident.pod)
            .filter(|pod| pods.leaving.contains(pod));
        let aside = self.nominations.aside.iter().filter(move |seat| seat.1 == node).map(|seat| seat.0);
        here.chain(aside).map(|pod| pods[pod].until)
    }
}
