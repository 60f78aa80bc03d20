//! HyperNodes, matched to nodes and checked into a forest.
//!
//! A fault costs only the member that has it. That can make a domain smaller than its author meant, but never larger,
//! so no hard limit is broken.

use std::collections::{BTreeMap, BTreeSet};

use berth_engine::model::{Key, LabelSelector, Labels, MAX_TOPOLOGY_DEPTH, Name, NamedDomain};
use foldhash::{HashMap, HashSet};
use regex::{Regex, RegexBuilder};

use super::Warnings;
use crate::decode::label_selector;
use crate::names::DISCOVERY_SOURCE;
use crate::volcano::{HyperNodeMember, HyperNodeSpec, MemberSelector};
use crate::{Kind, Named};

/// The most memory that one compiled pattern may take.
const PATTERN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct HyperNodes {
    by_name: BTreeMap<Name, HyperNode>,
    /// Kept even where there is no HyperNode, for the day that one comes. Each is one pointer.
    node_labels: HashMap<Name, Labels>,
    /// Until then nothing is matched, so that the first listing matches each pair at most once.
    is_started: bool,
}

struct HyperNode {
    spec: HyperNodeSpec,
    is_made_from_labels: bool,
    members: Members,
    /// The nodes that its members select.
    nodes: BTreeSet<Name>,
}

#[derive(Default)]
struct Members {
    children: BTreeSet<Name>,
    names: BTreeSet<Name>,
    patterns: Vec<Regex>,
    selectors: Vec<LabelSelector>,
    /// A sentence for each that is left out.
    faults: Vec<String>,
}

impl Members {
    fn of(spec: &HyperNodeSpec) -> Self {
        let mut members = Self::default();
        for (index, member) in spec.members.iter().enumerate() {
            if let Err(fault) = members.add(member) {
                members.faults.push(format!("spec.members[{index}] is left out: {fault}"));
            }
        }
        members
    }

    fn add(&mut self, member: &HyperNodeMember) -> Result<(), String> {
        let MemberSelector { exact_match, regex_match, label_match } = &member.selector;
        match (member.r#type.as_str(), exact_match, regex_match, label_match) {
            ("HyperNode", Some(exact), None, None) => _ = self.children.insert(exact.name.as_str().into()),
            ("HyperNode", ..) => return Err("only an exactMatch selects a HyperNode".into()),
            ("Node", Some(exact), None, None) => _ = self.names.insert(exact.name.as_str().into()),
            ("Node", None, Some(regex), None) => {
                let compiled = RegexBuilder::new(&regex.pattern).size_limit(PATTERN_BYTES).build();
                let fault = |_| format!("the pattern `{:.80}` is invalid or too large", regex.pattern);
                self.patterns.push(compiled.map_err(fault)?);
            }
            ("Node", None, None, Some(labels)) => {
                let selector = label_selector(labels);
                if selector.0.is_empty() {
                    return Err("an empty labelMatch selects no node".into());
                }
                self.selectors.push(selector);
            }
            ("Node", ..) => return Err("it needs exactly one of exactMatch, regexMatch and labelMatch".into()),
            (other, ..) => return Err(format!("its type is `{other:.80}`, not Node or HyperNode")),
        }
        Ok(())
    }

    fn select(&self, node: &Name, labels: &Labels) -> bool {
        self.names.contains(node)
            || self.patterns.iter().any(|pattern| pattern.is_match(node))
            || self.selectors.iter().any(|selector| selector.matches(labels))
    }

    fn nodes_among(&self, all: &HashMap<Name, Labels>) -> BTreeSet<Name> {
        if self.patterns.is_empty() && self.selectors.is_empty() {
            return self.names.iter().filter(|&name| all.contains_key(name)).cloned().collect();
        }
        all.iter().filter(|(name, labels)| self.select(name, labels)).map(|(name, _)| name.clone()).collect()
    }
}

impl HyperNode {
    fn tier(&self) -> u32 {
        self.spec.tier.unwrap_or(0).unsigned_abs()
    }
}

