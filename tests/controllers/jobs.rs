use std::time::Duration;

use berth_testkit::{With, holds_for, merged, node, queue, wait_for, wait_until, yaml};
use serde_json::{Value, json};

use crate::play;
use crate::stage::{Stage, Story, text};

const PREFERS_SSD: &str = "
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: prefers-ssd}
spec:
  minAvailable: 1
  schedulerName: volcano
  tasks:
  - name: worker
    replicas: 3
    template:
      spec:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: disktype, operator: In, values: [ssd]}]}
        containers: [{name: nginx, image: nginx, resources: {requests: {cpu: '1'}}}]
";

#[test]
fn a_job_runs_where_berth_serves_only_its_own_name() {
    let Some(stage) = Stage::bare() else { return };
    stage.install_definitions();
    stage.run_berth_with(&[]);
    let story = stage.story("own");
    story.submit("{schedulerName: berth, tasks: [{name: a, replicas: 2}]}");
    story.expect("{state: {phase: Running}, running: 2}");
}

#[test]
fn a_job_runs_on_the_node_that_it_prefers_even_if_its_definition_comes_late() {
    let Some(stage) = Stage::bare() else { return };
    let cluster = &stage.cluster;
    let ssd = node("n2", "4").labelled("disktype", "ssd");
    cluster.create_all(&[node("n1", "4"), ssd, node("n3", "4")]);
    stage.run_berth(&[]);
    cluster.create(&merged(berth_testkit::pod("early", "0"), json!({"spec": {"schedulerName": "volcano"}})));
    wait_for("Berth to be at work", || cluster.node_of("early"));

    stage.install_definitions();
    cluster.kubectl(&["apply", "-f", "-"], PREFERS_SSD);
    wait_until("three pods to run on n2", || {
        let table = cluster.kubectl(&["get", "pods", "-o", "wide", "-l", "volcano.sh/job-name=prefers-ssd"], "");
        table.lines().filter(|row| row.contains(" Running ") && row.contains(" n2 ")).count() == 3
    });
    wait_until("the Job to show as running", || cluster.kubectl(&["get", "vcjob"], "").contains(" Running "));
}

#[test]
fn jobs_run_their_course() {
    let Some(stage) = Stage::start() else { return };
    play!(
        stage,
        pytorch_runs_from_start_to_completed,
        failures_restart_it_until_max_retry,
        a_deleted_pod_is_made_again_in_a_full_queue,
        an_evicted_job_says_for_whom,
        mpi_gets_keys_that_are_never_logged,
        scaling_changes_pods_group_and_hosts,
        a_task_waits_for_the_one_it_depends_on,
        claims_are_made_or_waited_for,
        too_many_replicas_create_nothing,
        an_invalid_template_creates_nothing,
        an_invalid_job_runs_once_it_is_fixed,
        a_missing_queue_is_waited_for,
        a_quota_that_refuses_pods_is_named,
        another_schedulers_job_is_left_alone,
        a_finished_job_is_deleted_after_its_ttl,
    );
}

fn environment(pod: &Value, name: &str) -> String {
    let variables = pod["spec"]["containers"][0]["env"].as_array().unwrap();
    text(&variables.iter().find(|variable| variable["name"] == name).unwrap()["value"])
}

