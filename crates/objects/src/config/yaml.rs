//! YAML as a tree that keeps each line number and each scalar as it was written.
//!
//! Both schedulers type a scalar by the field that it is read into, and tell `10` from `"10"`. A deserializer would
//! settle the type first.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::Diagnostic;

/// Deep enough for a queue tree of 40 levels, and shallow enough for any recursion over the result.
const MAX_DEPTH: usize = 96;
/// How many bytes anchors and aliases may add to a file.
const MAX_COPIED: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Yaml {
    pub line: usize,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    Null,
    Scalar(String, Style),
    List(Vec<Yaml>),
    Map(Vec<Entry>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    Plain,
    Quoted,
    /// A `|` block, whose lines are those of the file.
    Literal,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Yaml,
}

/// What an absent field reads as.
pub static NULL: Yaml = Yaml { line: 1, value: Value::Null };

impl Yaml {
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.value, Value::Scalar(_, Style::Literal))
    }

    /// The last value of this key, or null.
    pub fn get(&self, key: &str) -> &Self {
        let entries = self.entries().unwrap_or_default();
        entries.iter().rfind(|entry| entry.key == key).map_or(&NULL, |entry| &entry.value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().unwrap_or_default().iter().any(|entry| entry.key == key)
    }

    pub fn entries(&self) -> Result<&[Entry], Diagnostic> {
        match &self.value {
            Value::Null => Ok(&[]),
            Value::Map(entries) => Ok(entries),
            _ => Err(self.expected("a map")),
        }
    }

    /// The items that are not null.
    pub fn items(&self) -> Result<impl Iterator<Item = &Self>, Diagnostic> {
        let items: &[Self] = match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => return Err(self.expected("a list")),
        };
        Ok(items.iter().filter(|item| !item.is_null()))
    }

    /// Any scalar, as it was written.
    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Value::Null => Ok(""),
            Value::Scalar(text, _) => Ok(text),
            _ => Err(self.expected("text")),
        }
    }

    /// `None` for null. Go's YAML also takes `yes`, `on` and their like.
    pub fn flag(&self) -> Result<Option<bool>, Diagnostic> {
        match self.plain().map(str::to_lowercase).as_deref() {
            _ if self.is_null() => Ok(None),
            Some("true" | "yes" | "on" | "y") => Ok(Some(true)),
            Some("false" | "no" | "off" | "n") => Ok(Some(false)),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn integer(&self) -> Option<i64> {
        let text = self.plain().filter(|text| !text.starts_with('_'))?.replace('_', "");
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter();
        let mut prefixed =
            prefixed.filter_map(|(prefix, base)| i64::from_str_radix(text.strip_prefix(prefix)?, base).ok());
        prefixed.next().or_else(|| text.parse().ok())
    }

    /// A finite number, whole or not.
    pub fn number(&self) -> Option<f64> {
        let whole = self.integer().map(|whole| whole as f64);
        whole.or_else(|| self.plain()?.parse().ok()).filter(|number: &f64| number.is_finite())
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::on_line(self.line, format!("expected {what}, found {self}"))
    }

    fn plain(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text, Style::Plain) => Some(text),
            _ => None,
        }
    }

    fn extent(&self) -> Extent {
        let mut extent = Extent { bytes: size_of::<Entry>(), depth: 0 };
        match &self.value {
            Value::Null => {}
            Value::Scalar(text, _) => extent.bytes += text.len(),
            Value::List(items) => {
                for item in items {
                    extent.add_child(item.extent());
                }
            }
            Value::Map(entries) => {
                for entry in entries {
                    extent.bytes += entry.key.len();
                    extent.add_child(entry.value.extent());
                }
            }
        }
        extent
    }
}

/// What a node takes in memory, and how many levels are below it.
struct Extent {
    bytes: usize,
    depth: usize,
}

impl Extent {
    fn add_child(&mut self, child: Self) {
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

impl fmt::Display for Yaml {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Null => f.write_str("nothing"),
            Value::Scalar(text, Style::Plain) => write!(f, "`{text:.80}`"),
            Value::Scalar(text, _) => write!(f, "`\"{:.80}\"`", text.escape_debug().to_string()),
            Value::List(_) => f.write_str("a list"),
            Value::Map(_) => f.write_str("a map"),
        }
    }
}

/// The documents of a text, without the empty ones.
pub fn documents(text: &str) -> Result<Vec<Yaml>, Diagnostic> {
    let mut builder = Builder { parser: crate::yaml::parser(text), anchors: HashMap::default(), copied: 0 };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, line) if event.is_node() => {
                documents.extend(Some(builder.node(event, line, 0)?).filter(|document| !document.is_null()));
            }
            _ => {}
        }
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Yaml>,
    copied: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Diagnostic> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err(Diagnostic::on_line(error.marker().line(), format!("bad YAML: {}", error.info()))),
            None => Err(Diagnostic::new("bad YAML: the text ends too soon")),
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Yaml, Diagnostic> {
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                match style {
                    ScalarStyle::Plain { .. } if !is_text => match &*value {
                        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
                        _ => Value::Scalar(value.into_owned(), Style::Plain),
                    },
                    ScalarStyle::Literal { .. } => Value::Scalar(value.into_owned(), Style::Literal),
                    _ => Value::Scalar(value.into_owned(), Style::Quoted),
                }
            }
            Event::SequenceStart { .. } => Value::List(self.children(depth)?),
            Event::MappingStart { .. } => Value::Map(entries(self.children(depth)?)?),
            _ => {
                let anchored = event.alias_id().and_then(|id| self.anchors.get(&id));
                let anchored =
                    anchored.ok_or_else(|| Diagnostic::on_line(line, "bad YAML: an alias has no complete anchor"))?;
                return copy(anchored, &mut self.copied, line, depth);
            }
        };
        let node = Yaml { line, value };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, copy(&node, &mut self.copied, line, depth)?);
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Yaml>, Diagnostic> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => return Ok(children),
                (event, line) => children.push(self.node(event, line, depth + 1)?),
            }
        }
    }
}

fn copy(node: &Yaml, copied: &mut usize, line: usize, depth: usize) -> Result<Yaml, Diagnostic> {
    let Extent { bytes, depth: below } = node.extent();
    *copied += bytes;
    if *copied > MAX_COPIED {
        return Err(Diagnostic::on_line(line, format!("aliases expand to more than {} MiB", MAX_COPIED >> 20)));
    }
    if depth + below > MAX_DEPTH { Err(too_deep(line)) } else { Ok(node.clone()) }
}

fn too_deep(line: usize) -> Diagnostic {
    Diagnostic::on_line(line, format!("nested more than {MAX_DEPTH} levels deep"))
}

/// Pairs keys with values, and fills in what `<<` brings.
fn entries(children: Vec<Yaml>) -> Result<Vec<Entry>, Diagnostic> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match (key.plain(), value.value) {
            (Some("<<"), Value::List(maps)) => merged.extend(maps),
            (Some("<<"), map) => merged.push(Yaml { line: value.line, value: map }),
            (_, held) => {
                let value = Yaml { line: value.line, value: held };
                entries.push(Entry { key: key.text()?.to_owned(), line: key.line, value });
            }
        }
    }
    if !merged.is_empty() {
        let mut seen: HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
        for map in &merged {
            entries.extend(map.entries()?.iter().filter(|entry| seen.insert(entry.key.clone())).cloned());
        }
    }
    Ok(entries)
}
