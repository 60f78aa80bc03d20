//! The allocator against a model that tries every subset, and shares no code with it.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

/// The position of a claim, one of its asks, and the position of a device.
type Pick<'a> = (usize, &'a Ask, usize);

struct Model {
    slice: Slice<bool>,
    /// The earlier grants, each with its device and what it takes of its memory.
    held: Vec<(usize, Millis)>,
}

fn number(device: &Device, attribute: &str) -> Option<i64> {
    device.attributes.iter().find_map(|(name, value)| match value {
        Attribute::Int(number) if name.ends_with(attribute) => Some(*number),
        _ => None,
    })
}

impl Model {
    fn device(&self, position: usize) -> &Device {
        &self.slice.devices[position].0
    }

    /// Shareable devices round up to a multiple of 2.
    fn taken(&self, ask: &Ask, position: usize) -> Millis {
        let device = self.device(position);
        match ask.capacities.first() {
            Some((_, asked)) if device.is_shareable => asked + asked % 2,
            Some((_, asked)) => *asked,
            None => device.capacities[0].value,
        }
    }

    fn selected(&self, ask: &Ask) -> Vec<usize> {
        let least_level = ask.selectors.first().map_or(0, |text| text[text.len() - 1..].parse().unwrap());
        let is_selected = |&position: &usize| {
            self.slice.devices[position].1 != Reach::Selected(false)
                && number(self.device(position), "level") >= Some(least_level)
                && self.taken(ask, position) <= self.device(position).capacities[0].value
        };
        (0..self.slice.devices.len()).filter(is_selected).collect()
    }

    fn is_valid(&self, claims: &[ClaimSpec], picks: &[Pick]) -> bool {
        let new = picks.iter().map(|&(_, ask, device)| (device, self.taken(ask, device)));
        let held: Vec<(usize, Millis)> = self.held.iter().copied().chain(new).collect();
        let in_use: BTreeSet<usize> = held.iter().map(|&(device, _)| device).collect();
        let has_room = |&position: &usize| {
            let amounts = held.iter().filter(|(device, _)| *device == position).map(|(_, amount)| amount);
            match self.device(position).is_shareable {
                true => amounts.sum::<Millis>() <= self.device(position).capacities[0].value,
                false => amounts.count() == 1,
            }
        };
        let suffices = |counter: &CounterAmount| {
            let draws = in_use.iter().flat_map(|&device| &self.device(device).draws);
            let own = draws.filter(|draw| (&draw.set, &draw.counter) == (&counter.set, &counter.counter));
            own.map(|draw| draw.amount).sum::<Millis>() <= counter.amount
        };
        let keeps = |claim: usize, rule: &Constraint| {
            let is_covered = |ask: &Ask| rule.requests.iter().all(|name| ask.name.starts_with(name.as_str()));
            let covered = picks.iter().filter(|&&(its_claim, ask, _)| its_claim == claim && is_covered(ask));
            let values: Vec<_> = covered.map(|&(.., device)| number(self.device(device), &rule.attribute)).collect();
            let different = values.iter().collect::<BTreeSet<_>>().len();
            !values.contains(&None) && if rule.is_distinct { different == values.len() } else { different <= 1 }
        };
        in_use.iter().all(has_room)
            && self.slice.counters.iter().all(suffices)
            && picks.iter().all(|&(_, ask, device)| self.device(device).taints.len() <= ask.tolerations.len())
            && claims.iter().enumerate().all(|(claim, spec)| spec.constraints.iter().all(|rule| keeps(claim, rule)))
    }

    fn count(&self, ask: &Ask) -> usize {
        if let Count::Exactly(count) = ask.count { count as usize } else { self.selected(ask).len().max(1) }
    }

    fn can_meet<'a>(&self, claims: &[ClaimSpec], asks: &[(usize, &'a Ask)], picks: &[Pick<'a>]) -> bool {
        let Some((&(claim, ask), later)) = asks.split_first() else { return true };
        let selected = self.selected(ask);
        (0..1_u32 << selected.len()).filter(|set| set.count_ones() as usize == self.count(ask)).any(|set| {
            let chosen = selected.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
            let picks: Vec<Pick> = picks.iter().copied().chain(chosen.map(|(_, &it)| (claim, ask, it))).collect();
            self.is_valid(claims, &picks) && self.can_meet(claims, later, &picks)
        })
    }

    /// The first choice of alternatives, in order, that can be met.
    fn first_way<'a>(&self, claims: &'a [ClaimSpec]) -> Option<Vec<(usize, &'a Ask)>> {
        let mut ways: Vec<Vec<(usize, &Ask)>> = vec![Vec::new()];
        for (claim, spec) in claims.iter().enumerate() {
            for request in &spec.requests {
                let longer = |way: &Vec<_>| -> Vec<_> {
                    request.alternatives.iter().map(|ask| [&way[..], &[(claim, ask)]].concat()).collect()
                };
                ways = ways.iter().flat_map(longer).collect();
            }
        }
        ways.into_iter().find(|way| self.can_meet(claims, way, &[]))
    }
}

