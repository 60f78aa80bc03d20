use berth_engine::model::Name;
use berth_objects::catalog::InForce;
use serde::Serialize;

/// What stands between a cluster and a switch to Berth.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    pub scheduler_names: Vec<Name>,
    /// Blockers first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub in_force: InForce,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub subject: String,
    pub message: String,
    /// What to do about it.
    pub action: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Severity {
    /// Work would stall, or pass its limits.
    Blocker,
    Warning,
}

impl Audit {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

impl Finding {
    pub fn blocker(subject: impl ToString, message: impl Into<String>, action: impl Into<String>) -> Self {
        Self {
            severity: Severity::Blocker,
            subject: subject.to_string(),
            message: message.into(),
            action: action.into(),
        }
    }

    pub fn warning(subject: impl ToString, message: impl Into<String>, action: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::blocker(subject, message, action) }
    }
}
