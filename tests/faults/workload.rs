//! The cluster of the fault run, and its users, job controllers and kubelets, all in one loop.
//!
//! Each round acts on what the history shows, and ignores failures: the next round tries again.

use std::collections::BTreeMap;
use std::thread;

use berth_testkit::{
    Api, Cluster, collection, crds, devices, merged, namespace, node, path_of, pod, pod_group, priority_class, queue,
    volcano_config, yunikorn_config,
};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::history::{PODS, Pod};

pub const NODES: usize = 8;
pub const NODE_CORES: i64 = 8;
/// The first borrows, and the others reclaim.
pub const QUEUES: [Queue; 3] = [
    Queue { name: "a", share: 4, limit: 56 },
    Queue { name: "b", share: 36, limit: 40 },
    Queue { name: "c", share: 24, limit: 24 },
];
const PRIORITIES: [(&str, i64); 3] = [("low", 0), ("middle", 10), ("high", 20)];
/// Well above the cluster's size, so that there is always something to wait or to evict for.
const CORES_ASKED: i64 = 110;

const VOLCANO: &str = "
actions: enqueue, allocate, preempt, reclaim, backfill
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: drf}, {name: predicates}, {name: capacity}, {name: nodeorder}]
";

/// The amounts are cores.
pub struct Queue {
    pub name: &'static str,
    share: i64,
    pub limit: i64,
}

/// What nodes run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scarce {
    Cores,
    /// They have cores to spare, and each pod claims a device for each of its own. So the same sums must hold.
    Devices,
}

/// Creates the nodes and queues. `dialect` is `volcano` or `yunikorn`.
pub fn set_up_cluster(cluster: &Cluster, dialect: &str, scarce: Scarce) {
    cluster.install_crds(&crds());
    for name in node_names() {
        match scarce {
            Scarce::Cores => cluster.create_all(&[node(&name, &NODE_CORES.to_string())]),
            Scarce::Devices => cluster.create_all(&[node(&name, "64"), devices::slice(&name, NODE_CORES as usize)]),
        }
    }
    if scarce == Scarce::Devices {
        cluster.create(&devices::class());
        cluster.create_all(&[1, 2, 3, 4].map(|count| devices::template(&format!("gpus-{count}"), count)));
    }
    cluster.create_all(&PRIORITIES.map(|(name, value)| priority_class(name, value)));
    if dialect == "volcano" {
        cluster.create_all(&[namespace("volcano-system"), volcano_config(VOLCANO)]);
        let resource = if scarce == Scarce::Cores { "cpu".into() } else { format!("deviceclass/{}", devices::DRIVER) };
        let terms = |share, limit| json!({"deserved": {&resource: share}, "capability": {&resource: limit}});
        return cluster.create_all(&QUEUES.map(|Queue { name, share, limit }| queue(name, terms(share, limit))));
    }
    let queues = QUEUES.map(|Queue { name, share, limit }| {
        let resources = json!({"guaranteed": {"vcore": share}, "max": {"vcore": limit}});
        json!({"name": name, "resources": resources, "properties": {"preemption.delay": "1s"}})
    });
    let root = json!({"name": "root", "submitacl": "*", "queues": queues});
    let file = json!({"partitions": [{"name": "default", "placementrules": [{"name": "provided"}], "queues": [root]}]});
    cluster.create_all(&[namespace("yunikorn"), yunikorn_config(&file.to_string())]);
}

pub fn node_names() -> impl Iterator<Item = String> {
    (0..NODES).map(|index| format!("n{index}"))
}

pub struct Job {
    pub name: String,
    pub queue: &'static str,
    pub priority: &'static str,
    pub minimum: i64,
    pub size: i64,
    pub cores: i64,
}

impl Job {
    fn random(name: String, rng: &mut Rng) -> Self {
        let (minimum, queue) = (rng.i64(1..=4), rng.choice(["a", "a", "b", "c"]).unwrap());
        let usual_priority = if queue == "a" { "low" } else { "high" };
        Self {
            name,
            queue,
            priority: if rng.bool() { usual_priority } else { rng.choice(PRIORITIES).unwrap().0 },
            minimum,
            size: minimum + if rng.u8(..4) == 0 { 2 } else { 0 },
            cores: rng.i64(1..=4),
        }
    }

    fn group(&self) -> Value {
        pod_group(
            &self.name,
            json!({"minMember": self.minimum, "queue": self.queue, "priorityClassName": self.priority}),
        )
    }

