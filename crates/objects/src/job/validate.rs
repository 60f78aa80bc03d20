//! The rules of Volcano's validating webhook, but for those on the queue, which may come later than its Jobs.

use std::collections::HashSet;

use serde_json::Value;

use super::spec::{Event, JobSpec, NetworkTopology, ObjectMeta, Policy, Task};
use crate::{Diagnostic, quantity};

/// `require!(what must hold, field, message as for format!)`
macro_rules! require {
    ($holds:expr, $field:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(Diagnostic::in_field($field, format!($($message)+)));
        }
    };
}

/// A pod's name is also its host name and a label's value.
const MAX_NAME: usize = 63;
const NAME_RULE: &str = "must be lower-case letters, digits and '-', with no '-' at either end";

pub(super) fn check(meta: &ObjectMeta, spec: &JobSpec) -> Result<(), Diagnostic> {
    require!(is_object_name(&meta.name), "metadata.name", "{:?} {NAME_RULE}", meta.name);
    require!(!spec.tasks.is_empty(), "spec.tasks", "a Job needs at least one task");
    let mut names = HashSet::new();
    for (at, task) in spec.tasks.iter().enumerate() {
        let field = format!("spec.tasks[{at}]");
        require!(names.insert(&task.name), format!("{field}.name"), "two tasks are named {}", task.name);
        check_task(&meta.name, task).map_err(|problem| problem.within(&field))?;
    }
    let (minimum, replicas) = (spec.min_available, spec.replicas());
    require!(
        u64::from(minimum) <= replicas,
        "spec.minAvailable",
        "{minimum} is more than the {replicas} replicas of all tasks"
    );
    require!(spec.min_success != Some(0), "spec.minSuccess", "must be at least 1");
    check_policies(&spec.policies).map_err(|problem| problem.within("spec"))?;
    check_topology(spec.network_topology.as_ref()).map_err(|problem| problem.within("spec"))?;
    check_volumes(meta, spec)?;
    check_dependencies(spec)
}

fn check_task(job: &str, task: &Task) -> Result<(), Diagnostic> {
    let Task { name, replicas, .. } = task;
    require!(is_dns_label(name), "name", "{name:?} {NAME_RULE}");
    let last_pod = format!("{job}-{name}-{}", replicas.saturating_sub(1));
    require!(last_pod.len() <= MAX_NAME, "name", "the pod name {last_pod} is longer than {MAX_NAME} characters");
    require!(
        task.minimum() <= *replicas,
        "minAvailable",
        "{} is more than the task's {replicas} replicas",
        task.minimum()
    );
    require!(task.max_retry >= -1, "maxRetry", "must be a count, or -1 for no limit");
    if let Some(partitions) = &task.partition_policy {
        let all = u64::from(partitions.total_partitions) * u64::from(partitions.partition_size);
        require!(all > 0, "partitionPolicy", "totalPartitions and partitionSize must be at least 1");
        require!(
            all == u64::from(*replicas),
            "replicas",
            "must be totalPartitions times partitionSize, which is {all}"
        );
        let minimum = partitions.minimum().unwrap_or(task.minimum());
        require!(
            minimum == task.minimum(),
            "minAvailable",
            "must be minPartitions times partitionSize, which is {minimum}"
        );
        check_topology(partitions.network_topology.as_ref()).map_err(|problem| problem.within("partitionPolicy"))?;
    }
    check_policies(&task.policies)?;
    check_template(task).map_err(|problem| problem.within("template"))
}

/// Checks the shape of all that the controller adds to, and the commonest typos. The API server checks the rest.
fn check_template(task: &Task) -> Result<(), Diagnostic> {
    let metadata = task.template.get("metadata").unwrap_or(&Value::Null);
    require!(metadata.is_null() || metadata.is_object(), "metadata", "must be a map");
    for field in ["labels", "annotations"] {
        let all_text = metadata[field].as_object().is_some_and(|map| map.values().all(Value::is_string));
        require!(metadata[field].is_null() || all_text, format!("metadata.{field}"), "must be a map of strings");
    }
    let spec = task.pod_spec();
    require!(
        spec["containers"].as_array().is_some_and(|all| !all.is_empty()),
        "spec.containers",
        "a pod needs at least one container"
    );
    check_lists(spec, &["volumes", "initContainers"]).map_err(|problem| problem.within("spec"))?;
    let policy = &spec["restartPolicy"];
    let known = policy.is_null() || matches!(policy.as_str(), Some("" | "Always" | "OnFailure" | "Never"));
    require!(known, "spec.restartPolicy", "{policy} is not Always, OnFailure or Never");

    let mut names = HashSet::new();
    for list in ["initContainers", "containers"] {
        for (at, container) in spec[list].as_array().into_iter().flatten().enumerate() {
            let field = format!("spec.{list}[{at}]");
            let name = container["name"].as_str().unwrap_or_default();
            require!(is_dns_label(name), format!("{field}.name"), "{name:?} {NAME_RULE}");
            require!(names.insert(name), format!("{field}.name"), "two containers are named {name}");
            check_container(container, task).map_err(|problem| problem.within(&field))?;
        }
    }
    Ok(())
}

