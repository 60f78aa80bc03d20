//! Schedulers on a real API server.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use berth_testkit::{Api, Cluster, Process, binary};
use serde_json::{Value, json};

use crate::process;
use crate::workload::{Shape, generate, pod};

const BIND_TIMEOUT: Duration = Duration::from_secs(300);
const UNBOUND: &str = "spec.nodeName%3D";

#[derive(Clone, Copy, PartialEq)]
pub enum Contestant {
    /// Only the binding requests: about the most that the API server can take.
    BareBinder,
    /// With the percentage of nodes that it scores; 0 is its usual sample.
    KubeScheduler(u8),
    Berth,
}

impl Contestant {
    pub fn name(self) -> &'static str {
        match self {
            Self::BareBinder => "bare binder",
            Self::KubeScheduler(0) => "kube-scheduler, sampling",
            Self::KubeScheduler(_) => "kube-scheduler, scoring every node",
            Self::Berth => "Berth",
        }
    }

    pub fn start(self, cluster: &Cluster) -> Option<Process> {
        match self {
            Self::BareBinder => None,
            Self::KubeScheduler(percentage) => Some(cluster.kube_scheduler("berth", percentage)),
            Self::Berth => Some(cluster.spawn("berth", binary().arg("run"))),
        }
    }
}

struct Measurement {
    pods_a_second: f64,
    /// CPU seconds a pod, and peak MiB.
    cost: Option<(f64, u64)>,
    events: u64,
}

fn objects(shape: Shape, nodes: usize, pods: usize) -> Vec<Value> {
    let mut all = Vec::new();
    generate(shape, nodes, pods, &mut |object| all.push(object));
    all
}

/// From now on, the watch events of the pods that a field selector picks, each with the time at which it came.
pub fn follow_pods(cluster: &Cluster, fields: &'static str) -> Receiver<(Instant, Value)> {
    let version_of = |object: &Value| object["metadata"]["resourceVersion"].as_str().map(str::to_owned);
    let (api, mut version) = (Api::clone(cluster), version_of(&cluster.get("/api/v1/pods?limit=1")));
    let (sender, events) = channel();
    std::thread::spawn(move || -> Option<()> {
        // A busy server ends a watch that falls behind, and it is then taken up where it stopped.
        loop {
            let path = format!("/api/v1/pods?watch=1&fieldSelector={fields}&resourceVersion={}", version?);
            version = None;
            for event in api.watch(&path).ok()? {
                version = version_of(&event["object"]);
                sender.send((Instant::now(), event)).ok()?;
            }
        }
    });
    events
}

/// When the next pod leaves the unbound ones.
fn next_binding(unbound: &Receiver<(Instant, Value)>) -> Instant {
    loop {
        let (at, event) = unbound.recv_timeout(BIND_TIMEOUT).expect("every pod is bound");
        if event["type"] == "DELETED" {
            return at;
        }
    }
}

fn measure(contestant: Contestant, objects: &[Value]) -> Option<Measurement> {
    let cluster = Cluster::start()?;
    cluster.install_crds(&berth_testkit::crds());
    let of_kind = |kind: &str| objects.iter().filter(|object| object["kind"] == kind).cloned().collect::<Vec<_>>();
    ["Node", "Queue", "PodGroup", "Pod"].into_iter().for_each(|kind| cluster.create_many(&of_kind(kind)));
    let (unbound, pods, nodes) = (follow_pods(&cluster, UNBOUND), of_kind("Pod"), of_kind("Node"));
    let scheduler = contestant.start(&cluster);
    if contestant == Contestant::BareBinder {
        bind_blindly(&cluster, &pods, &nodes);
    }
    let times: Vec<Instant> = pods.iter().map(|_| next_binding(&unbound)).collect();
    let events = if scheduler.is_some() { settled_events(&cluster) } else { 0 };
    let cost = scheduler.map(|it| {
        (process::cpu_seconds(it.id()) / pods.len() as f64, process::mebibytes(it.id(), "VmHWM").expect("it runs"))
    });
    Some(Measurement {
        pods_a_second: (pods.len() - 1) as f64 / (times[times.len() - 1] - times[0]).as_secs_f64(),
        cost,
        events,
    })
}

