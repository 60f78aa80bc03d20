//! Chooses the domains in which to make room for a unit with a topology, by eviction or by waiting for pods to end.
//!
//! The caller puts a price on each slot that a node has or could be given. A domain costs what its dearest needed slot
//! does, and then as many slots as must be freed. That is an estimate, so the caller tries several choices.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::Region;
use super::part::{Demand, Part};
use crate::amounts::{Resource, Totals};
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, DomainId, DomainTree, Fabric, Placement};
use crate::index::{Index, Scope};
use crate::place::Unit;

/// A node that claims to hold any number of pods must not fill the memory.
const MAX_SLOTS_PER_NODE: usize = 512;

/// What it would take to give a node's room to a unit.
pub trait SlotPrices {
    type Price: Copy + Ord;

    /// The pods of a node that could go, each with its price, the cheapest first.
    fn removable(&self, cluster: &Cluster, node: NodeId) -> Vec<(Self::Price, PodId)>;
}

/// One kind of pod in one domain. The addresses are of values that the unit's part keeps alive.
type SlotKey = (*const Demand, *const DomainTree, DomainId);

/// One choice of domains after another, the most promising first. They differ in that of the first limited part.
pub struct Clearing<P: SlotPrices> {
    part: Option<Part>,
    pricer: DomainPricer<P>,
    choices_made: usize,
}

struct DomainPricer<P: SlotPrices> {
    prices: P,
    scope: Scope,
    /// The outermost part is to be in one domain of this tier, which is closer than its limit asks.
    tier: Option<u32>,
    /// The price of each slot, the cheapest first. A slot that is free has none.
    slots: HashMap<SlotKey, Vec<Option<P::Price>>>,
}

/// What making room in one domain would take. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DomainPrice<Price> {
    /// Of the slots that are needed. `None` if all of those are free.
    dearest: Option<Price>,
    slots_to_free: usize,
    slots_in_all: usize,
}

/// The nodes that each pod may use.
#[derive(Clone)]
pub struct DomainChoice<Price> {
    /// The dearest slot in the domain of the first limited part. No later choice has a cheaper one.
    pub dearest: Option<Price>,
    scopes: HashMap<PodId, Scope>,
    slots_taken: HashMap<SlotKey, usize>,
    /// How many of the best domains the first limited part passes over. `None` once it has.
    to_skip: Option<usize>,
}

impl<Price> DomainChoice<Price> {
    /// A pod that is not of the unit's first choice has only its own limits, which hold as a filter.
    pub fn scope_of(&self, pod: PodId, otherwise: &Scope) -> Scope {
        self.scopes.get(&pod).unwrap_or(otherwise).clone()
    }

    fn taken(&self, slot_key: SlotKey) -> usize {
        self.slots_taken.get(&slot_key).copied().unwrap_or(0)
    }
}

impl<P: SlotPrices> Clearing<P> {
    pub fn new(cluster: &Cluster, unit: &Unit, scope: &Scope, prices: P) -> Self {
        Self {
            part: Part::of(cluster, unit, &unit.first_choice),
            pricer: DomainPricer { prices, scope: scope.clone(), tier: None, slots: HashMap::default() },
            choices_made: 0,
        }
    }

    /// Starts again, with the domains of this tier.
    pub fn narrow_to(&mut self, tier: u32) {
        (self.pricer.tier, self.choices_made) = (Some(tier), 0);
    }

    /// Those at which the unit would be closer than on these nodes, the lowest first.
    pub fn tiers_below(&self, cluster: &Cluster, placements: &[(PodId, Placement)]) -> BTreeSet<u32> {
        let Some(part) = &self.part else { return BTreeSet::new() };
        let fabrics = || part.closeness.iter().flat_map(|closeness| &closeness.fabrics);
        let nodes = || {
            let to_come = placements.iter().map(|(_, placement)| cluster.nodes.table().index(placement.node));
            cluster.located_pods(part.collective).map(|(_, node)| node).chain(to_come)
        };
        let spanned = fabrics().filter_map(|Fabric { tree, .. }| Some(tree[tree.common_domain(nodes())?].tier)).min();
        let tiers = fabrics().flat_map(|Fabric { tree, .. }| tree.subtree(DomainId::ROOT).map(|each| tree[each].tier));
        tiers.filter(|&tier| Some(tier) < spanned).collect()
    }

    pub fn next(&mut self, cluster: &Cluster, index: &mut Index) -> Option<DomainChoice<P::Price>> {
        let mut choice = DomainChoice {
            dearest: None,
            scopes: HashMap::default(),
            slots_taken: HashMap::default(),
            to_skip: Some(self.choices_made),
        };
        self.choices_made += 1;
        let everywhere = Region::anywhere_in(&self.pricer.scope);
        let is_made = self.pricer.choose(cluster, index, self.part.as_ref()?, &everywhere, &mut choice);
        (is_made && !choice.scopes.is_empty()).then_some(choice)
    }
}

