use berth_testkit::{Dashboard, With, node, pod, yunikorn_config};
use serde_json::{Value, json};

use crate::fixture::{cluster, column, example, list};

const PARTITION: &str = "/ws/v1/partition/default";

#[test]
fn the_cluster_has_one_healthy_partition() {
    let server = Dashboard::plan(&cluster());
    assert_eq!(server.json("/ws/v1/clusters")[0]["partition"], "default");
    let partition = server.json("/ws/v1/partitions")[0].take();
    assert_eq!(partition["capacity"]["capacity"]["vcore"], 6000);
    assert_eq!(partition["capacity"]["utilization"]["vcore"], 41);
    assert_eq!(partition["nodeSortingPolicy"]["type"], "fair");
    assert_eq!(partition["applications"], json!({"Accepted": 2, "Running": 1, "total": 3}));
    assert_eq!(server.json("/ws/v1/scheduler/healthcheck")["Healthy"], true);
}

#[test]
fn a_plans_history_is_one_point_that_agrees_with_the_partition() {
    for objects in [cluster(), example("yunikorn-spark"), example("volcano-reclaim")] {
        let server = Dashboard::plan(&objects);
        let partition = server.json("/ws/v1/partitions")[0].take();
        let applications = column(&server.json("/ws/v1/history/apps"), "totalApplications");
        assert_eq!(applications, json!([partition["applications"]["Running"].to_string()]));
        let containers = column(&server.json("/ws/v1/history/containers"), "totalContainers");
        assert_eq!(containers, json!([partition["totalContainers"].to_string()]));
    }
}

#[test]
fn queues_are_nested_below_the_root() {
    let server = Dashboard::plan(&cluster());
    let root = server.json(&format!("{PARTITION}/queues"));
    assert_eq!(column(&root["children"], "queuename"), json!(["root.idle", "root.org", "root.spare"]));
    let team = &root["children"][1]["children"][0];
    assert_eq!(json!([team["parent"], team["isLeaf"], team["status"]]), json!(["root.org", true, "Active"]));
    let amounts = ["maxResource", "guaranteedResource", "allocatedResource", "pendingResource", "absUsedCapacity"];
    assert_eq!(amounts.map(|field| team[field]["vcore"].clone()), [50_000, 2000, 2500, 17_000, 5]);

    assert_eq!(server.json(&format!("{PARTITION}/queue/root.org?subtree")), root["children"][1]);
    let alone = server.json(&format!("{PARTITION}/queue/root.org"));
    assert_eq!(json!([alone["children"], alone["childNames"]]), json!([null, ["root.org.team"]]));
}

#[test]
fn applications_list_their_allocations_and_requests() {
    let server = Dashboard::plan(&cluster());
    let ids = |route: &str| column(&server.json(&format!("{PARTITION}/{route}")), "applicationID");
    assert_eq!(ids("queue/root.org.team/applications"), json!(["big", "bigger", "small"]));
    assert_eq!(ids("queue/root.idle/applications/active"), json!([]));
    assert_eq!(ids("applications/active?status=running"), json!(["small"]));
    assert_eq!(ids("applications/rejected"), json!(["lost"]));

    let small = server.json(&format!("{PARTITION}/application/small"));
    assert_eq!(small["submissionTime"], 1_767_225_600_000_000_000_i64);
    let allocation = &small["allocations"][0];
    assert_eq!(json!([allocation["nodeId"], allocation["priority"]]), json!(["n3", "0"]));
    assert_eq!(allocation["allocationTags"]["kubernetes.io/meta/podName"], "small");
    let big = server.json(&format!("{PARTITION}/queue/root.org.team/application/big"));
    assert_eq!(big["requests"][0]["resource"], json!({"vcore": 8000, "pods": 1}));
}

#[test]
fn placeholders_belong_to_their_application() {
    let server = Dashboard::plan(&example("yunikorn-spark"));
    let daily = server.json(&format!("{PARTITION}/application/daily"));
    let allocations = daily["allocations"].as_array().unwrap();
    let held = allocations.iter().filter(|each| each["placeholder"] == true && each["taskGroupName"] == "executor");
    assert_eq!((held.count(), allocations.len()), (4, 5));
}

