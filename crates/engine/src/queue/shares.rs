//! Fair shares: `proportion`'s water-filling, `capacity`'s stated shares, and the same filling down a weighted tree.

use crate::amounts::{Amounts, Resource, Share};
use crate::arena::QueueId;
use crate::cluster::Cluster;
use crate::model::Sharing;

/// The filling converges geometrically. This only guards against a rounding error that never dies out.
const MAX_ROUNDS: usize = 10_000;
/// This part of the total counts as nothing. It is relative, since an `f64` cannot add a millionth to a sum of bytes.
const TRACE: f64 = 1e-12;

/// One queue's demand on one resource.
#[derive(Clone, Copy)]
struct Demand {
    weight: f64,
    floor: f64,
    cap: f64,
}

/// Divides `total` by weight, handing what a demand cannot use to the others.
fn fill(total: f64, demands: &[Demand]) -> Vec<f64> {
    let (mut shares, mut open, mut left) = (vec![0.0; demands.len()], (0..demands.len()).collect::<Vec<_>>(), total);
    for _ in 0..MAX_ROUNDS {
        let level = left / open.iter().map(|&at| demands[at].weight).sum::<f64>();
        open.retain(|&at| {
            let Demand { weight, floor, cap } = demands[at];
            let share = (shares[at] + level * weight).min(cap).max(floor);
            left -= share - shares[at];
            shares[at] = share;
            share < cap
        });
        if open.is_empty() || left <= total * TRACE {
            break;
        }
    }
    shares
}

impl Cluster {
    /// Works out every queue's share. Returns whether any changed.
    pub fn share_out(&mut self) -> bool {
        let shares = match self.policy.sharing {
            Sharing::None => Vec::new(),
            Sharing::Weighted => self.weighted_shares(None),
            Sharing::Deserved { hierarchical } => {
                self.queues.attached.iter().map(|&queue| (queue, self.stated_share(queue, hierarchical))).collect()
            }
            Sharing::WeightedTree => self.tree_shares(),
        };
        let changed = shares.iter().any(|(queue, share)| self.queues[*queue].share != *share);
        self.queues.entries_mut().for_each(|queue| queue.share.0.clear());
        shares.into_iter().for_each(|(queue, share)| self.queues[queue].share = share);
        changed
    }

    fn weighted_shares(&self, extra: Option<(QueueId, &Amounts)>) -> Vec<(QueueId, Share)> {
        let leaves: Vec<QueueId> = self.queues.leaves().filter(|&leaf| self.queues[leaf].groups > 0).collect();
        self.divide(&leaves, extra, |resource| self.nodes.capacity.get(resource) as f64)
    }

    fn tree_shares(&self) -> Vec<(QueueId, Share)> {
        let whole = Share(self.nodes.capacity.iter().map(|(resource, amount)| (resource, amount as f64)).collect());
        let (mut shares, mut next) = (vec![(self.queues.root, whole)], 0);
        while let Some((parent, share)) = shares.get(next) {
            let children =
                self.divide(&self.queues[*parent].children, None, |resource| share.find(resource).unwrap_or(0.0));
            shares.extend(children);
            next += 1;
        }
        shares
    }

    /// `extra` is demand that has no pods yet.
    fn divide(
        &self,
        queues: &[QueueId],
        extra: Option<(QueueId, &Amounts)>,
        total: impl Fn(Resource) -> f64,
    ) -> Vec<(QueueId, Share)> {
        let mut shares: Vec<_> = queues.iter().map(|&queue| (queue, Share::default())).collect();
        for resource in self.resources.all().filter(|&resource| resource != Resource::PODS) {
            let demand = |&id: &QueueId| {
                let (queue, extra) =
                    (&self.queues[id], extra.filter(|extra| extra.0 == id).map_or(0, |extra| extra.1.get(resource)));
                let cap = queue.demand(resource).saturating_add(extra).min(self.real_capability(id, resource));
                Demand {
                    weight: queue.spec.weight.max(1).into(),
                    floor: queue.terms.guarantee.get(resource) as f64,
                    cap: cap as f64,
                }
            };
            let demands: Vec<Demand> = queues.iter().map(demand).collect();
            if demands.iter().any(|demand| demand.cap > 0.0 || demand.floor > 0.0) {
                shares
                    .iter_mut()
                    .zip(fill(total(resource), &demands))
                    .for_each(|((_, share), amount)| share.0.push((resource, amount)));
            }
        }
        shares
    }

    fn stated_share(&self, id: QueueId, hierarchical: bool) -> Share {
        let terms = &self.queues[id].terms;
        let amount = |resource| {
            let (deserved, guarantee) = (terms.deserved.find(resource), terms.guarantee.find(resource));
            let deserved = deserved
                .map(|amount| if hierarchical { amount } else { amount.min(self.real_capability(id, resource)) });
            deserved.max(guarantee).map(|amount| (resource, amount as f64))
        };
        Share(self.resources.all().filter_map(amount).collect())
    }

    /// With `need` added, the queue is within its share in every resource of `need` that the share names, and it names one.
    pub fn is_within_share(&self, queue: QueueId, need: &Amounts) -> bool {
        self.fits_share(queue, &self.queues[queue].share, need)
    }

    /// The same for pods that do not exist yet, and so are no part of the queue's demand.
    pub(super) fn would_be_within_share(&self, queue: QueueId, need: &Amounts) -> bool {
        if self.policy.sharing != Sharing::Weighted {
            return self.policy.sharing == Sharing::WeightedTree || self.is_within_share(queue, need);
        }
        self.weighted_shares(Some((queue, need)))
            .iter()
            .any(|(id, share)| *id == queue && self.fits_share(queue, share, need))
    }

    fn fits_share(&self, queue: QueueId, share: &Share, need: &Amounts) -> bool {
        let over = |(resource, amount): (_, i64)| {
            share.is_exceeded_by(resource, self.queues[queue].active(resource).saturating_add(amount))
        };
        need.iter().filter_map(over).max() == Some(false)
    }

    /// The same against its guarantee. Where the leaf names a resource its own figure stands, and otherwise its ancestors' do.
    pub fn is_within_guarantee(&self, leaf: QueueId, need: &Amounts) -> bool {
        let over = |(resource, amount): (Resource, i64)| {
            let mut verdicts = self.queues.path(leaf).map(|queue| {
                queue
                    .terms
                    .guarantee
                    .find(resource)
                    .map(|guarantee| queue.active(resource).saturating_add(amount) > guarantee)
            });
            verdicts.next().flatten().or_else(|| verdicts.flatten().max())
        };
        need.iter().filter_map(over).max() == Some(false)
    }

    pub fn is_above_share(&self, queue: QueueId) -> bool {
        let queue = &self.queues[queue];
        queue.account.used.iter().any(|(resource, _)| {
            resource != Resource::PODS && queue.share.is_exceeded_by(resource, queue.active(resource)) != Some(false)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_queue_cannot_use_goes_to_the_others_by_weight() {
        let demands = [(1.0, 10.0), (1.0, 100.0), (2.0, 100.0)].map(|(weight, cap)| Demand { weight, floor: 0.0, cap });
        assert_eq!(fill(100.0, &demands), [10.0, 30.0, 60.0]);
    }

    #[test]
    fn a_guarantee_is_a_floor_even_without_demand() {
        let demands = [Demand { weight: 1.0, floor: 6.0, cap: 0.0 }, Demand { weight: 1.0, floor: 0.0, cap: 4.0 }];
        assert_eq!(fill(10.0, &demands), [6.0, 4.0]);
    }
}
