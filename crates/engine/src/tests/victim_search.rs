//! The search for victims, against brute force over every set of them and every placement.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::rules::{Layout, OnNode, RESOURCES, is_minimum};
use super::small::*;
use super::tape::{Case, Cases, Seen, Tape};
use super::world::*;
use crate::model::*;

const OWN_QUEUE: &str = "own";
const QUEUES: [&str; 3] = [OWN_QUEUE, "b", "c"];
const PREEMPTOR_PRIORITY: i32 = 10;
const MAX_RUNNING: usize = 8;
/// Each has a disruption budget.
const BUDGETED_APPS: [&str; 2] = ["db", "web"];

/// In the order in which it matters.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Harm {
    broken_budgets: usize,
    class: Option<u8>,
    queue_priority: Option<i32>,
    group_priority: Option<i32>,
    own_priority: Option<i32>,
    loss: i64,
    pods: usize,
    freed: i128,
    oldest: Reverse<Option<(Time, u32)>>,
}

/// A full cluster, and a group that waits and needs all of its pods.
struct Scenario {
    world: World,
    /// How many pods each budget allows to go.
    budgets: [usize; 2],
    shares: BTreeMap<Name, Resources>,
}

impl Scenario {
    fn waiting(&self) -> impl Iterator<Item = &Pod> {
        self.world.pods.values().filter(|pod| pod.node.is_none())
    }

    fn wanted(&self, resource: &str) -> i64 {
        self.waiting().map(|pod| pod.amount(resource)).sum()
    }

    /// An exact fraction of the cluster, over a denominator that all resources share.
    fn fraction(&self, resource: &str, amount: i64) -> i128 {
        let others = RESOURCES.iter().filter(|other| **other != resource);
        others.map(|other| i128::from(self.world.total(other).max(1))).product::<i128>() * i128::from(amount)
    }

    fn group_priority(&self, pod: &Pod) -> i32 {
        self.world.group_of(pod).and_then(|group| group.priority).unwrap_or(pod.member().priority)
    }

    fn broken_budgets(&self, victims: &[&Pod]) -> usize {
        let lost = |app| victims.iter().filter(|pod| pod.labels.get("app").is_some_and(|its| its == app)).count();
        BUDGETED_APPS.into_iter().zip(self.budgets).filter(|&(app, allowed)| lost(app) > allowed).count()
    }

    fn harm(&self, victims: &[&Pod]) -> Harm {
        let world = &self.world;
        let lost = |resource| victims.iter().map(|pod| pod.amount(resource)).sum::<i64>();
        let most_wanted = [CPU, MEMORY, GPU].into_iter().max_by_key(|it| self.fraction(it, self.wanted(it))).unwrap();
        let members = || victims.iter().map(|pod| pod.member());
        Harm {
            broken_budgets: self.broken_budgets(victims),
            class: members().map(|member| u8::from(member.originator) + 2 * u8::from(member.opted_out)).max(),
            queue_priority: victims.iter().map(|pod| world.queues[world.queue_of(pod).unwrap()].priority).max(),
            group_priority: victims.iter().map(|pod| self.group_priority(pod)).max(),
            own_priority: members().map(|member| member.priority).max(),
            loss: lost(most_wanted).max(2 * self.wanted(most_wanted)),
            pods: victims.len(),
            freed: RESOURCES.iter().map(|resource| self.fraction(resource, lost(resource))).sum(),
            oldest: Reverse(victims.iter().map(|pod| (pod.created, pod.member().rank)).min()),
        }
    }

    fn is_within_reach(&self, pod: &Pod) -> bool {
        let queue = &self.world.queues[self.world.queue_of(pod).unwrap()];
        let may_take =
            if queue.name == OWN_QUEUE { self.group_priority(pod) < PREEMPTOR_PRIORITY } else { queue.reclaimable };
        may_take && pod.member().exemption.is_none()
    }

