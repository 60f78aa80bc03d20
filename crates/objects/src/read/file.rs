//! A file as JSON, and places in it.

use std::ops::Range;

use serde_json::value::RawValue;

use super::head::{Form, Head, TopLevel};
use super::progress::Meter;
use crate::diagnostic::line_of;
use crate::json::{self, offset_in};
use crate::{BareConfiguration, Diagnostic, yaml};

pub(super) struct File {
    pub name: String,
    /// Its objects are to replace those of other files.
    pub is_change: bool,
    text: String,
    /// For YAML: the same as JSON, line for line.
    converted: Option<String>,
    documents: Vec<Outline>,
}

/// What one pass over the JSON finds out about a document.
pub(super) struct Outline {
    span: Range<usize>,
    /// The spans of its `items`, or of its elements if it is a bare array.
    items: Option<Vec<Range<usize>>>,
    /// Its other members that say what it is.
    pub head: Head,
}

/// Where an object stands.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    file: &'a File,
    pub json: &'a str,
}

impl File {
    /// JSON needs no converting. All else is for the YAML parser to read or refuse, since JSON is YAML too.
    pub fn parse(name: String, text: String, meter: &Meter<'_>) -> Result<Self, Diagnostic> {
        match outline(&text) {
            Ok(documents) => {
                meter.advance(&name, text.len());
                Ok(Self { name, is_change: false, text, converted: None, documents })
            }
            Err(error) if error.is_eof() => {
                let cut_off = Diagnostic::about(name, "the text is cut off before its end");
                Err(cut_off.at_offset(&text, text.trim_end().len()))
            }
            Err(_) => Self::parse_yaml(name, text, meter),
        }
    }

    fn parse_yaml(name: String, text: String, meter: &Meter<'_>) -> Result<Self, Diagnostic> {
        let json =
            yaml::to_json(&text, &|bytes| meter.advance(&name, bytes)).map_err(|error| error.in_source(&name))?;
        let documents = outline(&json)
            .map_err(|error| Diagnostic::about(&name, json::without_position(&error)).at_line(&text, error.line()))?;
        Ok(Self { name, is_change: false, text, converted: Some(json), documents })
    }

    /// As a failed export leaves one.
    pub fn is_empty(&self) -> bool {
        self.documents.iter().all(|document| document.head.form == Form::Empty)
    }

    fn json(&self) -> &str {
        self.converted.as_ref().unwrap_or(&self.text)
    }

    /// Each document, with its items if it has any.
    pub fn documents(&self) -> impl Iterator<Item = (Origin<'_>, &Head, Option<Vec<Origin<'_>>>)> {
        let origin = |span: &Range<usize>| Origin { file: self, json: &self.json()[span.clone()] };
        self.documents.iter().map(move |document| {
            let items = document.items.as_ref().map(|items| items.iter().map(origin).collect());
            (origin(&document.span), &document.head, items)
        })
    }
}

fn outline(json: &str) -> serde_json::Result<Vec<Outline>> {
    let span_of = |item: &RawValue| offset_in(json, item.get())..offset_in(json, item.get()) + item.get().len();
    let mut stream = serde_json::Deserializer::from_str(json).into_iter::<TopLevel<'_>>();
    let (mut documents, mut end) = (Vec::new(), 0);
    while let Some(top_level) = stream.next().transpose()? {
        let start = json.len() - json[end..].trim_start().len();
        end = stream.byte_offset();
        let items = top_level.items.map(|items| items.into_iter().map(span_of).collect());
        documents.push(Outline { span: start..end, items, head: top_level.head });
    }
    Ok(documents)
}

impl<'a> Origin<'a> {
    pub fn source(self) -> &'a str {
        &self.file.name
    }

    pub fn is_change(self) -> bool {
        self.file.is_change
    }

    /// A value inside this one.
    pub(super) fn part(self, json: &'a str) -> Self {
        Self { json, ..self }
    }

    pub fn line(self, field: &str) -> usize {
        line_of(self.file.json(), self.offset(field))
    }

    pub fn error(self, problem: Diagnostic) -> Diagnostic {
        let (file, offset) = (self.file, self.offset(&problem.field));
        let error = problem.in_source(&file.name);
        match &file.converted {
            Some(json) => error.at_line(&file.text, line_of(json, offset)),
            None => error.at_offset(&file.text, offset),
        }
    }

    fn offset(self, field: &str) -> usize {
        offset_in(self.file.json(), json::locate(self.json, field))
    }

    /// This document as it was written, for a parser whose rules differ from kubectl's.
    pub(super) fn as_configuration(self) -> BareConfiguration {
        let skipped = self.line("") - 1;
        let mut text = "\n".repeat(skipped);
        if self.file.converted.is_some() {
            let mut lines = self.file.text.split_inclusive('\n').skip(skipped);
            text.extend(lines.next());
            text.extend(lines.take_while(|line| !line.starts_with("---") && !line.starts_with("...")));
        } else {
            text.push_str(self.json);
        }
        BareConfiguration { text, source: self.file.name.clone() }
    }
}
