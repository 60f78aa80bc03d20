//! Things that only some nodes can reach, such as volumes, filed so that a node meets few that it cannot.

use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::model::{HOSTNAME_LABEL, LabelSelector, Labels, Name, NodeSelector, Test};

/// Labels, as key and value, of which every node in reach has one. `None` if there are no such labels.
pub type Anchors<'a> = Option<SmallVec<[(&'a Name, &'a Name); 1]>>;

/// The hostname is the narrowest, and then the requirement with the fewest values.
pub fn anchors_of_labels(selector: &LabelSelector) -> Anchors<'_> {
    let lists = selector.0.iter().filter_map(|requirement| match &requirement.test {
        Test::In(values) => Some((&requirement.key, values)),
        _ => None,
    });
    let (key, values) = lists.min_by_key(|&(key, values)| (key != HOSTNAME_LABEL, values.len()))?;
    Some(values.iter().map(|value| (key, value)).collect())
}

pub fn anchors_of_terms(selector: &NodeSelector) -> Anchors<'_> {
    let mut anchors = SmallVec::new();
    for term in &selector.0 {
        anchors.extend(anchors_of_labels(&term.labels)?);
    }
    Some(anchors)
}

#[derive(Clone)]
pub struct NearNodes<T> {
    /// By label key and value.
    anchored: HashMap<Name, HashMap<Name, BTreeSet<T>>>,
    anywhere: BTreeSet<T>,
}

impl<T> Default for NearNodes<T> {
    fn default() -> Self {
        Self { anchored: HashMap::default(), anywhere: BTreeSet::new() }
    }
}

impl<T: Clone + Ord> NearNodes<T> {
    pub fn is_empty(&self) -> bool {
        self.anchored.is_empty() && self.anywhere.is_empty()
    }

    pub fn insert(&mut self, anchors: Anchors, item: T) {
        let Some(anchors) = anchors else {
            self.anywhere.insert(item);
            return;
        };
        for (key, value) in anchors {
            self.anchored.entry(key.clone()).or_default().entry(value.clone()).or_default().insert(item.clone());
        }
    }

    pub fn remove(&mut self, anchors: Anchors, item: &T) {
        self.anywhere.remove(item);
        for (key, value) in anchors.into_iter().flatten() {
            let Some(by_value) = self.anchored.get_mut(key) else { continue };
            if by_value.get_mut(value).is_some_and(|items| items.remove(item) && items.is_empty()) {
                by_value.remove(value);
            }
            if by_value.is_empty() {
                self.anchored.remove(key);
            }
        }
    }

    /// Sets that hold all that a node with these labels can reach.
    pub fn near<'a>(&'a self, labels: &'a Labels) -> impl Iterator<Item = &'a BTreeSet<T>> {
        let anchored = self.anchored.iter().filter_map(|(key, by_value)| by_value.get(labels.get(key)?));
        anchored.chain([&self.anywhere])
    }
}
