use berth_engine::model::Name;
use tokio::sync::{mpsc, watch};

use crate::api::{Client, News};
use crate::events::Events;
use crate::handle::Handle;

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
    pub pods: mpsc::UnboundedReceiver<News>,
    pub pod_groups: mpsc::UnboundedReceiver<News>,
    pub queues: mpsc::UnboundedReceiver<News>,
    pub scheduler_names: Vec<Name>,
    /// Whether to act on Volcano's Jobs and Commands.
    pub job_controller: bool,
    pub placeholder_image: Option<String>,
}
