//! The controllers that run beside the scheduler: Volcano's Jobs, CronJobs and JobFlows, Commands for Queues, and
//! YuniKorn's placeholders.
//!
//! ```text
//! watches ──► Jobs, Queues, Applications ──► WorkQueue ──► a task for each piece of work ──► API server
//!             (what is known)                (when)        (asks a pure function, carries out its effects)
//! ```
//!
//! One loop owns all that is known, and a task works on a copy. All that must survive a restart is in the cluster.

mod command;
mod job;
mod makers;
mod placeholders;
mod queue;
mod work_queue;
mod writes;

use std::sync::Arc;

use berth_engine::model::{Key, Name};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::api::{Client, Resource, WatchEvent};
use crate::events::Events;
use crate::handle::Handle;
use command::Commands;
use makers::{MadeJobs, Maker};
use work_queue::{Next, WorkQueue};

/// How many Jobs and applications are worked on at once.
const TASKS: usize = 16;

/// What the controllers get from the scheduler that they run beside.
///
/// They start on a standby too, to keep warm. When the Lease is lost they are dropped, and started afresh.
pub(crate) struct Context {
    pub client: Client,
    pub events: Events,
    pub scheduler: Handle,
    /// Turns true once, when this instance holds the Lease and its pods are up to date.
    pub leading: watch::Receiver<bool>,
    /// Copies of the scheduler's own watches. They are unbounded so that no controller can stall it: keep draining.
    pub pods: mpsc::UnboundedReceiver<WatchEvent>,
    pub pod_groups: mpsc::UnboundedReceiver<WatchEvent>,
    pub queues: mpsc::UnboundedReceiver<WatchEvent>,
    pub scheduler_names: Vec<Name>,
    /// Whether to act on Volcano's Jobs and Commands.
    pub job_controller: bool,
    pub placeholder_image: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Work {
    Job(Key),
    Maker(Maker, Key),
    Queues,
    Application(Name),
}

/// What a task hands back, for the next one on the same work.
enum Memory {
    Job(Key, job::Memory),
    /// A turn that stored its status.
    Maker(makers::Turn),
    Application(Name, placeholders::Memory),
    None,
}

/// What every task may use.
struct Tools {
    client: Client,
    events: Events,
    scheduler: Handle,
    placeholder_image: Option<String>,
}

#[derive(Clone, Copy)]
enum Source {
    Pods,
    PodGroups,
    Queues,
    Jobs,
    Commands,
    CronJobs,
    JobFlows,
}

struct Controllers {
    tools: Arc<Tools>,
    scheduler_names: Vec<Name>,
    job_controller: bool,
    /// By [`Source`]. Nothing is decided from a view that may have a gap.
    current: [bool; 7],
    jobs: job::Jobs,
    made_jobs: MadeJobs,
    commands: Commands,
    queues: queue::Queues,
    applications: placeholders::Applications,
    work_queue: WorkQueue<Work>,
    tasks: JoinSet<(Work, Next, Memory)>,
}

pub(crate) async fn run(context: Context) {
    let Context { client, events, scheduler, mut leading, mut pods, mut pod_groups, mut queues, .. } = context;
    let watch = |resource| if context.job_controller { client.watch(resource) } else { mpsc::channel(1).1 };
    let (mut jobs, mut commands) = (watch(Resource::JOBS), watch(Resource::COMMANDS));
    let (mut cron_jobs, mut job_flows) = (watch(Resource::CRON_JOBS), watch(Resource::JOB_FLOWS));
    if !context.job_controller {
        tracing::info!(
            "leaving Volcano's Jobs and Commands alone; without --no-job-controller Berth would take them on"
        );
    }
    let mut all = Controllers {
        tools: Arc::new(Tools { client, events, scheduler, placeholder_image: context.placeholder_image }),
        scheduler_names: context.scheduler_names,
        job_controller: context.job_controller,
        current: [false; 7],
        jobs: job::Jobs::default(),
        made_jobs: MadeJobs::default(),
        commands: Commands::default(),
        queues: queue::Queues::default(),
        applications: placeholders::Applications::default(),
        work_queue: WorkQueue::default(),
        tasks: JoinSet::new(),
    };
    loop {
        // Whatever was sent before the lead was won is observed before anything is done.
        let leads = *leading.borrow_and_update();
        for (source, tap) in
            [(Source::Pods, &mut pods), (Source::PodGroups, &mut pod_groups), (Source::Queues, &mut queues)]
        {
            for _ in 0..tap.len() {
                if let Ok(event) = tap.try_recv() {
                    all.observe(source, event);
                }
            }
        }
        let alarm = if leads { all.start_due_work() } else { None };
        tokio::select! {
            Some(event) = pods.recv() => all.observe(Source::Pods, event),
            Some(event) = pod_groups.recv() => all.observe(Source::PodGroups, event),
            Some(event) = queues.recv() => all.observe(Source::Queues, event),
            Some(event) = jobs.recv() => all.observe(Source::Jobs, event),
            Some(event) = commands.recv() => all.observe(Source::Commands, event),
            Some(event) = cron_jobs.recv() => all.observe(Source::CronJobs, event),
            Some(event) = job_flows.recv() => all.observe(Source::JobFlows, event),
            Some(Ok((work, next, memory))) = all.tasks.join_next() => all.finish(work, next, memory),
            Ok(()) = leading.changed() => {}
            Some(()) = async { sleep_until(alarm?).await; Some(()) } => {}
            else => return,
        }
    }
}

impl Controllers {
    fn observe(&mut self, source: Source, event: WatchEvent) {
        let (key, json) = match &event {
            WatchEvent::Put(item) => (&item.key, Some(&*item.json)),
            WatchEvent::Gone(key) => (key, None),
            WatchEvent::Stale => return self.current[source as usize] = false,
            WatchEvent::Current => {
                self.current[source as usize] = true;
                return self.work_queue.resume();
            }
        };
        let mut enqueue = |work| self.work_queue.enqueue(work);
        match source {
            Source::Pods => {
                self.applications.observe_pod(key, json, &self.scheduler_names, &mut enqueue);
                if self.job_controller {
                    self.jobs.observe_pod(key, json, &mut enqueue);
                }
            }
            _ if !self.job_controller => {}
            Source::PodGroups => {
                self.jobs.observe_group(key, json, &mut enqueue);
                self.queues.observe_group(key, json, &mut enqueue);
            }
            Source::Queues => self.queues.observe_queue(key, json, &mut enqueue),
            Source::Jobs => {
                self.jobs.observe_job(key, json, &self.scheduler_names, &mut enqueue);
                self.made_jobs.observe_job(key, json, &mut enqueue);
            }
            Source::CronJobs => enqueue(Work::Maker(Maker::CronJob, key.clone())),
            Source::JobFlows => enqueue(Work::Maker(Maker::JobFlow, key.clone())),
            Source::Commands => self.commands.observe(key, json, &mut enqueue),
        }
    }

