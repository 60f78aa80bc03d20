use foldhash::{HashMap, HashSet};
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarKind, ScanError, Span, StrInput};

use super::{parser, scalar};
use crate::Diagnostic;
use crate::diagnostic::line_of;
use crate::json::Members;
use crate::limits::{ALIAS_FACTOR, DEPTH};

/// The JSON has as many line breaks as `text`. Aliases may add `allowance` bytes, beyond their share of its size.
pub(super) fn to_json(text: &str, allowance: usize) -> Result<String, Diagnostic> {
    let mut transcoder = Transcoder {
        text,
        events: parser(text),
        out: Vec::with_capacity(text.len()),
        line: 1,
        offset: 0,
        anchors: HashMap::default(),
        budget: text.len().saturating_mul(ALIAS_FACTOR).saturating_add(allowance),
    };
    transcoder.stream()?;
    transcoder.move_to(line_of(text, text.len()));
    String::from_utf8(transcoder.out).map_err(|error| Diagnostic::new(error.to_string()))
}

struct Transcoder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    out: Vec<u8>,
    /// The line that `out` has reached.
    line: usize,
    /// Where the latest event starts in the YAML.
    offset: usize,
    /// Each as JSON on one line.
    anchors: HashMap<usize, Vec<u8>>,
    /// How many more bytes may be copied for anchors and aliases.
    budget: usize,
}

