//! The definitions of Volcano's resources, generated from the types that Berth reads them with.
//!
//! Names, defaults, columns and subresources are Volcano's, so its clients work. Unknown fields are kept, so a manifest
//! for a newer Volcano loses nothing. CEL rules stand in for the webhooks where one object is enough to judge by.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::job::makers::cron_job::CronJob;
use crate::job::makers::job_flow::{self, JobFlow, JobTemplate};
use crate::job::{self, Command};
use crate::json::append;
use crate::volcano::HyperNode;
use crate::{Kind, PodGroup, Queue};

/// The API server prices a rule by the longest list that it could meet, so the rules on tasks need a bound.
const MAX_TASKS: u32 = 512;
/// With more tasks, comparing their names would overrun what one rule may cost. The controller still compares them.
const MAX_TASKS_COMPARED: u32 = 128;

/// Queue, PodGroup, Job, Command, HyperNode, CronJob, JobFlow and JobTemplate, as a YAML stream.
pub fn definitions() -> Result<String, impl std::error::Error + Send + Sync + 'static> {
    serde_saphyr::to_string_multiple(&[
        queue(),
        pod_group(),
        job(),
        command(),
        hyper_node(),
        cron_job(),
        job_flow(),
        job_template(),
    ])
}

fn queue() -> Value {
    let version = json!({
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            column("PARENT", "string", ".spec.parent"),
            column("STATE", "string", ".status.state"),
        ],
    });
    let mut queue = definition(Kind::Queue.api_version(), "Queue", &["q", "queue-v1beta1"], schema::<Queue>(), version);
    queue["spec"]["scope"] = "Cluster".into();
    queue
}

/// It has no status subresource, since clients such as KubeRay create it with a phase.
fn pod_group() -> Value {
    let mut schema = schema::<PodGroup>();
    one_tier_field(field(&mut schema, "spec.networkTopology"));
    let version = json!({"additionalPrinterColumns": gang_columns(".status.phase", "minMember", ".spec.minMember")});
    definition(Kind::PodGroup.api_version(), "PodGroup", &["pg", "podgroup-v1beta1"], schema, version)
}

fn job() -> Value {
    let mut schema = schema::<job::Document>();
    let spec = field(&mut schema, "spec");
    let replicas = "self.tasks.map(task, has(task.replicas) ? task.replicas : 0).sum()";
    rule(
        spec,
        &format!("!has(self.minAvailable) || self.minAvailable <= {replicas}"),
        "minAvailable is more than the replicas of all tasks",
    );
    for fixed in ["queue", "schedulerName"] {
        rule(field(spec, fixed), "self == oldSelf", "cannot be changed");
    }
    one_tier_field(field(spec, "networkTopology"));
    rule(
        field(spec, "volumes[]"),
        "has(self.volumeClaimName) || has(self.volumeClaim)",
        "needs either volumeClaimName or volumeClaim",
    );

    let tasks = field(spec, "tasks");
    tasks["maxItems"] = MAX_TASKS.into();
    let unique = "self.all(a, !has(a.name) || a.name == '' || self.exists_one(b, has(b.name) && b.name == a.name))";
    rule(tasks, &format!("size(self) > {MAX_TASKS_COMPARED} || {unique}"), "two tasks have the same name");
    let names = |list| format!("{list}.map(task, has(task.name) ? task.name : '')");
    rule(tasks, &format!("{} == {}", names("self"), names("oldSelf")), "tasks cannot be added, removed or renamed");

    let task = field(spec, "tasks[]");
    let replicas = "(has(self.replicas) ? self.replicas : 0)";
    rule(
        task,
        &format!("!has(self.minAvailable) || self.minAvailable <= {replicas}"),
        "minAvailable is more than the task's replicas",
    );
    rule(
        task,
        &format!(
            "!has(self.partitionPolicy) || {replicas} == self.partitionPolicy.totalPartitions * self.partitionPolicy.partitionSize"
        ),
        "replicas must be totalPartitions times partitionSize",
    );
    one_tier_field(field(task, "partitionPolicy.networkTopology"));

    for path in ["policies[]", "tasks[].policies[]"] {
        let policy = field(spec, path);
        rule(
            policy,
            "(has(self.event) || has(self.events) && size(self.events) > 0) != has(self.exitCode)",
            "needs either events or an exitCode",
        );
        rule(field(policy, "exitCode"), "self != 0", "0 is not a failure");
    }

    let mut columns = gang_columns(".status.state.phase", "minAvailable", ".status.minAvailable");
    columns.push(wide(column("REASON", "string", ".status.state.reason")));
    let version = json!({"subresources": {"status": {}}, "additionalPrinterColumns": columns});
    definition(job::API_VERSION, "Job", &["vcjob", "vj"], schema, version)
}

