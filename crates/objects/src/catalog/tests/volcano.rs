use std::time::Duration;

use berth_engine::model::{Blocked, Exemption, Resources};

use super::*;

const IN_GROUP: &str = "annotations: {scheduling.k8s.io/group-name: g}";
const OWNED: &str = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u1, controller: true}]";

fn queue(name: &str, metadata: &str, spec: &str) -> Object {
    object(Kind::Queue, name, metadata, &format!("spec: {{{spec}}}"))
}

fn pod_group(metadata: &str, rest: &str) -> Object {
    object(Kind::PodGroup, "g", metadata, rest)
}

fn the_group(world: &World) -> Option<&Group> {
    world.group(GroupKind::PodGroup, "default/g")
}

#[test]
fn root_and_default_outlive_their_objects() {
    let mut world = World::with([queue("default", "", "weight: 3"), queue("a", "", "")]);
    assert_eq!((world.queue_names(), world.mirror.queues["default"].weight), (vec!["a", "default", "root"], 3));
    ["a", "default", "root"].into_iter().for_each(|name| world.remove(Kind::Queue, name));
    assert_eq!((world.queue_names(), world.mirror.queues["default"].weight), (vec!["default", "root"], 1));
}

#[test]
fn a_queues_amounts_and_parent_count_only_under_a_plugin_that_reads_them() {
    let spec = "parent: p, capability: {cpu: '0', memory: 1Ki, pods: '5', nvidia.com/gpu: '0'}, deserved: {cpu: '1'}";
    let mut world = World::with([queue("a", "", spec), volcano("")]);
    assert_eq!(
        (world.mirror.queues["a"].parent.as_str(), &world.mirror.queues["a"].limit),
        ("root", &Resources::default())
    );
    let warnings = world.warnings();
    assert!(["`capability` and", "`parent` is", "`deserved` is"].iter().all(|it| warnings.contains(it)), "{warnings}");

    world.apply(volcano("{name: capacity, enableHierarchy: true}"));
    let model::Queue { parent, limit, deserved, .. } = &world.mirror.queues["a"];
    assert_eq!(format!("{parent}; {limit}; {deserved}"), "p; memory 1Ki, nvidia.com/gpu 0; cpu 1");
}

#[test]
fn hierarchical_drf_builds_inner_queues_from_annotations() {
    let at = |path, weights| {
        format!("annotations: {{volcano.sh/hierarchy: {path}, volcano.sh/hierarchy-weights: {weights}}}")
    };
    let queues = [queue("dev", &at("root/eng/dev", "1/2/3"), ""), queue("eng", &at("eng/prod", "2/8"), "")];
    let mut world = World::with(queues.into_iter().chain([volcano("{name: drf, enableHierarchy: true}")]));
    let tree: Vec<_> =
        world.mirror.queues.values().map(|it| format!("{} < {} x{}", it.name, it.parent, it.weight)).collect();
    let wanted =
        ["default < root x1", "dev < root/eng x3", "eng < root/eng x8", "root < root x1", "root/eng < root x2"];
    assert_eq!(tree, wanted);
    ["dev", "eng"].into_iter().for_each(|name| world.remove(Kind::Queue, name));
    assert_eq!(world.queue_names(), ["default", "root"]);
}

#[test]
fn node_group_rules_are_inherited_from_the_nearest_ancestor() {
    let lists = |required, preferred| {
        format!(
            "{{requiredDuringSchedulingIgnoredDuringExecution: [{required}], preferredDuringSchedulingIgnoredDuringExecution: [{preferred}]}}"
        )
    };
    let affinity = format!(
        "affinity: {{nodeGroupAffinity: {}, nodeGroupAntiAffinity: {}}}",
        lists("a, x", "a, b"),
        lists("x", "c")
    );
    let plugin = "{name: nodegroup, enableHierarchy: true, arguments: {strict: false, enablePreferredOrder: true}}";
    let mut world = World::with([volcano(plugin), queue("child", "", "parent: p")]);
    let rules = |world: &World| world.mirror.queues["child"].node_groups.clone().unwrap();
    assert!(rules(&world).ungrouped && rules(&world).open.is_empty());
    world.apply(queue("p", "", &affinity));
    assert_eq!(rules(&world).open, [("a".into(), 150_000), ("b".into(), 25_000), ("c".into(), -1_000)]);
    assert!(!rules(&world).ungrouped);
}

#[test]
fn a_pod_group_takes_its_terms_from_its_spec_status_and_class() {
    let resources = "{requests.cpu: '2', limits.cpu: '9', pods: '3', count/pods: '3', requests.nvidia.com/gpu: '1'}";
    let spec =
        format!("spec: {{minMember: 3, minTaskMember: {{w: 2}}, priorityClassName: high, minResources: {resources}}}");
    let status = "status: {phase: Pending, conditions: [{type: Scheduled, status: 'True'}]}";
    let group = pod_group("annotations: {sla-waiting-time: 5m}", &format!("{spec}, {status}"));
    let mut world = World::with([group, volcano("{name: sla, arguments: {sla-waiting-time: 1h}}")]);
    world.apply(object(Kind::PriorityClass, "high", "", "value: 50"));
    let group = the_group(&world).unwrap();
    assert_eq!(group.min_resources.to_string(), "cpu 2, nvidia.com/gpu 1");
    assert_eq!((group.queue.as_str(), group.min_pods, &group.min_roles), ("default", 3, &vec![("w".into(), 2)]));
    assert_eq!((group.priority, group.admitted, group.started), (Some(50), false, true));
    assert_eq!(group.sla_wait, Some(Duration::from_mins(5)));
}

