//! A transaction that is dropped leaves the cluster exactly as it was.

use std::collections::BTreeSet;
use std::slice::IterMut;

use super::random::*;
use super::tape::{Cases, Seen, Tape};
use super::transcript;
use super::world::*;
use crate::actions::Planner;
use crate::amounts::Totals;
use crate::arena::PodId;
use crate::cluster::{Cluster, Counted, PodStatus, Txn};
use crate::index::{Scope, survey};
use crate::model::*;
use crate::plugins::{PodContext, Reservations};

fn sorted(items: impl IntoIterator<Item = impl std::fmt::Debug>) -> BTreeSet<String> {
    items.into_iter().map(|item| format!("{item:?}")).collect()
}

fn sums(all: &[&Totals]) -> Vec<Vec<(usize, i64)>> {
    all.iter().map(|totals| totals.iter().map(|(resource, sum)| (resource.index(), sum)).collect()).collect()
}

/// All that a move can change, a fact a line. Versions, which only ever rise, are left out.
fn facts(cluster: &Cluster) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    let mut add = |what: &str, fact: &dyn std::fmt::Debug| facts.insert(format!("{what}: {fact:?}"));
    for (id, pod) in cluster.pods.iter() {
        add(pod.spec.key.as_str(), &(pod.status(), pod.former_placement(), cluster.shape(id).waiting));
    }
    add("terminating", &sorted(cluster.pods.terminating()));
    add("nominees", &cluster.nominees());
    add("all nodes", &sums(&[&cluster.nodes.used, &cluster.nodes.usable]));
    for (_, node) in cluster.nodes.all() {
        let residents = sorted(node.residents.iter().map(|resident| (resident.pod, resident.protection)));
        let load = sums(&[&node.used, &node.scoring_used]);
        let ports = (node.ports.len(), sorted(&node.ports));
        add(&node.spec.name, &(load, node.fingerprint, node.residents_hash, residents, ports));
    }
    for (_, group) in cluster.groups.iter() {
        let roles: Vec<_> = group.roles.iter().map(|role| role.counts).collect();
        let lowest_priority = group.lowest_on_nodes(&cluster.pods);
        add("group", &(&group.key, group.counts, roles, sums(&[&group.used]), lowest_priority));
    }
    add("oversized groups", &cluster.groups.oversized_on_nodes);
    let queue_accounts = cluster.queues.iter().map(|(_, queue)| &queue.account);
    for account in queue_accounts.chain(cluster.quotas.iter().map(|(_, _, account)| account)) {
        add(&account.label, &(sums(&[&account.used]), sorted(&account.applications)));
    }
    for (_, queue) in cluster.queues.iter() {
        let (name, usage) = (&queue.spec.name, &queue.usage);
        add("demand", &(name, sums(&[&usage.waiting, &usage.unplaceable, &usage.terminating])));
        add("promises", &(name, sums(&[&usage.promised, &usage.unfilled, &usage.kept, &usage.idle_guarantees_below])));
        for (priority, its) in &usage.by_priority {
            add("by priority", &(name, priority, sums(&[&its.evictable, &its.idle_promised, &its.idle_kept])));
        }
        for (node_group, used) in usage.by_node_group.iter().filter(|(_, used)| !used.is_zero()) {
            add("by node group", &(name, node_group, sums(&[used])));
        }
    }
    let index = &cluster.selector_index;
    let mut tallies: Vec<Counted> = index.terms.iter().map(|(term, ..)| Counted::Owning(term)).collect();
    for (id, _, selector) in index.selectors.iter() {
        tallies.extend([Counted::Matching(id), Counted::Living(id), Counted::Nominated(id)]);
        for &budget in &selector.budgets {
            add("budget", &(budget, cluster.budgets.left(budget)));
        }
    }
    for counted in tallies {
        add("tally", &(counted, sorted(index.tally(counted))));
    }
    let storage = &cluster.storage;
    for pvc in storage.pvcs.keys() {
        add("PVC", &(pvc, storage.choice(pvc), storage.is_taken(pvc)));
    }
    for volume in storage.volumes.keys() {
        add("volume is chosen", &(volume, storage.is_chosen(volume)));
    }
    for capacity in storage.capacities.keys() {
        add("drawn", &(capacity, storage.drawn_from(capacity)));
    }
    facts
}

