//! `--config`, `--drain`, `--add-nodes` and `--fail-on`.

use serde_json::{Value, json};

use crate::berth::{NOW, Run, berth, berth_on, summary};
use crate::objects::{With, file, node, pod, pod_group, volcano_config, volcano_text};

/// A full node to drain, and one with room for one of its pods.
fn two_nodes() -> Vec<Value> {
    vec![
        node("old", "8").labelled("pool", "old"),
        node("new", "2"),
        pod("web-0", "2").owned_by("ReplicaSet", "web").on("old"),
        pod("web-1", "2").owned_by("ReplicaSet", "web").on("old"),
        pod("bare", "1").on("old"),
        pod("agent", "1").owned_by("DaemonSet", "agent").on("old"),
        pod("done", "1").on("old").with(json!({"status": {"phase": "Succeeded"}})),
    ]
}

#[test]
fn a_drain_says_what_becomes_of_each_pod() {
    for selector in ["pool=old", "old"] {
        let plan = berth_on(&format!("plan --drain {selector}"), &two_nodes()).json();
        let fates = summary(&plan["difference"]["drained"], &["pod", "fate", "to"]);
        assert_eq!(fates, ["agent Stays null", "bare Lost null", "web-0 Moves new", "web-1 Waits null"]);
        assert_eq!(summary(&plan["placements"], &["pod", "node"]), ["web-0 new"]);
        assert_eq!(summary(&plan["difference"]["pending"], &["pod", "reason"]), ["web-1 NoNodeFits"]);
        assert_eq!(plan["difference"]["starts"], json!([]));
    }
}

#[test]
fn another_schedulers_drained_pods_are_not_placed() {
    let plan = berth_on("plan --drain old --scheduler-name other", &two_nodes()).json();
    assert_eq!(
        summary(&plan["difference"]["drained"], &["fate"]),
        ["Stays", "Lost", "OtherScheduler", "OtherScheduler"]
    );
}

#[test]
fn added_nodes_can_replace_the_drained_node_that_they_copy() {
    let plan = berth_on("plan --drain pool=old --add-nodes 2:old", &two_nodes()).json();
    assert_eq!(summary(&plan["placements"], &["node"]), ["old-new-1", "old-new-2"]);
    assert_eq!([&plan["difference"]["before"]["openNodes"], &plan["difference"]["after"]["openNodes"]], [2, 3]);
}

#[test]
fn an_added_node_has_a_hostname_of_its_own() {
    let alone = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}]);
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": alone}});
    let pods = ["a", "b", "c"].map(|name| pod(name, "1").with(json!({"spec": {"affinity": affinity}})));
    let plan = berth_on("plan --add-nodes 1:n1 --add-nodes 1:n1", &[&pods[..], &[node("n1", "8")]].concat()).json();
    assert_eq!(summary(&plan["difference"]["starts"], &["pod", "node"]), ["b n1-new-1", "c n1-new-2"]);
}

#[test]
fn a_gang_that_loses_a_pod_of_its_minimum_is_broken() {
    let broken = |minimum: u32, spare_cpu: &str| {
        let members = [("g-0", "n1"), ("g-1", "n2")]
            .map(|(name, at)| pod(name, "4").in_group("g").owned_by("StatefulSet", "g").on(at));
        let rest =
            [node("n1", "4"), node("n2", "4"), node("spare", spare_cpu), pod_group("g", json!({"minMember": minimum}))];
        let plan = berth_on("plan --drain n1", &[&members[..], &rest].concat()).json();
        summary(&plan["difference"]["brokenGangs"], &["job", "minimum", "kept", "recovers"])
    };
    assert_eq!(broken(2, "1"), ["g 2 1 false"]);
    assert_eq!(broken(2, "4"), ["g 2 1 true"]);
    assert_eq!(broken(1, "1"), [""; 0]);
}

#[test]
fn packing_frees_whole_nodes_and_strands_fewer_gpus() {
    let nodes =
        ["n1", "n2"].map(|name| node(name, "8").with(json!({"status": {"allocatable": {"nvidia.com/gpu": "4"}}})));
    let container =
        json!({"name": "main", "image": "work", "resources": {"limits": {"cpu": "1", "nvidia.com/gpu": "1"}}});
    let pods = ["a", "b"].map(|name| pod(name, "1").with(json!({"spec": {"containers": [container]}})));
    let agent = pod("agent", "100m").owned_by("DaemonSet", "agent");
    let agents = [agent.clone().on("n1"), agent.with(json!({"metadata": {"name": "agent-2"}})).on("n2")];
    let packing = file(&volcano_text("", &["binpack"]));
    let plan = berth_on("plan", &[nodes, pods, agents].concat()).arg("--config").arg(&packing).json();
    let found = &plan["difference"];
    assert_eq!(
        summary(&json!([found["before"], found["after"]]), &["freeNodes", "idleGpus", "strandedGpus"]),
        ["0 6 6", "1 6 2"]
    );
    assert_eq!(summary(&found["elsewhere"], &["pod", "node"]), ["b n1"]);
}

