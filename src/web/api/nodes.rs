use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use berth_engine::model::{GroupKey, Name, Taint};
use serde::Serialize;

use super::LabelMap;
use super::list::Filter;
use crate::report::{Amounts, Text};
use crate::web::cluster_view::Node;
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Fault, Reply, json};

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
    let (Path(name), moment) = (path?, dashboard.moment().await?);
    let node = moment.cluster_view.node(&name).ok_or_else(|| Fault::not_found(format!("there is no node {name}")))?;
    json(Row::new(node, None))
}
