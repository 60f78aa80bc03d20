//! PodDisruptionBudgets, and how much of each is left.

use foldhash::HashMap;

use super::{Cluster, PodStatus, SelectorIndex};
use crate::arena::{Arena, BudgetId, Id, LabelSetId, SelectorId};
use crate::model::{Allowance, Budget, Key, PodSelector, Portion};

#[derive(Clone)]
struct BudgetEntry {
    spec: Budget,
    selector: SelectorId,
    /// `None` until it has been worked out from the spec.
    allowed: Option<i64>,
    /// Victims since then, whom the status does not count yet.
    spent: i64,
    /// Those of a trial.
    spent_in_trial: i64,
}

#[derive(Clone, Default)]
pub struct Budgets {
    entries: Arena<BudgetId, BudgetEntry>,
    ids: HashMap<Key, BudgetId>,
    /// Rises when a budget that was spent may no longer be, or may cover other pods.
    pub version: u64,
    /// Rises when a budget becomes spent.
    pub times_spent: u64,
}

impl Budgets {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns whether anything changed.
    pub fn put(&mut self, key: Key, spec: Option<Budget>, selector_index: &mut SelectorIndex) -> bool {
        if self.ids.get(&key).map(|&id| &self.entries[id].spec) == spec.as_ref() {
            return false;
        }
        self.version += 1;
        let old = self.ids.remove(&key);
        if let Some(spec) = spec {
            let selector =
                selector_index.acquire_selector(vec![PodSelector::within(key.namespace(), spec.selector.clone())]);
            let allowed = match spec.allowance {
                Allowance::Reported { allowed, .. } => Some(allowed.into()),
                Allowance::MinAvailable(_) | Allowance::MaxUnavailable(_) => None,
            };
            let id = self.entries.insert(BudgetEntry { spec, selector, allowed, spent: 0, spent_in_trial: 0 });
            selector_index.selectors[selector].budgets.push(id);
            self.ids.insert(key, id);
        }
        if let Some(id) = old {
            let selector = self.entries.remove(id).selector;
            selector_index.selectors[selector].budgets.retain(|&each| each != id);
            selector_index.release_selector(selector);
        }
        true
    }

    /// How many more victims a budget allows.
    pub fn left(&self, id: BudgetId) -> i64 {
        let budget = &self.entries[id];
        budget.allowed.unwrap_or(0) - budget.spent - budget.spent_in_trial
    }

    /// Whether it allows no more, even once every trial is undone.
    pub fn is_spent(&self, id: BudgetId) -> bool {
        self.entries[id].allowed.unwrap_or(0) <= self.entries[id].spent
    }

    /// The budgets that the eviction of a pod would spend.
    pub fn covering(
        &self,
        selector_index: &SelectorIndex,
        label_set: LabelSetId,
        pod: &str,
    ) -> impl Iterator<Item = BudgetId> {
        let all = selector_index
            .selectors_of(label_set)
            .iter()
            .flat_map(|&selector| &selector_index.selectors[selector].budgets);
        all.copied().filter(move |&id| match &self.entries[id].spec.allowance {
            Allowance::Reported { disrupted, .. } => !disrupted.iter().any(|name| name == pod),
            _ => true,
        })
    }

    pub fn spend(&mut self, selector_index: &SelectorIndex, label_set: LabelSetId, pod: &str, sign: i32) {
        let spent: Vec<BudgetId> = self.covering(selector_index, label_set, pod).collect();
        for id in spent {
            let was_spent = self.is_spent(id);
            self.entries[id].spent += i64::from(sign);
            self.version += u64::from(was_spent && !self.is_spent(id));
            self.times_spent += u64::from(!was_spent && self.is_spent(id));
        }
    }

    pub(super) fn spend_in_trial(
        &mut self,
        selector_index: &SelectorIndex,
        label_set: LabelSetId,
        pod: &str,
        sign: i32,
    ) {
        let spent: Vec<BudgetId> = self.covering(selector_index, label_set, pod).collect();
        for id in spent {
            self.entries[id].spent_in_trial += i64::from(sign);
        }
    }
}

impl Cluster {
    /// Works out what budgets with no status allow: those that are new, or all of them.
    pub fn derive_budgets(&mut self, again: bool) {
        let due = |budget: &BudgetEntry| {
            budget.allowed.is_none() || (again && !matches!(budget.spec.allowance, Allowance::Reported { .. }))
        };
        if !self.budgets.entries.values().any(due) {
            return;
        }
        self.budgets.version += 1;
        let mut counts = vec![(0_i64, 0_i64); self.budgets.entries.span()];
        for (_, pod) in self.pods.iter().filter(|(_, pod)| pod.status != PodStatus::Ended) {
            for id in self.budgets.covering(&self.selector_index, pod.label_set, "") {
                let (expected, healthy) = &mut counts[id.index()];
                *expected += 1;
                *healthy += i64::from(matches!(pod.status, PodStatus::Placed(_)));
            }
        }
        for id in self.budgets.entries.ids() {
            let budget = &mut self.budgets.entries[id];
            let (expected, healthy) = counts[id.index()];
            let pods = |portion| match portion {
                Portion::Count(count) => i64::from(count),
                Portion::Percent(percent) => (expected * i64::from(percent) + 99) / 100,
            };
            let needed = match budget.spec.allowance {
                Allowance::MinAvailable(portion) if due(budget) => pods(portion),
                Allowance::MaxUnavailable(portion) if due(budget) => (expected - pods(portion)).max(0),
                _ => continue,
            };
            budget.allowed = Some(healthy - needed);
            budget.spent = 0;
        }
    }
}
