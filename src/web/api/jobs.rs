use std::cmp::Reverse;

use axum::extract::rejection::PathRejection;
use axum::extract::{self, Path};
use berth_engine::model::Name;
use berth_engine::report::Reason;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Timestamp;
use super::list::{Filter, text};
use crate::report::Amounts;
use crate::web::cluster_view::{Job, PodsByState, State};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply, json};

type Shared = extract::State<Dashboard>;

#[derive(Serialize)]
struct Row<'a> {
    job: &'a str,
    state: &'static str,
    queue: &'a Option<Name>,
    place: Option<usize>,
    reason: Option<&'static str>,
    pods: PodsByState,
    used: Amounts,
    waiting: Amounts,
    created: Timestamp,
}

#[derive(Serialize)]
struct WithExplanation<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    explanation: Option<Map<String, Value>>,
}

impl<'a> Row<'a> {
    fn new(job: &'a Job) -> Self {
        Self {
            job: &job.name,
            state: state_of(job),
            queue: &job.queue,
            place: job.place,
            reason: job.reason.map(Reason::as_str),
            pods: job.pods,
            used: Amounts(job.used.clone()),
            waiting: Amounts(job.waiting.clone()),
            created: Timestamp(job.created),
        }
    }
}

fn state_of(job: &Job) -> &'static str {
    if job.is_waiting {
        "Waiting"
    } else if job.pods.placed == 0 && job.pods.leaving > 0 {
        "Leaving"
    } else if job.is(State::Placed) {
        "Placed"
    } else if job.pods.ended > 0 {
        "Ended"
    } else {
        "Admitted"
    }
}

pub async fn list(dashboard: Shared, filter: Filter) -> Reply {
    filter.allow(&["queue", "state", "by"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let in_queue = filter.in_queue(cluster_view);
        let found = cluster_view.jobs.iter().filter(|job| {
            filter.state.is_none_or(|state| job.is(state))
                && in_queue(job.queue.as_ref())
                && filter.finds([job.name.as_str(), text(&job.queue)], None)
        });
        let mut found = Vec::from_iter(found);
        if let Some(resource) = &filter.by {
            found.sort_by_key(|job| Reverse(job.used.get(resource).unwrap_or(0)));
        }
        json(filter.page(found.into_iter(), Row::new))
    });
    reply.await
}

pub async fn get(dashboard: Shared, path: Result<Path<String>, PathRejection>) -> Reply {
    let (Path(name), cached_view) = (path?, dashboard.cached_view().await?);
    let view = &cached_view.cluster_view;
    // A node's `heldFor` and a message name a Volcano Job by its PodGroup.
    let job = view.job(&name).or_else(|| view.jobs.iter().find(|job| job.group.to_string() == name));
    let job = job
        .or_else(|| view.gang_of_operators_job(&name))
        .ok_or_else(|| ApiError::not_found(format!("there is no job {name}")))?;
    let has_a_verdict = job.is_waiting || job.pods == PodsByState::default();
    let explanation = if has_a_verdict { dashboard.explain_job(job).await? } else { None };
    json(WithExplanation { row: Row::new(job), explanation: explanation.map(|explained| explained.head) })
}
