//! Runs a property on random cases, and shrinks one that fails.
//!
//! proptest makes and shrinks only lists of numbers. A generator reads its choices from such a tape, and zero is always
//! the simplest choice. Each node and each step has a tape of its own, so that deleting one leaves the others as they were.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestError, TestRunner};

use super::shrink::AnyTapes;
use super::transcript;

#[derive(Clone, Debug)]
pub struct Tape(std::vec::IntoIter<u8>);

impl Tape {
    pub fn below(&mut self, count: usize) -> usize {
        let mut next = || usize::from(self.0.next().expect("the property needs more `choices`"));
        if count <= 64 { (next() * count) >> 8 } else { ((next() * 256 + next()) * count) >> 16 }
    }

    pub fn int(&mut self, range: RangeInclusive<i64>) -> i64 {
        range.start() + self.below((range.end() - range.start() + 1) as usize) as i64
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn flip(&mut self) -> bool {
        self.one_in(2)
    }

    /// Something, one time in `odds`. It is made either way, so that dropping it does not shift the later choices.
    pub fn maybe<T>(&mut self, odds: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let is_wanted = self.one_in(odds);
        let made = make(self);
        is_wanted.then_some(made)
    }

    /// One or two things, one time in `odds`.
    pub fn some<T>(&mut self, odds: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let first = self.maybe(odds, &mut make);
        let second = self.maybe(2, &mut make).filter(|_| first.is_some());
        first.into_iter().chain(second).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    /// For the policy, the queues and whatever else there is one of.
    pub setup: Tape,
    pub nodes: Vec<Tape>,
    /// For the work that is there at the start.
    pub running: Vec<Tape>,
    pub steps: Vec<Tape>,
}

/// How many cases to try, and how many tapes of each kind one has.
pub struct Cases {
    /// Set `BERTH_SEEDS` to a factor, for a longer search by hand.
    pub count: u32,
    pub nodes: RangeInclusive<usize>,
    pub running: RangeInclusive<usize>,
    pub steps: RangeInclusive<usize>,
    /// The length of a tape. The set-up's is twice that.
    pub choices: usize,
}

/// Every run tries the same cases, and writes no file.
pub fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100_000,
        max_shrink_time: 20_000,
        ..Config::default()
    }
}

impl Cases {
    /// Panics with a transcript of the smallest failing case that it finds.
    ///
    /// A case that hangs cannot be shrunk. To see it, set `BERTH_TRANSCRIPT` and pass `--nocapture`, which prints them all.
    pub fn check(self, property: impl Fn(Case, &Seen)) -> Seen {
        let Self { count, nodes, running, steps, choices } = self;
        let tapes = AnyTapes([(1..=1, 2 * choices), (nodes, choices), (running, choices), (steps, choices)]);
        let cases = tapes.prop_map(|lists| {
            let as_tapes =
                |list: Vec<Vec<u8>>| list.into_iter().map(|numbers| Tape(numbers.into_iter())).collect::<Vec<_>>();
            let [mut setup, nodes, running, steps] = lists.map(as_tapes);
            Case { setup: setup.remove(0), nodes, running, steps }
        });
        let factor = std::env::var("BERTH_SEEDS").map_or(1, |factor| factor.parse().expect("BERTH_SEEDS is a number"));
        let mut runner = TestRunner::new(config(count * factor));
        let seen = Seen::default();
        let result = runner.run(&cases, |case| {
            if std::env::var_os("BERTH_TRANSCRIPT").is_some() {
                transcript::start();
            }
            property(case, &seen);
            Ok(())
        });
        match result {
            Ok(()) => seen,
            Err(TestError::Fail(reason, smallest)) => {
                transcript::start();
                property(smallest, &seen);
                panic!("a case failed once and then passed: {reason}");
            }
            Err(TestError::Abort(reason)) => panic!("{reason}"),
        }
    }
}

/// How often the cases reached each thing that makes the property worth checking.
#[derive(Default)]
#[must_use = "a property that never reaches its point cannot fail"]
pub struct Seen(RefCell<BTreeMap<&'static str, usize>>);

impl Seen {
    pub fn add(&self, what: &'static str, count: impl Into<usize>) {
        *self.0.borrow_mut().entry(what).or_default() += count.into();
    }

    #[track_caller]
    pub fn assert_at_least(self, minimums: &[(&str, usize)]) {
        let counts = self.0.into_inner();
        println!("the cases reached {counts:?}");
        for (what, minimum) in minimums {
            assert!(counts.get(what).is_some_and(|count| count >= minimum), "{what}: seen fewer than {minimum} times");
        }
    }
}
