use std::sync::Arc;

use axum::extract::State;
use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{Reason, Wait};
use serde::Serialize;

use super::Timestamp;
use super::list::{Filter, Page, accepts, text};
use crate::report::{Amounts, Text};
use crate::web::cluster_view::{ClusterView, Waiting};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply, json};

#[derive(Serialize)]
struct Row {
    job: Text<GroupKey>,
    queue: Option<Name>,
    place: Option<usize>,
    pods: usize,
    pod: Option<Text<Key>>,
    reason: Option<&'static str>,
    message: Option<Text<Wait>>,
    request: Amounts,
    since: Timestamp,
}

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&["queue", "reason"])?;
    let reasons = Reason::ALL.map(Reason::as_str);
    if filter.reason.as_deref().is_some_and(|reason| !reasons.contains(&reason)) {
        return Err(ApiError::bad_request(format!("reason: expected one of {}", reasons.join(", "))));
    }
    let cached_view = dashboard.cached_view().await?;
    let shared = Arc::clone(&cached_view);
    let mut page = dashboard.work(move || select(&shared.cluster_view, &filter)).await?;

    // A message can cost a pass over the nodes, so only the rows of this page get one.
    let pods = page.items.iter().filter_map(|row| Some(row.pod.as_ref()?.0.clone())).collect();
    let mut waits = dashboard.waits(&cached_view, pods).await?;
    for row in &mut page.items {
        if let Some(Text(pod)) = &row.pod {
            row.message = waits.remove(pod).map(Text);
        }
    }
    dashboard.work(|| json(page)).await?
}

fn select(cluster_view: &ClusterView, filter: &Filter) -> Page<Row> {
    let in_queue = filter.in_queue(cluster_view);
    let found = cluster_view.waiting.iter().filter(|row| {
        let texts = [row.job.key.as_str(), text(&row.queue), row.pod.as_ref().map_or("", Key::as_str)];
        in_queue(row.queue.as_ref())
            && accepts(&filter.reason, row.reason.map(Reason::as_str))
            && filter.finds(texts, None)
    });
    filter.page(found, |row: &Waiting| Row {
        job: Text(row.job.clone()),
        queue: row.queue.clone(),
        place: row.place,
        pods: row.pods,
        pod: row.pod.clone().map(Text),
        reason: row.reason.map(Reason::as_str),
        message: row.refusal.clone().map(Text),
        request: Amounts(row.request.clone()),
        since: Timestamp(row.since),
    })
}
