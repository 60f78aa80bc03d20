//! One row, as a job.

use std::time::Duration;

use berth_engine::model::{CPU, GPU, MEMORY, Time};
use berth_objects::{Diagnostic, Quantity, parse_duration};
use csv::StringRecord;
use serde_json::{Map, Value};

use super::columns::{Column, Header};
use super::dates::parse_moment;

/// What exports write for a value that there is none of.
const BLANKS: [&str; 9] = ["", "-", "n/a", "na", "null", "none", "unknown", "unlimited", "partition_limit"];
const NAME_LENGTH: usize = 200;

pub struct Context {
    /// What offsets count from.
    pub now: Time,
    /// The most that any node has.
    pub node_gpus: i64,
}

pub struct Row {
    pub line: usize,
    pub name: String,
    pub namespace: String,
    pub submitted: Time,
    pub duration: Duration,
    pub limit: Option<Duration>,
    pub pods: u32,
    /// Of each pod.
    pub requests: Map<String, Value>,
    pub queue: Option<String>,
    pub user: Option<String>,
    pub priority: Option<i32>,
    pub priority_class: Option<String>,
}

struct Cells<'a> {
    header: &'a Header,
    cells: &'a StringRecord,
}

impl Row {
    /// `None` for a job of which it is not known how long it ran.
    pub fn read(
        header: &Header,
        cells: &StringRecord,
        line: usize,
        context: &Context,
    ) -> Result<Option<Self>, Diagnostic> {
        let cells = Cells { header, cells };
        let moment = |column| cells.parse(column, |text| parse_moment(text, context.now));
        let submitted = moment(Column::Submitted)?.ok_or_else(|| cells.fault(Column::Submitted, "is required"))?;
        let duration = match cells.parse(Column::Duration, parse_length)? {
            Some(duration) => duration,
            None => match moment(Column::Start)?.zip(moment(Column::End)?) {
                Some((start, end)) if end < start => return Err(cells.fault(Column::End, "is before the start")),
                Some((start, end)) => start.until(end),
                None => return Ok(None),
            },
        };
        let (pods, gpus) = cells.pods_and_gpus(context)?;
        let amounts = [
            (GPU, Some(gpus.to_string()).filter(|_| gpus > 0)),
            (CPU, cells.parse(Column::Cpu, parse_cpu)?),
            (MEMORY, cells.parse(Column::Memory, parse_memory)?),
        ];
        let priority = cells.text(Column::Priority);
        let is_number = priority.is_some_and(|text| !text.contains(char::is_alphabetic));
        Ok(Some(Self {
            line,
            name: cells.text(Column::Name).map_or_else(|| format!("line-{line:06}"), to_name),
            namespace: cells.text(Column::Namespace).map_or_else(|| "default".into(), to_plain_name),
            submitted,
            duration,
            // To Slurm, a limit of 0 is none.
            limit: cells.parse(Column::Limit, parse_length)?.filter(|limit| !limit.is_zero()),
            pods,
            requests: amounts.into_iter().filter_map(|(name, amount)| Some((name.into(), amount?.into()))).collect(),
            queue: cells.text(Column::Queue).map(to_plain_name),
            user: cells.text(Column::User).map(Into::into),
            priority: if is_number { cells.parse(Column::Priority, parse_whole)? } else { None },
            priority_class: priority.filter(|_| !is_number).map(to_name),
        }))
    }
}

