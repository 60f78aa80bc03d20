//! A pod as the engine takes it.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use berth_engine::model::{
    Blocked, Change, Constraints, DEFAULT_QUEUE, Exemption, GroupKey, GroupKind, ImpliedTerms, Key, Member, Membership,
    Name, Shared, SubGroupPath, Timing, TopologyRequest,
};
use smol_str::format_smolstr;

use super::applications::group_key;
use super::cards::need_of_another_agent;
use super::constraints::ExtendedConstraints;
use super::marks::{Marks, trailing_number};
use super::namespace::{Namespace, OwnerTerms};
use super::pods::{Entry, PodId};
use super::sub_groups::{GroupedPod, PodTopology};
use super::{Catalog, Sink, controller_groups, task_topology};
use crate::config::{CardResources, boolean, duration};
use crate::{Kind, Owner, Pod, PriorityClass, parse_duration};

/// The values last made. Like pods come in runs, and the engine tells shared values alike by their address.
#[derive(Default)]
pub struct Recent {
    terms: Shared<ImpliedTerms>,
    /// The group that those terms and this owner make.
    controller: Option<(Owner, Key)>,
    constraints: Option<ExtendedConstraints>,
}

impl Recent {
    fn implied(&mut self, pod: &Pod, terms: ImpliedTerms) -> Membership {
        if *self.terms != terms {
            (self.terms, self.controller) = (Shared::new(terms), None);
        }
        let controller = pod.facts.owner.as_ref().map(|owner| {
            let namespace = pod.model.key.namespace();
            self.controller.take_if(|(recent, key)| recent != owner || key.namespace() != namespace);
            let name = || (owner.clone(), controller_key(namespace, owner, &self.terms));
            self.controller.get_or_insert_with(name).1.clone()
        });
        Membership::Implied { controller, terms: self.terms.clone() }
    }
}

/// `web (ReplicaSet 5f0c, queue a, minimum 4)`.
///
/// The engine keeps the terms that a group came with. They are in its name so that pods whose owner arrives late, or
/// whose queue changes, move to a group that has the new ones.
fn controller_key(namespace: &str, Owner { kind, name, uid, .. }: &Owner, terms: &ImpliedTerms) -> Key {
    let part = |applies: bool, text: fmt::Arguments| if applies { text.to_string() } else { String::new() };
    let kind = kind.map_or("controller".into(), |kind| kind.to_string());
    let uid = part(!uid.is_empty(), format_args!(" {uid}"));
    let queue = part(terms.queue != DEFAULT_QUEUE, format_args!(", queue {}", terms.queue));
    let minimum = part(terms.min_pods > 1, format_args!(", minimum {}", terms.min_pods));
    let sla = part(terms.sla_wait.is_some(), format_args!(", sla {:?}", terms.sla_wait.unwrap_or_default()));
    let topology = terms.topology.as_ref().map(|it| format!(", {it} by {:?}", it.source)).unwrap_or_default();
    Key::new(namespace, &format!("{name} ({kind}{uid}{queue}{minimum}{sla}{topology})"))
}

/// What a pod's PodGroup makes of it.
enum Grouping {
    /// It is in this one, or waits for it to exist.
    PodGroup(GroupKey),
    /// It is on a node, and this one has gone.
    Stranded(GroupKey),
    /// It needs none: its application or its controller gives it a group.
    Plain,
}

