//! A unit's pods, as a tree of the group and those of its sub-groups that ask something of the network.

use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use crate::amounts::{Amounts, Size};
use crate::arena::{PodId, ShapeId, SubGroupId};
use crate::cluster::{Closeness, Cluster, Collective, DomainTree};
use crate::place::Unit;
use crate::place::members::is_one_per_node;
use crate::plugins::{NodeQuery, PodContext, Reservations};

/// What decides how many pods a node could hold. Within a unit, equal ones are the same `Rc`.
#[derive(Clone, PartialEq)]
pub struct Demand {
    pub need: Amounts,
    pub query: NodeQuery,
    pub is_one_per_node: bool,
}

/// Like pods, or like parts, in the order of their ranks.
pub enum Batch {
    Pods(Rc<Demand>, Vec<PodId>),
    Parts(Vec<Part>),
}

pub struct Part {
    pub collective: Collective,
    /// `None` only at the top.
    pub closeness: Option<Arc<Closeness>>,
    /// Those of the parts within it too.
    pub pods: Vec<PodId>,
    /// With how many of those pods make each. The first takes the most room.
    pub demands: Vec<(Rc<Demand>, i64)>,
    /// In the order in which they are placed: those with the least choice first.
    pub batches: Vec<Batch>,
    /// The same pods, but with those that take as much room as its main ones in one batch, so that a master is dealt
    /// with its workers. Empty if that is no different.
    pub merged_batches: Vec<Batch>,
    /// Some of its collective's pods are on nodes already.
    pub is_begun: bool,
    /// The waiting pods that will follow these one turn at a time, and should find room beside them.
    pub pods_to_come: i64,
}

impl Batch {
    pub fn len(&self) -> usize {
        match self {
            Self::Pods(_, pods) => pods.len(),
            Self::Parts(parts) => parts.len(),
        }
    }

    /// Those of the item at a position.
    pub fn pods_at(&self, position: usize) -> &[PodId] {
        match self {
            Self::Pods(_, pods) => &pods[position..=position],
            Self::Parts(parts) => &parts[position].pods,
        }
    }

    pub fn main_demand(&self) -> &Demand {
        match self {
            Self::Pods(demand, _) => demand,
            Self::Parts(parts) => parts[0].main_demand(),
        }
    }

    fn parts(&self) -> &[Part] {
        match self {
            Self::Pods(..) => &[],
            Self::Parts(parts) => parts,
        }
    }
}

impl Part {
    /// `None` if the unit asks nothing of the network.
    pub fn of(cluster: &Cluster, unit: &Unit, pods: &[PodId]) -> Option<Self> {
        let mut pods = pods.to_vec();
        pods.sort_by_key(|&id| {
            let pod = &cluster.pods[id];
            (pod.role(), pod.seniority().rank, &pod.spec.key)
        });
        let whole = Collective::whole(unit.group);
        // A gang's minimum takes the domain that suits the minimum. A group that is no gang says nothing of its size.
        let looks_ahead = unit.gang != Some(whole);
        let mut builder = Builder { cluster, looks_ahead, demands: HashMap::default() };
        let mut top = builder.part(whole, cluster.closeness_of(whole), pods)?;
        if top.closeness.is_none()
            && let [Batch::Parts(parts)] = &mut top.batches[..]
            && let [only] = &parts[..]
            && unit.pods.iter().all(|&pod| cluster.is_in(pod, only.collective))
        {
            top = parts.pop()?;
        }
        let spare_pods_may_ask = unit.has_spare_pods && cluster.groups[unit.group].requests().next().is_some();
        (top.closeness.is_some() || top.parts().next().is_some() || spare_pods_may_ask).then_some(top)
    }

    pub fn main_demand(&self) -> &Demand {
        &self.demands[0].0
    }

