//! The domains that a part could go to, the best first.

use std::cmp::Reverse;

use super::part::Part;
use super::room::Room;
use super::{DomainSearch, ENTRIES_PER_CHECK, Region};
use crate::cluster::{Cluster, DomainId, DomainTree, Fabric};

/// Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    /// How many of the pods to come would find no room there.
    left_out: i64,
    tier: u32,
    free_slots: i64,
}

#[derive(Clone, Copy)]
struct Candidate {
    standing: Standing,
    /// The position of its fabric.
    fabric: usize,
    domain: DomainId,
    holds_part: bool,
}

pub struct Prospect {
    pub region: Region,
    pub tier: u32,
    /// False if only another choice of the unit's pods could fit there.
    pub holds_part: bool,
}

/// Most parts take their first, so they are put in order only as they are asked for.
pub struct Prospects {
    within: Region,
    later: Vec<Candidate>,
    /// Those of the best standing, the next last.
    next: Vec<Candidate>,
    /// For a part that has no request of its own, and so just the one prospect.
    anywhere: Option<Prospect>,
}

impl DomainSearch<'_> {
    /// The domains with room for a part.
    pub(super) fn prospects(&mut self, cluster: &Cluster, part: &Part, within: &Region) -> Prospects {
        let mut prospects = self.gather_prospects(cluster, part, within, |_, _, _| None);
        prospects.anywhere.take_if(|anywhere| !anywhere.holds_part);
        prospects
    }

    /// Those, and the domains with room for as many of `all` its pods as it lacks.
    pub(super) fn prospects_for_any_choice(
        &mut self,
        cluster: &Cluster,
        part: &Part,
        all: &Part,
        pods_lacking: usize,
        within: &Region,
    ) -> Prospects {
        self.gather_prospects(cluster, part, within, |search, fabric, top| {
            let slots = all.demands.iter().map(|(demand, _)| search.slots(cluster, demand, &fabric.tree, top));
            let slots: Vec<Room> = slots.collect();
            let could_suffice = |domain: DomainId| {
                let placeable = all.demands.iter().zip(&slots).map(|((_, count), slots)| slots.of(domain).min(*count));
                placeable.sum::<i64>() >= pods_lacking as i64
            };
            Some(fabric.tree.subtree(top).map(could_suffice).collect())
        })
    }

    /// `others` says, for a domain and each below it, whether it is worth trying even if it cannot hold the part.
    fn gather_prospects(
        &mut self,
        cluster: &Cluster,
        part: &Part,
        within: &Region,
        others: impl Fn(&mut Self, &Fabric, DomainId) -> Option<Vec<bool>>,
    ) -> Prospects {
        let mut prospects = Prospects { within: within.clone(), later: Vec::new(), next: Vec::new(), anywhere: None };
        let Some(closeness) = &part.closeness else {
            let holds_part = self.has_room_anywhere(cluster, part);
            prospects.anywhere = Some(Prospect { region: within.clone(), tier: u32::MAX, holds_part });
            return prospects;
        };
        for (position, fabric) in closeness.fabrics.iter().enumerate() {
            let tree = &fabric.tree;
            let begun_in = tree.common_domain(cluster.located_pods(part.collective).map(|(_, node)| node));
            let top = match begun_in {
                Some(domain) => fabric.widest_around(domain),
                None => Some(within.top_in(tree)),
            };
            let Some(top) = top else { continue };
            let room = self.room_for_part(cluster, part, tree, top);
            let slots = self.slots(cluster, part.main_demand(), tree, top);
            let others = others(self, fabric, top);
            let wanted = if part.is_begun { 0 } else { part.demands[0].1 + part.pods_to_come };
            let candidate = |domain: DomainId| {
                let holds_part = room.of(domain) > 0;
                let is_worth_trying =
                    holds_part || others.as_ref().is_some_and(|all| all[domain.index() - top.index()]);
                if !is_worth_trying || !fabric.allows(domain) {
                    return None;
                }
                let free_slots = slots.of(domain);
                let left_out = (wanted - free_slots).clamp(0, part.pods_to_come);
                let standing = Standing { left_out, tier: tree[domain].tier, free_slots };
                Some(Candidate { standing, fabric: position, domain, holds_part })
            };
            match begun_in {
                Some(lowest) => {
                    let around_it = tree.upward(lowest).take_while(|&domain| tree.contains(top, domain));
                    prospects.later.extend(around_it.filter_map(candidate));
                }
                None => prospects.later.extend(tree.subtree(top).filter_map(candidate)),
            }
        }
        prospects
    }

    fn has_room_anywhere(&mut self, cluster: &Cluster, part: &Part) -> bool {
        let Some(fabric) = part.parts().find_map(Part::only_fabric) else { return true };
        self.room_for_part(cluster, part, &fabric.tree, DomainId::ROOT).of(DomainId::ROOT) > 0
    }

    pub(super) fn next_prospect(&mut self, cluster: &Cluster, all: &mut Prospects, part: &Part) -> Option<Prospect> {
        let Some(closeness) = &part.closeness else { return all.anywhere.take() };
        while all.next.len() + all.later.len() > 0 && !self.is_spent() {
            let Some(Candidate { standing, fabric, domain, holds_part }) = all.next.pop() else {
                self.take_best_standing(cluster, all, part, &closeness.fabrics);
                continue;
            };
            let region = all.within.and(&closeness.fabrics[fabric].tree, domain);
            if !region.is_empty() {
                return Some(Prospect { region, tier: standing.tier, holds_part });
            }
        }
        None
    }

    /// Among equals, the one in which the part would use the fewest children comes first, and then the first name.
    fn take_best_standing(&mut self, cluster: &Cluster, all: &mut Prospects, part: &Part, fabrics: &[Fabric]) {
        self.placer.search_work += all.later.len() as u64 / ENTRIES_PER_CHECK;
        let best = all.later.iter().map(|candidate| candidate.standing).min();
        all.next.extend(all.later.extract_if(.., |candidate| Some(candidate.standing) == best));
        let (demand, count) = &part.demands[0];
        let placer = &mut *self.placer;
        all.next.sort_by_cached_key(|&Candidate { fabric, domain, .. }| {
            let tree = &fabrics[fabric].tree;
            let mut children = 0;
            if !tree.is_leaf(domain) {
                let slots = placer.slot_cache.slots(cluster, &mut placer.index, tree, demand);
                children = fewest_children(tree, domain, slots, *count);
            }
            Reverse((children, fabric, domain))
        });
    }
}

fn fewest_children(tree: &DomainTree, domain: DomainId, slots: &[i64], mut pods: i64) -> usize {
    let mut children: Vec<i64> = tree.children(domain).map(|child| slots[child.index()]).collect();
    children.sort_unstable();
    let mut count = 0;
    while pods > 0
        && let Some(roomiest) = children.pop()
    {
        pods -= roomiest;
        count += 1;
    }
    count
}
