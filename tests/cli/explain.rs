//! What `explain` answers, and that its advice is true.

use serde_json::{Value, json};

use crate::berth::{NOW, Run, berth, berth_on, explain, summary};
use crate::objects::{With, job, node, pod, pod_group, queue, volcano_config, volcano_text};

fn capped(cpu: &str) -> Value {
    queue("research", json!({"capability": {"cpu": cpu}}))
}

#[test]
fn whole_scores_are_integers_and_add_up() {
    let answer = berth("explain train-worker-0 -f examples/quickstart").json();
    assert_eq!((&answer["best"], &answer["verdict"]), (&json!("node-c"), &json!("Fits")));
    let best = &answer["nodes"][2];
    let scores = best["scores"].as_object().unwrap().values().map(|score| score.as_i64().unwrap());
    assert_eq!((best["total"].as_i64(), &best["scores"]["nodeaffinity"]), (Some(scores.sum()), &json!(200)));
}

#[test]
fn a_full_node_means_waiting_and_a_small_one_never() {
    let cluster = |cpu| [node("n1", "4"), pod("old", "3").on("n1"), pod("a", cpu)];
    let waits = explain("a", &cluster("2"));
    assert_eq!(waits["verdict"], "MustWait");
    assert_eq!(waits["smallestChange"], json!(["lower the cpu request from 2 to 1, or free 1 cpu on node n1"]));
    let never = explain("a", &cluster("5"));
    assert_eq!(never["verdict"], "NeverFits");
    assert_eq!(never["smallestChange"], json!(["lower the cpu request from 5 to 4, or add a node with 5 cpu"]));
    assert_eq!(explain("a", &cluster("1"))["best"], "n1");
}

#[test]
fn ragged_amounts_are_rounded_so_that_the_advice_holds() {
    let small = node("n1", "4").with(json!({"status": {"allocatable": {"memory": "3991676Ki"}}}));
    let asking = |name, memory| {
        let container = json!({"name": "main", "image": "work", "resources": {"requests": {"memory": memory}}});
        pod(name, "0").with(json!({"spec": {"containers": [container]}}))
    };
    let answer = |memory| explain("a", &[small.clone(), asking("old", "1Gi").on("n1"), asking("a", memory)]);
    let step = "lower the memory request from 3Gi to 2874Mi, or free 198Mi memory on node n1";
    assert_eq!(answer("3Gi")["smallestChange"], json!([step]));
    assert_eq!([&answer("2874Mi")["best"], &answer("2875Mi")["best"]], [&json!("n1"), &Value::Null]);
}

#[test]
fn best_is_null_where_a_node_fits_but_the_queue_is_full() {
    let cluster = |cpu| {
        [
            node("n1", "16"),
            capped(cpu),
            pod("old", "3").in_queue("research").on("n1"),
            pod("a", "2").in_queue("research"),
        ]
    };
    let answer = explain("a", &cluster("4"));
    assert_eq!((&answer["best"], &answer["nodes"][0]["feasible"]), (&Value::Null, &json!(true)));
    assert_eq!(answer["message"], "queue research: cpu 3 used + 2 wanted > limit 4");
    assert_eq!(
        answer["smallestChange"],
        json!(["raise the cpu limit of queue research from 4 to 5, or free 1 cpu there"])
    );
    assert_eq!(explain("a", &cluster("5"))["best"], "n1");
    assert_eq!(explain("a", &cluster("4999m"))["best"], Value::Null);
}

#[test]
fn where_no_node_fits_the_message_is_kube_schedulers_whatever_else_applies() {
    let answer = explain("a", &[node("n1", "1"), pod("a", "2").in_queue("nowhere")]);
    assert_eq!(answer["message"], "0/1 nodes are available: 1 Insufficient cpu.");
    assert_eq!(answer["wait"], json!({"reason": "QueueUnusable", "message": "queue nowhere does not exist"}));
    assert_eq!(answer["smallestChange"].as_array().unwrap().len(), 2);
}

