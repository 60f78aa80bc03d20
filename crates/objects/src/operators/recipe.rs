//! What an operator makes of one job, and the steps that several operators share.

use std::ops::Range;

use berth_engine::model::{Name, Resources};
use serde_json::{Value, json};
use smol_str::format_smolstr;

use crate::ResourceList;
use crate::names::{COSCHEDULING_GROUP, POD_GROUP, TASK_GROUPS};
use crate::wire::{self, Annotations, PodTemplate};

pub(crate) struct Recipe {
    pub state: State,
    /// Each template is checked, and all pods are counted, before any part is made.
    pub roles: Vec<Role>,
    pub parts: Box<dyn Iterator<Item = Part>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Active,
    Suspended,
    /// It has no pods for now, and this is why.
    Idle(&'static str),
    Ended,
    /// Its pods cannot be worked out, and this is why.
    Unknown(String),
}

pub(crate) struct Role {
    /// Where the template is in the job.
    pub field: String,
    pub template: PodTemplate,
    pub pods: u64,
}

pub(crate) enum Part {
    Gang(Gang),
    /// For pods that batch Jobs make.
    PodGroup(PodGroup),
    BatchJob(Box<wire::Workload>),
}

pub(crate) struct Gang {
    pub group: Option<PodGroup>,
    pub sets: Vec<PodSet>,
}

#[derive(Clone, Default)]
pub(crate) struct PodGroup {
    pub name: Name,
    /// Coscheduling's, and not Volcano's.
    pub is_coscheduling: bool,
    pub min_member: u32,
    pub min_resources: Resources,
    pub queue: Name,
    pub priority_class: Name,
    pub network_topology: Option<crate::volcano::NetworkTopology>,
    pub annotations: Annotations,
}

/// Pods that differ only by their index.
pub(crate) struct PodSet {
    pub template: PodTemplate,
    pub names: PodNames,
    /// The label that has a pod's index, and what is added to the index there.
    pub index_label: Option<(&'static str, u32)>,
    /// For pods whose real names are random: the labels of the template by which to know them, the job's first.
    pub known_by: &'static [&'static str],
    /// Each pod has its own claim for each of these, as in a StatefulSet.
    pub claims: Vec<wire::PvcTemplate>,
}

pub(crate) enum PodNames {
    One(Name),
    /// `STEM-INDEX`.
    Numbered(Name, Range<u32>),
}

impl Recipe {
    pub fn without_pods(state: State) -> Self {
        Self { state, roles: Vec::new(), parts: Box::new(std::iter::empty()) }
    }

    pub fn of_gang(state: State, roles: Vec<Role>, gang: Gang) -> Self {
        Self { state, roles, parts: Box::new(std::iter::once(Part::Gang(gang))) }
    }
}

impl State {
    pub fn of(is_suspended: bool, has_ended: bool) -> Self {
        match (has_ended, is_suspended) {
            (true, _) => Self::Ended,
            (false, true) => Self::Suspended,
            (false, false) => Self::Active,
        }
    }
}

impl Role {
    pub fn new(field: impl ToString, template: &PodTemplate, pods: impl Into<u64>) -> Self {
        Self { field: field.to_string(), template: template.clone(), pods: pods.into() }
    }
}

impl Gang {
    /// Puts the pods in the group, unless their templates ask for a gang by other means.
    pub fn new(group: PodGroup, mut sets: Vec<PodSet>) -> Self {
        if sets.iter().any(|set| names_a_gang(&set.template)) {
            return Self { group: None, sets };
        }
        sets.iter_mut().for_each(|set| group.enrol(&mut set.template));
        Self { group: Some(group), sets }
    }
}

impl PodGroup {
    pub fn enrol(&self, template: &mut PodTemplate) {
        match self.is_coscheduling {
            true => template.metadata.labels.set(COSCHEDULING_GROUP, self.name.clone()),
            false => template.metadata.annotations.0.set(POD_GROUP, self.name.clone()),
        }
    }

