use berth_engine::model::{GroupKey, Key, Name, Resources, Time};
use berth_engine::report::{Reason, Wait};
use foldhash::{HashMap, HashSet};

use super::{Pod, State};
use crate::report::{EmptyGroup, as_job};

/// The pods of one job that wait for one reason, or a job that gets no pods until it is admitted.
pub struct Waiting {
    pub job: GroupKey,
    pub queue: Option<Name>,
    /// From 1, in the order in which its queue would serve it. A job that could never start has none.
    pub place: Option<usize>,
    /// `None` until a cycle has tried it.
    pub reason: Option<Reason>,
    pub pods: usize,
    /// The first by name. Its message stands for the others'.
    pub pod: Option<Key>,
    /// For a job with no pods.
    pub refusal: Option<Wait>,
    pub request: Resources,
    pub since: Time,
}

/// What is known of the waiting work, apart from its pods.
pub(super) struct Backlog<'a> {
    pub places: &'a HashMap<GroupKey, usize>,
    pub empty_groups: &'a [EmptyGroup],
    pub stood_in_for: &'a HashSet<Key>,
}

impl Backlog<'_> {
    /// By place, and then by age. `pods` are by name.
    pub fn rows(&self, pods: &[Pod]) -> Vec<Waiting> {
        let waiting = || pods.iter().filter(|pod| pod.state == State::Waiting);
        // An application that waits for its placeholders waits for their reason.
        let placeholders = || waiting().filter(|pod| pod.is_placeholder());
        let reasons: HashMap<_, _> =
            placeholders().filter_map(|pod| Some((as_job(pod.group.as_ref()?), pod.reason))).collect();
        let mut rows = HashMap::default();
        // The real pods come first, so that one of them speaks for its application.
        for pod in waiting().filter(|pod| !pod.is_placeholder()).chain(placeholders()) {
            let Some(group) = pod.group.as_ref().map(as_job) else { continue };
            let reason = reasons.get(&group).copied().unwrap_or(pod.reason);
            let row = rows.entry((group, reason)).or_insert_with_key(|(group, _)| Waiting {
                job: as_job(pod.job().as_ref().unwrap_or(group)),
                queue: pod.queue.clone(),
                place: self.places.get(group).copied(),
                reason,
                pods: 0,
                pod: Some(pod.spec.key.clone()),
                refusal: None,
                request: Resources::default(),
                since: pod.spec.created,
            });
            row.since = row.since.min(pod.spec.created);
            if !self.stood_in_for.contains(&pod.spec.key) {
                row.pods += 1;
                row.request.add(&pod.spec.request.amounts, 1);
            }
        }
        let without_pods = self.empty_groups.iter().filter_map(|group| self.row_of(group));
        let mut rows = Vec::from_iter(rows.into_values().chain(without_pods));
        rows.sort_by_cached_key(|row| (row.place.unwrap_or(usize::MAX), row.since, row.job.clone(), row.pod.clone()));
        rows
    }

    fn row_of(&self, group: &EmptyGroup) -> Option<Waiting> {
        let cause = group.cause.as_ref()?;
        Some(Waiting {
            job: group.job.0.clone(),
            queue: group.queue.clone(),
            place: self.places.get(&group.group.0).copied(),
            reason: Some(cause.reason),
            pods: 0,
            pod: None,
            refusal: Some(cause.message.0.clone()),
            request: group.min_resources.0.clone(),
            since: group.created,
        })
    }
}
