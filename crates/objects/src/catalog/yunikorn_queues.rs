//! The queue tree under YuniKorn's configuration. A queue that the configuration does not name lasts only while
//! there are applications below it.

use std::collections::BTreeMap;

use berth_engine::model::{CPU, Change, Key, Labels, MEMORY, Name, Queue, ROOT_QUEUE, Resources};

use super::{Catalog, Sink, Warnings};
use crate::config::yunikorn::{QueueType, RECOVERY, YuniKorn, ancestry};
use crate::{Kind, Quantity};

#[derive(Default)]
pub struct Tree {
    branches: BTreeMap<Name, Branch>,
    /// A queue has come or gone, which may have made a place for a rejected application.
    changed: bool,
}

struct Branch {
    queue: Queue,
    queue_state: QueueState,
    /// In it and below it.
    applications: u32,
    /// For a dynamic leaf.
    tenant: Option<Box<Tenant>>,
}

/// The namespace whose annotations set a queue's limits.
struct Tenant {
    namespace: Name,
    /// The queue as it is without them.
    template: Queue,
}

/// Why a queue of YuniKorn's exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueState {
    /// The configuration names it.
    Managed,
    /// A placement rule made it.
    Dynamic,
    /// It has left the configuration, and takes no new application.
    Draining,
}

/// What a namespace's annotations give to the dynamic queues of its applications.
#[derive(Default, PartialEq, Eq)]
pub struct NamespaceTerms {
    limit: Resources,
    guarantee: Resources,
    max_applications: Option<u32>,
}

impl NamespaceTerms {
    pub fn read(namespace: &Key, annotations: &Labels, warnings: &mut Warnings) -> Self {
        let get = |name: &str| annotations.get(&format!("yunikorn.apache.org/namespace.{name}"));
        let mut ignore = |name: &str, wanted: &str| {
            let message = format!("`yunikorn.apache.org/namespace.{name}` is ignored: it must be {wanted}");
            warnings.about(Kind::Namespace, namespace, message);
        };
        let mut read = |name: &str, wanted: &str, texts: Option<BTreeMap<String, String>>| {
            let amount = |(name, text): (String, String)| {
                let amount = text.parse::<Quantity>().ok()?.of(&name);
                (amount >= 0).then_some((name, amount))
            };
            let resources: Option<Resources> = texts.and_then(|texts| texts.into_iter().map(amount).collect());
            resources.filter(|resources| resources.iter().any(|(_, amount)| amount > 0)).unwrap_or_else(|| {
                ignore(name, wanted);
                Resources::default()
            })
        };
        let [limit, guarantee] = ["quota", "guaranteed"].map(|name| {
            let wanted = r#"JSON with quantities in quotes, not all zero, like {"cpu": "4"}"#;
            get(name).map(|json| read(name, wanted, serde_json::from_str(json).ok()))
        });
        let limit = limit.unwrap_or_else(|| {
            let mut limit = Resources::default();
            for (resource, name) in [(CPU, "max.cpu"), (MEMORY, "max.memory")] {
                let texts = get(name).map(|text| BTreeMap::from([(resource.to_owned(), text.to_string())]));
                limit.raise(&texts.map(|texts| read(name, "a quantity above zero", Some(texts))).unwrap_or_default());
            }
            limit
        });
        let max_applications = match get("maxApps").map(|text| text.parse::<u32>()) {
            None | Some(Ok(0)) => None,
            Some(Ok(count)) => Some(count),
            Some(Err(_)) => {
                ignore("maxApps", "a count");
                None
            }
        };
        Self { limit, guarantee: guarantee.unwrap_or_default(), max_applications }
    }

    fn applied_to(&self, queue: &Queue) -> Queue {
        let mut queue = queue.clone();
        // As in YuniKorn, either of the two clears the template's value for the other.
        if !self.limit.is_empty() || !self.guarantee.is_empty() {
            (queue.limit, queue.guarantee) = (self.limit.clone(), self.guarantee.clone());
        }
        Queue { max_applications: self.max_applications.or(queue.max_applications), ..queue }
    }
}

