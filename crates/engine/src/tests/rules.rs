//! Where a pod may run, written out plainly from Kubernetes' rules and the queues' limits. It uses none of the engine's
//! filters or accounts, so it can judge them.

use std::collections::{BTreeMap, BTreeSet};

use super::world::World;
use crate::model::*;
use crate::report::Plan;

pub const RESOURCES: [&str; 4] = [CPU, MEMORY, GPU, PODS];

pub type OnNode<'a> = (&'a Pod, &'a Node);

/// Pods on nodes.
#[derive(Clone)]
pub struct Layout<'a> {
    world: &'a World,
    pods: Vec<OnNode<'a>>,
    /// The nominated pods decide how much headroom is owed, and a layout has none of them.
    ignores_headroom: bool,
    /// They count as terminating.
    leaving: &'a [Key],
}

impl<'a> Layout<'a> {
    /// Of the pods that are bound.
    pub fn of(world: &'a World) -> Self {
        let pods = world.pods.values().filter_map(|pod| Some((pod, world.nodes.get(pod.node.as_ref()?)?)));
        Self { world, pods: pods.collect(), ignores_headroom: false, leaving: &[] }
    }

    pub fn without(mut self, victims: &[&Pod]) -> Self {
        self.pods.retain(|(pod, _)| victims.iter().all(|victim| victim.key != pod.key));
        self
    }

    /// Whether some of the `options`, taken one by one in some order, are each allowed and together are `enough`.
    pub fn has_a_way(&mut self, options: &[OnNode<'a>], enough: &dyn Fn(&[OnNode]) -> bool) -> bool {
        self.extend(options, enough, self.pods.len(), 0, &mut BTreeSet::new())
    }

    /// `taken` has a bit for each option, and those are the pods from `start` on.
    fn extend(
        &mut self,
        options: &[OnNode<'a>],
        enough: &dyn Fn(&[OnNode]) -> bool,
        start: usize,
        taken: u64,
        tried: &mut BTreeSet<u64>,
    ) -> bool {
        if enough(&self.pods[start..]) {
            return true;
        }
        for (number, &(pod, node)) in options.iter().enumerate() {
            let next = taken | (1 << number);
            let is_placed = self.pods[start..].iter().any(|(other, _)| std::ptr::eq(*other, pod));
            if is_placed || tried.contains(&next) || self.broken_rule(pod, node).is_some() {
                continue;
            }
            tried.insert(next);
            self.pods.push((pod, node));
            let is_found = self.extend(options, enough, start, next, tried);
            self.pods.pop();
            if is_found {
                return true;
            }
        }
        false
    }

    /// The first rule that adding this pod would break.
    pub fn broken_rule(&self, pod: &Pod, node: &Node) -> Option<&'static str> {
        type Rule<'a> = fn(&Layout<'a>, &Pod, &Node) -> bool;
        let rules: [(&str, Rule<'a>); 9] = [
            ("room", Self::has_room),
            ("the node's taints, labels or group", Self::is_open),
            ("host ports", Self::has_free_ports),
            ("affinity", Self::meets_affinity),
            ("anti-affinity", Self::meets_anti_affinity),
            ("spread", Self::meets_spread),
            ("volumes", Self::has_volumes),
            ("headroom", Self::leaves_headroom),
            ("limits", Self::is_within_limits),
        ];
        rules.into_iter().find(|(_, holds)| !holds(self, pod, node)).map(|(name, _)| name)
    }

    fn on(&self, node: &Node) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().filter(|(_, its_node)| its_node.name == node.name).map(|&(pod, _)| pod)
    }