impl<P: SlotPrices> DomainPricer<P> {
    fn choose(
        &mut self,
        cluster: &Cluster,
        index: &mut Index,
        part: &Part,
        within: &Region,
        choice: &mut DomainChoice<P::Price>,
    ) -> bool {
        let tier = self.tier.filter(|_| choice.to_skip.is_some());
        if !part.is_hard() && tier.is_none() {
            return part.parts().all(|inner| self.choose(cluster, index, inner, within, choice));
        }
        let to_skip = choice.to_skip.take();
        let domains = self.cheapest_first(cluster, index, part, domains_for(cluster, part, within, tier), choice);
        for (dearest, tree, domain) in domains.into_iter().skip(to_skip.unwrap_or(0)) {
            let region = within.and(&tree, domain);
            if region.is_empty() {
                continue;
            }
            let before = part.parts().next().map(|_| choice.clone());
            let nodes = region.nodes();
            choice.scopes.extend(part.pods.iter().map(|&pod| (pod, nodes.clone())));
            let wanted = part.demands.iter().map(|(demand, count)| (slot_key(demand, &tree, domain), *count as usize));
            let taken: Vec<_> = wanted.map(|(slot_key, count)| (slot_key, choice.taken(slot_key) + count)).collect();
            if part.parts().all(|inner| self.choose(cluster, index, inner, &region, choice)) {
                choice.slots_taken.extend(taken);
                if to_skip.is_some() {
                    choice.dearest = dearest;
                }
                return true;
            }
            if let Some(before) = before {
                *choice = before;
            }
        }
        false
    }

    fn cheapest_first(
        &mut self,
        cluster: &Cluster,
        index: &mut Index,
        part: &Part,
        domains: Vec<(Arc<DomainTree>, DomainId)>,
        choice: &DomainChoice<P::Price>,
    ) -> Vec<(Option<P::Price>, Arc<DomainTree>, DomainId)> {
        let with_price =
            |(tree, domain)| Some((self.price(cluster, index, part, &tree, domain, choice)?, tree, domain));
        let mut priced: Vec<_> = domains.into_iter().filter_map(with_price).collect();
        priced.sort_by_key(|&(price, ..)| price);
        priced.into_iter().map(|(price, tree, domain)| (price.dearest, tree, domain)).collect()
    }

    /// `None` if the domain has too few slots.
    fn price(
        &mut self,
        cluster: &Cluster,
        index: &mut Index,
        part: &Part,
        tree: &Arc<DomainTree>,
        domain: DomainId,
        choice: &DomainChoice<P::Price>,
    ) -> Option<DomainPrice<P::Price>> {
        let mut price: DomainPrice<P::Price> = DomainPrice { dearest: None, slots_to_free: 0, slots_in_all: 0 };
        for (demand, count) in &part.demands {
            let slot_key = slot_key(demand, tree, domain);
            let slots = self.slots.entry(slot_key).or_insert_with(|| {
                let candidates = index.candidate_set(cluster, &demand.query);
                let is_open = |node: &&_| self.scope.contains(**node) && candidates.nodes.contains(node.get());
                let mut slots = Vec::new();
                for &node in tree.nodes(domain).iter().filter(is_open) {
                    let node = cluster.nodes.table().id(node);
                    add_slots(cluster, &self.prices, node, |free| demand.slots(free) as usize, &mut slots);
                }
                slots.sort_unstable();
                slots
            });
            let needed = slots.get(choice.taken(slot_key)..)?.get(..*count as usize)?;
            price.dearest = price.dearest.max(needed.last().copied().flatten());
            price.slots_to_free += needed.len() - needed.partition_point(Option::is_none);
            price.slots_in_all += slots.len() - choice.taken(slot_key);
        }
        Some(price)
    }
}

/// Those of one tier, or else the widest that the part's hard limit allows.
fn domains_for(cluster: &Cluster, part: &Part, within: &Region, tier: Option<u32>) -> Vec<(Arc<DomainTree>, DomainId)> {
    let mut domains = Vec::new();
    for fabric in part.closeness.iter().flat_map(|closeness| &closeness.fabrics) {
        let tree = &fabric.tree;
        let begun_in = tree.common_domain(cluster.located_pods(part.collective).map(|(_, node)| node));
        let is_of_its_tier = |&domain: &DomainId| Some(tree[domain].tier) == tier && fabric.allows(domain);
        let found: Vec<DomainId> = match (begun_in, tier) {
            (Some(lowest), Some(_)) => tree.upward(lowest).filter(is_of_its_tier).collect(),
            (Some(lowest), None) => fabric.widest_around(lowest).into_iter().collect(),
            (None, Some(_)) => tree.subtree(within.top_in(tree)).filter(is_of_its_tier).collect(),
            (None, None) => fabric.widest_within(within.top_in(tree)).collect(),
        };
        domains.extend(found.into_iter().map(|domain| (tree.clone(), domain)));
    }
    domains
}

fn slot_key(demand: &Rc<Demand>, tree: &Arc<DomainTree>, domain: DomainId) -> SlotKey {
    (Rc::as_ptr(demand), Arc::as_ptr(tree), domain)
}

/// Appends the price of each slot that a node has or could be given. `count` says how many some free room holds.
pub fn add_slots<P: SlotPrices>(
    cluster: &Cluster,
    prices: &P,
    id: NodeId,
    count: impl Fn(&dyn Fn(Resource) -> i64) -> usize,
    slots: &mut Vec<Option<P::Price>>,
) {
    let node = &cluster.nodes[id];
    let first = slots.len();
    let mut freed = Totals::default();
    let mut add_up_to = |freed: &Totals, price| {
        let free = |resource: Resource| node.free(resource).saturating_add(freed.get(resource));
        slots.resize(first + count(&free).min(MAX_SLOTS_PER_NODE), price);
    };
    add_up_to(&freed, None);
    for (price, pod) in prices.removable(cluster, id) {
        freed.add(cluster.need(pod), 1);
        add_up_to(&freed, Some(price));
    }
}
