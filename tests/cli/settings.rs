//! Berth's own settings and the descriptions of a network, in `check`, `plan` and `snapshot`.

use berth_testkit::{Cluster, berth_settings, crds, namespace};
use serde_json::{Value, json};

use crate::berth::{Run, berth, berth_on, items, stderr, summary};
use crate::objects::{config_map, file, node};

const DISCOVERY: &str = "
networkTopologyDiscovery:
- {source: ufm, enabled: true, config: {endpoint: 'https://admin:hunter2@ufm.example.com'}}
- source: label
  enabled: true
  config: {networkTopologyTypes: {fabric: [nodeLabel: example.com/row, nodeLabel: kubernetes.io/hostname]}}
";

fn discovery() -> Value {
    config_map("volcano-system", "volcano-controller-configmap", json!({"volcano-controller.conf": DISCOVERY}))
}

#[test]
fn check_takes_settings_bare_or_in_their_config_map_and_volcanos_discovery() {
    let text = "topology: [rack]\nminRunTime: 10m";
    for (input, dialect, warning) in [
        (text.to_owned(), "Berth", "did you mean `minRuntime`?"),
        (berth_settings(text).to_string(), "Berth", "did you mean `minRuntime`?"),
        (discovery().to_string(), "Volcano controller", "source `ufm`"),
    ] {
        let found = berth("check -").write_stdin(input).json();
        assert_eq!(summary(&found["configurations"], &["valid", "dialect"]), [format!("true {dialect}")]);
        assert!(found["configurations"][0]["warnings"].to_string().contains(warning), "{found}");
    }
}

#[test]
fn invalid_settings_are_bad_input_wherever_they_are_given() {
    let text = "# racks\ntopology: [kubernetes.io/hostname, rack]";
    let (bare, cluster) = (file(text), [node("n1", "1")]);
    for error in [
        berth("check").arg(&bare).fails(2),
        berth("check --settings").arg(&bare).fails(2),
        berth("run --settings").arg(&bare).fails(2),
        berth_on("plan", &cluster).arg("--settings").arg(&bare).fails(2),
        berth_on("plan", &[node("n1", "1"), berth_settings(text)]).fails(2),
    ] {
        assert!(error.contains(":2: topology: kubernetes.io/hostname must come last"), "{error}");
    }
    assert!(berth("check --settings examples/quickstart/job.yaml").fails(2).contains("expected settings"));
}

#[test]
fn a_snapshot_keeps_every_description_of_the_network_and_no_credential() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.define("kueue.x-k8s.io/v1beta1", "Topology");
    cluster.define("kai.scheduler/v1alpha1", "Topology");
    let object =
        |version, kind, spec| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, "spec": spec});
    let member = json!({"type": "Node", "selector": {"regexMatch": {"pattern": "("}}});
    let described = [
        object("topology.volcano.sh/v1alpha1", "HyperNode", json!({"tier": 0, "members": [member]})),
        object("kueue.x-k8s.io/v1beta1", "Topology", json!({"levels": [{"nodeLabel": "block"}]})),
        object("kai.scheduler/v1alpha1", "Topology", json!({"levels": [{"nodeLabel": "zone", "alias": "z"}]})),
    ];
    cluster.create_all(&[namespace("berth-system"), namespace("volcano-system"), discovery(), node("n1", "1")]);
    cluster.create(&berth_settings("topology: [example.com/rack]"));
    cluster.create_all(&described);

    let text = berth("snapshot").env("KUBECONFIG", cluster.kubeconfig()).text();
    assert!(text.contains("topology: [example.com/rack]") && text.contains("example.com/row"), "{text}");
    assert!(!text.contains("hunter2"));
    let snapshot: Value = serde_json::from_str(&text).unwrap();
    for object in &described {
        assert!(items(&snapshot["items"]).iter().any(|item| item["spec"] == object["spec"]), "{object}");
    }
    let warnings = stderr(&berth("plan -f -").write_stdin(text).assert().success());
    assert!(warnings.contains("HyperNode x: spec.members[0] is left out"), "{warnings}");
    assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");
}
