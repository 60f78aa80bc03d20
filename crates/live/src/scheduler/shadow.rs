//! `--shadow`: another scheduler binds the pods, and Berth says where it would have done otherwise.
//!
//! Each bind is compared with Berth's choice on the cluster as it stood just before. What the other scheduler leaves
//! *undone* shows in a trial cycle now and then, whose decisions are reported and taken back.

use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{Change, Key, Name, Pod};
use berth_engine::report::{Binding, Eviction, EvictionReason, Explanation, Wait};
use foldhash::HashSet;
use tokio::time::Instant;

use super::SchedulerContext;
use crate::clock;

/// The time between trials. A difference must last from one to the next, so the other scheduler has had its chance.
const TRIAL_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Shadow {
    context: SchedulerContext,
    next_trial: Instant,
    /// The UIDs that the last trial acted on, and those among them that are reported.
    suspected: HashSet<Name>,
    reported: HashSet<Name>,
}

impl Shadow {
    pub fn new(context: SchedulerContext) -> Self {
        Self { context, next_trial: Instant::now(), suspected: HashSet::default(), reported: HashSet::default() }
    }

    pub fn next_trial(&self) -> Instant {
        self.next_trial
    }

    /// Sees a change just before the engine does.
    pub fn observe(&self, change: &Change, engine: &mut Engine) {
        if let Change::Pod(Pod { key, uid, node: Some(node), member: Some(_), .. }) = change
            && engine.pod(key).is_some_and(|old| old.pod.uid == *uid && old.pod.node.is_none())
            && let Some(explanation) = engine.explain(key, clock::now())
        {
            let (result, difference) = compare(&explanation, node);
            self.report(key, result, difference);
        }
    }

    pub fn try_a_cycle(&mut self, engine: &mut Engine) {
        if Instant::now() < self.next_trial {
            return;
        }
        let mut suspected = HashSet::default();
        let plans = engine.decide(clock::now()).plans;
        for plan in plans {
            for Binding { pod, uid, node, .. } in plan.binds {
                forget_decision(engine, &pod);
                self.suspect(&pod, &uid, "would_start", format!("it still waits, and Berth would bind it to {node}"));
                suspected.insert(uid);
            }
            for nomination in plan.nominations.iter().filter(|nomination| nomination.node.is_some()) {
                forget_decision(engine, &nomination.pod);
            }
            for Eviction { pod, uid, reason, message, .. } in plan.evictions {
                engine.apply(Change::EvictionFailed { pod: pod.clone(), uid: uid.clone() });
                if reason != EvictionReason::TakenOver {
                    self.suspect(
                        &pod,
                        &uid,
                        "would_evict",
                        format!("it still runs, and Berth would evict it: {message}"),
                    );
                    suspected.insert(uid);
                }
            }
        }
        self.reported.retain(|uid| suspected.contains(uid));
        self.suspected = suspected;
        self.next_trial = Instant::now() + TRIAL_INTERVAL;
    }

    /// Reports a difference once, when a second trial in a row finds it.
    fn suspect(&mut self, pod: &Key, uid: &Name, result: &'static str, difference: String) {
        if self.suspected.contains(uid) && self.reported.insert(uid.clone()) {
            self.report(pod, result, Some(difference));
        }
    }

    fn report(&self, pod: &Key, result: &'static str, difference: Option<String>) {
        self.context.metrics.shadow(result);
        if let Some(difference) = difference {
            tracing::info!(%pod, result, "differs: {difference}");
        }
    }
}

fn forget_decision(engine: &mut Engine, key: &Key) {
    if let Some(pod) = engine.pod(key).map(|view| view.pod.clone()) {
        engine.apply(Change::RemovePod(key.clone()));
        engine.apply(Change::Pod(pod));
    }
}

fn compare(explanation: &Explanation, node: &str) -> (&'static str, Option<String>) {
    let verdict_on = |name: &str| explanation.nodes.iter().find(|verdict| verdict.name == name);
    let bound = |rest: String| Some(format!("it was bound to {node}, {rest}"));
    let Some(chosen) = verdict_on(node) else { return ("would_refuse", bound("which Berth does not know".into())) };
    if let Some(refusal) = chosen.refusals.first() {
        return ("would_refuse", bound(format!("which Berth refuses: {refusal}")));
    }
    match (&explanation.wait, explanation.best.as_deref().and_then(verdict_on)) {
        (Some(wait), _) if *wait != Wait::NextCycle => {
            ("would_wait", bound(format!("and under Berth it would wait: {wait}")))
        }
        (_, Some(best)) if best.total > chosen.total => {
            let scores = format!("which scores {:.0}; Berth prefers {}, at {:.0}", chosen.total, best.name, best.total);
            ("other_node", bound(scores))
        }
        _ => ("same", None),
    }
}