fn pytorch_runs_from_start_to_completed(story: &Story) {
    story.submit(
        "{plugins: {pytorch: [--wait-master-enabled], env: []}, tasks: [
          {name: master, replicas: 1, policies: [{event: TaskCompleted, action: CompleteJob}]}, {name: worker, replicas: 2}]}",
    );
    story.expect("{state: {phase: Running}, running: 3, minAvailable: 3}");
    let worker = story.get("pods/j-worker-1");
    let variables =
        ["MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK", "VC_TASK_INDEX"].map(|name| environment(&worker, name));
    assert_eq!(variables, ["j-master-0.j", "23456", "3", "2", "1"]);
    assert_eq!([&worker["spec"]["hostname"], &worker["spec"]["subdomain"]], ["j-worker-1", "j"]);
    assert_eq!(story.get("services/j")["spec"]["clusterIP"], "None");
    assert_eq!(story.names("networkpolicies"), ["j"]);
    assert_eq!(story.names("podgroups"), [format!("j-{}", text(&story.get("jobs/j")["metadata"]["uid"]))]);

    story.exit("j-master-0", 0);
    let status = story.expect("{state: {phase: Completed}, succeeded: 1}");
    let phases: Vec<_> = status["conditions"].as_array().unwrap().iter().map(|it| &it["status"]).collect();
    assert_eq!(phases, ["Pending", "Running", "Completing", "Completed"]);
    assert_eq!(story.names("pods"), ["j-master-0"]);
    for gone in ["podgroups", "services", "configmaps", "networkpolicies"] {
        assert_eq!(story.names(gone), [""; 0], "{gone}");
    }
}

fn failures_restart_it_until_max_retry(story: &Story) {
    story.submit("{maxRetry: 3, policies: [{event: PodFailed, action: RestartJob}], tasks: [{name: a, replicas: 2}]}");
    story.expect("{state: {phase: Running}, running: 2}");
    for retry in 1..3 {
        let sibling = story.get("pods/j-a-1");
        story.exit("j-a-0", 1);
        story.expect(&format!("{{state: {{phase: Running}}, running: 2, retryCount: {retry}}}"));
        assert_ne!(story.get("pods/j-a-1")["metadata"]["uid"], sibling["metadata"]["uid"]);
    }
    story.exit("j-a-0", 7);
    story.expect("{state: {phase: Failed, reason: MaxRetryReached}, retryCount: 3, failed: 1}");
    assert!(story.event("Failed").contains("pod j-a-0 failed with exit code 7"));
    wait_until("only the failed pod to be left", || story.names("pods") == ["j-a-0"]);
}

fn a_deleted_pod_is_made_again_in_a_full_queue(story: &Story) {
    story.cluster.create(&queue("exact", json!({"capability": {"cpu": 3}})));
    story.submit("{queue: exact, tasks: [{name: a, replicas: 3}]}");
    story.expect("{running: 3}");
    story.cluster.delete(&story.path("pods/j-a-1"));
    wait_until("j-a-1 to run again", || {
        story.list("pods").iter().filter(|pod| pod["status"]["phase"] == "Running").count() == 3
    });
    assert!(story.expect("{state: {phase: Running}, running: 3}")["retryCount"].is_null());
}

fn mpi_gets_keys_that_are_never_logged(story: &Story) {
    story.submit("{plugins: {mpi: []}, tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2}]}");
    story.expect("{running: 3}");
    assert_eq!(environment(&story.get("pods/j-master-0"), "MPI_HOST"), "j-worker-0.j,j-worker-1.j");
    let file = |name: &str| {
        let template = format!("go-template={{{{index .data {name:?} | base64decode}}}}");
        story.cluster.kubectl(&["-n", &story.namespace, "get", "secret", "j-ssh", "-o", &template], "")
    };
    let private = file("id_rsa");
    assert!(private.starts_with("-----BEGIN RSA PRIVATE KEY-----\n"));
    assert!(file("authorized_keys").starts_with("ssh-rsa AAAA"));
    assert!(file("config").contains("Host j-worker-1\n  HostName j-worker-1.j\n  Port 22\n"));
    let (log, encoded) = (story.stage.log(), text(&story.get("secrets/j-ssh")["data"]["id_rsa"]));
    assert!(
        log.contains(&story.namespace)
            && !log.contains(private.lines().nth(2).unwrap())
            && !log.contains(&encoded[..80])
    );
}

