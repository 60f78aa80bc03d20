//! The order in which decided binds are sent: by priority, and then as they were decided.
//!
//! The engine has charged every one of them, so no order can overfill a node or a queue. A turn only has to stay behind
//! those that it was decided on the strength of: its gang's minimum, and the pods that meet its required affinity.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use berth_engine::Engine;
use berth_engine::model::{GroupKey, LabelSelector};
use berth_engine::report::Binding;
use foldhash::HashMap;

use super::Turn;

#[derive(Default)]
pub(super) struct BindQueue {
    /// By priority, and then by number of arrival. These can still be recalled.
    waiting: BTreeMap<(Reverse<i32>, u64), Turn>,
    arrivals: u64,
    /// What is left of the turn that is being sent, and of at most one more urgent turn. They alternate, so that a
    /// large gang holds up no urgent pod, and a stream of those leaves no gang half bound.
    begun: VecDeque<Begun>,
    /// The priority of each gang's minimum that is here.
    gangs: HashMap<GroupKey, i32>,
}

struct Begun {
    priority: i32,
    gang: Option<GroupKey>,
    bindings: VecDeque<Binding>,
}

impl BindQueue {
    pub fn push(&mut self, turn: Turn, engine: &Engine) {
        let mut priority = turn.priority;
        if let Some(&of_minimum) = turn.group.as_ref().and_then(|group| self.gangs.get(group)) {
            priority = priority.min(of_minimum);
        }
        if let Some(of_partner) = self.lowest_partner_below(priority, &turn, engine) {
            priority = of_partner;
        }
        if let Some(gang) = turn.gang() {
            self.gangs.insert(gang.clone(), priority);
        }
        self.arrivals += 1;
        self.waiting.insert((Reverse(priority), self.arrivals), turn);
    }

    /// The lowest priority, under this one, of an unsent pod that the turn's required affinity may rely on.
    fn lowest_partner_below(&self, priority: i32, turn: &Turn, engine: &Engine) -> Option<i32> {
        let waiting = self.waiting.iter().rev().take_while(|((Reverse(other), _), _)| *other < priority);
        let waiting = waiting.flat_map(|((Reverse(other), _), turn)| turn.bindings.iter().map(|it| (*other, it)));
        let begun = self.begun.iter().filter(|begun| begun.priority < priority);
        let begun = begun.flat_map(|begun| begun.bindings.iter().map(|it| (begun.priority, it)));
        let pods = turn.bindings.iter().filter_map(|binding| engine.pod(&binding.pod));
        let terms = pods.flat_map(|view| &view.pod.constraints.affinity);
        let mut selectors: Vec<&LabelSelector> = terms.filter_map(|term| term.pods.labels.as_ref()).collect();
        selectors.dedup();
        if selectors.is_empty() {
            return None;
        }
        let is_partner = |binding: &Binding| {
            engine.pod(&binding.pod).is_some_and(|view| selectors.iter().any(|it| it.matches(&view.pod.labels)))
        };
        waiting.chain(begun).filter(|(_, binding)| is_partner(binding)).map(|(priority, _)| priority).min()
    }

    /// The next binding to send. A turn that has begun is always finished.
    pub fn pop(&mut self, may_begin_turns: bool) -> Option<Binding> {
        if may_begin_turns {
            self.begin_next_turn();
        }
        let mut turn = self.begun.pop_front()?;
        let binding = turn.bindings.pop_front();
        if !turn.bindings.is_empty() {
            self.begun.push_back(turn);
        } else if let Some(gang) = &turn.gang {
            self.gangs.remove(gang);
        }
        binding
    }

    fn begin_next_turn(&mut self) {
        let Some(next) = self.waiting.first_entry() else { return };
        let (Reverse(priority), _) = *next.key();
        if self.begun.len() < 2 && self.begun.iter().all(|begun| begun.priority < priority) {
            let turn = next.remove();
            self.begun.push_back(Begun { priority, gang: turn.gang().cloned(), bindings: turn.bindings.into() });
        }
    }

