use std::fs;

use berth_testkit::{Cluster, With, holds_for, namespace, node, path_of, pod, yunikorn_config};
use serde_json::{Value, json};

use crate::harness::*;

fn queues(leaves: &str) -> String {
    format!(
        "partitions:\n- name: default\n  placementrules: [{{name: provided}}]\n  queues:\n  \
         - {{name: root, submitacl: '*', queues: [{leaves}]}}\n"
    )
}

fn limited_to(cpus: &str) -> String {
    queues(&format!("{{name: team, resources: {{max: {{vcore: {cpus}}}}}}}"))
}

fn team_pod(name: &str) -> Value {
    pod(name, "1").labelled("applicationId", name).labelled("queue", "root.team")
}

#[test]
fn a_config_map_is_followed_and_a_bad_edit_changes_nothing_even_after_the_lease_is_lost() {
    let Some(cluster) = Cluster::start() else { return };
    let map = yunikorn_config(&limited_to("1"));
    let edit = |text: String| cluster.patch(&path_of(&map), json!({"data": {"queues.yaml": text}}));
    cluster.create_all(&[namespace("yunikorn"), map.clone(), node("n1", "8"), team_pod("a"), team_pod("b")]);
    let berth = Berth::start(&cluster, &["--lease-duration", "10s"]);
    assert!(wait_for_mark(&cluster, "b", "QueueLimit").contains("root.team"));

    edit(limited_to("2"));
    wait_for_bind(&cluster, "b");
    wait_for_event(&cluster, "yunikorn-configs", "ConfigReloaded");

    edit(limited_to("plenty"));
    assert!(wait_for_event(&cluster, "yunikorn-configs", "InvalidConfig").contains("plenty"));
    assert_eq!(berth.metric("berth_config_valid"), Some(0.0));
    berth.take_lease_away(&cluster);
    cluster.create(&team_pod("c"));
    assert!(wait_for_mark(&cluster, "c", "QueueLimit").contains("limit 2"));

    // A queue that is removed drains: its pods stay, and it takes no new application.
    edit(queues("{name: other}"));
    berth.wait_for_metric("berth_config_valid", 1.0);
    cluster.create(&team_pod("d"));
    wait_for_mark(&cluster, "d", "QueueUnusable");
    assert!(!writes(&cluster).iter().any(|write| write.starts_with("delete")));
}

#[test]
fn a_file_is_followed_and_a_bad_edit_changes_nothing() {
    let Some(cluster) = Cluster::start() else { return };
    let file = cluster.dir().join("queues.yaml");
    fs::write(&file, limited_to("1")).unwrap();
    cluster.create_all(&[node("n1", "8"), team_pod("a"), team_pod("b")]);
    let berth = Berth::start(&cluster, &["--config", file.to_str().unwrap()]);
    wait_for_mark(&cluster, "b", "QueueLimit");

    fs::write(&file, "partitions: [").unwrap();
    assert!(wait_for_event(&cluster, "berth-berth", "InvalidConfig").contains("queues.yaml"));
    assert_eq!(berth.metric(r#"berth_config_reloads_total{result="invalid"}"#), Some(1.0));
    holds_for(A_WHILE, "the old limit stands", || cluster.node_of("b").is_none());

    fs::write(&file, limited_to("2")).unwrap();
    wait_for_bind(&cluster, "b");
    assert_eq!(berth.metric("berth_config_valid"), Some(1.0));
    let allocated = r#"yunikorn_queue_resource{queue="root.team",resource="vcore",state="allocated"}"#;
    assert_eq!(berth.metric(allocated), Some(2000.0));
}
