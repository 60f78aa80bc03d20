use std::collections::BTreeMap;

use axum::extract::State;
use berth_engine::model::Name;
use foldhash::HashMap;
use serde::Serialize;
use serde_json::json;

use super::wire::{Allocation, Resource, resource_name};
use super::{Answer, CLUSTER, PARTITION, PathNames, answer};
use crate::web::cluster_view::{ClusterView, Node, Pod};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{self, ApiError};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "nodeID")]
    id: &'a Name,
    host_name: &'a Name,
    attributes: BTreeMap<&'a Name, &'a Name>,
    capacity: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    allocated: Resource,
    #[serde(skip_serializing_if = "Resource::is_empty")]
    occupied: Resource,
    available: Resource,
    utilized: Resource,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allocations: Vec<Allocation<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    foreign_allocations: Vec<Allocation<'a>>,
    schedulable: bool,
    is_reserved: bool,
}

fn rows<'a>(cluster_view: &'a ClusterView, nodes: &'a [Node]) -> impl Iterator<Item = Row<'a>> {
    let mut residents: HashMap<&Name, Vec<&Pod>> = HashMap::default();
    for (node, pod) in cluster_view.pods.iter().filter_map(|pod| Some((pod.node.as_ref()?, pod))) {
        residents.entry(node).or_default().push(pod);
    }
    nodes.iter().map(move |node| {
        let pods = residents.remove(&node.name).unwrap_or_default();
        let (own, foreign): (Vec<&Pod>, Vec<&Pod>) = pods.into_iter().partition(|pod| pod.group.is_some());
        let allocated = Resource::sum(own.iter());
        Row {
            id: &node.name,
            host_name: &node.name,
            attributes: node.labels.iter().collect(),
            capacity: Resource::of(&node.allocatable),
            utilized: Resource::percent(&allocated.0, &node.allocatable),
            allocated,
            occupied: Resource::sum(foreign.iter()),
            available: Resource::left(&node.allocatable, &node.used),
            allocations: Allocation::all(&own),
            foreign_allocations: Allocation::all(&foreign),
            schedulable: !node.cordoned,
            is_reserved: node.reserved_for.is_some(),
        }
    })
}

pub async fn list(State(dashboard): State<Dashboard>, _: PathNames) -> Answer {
    answer(&dashboard, |cluster_view| reply::json(rows(cluster_view, &cluster_view.nodes).collect::<Vec<_>>())).await
}

pub async fn one(State(dashboard): State<Dashboard>, names: PathNames) -> Answer {
    let reply = answer(&dashboard, move |cluster_view| {
        let node =
            cluster_view.node(&names.node.unwrap_or_default()).ok_or_else(|| ApiError::not_found("Node not found"))?;
        reply::json(rows(cluster_view, std::slice::from_ref(node)).next())
    });
    reply.await
}

/// For each resource, the nodes by the tenth of it that is in use.
pub async fn utilizations(State(dashboard): State<Dashboard>) -> Answer {
    let reply = answer(&dashboard, |cluster_view| {
        let mut resources: BTreeMap<Name, [Vec<&Name>; 10]> = BTreeMap::new();
        for node in &cluster_view.nodes {
            for (resource, percent) in Resource::percent(&node.used, &node.allocatable).0.iter() {
                let tenth = (percent.clamp(1, 100) as usize - 1) / 10;
                resources.entry(resource.clone()).or_default()[tenth].push(&node.name);
            }
        }
        let bucket = |(tenth, nodes): (usize, &Vec<&Name>)| {
            let name = format!("{}-{}%", tenth * 10, tenth * 10 + 10);
            json!({"bucketName": name, "numOfNodes": nodes.len(), "nodeNames": nodes})
        };
        let utilizations = resources.iter().map(|(resource, tenths)| {
            let buckets: Vec<_> = tenths.iter().enumerate().map(bucket).collect();
            json!({"type": resource_name(resource), "utilization": buckets})
        });
        let utilizations: Vec<_> = utilizations.collect();
        reply::json(json!([{"clusterId": CLUSTER, "partition": PARTITION, "utilizations": utilizations}]))
    });
    reply.await
}