    fn living(&self) -> impl Iterator<Item = OnNode<'a>> {
        self.pods.iter().copied().filter(|(pod, _)| self.is_living(pod))
    }

    fn is_living(&self, pod: &Pod) -> bool {
        pod.deleted_by.is_none() && !self.leaving.contains(&pod.key)
    }

    pub fn free(&self, node: &Node, resource: &str) -> i64 {
        node.allocatable.get(resource).unwrap_or(0) - self.on(node).map(|pod| pod.amount(resource)).sum::<i64>()
    }

    fn has_room(&self, pod: &Pod, node: &Node) -> bool {
        RESOURCES.iter().all(|resource| pod.amount(resource) == 0 || pod.amount(resource) <= self.free(node, resource))
    }

    fn node_group_rules(&self, pod: &Pod) -> Option<&'a NodeGroupRules> {
        self.world.queues.get(self.world.queue_of(pod)?)?.node_groups.as_ref()
    }

    fn is_open(&self, pod: &Pod, node: &Node) -> bool {
        let tolerates_cordon = pod.constraints.tolerations.iter().any(|toleration| toleration.key.is_empty());
        (!node.cordoned || tolerates_cordon)
            && tolerates(pod, node)
            && selects(pod, node)
            && self.node_group_rules(pod).is_none_or(|rules| rules.score(node).is_some())
    }

    fn has_free_ports(&self, pod: &Pod, node: &Node) -> bool {
        let is_taken = |port| self.on(node).flat_map(|other| &other.constraints.ports).any(|it| it.clashes_with(port));
        !pod.constraints.ports.iter().any(is_taken)
    }

    fn meets_affinity(&self, pod: &Pod, node: &Node) -> bool {
        let terms = &pod.constraints.affinity;
        let is_partner = |other: &Pod| terms.iter().all(|term| names(term, other));
        let partners = || self.living().filter(|(other, _)| is_partner(other)).map(|(_, its_node)| its_node);
        let has_key = |term: &PodTerm, node: &Node| node.labels.get(&term.topology).is_some();
        let is_first = || is_partner(pod) && !partners().any(|other| terms.iter().any(|term| has_key(term, other)));
        terms.iter().all(|term| partners().any(|other| share_a_domain(&term.topology, node, other)))
            || (is_first() && terms.iter().all(|term| has_key(term, node)))
    }

    fn meets_anti_affinity(&self, pod: &Pod, node: &Node) -> bool {
        self.pods.iter().all(|&(other, its_node)| {
            let repels = |owner: &Pod, target: &Pod| {
                let mut terms = owner.constraints.anti_affinity.iter();
                terms.any(|term| names(term, target) && share_a_domain(&term.topology, node, its_node))
            };
            !repels(pod, other) && !repels(other, pod)
        })
    }

    fn meets_spread(&self, pod: &Pod, node: &Node) -> bool {
        let hard = || pod.constraints.spread.iter().filter(|spread| spread.hard);
        hard().all(|spread| {
            let Some(own_domain) = node.labels.get(&spread.topology) else { return false };
            let is_counted = |other: &Pod| spread.selector.as_ref().is_some_and(|it| it.matches(&other.labels));
            let is_eligible = |node: &&Node| {
                hard().all(|each| node.labels.get(&each.topology).is_some())
                    && (!spread.honor_affinity || selects(pod, node))
                    && (!spread.honor_taints || tolerates(pod, node))
            };
            let mut counts: BTreeMap<Option<&Name>, u32> = BTreeMap::new();
            for other in self.world.nodes.values().filter(is_eligible) {
                let pods = self.on(other).filter(|pod| self.is_living(pod) && is_counted(pod));
                *counts.entry(other.labels.get(&spread.topology)).or_default() += pods.count() as u32;
            }
            let lowest = counts.values().min().filter(|_| counts.len() >= spread.min_domains as usize).unwrap_or(&0);
            counts.get(&Some(own_domain)).unwrap_or(&0) + u32::from(is_counted(pod)) <= lowest + spread.max_skew
        })
    }

    /// It knows the storage that `random` makes: local volumes of one size, and a capacity for each node.
    fn has_volumes(&self, pod: &Pod, node: &Node) -> bool {
        let world = self.world;
        let reaches = |volume: &Volume| volume.affinity.as_ref().is_none_or(|it| it.matches(&node.name, &node.labels));
        pod.constraints.pvcs.iter().all(|key| {
            let pvc = &world.pvcs[key];
            let mut users = self.pods.iter().filter(|(other, _)| other.constraints.pvcs.contains(key));
            if pvc.modes.read_write_once_pod && users.clone().next().is_some() {
                return false;
            }
            if pvc.class == SHARED_CLASS {
                return true;
            }
            let keys_here: BTreeSet<&Key> = self.on(node).chain([pod]).flat_map(|pod| &pod.constraints.pvcs).collect();
            let like_here = || keys_here.iter().map(|&key| &world.pvcs[key]).filter(|other| other.class == pvc.class);
            let attach_limit =
                world.node_drivers.get(&node.name).and_then(|drivers| drivers[0].1).filter(|_| pvc.class == DISK_CLASS);
            if attach_limit.is_some_and(|limit| like_here().count() > limit as usize) {
                return false;
            }
            if let Some(volume) = &pvc.volume {
                return reaches(&world.volumes[volume]);
            }
            let unbound_here = like_here().filter(|other| other.volume.is_none());
            let has_storage = if pvc.class == LOCAL_CLASS {
                unbound_here.count() <= world.volumes.values().filter(|it| it.available && reaches(it)).count()
            } else {
                Some(unbound_here.map(|other| other.bytes).sum()) <= world.capacities[&capacity_key(&node.name)].total
            };
            has_storage && users.all(|(_, its_node)| its_node.name == node.name)
        })
    }

    fn leaves_headroom(&self, pod: &Pod, node: &Node) -> bool {
        self.world.policy.filters.headroom.iter().all(|headroom| {
            let idle = self.free(node, &headroom.resource) as f64;
            let left = |resource| (self.free(node, resource) - pod.amount(resource)) as f64;
            self.ignores_headroom
                || pod.amount(&headroom.resource) > 0
                || idle == 0.0
                || (left(CPU) >= idle * headroom.millicores && left(MEMORY) >= idle * headroom.bytes)
        })
    }

    /// Whether the pod stays within a limit, beside the pods that `count` toward it.
    fn is_within(&self, pod: &Pod, limit: &Resources, counts: impl Fn(OnNode) -> bool) -> bool {
        limit.iter().all(|(resource, limit)| {
            let used = self.living().filter(|&other| counts(other)).map(|(other, _)| other.amount(resource));
            pod.amount(resource) == 0 || used.sum::<i64>() + pod.amount(resource) <= limit
        })
    }

    fn is_within_limits(&self, pod: &Pod, node: &Node) -> bool {
        let world = self.world;
        let is_within_queue = |queue: &Name| {
            let counts = |(other, _): OnNode| world.queues_of(other).contains(queue);
            world.queues.get(queue).is_none_or(|queue| self.is_within(pod, &queue.limit, counts))
        };
        let is_within_node_group = |(name, limit): &(Name, Resources)| {
            let is_inside = |node: &Node| node.labels.get(NODE_GROUP_LABEL) == Some(name);
            let counts = |(other, node): OnNode| is_inside(node) && world.queue_of(other) == world.queue_of(pod);
            !is_inside(node) || self.is_within(pod, limit, counts)
        };
        let is_within_quota = |quota: &Quota| {
            let counts = |(other, _): OnNode| world.group_of(other).is_some_and(|group| group.quotas.contains(quota));
            let pods = self.living().filter(|&other| counts(other)).map(|(other, _)| other).chain([pod]);
            let applications: BTreeSet<_> = pods.map(|pod| world.group_of(pod).map(|it| &it.application)).collect();
            self.is_within(pod, &quota.limit, counts)
                && quota.max_applications.is_none_or(|most| applications.len() <= most as usize)
        };
        world.queues_of(pod).iter().all(is_within_queue)
            && self.node_group_rules(pod).is_none_or(|rules| rules.limits.iter().all(is_within_node_group))
            && world.group_of(pod).is_none_or(|group| group.quotas.iter().all(is_within_quota))
    }
}

