//! The header: where it is, what separates its cells, and which columns it names.

use berth_objects::Diagnostic;
use csv::{ReaderBuilder, StringRecord, Trim};

/// A title, or Excel's `sep=;`, may come before the header.
const LINES_SEARCHED: usize = 20;
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Name,
    Submitted,
    Duration,
    Start,
    End,
    Limit,
    Pods,
    Gpus,
    TotalGpus,
    Cpu,
    Memory,
    Queue,
    Namespace,
    User,
    Priority,
}

/// Each column's titles, in lower case and with only their letters. Of two in one file, the earlier here is read.
const TITLES: [(Column, &[&str]); 15] = [
    (Column::Name, &["name", "job", "jobid", "id", "jobname"]),
    (
        Column::Submitted,
        &["submitted", "submit", "submittime", "submittedat", "submissiontime", "created", "creationtime", "arrival"],
    ),
    (Column::Duration, &["duration", "durationseconds", "runtime", "elapsed"]),
    (Column::Start, &["start", "started", "starttime"]),
    (Column::End, &["end", "ended", "endtime", "finished"]),
    (Column::Limit, &["limit", "timelimit"]),
    (Column::Pods, &["pods", "replicas", "nodes", "nnodes"]),
    (Column::Gpus, &["gpus", "gpu", "gpusperpod"]),
    (Column::TotalGpus, &["totalgpus", "numgpu", "numgpus"]),
    (Column::Cpu, &["cpu", "cpus"]),
    (Column::Memory, &["memory", "mem"]),
    (Column::Queue, &["queue", "partition"]),
    (Column::Namespace, &["namespace"]),
    (Column::User, &["user", "username"]),
    (Column::Priority, &["priority", "priorityclass"]),
];

pub struct Header {
    separator: u8,
    /// How many lines and bytes come before it.
    lines_before: usize,
    bytes_before: usize,
    titles: StringRecord,
    positions: Vec<(Column, usize)>,
}

impl Header {
    /// The first line that names two columns or more, by the separator that makes it name the most.
    pub fn find(text: &str) -> Result<Self, Diagnostic> {
        let mut bytes_before = 0;
        for line in text.split_inclusive(['\n', '\r']).take(2 * LINES_SEARCHED) {
            let split = |separator| Self::of(line, separator);
            let best = SEPARATORS.into_iter().rev().filter_map(split).max_by_key(|header| header.positions.len());
            if let Some(header) = best.filter(|header| header.positions.len() >= 2) {
                return Ok(Self { lines_before: text[..bytes_before].lines().count(), bytes_before, ..header });
            }
            bytes_before += line.len();
        }
        Err(Diagnostic::on_line(
            1,
            "expected a header such as name,submitted,duration,pods,gpus, separated by commas, semicolons, tabs or bars",
        ))
    }

    fn of(line: &str, separator: u8) -> Option<Self> {
        // A dump of a cluster may be one line of a gigabyte.
        let line = Some(line).filter(|line| line.len() < 1 << 16)?;
        let titles = reader(line, separator).into_records().next()?.ok()?;
        let plain = |title: &str| title.to_ascii_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let plain: Vec<_> = titles.iter().map(plain).collect();
        let position = |names: &[&str]| names.iter().find_map(|name| plain.iter().position(|title| title == name));
        let positions = TITLES.iter().filter_map(|&(column, names)| Some((column, position(names)?))).collect();
        Some(Self { separator, lines_before: 0, bytes_before: 0, titles, positions })
    }

    pub fn check(&self) -> Result<(), Diagnostic> {
        let lacks = |column| self.position(column).is_none();
        let problem = if lacks(Column::Submitted) {
            "the header has no column `submitted`"
        } else if lacks(Column::Duration) && (lacks(Column::Start) || lacks(Column::End)) {
            "the header has no column `duration`, nor both `start` and `end`"
        } else if [Column::Gpus, Column::TotalGpus, Column::Cpu, Column::Memory].into_iter().all(lacks) {
            "the header has none of the columns `gpus`, `total_gpus`, `cpu` and `memory`"
        } else {
            return Ok(());
        };
        let found = Vec::from_iter(self.titles.iter().take(30)).join(", ");
        Err(Diagnostic::on_line(self.lines_before + 1, format!("{problem}; it has {found:.300}")))
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.positions.iter().find(|(known, _)| *known == column).map(|&(_, position)| position)
    }

    pub fn title(&self, column: Column) -> &str {
        self.position(column).and_then(|position| self.titles.get(position)).unwrap_or_default()
    }

    pub fn note_on_ignored(&self) -> Option<Diagnostic> {
        let is_read = |at: usize| self.positions.iter().any(|&(_, position)| position == at);
        let ignored = self.titles.iter().enumerate().filter(|&(at, title)| !is_read(at) && !title.is_empty());
        let ignored = Vec::from_iter(ignored.map(|(_, title)| title)).join(", ");
        let message = format!("these columns are not read: {ignored:.300}");
        (!ignored.is_empty()).then(|| Diagnostic::on_line(self.lines_before + 1, message))
    }

    /// The rows below it that are not blank, each with its line.
    pub fn records(&self, text: &str) -> impl Iterator<Item = Result<(usize, StringRecord), Diagnostic>> {
        let (text, mut counted, mut line) = (&text[self.bytes_before..], 0, self.lines_before + 1);
        reader(text, self.separator).into_records().skip(1).filter_map(move |record| {
            let cells = match record {
                Ok(cells) => cells,
                Err(error) => return Some(Err(Diagnostic::new(error.to_string()))),
            };
            // The reader's own position is that of the blank lines before a row.
            let rest = text.get(cells.position()?.byte() as usize..)?.trim_start_matches(['\r', '\n']);
            let start = text.len() - rest.len();
            line += text[counted..start].matches('\n').count();
            counted = start;
            if cells.iter().all(str::is_empty) || cells == self.titles {
                return None;
            }
            let is_too_long = cells.iter().skip(self.titles.len()).any(|cell| !cell.is_empty());
            if is_too_long || self.positions.iter().any(|&(_, position)| position >= cells.len()) {
                let message = format!("this row has {} cells, and the header has {}", cells.len(), self.titles.len());
                return Some(Err(Diagnostic::on_line(line, message)));
            }
            Some(Ok((line, cells)))
        })
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All).from_reader(text.as_bytes())
}
