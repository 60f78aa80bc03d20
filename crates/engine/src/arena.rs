//! Dense ids, and the tables that they index.

use std::hash::Hash;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

/// Ids are reused and depend on the order of the input, so no decision may compare them.
pub trait Id: Copy + Eq + Hash {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

ids!(NodeId, PodId, GroupId, SubGroupId, QueueId, QuotaId, BudgetId);
ids!(ShapeId, ConstraintSetId, LabelSetId, SelectorId, TermId, ClaimId);

/// Entries to a page.
const PAGE: usize = 64;

/// It grows by pages, so a million entries are never copied, and no more memory is touched than is used.
#[derive(Clone)]
pub struct Arena<I, T> {
    pages: Vec<Box<[Option<T>; PAGE]>>,
    span: usize,
    free: Vec<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { pages: Vec::new(), span: 0, free: Vec::new() }
    }
}

impl<I: Id, T> Arena<I, T> {
    pub fn insert(&mut self, value: T) -> I {
        let id = self.free.pop().unwrap_or_else(|| self.grow());
        *self.slot(id) = Some(value);
        id
    }

    fn grow(&mut self) -> I {
        if self.span.is_multiple_of(PAGE) {
            let page: Box<[Option<T>]> = std::iter::repeat_with(|| None).take(PAGE).collect();
            self.pages.extend(page.try_into().ok());
        }
        self.span += 1;
        I::at(self.span - 1)
    }

    pub fn remove(&mut self, id: I) -> T {
        self.free.push(id);
        self.slot(id).take().expect("an id is freed once")
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.pages.get(id.index() / PAGE)?[id.index() % PAGE].as_ref()
    }

    fn slot(&mut self, id: I) -> &mut Option<T> {
        &mut self.pages[id.index() / PAGE][id.index() % PAGE]
    }

    pub fn is_empty(&self) -> bool {
        self.span == self.free.len()
    }

    /// Every id's index is below this.
    pub fn span(&self) -> usize {
        self.span
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        let slots = self.pages.iter().flat_map(|page| page.iter());
        slots.enumerate().filter_map(|(index, slot)| Some((I::at(index), slot.as_ref()?)))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.iter_mut().flat_map(|page| page.iter_mut()).flatten()
    }

    pub fn ids(&self) -> Vec<I> {
        self.iter().map(|(id, _)| id).collect()
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.get(id).expect("no id outlives its entry")
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.slot(id).as_mut().expect("no id outlives its entry")
    }
}

#[derive(Clone)]
struct Interned<K, V> {
    key: K,
    references: u32,
    value: V,
}

/// One value for each distinct key, kept for as long as something refers to it.
#[derive(Clone)]
pub struct Interner<I, K, V> {
    ids: HashMap<K, I>,
    entries: Arena<I, Interned<K, V>>,
    latest: Option<I>,
}

impl<I, K, V> Default for Interner<I, K, V> {
    fn default() -> Self {
        Self { ids: HashMap::default(), entries: Arena::default(), latest: None }
    }
}

impl<I: Id, K: Clone + Eq + Hash, V> Interner<I, K, V> {
    /// Takes one more reference to the key's value, if it has one.
    pub fn share(&mut self, key: &K) -> Option<I> {
        let id = *self.ids.get(key)?;
        self.entries[id].references += 1;
        self.latest = Some(id);
        Some(id)
    }

    /// The same for the key last shared or added, if that is the one. Like pods come in runs, and then no key need be
    /// made or hashed.
    pub fn share_latest(&mut self, is_wanted: impl FnOnce(&K) -> bool) -> Option<I> {
        let id = self.latest.filter(|&id| self.entries.get(id).is_some_and(|entry| is_wanted(&entry.key)))?;
        self.entries[id].references += 1;
        Some(id)
    }

    /// Adds the value of a new key, with one reference.
    pub fn insert(&mut self, key: K, value: V) -> I {
        let id = self.entries.insert(Interned { key: key.clone(), references: 1, value });
        self.ids.insert(key, id);
        self.latest = Some(id);
        id
    }

    /// Drops a reference, and returns the entry if that was the last.
    pub fn release(&mut self, id: I) -> Option<(K, V)> {
        self.entries[id].references -= 1;
        if self.entries[id].references > 0 {
            return None;
        }
        let Interned { key, value, .. } = self.entries.remove(id);
        self.ids.remove(&key);
        Some((key, value))
    }

    pub fn get(&self, id: I) -> Option<&V> {
        self.entries.get(id).map(|entry| &entry.value)
    }

    pub fn key(&self, id: I) -> &K {
        &self.entries[id].key
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &K, &V)> {
        self.entries.iter().map(|(id, entry)| (id, &entry.key, &entry.value))
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<I: Id, K, V> Index<I> for Interner<I, K, V> {
    type Output = V;

    fn index(&self, id: I) -> &V {
        &self.entries[id].value
    }
}

impl<I: Id, K, V> IndexMut<I> for Interner<I, K, V> {
    fn index_mut(&mut self, id: I) -> &mut V {
        &mut self.entries[id].value
    }
}

#[derive(Clone)]
pub struct IdSet<I>(FixedBitSet, PhantomData<I>);

impl<I> Default for IdSet<I> {
    fn default() -> Self {
        Self(FixedBitSet::new(), PhantomData)
    }
}

impl<I: Id> IdSet<I> {
    pub fn set(&mut self, id: I, member: bool) {
        if id.index() < self.0.len() {
            self.0.set(id.index(), member);
        } else if member {
            self.0.grow((id.index() + 1).next_power_of_two());
            self.0.insert(id.index());
        }
    }

    pub fn contains(&self, id: I) -> bool {
        self.0.contains(id.index())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    pub fn iter(&self) -> impl Iterator<Item = I> {
        self.0.ones().map(I::at)
    }

    pub fn take(&mut self) -> Vec<I> {
        let all = self.iter().collect();
        self.0.clear();
        all
    }
}

/// Adds to a count in a sparse map, which holds no zeros. Returns the new count.
pub fn bump<K: Eq + Hash>(counts: &mut HashMap<K, i32>, key: K, by: i32) -> i32 {
    match counts.entry(key) {
        std::collections::hash_map::Entry::Occupied(mut entry) => {
            *entry.get_mut() += by;
            let count = *entry.get();
            if count == 0 {
                entry.remove();
            }
            count
        }
        std::collections::hash_map::Entry::Vacant(entry) if by != 0 => *entry.insert(by),
        std::collections::hash_map::Entry::Vacant(_) => 0,
    }
}
