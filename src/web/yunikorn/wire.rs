//! YuniKorn's spelling of amounts, times and pods.

use berth_engine::model::{CPU, Name, Resources, Time};
use serde::{Serialize, Serializer};

use crate::web::cluster_view::Pod;

/// Whole numbers, with `vcore` in millicores.
#[derive(Default)]
pub struct Resource(pub Resources);

impl Resource {
    pub fn of(resources: &Resources) -> Self {
        Self(resources.clone())
    }

    pub fn sum<'a>(pods: impl Iterator<Item = &'a &'a Pod>) -> Self {
        let mut sum = Resources::default();
        pods.for_each(|pod| sum.add(&pod.demand(), 1));
        Self(sum)
    }

    /// Whole percentages, of the resources that `whole` has.
    pub fn percent(part: &Resources, whole: &Resources) -> Self {
        let each = whole.iter().filter(|&(_, whole)| whole > 0).map(|(name, whole)| {
            let percent = i128::from(part.get(name).unwrap_or(0)) * 100 / i128::from(whole);
            (name, i64::try_from(percent).unwrap_or(i64::MAX))
        });
        Self(each.collect())
    }

    /// What is left of each resource that `whole` has.
    pub fn left(whole: &Resources, used: &Resources) -> Self {
        Self(whole.iter().map(|(name, whole)| (name, whole.saturating_sub(used.get(name).unwrap_or(0)))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, amount)| (resource_name(name), amount)))
    }
}

pub fn resource_name(name: &str) -> &str {
    if name == CPU { "vcore" } else { name }
}

pub fn nanoseconds(time: Time) -> i64 {
    time.0.saturating_mul(1_000_000)
}

/// Outside YuniKorn's configuration, a job stands for an application.
pub fn application_id(pod: &Pod) -> Option<Name> {
    pod.application.clone().or_else(|| Some(pod.job()?.to_string().into()))
}

/// A pod: an allocation if it has a node, and a request if not.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Allocation<'a> {
    allocation_key: &'a str,
    allocation_tags: Tags<'a>,
    resource: Resource,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_id: Option<&'a Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    application_id: Option<Name>,
    request_time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    allocation_time: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    placeholder: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    task_group_name: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    originator: bool,
}

#[derive(Serialize)]
struct Tags<'a> {
    #[serde(rename = "kubernetes.io/meta/namespace")]
    namespace: &'a str,
    #[serde(rename = "kubernetes.io/meta/podName")]
    name: &'a str,
}

impl<'a> Allocation<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        let (spec, member) = (&pod.spec, pod.spec.member.as_ref());
        Self {
            // A pod in a file has no UID.
            allocation_key: if spec.uid.is_empty() { spec.key.as_str() } else { &spec.uid },
            allocation_tags: Tags { namespace: spec.key.namespace(), name: spec.key.name() },
            resource: Resource(pod.demand()),
            priority: member.map(|member| member.priority.to_string()),
            node_id: pod.node.as_ref(),
            application_id: application_id(pod),
            request_time: nanoseconds(spec.created),
            allocation_time: spec.bound_at.map(nanoseconds),
            placeholder: pod.is_placeholder(),
            task_group_name: member.map_or("", |member| &member.role),
            originator: member.is_some_and(|member| member.originator),
        }
    }

    pub fn all(pods: &[&'a Pod]) -> Vec<Self> {
        pods.iter().map(|pod| Self::new(pod)).collect()
    }
}
