use berth_objects::Diagnostic;
use serde::Serialize;

use super::Text;

#[derive(Debug, Serialize)]
pub struct Checks {
    pub configurations: Vec<Checked>,
}

/// One configuration of a file, or a file that is invalid.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub file: String,
    pub valid: bool,
    pub dialect: Option<String>,
    pub error: Option<Text<Diagnostic>>,
    /// What Berth ignores or treats differently, and likely typos.
    pub warnings: Vec<Diagnostic>,
}

impl Checked {
    pub fn valid(file: &str, dialect: impl ToString, warnings: &[Diagnostic]) -> Self {
        let dialect = Some(dialect.to_string());
        Self { file: file.into(), valid: true, dialect, error: None, warnings: warnings.to_vec() }
    }

    pub fn invalid(file: &str, error: Diagnostic) -> Self {
        Self { file: file.into(), valid: false, dialect: None, error: Some(Text(error)), warnings: Vec::new() }
    }
}
