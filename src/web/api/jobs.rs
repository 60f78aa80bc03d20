use std::cmp::Reverse;

use axum::extract::rejection::PathRejection;
use axum::extract::{self, Path};
use berth_engine::model::Name;
use berth_engine::report::Reason;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Stamp;
use super::list::{Filter, text};
use crate::report::Amounts;
use crate::web::cluster_view::{Job, State};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Fault, Reply, json};

type Shared = extract::State<Dashboard>;

#[derive(Serialize)]
struct Row<'a> {
    job: &'a str,
    state: &'static str,
    queue: &'a Option<Name>,
    place: Option<usize>,
    reason: Option<&'static str>,
    pods: Counts,
    used: Amounts,
    waiting: Amounts,
    created: Stamp,
}

#[derive(Serialize)]
struct Counts {
    waiting: usize,
    placed: usize,
    leaving: usize,
    ended: usize,
}

#[derive(Serialize)]
struct WithExplanation<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    explanation: Option<Map<String, Value>>,
}

impl<'a> Row<'a> {
    fn new(job: &'a Job) -> Self {
        let [waiting, placed, leaving, ended] = job.pods;
        Self {
            job: &job.name,
            state: match () {
                () if job.is_waiting => "Waiting",
                () if placed == 0 && leaving > 0 => "Leaving",
                () if job.is(State::Placed) => "Placed",
                () if ended > 0 => "Ended",
                () => "Admitted",
            },
            queue: &job.queue,
            place: job.place,
            reason: job.reason.map(Reason::as_str),
            pods: Counts { waiting, placed, leaving, ended },
            used: Amounts(job.used.clone()),
            waiting: Amounts(job.waiting.clone()),
            created: Stamp(job.created),
        }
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
    let (Path(name), moment) = (path?, dashboard.moment().await?);
    let view = &moment.cluster_view;
    // A node's `heldFor` and a message name a Volcano Job by its PodGroup.
    let job = view.job(&name).or_else(|| view.jobs.iter().find(|job| job.group.to_string() == name));
    let job = job
        .or_else(|| view.gang_of_operators_job(&name))
        .ok_or_else(|| Fault::not_found(format!("there is no job {name}")))?;
    let has_a_verdict = job.is_waiting || job.pods == [0; 4];
    let explanation = if has_a_verdict { dashboard.explain_job(job).await? } else { None };
    json(WithExplanation { row: Row::new(job), explanation: explanation.map(|explained| explained.head) })
}
