//! Mistakes that Kubernetes would pass over, or read as something else.

use super::Field;
use crate::Quantity;
use crate::typo::{self, Vocabulary};

/// Fields that decide where a pod runs, and are easily indented to the wrong depth.
const SCHEDULING_FIELDS: [&str; 15] = [
    "affinity",
    "limits",
    "nodeAffinity",
    "nodeSelector",
    "podAffinity",
    "podAntiAffinity",
    "preferredDuringSchedulingIgnoredDuringExecution",
    "priorityClassName",
    "requests",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "resources",
    "schedulerName",
    "taints",
    "tolerations",
    "topologySpreadConstraints",
];

/// Notes a key that is none of `fields`, if it seems meant for one.
pub(super) fn check_key(at: &Field<'_>, key: &str, fields: &[&str]) {
    if let Some(meant) = typo::closest(key, fields.iter().copied(), Vocabulary::Partial) {
        at.doubt(format!("is no field, and is ignored; did you mean {meant}?"));
    } else if !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./$".contains(&byte)) {
        at.doubt(format!("{key:?} is no field, and is ignored; look for a stray character or a missing space"));
    } else if SCHEDULING_FIELDS.contains(&key) {
        at.doubt("does not belong here, and is ignored; check its indentation");
    }
}

/// Notes a quantity whose suffix is a thousand million times off.
pub(super) fn check_text(at: &Field<'_>, text: &str) {
    let Some(resource) = at.last_key() else { return };
    let is_bytes = resource.ends_with("memory") || resource.ends_with("storage");
    if is_bytes && text.ends_with('m') {
        // The API server itself writes 1.1Gi as 1181116006400m.
        if text.parse::<Quantity>().is_ok_and(|bytes| (1..1 << 20).contains(&bytes.units())) {
            at.doubt(format!("{text} is in thousandths of a byte; did you mean {}Mi?", text.trim_end_matches('m')));
        }
    } else if resource.ends_with("cpu") && text.ends_with(['M', 'G', 'i']) && text.parse::<Quantity>().is_ok() {
        at.doubt(format!("{text} is a number of whole CPUs; thousandths are written with a small m"));
    }
}
