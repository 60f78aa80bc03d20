//! Random clusters with devices and cards, through arrivals, evictions, late deallocations and restarts.
//!
//! A device is small or large, and a claim wants so many of any size or so many large ones. That is simple enough for
//! sums to say what fits. The allocator itself is held to brute force in its own crate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::tape::{Case, Cases, Tape};
use super::world::*;
use crate::model::devices::{self, *};
use crate::model::{
    Change, DEFAULT_QUEUE, GroupOrder, Key, Name, Node, Options, Pod, Queue, Reference, Resources, Shared,
};
use crate::report::{Binding, PodState};

const CARD_MEMORY: i64 = 4;
/// More devices than any case has.
const NO_LIMIT: i64 = 1000;
const OF_ANY_SIZE: &str = "deviceclass/any";
const LARGE: &str = "device.attributes['gpu'].large";

struct Site {
    world: World,
    /// Each device, whether it is large, and its node. One with none can be had anywhere.
    devices: BTreeMap<DeviceId, (bool, Option<Name>)>,
    claims: BTreeMap<Key, ResourceClaim>,
    limit: i64,
    serial: usize,
}

fn claim_of(pod: &Pod) -> Option<&Key> {
    match pod.devices.as_ref()?.claims.first()? {
        PodClaim::Named(key) => Some(key),
        _ => None,
    }
}

fn share_request(pod: &Pod) -> Option<ShareRequest> {
    Some(pod.devices.as_ref()?.cards.as_ref()?.request.shares[0])
}

impl Site {
    fn new(case: &mut Case) -> Self {
        let mut world = preempting();
        let mut policy = world.policy.clone();
        let order = case.setup.pick(&[None, Some(CardOrder::Binpack), Some(CardOrder::Spread)]);
        policy.filters.card_sharing = Some(CardSharing { order, memory_resource: "vgpu/memory".into() });
        policy.scores.card_weight = 2;
        if case.setup.one_in(3) {
            policy.scores.pack_gpus();
        }
        world.apply(Change::Policy(Box::new(policy)));
        let limit = case.setup.maybe(4, |tape| tape.int(2..=6)).unwrap_or(NO_LIMIT);
        let limits = Resources::from_iter([(OF_ANY_SIZE, limit)]);
        world.queue(Queue { limit: limits, group_order: vec![GroupOrder::Priority], ..Queue::new(DEFAULT_QUEUE) });
        let mut site = Self { world, devices: BTreeMap::new(), claims: BTreeMap::new(), limit, serial: 0 };
        site.change(DeviceChange::Class("any".into(), Some(DeviceClass::default())));
        for (number, tape) in case.nodes.iter_mut().enumerate() {
            let name = format!("n{number}");
            let card =
                |id: usize| Card { id: format!("c{id}").into(), slots: 9, memory: CARD_MEMORY, ..Card::default() };
            site.world.nodes([Node { cards: (0..tape.below(4)).map(card).collect(), ..node(&name, 64) }]);
            site.publish(Some(name.into()), tape);
        }
        if case.setup.one_in(4) {
            site.publish(None, &mut case.setup);
        }
        site
    }

    fn change(&mut self, change: DeviceChange) {
        self.world.apply(Change::Devices(Box::new(change)));
    }

    fn publish(&mut self, node: Option<Name>, tape: &mut Tape) {
        let pool = PoolId { driver: "gpu".into(), name: node.clone().unwrap_or("fabric".into()) };
        let mut devices = Vec::new();
        for number in 0..tape.below(5) {
            let (name, is_large): (Name, bool) = (format!("d{number}").into(), tape.flip());
            self.devices.insert(DeviceId { pool: pool.clone(), name: name.clone() }, (is_large, node.clone()));
            let device =
                Device { name, attributes: vec![("gpu/large".into(), Attribute::Bool(is_large))], ..Device::default() };
            devices.push((device, node.clone().map_or(Reach::AllNodes, Reach::Node)));
        }
        let slice = Slice { pool: pool.clone(), generation: 1, slice_count: 1, devices, counters: Vec::new() };
        self.change(DeviceChange::Slice(pool.name, Some(slice)));
    }

    fn put_claim(&mut self, key: Key, claim: ResourceClaim) {
        self.claims.insert(key.clone(), claim.clone());
        self.change(DeviceChange::Claim(key, Some(claim)));
    }

