//! Changes to a plan's input: drained nodes and added ones.

use std::fmt;
use std::str::FromStr;

use berth_engine::model::{HOSTNAME_LABEL, Key, Name, Node, Phase};
use berth_objects::Object;
use foldhash::HashSet;

use super::PlanInput;
use super::selector::NodeChoice;
use crate::failure::BadInput;
use crate::report::{Drained, Fate};

const MOST_ADDED_NODES: u32 = 100_000;

/// `COUNT:LIKE_NODE`.
#[derive(Clone, Debug)]
pub struct NewNodes {
    count: u32,
    like: Name,
}

impl FromStr for NewNodes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').map(|(count, like)| (count.parse(), like)) {
            Some((Ok(count @ 1..=MOST_ADDED_NODES), like)) if !like.is_empty() => Ok(Self { count, like: like.into() }),
            _ => Err(format!("expected a count from 1 to {MOST_ADDED_NODES} and a node to copy, such as 3:gpu-1")),
        }
    }
}

impl fmt::Display for NewNodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.count, self.like)
    }
}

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
        self.input.objects.retain_mut(|object| {
            let Object::Pod(pod) = object else { return true };
            let is_live = !pod.model.phase.is_finished() && pod.model.deleted_by.is_none();
            let Some(node) = pod.model.node.clone().filter(|node| is_live && cordoned.contains(node)) else {
                return true;
            };
            let fate = if pod.is_resident() {
                Fate::Stays
            } else if pod.facts.owner.is_none() {
                Fate::Lost
            } else {
                let model = &mut pod.model;
                (model.node, model.bound_at, model.nominated) = (None, None, None);
                (model.phase, model.created) = (Phase::Pending, self.now);
                Fate::OtherScheduler
            };
            drained.push(Drained { pod: pod.model.key.clone(), node, fate, to: None });
            fate != Fate::Lost
        });
        drained.sort_by(|a, b| a.pod.cmp(&b.pod));
        Ok(drained)
    }

    /// Adds healthy, empty copies of a node, with the pods that DaemonSets would put on them.
    pub fn add_nodes(&mut self, new: &NewNodes) -> anyhow::Result<()> {
        let like = self.nodes().find(|node| node.name == new.like);
        let like = like.ok_or_else(|| BadInput::error(format!("--add-nodes {new}: there is no node {}", new.like)))?;
        let taken: HashSet<_> = self.nodes().map(|node| &node.name).collect();
        let names = (1u64..).map(|number| Name::from(format!("{}-new-{number}", new.like)));
        let names = names.filter(|name| !taken.contains(name)).take(new.count as usize);
        let nodes: Vec<_> = names.map(|name| fresh_copy(like, name)).collect();

        let attach_limits = self.input.objects.iter().find_map(|object| match object {
            Object::CsiNode(limits) if limits.meta.key.name() == new.like => Some(limits.clone()),
            _ => None,
        });
        for (mut limits, node) in attach_limits.into_iter().cycle().zip(&nodes) {
            limits.meta.key = Key::new("", &node.name);
            self.input.objects.push(Object::CsiNode(limits));
        }
        self.input.add_nodes(nodes).map_err(BadInput::error)
    }

    /// The pods that belong to their nodes.
    pub fn residents(&self) -> HashSet<Key> {
        let is_one = |object: &&Object| matches!(object, Object::Pod(pod) if pod.is_resident());
        self.input.objects.iter().filter(is_one).map(|object| object.key().clone()).collect()
    }

    fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.input
            .objects
            .iter()
            .filter_map(|object| if let Object::Node(node) = object { Some(&node.value) } else { None })
    }
}

fn fresh_copy(like: &Node, name: Name) -> Node {
    // Kubernetes and the autoscaler put these on a node for its state, not for its kind.
    const STATES: [&str; 3] =
        ["node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"];
    let labels = like.labels.iter().map(|(key, value)| (key.clone(), value.clone()));
    let taints = like.taints.iter().filter(|taint| !STATES.iter().any(|state| taint.key.starts_with(state)));
    Node {
        labels: labels.chain([(HOSTNAME_LABEL.into(), name.clone())]).collect(),
        name,
        taints: taints.cloned().collect(),
        cordoned: false,
        features: like.features.clone(),
        allocatable: like.allocatable.clone(),
        images: Vec::new(),
    }
}