#[test]
fn refusals_are_grouped_by_cause_with_the_nearest_miss_first() {
    let tainted = node("a-tainted", "8").with(json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}));
    let busy = [pod("big", "4").on("b-full"), pod("small", "1").on("c-nearly")];
    let answer =
        explain("a", &[&[tainted, node("b-full", "4"), node("c-nearly", "4"), pod("a", "4")], &busy[..]].concat());
    assert_eq!(summary(&answer["refusals"], &["nodes", "nearest"]), ["2 c-nearly", "1 a-tainted"]);
    assert_eq!(answer["refusals"][0]["details"], json!(["cpu: 4 wanted, 3 free of 4"]));
    assert_eq!(
        answer["nodes"][0],
        json!({"name": "a-tainted", "feasible": false, "reasons": ["node(s) had untolerated taint(s)"]})
    );
}

#[test]
fn advice_names_every_taint_and_label_in_the_way() {
    let taints = json!([{"key": "a", "effect": "NoSchedule"}, {"key": "b", "value": "1", "effect": "NoExecute"}]);
    let picky = pod("a", "1").with(json!({"spec": {"nodeSelector": {"disk": "ssd", "pool": "x"}}}));
    let answer =
        explain("a", &[node("n1", "4").labelled("pool", "x").with(json!({"spec": {"taints": taints}})), picky]);
    let steps = [
        "tolerate a:NoSchedule and b=1:NoExecute, or take that off node n1",
        "label node n1 disk=ssd, or drop that from the pod's nodeSelector",
    ];
    assert_eq!(answer["smallestChange"], json!(steps));
}

#[test]
fn a_job_is_explained_as_a_gang_with_those_ahead_of_it() {
    let cluster =
        [node("n1", "4"), job("first", 3, "1").created_at("10:00"), job("second", 3, "1").created_at("11:00")];
    let answer = explain("job/second", &cluster);
    assert_eq!((&answer["verdict"], &answer["job"]), (&json!("Fits"), &json!("default/second")));
    assert_eq!(summary(&answer["ahead"], &["job", "waiting"]), ["first 3"]);
    assert_eq!(summary(&answer["plan"]["pending"], &["reason"]), ["GangDoesNotFit"; 3]);
}

#[test]
fn a_controllers_pods_are_a_job_under_its_name() {
    let pods = ["web-a", "web-b"].map(|name| pod(name, "1").owned_by("ReplicaSet", "web"));
    let answer = explain("web", &[&pods[..], &[node("n1", "4")]].concat());
    assert_eq!(answer["job"], "default/web");
    assert_eq!(summary(&answer["plan"]["placements"], &["pod"]), ["web-a", "web-b"]);
}

#[test]
fn a_gang_is_told_how_many_pods_it_lacks_room_for() {
    let answer = explain("wide", &[node("n1", "4"), job("wide", 3, "2")]);
    assert_eq!((&answer["verdict"], &answer["best"]), (&json!("NeverFits"), &Value::Null));
    let step = answer["smallestChange"][0].as_str().unwrap();
    assert!(step.starts_with("make room for 1 more pod like wide-worker-2 (cpu 2)"), "{step}");
}

#[test]
fn a_pod_group_with_no_pods_goes_by_its_minimum_resources() {
    let verdict = |cpu: &str, limit: &str| {
        let group = pod_group("g", json!({"minMember": 2, "queue": "research", "minResources": {"cpu": cpu}}));
        let answer = explain(
            "podgroup/g",
            &[node("n1", "8"), capped(limit), pod("old", "3").in_queue("research").on("n1"), group],
        );
        assert_eq!((&answer["pod"], &answer["best"]), (&Value::Null, &Value::Null));
        answer["verdict"].as_str().unwrap().to_owned()
    };
    let verdicts = [verdict("2", "6"), verdict("4", "6"), verdict("7", "6"), verdict("6", "99"), verdict("9", "99")];
    assert_eq!(verdicts, ["Admitted", "MustWait", "NeverFits", "MustWait", "NeverFits"]);
}

