//! Claims, volumes and their limits.

use super::world::*;
use crate::model::*;
use crate::report::Binding;

fn cluster(changes: impl IntoIterator<Item = StorageChange>) -> World {
    let mut world = World::new(Policy::default());
    let zoned = |(name, zone)| Node {
        labels: Labels::from_iter([(HOSTNAME_LABEL, name), (ZONE_LABEL, zone)]),
        ..node(name, 8)
    };
    world.nodes([("n1", "a"), ("n2", "b")].map(zoned));
    changes.into_iter().for_each(|change| world.apply(Change::Storage(Box::new(change))));
    world
}

fn class(provisioner: Option<&str>) -> StorageChange {
    StorageChange::Class(
        "fast".into(),
        Some(StorageClass { provisioner: provisioner.map(Name::from), waits_for_pod: true, allowed_topologies: None }),
    )
}

fn claim(name: &str, claim: Pvc) -> StorageChange {
    StorageChange::Pvc(key(name), Some(Pvc { class: "fast".into(), bytes: 10, ..claim }))
}

fn on_host(host: &str) -> LabelSelector {
    LabelSelector::of(&Labels::from_iter([(HOSTNAME_LABEL, host)]))
}

fn local(name: &str, host: &str, bytes: i64) -> StorageChange {
    let affinity = Some(NodeSelector(vec![NodeTerm { labels: on_host(host), name: Vec::new() }]));
    StorageChange::Volume(
        name.into(),
        Some(Volume { class: "fast".into(), bytes, affinity, available: true, ..Volume::default() }),
    )
}

fn using(name: &str, claim: &str) -> Pod {
    Pod { constraints: Shared::new(Constraints { pvcs: vec![key(claim)], ..Constraints::default() }), ..pod(name, 1) }
}

/// `pod node volume`, for each binding.
fn bindings(world: &mut World) -> Vec<String> {
    let describe = |Binding { pod, node, volumes, .. }| {
        let steps = volumes.iter().map(|step| format!(" {}", step.volume.as_deref().unwrap_or("new")));
        format!("{} {node}{}", pod.name(), steps.collect::<String>())
    };
    world.engine.decide(world.now).plans.into_iter().flat_map(|plan| plan.binds).map(describe).collect()
}

#[test]
fn each_claim_gets_the_smallest_volume_that_suits_and_no_volume_goes_to_two() {
    let claims = ["x", "y", "z"].map(|name| claim(name, Pvc::default()));
    let mut world = cluster(
        [class(None), local("tiny", "n1", 5), local("big", "n2", 99), local("fit", "n2", 10)].into_iter().chain(claims),
    );
    world.pods([using("a", "x"), using("b", "y"), using("c", "z")]);
    assert_eq!(bindings(&mut world), ["a n2 fit", "b n2 big"]);
    assert_eq!(
        world.why("c"),
        "NoNodeFits: 0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind."
    );
    world.remove("a");
    assert_eq!(bindings(&mut world), ["c n2 fit"]);
}

#[test]
fn a_gang_that_lacks_a_volume_holds_none() {
    let mut world = cluster(
        [class(None), local("only", "n1", 10)]
            .into_iter()
            .chain(["x", "y", "z"].map(|name| claim(name, Pvc::default()))),
    );
    world.group(gang("g", 2));
    world.pods([
        using("g-0", "x").in_group(&group_key("g")),
        using("g-1", "y").in_group(&group_key("g")),
        using("lone", "z"),
    ]);
    assert_eq!(bindings(&mut world), ["lone n1 only"]);
}

#[test]
fn a_volume_is_provisioned_where_there_is_capacity_and_pods_that_share_it_follow() {
    let capacity = StorageCapacity { class: "fast".into(), nodes: Some(on_host("n2")), largest: 10, total: None };
    let reports = [
        StorageChange::Driver("csi".into(), Some(CsiDriver { reports_capacity: true, must_be_installed: false })),
        StorageChange::Capacity(key("n2"), Some(capacity)),
    ];
    let mut world = cluster([class(Some("csi")), claim("x", Pvc::default())].into_iter().chain(reports));
    world.pods([using("a", "x"), using("b", "x")]);
    assert_eq!(bindings(&mut world), ["a n2 new", "b n2 new"]);
}

#[test]
fn a_bound_volume_keeps_its_pod_in_its_zone_and_within_the_attach_limit() {
    let volume =
        Volume { labels: Labels::from_iter([(ZONE_LABEL, "b__c")]), driver: Some("csi".into()), ..Volume::default() };
    let bound = |name: &str| {
        [
            StorageChange::Volume(name.into(), Some(volume.clone())),
            claim(name, Pvc { volume: Some(name.into()), ..Pvc::default() }),
        ]
    };
    let mut world = cluster(
        ["x", "y"]
            .into_iter()
            .flat_map(bound)
            .chain([StorageChange::NodeDrivers("n2".into(), vec![("csi".into(), Some(1))])]),
    );
    world.pods([using("a", "x"), using("b", "x"), using("c", "y")]);
    assert_eq!(bindings(&mut world), ["a n2", "b n2"]);
    assert!(world.why("c").ends_with("1 node(s) exceed max volume count, 1 node(s) had no available volume zone."));
}

#[test]
fn a_read_write_once_pod_claim_has_one_user_whom_a_higher_priority_may_evict() {
    let modes = AccessModes { read_write_once_pod: true, ..AccessModes::default() };
    let mut world =
        cluster([local("disk", "n1", 10), claim("x", Pvc { volume: Some("disk".into()), modes, ..Pvc::default() })]);
    world.apply(Change::Policy(Box::new(Policy {
        eviction: EvictionPolicy { priority: true, ..EvictionPolicy::default() },
        ..Policy::default()
    })));
    world.pods([using("a", "x"), using("b", "x")]);
    world.run();
    assert_eq!((world.node_of("a"), world.node_of("b")), (Some("n1"), None));
    world.pods([using("urgent", "x").priority(9)]);
    assert_eq!(world.run().into_iter().map(|eviction| eviction.pod).collect::<Vec<_>>(), [key("a")]);
}

#[test]
fn a_pod_waits_for_a_claim_that_is_missing_or_binds_by_itself() {
    let mut world = cluster([claim("immediate", Pvc::default())]);
    world.pods([using("a", "absent"), using("b", "immediate")]);
    world.run();
    assert_eq!(world.why("a"), "NoNodeFits: 0/2 nodes are available: persistentvolumeclaim \"absent\" not found.");
    assert_eq!(
        world.why("b"),
        "NoNodeFits: 0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    );
}
