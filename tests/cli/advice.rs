//! `explain` tells the truth: whoever does what it advises is rid of that obstacle.
//!
//! The advice is read as a user reads it, from its words, and carried out by editing the input.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use crate::berth::{Run, berth_on, items};
use crate::objects::{With, node, pod, pod_group, queue, volcano_config, volcano_text};

const CLUSTERS: u64 = 160;
const MOST_ROUNDS: usize = 8;
const SUBJECT: &str = "job-0";

#[derive(Clone, Debug, Default)]
struct Node {
    cpu: u32,
    is_cordoned: bool,
    is_tainted: bool,
    is_fast: bool,
}

#[derive(Clone, Debug, Default)]
struct Queue {
    capability: Option<u32>,
    guarantee: u32,
}

#[derive(Clone, Debug)]
struct Running {
    node: usize,
    queue: usize,
    cpu: u32,
    priority: i32,
}

/// The job that waits is in the first queue.
#[derive(Clone, Debug)]
struct Cluster {
    actions: &'static str,
    nodes: Vec<Node>,
    queues: Vec<Queue>,
    running: Vec<Running>,
    /// The CPUs of each pod of the job.
    job: Vec<u32>,
    min_member: usize,
    has_min_resources: bool,
    needs_fast_node: bool,
}

impl Cluster {
    fn random(rng: &mut Rng) -> Self {
        let node = |rng: &mut Rng| Node {
            cpu: rng.u32(2..=8),
            is_cordoned: rng.u8(..5) == 0,
            is_tainted: rng.u8(..5) == 0,
            is_fast: rng.bool(),
        };
        let nodes: Vec<Node> = (0..rng.usize(1..=3)).map(|_| node(rng)).collect();
        let own_queue = Queue { capability: (rng.u8(..3) == 0).then(|| rng.u32(1..=8)), guarantee: 0 };
        let other_queue = Queue { capability: None, guarantee: if rng.u8(..3) == 0 { rng.u32(1..=6) } else { 0 } };
        let mut running = Vec::new();
        for (position, node) in nodes.iter().enumerate() {
            let mut free = node.cpu;
            while free > 0 && rng.u8(..3) > 0 {
                let cpu = rng.u32(1..=free);
                free -= cpu;
                running.push(Running { node: position, queue: rng.usize(..2), cpu, priority: rng.i32(0..=2) });
            }
        }
        let job = vec![rng.u32(1..=6); rng.usize(1..=3)];
        Self {
            actions: ["", ", preempt", ", preempt, reclaim"][rng.usize(..3)],
            nodes,
            queues: vec![own_queue, other_queue],
            running,
            min_member: job.len() + usize::from(rng.u8(..10) == 0),
            job,
            has_min_resources: rng.bool(),
            needs_fast_node: rng.u8(..3) == 0,
        }
    }

    fn objects(&self) -> Vec<Value> {
        let mut objects = vec![volcano_config(&volcano_text(self.actions, &["proportion", "overcommit"]))];
        for (position, each) in self.nodes.iter().enumerate() {
            let taints = Vec::from_iter(each.is_tainted.then(|| json!({"key": "mine", "effect": "NoSchedule"})));
            let object = node(&format!("n{position}"), &each.cpu.to_string())
                .labelled("disk", if each.is_fast { "fast" } else { "slow" })
                .with_spec(json!({"unschedulable": each.is_cordoned, "taints": taints}));
            objects.push(object);
        }
        for (position, each) in self.queues.iter().enumerate() {
            let mut spec = json!({"weight": 1, "guarantee": {"resource": {"cpu": each.guarantee}}});
            if let Some(cpu) = each.capability {
                spec["capability"] = json!({"cpu": cpu});
            }
            objects.push(queue(&format!("q{position}"), spec));
        }
        for (position, each) in self.running.iter().enumerate() {
            let object = pod(&format!("running-{position}"), &each.cpu.to_string())
                .in_queue(&format!("q{}", each.queue))
                .with_spec(json!({"priority": each.priority}));
            objects.push(object.on(&format!("n{}", each.node)));
        }
        let mut group = json!({"queue": "q0", "minMember": self.min_member, "priorityClassName": "middle"});
        if self.has_min_resources {
            group["minResources"] = json!({"cpu": self.job.iter().sum::<u32>()});
        }
        objects.extend([berth_testkit::priority_class("middle", 1), pod_group("job", group)]);
        let selector = if self.needs_fast_node { json!({"disk": "fast"}) } else { json!({}) };
        for (position, cpu) in self.job.iter().enumerate() {
            let member = pod(&format!("job-{position}"), &cpu.to_string()).in_group("job");
            objects.push(member.with_spec(json!({"nodeSelector": selector, "priorityClassName": "middle"})));
        }
        objects
    }

    fn explain(&self) -> Value {
        berth_on(&format!("explain {SUBJECT}"), &self.objects()).json()
    }

    fn add_node(&mut self, cpu: u32) {
        self.nodes.push(Node { cpu, is_fast: true, ..Node::default() });
    }

