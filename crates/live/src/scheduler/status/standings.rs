//! Tells a job that has no PodGroup of Volcano's where it stands, by an event on its first waiting pod.

use berth_engine::Engine;
use berth_engine::model::GroupKey;
use berth_objects::names::IN_LINE;
use foldhash::HashMap;

use crate::Standing;
use crate::events::{Events, Subject};

/// The rest wait for the next round.
const MOST_EVENTS_PER_ROUND: usize = 50;

pub(super) struct Announcer {
    events: Events,
    last_told: HashMap<GroupKey, String>,
}

impl Announcer {
    pub fn new(events: Events) -> Self {
        Self { events, last_told: HashMap::default() }
    }

    /// `standings` has the most pressing first.
    pub fn announce(&mut self, standings: Vec<Standing>, engine: &Engine) {
        let (mut before, mut events) = (std::mem::take(&mut self.last_told), 0);
        for Standing { group, pod, message } in standings {
            let mut told = before.remove(&group);
            let is_news = told.as_ref() != Some(&message) && events < MOST_EVENTS_PER_ROUND;
            if let Some(view) = pod.filter(|_| is_news).and_then(|pod| engine.pod(&pod)) {
                self.events.normal(Subject::pod(&view.pod.key, &view.pod.uid), IN_LINE, &message);
                events += 1;
                told = Some(message);
            }
            self.last_told.extend(told.map(|message| (group, message)));
        }
    }
}