    /// What goes as one: a whole gang, or a pod. `None` if a gang would be left in part.
    fn removals<'a>(&self, victims: &[&'a Pod]) -> Option<Vec<Vec<&'a Pod>>> {
        let world = &self.world;
        let mut singles = victims.to_vec();
        let mut removals = Vec::new();
        for group in world.groups.values().filter(|group| group.min_pods > 1) {
            let is_member = |pod: &Pod| world.group_of(pod).is_some_and(|its| its.key == group.key);
            let left = world.running().filter(|pod| is_member(pod) && victims.iter().all(|it| it.key != pod.key));
            if left.clone().count() == 0 {
                removals.push(singles.extract_if(.., |pod| is_member(pod)).collect());
            } else if !is_minimum(group, left) {
                return None;
            }
        }
        removals.retain(|pods: &Vec<&Pod>| !pods.is_empty());
        removals.extend(singles.into_iter().map(|pod| vec![pod]));
        Some(removals)
    }

    /// The resources that the nodes or the quota that the group gets have too little of, before any eviction.
    fn contested(&self, placed: &[OnNode]) -> Vec<&'static str> {
        let layout = Layout::of(&self.world);
        let requested = || [CPU, MEMORY, GPU].into_iter().filter(|resource| self.wanted(resource) > 0);
        let is_short = |resource: &&str| {
            let asked_of = |node: &Node| {
                placed.iter().filter(|(_, its)| its.name == node.name).map(|(pod, _)| pod.amount(resource)).sum::<i64>()
            };
            let limit = self.world.queues[OWN_QUEUE].limit.get(resource);
            placed.iter().any(|(_, node)| asked_of(node) > layout.free(node, resource))
                || limit.is_some_and(|limit| self.own_use_after(resource) > limit)
        };
        let short: Vec<&str> = requested().filter(is_short).collect();
        let names_one = short.iter().any(|resource| self.shares[OWN_QUEUE].get(resource).is_some());
        if names_one { short } else { requested().collect() }
    }

    fn own_use_after(&self, resource: &str) -> i64 {
        self.world.queue_use(&OWN_QUEUE.into(), resource) + self.wanted(resource)
    }

    /// What it omits is zero only where the preemptor's share says more, or each queue could take from the other.
    fn victims_share(&self, queue: &Name, contested: &[&str], resource: &str) -> i64 {
        let names = |queue: &str, resource: &str| self.shares[queue].get(resource).is_some();
        let says_more =
            names(OWN_QUEUE, resource) && contested.iter().all(|each| names(OWN_QUEUE, each) || !names(queue, each));
        self.shares[queue].get(resource).unwrap_or(if says_more { 0 } else { i64::MAX })
    }

    /// Whether the removals have an order in which the queue is above its share before each.
    fn stays_above_share(&self, queue: &Name, contested: &[&str], gone: &[&Pod], removals: &[&Vec<&Pod>]) -> bool {
        let is_above = |resource: &&str| {
            let lost: i64 = gone.iter().map(|pod| pod.amount(resource)).sum();
            self.world.queue_use(queue, resource) - lost > self.victims_share(queue, contested, resource)
        };
        let may_be_next = |next: usize| {
            let mut rest = removals.to_vec();
            let gone = [gone, rest.remove(next)].concat();
            self.stays_above_share(queue, contested, &gone, &rest)
        };
        removals.is_empty() || (contested.iter().any(is_above) && (0..removals.len()).any(may_be_next))
    }

    fn shares_allow(&self, removals: &[Vec<&Pod>], placed: &[OnNode]) -> bool {
        let world = &self.world;
        let contested = self.contested(placed);
        let is_within_share =
            |resource: &&str| self.shares[OWN_QUEUE].get(resource).is_none_or(|it| self.own_use_after(resource) <= it);
        world.queues.values().filter(|queue| queue.name != OWN_QUEUE).all(|queue| {
            let taken: Vec<_> = removals.iter().filter(|pods| world.queue_of(pods[0]) == Some(&queue.name)).collect();
            let lost_gpus: i64 = taken.iter().copied().flatten().map(|pod| pod.amount(GPU)).sum();
            taken.is_empty()
                || (contested.iter().all(is_within_share)
                    && world.queue_use(&queue.name, GPU) - lost_gpus >= queue.guarantee.get(GPU).unwrap_or(0)
                    && self.stays_above_share(&queue.name, &contested, &[], &taken))
        })
    }

    /// Whether the group may evict these pods, and then fits.
    fn works(&self, victims: &[&Pod]) -> bool {
        let breaks_strict_budget = self.world.policy.eviction.strict_budgets && self.broken_budgets(victims) > 0;
        if breaks_strict_budget || !victims.iter().all(|pod| self.is_within_reach(pod)) {
            return false;
        }
        let Some(removals) = self.removals(victims) else { return false };
        let size = self.waiting().count();
        let enough = |placed: &[OnNode]| placed.len() == size && self.shares_allow(&removals, placed);
        Layout::of(&self.world).without(victims).has_a_way(&all_options(&self.world), &enough)
    }

    fn best_victims(&self) -> Option<Vec<&Pod>> {
        let mut sets: Vec<Vec<&Pod>> = vec![Vec::new()];
        for pod in self.world.running().filter(|pod| self.is_within_reach(pod)) {
            for position in 0..sets.len() {
                sets.push([&sets[position][..], &[pod]].concat());
            }
        }
        sets.sort_by_cached_key(|victims| self.harm(victims));
        sets.into_iter().find(|victims| self.works(victims))
    }
}

