//! Every version of every pod, of every device claim and of the Lease, in the order in which the API server stored them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use berth_testkit::devices::{CLAIMS, allocated, reserved_for};
use berth_testkit::{Api, Failure, wait_until};
use serde_json::Value;

use crate::install::text;
use crate::proxy::{OVERDUE, SENT_BY};

pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
/// Of an instance's Leases, the one that it takes first.
pub const LEASE: &str = "berth-berth";

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub job: String,
    pub queue: String,
    /// How many pods its job needs, and has.
    pub minimum: i64,
    pub size: i64,
    pub cores: i64,
    pub has_claim: bool,
    pub priority: i64,
    pub node: Option<String>,
    pub nominated: Option<String>,
    pub is_running: bool,
    pub is_terminating: bool,
    /// The name of the pod that its `DisruptionTarget` condition says it makes room for.
    pub evicted_for: Option<String>,
    /// Of its bind.
    pub sent_by: String,
    pub is_overdue: bool,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub uid: String,
    /// `NODE/DEVICE`.
    pub devices: Vec<String>,
    /// The UIDs of its pods.
    pub reserved_for: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Lease {
    /// The name of the instance, or empty.
    pub holder: String,
    pub renewed: jiff::Timestamp,
    pub seconds: i64,
}

#[derive(Clone, Debug)]
pub enum Record {
    Pod(Box<Pod>),
    Claim(Claim),
    /// With the UID of the pod or claim.
    Gone(String),
    Lease(Lease),
}

#[derive(Clone, Debug)]
pub struct Event {
    /// etcd's, which is one series for all resources.
    pub revision: u64,
    pub seen: Instant,
    pub record: Record,
}

