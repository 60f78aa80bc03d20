use berth_testkit::{Cluster, With, crds, node, pod, pod_group};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn a_shadow_writes_nothing_and_reports_where_the_scheduler_in_charge_differs() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.create_all(&[node("large", "16"), node("small", "2"), pod_group("gang", json!({"minMember": 2}))]);
    cluster.create_all(&[pod("agreed", "1"), pod("crammed", "1"), pod("too-big", "4"), pod("neglected", "1")]);
    cluster.create(&pod("alone", "1").in_group("gang"));
    let berth = Berth::start(&cluster, &["--shadow", "--log-format", "json"]);
    berth.wait_to_be("shadow");

    for (pod, node) in [("agreed", "large"), ("crammed", "small"), ("alone", "large"), ("too-big", "small")] {
        let binding = json!({"metadata": {"name": pod}, "target": {"name": node}});
        cluster.call("POST", &format!("{PODS}/{pod}/binding"), Some(&binding)).unwrap();
    }
    for result in ["same", "other_node", "would_wait", "would_refuse"] {
        berth.wait_for_metric(&format!(r#"berth_shadow_comparisons_total{{result="{result}"}}"#), 1.0);
    }
    let report = |pod: &str, result: &str| {
        berth_testkit::wait_for(&format!("a report on {pod}"), || {
            let log = berth.log();
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            lines.find(|line| line["pod"] == format!("default/{pod}") && line["result"] == result)
        })["message"]
            .to_string()
    };
    assert!(report("crammed", "other_node").contains("prefers large"));
    assert!(report("too-big", "would_refuse").contains("cpu"));
    assert!(report("alone", "would_wait").contains("1 of the 2"));
    assert!(report("neglected", "would_start").contains("large"));
    assert_eq!(cluster.audited_writes(), [] as [Value; 0]);
}