/// Adds a lone pod, or a gang that may have pods above its minimum.
fn add_running_job(tape: &mut Tape, world: &mut World, name: &str, nodes: usize, queues: &[&str]) {
    let queue = tape.pick(queues);
    let priority = tape.pick(&[1, 1, 1, 1, 2, 3, 50]);
    let size = tape.pick(&[1, 1, 2, 3]).min(MAX_RUNNING - world.pods.len());
    let mut template = Pod { request: request(small_amounts(tape, 3)), created: Time(tape.int(0..=2)), ..pod("", 0) }
        .labelled(tape.pick(&["batch", "batch", "db", "web"]))
        .in_queue(queue, None)
        .priority(priority);
    if size > 1 {
        let group = gang(name, (size - tape.below(2)) as u32);
        template = template.in_group(&group.key);
        world.group(Group { queue: queue.into(), priority: Some(priority), admitted: true, started: true, ..group });
    }
    for rank in 0..size {
        let ports = tape.maybe(8, |_| port()).into_iter().collect();
        let constraints = Shared::new(Constraints { ports, ..Constraints::default() });
        let pod = Pod { key: key(&format!("{name}-{rank}")), constraints, ..template.clone() }.with(|member| {
            member.rank = rank as u32;
            member.priority += i32::from(tape.one_in(8));
            member.originator = tape.one_in(10);
            member.opted_out = tape.one_in(10);
            member.exemption = tape.maybe(20, |_| Exemption::NotPreemptable);
        });
        world.pods([pod.on(&format!("n{}", tape.below(nodes)))]);
    }
}

/// Each step is a member of the group that waits.
fn add_preemptor(steps: &mut [Tape], world: &mut World) {
    let group = gang("preemptor", steps.len() as u32);
    world.group(Group { queue: OWN_QUEUE.into(), priority: Some(PREEMPTOR_PRIORITY), ..group.clone() });
    let mut template = pod("", 0).labelled("preemptor").in_group(&group.key);
    for (number, tape) in steps.iter_mut().enumerate() {
        if number == 0 || tape.one_in(3) {
            template.request = request(small_amounts(tape, 3));
            template.constraints = small_constraints(tape, &["preemptor"], &["preemptor", "batch"]);
        }
        world.pods([Pod { key: key(&format!("preemptor-{number}")), ..template.clone() }]);
    }
}

/// Only GPUs are guaranteed, and none that are idle, so no room is kept free for a guarantee.
fn add_queue(tape: &mut Tape, world: &mut World, name: &str) {
    let mut queue = Queue::new(name);
    let used = |resource| world.queue_use(&queue.name, resource);
    if name == OWN_QUEUE {
        queue.deserved = cpu(used(CPU) / 1000 + tape.pick(&[9, 6, 3]));
        if tape.flip() {
            queue.deserved.set(GPU, used(GPU) + tape.pick(&[9, 3, 1]));
        }
        queue.limit = tape.maybe(5, |tape| cpu(used(CPU) / 1000 + tape.int(0..=3))).unwrap_or_default();
    } else {
        queue.deserved = cpu(tape.int(0..=3));
        if tape.one_in(3) {
            queue.deserved.set(GPU, tape.int(0..=3));
        }
        if tape.one_in(4) {
            queue.guarantee.set(GPU, used(GPU).min(1));
        }
        queue.reclaimable = !tape.one_in(10);
    }
    world.queue(Queue { priority: tape.pick(&[0, 0, 1]), ..queue });
}