    /// Those directly within it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.batches.iter().flat_map(Batch::parts)
    }

    pub fn is_hard(&self) -> bool {
        self.closeness.as_ref().is_some_and(|closeness| closeness.is_hard())
    }

    /// At each depth, it has only like pods or only like parts.
    pub fn is_uniform(&self) -> bool {
        self.batches.len() == 1 && self.parts().take(1).all(Self::is_uniform)
    }

    /// Each sub-group within it starts with all of its pods, or with none.
    pub fn has_no_spare_pods_inside(&self, cluster: &Cluster) -> bool {
        let mut inner = cluster.groups[self.collective.group]
            .sub_groups()
            .filter(|&(id, each)| Some(id) != self.collective.sub_group && each.counts.waiting > 0);
        inner.all(|(_, each)| each.counts.on_nodes() == 0 && each.counts.waiting == each.size())
    }

    /// The outermost collective in it that has no pod on a node, and has waiting pods that will follow these.
    pub fn leads_others(&self) -> Option<Collective> {
        let leads = self.closeness.is_some() && !self.is_begun && self.pods_to_come > 0;
        if leads { Some(self.collective) } else { self.parts().find_map(Self::leads_others) }
    }

    /// All its requests are met in the same tree, and in no other.
    pub fn is_in_one_tree(&self) -> bool {
        let mut trees: Vec<&Arc<DomainTree>> = Vec::new();
        let mut parts = vec![self];
        while let Some(part) = parts.pop() {
            trees.extend(part.closeness.iter().flat_map(|closeness| &closeness.fabrics).map(|fabric| &fabric.tree));
            parts.extend(part.parts());
        }
        trees.windows(2).all(|pair| Arc::ptr_eq(pair[0], pair[1]))
    }

    fn is_like(&self, other: &Self) -> bool {
        let is_like_batch = |(a, b): (&Batch, &Batch)| {
            a.len() == b.len()
                && match (a, b) {
                    (Batch::Pods(a, _), Batch::Pods(b, _)) => Rc::ptr_eq(a, b),
                    (Batch::Parts(a), Batch::Parts(b)) => a[0].is_like(&b[0]),
                    _ => false,
                }
        };
        !self.is_begun
            && !other.is_begun
            && self.closeness.as_ref().map(Arc::as_ptr) == other.closeness.as_ref().map(Arc::as_ptr)
            && (self.demands.len(), self.batches.len()) == (other.demands.len(), other.batches.len())
            && self.demands.iter().zip(&other.demands).all(|(a, b)| Rc::ptr_eq(&a.0, &b.0) && a.1 == b.1)
            && self.batches.iter().zip(&other.batches).all(is_like_batch)
    }
}

struct Builder<'a> {
    cluster: &'a Cluster,
    looks_ahead: bool,
    demands: HashMap<ShapeId, Rc<Demand>>,
}

