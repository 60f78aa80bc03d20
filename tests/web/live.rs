use berth_testkit::{Cluster, Dashboard, With, node, pod, priority_class, wait_for, wait_until};
use serde_json::json;

#[test]
fn the_api_follows_a_running_scheduler() {
    let Some(cluster) = Cluster::start() else { return };
    let _kubelet = cluster.kubelet();
    let configuration = cluster.dir().join("scheduler.conf");
    let text = "actions: allocate, preempt\ntiers: [{plugins: [{name: priority}, {name: gang}, {name: predicates}]}]";
    std::fs::write(&configuration, text).unwrap();
    cluster.create_all(&[priority_class("high", 9), node("n1", "4"), pod("first", "3"), pod("big", "8")]);
    let server = Dashboard::run(&cluster, &["--config", configuration.to_str().unwrap()]);
    wait_until("Berth to be healthy", || server.json("/ws/v1/scheduler/healthcheck")["Healthy"] == true);

    let row = wait_for("big to have a reason", || {
        Some(server.json("/api/v1/waiting?q=big")["items"][0].take()).filter(|row| row["reason"] == "NoNodeFits")
    });
    assert_eq!(row["message"], "0/1 nodes are available: 1 Insufficient cpu.");
    assert_eq!(server.json("/api/v1/summary")["role"], "Leader");
    assert_eq!(server.json("/api/v1/pods/default/big/explanation")["verdict"], "NeverFits");

    wait_until("first to run", || cluster.pod("first").is_some_and(|pod| pod["status"]["phase"] == "Running"));
    cluster.create(&pod("urgent", "3").with_priority_class("high"));
    let eviction = wait_for("an eviction", || server.json("/api/v1/evictions")["items"].get(0).cloned());
    let facts = json!([eviction["pod"], eviction["for"], eviction["reason"], eviction["time"].is_string()]);
    assert_eq!(facts, json!(["default/first", "default/urgent", "Priority", true]));

    cluster.create(&node("n2", "8"));
    wait_until("big to be shown on n2", || server.json("/api/v1/pods/default/big")["node"] == "n2");
    assert_eq!(server.send("GET /api/v1/pods", "example.com", b"").status, 403);
}
