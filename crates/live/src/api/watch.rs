use std::time::Duration;

use berth_engine::model::Key;
use bytes::{Bytes, BytesMut};
use foldhash::HashSet;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::client::READ_TIMEOUT;
use super::{ApiError, Client, Item, Resource};

/// How often to look for a resource that the cluster does not serve.
const ABSENT_PAUSE: Duration = Duration::from_secs(5);
/// How often to ask again for an optional resource that is forbidden.
const FORBIDDEN_PAUSE: Duration = Duration::from_secs(30);
/// To catch up, so many objects are listed again sooner than a bookmark would come.
const QUICK_TO_LIST: usize = 2000;
/// The server sends a bookmark two seconds before a watch is to end, so this is the shortest that gets one.
const SECONDS_FOR_A_BOOKMARK: u64 = 3;
/// What a watch may run ahead of its reader.
const BACKLOG: usize = 256;
/// A request that fails after so long starts the backoff afresh.
const BACKOFF_RESET: Duration = Duration::from_secs(10);
/// Of failures in a row, the second is logged, and then one in this many.
const FAILURES_PER_WARNING: u32 = 12;

/// What a watch tells. It opens with `Stale`, the objects and `Current`, and does the same after any gap.
#[derive(Clone, Debug)]
pub enum WatchEvent {
    /// What was told so far may be out of date, until `Current`.
    Stale,
    /// An object is new, changed, or listed again. It may be another of the same name: mind the UID.
    Put(Item),
    /// It was deleted, or was missing from a new list.
    Gone(Key),
    /// All that happened before `Stale` has been told. A resource that the cluster does not serve is current, and
    /// empty. So is one that is forbidden, if Berth can do without it.
    Current,
}

impl Client {
    /// Follows a resource until the receiver is dropped, through outages, expired versions and a late definition.
    pub(crate) fn watch(&self, resource: Resource) -> mpsc::Receiver<WatchEvent> {
        self.watch_with_receipt(resource).0
    }

    /// Has every watch go stale and prove that it is not lagging, which otherwise looks like a quiet cluster.
    pub(crate) fn request_catch_up(&self) {
        self.catch_up_requests().send_replace(());
    }

    /// The receipt comes after [`Self::request_catch_up`], once the reader has received the `Current` that answers it.
    pub(crate) fn watch_with_receipt(&self, resource: Resource) -> (mpsc::Receiver<WatchEvent>, oneshot::Receiver<()>) {
        let (reader, events) = mpsc::channel(BACKLOG);
        let (receipt_sender, receipt) = oneshot::channel();
        let watch = Watch {
            client: self.clone(),
            resource,
            reader: reader.clone(),
            known: HashSet::default(),
            is_current: true,
            catch_up_requests: self.catch_up_requests().subscribe(),
            is_catch_up_requested: false,
            receipt: Some(receipt_sender),
        };
        tokio::spawn(async move {
            tokio::select! {
                () = watch.run() => {}
                () = reader.closed() => {}
            }
        });
        (events, receipt)
    }
}

/// The API server's resource versions are numbers that rise.
fn has_reached(version: &str, goal: &str) -> bool {
    matches!((version.parse::<u64>(), goal.parse::<u64>()), (Ok(version), Ok(goal)) if version >= goal)
}

struct Watch {
    client: Client,
    resource: Resource,
    reader: mpsc::Sender<WatchEvent>,
    known: HashSet<Key>,
    is_current: bool,
    catch_up_requests: watch::Receiver<()>,
    /// The request came before the list or the proof that is under way, so that answers it.
    is_catch_up_requested: bool,
    receipt: Option<oneshot::Sender<()>>,
}