impl Catalog {
    pub(super) fn emit_pod(&mut self, id: PodId, sink: Sink) {
        let Some(entry) = self.pods.get(id) else { return };
        let mut model = entry.pod.model.clone();
        if let Some(namespace) = entry.own.then(|| self.namespaces.get(model.key.namespace())).flatten() {
            let (pod, marks) = (&*entry.pod, Marks::of(&entry.pod));
            let grouping = self.grouping(entry, &marks);
            let is_stranded = matches!(grouping, Grouping::Stranded(_));
            let owner = namespace.owner(pod);
            let (PodTopology { request, path }, fault) = match self.pod_topology(entry, &marks, owner, &grouping) {
                Ok(pod_topology) => (pod_topology, None),
                Err(fault) => (PodTopology::default(), Some(Blocked::Unsupported(fault))),
            };
            let group = match grouping {
                Grouping::PodGroup(key) => Some(Membership::Declared(key)),
                // A pod that has finished is no longer in its application.
                _ if self.configuration.yunikorn.is_some() || entry.application.is_some() => {
                    let kind = if marks.placeholder { GroupKind::Placeholders } else { GroupKind::Application };
                    entry.application.as_ref().map(|id| Membership::Declared(group_key(id, kind)))
                }
                Grouping::Stranded(pod_group) => Some(self.stranded(&pod_group, &marks, namespace)),
                Grouping::Plain => {
                    let terms = self.implied_terms(pod, &marks, namespace, request);
                    Some(self.recent.implied(pod, terms))
                }
            };
            let task_topology = match &group {
                Some(Membership::Declared(key)) if self.configuration.volcano.policy.scores.task_topology != 0 => self
                    .pod_groups
                    .task_topology(key)
                    .zip(marks.task)
                    .map(|(topology, role)| topology.for_role(key, role)),
                _ => None,
            };
            if let Some(group) = group {
                let member = model.member.insert(self.member(entry, &marks, owner, group));
                member.sub_groups = path.into();
                if let Some((position, _)) = task_topology {
                    member.index = task_topology::index_at(position, member.index);
                }
                member.blocked = member.blocked.take().or(fault);
                if is_stranded {
                    member.exemption.get_or_insert(Exemption::GroupMissing);
                }
            }
            let recent = &mut self.recent.constraints;
            if let Some((constraints, typo)) =
                ExtendedConstraints::of(pod, &marks, namespace, &self.configuration, recent)
            {
                model.constraints = constraints;
                if let Some(typo) = typo {
                    self.warnings.about(Kind::Pod, &model.key, typo);
                }
            }
            if let Some((_, roles @ Some(_))) = task_topology {
                model.constraints = Shared::new(Constraints { roles, ..(*model.constraints).clone() });
            }
        }
        if model.member.is_none() && model.node.is_some() {
            model.foreign_limit = entry.pod.facts.limit_seconds.and_then(NonZeroU32::new);
        }
        if !entry.pod.facts.extended_limits.is_empty() {
            self.add_cards(&entry.pod, &mut model);
        }
        sink(Change::Pod(model));
    }

    fn grouping(&self, entry: &Entry, marks: &Marks) -> Grouping {
        match entry.pod_group(marks) {
            None => Grouping::Plain,
            Some(key) if self.pod_groups.exists(&key) => Grouping::PodGroup(key),
            // Nobody will make that group again, and all that it said came from the owner.
            Some(_) if controller_groups::is_in_owners_group(&entry.pod, marks) => Grouping::Plain,
            Some(key) if entry.pod.model.node.is_some() => Grouping::Stranded(key),
            Some(key) => Grouping::PodGroup(key),
        }
    }

    fn pod_topology(
        &self,
        entry: &Entry,
        marks: &Marks,
        owner: Option<&OwnerTerms>,
        grouping: &Grouping,
    ) -> Result<PodTopology, Name> {
        let (group, policies) = match grouping {
            Grouping::PodGroup(key) => (Some(key.kind), self.pod_groups.policies(key)),
            // An application has no object that could ask for anything.
            _ if entry.application.is_some() => (Some(GroupKind::Application), &[][..]),
            Grouping::Stranded(_) | Grouping::Plain => (None, &[][..]),
        };
        GroupedPod { pod: &entry.pod, marks, owner, group, policies }.pod_topology()
    }

    /// A group that only keeps the pod counted in its queue. The PodGroup's waiting pods are not in it, and wait on.
    fn stranded(&self, pod_group: &GroupKey, marks: &Marks, namespace: &Namespace) -> Membership {
        let named = self.pod_groups.last_queue(pod_group).or(marks.volcano_queue).or(marks.job_queue);
        let queue = self.volcano_queue(named.map(Name::as_str), Some(namespace));
        let name = format!("{} (deleted PodGroup, queue {queue})", pod_group.key.name());
        Membership::Implied {
            controller: Some(Key::new(pod_group.key.namespace(), &name)),
            terms: Shared::new(ImpliedTerms { queue, ..ImpliedTerms::default() }),
        }
    }

    fn implied_terms(
        &self,
        pod: &Pod,
        marks: &Marks,
        namespace: &Namespace,
        topology: Option<TopologyRequest>,
    ) -> ImpliedTerms {
        let owner = namespace.owner(pod);
        let last_queue = marks.pod_group_key(pod).and_then(|key| self.pod_groups.last_queue(&key));
        ImpliedTerms {
            queue: self.volcano_queue(last_queue.or(marks.volcano_queue).map(Name::as_str), Some(namespace)),
            min_pods: owner.and_then(|owner| owner.min_pods).unwrap_or(1).max(1),
            sla_wait: self.sla_wait(owner.and_then(|owner| owner.sla_wait)),
            topology,
        }
    }

