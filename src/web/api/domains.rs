use std::collections::BTreeMap;

use axum::extract::State;
use berth_engine::model::Name;
use serde::Serialize;

use super::list::Filter;
use crate::report::Amounts;
use crate::web::cluster_view::Domain;
use crate::web::dashboard::Dashboard;
use crate::web::reply::{Reply, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    hierarchy: &'a Name,
    name: &'a Name,
    tier: u32,
    tier_name: Option<&'a Name>,
    parent: Option<&'a Name>,
    nodes: &'a [Name],
    free: Amounts,
    idle_nodes: BTreeMap<&'a Name, i64>,
}

impl<'a> Row<'a> {
    fn new(domain: &'a Domain) -> Self {
        Self {
            hierarchy: &domain.hierarchy,
            name: &domain.name,
            tier: domain.tier,
            tier_name: domain.tier_name.as_ref(),
            parent: domain.parent.as_ref(),
            nodes: &domain.nodes,
            free: Amounts(domain.free.clone()),
            idle_nodes: domain.idle_nodes.iter().collect(),
        }
    }
}

pub async fn list(State(dashboard): State<Dashboard>, filter: Filter) -> Reply {
    filter.allow(&[])?;
    let reply = dashboard.answer(move |cluster_view| {
        let found = cluster_view.domains.iter().filter(|domain| filter.finds([domain.name.as_str()], None));
        json(filter.page(found, Row::new))
    });
    reply.await
}
