//! The life of `berth run`: a series of terms, each from an empty engine to the loss of the Lease.
//!
//! A leader assumes that its decisions take effect. Once it has lost the Lease it cannot know which did, so it
//! keeps nothing of them: the next term lists the cluster again, and stands by.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use berth_objects::Kind;
use futures::FutureExt;
use futures::future::{FusedFuture, join_all};
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::api::{Client, Resource, WatchEvent};
use crate::config_files::ConfigFiles;
use crate::controller::Context;
use crate::events::Events;
use crate::lease::Election;
use crate::metrics::{Metrics, MetricsFormat};
use crate::scheduler::{CarryOver, InboxSender, Input, Scheduler, SchedulerContext, inbox};
use crate::{ConnectError, Handle, Mode, Role, Settings, controller, measured_load, usage_store};

/// Everything that a decision depends on.
pub(crate) const WATCHED: &[Kind] = &[
    Kind::ConfigMap,
    Kind::Namespace,
    Kind::PriorityClass,
    Kind::ResourceQuota,
    Kind::Node,
    Kind::HyperNode,
    Kind::KueueTopology,
    Kind::KaiTopology,
    Kind::StorageClass,
    Kind::CsiDriver,
    Kind::CsiNode,
    Kind::CsiStorageCapacity,
    Kind::VolumeAttachment,
    Kind::PersistentVolume,
    Kind::PersistentVolumeClaim,
    Kind::DeviceClass,
    Kind::DeviceTaintRule,
    Kind::ResourceSlice,
    Kind::ResourceClaim,
    Kind::PodDisruptionBudget,
    Kind::Service,
    Kind::ReplicaSet,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::BatchJob,
    Kind::Queue,
    Kind::PodGroup,
    Kind::NativePodGroup,
    Kind::CoschedulingPodGroup,
    Kind::Pod,
];

/// On the way out: how long for the writes in flight, then for unsent events and again for the Lease. Together they
/// fit a pod's usual grace period of 30 seconds.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("{0}")]
    Config(String),
}

/// The scheduler and its controllers, ready to run.
pub struct Service {
    context: SchedulerContext,
    identity: String,
    files: Arc<Mutex<ConfigFiles>>,
    handle: Handle,
    carry_over: CarryOver,
    leader: watch::Sender<Option<String>>,
}

/// What the probes and Prometheus ask. Cheap to clone.
#[derive(Clone)]
pub struct Monitor {
    handle: Handle,
    context: SchedulerContext,
    leader: watch::Receiver<Option<String>>,
}

impl Monitor {
    /// `None` if the scheduler's thread has stopped. It does not return while that thread is stuck.
    pub async fn role(&self) -> Option<Role> {
        self.handle.ask(|state| state.role).await
    }

    /// The host of the instance that holds the Lease, if that is another. In a cluster it is a pod's name.
    pub fn leader(&self) -> Option<String> {
        let identity = self.leader.borrow().clone()?;
        Some(identity.rsplit_once('_').map_or(identity.as_str(), |(host, _)| host).to_owned())
    }

    /// The API server keeps refusing Berth's credentials.
    pub fn is_locked_out(&self) -> bool {
        self.context.client.is_locked_out()
    }

    pub async fn metrics(&self, format: MetricsFormat) -> Option<String> {
        let unsent_events = self.context.events.unsent();
        let gauges = self.handle.ask(move |state| crate::metrics::gauges(state, unsent_events)).await?;
        self.context.metrics.encode(&gauges, format).ok()
    }
}

impl Service {
    /// Reads the credentials and the configuration files. The cluster is not called yet.
    pub async fn new(settings: Settings) -> Result<Self, StartError> {
        let files = ConfigFiles::open(&settings.config_files, settings.settings_file.as_deref());
        let pinned = files.parse().map_err(StartError::Config)?;
        let client = Client::connect(&settings.target).await?;
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "berth".into());
        let (handle, questions) = Handle::new();
        Ok(Self {
            context: SchedulerContext {
                client,
                events: Events::default(),
                metrics: Arc::new(Metrics::new()),
                settings: Arc::new(settings),
            },
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            files: Arc::new(Mutex::new(files)),
            handle,
            carry_over: CarryOver::new(questions, pinned),
            leader: watch::Sender::default(),
        })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub fn monitor(&self) -> Monitor {
        Monitor { handle: self.handle(), context: self.context.clone(), leader: self.leader.subscribe() }
    }

