//! What all requests share: the latest view, the answers that go with it, and the limits on work.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use berth_engine::model::{Key, Time};
use berth_engine::report::Wait;
use foldhash::HashMap;
use tokio::sync::{Mutex, Semaphore};

use super::api::Explained;
use super::cluster_view::{ClusterView, Job};
use super::reply::{ApiError, Reply};
use super::source::{Role, Source};
use super::yunikorn::history::History;
use crate::report::Explanation;

const SHORTEST_VIEW_LIFETIME: Duration = Duration::from_secs(2);
/// A view also serves for at least this many times as long as it took to copy.
const LIFETIME_PER_COPY_TIME: u32 = 50;
/// Threads that sort, search and serialise.
const MOST_WORKERS: usize = 2;
/// Explanations that may be waiting for their turn, and as many are kept with a view.
const MOST_EXPLANATIONS: usize = 16;
/// The longest that the scheduler works out messages at a stretch.
const SLICE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Dashboard(Arc<Shared>);

struct Shared {
    source: Source,
    started: Time,
    history: History,
    current: Mutex<Option<Arc<CachedView>>>,
    workers: Arc<Semaphore>,
    explanations: Semaphore,
}

/// A view, with the answers that were too dear to take with it and have been asked for since.
pub struct CachedView {
    pub cluster_view: ClusterView,
    /// Every view asks for it, and it takes a pass over all pods and nodes.
    pub summary: OnceLock<serde_json::Value>,
    waits: Mutex<HashMap<Key, Option<Wait>>>,
    explanations: Mutex<VecDeque<(Key, Arc<Explained>)>>,
}

impl Dashboard {
    pub fn new(source: Source) -> Self {
        Self(Arc::new(Shared {
            source,
            started: berth_live::now(),
            history: History::default(),
            current: Mutex::default(),
            workers: Arc::new(Semaphore::new(MOST_WORKERS)),
            explanations: Semaphore::new(MOST_EXPLANATIONS),
        }))
    }

    pub fn source(&self) -> &Source {
        &self.0.source
    }

    pub fn history(&self) -> &History {
        &self.0.history
    }

    pub fn started(&self) -> Time {
        self.0.started
    }

    pub async fn cached_view(&self) -> Result<Arc<CachedView>, ApiError> {
        // In a task of its own, so that a client who hangs up does not waste a copy that others are waiting for.
        tokio::spawn(self.clone().current()).await.map_err(|_| ApiError::stopping())?
    }

    async fn current(self) -> Result<Arc<CachedView>, ApiError> {
        let mut current = self.0.current.lock().await;
        if let Some(cached_view) = &*current {
            return Ok(Arc::clone(cached_view));
        }
        let copy = self.0.source.ask(|scheduler| {
            let start = Instant::now();
            (ClusterView::copy(&scheduler), start.elapsed())
        });
        let (copy, took) = copy.await?;
        let cluster_view = self.work(|| copy.arrange()).await?;
        if cluster_view.role != Role::Plan {
            tokio::spawn(self.clone().expire(SHORTEST_VIEW_LIFETIME.max(took * LIFETIME_PER_COPY_TIME)));
        }
        let cached_view = CachedView {
            cluster_view,
            summary: OnceLock::new(),
            waits: Mutex::default(),
            explanations: Mutex::default(),
        };
        Ok(Arc::clone(current.insert(Arc::new(cached_view))))
    }

    /// With nobody looking, the dashboard holds no memory.
    async fn expire(self, lifetime: Duration) {
        tokio::time::sleep(lifetime).await;
        let old = self.0.current.lock().await.take();
        tokio::task::spawn_blocking(|| drop(old));
    }

    /// Runs a job off the threads that carry the scheduler's binds.
    pub async fn work<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Result<T, ApiError> {
        let permit = Arc::clone(&self.0.workers).acquire_owned().await;
        let done = tokio::task::spawn_blocking(|| {
            let _permit = permit;
            job()
        });
        done.await.map_err(|_| ApiError::stopping())
    }

    pub async fn answer(&self, reply: impl FnOnce(&ClusterView) -> Reply + Send + 'static) -> Reply {
        let cached_view = self.cached_view().await?;
        self.work(move || reply(&cached_view.cluster_view)).await?
    }