fn any_scenario(case: &mut Case, reclaims: bool) -> Scenario {
    let tape = &mut case.setup;
    let eviction = EvictionPolicy {
        priority: true,
        reclaim: reclaims.then_some(Reclaim::Share),
        strict_budgets: tape.one_in(6),
        ..EvictionPolicy::default()
    };
    let sharing = if reclaims { Sharing::Deserved { hierarchical: false } } else { Sharing::None };
    let mut world = World::checked(Policy { eviction, sharing, queue_order: QueueOrder::Share, ..Policy::default() });
    let queues = if reclaims { &QUEUES[..] } else { &QUEUES[..1] };
    for (number, tape) in case.running.iter_mut().enumerate() {
        add_running_job(tape, &mut world, &format!("job{number}"), case.nodes.len(), queues);
    }
    for (number, tape) in case.nodes.iter_mut().enumerate() {
        let idle = [(CPU, tape.int(0..=2) * 1000), (MEMORY, tape.int(0..=4) << 30), (GPU, tape.int(0..=3))];
        let mut node = small_node(tape, number, Resources::from_iter(idle));
        for pod in world.running().filter(|pod| pod.node.as_ref() == Some(&node.name)) {
            node.allocatable.add(&pod.request.amounts, 1);
        }
        world.nodes([node]);
    }
    for name in queues {
        add_queue(tape, &mut world, name);
    }
    let budgets = [2 - tape.below(3), 2 - tape.below(3)];
    for (app, allowed) in BUDGETED_APPS.into_iter().zip(budgets) {
        let selector = Some(LabelSelector::of(&Labels::from_iter([("app", app)])));
        let allowance = Allowance::Reported { allowed: allowed as u32, healthy: 0, disrupted: Vec::new() };
        world.apply(Change::Budget(key(app), Some(Box::new(Budget { selector, allowance }))));
    }
    add_preemptor(&mut case.steps, &mut world);
    world.engine.refresh();
    let shares = world.engine.queues().into_iter().map(|view| (view.queue.name.clone(), view.share)).collect();
    Scenario { world, budgets, shares }
}

fn check_against_brute_force(count: u32, members: std::ops::RangeInclusive<usize>, reclaims: bool) -> Seen {
    Cases { count, nodes: 1..=3, running: 1..=7, steps: members, choices: CHOICES }.check(|mut case, seen| {
        let mut scenario = any_scenario(&mut case, reclaims);
        let decisions = scenario.world.fresh_engine(Options::default()).decide(scenario.world.now);
        let evicted: BTreeSet<&Key> =
            decisions.plans.iter().flat_map(|plan| &plan.evictions).map(|it| &it.pod).collect();
        let victims: Vec<&Pod> = evicted.iter().map(|&pod| &scenario.world.pods[pod]).collect();
        let Some(best) = scenario.best_victims() else {
            assert_eq!(decisions.plans, [], "brute force finds no way");
            seen.add("no way", true);
            return;
        };
        let best_names: Vec<&str> = best.iter().map(|pod| pod.key.name()).collect();
        assert!(scenario.works(&victims), "evicting {evicted:?} is not allowed or not enough, unlike {best_names:?}");
        assert_eq!(
            scenario.harm(&victims),
            scenario.harm(&best),
            "{evicted:?} go, and brute force takes {best_names:?}"
        );
        let removals = scenario.removals(&victims).unwrap();
        seen.add("several removals", removals.len() > 1);
        seen.add("a whole gang", removals.iter().any(|pods| pods.len() > 1));
        seen.add("a broken budget", scenario.broken_budgets(&victims) > 0);
        seen.add("a reclaim", victims.iter().any(|pod| scenario.world.queue_of(pod).is_some_and(|it| it != OWN_QUEUE)));

        let world = &mut scenario.world;
        world.run();
        world.remove_pods(|pod| pod.deleted_by.is_some());
        assert_eq!(world.run(), [], "the first victims were not enough");
        assert!(world.pods.values().all(|pod| pod.node.is_some()), "it did not start: {}", world.why("preemptor-0"));
    })
}

#[test]
fn brute_force_finds_no_better_victims_for_a_pod() {
    let minimums = [("no way", 20), ("several removals", 5), ("a whole gang", 10), ("a reclaim", 20)];
    check_against_brute_force(400, 1..=1, true).assert_at_least(&minimums);
}

#[test]
fn brute_force_finds_no_better_victims_for_a_gang_that_preempts() {
    let minimums = [("no way", 20), ("several removals", 20), ("a whole gang", 20), ("a broken budget", 10)];
    check_against_brute_force(300, 2..=3, false).assert_at_least(&minimums);
}

#[test]
fn brute_force_finds_no_better_victims_for_a_gang_that_reclaims() {
    let minimums = [("no way", 20), ("several removals", 10), ("a whole gang", 10), ("a reclaim", 20)];
    check_against_brute_force(400, 2..=3, true).assert_at_least(&minimums);
}