fn an_evicted_job_says_for_whom(story: &Story) {
    story.submit("{policies: [{event: PodEvicted, action: AbortJob}], tasks: [{name: a, replicas: 1}]}");
    story.expect("{running: 1}");
    let why = "evicted by Berth for pod ml/urgent (Priority)";
    let mark = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler", "message": why});
    story.cluster.patch_status(&story.path("pods/j-a-0"), json!({"conditions": [mark]}));
    story.cluster.kubectl(&["-n", &story.namespace, "delete", "pod", "j-a-0", "--force"], "");
    let status = story.expect("{state: {phase: Aborted}}");
    assert_eq!(status["state"]["message"], format!("AbortJob, since pod j-a-0 was stopped: {why}"));
    let said = format!("pod j-a-0 was stopped: {why}");
    wait_until("an event on the Job", || {
        story.list("events").iter().any(|it| it["involvedObject"]["kind"] == "Job" && it["message"] == said)
    });
}

fn scaling_changes_pods_group_and_hosts(story: &Story) {
    story.submit(
        "{plugins: {svc: []}, policies: [{event: PodEvicted, action: AbortJob}], tasks: [{name: a, replicas: 2}]}",
    );
    story.expect("{running: 2}");
    for replicas in [4, 1] {
        let patch = json!([{"op": "replace", "path": "/spec/tasks/0/replicas", "value": replicas}]).to_string();
        story.cluster.kubectl(&["-n", &story.namespace, "patch", "vcjob", "j", "--type=json", "-p", &patch], "");
        story.expect(&format!("{{state: {{phase: Running}}, running: {replicas}}}"));
        wait_until("the surplus to go", || story.names("pods").len() == replicas);
        assert_eq!(story.get("configmaps/j-svc")["data"]["VC_A_NUM"], replicas.to_string());
        assert_eq!(story.list("podgroups")[0]["spec"]["minMember"], replicas);
    }
}

fn a_task_waits_for_the_one_it_depends_on(story: &Story) {
    let first = json!({"spec": merged(story.pod_spec(1), json!({"nodeSelector": {"late": "yes"}}))});
    story.submit(&format!(
        "{{minAvailable: 1, tasks: [{{name: a, replicas: 1, template: {first}}}, {{name: b, replicas: 2, dependsOn: {{name: [a]}}}}]}}"
    ));
    story.expect("{state: {phase: Pending, reason: NotScheduled}}");
    assert_eq!(story.names("pods"), ["j-a-0"]);
    story
        .cluster
        .patch(&format!("/api/v1/nodes/{}", story.namespace), json!({"metadata": {"labels": {"late": "yes"}}}));
    story.expect("{running: 3}");
}

