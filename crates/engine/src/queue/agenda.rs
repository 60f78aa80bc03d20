//! Whose turn is next: the best child of each queue from the root down, then the best group of that leaf.
//!
//! A turn changes only the shares along its own path, so only that path is put back in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use smallvec::SmallVec;

use super::drf::Standings;
use crate::arena::{GroupId, Id, QueueId};
use crate::model::{GroupOrder, QueueOrder};
use crate::state::State;

/// A group's place in its leaf. Lower is sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    keys: [i64; 4],
    /// The caller's number for the group. Numbers must follow age, then name.
    pub number: u32,
    priority: i32,
}

/// Orders as the number does, for numbers that are not negative.
fn bits(number: f64) -> i64 {
    number.to_bits() as i64
}

impl Ticket {
    pub fn new(state: &State, group: GroupId, number: u32, priority: i32) -> Self {
        let (group, mut keys) = (&state.groups[group], [0; 4]);
        let mut slots = keys.iter_mut();
        let mut push = |key| slots.next().into_iter().for_each(|slot| *slot = key);
        let Some(leaf) = group.queue.map(|leaf| &state.queues[leaf]) else { return Self { keys, number, priority } };
        for order in &leaf.spec.group_order {
            match order {
                GroupOrder::Priority => push(-i64::from(priority)),
                GroupOrder::Unready => push(group.is_secured().into()),
                GroupOrder::DominantShare => push(bits(state.dominant_share(&group.used))),
                GroupOrder::Deadline => push(group.patience.map_or(i64::MAX, |patience| (group.created + patience).0)),
                GroupOrder::Age => push(group.created.0),
                GroupOrder::GuaranteeShare => {
                    let ratio = |(resource, used)| bits(used as f64 / leaf.terms.guarantee.get(resource).max(1) as f64);
                    let mut ratios: SmallVec<[i64; 4]> = group.used.iter().map(ratio).collect();
                    ratios.sort_unstable_by_key(|&ratio| Reverse(ratio));
                    (0..3).for_each(|at| push(ratios.get(at).copied().unwrap_or(0)));
                }
            }
        }
        Self { keys, number, priority }
    }
}

/// One queue's part of the agenda.
#[derive(Default)]
struct Line {
    /// A leaf's groups that have had no turn, sorted with the next last. Most need only one, and never enter the heap.
    fresh: Vec<Ticket>,
    again: BinaryHeap<Reverse<Ticket>>,
    /// How many of those have each priority, where queues take their priority from their work.
    priorities: BTreeMap<i32, u32>,
    /// A parent's children that have work, by rank and index.
    children: BinaryHeap<Reverse<([i64; 4], usize)>>,
    priority: i64,
}

impl Line {
    fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.again.is_empty() && self.children.is_empty()
    }
}

pub struct Agenda {
    /// By queue index.
    lines: Vec<Line>,
    standings: Standings,
    counts_priorities: bool,
}

impl Agenda {
    /// The leaves must be usable.
    pub fn new(state: &State, tickets: impl Iterator<Item = (QueueId, Ticket)>) -> Self {
        let lines = (0..state.queues.span()).map(|_| Line::default()).collect();
        let mut agenda = Self {
            lines,
            standings: Standings::default(),
            counts_priorities: state.policy.queue_order == QueueOrder::Guarantee,
        };
        for (leaf, ticket) in tickets {
            agenda.lines[leaf.index()].fresh.push(ticket);
            agenda.count_priority(leaf, ticket);
        }
        agenda.lines.iter_mut().for_each(|line| line.fresh.sort_unstable_by(|a, b| b.cmp(a)));
        agenda.reorder(state);
        agenda
    }

    /// Takes the next ticket. [`Self::resume`] must follow.
    pub fn take(&mut self, state: &State) -> Option<(QueueId, Ticket)> {
        let mut at = state.queues.root.index();
        while let Some(&Reverse((_, child))) = self.lines[at].children.peek() {
            at = child;
        }
        let line = &mut self.lines[at];
        let ticket = match (line.fresh.last(), line.again.peek()) {
            (Some(fresh), again) if again.is_none_or(|again| *fresh < again.0) => line.fresh.pop()?,
            _ => line.again.pop()?.0,
        };
        if let Some(count) = line.priorities.get_mut(&ticket.priority) {
            *count -= 1;
            if *count == 0 {
                line.priorities.remove(&ticket.priority);
            }
        }
        Some((QueueId::at(at), ticket))
    }