#[test]
fn nodes_have_their_accounts() {
    let server = Dashboard::plan(&cluster());
    let nodes = server.json(&format!("{PARTITION}/nodes"));
    assert_eq!(column(&nodes, "nodeID"), json!(["n1", "n2", "n3"]));
    assert_eq!(server.json(&format!("{PARTITION}/node/n3")), nodes[2]);
    let amounts = ["capacity", "allocated", "available", "utilized"].map(|field| nodes[2][field]["vcore"].clone());
    assert_eq!(amounts, [3000, 2500, 500, 83]);

    let resources = server.json("/ws/v1/scheduler/node-utilizations")[0]["utilizations"].take();
    let cores = resources.as_array().unwrap().iter().find(|each| each["type"] == "vcore").unwrap();
    assert_eq!(column(&cores["utilization"], "numOfNodes"), json!([2, 0, 0, 0, 0, 0, 0, 0, 1, 0]));
}

#[test]
fn a_configuration_is_judged_with_status_200_either_way() {
    let server = Dashboard::plan(&cluster());
    let verdict = |text: &[u8]| {
        let response = server.send("POST /ws/v1/validate-conf", "localhost", text);
        assert_eq!(response.status, 200);
        serde_json::from_str::<Value>(&response.body).unwrap()
    };
    assert_eq!(
        verdict(b"partitions: [{name: default, queues: [{name: root}]}]"),
        json!({"allowed": true, "reason": ""})
    );
    let bad = verdict(b"partitions: [{name: default, queues: [{name: 'no good'}]}]");
    assert_eq!(bad["allowed"], false);
    assert!(bad["reason"].as_str().unwrap().contains("no good"), "{bad}");
    assert_eq!(verdict(b"\xff\xfe")["allowed"], false);
}

#[test]
fn errors_have_yunikorns_form() {
    let server = Dashboard::plan(&cluster());
    for (route, status) in [
        ("partition/other/queues", 404),
        ("partition/default/queue/root.none", 404),
        ("partition/default/queue/root.none/applications", 404),
        ("partition/default/queue/root.idle/application/big", 404),
        ("partition/default/node/n9", 404),
        ("partition/default/applications/sleepy", 400),
        ("partition/default/applications/active?status=sleepy", 400),
        ("partition/default/placementrules", 404),
        ("metrics", 404),
    ] {
        let response = server.get(&format!("/ws/v1/{route}"));
        let body: Value = serde_json::from_str(&response.body).unwrap();
        assert_eq!(json!([response.status, body["status_code"]]), json!([status, status]), "{route}");
    }
}

#[test]
fn usage_is_summed_by_user_and_by_group_down_the_queue_tree() {
    let queues = "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*',
      queues: [{name: b}, {name: a, limits: [{limit: devs, groups: [dev], maxresources: {vcore: 5}, maxapplications: 3}]}]}]}]";
    let of = |name, user: &str, queue| {
        let info = json!({"user": user, "groups": ["dev"]}).to_string();
        pod(name, "1")
            .labelled("applicationId", name)
            .labelled("queue", queue)
            .annotated("yunikorn.apache.org/user.info", &info)
    };
    let pods = [of("one", "ada", "root.a"), of("two", "ada", "root.b"), of("three", "bo", "root.a")];
    let server = Dashboard::plan(&list(&[&[yunikorn_config(queues), node("n1", "8")], &pods[..]].concat()));

    assert_eq!(column(&server.json(&format!("{PARTITION}/usage/users")), "userName"), json!(["ada", "bo"]));
    let ada = server.json(&format!("{PARTITION}/usage/user/ada"));
    assert_eq!((&ada["queues"]["resourceUsage"]["vcore"], &ada["groups"]), (&json!(2000), &json!({"one": "dev"})));
    assert_eq!(column(&ada["queues"]["children"], "runningApplications"), json!([["one"], ["two"]]));

    let groups = server.json(&format!("{PARTITION}/usage/groups"));
    assert_eq!(groups, json!([server.json(&format!("{PARTITION}/usage/group/dev"))]));
    let in_a = &groups[0]["queues"]["children"][0];
    let figures = json!([
        in_a["queuePath"],
        in_a["resourceUsage"]["vcore"],
        in_a["maxResources"]["vcore"],
        in_a["maxApplications"]
    ]);
    assert_eq!(figures, json!(["root.a", 2000, 5000, 3]));
    assert_eq!(server.get(&format!("{PARTITION}/usage/user/nobody")).status, 404);
}
