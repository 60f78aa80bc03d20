use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use serde::Serialize;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::connect::{Body, Connection, Endpoint};
use super::credentials::Credentials;
use super::error::with_causes;
use super::fence::Fence;
use super::{ApiError, ConnectError, Target};
use crate::runtime::InFlight;

const JSON: &str = "application/json";
/// For one object, or the start of a watch.
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// For a page of a list. The server gives up after a minute.
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(70);
pub(crate) const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server gives any write 34 seconds at most, and a webhook may take 30 of them. This leaves time for its answer.
const ADMISSION_TIMEOUT: Duration = Duration::from_secs(36);
/// How many requests the API server takes at once on one connection, unless it is told otherwise.
const STREAMS: usize = 100;
const MOST_RETRIES: u32 = 10;

/// Requests to one API server. Cheap to clone. Only [`Self::write_with_retries`] ever retries.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    calls: Arc<Connection>,
    /// If there are any, a write waits for one before its time starts to run.
    free_streams: Option<Arc<Semaphore>>,
}

struct Shared {
    endpoint: Arc<Endpoint>,
    /// Apart from the calls, so that a slow reader of lists and watches never holds up a bind.
    lists_and_watches: Connection,
    fence: Fence,
    /// How many urgent writes are under way.
    urgent: watch::Sender<usize>,
    catch_up_requests: watch::Sender<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Replace,
    MergePatch,
    /// Merges lists by key, as a pod's conditions need. Built-in kinds only.
    StrategicPatch,
    /// The body is `DeleteOptions`.
    Delete,
}

impl Client {
    /// Reads the credentials. The server is not called yet.
    pub async fn connect(target: &Target) -> Result<Self, ConnectError> {
        let endpoint = Arc::new(Endpoint::new(target).await?);
        let calls = Arc::new(Connection::new(&endpoint));
        let shared = Shared {
            lists_and_watches: Connection::new(&endpoint),
            endpoint,
            fence: Fence::default(),
            urgent: watch::Sender::new(0),
            catch_up_requests: watch::Sender::new(()),
        };
        Ok(Self { shared: Arc::new(shared), calls, free_streams: None })
    }

