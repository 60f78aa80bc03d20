//! The one thread that owns the engine. It takes in every watch event there is, decides, and starts the writes.
//!
//! ```text
//! intake ─> Catalog ─> Engine::decide ─┬─> bind     volumes first, then a bounded number in flight
//!                         ^            ├─> evict    nominate, mark, delete
//!                         │            ├─> status   pods, PodGroups and Queues, coalesced and last
//!                         │            └─> shadow   in place of all three
//!                         └── writes that are known to have failed
//! ```
//!
//! The writes run as tasks on the network's runtime, so a long cycle never delays one, nor the Lease.

mod bind;
mod configure;
mod evict;
mod inbox;
mod intake;
mod shadow;
mod status;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::Membership;
use berth_engine::report::{NewReason, PodState, PodView};
use berth_objects::Kind;
use berth_objects::catalog::{Catalog, Schedulers};
use foldhash::HashSet;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use self::bind::Binder;
use self::configure::Configurations;
use self::evict::Evictor;
use self::inbox::Inbox;
pub(crate) use self::inbox::{InboxSender, inbox};
use self::intake::Intake;
use self::shadow::Shadow;
use self::status::{Allowance, Statuses};
use crate::api::{Client, Resource, WatchEvent};
use crate::config_files::Pinned;
use crate::events::Events;
use crate::handle::Question;
use crate::metrics::{Metrics, UsageMeter};
use crate::{Mode, RecentEviction, Role, Settings, State, clock};

/// So that events without end cannot put off deciding for ever.
const MAX_EVENTS_PER_CYCLE: usize = 10_000;
/// The wall clock may be set forward, so a long wait for it is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);
/// Between two cycles the statuses get this long, or as long as the last cycle took, so that neither starves the other.
const LEAST_TIME_FOR_STATUSES: Duration = Duration::from_millis(3);

pub(crate) enum Input {
    Watch(Kind, Resource, WatchEvent),
    /// The files of `--config` or `--settings` have changed.
    Files(Result<Pinned, String>),
    /// The Lease is won, and all that the last leader did to pods has been told.
    Lead,
    /// Finish the writes in flight, and return.
    Stop,
}

/// What every part needs to act and to report. Cheap to clone.
#[derive(Clone)]
pub(crate) struct SchedulerContext {
    pub client: Client,
    pub events: Events,
    pub metrics: Arc<Metrics>,
    pub settings: Arc<Settings>,
}

/// What outlives a term.
pub(crate) struct CarryOver {
    questions: mpsc::Receiver<Question>,
    configurations: Configurations,
    evictions: VecDeque<RecentEviction>,
}

impl CarryOver {
    pub fn new(questions: mpsc::Receiver<Question>, pinned: Pinned) -> Self {
        Self { questions, configurations: Configurations::new(pinned), evictions: VecDeque::new() }
    }
}

pub(crate) struct Scheduler {
    context: SchedulerContext,
    state: State,
    role: watch::Sender<Role>,
    questions: mpsc::Receiver<Question>,
    /// While any watch is behind, nothing is decided or sent.
    stale: HashSet<Resource>,
    has_won: bool,
    is_stopping: bool,
    /// Whether the last pods that came found room. While they do not, the next few can wait to be tried together.
    new_pods_find_room: bool,
    intake: Intake,
    configurations: Configurations,
    binder: Binder,
    evictor: Evictor,
    statuses: Statuses,
    shadow: Shadow,
}

impl Scheduler {
    pub fn new(
        context: SchedulerContext,
        kept: CarryOver,
        watched: HashSet<Resource>,
        role: watch::Sender<Role>,
    ) -> Self {
        let settings = &context.settings;
        Self {
            state: State {
                engine: Engine::new(settings.options),
                catalog: Catalog::new(Schedulers::Named(settings.scheduler_names.clone()))
                    .with_options(settings.catalog.clone()),
                role: Role::Starting,
                stale_since: None,
                evictions: kept.evictions,
                forecast: None,
                new_standings: None,
                usage_meter: UsageMeter::default(),
            },
            role,
            questions: kept.questions,
            stale: watched,
            has_won: false,
            is_stopping: false,
            new_pods_find_room: true,
            intake: Intake::default(),
            configurations: kept.configurations,
            binder: Binder::new(context.clone()),
            evictor: Evictor::new(context.clone()),
            statuses: Statuses::new(context.clone()),
            shadow: Shadow::new(context.clone()),
            context,
        }
    }

