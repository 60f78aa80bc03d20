//! `--add-nodes`: copies of a node, as many as were asked for or as the backlog needs.

use std::fmt;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::str::FromStr;

use berth_engine::model::devices::ResourceSlice;
use berth_engine::model::{HOSTNAME_LABEL, Key, Name, Node};
use berth_objects::{Kind, Named, Object, Reading, Source};
use foldhash::HashSet;

use super::{PlanInput, devices};
use crate::failure::BadInput;
use crate::report::{EmptyGroup, NodesNeeded, Plan};
use crate::terminal::{self, Progress};

const MOST_ADDED_NODES: u32 = 100_000;

/// `COUNT:LIKE`, where that is a node or a file.
#[derive(Clone, Debug)]
pub struct NewNodes {
    /// `None` for `auto`.
    pub count: Option<u32>,
    like: Name,
}

/// What each new node is a copy of.
struct NodeTemplate {
    node: Node,
    /// Its CSINode.
    attach_limits: Option<Object>,
    slices: Vec<Named<ResourceSlice>>,
}

/// What is left over in a plan.
struct Backlog {
    /// Pods that wait or are evicted, and groups that wait with no pods.
    size: usize,
    /// So many more nodes would give each of them its own.
    most_nodes: u32,
}

impl FromStr for NewNodes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (count, like) = text.split_once(':').filter(|(_, like)| !like.is_empty()).unwrap_or_default();
        match count.parse() {
            Ok(count @ 1..=MOST_ADDED_NODES) => Ok(Self { count: Some(count), like: like.into() }),
            _ if count == "auto" => Ok(Self { count: None, like: like.into() }),
            _ => Err(format!(
                "expected a count from 1 to {MOST_ADDED_NODES} or auto, and a node or file to copy, such as 3:gpu-1"
            )),
        }
    }
}

impl fmt::Display for NewNodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            Some(count) => write!(f, "{count}:{}", self.like),
            None => write!(f, "auto:{}", self.like),
        }
    }
}

impl PlanInput {
    pub fn add_counted_nodes(&mut self, new: &NewNodes) -> anyhow::Result<()> {
        let count = new.count.ok_or_else(|| BadInput::error(format!("--add-nodes {new}: a replay needs a count")))?;
        self.add_nodes(&self.template(new)?, count)
    }

    /// Adds the fewest nodes that leave as little waiting as any number would. It doubles the count, and then bisects.
    pub fn add_needed_nodes(&mut self, new: &NewNodes) -> anyhow::Result<NodesNeeded> {
        let (template, line) = (self.template(new)?, Progress::start());
        let backlog_with = |count: u32| {
            line.show(format_args!("planning with {count} more nodes"));
            let mut trial = self.clone();
            trial.add_nodes(&template, count)?;
            trial.backlog(&template.node)
        };
        let Backlog { size, most_nodes } = backlog_with(0)?;
        // `enough` leaves the least of all the counts that were tried, and `too_few` leaves more.
        let (mut too_few, mut enough, mut least, mut tried) = (0, 0, size, 0);
        while least > 0 && tried < most_nodes {
            let count = (tried * 2).clamp(1, most_nodes);
            let left = backlog_with(count)?.size;
            if left < least {
                (too_few, enough, least) = (tried, count, left);
            }
            tried = count;
        }
        while too_few + 1 < enough {
            let count = too_few.midpoint(enough);
            match backlog_with(count)?.size {
                left if left <= least => (enough, least) = (count, left),
                _ => too_few = count,
            }
        }
        drop(line);
        self.add_nodes(&template, enough)?;
        Ok(NodesNeeded { like: template.node.name, count: enough, clears_backlog: least == 0 })
    }

    fn backlog(self, like: &Node) -> anyhow::Result<Backlog> {
        let (now, residents) = (self.now, self.residents());
        let (mut engine, catalog, _) = self.stage()?;
        let catalog = ManuallyDrop::into_inner(catalog);
        let Plan { outcome, groups, reservations, .. } = Plan::settle(&mut engine, &catalog, now);
        let pending = outcome.pending.iter().filter(|each| !residents.contains(&each.pod)).count();
        let pods = pending + outcome.evictions.len() + reservations.iter().filter(|each| each.cause.is_some()).count();
        let nodes_for = |group: &EmptyGroup| {
            let by_amount = group.min_resources.0.iter().filter_map(|(resource, amount)| {
                Some(amount.checked_div(like.allocatable.get(resource)?)?.unsigned_abs().saturating_add(1))
            });
            by_amount.fold(u64::from(group.min_member), u64::max)
        };
        let most_nodes = groups.pending_groups.iter().map(nodes_for).fold(pods as u64, u64::saturating_add);
        Ok(Backlog {
            size: pods + groups.pending_groups.len(),
            most_nodes: most_nodes.min(MOST_ADDED_NODES.into()) as u32,
        })
    }

    fn template(&self, new: &NewNodes) -> anyhow::Result<NodeTemplate> {
        if let Some(node) = self.nodes().find(|node| node.name == new.like) {
            return Ok(NodeTemplate::among(&self.input.objects, node));
        }
        let path = PathBuf::from(new.like.as_str());
        if !path.exists() {
            return Err(BadInput::error(format!("--add-nodes {new}: there is no node {}, nor such a file", new.like)));
        }
        let input = berth_objects::read(&[Source::Path(path)], Reading::at(self.now)).map_err(BadInput::error)?;
        let nodes = input.objects.iter().filter_map(|it| if let Object::Node(node) = it { Some(node) } else { None });
        let nodes = Vec::from_iter(nodes);
        let [node] = nodes[..] else {
            return Err(BadInput::error(format!("--add-nodes {new}: expected one Node there, found {}", nodes.len())));
        };
        input.warnings.iter().for_each(terminal::warning);
        Ok(NodeTemplate::among(&input.objects, &node.value))
    }

    /// Adds healthy, empty copies, with the pods that DaemonSets would put on them.
    fn add_nodes(&mut self, template: &NodeTemplate, count: u32) -> anyhow::Result<()> {
        let taken: HashSet<_> = self.nodes().map(|node| &node.name).collect();
        let names = (1u64..).map(|number| Name::from(format!("{}-new-{number}", template.node.name)));
        let names = names.filter(|name| !taken.contains(name)).take(count as usize);
        let nodes: Vec<_> = names.map(|name| fresh_copy(&template.node, name)).collect();
        for node in &nodes {
            if let Some(Object::CsiNode(mut limits)) = template.attach_limits.clone() {
                limits.meta.key = Key::new("", &node.name);
                self.input.objects.push(Object::CsiNode(limits));
            }
            let copies =
                template.slices.iter().map(|slice| devices::copy_slice(slice, &template.node.name, &node.name));
            self.input.objects.extend(copies.map(|copy| Object::ResourceSlice(Box::new(copy))));
        }
        self.input.add_nodes(nodes).map_err(BadInput::error)
    }
}

impl NodeTemplate {
    fn among(objects: &[Object], node: &Node) -> Self {
        let limits = objects.iter().find(|object| object.kind() == Kind::CsiNode && object.key().name() == node.name);
        Self { node: node.clone(), attach_limits: limits.cloned(), slices: devices::own_slices(objects, &node.name) }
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
        cards: like.cards.clone(),
        images: Vec::new(),
    }
}
