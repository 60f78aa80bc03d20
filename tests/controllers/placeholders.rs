use std::time::Duration;

use berth_testkit::{With, config_map, holds_for, merged, namespace, node, wait_until};
use serde_json::{Value, json};

use crate::play;
use crate::stage::{Stage, Story, text};

/// No definitions: YuniKorn's users have none of Volcano's.
fn stage() -> Option<Stage> {
    let stage = Stage::bare()?;
    let settings = json!({"service.placeholderImage": "example.com/pause"});
    stage.cluster.create_all(&[namespace("yunikorn"), config_map("yunikorn", "yunikorn-configs", settings)]);
    stage.run_berth(&[]);
    Some(stage)
}

impl Story<'_> {
    fn spark_pod(&self, application: &str, name: &str, group: &str, cpu: u32, annotations: Value) {
        let annotations = merged(annotations, json!({"yunikorn.apache.org/task-group-name": group}));
        let labels = json!({"spark-app-selector": format!("{application}-{}", self.namespace)});
        self.create(json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels, "annotations": annotations},
            "spec": merged(self.pod_spec(cpu), json!({"schedulerName": "yunikorn"})),
        }));
    }

    /// A driver of one CPU, named as its application, that reserves room for executors of two.
    fn driver(&self, application: &str, executors: u32, parameters: &str) {
        let group = |name, members, cpu| json!({"name": name, "minMember": members, "minResource": {"cpu": cpu}, "nodeSelector": {"story": self.namespace}});
        let annotations = json!({
            "yunikorn.apache.org/task-groups": json!([group("driver", 1, "1"), group("executor", executors, "2")]).to_string(),
            "yunikorn.apache.org/schedulingPolicyParameters": parameters,
        });
        self.spark_pod(application, application, "driver", 1, annotations);
    }

    fn placeholders(&self) -> Vec<Value> {
        self.list("pods").into_iter().filter(|pod| text(&pod["metadata"]["name"]).starts_with("tg-")).collect()
    }

    fn phase(&self, pod: &str) -> String {
        text(&self.get(&format!("pods/{pod}"))["status"]["phase"])
    }

    #[track_caller]
    fn expect_running(&self, pod: &str, placeholders: usize) {
        wait_until(&format!("{pod} to run beside {placeholders} placeholders"), || {
            self.phase(pod) == "Running" && self.placeholders().len() == placeholders
        });
    }
}

#[test]
fn task_groups_reserve_room() {
    let Some(stage) = stage() else { return };
    // The cluster always has room in all, though on a node that no story may use, so timeouts run.
    stage.cluster.create(&node("elsewhere", "64"));
    play!(
        stage,
        executors_take_over_the_room,
        two_gangs_do_not_block_each_other,
        soft_timeout_lets_pods_go_alone,
        hard_timeout_fails_the_pods,
        unused_room_is_given_back,
        a_larger_pod_is_scheduled_normally,
        a_bad_annotation_means_no_gang,
    );
}

#[test]
fn the_flags_image_stands_over_the_configured_one_even_if_it_is_the_default() {
    const IMAGE: &str = "registry.k8s.io/pause:3.10";
    let Some(stage) = stage() else { return };
    stage.run_berth(&["--placeholder-image", IMAGE]);
    let story = stage.story("image");
    story.driver("app", 1, "");
    story.expect_running("app", 1);
    assert_eq!(story.placeholders()[0]["spec"]["containers"][0]["image"], IMAGE);
}

fn executors_take_over_the_room(story: &Story) {
    story.driver("app", 3, "");
    story.expect_running("app", 3);
    assert_eq!(story.placeholders()[0]["spec"]["containers"][0]["image"], "example.com/pause");
    assert_eq!(story.placeholders()[0]["spec"]["securityContext"]["runAsUser"], 65535);
    story.spark_pod("other", "outsider", "", 2, json!({}));
    for (name, left) in [("exec-1", 2), ("exec-2", 1)] {
        story.spark_pod("app", name, "executor", 2, json!({}));
        story.expect_running(name, left);
    }
    assert_eq!(story.phase("outsider"), "Pending");
    story.exit("app", 0);
    story.expect_running("outsider", 0);
}

fn two_gangs_do_not_block_each_other(story: &Story) {
    story.driver("one", 2, "");
    story.driver("two", 2, "");
    let running = || ["one", "two"].into_iter().find(|name| story.phase(name) == "Running");
    let first = berth_testkit::wait_for("a driver to run", running);
    story.expect_running(first, 5);
    assert_eq!(story.placeholders().iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count(), 2);
    story.cluster.delete(&story.path(&format!("pods/{first}")));
    story.expect_running(if first == "one" { "two" } else { "one" }, 2);
}

fn soft_timeout_lets_pods_go_alone(story: &Story) {
    story.driver("app", 4, "placeholderTimeoutInSeconds=3");
    assert!(story.event("ResourceReservationTimeout").contains("one by one"));
    story.expect_running("app", 0);
}