fn bind_blindly(cluster: &Cluster, pods: &[Value], nodes: &[Value]) {
    let pairs: Vec<_> = pods.iter().zip(nodes.iter().cycle()).collect();
    std::thread::scope(|scope| {
        for share in pairs.chunks(pairs.len().div_ceil(32)) {
            scope.spawn(move || {
                for (pod, node) in share {
                    let binding = json!({"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node["metadata"]["name"]}});
                    cluster.call("POST", &format!("{}/binding", berth_testkit::path_of(pod)), Some(&binding)).expect("a bind");
                }
            });
        }
    });
}

/// A scheduler may put its events off until the binding is done, and they are part of its cost.
fn settled_events(cluster: &Cluster) -> u64 {
    let mut last = None;
    loop {
        let page = cluster.get("/api/v1/events?limit=1");
        let count = page["items"].as_array().map_or(0, Vec::len) as u64
            + page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
        if last.replace(count) == Some(count) {
            return count;
        }
        std::thread::sleep(Duration::from_secs(2));
    }
}

/// kube-scheduler's CPU seconds a pod when it scores all of 5,000 nodes, as Berth in effect does.
pub fn yardstick() -> Option<f64> {
    let (seconds, _) = measure(Contestant::KubeScheduler(100), &objects(Shape::Pools, 5_000, 1_000))?.cost?;
    println!("kube-scheduler, scoring all of 5,000 nodes: {:.1} ms of CPU a pod", seconds * 1e3);
    Some(seconds)
}

pub fn race() {
    println!(
        "\n2,000 pods on 2,000 nodes\n\n| shape | scheduler | pods/s | CPU ms a pod | peak MiB | events |\n|---|---|---|---|---|---|"
    );
    for shape in [Shape::Gangs, Shape::Spread, Shape::Unique] {
        for contestant in [Contestant::BareBinder, Contestant::KubeScheduler(0), Contestant::Berth] {
            let Some(Measurement { pods_a_second, cost, events }) = measure(contestant, &objects(shape, 2_000, 2_000))
            else {
                return;
            };
            let cost = cost.map_or("| |".to_owned(), |(cpu, peak)| format!("{:.2} | {peak} | {events}", cpu * 1e3));
            println!("| {} | {} | {pods_a_second:.0} | {cost} |", shape.name(), contestant.name());
        }
    }
}

/// One pod at a time, on a large cluster in which nothing else happens.
pub fn idle() {
    const PROBES: usize = 41;
    const QUIET: Duration = Duration::from_secs(15);
    let Some(cluster) = Cluster::start() else { return };
    let mut all = objects(Shape::Uniform, 5_000, 50_000);
    all[5_000..]
        .iter_mut()
        .zip(0..)
        .for_each(|(pod, at)| pod["spec"]["nodeName"] = format!("node-{:06}", at % 5_000).into());
    cluster.create_many(&all);
    println!(
        "\n5,000 nodes and 50,000 bound pods\n\n| scheduler | creation to binding, median | idle, of a core | peak MiB |\n|---|---|---|---|"
    );
    for (contestant, number) in [Contestant::KubeScheduler(0), Contestant::Berth].into_iter().zip(0..) {
        let (unbound, scheduler) = (follow_pods(&cluster, UNBOUND), contestant.start(&cluster).expect("a process"));
        let probe = |at: usize| {
            let start = Instant::now();
            cluster.create(&pod(&format!("probe-{number}-{at}"), "probe", json!({"cpu": "100m"})));
            let bound = next_binding(&unbound);
            std::thread::sleep(Duration::from_millis(100));
            bound - start
        };
        // The first waits for the scheduler to read the cluster.
        let mut delays: Vec<Duration> = (0..=PROBES).map(probe).collect::<Vec<_>>().split_off(1);
        delays.sort();
        let before = process::cpu_seconds(scheduler.id());
        std::thread::sleep(QUIET);
        let busy = (process::cpu_seconds(scheduler.id()) - before) / QUIET.as_secs_f64();
        let peak = process::mebibytes(scheduler.id(), "VmHWM").expect("it runs");
        println!(
            "| {} | {:.1} ms | {:.2}% | {peak} |",
            contestant.name(),
            delays[PROBES / 2].as_secs_f64() * 1e3,
            busy * 100.0
        );
    }
}
