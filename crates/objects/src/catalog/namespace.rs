//! What a namespace holds that bears on its pods: its annotations, its workloads and its Services.

use std::time::Duration;

use berth_engine::model::{Key, LabelSelector, Labels, Name, Shared, Timing, TopologyRequest};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::pod_groups::{running_estimate, waiting_time};
use super::pods::PodId;
use super::yunikorn_queues::NamespaceTerms;
use super::{Catalog, Sink, Warnings, requests};
use crate::names::{JOB_SET_INDEX, VOLCANO_QUEUE};
use crate::{Facts, Kind, Named, Owner, Pod, Workload};

const MIN_MEMBER: &str = "scheduling.volcano.sh/group-min-member";

#[derive(Default)]
pub struct Namespace {
    annotations: Option<Labels>,
    /// What it gives to a dynamic queue of YuniKorn's.
    pub terms: NamespaceTerms,
    /// Berth's own pods, by what they have in common. That includes their owner and their priority class.
    pods_by_facts: HashMap<Shared<Facts>, Vec<PodId>>,
    owners: HashMap<(Kind, Name), OwnerTerms>,
    services: Services,
}

/// What a workload says of its pods.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OwnerTerms {
    pub min_pods: Option<u32>,
    pub sla_wait: Option<Duration>,
    /// For a kind whose pods are spread by default.
    pub selector: Option<Shared<LabelSelector>>,
    /// By KAI's annotations.
    pub topology: Option<TopologyRequest>,
    /// The Topology that those name, even if they ask for nothing in it.
    pub topology_name: Option<Name>,
    /// For a Job of a JobSet: how many ranks each such Job has.
    pub ranks_in_job_set: Option<u32>,
    pub timing: Timing,
}

impl OwnerTerms {
    fn read(kind: Kind, Named { meta, value }: &Named<Workload>, warnings: &mut Warnings) -> Self {
        let mut min_pods = None;
        if let Some(text) = meta.annotations.get(MIN_MEMBER) {
            match text.parse::<u32>() {
                Ok(count) => min_pods = Some(count),
                Err(_) => {
                    warnings.about(kind, &meta.key, format!("`{MIN_MEMBER}` is ignored: `{text}` is not a count"))
                }
            }
        }
        let spreads = matches!(kind, Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet);
        Self {
            min_pods,
            sla_wait: waiting_time(kind, meta, warnings),
            selector: value.selector.clone().filter(|selector| spreads && !selector.0.is_empty()).map(Shared::new),
            topology: requests::of_kai_annotations(&meta.annotations),
            topology_name: requests::value(&meta.annotations, requests::KAI_TOPOLOGY).cloned(),
            ranks_in_job_set: meta.labels.get(JOB_SET_INDEX).map(|_| value.ranks),
            timing: Timing { estimate: running_estimate(kind, meta, warnings), ..value.timing },
        }
    }
}

/// Each selector is filed under one of its labels, so a pod's labels lead to the few that can match it.
#[derive(Default)]
struct Services {
    filed_under: HashMap<Name, (Name, Name)>,
    by_label: HashMap<(Name, Name), Vec<(Name, Labels)>>,
}

impl Services {
    /// Returns the selector that it had. An empty selector is none.
    fn put(&mut self, name: &str, selector: &Labels) -> Option<Labels> {
        let old = self.filed_under.remove(name).and_then(|label| {
            let file = self.by_label.get_mut(&label)?;
            let (_, old) = file.swap_remove(file.iter().position(|(other, _)| other == name)?);
            if file.is_empty() {
                self.by_label.remove(&label);
            }
            Some(old)
        });
        let labels = selector.iter().map(|(key, value)| (key.clone(), value.clone()));
        if let Some(rarest) = labels.min_by_key(|label| self.by_label.get(label).map_or(0, Vec::len)) {
            self.by_label.entry(rarest.clone()).or_default().push((name.into(), selector.clone()));
            self.filed_under.insert(name.into(), rarest);
        }
        old
    }
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    !selector.is_empty() && selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}

impl Namespace {
    pub fn annotation(&self, key: &str) -> Option<&Name> {
        requests::value(self.annotations.as_ref()?, key)
    }

    pub fn owner(&self, pod: &Pod) -> Option<&OwnerTerms> {
        self.owner_terms(pod.facts.owner.as_ref()?)
    }

    pub fn owner_terms(&self, owner: &Owner) -> Option<&OwnerTerms> {
        self.owners.get(&(owner.kind?, owner.name.clone()))
    }

    /// The selectors of the Services that select these labels.
    pub fn services(&self, labels: &Labels) -> SmallVec<[Labels; 2]> {
        if self.services.by_label.is_empty() {
            return SmallVec::new();
        }
        let files = labels.iter().filter_map(|(key, value)| self.services.by_label.get(&(key.clone(), value.clone())));
        files.flatten().map(|(_, selector)| selector).filter(|selector| selects(selector, labels)).cloned().collect()
    }

