use berth_engine::Engine;
use berth_engine::model::{Name, ROOT_QUEUE};
use berth_engine::report::QueueView;
use foldhash::HashMap;
use serde::Serialize;

use super::{Amounts, EmptyGroup};

/// A queue with its accounts, which include the queues below it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Queue {
    pub name: Name,
    /// `None` for the root.
    pub parent: Option<Name>,
    pub depth: usize,
    pub leaf: bool,
    pub closed: bool,
    pub guarantee: Amounts,
    pub share: Amounts,
    pub limit: Amounts,
    pub used: Amounts,
    pub waiting: Amounts,
}

impl Queue {
    /// Every queue, depth first. What these groups need counts as waiting.
    pub fn tree<'a>(engine: &Engine, pending: impl IntoIterator<Item = &'a EmptyGroup>) -> Vec<Self> {
        let mut queues: Vec<_> = engine.queues().into_iter().map(Self::from).collect();
        let positions: HashMap<Name, usize> = queues.iter().map(|queue| queue.name.clone()).zip(0..).collect();
        for group in pending {
            let mut next = group.queue.as_ref().and_then(|name| positions.get(name));
            while let Some(&at) = next {
                queues[at].waiting.0.add(&group.min_resources.0, 1);
                // A parent comes first, except in a loop of queues.
                next = queues[at].parent.as_ref().and_then(|name| positions.get(name)).filter(|&&parent| parent < at);
            }
        }
        queues
    }
}

impl From<QueueView<'_>> for Queue {
    fn from(view: QueueView<'_>) -> Self {
        let queue = view.queue;
        Self {
            name: queue.name.clone(),
            parent: (queue.name != ROOT_QUEUE).then(|| queue.parent.clone()),
            depth: view.depth,
            leaf: view.is_leaf,
            closed: queue.closed,
            guarantee: Amounts(queue.guarantee.clone()),
            share: Amounts(view.share),
            limit: Amounts(queue.limit.clone()),
            used: Amounts(view.used),
            waiting: Amounts(view.waiting),
        }
    }
}
