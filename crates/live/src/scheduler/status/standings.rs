//! Tells a job where it stands by an event: on the owner of its Volcano PodGroup, or else on its first waiting pod.

use berth_engine::model::{GroupKey, GroupKind, Key};
use berth_objects::names::IN_LINE;
use foldhash::HashMap;

use crate::events::{Events, Subject};
use crate::{Standing, State};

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
    pub fn announce(&mut self, standings: Vec<Standing>, state: &State) {
        let (mut before, mut events) = (std::mem::take(&mut self.last_told), 0);
        for Standing { group, pod, message } in standings {
            let mut told = before.remove(&group);
            let is_news = told.as_ref() != Some(&message) && events < MOST_EVENTS_PER_ROUND;
            if is_news && let Some(subject) = subject(&group, pod.as_ref(), state) {
                self.events.normal(subject, IN_LINE, &message);
                events += 1;
                told = Some(message);
            }
            self.last_told.extend(told.map(|message| (group, message)));
        }
    }
}

fn subject(group: &GroupKey, pod: Option<&Key>, state: &State) -> Option<Subject> {
    // Volcano's PodGroup has a condition for it, and `berth explain` reads the others' from their pods.
    if group.kind == GroupKind::PodGroup {
        return Subject::job(group.key.namespace(), state.catalog.owner_of(group)?);
    }
    let view = state.engine.pod(pod?)?;
    Some(Subject::pod(&view.pod.key, &view.pod.uid))
}
