//! `berth check --live`.

use berth_testkit::{Cluster, crds, path_of, wait_until};
use serde_json::{Value, json};

use super::peers;
use crate::berth::{Run, berth, items, stderr};
use crate::objects::{With, config_map, job, node, pod, pod_group, volcano_text};

/// Each blocker must hold one of these texts, in order, in its subject, message or action. Returns the report.
#[track_caller]
fn assert_blockers(cluster: &Cluster, flags: &str, expected: &[&str]) -> Value {
    let mut command = berth(format!("check --live -o json {flags}").trim());
    let finished =
        command.env("KUBECONFIG", cluster.audited_kubeconfig()).assert().code(i32::from(!expected.is_empty()));
    let report: Value = serde_json::from_slice(&finished.get_output().stdout).unwrap();
    let blockers = items(&report["findings"]).iter().filter(|finding| finding["severity"] == "Blocker");
    let blockers: Vec<String> = blockers.map(Value::to_string).collect();
    assert_eq!(blockers.len(), expected.len(), "{blockers:#?}");
    for (blocker, expected) in blockers.iter().zip(expected) {
        assert!(blocker.contains(expected), "{expected} is not in {blocker}");
    }
    assert_eq!(cluster.audited_writes(), Vec::<Value>::new());
    report
}

#[test]
fn volcanos_release_flags_and_webhooks_block_until_what_each_finding_says_is_done() {
    let Some(cluster) = Cluster::start() else { return };
    let flags = [
        "--node-selector=pool:a",
        "--node-selector",
        "pool:b",
        "--default-queue=batch",
        "--scheduler-name=vc",
        "--plugins-dir=/plugins",
    ];
    let configuration = volcano_text("", &["tdm"]);
    let release =
        peers::volcano("prod", &configuration, &flags, &["--feature-gates=SchedulingGatesQueueAdmission=true"]);
    cluster.create_all(&release);
    peers::add_volcanos_pod_webhook(&cluster);
    let advice = [
        "--volcano-configmap volcano-system/prod-scheduler-configmap",
        "--scheduler-name vc",
        "--node-selector pool:a,pool:b",
        "--default-queue batch",
    ];
    let gate = "Take SchedulingGatesQueueAdmission out";
    assert_blockers(&cluster, "", &[&advice[..], &[gate]].concat());
    let plan = berth("plan --live").env("KUBECONFIG", cluster.kubeconfig()).assert().success();
    assert!(stderr(&plan).contains(advice[0]), "{}", stderr(&plan));

    let flags = advice.join(" ");
    assert_blockers(&cluster, &flags, &[gate]);
    let admission = path_of(release.last().unwrap());
    cluster.patch(
        &admission,
        json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "admission"}]}}}}),
    );
    let warnings = assert_blockers(&cluster, &flags, &[])["findings"].to_string();
    assert!(
        ["tdm", "--plugins-dir", "Keep volcano-admission running"].iter().all(|it| warnings.contains(it)),
        "{warnings}"
    );

    cluster.patch(&admission, json!({"spec": {"replicas": 0}}));
    cluster.patch(&path_of(&release[1]), json!({"data": {"volcano-scheduler.conf": "actions: alocate"}}));
    assert_blockers(&cluster, &flags, &["did you mean `allocate`?", "no volcano-admission runs"]);
}

