//! Judges a history by plain sums over whole cores. It uses nothing of Berth's.

pub mod claims;
mod planted;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use self::claims::Claims;
use crate::history::{Event, Lease, Pod, Record};
use crate::workload::{NODE_CORES, QUEUES, node_names};

/// `--binds-in-flight`, which bounds the late binds of a leader that has lost its Lease.
pub const BINDS_IN_FLIGHT: u32 = 3;
/// Freed room is kept for at least a minute.
const ROOM_KEPT: Duration = Duration::from_secs(50);

/// Each names the node, queue, instance, job, pod or device.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    OverfullNode(String),
    OverfullQueue(String),
    /// More victims were taken for a job that had room made for it already.
    EvictedTwiceFor(String),
    TooManyLateBinds(String),
    TookLeaseEarly(String),
    PartialGang(String),
    WaitsDespiteRoom(String),
    DeviceGivenTwice(String),
    BoundWithoutDevices(String),
    LeakedDevice(String),
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// With the revision at which each was first seen.
    pub violations: BTreeMap<Violation, u64>,
    pub binds: u32,
    pub binds_with_devices: u32,
    /// Those that landed after their deadline, or after their sender had lost the Lease.
    pub late_binds: u32,
    /// The binds that left a node or queue overfull, where it would not have been but for late ones.
    pub overfilled_by_late_binds: u32,
    pub evictions: u32,
    /// The times that a job had room made for it, and was then watched for a second round of victims.
    pub rooms_made: u32,
    pub leaders: u32,
}

fn limit(queue: &str) -> i64 {
    QUEUES.iter().find(|each| each.name == queue).unwrap().limit
}

fn cores<'a>(pods: impl IntoIterator<Item = &'a Pod>, counts: impl Fn(&Pod) -> bool) -> i64 {
    pods.into_iter().filter(|pod| counts(pod)).map(|pod| pod.cores).sum()
}

/// The node that a pod is on or is nominated for, unless it is terminating.
fn place(pod: &Pod) -> Option<String> {
    pod.node.clone().or(pod.nominated.clone()).filter(|_| !pod.is_terminating)
}

#[derive(Default)]
struct Replay {
    verdict: Verdict,
    revision: u64,
    /// These three are by UID.
    pods: BTreeMap<String, Pod>,
    bound_late: BTreeSet<String>,
    marked_at: BTreeMap<String, u64>,
    claims: Claims,
    lease: Option<Lease>,
    /// By instance, since it last held the Lease.
    late_binds: BTreeMap<String, u32>,
    /// By job.
    room_made_for: BTreeMap<String, Room>,
    top_priority: i64,
}

/// The victims that have been deleted are enough for a job.
struct Room {
    since_revision: u64,
    since: Instant,
    queue: String,
    nodes: Vec<String>,
}

pub fn judge(events: &[Event]) -> Verdict {
    let priority = |event: &Event| if let Record::Pod(pod) = &event.record { pod.priority } else { 0 };
    let mut replay = Replay { top_priority: events.iter().map(priority).max().unwrap_or(0), ..Replay::default() };
    for Event { revision, seen, record } in events {
        replay.revision = *revision;
        match record {
            Record::Lease(lease) => replay.take_lease(lease),
            Record::Pod(pod) => replay.take_pod(pod, *seen),
            Record::Claim(claim) => {
                if let Some(violation) = replay.claims.put(claim) {
                    replay.report(violation);
                }
            }
            Record::Gone(uid) => {
                replay.pods.remove(uid);
                replay.claims.remove(uid);
            }
        }
    }
    let pods: Vec<Pod> = replay.pods.values().cloned().collect();
    let left_over = stuck_jobs(&pods).into_iter().chain(replay.claims.leaks(&pods));
    for violation in left_over {
        replay.report(violation);
    }
    replay.verdict
}

impl Replay {
    fn report(&mut self, violation: Violation) {
        self.verdict.violations.entry(violation).or_insert(self.revision);
    }

    fn take_lease(&mut self, lease: &Lease) {
        self.late_binds.remove(&lease.holder);
        let last = self.lease.replace(lease.clone());
        if lease.holder.is_empty() || last.as_ref().is_some_and(|last| last.holder == lease.holder) {
            return;
        }
        self.verdict.leaders += 1;
        // Both instances read this machine's clock, and a slow machine only widens the gap.
        let is_early = |last: Lease| lease.renewed.duration_since(last.renewed).as_secs() < last.seconds;
        if last.filter(|last| !last.holder.is_empty()).is_some_and(is_early) {
            self.report(Violation::TookLeaseEarly(lease.holder.clone()));
        }
    }

    fn take_pod(&mut self, pod: &Pod, seen: Instant) {
        let old = self.pods.insert(pod.uid.clone(), pod.clone());
        if let Some(node) = pod.node.as_ref().filter(|_| old.as_ref().is_none_or(|old| old.node.is_none())) {
            self.take_bind(pod, node);
        }
        // Another queue may reclaim kept room, as it could if the job ran there, whatever the job's priority.
        if let Some(node) = place(pod).filter(|node| old.as_ref().and_then(place).as_ref() != Some(node)) {
            self.room_made_for.retain(|_, room| room.queue == pod.queue || !room.nodes.contains(&node));
        }
        let Some(preemptor) = &pod.evicted_for else { return };
        let marked_at = *self.marked_at.entry(pod.uid.clone()).or_insert(self.revision);
        if pod.is_terminating && old.is_none_or(|old| !old.is_terminating) {
            self.take_eviction(preemptor, marked_at, seen);
        }
    }

