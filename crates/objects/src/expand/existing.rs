use berth_engine::model::{Key, Name, Test};
use foldhash::HashMap;

use super::{Controller, find, of_kind, pod, workload};
use crate::{Kind, Named, Object, Pod, Workload};

/// The input's pods, by whose they are.
#[derive(Default)]
pub(super) struct ExistingPods<'a> {
    objects: &'a [Object],
    /// A ReplicaSet's pods are listed under its Deployment, if that is there.
    owned: HashMap<(Kind, Key), Vec<&'a Pod>>,
    /// Pods with no controller, or whose ReplicaSet is missing, by namespace and then under each of their labels.
    orphans: HashMap<&'a str, Orphans<'a>>,
    /// Each Deployment's newest ReplicaSet.
    current: HashMap<Key, &'a Named<Workload>>,
}

#[derive(Default)]
struct Orphans<'a> {
    all: Vec<&'a Pod>,
    by_label: HashMap<(&'a str, &'a str), Vec<&'a Pod>>,
}

impl<'a> ExistingPods<'a> {
    pub fn of(objects: &'a [Object]) -> Self {
        let mut existing = Self { objects, ..Self::default() };
        for set in of_kind(objects, Kind::ReplicaSet).iter().filter_map(workload) {
            if let Some(deployment) = existing.deployment_of(&set.meta) {
                let newest = existing.current.entry(deployment).or_insert(set);
                *newest = if set.meta.created > newest.meta.created { set } else { newest };
            }
        }
        of_kind(objects, Kind::Pod).iter().filter_map(pod).for_each(|pod| existing.insert(pod));
        existing
    }

    fn insert(&mut self, pod: &'a Pod) {
        let namespace = pod.model.key.namespace();
        if let Some(owner) = &pod.facts.owner {
            let Some(kind) = owner.kind else { return };
            let mut owner = (kind, Key::new(namespace, &owner.name));
            let known = find(self.objects, kind, &owner.1).and_then(workload);
            if let Some(deployment) = known.and_then(|set| self.deployment_of(&set.meta)) {
                owner = (Kind::Deployment, deployment);
            }
            if known.is_some() || kind != Kind::ReplicaSet {
                return self.owned.entry(owner).or_default().push(pod);
            }
        }
        let orphans = self.orphans.entry(namespace).or_default();
        orphans.all.push(pod);
        for (key, value) in pod.model.labels.iter() {
            orphans.by_label.entry((key, value)).or_default().push(pod);
        }
    }

    /// The Deployment that controls a ReplicaSet, if the input has it.
    pub fn deployment_of(&self, set: &crate::Meta) -> Option<Key> {
        let owner = set.owner.as_ref().filter(|owner| owner.kind == Some(Kind::Deployment))?;
        find(self.objects, Kind::Deployment, &Key::new(set.key.namespace(), &owner.name)).map(|it| it.key().clone())
    }

    pub fn current_set(&self, deployment: &Key) -> Option<&'a Named<Workload>> {
        self.current.get(deployment).copied()
    }

    /// Its own pods, and those that it would adopt.
    pub fn pods_of(&self, controller: Controller<'_>) -> Vec<&'a Pod> {
        let (kind, key) = (controller.kind, &controller.meta.key);
        let mut pods = self.owned(kind, key).to_vec();
        let Some(selector) = controller.workload.selector.as_ref().filter(|selector| !selector.0.is_empty()) else {
            let labelled = self.orphans_with(key.namespace(), "job-name", key.name());
            pods.extend(labelled.iter().filter(|_| kind == Kind::BatchJob));
            return pods;
        };
        let narrowed = selector.0.iter().filter_map(|requirement| match &requirement.test {
            Test::In(values) if values.len() == 1 => {
                Some(self.orphans_with(key.namespace(), &requirement.key, &values[0]))
            }
            _ => None,
        });
        let all = self.orphans.get(key.namespace()).map_or(&[][..], |orphans| &orphans.all);
        let candidates = narrowed.min_by_key(|pods| pods.len()).unwrap_or(all);
        pods.extend(candidates.iter().filter(|pod| {
            let set: Option<&Name> = pod.facts.owner.as_ref().map(|owner| &owner.name);
            let could_be_its = set.is_none_or(|set| kind == Kind::Deployment && set.starts_with(key.name()));
            could_be_its && selector.matches(&pod.model.labels)
        }));
        pods
    }

    pub fn owned(&self, kind: Kind, key: &Key) -> &[&'a Pod] {
        self.owned.get(&(kind, key.clone())).map_or(&[], Vec::as_slice)
    }

    pub fn orphans_with<'s>(&'s self, namespace: &str, key: &'s str, value: &'s str) -> &'s [&'a Pod] {
        let by_label: Option<&HashMap<(&str, &str), _>> = self.orphans.get(namespace).map(|orphans| &orphans.by_label);
        by_label.and_then(|by_label| by_label.get(&(key, value))).map_or(&[], Vec::as_slice)
    }
}
