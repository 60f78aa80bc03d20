//! The queue tree under Volcano's configuration, from Queue objects.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::model::{
    self, CPU, Change, DEFAULT_QUEUE, Key, MEMORY, Name, NodeGroupRules, PODS, ROOT_QUEUE, Resources, Sharing,
};

use super::namespace::Namespace;
use super::{Catalog, Sink, Warnings};
use crate::config::volcano::{NodeGroups, Parentage, Volcano};
use crate::names::VOLCANO_QUEUE;
use crate::volcano::QueueAffinity;
use crate::{Kind, Named, Queue, ResourceList};

const HIERARCHY: &str = "volcano.sh/hierarchy";
const HIERARCHY_WEIGHTS: &str = "volcano.sh/hierarchy-weights";
const NODE_GROUP_LIMITS: &str = "volcano.sh/nodegroup-resource-limits";
/// The most levels that are followed up or down a tree, which may have a loop.
const MAX_LEVELS: usize = 64;

// The scores of the `nodegroup` plugin, in thousandths.
const REQUIRED_SCORE: i32 = 100_000;
const PREFERRED_SCORE: usize = 50_000;
const AVOIDED_SCORE: i32 = -1_000;

#[derive(Default)]
pub struct Queues {
    objects: BTreeMap<Name, Box<Named<Queue>>>,
    emitted: BTreeSet<Name>,
    /// That of `--default-queue`.
    pub default_queue: Option<Name>,
    /// Stands in for the queues that always exist.
    blank: Named<Queue>,
}

impl Catalog {
    /// As it was last applied.
    fn queue(&self, name: &str) -> Option<&Named<Queue>> {
        self.queues.objects.get(name).map(|queue| &**queue)
    }

    /// The queue that work names, unless that is `default` and its namespace names another.
    pub(super) fn volcano_queue(&self, named: Option<&str>, namespace: Option<&Namespace>) -> Name {
        let named = named.filter(|queue| !queue.is_empty());
        if named.is_none_or(|queue| queue == DEFAULT_QUEUE)
            && let Some(queue) = namespace.and_then(|namespace| namespace.annotation(VOLCANO_QUEUE))
        {
            return queue.clone();
        }
        named.or(self.queues.default_queue.as_deref()).unwrap_or(DEFAULT_QUEUE).into()
    }

    pub(super) fn put_queue(&mut self, name: &Name, object: Option<Box<Named<Queue>>>, sink: Sink) {
        let old = match object {
            Some(object) => self.queues.objects.insert(name.clone(), object),
            None => self.queues.objects.remove(name),
        };
        if self.started && self.chosen_dialect() != self.dialect() {
            return self.reconfigure_or_warn(sink);
        }
        // Most updates are Berth's own writes of the amounts in use.
        let is_same = old.zip(self.queue(name)).is_some_and(|(old, new)| {
            (&old.meta, &old.value.spec, is_closed(&old)) == (&new.meta, &new.value.spec, is_closed(new))
        });
        let Some(volcano) = self.configuration.volcano_queues().filter(|_| self.started && !is_same) else { return };
        let bears_on_others =
            volcano.parentage == Parentage::Annotations || volcano.node_groups.is_some_and(|it| it.inherited);
        let queues = &mut self.queues;
        if bears_on_others {
            queues.emit_all(volcano, &mut Warnings::default(), sink);
        }
        match queues.translate(name, volcano, &mut BTreeMap::new(), &mut self.warnings) {
            Some(queue) => {
                queues.emitted.insert(name.clone());
                sink(Change::Queue(Box::new(queue)));
            }
            None if queues.emitted.remove(name) => sink(Change::RemoveQueue(name.clone())),
            None => {}
        }
    }
}

impl Queues {
    pub fn emit_all(&mut self, volcano: &Volcano, warnings: &mut Warnings, sink: Sink) {
        let mut all = BTreeMap::new();
        let names: BTreeSet<&str> = self.objects.keys().map(Name::as_str).chain(self.built_in_names()).collect();
        for name in names {
            let queue = self.translate(name, volcano, &mut all, warnings);
            all.extend(queue.map(|queue| (queue.name.clone(), queue)));
        }
        let former = std::mem::replace(&mut self.emitted, all.keys().cloned().collect());
        for name in former.difference(&self.emitted) {
            sink(Change::RemoveQueue(name.clone()));
        }
        for queue in all.into_values() {
            sink(Change::Queue(Box::new(queue)));
        }
    }

    pub fn withdraw(&mut self, warnings: &mut Warnings, sink: Sink) {
        let names = std::mem::take(&mut self.emitted).into_iter();
        for name in names.filter(|name| name != ROOT_QUEUE) {
            sink(Change::RemoveQueue(name));
        }
        if let Some(queue) = self.first_custom().or_else(|| self.first_with_terms()) {
            warnings.about(Kind::Queue, &queue.meta.key, "Queue objects are ignored under YuniKorn's configuration");
        }
    }