impl HyperNodes {
    pub fn start(&mut self) {
        self.is_started = true;
        for hyper_node in self.by_name.values_mut() {
            hyper_node.nodes = hyper_node.members.nodes_among(&self.node_labels);
        }
    }

    /// Returns whether the forest may have changed.
    pub fn put(&mut self, name: Name, object: Option<&Named<HyperNodeSpec>>) -> bool {
        let Some(Named { meta, value: spec }) = object else { return self.by_name.remove(&name).is_some() };
        let is_made_from_labels = meta.labels.get(DISCOVERY_SOURCE).is_some_and(|source| source == "label");
        if self
            .by_name
            .get(&name)
            .is_some_and(|old| old.spec == *spec && old.is_made_from_labels == is_made_from_labels)
        {
            return false;
        }
        let members = Members::of(spec);
        let nodes = if self.is_started { members.nodes_among(&self.node_labels) } else { BTreeSet::new() };
        self.by_name.insert(name, HyperNode { spec: spec.clone(), is_made_from_labels, members, nodes });
        true
    }

    /// Returns whether the node has joined or left any HyperNode.
    pub fn put_node(&mut self, name: Name, labels: Option<Labels>) -> bool {
        let old = match &labels {
            Some(labels) => self.node_labels.insert(name.clone(), labels.clone()),
            None => self.node_labels.remove(&name),
        };
        if !self.is_started || old == labels {
            return false;
        }
        let mut has_moved = false;
        for HyperNode { members, nodes, .. } in self.by_name.values_mut() {
            let is_member = labels.as_ref().is_some_and(|labels| members.select(&name, labels));
            has_moved |= if is_member { nodes.insert(name.clone()) } else { nodes.remove(&name) };
        }
        has_moved
    }

    /// A node or HyperNode that several claim stays with the one of the lowest tier, and then of the first name.
    pub fn forest(&self, with_those_made_from_labels: bool, warnings: &mut Warnings) -> Vec<NamedDomain> {
        let counts = |(_, it): &(&Name, &HyperNode)| with_those_made_from_labels || !it.is_made_from_labels;
        let mut ordered: Vec<_> = self.by_name.iter().filter(counts).collect();
        ordered.sort_by_key(|(_, hyper_node)| hyper_node.tier());
        let mut forest = Forest {
            all: self,
            warnings,
            built: Vec::new(),
            positions: HashMap::default(),
            homes: HashMap::default(),
            named_as_members: ordered.iter().flat_map(|(_, hyper_node)| &hyper_node.members.children).collect(),
        };
        for (name, hyper_node) in ordered {
            forest.add(name, hyper_node);
        }
        forest.built.into_iter().map(|built| built.domain).collect()
    }

    fn contains(&self, outer: &Name, inner: &Name) -> bool {
        let mut seen = HashSet::default();
        let mut open = vec![outer];
        while let Some(name) = open.pop() {
            if name == inner {
                return true;
            }
            if let Some(hyper_node) = self.by_name.get(name).filter(|_| seen.insert(name)) {
                open.extend(&hyper_node.members.children);
            }
        }
        false
    }
}

/// It grows from the lowest tier up.
struct Forest<'a> {
    all: &'a HyperNodes,
    warnings: &'a mut Warnings,
    built: Vec<Built>,
    positions: HashMap<&'a Name, usize>,
    /// The domain that lists each node.
    homes: HashMap<&'a Name, usize>,
    named_as_members: HashSet<&'a Name>,
}

struct Built {
    domain: NamedDomain,
    parent: Option<usize>,
    /// Its own level and those below it.
    levels: usize,
    /// With those of the domains below it.
    node_count: usize,
}

