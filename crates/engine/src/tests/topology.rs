//! What a topology does in particular cases.

use std::time::Duration;

use super::domains::*;
use super::world::*;
use crate::model::*;
use crate::report::Wait;

/// A rack for each size, named `a`, `b` and so on, of nodes `a0`, `a1` with one core each. All are in one block.
fn racks(mut world: World, sizes: &[usize]) -> World {
    world.apply(hierarchy());
    for (rack, &size) in ('a'..).map(String::from).zip(sizes) {
        world.nodes((0..size).map(|number| racked_node(&format!("{rack}{number}"), Some("one"), Some(&rack), 1)));
    }
    world
}

fn submit(world: &mut World, group: Group, pods: u32) {
    let name = group.key.key.name().to_owned();
    let member = |rank| pod(&format!("{name}-{rank}"), 1).in_group(&group.key).with(|member| member.rank = rank);
    world.pods((0..pods).map(member));
    world.group(group);
}

fn in_one_rack(name: &str, min_pods: u32) -> Group {
    Group { topology: Some(within(1)), ..gang(name, min_pods) }
}

/// The rack of each rank, or `-`.
fn racks_of(world: &World, name: &str, pods: u32) -> String {
    (0..pods).map(|rank| &world.node_of(&format!("{name}-{rank}")).unwrap_or("-")[..1]).collect()
}

#[test]
fn a_gang_takes_the_roomiest_racks_first_and_ends_in_the_tightest() {
    let mut world = racks(World::new(Policy::default()), &[3, 5, 2, 4]);
    submit(&mut world, Group { topology: Some(within(2)), ..gang("g", 7) }, 7);
    world.run();
    assert_eq!(racks_of(&world, "g", 7), "bbbbbcc");
}

#[test]
fn a_group_that_is_no_gang_starts_where_its_other_pods_can_follow() {
    let mut world = racks(World::new(Policy::default()), &[1, 4, 3]);
    submit(&mut world, in_one_rack("g", 1), 3);
    world.run();
    assert_eq!(racks_of(&world, "g", 3), "ccc");
}

#[test]
fn a_replacement_returns_to_the_rack_of_its_neighbours() {
    let mut world = racks(World::new(Policy::default()), &[3, 3]);
    submit(&mut world, Group { topology: Some(within(2)), ..gang("g", 4) }, 4);
    world.run();
    assert_eq!(racks_of(&world, "g", 4), "aaab");
    world.pods([Pod { uid: "again".into(), node: None, phase: Phase::default(), ..world.pods[&key("g-1")].clone() }]);
    world.restart();
    world.run();
    assert_eq!(racks_of(&world, "g", 4), "aaab");
}

#[test]
fn the_settings_give_a_topology_to_gangs_alone() {
    let default_topology = Some(TopologyRequest::soft(TopologySource::Settings));
    let mut world = racks(World::new(Policy { default_topology, ..Policy::default() }), &[1, 3, 2]);
    submit(&mut world, gang("g", 2), 2);
    world.run();
    world.pods([pod("lone", 1)]);
    world.run();
    assert_eq!((racks_of(&world, "g", 2).as_str(), world.node_of("lone")), ("cc", Some("a0")));
}

#[test]
fn a_gang_with_no_domain_is_told_of_the_nearest_and_who_is_in_the_way() {
    let mut world = racks(World::new(Policy::default()), &[2, 4]);
    world.pods([pod("tenant", 1).on("b2")]);
    submit(&mut world, in_one_rack("g", 4), 4);
    world.run();
    assert_eq!(
        world.why("g-0"),
        "GangDoesNotFit: gang default/g needs one domain of tier 1, and none has room; \
         the nearest is one/b, with room for 3 of the 4 pods that it lacks, and short of cpu 1"
    );
    let Some(Wait::NoDomainFits(no_domain)) = world.engine.why(&key("g-0")) else { panic!() };
    assert_eq!(no_domain.nearest.unwrap().in_the_way, ["default/tenant"]);
    world.remove("tenant");
    world.run();
    assert_eq!(racks_of(&world, "g", 4), "bbbb");
}

#[test]
fn a_tier_that_does_not_exist_is_unsupported_until_it_does() {
    let mut world = World::new(Policy::default());
    world.nodes([racked_node("a0", Some("one"), Some("a"), 1)]);
    submit(&mut world, in_one_rack("g", 1), 1);
    world.run();
    assert_eq!(
        world.why("g-0"),
        "Unsupported: it asks for one domain of tier 1, and no topology of the cluster has that"
    );
    world.apply(hierarchy());
    world.run();
    assert_eq!(world.node_of("g-0"), Some("a0"));
}

#[test]
fn a_node_without_the_label_is_not_used_though_it_is_a_host() {
    let level = |label: &str, tier| Level { label: label.into(), tier, alias: None };
    let domains = Domains::Levels(vec![level("rack", 1), level(HOSTNAME_LABEL, 0)]);
    let mut world = World::new(Policy::default());
    world.apply(Change::Topology(vec![Hierarchy { source: TopologySource::Kueue, name: "fabric".into(), domains }]));
    world.nodes([node("bare", 2), racked_node("a0", None, Some("a"), 1), racked_node("a1", None, Some("a"), 1)]);
    let topology = Some(TopologyRequest::hard(TopologySource::Kueue, Tier::Named("rack".into())));
    submit(&mut world, Group { topology, ..gang("g", 2) }, 2);
    world.run();
    assert_eq!(racks_of(&world, "g", 2), "aa");
}

