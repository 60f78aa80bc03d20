use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{PodState, PodView};
use berth_objects::names::JOB_NAME;
use foldhash::HashMap;

/// The name by which a user knows a pod's group: that of a Volcano Job, whose PodGroup also has the Job's UID in its.
pub fn job_of(view: &PodView<'_>) -> Option<GroupKey> {
    let group = view.group?;
    Some(match view.pod.labels.get(JOB_NAME) {
        Some(job) => GroupKey { key: Key::new(view.pod.key.namespace(), job), kind: group.kind },
        None => GroupKey { key: group.shown(), kind: group.kind },
    })
}

/// Berth's own pods as they were before a plan, which forgets those that it evicts.
#[derive(Default)]
pub struct Roster(HashMap<Key, Enrolled>);

pub struct Enrolled {
    pub job: GroupKey,
    pub queue: Name,
    /// Where it was running.
    pub node: Option<Name>,
}

impl Roster {
    pub fn of(engine: &Engine) -> Self {
        let enrol = |view: PodView<'_>| {
            let node = if let PodState::Placed(node) = view.state { Some(node.clone()) } else { None };
            let queue = view.queue.cloned().unwrap_or_default();
            Some((view.pod.key.clone(), Enrolled { job: job_of(&view)?, queue, node }))
        };
        Self(engine.pods().filter_map(enrol).collect())
    }

    pub fn get(&self, pod: &Key) -> Option<&Enrolled> {
        self.0.get(pod)
    }
}
