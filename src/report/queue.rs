use berth_engine::Engine;
use berth_engine::model::{Name, PODS, ROOT_QUEUE, Resources};
use berth_engine::report::QueueView;
use foldhash::HashMap;
use serde::Serialize;

use super::{Amounts, EmptyGroup, stood_in_for};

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
    /// Every queue, depth first. What these groups need counts as waiting, and a pod and its placeholder count once.
    pub fn tree<'a>(engine: &Engine, pending: impl IntoIterator<Item = &'a EmptyGroup>) -> Vec<Self> {
        let mut queues: Vec<_> = engine.queues().into_iter().map(Self::from).collect();
        let positions: HashMap<Name, usize> = queues.iter().map(|queue| queue.name.clone()).zip(0..).collect();
        let mut add_waiting = |leaf: Option<&Name>, amounts: &Resources, times: i64| {
            let mut next = leaf.and_then(|name| positions.get(name));
            while let Some(&at) = next {
                queues[at].waiting.0.add(amounts, times);
                // A parent comes first, except in a loop of queues.
                next = queues[at].parent.as_ref().and_then(|name| positions.get(name)).filter(|&&parent| parent < at);
            }
        };
        pending.into_iter().for_each(|group| add_waiting(group.queue.as_ref(), &group.min_resources.0, 1));
        for view in stood_in_for(engine).iter().filter_map(|pod| engine.pod(pod)) {
            add_waiting(view.queue, &view.pod.request.amounts, -1);
            add_waiting(view.queue, &Resources::from_iter([(PODS, 1)]), -1);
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
