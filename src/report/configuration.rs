use berth_objects::catalog::InForce;
use berth_objects::config::Dialect;
use serde::Serialize;

use super::Text;

/// A report, with the configuration that it was worked out under.
#[derive(Serialize)]
pub struct Configured<'a, T> {
    #[serde(flatten)]
    report: &'a T,
    configuration: Configuration,
}

/// It names no file, so that the same objects give the same document wherever they were read from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    queues: Text<Dialect>,
    built_in: bool,
}

impl<'a, T> Configured<'a, T> {
    pub fn new(report: &'a T, in_force: &InForce) -> Self {
        Self {
            report,
            configuration: Configuration { queues: Text(in_force.dialect), built_in: in_force.origin.is_none() },
        }
    }
}
