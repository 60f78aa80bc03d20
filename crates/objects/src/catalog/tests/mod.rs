//! A catalog whose changes are played into plain maps, as the engine would keep them.

mod churn;
mod gangs;
mod hierarchies;
mod pod_groups;
mod requests;
mod settings;
mod volcano;
mod yunikorn;

use std::collections::BTreeMap;

use berth_engine::model::{self, Change, Group, GroupKind, Hierarchy, Key, Member, Membership, Name, Policy};
use serde_json::{Value, json};

use super::{Catalog, Schedulers};
use crate::{Diagnostic, Kind, Object};

#[derive(Debug, Default, PartialEq)]
struct Mirror {
    policy: Policy,
    /// `None` until the engine is told of any.
    hierarchies: Option<Vec<Hierarchy>>,
    queues: BTreeMap<Name, model::Queue>,
    groups: BTreeMap<(GroupKind, String), Group>,
    pods: BTreeMap<Key, model::Pod>,
}

struct World {
    catalog: Catalog,
    mirror: Mirror,
    pods_emitted: usize,
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// `metadata` is more fields beside the name, and `rest` is more beside `metadata`.
fn object(kind: Kind, name: &str, metadata: &str, rest: &str) -> Object {
    let mut object = yaml(&format!("{{metadata: {{name: {name}, {metadata}}}, {rest}}}"));
    if kind.namespaced() && object["metadata"]["namespace"].is_null() {
        object["metadata"]["namespace"] = "default".into();
    }
    decode(kind, &object)
}

fn decode(kind: Kind, object: &Value) -> Object {
    let decoded = crate::decode(kind, object.to_string().as_bytes()).unwrap();
    assert_eq!(decoded.warning, None);
    decoded.object
}

/// A pod of Berth's own, made `second` seconds into a minute.
fn pod(name: &str, second: u32, metadata: &str, spec: &str) -> Object {
    let metadata = format!("uid: {name}, creationTimestamp: '2026-01-01T00:00:{second:02}Z', {metadata}");
    let scheduler = if spec.contains("schedulerName") { "" } else { "schedulerName: berth, " };
    object(Kind::Pod, name, &metadata, &format!("spec: {{containers: [{{name: c, image: i}}], {scheduler}{spec}}}"))
}

fn finished(mut pod: Object) -> Object {
    if let Object::Pod(pod) = &mut pod {
        pod.model.phase = model::Phase::Succeeded;
    }
    pod
}

fn config_map(name: &str, data: Value) -> Object {
    decode(Kind::ConfigMap, &json!({"metadata": {"name": name, "namespace": "system"}, "data": data}))
}

fn settings(text: &str) -> Object {
    let metadata = json!({"name": "berth-settings", "namespace": "berth-system", "uid": "u"});
    decode(Kind::ConfigMap, &json!({"metadata": metadata, "data": {"settings.yaml": text}}))
}

fn volcano(plugins: &str) -> Object {
    let text =
        format!("actions: enqueue, allocate, backfill\ntiers: [plugins: [name: gang, name: predicates, {plugins}]]");
    config_map("volcano-scheduler-configmap", json!({"volcano-scheduler.conf": text}))
}

fn yunikorn(children: &str, rules: &str) -> Object {
    let root = format!("{{name: root, submitacl: '*', queues: [{children}]}}");
    let text = format!("partitions: [{{placementrules: [{rules}], queues: [{root}]}}]");
    config_map("yunikorn-configs", json!({"queues.yaml": text}))
}

impl World {
    fn unstarted(schedulers: Schedulers) -> Self {
        Self { catalog: Catalog::new(schedulers), mirror: Mirror::default(), pods_emitted: 0 }
    }

    fn start(&mut self) -> Result<(), Diagnostic> {
        self.feed(|catalog, mut sink| catalog.start(&mut sink))
    }

    fn new(schedulers: Schedulers, objects: impl IntoIterator<Item = Object>) -> (Self, Result<(), Diagnostic>) {
        let mut world = Self::unstarted(schedulers);
        world.feed(|catalog, mut sink| catalog.apply_all(objects.into_iter().collect(), &mut sink)).unwrap();
        let outcome = world.start();
        (world, outcome)
    }

    fn with(objects: impl IntoIterator<Item = Object>) -> Self {
        let (world, outcome) = Self::new(Schedulers::Named(vec!["berth".into(), "volcano".into()]), objects);
        outcome.unwrap();
        world
    }

    fn feed<T>(&mut self, act: impl FnOnce(&mut Catalog, super::Sink) -> T) -> T {
        let Mirror { policy, hierarchies, queues, groups, pods } = &mut self.mirror;
        act(&mut self.catalog, &mut |change| match change {
            Change::Policy(new) => *policy = *new,
            Change::Topology(all) => *hierarchies = Some(all),
            Change::Queue(queue) => drop(queues.insert(queue.name.clone(), *queue)),
            Change::RemoveQueue(name) => assert!(queues.remove(&name).is_some()),
            Change::Group(group) => drop(groups.insert((group.key.kind, group.key.to_string()), *group)),
            Change::RemoveGroup(key) => assert!(groups.remove(&(key.kind, key.to_string())).is_some()),
            Change::Pod(pod) => {
                self.pods_emitted += 1;
                pods.insert(pod.key.clone(), pod);
            }
            Change::RemovePod(key) => assert!(pods.remove(&key).is_some()),
            _ => {}
        })
    }

    fn try_apply(&mut self, object: Object) -> Result<(), Diagnostic> {
        self.feed(|catalog, mut sink| catalog.apply(object, &mut sink))
    }

    fn apply(&mut self, object: Object) {
        self.try_apply(object).unwrap();
    }

    fn remove(&mut self, kind: Kind, name: &str) {
        self.remove_key(kind, &Key::new(if kind.namespaced() { "default" } else { "" }, name));
    }

    fn remove_key(&mut self, kind: Kind, key: &Key) {
        self.feed(|catalog, mut sink| catalog.remove(kind, key, &mut sink));
    }

    fn pod(&self, name: &str) -> &model::Pod {
        self.mirror.pods.values().find(|pod| pod.key.name() == name).unwrap()
    }

    fn member(&self, name: &str) -> &Member {
        self.pod(name).member.as_ref().unwrap()
    }

    fn implied(&self, name: &str) -> (Option<&str>, &str, u32) {
        let Membership::Implied { controller, terms } = &self.member(name).group else { panic!("{name} is declared") };
        (controller.as_ref().map(Key::as_str), &terms.queue, terms.min_pods)
    }

    fn group(&self, kind: GroupKind, name: &str) -> Option<&Group> {
        self.mirror.groups.get(&(kind, name.into()))
    }

    fn owns_status(&self, pod_group: &Key) -> bool {
        self.catalog.owns_status(&super::pod_group_key(Kind::PodGroup, pod_group))
    }

    fn group_of(&self, pod: &str) -> &Group {
        let Membership::Declared(key) = &self.member(pod).group else { panic!("{pod} has an implied group") };
        self.group(key.kind, &key.to_string()).unwrap()
    }

    fn hierarchies(&self) -> &[Hierarchy] {
        self.mirror.hierarchies.as_deref().unwrap_or_default()
    }

    fn queue_names(&self) -> Vec<&str> {
        self.mirror.queues.keys().map(Name::as_str).collect()
    }

    fn warnings(&mut self) -> String {
        self.catalog.take_warnings().iter().map(|note| format!("{note}\n")).collect()
    }
}
