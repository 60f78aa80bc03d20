//! Seeded clusters. Every pod fits if there are at most ten to a node.

use std::path::Path;

use berth_engine::Engine;
use berth_objects::Kind;
use berth_objects::catalog::{Catalog, Schedulers};
use berth_testkit::With;
use fastrand::Rng;
use serde_json::{Value, json};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";
const VOLCANO: &str = "scheduling.volcano.sh/v1beta1";
const JOB: usize = 50;
const POOLS: usize = 4;
const QUEUES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Identical pods.
    Uniform,
    /// Half of the nodes in tainted pools, and jobs of 50 pods with tolerations and a preferred zone.
    Pools,
    /// As `Pools`, but no two pods ask for the same.
    Unique,
    /// Jobs of 50 pods, spread over zones and at most one to a node.
    Spread,
    /// As `Pools`, with each job a gang in one of 100 queues.
    Gangs,
}

impl Shape {
    pub const ALL: [Self; 5] = [Self::Uniform, Self::Pools, Self::Unique, Self::Spread, Self::Gangs];

    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Pools => "pools",
            Self::Unique => "unique",
            Self::Spread => "spread",
            Self::Gangs => "gangs",
        }
    }

    fn has_pools(self) -> bool {
        matches!(self, Self::Pools | Self::Unique | Self::Gangs)
    }
}

pub fn node(name: &str, allocatable: &Value, labels: Value, taints: Value) -> Value {
    let mut node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints},
        "status": {"allocatable": allocatable, "capacity": allocatable, "conditions": [{"type": "Ready", "status": "True"}]}});
    node["metadata"]["labels"][HOST] = name.into();
    node
}

pub fn pod(name: &str, job: &str, requests: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default", "labels": {"applicationId": job}},
        "spec": {"schedulerName": "berth", "containers": [{"name": "main", "image": "busybox:1.36", "resources": {"requests": requests}}]}})
}

/// The fields of a spec that spread the pods with these labels over zones, and keep them at most one to a node.
pub fn spread_out(labels: &Value) -> Value {
    let peers = json!({"matchLabels": labels});
    let apart =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": peers, "topologyKey": HOST}]});
    json!({
        "topologySpreadConstraints": [{"labelSelector": peers, "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}],
        "affinity": {"podAntiAffinity": apart},
    })
}

/// Hands over each object in turn, since a million of them would not fit in memory as values.
pub fn generate(shape: Shape, nodes: usize, pods: usize, emit: &mut dyn FnMut(Value)) {
    let rng = &mut Rng::with_seed(1);
    let pool = |pool: usize| json!([{"key": "pool", "value": format!("pool-{pool}"), "effect": "NoSchedule"}]);
    for at in 0..nodes {
        let cores = [32, 48, 64, 96][rng.usize(..4)];
        let room =
            json!({"cpu": cores.to_string(), "memory": format!("{}Gi", cores * [4, 8][rng.usize(..2)]), "pods": "110"});
        let taints = if shape.has_pools() && at % 2 == 1 { pool(at / 2 % POOLS) } else { json!([]) };
        emit(node(&format!("node-{at:06}"), &room, json!({ZONE: format!("zone-{}", at % 3)}), taints));
    }
    for at in (0..QUEUES).filter(|_| shape == Shape::Gangs) {
        emit(
            json!({"apiVersion": VOLCANO, "kind": "Queue", "metadata": {"name": format!("queue-{at:03}")}, "spec": {"weight": rng.u8(1..=4)}}),
        );
    }
    for first in (0..pods).step_by(JOB) {
        let (job, size) = (format!("job-{:05}", first / JOB), JOB.min(pods - first));
        let asks =
            |millicores: usize, bytes: usize| json!({"cpu": format!("{millicores}m"), "memory": bytes.to_string()});
        let requests = if shape == Shape::Uniform {
            asks(500, 1 << 30)
        } else {
            asks(100 * rng.usize(1..=20), rng.usize(1..=16) << 28)
        };
        let mut template = pod("", &job, requests);
        if shape.has_pools() {
            let zone = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [format!("zone-{}", rng.u8(..3))]}]});
            template["spec"]["affinity"] = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 50, "preference": zone}]}});
            template["spec"]["tolerations"] = if rng.bool() { pool(rng.usize(..POOLS)) } else { json!([]) };
        }
        if shape == Shape::Spread {
            template = template.with_spec(spread_out(&json!({"applicationId": job})));
        }
        if shape == Shape::Gangs {
            template["metadata"]["annotations"] = json!({"scheduling.k8s.io/group-name": job});
            emit(json!({"apiVersion": VOLCANO, "kind": "PodGroup", "metadata": {"name": job, "namespace": "default"},
                "spec": {"minMember": size, "queue": format!("queue-{:03}", rng.usize(..QUEUES))}}));
        }
        for at in 0..size {
            let mut pod = template.clone();
            pod["metadata"]["name"] = format!("{job}-{at:02}").into();
            if shape == Shape::Unique {
                pod["spec"]["containers"][0]["resources"]["requests"] =
                    asks(rng.usize(100..=2000), (rng.usize(256..=4096) << 20) + first + at);
            }
            emit(pod);
        }
    }
}

