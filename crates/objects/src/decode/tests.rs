use berth_engine::model::{Allowance, PODS, Portion, Test};
use serde_json::{Value, json};

use crate::read::tests::input;
use crate::{Decoder, Kind, Object, Pod, decode, snapshot_item};

mod devices;
mod newer_fields;

fn manifest(spec: &str) -> String {
    format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a, labels: {{rev: '2'}}}}, spec: {{{spec}}}}}")
}

fn admitted(spec: &str, others: &[&str]) -> Pod {
    input(&[&[manifest(spec).as_str()], others].concat()).pods()[0].clone()
}

fn request(spec: &str) -> String {
    admitted(spec, &[]).model.request.amounts.to_string()
}

fn stored(kind: Kind, mut object: Value) -> Object {
    (object["metadata"]["name"], object["metadata"]["uid"]) = ("a".into(), "u".into());
    decode(kind, object.to_string().as_bytes()).unwrap().object
}

fn stored_pod(object: Value) -> Pod {
    let Object::Pod(pod) = stored(Kind::Pod, object) else { panic!() };
    *pod
}

#[test]
fn an_init_container_runs_beside_only_the_sidecars_before_it() {
    let sidecar = |cpu| format!("{{restartPolicy: Always, resources: {{requests: {{cpu: {cpu}, memory: 1Gi}}}}}}");
    let spec = format!(
        "initContainers: [{}, {{resources: {{requests: {{cpu: 8}}}}}}, {}], containers: [{{resources: {{limits: {{cpu: 1, memory: 1Gi}}}}}}]",
        sidecar(1),
        sidecar(2)
    );
    assert_eq!(request(&spec), "cpu 9, memory 3Gi");
}

#[test]
fn fractions_are_summed_before_they_are_rounded() {
    let tenth = "{resources: {requests: {memory: 0.1Gi}}}";
    assert_eq!(request(&format!("containers: [{}]", [tenth; 10].join(","))), "memory 1Gi");
}

#[test]
fn a_pods_own_resources_stand_for_its_containers() {
    let containers = "containers: [{resources: {requests: {cpu: 1}}}, {}]";
    assert_eq!(
        request(&format!("{containers}, resources: {{requests: {{cpu: 3}}}}, overhead: {{cpu: 250m}}")),
        "cpu 3250m"
    );
    assert_eq!(request(&format!("{containers}, resources: {{limits: {{cpu: 3, memory: 1Gi}}}}")), "cpu 1, memory 1Gi");
}

#[test]
fn scoring_counts_a_default_for_an_omitted_amount_but_not_for_zero() {
    let request = admitted("containers: [{resources: {requests: {cpu: 0}}}, {}]", &[]).model.request;
    assert_eq!((request.amounts.is_empty(), request.scoring_cpu, request.scoring_memory), (true, 100, 400 << 20));
}

#[test]
fn a_resize_counts_at_its_largest_unless_the_node_has_refused_it() {
    let resizing = |conditions: Value| {
        let status =
            json!({"name": "c", "resources": {"requests": {"cpu": "2"}}, "allocatedResources": {"memory": "2Gi"}});
        let pod = stored_pod(json!({
            "spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "3", "memory": "1Gi"}}}]},
            "status": {"containerStatuses": [status], "conditions": conditions},
        }));
        pod.model.request.amounts.to_string()
    };
    assert_eq!(resizing(json!([])), "cpu 3, memory 2Gi");
    assert_eq!(resizing(json!([{"type": "PodResizePending", "reason": "Infeasible"}])), "cpu 2, memory 2Gi");
}

#[test]
fn a_limit_range_fills_in_what_a_new_container_omits() {
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: r},
        spec: {limits: [{type: Container, defaultRequest: {cpu: 1}, default: {cpu: 2, memory: 1Gi}}]}}";
    let amounts = |spec| admitted(spec, &[range]).model.request.amounts.to_string();
    assert_eq!(amounts("containers: [{}]"), "cpu 1, memory 1Gi");
    assert_eq!(amounts("containers: [{resources: {limits: {cpu: 4}}}]"), "cpu 4, memory 1Gi");

    let stored = manifest("containers: [{}]").replace("name: a", "name: a, uid: u");
    assert!(input(&[&stored, range]).pods()[0].model.request.amounts.is_empty());
}

