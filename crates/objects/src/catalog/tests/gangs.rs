//! The PodGroups of Kubernetes and of coscheduling.

use berth_engine::model::{Exemption, GroupFault};

use super::*;

const NAMES_NATIVE: &str = "schedulingGroup: {podGroupName: g}";
const NAMES_COSCHEDULING: &str = "labels: {scheduling.x-k8s.io/pod-group: g}";

fn native(spec: &str, rest: &str) -> Object {
    let spec = format!("spec: {{schedulingPolicy: {{gang: {{minCount: 3}}}}, {spec}}}, {rest}");
    object(Kind::NativePodGroup, "g", "", &spec)
}

fn coscheduling() -> Object {
    object(Kind::CoschedulingPodGroup, "g", "", "spec: {minMember: 4, minResources: {cpu: '2'}}")
}

fn native_group(spec: &str, rest: &str) -> Group {
    let class = object(Kind::PriorityClass, "meek", "", "value: 7, preemptionPolicy: Never");
    World::with([class, native(spec, rest), pod("a", 0, "", NAMES_NATIVE)]).group_of("a").clone()
}

#[test]
fn pod_groups_of_one_name_in_three_apis_are_three_groups() {
    let mut world = World::with([
        object(Kind::PodGroup, "g", "", "spec: {minMember: 2}"),
        native("", ""),
        coscheduling(),
        pod("volcano", 0, "annotations: {scheduling.k8s.io/group-name: g}", ""),
        pod("native", 0, "", NAMES_NATIVE),
        pod("coscheduling", 0, NAMES_COSCHEDULING, ""),
    ]);
    assert_eq!(["volcano", "native", "coscheduling"].map(|pod| world.group_of(pod).min_pods), [2, 3, 4]);
    assert_eq!(world.group_of("coscheduling").min_resources.get("cpu"), Some(2000));
    world.remove(Kind::NativePodGroup, "g");
    assert!(world.group(GroupKind::NativePodGroup, "default/g").is_none());
    assert_eq!(["volcano", "coscheduling"].map(|pod| world.group_of(pod).min_pods), [2, 4]);
}

#[test]
fn a_group_that_volcanos_controller_names_does_not_displace_the_users() {
    let naming = |group: &str| format!("{NAMES_COSCHEDULING}, annotations: {{scheduling.k8s.io/group-name: {group}}}");
    let world = World::with([
        coscheduling(),
        object(Kind::PodGroup, "chosen", "", ""),
        pod("a", 0, &naming("podgroup-a"), ""),
        pod("b", 0, &naming("chosen"), ""),
    ]);
    assert_eq!(world.group_of("a").key.kind, GroupKind::CoschedulingPodGroup);
    assert_eq!(world.group_of("b").key.kind, GroupKind::PodGroup);
}

#[test]
fn a_gang_with_no_pod_of_berths_is_not_berths() {
    let theirs = pod("theirs", 0, NAMES_COSCHEDULING, "schedulerName: other");
    assert!(World::with([native("", ""), coscheduling(), theirs]).mirror.groups.is_empty());
}

#[test]
fn a_gang_is_in_the_queue_that_its_pods_name_even_once_it_is_deleted() {
    let in_team = format!("{NAMES_COSCHEDULING}, annotations: {{scheduling.volcano.sh/queue-name: team}}");
    let mut world = World::with([coscheduling(), pod("plain", 0, NAMES_COSCHEDULING, "nodeName: n1")]);
    world.apply(pod("named", 1, &in_team, ""));
    assert_eq!(world.group_of("plain").queue, "team");
    world.remove(Kind::Pod, "named");
    assert_eq!(world.group_of("plain").queue, "default");

    world.apply(pod("named", 1, &in_team, ""));
    world.remove(Kind::CoschedulingPodGroup, "g");
    assert_eq!(world.implied("plain").1, "team");
    assert_eq!(world.member("plain").exemption, Some(Exemption::GroupMissing));
}

#[test]
fn under_yunikorn_a_gang_is_in_its_applications_queue() {
    let member = pod("a", 0, "labels: {queue: root.a}", NAMES_NATIVE);
    let world = World::with([yunikorn("{name: a}", ""), native("", ""), member]);
    let group = world.group_of("a");
    assert_eq!((group.queue.as_str(), group.min_pods), ("root.a", 3));
}

#[test]
fn both_versions_of_the_disruption_mode_are_read() {
    for (mode, is_whole) in [("Pod", false), ("PodGroup", true), ("{single: {}}", false), ("{all: {}}", true)] {
        assert_eq!(native_group(&format!("disruptionMode: {mode}"), "").evicted_whole, is_whole, "{mode}");
    }
}

#[test]
fn a_native_gang_has_its_own_priority_only_if_it_states_one() {
    for (spec, expected) in [
        ("", (None, false)),
        ("priorityClassName: meek", (Some(7), true)),
        ("priority: 9, preemptionPolicy: Never", (Some(9), true)),
    ] {
        let group = native_group(spec, "");
        assert_eq!((group.priority, group.never_preempts), expected, "{spec}");
    }
}

#[test]
fn a_native_gang_has_started_if_the_condition_of_either_version_says_so() {
    for (name, status, started) in [
        ("PodGroupScheduled", "True", true),
        ("PodGroupInitiallyScheduled", "True", true),
        ("PodGroupInitiallyScheduled", "False", false),
        ("DisruptionTarget", "True", false),
    ] {
        let status = format!("status: {{conditions: [{{type: {name}, status: '{status}'}}]}}");
        assert_eq!(native_group("", &status).started, started, "{status}");
    }
}

#[test]
fn a_coscheduling_gang_has_started_only_if_it_was_found_running() {
    let bound = || pod("a", 0, NAMES_COSCHEDULING, "nodeName: n1");
    assert!(World::with([coscheduling(), bound()]).group_of("a").started);
    let mut world = World::with([coscheduling(), pod("a", 0, NAMES_COSCHEDULING, "")]);
    world.apply(bound());
    assert!(!world.group_of("a").started);
}

#[test]
fn a_native_gang_that_cannot_be_read_in_full_waits() {
    for (spec, field) in [
        ("schedulingPolicy: {}", "schedulingPolicy"),
        ("schedulingPolicy: {gang: {minCount: 0}}", "minCount"),
        ("schedulingPolicy: {basic: {}}, parentCompositePodGroupName: all", "parentCompositePodGroupName"),
        ("schedulingPolicy: {basic: {}}, disruptionMode: {some: {}}", "disruptionMode"),
        ("schedulingPolicy: {basic: {}}, schedulingConstraints: {topology: [key: a, key: b]}", "topology"),
    ] {
        let stored = yaml(&format!("{{metadata: {{name: g, namespace: default}}, spec: {{{spec}}}}}"));
        let decoded = crate::decode(Kind::NativePodGroup, stored.to_string().as_bytes()).unwrap();
        let world = World::with([decoded.object, pod("a", 0, "", NAMES_NATIVE)]);
        let Some(GroupFault::Unsupported(why)) = &world.group_of("a").fault else { panic!("{spec}") };
        assert!(why.contains(field), "{why}");
    }
}