/// Passes objects on, with the pods of each job given to a controller of this kind. Its pods then share a group, and the
/// groups take turns.
pub fn owned_by(kind: &str, emit: &mut dyn FnMut(Value)) -> impl FnMut(Value) {
    let (version, mut last) = (if kind == "Job" { "batch/v1" } else { "apps/v1" }, Value::Null);
    move |mut object| {
        if object["kind"] == "Pod" {
            let labels = object["metadata"]["labels"].clone();
            let job = &labels["applicationId"];
            if std::mem::replace(&mut last, job.clone()) != *job {
                emit(
                    json!({"apiVersion": version, "kind": kind, "metadata": {"name": job, "namespace": "default", "uid": job},
                    "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": object["spec"]}}}),
                );
            }
            object["metadata"]["ownerReferences"] =
                json!([{"apiVersion": version, "kind": kind, "name": job, "uid": job, "controller": true}]);
        }
        emit(object);
    }
}

/// Alibaba's `openb` trace of a production GPU cluster, from a folder that holds its two CSV files.
pub fn openb(folder: &Path, emit: &mut dyn FnMut(Value)) {
    let rows = |file: &str| -> Vec<Value> {
        let text = std::fs::read_to_string(folder.join(file)).expect("the trace's files");
        let header = text.lines().next().expect("a header");
        text.lines().skip(1).map(|line| header.split(',').zip(line.split(',')).collect()).collect()
    };
    let text = |row: &Value, column: &str| row[column].as_str().unwrap_or_default().to_owned();
    let amounts = |row: &Value, gpus: &str| json!({"cpu": text(row, "cpu_milli") + "m", "memory": text(row, "memory_mib") + "Mi", "nvidia.com/gpu": row[gpus]});
    for row in rows("openb_node_list_all_node.csv") {
        let room = berth_testkit::merged(amounts(&row, "gpu"), json!({"pods": "110"}));
        emit(node(&text(&row, "sn"), &room, json!({"model": row["model"]}), json!([])));
    }
    for row in rows("openb_pod_list_gpuspec33.csv") {
        let mut pod = pod(&text(&row, "name"), &text(&row, "name"), amounts(&row, "num_gpu"));
        pod["spec"]["containers"][0]["resources"]["limits"] = amounts(&row, "num_gpu");
        if let models @ [_, ..] = &text(&row, "gpu_spec").split_terminator('|').collect::<Vec<_>>()[..] {
            let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "model", "operator": "In", "values": models}]}]});
            pod["spec"]["affinity"] =
                json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
        }
        emit(pod);
    }
}

/// The engine behind its catalog, fed as a watch would feed it.
pub struct Scheduler {
    pub engine: Engine,
    catalog: Catalog,
    decoder: berth_objects::Decoder<'static>,
}

impl Scheduler {
    pub fn new(volcano_configuration: &str) -> Self {
        let (mut engine, mut catalog) = (Engine::new(Default::default()), Catalog::new(Schedulers::Unnamed));
        for config in berth_objects::config::load("benchmark", volcano_configuration).expect("a valid configuration") {
            catalog.pin(config, &mut |change| engine.apply(change)).expect("a valid configuration");
        }
        catalog.start(&mut |change| engine.apply(change)).expect("a valid configuration");
        Self { engine, catalog, decoder: Default::default() }
    }

    pub fn put(&mut self, kind: Kind, object: &Value) {
        let decoded = self.decoder.decode(kind, object.to_string().as_bytes()).expect("a valid object");
        self.catalog.apply(decoded.object, &mut |change| self.engine.apply(change)).expect("not a configuration");
    }

    pub fn remove(&mut self, kind: Kind, key: &berth_engine::model::Key) {
        self.catalog.remove(kind, key, &mut |change| self.engine.apply(change));
    }
}
