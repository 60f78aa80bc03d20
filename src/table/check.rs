use std::io;

use berth_objects::catalog::InForce;

use super::page::{DOUBTFUL, FAINT, GOOD, Page};
use super::words::count;
use crate::report::Checks;

impl Page<'_> {
    /// The last line of a report that depends on it.
    pub fn configuration(&mut self, in_force: &InForce) -> io::Result<()> {
        self.paragraph(0, FAINT, &format!("Configuration: {in_force}."))
    }

    /// The valid ones. An error goes to standard error.
    pub fn checks(&mut self, checks: &Checks) -> io::Result<()> {
        for checked in &checks.configurations {
            let Some(dialect) = &checked.dialect else { continue };
            let (style, end) = match checked.warnings.len() {
                0 => (GOOD, "and Berth acts on all of it".into()),
                warnings => (DOUBTFUL, format!("with {}", count(warnings, "warning"))),
            };
            self.heading(style, &format!("{}: a valid {dialect} configuration, {end}", checked.file))?;
            for finding in &checked.warnings {
                let within = finding.source.strip_prefix(&checked.file).unwrap_or(&finding.source);
                let within = within.trim_start_matches(", ");
                let place = match finding.line {
                    Some(line) if within.starts_with("key") => format!("{within}, line {line}: "),
                    Some(line) => format!("line {line}: "),
                    None => String::new(),
                };
                self.bullet(&format!("{place}{}", finding.message))?;
            }
        }
        Ok(())
    }
}
