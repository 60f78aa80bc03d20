//! Every so often, works out when the waiting jobs will start, and has the scheduler tell each where it stands.

use std::sync::Arc;
use std::time::{Duration, Instant};

use berth_live::{Handle, Role, State, now};

use crate::report::WaitingJobs;

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// The pause is at least this many times as long as the scheduler was held up.
const PAUSE_PER_HOLD_UP: u32 = 1_000;
/// It is also at least this many times as long as the forecast took.
const PAUSE_PER_FORECAST: u32 = 50;

pub async fn run(scheduler: Handle) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        pause = round(&scheduler).await.unwrap_or_default().clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }
}

/// Returns how long to pause.
async fn round(scheduler: &Handle) -> Option<Duration> {
    let copy = scheduler.ask(|State { engine, catalog, role, stale_since, .. }| {
        let start = Instant::now();
        if !matches!(role, Role::Leader | Role::Shadow) || stale_since.is_some() {
            return None;
        }
        let jobs = WaitingJobs::of(engine, catalog, now());
        let has_waiting_work = !jobs.is_empty() || engine.waiting_counts().iter().any(|&(_, pods)| pods > 0);
        let forecaster = (has_waiting_work || *role == Role::Shadow).then(|| engine.forecaster(now()));
        Some((jobs, forecaster, start.elapsed()))
    });
    let (jobs, forecaster, held_up) = copy.await??;

    let start = Instant::now();
    let worked_out = tokio::task::spawn_blocking(move || {
        let forecast = forecaster.map(|forecaster| Arc::new(forecaster.run()));
        (forecast.as_ref().map(|forecast| jobs.standings(forecast)).unwrap_or_default(), forecast)
    });
    let (standings, forecast) = worked_out.await.ok()?;
    let pause = (held_up * PAUSE_PER_HOLD_UP).max(start.elapsed() * PAUSE_PER_FORECAST);
    scheduler.ask(|state| (state.forecast, state.new_standings) = (forecast, Some(standings))).await;
    Some(pause)
}
