//! Resources by id, for arithmetic.

use std::cmp::Ordering;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::model::{self, Name, Resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource(u32);

impl Resource {
    pub const CPU: Self = Self(0);
    pub const MEMORY: Self = Self(1);
    pub const PODS: Self = Self(2);
    pub const GPU: Self = Self(3);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The names of resources. A cluster has few, so they are never freed.
#[derive(Clone)]
pub struct ResourceNames {
    names: Vec<Name>,
    ids: HashMap<Name, Resource>,
}

impl Default for ResourceNames {
    fn default() -> Self {
        let mut all = Self { names: Vec::new(), ids: HashMap::default() };
        for name in [model::CPU, model::MEMORY, model::PODS, model::GPU] {
            all.intern(&name.into());
        }
        all
    }
}

impl ResourceNames {
    pub fn intern(&mut self, name: &Name) -> Resource {
        self.ids.get(name).copied().unwrap_or_else(|| {
            let resource = Resource(self.names.len() as u32);
            self.names.push(name.clone());
            self.ids.insert(name.clone(), resource);
            resource
        })
    }

    /// `None` for a resource that no node, pod or queue has named.
    pub fn find(&self, name: &str) -> Option<Resource> {
        self.ids.get(name).copied()
    }

    pub fn name(&self, resource: Resource) -> &Name {
        &self.names[resource.index()]
    }

    /// Such as a GPU: its name has a vendor's domain.
    pub fn is_extended(&self, resource: Resource) -> bool {
        self.name(resource).contains('/')
    }

    /// It stands for the devices of a DeviceClass.
    pub fn counts_a_class(&self, resource: Resource) -> bool {
        self.name(resource).starts_with(model::devices::CLASS_RESOURCE_PREFIX)
    }

    pub fn all(&self) -> impl Iterator<Item = Resource> + use<> {
        (0..self.names.len() as u32).map(Resource)
    }

    /// Keeps zeros, as a limit must.
    pub fn limit(&mut self, resources: &Resources) -> Amounts {
        resources.iter().map(|(name, amount)| (self.intern(name), amount.max(0))).collect()
    }

    /// Drops zeros, as a request must.
    pub fn need(&mut self, resources: &Resources) -> Amounts {
        resources.iter().filter(|&(_, amount)| amount > 0).map(|(name, amount)| (self.intern(name), amount)).collect()
    }

    pub fn resources(&self, amounts: impl IntoIterator<Item = (Resource, i64)>) -> Resources {
        amounts.into_iter().map(|(resource, amount)| (self.name(resource), amount)).collect()
    }
}

/// A request or a limit: a few resources, in an order that does not depend on their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amounts(SmallVec<[(Resource, i64); 3]>);

impl Amounts {
    pub fn find(&self, resource: Resource) -> Option<i64> {
        self.iter().find(|&(each, _)| each == resource).map(|(_, amount)| amount)
    }

    pub fn get(&self, resource: Resource) -> i64 {
        self.find(resource).unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> + Clone {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, resource: Resource, amount: i64) {
        match self.0.iter_mut().find(|(each, _)| *each == resource) {
            Some((_, sum)) => *sum = sum.saturating_add(amount),
            None => self.0.push((resource, amount)),
        }
    }

    /// Lowers a limit. An absent resource was unlimited.
    pub fn lower(&mut self, resource: Resource, limit: i64) {
        match self.0.iter_mut().find(|(each, _)| *each == resource) {
            Some((_, old)) => *old = limit.min(*old),
            None => self.0.push((resource, limit)),
        }
    }

    /// Lowers a request to what another asks too.
    pub fn keep_common(&mut self, other: &Self) {
        self.0.retain(|(resource, amount)| {
            *amount = other.get(*resource).min(*amount);
            *amount > 0
        });
    }

    pub fn add_all(&mut self, other: &Self) {
        for (resource, amount) in other.iter() {
            self.add(resource, amount);
        }
    }
}

impl FromIterator<(Resource, i64)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (Resource, i64)>>(amounts: I) -> Self {
        Self(amounts.into_iter().collect())
    }
}

/// A running sum of every resource. It reads as `i64::MAX` at most, yet what was added always comes off exactly.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// CPU, memory, pods and GPUs.
    usual: [i64; 4],
    /// By resource, what `usual` has no room for: the other resources, and any overflow.
    #[expect(clippy::box_collection, reason = "it is nearly always absent, and there are sums for every pod")]
    rest: Option<Box<Vec<i128>>>,
}

impl Totals {
    #[inline]
    pub fn get(&self, resource: Resource) -> i64 {
        match self.usual.get(resource.index()) {
            Some(&sum) => sum,
            None => self.rest.as_ref().and_then(|rest| rest.get(resource.index())).map_or(0, |&sum| saturate(sum)),
        }
    }

    #[inline]
    pub fn add(&mut self, amounts: &Amounts, sign: i32) {
        for (resource, amount) in amounts.iter() {
            self.add_one(resource, amount * i64::from(sign));
        }
    }

    #[inline]
    pub fn add_one(&mut self, resource: Resource, amount: i64) {
        if let Some(sum) = self.usual.get_mut(resource.index()).filter(|sum| **sum < i64::MAX)
            && let Some(new) = sum.checked_add(amount)
        {
            *sum = new;
        } else {
            self.add_to_rest(resource.index(), amount);
        }
    }

    #[cold]
    fn add_to_rest(&mut self, at: usize, amount: i64) {
        let rest = self.rest.get_or_insert_default();
        rest.resize(rest.len().max(at + 1), 0);
        rest[at] += i128::from(amount);
        if let Some(usual) = self.usual.get_mut(at) {
            let sum = rest[at] + i128::from(*usual);
            *usual = saturate(sum);
            rest[at] = sum - i128::from(*usual);
        }
    }

    pub fn is_zero(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Those that are not zero, by id.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> {
        let count = self.rest.as_ref().map_or(0, |rest| rest.len()).max(self.usual.len());
        (0..count as u32).map(|at| (Resource(at), self.get(Resource(at)))).filter(|&(_, sum)| sum != 0)
    }
}

fn saturate(sum: i128) -> i64 {
    i64::try_from(sum).unwrap_or(i64::MAX)
}

/// A sum of fractions of the cluster's resources, in fixed point.
///
/// The fractions of different resources are rounded differently, so sums are compared without their lowest bits. Those
/// that are equal on paper then tie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size(u128);

impl Size {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u128::MAX);
    /// All that the cluster has of one resource.
    pub const WHOLE: Self = Self(1 << 112);

    /// One of `count` equal parts, or nothing if there are none.
    pub fn part(self, count: i64) -> Self {
        Self(self.0.checked_div(count as u128).unwrap_or(0))
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    fn rounded(self) -> u128 {
        self.0.saturating_add(1 << 55) >> 56
    }
}

impl Ord for Size {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rounded().cmp(&other.rounded())
    }
}

impl PartialOrd for Size {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.rounded() == other.rounded()
    }
}

