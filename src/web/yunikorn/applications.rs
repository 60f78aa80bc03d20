use std::collections::BTreeMap;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use berth_engine::model::Name;
use serde::{Deserialize, Serialize};

use super::wire::{Allocation, Resource, application_id, nanoseconds};
use super::{Answer, PARTITION, PathNames, answer};
use crate::web::cluster_view::{self, ClusterView, Pod};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, json};

const ACTIVE_STATES: [&str; 6] = ["new", "accepted", "running", "completing", "failing", "resuming"];

/// The unfinished pods of one application.
pub struct Application<'a> {
    pub id: Name,
    pub record: Option<&'a cluster_view::Application>,
    pub pods: Vec<&'a Pod>,
}

/// By id.
pub fn gather(cluster_view: &ClusterView) -> impl Iterator<Item = Application<'_>> {
    let mut pods: BTreeMap<Name, Vec<&Pod>> = BTreeMap::new();
    for pod in cluster_view.pods.iter().filter(|pod| pod.state != cluster_view::State::Ended) {
        if let Some(id) = application_id(pod) {
            pods.entry(id).or_default().push(pod);
        }
    }
    pods.into_iter().map(|(id, pods)| Application { record: cluster_view.applications.get(&id), id, pods })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "applicationID")]
    id: Name,
    queue_name: &'a str,
    partition: &'static str,
    application_state: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    user: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    groups: &'a [Name],
    submission_time: i64,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    used_resource: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    pending_resource: Resource,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requests: Vec<Allocation<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allocations: Vec<Allocation<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_message: Option<&'a Name>,
}

impl<'a> Application<'a> {
    pub fn rejection(&self) -> Option<&'a Name> {
        self.record?.rejection.as_ref()
    }

    pub fn state(&self) -> &'static str {
        match self.rejection() {
            Some(_) => "Rejected",
            None if self.pods.iter().any(|pod| pod.node.is_some() && !pod.is_placeholder()) => "Running",
            None => "Accepted",
        }
    }

    /// Empty if no queue took it.
    pub fn queue(&self) -> &'a str {
        let queue = self.pods.iter().find_map(|pod| pod.queue.as_deref());
        queue.filter(|_| self.rejection().is_none()).unwrap_or_default()
    }

    fn row(self) -> Row<'a> {
        let (placed, waiting): (Vec<&Pod>, Vec<&Pod>) = self.pods.iter().partition(|pod| pod.node.is_some());
        let created = self.record.map(|record| record.created).or(self.pods.iter().map(|pod| pod.spec.created).min());
        Row {
            queue_name: self.queue(),
            partition: PARTITION,
            application_state: self.state(),
            user: self.record.map_or("", |record| &record.user),
            groups: self.record.map_or(&[], |record| &record.groups),
            submission_time: nanoseconds(created.unwrap_or_default()),
            used_resource: Resource::sum(placed.iter().filter(|pod| !pod.is_placeholder())),
            pending_resource: Resource::sum(waiting.iter()),
            requests: Allocation::all(&waiting),
            allocations: Allocation::all(&placed),
            rejected_message: self.rejection(),
            id: self.id,
        }
    }
}

#[derive(Deserialize)]
pub struct StatusFilter {
    status: Option<String>,
}

pub async fn list(
    dashboard: State<Dashboard>,
    names: PathNames,
    query: Result<Query<StatusFilter>, QueryRejection>,
) -> Answer {
    let status = query.map_err(ApiError::from)?.0.status.map(|status| status.to_lowercase());
    let state = names.state.as_deref().unwrap_or("active").to_lowercase();
    let states: Vec<&str> = match (state.as_str(), &names.queue) {
        ("active", _) => {
            ACTIVE_STATES.into_iter().filter(|each| status.as_ref().is_none_or(|only| only == each)).collect()
        }
        ("rejected", None) => vec!["rejected"],
        ("completed", None) => vec!["completed"],
        _ => {
            return Err(
                ApiError::bad_request("the state must be active, or for a partition rejected or completed").into()
            );
        }
    };
    if states.is_empty() {
        return Err(ApiError::bad_request(format!("status: expected one of {}", ACTIVE_STATES.join(", "))).into());
    }
    let reply = answer(&dashboard, move |cluster_view| {
        let is_wanted = |found: &Application<'_>| states.iter().any(|state| state.eq_ignore_ascii_case(found.state()));
        json(
            in_queue(cluster_view, names.queue.as_deref())?.filter(is_wanted).map(Application::row).collect::<Vec<_>>(),
        )
    });
    reply.await
}

pub async fn one(State(dashboard): State<Dashboard>, names: PathNames) -> Answer {
    let reply = answer(&dashboard, move |cluster_view| {
        let id = names.application.unwrap_or_default();
        let found = in_queue(cluster_view, names.queue.as_deref())?.find(|application| application.id == id);
        json(found.ok_or_else(|| ApiError::not_found("Application not found"))?.row())
    });
    reply.await
}

fn in_queue<'a>(
    cluster_view: &'a ClusterView,
    queue: Option<&str>,
) -> Result<impl Iterator<Item = Application<'a>>, ApiError> {
    if queue.is_some_and(|queue| cluster_view.subtree(queue).is_empty()) {
        return Err(ApiError::not_found("Queue not found"));
    }
    Ok(gather(cluster_view).filter(move |application| queue.is_none_or(|queue| application.queue() == queue)))
}