    pub fn spec(&self) -> Value {
        let mut spec = json!({"minMember": self.min_member, "minResources": ResourceList(self.min_resources.clone())});
        if !self.is_coscheduling {
            // As the API server does.
            spec["queue"] = if self.queue.is_empty() { "default" } else { &self.queue }.into();
            spec["priorityClassName"] = self.priority_class.as_str().into();
            spec["networkTopology"] = json!(self.network_topology);
        }
        spec
    }
}

impl PodSet {
    pub fn new(template: PodTemplate, names: PodNames) -> Self {
        Self { template, names, index_label: None, known_by: &[], claims: Vec::new() }
    }

    pub fn label(&mut self, key: &str, value: impl Into<Name>) {
        self.template.metadata.labels.set(key, value.into());
    }
}

impl PodNames {
    /// Each with its index.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Name)> {
        let indexes = match self {
            Self::One(_) => 0..1,
            Self::Numbered(_, indexes) => indexes.clone(),
        };
        indexes.map(move |index| match self {
            Self::One(name) => (index, name.clone()),
            Self::Numbered(stem, _) => (index, format_smolstr!("{stem}-{index}")),
        })
    }
}

fn names_a_gang(template: &PodTemplate) -> bool {
    let wire::Metadata { labels, annotations, .. } = &template.metadata;
    [annotations.0.get(POD_GROUP), annotations.0.get(TASK_GROUPS), labels.get(COSCHEDULING_GROUP)]
        .iter()
        .any(Option::is_some)
        || template.spec.scheduling_group.is_some()
}

/// Whether one of these conditions is true.
pub fn has_condition(conditions: &[wire::Condition], types: &[&str]) -> bool {
    conditions.iter().any(|condition| condition.status == "True" && types.contains(&condition.r#type.as_str()))
}

/// What operators count toward `minResources`: each container's requests, or else its limits.
pub fn requests_of(containers: &[wire::Container]) -> Resources {
    let mut sum = Resources::default();
    for wire::Requirements { requests, limits } in containers.iter().map(|container| &container.resources) {
        let mut amounts = limits.to_resources();
        requests.to_resources().iter().for_each(|(resource, amount)| amounts.set(resource, amount));
        sum.add(&amounts, 1);
    }
    sum
}

pub fn container(name: &str, requests: &[(&str, &str)]) -> wire::Container {
    let mut container = wire::Container { name: name.into(), ..wire::Container::default() };
    for (resource, amount) in requests {
        if let Ok(amount) = amount.parse() {
            container.resources.requests.set(resource, amount);
        }
    }
    container
}

pub fn merge<V: Clone>(into: &mut wire::Pairs<V>, from: &wire::Pairs<V>) {
    from.iter().for_each(|(key, value)| into.set(key, value.clone()));
}

/// An entry of YuniKorn's `task-groups` annotation.
pub fn task_group(name: &str, min_member: u32, each: Resources, spec: &wire::PodSpec) -> Value {
    json!({
        "name": name,
        "minMember": min_member,
        "minResource": ResourceList(each),
        "nodeSelector": spec.node_selector,
        "tolerations": spec.tolerations,
        "affinity": spec.affinity,
    })
}

/// Keeps the pods that share the value of `label` in one domain, and out of those that have pods with another.
/// Returns the term that does the first, and the one that does the second.
pub fn add_exclusive_terms<'a>(
    spec: &'a mut wire::PodSpec,
    label: &str,
    topology_key: &Name,
) -> [&'a mut wire::PodTerm; 2] {
    let exists = wire::Expression { key: label.into(), operator: "Exists".into(), values: Vec::new() };
    let term = wire::PodTerm {
        topology_key: topology_key.clone(),
        label_selector: Some(wire::LabelSelector { match_expressions: vec![exists], ..Default::default() }),
        ..wire::PodTerm::default()
    };
    let wire::Affinity { pod_affinity, pod_anti_affinity, .. } = &mut **spec.affinity.get_or_insert_default();
    [
        pod_affinity.required.push_mut(wire::PodTerm { match_label_keys: vec![label.into()], ..term.clone() }),
        pod_anti_affinity.required.push_mut(wire::PodTerm { mismatch_label_keys: vec![label.into()], ..term }),
    ]
}
