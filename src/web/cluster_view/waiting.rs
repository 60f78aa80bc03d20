use berth_engine::model::{GroupKey, Key, Name, Resources, Time};
use berth_engine::report::{GroupView, PodCounts, Reason, Wait};
use foldhash::HashMap;

use super::{Pod, State};

/// The pods of one job that wait for one reason, or a job that gets no pods until it is admitted.
pub struct Waiting {
    pub job: GroupKey,
    pub queue: Option<Name>,
    /// From 1, in the order in which its queue would serve it.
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

impl Waiting {
    pub(super) fn for_admission(view: GroupView<'_>) -> Option<Self> {
        let declared = view.declared.filter(|_| !view.admitted && view.counts == PodCounts::default())?;
        let refusal = view.refusal?;
        Some(Self {
            job: view.key.clone(),
            queue: view.queue.cloned(),
            place: None,
            reason: Some(refusal.reason()),
            pods: 0,
            pod: None,
            refusal: Some(refusal),
            request: declared.min_resources.clone(),
            since: declared.created,
        })
    }
}

/// Adds the pods that wait, and puts everything in order.
pub(super) fn line_up(waiting: &mut Vec<Waiting>, pods: &[Pod], lines: &[Vec<GroupKey>]) {
    let places: HashMap<&GroupKey, usize> = lines.iter().flat_map(|line| line.iter().zip(1..)).collect();
    let mut rows = HashMap::default();
    for pod in pods.iter().filter(|pod| pod.state == State::Waiting) {
        let Some(group) = &pod.group else { continue };
        let row = rows.entry((group, pod.reason)).or_insert_with(|| Waiting {
            job: pod.job().unwrap_or_else(|| group.clone()),
            queue: pod.queue.clone(),
            place: places.get(group).copied(),
            reason: pod.reason,
            pods: 0,
            pod: Some(pod.spec.key.clone()),
            refusal: None,
            request: Resources::default(),
            since: pod.spec.created,
        });
        row.pods += 1;
        row.request.add(&pod.spec.request.amounts, 1);
        row.since = row.since.min(pod.spec.created);
    }
    waiting.extend(rows.into_values());
    waiting.sort_by_cached_key(|row| (row.place.unwrap_or(usize::MAX), row.since, row.job.clone(), row.pod.clone()));
}
