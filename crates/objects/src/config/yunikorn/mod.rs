//! YuniKorn's `queues.yaml`.
//!
//! `grammar` reads it, `validate` judges it as YuniKorn's validator does, and this file compiles the default partition
//! with `properties`, `access`, `limits` and `placement`.

mod access;
mod amounts;
mod grammar;
mod limits;
mod placement;
mod properties;
#[cfg(test)]
pub(super) mod tests;
mod validate;

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_engine::model::{
    CPU, EvictionPolicy, MEMORY, Name, NodeSort, Policy, Queue, QueueOrder, ROOT_QUEUE, Reclaim, Scores,
};

use self::access::Acl;
pub use self::access::User;
use self::grammar::{Partition, QueueSpec, Terms};
use self::limits::Limit;
use self::placement::Rule;
pub use self::placement::{Applicant, QueueType, RECOVERY};
use self::properties::Properties;

use super::yaml::Yaml;
use super::{Findings, boolean};
use crate::Diagnostic;
use crate::typo::did_you_mean;

/// What YuniKorn runs with when its ConfigMaps hold no queues.
pub const BUILT_IN: &str = "\
partitions:
- name: default
  placementrules:
  - {name: tag, value: namespace, create: true}
  queues:
  - {name: root, submitacl: '*'}
";

/// The keys of the ConfigMaps that Berth acts on.
const SETTINGS: [&str; 5] = [
    "admissionController.filtering.generateUniqueAppId",
    "service.disableGangScheduling",
    "service.enableConfigHotRefresh",
    "service.placeholderImage",
    "service.policyGroup",
];

#[derive(Debug)]
pub struct YuniKorn {
    pub policy: Policy,
    /// The queues that the configuration names, by path.
    managed: BTreeMap<Name, Managed>,
    rules: Vec<Rule>,
    pub task_groups: bool,
    pub unique_ids: bool,
    pub reloads: bool,
    /// Why every application is rejected.
    pub broken: Option<Name>,
}

#[derive(Debug)]
struct Managed {
    queue: Queue,
    acls: [Acl; 2],
    limits: Vec<Limit>,
    /// What a dynamic leaf below it starts as.
    template: Arc<Queue>,
}

impl YuniKorn {
    pub(super) fn read(
        document: &Yaml,
        settings: &BTreeMap<String, String>,
        findings: &mut Findings,
    ) -> Result<Self, Diagnostic> {
        let partitions = grammar::read(document)?;
        validate::partitions(&partitions)?;

        let mut config = Self::empty();
        config.apply_settings(settings, findings);
        if !partitions.iter().any(|partition| partition.name == "default") {
            findings.warn(document.line, "no partition is named `default`, so every application is rejected");
        }
        for partition in &partitions {
            if partition.name == "default" {
                config.compile(partition, findings);
            } else {
                let message = format!("partition {} is ignored: all pods and nodes are in `default`", partition.name);
                findings.warn(partition.line, message);
            }
        }
        Ok(config)
    }

    /// What YuniKorn runs with when it is given no configuration.
    pub fn built_in() -> Self {
        let documents = super::yaml::documents(BUILT_IN).expect("the built-in configuration is YAML");
        Self::read(&documents[0], &BTreeMap::new(), &mut Findings::default())
            .expect("the built-in configuration is valid")
    }

    /// Stands in for a configuration that is invalid from the start. To run without it would ignore its limits.
    pub fn rejecting(fault: &Diagnostic) -> Self {
        Self { broken: Some(format!("YuniKorn's configuration is invalid: {fault}").into()), ..Self::empty() }
    }