    fn any_devices(&mut self, name: &str, tape: &mut Tape) -> PodDevices {
        let (kind, count, memory, wants_large) = (tape.below(6), 1 + tape.below(2), tape.int(1..=3), tape.flip());
        let earlier = self.claims.keys().nth(tape.below(3)).cloned();
        if kind >= 4 {
            let shares = vec![ShareRequest { container: 0, cards: count, memory: Memory::Amount(memory), cores: 0 }];
            let demand =
                CardDemand { request: CardRequest { shares, ..CardRequest::default() }, ..CardDemand::default() };
            return PodDevices { cards: Some(Shared::new(demand)), ..PodDevices::default() };
        }
        let claim = earlier.filter(|_| kind == 3).unwrap_or_else(|| {
            let selectors = if wants_large { vec![LARGE.into()] } else { Vec::new() };
            let ask = Ask {
                name: "gpu".into(),
                class: "any".into(),
                selectors,
                count: Count::Exactly(count as u32),
                ..Ask::default()
            };
            let spec =
                ClaimSpec { requests: vec![devices::Request { alternatives: vec![ask] }], constraints: Vec::new() };
            self.put_claim(key(name), ResourceClaim { spec: Arc::new(spec), ..ResourceClaim::default() });
            key(name)
        });
        PodDevices { claims: vec![PodClaim::Named(claim)], ..PodDevices::default() }
    }

    /// One pod, or a gang of two.
    fn submit(&mut self, tape: &mut Tape, priority: i32, may_be_a_gang: bool) {
        self.serial += 1;
        let job = format!("j{:02}", self.serial);
        let is_gang = tape.one_in(4) && may_be_a_gang;
        if is_gang {
            self.world.group(gang(&job, 2));
        }
        for number in 0..=usize::from(is_gang) {
            let name = format!("{job}-{number}");
            let pod =
                Pod { devices: Some(Arc::new(self.any_devices(&name, tape))), ..pod(&name, 1).priority(priority) };
            self.world.pods([if is_gang { pod.in_group(&group_key(&job)) } else { pod }]);
        }
    }

    /// Carries out what the engine decides, and checks each bind. Returns how many pods were bound, and evicted.
    fn run(&mut self) -> (usize, usize) {
        let (mut binds, mut evictions) = (0, 0);
        for _ in 0..50 {
            if self.world.engine.next_due().is_none_or(|due| due > self.world.now) {
                return (binds, evictions);
            }
            for plan in self.world.cycle().plans {
                (binds, evictions) = (binds + plan.binds.len(), evictions + plan.evictions.len());
                plan.binds.iter().for_each(|binding| self.record(binding));
            }
            self.assert_nothing_is_overdrawn();
        }
        panic!("the engine never came to rest");
    }

    fn record(&mut self, binding: &Binding) {
        let mut pod = self.world.pods[&binding.pod].clone();
        assert_eq!(binding.claims.first().map(|step| &step.claim), claim_of(&pod));
        for step in &binding.claims {
            let mut claim = self.claims[&step.claim].clone();
            assert!(claim.allocation.as_ref().is_none_or(|old| *old == step.allocation), "{} changes", step.claim);
            let ask = claim.spec.asks().next().unwrap();
            assert_eq!(Count::Exactly(step.allocation.grants.len() as u32), ask.count);
            for (is_large, node) in step.allocation.grants.iter().map(|grant| &self.devices[&grant.device]) {
                assert!((*is_large || ask.selectors.is_empty()) && node.as_ref().is_none_or(|it| *it == binding.node));
            }
            claim.allocation = Some(step.allocation.clone());
            claim.reserved_for.push(Reference { key: pod.key.clone(), uid: pod.uid.clone() });
            self.put_claim(step.claim.clone(), claim);
        }
        if let Some(request) = share_request(&pod) {
            let shares = binding.cards.as_ref().unwrap().shares.clone();
            assert_eq!(shares.iter().map(|share| &share.card).collect::<BTreeSet<_>>().len(), request.cards);
            Arc::make_mut(pod.devices.as_mut().unwrap()).shares = shares;
            self.world.pods([pod]);
        }
    }

    /// Plays kube-controller-manager.
    fn deallocate(&mut self) {
        for (key, mut claim) in self.claims.clone() {
            claim.reserved_for.retain(|pod| self.world.pods.contains_key(&pod.key));
            claim.allocation.take_if(|_| claim.reserved_for.is_empty());
            self.put_claim(key, claim);
        }
    }

    fn come_to_rest(&mut self) -> usize {
        let mut evictions = 0;
        for _ in 0..50 {
            self.world.remove_pods(|pod| pod.deleted_by.is_some());
            self.deallocate();
            self.world.now = self.world.now + std::time::Duration::from_secs(6);
            match self.run() {
                (0, 0) => return evictions,
                (_, more) => evictions += more,
            }
        }
        panic!("the evictions never stopped");
    }

    fn card_use(&self, pods: impl Iterator<Item = (Name, Vec<Share>)>) -> BTreeMap<(Name, Name), i64> {
        let mut used = BTreeMap::new();
        for (node, shares) in pods {
            shares.into_iter().for_each(|share| *used.entry((node.clone(), share.card)).or_default() += share.memory);
        }
        used
    }

