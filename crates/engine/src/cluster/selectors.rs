//! Which pods match which selectors, counted by node.
//!
//! Pods with equal labels in one namespace form a label set, and selectors are matched against label sets. Each selector is
//! filed under one label that it requires, and under its namespace if it has only one, so a new label set or selector
//! meets only its likely partners.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::arena::{BudgetId, Interner, LabelSetId, NodeId, SelectorId, TermId, bump};
use crate::model::{Labels, Name, PodSelector, PodTerm, Requirement, Shared, Test};

/// A count of pods by node.
pub type Tally = HashMap<NodeId, i32>;

/// Names a [`Tally`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Matching(SelectorId),
    /// The same without terminating pods.
    Living(SelectorId),
    /// Only the nominated ones.
    Nominated(SelectorId),
    /// The pods that have this term.
    Owning(TermId),
}

/// In what way a pod is on its node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Presence {
    Nominated,
    Bound,
    Terminating,
}

/// A label's value in one namespace, or with `None` in any.
type ScopedValue = (Option<Name>, Name);

/// The label key under which a selector is filed, and the values that it accepts.
type Anchor = (Name, Vec<ScopedValue>);

/// Where a label set is filed for one of its labels.
fn scoped_values(namespace: &str, value: &Name) -> [ScopedValue; 2] {
    [(Some(namespace.into()), value.clone()), (None, value.clone())]
}

#[derive(Clone, Default)]
struct LabelSet {
    selectors: SmallVec<[SelectorId; 2]>,
    /// Its pods' arrivals and departures by node, which sum to what a new selector must count.
    placed: Vec<(NodeId, Presence, i32)>,
    departures: usize,
}

#[derive(Clone, Default)]
pub struct Selector {
    matching: Tally,
    living: Tally,
    nominated: Tally,
    pub terms: Vec<TermId>,
    pub budgets: Vec<BudgetId>,
    anchor: Option<Anchor>,
    pub serial: u64,
}

#[derive(Clone)]
pub struct Term {
    pub selector: SelectorId,
    pub topology: Name,
    /// `None` for required anti-affinity.
    pub weight: Option<i32>,
    pub serial: u64,
    owners: Tally,
}

/// The label sets that have one label, and the selectors that are filed under it.
#[derive(Clone, Default)]
struct Bucket {
    label_sets: HashSet<LabelSetId>,
    selectors: Vec<SelectorId>,
}

#[derive(Clone, Default)]
pub struct SelectorIndex {
    label_sets: Interner<LabelSetId, (Name, Labels), LabelSet>,
    /// A selector is all of its parts.
    pub selectors: Interner<SelectorId, Shared<Vec<PodSelector>>, Selector>,
    pub terms: Interner<TermId, (SelectorId, Name, Option<i32>), Term>,
    /// By label key and value, for the keys under which some selector is filed, with the number of those.
    buckets: HashMap<Name, (usize, HashMap<ScopedValue, Bucket>)>,
    unfiled: Vec<SelectorId>,
    namespaces: HashMap<Name, Labels>,
    no_labels: Labels,
    serial: u64,
}

impl SelectorIndex {
    pub fn tally(&self, counted: Counted) -> &Tally {
        match counted {
            Counted::Matching(selector) => &self.selectors[selector].matching,
            Counted::Living(selector) => &self.selectors[selector].living,
            Counted::Nominated(selector) => &self.selectors[selector].nominated,
            Counted::Owning(term) => &self.terms[term].owners,
        }
    }

    pub fn selectors_of(&self, label_set: LabelSetId) -> &[SelectorId] {
        &self.label_sets[label_set].selectors
    }

    /// Counts a pod on a node, or takes it off.
    pub(super) fn count(
        &mut self,
        label_set: LabelSetId,
        terms: &[TermId],
        node: NodeId,
        presence: Presence,
        sign: i32,
    ) {
        let label_set = &mut self.label_sets[label_set];
        label_set.note(node, presence, sign);
        for &selector in &label_set.selectors {
            self.selectors[selector].count(node, presence, sign);
        }
        for &term in terms {
            bump(&mut self.terms[term].owners, node, sign);
        }
    }