    /// A root that admits nobody.
    fn empty() -> Self {
        let queue = Queue { parent_only: true, ..Properties::default().queue(ROOT_QUEUE) };
        let template = Arc::new(Properties::default().queue(""));
        let root = Managed { queue, acls: Default::default(), limits: Vec::new(), template };
        let eviction = EvictionPolicy { required_node: true, gang_timeout: true, ..EvictionPolicy::default() };
        Self {
            policy: Policy {
                scores: Scores::default(),
                queue_order: QueueOrder::Guarantee,
                eviction,
                ..Policy::default()
            },
            managed: BTreeMap::from([(ROOT_QUEUE.into(), root)]),
            rules: Vec::new(),
            task_groups: true,
            unique_ids: false,
            reloads: true,
            broken: None,
        }
    }

    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.managed.values().map(|managed| &managed.queue)
    }

    /// A queue that a placement rule makes.
    pub fn dynamic_queue(&self, path: &str, queue_type: QueueType) -> Queue {
        let template = self.lineage(path).next().filter(|_| queue_type == QueueType::Leaf && path != RECOVERY);
        let queue = template.map_or_else(|| Properties::default().queue(""), |nearest| (*nearest.template).clone());
        Queue { name: path.into(), parent: parent_of(path).into(), parent_only: queue_type != QueueType::Leaf, ..queue }
    }

    /// The managed queues on a path, from its end up to the root.
    fn lineage<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Managed> {
        ancestry(path).filter_map(|path| self.managed.get(path))
    }

    fn apply_settings(&mut self, settings: &BTreeMap<String, String>, findings: &mut Findings) {
        let mut warn = |message: String| findings.warnings.push(Diagnostic::new(message));
        let mut flag = |key: &str| -> Option<bool> {
            let text = settings.get(key)?;
            let value = boolean(text);
            if value.is_none() {
                warn(format!("`{key}` is ignored: it must be true or false, not `{text}`"));
            }
            value
        };
        if let Some(is_disabled) = flag("service.disableGangScheduling") {
            self.task_groups = !is_disabled;
        }
        if let Some(reloads) = flag("service.enableConfigHotRefresh") {
            self.reloads = reloads;
        }
        if let Some(unique_ids) = flag("admissionController.filtering.generateUniqueAppId") {
            self.unique_ids = unique_ids;
        }
        for key in settings.keys().filter(|key| !SETTINGS.contains(&key.as_str())) {
            let why = match did_you_mean(key, SETTINGS.into_iter().chain(["queues.yaml"])) {
                _ if key.starts_with("admissionController.") => ": Berth has no admission controller".into(),
                _ if key == "queues.yaml" => ": `service.policyGroup` names another file".into(),
                hint => hint,
            };
            warn(format!("ConfigMap key `{key}` is ignored{why}"));
        }
    }

    fn compile(&mut self, partition: &Partition, findings: &mut Findings) {
        self.policy.scores.node_sort = Some(node_sort(partition, findings));
        self.policy.eviction.reclaim = partition.preemption.then_some(Reclaim::Guarantee);
        self.policy.eviction.quota = partition.quota_preemption;
        self.rules = placement::compile(&partition.rules, findings);

        let root = &partition.root;
        if root.name != ROOT_QUEUE {
            findings.refuse(Diagnostic::on_line(root.line, format!("queue `{}` must be spelt `root`", root.name)));
        }
        self.add(root, &Properties::default(), &Arc::new(Properties::default().queue("")), findings);

        if let Some(resolver) = partition.resolver.filter(|resolver| resolver.text() != Ok("")) {
            findings.warn(resolver.line, "`usergroupresolver` is ignored: groups come only from a pod's `user.info`");
        }
        if self.managed.values().all(|managed| managed.acls.iter().all(Acl::is_empty)) {
            let message = "no queue has an ACL, so every application is rejected; add `submitacl: '*'` to root";
            findings.warn(root.line, message);
        }
        let delayed = self.queues().find(|queue| queue.quota_delay.is_some());
        match (delayed, partition.quota_preemption) {
            (Some(Queue { name, .. }), false) => {
                let needs = "needs `quotapreemptionenabled: true` under the partition's `preemption`";
                findings.warn(partition.line, format!("queue {name}: `quota.preemption.delay` {needs}"));
            }
            (None, true) => {
                let message = "`quotapreemptionenabled` evicts nothing until a queue has `quota.preemption.delay`";
                findings.warn(partition.line, message);
            }
            _ => {}
        }
    }

    fn add(&mut self, spec: &QueueSpec, inherited: &Properties, template: &Arc<Queue>, findings: &mut Findings) {
        let owner = format!("queue {}", spec.path);
        let properties = inherited.child(spec.terms.properties, &owner, findings);
        let parent_only = spec.parent || !spec.children.is_empty();
        let queue = with_terms(properties.queue(&spec.path), &spec.terms, &owner, findings);
        let queue = Queue { parent: parent_of(&spec.path).into(), parent_only, ..queue };
        let template = match &spec.template {
            _ if spec.template.as_ref().is_ok_and(Terms::is_empty) => template.clone(),
            _ if !parent_only => {
                findings.warn(spec.line, format!("{owner}: a leaf's `childtemplate` is ignored; add `parent: true`"));
                template.clone()
            }
            Ok(terms) => {
                let owner = format!("{owner}: childtemplate");
                let queue = Properties::default().child(terms.properties, &owner, findings).queue("");
                if queue.quota_delay.is_some() {
                    let message = format!("{owner}: `quota.preemption.delay` is ignored in dynamic queues");
                    findings.warn(spec.line, message);
                }
                Arc::new(Queue { quota_delay: None, ..with_terms(queue, terms, &owner, findings) })
            }
            Err(fault) => {
                findings.refuse(fault.clone().context(&owner));
                template.clone()
            }
        };
        for child in &spec.children {
            self.add(child, &properties, &template, findings);
        }
        let acls = spec.acls.map(|acl| Acl::read(acl, &owner, findings));
        let limits = spec.limits.iter().map(|limit| Limit::compile(limit, &owner, findings)).collect();
        self.managed.insert(queue.name.clone(), Managed { queue, acls, limits, template });
    }
}

fn with_terms(queue: Queue, terms: &Terms, owner: &str, findings: &mut Findings) -> Queue {
    Queue {
        guarantee: terms.guaranteed.resources(&format!("{owner}: guaranteed"), findings),
        limit: terms.max.resources(&format!("{owner}: max"), findings),
        max_applications: limits::applications(terms.max_applications),
        ..queue
    }
}

fn node_sort(partition: &Partition, findings: &mut Findings) -> NodeSort {
    let mut weights: Vec<(Name, f64)> = Vec::new();
    for spec in &partition.weights {
        if let Some(name) = amounts::kubernetes_name(spec.resource, spec.line, "resourceweights", findings) {
            weights.push((name, spec.weight));
        }
    }
    if partition.weights.is_empty() {
        weights = vec![(CPU.into(), 1.0), (MEMORY.into(), 1.0)];
    }
    NodeSort { pack: partition.node_policy.text() == Ok("binpacking"), weights }
}

/// A path and those of its ancestors: `root.a.b`, `root.a`, `root`.
pub fn ancestry(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
}

fn parent_of(path: &str) -> &str {
    ancestry(path).nth(1).unwrap_or(ROOT_QUEUE)
}
