//! Standard output and standard error: buffering, colour, progress, and readers that go away.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use anstyle::Style;
use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::table::{BAD, DOUBTFUL, Page, count, printable};

const BUFFER: usize = 1 << 16;
/// The progress of a quicker read would only flicker.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut BufWriter<io::StdoutLock<'static>>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, io::stdout().lock());
    finished(write(&mut out).and_then(|()| out.flush()))
}

pub fn print_json(report: &impl Serialize) -> anyhow::Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, report)?;
        writeln!(out)
    })
}

/// In colour only on a terminal, and as `NO_COLOR` and `CLICOLOR_FORCE` say.
pub fn print_page(wide: bool, write: impl FnOnce(&mut Page<'_>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, anstream::stdout().lock());
    finished(write(&mut Page::new(&mut out, wide)).and_then(|()| out.flush()))
}

fn finished(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn error(message: impl Display) {
    tell(BAD, "error", message);
}

pub fn warning(message: impl Display) {
    tell(DOUBTFUL, "warning", message);
}

/// Each once, and no more than `most`, so that a large cluster's do not bury the answer.
pub fn warnings(messages: impl IntoIterator<Item = String>, most: usize) {
    let mut seen = foldhash::HashSet::default();
    let mut fresh = messages.into_iter().filter(|message| seen.insert(message.clone()));
    fresh.by_ref().take(most).for_each(warning);
    match fresh.count() {
        0 => {}
        rest => warning(format_args!("{} left out (-o wide and -o json show all)", count(rest, "more warning"))),
    }
}

fn tell(style: Style, label: &str, message: impl Display) {
    let (style, message) = (style.bold(), message.to_string());
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(&message));
}

/// A line on standard error that says how far a long read has come. It needs a terminal, and goes when it is dropped.
pub struct Progress {
    line: ProgressBar,
    started: Instant,
}

impl Progress {
    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        let line = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        Self { line, started: Instant::now() }
    }

    pub fn show(&self, message: impl Display) {
        if !self.line.is_hidden() && self.started.elapsed() > PROGRESS_DELAY {
            self.line.set_message(printable(&message.to_string()).into_owned());
            self.line.tick();
        }
    }
}