impl Builder<'_> {
    /// `None` if there are no pods.
    fn part(&mut self, collective: Collective, closeness: Option<Arc<Closeness>>, pods: Vec<PodId>) -> Option<Part> {
        let cluster = self.cluster;
        let mut batches = Vec::new();
        self.gather(collective, &pods, &mut batches);
        batches.sort_by_cached_key(|batch| {
            let (is_begun, is_hard) = batch.parts().first().map_or((false, false), |it| (it.is_begun, it.is_hard()));
            Reverse((is_begun, is_hard, cluster.size(&cluster.total_need(batch.pods_at(0)))))
        });

        let mut demands: Vec<(Rc<Demand>, i64)> = Vec::new();
        for &pod in &pods {
            let demand = self.demand(pod);
            match demands.iter_mut().rfind(|(each, _)| Rc::ptr_eq(each, &demand)) {
                Some((_, count)) => *count += 1,
                None => demands.push((demand, 1)),
            }
        }
        let size = |(demand, count): &(Rc<Demand>, i64)| -> Size { cluster.size(&demand.need).times(*count as u64) };
        demands.sort_by_cached_key(|each| Reverse(size(each)));

        let counts = cluster.counts_of(collective);
        let others_waiting = i64::from(counts.waiting - counts.blocked - counts.impossible) - pods.len() as i64;
        (!pods.is_empty()).then(|| Part {
            collective,
            closeness,
            merged_batches: self.merge(&pods, &demands[0].0, &batches),
            pods,
            demands,
            batches,
            is_begun: cluster.located_pods(collective).next().is_some(),
            pods_to_come: if self.looks_ahead { others_waiting.max(0) } else { 0 },
        })
    }

    fn merge(&mut self, pods: &[PodId], main: &Rc<Demand>, batches: &[Batch]) -> Vec<Batch> {
        if batches.len() < 2 || batches.iter().any(|batch| matches!(batch, Batch::Parts(_))) {
            return Vec::new();
        }
        let nodes = &self.cluster.nodes;
        let scarcest = main.need.iter().max_by_key(|&(resource, amount)| nodes.fraction(resource, amount));
        let mut merged = vec![Batch::Pods(main.clone(), Vec::new())];
        for &pod in pods {
            let demand = self.demand(pod);
            let takes_as_much = scarcest.is_some_and(|(resource, amount)| demand.need.get(resource) == amount);
            add_pod(&mut merged, if takes_as_much && demand.query == main.query { main.clone() } else { demand }, pod);
        }
        if merged.len() < batches.len() { merged } else { Vec::new() }
    }

    /// A sub-group that asks nothing of the network is no part. Its pods are its parent's, one after another.
    fn gather(&mut self, parent: Collective, pods: &[PodId], batches: &mut Vec<Batch>) {
        let cluster = self.cluster;
        let group = &cluster.groups[parent.group];
        let mut children: Vec<(SubGroupId, Vec<PodId>)> = Vec::new();
        let mut positions: HashMap<SubGroupId, usize> = HashMap::default();
        for &pod in pods {
            let child = group.sub_groups_of(&cluster.pods[pod]).find(|(_, each)| each.parent == parent.sub_group);
            let Some((child, _)) = child else {
                add_pod(batches, self.demand(pod), pod);
                continue;
            };
            let position = *positions.entry(child).or_insert(children.len());
            if position == children.len() {
                children.push((child, Vec::new()));
            }
            children[position].1.push(pod);
        }
        for (sub_group, pods) in children {
            let child = Collective { sub_group: Some(sub_group), ..parent };
            match cluster.closeness_of(child) {
                None => self.gather(child, &pods, batches),
                closeness => add_part(batches, self.part(child, closeness, pods)),
            }
        }
    }

    fn demand(&mut self, pod: PodId) -> Rc<Demand> {
        let cluster = self.cluster;
        let shape = cluster.shape(pod).without_pvcs.unwrap_or(cluster.pods[pod].shape);
        // Pods of one shape may differ in whether their own anti-affinity matches them.
        let is_one_per_node = is_one_per_node(cluster, pod);
        if let Some(known) = self.demands.get(&shape).filter(|known| known.is_one_per_node == is_one_per_node) {
            return known.clone();
        }
        let query = NodeQuery::in_any_domain(PodContext { cluster, id: pod, reservations: Reservations::Ignore });
        let demand = Demand { need: cluster.need(pod).clone(), query, is_one_per_node };
        let shared = self.demands.values().find(|known| ***known == demand).cloned().unwrap_or_else(|| Rc::new(demand));
        self.demands.insert(shape, shared.clone());
        shared
    }
}

fn add_pod(batches: &mut Vec<Batch>, demand: Rc<Demand>, pod: PodId) {
    match batches.iter_mut().rfind(|batch| matches!(batch, Batch::Pods(each, _) if Rc::ptr_eq(each, &demand))) {
        Some(Batch::Pods(_, pods)) => pods.push(pod),
        _ => batches.push(Batch::Pods(demand, vec![pod])),
    }
}

fn add_part(batches: &mut Vec<Batch>, part: Option<Part>) {
    let Some(part) = part else { return };
    match batches.iter_mut().rfind(|batch| batch.parts().first().is_some_and(|first| first.is_like(&part))) {
        Some(Batch::Parts(parts)) => parts.push(part),
        _ => batches.push(Batch::Parts(vec![part])),
    }
}
