//! The parts that untidy clusters are built from.

use berth_testkit::{With, pod_group, priority_class, volcano_config, yunikorn_config};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::workload::{ZONE, node};

/// When every shape is planned. Its objects are two hours old.
pub const NOW: &str = "2026-03-01T12:00:00Z";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// A cluster as it is being built.
pub struct Site<'a> {
    /// About its number of pods.
    pub size: usize,
    pub rng: Rng,
    pub emit: &'a mut dyn FnMut(Value),
}

pub fn host(number: usize) -> String {
    format!("node-{number:06}")
}

pub fn pod(millicores: usize, mebibytes: usize) -> Value {
    let requests = json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi")});
    let container = json!({"name": "main", "image": "work", "resources": {"requests": requests}});
    berth_testkit::pod("", "0").with_spec(json!({"containers": [container]})).created_at("10:00")
}

/// A pod of this many cores. A usual node has ten.
pub fn cores(count: usize) -> Value {
    pod(1000 * count, 1024)
}

pub fn object(version: &str, kind: &str, name: &str, fields: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}).with(fields)
}

/// A controller whose pods are like this one, and labelled with its name.
pub fn workload(kind: &str, name: &str, pods: usize, pod: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod["spec"]});
    let selector = json!({"matchLabels": {"app": name}});
    let (version, spec) = match kind {
        "Job" => ("batch/v1", json!({"parallelism": pods, "template": template})),
        "DaemonSet" => ("apps/v1", json!({"selector": selector, "template": template})),
        _ => ("apps/v1", json!({"replicas": pods, "selector": selector, "template": template})),
    };
    object(version, kind, name, json!({"spec": spec}))
}

/// A term of an affinity, for the pods of this app.
pub fn peers(app: &str, topology_key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology_key})
}

/// What a shape changes in a pod.
pub trait PodEdits: With {
    fn priority(self, priority: usize) -> Self {
        self.with_spec(json!({"priority": priority}))
    }

    fn affinity(self, affinity: Value) -> Self {
        self.with_spec(json!({"affinity": affinity}))
    }

    /// Of a YuniKorn application.
    fn in_application(self, id: &str, queue: &str, user: &str) -> Self {
        let user = json!({"user": user, "groups": ["staff"]}).to_string();
        let labelled = self.labelled("applicationId", id).labelled("queue", &format!("root.{queue}"));
        labelled.annotated("yunikorn.apache.org/user.info", &user)
    }
}

impl PodEdits for Value {}

impl Site<'_> {
    pub fn add(&mut self, object: Value) {
        (self.emit)(object);
    }

    /// A tenth as many as the size, of ten cores each.
    pub fn nodes(&mut self) {
        self.nodes_of(self.size / 10, 10);
    }

    /// In three zones, racks of twenty and two pools.
    pub fn nodes_of(&mut self, count: usize, cores: usize) {
        let room = json!({"cpu": cores.to_string(), "memory": format!("{}Gi", 8 * cores), "pods": "110"});
        for at in 0..count {
            let pool = ["old", "new"][at % 2];
            let labels = json!({ZONE: format!("zone-{}", at % 3), "rack": format!("rack-{}", at / 20), "pool": pool});
            self.add(node(&host(at), &room, labels, json!([])));
        }
    }

    /// Running pods, so many to a node from the first on. `make` is given the number of each.
    pub fn running(&mut self, count: usize, to_a_node: usize, make: impl Fn(&mut Rng, usize) -> Value) {
        for at in 0..count {
            let pod = make(&mut self.rng, at).with(json!({"metadata": {"name": format!("run-{at}")}}));
            self.add(pod.on(&host(at / to_a_node)));
        }
    }

    /// The usual nodes, with ten running pods on each.
    pub fn full(&mut self, make: impl Fn(&mut Rng, usize) -> Value) {
        self.nodes();
        self.running(self.size, 10, make);
    }

    /// Waiting pods, named `PREFIX-NUMBER`.
    pub fn waiting(&mut self, prefix: &str, count: usize, make: impl Fn(&mut Rng, usize) -> Value) {
        for at in 0..count {
            let pod = make(&mut self.rng, at);
            self.add(pod.with(json!({"metadata": {"name": format!("{prefix}-{at}")}})));
        }
    }

    /// Jobs of like waiting pods. `make` is given the name of each job.
    pub fn jobs(&mut self, count: usize, pods: usize, make: impl Fn(&mut Rng, &str) -> Value) {
        for job in (0..count).map(|at| format!("job-{at}")) {
            let pod = make(&mut self.rng, &job);
            self.waiting(&job, pods, |_, _| pod.clone());
        }
    }

    /// A gang of such pods, all of which wait.
    pub fn gang(&mut self, name: &str, pods: usize, queue: &str, pod: Value) {
        let class = if pod["spec"]["priority"].is_null() { "" } else { "high" };
        let spec = json!({"minMember": pods, "queue": queue, "priorityClassName": class});
        self.add(pod_group(name, spec).created_at("10:00"));
        let member = pod.in_group(name).labelled("app", name);
        self.waiting(name, pods, |_, _| member.clone());
    }

    /// Volcano's configuration with eviction on, and the class `high` of priority 10.
    pub fn volcano(&mut self) {
        self.volcano_with(", preempt, reclaim", &[json!({"name": "proportion"})]);
    }

    pub fn volcano_with(&mut self, more_actions: &str, more_plugins: &[Value]) {
        let usual = ["priority", "gang", "conformance", "drf", "predicates", "nodeorder"];
        let plugins: Vec<_> = usual.map(|name| json!({"name": name})).iter().chain(more_plugins).cloned().collect();
        let actions = format!("enqueue, allocate{more_actions}, backfill");
        self.add(volcano_config(&json!({"actions": actions, "tiers": [{"plugins": plugins}]}).to_string()));
        self.add(priority_class("high", 10));
    }

    /// YuniKorn's configuration, with these leaves and these further fields of the partition.
    pub fn yunikorn(&mut self, leaves: impl IntoIterator<Item = Value>, partition: Value) {
        let root = json!({"name": "root", "submitacl": "*", "queues": Vec::from_iter(leaves)});
        let partition =
            partition.with(json!({"name": "default", "placementrules": [{"name": "provided"}], "queues": [root]}));
        self.add(yunikorn_config(&json!({"partitions": [partition]}).to_string()));
    }
}

/// A pod of under one core, of one of a few hundred sizes.
pub fn small_pod(rng: &mut Rng) -> Value {
    pod(50 * rng.usize(2..=18), 256 * rng.usize(1..=16))
}

/// The name of one of so many queues.
pub fn some_team(rng: &mut Rng, teams: usize) -> String {
    format!("team-{}", rng.usize(..teams))
}
