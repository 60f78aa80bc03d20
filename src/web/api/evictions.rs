use axum::extract::State;
use berth_engine::model::{Key, Name};
use serde::Serialize;

use super::Stamp;
use super::list::{Filter, accepts, text};
use crate::report::Eviction;
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Reply, json};
use crate::web::source::Evicted;

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    eviction: &'a Eviction,
    queue: &'a Option<Name>,
    time: Option<Stamp>,
}

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&["queue", "node"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let in_queue = filter.in_queue(cluster_view);
        let found = cluster_view.evictions.iter().filter(|Evicted { eviction, queue, .. }| {
            let for_pod = eviction.for_pod.as_ref().map_or("", Key::as_str);
            let texts = [eviction.pod.as_str(), for_pod, &eviction.node, text(queue), eviction.reason.as_str()];
            in_queue(queue.as_ref()) && accepts(&filter.node, Some(&eviction.node)) && filter.finds(texts, None)
        });
        json(filter.page(found, |Evicted { eviction, queue, at }| Row { eviction, queue, time: at.map(Stamp) }))
    });
    reply.await
}
