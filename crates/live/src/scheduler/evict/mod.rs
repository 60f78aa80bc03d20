//! Carries out a cycle's nominations and evictions, one cycle after another.
//!
//! All the nominations are written, then the deletes of each plan with several victims are tried as dry runs, then all
//! the victims are marked, and only then is any deleted. So wherever a crash falls, the cluster shows the next leader
//! what was meant, and it finishes that before it decides anything.

mod batch;

use std::collections::VecDeque;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{Change, GroupKey, Key, Name};
use berth_engine::report::{Eviction, EvictionReason, Plan, PodState, PodView};
use berth_objects::names::PREEMPTED;
use foldhash::HashMap;
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::batch::{Decision, Report, Victim, Writes};
use super::{SchedulerContext, minimum};
use crate::events::Subject;
use crate::{RecentEviction, State, clock};

const RECENT_EVICTIONS: usize = 500;
/// The engine tries again as soon as it hears of a failure, so it hears late, unless it will now try another victim.
const BACKOFF: Duration = Duration::from_secs(5);
/// How long the evictions of the last leader may hold up the first cycle.
const LONGEST_RESUMPTION: Duration = Duration::from_secs(10);

pub(super) struct Evictor {
    context: SchedulerContext,
    batches: VecDeque<Vec<Writes>>,
    running: JoinSet<Report>,
    reports: Vec<Report>,
    backing_off: VecDeque<(Instant, Victim)>,
    /// The pods that Berth has marked and that are not terminating, each with the mark's message.
    marked: HashMap<Key, String>,
    /// The last leader's victims, until the watch shows them leaving or the time is up.
    resumed: Option<(Instant, Vec<Key>)>,
}