    /// The same client, for calls that must neither hold up this one's nor wait behind them. Any number of its writes
    /// may be started at once: they take turns.
    pub(crate) fn on_another_connection(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            calls: Arc::new(Connection::new(&self.shared.endpoint)),
            free_streams: Some(Arc::new(Semaphore::new(STREAMS))),
        }
    }

    /// Opens the connection ahead of the first burst of calls, each of which would otherwise make a handshake.
    pub(crate) async fn warm_up(self) {
        let _ = self.get("/version").await;
    }

    pub fn server(&self) -> &str {
        &self.shared.endpoint.url
    }

    /// The server has answered nothing but 401 for a while, though the credentials were read again.
    pub(crate) fn is_locked_out(&self) -> bool {
        self.shared.endpoint.login.is_locked_out()
    }

    pub(crate) fn fence(&self) -> &Fence {
        &self.shared.fence
    }

    pub(super) fn catch_up_requests(&self) -> &watch::Sender<()> {
        &self.shared.catch_up_requests
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Bytes, ApiError> {
        self.get_within(path, ANSWER_TIMEOUT).await
    }

    pub(crate) async fn get_within(&self, path: &str, limit: Duration) -> Result<Bytes, ApiError> {
        self.read(&self.calls, path, limit).await
    }

    pub(super) async fn get_page(&self, path: &str) -> Result<Bytes, ApiError> {
        self.read(&self.shared.lists_and_watches, path, READ_TIMEOUT).await
    }

    async fn read(&self, over: &Connection, path: &str, limit: Duration) -> Result<Bytes, ApiError> {
        let deadline = Instant::now() + limit;
        let credentials = self.credentials(deadline).await?;
        exchange(over, request(Method::GET, path, JSON, Vec::new())?, &credentials, deadline).await
    }

    pub(super) async fn stream(&self, path: &str) -> Result<Body, ApiError> {
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        let credentials = self.credentials(deadline).await?;
        let reply = send(&self.shared.lists_and_watches, request(Method::GET, path, JSON, Vec::new())?, &credentials);
        timeout_at(deadline, reply).await.map_err(|error| ApiError::lost(&error))?
    }

    async fn credentials(&self, deadline: Instant) -> Result<Arc<Credentials>, ApiError> {
        let credentials = timeout_at(deadline, self.shared.endpoint.login.credentials()).await;
        credentials.map_err(|_| ApiError::Unreachable("the exec plugin has yet to give credentials".into()))
    }

    async fn free_stream(&self) -> Option<SemaphorePermit<'_>> {
        self.free_streams.as_ref()?.acquire().await.ok()
    }

    /// One attempt, and only as the leader. The server is told to give up before the right to write ends.
    pub(crate) async fn write(&self, verb: Verb, path: &str, body: &impl Serialize) -> Result<Bytes, ApiError> {
        let _stream = self.free_stream().await;
        let limit = self.fence().time_left().ok_or(ApiError::NotLeader)?;
        self.write_unfenced(verb, path, body, limit.min(WRITE_TIMEOUT)).await
    }

    /// One attempt, begun only as the leader, with time for a hung webhook to be passed over.
    ///
    /// It may land after the right to write has ended. So it must be harmless then: it names the version or the UID that
    /// it is meant for, or makes an object that the next leader would make too, or delete on sight.
    pub(crate) async fn write_unhurried(
        &self,
        verb: Verb,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Bytes, ApiError> {
        let _stream = self.free_stream().await;
        self.fence().time_left().ok_or(ApiError::NotLeader)?;
        self.write_unfenced(verb, path, body, ADMISSION_TIMEOUT).await
    }

    /// Retries a transient failure while this instance leads, [`MOST_RETRIES`] times at most. The write must be safe to
    /// repeat.
    pub(crate) async fn write_with_retries(
        &self,
        verb: Verb,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Bytes, ApiError> {
        let mut failures = 0;
        loop {
            match self.write(verb, path, body).await {
                Err(error)
                    if error.is_transient() && !matches!(error, ApiError::NotLeader) && failures < MOST_RETRIES =>
                {
                    sleep(error.pause(failures)).await;
                }
                outcome => return outcome,
            }
            failures += 1;
        }
    }

    /// Outside this file, for the Lease alone.
    pub(crate) async fn write_unfenced(
        &self,
        verb: Verb,
        path: &str,
        body: &impl Serialize,
        limit: Duration,
    ) -> Result<Bytes, ApiError> {
        let (method, content) = match verb {
            Verb::Create => (Method::POST, JSON),
            Verb::Replace => (Method::PUT, JSON),
            Verb::MergePatch => (Method::PATCH, "application/merge-patch+json"),
            Verb::StrategicPatch => (Method::PATCH, "application/strategic-merge-patch+json"),
            Verb::Delete => (Method::DELETE, JSON),
        };
        let deadline = Instant::now() + limit;
        let credentials = self.credentials(deadline).await?;
        let milliseconds_left = deadline.saturating_duration_since(Instant::now()).as_millis().max(1);
        let separator = if path.contains('?') { '&' } else { '?' };
        let path = format!("{path}{separator}timeout={milliseconds_left}ms");
        let body = serde_json::to_vec(body).map_err(|error| invalid(&error))?;
        exchange(&self.calls, request(method, &path, content, body)?, &credentials, deadline).await
    }

    /// While the result lives, the writes that can wait do.
    pub(crate) fn urgent(&self) -> Urgent {
        self.shared.urgent.send_if_modified(|count| {
            *count += 1;
            false
        });
        Urgent(self.clone())
    }

    /// Waits until no bind or eviction is under way, but only for so long, or endless binding would starve the caller.
    pub(crate) async fn yield_to_binds(&self, at_most: Duration) {
        let mut urgent = self.shared.urgent.subscribe();
        let _ = timeout(at_most, urgent.wait_for(|&count| count == 0)).await;
    }
}

pub(crate) struct Urgent(Client);

impl Drop for Urgent {
    fn drop(&mut self) {
        self.0.shared.urgent.send_if_modified(|count| {
            *count -= 1;
            *count == 0
        });
    }
}

/// A request that cannot even be formed fails as one that the server could not parse.
fn invalid(error: &dyn std::error::Error) -> ApiError {
    ApiError::Status { code: 400, message: error.to_string(), retry_after: None, continue_token: None }
}

fn request(method: Method, path: &str, content: &'static str, body: Vec<u8>) -> Result<Request<Full<Bytes>>, ApiError> {
    let request = Request::builder().method(method).uri(path).header(ACCEPT, JSON).header(CONTENT_TYPE, content);
    let request = request.header(USER_AGENT, concat!("berth/", env!("CARGO_PKG_VERSION")));
    request.body(body.into()).map_err(|error| invalid(&error))
}

async fn exchange(
    over: &Connection,
    request: Request<Full<Bytes>>,
    credentials: &Arc<Credentials>,
    deadline: Instant,
) -> Result<Bytes, ApiError> {
    let _in_flight = InFlight::new();
    let reply = async { collect(send(over, request, credentials).await?).await };
    timeout_at(deadline, reply).await.map_err(|error| ApiError::lost(&error))?
}

async fn send(
    over: &Connection,
    request: Request<Full<Bytes>>,
    credentials: &Arc<Credentials>,
) -> Result<Body, ApiError> {
    let response = over.send(request, credentials).await.map_err(|error| {
        match error.downcast_ref::<hyper_util::client::legacy::Error>() {
            Some(error) if error.is_connect() => ApiError::Unreachable(with_causes(error)),
            _ => ApiError::lost(&*error),
        }
    })?;
    let (head, body) = response.into_parts();
    if head.status.is_success() {
        return Ok(body);
    }
    let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.clamp(1, 60)));
    Err(ApiError::from_reply(head.status.as_u16(), &collect(body).await.unwrap_or_default(), retry_after))
}

async fn collect(body: Body) -> Result<Bytes, ApiError> {
    Ok(body.collect().await.map_err(|error| ApiError::lost(&*error))?.to_bytes())
}
