//! PodGroups that Volcano's controller left, that have gone, or that have no pods yet.

use berth_engine::model::Resources;

use super::*;

const OWNED: &str = "ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u1, controller: true}]";
const SPEC: &str = "spec: {minMember: 3, queue: team, minResources: {cpu: '3'}}";

fn leftover() -> Object {
    object(Kind::PodGroup, "podgroup-u1", OWNED, SPEC)
}

fn owner(minimum: u32) -> Object {
    let metadata = format!("annotations: {{scheduling.volcano.sh/group-min-member: '{minimum}'}}");
    object(Kind::StatefulSet, "db", &metadata, "")
}

fn replica(name: &str, second: u32, cpu: u32) -> Object {
    pod(name, second, OWNED, &format!("resources: {{requests: {{cpu: '{cpu}'}}}}"))
}

fn in_group(group: &str, annotations: &str) -> String {
    format!("annotations: {{scheduling.k8s.io/group-name: {group}, {annotations}}}")
}

fn declared_group(world: &World, pod: &str) -> Option<(GroupKind, String)> {
    match &world.member(pod).group {
        Membership::Declared(group) => Some((group.kind, group.to_string())),
        Membership::Implied { .. } => None,
    }
}

fn promise<'a>(world: &'a World, name: &str) -> &'a Resources {
    &world.group(GroupKind::PodGroup, &format!("default/{name}")).unwrap().min_resources
}

#[test]
fn an_owners_pods_share_one_group_whether_or_not_volcanos_pod_group_is_there() {
    let queue = "scheduling.volcano.sh/queue-name: team";
    let old = pod("db-0", 0, &format!("{OWNED}, {}", in_group("podgroup-u1", queue)), "nodeName: n1");
    let new = pod("db-1", 1, &format!("{OWNED}, annotations: {{{queue}}}"), "");
    let mut world = World::with([owner(3), old, new]);
    let controllers = (Some("default/db (StatefulSet u1, queue team, minimum 3)"), "team", 3);
    assert_eq!([world.implied("db-0"), world.implied("db-1")], [controllers; 2]);

    world.apply(leftover());
    for name in ["db-0", "db-1"] {
        assert_eq!(declared_group(&world, name), Some((GroupKind::PodGroup, "default/podgroup-u1".into())));
    }
    world.remove(Kind::PodGroup, "podgroup-u1");
    assert_eq!([world.implied("db-0"), world.implied("db-1")], [controllers; 2]);
}

#[test]
fn only_a_controllers_pod_group_loses_its_promise_when_it_is_empty() {
    let of_job = "ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: podgroup, uid: u2, controller: true}]";
    let disowned = "podgroup-0b5e1c52-7f0e-4a55-9d3b-2f6f1a7c9e10";
    let mut world = World::with([
        leftover(),
        replica("db-0", 0, 1),
        object(Kind::PodGroup, disowned, "", SPEC),
        object(Kind::PodGroup, "podgroup-training", "", SPEC),
        object(Kind::PodGroup, "podgroup-u2", of_job, SPEC),
    ]);
    assert_eq!(promise(&world, "podgroup-u1").to_string(), "cpu 3");
    world.remove(Kind::Pod, "db-0");
    let names = ["podgroup-u1", disowned, "podgroup-training", "podgroup-u2"];
    assert_eq!(names.map(|name| promise(&world, name).is_empty()), [true, true, false, false]);
}

#[test]
fn a_controllers_pod_group_follows_its_owners_minimum() {
    let mut world = World::with([owner(3), leftover(), replica("db-0", 0, 1)]);
    world.apply(owner(2));
    assert_eq!(world.group(GroupKind::PodGroup, "default/podgroup-u1").unwrap().min_pods, 2);
    assert!(promise(&world, "podgroup-u1").is_empty());
}

