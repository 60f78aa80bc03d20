//! A full cluster on a real API server, with the users and kubelets that keep it busy.
//!
//! Each node has four GPUs and each pod takes one, so a pod that ends frees exactly one slot.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use berth_testkit::{Cluster, With, crds, namespace, pod_group, priority_class, queue, volcano_config};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::live::follow_pods;
use crate::workload::{HOST, ZONE, node};

const PODS: &str = "/api/v1/namespaces/default/pods";
const GPU: &str = "nvidia.com/gpu";
pub const NODES: usize = 1_000;
const SLOTS: usize = 4;
const JOB: usize = 5;
const WITH_EVICTION: &str = "
actions: enqueue, allocate, preempt, reclaim, backfill
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}]";

#[derive(Clone, Copy, Default)]
pub struct Mix {
    /// A job's pods are spread over zones, and at most one to a node.
    pub spreads: bool,
    /// If there are any, each job is a PodGroup in one of them, and eviction is on.
    pub queues: usize,
    /// Urgent gangs, each of which needs a few more whole nodes than its zone has.
    pub oversized_gangs: usize,
}

pub struct World {
    pub cluster: Cluster,
    mix: Mix,
    rng: Rng,
    jobs_made: usize,
    nodes_made: usize,
    nodes: VecDeque<String>,
    /// The events of the watch on bound pods.
    events: Receiver<(Instant, Value)>,
    waiting: HashSet<String>,
    /// The node of each pod that has one.
    bound: BTreeMap<String, String>,
    /// For each node, when its free slots were freed.
    freed: HashMap<String, VecDeque<Instant>>,
    /// From a pod's end to the next bind on its node.
    refills: Vec<Duration>,
}

fn pod(name: &str, amounts: Value) -> Value {
    let container = json!({"name": "main", "image": "work", "resources": {"limits": amounts}});
    berth_testkit::pod(name, "0").with_spec(json!({"containers": [container], "terminationGracePeriodSeconds": 0}))
}

fn urgent(pod: Value) -> Value {
    pod.with_spec(json!({"priorityClassName": "urgent"}))
}

impl World {
    /// With every slot taken, and no scheduler yet.
    pub fn full(mix: Mix) -> Option<Self> {
        let cluster = Cluster::start()?;
        cluster.create(&priority_class("urgent", 1000));
        if mix.queues > 0 {
            cluster.install_crds(&crds());
            cluster.create_all(&[namespace("volcano-system"), volcano_config(WITH_EVICTION)]);
        }
        let mut world = Self {
            events: follow_pods(&cluster, "spec.nodeName!%3D"),
            cluster,
            mix,
            rng: Rng::with_seed(1),
            jobs_made: 0,
            nodes_made: 0,
            nodes: VecDeque::new(),
            waiting: HashSet::new(),
            bound: BTreeMap::new(),
            freed: HashMap::new(),
            refills: Vec::new(),
        };
        let mut objects: Vec<Value> = (0..NODES).map(|_| world.new_node()).collect();
        objects.extend((0..mix.queues).map(|at| queue(&format!("team-{at}"), json!({"weight": 1 + at % 3}))));
        objects.extend((0..mix.oversized_gangs).flat_map(oversized_gang));
        let slots: Vec<_> = world.nodes.iter().cycle().take(NODES * SLOTS).cloned().map(Some).collect();
        for nodes in slots.chunks(JOB) {
            objects.extend(world.new_job(nodes));
        }
        world.cluster.create_many(&objects);
        Some(world)
    }

    fn new_node(&mut self) -> Value {
        let name = format!("node-{:05}", self.nodes_made);
        let room = json!({"cpu": "64", "memory": "512Gi", "pods": "110", GPU: SLOTS.to_string()});
        let node = node(&name, &room, json!({ZONE: format!("zone-{}", self.nodes_made % 3)}), json!([]));
        self.nodes_made += 1;
        self.nodes.push_back(name);
        node
    }

    /// With a pod for each of these nodes. `None` makes one that waits.
    fn new_job(&mut self, nodes: &[Option<String>]) -> Vec<Value> {
        let job = format!("job-{}", self.jobs_made);
        self.jobs_made += 1;
        let (millicores, gibibytes) = (250 * self.rng.usize(4..=60), self.rng.usize(4..=120));
        let amounts = json!({"cpu": format!("{millicores}m"), "memory": format!("{gibibytes}Gi"), GPU: "1"});
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": job, "controller": true});
        let mut template =
            pod("", amounts).labelled("app", &job).with(json!({"metadata": {"ownerReferences": [owner]}}));
        let mut objects = Vec::new();
        if self.mix.queues > 0 {
            let queue = format!("team-{}", self.rng.usize(..self.mix.queues));
            objects.push(pod_group(&job, json!({"minMember": 1, "queue": queue})));
            template = template.in_group(&job);
        }
        if self.mix.spreads {
            template = template.with_spec(crate::workload::spread_out(&json!({"app": job})));
        }
        for (at, node) in nodes.iter().enumerate() {
            let name = format!("{job}-{at}");
            objects.push(template.clone().with(json!({"metadata": {"name": name}, "spec": {"nodeName": node}})));
            if node.is_none() {
                self.waiting.insert(name);
            }
        }
        objects
    }

    fn catch_up(&mut self) {
        for (at, event) in self.events.try_iter() {
            let pod = &event["object"];
            let (Some(name), Some(node)) = (pod["metadata"]["name"].as_str(), pod["spec"]["nodeName"].as_str()) else {
                continue;
            };
            if event["type"] == "ADDED" {
                self.waiting.remove(name);
                self.bound.insert(name.to_owned(), node.to_owned());
                if let Some(freed) = self.freed.get_mut(node).and_then(VecDeque::pop_front) {
                    self.refills.push(at - freed);
                }
            } else if event["type"] == "DELETED" {
                self.bound.remove(name);
            }
        }
    }