    /// Puts the order right after a turn in `leaf`, with the group's new ticket if it wants another.
    /// `disturbed` says that the turn changed what other queues use.
    pub fn resume(&mut self, state: &State, leaf: QueueId, ticket: Option<Ticket>, disturbed: bool) {
        if let Some(ticket) = ticket {
            self.lines[leaf.index()].again.push(Reverse(ticket));
            self.count_priority(leaf, ticket);
        }
        let by_standing = state.policy.queue_order == QueueOrder::HierarchicalDrf;
        if disturbed || (by_standing && self.standings.are_outdated(state)) {
            return self.reorder(state);
        }
        for pair in state.queues[leaf].path.windows(2) {
            if by_standing {
                self.standings.update(state, pair[0]);
            }
            let siblings = &mut self.lines[pair[1].index()].children;
            siblings.pop();
            let alone = siblings.is_empty();
            self.enter(state, pair[0], pair[1], alone);
        }
    }

    fn count_priority(&mut self, leaf: QueueId, ticket: Ticket) {
        if self.counts_priorities {
            *self.lines[leaf.index()].priorities.entry(ticket.priority).or_default() += 1;
        }
    }

    fn reorder(&mut self, state: &State) {
        if state.policy.queue_order == QueueOrder::HierarchicalDrf {
            self.standings = Standings::new(state);
        }
        self.lines.iter_mut().for_each(|line| line.children.clear());
        for &queue in state.queues.attached.iter().rev() {
            state.queues[queue].path.get(1).into_iter().for_each(|&parent| self.enter(state, queue, parent, false));
        }
    }

    /// Ranks a queue among its siblings, if it has work. One that is `alone` needs no rank.
    fn enter(&mut self, state: &State, id: QueueId, parent: QueueId, alone: bool) {
        if self.lines[id.index()].is_empty() {
            return;
        }
        self.lines[id.index()].priority = self.priority(state, id);
        let rank = if alone { [0; 4] } else { self.rank(state, id, parent) };
        self.lines[parent.index()].children.push(Reverse((rank, id.index())));
    }

    fn priority(&self, state: &State, id: QueueId) -> i64 {
        let (line, spec) = (&self.lines[id.index()], &state.queues[id].spec);
        let of_children = line.children.iter().map(|&Reverse((_, child))| self.lines[child].priority).max();
        let of_groups = line.priorities.last_key_value().map(|(&priority, _)| i64::from(priority));
        match state.policy.queue_order {
            QueueOrder::Guarantee if spec.priority_fence => spec.priority.into(),
            QueueOrder::Guarantee => (of_children.or(of_groups).unwrap_or(0) + i64::from(spec.priority))
                .clamp(i32::MIN.into(), i32::MAX.into()),
            _ => of_children.unwrap_or(spec.priority.into()),
        }
    }

    fn rank(&self, state: &State, id: QueueId, parent: QueueId) -> [i64; 4] {
        let (queue, urgency) = (&state.queues[id], -self.lines[id.index()].priority);
        let ratio = |used: i64, of: f64| if of > 0.0 { used as f64 / of } else { f64::from(u8::from(used > 0)) };
        let [first, second, third] = match state.policy.queue_order {
            QueueOrder::Age => [0; 3],
            QueueOrder::Share => {
                let share = queue
                    .share
                    .0
                    .iter()
                    .map(|&(resource, share)| ratio(queue.active(resource), share))
                    .reduce(f64::max);
                [urgency, bits(share.unwrap_or(1.0)), share.is_none().into()]
            }
            QueueOrder::HierarchicalDrf => {
                let standing = self.standings.of(id);
                [standing.saturated.into(), bits(standing.share), 0]
            }
            QueueOrder::Guarantee => {
                let measure = |resource| {
                    let limit = || state.queues.path(id).find_map(|queue| queue.account.limit.find(resource));
                    queue.terms.guarantee.find(resource).or_else(limit).unwrap_or(state.nodes.capacity.get(resource))
                };
                let ratios = queue
                    .account
                    .used
                    .iter()
                    .map(|(resource, _)| ratio(queue.active(resource), measure(resource) as f64));
                let (share, waiting) =
                    (bits(ratios.fold(0.0, f64::max)), -bits(state.dominant_share(&queue.books.waiting)));
                if state.queues[parent].spec.priority_first {
                    [urgency, share, waiting]
                } else {
                    [share, urgency, waiting]
                }
            }
        };
        [first, second, third, queue.seniority.into()]
    }
}
