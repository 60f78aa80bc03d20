use std::collections::VecDeque;
use std::sync::Arc;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Key, Name, Time};
use berth_engine::report::{Eviction, Forecast};
use berth_objects::catalog::Catalog;
use tokio::sync::{mpsc, oneshot};

use crate::metrics::UsageMeter;

/// What the scheduler's thread knows, between two cycles.
pub struct State {
    /// Lent for `why` and `explain`. Only the scheduler applies changes and decides.
    pub engine: Engine,
    pub catalog: Catalog,
    pub role: Role,
    /// If a watch is behind, the last time at which all were known to be current.
    pub stale_since: Option<Time>,
    /// The latest evictions of this process, oldest first.
    pub evictions: VecDeque<RecentEviction>,
    /// The latest, which may not know the newest work.
    pub forecast: Option<Arc<Forecast>>,
    /// Set this to have every waiting job told where it stands.
    pub new_standings: Option<Vec<Standing>>,
    pub(crate) usage_meter: UsageMeter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The first lists are not complete, so the engine has no pods or queues yet.
    Starting,
    /// Another instance leads. This one decides nothing, so it has no reasons or shares.
    Standby,
    Leader,
    Shadow,
}

#[derive(Clone, Debug)]
pub struct RecentEviction {
    pub at: Time,
    pub eviction: Eviction,
    /// The victim's.
    pub queue: Option<Name>,
    pub job: Option<GroupKey>,
}

/// A waiting job's place in line and its estimated start, in a sentence that names nothing of other tenants'.
pub struct Standing {
    pub group: GroupKey,
    /// The first of its pods that wait.
    pub pod: Option<Key>,
    pub message: String,
}

pub(crate) type Question = Box<dyn FnOnce(&mut State) + Send>;

/// A way to look at the running scheduler from any task. Cheap to clone.
#[derive(Clone)]
pub struct Handle(mpsc::Sender<Question>);

impl Handle {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Question>) {
        let (sender, receiver) = mpsc::channel(64);
        (Self(sender), receiver)
    }

    /// Runs a closure on the scheduler's thread, which waits for it: copy out what is needed, and format it later.
    ///
    /// `None` if the scheduler has stopped.
    pub async fn ask<T: Send + 'static>(&self, question: impl FnOnce(&mut State) -> T + Send + 'static) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        let question = move |state: &mut State| {
            if !reply.is_closed() {
                let _ = reply.send(question(state));
            }
        };
        self.0.send(Box::new(question)).await.ok()?;
        answer.await.ok()
    }
}
