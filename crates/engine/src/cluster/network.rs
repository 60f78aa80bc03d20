//! What a topology request means in this cluster: its trees, and the domains that its hard limit allows.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Cluster, Collective, DomainId, DomainSums, DomainTree, GroupEntry, NodeIndex, NodeSet};
use crate::amounts::Resource;
use crate::arena::PodId;
use crate::model::{Domains, Hierarchy, Level, Tier, TopologyRequest, TopologySource};

/// More requests than this are dropped and worked out again, since users may name any label.
const MAX_CACHED_REQUESTS: usize = 256;

#[derive(Clone, Default)]
pub struct Network {
    pub hierarchies: Vec<Hierarchy>,
    cache: RefCell<Cache>,
}

impl Network {
    /// Whether any request has been looked at since the nodes last changed.
    pub fn has_been_asked(&self) -> bool {
        !self.cache.borrow().requests.is_empty()
    }
}

#[derive(Clone, Default)]
struct Cache {
    /// Of the nodes. A change of the hierarchies raises it too.
    epoch: u64,
    trees: Vec<(Domains, Arc<DomainTree>)>,
    requests: HashMap<TopologyRequest, Arc<Closeness>>,
    /// What is used of a resource in each domain, and what is allocatable.
    use_of_domains: Vec<(Resource, [DomainSums; 2])>,
}

/// A request, with the trees in which it can be met.
pub struct Closeness {
    pub request: TopologyRequest,
    /// Any one of them will do. Most clusters have just one.
    pub fabrics: Vec<Fabric>,
    /// It names a tier or a hierarchy that does not exist.
    pub is_unknown: bool,
    /// Those that are in some domain which it allows.
    nodes: NodeSet,
}

/// One tree, as a request sees it.
pub struct Fabric {
    pub tree: Arc<DomainTree>,
    /// For each domain, the widest around it that the request allows. For a soft request that is the root.
    widest: Vec<Option<DomainId>>,
}

impl Fabric {
    /// `allows` picks the tiers that may be the widest, and is `None` for a soft request.
    fn new(tree: Arc<DomainTree>, allows: Option<impl Fn(u32) -> bool>) -> Self {
        let mut widest: Vec<Option<DomainId>> = Vec::with_capacity(tree.len());
        for id in tree.subtree(DomainId::ROOT) {
            let domain = &tree[id];
            let is_allowed = allows.as_ref().is_none_or(|allows| domain.is_declared && allows(domain.tier));
            let around_parent = domain.parent.and_then(|parent| widest[parent.index()]);
            widest.push(around_parent.or(is_allowed.then_some(id)));
        }
        Self { tree, widest }
    }

    pub fn widest_around(&self, domain: DomainId) -> Option<DomainId> {
        self.widest[domain.index()]
    }

    /// Whether pods may be spread over this domain. The rest of a domain's nodes is no domain of its own.
    pub fn allows(&self, domain: DomainId) -> bool {
        self.widest_around(domain).is_some() && (self.tree[domain].is_declared || domain == DomainId::ROOT)
    }

    /// The widest domains that it allows, at or below this one. They have no node in common.
    pub fn widest_within(&self, top: DomainId) -> impl Iterator<Item = DomainId> {
        let is_widest = move |&each: &DomainId| self.widest_around(each).map(|widest| widest.max(top)) == Some(each);
        self.tree.subtree(top).filter(is_widest)
    }
}

impl Closeness {
    pub fn is_hard(&self) -> bool {
        self.request.required.is_some()
    }
}

/// Where a hard limit lets the next pod of a group or sub-group go.
#[derive(Clone)]
pub struct DomainLimit {
    pub closeness: Arc<Closeness>,
    /// Once some of its pods are on nodes: the one domain that is left in each fabric, by the fabric's position.
    pub fixed: Option<SmallVec<[(usize, DomainId); 1]>>,
}

impl DomainLimit {
    pub fn allows(&self, node: NodeIndex) -> bool {
        let Some(fixed) = &self.fixed else { return self.closeness.nodes.contains(node.get()) };
        fixed.iter().any(|&(fabric, domain)| {
            let tree = &self.closeness.fabrics[fabric].tree;
            tree.contains(domain, tree.leaf(node))
        })
    }

    pub fn keep_allowed(&self, nodes: &mut NodeSet) {
        let Some(fixed) = &self.fixed else { return nodes.intersect_with(&self.closeness.nodes) };
        let of_each = fixed.iter().map(|&(fabric, domain)| self.closeness.fabrics[fabric].tree.node_set(domain));
        match of_each.reduce(|all, more| &all | &more) {
            Some(allowed) => nodes.intersect_with(&allowed),
            None => nodes.clear(),
        }
    }
}

impl PartialEq for DomainLimit {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.closeness, &other.closeness) && self.fixed == other.fixed
    }
}

impl Eq for DomainLimit {}

impl Hash for DomainLimit {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (Arc::as_ptr(&self.closeness), &self.fixed).hash(hasher);
    }
}

impl Cluster {
    /// Returns whether they differ from the last.
    pub fn put_hierarchies(&mut self, hierarchies: Vec<Hierarchy>) -> bool {
        let has_changed = self.network.hierarchies != hierarchies;
        self.network.hierarchies = hierarchies;
        self.nodes.epoch += u64::from(has_changed);
        has_changed
    }

    pub fn domain_tree(&self, domains: &Domains) -> Arc<DomainTree> {
        let mut cache = self.network_cache();
        if let Some((_, tree)) = cache.trees.iter().find(|(each, _)| each == domains) {
            return tree.clone();
        }
        let tree = Arc::new(DomainTree::new(&self.nodes, domains));
        cache.trees.push((domains.clone(), tree.clone()));
        tree
    }