fn random_slice(rng: &mut Rng) -> Slice<bool> {
    let (has_counters, has_shareable) = (rng.bool(), rng.bool());
    let amount =
        |set: u8, counter: &str, amount| CounterAmount { set: set.to_string().into(), counter: counter.into(), amount };
    let mut slice = slice([]);
    slice.counters = [0, 1].into_iter().flat_map(|set| [amount(set, "x", 5), amount(set, "y", 3)]).collect();
    for position in 0..rng.usize(3..=7) {
        let mut attributes = vec![("level", Attribute::Int(rng.i64(0..3)))];
        attributes.extend((rng.u8(..10) > 0).then(|| ("root", Attribute::Int(rng.i64(0..3)))));
        let mut device = device(&position.to_string(), &attributes);
        let rounding = Rounding::Range { min: 2, step: Some(2), max: None };
        device.capacities = vec![Capacity { rounding, ..memory(2 * rng.i128(1..=5)) }];
        device.is_shareable = has_shareable && rng.bool();
        device.taints.extend((rng.u8(..8) == 0).then(|| Taint { effect: "NoExecute".into(), ..Taint::default() }));
        for counter in ["x", "y"].into_iter().filter(|_| has_counters) {
            device.draws.extend(rng.bool().then(|| amount(rng.u8(..2), counter, rng.i128(1..=3))));
        }
        slice.devices.push((device, if rng.bool() { Reach::Node(NODE) } else { Reach::Selected(rng.u8(..6) > 0) }));
    }
    slice
}

fn random_claim(rng: &mut Rng) -> ClaimSpec {
    let mut spec = ClaimSpec::default();
    for request in 0..rng.usize(1..=2) {
        let alternatives = (0..[1, 1, 2, 3][rng.usize(..4)]).map(|alternative| Ask {
            name: format!("r{request}/a{alternative}").into(),
            class: "any".into(),
            selectors: Vec::from_iter(
                rng.bool().then(|| format!("device.attributes['{DRIVER}'].level >= {}", rng.u8(1..3)).into()),
            ),
            count: if rng.u8(..10) == 0 { Count::All } else { Count::Exactly([1, 1, 2, 3][rng.usize(..4)]) },
            tolerations: Vec::from_iter(rng.bool().then(Toleration::default)),
            capacities: Vec::from_iter(rng.bool().then(|| ("memory".into(), rng.i128(1..=4)))),
            admin_access: false,
        });
        spec.requests.push(Request { alternatives: alternatives.collect() });
    }
    for attribute in ["root", "level"] {
        let requests = Vec::from_iter(rng.choice([None, None, Some("r0".into()), Some("r1/a0".into())]).unwrap());
        let constraint = Constraint { requests, attribute: qualify(DRIVER, attribute), is_distinct: rng.bool() };
        spec.constraints.extend((rng.u8(..4) == 0).then_some(constraint));
    }
    spec
}

#[test]
fn nothing_is_overdrawn_and_a_node_is_refused_only_if_brute_force_finds_nothing() {
    let (mut met, mut conflicts) = (0, 0);
    for seed in seeds(600) {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Model { slice: random_slice(rng), held: Vec::new() };
        let mut devices = inventory(model.slice.clone());
        for _ in 0..4 {
            let claims: Vec<ClaimSpec> = (0..rng.usize(1..=2)).map(|_| random_claim(rng)).collect();
            let (way, allocations) = match (model.first_way(&claims), allocate(&devices, &claims)) {
                (Some(way), Ok(allocations)) => (way, allocations),
                (None, Err(failure @ (NoAllocation::Conflict | NoAllocation::TooFew { .. }))) => {
                    conflicts += u32::from(failure == NoAllocation::Conflict);
                    continue;
                }
                (way, found) => panic!("seed {seed}: brute force has {way:?}, and the allocator {found:?}"),
            };
            let mut picks: Vec<Pick> = Vec::new();
            for (claim, ask) in way {
                let grants = allocations[claim].iter().filter(|grant| grant.request == ask.name);
                let chosen: BTreeSet<usize> = grants.map(|grant| grant.device.name.parse().unwrap()).collect();
                assert_eq!(chosen.len(), model.count(ask), "seed {seed}");
                assert!(chosen.iter().all(|device| model.selected(ask).contains(device)), "seed {seed}");
                picks.extend(chosen.into_iter().map(|device| (claim, ask, device)));
            }
            assert_eq!(picks.len(), allocations.concat().len(), "seed {seed}");
            assert!(model.is_valid(&claims, &picks), "seed {seed}");
            let taken: Vec<_> = picks.iter().map(|&(_, ask, device)| (device, model.taken(ask, device))).collect();
            model.held.extend(taken);
            devices.count(&allocations.concat(), 1);
            met += 1;
        }
    }
    assert!(met > 300 && conflicts > 100, "{met} were met, and {conflicts} needed a search to be refused");
}
