//! Warns of PodGroups that no scheduler admits. Their operator makes no pods, so no pod can say why nothing happens.

use std::time::Duration;

use berth_engine::model::{Key, Name};
use berth_objects::catalog::Catalog;
use foldhash::HashMap;
use tokio::time::Instant;

use super::backlog::{Allowance, Backlog, Urgency};
use crate::api::Resource;
use crate::events::Subject;
use crate::scheduler::SchedulerContext;

/// Volcano, if it runs beside Berth, looks at every group once a second.
const GRACE: Duration = Duration::from_secs(5);
const ADVICE: &str = "this PodGroup has no pods and no scheduler has admitted it, so an operator that waits for \
    admission will never make them. Berth admits such groups only with --admit-empty-pod-groups or \
    --scheduler-name volcano; pass one of them, unless Volcano runs too";

pub(super) struct Unattended {
    context: SchedulerContext,
    backlog: Backlog,
    /// The UID of each PodGroup, so that one is looked at once, and again only if it is made anew.
    uids: HashMap<Key, Name>,
}

impl Unattended {
    pub fn new(context: SchedulerContext) -> Self {
        Self { backlog: Backlog::new(context.client.clone(), GRACE, 1), context, uids: HashMap::default() }
    }

    pub fn start(&mut self) {
        self.backlog.start();
        for key in self.uids.keys() {
            self.backlog.mark(key.clone(), Urgency::First);
        }
    }

    pub fn observe(&mut self, key: &Key, uid: &Name) {
        if self.uids.insert(key.clone(), uid.clone()).as_ref() != Some(uid) {
            self.backlog.mark(key.clone(), Urgency::First);
        }
    }

    pub fn forget(&mut self, key: &Key) {
        self.uids.remove(key);
    }

    pub fn next_due(&self, gives_way: bool) -> Option<Instant> {
        self.backlog.next_due(gives_way)
    }

    pub fn warn(&mut self, catalog: &Catalog, allowance: Allowance) {
        let round = self.backlog.begin_round(allowance);
        while let Some((key, _)) = self.backlog.next(&round) {
            if let Some(uid) = self.uids.get(&key)
                && catalog.is_unattended(&key)
            {
                tracing::warn!(pod_group = %key, "{ADVICE}");
                let subject = Subject::new(&Resource::POD_GROUPS, key, uid.clone());
                self.context.events.warning(subject, "NotAdmitted", ADVICE);
            }
        }
    }
}
