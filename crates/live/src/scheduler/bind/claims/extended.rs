//! The claim that a scheduler makes for a pod's extended resources, on a node that has them only as devices.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use berth_engine::model::devices::Allocated;
use berth_engine::model::{Name, Reference};
use berth_engine::report::ClaimStep;
use berth_objects::Quantity;
use serde_json::{Value, json};

use super::document::items;
use super::writes::FINALIZER;

pub const ANNOTATION: &str = "resource.kubernetes.io/extended-resource-claim";

pub struct ExtendedClaim {
    pub object: Value,
    /// With the names of the claim's requests in place of those of the resources.
    pub step: ClaimStep,
    /// The pod's `status.extendedResourceClaimStatus`.
    pub status: Value,
}

/// One container's use of one resource.
struct Use<'a> {
    container: &'a Value,
    /// As kube-scheduler has it: `container-I-request-J`.
    request_name: String,
    /// Positions among the resource's devices. An init container has those of the containers that start after it.
    devices: Range<usize>,
    is_lasting: bool,
}

pub fn claim(step: &ClaimStep, owner: &Reference, pod: &Value) -> ExtendedClaim {
    let mut grants = step.allocation.grants.clone();
    let (mut requests, mut mappings) = (Vec::new(), Vec::new());
    let resources: BTreeSet<&Name> = step.allocation.grants.iter().map(|grant| &grant.request).collect();
    for resource in resources {
        let own: Vec<usize> = (0..grants.len()).filter(|&at| step.allocation.grants[at].request == *resource).collect();
        let uses = uses(&pod["spec"], resource);
        // A request is a run of devices that the same containers use. Nearly always it is all of one container's.
        let ends = uses.iter().flat_map(|each| [each.devices.start, each.devices.end]).chain([0, own.len()]);
        let ends: Vec<usize> = ends.filter(|&end| end <= own.len()).collect::<BTreeSet<_>>().into_iter().collect();
        for run in ends.windows(2) {
            let users = || uses.iter().filter(|each| each.devices.contains(&run[0]));
            let name = match users().min_by_key(|each| !each.is_lasting) {
                Some(main) if main.devices.start == run[0] => main.request_name.clone(),
                _ => format!("shared-request-{}", requests.len()),
            };
            let class = &step.devices[own[run[0]]].class;
            let exactly = json!({"deviceClassName": class, "allocationMode": "ExactCount", "count": run[1] - run[0]});
            requests.push(json!({"name": name, "exactly": exactly}));
            for user in users() {
                let container = &user.container["name"];
                mappings.push(json!({"containerName": container, "resourceName": resource, "requestName": name}));
            }
            for &position in &own[run[0]..run[1]] {
                grants[position].request = name.as_str().into();
            }
        }
    }
    let owner =
        json!({"apiVersion": "v1", "kind": "Pod", "name": owner.key.name(), "uid": owner.uid, "controller": true});
    let metadata = json!({
        "name": step.claim.name(),
        "annotations": {ANNOTATION: "true"},
        "finalizers": [FINALIZER],
        "ownerReferences": [owner],
    });
    let allocation = Arc::new(Allocated { grants, nodes: step.allocation.nodes.clone() });
    ExtendedClaim {
        object: json!({"metadata": metadata, "spec": {"devices": {"requests": requests}}}),
        step: ClaimStep { allocation, ..step.clone() },
        status: json!({"resourceClaimName": step.claim.name(), "requestMappings": mappings}),
    }
}

fn uses<'a>(spec: &'a Value, resource: &str) -> Vec<Use<'a>> {
    let init = items(&spec["initContainers"]).map(|container| (container, container["restartPolicy"] == "Always"));
    let containers = init.chain(items(&spec["containers"]).map(|container| (container, true)));
    let mut uses = Vec::new();
    let mut taken = 0;
    for (position, (container, is_lasting)) in containers.enumerate() {
        let Some(requests) = container["resources"]["requests"].as_object() else { continue };
        let amount = requests.get(resource).and_then(|amount| amount.as_str()?.parse::<Quantity>().ok());
        let Some(count) = amount.and_then(|it| usize::try_from(it.units()).ok()).filter(|&it| it > 0) else { continue };
        let among_its_requests = requests.keys().filter(|other| other.as_str() < resource).count();
        let request_name = format!("container-{position}-request-{among_its_requests}");
        uses.push(Use { container, request_name, devices: taken..taken + count, is_lasting });
        taken += if is_lasting { count } else { 0 };
    }
    uses
}

#[cfg(test)]
mod tests {
    use berth_engine::model::Key;
    use berth_engine::model::devices::{DeviceId, Grant};
    use berth_engine::report::GrantedDevice;

    use super::*;

    #[test]
    fn containers_that_run_together_get_different_devices_and_an_init_container_reuses_them() {
        let container = |name, count| json!({"name": name, "resources": {"requests": {"cpu": "1", "x.io/gpu": count}}});
        let spec = json!({"initContainers": [container("warm", "2")], "containers": [container("a", "1"), container("b", "2")]});
        let grant = |name: &str| Grant {
            request: "x.io/gpu".into(),
            device: DeviceId { name: name.into(), ..DeviceId::default() },
            ..Grant::default()
        };
        let step = ClaimStep {
            claim: Key::new("ns", "c"),
            allocation: Arc::new(Allocated::new(["d0", "d1", "d2"].map(grant).into(), None)),
            devices: vec![GrantedDevice::default(); 3],
            ..ClaimStep::default()
        };
        let made = claim(&step, &Reference::default(), &json!({"spec": spec}));
        let devices_of = |name: &str| -> Vec<&str> {
            let mappings = || items(&made.status["requestMappings"]).filter(|each| each["containerName"] == name);
            let grants = made.step.allocation.grants.iter();
            let own = grants.filter(|grant| mappings().any(|each| each["requestName"] == *grant.request));
            own.map(|grant| grant.device.name.as_str()).collect()
        };
        assert_eq!(["warm", "a", "b"].map(devices_of), [vec!["d0", "d1"], vec!["d0"], vec!["d1", "d2"]]);
        assert_eq!(made.step.allocation.grants[0].request, "container-1-request-1");
    }
}