    fn stored_shares(&self, counts: impl Fn(&Pod) -> bool) -> Vec<(Name, Vec<Share>)> {
        let pods = self.world.pods.values().filter(|pod| counts(pod));
        pods.filter_map(|pod| Some((pod.node.clone()?, pod.devices.as_ref()?.shares.clone()))).collect()
    }

    /// The devices of the claims that are reserved for such a pod.
    fn taken(&self, counts: impl Fn(&Key) -> bool) -> Vec<&DeviceId> {
        let claims = self.claims.values().filter(|claim| claim.reserved_for.iter().any(|pod| counts(&pod.key)));
        claims.flat_map(|claim| claim.allocation.iter().flat_map(|it| &it.grants)).map(|grant| &grant.device).collect()
    }

    fn assert_nothing_is_overdrawn(&self) {
        let taken = self.taken(|_| true);
        assert_eq!(taken.iter().collect::<BTreeSet<_>>().len(), taken.len(), "a device is given twice: {taken:?}");
        assert!(
            self.taken(|pod| self.world.pods.contains_key(pod)).len() as i64 <= self.limit,
            "the queue is over its limit"
        );
        assert!(self.card_use(self.stored_shares(|_| true).into_iter()).values().all(|&used| used <= CARD_MEMORY));
    }

    /// Whether a pod would fit a node, and its queue, if only the pods that `stay` were there.
    fn fits(&self, pod: &Pod, node: &Name, stays: impl Fn(&Key) -> bool) -> bool {
        if let Some(ShareRequest { cards, memory: Memory::Amount(memory), .. }) = share_request(pod) {
            let used = self.card_use(self.stored_shares(|pod| stays(&pod.key)).into_iter());
            let has_room =
                |card: &&Card| used.get(&(node.clone(), card.id.clone())).unwrap_or(&0) + memory <= CARD_MEMORY;
            return self.world.nodes[node].cards.iter().filter(has_room).count() >= cards;
        }
        let claim = &self.claims[claim_of(pod).unwrap()];
        let in_reach = |device: &DeviceId| self.devices[device].1.as_ref().is_none_or(|own| own == node);
        if let Some(allocation) =
            claim.allocation.as_ref().filter(|_| claim.reserved_for.iter().any(|it| stays(&it.key)))
        {
            return allocation.grants.iter().all(|grant| in_reach(&grant.device));
        }
        let (ask, taken) = (claim.spec.asks().next().unwrap(), self.taken(stays));
        let suits = |&(id, (is_large, _)): &(&DeviceId, &(bool, _))| {
            in_reach(id) && !taken.contains(&id) && (*is_large || ask.selectors.is_empty())
        };
        let count = ask.count.at_least() as usize;
        self.devices.iter().filter(suits).count() >= count && (taken.len() + count) as i64 <= self.limit
    }

    fn lone_waiting_pods(&self) -> Vec<Pod> {
        let is_one = |pod: &&Pod| pod.node.is_none() && self.world.group_of(pod).is_none();
        self.world.pods.values().filter(is_one).cloned().collect()
    }
}

#[test]
fn nothing_is_given_twice_and_no_pod_waits_that_fits() {
    let cases = Cases { count: 300, nodes: 1..=3, running: 0..=0, steps: 4..=24, choices: 24 };
    let seen = cases.check(|mut case, seen| {
        let mut site = Site::new(&mut case);
        for tape in &mut case.steps {
            match tape.below(10) {
                0..=5 => {
                    let priority = tape.below(3) as i32;
                    site.submit(tape, priority, true);
                }
                6 => site.world.remove_pods(|pod| pod.deleted_by.is_some()),
                7 => site.deallocate(),
                8 => {
                    let ended = site.world.running().nth(tape.below(4)).map(|pod| pod.key.clone());
                    site.world.remove_pods(|pod| Some(&pod.key) == ended.as_ref());
                }
                _ => site.world.restart(),
            }
            if !tape.one_in(4) {
                let (binds, evictions) = site.run();
                seen.add("binds", binds);
                seen.add("evictions", evictions);
            }
        }
        site.come_to_rest();
        for pod in site.lone_waiting_pods() {
            seen.add("pods that wait", true);
            let state = site.world.engine.pod(&pod.key).unwrap().state;
            assert!(matches!(state, PodState::Waiting(_)), "{} is still {state:?}", pod.key);
            let node = site.world.nodes.keys().find(|node| site.fits(&pod, node, |_| true));
            assert_eq!(
                node,
                None,
                "{} waits: {}",
                pod.key,
                site.world.fresh_engine(Options::default()).why(&pod.key).unwrap()
            );
        }
        let charged = site.world.engine.queues()[0].used.get(OF_ANY_SIZE).unwrap_or(0);
        assert_eq!(charged, site.taken(|_| true).len() as i64, "the queue pays for what is granted");
    });
    seen.assert_at_least(&[("binds", 1000), ("evictions", 100), ("pods that wait", 300)]);
}