#[test]
fn a_new_configuration_shows_who_starts_and_who_is_evicted_for_it() {
    let urgent = pod("urgent", "4").with(json!({"spec": {"priority": 100}}));
    let cluster = [volcano_config(&volcano_text("", &[])), node("n1", "4"), pod("old", "4").on("n1"), urgent];
    let preempting = file(&volcano_text(", preempt", &[]));
    let plan = berth_on("plan", &cluster).arg("--config").arg(&preempting).json();
    assert_eq!(summary(&plan["evictions"], &["pod", "for"]), ["old urgent"]);
    assert_eq!(
        (&plan["difference"]["evictions"], &plan["difference"]["starts"]),
        (&plan["evictions"], &plan["placements"])
    );
    assert_eq!([&plan["difference"]["before"]["pending"], &plan["difference"]["after"]["pending"]], [1, 0]);
    berth_on("plan --fail-on new-evictions", &cluster).arg("--config").arg(&preempting).fails(1);
}

#[test]
fn a_new_configuration_replaces_a_bare_one_and_a_broken_one() {
    let raised = std::fs::read_to_string("examples/yunikorn-spark/queues.yaml").unwrap();
    let raised = file(&raised.replace("vcore: 16, memory: 64Gi", "vcore: 20, memory: 80Gi"));
    let plan = berth(&format!("plan -f examples/yunikorn-spark --now {NOW} --config")).arg(&raised).json();
    assert_eq!(summary(&plan["difference"]["starts"], &["pod"]), ["spark/weekly-driver"]);

    let (cluster, fixed) =
        ([volcano_config("actions: allocat"), node("n1", "4"), pod("a", "1")], file(&volcano_text("", &[])));
    assert_eq!(summary(&berth_on("plan", &cluster).arg("--config").arg(&fixed).json()["placements"], &["pod"]), ["a"]);
}

#[test]
fn spared_victims_are_listed() {
    let plan = berth(&format!("plan -f examples/volcano-reclaim --now {NOW} --add-nodes 2:gpu-1")).json();
    assert_eq!((summary(&plan["difference"]["spared"], &["reason"]).len(), &plan["evictions"]), (2, &json!([])));
}

#[test]
fn fail_on_exits_with_1_after_printing_the_plan() {
    let cluster = [node("n1", "4"), pod("huge", "64")];
    let finished = berth_on("plan -o json --fail-on evictions,pending", &cluster).assert().code(1);
    let plan: Value = serde_json::from_slice(&finished.get_output().stdout).unwrap();
    assert_eq!(summary(&plan["pending"], &["pod"]), ["huge"]);
    berth_on("plan --fail-on evictions", &cluster).assert().success();
    berth_on("plan --fail-on pending --add-nodes 1:n1", &cluster).fails(1);
    berth_on("plan --fail-on new-pending --add-nodes 1:n1", &cluster).assert().success();
    berth_on("plan --fail-on new-pending --drain old", &two_nodes()).fails(1);
    assert!(berth_on("plan --fail-on evictions --drain old", &two_nodes()).fails(1).contains("1 pod would be evicted"));
}

#[test]
fn a_drain_that_loses_a_pod_fails_even_with_no_plan_to_compare_with() {
    let cluster = [&two_nodes()[..], &[volcano_config("tiers: 3")]].concat();
    let fixed = file(&volcano_text("", &[]));
    for what in ["evictions", "new-evictions"] {
        let said =
            berth_on(&format!("plan --drain old --fail-on {what}"), &cluster).arg("--config").arg(&fixed).fails(1);
        assert!(said.contains("no difference is shown") && said.contains("1 pod would be evicted"), "{said}");
    }
}

#[test]
fn a_change_that_names_nothing_is_bad_input() {
    for flags in
        ["--drain pool=none", "--drain =", "--add-nodes 2:none", "--add-nodes old", "--add-nodes 2000000000:old"]
    {
        let (flag, _) = flags.split_once(' ').unwrap();
        assert!(berth_on(&format!("plan {flags}"), &two_nodes()).fails(2).contains(flag), "{flags}");
    }
    let config = file(&volcano_text("", &[]));
    assert!(
        berth_on("plan", &two_nodes())
            .arg("--config")
            .arg(&config)
            .arg("--config")
            .arg(&config)
            .fails(2)
            .contains("both")
    );
}