#[test]
fn victims_are_named_and_so_is_what_shields_the_others() {
    let answer = berth(&format!("explain job/finetune -f examples/volcano-reclaim --now {NOW}")).json();
    assert_eq!((&answer["verdict"], &answer["best"]), (&json!("Preempts"), &Value::Null));
    assert_eq!(summary(&answer["preemption"]["evictions"], &["reason"]), ["Reclaim"; 2]);

    let protected = pod("old", "4").on("n1").annotated("volcano.sh/preemptable", "false");
    let urgent = pod("a", "4").with(json!({"spec": {"priority": 100}}));
    let answer = explain("a", &[volcano_config(&volcano_text(", preempt", &[])), node("n1", "4"), protected, urgent]);
    assert_eq!(
        summary(&answer["shields"], &["pods", "message"]),
        [r#"1 they are marked volcano.sh/preemptable: "false""#]
    );
}

#[test]
fn a_driver_fares_as_its_placeholders_would() {
    let roomy = berth("explain weekly -f examples/yunikorn-spark").json();
    assert_eq!((&roomy["verdict"], &roomy["best"]), (&json!("Reserves"), &Value::Null));
    assert_eq!(summary(&roomy["ahead"], &["job"]), ["daily"]);

    let cramped = berth_on("explain weekly -f examples/yunikorn-spark/drivers.yaml", &[node("n1", "8")]).json();
    assert_eq!(cramped["verdict"], "NeverFits");
    assert!(cramped["smallestChange"][0].as_str().unwrap().starts_with("make room for 1 more pod"), "{cramped}");
}

#[test]
fn a_missing_claim_blocks_a_pod_whatever_the_nodes() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let answer = explain("a", &[node("n1", "4"), pod("a", "1").with(json!({"spec": {"volumes": volumes}}))]);
    assert_eq!((&answer["verdict"], &answer["refusals"]), (&json!("Blocked"), &json!([])));
}

#[test]
fn a_bound_pod_is_explained_as_if_it_waited_again() {
    let answer = explain("a", &[node("n1", "4"), node("n2", "64"), pod("a", "4").on("n1")]);
    assert_eq!((&answer["boundTo"], &answer["best"]), (&json!("n1"), &json!("n2")));
}

#[test]
fn what_if_flags_apply_to_an_explanation() {
    let cluster = [node("n1", "4"), pod("old", "4").on("n1"), pod("a", "4")];
    assert_eq!(explain("a --add-nodes 1:n1", &cluster)["best"], "n1-new-1");
}

#[test]
fn a_name_is_looked_for_in_default_and_then_wherever_it_is_unique() {
    let within = |namespace: &str, name| pod(name, "1").with(json!({"metadata": {"namespace": namespace}}));
    let pods = [("default", "a"), ("x", "a"), ("x", "b"), ("x", "c"), ("y", "c"), ("job", "d")];
    let cluster: Vec<_> =
        pods.map(|(namespace, name)| within(namespace, name)).into_iter().chain([node("n1", "9")]).collect();
    for (subject, meant) in
        [("a", "default/a"), ("x/a", "x/a"), ("pod/x/a", "x/a"), ("pod/b", "x/b"), ("job/d", "job/d")]
    {
        assert_eq!(explain(subject, &cluster)["pod"], meant);
    }
    assert!(berth_on("explain c", &cluster).fails(2).contains("x/c, y/c"));
    assert!(berth_on("explain y/b", &cluster).fails(2).contains("there is x/b"));
    assert!(berth_on("explain nobody", &cluster).fails(2).contains("nobody"));
    assert!(berth("explain app/spark/daily -f examples/yunikorn-spark").fails(2).contains("there is daily"));
}