    /// Runs until the inbox is closed, or a stop is complete.
    pub async fn run(mut self, mut inbox: Inbox) -> CarryOver {
        while !(self.is_stopping && self.binder.is_idle() && self.evictor.is_idle()) {
            let due = self.next_due();
            let mut question = None;
            tokio::select! {
                input = inbox.wait(self.new_pods_find_room) => match input {
                    Some(input) => self.take(input),
                    None => break,
                },
                Some(asked) = self.questions.recv() => question = Some(asked),
                () = self.binder.progress(self.is_stopping) => {}
                () = self.evictor.progress() => {}
                () = clock::sleep_until(due) => {}
            }
            for input in std::iter::from_fn(|| inbox.take()).take(MAX_EVENTS_PER_CYCLE) {
                self.take(input);
            }
            self.step();
            if let Some(question) = question {
                if !self.is_deciding() {
                    self.state.engine.refresh();
                }
                question(&mut self.state);
            }
        }
        CarryOver {
            questions: self.questions,
            configurations: self.configurations.for_next_term(),
            evictions: self.state.evictions,
        }
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Watch(kind, resource, event) => self.take_event(kind, resource, event),
            Input::Files(configs) => self.take_files(configs),
            Input::Lead => self.has_won = true,
            Input::Stop => self.is_stopping = true,
        }
    }

    fn is_deciding(&self) -> bool {
        self.state.role == Role::Leader && self.stale.is_empty() && !self.is_stopping && !self.evictor.is_resuming()
    }

    fn next_due(&self) -> Option<Instant> {
        if self.state.role == Role::Shadow && self.stale.is_empty() {
            return Some(self.shadow.next_trial());
        }
        if !self.is_deciding() {
            return None;
        }
        if self.state.new_standings.is_some() {
            return Some(Instant::now());
        }
        let until_cycle = self.state.engine.next_due().map(|due| clock::now().until(due).min(LONGEST_SLEEP));
        let cycle = until_cycle.map(|span| Instant::now() + span);
        cycle.into_iter().chain(self.statuses.next_due(self.has_urgent_writes())).min()
    }

    fn has_urgent_writes(&self) -> bool {
        self.binder.is_saturated() || !self.evictor.is_idle()
    }

    fn step(&mut self) {
        if self.stale.is_empty() {
            self.advance_role();
        }
        for (pod, message) in self.binder.settle(&mut self.state.engine) {
            self.statuses.pods.refused(pod, message);
        }
        self.evictor.settle(&mut self.state);
        if self.is_deciding() {
            let start = Instant::now();
            self.decide();
            self.evictor.start_next();
            self.binder.send(true, &self.state.engine);
            let time = start.elapsed().max(LEAST_TIME_FOR_STATUSES);
            let allowance = Allowance { time, gives_way: self.has_urgent_writes() };
            self.statuses.write(&mut self.state, allowance);
        } else if self.state.role == Role::Shadow && self.stale.is_empty() {
            self.shadow.try_a_cycle(&mut self.state.engine);
        }
        if self.state.role != Role::Leader {
            // A new leader looks at every group anyway.
            self.state.engine.take_changed_groups();
        }
        self.binder.send(self.stale.is_empty() && !self.is_stopping, &self.state.engine);
    }

    fn advance_role(&mut self) {
        if self.state.role == Role::Starting {
            self.start_catalog();
            let (nodes, pods) = (self.state.engine.nodes().count(), self.state.engine.pods().count());
            tracing::info!(nodes, pods, "read the cluster");
            self.set_role(if self.context.settings.mode == Mode::Shadow { Role::Shadow } else { Role::Standby });
        }
        if self.has_won && self.state.role == Role::Standby {
            tracing::info!("leading");
            self.set_role(Role::Leader);
            self.state.usage_meter.start(clock::now());
            self.evictor.resume(&self.state.engine);
            self.statuses.start();
        }
    }

    fn set_role(&mut self, role: Role) {
        self.state.role = role;
        self.role.send_replace(role);
    }

    fn decide(&mut self) {
        let (engine, start) = (&mut self.state.engine, Instant::now());
        let cycles = engine.stats().cycles;
        let decisions = engine.decide(clock::now());
        if engine.stats().cycles > cycles {
            self.context.metrics.cycle(start.elapsed());
            self.statuses.queues.mark();
        }
        if std::mem::take(&mut self.intake.has_new_pods) {
            self.new_pods_find_room = !decisions.waiting.iter().any(|new| new.reason.wants_nodes());
        }
        for NewReason { pod, .. } in decisions.waiting {
            self.statuses.pods.mark(pod);
        }
        let (mut making_room, binding): (Vec<_>, _) = decisions.plans.into_iter().partition(|it| it.binds.is_empty());
        self.binder.accept(binding, engine);
        self.binder.spare_unsent_victims(&mut making_room, engine);
        self.evictor.accept(making_room, engine);
    }
}

pub(crate) fn is_on_a_node_for_a_queue(view: &PodView<'_>) -> bool {
    view.group.is_some() && matches!(view.state, PodState::Placed(_) | PodState::Leaving(_))
}

/// How many pods the group of this one needs.
fn minimum(engine: &Engine, view: PodView) -> u32 {
    match view.pod.member.as_ref().map(|member| &member.group) {
        Some(Membership::Declared(key)) => {
            engine.group(key).and_then(|group| group.declared).map_or(0, |group| group.min_pods)
        }
        Some(Membership::Implied { terms, .. }) => terms.min_pods,
        None => 0,
    }
}
