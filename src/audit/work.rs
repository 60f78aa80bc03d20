//! Work that Berth could not start. A plan shows that only for pods that wait, and a running pod will wait one day.

use std::collections::BTreeMap;

use berth_engine::model::{
    Blocked, Change, Group, GroupFault, GroupKey, Hierarchy, Key, Membership, Name, Pod, TopologyRequest,
};
use berth_objects::catalog::unsupported_need;
use berth_objects::job::Job;
use berth_objects::{Decoder, Kind, Object};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::inventory::Inventory;
use super::{Switch, some_of};
use crate::report::Finding;

const VOLCANO_GATE: &str = "scheduling.volcano.sh/queue-allocation-gate";
const DO_WITHOUT: &str = "Change its workload to do without that, or give it to another scheduler.";

/// What the catalog would tell the engine.
#[derive(Default)]
pub struct Work {
    /// By what they need.
    unsupported_pods: BTreeMap<Name, Vec<Key>>,
    gated_pods: Vec<Key>,
    faulty_groups: Vec<Group>,
    groups_with_pods: HashSet<GroupKey>,
    /// The catalog tells of these before any group or pod.
    hierarchies: Vec<Hierarchy>,
}

impl Work {
    pub fn observe(&mut self, change: Change) {
        match change {
            Change::Pod(pod) if !pod.phase.is_finished() && pod.deleted_by.is_none() => self.observe_pod(pod),
            Change::Group(group) => self.observe_group(*group),
            Change::Topology(hierarchies) => self.hierarchies = hierarchies,
            _ => {}
        }
    }

    fn observe_group(&mut self, mut group: Group) {
        let of_policies = group.sub_group_policies.iter().flat_map(|policy| &policy.topology);
        let missing = self.missing_topology(group.topology.iter().chain(of_policies));
        group.fault = group.fault.or(missing.map(GroupFault::Unsupported));
        if group.fault.is_some() {
            self.faulty_groups.push(group);
        }
    }

    fn missing_topology<'a>(&self, mut requests: impl Iterator<Item = &'a TopologyRequest>) -> Option<Name> {
        let request = requests.find(|request| request.names_what_is_missing(&self.hierarchies))?;
        Some(format!("it asks for {request}, which no topology of the cluster has").into())
    }

    fn observe_pod(&mut self, pod: Pod) {
        let Some(member) = pod.member else { return };
        let of_group = match &member.group {
            Membership::Implied { terms, .. } => terms.topology.as_ref(),
            Membership::Declared(_) => None,
        };
        let own_parts = member.sub_groups.iter().filter(|part| part.policy.is_none());
        let missing = self.missing_topology(own_parts.flat_map(|part| &part.topology).chain(of_group));
        if let Membership::Declared(group) = member.group {
            self.groups_with_pods.insert(group);
        }
        match member.blocked.or(missing.map(Blocked::Unsupported)) {
            Some(Blocked::Unsupported(need)) => self.unsupported_pods.entry(need).or_default().push(pod.key),
            Some(Blocked::Gated(gates)) if gates.contains(VOLCANO_GATE) => self.gated_pods.push(pod.key),
            _ => {}
        }
    }

    pub fn check(self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (need, pods) in self.unsupported_pods {
            findings.push(Finding::blocker(format!("Pod {}", some_of(pods)), next_start(need), DO_WITHOUT));
        }
        for group in self.faulty_groups {
            let has_ended = group.started && !self.groups_with_pods.contains(&group.key);
            if let Some(GroupFault::Unsupported(need)) = group.fault.filter(|_| !has_ended) {
                findings.push(Finding::blocker(format!("Group {}", group.key), next_start(need), DO_WITHOUT));
            }
        }
        if !self.gated_pods.is_empty() {
            findings.push(Finding::blocker(
                format!("Pod {}", some_of(self.gated_pods)),
                format!("it has the scheduling gate {VOLCANO_GATE}, which only Volcano's scheduler removes"),
                "Let Volcano start it first, or remove the gate from its spec.schedulingGates.",
            ));
        }
        findings
    }
}

fn next_start(need: Name) -> String {
    format!("at its next start it would wait as Unsupported: {need}")
}

/// The pods that have yet to be made, for Volcano Jobs and for workloads that are idle.
pub fn check_templates(switch: &Switch, inventory: &Inventory) -> Vec<Finding> {
    let mut decoder = Decoder::default();
    let mut need_of = |pod: Value| match decoder.decode(Kind::Pod, pod.to_string().as_bytes()).ok()?.object {
        Object::Pod(pod) if switch.serves(&pod.facts.scheduler_name) => unsupported_need(&pod),
        _ => None,
    };
    let mut findings = Vec::new();
    for (key, job) in &inventory.volcano_jobs {
        if let Ok(job) = Job::from_value(job.clone())
            && let Some(need) = job.sample_pods().find_map(&mut need_of)
        {
            findings.push(Finding::blocker(format!("Volcano Job {key}"), next_start(need), DO_WITHOUT));
        }
    }
    for (kind, key, template) in &inventory.idle_workloads {
        let annotations = &template["metadata"]["annotations"];
        let metadata = json!({"namespace": key.namespace(), "name": key.name(), "annotations": annotations});
        if let Some(need) = need_of(json!({"metadata": metadata, "spec": template["spec"]})) {
            findings.push(Finding::blocker(format!("{kind} {key}"), next_start(need), DO_WITHOUT));
        }
    }
    findings
}

/// The Volcano Jobs that Berth's controller would take over, and could not run.
pub fn check_jobs(switch: &Switch, inventory: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (key, job) in &inventory.volcano_jobs {
        if !switch.job_controller || !switch.serves(Job::scheduler_of(job)) {
            continue;
        }
        let fault = match Job::from_value(job.clone()) {
            Ok(job) => job.unsupported(),
            Err(invalid) => Some(invalid.to_string()),
        };
        if let Some(fault) = fault {
            findings.push(Finding::blocker(
                format!("Volcano Job {key}"),
                format!("Berth would make no pod for it: {fault}"),
                "Let it end first, or keep volcano-controllers running and pass --no-job-controller.",
            ));
        }
    }
    findings
}
