//! Changes to a plan's input: drained nodes.

use berth_engine::model::{Key, Name, Node, Phase};
use berth_objects::{Object, Pod};
use foldhash::HashSet;

use super::selector::NodeChoice;
use super::{PlanInput, devices};
use crate::failure::BadInput;
use crate::report::{Drained, Fate};

impl PlanInput {
    /// The names of the nodes that `--drain` takes.
    pub fn chosen_nodes(&self, choices: &[NodeChoice]) -> anyhow::Result<HashSet<Name>> {
        if let Some(idle) = choices.iter().find(|choice| !self.nodes().any(|node| choice.takes(node))) {
            return Err(BadInput::error(format!("--drain {idle}: no node has that name or those labels")));
        }
        let chosen = self.nodes().filter(|node| choices.iter().any(|choice| choice.takes(node)));
        Ok(chosen.map(|node| node.name.clone()).collect())
    }

    /// Cordons the chosen nodes and takes their pods off, as `kubectl drain --force --ignore-daemonsets` would.
    pub fn drain(&mut self, choices: &[NodeChoice]) -> anyhow::Result<Vec<Drained>> {
        let cordoned = self.chosen_nodes(choices)?;
        for object in &mut self.input.objects {
            if let Object::Node(node) = object {
                node.value.cordoned |= cordoned.contains(&node.value.name);
            }
        }
        let mut drained = Vec::new();
        let mut claims = HashSet::default();
        for object in &mut self.input.objects {
            let Object::Pod(pod) = object else { continue };
            let Some((node, fate)) = fate_in_drain(pod, &cordoned) else { continue };
            let model = &mut pod.model;
            if fate == Fate::OtherScheduler {
                // Its controller makes it again.
                model.node = None;
                model.bound_at = None;
                model.nominated = None;
                model.phase = Phase::Pending;
                model.created = self.now;
            }
            if fate != Fate::Stays {
                claims.extend(devices::give_up_devices(model));
            }
            drained.push(Drained { pod: model.key.clone(), node, fate, to: None });
        }
        self.input.objects.retain(|object| match object {
            Object::Pod(pod) => !matches!(fate_in_drain(pod, &cordoned), Some((_, Fate::Lost))),
            _ => true,
        });
        devices::deallocate(&mut self.input.objects, claims);
        drained.sort_by(|a, b| a.pod.cmp(&b.pod));
        Ok(drained)
    }

    /// The pods that belong to their nodes.
    pub fn residents(&self) -> HashSet<Key> {
        let is_one = |object: &&Object| matches!(object, Object::Pod(pod) if pod.is_resident());
        self.input.objects.iter().filter(is_one).map(|object| object.key().clone()).collect()
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.input
            .objects
            .iter()
            .filter_map(|object| if let Object::Node(node) = object { Some(&node.value) } else { None })
    }
}

/// With its node. `None` for a pod that is on none of these nodes, or is going anyway. Only the plan can tell whether a
/// pod that is made again is Berth's, so until then it is `OtherScheduler`.
fn fate_in_drain(pod: &Pod, cordoned: &HashSet<Name>) -> Option<(Name, Fate)> {
    let node = pod.model.node.as_ref()?;
    if pod.model.phase.is_finished() || pod.model.deleted_by.is_some() || !cordoned.contains(node) {
        return None;
    }
    let fate = if pod.is_resident() {
        Fate::Stays
    } else if pod.facts.owner.is_none() {
        Fate::Lost
    } else {
        Fate::OtherScheduler
    };
    Some((node.clone(), fate))
}
