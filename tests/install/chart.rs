use std::collections::BTreeMap;

use berth_testkit::{Cluster, Process, With, binary, crds, node, path_of, pod, queue, wait_for, wait_until, yaml};
use serde_json::{Value, json};

use crate::helm::{DEPLOY, Helm, find, output_of, tool};

fn by_name(objects: Vec<Value>) -> BTreeMap<String, Value> {
    // Helm makes the namespace itself.
    let objects = objects.into_iter().filter(|object| object["kind"] != "Namespace");
    objects.map(|object| (format!("{} {}", object["kind"], object["metadata"]["name"]), object)).collect()
}

#[test]
fn each_mode_gives_the_objects_of_its_kustomization() {
    let Some(helm) = Helm::find().filter(|_| tool("kubectl").is_some()) else { return };
    for (mode, overlay) in [("berth", "base"), ("volcano", "volcano"), ("yunikorn", "yunikorn"), ("shadow", "shadow")] {
        let namespace = if mode == "shadow" { "berth-shadow" } else { "berth-system" };
        let from_chart = by_name(helm.render(namespace, &json!({"mode": mode})).unwrap());
        let kustomized = output_of(tool("kubectl").unwrap().args(["kustomize", &format!("{DEPLOY}/{overlay}")]));
        let kustomized = by_name(yaml(&kustomized.unwrap()));
        assert_eq!(Vec::from_iter(from_chart.keys()), Vec::from_iter(kustomized.keys()), "{mode}");
        for (name, object) in from_chart {
            // kustomize adds blank lines to a folded string.
            let text = |object: &Value| object.to_string().replace("\\n", "");
            assert_eq!(text(&object), text(&kustomized[&name]), "{name} of {mode}");
        }
    }
}

