//! How proptest makes and shrinks tapes.
//!
//! Its own lists are shrunk once through, number by number. Most of a tape has no bearing on a failure, so that takes
//! minutes where clearing whole blocks takes seconds.

use std::ops::{Range, RangeInclusive};

use proptest::prelude::{Rng, RngExt};
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// Lists of tapes.
type Lists = [Vec<Vec<u8>>; 4];

/// For each list, how many tapes it may have, and their length.
#[derive(Debug)]
pub struct AnyTapes(pub [(RangeInclusive<usize>, usize); 4]);

impl Strategy for AnyTapes {
    type Tree = Shrinker;
    type Value = Lists;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let lists = self.0.clone().map(|(count, length)| {
            let mut tapes = vec![vec![0; length]; runner.rng().random_range(count)];
            for tape in &mut tapes {
                runner.rng().fill_bytes(tape);
            }
            tapes
        });
        let fewest = self.0.clone().map(|(count, _)| *count.start());
        Ok(Shrinker { fewest, failing: lists.clone(), candidate: lists, edits: Vec::new(), has_shrunk: false })
    }
}

enum Edit {
    Delete,
    Clear(Range<usize>),
    Halve(usize),
}

pub struct Shrinker {
    fewest: [usize; 4],
    failing: Lists,
    candidate: Lists,
    /// What is left to try in this pass, last first, each with its list and tape.
    edits: Vec<(usize, usize, Edit)>,
    has_shrunk: bool,
}

impl Shrinker {
    /// The boldest edits are tried first.
    fn plan_a_pass(&mut self) {
        let mut add = |edits: &dyn Fn(usize) -> Vec<Edit>| {
            for (list, tapes) in self.failing.iter().enumerate() {
                for (position, tape) in tapes.iter().enumerate() {
                    self.edits.extend(edits(tape.len()).into_iter().map(|edit| (list, position, edit)));
                }
            }
        };
        add(&|length| (0..length).map(Edit::Halve).collect());
        for block in [1, 4, 16, 64] {
            add(&|length| {
                (0..length).step_by(block).map(|start| Edit::Clear(start..length.min(start + block))).collect()
            });
            add(&|_| vec![Edit::Delete]);
        }
    }

    /// Returns false if the edit changes nothing.
    fn edit(&mut self, list: usize, position: usize, edit: Edit) -> bool {
        let tapes = &mut self.candidate[list];
        let may_delete = tapes.len() > self.fewest[list];
        let Some(tape) = tapes.get_mut(position) else { return false };
        match edit {
            Edit::Delete if may_delete => drop(tapes.remove(position)),
            Edit::Delete => {}
            Edit::Clear(block) => tape[block].fill(0),
            Edit::Halve(number) => tape[number] /= 2,
        }
        *tapes != self.failing[list]
    }
}

impl ValueTree for Shrinker {
    type Value = Lists;

    fn current(&self) -> Lists {
        self.candidate.clone()
    }

    /// The candidate has failed.
    fn simplify(&mut self) -> bool {
        self.failing = self.candidate.clone();
        self.has_shrunk = true;
        self.complicate()
    }

    /// The candidate has passed.
    fn complicate(&mut self) -> bool {
        self.candidate = self.failing.clone();
        loop {
            if self.edits.is_empty() && std::mem::take(&mut self.has_shrunk) {
                self.plan_a_pass();
            }
            let Some((list, position, edit)) = self.edits.pop() else { return false };
            if self.edit(list, position, edit) {
                return true;
            }
        }
    }
}

#[test]
fn a_failing_case_shrinks_to_the_one_number_that_matters() {
    let tapes = AnyTapes([(0..=9, 40), (5..=9, 40), (0..=9, 40), (1..=1, 40)]);
    let result = TestRunner::new(super::tape::config(100)).run(&tapes, |lists| {
        proptest::prop_assert!(lists[0].iter().all(|tape| tape[7] < 100));
        Ok(())
    });
    let Err(proptest::test_runner::TestError::Fail(_, smallest)) = result else { panic!("no case failed") };
    assert_eq!(smallest.each_ref().map(Vec::len), [1, 5, 0, 1]);
    let numbers: Vec<u8> = smallest.into_iter().flatten().flatten().filter(|&number| number > 0).collect();
    assert!(matches!(numbers[..], [100..200]), "{numbers:?}");
}
