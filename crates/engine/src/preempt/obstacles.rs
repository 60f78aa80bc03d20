//! Why a unit evicts nothing: what protects the pods on the nodes that could take it.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Rights;
use super::bundle::{Bundle, gangs_around, may_go_alone};
use super::protection::objection;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Collective, Txn};
use crate::index::Scope;
use crate::place::{Attempt, Placer, Unit};
use crate::plugins::{NodeQuery, PodContext, Reservations};
use crate::queue::limits;
use crate::report::Protection;

/// Each protection, with how many pods it protects. `rights` are the unit's, or else why it has none.
pub fn protections(
    placer: &mut Placer,
    txn: &mut Txn,
    pod: PodId,
    unit: &Unit,
    rights: Result<Rights, Protection>,
) -> Vec<(Protection, usize)> {
    let query = NodeQuery::of(PodContext { cluster: txn, id: pod, reservations: Reservations::Obey });
    let mut nodes = placer.index.candidates(txn, &query, &Scope::Cluster);
    nodes.retain(|&node| txn.nodes[node].could_hold(txn.need(pod)));
    let rights = match rights {
        Ok(rights) => rights,
        Err(protection) => {
            let pods: usize = nodes.iter().map(|&node| txn.nodes[node].residents.len()).sum();
            return if pods == 0 { Vec::new() } else { vec![(protection, pods)] };
        }
    };

    let mut counts: BTreeMap<Protection, usize> = BTreeMap::new();
    let mut unprotected = Vec::new();
    let mut gangs_seen: HashSet<Collective> = HashSet::default();
    for &node in &nodes {
        for resident in &txn.nodes[node].residents {
            let gang = gangs_around(txn, resident).into_iter().next();
            let is_new_gang = gang.is_none_or(|gang| !gangs_seen.contains(&gang));
            let bundle = match rights.protection(txn, resident) {
                Some(protection) => Err(protection),
                None if may_go_alone(txn, resident) => Ok(Bundle::one(txn, resident, rights.loss_measure)),
                None if is_new_gang => gang.and_then(|gang| rights.whole_gang(txn, gang)).ok_or(Protection::Gang),
                None => {
                    unprotected.push(resident.pod);
                    continue;
                }
            };
            match bundle.and_then(|bundle| allowed_alone(txn, &rights, unit, pod, node, bundle)) {
                Ok(bundle) => {
                    gangs_seen.extend(bundle.victims.whole);
                    unprotected.push(resident.pod);
                }
                Err(protection) => *counts.entry(protection).or_default() += 1,
            }
        }
    }
    if !unprotected.is_empty() {
        let count = unprotected.len();
        let mut trial = txn.nested();
        trial.lift_all(unprotected);
        let is_enough = placer.may_fit(&mut trial, unit, &Attempt::default());
        counts.insert(if is_enough { Protection::NoSetFound } else { Protection::NotEnough }, count);
    }
    counts.into_iter().collect()
}

fn allowed_alone(
    cluster: &Cluster,
    rights: &Rights,
    unit: &Unit,
    pod: PodId,
    node: NodeId,
    bundle: Bundle,
) -> Result<Bundle, Protection> {
    let overruns = limits::overruns(cluster, unit.request());
    let contest = rights.contest(|resource| {
        cluster.need(pod).get(resource) > cluster.nodes[node].free(resource).max(0)
            || overruns.iter().any(|overrun| overrun.resource == resource)
    });
    objection(cluster, rights, &contest, [].into_iter(), &bundle).map_or(Ok(bundle), Err)
}
