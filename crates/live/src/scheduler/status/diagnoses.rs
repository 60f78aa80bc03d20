//! A full reason to wait can cost a pass over the nodes, or a whole gang's search. Like pods of a group share one, even
//! when cycles come between their writes.

use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Pod, SubGroupPath};
use berth_engine::report::{PodState, Wait};
use foldhash::HashMap;
use tokio::time::Instant;

/// How old the figures in a message may be when it is written.
const LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Diagnoses {
    /// The last of each group that found no room, with the pod that it was made for.
    by_group: HashMap<GroupKey, (Key, Wait)>,
    /// When they are all forgotten.
    expiry: Option<Instant>,
}

impl Diagnoses {
    /// As [`Engine::why`].
    pub fn why(&mut self, engine: &mut Engine, pod: &Key) -> Option<Wait> {
        if self.expiry.take_if(|expiry| *expiry <= Instant::now()).is_some() {
            self.by_group.clear();
        }
        if let Some(wait) = self.recall(engine, pod) {
            return Some(wait.clone());
        }
        let wait = engine.why(pod)?;
        if wait.reason().wants_nodes()
            && let Some(group) = engine.pod(pod).and_then(|view| view.group)
        {
            self.by_group.insert(group.clone(), (pod.clone(), wait.clone()));
            self.expiry.get_or_insert_with(|| Instant::now() + LIFETIME);
        }
        Some(wait)
    }

    fn recall(&self, engine: &Engine, pod: &Key) -> Option<&Wait> {
        let view = engine.pod(pod)?;
        let (other, wait) = self.by_group.get(view.group?)?;
        let has_that_reason = view.state == PodState::Waiting(Some(wait.reason()));
        let is_about_the_gang = matches!(wait, Wait::GangDoesNotFit { .. } | Wait::NoDomainFits(_))
            && engine.pod(other).is_some_and(|other| sub_groups(other.pod) == sub_groups(view.pod));
        // A pod that is asked about again may have changed, or be another of the same name.
        let is_alike = other != pod && engine.pod(other).is_some_and(|other| fit_alike(other.pod, view.pod));
        (has_that_reason && (is_about_the_gang || is_alike)).then_some(wait)
    }
}

/// Labels count, since other pods' anti-affinity selects by them.
fn fit_alike(one: &Pod, other: &Pod) -> bool {
    one.key.namespace() == other.key.namespace()
        && one.request == other.request
        && one.constraints == other.constraints
        && one.labels == other.labels
        && sub_groups(one) == sub_groups(other)
}

fn sub_groups(pod: &Pod) -> Option<&SubGroupPath> {
    pod.member.as_ref().map(|member| &member.sub_groups)
}