#[test]
fn the_index_picks_the_node_that_the_plain_scorer_does() {
    let cases = Cases { count: 100, nodes: 2..=6, running: 0..=0, steps: 4..=16, choices: 24 };
    let seen = cases.check(|mut case, seen| {
        let mut site = Site::new(&mut case);
        for tape in &mut case.steps {
            site.submit(tape, 0, false);
            let name = format!("j{:02}-0", site.serial);
            let explanation = site.world.engine.explain(&key(&name), site.world.now).unwrap();
            let pod = site.world.pods[&key(&name)].clone();
            for verdict in explanation.nodes.iter().filter(|_| site.limit == NO_LIMIT) {
                assert_eq!(verdict.refusals.is_empty(), site.fits(&pod, &verdict.name, |_| true), "{verdict:?}");
            }
            site.run();
            assert_eq!(site.world.node_of(&name), explanation.best.as_deref().filter(|_| explanation.wait.is_none()));
            seen.add("binds", site.world.node_of(&name).is_some());
        }
    });
    seen.assert_at_least(&[("binds", 300)]);
}

#[test]
fn a_pod_evicts_if_that_would_free_its_devices_and_no_victim_is_needless() {
    let cases = Cases { count: 300, nodes: 1..=3, running: 4..=12, steps: 1..=1, choices: 24 };
    let seen = cases.check(|mut case, seen| {
        let mut site = Site::new(&mut case);
        for tape in &mut case.running {
            let priority = tape.below(2) as i32;
            site.submit(tape, priority, false);
        }
        site.come_to_rest();
        site.world.remove_pods(|pod| pod.node.is_none());
        site.submit(&mut case.steps[0], 9, false);
        let preemptor = site.lone_waiting_pods().remove(0);
        let outcome =
            site.world.fresh_engine(Options { skip_delays: true, ..Options::default() }).settle(site.world.now);

        let victims: Vec<&Key> = outcome.evictions.iter().map(|eviction| &eviction.pod).collect();
        let Some((_, node)) = outcome.placements.first() else {
            assert_eq!(victims, [] as [&Key; 0]);
            // Quota is not freed from, or for, a claim that pods share.
            let could_start =
                site.limit == NO_LIMIT && site.world.nodes.keys().any(|node| site.fits(&preemptor, node, |_| false));
            return assert!(!could_start, "it could have evicted: {:?}", outcome.pending);
        };
        assert!(site.fits(&preemptor, node, |pod| !victims.contains(&pod)));
        for spared in &victims {
            assert!(
                !site.fits(&preemptor, node, |pod| pod == *spared || !victims.contains(&pod)),
                "{spared} is needless"
            );
        }
        seen.add("victims", victims.len());
        seen.add("several victims", victims.len() > 1);
    });
    seen.assert_at_least(&[("victims", 100), ("several victims", 10)]);
}

#[test]
fn a_plan_gives_nothing_twice_however_its_victims_are_spared() {
    let cases = Cases { count: 300, nodes: 1..=3, running: 4..=12, steps: 2..=6, choices: 24 };
    let seen = cases.check(|mut case, seen| {
        let mut site = Site::new(&mut case);
        case.running.iter_mut().for_each(|tape| site.submit(tape, 0, true));
        site.come_to_rest();
        for tape in &mut case.steps {
            let priority = 1 + tape.below(3) as i32;
            site.submit(tape, priority, true);
        }
        let mut engine = site.world.fresh_engine(Options { skip_delays: true, ..Options::default() });
        seen.add("victims", engine.settle(site.world.now).evictions.len());

        let placed = || {
            engine
                .pods()
                .filter_map(|it| if let PodState::Placed(node) = it.state { Some((node, it.pod)) } else { None })
        };
        let mut holders: BTreeMap<&DeviceId, &Key> = BTreeMap::new();
        let mut allocations: BTreeMap<&Key, &Allocated> = BTreeMap::new();
        for (claim, allocation) in placed().flat_map(|(_, pod)| engine.devices_of(&pod.key).claims) {
            assert_eq!(*allocations.entry(claim).or_insert(allocation), allocation, "{claim} has two allocations");
            for grant in &allocation.grants {
                assert_eq!(*holders.entry(&grant.device).or_insert(claim), claim, "{} is given twice", grant.device);
            }
        }
        assert!(holders.len() as i64 <= site.limit, "the queue is over its limit");
        let shares = placed().map(|(node, pod)| (node.clone(), engine.devices_of(&pod.key).shares.to_vec()));
        assert!(site.card_use(shares).values().all(|&used| used <= CARD_MEMORY));
    });
    seen.assert_at_least(&[("victims", 300)]);
}
