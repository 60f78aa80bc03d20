//! The search for a gang's members and nodes, against brute force.

use super::random::{PvcTemplate, add_storage, any_filters, any_node_group_rules};
use super::rules::{Layout, is_minimum};
use super::small::*;
use super::tape::{Case, Cases, Seen};
use super::world::*;
use crate::index::Scope;
use crate::model::*;
use crate::plugins::{PodContext, Reservations};
use crate::report::Wait;

const APPS: [&str; 2] = ["worker", "server"];
const ROLES: [&str; 2] = ["first", "second"];
const MAX_MEMBERS: usize = 5;

/// What a gang has besides unlike requests, roles and optional members.
#[derive(Clone, Copy, PartialEq)]
enum Twist {
    Limits,
    Constraints,
    Volumes,
}

fn without_nodes(case: &mut Case, twist: Twist) -> World {
    let tape = &mut case.setup;
    let mut world = World::checked(Policy::default());
    if twist == Twist::Limits {
        world.apply(Change::Policy(Box::new(Policy { filters: any_filters(tape), ..Policy::default() })));
        let limit = tape.maybe(3, |tape| cpu(tape.int(3..=9))).unwrap_or_default();
        world.queue(Queue { limit, node_groups: tape.maybe(3, any_node_group_rules), ..Queue::new(DEFAULT_QUEUE) });
    }
    if twist == Twist::Volumes {
        add_storage(&mut world, &mut case.nodes);
    }
    world
}

/// Most members get room on some node, and little is added to that. So there is often just one way, or nearly one.
fn add_nodes(case: &mut Case, world: &mut World) {
    let mut sizes = vec![Resources::default(); case.nodes.len()];
    for member in world.pods.values() {
        if !case.setup.one_in(8) {
            sizes[case.setup.below(case.nodes.len())].add(&member.request.amounts, 1);
        }
    }
    for (number, (tape, mut size)) in case.nodes.iter_mut().zip(sizes).enumerate() {
        if tape.one_in(3) {
            size.add(&small_amounts(tape, 2), 1);
        }
        world.nodes([small_node(tape, number, size)]);
    }
    for (number, tape) in case.running.iter_mut().enumerate() {
        let node = format!("n{}", tape.below(case.nodes.len()));
        let anti_affinity = tape.maybe(6, |tape| small_term(tape, &APPS)).into_iter().collect();
        let constraints = Shared::new(Constraints { anti_affinity, ..Constraints::default() });
        let foreign = Pod { member: None, constraints, ..pod(&format!("foreign-{number}"), 0) };
        world.pods([foreign.labelled(tape.pick(&APPS)).on(&node)]);
    }
}

/// Each step is a kind of member.
fn submit_gang(case: &mut Case, world: &mut World, twist: Twist) -> Group {
    let mut members = Vec::new();
    for (kind, tape) in case.steps.iter_mut().enumerate() {
        let role = tape.pick(&ROLES);
        let mut template = Pod { request: request(small_amounts(tape, 3)), ..pod("", 0) }
            .labelled(tape.pick(&APPS))
            .in_group(&group_key("g"))
            .with(|member| member.role = role.into());
        if twist == Twist::Constraints {
            template.constraints = small_constraints(tape, &APPS, &APPS);
        }
        let pvcs = tape.maybe(2, PvcTemplate::any).filter(|_| twist == Twist::Volumes);
        for number in 0..(1 + tape.below(3)).min(MAX_MEMBERS - members.len()) {
            let mut member = Pod { key: key(&format!("g-{kind}-{number}")), ..template.clone() };
            if let Some(pvcs) = &pvcs {
                pvcs.mount(world, &format!("g-{kind}"), &mut member);
            }
            members.push(member);
        }
    }
    let tape = &mut case.setup;
    let optional = tape.pick(&[0, 0, 1, 2]).min(members.len() - 1);
    let mut group = gang("g", (members.len() - optional) as u32);
    let mut unassigned = group.min_pods as usize;
    for role in ROLES {
        let most = members.iter().filter(|pod| pod.member().role == role).count().min(unassigned);
        if let Some(min) = tape.maybe(3, |tape| tape.below(most + 1)).filter(|&min| min > 0) {
            group.min_roles.push((role.into(), min as u32));
            unassigned -= min;
        }
    }
    world.group(group.clone());
    world.pods(members);
    group
}

/// Whether each member on its best node, in their own order, would have been enough.
fn first_try_works(world: &mut World, group: &Group) -> bool {
    world.engine.refresh();
    let (cluster, planner) = world.engine.parts();
    let mut txn = cluster.transaction();
    let mut placed = Vec::new();
    for pod in world.pods.values().filter(|pod| pod.node.is_none()) {
        let id = txn.pods.find(&pod.key).unwrap();
        let context = PodContext { cluster: &txn, id, reservations: Reservations::Obey };
        if let Some(placement) = planner.placer.index.best(context, &Scope::Cluster) {
            txn.place(id, placement);
            placed.push(pod);
        }
    }
    is_minimum(group, placed.into_iter())
}

fn check_against_brute_force(count: u32, twist: Twist) -> Seen {
    Cases { count, nodes: 2..=4, running: 0..=2, steps: 1..=4, choices: CHOICES }.check(|mut case, seen| {
        let mut world = without_nodes(&mut case, twist);
        let group = submit_gang(&mut case, &mut world, twist);
        add_nodes(&mut case, &mut world);
        let can_start = Layout::of(&world)
            .has_a_way(&all_options(&world), &|placed| is_minimum(&group, placed.iter().map(|&(pod, _)| pod)));
        let needs_search = can_start && !first_try_works(&mut world, &group);
        world.restart();
        world.run();
        world.assert_no_gang_is_in_part();

        let has_started = world.running().any(|pod| pod.member.is_some());
        let wait = world.engine.why(&key("g-0-0"));
        if !matches!(wait, Some(Wait::GangDoesNotFit { gave_up: true, .. })) {
            assert_eq!(has_started, can_start, "the engine and brute force differ: {}", world.why("g-0-0"));
            seen.add("cannot start", !can_start);
            seen.add("needs a search", needs_search);
        }
    })
}

#[test]
fn a_gang_of_unlike_pods_starts_if_any_choice_is_within_its_nodes_and_limits() {
    check_against_brute_force(500, Twist::Limits).assert_at_least(&[("cannot start", 100), ("needs a search", 10)]);
}

#[test]
fn a_gang_starts_if_any_choice_meets_its_affinity_spread_and_ports() {
    check_against_brute_force(800, Twist::Constraints)
        .assert_at_least(&[("cannot start", 100), ("needs a search", 20)]);
}

#[test]
fn a_gang_starts_if_any_choice_has_its_volumes() {
    check_against_brute_force(500, Twist::Volumes).assert_at_least(&[("cannot start", 100), ("needs a search", 10)]);
}