#[test]
fn running_work_that_berth_could_not_start_again_blocks() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let numa = |name| {
        pod(name, "1").for_scheduler("volcano").annotated("volcano.sh/numa-topology-policy", "restricted").on("n1")
    };
    let gate = json!({"schedulingGates": [{"name": "scheduling.volcano.sh/queue-allocation-gate"}]});
    let with_plugin = |name| job(name, 1, "1").for_scheduler("volcano").with_spec(json!({"plugins": {"vendor": []}}));
    cluster.create_all(&[
        node("n1", "8"),
        numa("numa"),
        numa("ended").with(json!({"status": {"phase": "Succeeded"}})),
        numa("foreign").for_scheduler("default-scheduler"),
        pod("gated", "1").for_scheduler("volcano").with_spec(gate),
        pod_group("split", json!({"minMember": 1, "subGroupPolicy": [{"name": "a", "matchLabelKeys": ["part"]}]})),
        pod_group("racked", json!({"minMember": 1, "networkTopology": {"highestTierName": "rack"}})),
        pod_group("podded", json!({"minMember": 1, "networkTopology": {"highestTierName": "pod"}})),
        json!({
            "apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": "rack-1"},
            "spec": {"tier": 1, "tierName": "rack"},
        }),
        pod("member", "1").for_scheduler("volcano").in_group("split").on("n1"),
        with_plugin("plugged"),
        with_plugin("done").with(json!({"status": {"state": {"phase": "Completed"}}})),
        job("elsewhere", 1, "1").for_scheduler("default-scheduler"),
    ]);
    let cron_job = |name: &str, scheduler: &str| {
        json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "CronJob", "metadata": {"name": name},
            "spec": {"schedule": "@daily", "jobTemplate": {"spec": {"schedulerName": scheduler}}}})
    };
    cluster.create_all(&[cron_job("served", "volcano"), cron_job("nightly", "default-scheduler")]);
    cluster.create(&json!({"apiVersion": "flow.volcano.sh/v1alpha1", "kind": "JobFlow", "metadata": {"name": "flow"}}));

    let orphans = ["CronJob default/nightly", "Volcano Job default/elsewhere"];
    let pods = [r#""Pod default/numa""#, "tier pod, which no topology", "Pod default/gated"];
    assert_blockers(&cluster, "", &[&orphans[..], &pods, &["Volcano Job default/plugged"]].concat());
    assert_blockers(&cluster, "--no-job-controller", &pods);

    let finished = berth("check --live --no-job-controller").env("KUBECONFIG", cluster.kubeconfig()).assert().code(1);
    let table = String::from_utf8_lossy(&finished.get_output().stdout);
    assert!(table.contains("3 blockers to clear before Berth takes over the pods that name volcano."), "{table}");
}

#[test]
fn yunikorns_namespace_and_admission_controller_block_until_they_are_seen_to() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&peers::yunikorn("batch", json!({})));
    let elsewhere = "--yunikorn-configmap batch/yunikorn-configs";
    let admission = ["bypassNamespaces", "externalUsers"];
    assert_blockers(&cluster, "", &[&["--queues yunikorn", elsewhere], &admission[..]].concat());
    assert_blockers(&cluster, elsewhere, &admission);

    let settings = json!({
        "admissionController.filtering.processNamespaces": "^team-, ^spark$",
        "admissionController.accessControl.systemUsers": "^system:serviceaccount:(kube-system:|berth-system:berth$)",
    });
    cluster.create(&config_map("batch", "yunikorn-configs", settings));
    let report = assert_blockers(&cluster, elsewhere, &[]);
    assert_eq!(report["findings"], json!([]), "the admission controller stays, and obeys its keys");
    assert_eq!(report["configuration"], json!({"queues": "YuniKorn", "builtIn": true}));

    let trusted = json!({"admissionController.accessControl.externalGroups": "^notebooks$"});
    cluster.patch("/api/v1/namespaces/batch/configmaps/yunikorn-configs", json!({"data": trusted}));
    let findings = assert_blockers(&cluster, elsewhere, &[])["findings"].to_string();
    assert!(findings.contains("Copy ^notebooks$ by hand to externalGroups"), "{findings}");
}

#[test]
fn work_that_has_no_pods_yet_is_judged_by_its_templates() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let older_share = json!({"containers": [{"name": "main", "image": "app", "resources": {"limits": {"volcano.sh/gpu-memory": "1"}}}]});
    let pod_spec = pod("", "1").for_scheduler("volcano").with_spec(older_share)["spec"].take();
    let idle =
        |name, spec| peers::deployment("default", name, json!({"app": name}), spec).with_spec(json!({"replicas": 0}));
    let tasks = json!([{"name": "worker", "replicas": 1, "template": {"spec": pod_spec}}]);
    cluster.create_all(&[
        job("queued", 1, "1").for_scheduler("volcano").with_spec(json!({"tasks": tasks})),
        job("plain", 1, "1").for_scheduler("volcano"),
        idle("idle", pod_spec.clone()),
        idle("foreign", pod_spec.with(json!({"schedulerName": "default-scheduler"}))),
    ]);
    for flags in ["--scheduler-name volcano", "--scheduler-name volcano --no-job-controller"] {
        assert_blockers(&cluster, flags, &["Volcano Job default/queued", "Deployment default/idle"]);
    }
}