impl Watch {
    async fn run(mut self) {
        // Where to watch from. With none, the next step is a list.
        let mut version = None;
        let mut failures = 0;
        let mut is_absent = false;
        let mut has_warned = false;
        self.set_current(false).await;
        loop {
            if self.catch_up_requests.borrow_and_update().has_changed() {
                self.is_catch_up_requested = true;
                self.set_current(false).await;
            }
            let start = Instant::now();
            let outcome = match &mut version {
                Some(version) if self.is_current => self.follow(version, None).await.inspect(|()| failures = 0),
                Some(version) if self.known.len() > QUICK_TO_LIST => self.catch_up(version).await,
                _ => self.list(is_absent).await.map(|listed| version = Some(listed)),
            };
            let Err(error) = outcome else {
                is_absent = false;
                continue;
            };
            if start.elapsed() > BACKOFF_RESET {
                failures = 0;
            }
            if self.resource.is_optional() && version.is_none() && matches!(error.code(), Some(403 | 404)) {
                match self.client.discover(self.resource).await {
                    Ok(Some(served)) if served != self.resource => {
                        self.resource = served;
                        continue;
                    }
                    Ok(None) if self.is_uninstalled().await => {
                        is_absent = true;
                        self.forget_all_but(HashSet::default()).await;
                        self.wait_until_served().await;
                        continue;
                    }
                    _ => {}
                }
            }
            match error.code() {
                Some(403) if let Some(warning) = self.resource.warning_if_watch_is_forbidden() => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("{warning}");
                    }
                    // Where only the watch is refused, the last list stands until the next.
                    match version.take() {
                        Some(_) => self.set_current(true).await,
                        None => self.forget_all_but(HashSet::default()).await,
                    }
                    self.pause(FORBIDDEN_PAUSE).await;
                    continue;
                }
                // The version is too old for the server's history, or too new for a server that was restored.
                Some(404 | 410 | 504) => version = None,
                _ if failures % FAILURES_PER_WARNING == 1 => {
                    tracing::warn!(resource = %self.resource, %error, "cannot watch")
                }
                _ => {}
            }
            is_absent = false;
            self.set_current(false).await;
            sleep(error.pause(failures.min(4))).await;
            failures += 1;
        }
    }

    async fn pause(&self, span: Duration) {
        let _ = timeout(span, self.catch_up_request()).await;
    }

    /// Returns sooner if there is a request to catch up, or discovery fails.
    async fn wait_until_served(&self) {
        while timeout(ABSENT_PAUSE, self.catch_up_request()).await.is_err() {
            if !matches!(self.client.discover(self.resource).await, Ok(None)) {
                return;
            }
        }
    }

    /// Waits for one, and leaves it for `run` to take.
    async fn catch_up_request(&self) {
        let _ = self.catch_up_requests.clone().changed().await;
    }

    /// A server that is starting may answer 404 for a resource that exists. Believe it only of one that is ready.
    async fn is_uninstalled(&self) -> bool {
        if self.known.is_empty() {
            return true;
        }
        let is_ready = !self.client.get("/readyz").await.is_err_and(|error| error.is_transient());
        is_ready && matches!(self.client.discover(self.resource).await, Ok(None))
    }

    /// Returns the version to watch from.
    async fn list(&mut self, was_absent: bool) -> Result<String, ApiError> {
        let client = self.client.clone();
        let (mut pages, mut listed) = (client.list(self.resource), HashSet::default());
        loop {
            let page = match pages.next().await {
                Err(error) if error.code() == Some(429) && !was_absent => {
                    sleep(error.pause(2)).await;
                    continue;
                }
                page => page?,
            };
            let Some(items) = page else { break };
            self.set_current(false).await;
            for item in items {
                listed.insert(item.key.clone());
                self.known.insert(item.key.clone());
                self.tell(WatchEvent::Put(item)).await;
            }
        }
        self.forget_all_but(listed).await;
        Ok(pages.version)
    }

    async fn forget_all_but(&mut self, listed: HashSet<Key>) {
        let known = std::mem::replace(&mut self.known, listed);
        for key in known.into_iter().filter(|key| !self.known.contains(key)) {
            self.tell(WatchEvent::Gone(key)).await;
        }
        self.set_current(true).await;
    }

    /// Proves that the watch has caught up, without a list of all the objects where that can be done.
    ///
    /// Silence proves nothing, since a server whose cache lags is silent too. The proof is an event or a bookmark at the
    /// version that a consistent read gave.
    async fn catch_up(&mut self, version: &mut String) -> Result<(), ApiError> {
        let goal = self.client.latest_version(self.resource).await?;
        if !has_reached(version, &goal) {
            self.follow(version, Some(&goal)).await?;
        }
        if has_reached(version, &goal) {
            self.set_current(true).await;
        } else {
            tracing::debug!(resource = %self.resource, "the watch has not reached the latest version: listing again");
            *version = self.list(false).await?;
        }
        Ok(())
    }

    /// Reads one watch request to its end. With a goal the request is short, and is left once that is reached.
    async fn follow(&mut self, version: &mut String, goal: Option<&str>) -> Result<(), ApiError> {
        let query = self.resource.query();
        let seconds = if goal.is_some() { SECONDS_FOR_A_BOOKMARK } else { fastrand::u64(300..600) };
        let path =
            format!("{query}watch=1&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}");
        let start = Instant::now();
        let mut body = self.client.stream(&path).await?;
        let mut buffer = BytesMut::new();
        loop {
            let frame = tokio::select! {
                frame = timeout(Duration::from_secs(seconds) + READ_TIMEOUT, body.frame()) => frame,
                () = self.catch_up_request(), if goal.is_none() => return Ok(()),
            };
            let frame = match frame.map_err(|error| ApiError::lost(&error))? {
                Some(frame) => frame.map_err(|error| ApiError::lost(&*error))?,
                None if start.elapsed() < Duration::from_secs(1) => {
                    return Err(ApiError::Lost("the watch ended at once".into()));
                }
                None => return Ok(()),
            };
            let mut searched = buffer.len();
            buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
            while let Some(at) = memchr::memchr(b'\n', &buffer[searched..]) {
                self.take_event(&buffer.split_to(searched + at + 1).freeze(), version).await?;
                searched = 0;
            }
            if goal.is_some_and(|goal| has_reached(version, goal)) {
                return Ok(());
            }
        }
    }

    async fn take_event(&mut self, line: &Bytes, version: &mut String) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct Event<'a> {
            r#type: &'a str,
            #[serde(borrow)]
            object: &'a RawValue,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }
        let Event { r#type, object } = serde_json::from_slice(line).map_err(|error| ApiError::lost(&error))?;
        if r#type == "ERROR" {
            let Status { code } = serde_json::from_str(object.get()).map_err(|error| ApiError::lost(&error))?;
            return Err(ApiError::from_reply(code, object.get().as_bytes(), None));
        }
        let (item, meta) = Item::within(line, object, self.resource.api_version)?;
        meta.resource_version.as_ref().clone_into(version);
        match r#type {
            "ADDED" | "MODIFIED" => {
                self.known.insert(item.key.clone());
                self.tell(WatchEvent::Put(Item { is_update: r#type == "MODIFIED", ..item })).await;
            }
            "DELETED" => {
                self.known.remove(&item.key);
                self.tell(WatchEvent::Gone(item.key)).await;
            }
            _ => {}
        }
        Ok(())
    }

    async fn set_current(&mut self, is_current: bool) {
        if std::mem::replace(&mut self.is_current, is_current) != is_current {
            self.tell(if is_current { WatchEvent::Current } else { WatchEvent::Stale }).await;
        }
        if is_current
            && self.is_catch_up_requested
            && let Some(receipt) = self.receipt.take()
        {
            // All the slots are free only when the reader has received everything.
            drop(self.reader.reserve_many(BACKLOG).await);
            let _ = receipt.send(());
        }
    }

    async fn tell(&self, event: WatchEvent) {
        // If the reader is gone, this task is about to be ended.
        let _ = self.reader.send(event).await;
    }
}
