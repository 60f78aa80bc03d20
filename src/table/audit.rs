use std::io;

use super::page::{BAD, DOUBTFUL, GOOD, PLAIN, Page};
use super::words::count;
use crate::report::{Audit, Severity};

impl Page<'_> {
    pub fn audit(&mut self, audit: &Audit) -> io::Result<()> {
        for (severity, style, title) in
            [(Severity::Blocker, BAD, "Blockers"), (Severity::Warning, DOUBTFUL, "Warnings")]
        {
            if audit.count(severity) > 0 {
                self.heading(style, &format!("{title} ({})", audit.count(severity)))?;
            }
            for finding in audit.findings.iter().filter(|finding| finding.severity == severity) {
                self.bullet(&format!("{}: {}.", finding.subject, finding.message))?;
                self.paragraph(4, PLAIN, &finding.action)?;
            }
        }
        let names = audit.scheduler_names.join(" and ");
        match audit.count(Severity::Blocker) {
            0 => self.heading(GOOD, &format!("No blocker found: Berth can take over the pods that name {names}."))?,
            blockers => {
                let blockers = count(blockers, "blocker");
                self.heading(BAD, &format!("{blockers} to clear before Berth takes over the pods that name {names}."))?;
            }
        }
        self.configuration(&audit.in_force)
    }
}
