//! Which nodes are close on the network, and which pods want to be. A *domain* is a set of close nodes, such as a
//! rack. Its *tier* is lower the closer they are.

use std::fmt;
use std::ops::Deref;

use super::{Name, Shared};

/// No hierarchy has more levels.
pub const MAX_TOPOLOGY_DEPTH: usize = 16;

/// Domains that nest. Those of different hierarchies may overlap in any way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hierarchy {
    pub source: TopologySource,
    pub name: Name,
    pub domains: Domains,
}

/// Whose API a hierarchy or a request is written in. A request that its own cannot serve tries these in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TopologySource {
    Volcano,
    Settings,
    Kueue,
    Kai,
    /// It has only requests.
    Kubernetes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domains {
    /// Widest first, with falling tiers. A domain is known by its own label's value and those of the levels above it.
    /// A node that lacks a level's label is in no domain of that level.
    Levels(Vec<Level>),
    /// In order of tier and then name, so each comes after its children.
    Forest(Vec<NamedDomain>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level {
    pub label: Name,
    /// 1 for the narrowest, but 0 for `kubernetes.io/hostname`.
    pub tier: u32,
    /// What a request may call it, besides `label`.
    pub alias: Option<Name>,
}

/// It covers its own nodes and its children's, which may be none at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedDomain {
    pub name: Name,
    pub tier: u32,
    pub tier_name: Option<Name>,
    /// Positions in the forest. Each has a lower tier, and no other parent.
    pub children: Vec<usize>,
    /// In order of name. No other domain of the forest lists any of them.
    pub nodes: Vec<Name>,
}

impl Hierarchy {
    /// The highest of its tiers that `tier` allows, if it has any.
    pub fn tier(&self, tier: &Tier) -> Option<u32> {
        let allows = |number: u32, names: [Option<&Name>; 2]| match tier {
            Tier::Number(highest) => number <= *highest,
            Tier::Named(name) => names.contains(&Some(name)),
            Tier::Label(_) => false,
        };
        match &self.domains {
            Domains::Levels(levels) => {
                let level = levels.iter().find(|it| allows(it.tier, [Some(&it.label), it.alias.as_ref()]))?;
                Some(level.tier)
            }
            Domains::Forest(domains) => {
                let domain = domains.iter().rfind(|it| allows(it.tier, [it.tier_name.as_ref(), None]))?;
                Some(domain.tier)
            }
        }
    }
}

/// How close some pods are to be. With neither tier it is soft: as close as they can be, and anywhere if need be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopologyRequest {
    pub source: TopologySource,
    /// The name of the only hierarchy that will do.
    pub hierarchy: Option<Name>,
    /// All the pods are in one domain of this tier or a lower one.
    pub required: Option<Tier>,
    /// They are in as few domains of this tier as will hold them.
    pub preferred: Option<Tier>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    Number(u32),
    /// A level's label or alias, or a domain's `tier_name`.
    Named(Name),
    /// Each value of this node label is a domain, with no hierarchy. It is only ever `required`, and stands alone.
    Label(Name),
}

impl TopologyRequest {
    pub fn soft(source: TopologySource) -> Self {
        Self { source, hierarchy: None, required: None, preferred: None }
    }

    pub fn hard(source: TopologySource, tier: Tier) -> Self {
        Self { required: Some(tier), ..Self::soft(source) }
    }

    /// The hierarchies of which any domain will do: those of one source that have its name and its tiers. There are
    /// several where a cluster has several fabrics.
    pub fn hierarchies<'a>(&self, all: &'a [Hierarchy]) -> Vec<&'a Hierarchy> {
        let serves = |hierarchy: &&Hierarchy| {
            self.hierarchy.as_ref().is_none_or(|name| *name == hierarchy.name)
                && self.tiers().all(|tier| hierarchy.tier(tier).is_some())
        };
        let mut found: Vec<_> = all.iter().filter(serves).collect();
        let best = found.iter().map(|hierarchy| hierarchy.source).min_by_key(|&source| (source != self.source, source));
        found.retain(|hierarchy| Some(hierarchy.source) == best);
        found
    }

    /// Whether it names a tier or a hierarchy that does not exist. Its pods then wait as unsupported.
    pub fn names_what_is_missing(&self, all: &[Hierarchy]) -> bool {
        self.tiers().any(|tier| !matches!(tier, Tier::Label(_))) && self.hierarchies(all).is_empty()
    }

    fn tiers(&self) -> impl Iterator<Item = &Tier> {
        self.required.iter().chain(&self.preferred)
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "tier {number}"),
            Self::Named(name) => write!(f, "tier {name}"),
            Self::Label(label) => write!(f, "label {label}"),
        }
    }
}

/// `one domain of tier block, few domains of tier rack, in the topology fabric`
impl fmt::Display for TopologyRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.required, &self.preferred) {
            (Some(required), Some(preferred)) => write!(f, "one domain of {required}, few domains of {preferred}")?,
            (Some(required), None) => write!(f, "one domain of {required}")?,
            (None, Some(preferred)) => write!(f, "few domains of {preferred}")?,
            (None, None) => f.write_str("the lowest tier possible")?,
        }
        match &self.hierarchy {
            Some(name) => write!(f, ", in the topology {name}"),
            None => Ok(()),
        }
    }
}

/// Divides some of a group's pods into sub-groups that are alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubGroupPolicy {
    /// No other policy of the group has it.
    pub name: Name,
    pub size: u32,
    /// The group starts only with this many whole sub-groups, and with its `min_pods` as well.
    pub min_count: u32,
    pub topology: Option<TopologyRequest>,
}

/// A part of a group. Pods are in the same one if their paths are equal up to and including this step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubGroup {
    /// For users to read: `sub-group worker/0`, `pod set main`, `slice 3 of main`.
    pub name: Name,
    /// The group's policy that it counts toward, whose size and topology it repeats.
    pub policy: Option<Name>,
    /// None of its pods starts unless this many do. At least 1, which is no limit.
    pub size: u32,
    /// With fewer pods than that, it needs just all of them.
    pub may_be_short: bool,
    /// For its own pods, within the domains of the group and of the steps before it.
    pub topology: Option<TopologyRequest>,
}

/// The sub-groups that a pod is in, outermost first. It is one pointer, and an empty one allocates nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubGroupPath(Option<Shared<Vec<SubGroup>>>);

impl From<Vec<SubGroup>> for SubGroupPath {
    fn from(steps: Vec<SubGroup>) -> Self {
        Self((!steps.is_empty()).then(|| Shared::new(steps)))
    }
}

impl Deref for SubGroupPath {
    type Target = [SubGroup];

    fn deref(&self) -> &[SubGroup] {
        self.0.as_ref().map_or(&[], |steps| steps)
    }
}

/// `network-topology-aware`'s score for a pod with no topology, which keeps it out of whole free domains.
///
/// At each tier, it is how full the node's domain would be in the resources that the pod requests, or 1 where the node
/// is in none. The tiers are averaged with the weights `fading`^(tier - 1), and multiplied by 100 and by `weight`.
#[derive(Clone, Debug, PartialEq)]
pub struct DomainPacking {
    pub weight: i32,
    pub resources: Vec<(Name, u32)>,
    /// 0 or more.
    pub fading: f64,
}
