//! A claim's `status.allocation`, as kube-scheduler writes it.

use std::collections::BTreeMap;

use berth_engine::model::devices::Grant;
use berth_engine::model::{Name, NodeSelector, Test};
use berth_engine::report::{ClaimStep, GrantedDevice};
use berth_objects::format_time;
use bytes::Bytes;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::document::{Config, Devices, Fields, items};
use crate::clock;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AllocationResult {
    devices: Results,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_selector: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allocation_timestamp: Option<String>,
}

#[derive(Serialize)]
struct Results {
    results: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    config: Vec<SourcedConfig>,
}

#[derive(Serialize)]
struct SourcedConfig {
    source: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requests: Vec<Name>,
    opaque: Option<Box<RawValue>>,
}

pub fn result(step: &ClaimStep, spec: Devices, classes: &BTreeMap<Name, Bytes>) -> Result<AllocationResult, String> {
    let mut granted: Vec<(&Grant, &GrantedDevice)> = step.allocation.grants.iter().zip(&step.devices).collect();
    let position = |grant: &Grant| spec.requests.iter().position(|request| request["name"] == parent(&grant.request));
    granted.sort_by_key(|(grant, _)| position(grant));

    let mut requests_by_class: Vec<(&Name, Vec<Name>)> = Vec::new();
    for (grant, device) in &granted {
        match requests_by_class.iter_mut().find(|(class, _)| **class == device.class) {
            Some((_, requests)) if requests.contains(&grant.request) => {}
            Some((_, requests)) => requests.push(grant.request.clone()),
            None => requests_by_class.push((&device.class, vec![grant.request.clone()])),
        }
    }
    let mut config = Vec::new();
    for (class, requests) in requests_by_class {
        let json = classes.get(class).ok_or_else(|| format!("device class {class} does not exist"))?;
        for Config { opaque, .. } in Fields::of(json)?.spec.config {
            config.push(SourcedConfig { source: "FromClass", requests: requests.clone(), opaque });
        }
    }
    let has_lost = |name: &Name| name.contains('/') && granted.iter().all(|(grant, _)| grant.request != *name);
    for Config { requests, opaque } in spec.config {
        if requests.is_empty() || !requests.iter().all(has_lost) {
            config.push(SourcedConfig { source: "FromClaim", requests, opaque });
        }
    }

    let must_wait = step.devices.iter().any(|device| !device.binding_conditions.is_empty());
    let results = granted.iter().map(|(grant, device)| device_result(grant, device, &spec.requests)).collect();
    Ok(AllocationResult {
        devices: Results { results, config },
        node_selector: step.allocation.nodes.as_ref().map(node_selector),
        allocation_timestamp: must_wait.then(|| format_time(clock::now())),
    })
}

fn parent(request: &str) -> &str {
    request.split_once('/').map_or(request, |(parent, _)| parent)
}

fn device_result(grant: &Grant, device: &GrantedDevice, requests: &[Value]) -> Value {
    let id = &grant.device;
    let mut result =
        json!({"request": grant.request, "driver": id.pool.driver, "pool": id.pool.name, "device": id.name});
    if grant.admin_access {
        result["adminAccess"] = true.into();
    }
    if let Some(tolerations) = tolerations(&grant.request, requests) {
        result["tolerations"] = tolerations.clone();
    }
    if !device.binding_conditions.is_empty() {
        result["bindingConditions"] = json!(device.binding_conditions);
        result["bindingFailureConditions"] = json!(device.binding_failure_conditions);
    }
    if let Some(consumed) = &grant.consumed {
        result["shareID"] = random_uuid().into();
        result["consumedCapacity"] = consumed.iter().map(|(name, amount)| (name.as_str(), quantity(*amount))).collect();
    }
    result
}

fn tolerations<'a>(name: &str, requests: &'a [Value]) -> Option<&'a Value> {
    let request = requests.iter().find(|request| request["name"] == parent(name))?;
    let fields = match name.split_once('/') {
        Some((_, subrequest)) => items(&request["firstAvailable"]).find(|each| each["name"] == subrequest)?,
        // `v1beta1` has no `exactly`.
        None => request.get("exactly").unwrap_or(request),
    };
    fields.get("tolerations")
}

fn quantity(millis: i128) -> String {
    if millis % 1000 == 0 { (millis / 1000).to_string() } else { format!("{millis}m") }
}

fn random_uuid() -> String {
    let [a, b, c, d, e] = [32, 16, 12, 14, 48].map(|bits| fastrand::u64(..1 << bits));
    format!("{a:08x}-{b:04x}-4{c:03x}-{:04x}-{e:012x}", 0x8000 | d)
}

fn node_selector(nodes: &NodeSelector) -> Value {
    let terms = nodes.0.iter().map(|term| {
        let lists: [(&str, Vec<Value>); 2] = [
            ("matchExpressions", term.labels.0.iter().map(|it| requirement(&it.key, &it.test)).collect()),
            ("matchFields", term.name.iter().map(|test| requirement("metadata.name", test)).collect()),
        ];
        lists.into_iter().filter(|(_, list)| !list.is_empty()).collect::<Value>()
    });
    json!({"nodeSelectorTerms": terms.collect::<Value>()})
}

fn requirement(key: &str, test: &Test) -> Value {
    let (operator, values) = match test {
        Test::In(values) => ("In", json!(values)),
        Test::NotIn(values) => ("NotIn", json!(values)),
        Test::Exists => ("Exists", json!([])),
        Test::DoesNotExist => ("DoesNotExist", json!([])),
        Test::Gt(bound) => ("Gt", json!([bound.to_string()])),
        Test::Lt(bound) => ("Lt", json!([bound.to_string()])),
    };
    json!({"key": key, "operator": operator, "values": values})
}