    fn end(&mut self, pod: &str) {
        if let Some(node) = self.bound.remove(pod) {
            self.freed.entry(node).or_default().push_back(Instant::now());
        }
        // It may just have been evicted.
        let _ = self.cluster.call("DELETE", &format!("{PODS}/{pod}"), None);
    }

    pub fn end_a_pod(&mut self) {
        self.catch_up();
        let pod = self.rng.choice(self.bound.keys()).expect("a running pod").clone();
        self.end(&pod);
    }

    pub fn report_a_node(&mut self) {
        let node = self.rng.choice(&self.nodes).expect("a node");
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("{:.0}", Timestamp::now())});
        self.cluster.patch_status(&format!("/api/v1/nodes/{node}"), json!({"conditions": [ready]}));
    }

    pub fn replace_a_node(&mut self) {
        self.catch_up();
        let leaving = self.nodes.pop_front().expect("a node");
        self.cluster.delete(&format!("/api/v1/nodes/{leaving}"));
        let lost = self.bound.iter().filter(|(_, node)| **node == leaving);
        for pod in lost.map(|(pod, _)| pod.clone()).collect::<Vec<_>>() {
            self.end(&pod);
        }
        let joining = self.new_node();
        self.cluster.create(&joining);
    }

    /// Submits jobs until this many pods wait.
    pub fn top_up(&mut self, backlog: usize) {
        self.catch_up();
        let jobs = backlog.saturating_sub(self.waiting.len()) / JOB;
        let objects: Vec<Value> = (0..jobs).flat_map(|_| self.new_job(&[const { None }; JOB])).collect();
        if jobs > 20 { self.cluster.create_many(&objects) } else { self.cluster.create_all(&objects) }
    }

    /// Since the last call, shortest first.
    pub fn take_refills(&mut self) -> Vec<Duration> {
        self.catch_up();
        self.freed.clear();
        self.refills.sort();
        std::mem::take(&mut self.refills)
    }

    /// What the API server has counted, of the writes that only a scheduler makes here.
    pub fn scheduler_writes(&self) -> f64 {
        const TARGETS: [&str; 5] = [
            r#"subresource="binding""#,
            r#"resource="events""#,
            r#"resource="pods",scope="resource",subresource="status""#,
            r#"resource="podgroups",scope="resource",subresource="status""#,
            r#"resource="queues",scope="resource",subresource="status""#,
        ];
        let metrics = self.cluster.get("/metrics");
        let is_write = |line: &&str| {
            line.starts_with("apiserver_request_total{")
                && ["POST", "PUT", "PATCH"].iter().any(|verb| line.contains(&format!(r#"verb="{verb}""#)))
                && TARGETS.iter().any(|target| line.contains(target))
        };
        let writes = metrics.as_str().expect("text").lines().filter(is_write);
        writes.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    /// Waits until the scheduler has all but stopped writing.
    pub fn settle(&self) {
        let mut last = self.scheduler_writes();
        for _ in 0..30 {
            std::thread::sleep(Duration::from_secs(3));
            let writes = self.scheduler_writes();
            if writes > 0.0 && writes < last + 20.0 {
                return;
            }
            last = writes;
        }
    }

    /// The pods that have waited ten seconds with no condition for an autoscaler to act on.
    pub fn unmarked_pods(&self) -> usize {
        let cutoff = format!("{:.0}", Timestamp::now() - Duration::from_secs(10));
        let is_unmarked = |pod: &&Value| {
            pod["status"]["conditions"].is_null() && pod["metadata"]["creationTimestamp"].as_str() < Some(&cutoff)
        };
        self.cluster.list(&format!("{PODS}?fieldSelector=spec.nodeName%3D")).iter().filter(is_unmarked).count()
    }

    /// Makes room for this many pods at once, and submits an urgent one right behind them. Returns how long that took
    /// to be bound, and how many were bound meanwhile.
    pub fn urgent_pod_behind(&mut self, burst: usize) -> (Duration, usize) {
        let pinned = |name: &str| pod(name, json!({"cpu": "1"})).with_spec(json!({"nodeSelector": {HOST: "large"}}));
        self.cluster.create_many(&(0..burst).map(|at| pinned(&format!("burst-{at}"))).collect::<Vec<_>>());
        self.settle();
        let room = (burst + 1).to_string();
        self.cluster.create(&node("large", &json!({"cpu": room, "memory": "1Ti", "pods": room}), json!({}), json!([])));
        std::thread::sleep(Duration::from_millis(200));
        let start = Instant::now();
        self.cluster.create(&urgent(pinned("urgent")));
        let mut bound_meanwhile = 0;
        loop {
            let (at, event) = self.events.recv_timeout(Duration::from_secs(120)).expect("the urgent pod is bound");
            if event["object"]["metadata"]["name"] == "urgent" {
                return (at - start, bound_meanwhile);
            }
            bound_meanwhile += usize::from(at > start && event["type"] == "ADDED");
        }
    }
}

fn oversized_gang(number: usize) -> Vec<Value> {
    let (gang, size) = (format!("gang-{number}"), NODES / 3 + 3);
    let member = |at| {
        let whole_node = pod(&format!("{gang}-{at}"), json!({"cpu": "8", GPU: SLOTS.to_string()}));
        urgent(whole_node).in_group(&gang).with_spec(json!({"nodeSelector": {ZONE: "zone-0"}}))
    };
    let group = pod_group(&gang, json!({"minMember": size, "queue": "team-0", "priorityClassName": "urgent"}));
    std::iter::once(group).chain((0..size).map(member)).collect()
}