fn check_container(container: &Value, task: &Task) -> Result<(), Diagnostic> {
    check_lists(container, &["env", "ports", "volumeMounts"])?;
    let amounts = |part: &str| {
        quantity::amounts(&container["resources"][part]).map_err(|problem| problem.within(&format!("resources.{part}")))
    };
    let (requests, limits) = (amounts("requests")?, amounts("limits")?);
    for (resource, wanted) in requests.iter() {
        let within = limits.get(resource).is_none_or(|limit| wanted <= limit);
        require!(within, format!("resources.requests.{resource}"), "is more than its limit");
    }
    let pinned = task.topology_policy.as_deref().is_some_and(|policy| !matches!(policy, "" | "none"));
    let cpu = requests.get("cpu").or(limits.get("cpu")).unwrap_or(0);
    require!(!pinned || cpu % 1000 == 0, "resources.requests.cpu", "must be a whole number under a topologyPolicy");
    Ok(())
}

fn check_lists(parent: &Value, fields: &[&str]) -> Result<(), Diagnostic> {
    for &field in fields {
        require!(parent[field].is_null() || parent[field].is_array(), field, "must be a list");
    }
    Ok(())
}

fn check_policies(policies: &[Policy]) -> Result<(), Diagnostic> {
    let (mut events, mut codes) = (HashSet::new(), HashSet::new());
    for (at, policy) in policies.iter().enumerate() {
        let field = format!("policies[{at}]");
        let own: HashSet<Event> = policy.all_events().collect();
        require!(own.is_empty() == policy.exit_code.is_some(), field, "needs either events or an exitCode");
        if let Some(code) = policy.exit_code {
            require!(code != 0, format!("{field}.exitCode"), "0 is not a failure");
            require!(codes.insert(code), format!("{field}.exitCode"), "an earlier policy has the exit code {code}");
        }
        if let Some(event) = policy.all_events().find(|event| events.contains(event)) {
            return Err(Diagnostic::in_field(field, format!("an earlier policy has the event {event}")));
        }
        events.extend(own);
        require!(!events.contains(&Event::Any) || events.len() == 1, field, "the event * cannot stand beside another");
    }
    Ok(())
}

fn check_topology(topology: Option<&NetworkTopology>) -> Result<(), Diagnostic> {
    let both = topology.is_some_and(|it| {
        it.highest_tier_allowed.is_some() && it.highest_tier_name.as_ref().is_some_and(|name| !name.is_empty())
    });
    require!(!both, "networkTopology", "give highestTierAllowed or highestTierName, not both");
    Ok(())
}

fn check_volumes(meta: &ObjectMeta, spec: &JobSpec) -> Result<(), Diagnostic> {
    let mut paths = HashSet::new();
    for (at, volume) in spec.volumes.iter().enumerate() {
        let (field, path) = (format!("spec.volumes[{at}]"), &volume.mount_path);
        require!(!path.is_empty(), format!("{field}.mountPath"), "must not be empty");
        require!(paths.insert(path), format!("{field}.mountPath"), "two volumes are mounted at {path}");
        let claim = &volume.volume_claim_name;
        require!(
            claim.is_empty() || is_object_name(claim),
            format!("{field}.volumeClaimName"),
            "{claim:?} {NAME_RULE}"
        );
        let forms = usize::from(!volume.volume_claim_name.is_empty()) + usize::from(volume.volume_claim.is_some());
        // Volcano's controller writes the name of the claim that it made beside the spec.
        let written_back = forms == 2 && !meta.uid.is_empty();
        require!(forms == 1 || written_back, field, "needs either volumeClaimName or volumeClaim");
    }
    Ok(())
}

fn check_dependencies(spec: &JobSpec) -> Result<(), Diagnostic> {
    fn needs(task: &Task) -> &[String] {
        task.depends_on.as_ref().map_or(&[], |depends| &depends.name)
    }
    let field = |at| format!("spec.tasks[{at}].dependsOn.name");
    let mut waiting: HashSet<&String> = spec.tasks.iter().map(|task| &task.name).collect();
    for (at, task) in spec.tasks.iter().enumerate() {
        for name in needs(task) {
            require!(waiting.contains(name), field(at), "there is no task named {name}");
        }
    }
    // Let every task start that can. What is left at the end waits on a cycle.
    loop {
        let before = waiting.len();
        for task in &spec.tasks {
            if !needs(task).iter().any(|name| waiting.contains(name)) {
                waiting.remove(&task.name);
            }
        }
        if waiting.len() == before {
            let stuck = spec.tasks.iter().position(|task| waiting.contains(&task.name));
            return stuck.map_or(Ok(()), |at| {
                Err(Diagnostic::in_field(field(at), "the tasks depend on each other in a cycle"))
            });
        }
    }
}

/// Whether an object could have this name, so that it is safe in a request's path.
pub fn is_object_name(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    text.split('.').all(|part| !part.is_empty() && part.bytes().all(allowed) && part.trim_matches('-') == part)
}

fn is_dns_label(text: &str) -> bool {
    text.len() <= MAX_NAME && !text.contains('.') && is_object_name(text)
}
