//! Old data is never passed off as current.

use berth_testkit::{Browser, Cluster, Dashboard, node, wait_for, wait_until};
use serde_json::Value;

const WARNING: &str = "out of touch with the API server";

fn in_role(cluster: &Cluster, flags: &[&str], role: &str) -> Dashboard {
    let server = Dashboard::run_with(cluster, flags);
    wait_until(&format!("a {role}"), || server.get("/api/v1/summary").body.contains(&format!("\"role\":\"{role}\"")));
    server
}

#[test]
fn every_role_warns_of_an_outage_or_a_hung_connection_and_a_standby_names_the_leader() {
    let Some(mut browser) = Browser::start() else { return };
    let Some(cluster) = Cluster::start() else { return };
    cluster.create(&node("n1", "4"));
    let elected = ["--lease-namespace", "default"];
    let leader = in_role(&cluster, &elected, "Leader");
    let others = [
        in_role(&cluster, &elected, "Standby"),
        in_role(&cluster, &["--shadow"], "Shadow"),
        in_role(&cluster, &["--no-lease", "--scheduler-name", "alone"], "Leader"),
    ];
    let page = |server: &Dashboard| server.url("evictions");
    browser.open(&page(&others[0]));
    browser.wait_to_see("#notices", &format!("kubectl port-forward {} 9080", Dashboard::HOST));
    browser.open(&page(&leader));
    assert!(
        browser.text("main").contains("has evicted no pod since it started") && browser.text("#notices").is_empty()
    );

    cluster.stop_api_server();
    browser.wait_to_see("#notices", "This is the last answer that came");
    for server in &others {
        browser.open(&page(server));
        browser.wait_to_see("#notices", WARNING);
    }
    let as_of = || others.each_ref().map(|server| server.json("/api/v1/summary")["time"].take());
    let stopped_at = as_of();
    cluster.start_api_server();
    wait_until("the warning to go", || !browser.text("#notices").contains(WARNING));
    wait_until("their clocks to go on", || as_of().iter().zip(&stopped_at).all(|(now, then)| now != then));

    cluster.signal_api_server("STOP");
    browser.wait_to_see("#notices", WARNING);
    let alone = &others[2];
    let summary = || alone.json("/api/v1/summary");
    let frozen_at = wait_for("a stale summary", || Some(summary()).filter(|it| it["stale"] == true))["time"].take();
    // Long enough for the view to be taken afresh.
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!(summary()["time"], frozen_at);

    alone.process.signal("STOP");
    browser.wait_to_see("#notices", "Berth is slow to answer. This is the last answer that came");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}
