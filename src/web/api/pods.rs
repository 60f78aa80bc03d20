use axum::extract::rejection::PathRejection;
use axum::extract::{self, Path};
use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::Reason;
use serde::Serialize;
use serde_json::{Map, Value};

use super::list::{Filter, Page, accepts, text};
use super::{LabelMap, Timestamp};
use crate::report::{Amounts, Explanation, Fit, NodeVerdict, PodDevice, Text};
use crate::web::cluster_view::{Pod, State};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply, json};

type PodPath = Result<Path<(String, String)>, PathRejection>;
type Shared = extract::State<Dashboard>;

#[derive(Serialize)]
struct Row<'a> {
    pod: &'a str,
    state: State,
    node: &'a Option<Name>,
    reason: Option<&'static str>,
    job: Option<Text<GroupKey>>,
    queue: &'a Option<Name>,
    priority: Option<i32>,
    placeholder: bool,
    request: Amounts,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    devices: &'a [PodDevice],
    created: Timestamp,
    labels: LabelMap<'a>,
}

impl<'a> Row<'a> {
    fn new(pod: &'a Pod) -> Self {
        Self {
            pod: pod.spec.key.as_str(),
            state: pod.state,
            node: &pod.node,
            reason: pod.reason.map(Reason::as_str),
            job: pod.job().map(Text),
            queue: &pod.queue,
            priority: pod.spec.member.as_ref().map(|member| member.priority),
            placeholder: pod.is_placeholder(),
            request: Amounts(pod.spec.request.amounts.clone()),
            devices: &pod.devices,
            created: Timestamp(pod.spec.created),
            labels: LabelMap(&pod.spec.labels, None),
        }
    }
}

pub async fn list(dashboard: Shared, filter: Filter) -> Reply {
    filter.allow(&["queue", "state", "node", "job"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let in_queue = filter.in_queue(cluster_view);
        let found = cluster_view.pods.iter().filter(|pod| {
            let group = pod.group.as_ref().map_or("", |group| group.key.as_str());
            filter.state.is_none_or(|state| state == pod.state)
                && accepts(&filter.node, pod.node.as_deref())
                && in_queue(pod.queue.as_ref())
                && filter
                    .finds([pod.spec.key.as_str(), group, text(&pod.queue), text(&pod.node)], Some(&pod.spec.labels))
                && filter.job.as_ref().is_none_or(|wanted| is_in_job(pod, wanted))
        });
        json(filter.page(found, Row::new))
    });
    reply.await
}

/// A Volcano Job goes by its own name, and in a node's `heldFor` by that of its PodGroup.
fn is_in_job(pod: &Pod, name: &str) -> bool {
    pod.job().iter().chain(&pod.group).any(|job| job.to_string() == name)
}

pub async fn get(dashboard: Shared, path: PodPath) -> Reply {
    let (key, cached_view) = (key(path)?, dashboard.cached_view().await?);
    json(Row::new(
        cached_view.cluster_view.pod(&key).ok_or_else(|| ApiError::not_found(format!("there is no pod {key}")))?,
    ))
}

/// As `berth explain -o json` prints it, but for the order of `nodes`, which are paged.
pub async fn explain(dashboard: Shared, path: PodPath, filter: Filter) -> Reply {
    filter.allow(&[])?;
    let explanation = dashboard.explain(key(path)?).await?;
    dashboard.work(move || json(explanation.page(&filter))).await?
}

/// An explanation that is ready to be paged.
pub struct Explained {
    /// Its fields but for `nodes`.
    pub head: Map<String, Value>,
    /// The best first. Those that refuse follow, by their number of reasons.
    nodes: Vec<NodeVerdict>,
}

#[derive(Serialize)]
struct ExplanationPage<'a> {
    #[serde(flatten)]
    head: &'a Map<String, Value>,
    nodes: Vec<&'a NodeVerdict>,
    feasible: usize,
    total: usize,
    next: Option<usize>,
}

impl Explained {
    pub fn new(mut explanation: Explanation) -> Self {
        let mut nodes = std::mem::take(&mut explanation.nodes);
        let score = |node: &NodeVerdict| match &node.fit {
            Fit::Scored { .. } if explanation.best.as_ref() == Some(&node.name) => f64::INFINITY,
            Fit::Scored { total, .. } => total.0,
            Fit::Refused { reasons } => -(reasons.len() as f64),
        };
        nodes.sort_by(|a, b| b.feasible.cmp(&a.feasible).then(score(b).total_cmp(&score(a))));
        let mut head: Map<String, Value> =
            serde_json::to_value(explanation).and_then(serde_json::from_value).unwrap_or_default();
        head.remove("nodes");
        Self { head, nodes }
    }

    fn page(&self, filter: &Filter) -> ExplanationPage<'_> {
        let found = self.nodes.iter().filter(|node| filter.finds([node.name.as_str()], None));
        let feasible = found.clone().take_while(|node| node.feasible).count();
        let Page { items, total, next } = filter.page(found, |node| node);
        ExplanationPage { head: &self.head, nodes: items, feasible, total, next }
    }
}

fn key(path: PodPath) -> Result<Key, ApiError> {
    let Path((namespace, name)) = path?;
    Ok(Key::new(&namespace, &name))
}