    /// A Queue other than the two that every installation of Volcano has.
    pub fn first_custom(&self) -> Option<&Named<Queue>> {
        let is_custom = |name: &Name| name != ROOT_QUEUE && name != DEFAULT_QUEUE;
        self.objects.iter().find(|(name, _)| is_custom(name)).map(|(_, queue)| &**queue)
    }

    /// A Queue that limits or protects its work, as even `default` may.
    fn first_with_terms(&self) -> Option<&Named<Queue>> {
        self.objects.values().map(|queue| &**queue).find(|queue| {
            let spec = &queue.value.spec;
            let has_amounts =
                [&spec.capability, &spec.deserved, &spec.guarantee.resource].iter().any(|it| !it.is_empty());
            has_amounts || spec.affinity.is_some() || is_closed(queue)
        })
    }

    fn built_in_names(&self) -> impl Iterator<Item = &str> {
        [ROOT_QUEUE, DEFAULT_QUEUE].into_iter().chain(self.default_queue.as_deref())
    }

    fn get(&self, name: &str) -> Option<&Named<Queue>> {
        let built_in = self.built_in_names().any(|built_in| built_in == name).then_some(&self.blank);
        self.objects.get(name).map(|queue| &**queue).or(built_in)
    }

    /// `inner` gains the queues that the annotations put above this one.
    fn translate(
        &self,
        name: &str,
        volcano: &Volcano,
        inner: &mut BTreeMap<Name, model::Queue>,
        warnings: &mut Warnings,
    ) -> Option<model::Queue> {
        let object = self.get(name)?;
        let (Named { meta, value: Queue { spec, .. } }, is_root) = (object, name == ROOT_QUEUE);
        let mut warn = |message: &str| warnings.about(Kind::Queue, &Key::new("", name), message);
        let mut queue = model::Queue {
            created: meta.created,
            closed: !is_root && is_closed(object),
            parent_only: is_root,
            weight: spec.weight.unwrap_or(1).max(1).unsigned_abs(),
            priority: spec.priority,
            group_order: volcano.group_order.clone(),
            reclaimable: is_root || spec.reclaimable != Some(false),
            ..model::Queue::new(name)
        };
        if let Some(fault) = &meta.fault {
            warn(&format!("it counts as closed, since it is invalid: {fault}"));
        }
        if is_root && volcano.parentage != Parentage::Parents {
            return Some(queue);
        }

        let has_parent = !spec.parent.is_empty() && spec.parent != ROOT_QUEUE;
        match volcano.parentage {
            Parentage::Parents if has_parent => queue.parent = spec.parent.as_str().into(),
            Parentage::Annotations => attach_by_annotations(&mut queue, object, inner, &mut warn),
            _ => {}
        }
        if has_parent && volcano.parentage != Parentage::Parents && !volcano.node_groups.is_some_and(|it| it.inherited)
        {
            warn("`parent` is ignored without the plugin `capacity` and its `enableHierarchy: true`");
        }

        if volcano.limits {
            (queue.limit, queue.guarantee) = (amounts(&spec.capability), amounts(&spec.guarantee.resource));
            if spec.capability.0.get(PODS).is_some() {
                warn("`pods` in `capability` limits nothing, as in Volcano");
            }
        } else if !spec.capability.is_empty() || !spec.guarantee.resource.is_empty() {
            warn("`capability` and `guarantee` are ignored without the plugin `proportion` or `capacity`");
        }
        match volcano.policy.sharing {
            Sharing::Deserved { .. } => queue.deserved = amounts(&spec.deserved),
            // Volcano's webhook demands a `deserved` beside a guarantee, whatever the plugin.
            _ if spec.deserved.is_empty() || !spec.guarantee.resource.is_empty() => {}
            _ => warn("`deserved` is ignored without the plugin `capacity`"),
        }
        match volcano.node_groups {
            Some(plugin) => queue.node_groups = Some(self.node_groups(object, plugin, &mut warn)),
            None if spec.affinity.is_some() => warn("`affinity` is ignored without the plugin `nodegroup`"),
            None => {}
        }
        Some(queue)
    }