#[test]
fn a_controllers_pod_group_loses_its_promise_when_its_owners_template_shrinks() {
    let of_larger_pods = object(Kind::PodGroup, "podgroup-u1", OWNED, "spec: {minMember: 2, minResources: {cpu: '8'}}");
    let mut world = World::with([of_larger_pods, replica("db-0", 0, 4)]);
    assert_eq!(promise(&world, "podgroup-u1").to_string(), "cpu 8");
    world.apply(replica("db-1", 1, 1));
    assert!(promise(&world, "podgroup-u1").is_empty());
    world.apply(replica("db-0", 0, 4));
    assert!(promise(&world, "podgroup-u1").is_empty());
}

#[test]
fn a_bound_pod_keeps_the_queue_of_its_deleted_pod_group_and_is_not_evicted() {
    let marks = in_group("g", "scheduling.volcano.sh/queue-name: other");
    let group = || object(Kind::PodGroup, "g", "", SPEC);
    let mut world = World::with([group(), pod("bound", 0, &marks, "nodeName: n1"), pod("waiting", 0, &marks, "")]);
    let in_pod_group = Some((GroupKind::PodGroup, "default/g".into()));
    world.remove(Kind::PodGroup, "g");
    assert_eq!(world.implied("bound").1, "team");
    assert!(world.member("bound").exemption.is_some());
    assert_eq!(declared_group(&world, "waiting"), in_pod_group);

    world.apply(group());
    assert_eq!((declared_group(&world, "bound"), world.member("bound").exemption), (in_pod_group, None));
}

#[test]
fn a_bound_pod_whose_pod_group_was_never_seen_counts_in_the_queue_that_it_names() {
    let world = World::with([
        pod("annotated", 0, &in_group("g", "scheduling.volcano.sh/queue-name: a"), "nodeName: n1"),
        pod("of-job", 0, &in_group("g", "volcano.sh/queue-name: b"), "nodeName: n1"),
        pod("of-ray", 0, &format!("labels: {{volcano.sh/queue-name: c}}, {}", in_group("g", "")), "nodeName: n1"),
        pod("silent", 0, &in_group("g", ""), "nodeName: n1"),
    ]);
    let queues = ["annotated", "of-job", "of-ray", "silent"].map(|name| world.implied(name).1);
    assert_eq!(queues, ["a", "b", "c", "default"]);
}

#[test]
fn under_yunikorn_a_bound_pod_without_its_pod_group_counts_in_its_application() {
    let metadata = format!("labels: {{applicationId: app, queue: root.a}}, {}", in_group("g", ""));
    let world = World::with([yunikorn("{name: a}", ""), pod("bound", 0, &metadata, "nodeName: n1")]);
    assert_eq!(declared_group(&world, "bound"), Some((GroupKind::Application, "app".into())));
    assert_eq!(world.group(GroupKind::Application, "app").unwrap().queue, "root.a");
    assert!(world.member("bound").exemption.is_some());
}

#[test]
fn an_empty_pod_group_is_unattended_unless_berth_admits_it_or_another_scheduler_has_answered() {
    let answered = "status: {phase: Pending, conditions: [{type: Unschedulable, status: 'True'}]}";
    for admits in [false, true] {
        let mut world = World::unstarted(Schedulers::Named(vec!["berth".into()]));
        world.catalog.options.admit_empty_pod_groups = admits;
        world.apply(object(Kind::PodGroup, "new", "", ""));
        world.apply(object(Kind::PodGroup, "answered", "", answered));
        world.apply(object(Kind::PodGroup, "theirs", "", ""));
        world.apply(pod("p", 0, &in_group("theirs", ""), "schedulerName: volcano"));
        world.start().unwrap();
        let keys = ["new", "answered", "theirs"].map(|name| Key::new("default", name));
        assert_eq!(keys.each_ref().map(|key| world.owns_status(key)), [admits, admits, false]);
        assert_eq!(keys.each_ref().map(|key| world.catalog.is_unattended(key)), [!admits, false, false]);
    }
}
