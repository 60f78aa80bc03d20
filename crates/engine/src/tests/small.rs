//! Random clusters that are tight, and small enough for brute force.

use super::random::{NAME_LABEL, requirement};
use super::rules::OnNode;
use super::tape::Tape;
use super::world::*;
use crate::model::*;

/// The length of a tape that is enough for any node or job here.
pub const CHOICES: usize = 48;
const RACK_LABEL: &str = "rack";

/// Zones and racks cross, and a node may be in no rack.
pub fn small_node(tape: &mut Tape, number: usize, allocatable: Resources) -> Node {
    let name = format!("n{number}");
    let mut labels = vec![(HOSTNAME_LABEL, name.as_str()), (NAME_LABEL, name.as_str())];
    labels.push((ZONE_LABEL, tape.pick(&["a", "b"])));
    labels.extend(tape.pick(&[None, Some("1"), Some("1"), Some("2"), Some("2")]).map(|rack| (RACK_LABEL, rack)));
    labels.extend(tape.pick(&[None, Some("x"), Some("y")]).map(|group| (NODE_GROUP_LABEL, group)));
    let mut node = Node { labels: labels.into_iter().collect(), allocatable, ..node(&name, 0) };
    node.allocatable.set(PODS, 110);
    node
}

/// At least a core, and perhaps memory and GPUs, each up to `most` units.
pub fn small_amounts(tape: &mut Tape, most: i64) -> Resources {
    let mut amounts = cpu(tape.int(1..=most));
    for (resource, unit) in [(MEMORY, 1 << 30), (GPU, 1)] {
        if let Some(units) = tape.maybe(3, |tape| tape.int(1..=most)) {
            amounts.set(resource, units * unit);
        }
    }
    amounts
}

pub fn small_term(tape: &mut Tape, apps: &[&str]) -> PodTerm {
    let selector = requirement("app", Test::In(vec![tape.pick(apps).into()]));
    let topology = tape.pick(&[ZONE_LABEL, HOSTNAME_LABEL, RACK_LABEL]).into();
    PodTerm { topology, pods: PodSelector::within("default", Some(selector)) }
}

pub fn port() -> HostPort {
    HostPort { port: 80, protocol: "TCP".into(), address: None }
}

/// Affinity and spread name the apps in `partners`, and anti-affinity those in `rivals`.
pub fn small_constraints(tape: &mut Tape, partners: &[&str], rivals: &[&str]) -> Shared<Constraints> {
    let spread = |tape: &mut Tape| {
        let PodTerm { topology, pods } = small_term(tape, partners);
        hard_spread(&topology, pods.labels)
    };
    let in_zone = |tape: &mut Tape| requirement(ZONE_LABEL, Test::In(vec![tape.pick(&["a", "b"]).into()]));
    Shared::new(Constraints {
        affinity: tape.maybe(3, |tape| small_term(tape, partners)).into_iter().collect(),
        anti_affinity: tape.maybe(6, |tape| small_term(tape, rivals)).into_iter().collect(),
        spread: tape.some(8, spread),
        ports: tape.maybe(8, |_| port()).into_iter().collect(),
        node_selector: tape.maybe(8, in_zone).unwrap_or_default(),
        ..Constraints::default()
    })
}

/// Each waiting pod on each node.
pub fn all_options(world: &World) -> Vec<OnNode<'_>> {
    let waiting = world.pods.values().filter(|pod| pod.node.is_none());
    waiting.flat_map(|pod| world.nodes.values().map(move |node| (pod, node))).collect()
}