    fn member(&self, entry: &Entry, marks: &Marks, owner: Option<&OwnerTerms>, group: Membership) -> Member {
        let (key, facts) = (&entry.pod.model.key, &*entry.pod.facts);
        let class = self.classes.get(&facts.priority_class);
        let is_volcano = self.configuration.yunikorn.is_none();
        let is_in_pod_group = matches!(&group, Membership::Declared(group) if group.kind.is_pod_group());
        // Only inside a PodGroup, whose own priority is what evicts, is this annotation no way to outrank others.
        let task_priority = marks.task_priority.filter(|_| is_volcano && is_in_pod_group);
        let in_application = entry.application.is_some() && !is_in_pod_group;
        let is_critical = key.namespace() == "kube-system" || PriorityClass::built_in(&facts.priority_class).is_some();
        let is_originator = |id| self.applications.originator(id) == Some(key);
        Member {
            group,
            role: if in_application { marks.task_group } else { marks.task }.cloned().unwrap_or_default(),
            priority: task_priority.and_then(|text| text.parse().ok()).or(facts.priority).unwrap_or(class.spec.value),
            index: if is_volcano { index(key.name()) } else { 0 },
            rank: marks.rank(&entry.pod, owner).unwrap_or(0),
            sub_groups: SubGroupPath::default(),
            blocked: blocked(&entry.pod, marks),
            never_preempts: facts.never_preempts || facts.priority.is_none() && class.spec.never_preempts,
            exemption: match marks.preemptable {
                _ if is_critical => Some(Exemption::Critical),
                Some(text) if boolean(text) != Some(true) => Some(Exemption::NotPreemptable),
                _ => None,
            },
            originator: !marks.placeholder
                && (marks.leads_job || entry.application.as_ref().is_some_and(is_originator)),
            opted_out: match marks.allow_preemption.map(Name::as_str) {
                Some("true") => false,
                Some("false") => true,
                _ => class.opts_out,
            },
            is_daemon_pod: facts.is_daemon_pod,
            has_controller: facts.owner.is_some(),
            grace_seconds: facts.grace_seconds,
            timing: timing(facts.limit_seconds, marks, owner),
        }
    }
}

fn timing(limit_seconds: Option<u32>, marks: &Marks, owner: Option<&OwnerTerms>) -> Option<Box<Timing>> {
    let of_job = owner.map(|owner| owner.timing).unwrap_or_default();
    let own_limit = limit_seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let limit = own_limit.into_iter().chain(of_job.limit).min();
    let estimate = marks.max_exec_time.and_then(|text| parse_duration(text).ok()).or(of_job.estimate);
    let cooldown = marks.cooldown.and_then(|text| duration(text));
    let timing = Timing { limit, deadline: of_job.deadline, estimate, cooldown, completions: 0 };
    (timing != Timing::default()).then(|| Box::new(Timing { completions: of_job.completions, ..timing }))
}

/// The number that ends a name of the form `job-task-7`.
fn index(name: &str) -> u32 {
    if name.bytes().filter(|&byte| byte == b'-').count() >= 2 { trailing_number(name).unwrap_or(0) } else { 0 }
}

fn blocked(pod: &Pod, marks: &Marks) -> Option<Blocked> {
    if !pod.facts.gates.is_empty() {
        return Some(Blocked::Gated(pod.facts.gates.join(", ").into()));
    }
    unsupported(pod, marks).map(Blocked::Unsupported)
}

/// What the pod needs that Berth lacks.
pub fn unsupported_need(pod: &Pod) -> Option<Name> {
    unsupported(pod, &Marks::of(pod)).or_else(|| need_of_another_agent(pod, &CardResources::DEFAULT))
}

fn unsupported(pod: &Pod, marks: &Marks) -> Option<Name> {
    let numa = marks.numa_policy.filter(|&policy| policy == "restricted" || policy == "single-numa-node");
    let need = match (&pod.facts.unsupported, numa) {
        (Some(need), _) => need.clone(),
        (_, Some(policy)) => format_smolstr!("Berth does not support the NUMA topology policy {policy}"),
        _ => return None,
    };
    Some(need)
}