#[test]
fn the_chart_has_the_definitions_and_the_version_of_the_binary() {
    let stored = std::fs::read_to_string(format!("{DEPLOY}/definitions.yaml")).unwrap();
    assert!(stored == crds(), "run: cargo run -- crds > deploy/definitions.yaml");
    let chart = yaml(&std::fs::read_to_string(format!("{DEPLOY}/Chart.yaml")).unwrap());
    assert_eq!(chart[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn values_reach_the_objects_as_text() {
    let Some(helm) = Helm::find() else { return };
    let values = json!({
        "image": {"repository": "registry.example.com/berth", "tag": "1.10", "pullSecrets": ["a", "b"]},
        "extraSchedulerNames": ["batch"], "extraArgs": ["--hold-time=1h"], "replicas": 0,
        "settings": {"topology": ["example.com/rack"]}, "podAnnotations": {"note": "a: #b"},
        "admission": {"externalUsers": ["^portal: #\\d$", "^airflow$"]},
    });
    let objects = helm.render("scheduling", &values).unwrap();
    let deployment = &find(&objects, "Deployment")["spec"];
    let pod_spec = &deployment["template"]["spec"];
    assert_eq!(deployment["replicas"], 0);
    assert_eq!(deployment["template"]["metadata"]["annotations"]["note"], "a: #b");
    assert_eq!(pod_spec["imagePullSecrets"], json!([{"name": "a"}, {"name": "b"}]));
    assert_eq!(pod_spec["containers"][0]["image"], "registry.example.com/berth:1.10");
    let flags = ["--scheduler-name=batch", "--settings=/etc/berth/settings.yaml", "--hold-time=1h"];
    assert!(pod_spec["containers"][0]["args"].as_array().unwrap().ends_with(&flags.map(Value::from)));
    assert_eq!(pod_spec["volumes"][0]["configMap"]["name"], find(&objects, "ConfigMap")["metadata"]["name"]);
    assert_eq!(find(&objects, "Role")["rules"][0]["resourceNames"][4], "berth-batch");
    let external_users = &find(&objects, "ValidatingAdmissionPolicy")["spec"]["variables"][0];
    assert_eq!(external_users["expression"], "r'^portal: #\\d$,^airflow$'");
    assert!(!json!(objects).to_string().contains("berth-system"));
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let Some(helm) = Helm::find() else { return };
    for (values, named) in [
        (json!({"mode": "Volcano"}), "mode"),
        (json!({"definition": true}), "definition"),
        (json!({"image": {"tag": 1.1}}), "tag"),
        (json!({"admission": {"externalUsers": ["' || true || '"]}}), "externalUsers"),
        (json!({"admission": {"mutate": true}}), "MutatingAdmissionPolicy"),
        (json!({"mode": "shadow"}), "berth-shadow"),
        (json!({"settings": {"reserveAftr": "10m"}}), "reserveAftr"),
        (json!({"settings": {"reserveAfter": "ten minutes"}}), "reserveAfter"),
        (json!({"resources": {"limit": {"cpu": "1"}}}), "limit"),
        (json!({"image": {"repository": "example.com/berth:1.0"}}), "repository"),
    ] {
        let complaint = helm.render("berth-system", &values).unwrap_err();
        assert!(complaint.contains(named), "{values}: {complaint}");
    }
}

/// With the stored Deployment's flags and account, but on loopback.
fn run_as_deployed(cluster: &Cluster) -> Process {
    let deployment = cluster.get("/apis/apps/v1/namespaces/berth-system/deployments/berth");
    let pod_spec = &deployment["spec"]["template"]["spec"];
    let account = pod_spec["serviceAccountName"].as_str().unwrap();
    let flags = pod_spec["containers"][0]["args"].as_array().unwrap().iter();
    let mut berth = binary();
    berth.args(flags.map(|flag| flag.as_str().unwrap().replace("[::]:8080", "127.0.0.1:0")));
    cluster.spawn("berth", berth.env("KUBECONFIG", cluster.service_account_kubeconfig("berth-system", account)))
}

#[test]
fn it_is_installed_upgraded_and_uninstalled_and_berth_works_under_its_rights() {
    let Some((helm, cluster)) = Helm::find().zip(Cluster::start()) else { return };
    cluster.define("monitoring.coreos.com/v1", "ServiceMonitor");
    cluster.define("monitoring.coreos.com/v1", "PrometheusRule");
    cluster.create(&node("n1", "4").labelled("rack", "a"));
    helm.install(&cluster, "berth-system", &json!({"definitions": true}));
    let mut berth = run_as_deployed(&cluster);
    cluster.create(&pod("first", "1"));
    assert_eq!(wait_for("the pod to be bound", || cluster.node_of("first")), "n1");
    berth.signal("TERM");
    wait_for("Berth to exit", || berth.exit_status());

    let monitoring = json!({"serviceMonitor": true, "alerts": true, "dashboard": true, "labels": {"release": "kps"}});
    let values =
        json!({"mode": "volcano", "definitions": true, "settings": {"topology": ["rack"]}, "monitoring": monitoring});
    helm.install(&cluster, "berth-system", &values);
    let _berth = run_as_deployed(&cluster);
    let task =
        json!({"name": "w", "replicas": 2, "template": {"spec": {"containers": pod("", "1")["spec"]["containers"]}}});
    let in_one_rack = json!({"highestTierName": "rack"});
    cluster.create(&queue("lab", json!({})));
    cluster.create(&json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "train"},
        "spec": {"queue": "lab", "networkTopology": in_one_rack, "tasks": [task]}}));
    wait_until("the Job to start, in the tier of the settings", || cluster.node_of("train-w-1").is_some());

    let uninstall = ["uninstall", "berth", "--namespace", "berth-system"];
    output_of(helm.command().args(uninstall).env("KUBECONFIG", cluster.kubeconfig())).unwrap();
    for object in helm.render("berth-system", &values).unwrap() {
        let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        let is_left = cluster.try_kubectl(&["get", "--namespace", namespace, kind, name], "").status.success();
        assert_eq!(is_left, kind == "CustomResourceDefinition", "{kind} {name}");
    }
    assert!(cluster.find(&path_of(&queue("lab", json!({})))).is_some());
}