fn make_any_move(tape: &mut Tape, txn: &mut Txn, planner: &mut Planner, seen: &Seen) {
    let pods: Vec<PodId> = txn.pods.iter().map(|(id, _)| id).collect();
    let id = tape.pick(&pods);
    let had_volumes = txn.pods[id].placement().is_some_and(|placement| placement.assigned.is_some());
    match (txn.pods[id].status(), tape.below(4)) {
        (PodStatus::Waiting, kind) => {
            let context = PodContext { cluster: txn, id, reservations: Reservations::Obey };
            let placement = planner.placer.index.best(context, &Scope::Cluster);
            assert_eq!(placement.as_ref().map(|it| it.node), survey(context).1, "the index is out of date");
            let Some(placement) = placement else { return };
            seen.add("volumes chosen", placement.assigned.is_some());
            if kind < 3 { txn.place(id, placement) } else { txn.nominate(id, placement) }
        }
        (PodStatus::Placed(_), 0) => txn.take_victim(id),
        (PodStatus::Placed(node), 1) => txn.terminate(id, node),
        (PodStatus::Placed(_) | PodStatus::Nominated(_), 2) => txn.unplace(id),
        (PodStatus::Victim(_), _) => txn.put_back(id),
        (PodStatus::Terminating(_), 0 | 1) => txn.let_go(id),
        _ => txn.lift(id),
    }
    seen.add("volumes given up", had_volumes && txn.pods[id].placement().is_none());
    transcript::note(|| format!("{} is now {:?}", txn.pods[id].spec.key, txn.pods[id].status()));
}

fn assert_restored(before: &BTreeSet<String>, cluster: &Cluster) {
    let after = facts(cluster);
    let lost: Vec<_> = before.difference(&after).collect();
    let gained: Vec<_> = after.difference(before).collect();
    assert!(*before == after, "a rollback turned {lost:#?} into {gained:#?}");
}

/// Each step makes a few moves, and then may open a nested transaction or end this one.
fn play(steps: &mut IterMut<Tape>, txn: &mut Txn, planner: &mut Planner, seen: &Seen) {
    while let Some(tape) = steps.next() {
        for _ in 0..tape.below(8) {
            make_any_move(tape, txn, planner, seen);
        }
        match tape.below(4) {
            0 => {}
            1 => return,
            kind => {
                let before = facts(txn);
                transcript::note(|| "begin".into());
                let mut nested = txn.nested();
                play(steps, &mut nested, planner, seen);
                if kind == 2 {
                    transcript::note(|| "commit".into());
                    nested.commit();
                    seen.add("nested commits", true);
                } else {
                    transcript::note(|| "roll back".into());
                    seen.add("nested rollbacks", facts(&nested) != before);
                    drop(nested);
                    assert_restored(&before, txn);
                }
            }
        }
    }
}

#[test]
fn a_rollback_restores_every_sum_and_every_volume() {
    let cases = Cases { count: 150, nodes: 1..=4, running: 1..=6, steps: 0..=14, choices: CHOICES };
    let seen = cases.check(|mut case, seen| {
        let mut world = any_tenancy(&mut case);
        let allowance = Allowance::Reported { allowed: 2, healthy: 0, disrupted: Vec::new() };
        let budget = Budget { selector: Some(LabelSelector::default()), allowance };
        world.apply(Change::Budget(key("all"), Some(Box::new(budget))));
        for (number, tape) in case.running.iter_mut().enumerate() {
            submit_any_job(tape, &mut world, &format!("j{number}"), 3);
            // These binds are never confirmed, so their volumes stay a choice that only the engine knows of.
            if tape.flip() {
                transcript::note_decisions(world.now, &world.engine.decide(world.now));
            }
        }
        world.engine.refresh();
        let (cluster, planner) = world.engine.parts();
        let before = facts(cluster);
        play(&mut case.steps.iter_mut(), &mut cluster.transaction(), planner, seen);
        assert_restored(&before, cluster);
    });
    seen.assert_at_least(&[
        ("volumes chosen", 30),
        ("volumes given up", 30),
        ("nested commits", 50),
        ("nested rollbacks", 50),
    ]);
}