    pub fn closeness(&self, request: &TopologyRequest) -> Arc<Closeness> {
        if let Some(known) = self.network_cache().requests.get(request) {
            return known.clone();
        }
        let fabrics = self.fabrics(request);
        let mut nodes = self.nodes.table().no_nodes();
        for fabric in &fabrics {
            let allowed = fabric.widest_within(DomainId::ROOT).flat_map(|domain| fabric.tree.nodes(domain));
            nodes.extend(allowed.map(|node| node.get()));
        }
        let is_unknown = request.names_what_is_missing(&self.network.hierarchies);
        let closeness = Arc::new(Closeness { request: request.clone(), fabrics, is_unknown, nodes });
        self.network_cache().requests.insert(request.clone(), closeness.clone());
        closeness
    }

    /// Gives `read` what is used of a resource in each domain, and what is allocatable.
    pub fn read_domain_use(&self, tree: &Arc<DomainTree>, resource: Resource, read: impl FnOnce(&[i64], &[i64])) {
        let all = &mut self.network_cache().use_of_domains;
        let known = all.iter().position(|(each, [used, _])| *each == resource && Arc::ptr_eq(&used.tree, tree));
        let position = known.unwrap_or_else(|| {
            all.push((resource, [(); 2].map(|()| DomainSums::new(tree.clone()))));
            all.len() - 1
        });
        let (_, [used, allocatable]) = &mut all[position];
        read(
            used.catch_up(&self.nodes, |_, node| node.used.get(resource)),
            allocatable.catch_up(&self.nodes, |_, node| node.allocatable.get(resource)),
        );
    }

    fn network_cache(&self) -> std::cell::RefMut<'_, Cache> {
        let mut cache = self.network.cache.borrow_mut();
        if cache.epoch != self.nodes.epoch || cache.requests.len() > MAX_CACHED_REQUESTS {
            *cache = Cache { epoch: self.nodes.epoch, ..Cache::default() };
        }
        cache
    }

    fn fabrics(&self, request: &TopologyRequest) -> Vec<Fabric> {
        if let Some(Tier::Label(label)) = &request.required {
            let tree = self.domain_tree(&Domains::Levels(vec![Level { label: label.clone(), tier: 1, alias: None }]));
            return vec![Fabric::new(tree, Some(|_| true))];
        }
        let fabric = |hierarchy: &Hierarchy| {
            let highest = request.required.as_ref().and_then(|tier| hierarchy.tier(tier));
            // A node that lacks the label which a request names is not used, whatever narrower domain it is in.
            let names_a_label =
                matches!(request.required, Some(Tier::Named(_))) && hierarchy.source != TopologySource::Volcano;
            let allows = |highest: u32| move |tier: u32| tier == highest || (tier < highest && !names_a_label);
            Fabric::new(self.domain_tree(&hierarchy.domains), highest.map(allows))
        };
        request.hierarchies(&self.network.hierarchies).into_iter().map(fabric).collect()
    }

    /// What a group or sub-group asks of the network, unless that is nothing that the cluster can tell apart.
    pub fn closeness_of(&self, collective: Collective) -> Option<Arc<Closeness>> {
        let group = &self.groups[collective.group];
        let request = match collective.sub_group {
            Some(sub_group) => group.sub_group(sub_group).spec.topology.as_ref(),
            None => group.topology().map(|request| &**request).or_else(|| self.default_topology_of(group)),
        };
        Some(self.closeness(request?)).filter(|closeness| closeness.is_hard() || !closeness.fabrics.is_empty())
    }

    /// A sub-group that has all of a gang's pods asks for the gang.
    fn default_topology_of(&self, group: &GroupEntry) -> Option<&TopologyRequest> {
        let default = self.policy.default_topology.as_ref().filter(|_| group.is_gang())?;
        let mut sub_groups = group.sub_groups_of(&self.pods[*group.pods.first()?]);
        let has_asked = sub_groups.any(|(_, each)| each.spec.topology.is_some() && each.pods.len() == group.pods.len());
        (!has_asked).then_some(default)
    }

    /// Those of its pods that are bound or nominated, each with its node.
    pub fn located_pods(&self, collective: Collective) -> impl Iterator<Item = (PodId, NodeIndex)> {
        let has_any = self.counts_of(collective).on_nodes() > 0;
        let pods = if has_any { self.pods_of(collective) } else { &[] };
        let table = self.nodes.table();
        pods.iter().filter_map(move |&id| {
            let pod = &self.pods[id];
            let node = pod.status().node().filter(|_| pod.is_placed_or_nominated())?;
            Some((id, table.find(node)?))
        })
    }

    /// `None` unless it has a hard limit.
    pub fn domain_limit(&self, collective: Collective) -> Option<DomainLimit> {
        let closeness = self.closeness_of(collective).filter(|closeness| closeness.is_hard())?;
        let nodes = || self.located_pods(collective).map(|(_, node)| node);
        let domain_in = |(position, fabric): (usize, &Fabric)| {
            Some((position, fabric.widest_around(fabric.tree.common_domain(nodes())?)?))
        };
        let fixed = nodes().next().map(|_| closeness.fabrics.iter().enumerate().filter_map(domain_in).collect());
        Some(DomainLimit { closeness, fixed })
    }

    /// The hard limits of a pod's group and sub-groups. Most pods have none.
    #[inline]
    pub fn domain_limits(&self, pod: PodId) -> Vec<DomainLimit> {
        if !self.group_of(pod).is_some_and(|(_, group)| group.has_hard_limit()) {
            return Vec::new();
        }
        self.collectives_of(pod).filter_map(|collective| self.domain_limit(collective)).collect()
    }
}
