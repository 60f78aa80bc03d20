use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use super::connect::{Body, Connection, connection};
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
/// How long a write that can wait gives way to binds, so that endless binding does not starve it.
const LONGEST_YIELD: Duration = Duration::from_secs(1);

/// Requests to one API server. Cheap to clone. Only [`Self::write_patiently`] ever retries.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    calls: Connection,
    /// Apart from the calls, so that a slow reader of lists and watches never holds up a bind or the Lease.
    streams: Connection,
    server: String,
    fence: Fence,
    /// How many urgent writes are under way.
    urgent: watch::Sender<usize>,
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
        let config = target.config().await?;
        Ok(Self(Arc::new(Inner {
            calls: connection(&config)?,
            streams: connection(&config)?,
            server: config.cluster_url.to_string(),
            fence: Fence::default(),
            urgent: watch::Sender::new(0),
        })))
    }

    pub fn server(&self) -> &str {
        &self.0.server
    }

    pub(crate) fn fence(&self) -> &Fence {
        &self.0.fence
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Bytes, ApiError> {
        self.get_within(path, ANSWER_TIMEOUT).await
    }

    pub(crate) async fn get_within(&self, path: &str, limit: Duration) -> Result<Bytes, ApiError> {
        exchange(&self.0.calls, request(Method::GET, path, JSON, Vec::new())?, limit).await
    }

    pub(super) async fn get_page(&self, path: &str) -> Result<Bytes, ApiError> {
        exchange(&self.0.streams, request(Method::GET, path, JSON, Vec::new())?, READ_TIMEOUT).await
    }

    pub(super) async fn stream(&self, path: &str) -> Result<Body, ApiError> {
        let reply = send(&self.0.streams, request(Method::GET, path, JSON, Vec::new())?);
        timeout(ANSWER_TIMEOUT, reply).await.map_err(|error| ApiError::lost(&error))?
    }

    /// One attempt, and only as the leader. The server is told to give up before the right to write ends.
    pub(crate) async fn write(&self, verb: Verb, path: &str, body: &impl Serialize) -> Result<Bytes, ApiError> {
        let limit = self.0.fence.time_left().ok_or(ApiError::NotLeader)?;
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
        self.0.fence.time_left().ok_or(ApiError::NotLeader)?;
        self.write_unfenced(verb, path, body, ADMISSION_TIMEOUT).await
    }

    /// Tries again for as long as the failure is transient and this instance leads. The write must be safe to repeat.
    pub(crate) async fn write_patiently(
        &self,
        verb: Verb,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Bytes, ApiError> {
        let mut failures = 0;
        loop {
            match self.write(verb, path, body).await {
                Err(error) if error.is_transient() && !matches!(error, ApiError::NotLeader) && failures < 10 => {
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
        let path =
            format!("{path}{}timeout={}ms", if path.contains('?') { '&' } else { '?' }, limit.as_millis().max(1));
        let body = serde_json::to_vec(body).map_err(|error| invalid(&error))?;
        exchange(&self.0.calls, request(method, &path, content, body)?, limit).await
    }

    /// While the result lives, the writes that can wait do.
    pub(crate) fn urgent(&self) -> Urgent {
        self.0.urgent.send_if_modified(|count| {
            *count += 1;
            false
        });
        Urgent(self.clone())
    }

    /// Gives way to binds and evictions, for a second at most. Call it before a write that can wait.
    pub(crate) async fn yield_to_binds(&self) {
        let _ = timeout(LONGEST_YIELD, self.quiet()).await;
    }

    /// Gives way to them for as long as they go on.
    pub(crate) async fn quiet(&self) {
        let _ = self.0.urgent.subscribe().wait_for(|&count| count == 0).await;
    }
}

pub(crate) struct Urgent(Client);

impl Drop for Urgent {
    fn drop(&mut self) {
        self.0.0.urgent.send_if_modified(|count| {
            *count -= 1;
            *count == 0
        });
    }
}

/// A request that cannot even be formed fails as one that the server could not parse.
fn invalid(error: &dyn std::error::Error) -> ApiError {
    ApiError::Status { code: 400, message: error.to_string(), retry_after: None }
}

fn request(method: Method, path: &str, content: &'static str, body: Vec<u8>) -> Result<Request<Full<Bytes>>, ApiError> {
    let request = Request::builder().method(method).uri(path).header(ACCEPT, JSON).header(CONTENT_TYPE, content);
    let request = request.header(USER_AGENT, concat!("berth/", env!("CARGO_PKG_VERSION")));
    request.body(body.into()).map_err(|error| invalid(&error))
}

async fn exchange(over: &Connection, request: Request<Full<Bytes>>, limit: Duration) -> Result<Bytes, ApiError> {
    let _in_flight = InFlight::new();
    let reply = async { collect(send(over, request).await?).await };
    timeout(limit, reply).await.map_err(|error| ApiError::lost(&error))?
}

async fn send(over: &Connection, request: Request<Full<Bytes>>) -> Result<Body, ApiError> {
    let response: Response<Body> = over.clone().oneshot(request).await.map_err(|error| {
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