    /// Runs until `stop` is ready, then finishes the writes in flight and hands the Lease over.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let Self { context, identity, files, handle, mut carry_over, leader } = self;
        let SchedulerContext { client, settings, .. } = &context;
        let names = settings.scheduler_names.join(", ");
        tracing::info!(server = client.server(), scheduler_names = names, identity, "starting");
        // However many writes a slow webhook holds up, a renewal must find a free stream.
        let lease_client = client.on_another_connection();
        let mut election =
            Election::new(lease_client, identity.clone(), settings.leases(), settings.lease_duration, leader);
        let mut stop = pin!(stop.fuse());
        loop {
            let (mut term, scheduler) = Term::begin(&context, &handle, &files, carry_over);
            term.serve(&mut election, &identity, &mut stop).await;
            // With its inbox closed the scheduler returns at once, and drops its writes.
            drop(term);
            carry_over = match scheduler.await {
                Ok(carry_over) => carry_over,
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            };
            if stop.is_terminated() {
                return;
            }
            tracing::warn!("lost the Lease: reading the cluster afresh, as a standby");
        }
    }
}

struct Term {
    context: SchedulerContext,
    inbox: InboxSender,
    role: watch::Receiver<Role>,
    /// For the controllers and the events, whose writes must not keep a bind waiting.
    background_client: Client,
    /// One for each watch of the scheduler's.
    catch_up_receipts: Vec<oneshot::Receiver<()>>,
    tasks: JoinSet<()>,
    controllers: JoinSet<()>,
}

impl Term {
    fn begin(
        context: &SchedulerContext,
        handle: &Handle,
        files: &Arc<Mutex<ConfigFiles>>,
        carry_over: CarryOver,
    ) -> (Self, tokio::task::JoinHandle<CarryOver>) {
        let SchedulerContext { client, events, settings, .. } = context;
        let (inbox, inputs) = inbox();
        let (mut tasks, mut controllers) = (JoinSet::new(), JoinSet::new());
        let (pod_tap, pods) = mpsc::unbounded_channel();
        let (pod_group_tap, pod_groups) = mpsc::unbounded_channel();
        let (queue_tap, queues) = mpsc::unbounded_channel();
        let sources: Vec<_> = WATCHED
            .iter()
            .flat_map(|&kind| Resource::of(kind, settings.config_maps).into_iter().map(move |of| (kind, of)))
            .collect();
        let mut catch_up_receipts = Vec::new();
        for &(kind, resource) in &sources {
            let tap = match kind {
                Kind::Pod => Some(pod_tap.clone()),
                Kind::PodGroup => Some(pod_group_tap.clone()),
                Kind::Queue => Some(queue_tap.clone()),
                _ => None,
            };
            let (watch, receipt) = client.watch_with_receipt(resource);
            catch_up_receipts.push(receipt);
            tasks.spawn(forward(kind, resource, watch, inbox.clone(), tap));
        }
        tasks.spawn(reload(files.clone(), inbox.clone()));

        let (role_sender, role) = watch::channel(Role::Starting);
        let (mut has_started, load_reader) = (role.clone(), measured_load::run(handle.clone()));
        tasks.spawn(async move {
            if has_started.wait_for(|&role| role != Role::Starting).await.is_ok() {
                load_reader.await;
            }
        });
        let background_client = client.on_another_connection();
        if settings.mode != Mode::Shadow {
            tasks.spawn(client.clone().warm_up());
            tasks.spawn(background_client.clone().warm_up());
            let (leading_sender, leading) = watch::channel(false);
            let mut role = role.clone();
            let usage = usage_store::run(background_client.clone(), handle.clone(), settings.lease_namespace.clone());
            controllers.spawn(async move {
                let leads = role.wait_for(|&role| role == Role::Leader).await.is_ok();
                leading_sender.send_replace(leads);
                if leads {
                    usage.await;
                }
                leading_sender.closed().await;
            });
            controllers.spawn(controller::run(Context {
                client: background_client.clone(),
                events: events.clone(),
                scheduler: handle.clone(),
                leading,
                pods,
                pod_groups,
                queues,
                scheduler_names: settings.scheduler_names.clone(),
                job_controller: settings.job_controller,
                placeholder_image: settings.placeholder_image.clone(),
            }));
        }

        let (runtime, for_thread) = (tokio::runtime::Handle::current(), context.clone());
        let resources = sources.into_iter().map(|(_, resource)| resource).collect();
        let scheduler = tokio::task::spawn_blocking(move || {
            runtime.block_on(Scheduler::new(for_thread, carry_over, resources, role_sender).run(inputs))
        });
        (
            Self { context: context.clone(), inbox, role, background_client, catch_up_receipts, tasks, controllers },
            scheduler,
        )
    }

