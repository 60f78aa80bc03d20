use axum::extract::{RawQuery, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use berth_engine::model::{GroupOrder, Name, ROOT_QUEUE};
use berth_objects::catalog::QueueState;
use foldhash::HashMap;
use serde::Serialize;

use super::wire::Resource;
use super::{Answer, PARTITION, PathNames, answer};
use crate::web::cluster_view::{ClusterView, Queue};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    queuename: &'a Name,
    status: &'static str,
    partition: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'a Name>,
    is_leaf: bool,
    is_managed: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    child_names: &'a [&'a Name],
    #[serde(skip_serializing_if = "Resource::is_empty")]
    max_resource: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    guaranteed_resource: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    allocated_resource: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    pending_resource: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    abs_used_capacity: Resource,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_running_apps: Option<u32>,
    running_apps: u32,
    sorting_policy: &'static str,
    priority_offset: i32,
    is_priority_fence: bool,
    is_preemption_fence: bool,
}

impl<'a> Row<'a> {
    fn new(cluster_view: &ClusterView, queue: &'a Queue, child_names: &'a [&'a Name]) -> Self {
        let Queue { report, spec, queue_state, running_applications } = queue;
        let limit = if spec.name == ROOT_QUEUE { &cluster_view.capacity } else { &spec.limit };
        let by_share = |order: &GroupOrder| matches!(order, GroupOrder::GuaranteeShare | GroupOrder::DominantShare);
        Self {
            queuename: &spec.name,
            status: match queue_state {
                Some(QueueState::Draining) => "Draining",
                _ if spec.closed => "Stopped",
                _ => "Active",
            },
            partition: PARTITION,
            parent: report.parent.as_ref(),
            is_leaf: report.leaf,
            is_managed: *queue_state != Some(QueueState::Dynamic),
            child_names,
            max_resource: Resource::of(limit),
            guaranteed_resource: Resource::of(&spec.guarantee),
            allocated_resource: Resource::of(&report.used.0),
            pending_resource: Resource::of(&report.waiting.0),
            abs_used_capacity: Resource::percent(&report.used.0, limit),
            max_running_apps: spec.max_applications,
            running_apps: *running_applications,
            sorting_policy: if !report.leaf || spec.group_order.iter().any(by_share) { "fair" } else { "fifo" },
            priority_offset: spec.priority,
            is_priority_fence: spec.priority_fence,
            is_preemption_fence: spec.reclaim_fence,
        }
    }
}

pub async fn tree(State(dashboard): State<Dashboard>, _: PathNames) -> Answer {
    answer(&dashboard, |cluster_view| nest(cluster_view, ROOT_QUEUE, true)).await
}

pub async fn one(State(dashboard): State<Dashboard>, names: PathNames, RawQuery(query): RawQuery) -> Answer {
    let whole = query.is_some_and(|query| query.split('&').any(|pair| pair.split('=').next() == Some("subtree")));
    answer(&dashboard, move |cluster_view| nest(cluster_view, &names.queue.unwrap_or_default(), whole)).await
}

/// Writes the nesting by hand: users choose how deep a tree is, and a serialiser would recurse as deeply.
fn nest(cluster_view: &ClusterView, top: &str, whole: bool) -> Reply {
    let subtree = cluster_view.subtree(top);
    let mut children: HashMap<&Name, Vec<&Name>> = HashMap::default();
    for queue in subtree {
        if let Some(parent) = &queue.report.parent {
            children.entry(parent).or_default().push(&queue.spec.name);
        }
    }
    let top = subtree.first().ok_or_else(|| ApiError::not_found("Queue not found"))?.report.depth;
    let mut queues = subtree.iter().take(if whole { usize::MAX } else { 1 }).peekable();
    let mut text = String::new();
    while let Some(queue) = queues.next() {
        let row = Row::new(cluster_view, queue, children.get(&queue.spec.name).map_or(&[], Vec::as_slice));
        text += &serde_json::to_string(&row).map_err(|error| ApiError::unavailable(error.to_string()))?;
        let next_depth = queues.peek().map_or(top, |next| next.report.depth);
        if next_depth > queue.report.depth {
            text.pop();
            text += r#","children":["#;
        } else {
            text += &"]}".repeat(queue.report.depth - next_depth);
            if queues.peek().is_some() {
                text.push(',');
            }
        }
    }
    Ok(([(CONTENT_TYPE, "application/json")], text).into_response())
}
