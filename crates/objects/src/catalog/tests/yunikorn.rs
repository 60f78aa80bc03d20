use berth_engine::model::{GroupFault, QueueOrder};

use super::*;
use crate::catalog::QueueState;
use crate::config::{Config, Dialect};

const BY_NAMESPACE: &str = "{name: tag, value: namespace, create: true}";
const TASK_GROUPS: &str =
    r#"yunikorn.apache.org/task-groups: '[{"name": "w", "minMember": 2, "minResource": {"cpu": "1"}}]'"#;

fn of(application: &str, queue: &str) -> String {
    format!("labels: {{applicationId: {application}, queue: {queue}}}")
}

fn application<'a>(world: &'a World, id: &str) -> &'a Group {
    world.group(GroupKind::Application, id).unwrap()
}

fn rejection<'a>(world: &'a World, id: &str) -> &'a str {
    match &application(world, id).fault {
        Some(GroupFault::Rejected(why)) => why,
        _ => "",
    }
}

#[test]
fn the_oldest_pod_founds_an_application_and_its_role_is_not_handed_on() {
    let pods = [pod("a-later", 9, &of("app", "b"), ""), pod("first", 1, &of("app", "a"), "")];
    let mut world = World::with(pods.into_iter().chain([yunikorn("{name: a}, {name: b}", "")]));
    assert_eq!(application(&world, "app").queue, "root.a");
    assert!(world.member("first").originator && !world.member("a-later").originator);

    world.apply(finished(pod("first", 1, &of("app", "a"), "")));
    world.apply(pod("a-later", 9, &of("app", "b"), "nodeName: n1"));
    assert!(!world.member("a-later").originator);
    assert_eq!(application(&world, "app").queue, "root.a");

    world.remove(Kind::Pod, "a-later");
    world.apply(pod("rerun", 20, &of("app", "b"), ""));
    assert!(world.member("rerun").originator);
    assert_eq!(application(&world, "app").queue, "root.b");
}

#[test]
fn of_two_pods_of_one_second_the_first_by_name_is_the_originator() {
    let mut world = World::with([yunikorn("", BY_NAMESPACE), pod("b", 1, "", "")]);
    world.apply(pod("a", 1, "", ""));
    assert!(world.member("a").originator && !world.member("b").originator);
}

#[test]
fn an_application_id_comes_from_the_first_source_that_has_one() {
    let cases = [
        ("labels: {applicationId: b}, annotations: {yunikorn.apache.org/app-id: a}", "a"),
        ("labels: {applicationId: '', spark-app-selector: s}", "s"),
        ("labels: {applicationId: x-uniqueautogen}", "x-p"),
        ("", "yunikorn-default-autogen"),
    ];
    for (metadata, id) in cases {
        let world = World::with([yunikorn("", BY_NAMESPACE), pod("p", 0, metadata, "")]);
        assert_eq!(world.catalog.application_of(&Key::new("default", "p")).unwrap().id, id);
    }
    let unique = config_map("yunikorn-configs", json!({"admissionController.filtering.generateUniqueAppId": "true"}));
    assert!(World::with([unique, pod("p", 0, "", "")]).catalog.application("default-p").is_some());
}

