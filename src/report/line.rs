//! A queue's line as its users count it: each job once, and none that could never start.

use berth_engine::Engine;
use berth_engine::model::{self, Effect, GroupKey, GroupKind, Key, Name, Node, Pod, Resources};
use berth_engine::report::{PodState, PodView, QueueView};
use foldhash::{HashMap, HashSet};

use super::EmptyGroup;

pub struct Lines<'a> {
    engine: &'a Engine,
    capacity: Resources,
    queues: HashMap<&'a Name, &'a model::Queue>,
    nodes: Vec<&'a Node>,
    /// By the addresses of a request and its constraints, which like pods share: whether any empty node holds them.
    holdable: HashMap<(usize, usize), bool>,
}

impl<'a> Lines<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            capacity: engine.capacity(),
            queues: engine.queues().into_iter().map(|view| (&view.queue.name, view.queue)).collect(),
            nodes: engine.nodes().map(|view| view.node).collect(),
            holdable: HashMap::default(),
        }
    }

    /// Of the engine's line, the groups that contend for room. An application stands for its placeholders.
    pub fn contenders<'k>(&mut self, line: impl IntoIterator<Item = &'k GroupKey>) -> Vec<GroupKey> {
        let mut seen = HashSet::default();
        let mut groups = Vec::from_iter(line.into_iter().map(as_job).filter(|group| seen.insert(group.clone())));
        groups.retain(|group| {
            let placeholders = GroupKey { kind: GroupKind::Placeholders, ..group.clone() };
            self.could_start(group) && (group.kind != GroupKind::Application || self.could_start(&placeholders))
        });
        groups
    }

    /// Those that wait to be admitted, which come after the jobs that have pods: by priority, and then by age.
    pub fn awaiting_admission<'g>(&self, groups: impl IntoIterator<Item = &'g EmptyGroup>) -> Vec<&'g EmptyGroup> {
        let contends =
            |it: &&EmptyGroup| it.cause.is_some() && self.is_within_reach(&it.min_resources.0, it.queue.as_ref());
        let mut groups = Vec::from_iter(groups.into_iter().filter(contends));
        groups.sort_by_key(|group| (std::cmp::Reverse(group.priority), group.created, &group.group.0));
        groups
    }

    /// False only where that is certain from sizes, labels and taints. `explain` looks deeper, at far more cost.
    fn could_start(&mut self, group: &GroupKey) -> bool {
        let engine = self.engine;
        let lone = engine.pod(&group.key).filter(|_| group.kind == GroupKind::Pod);
        let (mut placed, mut waiting) = (0, Vec::new());
        for view in engine.members(group).filter(|_| lone.is_none()).chain(lone) {
            match view.state {
                PodState::Waiting(_) => waiting.push(view),
                _ => placed += 1,
            }
        }
        let Some(&first) = waiting.first() else { return true };
        let needed = (minimum(engine, &first) as usize).saturating_sub(placed).clamp(1, waiting.len());
        let mut sum = Resources::default();
        if needed == waiting.len() {
            waiting.iter().for_each(|view| sum.add(&view.pod.request.amounts, 1));
        }
        self.is_within_reach(&sum, first.queue)
            && waiting.iter().filter(|view| self.has_a_node(view.pod)).nth(needed - 1).is_some()
    }

    fn is_within_reach(&self, amounts: &Resources, queue: Option<&Name>) -> bool {
        let find = |name: &Name| self.queues.get(name);
        let path = std::iter::successors(queue.and_then(find), |queue| find(&queue.parent)).take(self.queues.len());
        let limits = Vec::from_iter(path.map(|queue| &queue.limit));
        amounts.iter().all(|(resource, amount)| {
            amount <= self.capacity.get(resource).unwrap_or(0)
                && limits.iter().all(|limit| limit.get(resource).is_none_or(|limit| amount <= limit))
        })
    }

    fn has_a_node(&mut self, pod: &Pod) -> bool {
        let shape = (std::ptr::from_ref(&*pod.request).addr(), std::ptr::from_ref(&*pod.constraints).addr());
        *self.holdable.entry(shape).or_insert_with(|| self.nodes.iter().any(|node| holds(node, pod)))
    }
}

