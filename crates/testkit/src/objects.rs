use serde_json::{Value, json};

const SCHEDULING: &str = "scheduling.volcano.sh/v1beta1";
const CLUSTER_SCOPED: [&str; 21] = [
    "CSIDriver",
    "CSINode",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "DeviceTaintRule",
    "HyperNode",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "Queue",
    "ResourceSlice",
    "RuntimeClass",
    "StorageClass",
    "Topology",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

/// The URL path of the collection that holds an object.
pub fn collection(object: &Value) -> String {
    let kind = object["kind"].as_str().expect("a kind");
    let root = match object["apiVersion"].as_str().expect("an apiVersion") {
        "v1" => "/api/v1".to_owned(),
        version => format!("/apis/{version}"),
    };
    let plural = match kind.to_lowercase() {
        kind if kind.ends_with('s') => kind + "es",
        kind => kind.strip_suffix('y').map_or_else(|| format!("{kind}s"), |stem| format!("{stem}ies")),
    };
    if CLUSTER_SCOPED.contains(&kind) {
        return format!("{root}/{plural}");
    }
    format!("{root}/namespaces/{}/{plural}", object["metadata"]["namespace"].as_str().unwrap_or("default"))
}

/// The URL path of an object.
pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().expect("a name"))
}

/// The documents of a YAML text.
#[track_caller]
pub fn yaml(text: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text).expect("valid YAML");
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// `base` with the fields of `patch`. Maps merge, and anything else replaces.
pub fn merged(base: Value, patch: Value) -> Value {
    match (base, patch) {
        (Value::Object(mut base), Value::Object(patch)) => {
            for (key, value) in patch {
                let old = base.remove(&key).unwrap_or_default();
                base.insert(key, merged(old, value));
            }
            Value::Object(base)
        }
        (_, patch) => patch,
    }
}

/// A ready node with this much CPU, and plenty of the rest.
pub fn node(name: &str, cpu: &str) -> Value {
    let room = json!({"cpu": cpu, "memory": "256Gi", "pods": "110"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// A pod in `default`, for the scheduler `berth`, that requests this much CPU.
pub fn pod(name: &str, cpu: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "schedulerName": "berth",
            "containers": [{"name": "main", "image": "work", "resources": {"requests": {"cpu": cpu}}}],
        },
    })
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

pub fn priority_class(name: &str, value: i64) -> Value {
    json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value})
}

pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}

/// In the namespace `volcano-system`.
pub fn volcano_config(text: &str) -> Value {
    config_map("volcano-system", "volcano-scheduler-configmap", json!({"volcano-scheduler.conf": text}))
}

/// In the namespace `yunikorn`.
pub fn yunikorn_config(queues: &str) -> Value {
    config_map("yunikorn", "yunikorn-configs", json!({"queues.yaml": queues}))
}

/// In the namespace `berth-system`.
pub fn berth_settings(text: &str) -> Value {
    config_map("berth-system", "berth-settings", json!({"settings.yaml": text}))
}

pub fn queue(name: &str, spec: Value) -> Value {
    json!({"apiVersion": SCHEDULING, "kind": "Queue", "metadata": {"name": name}, "spec": spec})
}

pub fn pod_group(name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "default"});
    json!({"apiVersion": SCHEDULING, "kind": "PodGroup", "metadata": metadata, "spec": spec})
}

/// For a `Job` or a `Queue`, as vcctl makes them.
pub fn command(action: &str, kind: &str, name: &str) -> Value {
    let version = if kind == "Job" { "batch.volcano.sh/v1alpha1" } else { SCHEDULING };
    json!({
        "apiVersion": "bus.volcano.sh/v1alpha1", "kind": "Command", "metadata": {"generateName": "command-"},
        "action": action, "target": {"apiVersion": version, "kind": kind, "name": name, "uid": "any"},
    })
}

/// What a test changes in an object.
pub trait With: Sized {
    fn with(self, patch: Value) -> Self;

    fn with_spec(self, spec: Value) -> Self {
        self.with(json!({"spec": spec}))
    }

    fn on(self, node: &str) -> Self {
        self.with(json!({"spec": {"nodeName": node}, "status": {"phase": "Running"}}))
    }

    fn with_priority_class(self, class: &str) -> Self {
        self.with_spec(json!({"priorityClassName": class}))
    }

    fn for_scheduler(self, scheduler: &str) -> Self {
        self.with_spec(json!({"schedulerName": scheduler}))
    }

    fn labelled(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    fn annotated(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn in_queue(self, queue: &str) -> Self {
        self.annotated("scheduling.volcano.sh/queue-name", queue)
    }

    fn in_group(self, group: &str) -> Self {
        self.annotated("scheduling.k8s.io/group-name", group)
    }

    /// A controller of `apps/v1`.
    fn owned_by(self, kind: &str, name: &str) -> Self {
        let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true});
        self.with(json!({"metadata": {"ownerReferences": [owner]}}))
    }

    fn created_at(self, time: &str) -> Self {
        self.with(json!({"metadata": {"creationTimestamp": format!("2026-03-01T{time}:00Z")}}))
    }
}

impl With for Value {
    fn with(self, patch: Value) -> Self {
        merged(self, patch)
    }
}