impl Evictor {
    pub fn new(context: SchedulerContext) -> Self {
        Self {
            context,
            batches: VecDeque::new(),
            running: JoinSet::new(),
            reports: Vec::new(),
            backing_off: VecDeque::new(),
            marked: HashMap::default(),
            resumed: None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn is_resuming(&self) -> bool {
        self.resumed.is_some()
    }

    pub fn observe(&mut self, pod: &berth_objects::Pod, json: &[u8]) {
        if pod.disrupted
            && pod.model.deleted_by.is_none()
            && let Some(message) = batch::our_mark(json)
        {
            self.marked.insert(pod.model.key.clone(), message);
        } else {
            self.forget(&pod.model.key);
        }
    }

    pub fn forget(&mut self, pod: &Key) {
        self.marked.remove(pod);
    }

    pub fn accept(&mut self, plans: Vec<Plan>, engine: &Engine) {
        let writes = plans.into_iter().map(|plan| Writes {
            nominations: plan.nominations,
            victims: plan.evictions.into_iter().map(|eviction| victim(eviction, engine)).collect(),
        });
        let batch: Vec<Writes> = writes.collect();
        if !batch.is_empty() {
            self.batches.push_back(batch);
        }
    }

    pub fn start_next(&mut self) {
        if let Some(plans) = self.batches.pop_front_if(|_| self.running.is_empty()) {
            self.running.spawn(batch::carry_out(self.context.client.clone(), plans));
        }
    }

    /// Finishes the evictions that the last leader marked but did not carry out.
    pub fn resume(&mut self, engine: &Engine) {
        let marked = self.marked.iter().filter_map(|(key, message)| Some((engine.pod(key)?, message)));
        let mut victims: HashMap<&Key, (PodView, &String)> = HashMap::default();
        let mut groups: HashMap<&GroupKey, (PodView, &String)> = HashMap::default();
        for (view, message) in marked.filter(|(view, _)| matches!(view.state, PodState::Placed(_))) {
            victims.insert(&view.pod.key, (view, message));
            groups.extend(view.group.map(|group| (group, (view, message))));
        }
        // The crash may have come halfway through marking a gang, which goes whole or not at all.
        for (group, (view, message)) in groups {
            let is_spared = |member: &PodView| {
                matches!(member.state, PodState::Placed(_)) && !victims.contains_key(&member.pod.key)
            };
            let spared: Vec<PodView> = engine.members(group).filter(is_spared).collect();
            let succeeded = engine.group(group).map_or(0, |group| group.counts.succeeded);
            if spared.len() < minimum(engine, view).saturating_sub(succeeded) as usize {
                victims.extend(spared.into_iter().map(|member| (&member.pod.key, (member, message))));
            }
        }
        if victims.is_empty() {
            return;
        }
        tracing::info!(victims = victims.len(), "finishing the evictions that the last leader began");
        self.resumed = Some((Instant::now() + LONGEST_RESUMPTION, victims.keys().map(|&key| key.clone()).collect()));
        let victim = |(view, message): (PodView, &String)| Victim {
            pod: view.pod.key.clone(),
            uid: view.pod.uid.clone(),
            mark: Some(message.clone()),
            decision: None,
            gang: gang_of(engine, view),
            is_owed: gang_of(engine, view).is_some(),
        };
        // Apart, so that a lone pod that cannot be deleted does not hold up the gangs.
        let (owed, lone) = victims.into_values().map(victim).partition(|victim: &Victim| victim.is_owed);
        self.batches.push_back([owed, lone].map(|victims| Writes { nominations: Vec::new(), victims }).into());
        self.start_next();
    }

    /// Waits until [`Self::settle`] has something to do.
    pub async fn progress(&mut self) {
        let deadlines = [self.backing_off.front().map(|(end, _)| *end), self.resumed.as_ref().map(|(end, _)| *end)];
        tokio::select! {
            Some(Ok(report)) = self.running.join_next() => self.reports.push(report),
            () = clock::sleep_until(deadlines.into_iter().flatten().min()) => {}
        }
    }

    pub fn settle(&mut self, state: &mut State) {
        let now = Instant::now();
        for Report { deleted, failed, refused } in std::mem::take(&mut self.reports) {
            for victim in deleted {
                self.record(victim, state);
            }
            for victims in failed {
                let is_new_refusal =
                    |victim: &Victim| refused.contains(&victim.pod) && !state.engine.is_passed_over(&victim.pod);
                // The engine cannot choose afresh while it thinks that any of the plan's victims is leaving.
                let is_news = victims.iter().any(is_new_refusal);
                for victim in victims {
                    if refused.contains(&victim.pod) {
                        let (pod, uid) = (victim.pod.clone(), victim.uid.clone());
                        state.engine.apply(Change::VictimRefused { pod, uid, at: clock::now() });
                    }
                    if is_news && !victim.is_owed {
                        state.engine.apply(Change::EvictionFailed { pod: victim.pod, uid: victim.uid });
                    } else {
                        self.backing_off.push_back((now + BACKOFF, victim));
                    }
                }
            }
        }
        let mut again = Writes::default();
        while let Some((_, victim)) = self.backing_off.pop_front_if(|(end, _)| *end <= now) {
            if victim.is_owed {
                again.victims.push(victim);
            } else {
                state.engine.apply(Change::EvictionFailed { pod: victim.pod, uid: victim.uid });
            }
        }
        if !again.victims.is_empty() {
            self.batches.push_back(vec![again]);
        }
        if let Some((end, victims)) = &mut self.resumed {
            victims.retain(|key| state.engine.pod(key).is_some_and(|view| matches!(view.state, PodState::Placed(_))));
            if victims.is_empty() || *end <= now {
                self.resumed = None;
            }
        }
    }

    fn record(&self, Victim { pod, uid, mark, decision, .. }: Victim, state: &mut State) {
        let Some(message) = mark else { return };
        tracing::info!(%pod, "{message}");
        self.context.events.warning(Subject::pod(&pod, &uid), PREEMPTED, &message);
        let Some(Decision { eviction, queue, job }) = decision else { return };
        self.context.metrics.evicted(eviction.reason);
        if state.evictions.len() == RECENT_EVICTIONS {
            state.evictions.pop_front();
        }
        state.evictions.push_back(RecentEviction { at: clock::now(), eviction, queue, job });
    }
}

fn victim(eviction: Eviction, engine: &Engine) -> Victim {
    let whom = eviction.for_pod.as_ref().map(|pod| format!(" for pod {pod}")).unwrap_or_default();
    let mark = format!("{}{whom} ({}): {}", batch::MARK_PREFIX, eviction.reason.as_str(), eviction.message);
    let is_eviction = eviction.reason != EvictionReason::TakenOver;
    let queue: Option<Name> = engine.pod(&eviction.pod).and_then(|view| view.queue.cloned());
    let job = engine.pod(&eviction.pod).and_then(|view| berth_objects::catalog::shown_job(&view));
    Victim {
        pod: eviction.pod.clone(),
        uid: eviction.uid.clone(),
        mark: is_eviction.then_some(mark),
        gang: engine.pod(&eviction.pod).filter(|_| is_eviction).and_then(|view| gang_of(engine, view)),
        is_owed: false,
        decision: Some(Decision { eviction, queue, job }),
    }
}

fn gang_of(engine: &Engine, view: PodView) -> Option<GroupKey> {
    view.group.filter(|_| minimum(engine, view) > 1).cloned()
}
