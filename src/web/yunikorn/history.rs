//! The two charts on the landing page of YuniKorn's web app: how many applications and pods have been running.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use axum::extract::State;
use berth_engine::model::{GroupKind, Name, Time};
use berth_engine::report::PodState;
use berth_objects::config::Dialect;
use foldhash::HashSet;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Answer;
use super::wire::nanoseconds;
use crate::report::shown_job;
use crate::web::dashboard::Dashboard;
use crate::web::reply;
use crate::web::source::{SchedulerState, lock};

/// As in YuniKorn: one a minute, for a day.
const INTERVAL: Duration = Duration::from_mins(1);
const MOST_SAMPLES: usize = 24 * 60;
const WHILE_STARTING: Duration = Duration::from_secs(1);

/// Oldest first.
#[derive(Default)]
pub struct History(Mutex<VecDeque<Sample>>);

#[derive(Clone, Copy)]
struct Sample {
    at: Time,
    applications: usize,
    pods: usize,
}

impl Sample {
    /// Counts what `/partitions` gives as `Running` and as `totalContainers`, without a copy of the cluster.
    fn take(scheduler: &SchedulerState<'_>) -> Self {
        let mut applications: HashSet<Name> = HashSet::default();
        let mut pods = 0;
        for view in scheduler.engine.pods() {
            let (Some(group), PodState::Placed(_) | PodState::Leaving(_)) = (view.group, view.state) else { continue };
            pods += 1;
            if group.kind == GroupKind::Placeholders {
                continue;
            }
            match scheduler.catalog.application_of(&view.pod.key) {
                Some(application) => applications.extend([application.id.clone()]),
                None => applications.extend(shown_job(&view).map(|job| job.to_string().into())),
            }
        }
        Self { at: scheduler.now, applications: applications.len(), pods }
    }
}

/// Runs for ever. Only under YuniKorn's configuration does it take samples, since each is a pass over all pods.
pub async fn record(dashboard: Dashboard) {
    loop {
        let sample = |scheduler: SchedulerState<'_>| {
            (scheduler.catalog.dialect() == Dialect::YuniKorn).then(|| Sample::take(&scheduler))
        };
        let Ok(sample) = dashboard.source().ask(sample).await else {
            sleep(WHILE_STARTING).await;
            continue;
        };
        if let Some(sample) = sample {
            let mut samples = lock(&dashboard.history().0);
            if samples.len() == MOST_SAMPLES {
                samples.pop_front();
            }
            samples.push_back(sample);
        }
        sleep(INTERVAL).await;
    }
}

pub(super) async fn applications(State(dashboard): State<Dashboard>) -> Answer {
    chart(&dashboard, "totalApplications", |sample| sample.applications).await
}

pub(super) async fn containers(State(dashboard): State<Dashboard>) -> Answer {
    chart(&dashboard, "totalContainers", |sample| sample.pods).await
}

/// The last point is the present. YuniKorn writes the counts as strings.
async fn chart(dashboard: &Dashboard, field: &str, count: fn(&Sample) -> usize) -> Answer {
    let mut samples = lock(&dashboard.history().0).clone();
    samples.push_back(dashboard.source().ask(|scheduler| Sample::take(&scheduler)).await?);
    let point = |sample| json!({field: count(sample).to_string(), "timestamp": nanoseconds(sample.at)});
    Ok(reply::json(samples.iter().map(point).collect::<Value>())?)
}