    fn take_bind(&mut self, pod: &Pod, node: &String) {
        self.verdict.binds += 1;
        self.room_made_for.remove(&pod.job);
        let is_deposed = self.lease.as_ref().is_none_or(|lease| lease.holder != pod.sent_by);
        if is_deposed || pod.is_overdue {
            self.verdict.late_binds += 1;
            self.bound_late.insert(pod.uid.clone());
            // It may have taken room that was kept for another.
            self.room_made_for.clear();
        } else if let Some(violation) = self.claims.check_bind(pod, node) {
            self.report(violation);
        }
        self.verdict.binds_with_devices += u32::from(pod.has_claim);
        let count = self.late_binds.entry(pod.sent_by.clone()).or_default();
        *count += u32::from(is_deposed);
        if *count > BINDS_IN_FLIGHT {
            self.report(Violation::TooManyLateBinds(pod.sent_by.clone()));
        }
        self.check_capacity(|it| it.node.as_ref() == Some(node), NODE_CORES, Violation::OverfullNode(node.clone()));
        let in_queue = |it: &Pod| it.node.is_some() && it.queue == pod.queue;
        self.check_capacity(in_queue, limit(&pod.queue), Violation::OverfullQueue(pod.queue.clone()));
    }

    /// A pod that is terminating still takes its room.
    fn check_capacity(&mut self, is_there: impl Fn(&Pod) -> bool, room: i64, violation: Violation) {
        if cores(self.pods.values(), |pod| is_there(pod) && !self.bound_late.contains(&pod.uid)) > room {
            self.report(violation);
        } else if cores(self.pods.values(), is_there) > room {
            self.verdict.overfilled_by_late_binds += 1;
        }
    }

    /// A second round of victims is in order where a higher priority took the room, or for a pod above its job's
    /// minimum. So only jobs of the top priority and a fixed size are judged.
    fn take_eviction(&mut self, preemptor: &str, marked_at: u64, seen: Instant) {
        self.verdict.evictions += 1;
        let is_judged = |pod: &&Pod| pod.priority == self.top_priority && pod.size == pod.minimum;
        let Some(preemptor) = self.pods.values().find(|pod| pod.name == preemptor).filter(is_judged) else { return };
        let job = preemptor.job.clone();
        if let Some(room) = self.room_made_for.get(&job).filter(|room| seen - room.since < ROOM_KEPT) {
            if marked_at > room.since_revision {
                self.report(Violation::EvictedTwiceFor(job));
            }
        } else if let Some(nodes) = self.room_coming(preemptor) {
            let room = Room { since_revision: self.revision, since: seen, queue: preemptor.queue.clone(), nodes };
            self.verdict.rooms_made += 1;
            self.room_made_for.insert(job, room);
        }
    }

    /// The nodes for which all of this pod's job is nominated, if it fits there once the terminating pods have gone.
    fn room_coming(&self, preemptor: &Pod) -> Option<Vec<String>> {
        let members = self.pods.values().filter(|pod| pod.job == preemptor.job && pod.node.is_none());
        let nodes: Vec<String> = members.filter_map(place).collect();
        let fits = |node: &String| cores(self.pods.values(), |pod| place(pod).as_ref() == Some(node)) <= NODE_CORES;
        let in_queue = cores(self.pods.values(), |pod| pod.queue == preemptor.queue && place(pod).is_some());
        let is_enough =
            nodes.len() as i64 == preemptor.size && nodes.iter().all(fits) && in_queue <= limit(&preemptor.queue);
        is_enough.then_some(nodes)
    }
}

/// What may be so for a while, but not once the cluster has settled. All the pods of a job are alike.
pub fn stuck_jobs(pods: &[Pod]) -> Vec<Violation> {
    let jobs: BTreeMap<&String, &Pod> = pods.iter().map(|pod| (&pod.job, pod)).collect();
    let mut violations = Vec::new();
    for (&name, job) in &jobs {
        let count = |is_bound| pods.iter().filter(|pod| pod.job == *name && pod.node.is_some() == is_bound).count();
        let (bound, waiting) = (count(true) as i64, count(false) as i64);
        if 0 < bound && bound < job.minimum {
            violations.push(Violation::PartialGang(name.clone()));
        }
        let free = |node: String| (NODE_CORES - cores(pods, |pod| pod.node.as_ref() == Some(&node))).max(0);
        let on_nodes: i64 = node_names().map(|node| free(node) / job.cores).sum();
        let in_queue =
            (limit(&job.queue) - cores(pods, |pod| pod.node.is_some() && pod.queue == job.queue)) / job.cores;
        if (job.minimum - bound).max(1) <= waiting.min(on_nodes).min(in_queue) {
            violations.push(Violation::WaitsDespiteRoom(name.clone()));
        }
    }
    violations
}