    fn node_groups(&self, object: &Named<Queue>, plugin: NodeGroups, warn: &mut dyn FnMut(&str)) -> NodeGroupRules {
        let parent = |queue: &&Named<Queue>| {
            self.get(Some(queue.value.spec.parent.as_str()).filter(|name| !name.is_empty()).unwrap_or(ROOT_QUEUE))
        };
        let mut lineage =
            std::iter::successors(Some(object), parent).take(if plugin.inherited { MAX_LEVELS } else { 1 });
        let affinity = lineage.find_map(|queue| queue.value.spec.affinity.as_ref());
        let affinity = affinity.filter(|affinity| **affinity != QueueAffinity::default());

        let limits = object.meta.annotations.get(NODE_GROUP_LIMITS).map(|json| serde_json::from_str(json));
        let limits: BTreeMap<Name, ResourceList> = limits.unwrap_or(Ok(BTreeMap::new())).unwrap_or_else(|error| {
            warn(&format!("`{NODE_GROUP_LIMITS}` is ignored: {error}"));
            BTreeMap::new()
        });
        NodeGroupRules {
            open: affinity.map(|affinity| open_groups(affinity, plugin)).unwrap_or_default(),
            ungrouped: affinity.is_none() && !plugin.strict,
            limits: limits.into_iter().map(|(group, list)| (group, amounts(&list))).collect(),
        }
    }
}

fn is_closed(queue: &Named<Queue>) -> bool {
    queue.meta.fault.is_some() || !matches!(queue.value.status.state.as_str(), "" | "Open")
}

/// Volcano never counts `pods` against a queue, and cannot tell no cpu or memory from none stated.
fn amounts(list: &ResourceList) -> Resources {
    let counts = |&(name, amount): &(&Name, i64)| match name.as_str() {
        CPU | MEMORY => amount > 0,
        name => name != PODS && !name.starts_with("count/"),
    };
    list.0.iter().filter(counts).map(|(name, amount)| (name, amount.max(0))).collect()
}

/// Gives a queue the parent that its annotations name. The inner queues are named `root/a`, which no object can be.
fn attach_by_annotations(
    queue: &mut model::Queue,
    object: &Named<Queue>,
    inner: &mut BTreeMap<Name, model::Queue>,
    warn: &mut dyn FnMut(&str),
) {
    let split = |key| object.meta.annotations.get(key).filter(|text| !text.is_empty()).map(|text| text.split('/'));
    let Some(path) = split(HIERARCHY) else { return };
    let (path, weights): (Vec<&str>, Vec<&str>) =
        (path.collect(), split(HIERARCHY_WEIGHTS).into_iter().flatten().collect());
    if path.len() > MAX_LEVELS {
        return warn(&format!("`{HIERARCHY}` is ignored: it has more than {MAX_LEVELS} levels"));
    }
    if path.len() != weights.len() {
        return warn(&format!("`{HIERARCHY}` is ignored: `{HIERARCHY_WEIGHTS}` must have one weight for each level"));
    }
    let mut levels = path.iter().zip(weights).skip(usize::from(path[0] == ROOT_QUEUE)).peekable();
    while let Some((part, text)) = levels.next() {
        let exact = text.parse::<f64>().unwrap_or(f64::NAN);
        let weight = (exact.round() as u32).clamp(1, u16::MAX.into());
        if f64::from(weight) != exact {
            warn(&format!("the weight `{text}` in `{HIERARCHY_WEIGHTS}` counts as {weight}"));
        }
        if levels.peek().is_none() {
            queue.weight = weight;
            return;
        }
        let name = Name::from(format!("{}/{part}", queue.parent));
        let parent = std::mem::replace(&mut queue.parent, name.clone());
        let level = model::Queue { parent, weight, parent_only: true, ..model::Queue::new(name.clone()) };
        let shared = inner.entry(name).or_insert(level);
        if shared.weight != weight {
            warn(&format!("{} keeps the weight {} that another queue gives it", shared.name, shared.weight));
        }
    }
}

/// The groups that pass the `nodegroup` filter, with their scores in thousandths.
fn open_groups(affinity: &QueueAffinity, plugin: NodeGroups) -> Vec<(Name, i32)> {
    let (wanted, avoided) = (&affinity.node_group_affinity, &affinity.node_group_anti_affinity);
    let mut open: BTreeMap<&String, i32> = wanted.required.iter().map(|group| (group, REQUIRED_SCORE)).collect();
    let (count, mut seen) = (wanted.preferred.len(), BTreeSet::new());
    for (at, group) in wanted.preferred.iter().enumerate().filter(|(_, group)| seen.insert(*group)) {
        let score = if plugin.preferred_order { PREFERRED_SCORE * (count - at) / count } else { PREFERRED_SCORE };
        *open.entry(group).or_default() += score as i32;
    }
    open.retain(|group, _| !avoided.required.contains(group));
    open.extend(avoided.preferred.iter().map(|group| (group, AVOIDED_SCORE)));
    open.into_iter().map(|(group, score)| (group.into(), if plugin.scored { score } else { 0 })).collect()
}
