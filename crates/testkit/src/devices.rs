//! Objects of `resource.k8s.io/v1`, for the driver `gpu.example.com` and its class of the same name.

use serde_json::{Value, json};

use crate::merged;

pub const DRIVER: &str = "gpu.example.com";
pub const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
const API_VERSION: &str = "resource.k8s.io/v1";

pub fn class() -> Value {
    let selector = json!({"cel": {"expression": format!("device.driver == '{DRIVER}'")}});
    json!({"apiVersion": API_VERSION, "kind": "DeviceClass", "metadata": {"name": DRIVER}, "spec": {"selectors": [selector]}})
}

/// A node's pool, with the devices `gpu-0`, `gpu-1` and so on.
pub fn slice(node: &str, devices: usize) -> Value {
    slice_of(node, (0..devices).map(|number| json!({"name": format!("gpu-{number}")})).collect())
}

pub fn slice_of(node: &str, devices: Value) -> Value {
    let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
    json!({
        "apiVersion": API_VERSION, "kind": "ResourceSlice", "metadata": {"name": node},
        "spec": {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices},
    })
}

/// In `default`, with one request, named `gpu`. `exactly` adds to that.
pub fn claim(name: &str, exactly: Value) -> Value {
    let request = json!({"name": "gpu", "exactly": merged(json!({"deviceClassName": DRIVER}), exactly)});
    json!({
        "apiVersion": API_VERSION, "kind": "ResourceClaim", "metadata": {"name": name, "namespace": "default"},
        "spec": {"devices": {"requests": [request]}},
    })
}

pub fn template(name: &str, count: i64) -> Value {
    let claim = claim(name, json!({"count": count}));
    json!({
        "apiVersion": API_VERSION, "kind": "ResourceClaimTemplate", "metadata": claim["metadata"],
        "spec": {"spec": claim["spec"]},
    })
}

pub fn with_claim(pod: Value, claim: &str) -> Value {
    merged(pod, json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": claim}]}}))
}

pub fn with_template(pod: Value, template: &str) -> Value {
    merged(pod, json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": template}]}}))
}

/// `POOL/DEVICE` for each that a claim has been allocated.
pub fn allocated(claim: &Value) -> Vec<String> {
    let results = claim["status"]["allocation"]["devices"]["results"].as_array().into_iter().flatten();
    results
        .map(|it| format!("{}/{}", it["pool"].as_str().unwrap_or_default(), it["device"].as_str().unwrap_or_default()))
        .collect()
}

/// This field of each of its consumers.
pub fn reserved_for(claim: &Value, field: &str) -> Vec<String> {
    let consumers = claim["status"]["reservedFor"].as_array().into_iter().flatten();
    consumers.filter_map(|consumer| Some(consumer[field].as_str()?.to_owned())).collect()
}