#[test]
fn volcanos_flags_are_found_in_a_shell_script_and_berth_may_not_keep_to_fewer_nodes() {
    let Some(cluster) = Cluster::start() else { return };
    let release = peers::volcano("volcano", &volcano_text("", &["proportion"]), &[], &[]);
    cluster.create_all(&release);
    assert_blockers(&cluster, "--node-selector pool:typo", &["Leave out --node-selector"]);

    let script = "exec vc-scheduler --node-selector='pool:a' \\\n  --default-queue batch; echo stopped";
    let container = json!({"name": "main", "image": "scheduler", "command": ["sh", "-ec"], "args": [script]});
    cluster.patch(&path_of(&release[2]), json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    assert_blockers(&cluster, "", &["Pass --node-selector pool:a.", "Pass --default-queue batch."]);
}

#[test]
fn a_reader_needs_no_right_to_what_is_undefined_and_is_warned_without_volume_attachments() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.define("batch.volcano.sh/v1alpha1", "Job");
    let groups = [
        "",
        "apps",
        "batch",
        "policy",
        "node.k8s.io",
        "scheduling.k8s.io",
        "admissionregistration.k8s.io",
        "scheduling.volcano.sh",
        "topology.volcano.sh",
    ];
    let storage = ["storageclasses", "csidrivers", "csinodes", "csistoragecapacities"];
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"},
        "rules": [
            {"apiGroups": groups, "resources": ["*"], "verbs": ["list"]},
            {"apiGroups": ["storage.k8s.io"], "resources": storage, "verbs": ["list"]},
            {"apiGroups": ["batch.volcano.sh"], "resources": ["jobs"], "verbs": ["list"]},
        ],
    });
    cluster.kubectl(&["create", "-f", "-"], &role.to_string());
    cluster.kubectl(&["create", "serviceaccount", "reader"], "");
    cluster.kubectl(
        &["create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader"],
        "",
    );
    let kubeconfig = cluster.service_account_kubeconfig("default", "reader");
    let run = |command| berth(command).env("KUBECONFIG", &kubeconfig).assert();
    wait_until("the role to be in force", || run("snapshot").try_success().is_ok());

    for command in ["snapshot", "plan --live", "check --live"] {
        let warnings = stderr(&run(command).success());
        assert!(warnings.contains("grant the rights to list and watch volumeattachments"), "{command}: {warnings}");
    }
    cluster.define("batch.volcano.sh/v1alpha1", "CronJob");
    wait_until("the audit to need CronJobs", || stderr(&run("check --live")).contains("cannot list cronjobs"));
}

#[test]
fn a_snapshot_keeps_no_secret_of_a_config_map_that_a_flag_names() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&peers::volcano("prod", "actions: allocate\ntiers: []\nmetrics: {password: hunter2}", &[], &[]));
    let mut command = berth("snapshot --volcano-configmap volcano-system/prod-scheduler-configmap");
    let snapshot = command.env("KUBECONFIG", cluster.kubeconfig()).text();
    assert!(!snapshot.contains("hunter2"));
    assert_eq!(berth("plan -f -").write_stdin(snapshot).json()["configuration"]["builtIn"], false);
}

#[test]
fn the_flags_of_an_audit_are_not_silently_ignored_for_a_file() {
    for flag in ["--live", "--queues volcano", "--context prod"] {
        assert!(
            berth(&format!("check examples/yunikorn-spark/queues.yaml {flag}")).fails(2).contains("cannot be used")
        );
    }
}
