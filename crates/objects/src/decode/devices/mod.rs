//! Device claims, what drivers publish, and the annotations of Volcano's vGPU agent.

pub(super) mod cards;
pub(super) mod claim;
pub(super) mod slice;

use berth_engine::model::devices::{self, DeviceClass, TaintRule};
use berth_engine::model::{Name, Time};

use super::non_empty;
use crate::json::Field;
use crate::wire;

const MAX_SELECTORS: usize = 32;
pub(super) const UNKNOWN_FIELD: &str = "Berth does not know this field";

pub(super) fn class(spec: &wire::DeviceClassSpec, created: Time, root: &Field<'_>) -> DeviceClass {
    let selectors = selectors(&spec.selectors, &root.key("spec"));
    note_unknown_fields(root);
    DeviceClass {
        selectors,
        extended_resource: non_empty(&spec.extended_resource_name),
        created,
        unsupported: fault(root),
    }
}

/// `None` for a rule that selects nothing. A part of its selector that Berth lacks is left out, so it taints more.
pub(super) fn taint_rule(spec: &wire::DeviceTaintRuleSpec, root: &Field<'_>) -> Option<TaintRule> {
    note_unknown_fields(root);
    let wire::DeviceTaintSelector { driver, pool, device } = spec.device_selector.clone()?;
    Some(TaintRule { driver, pool, device, taint: taint(&spec.taint, &root.key("spec.taint")) })
}

fn taint(taint: &wire::DeviceTaint, at: &Field<'_>) -> devices::Taint {
    at.key("key").require(&taint.key);
    at.key("effect").require(&taint.effect);
    if ["NoSchedule", "NoExecute"].iter().any(|it| it.eq_ignore_ascii_case(&taint.effect) && *it != taint.effect) {
        at.key("effect").invalid(format!("expected NoSchedule, NoExecute or None, found \"{}\"", taint.effect));
    }
    devices::Taint { key: taint.key.clone(), value: taint.value.clone(), effect: taint.effect.clone() }
}

fn selectors(selectors: &[wire::DeviceSelector], at: &Field<'_>) -> Vec<Name> {
    at.each("selectors", at_most(MAX_SELECTORS, selectors, &at.key("selectors")), |selector, at| {
        at.key("cel.expression").require(&selector.cel.expression);
        Some(selector.cel.expression.clone())
    })
}

/// A list that the API server limits. One that is longer is invalid, and is cut short.
fn at_most<'a, T>(most: usize, items: &'a [T], at: &Field<'_>) -> &'a [T] {
    if items.len() > most {
        at.invalid(format!("expected at most {most} entries, found {}", items.len()));
    }
    &items[..items.len().min(most)]
}

fn note_unknown_fields(root: &Field<'_>) {
    for field in root.take_unknown_fields() {
        root.key(&field).unknown(UNKNOWN_FIELD);
    }
}

fn fault(root: &Field<'_>) -> Option<Name> {
    root.fault().map(|problem| problem.to_string().into())
}
