use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{PodState, PodView};
pub use berth_objects::catalog::shown_job as job_of;
use foldhash::HashMap;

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
