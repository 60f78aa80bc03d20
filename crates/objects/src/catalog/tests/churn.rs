//! Random objects come, change and go.

use fastrand::Rng;

use super::*;

const OWNER: &str = "{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: u, controller: true}";

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn any_pod(random: &mut Rng, namespace: &str) -> Object {
    let (name, app) = (format!("p{}", random.u8(..8)), pick(random, &["a", "b", "c"]));
    let annotations = [
        "",
        "scheduling.k8s.io/group-name: a",
        "scheduling.k8s.io/group-name: b",
        "scheduling.k8s.io/group-name: podgroup-u",
        "internal.yunikorn.apache.org/placeholder: 'true', yunikorn.apache.org/task-group-name: w",
        r#"yunikorn.apache.org/task-groups: '[{"name": "w", "minMember": 2, "minResource": {"cpu": "1"}}]'"#,
    ];
    let owners = ["", OWNER];
    let metadata = format!(
        "{namespace}, labels: {{applicationId: {app}, queue: {}}}, annotations: {{{}}}, ownerReferences: [{}]",
        pick(random, &["a", "b", "root.a.c", "root.d.e"]),
        pick(random, &annotations),
        pick(random, &owners),
    );
    let spec = pick(random, &["", "priorityClassName: a", "schedulerName: other", "nodeName: n1"]);
    let pod = pod(&name, random.u32(..3), &metadata, spec);
    if random.u8(..5) == 0 { finished(pod) } else { pod }
}

fn any_object(random: &mut Rng) -> Object {
    let (name, namespace) = (pick(random, &["a", "b"]), pick(random, &["namespace: a", "namespace: b"]));
    let count = random.u8(1..4);
    match random.u8(..13) {
        0 => object(Kind::PriorityClass, name, "", &format!("value: {count}, globalDefault: {}", random.bool())),
        1 => object(Kind::PodGroup, name, namespace, &format!("spec: {{minMember: {count}, priorityClassName: b}}")),
        2 => object(
            Kind::Service,
            name,
            namespace,
            &format!("spec: {{selector: {{queue: {}}}}}", pick(random, &["a", "b"])),
        ),
        3 => {
            let metadata = format!("{namespace}, annotations: {{scheduling.volcano.sh/group-min-member: '{count}'}}");
            object(Kind::ReplicaSet, name, &metadata, "spec: {selector: {matchLabels: {applicationId: a}}}")
        }
        4 => {
            let marks =
                format!("scheduling.volcano.sh/queue-name: q{count}, yunikorn.apache.org/namespace.maxApps: '{count}'");
            object(Kind::Namespace, name, &format!("annotations: {{{marks}}}"), "")
        }
        5 => {
            let place = format!("volcano.sh/hierarchy: x/y{count}/z, volcano.sh/hierarchy-weights: {count}/1/1");
            object(Kind::Queue, name, &format!("annotations: {{{place}}}"), "spec: {parent: a}")
        }
        6 => object(Kind::PodGroup, "podgroup-u", &format!("{namespace}, ownerReferences: [{OWNER}]"), ""),
        _ => any_pod(random, namespace),
    }
}

fn any_config(random: &mut Rng, with_yunikorn: bool) -> Object {
    if with_yunikorn && random.bool() {
        let children = pick(random, &["", "{name: a}", "{name: a, parent: true}, {name: b}"]);
        return yunikorn(children, pick(random, &["", "{name: provided, create: true}"]));
    }
    let hierarchies = ["{name: drf, enableHierarchy: true}", "{name: capacity, enableHierarchy: true}"];
    volcano(&format!("name: nodeorder, {}", pick(random, &hierarchies)))
}

/// Returns the world, and the objects that are left in it.
fn churn(random: &mut Rng, with_yunikorn: bool, check: impl Fn(&World)) -> (World, Vec<Object>) {
    let (mut world, mut objects) = (World::with([]), BTreeMap::new());
    for _ in 0..80 {
        let object = if random.u8(..10) == 0 { any_config(random, with_yunikorn) } else { any_object(random) };
        let key = (object.kind(), object.key().clone());
        if key.0 != Kind::ConfigMap && random.u8(..4) == 0 {
            world.remove_key(key.0, &key.1);
            objects.remove(&key);
        } else {
            world.apply(object.clone());
            objects.insert(key, object);
        }
        check(&world);
    }
    (world, objects.into_values().collect())
}

#[test]
fn the_order_of_the_first_objects_never_matters() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (_, mut objects) = churn(&mut random, true, |_| {});
        let first = World::with(objects.clone());
        random.shuffle(&mut objects);
        let mut second = World::unstarted(Schedulers::Named(vec!["berth".into(), "volcano".into()]));
        objects.iter().chain(&objects).for_each(|object| second.apply(object.clone()));
        second.start().unwrap();
        assert_eq!(first.mirror, second.mirror, "seed {seed}");
    }
}

#[test]
fn under_volcano_changes_one_by_one_end_where_a_restart_would() {
    // Applications remember their first pod, and a bound pod does not hear of new Services.
    let comparable = |mut mirror: Mirror| {
        mirror.groups.retain(|(kind, _), _| *kind == GroupKind::PodGroup);
        let is_plain =
            |member: &Member| !matches!(&member.group, Membership::Declared(key) if key.kind != GroupKind::PodGroup);
        mirror.pods.retain(|_, pod| pod.node.is_none() && pod.member.as_ref().is_none_or(is_plain));
        mirror
    };
    for seed in 0..40 {
        let (world, objects) = churn(&mut Rng::with_seed(seed), false, |_| {});
        assert_eq!(comparable(world.mirror), comparable(World::with(objects).mirror), "seed {seed}");
    }
}

#[test]
fn what_is_named_exists_and_what_has_gone_is_freed() {
    let is_whole = |world: &World| {
        for member in world.mirror.pods.values().filter_map(|pod| pod.member.as_ref()) {
            if let Membership::Declared(key) = &member.group {
                assert!(key.kind == GroupKind::PodGroup || world.group(key.kind, &key.to_string()).is_some(), "{key}");
            }
        }
        if world.catalog.dialect() == crate::config::Dialect::YuniKorn {
            let queues = &world.mirror.queues;
            assert!(world.mirror.groups.values().all(|group| queues.contains_key(&group.queue)));
            assert!(queues.values().all(|queue| queues.contains_key(&queue.parent)));
        }
    };
    for seed in 0..60 {
        let (mut world, objects) = churn(&mut Rng::with_seed(seed), true, is_whole);
        let (configs, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| it.kind() == Kind::ConfigMap);
        others.iter().for_each(|object| world.remove_key(object.kind(), object.key()));
        assert_eq!(world.mirror, World::with(configs).mirror, "seed {seed}");
        let catalog = &world.catalog;
        assert_eq!((catalog.namespaces.len(), catalog.pod_groups.len(), catalog.applications.len()), (0, 0, 0));
    }
}
