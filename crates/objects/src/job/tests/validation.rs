use super::*;

#[test]
fn defaults_are_those_of_volcanos_webhook() {
    let job = job("{plugins: {mpi: [--master=default0]}, tasks: [{replicas: 2}, {replicas: 3, minAvailable: 1}]}");
    let spec = &job.spec;
    assert_eq!(
        (spec.scheduler_name.as_str(), spec.queue.as_str(), spec.min_available, spec.max_retry),
        ("volcano", "default", 3, 3)
    );
    assert_eq!(spec.tasks[1].name, "default1");
    assert_eq!(spec.plugins.keys().collect::<Vec<_>>(), ["mpi", "ssh", "svc"]);
}

#[test]
fn a_job_that_the_webhook_would_deny_is_refused_by_field() {
    let template = |spec: &str| format!("{{tasks: [{{replicas: 1, template: {{spec: {spec}}}}}]}}");
    let with = |fields: &str| format!("{{tasks: [{{replicas: 1}}], {fields}}}");
    let cases = [
        ("{tasks: []}".into(), "spec.tasks"),
        ("{tasks: [{name: a}, {name: a}]}".into(), "spec.tasks[1].name"),
        ("{tasks: [{name: Big}]}".into(), "spec.tasks[0].name"),
        (format!("{{tasks: [{{name: {}, replicas: 11}}]}}", "a".repeat(59)), "spec.tasks[0].name"),
        ("{tasks: [{maxRetry: -2}]}".into(), "spec.tasks[0].maxRetry"),
        ("{tasks: [{replicas: -1}]}".into(), "spec.tasks[0].replicas"),
        ("{tasks: [{replicas: 1, minAvailable: 2}]}".into(), "spec.tasks[0].minAvailable"),
        (
            "{tasks: [{replicas: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2}}]}".into(),
            "spec.tasks[0].replicas",
        ),
        ("{tasks: [{name: a, dependsOn: {name: [b]}}]}".into(), "spec.tasks[0].dependsOn.name"),
        (
            "{tasks: [{name: z}, {name: a, dependsOn: {name: [b]}}, {name: b, dependsOn: {name: [a]}}]}".into(),
            "spec.tasks[1].dependsOn.name",
        ),
        (with("minAvailable: 2"), "spec.minAvailable"),
        (with("minSuccess: 0"), "spec.minSuccess"),
        (with("plugins: {sshd: []}"), "spec.plugins.sshd"),
        (with("plugins: {ray: null}"), "spec.plugins.ray"),
        (with("plugins: {mpi: []}"), "spec.plugins.mpi"),
        (with("policies: [{action: AbortJob}]"), "spec.policies[0]"),
        (with("policies: [{action: AbortJob, event: PodFailed, exitCode: 1}]"), "spec.policies[0]"),
        (with("policies: [{action: AbortJob, exitCode: 0}]"), "spec.policies[0].exitCode"),
        (with("policies: [{action: SyncJob, event: PodFailed}]"), "spec.policies[0].action"),
        (with("policies: [{action: AbortJob, event: OutOfSync}]"), "spec.policies[0].event"),
        (with("policies: [{action: AbortJob, event: PodFailed, timeout: soon}]"), "spec.policies[0].timeout"),
        (
            with("policies: [{action: AbortJob, event: PodFailed}, {action: RestartJob, events: [PodFailed]}]"),
            "spec.policies[1]",
        ),
        (
            with("policies: [{action: AbortJob, event: PodFailed}, {action: RestartJob, event: '*'}]"),
            "spec.policies[1]",
        ),
        (with("volumes: [{mountPath: /a}]"), "spec.volumes[0]"),
        (with("volumes: [{mountPath: /a, volumeClaimName: '../secrets/x'}]"), "spec.volumes[0].volumeClaimName"),
        (
            with("volumes: [{mountPath: /a, volumeClaimName: a}, {mountPath: /a, volumeClaimName: b}]"),
            "spec.volumes[1].mountPath",
        ),
        (with("networkTopology: {highestTierAllowed: 1, highestTierName: rack}"), "spec.networkTopology"),
        (template("{}"), "spec.tasks[0].template.spec.containers"),
        (template("text"), "spec.tasks[0].template.spec.containers"),
        (template("{containers: [7]}"), "spec.tasks[0].template.spec.containers[0].name"),
        (template("{containers: [{name: c, env: {A: b}}]}"), "spec.tasks[0].template.spec.containers[0].env"),
        (
            template("{containers: [{name: c, resources: {requests: {cpu: lots}}}]}"),
            "spec.tasks[0].template.spec.containers[0].resources.requests.cpu",
        ),
        (
            template("{containers: [{name: c, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]}"),
            "spec.tasks[0].template.spec.containers[0].resources.requests.cpu",
        ),
    ];
    for (spec, field) in cases {
        assert_eq!(
            Job::from_value(document(&spec)).map(drop).map_err(|problem| problem.field),
            Err(field.into()),
            "{spec}"
        );
    }
}

#[test]
fn an_ignored_argument_is_named_without_its_text() {
    let job = job("{plugins: {ssh: [--ssh-port, '2222', --private-key=SECRET]}, tasks: [{replicas: 1}]}");
    let [warning] = job.warnings() else { panic!("{:?}", job.warnings()) };
    assert!(warning.starts_with("spec.plugins.ssh[2] ") && !warning.contains("SECRET"), "{warning}");
}

#[test]
fn no_damage_to_a_document_panics() {
    let whole = document(
        "{plugins: {env: [], mpi: [], pytorch: [--wait-master-enabled], tensorflow: []}, volumes: [{mountPath: /a, volumeClaim: {}}],
          tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2, partitionPolicy: {totalPartitions: 1, partitionSize: 2},
            template: {metadata: {labels: {a: b}, annotations: {a: b}}, spec: {volumes: [], initContainers: [{name: i}],
              containers: [{name: c, env: [], ports: [{containerPort: 1}], volumeMounts: [], resources: {limits: {cpu: 1}}}]}}}]}",
    );
    let mut paths = vec![String::new()];
    let mut tried = 0;
    while let Some(path) = paths.pop() {
        match whole.pointer(&path).unwrap() {
            Value::Object(fields) => paths.extend(fields.keys().map(|key| format!("{path}/{key}"))),
            Value::Array(items) => paths.extend((0..items.len()).map(|at| format!("{path}/{at}"))),
            _ => {}
        }
        for damage in [json!(null), json!(0), json!("é"), json!([]), json!([1]), json!({}), json!(true)] {
            let mut damaged = whole.clone();
            *damaged.pointer_mut(&path).unwrap() = damage;
            if let Ok(job) = Job::from_value(damaged) {
                job.missing_pods(&[]).0.into_iter().for_each(|slot| _ = job.pod(slot, "g"));
                tried += job.plugin_objects().len() + job.expand(&[]).pods.into_iter().count();
            }
        }
    }
    assert!(tried > 100);
}