    /// Why each of these pods waits. A pod that has stopped waiting since the view is left out.
    pub async fn waits(&self, cached_view: &CachedView, pods: Vec<Key>) -> Result<HashMap<Key, Wait>, ApiError> {
        loop {
            let mut known = cached_view.waits.lock().await;
            let missing: Vec<Key> = pods.iter().filter(|pod| !known.contains_key(pod)).cloned().collect();
            if missing.is_empty() {
                return Ok(pods
                    .into_iter()
                    .filter_map(|pod| known.get(&pod)?.clone().map(|wait| (pod, wait)))
                    .collect());
            }
            let found = self.0.source.ask(|scheduler| {
                let start = Instant::now();
                let in_time = missing.into_iter().enumerate().take_while(|(at, _)| *at == 0 || start.elapsed() < SLICE);
                in_time.map(|(_, pod)| (pod.clone(), scheduler.engine.why(&pod))).collect::<Vec<_>>()
            });
            known.extend(found.await?);
        }
    }

    /// `None` if it has gone since the view was taken.
    pub async fn explain_job(&self, job: &Job) -> Result<Option<Explained>, ApiError> {
        let _permit = self.0.explanations.try_acquire().map_err(|_| ApiError::busy("explanations"))?;
        let (pod, group) = (job.pod.clone(), job.group.clone());
        let found = self.0.source.ask(move |mut scheduler| {
            let explanation = match pod {
                Some(pod) => Explanation::of_job(scheduler.engine, &pod, |_| true, scheduler.now),
                None => Explanation::of_empty_group(scheduler.engine, scheduler.catalog, &group),
            };
            Some(scheduler.with_estimate(explanation?, Some(&group)))
        });
        let found = found.await?;
        self.work(|| found.map(Explained::new)).await
    }

    pub async fn explain(&self, pod: Key) -> Result<Arc<Explained>, ApiError> {
        let _permit = self.0.explanations.try_acquire().map_err(|_| ApiError::busy("explanations"))?;
        let cached_view = self.cached_view().await?;
        let mut known = cached_view.explanations.lock().await;
        if let Some((_, found)) = known.iter().find(|(key, _)| *key == pod) {
            return Ok(Arc::clone(found));
        }
        let key = pod.clone();
        let found = self.0.source.ask(move |mut scheduler| {
            let explanation = Explanation::of_pod(scheduler.engine, &key, scheduler.now)?;
            Some(scheduler.with_estimate(explanation, None))
        });
        let found = found.await?.ok_or_else(|| ApiError::not_found(format!("there is no pod {pod}")))?;
        let found = Arc::new(self.work(|| Explained::new(found)).await?);
        known.truncate(MOST_EXPLANATIONS - 1);
        known.push_front((pod, Arc::clone(&found)));
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;
    use berth_engine::Engine;
    use berth_objects::catalog::{Catalog, Schedulers};
    use tokio::task::JoinSet;

    use super::*;
    use crate::report::{Plan, Roster, Settled};
    use crate::web::Paper;

    #[tokio::test]
    async fn an_explanation_beyond_the_bound_is_refused_and_the_others_are_answered() {
        let (mut engine, now) = (Engine::new(Default::default()), Time(0));
        let catalog = Catalog::new(Schedulers::Unnamed);
        let settled = Settled { plan: Plan::settle(&mut engine, &catalog, now), engine, roster: Roster::default() };
        let dashboard = Dashboard::new(Source::paper(Paper { settled, catalog, now, forecaster: None.into() }));

        let jam = dashboard.0.current.lock().await;
        let mut requests = JoinSet::new();
        for _ in 0..=MOST_EXPLANATIONS {
            let dashboard = dashboard.clone();
            requests.spawn(async move { dashboard.explain(Key::new("a", "b")).await.err().unwrap().status });
        }
        assert_eq!(requests.join_next().await.unwrap().unwrap(), StatusCode::TOO_MANY_REQUESTS);
        drop(jam);
        assert_eq!(requests.join_all().await, [StatusCode::NOT_FOUND; MOST_EXPLANATIONS]);
    }
}
