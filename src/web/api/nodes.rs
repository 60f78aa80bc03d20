use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use berth_engine::model::{GroupKey, Name, Taint};
use foldhash::HashMap;
use serde::Serialize;

use super::LabelMap;
use super::list::Filter;
use crate::report::{Amounts, Text};
use crate::web::cluster_view::{Node, Pod};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{ApiError, Reply, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    name: &'a Name,
    labels: LabelMap<'a>,
    taints: Vec<Text<&'a Taint>>,
    cordoned: bool,
    ready: bool,
    allocatable: Amounts,
    used: Amounts,
    held_for: Option<Text<&'a GroupKey>>,
    /// Only where one node is asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    devices: Vec<Device<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Device<'a> {
    name: String,
    /// It may be, by a claim that no pod of this node uses.
    in_use: bool,
    pods: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    card: Option<Card<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Card<'a> {
    model: &'a Name,
    healthy: bool,
    memory: i64,
    memory_used: i64,
    cores_used: i64,
}

fn devices<'a>(node: &'a Node, pods: &'a [Pod]) -> Vec<Device<'a>> {
    let mut holders: HashMap<String, Vec<&str>> = HashMap::default();
    for pod in pods.iter().filter(|pod| !pod.devices.is_empty() && pod.node.as_ref() == Some(&node.name)) {
        for device in &pod.devices {
            let holders = holders.entry(device.name()).or_default();
            holders.push(pod.spec.key.as_str());
            holders.dedup();
        }
    }
    let claimable = node.devices.iter().map(|device| (device.id.to_string(), device.grants > 0, None));
    let cards = node.cards.iter().map(|(card, load)| {
        let (model, healthy, memory) = (&card.model, card.slots > 0, card.memory);
        let row = Card { model, healthy, memory, memory_used: load.memory, cores_used: load.cores };
        (card.id.to_string(), load.shares > 0, Some(row))
    });
    let row = |(name, in_use, card)| Device { pods: holders.remove(&name).unwrap_or_default(), name, in_use, card };
    claimable.chain(cards).map(row).collect()
}

impl<'a> Row<'a> {
    fn new(node: &'a Node, only_label: Option<&'a str>) -> Self {
        Self {
            name: &node.name,
            labels: LabelMap(&node.labels, only_label),
            taints: node.taints.iter().map(Text).collect(),
            cordoned: node.cordoned,
            ready: node.is_ready,
            allocatable: Amounts(node.allocatable.clone()),
            used: Amounts(node.used.clone()),
            held_for: node.reserved_for.as_ref().map(Text),
            devices: Vec::new(),
        }
    }
}

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&["label"])?;
    let reply = dashboard.answer(move |cluster_view| {
        let found = cluster_view.nodes.iter().filter(|node| filter.finds([node.name.as_str()], Some(&node.labels)));
        json(filter.page(found, |node| Row::new(node, filter.label.as_deref())))
    });
    reply.await
}

pub async fn get(State(dashboard): State<Dashboard>, path: Result<Path<String>, PathRejection>) -> Reply {
    let (Path(name), cached_view) = (path?, dashboard.cached_view().await?);
    let node =
        cached_view.cluster_view.node(&name).ok_or_else(|| ApiError::not_found(format!("there is no node {name}")))?;
    json(Row { devices: devices(node, &cached_view.cluster_view.pods), ..Row::new(node, None) })
}
