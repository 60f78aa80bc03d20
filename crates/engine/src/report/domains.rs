use std::fmt;

use super::NoFit;
use crate::model::{GroupKey, Key, Name, Resources, Tier};

/// A gang or a sub-group must be in one domain, and none has room for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoDomain {
    pub group: GroupKey,
    pub sub_group: Option<Name>,
    pub tier: Tier,
    /// How many pods it lacks, and one of them.
    pub need: u32,
    pub pod: Key,
    /// Some of its pods are on nodes, which leaves it no choice of domain.
    pub is_fixed: bool,
    /// `None` if there is no domain that it could use.
    pub nearest: Option<NearestDomain>,
    /// The search ran out of work before it had tried every way.
    pub gave_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NearestDomain {
    pub name: Name,
    /// How many of the pods found room there.
    pub fit: u32,
    /// It could not hold them even if it were empty, and nor could any other that they may use.
    pub is_too_small: bool,
    /// How many of its nodes are closed to them by taints, labels or a cordon.
    pub nodes_ruled_out: usize,
    /// By how much they want more than it has free. Empty where it has enough, but not in the right places.
    pub lacks: Resources,
    /// The first pod that found no node there, where more than amounts can be the cause.
    pub refused: Option<(Key, NoFit)>,
    /// The groups and foreign pods that use its room, those that use the most first.
    pub in_the_way: Vec<Name>,
    pub others_in_the_way: usize,
}

/// The domains of one tier that a group's pods are in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub tier: u32,
    pub tier_name: Option<Name>,
    pub domains: Vec<Name>,
    /// How many of the pods are in none.
    pub pods_outside: usize,
}

/// One hierarchy's domains that have nodes, each before its children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HierarchyView {
    pub name: Name,
    pub domains: Vec<DomainView>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DomainView {
    pub name: Name,
    pub tier: u32,
    pub tier_name: Option<Name>,
    /// Its position among the domains.
    pub parent: Option<usize>,
    /// Those that are in none of its children.
    pub nodes: Vec<Name>,
}

impl fmt::Display for NoDomain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, sub_group, tier, need, .. } = self;
        if let Some(sub_group) = sub_group {
            write!(f, "{sub_group} in ")?;
        }
        write!(f, "gang {group} needs one domain of {tier}")?;
        let Some(NearestDomain { name, fit, lacks, refused, is_too_small, nodes_ruled_out, .. }) = &self.nearest else {
            let why = if self.is_fixed { "its pods that run are in no one such domain" } else { "no node is in one" };
            return write!(f, ", and {why}");
        };
        match (self.gave_up, self.is_fixed) {
            (true, _) => write!(f, ", and the search for one gave up; its best try in {name} placed")?,
            (false, true) => write!(f, "; its pods that run are in {name}, which has room for")?,
            (false, false) if *is_too_small => {
                write!(f, ", and none is large enough; the nearest is {name}, with room for")?
            }
            (false, false) => write!(f, ", and none has room; the nearest is {name}, with room for")?,
        }
        write!(f, " {fit} of the {need} pods that it lacks")?;
        match refused {
            _ if *is_too_small && *nodes_ruled_out > 0 => {
                write!(f, ", since taints, labels or a cordon rule out {nodes_ruled_out} of its nodes")
            }
            _ if !lacks.is_empty() => write!(f, ", and short of {lacks}"),
            Some((pod, nodes)) => write!(f, "; for {}, {nodes}", pod.name()),
            None => f.write_str(", since the rest of its free room is in pieces that are too small"),
        }
    }
}
