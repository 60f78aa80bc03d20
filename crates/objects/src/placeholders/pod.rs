//! Placeholders: pause pods of the size of the pods that they stand for.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use berth_engine::model::Name;
use serde_json::{Value, json};

use super::{Clock, PARAMETERS, PLACEHOLDER, TaskGroup, TaskGroups, is_placeholder};
use crate::job::fingerprint;
use crate::names::{ALLOW_PREEMPTION, APPLICATION, BARE_QUEUE, POD_GROUP, QUEUE, TASK_GROUP_NAME, TASK_GROUPS, USER};
use crate::{Pod, ResourceList};

pub const DEFAULT_IMAGE: &str = "registry.k8s.io/pause:3.10";
/// These say whose a pod is. Berth creates placeholders with its own rights, so they come from the leader alone.
const IDENTITY: [&str; 5] = [APPLICATION, QUEUE, BARE_QUEUE, USER, POD_GROUP];

/// One that is yet to be made. Its pod has a copy of the leader's annotations, so all of a gang's could fill gigabytes.
#[derive(Debug, PartialEq)]
pub struct Placeholder<'a> {
    name: String,
    application: Name,
    leader: &'a Pod,
    group: Arc<TaskGroup>,
}

impl Placeholder<'_> {
    pub fn pod(&self) -> Value {
        pod(&self.name, &self.application, self.leader, &self.group)
    }
}

/// The placeholders that are not yet among `pods`, the pods of that application.
pub(super) fn placeholders<'a>(
    application: &str,
    leader: &'a Pod,
    groups: &TaskGroups,
    pods: &[&Pod],
) -> Vec<Placeholder<'a>> {
    let existing = || pods.iter().filter(|pod| is_placeholder(pod));
    let taken: HashSet<&str> = existing().map(|pod| pod.model.key.name()).collect();
    let mut missing = Vec::new();
    for group in groups.iter() {
        // Counted, not matched by name, since YuniKorn or an earlier leader may have made some.
        let present =
            existing().filter(|pod| pod.is_active() && pod.annotations.get(TASK_GROUP_NAME) == Some(&group.name));
        let wanted = (group.min_member as usize).saturating_sub(present.count());
        let names = (0..group.min_member).map(|index| name(application, leader, group, index));
        let names = names.filter(|name| !taken.contains(name.as_str())).take(wanted);
        let (application, group) = (Name::from(application), Arc::new(group.clone()));
        missing.extend(names.map(|name| Placeholder {
            name,
            application: application.clone(),
            leader,
            group: group.clone(),
        }));
    }
    missing
}

/// YuniKorn's form, but with a suffix that comes out the same after a restart.
fn name(application: &str, leader: &Pod, group: &TaskGroup, index: u32) -> String {
    let plain = |text: &str, length| -> String {
        text.chars()
            .take(length)
            .map(|it| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '-' })
            .collect()
    };
    let suffix = fingerprint(&[leader.model.key.as_str(), &leader.model.uid, &group.name], 6);
    format!("tg-{}-{}-{suffix}{index:04x}", plain(application, 28), plain(&group.name, 20))
}

fn pod(name: &str, application: &str, leader: &Pod, group: &TaskGroup) -> Value {
    let free = |given: &BTreeMap<String, String>| -> Value {
        given
            .iter()
            .filter(|(key, _)| !IDENTITY.contains(&key.as_str()))
            .map(|(key, value)| (key, value.as_str()))
            .collect()
    };
    let (mut labels, mut annotations) = (free(&group.labels), free(&group.annotations));
    for key in [QUEUE, BARE_QUEUE] {
        if let Some(value) = leader.model.labels.get(key) {
            labels[key] = json!(value);
        }
    }
    if is_label_value(application) {
        labels[APPLICATION] = application.into();
    }
    for key in [QUEUE, USER, ALLOW_PREEMPTION, TASK_GROUPS, PARAMETERS] {
        if let Some(value) = leader.annotations.get(key) {
            annotations[key] = json!(value);
        }
    }
    annotations[APPLICATION] = application.into();
    annotations[TASK_GROUP_NAME] = json!(group.name);
    annotations[PLACEHOLDER] = "true".into();
    let (key, clock) = Clock::NEW.annotation();
    annotations[key] = clock.into();

    let amounts = ResourceList(group.min_resource.iter().filter(|(_, amount)| *amount > 0).collect());
    // It meets the `restricted` Pod Security Standard, so no namespace turns it away. The image names the user, since
    // OpenShift refuses a pod that asks for one outside its namespace's range.
    let mut spec = json!({
        "schedulerName": leader.facts.scheduler_name,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "pause", "image": DEFAULT_IMAGE,
            "resources": {"requests": amounts, "limits": amounts},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    });
    group.constraints.iter().for_each(|(field, value)| spec[field] = value.clone());
    if !leader.facts.priority_class.is_empty() {
        spec["priorityClassName"] = json!(leader.facts.priority_class);
    }
    if let Some(priority) = leader.facts.priority {
        spec["priority"] = priority.into();
    }

    let key = &leader.model.key;
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": key.name(), "uid": leader.model.uid});
    json!({
        "apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {"name": name, "namespace": key.namespace(), "labels": labels, "annotations": annotations, "ownerReferences": [owner]},
    })
}

fn is_label_value(text: &str) -> bool {
    let inner = |it: char| matches!(it, '-' | '_' | '.');
    text.len() <= 63
        && text.chars().all(|it| it.is_ascii_alphanumeric() || inner(it))
        && text.trim_matches(inner) == text
}