fn holds(node: &Node, Pod { request, constraints, .. }: &Pod) -> bool {
    let is_tolerated = |taint: &model::Taint| {
        taint.effect == Effect::PreferNoSchedule
            // These come and go with the node's health.
            || taint.key.starts_with("node.kubernetes.io/")
            || constraints.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    };
    request.amounts.iter().all(|(resource, amount)| amount <= node.allocatable.get(resource).unwrap_or(0))
        && constraints.node_selector.matches(&node.labels)
        && constraints.required_nodes.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels))
        && node.taints.iter().all(is_tolerated)
}

/// From 1, the place of each job in its queue's line.
pub fn places(engine: &Engine, empty_groups: &[EmptyGroup]) -> HashMap<GroupKey, usize> {
    let refused = empty_groups.iter().filter(|group| group.cause.is_some());
    let with_refused_groups: HashSet<&Name> = refused.filter_map(|group| group.queue.as_ref()).collect();
    let has_line = |view: &QueueView<'_>| {
        view.is_leaf && (view.waiting.iter().any(|(_, sum)| sum > 0) || with_refused_groups.contains(&view.queue.name))
    };
    let queues = Vec::from_iter(engine.queues().into_iter().filter(has_line).map(|view| &view.queue.name));
    if queues.is_empty() {
        return HashMap::default();
    }
    let mut lines = Lines::new(engine);
    let served = engine.lines(queues.iter().copied());
    let mut by_queue: HashMap<_, _> =
        queues.iter().zip(&served).map(|(&name, line)| (name, lines.contenders(line))).collect();
    for empty_group in lines.awaiting_admission(empty_groups) {
        if let Some(line) = empty_group.queue.as_ref().and_then(|queue| by_queue.get_mut(queue)) {
            line.push(empty_group.group.0.clone());
        }
    }
    by_queue.into_values().flat_map(|line| line.into_iter().zip(1..)).collect()
}

/// An application, in place of its placeholders.
pub fn as_job(group: &GroupKey) -> GroupKey {
    let kind = if group.kind == GroupKind::Placeholders { GroupKind::Application } else { group.kind };
    GroupKey { key: group.key.clone(), kind }
}

/// How many pods the group of this one needs.
pub fn minimum(engine: &Engine, view: &PodView<'_>) -> u32 {
    match view.pod.member.as_ref().map(|member| &member.group) {
        Some(model::Membership::Declared(group)) => {
            engine.group(group).and_then(|it| it.declared).map_or(1, |it| it.min_pods)
        }
        Some(model::Membership::Implied { terms, .. }) => terms.min_pods,
        None => 1,
    }
}

/// The waiting pods for which a placeholder waits too. Each pair is one pod's worth of work.
pub fn stood_in_for(engine: &Engine) -> HashSet<Key> {
    let waiting = |group: &GroupKey| {
        let views = engine.members(group).filter(|view| matches!(view.state, PodState::Waiting(_)));
        Vec::from_iter(views.filter_map(|view| Some((&view.pod.key, &view.pod.member.as_ref()?.role))))
    };
    let mut pods = HashSet::default();
    for group in engine.group_keys().filter(|group| group.kind == GroupKind::Placeholders) {
        let mut spare = HashMap::<&Name, usize>::default();
        waiting(group).into_iter().for_each(|(_, role)| *spare.entry(role).or_default() += 1);
        let mut real = waiting(&as_job(group));
        real.sort();
        for (pod, role) in real {
            if let Some(left) = spare.get_mut(role).filter(|left| **left > 0) {
                *left -= 1;
                pods.insert(pod.clone());
            }
        }
    }
    pods
}
