use std::collections::BTreeMap;

use axum::extract::State;
use berth_engine::model::{Name, Time};
use berth_engine::report::Reason;
use berth_objects::config::Dialect;
use foldhash::HashSet;
use serde::Serialize;

use super::Timestamp;
use crate::report::{Amounts, Text};
use crate::web::cluster_view::{self, ClusterView};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Reply, json};
use crate::web::source::Role;

/// A label with more values than this names nodes rather than groups them.
const MOST_GROUPS: usize = 200;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    version: &'static str,
    time: Timestamp,
    stale: bool,
    started: Timestamp,
    role: Role,
    leader: Option<String>,
    dialect: Text<Dialect>,
    faults: &'a [String],
    nodes: usize,
    cordoned: usize,
    not_ready: usize,
    domains: usize,
    capacity: Amounts,
    used: Amounts,
    placed_pods: usize,
    waiting_pods: usize,
    waiting_jobs: usize,
    reasons: Vec<Tally>,
    evictions: usize,
    node_labels: Vec<&'a Name>,
}

#[derive(Serialize)]
struct Tally {
    reason: Option<&'static str>,
    jobs: usize,
    pods: usize,
}

pub async fn get(State(dashboard): State<Dashboard>) -> Reply {
    let cached_view = dashboard.cached_view().await?;
    let (started, leader) = (dashboard.started(), dashboard.source().leader());
    dashboard
        .work(move || {
            json(
                cached_view
                    .summary
                    .get_or_init(|| serde_json::json!(Summary::of(&cached_view.cluster_view, started, leader))),
            )
        })
        .await?
}

impl<'a> Summary<'a> {
    fn of(cluster_view: &'a ClusterView, started: Time, leader: Option<String>) -> Self {
        let mut reasons = BTreeMap::new();
        for row in &cluster_view.waiting {
            let reason = row.reason.map(Reason::as_str);
            let tally = reasons.entry(row.reason).or_insert(Tally { reason, jobs: 0, pods: 0 });
            tally.jobs += 1;
            tally.pods += row.pods;
        }
        let placed =
            cluster_view.pods.iter().filter(|pod| pod.state == cluster_view::State::Placed && pod.group.is_some());
        Self {
            version: env!("CARGO_PKG_VERSION"),
            time: Timestamp(cluster_view.time),
            stale: cluster_view.is_stale,
            started: Timestamp(started),
            role: cluster_view.role,
            leader,
            dialect: Text(cluster_view.dialect),
            faults: &cluster_view.faults,
            nodes: cluster_view.nodes.len(),
            cordoned: cluster_view.nodes.iter().filter(|node| node.cordoned).count(),
            domains: cluster_view.domains.len(),
            not_ready: cluster_view.nodes.iter().filter(|node| !node.is_ready).count(),
            capacity: Amounts(cluster_view.capacity.clone()),
            used: Amounts(cluster_view.used()),
            placed_pods: placed.count(),
            waiting_pods: reasons.values().map(|tally| tally.pods).sum(),
            waiting_jobs: cluster_view.waiting.iter().map(|row| &row.job.key).collect::<HashSet<_>>().len(),
            reasons: reasons.into_values().collect(),
            evictions: cluster_view.evictions.len(),
            node_labels: grouping_labels(cluster_view),
        }
    }
}

/// The keys of the labels that several nodes share a value of.
fn grouping_labels(cluster_view: &ClusterView) -> Vec<&Name> {
    let mut keys: BTreeMap<&Name, (usize, HashSet<&Name>)> = BTreeMap::new();
    for (key, value) in cluster_view.nodes.iter().flat_map(|node| node.labels.iter()) {
        let (nodes, values) = keys.entry(key).or_default();
        *nodes += 1;
        if values.len() <= MOST_GROUPS {
            values.insert(value);
        }
    }
    keys.into_iter()
        .filter(|(_, (nodes, values))| values.len() < (MOST_GROUPS + 1).min(*nodes))
        .map(|(key, _)| key)
        .collect()
}