fn record_of_pod(object: &Value) -> Record {
    let (meta, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
    let (owned, number) = (|value: &Value| value.as_str().map(str::to_owned), |it: &Value| text(it).parse().unwrap());
    let mark = status["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == "DisruptionTarget");
    let preemptor = mark.and_then(|mark| text(&mark["message"]).split_once("for pod default/")?.1.split(' ').next());
    Record::Pod(Box::new(Pod {
        name: text(&meta["name"]).into(),
        uid: text(&meta["uid"]).into(),
        job: text(&meta["labels"]["job"]).into(),
        queue: text(&meta["labels"]["team"]).into(),
        minimum: number(&meta["labels"]["minimum"]),
        size: number(&meta["labels"]["size"]),
        cores: number(&spec["containers"][0]["resources"]["requests"]["cpu"]),
        has_claim: spec["resourceClaims"].is_array(),
        priority: spec["priority"].as_i64().unwrap_or(0),
        node: owned(&spec["nodeName"]),
        nominated: owned(&status["nominatedNodeName"]),
        is_running: status["phase"] == "Running",
        is_terminating: meta["deletionTimestamp"].is_string(),
        evicted_for: preemptor.map(str::to_owned),
        sent_by: text(&meta["annotations"][SENT_BY]).into(),
        is_overdue: meta["annotations"][OVERDUE] == "true",
    }))
}

fn record_of_claim(object: &Value) -> Record {
    Record::Claim(Claim { uid: uid(object), devices: allocated(object), reserved_for: reserved_for(object, "uid") })
}

fn record_of_lease(object: &Value) -> Record {
    let spec = &object["spec"];
    Record::Lease(Lease {
        holder: text(&spec["holderIdentity"]).split('_').next().unwrap().into(),
        renewed: text(&spec["renewTime"]).parse().unwrap(),
        seconds: spec["leaseDurationSeconds"].as_i64().unwrap(),
    })
}

fn revision(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap()
}

fn uid(object: &Value) -> String {
    text(&object["metadata"]["uid"]).into()
}

/// What is known of one resource.
#[derive(Default)]
struct Log {
    events: Vec<Event>,
    /// By UID, the place of its latest event.
    current: BTreeMap<String, usize>,
    /// Nothing up to here is missing.
    revision: u64,
}

impl Log {
    fn note(&mut self, uid: String, revision: u64, record: Option<Record>) {
        match record {
            Some(_) => self.current.insert(uid.clone(), self.events.len()),
            None => self.current.remove(&uid),
        };
        self.events.push(Event { revision, seen: Instant::now(), record: record.unwrap_or(Record::Gone(uid)) });
    }

    fn has(&self, object: &Value) -> bool {
        self.current.get(&uid(object)).is_some_and(|&at| self.events[at].revision == revision(object))
    }

    fn matches(&self, objects: &[Value]) -> bool {
        objects.len() == self.current.len() && objects.iter().all(|object| self.has(object))
    }
}

struct Recorder {
    api: Api,
    /// A collection, ready for one more query parameter.
    query: String,
    read: fn(&Value) -> Record,
    log: Mutex<Log>,
}

impl Recorder {
    /// The collection must be empty so far.
    fn start(api: &Api, query: String, read: fn(&Value) -> Record) -> Arc<Self> {
        let log = Mutex::new(Log { revision: revision(&api.get(&query)), ..Log::default() });
        let recorder = Arc::new(Self { api: api.clone(), query, read, log });
        let weak = Arc::downgrade(&recorder);
        thread::spawn(move || {
            while let Some(recorder) = Weak::upgrade(&weak) {
                if recorder.follow().is_err() {
                    sleep(Duration::from_millis(100));
                }
            }
        });
        recorder
    }

    fn follow(&self) -> Result<(), Failure> {
        let from = self.log.lock().unwrap().revision;
        for event in self.api.watch(&format!("{}watch=1&resourceVersion={from}", self.query))? {
            let object = &event["object"];
            if event["type"] == "ERROR" {
                // "too old resource version: OURS (THE OLDEST THAT IT CAN WATCH FROM)"
                let message = text(&object["message"]);
                let oldest = message.split(['(', ')']).nth(1).and_then(|number| number.parse().ok());
                return self.fill_up_to(oldest.ok_or(Failure { code: 0, message: message.into() })?);
            }
            let mut log = self.log.lock().unwrap();
            log.revision = revision(object);
            log.note(uid(object), revision(object), (event["type"] != "DELETED").then(|| (self.read)(object)));
        }
        Ok(())
    }

    /// A server that has restarted cannot replay what came before, but etcd can still show each revision. Halving
    /// the gap finds those at which something changed.
    fn fill_up_to(&self, end: u64) -> Result<(), Failure> {
        let list =
            self.api.call("GET", &format!("{}resourceVersionMatch=Exact&resourceVersion={end}", self.query), None)?;
        let objects = list["items"].as_array().unwrap();
        loop {
            let mut log = self.log.lock().unwrap();
            if log.matches(objects) || log.revision + 1 >= end {
                let gone = log.current.keys().filter(|&known| objects.iter().all(|object| uid(object) != *known));
                for uid in gone.cloned().collect::<Vec<_>>() {
                    log.note(uid, end, None);
                }
                if let Some(object) = objects.iter().find(|object| !log.has(object)) {
                    log.note(uid(object), end, Some((self.read)(object)));
                }
                log.revision = end;
                return Ok(());
            }
            let middle = log.revision.midpoint(end);
            drop(log);
            self.fill_up_to(middle)?;
        }
    }

    fn current(&self) -> Vec<Record> {
        let log = self.log.lock().unwrap();
        log.current.values().map(|&at| log.events[at].record.clone()).collect()
    }

    fn caught_up(&self) -> Vec<Event> {
        wait_until("the history to catch up", || {
            let objects = self.api.list(&self.query);
            self.log.lock().unwrap().matches(&objects)
        });
        self.log.lock().unwrap().events.clone()
    }
}

pub struct History {
    pods: Arc<Recorder>,
    claims: Arc<Recorder>,
    lease: Arc<Recorder>,
}

impl History {
    pub fn start(api: &Api) -> Self {
        Self {
            pods: Recorder::start(api, format!("{PODS}?"), record_of_pod),
            claims: Recorder::start(api, format!("{CLAIMS}?"), record_of_claim),
            lease: Recorder::start(api, format!("{LEASES}?fieldSelector=metadata.name%3D{LEASE}&"), record_of_lease),
        }
    }

    pub fn pods(&self) -> Vec<Pod> {
        let pod = |record| if let Record::Pod(pod) = record { Some(*pod) } else { None };
        self.pods.current().into_iter().filter_map(pod).collect()
    }

    pub fn claims(&self) -> Vec<Claim> {
        let claim = |record| if let Record::Claim(claim) = record { Some(claim) } else { None };
        self.claims.current().into_iter().filter_map(claim).collect()
    }

    pub fn holder(&self) -> String {
        if let Some(Record::Lease(lease)) = self.lease.current().pop() { lease.holder } else { String::new() }
    }

    /// How long no pod has changed.
    pub fn silence(&self) -> Duration {
        self.pods.log.lock().unwrap().events.last().map_or(Duration::ZERO, |event| event.seen.elapsed())
    }

    /// When the first bind since `start` was seen that another instance than this one sent.
    pub fn first_bind_since(&self, start: Instant, not_by: &str) -> Option<Instant> {
        let log = self.pods.log.lock().unwrap();
        let (earlier, later) = log.events.split_at(log.events.partition_point(|event| event.seen < start));
        let bound = |event: &Event| match &event.record {
            Record::Pod(pod) if pod.node.is_some() && pod.sent_by != not_by => Some(pod.uid.clone()),
            _ => None,
        };
        let is_new = |uid: String| earlier.iter().filter_map(bound).all(|old| old != uid);
        later.iter().find(|event| bound(event).is_some_and(is_new)).map(|event| event.seen)
    }

    /// All of it, up to the present.
    pub fn events(&self) -> Vec<Event> {
        let mut events = [self.pods.caught_up(), self.claims.caught_up(), self.lease.caught_up()].concat();
        events.sort_by_key(|event| event.revision);
        events
    }
}
