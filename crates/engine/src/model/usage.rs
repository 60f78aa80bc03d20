use std::collections::BTreeMap;

use super::{Name, Time};

/// What queues have used beyond their guarantees, faded up to a moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UsageHistory {
    pub as_of: Time,
    /// For each resource, amounts times seconds.
    pub by_queue: BTreeMap<Name, BTreeMap<Name, f64>>,
}
