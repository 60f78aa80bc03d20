//! What is wrong with an input, and where.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

/// An error or a warning about an object or a configuration. Whoever knows more of its place fills that in.
///
/// It shows as one line, `SOURCE:LINE: FIELD: MESSAGE`, without the parts that are not known. `{:#}` adds the snippet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    /// The file or the object, and the ConfigMap's key where `line` counts from the start of that.
    #[serde(rename = "origin")]
    pub source: String,
    /// From 1.
    pub line: Option<usize>,
    /// `spec.containers[0].image`. Empty for an object as a whole.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
    pub message: String,
    /// The lines in question, with the place marked.
    #[serde(skip)]
    pub snippet: Option<Box<str>>,
    /// A cluster has stored what it is about, so the fault is not in the user's input.
    #[serde(skip)]
    pub stored: bool,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// About a file or an object as a whole.
    pub fn about(source: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(message).in_source(source)
    }

    pub fn in_field(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), ..Self::new(message) }
    }

    pub fn on_line(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }

    pub fn in_source(self, source: impl Into<String>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// The same, as seen from the object that has this one's object at the field `parent`.
    pub fn within(mut self, parent: &str) -> Self {
        let dot = if parent.is_empty() || self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        self.field = format!("{parent}{dot}{}", self.field);
        self
    }

    /// Says which part of a configuration it is about, such as `queue root.a`.
    pub(crate) fn context(mut self, part: impl fmt::Display) -> Self {
        self.message = format!("{part}: {}", self.message);
        self
    }

    /// Points at a line of `text`, the whole of the source.
    pub(crate) fn at_line(self, text: &str, line: usize) -> Self {
        Self { line: Some(line), ..self }.with_snippet(text, 0)
    }

    /// Points at a byte of `text`, the whole of the source.
    pub(crate) fn at_offset(self, text: &str, offset: usize) -> Self {
        Self { line: Some(line_of(text, offset)), snippet: Some(snippet(text, 0, offset)), ..self }
    }

    /// Quotes its line from `text`, which is the source without its first `lines_before` lines.
    pub(crate) fn with_snippet(mut self, text: &str, lines_before: usize) -> Self {
        let index = self.line.and_then(|line| line.checked_sub(lines_before + 1));
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes());
        let mut line_starts = std::iter::once(0).chain(breaks.map(|at| at + 1));
        if let Some(start) = index.and_then(|index| line_starts.nth(index)) {
            let indent = text[start..].bytes().take_while(|&byte| byte == b' ').count();
            self.snippet = Some(snippet(text, lines_before, start + indent));
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: ", self.source)?,
            None if self.source.is_empty() => {}
            None => write!(f, "{}: ", self.source)?,
        }
        if !self.field.is_empty() {
            write!(f, "{}: ", self.field)?;
        }
        f.write_str(&self.message)?;
        match &self.snippet {
            Some(snippet) if f.alternate() => write!(f, "\n{snippet}"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}

pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// The line of `offset`, marked from there on, under the two before it.
fn snippet(text: &str, lines_before: usize, offset: usize) -> Box<str> {
    // A dump may be one line of a gigabyte.
    const BYTES_BEFORE: usize = 240;
    const BYTES_AFTER: usize = 60;
    let offset = text.floor_char_boundary(offset);
    let earliest = text.floor_char_boundary(offset.saturating_sub(BYTES_BEFORE));
    let start = text[earliest..offset].rmatch_indices('\n').nth(2).map_or(earliest, |(at, _)| earliest + at + 1);
    let rest = &text[offset..text.floor_char_boundary(offset + BYTES_AFTER)];
    let end = offset + rest.find(['\r', '\n']).unwrap_or(rest.len());

    let mark = AnnotationKind::Primary.span(offset - start..end - start);
    let first_line = lines_before + line_of(text, start);
    let snippet = Snippet::source(&text[start..end]).line_start(first_line).fold(false).annotation(mark);
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]).into()
}
