use berth_testkit::{Cluster, collection, crds, merged, yaml};
use serde_json::{Value, json};

const JOBS: &str = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs";

fn job(spec: &str) -> Value {
    let spec = merged(json!({"tasks": [{"name": "a", "replicas": 1}]}), yaml(spec).remove(0));
    json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec})
}

#[test]
fn berths_definitions_default_check_and_keep_unknown_fields() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.kubectl(&["apply", "-f", "-"], &crds());

    let denied = [
        ("{minAvailable: 2}", "more than the replicas"),
        ("{tasks: [{name: a}, {name: a}]}", "same name"),
        ("{tasks: [{replicas: 1, minAvailable: 2}]}", "more than the task's replicas"),
        ("{tasks: [{replicas: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2}}]}", "partitionSize"),
        ("{policies: [{action: AbortJob}]}", "either events or an exitCode"),
        ("{policies: [{action: AbortJob, exitCode: 0}]}", "0 is not a failure"),
        ("{policies: [{action: Explode, event: '*'}]}", "Unsupported value"),
        ("{volumes: [{mountPath: /a}]}", "either volumeClaimName or volumeClaim"),
    ];
    for (spec, why) in denied {
        let refusal = format!("{:?}", cluster.call("POST", JOBS, Some(&job(spec))).unwrap_err());
        assert!(refusal.replace('\\', "").contains(why), "{spec}: {refusal}");
    }

    let stored =
        cluster.create(&job("{newField: 1, tasks: [{name: a, newField: 2, template: {spec: {newField: 3}}}]}"));
    let expected =
        "{queue: default, maxRetry: 3, newField: 1, tasks: [{name: a, newField: 2, template: {spec: {newField: 3}}}]}";
    assert_eq!(stored["spec"], yaml(expected)[0]);
    for change in [json!({"queue": "other"}), json!({"tasks": [{"name": "b"}]})] {
        assert!(cluster.call("PATCH", &format!("{JOBS}/j"), Some(&json!({"spec": change}))).is_err(), "{change}");
    }

    let scheduling = |kind: &str, rest: Value| {
        let object = merged(
            json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": kind, "metadata": {"name": "x"}}),
            rest,
        );
        cluster.call("POST", &collection(&object), Some(&object)).unwrap()
    };
    assert_eq!(scheduling("Queue", json!({"spec": {}}))["spec"], json!({"weight": 1, "dequeueStrategy": "traverse"}));
    let group = scheduling("PodGroup", json!({"spec": {}, "status": {"phase": "Pending"}}));
    assert_eq!([&group["spec"], &group["status"]], [&json!({"queue": "default"}), &json!({"phase": "Pending"})]);
    assert_eq!(cluster.kubectl(&["get", "q,pg,vj", "-o", "name"], "").lines().count(), 3);
}
