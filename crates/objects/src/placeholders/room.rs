//! Sums the room on the nodes that placeholders may use.

use berth_engine::Engine;
use berth_engine::model::{Constraints, Node, Resources};
use foldhash::HashMap;

use crate::node_choice::NodeChoice;

/// The sums made so far. Each costs a pass over the nodes, so applications that are judged together share them.
#[derive(Default)]
pub struct RoomSums(HashMap<Vec<NodeChoice>, Room>);

#[derive(Default)]
pub(super) struct Room {
    pub allocatable: Resources,
    pub free: Resources,
}

impl RoomSums {
    /// Of all the nodes that are not cordoned.
    pub(super) fn of_cluster(&mut self, engine: &Engine) -> &Room {
        self.sum(engine, vec![NodeChoice::any_node()])
    }

    /// Of those that a pod with any of these constraints may use.
    pub(super) fn open_to_any(&mut self, engine: &Engine, constraints: &[&Constraints]) -> &Room {
        let mut choices = Vec::new();
        for choice in constraints.iter().copied().map(NodeChoice::of) {
            if !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        self.sum(engine, choices)
    }

    fn sum(&mut self, engine: &Engine, choices: Vec<NodeChoice>) -> &Room {
        self.0.entry(choices).or_insert_with_key(|choices| {
            let is_open = |node: &Node| !node.cordoned && choices.iter().any(|choice| choice.includes(node));
            let mut room = Room::default();
            for view in engine.nodes().filter(|view| is_open(view.node)) {
                room.allocatable.add(&view.node.allocatable, 1);
                for (resource, allocatable) in view.node.allocatable.iter() {
                    let left = allocatable.saturating_sub(view.used.get(resource).unwrap_or(0)).max(0);
                    room.free.set(resource, room.free.get(resource).unwrap_or(0).saturating_add(left));
                }
            }
            room
        })
    }
}