    /// Returns when to call again.
    fn start_due_work(&mut self) -> Option<Instant> {
        while self.tasks.len() < TASKS {
            let Some(work) = self.work_queue.take_due() else { return self.work_queue.earliest() };
            let needs: &[Source] = match work {
                Work::Job(_) => &[Source::Jobs, Source::Pods, Source::PodGroups],
                Work::Maker(..) => &[Source::Jobs],
                Work::Queues => &[Source::Queues, Source::PodGroups],
                Work::Application(_) => &[Source::Pods],
            };
            if needs.iter().all(|source| self.current[*source as usize]) {
                self.start(work);
            } else {
                self.work_queue.suspend(work);
            }
        }
        None
    }

    fn start(&mut self, work: Work) {
        let tools = self.tools.clone();
        let command = self.commands.oldest(&work).cloned();
        match work.clone() {
            Work::Job(key) => match (self.jobs.turn(&key, command.clone()), command) {
                (Some(turn), _) => {
                    self.tasks.spawn(async move {
                        let (next, memory) = turn.take(&tools).await;
                        (work, next, Memory::Job(key, memory))
                    });
                }
                (None, Some(command)) if !self.jobs.knows(&key) => {
                    self.tasks.spawn(async move {
                        let outcome = command::dismiss_if_orphaned(&tools, &command, &Resource::JOBS.path(&key)).await;
                        (work, Next::after(outcome), Memory::None)
                    });
                }
                (None, _) => self.work_queue.finish(work, Next::Idle),
            },
            Work::Maker(maker, key) => {
                let turn = self.made_jobs.turn(maker, &key, &self.scheduler_names);
                self.tasks.spawn(async move {
                    match turn.take(&tools).await {
                        Ok(next) => (work, next, Memory::Maker(turn)),
                        Err(error) => (work, Next::failed(&error), Memory::None),
                    }
                });
            }
            Work::Queues => {
                let effects = self.queues.step(command.as_ref());
                self.tasks
                    .spawn(async move { (work, Next::after(queue::carry_out(&tools, effects).await), Memory::None) });
            }
            Work::Application(id) => {
                let turn = self.applications.turn(&id);
                self.tasks.spawn(async move {
                    let (next, memory) = turn.take(&tools).await;
                    (work, next, Memory::Application(id, memory))
                });
            }
        }
    }

    fn finish(&mut self, work: Work, next: Next, memory: Memory) {
        match memory {
            Memory::Job(key, memory) => self.jobs.remember(&key, memory),
            Memory::Application(id, memory) => self.applications.remember(&id, memory),
            Memory::Maker(turn) => self.made_jobs.note_stored(&turn),
            Memory::None => {}
        }
        self.work_queue.finish(work, next);
    }
}
