use std::fmt;

use super::Name;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const GPU: &str = "nvidia.com/gpu";

/// Amounts by Kubernetes resource name, sorted by name: millicores for `cpu`, whole units for the rest.
///
/// An explicit zero is kept, since in a limit it forbids what an absent name leaves unlimited.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(Vec<(Name, i64)>);

impl Resources {
    pub fn get(&self, resource: &str) -> Option<i64> {
        self.0.iter().find(|(name, _)| name == resource).map(|&(_, amount)| amount)
    }

    pub fn set(&mut self, resource: &str, amount: i64) {
        *self.entry(resource) = amount;
    }

    pub fn remove(&mut self, resource: &str) {
        self.0.retain(|(name, _)| name != resource);
    }

    /// Adds `times` copies of `other`.
    pub fn add(&mut self, other: &Self, times: i64) {
        for (resource, amount) in other.iter() {
            let sum = self.entry(resource);
            *sum = sum.saturating_add(amount.saturating_mul(times));
        }
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise(&mut self, other: &Self) {
        for (resource, amount) in other.iter() {
            let larger = self.entry(resource);
            *larger = amount.max(*larger);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, i64)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn entry(&mut self, resource: &str) -> &mut i64 {
        let at = self.0.binary_search_by(|(name, _)| name.as_str().cmp(resource)).unwrap_or_else(|at| {
            self.0.insert(at, (resource.into(), 0));
            at
        });
        &mut self.0[at].1
    }
}

impl<N: AsRef<str>> FromIterator<(N, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, i64)>>(amounts: I) -> Self {
        let amounts = amounts.into_iter();
        let mut all = Self(Vec::with_capacity(amounts.size_hint().0));
        for (resource, amount) in amounts {
            all.set(resource.as_ref(), amount);
        }
        all
    }
}

/// `cpu 1500m, memory 2Gi`
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (resource, amount)) in self.iter().enumerate() {
            write!(f, "{}{resource} {}", if at == 0 { "" } else { ", " }, Amount(resource, amount))?;
        }
        Ok(())
    }
}

/// An amount of the named resource, shown exactly, as the shortest Kubernetes quantity: `2`, `1500m`, `3Gi`, `8G`.
#[derive(Clone, Copy, Debug)]
pub struct Amount<'a>(pub &'a str, pub i64);

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const BYTES: [(i64, &str); 8] = [
            (1 << 40, "Ti"),
            (1_000_000_000_000, "T"),
            (1 << 30, "Gi"),
            (1_000_000_000, "G"),
            (1 << 20, "Mi"),
            (1_000_000, "M"),
            (1 << 10, "Ki"),
            (1_000, "k"),
        ];
        let Self(resource, amount) = *self;
        let is_cpu = resource == CPU || resource.ends_with(".cpu");
        // A card's memory is counted in mebibytes, or in multiples of them.
        let is_memory = (resource.ends_with(MEMORY) && !resource.ends_with("vgpu-memory"))
            || resource.contains("memory.deviceclass/");
        let is_bytes = is_memory || resource.ends_with("storage") || resource.starts_with("hugepages-");
        let units: &[(i64, &str)] = match amount {
            0 => &[],
            _ if is_cpu => &[(1000, ""), (1, "m")],
            _ if is_bytes => &BYTES,
            _ => &[],
        };
        let (size, suffix) = units.iter().find(|(size, _)| amount % size == 0).unwrap_or(&(1, ""));
        write!(f, "{}{suffix}", amount / size)
    }
}