impl Eq for Size {}

/// A fair share, which is fractional. A resource that it does not name is not shared out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share(pub Vec<(Resource, f64)>);

impl Share {
    pub fn find(&self, resource: Resource) -> Option<f64> {
        self.0.iter().find(|(each, _)| *each == resource).map(|&(_, amount)| amount)
    }

    /// Whether `amount` is above the share, allowing for rounding in the division. `None` if it is not named.
    pub fn is_exceeded_by(&self, resource: Resource, amount: i64) -> Option<bool> {
        self.find(resource).map(|share| amount as f64 > share * (1.0 + 1e-9) + 1e-4)
    }

    /// The same for a queue that may be taken from, whose share of a resource that it omits is zero. The number
    /// of pods counts only if the share names it.
    pub fn is_overdrawn_by(&self, resource: Resource, amount: i64) -> bool {
        self.is_exceeded_by(resource, amount).unwrap_or(resource != Resource::PODS && amount > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_that_overflows_reads_as_the_most_and_comes_back_exactly() {
        for resource in [Resource::MEMORY, Resource(9)] {
            let mut totals = Totals::default();
            let steps = [7, i64::MAX - 7, 1, i64::MAX, i64::MAX];
            for &amount in steps.iter() {
                totals.add_one(resource, amount);
            }
            assert_eq!(totals.iter().collect::<Vec<_>>(), [(resource, i64::MAX)]);
            for &amount in steps[1..].iter() {
                totals.add_one(resource, -amount);
            }
            assert_eq!(totals.get(resource), 7);
        }
    }
}