    /// It speaks both dialects. The labels `job`, `team`, `minimum` and `size` are for the checker.
    pub fn pod(&self, index: i64) -> Value {
        let Self { name, queue, priority, minimum, size, cores } = self;
        let labels = json!({
            "job": name, "team": queue, "minimum": minimum.to_string(), "size": size.to_string(),
            "applicationId": name, "queue": format!("root.{queue}"),
        });
        let metadata = json!({"labels": labels, "annotations": {"scheduling.k8s.io/group-name": name}});
        let extra = json!({"metadata": metadata, "spec": {"priorityClassName": priority}});
        merged(pod(&format!("{name}-{index}"), &cores.to_string()), extra)
    }
}

struct Submitted {
    job: Job,
    /// Not a time, so that the cluster stays full on a machine that is slow to make the pods.
    rounds_left: u32,
    has_group: bool,
}

pub struct Workload {
    api: Api,
    scarce: Scarce,
    /// Apart, so that a seed gives the same jobs however the rounds fall.
    job_rng: Rng,
    kubelet_rng: Rng,
    submitted: u32,
    jobs: BTreeMap<String, Submitted>,
    ended: Vec<Job>,
}

impl Workload {
    pub fn new(api: &Api, scarce: Scarce, seed: u64) -> Self {
        let [job_rng, kubelet_rng] = [seed, !seed].map(Rng::with_seed);
        Self { api: api.clone(), scarce, job_rng, kubelet_rng, submitted: 0, jobs: BTreeMap::new(), ended: Vec::new() }
    }

    /// Ends the jobs whose time is up, whether they ran or not, and submits others.
    pub fn churn(&mut self) {
        for submitted in self.jobs.values_mut() {
            submitted.rounds_left -= 1;
        }
        self.ended.extend(self.jobs.extract_if(.., |_, it| it.rounds_left == 0).map(|(_, it)| it.job));
        while self.jobs.values().map(|it| it.job.size * it.job.cores).sum::<i64>() < CORES_ASKED {
            self.submitted += 1;
            let job = Job::random(format!("j{}", self.submitted), &mut self.job_rng);
            let rounds_left = self.job_rng.u32(15..if job.queue == "a" { 120 } else { 50 });
            self.jobs.insert(job.name.clone(), Submitted { job, rounds_left, has_group: false });
        }
    }

    /// Returns whether there was nothing to do.
    pub fn reconcile(&mut self, pods: &[Pod]) -> bool {
        let call = |method, path: &str, body: &Value| {
            self.api.call(method, path, Some(body)).err().is_none_or(|failure| matches!(failure.code, 404 | 409))
        };
        let mut writes = Vec::new();
        for Submitted { job, has_group, .. } in self.jobs.values_mut() {
            *has_group = *has_group || call("POST", &collection(&job.group()), &job.group());
            // An evicted pod comes back under its old name.
            let is_missing = |index: &i64| pods.iter().all(|pod| pod.name != format!("{}-{index}", job.name));
            let pod = |index| match self.scarce {
                Scarce::Cores => job.pod(index),
                Scarce::Devices => devices::with_template(job.pod(index), &format!("gpus-{}", job.cores)),
            };
            writes.extend((0..job.size).filter(is_missing).map(|index| ("POST", PODS.to_owned(), pod(index))));
        }
        for pod in pods {
            let (path, same) = (format!("{PODS}/{}", pod.name), json!({"uid": pod.uid}));
            if pod.is_terminating {
                // Victims linger, so that faults fall between an eviction and the bind that it was for.
                if self.kubelet_rng.u8(..4) == 0 {
                    writes.push(("DELETE", path, json!({"gracePeriodSeconds": 0, "preconditions": same})));
                }
            } else if !self.jobs.contains_key(&pod.job) {
                writes.push(("DELETE", path, json!({"preconditions": same})));
            } else if pod.node.is_some() && !pod.is_running {
                writes.push(("PATCH", path + "/status", json!({"metadata": same, "status": {"phase": "Running"}})));
            }
        }
        thread::scope(|scope| {
            for chunk in writes.chunks(writes.len().div_ceil(8).max(1)) {
                scope.spawn(|| chunk.iter().for_each(|(method, path, body)| _ = call(method, path, body)));
            }
        });
        for job in std::mem::take(&mut self.ended) {
            let has_pods = pods.iter().any(|pod| pod.job == job.name);
            if has_pods || !call("DELETE", &path_of(&job.group()), &json!({})) {
                self.ended.push(job);
            }
        }
        writes.is_empty() && pods.iter().all(|pod| !pod.is_terminating) && self.jobs.values().all(|it| it.has_group)
    }
}
