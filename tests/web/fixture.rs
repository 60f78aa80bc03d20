use berth_testkit::{merged, node, pod, yunikorn_config};
use serde_json::{Value, json};

pub const MARKUP: &str = "<img src=x onerror=document.title='run'><b>bold</b>";

pub fn example(name: &str) -> String {
    let files = std::fs::read_dir(format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect::<Vec<_>>().join("---\n")
}

pub fn example_file(example: &str, name: &str) -> String {
    std::fs::read_to_string(format!("{}/examples/{example}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Nodes `n1` to `n3` with as many cores as their number, and a queue tree. In `team`, `small` goes to `n3`, and
/// `big` and then `bigger` fit nowhere.
pub fn cluster() -> String {
    let queues =
        "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*',
      queues: [{name: idle}, {name: org, queues: [{name: team, resources: {guaranteed: {vcore: 2}, max: {vcore: 50}}}]},
      {name: spare}]}]}]";
    let node = |name, cpu, pool| merged(node(name, cpu), json!({"metadata": {"labels": {"pool": pool}}}));
    let pod = |name, cpu, queue, day| {
        let labels = json!({"applicationId": name, "queue": queue, "note": MARKUP});
        let metadata = json!({"labels": labels, "creationTimestamp": format!("2026-01-0{day}T00:00:00Z")});
        merged(pod(name, cpu), json!({"metadata": metadata}))
    };
    list(&[
        yunikorn_config(queues),
        node("n1", "1", "old"),
        node("n2", "2", "old"),
        node("n3", "3", MARKUP),
        pod("small", "2500m", "root.org.team", 1),
        pod("big", "8", "root.org.team", 2),
        pod("bigger", "9", "root.org.team", 3),
        pod("lost", "1", "root.nowhere", 4),
    ])
}

/// One field of each element of an array.
pub fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