#[test]
fn a_hold_drains_one_rack() {
    let mut world = racks(World::new(Policy::default()), &[3, 3]);
    world.pods(["a0", "a1", "b1"].map(|node| pod(&format!("on-{node}"), 1).on(node)));
    submit(&mut world, Group { sla_wait: Some(Duration::from_secs(1)), ..in_one_rack("g", 3) }, 3);
    world.run();
    let mut held: Vec<&str> =
        world.engine.nodes().filter(|node| node.reserved_for.is_some()).map(|it| it.node.name.as_str()).collect();
    held.sort_unstable();
    assert_eq!(held, ["b0", "b1", "b2"]);
    world.remove("on-b1");
    world.run();
    assert_eq!(racks_of(&world, "g", 3), "bbb");
}

#[test]
fn a_rack_with_a_node_that_refuses_binds_is_passed_over() {
    let mut world = racks(World::new(Policy::default()), &[2, 3]);
    world.apply(Change::NodeRefused { pod: key("other"), node: "a1".into(), at: world.now });
    submit(&mut world, in_one_rack("g", 2), 2);
    world.run();
    assert_eq!(racks_of(&world, "g", 2), "bb");
}

#[test]
fn a_pod_with_no_topology_keeps_out_of_a_whole_free_rack() {
    let domain_packing = Some(DomainPacking { weight: 10, resources: vec![(CPU.into(), 1)], fading: 0.8 });
    let scores = Scores { domain_packing, ..Policy::default().scores };
    let mut world = racks(World::new(Policy { scores, ..Policy::default() }), &[2, 2]);
    world.pods([pod("first", 1).on("b0"), pod("second", 1)]);
    // Rack b would be full, and the block half full: 10 * 100 * (1 + 0.8 * 0.5) / 1.8.
    let nodes = world.engine.explain(&key("second"), world.now).unwrap().nodes;
    let (_, score) = nodes[3].scores.iter().find(|(name, _)| *name == "network-topology-aware").unwrap();
    assert_eq!(score.round(), 778.0);
    world.run();
    assert_eq!(world.node_of("second"), Some("b1"));
}

#[test]
fn a_soft_gang_evicts_in_one_rack_where_that_loses_no_more() {
    let mut world = racks(preempting(), &[2, 2]);
    // The newest two are in different racks.
    for (age, node) in ["a0", "b0", "a1", "b1"].into_iter().enumerate() {
        world.pods([Pod { created: Time(age as i64), ..pod(&format!("on-{node}"), 1).on(node) }]);
    }
    let topology = Some(TopologyRequest::soft(TopologySource::Volcano));
    submit(&mut world, Group { topology, priority: Some(1), ..gang("g", 2) }, 2);
    let victims: Vec<String> = world.run().iter().map(|eviction| eviction.pod.name()[..4].to_owned()).collect();
    assert_eq!(victims, ["on-b", "on-b"]);
}

#[test]
fn a_master_that_is_unlike_its_workers_is_dealt_with_them() {
    let mut world = racks(World::new(Policy::default()), &[3, 3, 2, 1]);
    submit(&mut world, Group { topology: Some(within(2)), ..gang("g", 6) }, 6);
    let mut amounts = cpu(1);
    amounts.set(MEMORY, 1);
    world.pods([Pod { request: request(amounts), ..world.pods[&key("g-0")].clone() }]);
    world.run();
    assert_eq!(racks_of(&world, "g", 6), "aaabbb");
}

#[test]
fn a_driver_starts_where_its_unlike_workers_can_follow() {
    let mut world = racks(World::new(Policy::default()), &[3]);
    world.nodes([racked_node("b0", Some("one"), Some("b"), 5)]);
    submit(&mut world, in_one_rack("g", 1), 3);
    for worker in ["g-1", "g-2"] {
        world.pods([Pod { request: request(cpu(2)), ..world.pods[&key(worker)].clone() }]);
    }
    world.run();
    assert_eq!(racks_of(&world, "g", 3), "bbb");
}

#[test]
fn the_settings_keep_sub_groups_that_have_their_own_limit_in_one_block() {
    let default_topology = Some(TopologyRequest::soft(TopologySource::Settings));
    let mut world = racks(World::new(Policy { default_topology, ..Policy::default() }), &[1]);
    world.nodes([racked_node("b0", Some("two"), Some("b"), 1), racked_node("c0", Some("two"), Some("c"), 1)]);
    submit(&mut world, gang("g", 2), 2);
    for name in ["g-0", "g-1"] {
        let own = SubGroup { name: name.into(), policy: None, size: 1, may_be_short: false, topology: Some(within(1)) };
        world.pods([world.pods[&key(name)].clone().with(|member| member.sub_groups = vec![own.clone()].into())]);
    }
    world.run();
    assert_eq!(racks_of(&world, "g", 2), "bc");
}

#[test]
fn the_nearest_domain_is_one_that_could_hold_the_gang() {
    let mut world = racks(World::new(Policy::default()), &[2, 3]);
    world.pods(["b0", "b1"].map(|node| pod(&format!("on-{node}"), 1).on(node)));
    submit(&mut world, in_one_rack("g", 3), 3);
    submit(&mut world, in_one_rack("large", 4), 4);
    world.run();
    assert!(world.why("g-0").contains("none has room; the nearest is one/b, with room for 1 of the 3"));
    assert!(world.why("large-0").contains("none is large enough"));
}
