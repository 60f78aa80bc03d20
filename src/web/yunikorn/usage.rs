//! What each user, and each group that has a limit, is running in each queue.

use std::collections::BTreeMap;

use axum::extract::State;
use berth_engine::model::{Name, Quota};
use serde::Serialize;

use super::applications::{Application, gather};
use super::wire::Resource;
use super::{Answer, PathNames, answer};
use crate::web::cluster_view::ClusterView;
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply, json};

/// Queues below this depth count in their ancestor there, since a serialiser recurses.
const DEEPEST: usize = 64;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct QueueUsage {
    queue_path: String,
    resource_usage: Resource,
    running_applications: Vec<Name>,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    max_resources: Resource,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_applications: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<QueueUsage>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct User {
    user_name: Name,
    /// By application, the group that it counts toward.
    groups: BTreeMap<Name, Name>,
    queues: QueueUsage,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    group_name: Name,
    applications: Vec<Name>,
    queues: QueueUsage,
}

impl QueueUsage {
    /// Adds an application to this root and to each queue down to its own. `kind` is `user` or `group`.
    fn add(&mut self, application: &Application<'_>, kind: &str) {
        let used = Resource::sum(application.pods.iter().filter(|pod| pod.node.is_some()));
        let leaf = application.queue();
        let ends = leaf.match_indices('.').map(|(end, _)| end).chain([leaf.len()]);
        let mut queue = self;
        for (depth, path) in ends.take(DEEPEST).map(|end| &leaf[..end]).enumerate() {
            if depth > 0 {
                let position = queue.children.partition_point(|child| child.queue_path.as_str() < path);
                if queue.children.get(position).is_none_or(|child| child.queue_path != path) {
                    queue.children.insert(position, Self::default());
                }
                queue = &mut queue.children[position];
            }
            queue.queue_path = path.into();
            queue.resource_usage.0.add(&used.0, 1);
            queue.running_applications.push(application.id.clone());
            if let Some((_, quota)) = quotas(application, kind).find(|(_, quota)| quota.queue == path) {
                (queue.max_resources, queue.max_applications) = (Resource::of(&quota.limit), quota.max_applications);
            }
        }
    }
}

/// Each with the name of its user or group.
fn quotas<'a>(application: &Application<'a>, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Quota)> + use<'a> {
    let all = application.record.into_iter().flat_map(|record| &record.quotas);
    all.filter_map(move |quota| Some((quota.holder.strip_prefix(kind)?.trim_start(), quota)))
}

fn running(cluster_view: &ClusterView) -> impl Iterator<Item = Application<'_>> {
    gather(cluster_view).filter(|application| application.pods.iter().any(|pod| pod.node.is_some()))
}

fn one_or_all(mut all: BTreeMap<Name, impl Serialize>, name: Option<String>, missing: &str) -> Reply {
    match name {
        Some(name) => json(all.remove(name.as_str()).ok_or_else(|| ApiError::not_found(missing))?),
        None => json(Vec::from_iter(all.into_values())),
    }
}

pub async fn users(State(dashboard): State<Dashboard>, names: PathNames) -> Answer {
    let reply = answer(&dashboard, move |cluster_view| {
        let mut users = BTreeMap::<Name, User>::new();
        for application in running(cluster_view) {
            let Some(name) = application.record.map(|record| &record.user) else { continue };
            let user = users.entry(name.clone()).or_insert_with(|| User { user_name: name.clone(), ..User::default() });
            if let Some((group, _)) = quotas(&application, "group").next() {
                user.groups.insert(application.id.clone(), group.into());
            }
            user.queues.add(&application, "user");
        }
        one_or_all(users, names.holder, "User not found")
    });
    reply.await
}

pub async fn groups(State(dashboard): State<Dashboard>, names: PathNames) -> Answer {
    let reply = answer(&dashboard, move |cluster_view| {
        let mut groups = BTreeMap::<Name, Group>::new();
        for application in running(cluster_view) {
            let Some((name, _)) = quotas(&application, "group").next() else { continue };
            let group =
                groups.entry(name.into()).or_insert_with(|| Group { group_name: name.into(), ..Group::default() });
            group.applications.push(application.id.clone());
            group.queues.add(&application, "group");
        }
        one_or_all(groups, names.holder, "Group not found")
    });
    reply.await
}
