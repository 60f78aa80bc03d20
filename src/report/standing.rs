//! Where each waiting job stands, in a sentence for its own objects. It names nothing of other tenants'.
//!
//! Each new sentence costs a write, so places far back and times far off are rounded.

use std::borrow::Cow;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, GroupKind, Key, Time};
use berth_engine::report::{Forecast, PodState, Reason, Start};
use berth_live::Standing;
use berth_objects::catalog::Catalog;
use berth_objects::format_time;

use super::advice::{self, misspelt_label};
use super::{EmptyGroup, as_job, places};

/// What follows this in a sentence is advice.
pub(super) const TO_HELP: &str = ". What would help: ";
/// A job that has waited for less is told nothing yet.
const LEAST_WAIT: Duration = Duration::from_secs(5);
const EXACT_PLACES: usize = 10;
/// Each reads the labels of every node.
const MOST_SPELLING_CHECKS: usize = 20;

/// The part that needs the engine, so that the rest can be done on another thread.
pub struct WaitingJobs(Vec<WaitingJob>);

struct WaitingJob {
    group: GroupKey,
    pod: Option<Key>,
    place: Option<usize>,
    advice: Option<Cow<'static, str>>,
}

impl WaitingJobs {
    /// Pods with no controller and no group are left out, since a cluster may have very many.
    pub fn of(engine: &Engine, catalog: &Catalog, now: Time) -> Self {
        let empty_groups = EmptyGroup::all(engine, catalog);
        let refused = empty_groups.iter().filter(|group| group.created + LEAST_WAIT <= now);
        let of_empty_group = |group: &EmptyGroup| {
            let advice = advice::for_reason(group.cause.as_ref()?.reason).map(Cow::from);
            Some(WaitingJob { group: group.group.0.clone(), pod: None, place: None, advice })
        };
        let mut jobs: Vec<WaitingJob> = refused.filter_map(of_empty_group).collect();
        let mut misfits = Vec::new();
        for group in engine.group_keys().filter(|&group| group.kind != GroupKind::Pod && *group == as_job(group)) {
            let waiting = engine.members(group).filter_map(|view| match view.state {
                PodState::Waiting(reason) if view.pod.created + LEAST_WAIT <= now => Some((&view.pod.key, reason)),
                _ => None,
            });
            if let Some((pod, reason)) = waiting.min() {
                if reason.is_some_and(Reason::wants_nodes) {
                    misfits.push((jobs.len(), pod));
                }
                let advice = reason.and_then(advice::for_reason).map(Cow::from);
                jobs.push(WaitingJob { group: group.clone(), pod: Some(pod.clone()), place: None, advice });
            }
        }
        if !jobs.is_empty() {
            let places = places(engine, &empty_groups);
            for job in &mut jobs {
                job.place = places.get(&job.group).copied();
            }
        }
        misfits.retain(|&(at, _)| jobs[at].place.is_none());
        misfits.sort_by_key(|&(_, pod)| pod);
        for (at, pod) in misfits.into_iter().take(MOST_SPELLING_CHECKS) {
            if let Some(advice) = engine.pod(pod).and_then(|view| misspelt_label(view.pod, engine)) {
                jobs[at].advice = Some(advice.into());
            }
        }
        Self(jobs)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The front of each line comes first.
    pub fn standings(mut self, forecast: &Forecast) -> Vec<Standing> {
        self.0.sort_by_key(|job| job.place.unwrap_or(usize::MAX));
        let standing = |job: WaitingJob| Standing { message: job.sentence(forecast), group: job.group, pod: job.pod };
        self.0.into_iter().map(standing).collect()
    }
}

impl WaitingJob {
    fn sentence(&self, forecast: &Forecast) -> String {
        let place = match self.place {
            None => "Not in its queue's line, since it cannot start as it is".into(),
            Some(place @ ..=EXACT_PLACES) => format!("Number {place} in its queue's line"),
            Some(place) => {
                let passed = 10_usize.pow((place - 1).ilog10());
                format!("Between number {} and {} in its queue's line", passed + 1, passed * 10)
            }
        };
        let start = match forecast.start_of_group(&self.group) {
            Some(Start::By(time)) => {
                let time = format_time(rounded(time, forecast.as_of));
                format!(". It should start by {time}, if no more work comes and pods end on time")
            }
            Some(Start::MissesDeadline(_)) => ". It is not expected to start before its deadline".into(),
            Some(Start::Unknown | Start::TooFarOff) if self.place.is_some() => {
                ". The pods' time limits give no estimate of its start".into()
            }
            _ => String::new(),
        };
        let advice = self.advice.as_ref().map(|advice| format!("{TO_HELP}{advice}"));
        format!("{place}{start}{}", advice.unwrap_or_default())
    }
}

fn rounded(time: Time, now: Time) -> Time {
    let step = match time {
        _ if time <= now + Duration::from_hours(1) => Duration::from_mins(1),
        _ if time <= now + Duration::from_hours(12) => Duration::from_mins(10),
        _ => Duration::from_hours(1),
    };
    time.rounded_up(step)
}
