//! Small objects for tests to build clusters from.

pub use berth_testkit::{With, config_map, node, pod, pod_group, queue, volcano_config};
use serde_json::{Value, json};

/// A Volcano Job whose pods are all one gang.
pub fn job(name: &str, replicas: u32, cpu: &str) -> Value {
    let task = json!({"name": "worker", "replicas": replicas, "template": {"spec": pod("", cpu)["spec"]}});
    json!({
        "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"schedulerName": "berth", "tasks": [task]},
    })
}

/// Volcano's configuration with these actions and plugins, beside those that every one has.
pub fn volcano_text(actions: &str, plugins: &[&str]) -> String {
    let all = ["priority", "gang", "conformance", "predicates"].iter().chain(plugins);
    let plugins: Vec<_> = all.map(|name| json!({"name": name})).collect();
    json!({"actions": format!("enqueue, allocate, backfill{actions}"), "tiers": [{"plugins": plugins}]}).to_string()
}

/// A file that goes when this is dropped.
pub fn file(text: &str) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, text).unwrap();
    path
}
