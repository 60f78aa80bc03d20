//! ResourceClaims, their templates, and a pod's list of them.

use std::sync::Arc;

use berth_engine::model::devices::{
    Allocated, Ask, ClaimSpec, Constraint, Count, DeviceId, Grant, MAX_DEVICES_PER_CLAIM, PodClaim, PoolId, Request,
    ResourceClaim, Toleration,
};
use berth_engine::model::{Key, Name, Reference};
use smol_str::format_smolstr;

use super::{at_most, fault, non_empty, note_unknown_fields, selectors};
use crate::decode::{controller, selector};
use crate::json::Field;
use crate::{Kind, wire};

const MAX_REQUESTS: usize = 32;
const MAX_SUBREQUESTS: usize = 8;
const MAX_CONSTRAINTS: usize = 32;
const MAX_TOLERATIONS: usize = 16;

pub fn claim(doc: &wire::ResourceClaim, namespace: &str, root: &Field<'_>) -> ResourceClaim {
    let spec = claim_spec(&doc.spec.devices, &root.key("spec.devices"));
    let allocation = doc.status.allocation.as_ref().map(|it| Arc::new(allocated(it, &root.key("status.allocation"))));
    let consumer = |it: &wire::Consumer| {
        let is_pod = it.api_group.is_empty() && it.resource == "pods";
        Reference { key: Key::new(if is_pod { namespace } else { "" }, &it.name), uid: it.uid.clone() }
    };
    let owner = controller(&doc.metadata).filter(|owner| owner.kind == Some(Kind::Pod));
    note_unknown_fields(root);
    ResourceClaim {
        uid: doc.metadata.uid.clone(),
        owner: owner.map(|owner| Reference { key: Key::new(namespace, &owner.name), uid: owner.uid }),
        spec,
        allocation,
        reserved_for: doc.status.reserved_for.iter().map(consumer).collect(),
        is_being_deleted: doc.metadata.deletion_timestamp.is_some(),
        unsupported: fault(root),
    }
}

/// The claim that would be made from it, but for its owner.
pub fn template(spec: &wire::ResourceClaimTemplateSpec, root: &Field<'_>) -> ResourceClaim {
    let spec = claim_spec(&spec.spec.devices, &root.key("spec.spec.devices"));
    note_unknown_fields(root);
    ResourceClaim { spec, unsupported: fault(root), ..ResourceClaim::default() }
}

pub fn of_pod(doc: &wire::Pod, namespace: &str, at: &Field<'_>) -> Vec<PodClaim> {
    at.each("resourceClaims", &doc.spec.resource_claims, |entry, at| {
        at.key("name").require(&entry.name);
        match (non_empty(&entry.resource_claim_name), non_empty(&entry.resource_claim_template_name)) {
            (Some(name), None) => Some(PodClaim::Named(Key::new(namespace, &name))),
            (None, Some(template)) => {
                match doc.status.resource_claim_statuses.iter().find(|it| it.name == entry.name) {
                    Some(made) => {
                        non_empty(&made.resource_claim_name).map(|it| PodClaim::Generated(Key::new(namespace, &it)))
                    }
                    None => Some(PodClaim::Awaited { entry: entry.name.clone(), template }),
                }
            }
            _ => {
                at.invalid("expected either resourceClaimName or resourceClaimTemplateName");
                None
            }
        }
    })
}

fn claim_spec(devices: &wire::DeviceClaim, at: &Field<'_>) -> Arc<ClaimSpec> {
    let listed = at_most(MAX_REQUESTS, &devices.requests, &at.key("requests"));
    let requests = at.each("requests", listed, |each, at| {
        if listed.iter().filter(|other| other.name == each.name).count() > 1 {
            at.key("name").invalid("is that of another request too");
        }
        Some(request(each, at))
    });
    let is_a_request = |name: &Name| {
        let mut asks = requests.iter().flat_map(|request| &request.alternatives);
        listed.iter().any(|request| request.name == *name) || asks.any(|ask| ask.name == *name)
    };
    let constraints = at_most(MAX_CONSTRAINTS, &devices.constraints, &at.key("constraints"));
    let constraints = at.each("constraints", constraints, |each, at| {
        let covered = at_most(MAX_REQUESTS, &each.requests, &at.key("requests"));
        if let Some(name) = covered.iter().find(|name| !is_a_request(name)) {
            at.key("requests").invalid(format!("the claim has no request {name}"));
        }
        constraint(each, at)
    });
    Arc::new(ClaimSpec { requests, constraints })
}