fn hard_timeout_fails_the_pods(story: &Story) {
    story.driver("app", 4, "placeholderTimeoutInSeconds=3 gangSchedulingStyle=Hard");
    wait_until("the driver to fail and its placeholders to go", || {
        story.phase("app") == "Failed" && story.placeholders().is_empty()
    });
    let driver = story.get("pods/app");
    assert_eq!(driver["status"]["reason"], "ResourceReservationTimeout");
    assert!(driver["spec"]["nodeName"].is_null());
}

fn unused_room_is_given_back(story: &Story) {
    story.driver("app", 3, "placeholderTimeoutInSeconds=5");
    story.expect_running("app", 0);
    wait_until("the reservation to have timed out", || {
        story.get("pods/app")["metadata"]["annotations"]["berth/reservation-ended"] == "true"
    });
}

fn a_larger_pod_is_scheduled_normally(story: &Story) {
    story.driver("app", 3, "");
    story.expect_running("app", 3);
    story.spark_pod("app", "large", "executor", 3, json!({}));
    assert!(story.event("TaskGroupMismatch").contains("cpu 3, but task group executor reserves 2"));
    story.expect_running("large", 0);
}

fn a_bad_annotation_means_no_gang(story: &Story) {
    story.spark_pod("app", "app", "driver", 1, json!({"yunikorn.apache.org/task-groups": r#"[{"name": "driver"}]"#}));
    assert!(story.event("TaskGroupsError").contains("[0].minMember"));
    story.expect_running("app", 0);
}

#[test]
fn placeholders_ask_for_nodes_and_survive_restarts() {
    let Some(stage) = stage() else { return };
    let story = stage.story("restarts");
    let uids = || story.placeholders().iter().map(|pod| text(&pod["metadata"]["uid"])).collect::<Vec<_>>();
    story.driver("app", 4, "");
    wait_until("five placeholders to be marked for the autoscaler", || {
        story.placeholders().iter().filter(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable").count()
            == 5
    });
    let asked = uids();

    stage.run_berth(&[]);
    let second = node("second", "8").labelled("story", &story.namespace);
    stage.cluster.create(&second);
    story.expect_running("app", 4);
    assert!(uids().iter().all(|uid| asked.contains(uid)));

    stage.run_berth(&[]);
    story.spark_pod("app", "exec-1", "executor", 2, json!({}));
    story.expect_running("exec-1", 3);
    holds_for(Duration::from_secs(1), "none is made again", || uids().len() == 3);

    stage.kill_berth();
    stage.cluster.delete(&story.path("pods/app"));
    stage.run_berth(&[]);
    story.expect_running("exec-1", 0);
}

#[test]
fn a_hard_gang_does_not_time_out_while_it_queues_even_across_a_restart() {
    const HARD: &str = "placeholderTimeoutInSeconds=2 gangSchedulingStyle=Hard";
    let Some(stage) = stage() else { return };
    let set_max = |cpu: u32| {
        let team = json!({"name": "team", "resources": {"max": {"vcore": cpu}}});
        let root = json!({"name": "root", "submitacl": "*", "queues": [team]});
        let rule = json!({"name": "fixed", "value": "root.team"});
        let queues = json!({"partitions": [{"name": "default", "placementrules": [rule], "queues": [root]}]});
        let path = "/api/v1/namespaces/yunikorn/configmaps/yunikorn-configs";
        stage.cluster.patch(path, json!({"data": {"queues.yaml": queues.to_string()}}));
    };
    let story = stage.story("queueing");
    let queues_past_its_timeout = |reason: &str| {
        wait_until(&format!("three placeholders to be marked {reason}"), || {
            story.placeholders().iter().filter(|pod| pod["status"]["conditions"][0]["reason"] == reason).count() == 3
        });
        holds_for(Duration::from_secs(3), "the driver waits", || story.phase("app") == "Pending");
    };
    set_max(16);
    stage.run_berth(&[]);
    story.spark_pod("other", "ahead", "", 6, json!({}));
    story.expect_running("ahead", 0);

    // It needs 5 CPUs, and the cluster has 2 free.
    story.driver("app", 2, HARD);
    queues_past_its_timeout("Unschedulable");
    set_max(8);
    queues_past_its_timeout("QueueLimit");
    // Now the cluster has enough in all, and only the quota is in the way.
    stage.cluster.create(&node("elsewhere", "8"));
    stage.run_berth(&[]);
    queues_past_its_timeout("QueueLimit");

    // That room is on a node that it may not use, so it queues for its own.
    set_max(16);
    queues_past_its_timeout("Unschedulable");

    // Nothing is left to queue for: its nodes have 5 CPUs free, but only one has the 2 that an executor needs.
    for name in ["small-1", "small-2", "small-3"] {
        stage.cluster.create(&node(name, "1").labelled("story", &story.namespace));
    }
    assert!(story.event("ResourceReservationTimeout").contains("not placed within 2 seconds"));
    assert_eq!(story.phase("app"), "Failed");
}
