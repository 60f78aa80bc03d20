//! Which configuration, queues and nodes a plan goes by.

use serde_json::{Value, json};

use crate::berth::{Run, berth_on, stderr, summary};
use crate::objects::{With, config_map, node, pod, pod_group, queue, volcano_config, volcano_text};

const QUEUES_YAML: &str = "partitions: [{name: default, queues: [{name: root, submitacl: '*'}]}]";

fn empty_defaults() -> Value {
    config_map("yunikorn", "yunikorn-defaults", json!({}))
}

fn volcano() -> Value {
    volcano_config(&volcano_text("", &["proportion"]))
}

/// `Volcano` or `YuniKorn`, with ` built-in` where it is, and the warnings. `plan` and `explain` must agree.
#[track_caller]
fn in_force(flags: &str, objects: &[Value]) -> (String, String) {
    let objects = [objects, &[node("n1", "4"), pod("a", "1")]].concat();
    let finished = berth_on(&format!("plan -o json {flags}"), &objects).assert().success();
    let plan: Value = serde_json::from_slice(&finished.get_output().stdout).unwrap();
    let configuration = &plan["configuration"];
    assert_eq!(&berth_on(&format!("explain a {flags}"), &objects).json()["configuration"], configuration);
    let built_in = if configuration["builtIn"] == true { " built-in" } else { "" };
    (format!("{}{built_in}", configuration["queues"].as_str().unwrap()), stderr(&finished))
}

#[test]
fn an_empty_yunikorn_config_map_yields_to_any_sign_of_volcano() {
    let team = || queue("team", json!({}));
    let cases = [
        ("", vec![], "YuniKorn built-in"),
        ("", vec![queue("default", json!({})), queue("root", json!({}))], "YuniKorn built-in"),
        ("", vec![team()], "Volcano built-in"),
        ("", vec![volcano()], "Volcano"),
        ("--scheduler-name yunikorn", vec![volcano(), team()], "YuniKorn built-in"),
        ("--scheduler-name yunikorn --scheduler-name volcano", vec![volcano()], "Volcano"),
        ("--queues yunikorn", vec![volcano()], "YuniKorn built-in"),
    ];
    for (flags, mut objects, expected) in cases {
        objects.push(empty_defaults());
        let (found, warnings) = in_force(flags, &objects);
        assert_eq!(found, expected, "{flags} {objects:?}");
        assert_eq!(warnings.contains("yunikorn-defaults: it is passed over"), expected.starts_with("Volcano"));
    }
}

#[test]
fn a_limit_on_the_default_queue_is_not_lifted_without_a_warning() {
    for (spec, is_warned_of) in [(json!({"capability": {"cpu": "1"}}), true), (json!({"weight": 1}), false)] {
        let (found, warnings) = in_force("", &[empty_defaults(), queue("default", spec)]);
        assert_eq!(found, "YuniKorn built-in");
        assert_eq!(warnings.contains("Queue objects are ignored"), is_warned_of, "{warnings}");
    }
}

#[test]
fn the_queues_flag_stands_whichever_configurations_there_are() {
    let both = [volcano(), config_map("yunikorn", "yunikorn-configs", json!({"queues.yaml": QUEUES_YAML}))];
    assert_eq!(in_force("", &both).0, "YuniKorn");
    let (found, warnings) = in_force("--queues volcano", &both);
    assert_eq!(found, "Volcano");
    assert!(warnings.contains("passed over: --queues"), "{warnings}");
    assert_eq!(in_force("--queues yunikorn", &[]), ("YuniKorn built-in".into(), String::new()));
}

#[test]
fn a_flag_picks_one_of_several_config_maps() {
    let binpack = json!({"volcano-scheduler.conf": volcano_text("", &["binpack"])});
    let cluster = [
        volcano_config(&volcano_text("", &["nodeorder"])),
        config_map("batch", "prod-scheduler-configmap", binpack),
        node("n1", "4"),
        node("n2", "4"),
        pod("old", "1").on("n2"),
        pod("a", "1"),
    ];
    let plan = berth_on("plan --volcano-configmap batch/prod-scheduler-configmap", &cluster).json();
    assert_eq!(summary(&plan["placements"], &["node"]), ["n2"]);

    let (found, warnings) = in_force("--volcano-configmap batch/misspelt", &[volcano()]);
    assert_eq!(found, "Volcano built-in");
    assert!(warnings.contains("batch/misspelt: --volcano-configmap names it, but it is not there"), "{warnings}");
    assert!(warnings.contains("volcano-scheduler-configmap: it is passed over"), "{warnings}");

    let defaults = config_map("batch", "yunikorn-defaults", json!({"queues.yaml": QUEUES_YAML}));
    assert_eq!(in_force("--yunikorn-configmap batch/yunikorn-configs", &[defaults, empty_defaults()]).0, "YuniKorn");
}

#[test]
fn the_node_selector_admits_a_node_with_any_of_its_labels() {
    let nodes = ["train", "serve", "web"].map(|pool| node(pool, "1").labelled("pool", pool));
    let cluster = [&nodes[..], &["a", "b", "c"].map(|name| pod(name, "1"))].concat();
    for flags in ["--node-selector pool:train,pool:serve", "--node-selector pool:train --node-selector pool=serve"] {
        let plan = berth_on(&format!("plan {flags}"), &cluster).json();
        assert_eq!(summary(&plan["placements"], &["node"]), ["serve", "train"]);
        assert_eq!(summary(&plan["pending"], &["reason"]), ["NoNodeFits"]);
    }
    for bad in ["pool", "pool:", "pool!=web"] {
        assert!(berth_on(&format!("plan --node-selector {bad}"), &cluster).fails(2).contains("pool:batch"));
    }
}

#[test]
fn the_default_queue_takes_only_work_that_names_none() {
    let cluster = [
        node("n1", "8"),
        pod("plain", "1"),
        pod_group("gang", json!({"minMember": 1})),
        pod("member", "1").in_group("gang"),
        pod("explicit", "1").in_queue("default"),
    ];
    for (pod, queue) in [("plain", "batch"), ("member", "batch"), ("explicit", "default")] {
        let answer = berth_on(&format!("explain {pod} --default-queue batch"), &cluster).json();
        assert_eq!((&answer["queue"], &answer["best"]), (&json!(queue), &json!("n1")), "{pod}");
    }
}