    pub fn acquire_label_set(&mut self, namespace: &str, labels: &Labels) -> LabelSetId {
        if let Some(label_set) = self.label_sets.share_latest(|key| key.1 == *labels && key.0 == namespace) {
            return label_set;
        }
        let key = (namespace.into(), labels.clone());
        if let Some(label_set) = self.label_sets.share(&key) {
            return label_set;
        }
        let label_set = self.label_sets.insert(key, LabelSet::default());
        let mut likely = self.unfiled.clone();
        for (key, value) in labels.iter() {
            if let Some((_, by_value)) = self.buckets.get_mut(key) {
                for scoped_value in scoped_values(namespace, value) {
                    let bucket = by_value.entry(scoped_value).or_default();
                    bucket.label_sets.insert(label_set);
                    likely.extend(&bucket.selectors);
                }
            }
        }
        for selector in likely {
            self.link_if_matching(selector, label_set);
        }
        label_set
    }

    pub fn release_label_set(&mut self, label_set: LabelSetId) {
        let Some(((namespace, labels), _)) = self.label_sets.release(label_set) else { return };
        for (key, value) in labels.iter() {
            if self.buckets.contains_key(key) {
                for scoped_value in scoped_values(&namespace, value) {
                    self.remove_from_bucket(key, &scoped_value, |bucket| _ = bucket.label_sets.remove(&label_set));
                }
            }
        }
    }

    pub fn acquire_selector(&mut self, parts: Vec<PodSelector>) -> SelectorId {
        let parts = Shared::new(parts);
        if let Some(selector) = self.selectors.share(&parts) {
            return selector;
        }
        let anchor = self.least_crowded_anchor(&parts);
        self.serial += 1;
        let entry = Selector { anchor: anchor.clone(), serial: self.serial, ..Selector::default() };
        let selector = self.selectors.insert(parts, entry);
        match anchor {
            None => self.unfiled.push(selector),
            Some((key, own)) => {
                let (filed, by_value) = self.buckets.entry(key.clone()).or_insert_with(|| {
                    let mut by_value: HashMap<ScopedValue, Bucket> = HashMap::default();
                    for (label_set, (namespace, labels), _) in self.label_sets.iter() {
                        for scoped_value in
                            labels.get(&key).into_iter().flat_map(|value| scoped_values(namespace, value))
                        {
                            by_value.entry(scoped_value).or_default().label_sets.insert(label_set);
                        }
                    }
                    (0, by_value)
                });
                *filed += 1;
                for scoped_value in own {
                    by_value.entry(scoped_value).or_default().selectors.push(selector);
                }
            }
        }
        for label_set in self.likely_label_sets(&self.selectors[selector].anchor) {
            self.link_if_matching(selector, label_set);
        }
        selector
    }

    pub fn release_selector(&mut self, selector: SelectorId) {
        let Some((_, entry)) = self.selectors.release(selector) else { return };
        for label_set in self.likely_label_sets(&entry.anchor) {
            self.label_sets[label_set].selectors.retain(|each| *each != selector);
        }
        let Some((key, scoped_values)) = entry.anchor else {
            return self.unfiled.retain(|&each| each != selector);
        };
        for scoped_value in &scoped_values {
            self.remove_from_bucket(&key, scoped_value, |bucket| bucket.selectors.retain(|&each| each != selector));
        }
        if let Some((filed, _)) = self.buckets.get_mut(&key) {
            *filed -= 1;
            if *filed == 0 {
                self.buckets.remove(&key);
            }
        }
    }

    pub fn acquire_term(&mut self, term: &PodTerm, weight: Option<i32>) -> TermId {
        let selector = self.acquire_selector(vec![term.pods.clone()]);
        let key = (selector, term.topology.clone(), weight);
        self.terms.share(&key).unwrap_or_else(|| {
            self.serial += 1;
            let topology = term.topology.clone();
            let id = self
                .terms
                .insert(key, Term { selector, topology, weight, serial: self.serial, owners: Tally::default() });
            self.selectors[selector].terms.push(id);
            id
        })
    }

    pub fn release_term(&mut self, term: TermId) {
        let selector = self.terms[term].selector;
        if self.terms.release(term).is_some() {
            self.selectors[selector].terms.retain(|&each| each != term);
        }
        self.release_selector(selector);
    }

    /// Returns whether some selector may now match other pods.
    pub fn label_namespace(&mut self, name: Name, labels: Labels) -> bool {
        let before = if labels.is_empty() {
            self.namespaces.remove(&name)
        } else {
            self.namespaces.insert(name, labels.clone())
        };
        if before.as_ref().unwrap_or(&self.no_labels) == &labels {
            return false;
        }
        let by_namespace = |parts: &[PodSelector]| parts.iter().any(|part| part.namespace_selector.is_some());
        let affected: Vec<SelectorId> =
            self.selectors.iter().filter(|(_, parts, _)| by_namespace(parts)).map(|(id, ..)| id).collect();
        for &selector in &affected {
            self.selectors[selector].matching.clear();
            self.selectors[selector].living.clear();
            self.selectors[selector].nominated.clear();
            for label_set in self.likely_label_sets(&self.selectors[selector].anchor) {
                self.label_sets[label_set].selectors.retain(|each| *each != selector);
                self.link_if_matching(selector, label_set);
            }
        }
        !affected.is_empty()
    }

