//! The annotations `task-groups` and `schedulingPolicyParameters`.

use std::collections::BTreeMap;
use std::time::Duration;

use berth_engine::model::{Name, PODS, Resources};
use serde_json::{Map, Value};

use crate::Diagnostic;
use crate::job::MAX_PODS;
use crate::json::from_value;
use crate::names::TASK_GROUPS;
use crate::quantity::amounts;

/// YuniKorn's.
const DEFAULT_TIMEOUT_SECONDS: u64 = 900;

#[derive(Clone, Debug, PartialEq)]
pub struct TaskGroups(Vec<TaskGroup>);

#[derive(Clone, Debug, PartialEq)]
pub struct TaskGroup {
    pub name: Name,
    pub min_member: u32,
    /// For each member.
    pub min_resource: Resources,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
    /// The fields of a pod's spec that say where it may run.
    pub(super) constraints: Map<String, Value>,
}

impl TaskGroups {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Self::read(text).map_err(|problem| problem.within(TASK_GROUPS))
    }

    pub fn iter(&self) -> impl Iterator<Item = &TaskGroup> {
        self.0.iter()
    }

    /// How many placeholders they need in all.
    pub fn members(&self) -> u32 {
        self.iter().map(|group| group.min_member).fold(0, u32::saturating_add)
    }

    fn read(text: &str) -> Result<Self, Diagnostic> {
        let entries: Vec<Map<String, Value>> = serde_json::from_str(text)
            .map_err(|error| Diagnostic::new(format!("expected a JSON list of groups: {error}")))?;
        let mut groups = Self(Vec::new());
        for (at, entry) in entries.iter().enumerate() {
            let group = TaskGroup::read(entry).map_err(|problem| problem.within(&format!("[{at}]")))?;
            if groups.iter().any(|other| other.name == group.name) {
                return Err(Diagnostic::in_field(
                    format!("[{at}].name"),
                    format!("two groups are named {}", group.name),
                ));
            }
            groups.0.push(group);
        }
        match u64::from(groups.members()) {
            1..=MAX_PODS => Ok(groups),
            members => Err(Diagnostic::new(format!("the groups have {members} members; expected 1 to {MAX_PODS}"))),
        }
    }
}

impl TaskGroup {
    fn read(entry: &Map<String, Value>) -> Result<Self, Diagnostic> {
        // Go, and so YuniKorn, matches keys whatever their case.
        let field = |key: &str| {
            entry.iter().find(|(given, value)| given.eq_ignore_ascii_case(key) && !value.is_null()).map(|it| it.1)
        };
        let required = |key: &str| field(key).ok_or_else(|| Diagnostic::in_field(key, "is missing"));
        let strings =
            |key: &str| field(key).map_or(Ok(BTreeMap::new()), from_value).map_err(|problem| problem.within(key));

        let name = required("name")?.as_str().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Diagnostic::in_field("name", "expected some text"))?;
        let min_member =
            required("minMember")?.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0);
        let min_member =
            min_member.ok_or_else(|| Diagnostic::in_field("minMember", "expected a whole number above 0"))?;
        let min_resource = amounts(required("minResource")?).map_err(|problem| problem.within("minResource"))?;
        for (resource, amount) in min_resource.iter() {
            let fault = match resource.as_str() {
                PODS => "is implied by minMember",
                "vcore" => "is called cpu here",
                _ if amount == i64::MAX || amount.checked_mul(min_member.into()).is_none() => "is too large",
                _ => continue,
            };
            return Err(Diagnostic::in_field(format!("minResource.{resource}"), fault));
        }

        strings("nodeSelector")?;
        let mut constraints = Map::new();
        for (key, is_list) in
            [("nodeSelector", false), ("affinity", false), ("tolerations", true), ("topologySpreadConstraints", true)]
        {
            match field(key) {
                Some(value) if is_list && !value.is_array() => {
                    return Err(Diagnostic::in_field(key, "expected a list"));
                }
                Some(value) if !is_list && !value.is_object() => {
                    return Err(Diagnostic::in_field(key, "expected a map"));
                }
                value => constraints.extend(value.map(|value| (key.into(), value.clone()))),
            }
        }
        Ok(Self {
            name: name.into(),
            min_member,
            min_resource,
            labels: strings("labels")?,
            annotations: strings("annotations")?,
            constraints,
        })
    }
}

/// How long the placeholders may wait, and what happens then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub timeout: Duration,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The pods are scheduled one by one.
    Soft,
    /// The pods fail.
    Hard,
}

impl Terms {
    /// As in YuniKorn, whatever is not understood leaves the default.
    pub fn parse(text: &str) -> Self {
        let value =
            |key| text.split_whitespace().filter_map(|word| word.strip_prefix(key)?.strip_prefix('=')).next_back();
        let seconds =
            value("placeholderTimeoutInSeconds").and_then(|text| text.parse().ok()).filter(|seconds| *seconds > 0);
        Self {
            timeout: Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)),
            style: if value("gangSchedulingStyle") == Some("Hard") { Style::Hard } else { Style::Soft },
        }
    }
}
