use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use berth_objects::config::{Config, Dialect};
use serde_json::{Value, json};

use super::wire::{Resource, nanoseconds, resource_name};
use super::{Answer, CLUSTER, PARTITION, answer, applications};
use crate::web::dashboard::Dashboard;
use crate::web::reply::{self, ApiError};

pub async fn clusters(State(dashboard): State<Dashboard>) -> Answer {
    Ok(reply::json(json!([{
        "startTime": nanoseconds(dashboard.started()),
        "rmBuildInformation": [{"rmId": CLUSTER, "buildVersion": concat!("berth ", env!("CARGO_PKG_VERSION"))}],
        "partition": PARTITION,
        "clusterName": "kubernetes",
    }]))?)
}

pub async fn partitions(State(dashboard): State<Dashboard>) -> Answer {
    let started = nanoseconds(dashboard.started());
    let reply = answer(&dashboard, move |cluster_view| {
        let mut states = BTreeMap::from([("total", 0)]);
        for application in applications::gather(cluster_view).filter(|application| application.rejection().is_none()) {
            for state in [application.state(), "total"] {
                *states.entry(state).or_default() += 1;
            }
        }
        let sorting = cluster_view.policy.scores.node_sort.as_ref().map(|sort| {
            let weights: BTreeMap<_, _> =
                sort.weights.iter().map(|(name, weight)| (resource_name(name), weight)).collect();
            json!({"type": if sort.pack { "binpacking" } else { "fair" }, "resourceWeights": weights})
        });
        let (used, eviction) = (cluster_view.used(), cluster_view.policy.eviction);
        reply::json(json!([{
            "clusterId": CLUSTER,
            "name": PARTITION,
            "state": "Active",
            "lastStateTransitionTime": started,
            "capacity": {
                "capacity": Resource::of(&cluster_view.capacity),
                "usedCapacity": Resource::of(&used),
                "utilization": Resource::percent(&used, &cluster_view.capacity),
            },
            "nodeSortingPolicy": sorting.unwrap_or_else(|| json!({})),
            "preemptionEnabled": eviction.reclaim.is_some() || eviction.priority,
            "quotaPreemptionEnabled": eviction.quota,
            "totalNodes": cluster_view.nodes.len(),
            "totalContainers": cluster_view.pods.iter().filter(|pod| pod.node.is_some() && pod.group.is_some()).count(),
            "applications": states,
        }]))
    });
    reply.await
}

/// As with YuniKorn, the status is 200 whatever the verdict.
pub async fn health(State(dashboard): State<Dashboard>) -> Answer {
    let check = |name: &str, description: &str, fault: Option<String>| {
        json!({
            "Name": name,
            "Succeeded": fault.is_none(),
            "Description": description,
            "DiagnosisMessage": fault.unwrap_or_default(),
        })
    };
    let cached_view = dashboard.cached_view().await;
    let stopped = cached_view.as_ref().err().map(|fault| fault.message.clone());
    let mut checks: Vec<Value> = vec![check("Scheduler", "The scheduler has read the cluster, and answers", stopped)];
    if let Ok(cached_view) = cached_view {
        let faults = Some(cached_view.cluster_view.faults.join("; ")).filter(|faults| !faults.is_empty());
        checks.push(check("Configuration", "The latest configuration is in force", faults));
    }
    let healthy = checks.iter().all(|check| check["Succeeded"] == true);
    Ok(reply::json(json!({"Healthy": healthy, "HealthChecks": checks}))?)
}

pub async fn validate(State(dashboard): State<Dashboard>, body: Result<Bytes, BytesRejection>) -> Answer {
    let body = body.map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))?;
    let fault = dashboard.work(move || match str::from_utf8(&body) {
        Ok(text) => Config::parse(Dialect::YuniKorn, "queues.yaml", text).err().map(|note| note.to_string()),
        Err(error) => Some(format!("queues.yaml: {error}")),
    });
    let fault = fault.await?;
    Ok(reply::json(json!({"allowed": fault.is_none(), "reason": fault.unwrap_or_default()}))?)
}