fn claims_are_made_or_waited_for(story: &Story) {
    let claim = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    story.submit(&format!(
        "{{volumes: [{{mountPath: /new, volumeClaim: {claim}}}, {{mountPath: /old, volumeClaimName: old}}], tasks: [{{name: a, replicas: 1}}]}}"
    ));
    story.expect("{state: {reason: ClaimMissing}}");
    story.create(
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "old"}, "spec": claim}),
    );
    story.expect("{pending: 1}");
    let made = text(&story.get("jobs/j")["spec"]["volumes"][0]["volumeClaimName"]);
    assert_eq!(story.names("persistentvolumeclaims"), [made.as_str(), "old"]);
    assert_eq!(story.get("pods/j-a-0")["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], made);
}

fn assert_nothing_was_made(story: &Story) {
    for collection in ["podgroups", "pods", "services"] {
        assert_eq!(story.names(collection), [""; 0], "{collection}");
    }
}

fn too_many_replicas_create_nothing(story: &Story) {
    story.submit("{plugins: {svc: []}, tasks: [{name: head, replicas: 150001}]}");
    story.expect("{state: {phase: Pending, reason: Unsupported}}");
    assert!(story.event("Unsupported").contains("at most 150000"));
    assert_nothing_was_made(story);
}

fn an_invalid_template_creates_nothing(story: &Story) {
    story.submit("{plugins: {svc: []}, tasks: [{name: a, replicas: 1, template: {spec: {containers: [{name: c}]}}}]}");
    story.expect("{state: {phase: Pending, reason: Invalid}}");
    assert!(story.event("Invalid").contains("spec.containers[0].image"));
    assert_nothing_was_made(story);
}

fn an_invalid_job_runs_once_it_is_fixed(story: &Story) {
    story.submit("{plugins: {sshd: []}, tasks: [{name: a, replicas: 1}]}");
    story.expect("{state: {phase: Pending, reason: Invalid}}");
    assert!(story.event("Invalid").starts_with("spec.plugins.sshd: "));
    assert_nothing_was_made(story);
    story.cluster.patch(&story.path("jobs/j"), json!({"spec": {"plugins": null}}));
    story.expect("{state: {phase: Running}}");
}

fn a_missing_queue_is_waited_for(story: &Story) {
    story.submit("{queue: later, tasks: [{name: a, replicas: 1}]}");
    story.expect("{state: {reason: NotAdmitted}}");
    holds_for(Duration::from_secs(1), "no pod is made", || story.names("pods").is_empty());
    story
        .cluster
        .create_all(&yaml("{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: later}}"));
    story.expect("{state: {phase: Running}}");
}

fn a_quota_that_refuses_pods_is_named(story: &Story) {
    let hard = json!({"pods": "0"});
    story.create(
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": hard}}),
    );
    story.cluster.patch_status(&story.path("resourcequotas/none"), json!({"hard": hard, "used": hard}));
    story.submit("{tasks: [{name: a, replicas: 2}]}");
    let status = story.expect("{state: {reason: FailedCreate}}");
    assert!(text(&status["state"]["message"]).contains("exceeded quota: none"), "{status}");
    story.cluster.delete(&story.path("resourcequotas/none"));
    story.expect("{running: 2}");
}

fn another_schedulers_job_is_left_alone(story: &Story) {
    story.submit("{schedulerName: other, tasks: [{name: a, replicas: 1}]}");
    story.command("AbortJob", "Job", "j");
    wait_until("the log to name the flag", || story.stage.log().contains("--scheduler-name other"));
    holds_for(Duration::from_secs(1), "it is untouched", || story.get("jobs/j")["status"].is_null());
    assert_nothing_was_made(story);
    assert_eq!(story.names("commands").len(), 1);
}

fn a_finished_job_is_deleted_after_its_ttl(story: &Story) {
    story.submit("{ttlSecondsAfterFinished: 2, tasks: [{name: a, replicas: 1}]}");
    story.expect("{running: 1}");
    story.exit("j-a-0", 0);
    // This cluster has no garbage collector to finish the deletion.
    wait_until("the Job to be deleted", || story.get("jobs/j")["metadata"]["deletionTimestamp"].is_string());
    story.expect("{state: {phase: Completed}}");
}

#[test]
fn what_happens_while_berth_is_down_counts_once() {
    let Some(stage) = Stage::start() else { return };
    let story = stage.story("down");
    story.submit("{maxRetry: 9, policies: [{event: '*', action: RestartJob}], tasks: [{name: a, replicas: 4}]}");
    story.expect("{state: {phase: Running}, running: 4}");

    stage.kill_berth();
    story.exit("j-a-0", 1);
    story.exit("j-a-1", 1);
    // A finalizer keeps the restart half done, for Berth to be killed in.
    stage.cluster.patch(&story.path("pods/j-a-2"), json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    stage.run_berth(&[]);
    story.expect("{state: {phase: Restarting}, terminating: 1}");
    stage.kill_berth();
    stage.cluster.patch(&story.path("pods/j-a-2"), json!({"metadata": {"finalizers": null}}));
    stage.run_berth(&[]);
    story.expect("{state: {phase: Running}, running: 4, retryCount: 1}");

    stage.kill_berth();
    stage.cluster.delete(&story.path("pods/j-a-3"));
    stage.run_berth(&["--no-job-controller"]);
    wait_until("the log to name the flag", || stage.log().contains("--no-job-controller"));
    holds_for(Duration::from_secs(1), "the Job is left alone", || story.names("pods").len() == 3);
    stage.run_berth(&[]);
    story.expect("{state: {phase: Running}, running: 4, retryCount: 2}");
    assert_eq!(story.names("pods"), ["j-a-0", "j-a-1", "j-a-2", "j-a-3"]);
}