/// Volumes that exist, each on one node.
pub const LOCAL_CLASS: &str = "local";
/// Volumes that are provisioned on one node, within its capacity and its limit on attachments.
pub const DISK_CLASS: &str = "disk";
/// Volumes that are provisioned for all nodes.
pub const SHARED_CLASS: &str = "shared";

pub fn capacity_key(node: &str) -> Key {
    Key::new("storage", node)
}

fn tolerates(pod: &Pod, node: &Node) -> bool {
    let mut taints = node.taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule);
    taints.all(|taint| pod.constraints.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
}

fn selects(pod: &Pod, node: &Node) -> bool {
    pod.constraints.node_selector.matches(&node.labels)
        && pod.constraints.required_nodes.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels))
}

/// All pods that are checked are in one namespace.
fn names(term: &PodTerm, pod: &Pod) -> bool {
    term.pods.labels.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
}

fn share_a_domain(topology: &str, one: &Node, other: &Node) -> bool {
    one.labels.get(topology).is_some_and(|domain| other.labels.get(topology) == Some(domain))
}

/// Whether these pods are a group's minimum, in each role too.
pub fn is_minimum<'a>(group: &Group, pods: impl Iterator<Item = &'a Pod> + Clone) -> bool {
    let in_role = |role: &Name| pods.clone().filter(|pod| pod.member().role == *role).count();
    pods.clone().count() >= group.min_pods as usize
        && group.min_roles.iter().all(|(role, min)| in_role(role) >= *min as usize)
}

impl World {
    /// The plan's pods must break no rule, if they are bound in the right order. They may rely on the first of the
    /// `victims` of the same cycle being on their way out, and so counting in no spread.
    pub fn assert_binds_are_allowed(&self, plan: &Plan, victims: &[Key]) {
        let mut layout = Layout::of(self);
        layout.ignores_headroom = !victims.is_empty() || self.pods.values().any(|pod| pod.nominated.is_some());
        let binds: Vec<OnNode> =
            plan.binds.iter().map(|bind| (&self.pods[&bind.pod], &self.nodes[&bind.node])).collect();
        for count in 0..=victims.len() {
            layout.leaving = &victims[..count];
            if layout.has_a_way(&binds, &|placed| placed.len() == binds.len()) {
                return;
            }
        }
        for (pod, node) in binds {
            assert_eq!(layout.broken_rule(pod, node), None, "{} may not be bound to {}", pod.key, node.name);
            layout.pods.push((pod, node));
        }
    }

    /// Placeholders are exempt, since they go one by one as they are taken over.
    pub fn assert_no_gang_is_in_part(&self) {
        for group in self.groups.values().filter(|group| group.key.kind != GroupKind::Placeholders) {
            let bound = self.running().filter(|pod| self.group_of(pod).is_some_and(|its| its.key == group.key));
            assert!(bound.clone().count() == 0 || is_minimum(group, bound), "{} is bound in part", group.key);
        }
    }
}
