//! Berth's own settings are reloaded like a configuration, and the network's objects are followed.

use std::fs;

use berth_testkit::{Cluster, berth_settings, crds, namespace, path_of, wait_until};
use serde_json::json;

use crate::harness::*;

#[test]
fn the_settings_config_map_is_followed_and_a_bad_edit_raises_the_alarm() {
    let Some(cluster) = Cluster::start() else { return };
    let map = berth_settings("topology: rack");
    cluster.create_all(&[namespace("berth-system"), map.clone()]);
    let berth = Berth::start(&cluster, &["--no-lease"]);
    assert!(wait_for_event(&cluster, "berth-settings", "InvalidConfig").contains("topology: expected a list"));
    assert_eq!(berth.metric("berth_config_valid"), Some(0.0));

    cluster.patch(&path_of(&map), json!({"data": {"settings.yaml": "topology: [rack]"}}));
    wait_for_event(&cluster, "berth-settings", "ConfigReloaded");
    berth.wait_for_metric("berth_config_valid", 1.0);

    cluster.install_crds(&crds());
    let itself = json!({"type": "HyperNode", "selector": {"exactMatch": {"name": "loop"}}});
    cluster.create(&json!({
        "apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": "loop"},
        "spec": {"tier": 1, "members": [itself]},
    }));
    wait_until("a warning of the cycle", || berth.log().contains("HyperNode loop: its member loop is left out"));
}

#[test]
fn the_settings_file_is_followed() {
    let Some(cluster) = Cluster::start() else { return };
    let file = cluster.dir().join("settings.yaml");
    fs::write(&file, "topology: [rack]").unwrap();
    let berth = Berth::start(&cluster, &["--settings", file.to_str().unwrap()]);
    berth.wait_to_be("leader");
    fs::write(&file, "topology: [rack, rack]").unwrap();
    assert!(wait_for_event(&cluster, "berth-berth", "InvalidConfig").contains("rack is listed twice"));

    fs::write(&file, "topology: [block, rack]\nhalfLife: 1h").unwrap();
    wait_until("the new settings to be in force", || berth.log().contains("unknown key `halfLife`"));
    berth.wait_for_metric("berth_config_valid", 1.0);
}
