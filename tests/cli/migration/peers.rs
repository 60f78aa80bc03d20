//! What each peer's Helm chart installs, cut down to the names, labels and flags that Berth and its guide rely on.

use berth_testkit::{Cluster, config_map, namespace};
use serde_json::{Value, json};

/// Its pods have the same labels as it has.
pub fn deployment(namespace: &str, name: &str, labels: Value, pod_spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"namespace": namespace, "name": name, "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec}},
    })
}

/// A release in `volcano-system`, with more flags for its scheduler and its admission controller.
pub fn volcano(release: &str, configuration: &str, scheduler_flags: &[&str], admission_flags: &[&str]) -> Vec<Value> {
    let config_map_name = format!("{release}-scheduler-configmap");
    let component = |name: &str, app: &str, flags: &[&str]| {
        let mount = json!({"name": "config", "mountPath": "/volcano.scheduler"});
        let container = json!({"name": "main", "image": name, "args": flags, "volumeMounts": [mount]});
        let spec =
            json!({"containers": [container], "volumes": [{"name": "config", "configMap": {"name": config_map_name}}]});
        deployment("volcano-system", &format!("{release}-{name}"), json!({"app": app}), spec)
    };
    let scheduler_flags = [&["--scheduler-conf=/volcano.scheduler/volcano-scheduler.conf"], scheduler_flags].concat();
    vec![
        namespace("volcano-system"),
        config_map("volcano-system", &config_map_name, json!({"volcano-scheduler.conf": configuration})),
        component("scheduler", "volcano-scheduler", &scheduler_flags),
        component("controllers", "volcano-controller", &[]),
        component("admission", "volcano-admission", admission_flags),
    ]
}

/// The chart makes only `yunikorn-defaults`, from its value `yunikornDefaults`.
pub fn yunikorn(in_namespace: &str, defaults: Value) -> Vec<Value> {
    let component = |name: &str| {
        let spec = json!({"containers": [{"name": "main", "image": name}]});
        deployment(in_namespace, name, json!({"app": "yunikorn", "component": name}), spec)
    };
    vec![
        namespace(in_namespace),
        config_map(in_namespace, "yunikorn-defaults", defaults),
        component("yunikorn-scheduler"),
        component("yunikorn-admission-controller"),
    ]
}

/// It has no rules, so the API server never calls it.
pub fn add_volcanos_pod_webhook(cluster: &Cluster) {
    let service = json!({"namespace": "volcano-system", "name": "volcano-admission-service", "path": "/pods/mutate"});
    let webhook = json!({
        "name": "mutatepod.volcano.sh", "failurePolicy": "Fail", "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "clientConfig": {"service": service},
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "volcano-admission-service-pods-mutate"}, "webhooks": [webhook],
    });
    cluster.kubectl(&["create", "-f", "-"], &configuration.to_string());
}