impl Branch {
    fn set(&mut self, queue: Queue, sink: Sink) {
        if self.queue != queue {
            sink(Change::Queue(Box::new(queue.clone())));
            self.queue = queue;
        }
    }
}

impl Tree {
    pub fn queue(&self, path: &str) -> Option<&Queue> {
        self.branches.get(path).map(|branch| &branch.queue)
    }

    pub fn queue_type(&self, path: &str) -> Option<QueueType> {
        self.branches.get(path).map(|branch| match branch.queue_state {
            QueueState::Draining => QueueType::Draining,
            _ if branch.queue.parent_only => QueueType::Parent,
            _ => QueueType::Leaf,
        })
    }

    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    pub fn load(&mut self, config: &YuniKorn, sink: Sink) {
        for branch in self.branches.values_mut().filter(|branch| branch.queue_state == QueueState::Managed) {
            branch.queue_state = QueueState::Draining;
        }
        for queue in config.queues() {
            let applications = self.branches.get(&queue.name).map_or(0, |branch| branch.applications);
            let branch = Branch { queue: queue.clone(), queue_state: QueueState::Managed, applications, tenant: None };
            self.branches.insert(queue.name.clone(), branch);
            sink(Change::Queue(Box::new(queue.clone())));
        }
        let is_spent =
            |_: &Name, branch: &mut Branch| branch.queue_state != QueueState::Managed && branch.applications == 0;
        for (path, _) in self.branches.extract_if(.., is_spent) {
            sink(Change::RemoveQueue(path));
        }
    }

    pub fn withdraw(&mut self, sink: Sink) {
        let paths = std::mem::take(&mut self.branches).into_keys();
        for path in paths.filter(|path| path != ROOT_QUEUE) {
            sink(Change::RemoveQueue(path));
        }
    }

    /// Counts an application of this namespace into a leaf, and makes the queues that are missing.
    pub fn enter(
        &mut self,
        leaf: &str,
        config: &YuniKorn,
        namespace: &str,
        terms: Option<&NamespaceTerms>,
        sink: Sink,
    ) {
        let terms = terms.filter(|terms| **terms != NamespaceTerms::default());
        for path in ancestry(leaf) {
            let branch = self.branches.entry(path.into()).or_insert_with(|| {
                let queue = config.dynamic_queue(path, if path == leaf { QueueType::Leaf } else { QueueType::Parent });
                sink(Change::Queue(Box::new(queue.clone())));
                self.changed = true;
                let has_tenant = path == leaf && path != RECOVERY;
                let tenant =
                    has_tenant.then(|| Box::new(Tenant { namespace: namespace.into(), template: queue.clone() }));
                Branch { queue, queue_state: QueueState::Dynamic, applications: 0, tenant }
            });
            branch.applications += 1;
            if let Some((tenant, terms)) = branch.tenant.as_mut().zip(terms) {
                tenant.namespace = namespace.into();
                let queue = terms.applied_to(&tenant.template);
                branch.set(queue, sink);
            }
        }
    }

    pub fn leave(&mut self, leaf: &str, sink: Sink) {
        for path in ancestry(leaf) {
            let Some(branch) = self.branches.get_mut(path) else { continue };
            branch.applications -= 1;
            if branch.applications == 0 && branch.queue_state != QueueState::Managed {
                self.branches.remove(path);
                self.changed = true;
                sink(Change::RemoveQueue(path.into()));
            }
        }
    }

    pub fn update_terms(&mut self, namespace: &str, terms: &NamespaceTerms, sink: Sink) {
        for branch in self.branches.values_mut() {
            if let Some(tenant) = branch.tenant.as_ref().filter(|tenant| tenant.namespace == namespace) {
                branch.set(terms.applied_to(&tenant.template), sink);
            }
        }
    }
}

impl Catalog {
    /// `None` under Volcano's configuration.
    pub fn queue_state(&self, queue: &str) -> Option<QueueState> {
        self.tree.branches.get(queue).map(|branch| branch.queue_state)
    }
}