#[test]
fn a_dynamic_queue_follows_its_namespace_and_goes_with_its_last_application() {
    let rule = "{name: tag, value: namespace, create: true, parent: {name: user, create: true}}";
    let mut world = World::with([yunikorn("", rule), pod("p", 0, "", "")]);
    assert_eq!(world.queue_names(), ["root", "root.nobody", "root.nobody.default"]);
    let limit = |world: &World| world.mirror.queues["root.nobody.default"].limit.to_string();
    let quota = |json| {
        object(
            Kind::Namespace,
            "default",
            &format!("annotations: {{yunikorn.apache.org/namespace.quota: '{json}'}}"),
            "",
        )
    };

    world.apply(quota(r#"{"cpu": "1.5"}"#));
    assert_eq!(limit(&world), "cpu 1500m");
    world.apply(quota(r#"{"cpu": 2}"#));
    assert!(limit(&world).is_empty() && world.warnings().contains("quantities in quotes"));
    world.remove(Kind::Pod, "p");
    assert_eq!(world.queue_names(), ["root"]);
}

#[test]
fn a_removed_queue_drains_and_its_applications_stay() {
    let mut world = World::with([yunikorn("{name: a}, {name: idle}", ""), pod("old", 0, &of("old", "a"), "")]);
    world.apply(yunikorn("{name: b}", "{name: provided}"));
    world.apply(pod("new", 1, &of("new", "a"), ""));
    assert_eq!(world.queue_names(), ["root", "root.a", "root.b"]);
    assert_eq!(
        (world.catalog.queue_state("root.a"), world.mirror.queues["root.a"].closed),
        (Some(QueueState::Draining), false)
    );
    assert!(rejection(&world, "new").contains("draining"));

    world.apply(yunikorn("{name: b}", "{name: fixed, value: b}"));
    assert_eq!([&application(&world, "old").queue, &application(&world, "new").queue], ["root.a", "root.b"]);
    world.remove(Kind::Pod, "old");
    assert_eq!(world.queue_names(), ["root", "root.b"]);
}

#[test]
fn a_rejected_application_is_placed_again_when_its_first_pod_goes() {
    let pods = [pod("wrong", 0, &of("app", "z"), ""), pod("right", 1, &of("app", "a"), "")];
    let mut world = World::with(pods.into_iter().chain([yunikorn("{name: a}", "")]));
    assert_eq!(rejection(&world, "app"), "application app is rejected: queue root.z does not exist");
    world.remove(Kind::Pod, "wrong");
    assert_eq!((rejection(&world, "app"), application(&world, "app").queue.as_str()), ("", "root.a"));
}

#[test]
fn running_work_that_no_rule_takes_goes_to_the_recovery_queue_until_one_does() {
    let mut world = World::with([yunikorn("", ""), pod("p", 0, &of("app", "a"), "nodeName: n1")]);
    assert_eq!(application(&world, "app").queue, "root.@recovery@");
    world.apply(yunikorn("{name: a}", ""));
    assert_eq!(world.queue_names(), ["root", "root.a"]);
}

#[test]
fn running_work_goes_to_the_recovery_queue_only_if_the_fallback_would_not_have_taken_it() {
    for (queues, named, expected) in [
        ("{name: default}", "missing", "root.default"),
        ("{name: default, parent: true}", "missing", "root.@recovery@"),
        ("{name: default}", "root..invalid", "root.@recovery@"),
    ] {
        let world = World::with([yunikorn(queues, ""), pod("p", 0, &of("app", named), "nodeName: n1")]);
        assert_eq!(application(&world, "app").queue, expected, "{queues}, {named}");
    }
}

#[test]
fn a_bad_or_deleted_configuration_leaves_the_old_one_in_force() {
    let mut world = World::with([yunikorn("{name: a}", "")]);
    assert!(world.try_apply(yunikorn("{name: b}, {name: b}", "")).is_err());
    assert!(world.try_apply(yunikorn("{name: b}", "{name: unknown}")).is_err());
    assert!(world.catalog.config_fault(Dialect::YuniKorn).is_some());
    world.remove_key(Kind::ConfigMap, &Key::new("system", "yunikorn-configs"));
    assert_eq!(world.queue_names(), ["root", "root.a"]);
    assert!(world.warnings().contains("stays in force"));
}

#[test]
fn a_configuration_that_is_bad_from_the_start_holds_every_application() {
    let (mut world, outcome) =
        World::new(Schedulers::Unnamed, [yunikorn("{nam: a}", ""), pod("p", 0, &of("app", "a"), "")]);
    assert!(outcome.is_err() && rejection(&world, "app").contains("unknown field `nam`"));
    world.apply(yunikorn("{name: a}", ""));
    assert_eq!((rejection(&world, "app"), application(&world, "app").queue.as_str()), ("", "root.a"));
}

#[test]
fn a_pinned_configuration_beats_the_clusters_and_a_frozen_one_is_kept() {
    let mut world = World::with([config_map("yunikorn-configs", json!({"service.enableConfigHotRefresh": "false"}))]);
    world.apply(yunikorn("{name: a}", ""));
    assert!(world.queue_names() == ["root"] && world.warnings().contains("not reloaded"));

    let mut world = World::with([]);
    let pinned = Config::parse(Dialect::YuniKorn, "f", "partitions: [queues: [name: pinned]]").unwrap();
    world.feed(|catalog, mut sink| catalog.pin(pinned, &mut sink)).unwrap();
    world.apply(yunikorn("{name: a}", ""));
    assert_eq!(world.queue_names(), ["root", "root.pinned"]);
}

#[test]
fn with_both_dialects_queues_are_yunikorns_and_scores_volcanos() {
    let world = World::with([yunikorn("", ""), volcano("name: binpack, name: proportion")]);
    let Policy { scores, queue_order, admission, .. } = &world.mirror.policy;
    assert!(scores.binpack.is_some() && scores.node_sort.is_none());
    assert_eq!((*queue_order, admission, world.queue_names()), (QueueOrder::Guarantee, &None, vec!["root"]));
}

#[test]
fn a_pod_group_keeps_its_minimum_in_the_queue_of_its_first_pod() {
    let config = yunikorn("{name: a, limits: [{users: [ann], maxapplications: 1}]}", "");
    let mut world = World::with([config, object(Kind::PodGroup, "g", "", "spec: {minMember: 2}")]);
    assert!(world.group(GroupKind::PodGroup, "default/g").unwrap().admitted);
    let annotations =
        r#"annotations: {scheduling.k8s.io/group-name: g, yunikorn.apache.org/user.info: '{"user": "ann"}'}"#;
    world.apply(pod("p", 0, &format!("{}, {annotations}", of("app", "a")), ""));
    let group = world.group(GroupKind::PodGroup, "default/g").unwrap();
    assert_eq!((group.min_pods, group.queue.as_str(), group.application.as_deref()), (2, "root.a", Some("app")));
    assert_eq!(group.quotas[0].holder, "user ann");
}

#[test]
fn placeholders_are_a_gang_until_they_start_and_are_dropped_when_over() {
    let driver = |stage: &str, spec| {
        pod("driver", 0, &format!("{}, annotations: {{{TASK_GROUPS}, {stage}}}", of("app", "a")), spec)
    };
    let marks = "internal.yunikorn.apache.org/placeholder: 'true', yunikorn.apache.org/task-group-name: w";
    for config in [yunikorn("{name: a}", ""), volcano("")] {
        let mut world = World::with([config, driver("", "")]);
        let state = |world: &World| {
            let placeholders = world.group(GroupKind::Placeholders, "app").map(|it| (it.min_pods, it.fault.is_some()));
            (
                placeholders,
                application(world, "app").placeholders.is_some(),
                world.catalog.application("app").unwrap().reserving,
            )
        };
        assert_eq!(state(&world), (Some((2, false)), true, true));

        world.apply(pod("a-tg", 0, &format!("{}, annotations: {{{TASK_GROUPS}, {marks}}}", of("app", "a")), ""));
        let Member { group: Membership::Declared(group), role, originator: false, .. } = world.member("a-tg") else {
            panic!()
        };
        assert_eq!((group.kind, role.as_str()), (GroupKind::Placeholders, "w"));

        world.apply(driver("", "nodeName: n1"));
        assert_eq!(state(&world), (Some((0, false)), true, false));
        world.apply(driver("berth/reservation-ended: 'true'", "nodeName: n1"));
        assert_eq!(state(&world), (Some((0, true)), false, false));
        world.remove(Kind::Pod, "a-tg");
        assert_eq!(state(&world), (None, false, false));
    }
}

#[test]
fn task_groups_are_rejected_by_a_fair_or_too_small_queue_until_that_changes() {
    let driver = pod("driver", 0, &format!("{}, annotations: {{{TASK_GROUPS}}}", of("app", "a")), "");
    let mut world = World::with([driver, yunikorn("{name: a, properties: {application.sort.policy: fair}}", "")]);
    assert!(rejection(&world, "app").contains("sorts `fair`"));
    world.apply(yunikorn("{name: a, resources: {max: {vcore: 1}}}", ""));
    assert!(rejection(&world, "app").ends_with("queue root.a: cpu 2 wanted > limit 1"));
    assert!(!world.catalog.application("app").unwrap().reserving);
    world.apply(yunikorn("{name: a, resources: {max: {vcore: 2}}}", ""));
    assert!(rejection(&world, "app").is_empty() && world.catalog.application("app").unwrap().reserving);
}