impl<'a> Forest<'a> {
    fn add(&mut self, name: &'a Name, hyper_node: &'a HyperNode) {
        let position = self.built.len();
        let key = Key::new("", name);
        let mut domain = NamedDomain {
            name: name.clone(),
            tier: hyper_node.tier(),
            tier_name: Some(Name::from(&hyper_node.spec.tier_name)).filter(|name| !name.is_empty()),
            children: Vec::new(),
            nodes: Vec::new(),
        };
        for fault in &hyper_node.members.faults {
            self.warnings.about(Kind::HyperNode, &key, fault);
        }

        for child in &hyper_node.members.children {
            match self.position_of_child(child, &domain) {
                Ok(child) => domain.children.push(child),
                Err(fault) => {
                    self.warnings.about(Kind::HyperNode, &key, format!("its member {child} is left out: {fault}"))
                }
            }
        }

        domain.children.extend(self.selected_whole(hyper_node));
        let (mut levels, mut node_count) = (1, 0);
        for &child in &domain.children {
            self.built[child].parent = Some(position);
            levels = levels.max(self.built[child].levels + 1);
            node_count += self.built[child].node_count;
        }

        let mut taken = Vec::new();
        for node in &hyper_node.nodes {
            let home = *self.homes.entry(node).or_insert(position);
            if home == position {
                domain.nodes.push(node.clone());
            } else if !self.is_below(home, position) {
                taken.push((node, home));
            }
        }
        if let Some(&(node, home)) = taken.first() {
            let home = &self.built[home].domain.name;
            let more = if taken.len() > 1 { format!(", and so are {} more", taken.len() - 1) } else { String::new() };
            let message = format!("node {node} is in HyperNode {home} too, so it is left out of this one{more}");
            self.warnings.about(Kind::HyperNode, &key, message);
        }
        self.positions.insert(name, position);
        self.built.push(Built { node_count: node_count + domain.nodes.len(), domain, parent: None, levels });
    }

    /// The lower domains that no HyperNode names as a member, and all of whose nodes this one selects.
    fn selected_whole(&self, hyper_node: &HyperNode) -> Vec<usize> {
        let mut selected_by_top: BTreeMap<usize, usize> = BTreeMap::new();
        for &home in hyper_node.nodes.iter().filter_map(|node| self.homes.get(node)) {
            let top = std::iter::successors(Some(home), |&position| self.built[position].parent).last();
            *selected_by_top.entry(top.unwrap_or(home)).or_default() += 1;
        }
        selected_by_top.retain(|&top, selected| {
            let Built { domain, levels, node_count, .. } = &self.built[top];
            selected == node_count
                && domain.tier < hyper_node.tier()
                && *levels < MAX_TOPOLOGY_DEPTH
                && !self.named_as_members.contains(&domain.name)
        });
        selected_by_top.into_keys().collect()
    }

    /// Every cycle has a member whose tier is not below its parent's, so none gets in.
    fn position_of_child(&self, child: &Name, parent: &NamedDomain) -> Result<usize, String> {
        let tier = self.all.by_name.get(child).ok_or("there is no valid HyperNode of that name")?.tier();
        if tier >= parent.tier {
            // The search is only for the wording, and costs a pass over all HyperNodes.
            let is_shown = self.warnings.0.len() < Warnings::MOST;
            if is_shown && self.all.contains(child, &parent.name) {
                return Err(format!("it contains {} in turn, which makes a cycle", parent.name));
            }
            return Err(format!("its tier, {tier}, is not below {}", parent.tier));
        }
        let position = *self.positions.get(child).ok_or("it was made from labels, which Berth follows itself")?;
        let built = &self.built[position];
        if let Some(other) = built.parent {
            return Err(format!("it is a member of {} too", self.built[other].domain.name));
        }
        if built.levels == MAX_TOPOLOGY_DEPTH {
            return Err(format!("the tree would be more than {MAX_TOPOLOGY_DEPTH} levels deep"));
        }
        Ok(position)
    }

    fn is_below(&self, position: usize, ancestor: usize) -> bool {
        let parent = |&position: &usize| self.built.get(position)?.parent;
        std::iter::successors(Some(position), parent).any(|position| position == ancestor)
    }
}