#[test]
fn a_runtime_class_adds_its_overhead_selector_and_tolerations() {
    let class =
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, overhead: {podFixed: {cpu: 250m}},
        scheduling: {nodeSelector: {vm: kata}, tolerations: [{key: vm, operator: Exists}]}}";
    let pod = admitted("runtimeClassName: kata, containers: [{}]", &[class]).model;
    assert_eq!(pod.request.amounts.to_string(), "cpu 250m");
    assert_eq!((&*pod.constraints.node_selector.0[0].key, &*pod.constraints.tolerations[0].key), ("vm", "vm"));
}

#[test]
fn priority_comes_from_the_named_class_or_the_lowest_default() {
    let class = |name, rest| {
        format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {name}}}, {rest}}}")
    };
    let classes = [
        class("a", "value: 9, globalDefault: true"),
        class("b", "value: 3, globalDefault: true"),
        class("meek", "value: 50, preemptionPolicy: Never"),
    ];
    let terms = |name: &str| {
        let facts =
            admitted(&format!("priorityClassName: '{name}', containers: [{{}}]"), &[&classes.join("\n---\n")]).facts;
        (facts.priority, facts.never_preempts)
    };
    assert_eq!(terms(""), (Some(3), false));
    assert_eq!(terms("meek"), (Some(50), true));
    assert_eq!(terms("system-node-critical"), (Some(2_000_001_000), false));
}

#[test]
fn label_keys_are_merged_once() {
    let with = |expressions: &str| {
        let rule = format!(
            "{{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [rev, absent], labelSelector: {{matchExpressions: [{expressions}]}}}}"
        );
        admitted(&format!("containers: [{{}}], topologySpreadConstraints: [{rule}]"), &[]).model.constraints
    };
    assert_eq!(with("").spread[0].selector.as_ref().unwrap().0[0].test, Test::In(vec!["2".into()]));
    assert_eq!(with(""), with("{key: rev, operator: In, values: ['2']}"));
}

#[test]
fn host_ports_are_those_of_containers_and_sidecars() {
    let spec = "hostNetwork: true, containers: [{ports: [{containerPort: 1, hostIP: 0.0.0.0}]}],
        initContainers: [{ports: [{containerPort: 2}]}, {restartPolicy: Always, ports: [{containerPort: 3, protocol: UDP}]}]";
    let constraints = admitted(spec, &[]).model.constraints;
    let ports: Vec<_> = constraints.ports.iter().map(|it| (it.port, &*it.protocol, it.address.is_none())).collect();
    assert_eq!(ports, [(3, "UDP", true), (1, "TCP", true)]);
}

#[test]
fn an_image_with_no_tag_is_the_latest() {
    let pod = admitted("containers: [{image: 'host:5000/a'}, {image: 'a:1'}, {image: 'a@sha256:00'}]", &[]);
    assert_eq!(pod.model.constraints.images, ["host:5000/a:latest", "a:1", "a@sha256:00"]);
}

#[test]
fn a_pod_that_needs_what_berth_lacks_says_what() {
    for (field, expected) in [
        ("tolerations: [{key: k, operator: Lt, value: '1'}]", "tolerations[0].operator"),
        ("workloadRef: {name: w}", "gang API"),
        ("schedulingGroup: {}", "gang API"),
        ("volumes: [{name: v, rbd: {image: i}}]", "volume v"),
    ] {
        let why = admitted(&format!("containers: [{{}}], {field}"), &[]).facts.unsupported.clone().unwrap();
        assert!(why.contains(expected), "{why}");
    }
}

#[test]
fn like_pods_share_their_values() {
    let mut decoder = Decoder::default();
    let [a, _, b] = [("a", 1), ("other", 2), ("b", 1)].map(|(name, cpu)| {
        let pod =
            json!({"metadata": {"name": name}, "spec": {"containers": [{"resources": {"requests": {"cpu": cpu}}}]}});
        let Object::Pod(pod) = decoder.decode(Kind::Pod, pod.to_string().as_bytes()).unwrap().object else { panic!() };
        pod
    });
    assert!(std::ptr::eq(&*a.model.request, &*b.model.request));
    assert!(std::ptr::eq(&*a.model.constraints, &*b.model.constraints));
    assert!(std::ptr::eq(&*a.facts, &*b.facts));
}