fn command() -> Value {
    definition("bus.volcano.sh/v1alpha1", "Command", &[], schema::<Command>(), json!({}))
}

fn hyper_node() -> Value {
    let mut schema = schema::<HyperNode>();
    field(&mut schema, "spec")["required"] = json!(["tier"]);
    field(&mut schema, "spec.members[]")["required"] = json!(["type"]);
    rule(
        field(&mut schema, "spec.members[].selector"),
        "(has(self.exactMatch) ? 1 : 0) + (has(self.regexMatch) ? 1 : 0) + (has(self.labelMatch) ? 1 : 0) == 1",
        "needs exactly one of exactMatch, regexMatch and labelMatch",
    );
    let version = json!({
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            column("TIER", "integer", ".spec.tier"),
            column("TIERNAME", "string", ".spec.tierName"),
            column("AGE", "date", ".metadata.creationTimestamp"),
        ],
    });
    let mut hyper_node = definition(Kind::HyperNode.api_version(), "HyperNode", &["hn"], schema, version);
    hyper_node["spec"]["scope"] = "Cluster".into();
    hyper_node
}

fn cron_job() -> Value {
    let version = json!({
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            column("SCHEDULE", "string", ".spec.schedule"),
            column("LAST SCHEDULE", "date", ".status.lastScheduleTime"),
            column("AGE", "date", ".metadata.creationTimestamp"),
        ],
    });
    definition(job::API_VERSION, "CronJob", &["cronvcjob", "cronvj"], schema::<CronJob>(), version)
}

fn job_flow() -> Value {
    let columns =
        [column("STATUS", "string", ".status.state.phase"), column("AGE", "date", ".metadata.creationTimestamp")];
    let version = json!({"subresources": {"status": {}}, "additionalPrinterColumns": columns});
    definition(job_flow::API_VERSION, "JobFlow", &["jf"], schema::<JobFlow>(), version)
}

fn job_template() -> Value {
    definition(job_flow::API_VERSION, "JobTemplate", &["jt"], schema::<JobTemplate>(), json!({}))
}

fn definition(api_version: &str, kind: &str, short_names: &[&str], mut schema: Value, mut version: Value) -> Value {
    let (group, name) = api_version.split_once('/').unwrap_or_default();
    let singular = kind.to_lowercase();
    for (field, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        schema["properties"][field] = json!({"type": kind});
    }
    version["name"] = name.into();
    version["served"] = true.into();
    version["storage"] = true.into();
    version["schema"] = json!({"openAPIV3Schema": schema});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{singular}s.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "listKind": format!("{kind}List"), "singular": singular, "plural": format!("{singular}s"), "shortNames": short_names},
            "versions": [version],
        },
    })
}

fn gang_columns(phase: &str, minimum: &str, minimum_path: &str) -> Vec<Value> {
    vec![
        column("STATUS", "string", phase),
        column(minimum, "integer", minimum_path),
        column("RUNNINGS", "integer", ".status.running"),
        column("AGE", "date", ".metadata.creationTimestamp"),
        wide(column("QUEUE", "string", ".spec.queue")),
    ]
}

fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

/// Shown only by `kubectl get -o wide`.
fn wide(mut column: Value) -> Value {
    column["priority"] = 1.into();
    column
}

fn schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(make_structural));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Fits one node of a JSON Schema to the subset that Kubernetes takes.
fn make_structural(schema: &mut Schema) {
    schema.remove("title");
    // An `Option` is an absent field, not a null one.
    if let Some(kind) =
        schema.get("type").and_then(|kinds| kinds.as_array()?.iter().find(|kind| *kind != "null").cloned())
    {
        schema.insert("type".into(), kind);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    // Rust's zero values are not defaults for the API server to write into objects.
    if schema
        .get("default")
        .is_some_and(|value| !(value.is_string() || value.is_number()) || *value == "" || *value == 0)
    {
        schema.remove("default");
    }
    if schema.get("format").is_some_and(|format| format == "uint32") {
        schema.insert("format".into(), "int32".into());
    }
    let is_typed_map = schema.get("additionalProperties").is_some_and(Value::is_object);
    if schema.get("type").is_some_and(|kind| kind == "object") && !is_typed_map {
        schema.remove("additionalProperties");
        schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
}

/// The schema at a path such as `tasks[].name`.
fn field<'a>(schema: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(schema, |parent, name| match name.strip_suffix("[]") {
        Some(list) => &mut parent["properties"][list]["items"],
        None => &mut parent["properties"][name],
    })
}

fn rule(schema: &mut Value, rule: &str, message: &str) {
    append(schema, "x-kubernetes-validations", json!({"rule": rule, "message": message}));
}

fn one_tier_field(topology: &mut Value) {
    rule(
        topology,
        "!(has(self.highestTierAllowed) && has(self.highestTierName))",
        "give highestTierAllowed or highestTierName, not both",
    );
}
