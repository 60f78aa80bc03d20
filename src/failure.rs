//! How a command that fails tells the user, and with which exit status.

use std::fmt;
use std::process::ExitCode;

use crate::terminal;

/// An error that the user can correct in the files or the flags. It exits with 2, and any other with 1.
#[derive(Debug)]
pub struct BadInput(String);

impl BadInput {
    /// A [`berth_objects::Diagnostic`] is shown with its snippet.
    pub fn error(message: impl fmt::Display) -> anyhow::Error {
        Self(format!("{message:#}")).into()
    }
}

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

pub fn report(error: &anyhow::Error) -> ExitCode {
    terminal::error(format_args!("{error:#}"));
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}
