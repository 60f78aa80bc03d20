//! Volcano's `task-topology` and `tdm`. The tests of the install try `usage`, since they have a Prometheus.

use serde_json::{Value, json};

use crate::berth::{Run, berth_on, summary};
use crate::objects::{With, node, pod, pod_group, volcano_config, volcano_text};

fn placements(plugins: &[&str], annotations: &[(&str, &str)]) -> Vec<String> {
    let annotate =
        |group: Value, (key, value): &(&str, &str)| group.annotated(&format!("volcano.sh/task-topology-{key}"), value);
    let group = annotations.iter().fold(pod_group("g", json!({"minMember": 4})), annotate);
    let mut objects = vec![volcano_config(&volcano_text("", plugins)), group];
    objects.extend(["n1", "n2", "n3", "n4"].map(|name| node(name, "16")));
    for (name, role) in [("ps-a", "ps"), ("ps-b", "ps"), ("worker-a", "worker"), ("worker-b", "worker")] {
        objects.push(pod(name, "1").in_group("g").annotated("volcano.sh/task-spec", role));
    }
    summary(&berth_on("plan", &objects).json()["placements"], &["pod", "node"])
}

#[test]
fn roles_are_drawn_together_kept_apart_and_ordered() {
    let spreading = ["nodeorder", "task-topology"];
    let together = [("affinity", "ps,worker")];
    assert_eq!(placements(&["nodeorder"], &together), ["ps-a n1", "ps-b n2", "worker-a n3", "worker-b n4"]);
    assert_eq!(placements(&spreading, &together), ["ps-a n1", "ps-b n1", "worker-a n1", "worker-b n1"]);

    let packing = ["binpack", "task-topology"];
    assert_eq!(placements(&packing, &[("anti-affinity", "ps")]), ["ps-a n1", "ps-b n2", "worker-a n1", "worker-b n1"]);
    let apart = [("anti-affinity", "ps, worker"), ("task-order", "worker,ps")];
    assert_eq!(placements(&packing, &apart), ["worker-a n1", "worker-b n1", "ps-a n2", "ps-b n2"]);
}

#[test]
fn a_node_that_tdm_lends_takes_no_pod() {
    let plan = |plugin| {
        let lent = node("lent", "4").labelled("volcano.sh/revocable-zone", "night");
        berth_on("plan", &[volcano_config(&volcano_text("", &[plugin])), lent, pod("a", "1")]).json()
    };
    assert_eq!(summary(&plan("nodeorder")["placements"], &["pod", "node"]), ["a lent"]);
    assert_eq!(
        plan("tdm")["pending"][0]["message"],
        "0/1 nodes are available: 1 node(s) had the label volcano.sh/revocable-zone."
    );
}
