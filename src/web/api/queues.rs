use axum::extract::State;

use super::list::Filter;
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Reply, json};

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&["queue"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let in_queue = filter.in_queue(cluster_view);
        let queues = cluster_view.queues.iter().map(|queue| &queue.report);
        let found = queues.filter(|queue| in_queue(Some(&queue.name)) && filter.finds([queue.name.as_str()], None));
        json(filter.page(found, |queue| queue))
    });
    reply.await
}
