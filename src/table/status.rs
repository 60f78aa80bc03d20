use std::io;

use super::page::{BAD, DOUBTFUL, FAINT, GOOD, PLAIN, Page};
use super::words::number;
use crate::report::{JobStatus, StatusVerdict};

impl Page<'_> {
    pub fn job_status(&mut self, status: &JobStatus) -> io::Result<()> {
        let (style, verdict) = match status.verdict {
            StatusVerdict::Waits => (DOUBTFUL, "waits"),
            StatusVerdict::Blocked => (BAD, "is blocked, and not by a lack of room"),
            StatusVerdict::NotTried => (DOUBTFUL, "has had no answer from a scheduler yet"),
            StatusVerdict::Admitted => (GOOD, "is admitted"),
            StatusVerdict::Placed => (GOOD, "is placed"),
            StatusVerdict::Ended => (PLAIN, "has ended"),
        };
        let reason = status.wait.as_ref().map(|condition| format!(" ({})", condition.reason)).unwrap_or_default();
        self.heading(style, &format!("{} {verdict}{reason}", status.job))?;
        self.paragraph(2, PLAIN, &status.message)?;
        status.line.iter().try_for_each(|line| self.paragraph(2, PLAIN, &format!("{line}.")))?;
        let [waiting, placed, ended] = [status.pods.waiting, status.pods.placed, status.pods.ended].map(number);
        self.paragraph(2, FAINT, &format!("Pods: {waiting} waiting, {placed} placed, {ended} ended"))?;
        if let Some(eviction) = &status.last_eviction {
            self.heading(PLAIN, "Its last eviction")?;
            self.paragraph(2, PLAIN, eviction)?;
        }
        for step in &status.smallest_change {
            self.heading(PLAIN, "What would help")?;
            self.bullet(step)?;
        }
        let limits = "You may not read the whole cluster, so this is what the scheduler last wrote in your namespace. Its \
                      figures may be old.";
        writeln!(self.out)?;
        self.paragraph(0, FAINT, limits)
    }
}