    fn link_if_matching(&mut self, selector: SelectorId, label_set: LabelSetId) {
        let (namespace, labels) = self.label_sets.key(label_set);
        let namespace_labels = self.namespaces.get(namespace).unwrap_or(&self.no_labels);
        if self.selectors.key(selector).iter().all(|part| part.matches(namespace, namespace_labels, labels)) {
            let label_set = &mut self.label_sets[label_set];
            label_set.selectors.push(selector);
            label_set.compact();
            for &(node, presence, count) in label_set.placed.iter() {
                self.selectors[selector].count(node, presence, count);
            }
        }
    }

    fn least_crowded_anchor(&self, parts: &[PodSelector]) -> Option<Anchor> {
        if parts.iter().any(|part| part.labels.is_none()) {
            return Some((Name::default(), Vec::new()));
        }
        let requirements = parts.iter().flat_map(|part| &part.labels).flat_map(|selector| &selector.0);
        let anchors = requirements.filter_map(|Requirement { key, test }| match test {
            Test::In(values) => Some((key, values)),
            _ => None,
        });
        let namespace = parts.iter().find_map(|part| match (&part.namespaces[..], &part.namespace_selector) {
            ([only], None) => Some(only),
            _ => None,
        });
        let scoped_value = |value: &Name| (namespace.cloned(), value.clone());
        let crowd = |&(key, values): &(&Name, &Vec<Name>)| -> usize {
            values
                .iter()
                .filter_map(|value| self.bucket(key, &scoped_value(value)))
                .map(|bucket| bucket.selectors.len())
                .sum()
        };
        let (key, values) = anchors.min_by_key(crowd)?;
        let mut scoped_values: Vec<ScopedValue> = values.iter().map(scoped_value).collect();
        scoped_values.sort();
        scoped_values.dedup();
        Some((key.clone(), scoped_values))
    }

    fn likely_label_sets(&self, anchor: &Option<Anchor>) -> Vec<LabelSetId> {
        match anchor {
            None => self.label_sets.iter().map(|(label_set, ..)| label_set).collect(),
            Some((key, scoped_values)) => scoped_values
                .iter()
                .filter_map(|scoped_value| self.bucket(key, scoped_value))
                .flat_map(|bucket| &bucket.label_sets)
                .copied()
                .collect(),
        }
    }

    fn bucket(&self, key: &Name, scoped_value: &ScopedValue) -> Option<&Bucket> {
        self.buckets.get(key)?.1.get(scoped_value)
    }

    /// Drops the bucket once it is empty.
    fn remove_from_bucket(&mut self, key: &Name, scoped_value: &ScopedValue, remove: impl FnOnce(&mut Bucket)) {
        let Some((_, by_value)) = self.buckets.get_mut(key) else { return };
        let Some(bucket) = by_value.get_mut(scoped_value) else { return };
        remove(bucket);
        if bucket.label_sets.is_empty() && bucket.selectors.is_empty() {
            by_value.remove(scoped_value);
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.label_sets.is_empty() && self.selectors.is_empty() && self.terms.is_empty() && self.buckets.is_empty()
    }
}

impl Selector {
    fn count(&mut self, node: NodeId, presence: Presence, by: i32) {
        bump(&mut self.matching, node, by);
        if presence != Presence::Terminating {
            bump(&mut self.living, node, by);
        }
        if presence == Presence::Nominated {
            bump(&mut self.nominated, node, by);
        }
    }
}

impl LabelSet {
    /// Appends, since most label sets are never asked about, and sums up once a third of the list is departures.
    fn note(&mut self, node: NodeId, presence: Presence, sign: i32) {
        self.placed.push((node, presence, sign));
        self.departures += usize::from(sign < 0);
        if self.departures > 8 + self.placed.len() / 3 {
            self.compact();
        }
    }

    fn compact(&mut self) {
        if std::mem::take(&mut self.departures) == 0 {
            return;
        }
        let mut sums = HashMap::default();
        for (node, presence, count) in self.placed.drain(..) {
            bump(&mut sums, (node, presence), count);
        }
        self.placed.extend(sums.into_iter().map(|((node, presence), count)| (node, presence, count)));
    }
}
