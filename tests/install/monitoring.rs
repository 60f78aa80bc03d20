//! The alert rules, and the queries of the Grafana dashboard.

use std::fs;

use berth_testkit::{Cluster, With, binary, free_port, http_get, namespace, node, pod, priority_class};
use berth_testkit::{volcano_config, wait_until, yaml};
use serde_json::{Value, json};

use crate::helm::{DEPLOY, output_of, tool};

#[test]
fn each_alert_fires_when_it_should_and_not_on_a_healthy_scheduler() {
    let Some(mut promtool) = tool("promtool") else { return };
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/install/alerts.yaml");
    output_of(promtool.args(["test", "rules", cases])).unwrap();
}

/// The series that a query finds, or Prometheus' complaint.
fn ask(port: u16, query: &str) -> Vec<Value> {
    let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let (status, body) = http_get(&format!("http://127.0.0.1:{port}/api/v1/query?query={encoded}"));
    assert_eq!(status, 200, "{query}: {body}");
    serde_json::from_value(serde_json::from_str::<Value>(&body).unwrap()["data"]["result"].take()).unwrap()
}

#[test]
fn every_query_of_the_dashboard_and_every_series_of_the_alerts_has_data() {
    let Some((mut prometheus, cluster)) = tool("prometheus").zip(Cluster::start()) else { return };
    let configuration = "{actions: 'allocate, preempt', tiers: [{plugins: [{name: priority}, {name: proportion}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration), priority_class("high", 10)]);
    let (target, port) = (format!("127.0.0.1:{}", free_port()), free_port());
    let _berth = cluster.spawn("berth", binary().args(["run", "--metrics-address", &target]));
    let scrape = json!({"job_name": "berth", "static_configs": [{"targets": [target], "labels": {"namespace": "berth-system"}}]});
    let settings = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]});
    fs::write(cluster.dir().join("prometheus.yml"), settings.to_string()).unwrap();
    prometheus.current_dir(cluster.dir()).arg(format!("--web.listen-address=127.0.0.1:{port}"));
    let prometheus = cluster.spawn("prometheus", &mut prometheus);
    wait_until("Prometheus to start", || prometheus.log().contains("ready to receive web requests"));
    wait_until("a first scrape", || !ask(port, "berth_leader == 1").is_empty());

    let _kubelet = cluster.kubelet();
    cluster.create_all(&[node("n1", "2"), pod("victim", "2")]);
    wait_until("the first pod to be bound", || cluster.node_of("victim").is_some());
    cluster.create_all(&[pod("urgent", "2").with_priority_class("high"), pod("waits", "1")]);

    let dashboard = fs::read_to_string(format!("{DEPLOY}/monitoring/dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let mut queries: Vec<String> = targets.map(|target| target["expr"].as_str().unwrap().to_owned()).collect();
    for variable in dashboard["templating"]["list"].as_array().unwrap().iter().filter(|each| each["type"] == "query") {
        let arguments = variable["query"].as_str().unwrap().trim_start_matches("label_values(").trim_end_matches(')');
        let (series, label) = arguments.split_once(", ").unwrap();
        queries.push(format!("{series}{{{label}!=''}}"));
    }
    let alerts = yaml(&fs::read_to_string(format!("{DEPLOY}/monitoring/alerts.yaml")).unwrap());
    let rules = alerts[0]["groups"][0]["rules"].to_string();
    queries.extend(regex::Regex::new(r"berth_\w+").unwrap().find_iter(&rules).map(|name| name.as_str().to_owned()));
    assert!(queries.len() > 20);
    for query in queries {
        let query = query.replace("$namespace", "berth-system").replace("$resource", "cpu");
        let query = query.replace("$__rate_interval", "5m");
        wait_until(&format!("data for {query}"), || ask(port, &query).iter().any(|series| series["value"][1] != "NaN"));
    }
}