    pub fn is_partway_through_a_turn(&self) -> bool {
        !self.begun.is_empty()
    }

    /// The turns that have not begun.
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.waiting.values()
    }

    /// Takes out some of the turns that have not begun.
    pub fn recall(&mut self, should_recall: impl Fn(&Turn) -> bool) -> Vec<Turn> {
        let recalled: Vec<Turn> =
            self.waiting.extract_if(.., |_, turn| should_recall(turn)).map(|(_, turn)| turn).collect();
        for gang in recalled.iter().filter_map(Turn::gang) {
            self.gangs.remove(gang);
        }
        recalled
    }
}

#[cfg(test)]
mod tests {
    use berth_engine::model::{Change, Constraints, GroupKind, Key, Labels, Pod, PodSelector, PodTerm};

    use super::*;

    fn turn(group: &str, priority: i32, pods: &[&str]) -> Turn {
        let binding = |pod: &&str| Binding { pod: Key::new("ns", pod), node: "n".into(), ..Binding::default() };
        let group = GroupKey { key: Key::new("ns", group), kind: GroupKind::PodGroup };
        Turn { bindings: pods.iter().map(binding).collect(), group: Some(group), priority }
    }

    fn queue_of(turns: impl IntoIterator<Item = Turn>, engine: &Engine) -> BindQueue {
        let mut queue = BindQueue::default();
        for turn in turns {
            queue.push(turn, engine);
        }
        queue
    }

    fn drain(queue: &mut BindQueue, may_begin_turns: bool) -> Vec<String> {
        std::iter::from_fn(|| queue.pop(may_begin_turns)).map(|binding| binding.pod.name().to_owned()).collect()
    }

    #[test]
    fn a_higher_priority_goes_first_but_not_ahead_of_its_own_gangs_minimum() {
        let turns = [
            turn("a", 0, &["early"]),
            turn("gang", 0, &["g0", "g1"]),
            turn("gang", 9, &["surplus"]),
            turn("b", 5, &["urgent"]),
        ];
        let mut queue = queue_of(turns, &Engine::new(Default::default()));
        assert_eq!(drain(&mut queue, true), ["urgent", "early", "g0", "g1", "surplus"]);
        assert!(queue.gangs.is_empty());
    }

    #[test]
    fn a_gang_that_has_begun_alternates_with_urgent_pods_and_is_finished_even_on_the_way_out() {
        let engine = Engine::new(Default::default());
        let mut queue = queue_of([turn("gang", 0, &["g0", "g1", "g2", "g3", "g4"])], &engine);
        queue.pop(true);
        for pod in ["u0", "u1", "u2"] {
            queue.push(turn(pod, 5, &[pod]), &engine);
        }
        let next: Vec<_> = (0..4).filter_map(|_| queue.pop(true)).map(|it| it.pod.name().to_owned()).collect();
        assert_eq!(next, ["g1", "u0", "g2", "u1"]);
        assert_eq!(drain(&mut queue, false), ["g3", "g4"]);
    }

    #[test]
    fn a_pod_stays_behind_the_one_that_meets_its_required_affinity() {
        let labels: Labels = [("app", "cache")].into_iter().collect();
        let term =
            PodTerm { topology: "zone".into(), pods: PodSelector::within("ns", Some(LabelSelector::of(&labels))) };
        let constraints = Constraints { affinity: vec![term], ..Constraints::default() }.into();
        let mut engine = Engine::new(Default::default());
        engine.apply(Change::Pod(Pod { key: Key::new("ns", "cache"), labels, ..Pod::default() }));
        engine.apply(Change::Pod(Pod { key: Key::new("ns", "follower"), constraints, ..Pod::default() }));
        let turns = [turn("a", 0, &["batch"]), turn("b", 1, &["cache"]), turn("c", 5, &["follower"])];
        assert_eq!(drain(&mut queue_of(turns, &engine), true), ["cache", "follower", "batch"]);
    }
}
