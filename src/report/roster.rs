use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{PodState, PodView};
pub use berth_objects::catalog::shown_job;
use foldhash::HashMap;

/// Berth's own pods as they were before a plan, which forgets those that it evicts.
#[derive(Default)]
pub struct Roster(HashMap<Key, RosterEntry>);

pub struct RosterEntry {
    pub job: GroupKey,
    pub queue: Name,
    /// Where it was running.
    pub node: Option<Name>,
}

impl Roster {
    pub fn of(engine: &Engine) -> Self {
        let entry_of = |view: PodView<'_>| {
            let node = if let PodState::Placed(node) = view.state { Some(node.clone()) } else { None };
            let queue = view.queue.cloned().unwrap_or_default();
            Some((view.pod.key.clone(), RosterEntry { job: shown_job(&view)?, queue, node }))
        };
        Self(engine.pods().filter_map(entry_of).collect())
    }

    pub fn get(&self, pod: &Key) -> Option<&RosterEntry> {
        self.0.get(pod)
    }
}