#[test]
fn a_node_that_cannot_be_read_in_full_takes_no_pod() {
    let node = json!({"spec": {"taints": "gpu"}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}});
    let Object::Node(node) = stored(Kind::Node, node) else { panic!() };
    assert_eq!((node.value.allocatable.get("cpu"), node.value.allocatable.get(PODS)), (Some(4000), Some(0)));
}

#[test]
fn a_budget_goes_by_its_spec_until_a_controller_has_seen_it() {
    let allowance = |status: Value| {
        let budget = stored(Kind::PodDisruptionBudget, json!({"spec": {"minAvailable": "50%"}, "status": status}));
        let Object::PodDisruptionBudget(budget) = budget else { panic!() };
        budget.value.allowance
    };
    let by_spec = Allowance::MinAvailable(Portion::Percent(50));
    assert_eq!(allowance(json!({})), by_spec);
    assert_eq!(allowance(json!({"disruptionsAllowed": 0, "expectedPods": 0})), by_spec);
    assert_eq!(
        allowance(json!({"disruptionsAllowed": 0, "expectedPods": 2, "currentHealthy": 1, "observedGeneration": 1})),
        Allowance::Reported { allowed: 0, healthy: 1, disrupted: Vec::new() }
    );
}

#[test]
fn only_a_pvc_that_names_no_class_gets_the_default() {
    let class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: p,
        metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}";
    let class_of = |spec: &str| {
        let claim = format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: c}}, spec: {{{spec}}}}}");
        let Some(Object::PersistentVolumeClaim(claim)) = input(&[&claim, class]).objects.pop() else { panic!() };
        claim.value.class
    };
    assert_eq!([class_of(""), class_of("storageClassName: ''")], ["fast", ""]);
}

#[test]
fn a_snapshot_item_decodes_as_the_object_did_and_holds_nothing_private() {
    let pod = json!({
        "metadata": {"name": "a", "uid": "u", "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"app": "x", "empty": ""},
            "annotations": {"scheduling.k8s.io/group-name": "g", "example.com/token": "SECRET"}},
        "spec": {
            "priority": 0,
            "containers": [{"name": "c", "command": ["SECRET"], "env": [{"name": "SECRET"}], "resources": {"requests": {"memory": "0.1Gi"}}}],
            "volumes": [{"name": "SECRET", "secret": {}}, {"name": "v", "iscsi": {"iqn": "SECRET"}}],
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
                [{"topologyKey": "z", "labelSelector": {}, "namespaceSelector": {}}]}},
        },
        "status": {"conditions": [{"type": "Ready", "message": "SECRET"}, {"type": "PodScheduled", "status": "False"}]},
    });
    let item = snapshot_item(Kind::Pod, pod.to_string().as_bytes()).unwrap();
    assert!(!item.to_string().contains("SECRET"), "{item}");
    assert_eq!(stored_pod(item), stored_pod(pod));
}

#[test]
fn an_unreadable_pod_is_still_unreadable_in_a_snapshot() {
    let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": [{}], "nodeSelector": 7}});
    let item = snapshot_item(Kind::Pod, pod.to_string().as_bytes()).unwrap();
    assert!(stored_pod(item).facts.unsupported.as_ref().unwrap().contains("spec.nodeSelector"));
}

#[test]
fn a_queue_is_at_fault_for_its_spec_but_not_for_its_status() {
    let fault = |part: &str, field: &str| {
        let Object::Queue(queue) = stored(Kind::Queue, json!({part: {field: {"cpu": "-1"}}})) else { panic!() };
        queue.meta.fault
    };
    assert_eq!(fault("spec", "capability").unwrap(), "spec.capability.cpu: expected 0 or more, found -1");
    assert_eq!(fault("status", "allocated"), None);
}

#[test]
fn a_pod_that_would_take_seconds_to_add_up_is_unsupported() {
    let container = |index| json!({"resources": {"limits": {format!("example.com/r{index}"): 1}}});
    let pod = stored_pod(json!({"spec": {"containers": Vec::from_iter((0..300).map(container))}}));
    assert!(pod.facts.unsupported.as_ref().unwrap().contains("the limit"));
}