#[test]
fn a_pod_group_is_berths_by_its_pods_or_else_by_its_job() {
    let of_job = |scheduler| pod_group(&format!("annotations: {{berth/scheduler-name: {scheduler}}}"), "");
    let (mut world, _) = World::new(Schedulers::Named(vec!["berth".into()]), []);
    let mut is_owned_after = |object| {
        world.apply(object);
        assert_eq!(the_group(&world).is_some(), world.owns_status(&Key::new("default", "g")));
        the_group(&world).is_some()
    };
    assert!(!is_owned_after(pod_group("", "")));
    assert!(!is_owned_after(of_job("volcano")));
    assert!(is_owned_after(of_job("berth")));
    assert!(!is_owned_after(pod("theirs", 0, IN_GROUP, "schedulerName: volcano")));
    assert!(is_owned_after(pod("ours", 0, IN_GROUP, "")));
}

#[test]
fn with_no_scheduler_name_every_pending_pod_is_berths() {
    let pods = [
        pod("pending", 0, "", "schedulerName: other"),
        pod("foreign", 0, "", "schedulerName: other, nodeName: n1"),
        pod("own", 0, "", "schedulerName: yunikorn, nodeName: n1"),
    ];
    let (world, _) = World::new(Schedulers::Unnamed, pods);
    assert_eq!(["pending", "foreign", "own"].map(|name| world.pod(name).member.is_some()), [true, false, true]);
}

#[test]
fn a_late_owner_or_service_reaches_its_own_pods_alone() {
    let web = pod("web-1", 0, &format!("labels: {{app: web, tier: a}}, {OWNED}"), "");
    let mut world = World::with([web, pod("other", 0, "labels: {tier: a}", "")]);
    assert_eq!(world.implied("web-1"), (Some("default/web (ReplicaSet u1)"), "default", 1));
    assert_eq!((world.implied("other"), world.pods_emitted), ((None, "default", 1), 2));
    let siblings = |world: &World| world.pod("web-1").constraints.siblings.as_ref().map_or(0, |it| it.0.len());

    let minimum = "annotations: {scheduling.volcano.sh/group-min-member: '4'}";
    let owner = || object(Kind::ReplicaSet, "web", minimum, "spec: {selector: {matchLabels: {app: web}}}");
    world.apply(owner());
    world.apply(owner());
    assert_eq!((world.implied("web-1").2, siblings(&world), world.pods_emitted), (4, 1, 3));
    assert_eq!(world.implied("web-1").0, Some("default/web (ReplicaSet u1, minimum 4)"));
    world.apply(object(Kind::Service, "s", "", "spec: {selector: {app: web, tier: a}}"));
    assert_eq!((siblings(&world), world.pods_emitted), (2, 4));
    world.remove(Kind::Service, "s");
    world.remove(Kind::ReplicaSet, "web");
    assert_eq!((world.implied("web-1").2, siblings(&world)), (1, 0));
}

#[test]
fn a_namespaces_queue_replaces_only_the_default_one() {
    let named = |queue| format!("annotations: {{scheduling.volcano.sh/queue-name: {queue}}}");
    let mut world = World::with([pod("plain", 0, "", ""), pod("named", 0, &named("a"), ""), pod_group("", "")]);
    world.apply(object(Kind::Namespace, "default", &named("team"), ""));
    assert_eq!([world.implied("plain").1, world.implied("named").1], ["team", "a"]);
    assert_eq!(the_group(&world).unwrap().queue, "team");
}

#[test]
fn a_pods_marks_make_its_membership() {
    let task = "scheduling.k8s.io/group-name: g, volcano.sh/task-spec: worker, volcano.sh/task-priority: '7'";
    let opt_out = "annotations: {yunikorn.apache.org/allow-preemption: 'false'}";
    let world = World::with([
        object(Kind::PriorityClass, "kept", opt_out, "value: 9, preemptionPolicy: Never"),
        pod("job-worker-12", 0, &format!("labels: {{volcano.sh/task-spec: x}}, annotations: {{{task}}}"), ""),
        pod("climber-3", 0, "annotations: {volcano.sh/task-priority: '99'}", "priority: 1"),
        pod("driver", 0, "labels: {spark-role: driver, volcano.sh/preemptable: 'false'}", "priorityClassName: kept"),
        pod("dns", 0, "namespace: kube-system", "schedulingGates: [{name: a}, {name: b}]"),
        pod("numa", 0, "annotations: {volcano.sh/numa-topology-policy: restricted}", ""),
    ]);
    let worker = world.member("job-worker-12");
    assert_eq!((worker.role.as_str(), worker.priority, worker.index, worker.exemption), ("worker", 7, 12, None));
    assert_eq!((world.member("climber-3").priority, world.member("climber-3").index), (1, 0));
    let driver = world.member("driver");
    assert!(driver.originator && driver.opted_out && driver.never_preempts);
    assert_eq!((driver.priority, driver.exemption), (9, Some(Exemption::NotPreemptable)));
    let dns = world.member("dns");
    assert_eq!((dns.exemption, &dns.blocked), (Some(Exemption::Critical), &Some(Blocked::Gated("a, b".into()))));
    assert!(matches!(world.member("numa").blocked, Some(Blocked::Unsupported(_))));
}

#[test]
fn a_pods_own_strategy_counts_under_its_plugin() {
    let own = r#"volcano.sh/resource-strategy-scoring-type: MostAllocated, volcano.sh/resource-strategy-weight: '{"cpu": 2}'"#;
    let mut world = World::with([pod("p", 0, &format!("annotations: {{{own}}}"), "")]);
    assert_eq!(world.pod("p").constraints.strategy, None);
    world.apply(volcano("name: resource-strategy-fit"));
    let row = model::ResourceStrategy { resource: "cpu".into(), pack: true, weight: 2 };
    assert_eq!(world.pod("p").constraints.strategy, Some(vec![row]));
}