impl<'a> Transcoder<'a> {
    fn stream(&mut self) -> Result<(), Diagnostic> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (Event::DocumentEnd { .. }, _) => {
                    self.out.push(b' ');
                    self.anchors.clear();
                }
                (event, span) if event.is_node() => self.item(event, &span, 0)?,
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Diagnostic> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                self.offset = span.start.byte_offset().unwrap_or(self.offset);
                Ok((event, span))
            }
            Some(Err(error)) => Err(self.malformed(&error)),
            None => Err(self.refuse("the file ends too soon")),
        }
    }

    fn refuse(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at_offset(self.text, self.offset)
    }

    fn malformed(&self, error: &ScanError) -> Diagnostic {
        let mut offset = error.marker().byte_offset().unwrap_or(self.offset);
        // The parser blames a tab on the scalar before it.
        if *error.kind() == ErrorKind::TabInPlainScalar {
            offset += self.text.get(offset..).and_then(|rest| rest.find('\t')).unwrap_or(0);
        }
        let mut message = format!("malformed YAML or JSON: {}", error.info());
        if let Some(at) = self.text.find('\u{a0}') {
            message += &format!("; line {} has a non-breaking space", line_of(self.text, at));
        }
        Diagnostic::new(message).at_offset(self.text, offset)
    }

    fn move_to(&mut self, line: usize) {
        if line > self.line {
            self.out.resize(self.out.len() + line - self.line, b'\n');
            self.line = line;
        }
    }

    /// Writes a node that has no key before it.
    fn item(&mut self, event: Event<'a>, span: &Span, depth: usize) -> Result<(), Diagnostic> {
        // A node that was left out has the place of whatever follows it.
        if !event.scalar().is_some_and(|(text, _)| text.is_empty()) {
            self.move_to(span.start.line());
        }
        self.node(event, depth)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(), Diagnostic> {
        if depth > DEPTH {
            return Err(self.refuse(format!("nested deeper than the limit of {DEPTH} levels")));
        }
        let (start, anchor) = (self.out.len(), event.anchor_id());
        match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                if style.kind() == ScalarKind::Plain && !is_text {
                    scalar::write_plain(&mut self.out, &value);
                } else {
                    scalar::write_string(&mut self.out, &value);
                }
            }
            Event::SequenceStart { .. } => self.sequence(depth + 1)?,
            Event::MappingStart { .. } => self.mapping(depth + 1)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id)?,
            _ => return Err(self.refuse("malformed YAML: expected a value")),
        }
        anchor.map_or(Ok(()), |anchor| self.remember(anchor, start))
    }

    fn sequence(&mut self, depth: usize) -> Result<(), Diagnostic> {
        self.out.push(b'[');
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => break,
                (event, span) => {
                    self.separate(b'[');
                    self.item(event, &span, depth)?;
                }
            }
        }
        self.out.push(b']');
        Ok(())
    }

    fn mapping(&mut self, depth: usize) -> Result<(), Diagnostic> {
        let start = self.out.len();
        let mut merged = Vec::new();
        self.out.push(b'{');
        loop {
            match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value, style, .. }, _) if value == "<<" && style.kind() == ScalarKind::Plain => {
                    let (end, line) = (self.out.len(), self.line);
                    let (event, _) = self.next()?;
                    self.node(event, depth)?;
                    merged.push(self.out.split_off(end));
                    self.line = line;
                }
                (event, span) => {
                    self.separate(b'{');
                    self.move_to(span.start.line());
                    self.key(event)?;
                    self.out.push(b':');
                    let (event, _) = self.next()?;
                    self.node(event, depth)?;
                }
            }
        }
        self.out.push(b'}');
        if merged.is_empty() { Ok(()) } else { self.merge(start, &merged) }
    }

    fn separate(&mut self, opener: u8) {
        if self.out.last() != Some(&opener) {
            self.out.push(b',');
        }
    }

    fn key(&mut self, event: Event<'a>) -> Result<(), Diagnostic> {
        let (start, anchor) = (self.out.len(), event.anchor_id());
        match event {
            Event::Scalar { value, .. } => scalar::write_string(&mut self.out, &value),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id)?,
            _ => {}
        }
        if self.out.get(start) != Some(&b'"') {
            return Err(self.refuse("expected a string as a key; if this is a template, render it first"));
        }
        anchor.map_or(Ok(()), |anchor| self.remember(anchor, start))
    }

    /// Adds to the mapping at `start` the members that it lacks. Of two sources, the first stands.
    fn merge(&mut self, start: usize, sources: &[Vec<u8>]) -> Result<(), Diagnostic> {
        let own = String::from_utf8_lossy(&self.out[start..]).into_owned();
        let sources: Vec<String> = sources.iter().map(|it| String::from_utf8_lossy(it).replace('\n', "")).collect();
        let mut keys: HashSet<_> = Members::of(&own).into_iter().flat_map(|own| own.0).map(|(key, _)| key).collect();
        self.out.pop();
        for source in &sources {
            let mappings = Members::of(source).map(|one| vec![one]).or_else(|| serde_json::from_str(source).ok());
            let mappings = mappings.ok_or_else(|| self.refuse("expected an object, or a list of objects, after <<"))?;
            for (key, value) in mappings.into_iter().flat_map(|members| members.0) {
                if keys.insert(key.clone()) {
                    self.separate(b'{');
                    scalar::write_string(&mut self.out, &key);
                    self.out.push(b':');
                    self.out.extend(value.as_bytes());
                }
            }
        }
        self.out.push(b'}');
        Ok(())
    }

    fn remember(&mut self, anchor: usize, start: usize) -> Result<(), Diagnostic> {
        self.spend(self.out.len() - start)?;
        self.anchors.insert(anchor, self.out[start..].iter().copied().filter(|&byte| byte != b'\n').collect());
        Ok(())
    }

    fn alias(&mut self, anchor: usize) -> Result<(), Diagnostic> {
        let size = self.anchors.get(&anchor).ok_or_else(|| self.refuse("an alias stands inside its own anchor"))?.len();
        self.spend(size)?;
        self.out.extend_from_slice(&self.anchors[&anchor]);
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.budget = self.budget.checked_sub(bytes).ok_or_else(|| {
            let allowance = crate::limits::ALIAS_ALLOWANCE >> 20;
            self.refuse(format!(
                "aliases expand past the limit of {allowance} MiB plus {ALIAS_FACTOR} times the file's size"
            ))
        })?;
        Ok(())
    }
}
