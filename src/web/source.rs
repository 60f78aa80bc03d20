//! Where answers come from: a running scheduler, or the engine that a plan left behind.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use berth_engine::model::{GroupKey, Name, Time};
use berth_engine::report::Forecast;
use berth_engine::{Engine, Forecaster};
use berth_live::{Handle, Monitor, RecentEviction, Service, now};
use berth_objects::catalog::Catalog;
use serde::Serialize;

use super::budget::Budget;
use super::reply::ApiError;
use crate::report::{EmptyGroup, Eviction, Explanation, Settled};

/// A cluster that has settled on paper.
pub struct Paper {
    pub settled: Settled,
    pub catalog: Catalog,
    pub now: Time,
    /// It is run when an estimate is first needed.
    pub forecaster: Cell<Option<Forecaster>>,
}

pub enum Source {
    Live {
        scheduler: Handle,
        monitor: Monitor,
        turn: tokio::sync::Mutex<()>,
        budget: Arc<Mutex<Budget>>,
    },
    Paper {
        paper: Arc<Mutex<Paper>>,
        /// It is made when it is first needed.
        forecast: Arc<OnceLock<Arc<Forecast>>>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Role {
    Plan,
    Leader,
    Standby,
    Shadow,
}

/// What a question gets to see.
pub struct SchedulerState<'a> {
    pub engine: &'a mut Engine,
    pub catalog: &'a Catalog,
    pub role: Role,
    pub now: Time,
    /// If the cluster is out of reach, the last time at which this was known to be current.
    pub stale_since: Option<Time>,
    /// The groups with no pods that a plan found pending, which may be more than their queues refuse.
    pub pending_groups: &'a [EmptyGroup],
    /// Newest first. It is a function since few questions need it.
    pub evictions: &'a dyn Fn() -> Vec<Evicted>,
    /// `None` on an instance that has made none yet.
    forecast: &'a dyn Fn() -> Option<Arc<Forecast>>,
}

impl SchedulerState<'_> {
    /// `group` is needed only for an explanation that has no pod.
    pub fn with_estimate(&mut self, mut explanation: Explanation, group: Option<&GroupKey>) -> Explanation {
        if explanation.is_waiting()
            && let Some(forecast) = (self.forecast)()
        {
            explanation.add_estimate(&forecast, group, self.engine);
        }
        explanation
    }
}

pub struct Evicted {
    pub eviction: Eviction,
    pub queue: Option<Name>,
    pub job: Option<GroupKey>,
    /// `None` in a plan, where it has not happened.
    pub at: Option<Time>,
}

impl Source {
    pub fn live(service: &Service) -> Self {
        let (scheduler, monitor) = (service.handle(), service.monitor());
        Self::Live {
            scheduler,
            monitor,
            turn: Default::default(),
            budget: Arc::new(Budget::new(Instant::now()).into()),
        }
    }

    pub fn paper(paper: Paper) -> Self {
        Self::Paper { paper: Arc::new(Mutex::new(paper)), forecast: Arc::default() }
    }

    pub fn leader(&self) -> Option<String> {
        match self {
            Self::Live { monitor, .. } => monitor.leader(),
            Self::Paper { .. } => None,
        }
    }

    /// A scheduler decides nothing while a question runs, so each waits for its turn and for the budget.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(SchedulerState<'_>) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        match self {
            Self::Live { scheduler, turn, budget, .. } => {
                let _turn = turn.lock().await;
                let delay = lock(budget).delay(Instant::now());
                tokio::time::sleep(delay).await;
                let budget = Arc::clone(budget);
                let answer = scheduler.ask(move |state| {
                    let start = Instant::now();
                    let answer = ask_scheduler(state, question);
                    // Charged here, so that a client who hangs up has paid all the same.
                    lock(&budget).charge(start, start.elapsed());
                    answer
                });
                answer.await.ok_or_else(ApiError::stopping)?
            }
            Self::Paper { paper, forecast } => {
                let (paper, forecast) = (Arc::clone(paper), Arc::clone(forecast));
                let answer = tokio::task::spawn_blocking(move || ask_paper(&mut lock(&paper), &forecast, question));
                answer.await.map_err(|_| ApiError::stopping())
            }
        }
    }
}

fn ask_scheduler<T>(
    state: &mut berth_live::State,
    question: impl FnOnce(SchedulerState<'_>) -> T,
) -> Result<T, ApiError> {
    let role = match state.role {
        // An empty list would be taken for an empty cluster.
        berth_live::Role::Starting => return Err(ApiError::unavailable("Berth is still reading the cluster")),
        berth_live::Role::Standby => Role::Standby,
        berth_live::Role::Leader => Role::Leader,
        berth_live::Role::Shadow => Role::Shadow,
    };
    let (engine, catalog, evictions) = (&mut state.engine, &state.catalog, &|| recent(&state.evictions));
    Ok(question(SchedulerState {
        engine,
        catalog,
        role,
        now: now(),
        stale_since: state.stale_since,
        pending_groups: &[],
        forecast: &|| state.forecast.clone(),
        evictions,
    }))
}

fn recent(evictions: &VecDeque<RecentEviction>) -> Vec<Evicted> {
    let report = |RecentEviction { at, eviction, queue, job }| {
        Some(Evicted { eviction: Eviction::reported(eviction)?, queue, job, at: Some(at) })
    };
    evictions.iter().rev().cloned().filter_map(report).collect()
}

fn ask_paper<T>(
    paper: &mut Paper,
    forecast: &OnceLock<Arc<Forecast>>,
    question: impl FnOnce(SchedulerState<'_>) -> T,
) -> T {
    let Settled { engine, plan, roster } = &mut paper.settled;
    let report = |eviction: &Eviction| {
        let queue = roster.get(&eviction.pod).map(|entry| entry.queue.clone());
        let job = roster.get(&eviction.pod).map(|entry| entry.job.clone());
        Evicted { eviction: eviction.clone(), queue, job, at: None }
    };
    let evictions = &|| plan.outcome.evictions.iter().rev().map(report).collect();
    question(SchedulerState {
        engine,
        catalog: &paper.catalog,
        role: Role::Plan,
        now: paper.now,
        stale_since: None,
        forecast: &|| {
            Some(
                forecast
                    .get_or_init(|| paper.forecaster.take().map(Forecaster::run).unwrap_or_default().into())
                    .clone(),
            )
        },
        pending_groups: &plan.groups.pending_groups,
        evictions,
    })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
