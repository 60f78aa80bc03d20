use axum::extract::State;
use berth_engine::model::{GroupKey, Key, Name};
use serde::Serialize;

use super::Timestamp;
use super::list::{Filter, accepts, text};
use crate::report::{Eviction, Text};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Reply, json};
use crate::web::source::Evicted;

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    eviction: &'a Eviction,
    queue: &'a Option<Name>,
    job: Option<Text<&'a GroupKey>>,
    time: Option<Timestamp>,
}

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&["queue", "node", "pod", "job"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let in_queue = filter.in_queue(cluster_view);
        let found = cluster_view.evictions.iter().filter(|Evicted { eviction, queue, job, .. }| {
            let for_pod = eviction.for_pod.as_ref().map_or("", Key::as_str);
            let texts = [eviction.pod.as_str(), for_pod, &eviction.node, text(queue), eviction.reason.as_str()];
            let for_job = || cluster_view.pod(eviction.for_pod.as_ref()?)?.job();
            let is_of_job = |wanted: &Name| job.iter().chain(&for_job()).any(|job| job.to_string() == wanted.as_str());
            filter.pod.as_deref().is_none_or(|wanted| wanted == eviction.pod.as_str() || wanted == for_pod)
                && filter.job.as_ref().is_none_or(is_of_job)
                && in_queue(queue.as_ref())
                && accepts(&filter.node, Some(&eviction.node))
                && filter.finds(texts, None)
        });
        json(filter.page(found, |Evicted { eviction, queue, job, at }| Row {
            eviction,
            queue,
            job: job.as_ref().map(Text),
            time: at.map(Timestamp),
        }))
    });
    reply.await
}