    pub fn pods(&self, wanted: impl Fn(&Facts) -> bool) -> impl Iterator<Item = PodId> {
        self.pods_by_facts.iter().filter(move |(facts, _)| wanted(facts)).flat_map(|(_, pods)| pods.iter().copied())
    }

    /// Returns the pod's position among those with the same facts.
    pub fn add_pod(&mut self, id: PodId, pod: &Pod) -> u32 {
        let pods = self.pods_by_facts.entry(pod.facts.clone()).or_default();
        pods.push(id);
        (pods.len() - 1) as u32
    }

    /// Returns the pod that moves into its position.
    pub fn remove_pod(&mut self, position: u32, pod: &Pod) -> Option<PodId> {
        let pods = self.pods_by_facts.get_mut(&pod.facts)?;
        pods.swap_remove(position as usize);
        let moved = pods.get(position as usize).copied();
        if pods.is_empty() {
            self.pods_by_facts.remove(&pod.facts);
        }
        moved
    }

    pub fn forget_pods(&mut self) {
        self.pods_by_facts.clear();
    }

    fn is_empty(&self) -> bool {
        self.annotations.is_none()
            && self.pods_by_facts.is_empty()
            && self.owners.is_empty()
            && self.services.by_label.is_empty()
    }
}

impl Catalog {
    /// A namespace's record lasts only while it holds something.
    pub(super) fn edit_namespace<T>(&mut self, name: &str, edit: impl FnOnce(&mut Namespace) -> T) -> T {
        let namespace = self.namespaces.entry(name.into()).or_default();
        let result = edit(namespace);
        if namespace.is_empty() {
            self.namespaces.remove(name);
        }
        result
    }

    pub(super) fn put_namespace(&mut self, key: &Key, annotations: Labels, sink: Sink) {
        let name = key.name();
        let old = self.namespaces.get(name).and_then(|namespace| namespace.annotations.clone()).unwrap_or_default();
        if old == annotations {
            return;
        }
        let terms = NamespaceTerms::read(key, &annotations, &mut self.warnings);
        self.tree.update_terms(name, &terms, sink);
        let queue_changed = old.get(VOLCANO_QUEUE) != annotations.get(VOLCANO_QUEUE);
        self.edit_namespace(name, |namespace| {
            namespace.terms = terms;
            namespace.annotations = Some(annotations).filter(|annotations| !annotations.is_empty());
        });
        self.applications.touch_namespace(name);
        if queue_changed {
            self.pod_groups.touch_where(|group| group.meta.key.namespace() == name);
            self.emit_pods_in(name, |_| true, |_| true, sink);
        }
        self.settle(sink);
    }

    pub(super) fn put_service(&mut self, key: &Key, selector: Labels, sink: Sink) {
        let old = self.edit_namespace(key.namespace(), |namespace| namespace.services.put(key.name(), &selector));
        let old = old.unwrap_or_default();
        if old != selector && self.configuration.spreads() {
            // Spreading matters only to a pod that has yet to be placed.
            let selected = |pod: &Pod| {
                pod.model.node.is_none()
                    && [&old, &selector].iter().any(|selector| selects(selector, &pod.model.labels))
            };
            self.emit_pods_in(key.namespace(), |_| true, selected, sink);
        }
    }

    pub(super) fn put_owner(&mut self, kind: Kind, key: &Key, object: Option<&Named<Workload>>, sink: Sink) {
        let terms = object.map(|object| OwnerTerms::read(kind, object, &mut self.warnings));
        let terms = terms.filter(|terms| *terms != OwnerTerms::default());
        let old = self.edit_namespace(key.namespace(), |namespace| match terms.clone() {
            Some(terms) => namespace.owners.insert((kind, key.name().into()), terms),
            None => namespace.owners.remove(&(kind, key.name().into())),
        });
        if old != terms {
            let is_owner = |owner: &Owner| owner.kind == Some(kind) && owner.name == key.name();
            self.pod_groups.touch_controller_groups(key.namespace(), is_owner);
            self.settle(sink);
            self.emit_pods_in(key.namespace(), |facts| facts.owner.as_ref().is_some_and(is_owner), |_| true, sink);
        }
    }

    fn emit_pods_in(&mut self, name: &str, facts: impl Fn(&Facts) -> bool, pod: impl Fn(&Pod) -> bool, sink: Sink) {
        let Some(namespace) = self.namespaces.get(name) else { return };
        let wanted = |&id: &PodId| self.pods.get(id).is_some_and(|entry| pod(&entry.pod));
        for id in namespace.pods(facts).filter(wanted).collect::<Vec<_>>() {
            self.emit_pod(id, sink);
        }
    }
}