    /// Returns the name of the kind of step.
    fn follow(&mut self, step: &str) -> &'static str {
        let read = |pattern: &str| -> Option<Vec<u32>> {
            let found = Regex::new(pattern).unwrap().captures(step)?;
            Some(found.iter().skip(1).map(|number| number.unwrap().as_str().parse().unwrap()).collect())
        };
        if let Some(&[queue, to]) = read(r"^raise the cpu limit of queue q(\d) from \d+ to (\d+)").as_deref() {
            self.queues[queue as usize].capability = Some(to);
            "raise a limit"
        } else if let Some(&[queue, by]) = read(r"^lower the cpu guarantee of queue q(\d) by (\d+)").as_deref() {
            let guarantee = &mut self.queues[queue as usize].guarantee;
            *guarantee = guarantee.checked_sub(by).unwrap_or_else(|| panic!("it is only {guarantee}: {step}"));
            "lower a guarantee"
        } else if let Some(&[node]) = read(r"^uncordon node n(\d+)").as_deref() {
            self.nodes[node as usize].is_cordoned = false;
            "uncordon"
        } else if let Some(&[node]) = read(r"^tolerate .* off node n(\d+)").as_deref() {
            self.nodes[node as usize].is_tainted = false;
            "untaint"
        } else if let Some(&[node]) = read(r"^label node n(\d+) disk=fast").as_deref() {
            self.nodes[node as usize].is_fast = true;
            "label"
        } else if let Some(&[cpu, node]) = read(r"free (\d+) cpu on node n(\d+)$").as_deref() {
            self.nodes[node as usize].cpu += cpu;
            "free room"
        } else if let Some(&[cpu]) = read(r"add (?:a node with )?(\d+) cpu(?: to the cluster)?$").as_deref() {
            self.add_node(cpu);
            "add a node"
        } else if let Some(&[pods, cpu]) = read(r"^make room for (\d+) more pods? like \S+ \(cpu (\d+)\)").as_deref() {
            self.add_node(pods * cpu);
            "make room for a gang"
        } else if let Some(&[pods]) = read(r"^create (\d+) more of").as_deref() {
            self.job.extend(vec![self.job[0]; pods as usize]);
            "create pods"
        } else {
            panic!("advice that this test cannot follow: {step}")
        }
    }
}

fn starts(explanation: &Value) -> bool {
    explanation["verdict"] == "Fits" || explanation["verdict"] == "Preempts"
}

fn steps(explanation: &Value) -> Vec<&str> {
    items(&explanation["smallestChange"]).iter().map(|step| step.as_str().unwrap()).collect()
}

/// What a step is about, without its amounts.
fn obstacle(step: &str) -> String {
    Regex::new(r"\b\d+\b|,.*").unwrap().replace_all(step, "").replace("pods", "pod")
}

#[test]
fn following_the_advice_removes_each_obstacle_until_the_job_starts() {
    let mut followed: BTreeMap<&str, u32> = BTreeMap::new();
    for seed in 0..CLUSTERS {
        let mut cluster = Cluster::random(&mut Rng::with_seed(seed));
        let mut explanation = cluster.explain();
        for round in 0.. {
            if starts(&explanation) {
                break;
            }
            let context = format!("seed {seed}, round {round}: {:?} in {cluster:?}", steps(&explanation));
            assert!(round < MOST_ROUNDS && !steps(&explanation).is_empty(), "{context}");
            let mut obstacles = Vec::new();
            for step in steps(&explanation) {
                *followed.entry(cluster.follow(step)).or_default() += 1;
                obstacles.push(obstacle(step));
            }
            explanation = cluster.explain();
            for step in steps(&explanation) {
                assert!(!obstacles.contains(&obstacle(step)), "`{step}` is still to do after {context}");
            }
        }
    }
    assert!(followed.len() == 9 && followed.values().all(|&count| count >= 3), "{followed:?}");
}

#[test]
fn what_never_fits_does_not_start_on_an_empty_cluster() {
    let mut checked = 0;
    for seed in 0..CLUSTERS {
        let mut cluster = Cluster::random(&mut Rng::with_seed(seed));
        let explanation = cluster.explain();
        if explanation["verdict"] == "NeverFits" {
            checked += 1;
            cluster.running.clear();
            assert!(!starts(&cluster.explain()), "seed {seed}: {explanation} in {cluster:?}");
        }
    }
    assert!(checked >= 20, "only {checked} never fit");
}

#[test]
fn what_cannot_evict_enough_does_not_start_once_all_that_it_may_evict_is_gone() {
    let mut checked = 0;
    for seed in 0..CLUSTERS {
        let mut rng = Rng::with_seed(seed);
        let mut cluster = Cluster::random(&mut rng);
        // The job would fit on these nodes, but they are full of pods of its own queue.
        cluster.actions = ", preempt";
        cluster.nodes = vec![Node { cpu: 6, is_fast: true, ..Node::default() }; cluster.job.len()];
        cluster.queues = vec![Queue::default()];
        let resident = |slot| Running { node: slot / 3, queue: 0, cpu: 2, priority: rng.i32(0..=2) };
        cluster.running = (0..3 * cluster.nodes.len()).map(resident).collect();
        let explanation = cluster.explain();
        let says_not_enough = |shield: &Value| shield["message"].as_str().unwrap().contains("not be enough");
        if items(&explanation["shields"]).iter().any(says_not_enough) {
            checked += 1;
            cluster.running.retain(|pod| pod.priority > 0);
            assert!(!starts(&cluster.explain()), "seed {seed}: {explanation} in {cluster:?}");
        }
    }
    assert!(checked >= 20, "only {checked} could not evict enough");
}