impl Cells<'_> {
    fn text(&self, column: Column) -> Option<&str> {
        let text = self.cells.get(self.header.position(column)?)?;
        Some(text).filter(|text| !BLANKS.iter().any(|blank| text.eq_ignore_ascii_case(blank)))
    }

    fn parse<T>(&self, column: Column, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, Diagnostic> {
        self.text(column).map(parse).transpose().map_err(|problem| self.fault(column, problem))
    }

    fn fault(&self, column: Column, message: impl Into<String>) -> Diagnostic {
        Diagnostic::in_field(self.header.title(column), message)
    }

    /// How many pods the job has, and how many GPUs each.
    fn pods_and_gpus(&self, context: &Context) -> Result<(u32, u32), Diagnostic> {
        let pods: Option<u32> = self.parse(Column::Pods, parse_whole)?;
        if pods == Some(0) {
            return Err(self.fault(Column::Pods, "expected 1 or more"));
        }
        let each: Option<u32> = self.parse(Column::Gpus, parse_whole)?;
        let Some(total) = self.parse::<u32>(Column::TotalGpus, parse_whole)? else {
            return Ok((pods.unwrap_or(1), each.unwrap_or(0)));
        };
        let most = each.or(context.node_gpus.try_into().ok()).filter(|&most| most > 0).unwrap_or(u32::MAX);
        let fewest = total.div_ceil(most).max(1);
        let pods =
            pods.or_else(|| (fewest..=total.min(1 << 21)).find(|&pods| total.is_multiple_of(pods))).unwrap_or(fewest);
        if !total.is_multiple_of(pods) || each.is_some_and(|each| each != total / pods) {
            let of = each.map(|each| format!(" of {each}")).unwrap_or_default();
            return Err(self.fault(Column::TotalGpus, format!("{total} GPUs do not make {pods} equal pods{of}")));
        }
        Ok((pods, total / pods))
    }
}

/// As much of a name as an object may have.
fn to_name(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(NAME_LENGTH)];
    text.replace(|c: char| c == '/' || c.is_whitespace() || c.is_control(), "-")
}

/// Queues and namespaces have no capitals, so `Research` is `research`. Slurm marks its default partition with `*`.
fn to_plain_name(text: &str) -> String {
    to_name(text.trim_matches(|c: char| c.is_ascii_punctuation())).to_lowercase()
}

/// A number with its decimal comma made a point. `1,500` could be either, and so could `1.500`, but only a file that
/// separates thousands has the first.
pub fn with_decimal_point(text: &str) -> Result<String, String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    match text.rsplit_once(',') {
        Some((whole, rest)) if is_digits(whole) && is_digits(rest) && (rest.len() != 3 || whole == "0") => {
            Ok(format!("{whole}.{rest}"))
        }
        Some(_) if !text.contains(char::is_alphabetic) => {
            Err(format!("the comma in \"{text:.40}\" may separate thousands or decimals; write it with no comma"))
        }
        _ => Ok(text.into()),
    }
}

/// Spreadsheets and data frames write `8.0`.
fn parse_whole<T: TryFrom<i64>>(text: &str) -> Result<T, String> {
    let number = with_decimal_point(text)?.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
    if text.rsplit_once('.').is_some_and(|(_, rest)| rest.len() == 3) {
        return Err(format!("the point in \"{text:.40}\" may separate thousands or decimals; write it with no point"));
    }
    number
        .and_then(|it| (it as i64).try_into().ok())
        .ok_or_else(|| format!("expected a whole number, found \"{text:.40}\""))
}

fn parse_length(text: &str) -> Result<Duration, String> {
    let number = with_decimal_point(text)?;
    if number.parse::<f64>().is_ok_and(|it| it > 0.0 && it < 1.0) {
        return Err(format!(
            "\"{text:.40}\" may be a part of a second, or of a day as in a spreadsheet; give it a unit, as in 1h"
        ));
    }
    parse_duration(&number)
}

fn parse_cpu(text: &str) -> Result<String, String> {
    let text = with_decimal_point(text)?;
    text.parse::<Quantity>().map_err(|problem| problem.to_string()).map(|_| text)
}

fn parse_memory(text: &str) -> Result<String, String> {
    let text = with_decimal_point(&text.replace(' ', ""))?;
    let text = text.strip_suffix('B').unwrap_or(&text);
    match text.parse::<Quantity>().map_err(|problem| problem.to_string())?.units() {
        1..0x10_0000 => Err(format!("\"{text:.40}\" is less than a mebibyte; give it a unit, as in 512Mi or 16Gi")),
        _ => Ok(text.into()),
    }
}