fn request(request: &wire::DeviceRequest, at: &Field<'_>) -> Request {
    at.key("name").require(&request.name);
    let is_inline = !request.device_class_name.is_empty();
    let alternatives = match (&request.exactly, request.first_available.as_slice(), is_inline) {
        (Some(exactly), [], false) => {
            if *request
                != (wire::DeviceRequest {
                    name: request.name.clone(),
                    exactly: Some(exactly.clone()),
                    ..Default::default()
                })
            {
                at.invalid("has fields beside exactly that belong in it");
            }
            vec![ask(request.name.clone(), exactly, &at.key("exactly"))]
        }
        (None, [], true) => vec![ask(request.name.clone(), request, at)],
        (None, listed @ [_, ..], false) => {
            at.each("firstAvailable", at_most(MAX_SUBREQUESTS, listed, &at.key("firstAvailable")), |each, at| {
                at.key("name").require(&each.name);
                Some(ask(format_smolstr!("{}/{}", request.name, each.name), each, at))
            })
        }
        _ => {
            at.invalid("expected either exactly or firstAvailable");
            Vec::new()
        }
    };
    Request { alternatives }
}

fn ask(name: Name, fields: &wire::DeviceRequest, at: &Field<'_>) -> Ask {
    at.key("deviceClassName").require(&fields.device_class_name);
    let modes = [("", false), ("ExactCount", false), ("All", true)];
    let wants_all = at.key("allocationMode").choice(&fields.allocation_mode, &modes).unwrap_or(false);
    let count = at.key("count").bounded(fields.count, 0, if wants_all { 0 } else { i32::MAX.into() }).unwrap_or(1);
    if count > MAX_DEVICES_PER_CLAIM as i64 {
        at.key("count").doubt(format!("can never be met, since a claim holds at most {MAX_DEVICES_PER_CLAIM} devices"));
    }
    let tolerations = at_most(MAX_TOLERATIONS, &fields.tolerations, &at.key("tolerations"));
    Ask {
        name,
        class: fields.device_class_name.clone(),
        selectors: selectors(&fields.selectors, at),
        count: if wants_all { Count::All } else { Count::Exactly(count.max(1) as u32) },
        admin_access: fields.admin_access,
        tolerations: at.each("tolerations", tolerations, toleration),
        capacities: amounts(&fields.capacity.requests),
    }
}

fn toleration(toleration: &wire::DeviceToleration, at: &Field<'_>) -> Option<Toleration> {
    let operators = [("", true), ("Equal", true), ("Exists", false)];
    let compares = at.key("operator").choice(&toleration.operator, &operators)?;
    Some(Toleration {
        key: toleration.key.clone(),
        value: compares.then(|| toleration.value.clone()),
        effect: toleration.effect.clone(),
    })
}

fn constraint(constraint: &wire::DeviceConstraint, at: &Field<'_>) -> Option<Constraint> {
    let (field, attribute) = match (non_empty(&constraint.match_attribute), non_empty(&constraint.distinct_attribute)) {
        (Some(attribute), None) => ("matchAttribute", attribute),
        (None, Some(attribute)) => ("distinctAttribute", attribute),
        (None, None) => {
            at.unknown("Berth knows only matchAttribute and distinctAttribute");
            return None;
        }
        (Some(_), Some(_)) => {
            at.invalid("expected either matchAttribute or distinctAttribute");
            return None;
        }
    };
    if !attribute.contains('/') {
        at.key(field).invalid("expected a name with its domain, such as gpu.nvidia.com/productName");
    }
    Some(Constraint { requests: constraint.requests.clone(), attribute, is_distinct: field == "distinctAttribute" })
}

fn allocated(allocation: &wire::AllocationResult, at: &Field<'_>) -> Allocated {
    let grant = |it: &wire::AllocatedDevice| Grant {
        request: it.request.clone(),
        device: DeviceId { pool: PoolId { driver: it.driver.clone(), name: it.pool.clone() }, name: it.device.clone() },
        admin_access: it.admin_access,
        consumed: (!it.share_id.is_empty()).then(|| amounts(&it.consumed_capacity)),
    };
    let nodes = allocation.node_selector.as_ref().map(|nodes| selector::nodes(nodes, &at.key("nodeSelector")));
    Allocated::new(allocation.devices.results.iter().map(grant).collect(), nodes)
}

fn amounts(quantities: &wire::Quantities) -> Vec<(Name, i128)> {
    quantities.iter().map(|(name, quantity)| (name.clone(), quantity.exact().max(0))).collect()
}