    /// Returns when it is time to stop, or the Lease is lost.
    async fn serve(&mut self, election: &mut Election, identity: &str, stop: &mut (impl Future + Unpin)) {
        let SchedulerContext { client, events, settings, .. } = self.context.clone();
        let win = async {
            // An instance that cannot schedule yet must not keep the Lease from one that can.
            let _ = self.role.wait_for(|&role| role != Role::Starting).await;
            match settings.mode {
                Mode::Elected => election.win().await,
                Mode::Alone => {
                    client.fence().open_until(Instant::now() + Duration::from_hours(24 * 365 * 30));
                    false
                }
                Mode::Shadow => std::future::pending().await,
            }
        };
        let had_predecessor = tokio::select! {
            had_predecessor = win => had_predecessor,
            _ = &mut *stop => return,
            () = self.inbox.closed() => return,
        };

        // A watch that lags the last leader's writes would have their room, quota or volumes given out twice.
        let mut receipts = Vec::new();
        if had_predecessor {
            client.request_catch_up();
            receipts = std::mem::take(&mut self.catch_up_receipts);
        }
        let inbox = self.inbox.clone();
        self.tasks.spawn(async move {
            if join_all(receipts).await.iter().all(Result::is_ok) {
                inbox.send(Input::Lead).await;
            }
        });
        let (writer, background_client, identity) =
            (events.clone(), self.background_client.clone(), identity.to_owned());
        self.tasks.spawn(async move { writer.write(&background_client, &identity).await });

        let finish = async {
            tokio::select! {
                _ = stop => {}
                () = self.inbox.closed() => return false,
            }
            tracing::info!("stopping: finishing the writes in flight");
            self.controllers.abort_all();
            self.inbox.send(Input::Stop).await;
            let is_clean = timeout(DRAIN_TIMEOUT, self.inbox.closed()).await.is_ok();
            let _ = timeout(CLEANUP_TIMEOUT, async {
                while events.unsent() > 0 {
                    sleep(Duration::from_millis(20)).await;
                }
            })
            .await;
            is_clean
        };
        if settings.mode != Mode::Elected {
            finish.await;
            return;
        }
        let is_clean = tokio::select! {
            is_clean = finish => is_clean,
            () = election.hold() => return,
        };
        // A write that is still unanswered may yet land, so then the Lease is left to expire.
        if is_clean && let Ok(Ok(())) = timeout(CLEANUP_TIMEOUT, election.resign()).await {
            tracing::info!("handed the Lease over");
        }
    }
}

async fn forward(
    kind: Kind,
    resource: Resource,
    mut watch: mpsc::Receiver<WatchEvent>,
    inbox: InboxSender,
    tap: Option<mpsc::UnboundedSender<WatchEvent>>,
) {
    while let Some(event) = watch.recv().await {
        let copy = tap.as_ref().map(|tap| (tap, event.clone()));
        // The scheduler hears first, so a controller that asks it about this event finds it there.
        inbox.send(Input::Watch(kind, resource, event)).await;
        if let Some((tap, event)) = copy {
            let _ = tap.send(event);
        }
    }
}

async fn reload(files: Arc<Mutex<ConfigFiles>>, inbox: InboxSender) {
    let mut files = files.lock().await;
    let mut next_change = async || {
        files.changed().await;
        Input::Files(files.parse())
    };
    // The end of a term must not come between reading a change and passing it on.
    while inbox.send_when_ready(next_change()).await {}
}
