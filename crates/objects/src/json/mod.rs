//! JSON, read as the API server reads it, with every finding tied to a field.
//!
//! ```text
//! field       where in an object a reader stands, and what it has found there
//! shaped      the deserializer: null is empty, shapes are checked, mistakes are noticed
//! proofread   near misses of field names and quantities
//! locate      from a field's path back to its place in the text
//! ```

mod field;
mod locate;
mod proofread;
mod shaped;

use std::cell::RefCell;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Diagnostic;

pub(crate) use field::{Field, Findings};
pub(crate) use locate::{Members, Text, locate, offset_in};

/// Like `serde_json::from_str`, but a fault names its field, and `null` is an empty value as it is in Go.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Diagnostic> {
    parse_noting(json, &RefCell::default())
}

pub(crate) fn parse_noting<'a, T: Deserialize<'a>>(
    json: &'a str,
    findings: &RefCell<Findings>,
) -> Result<T, Diagnostic> {
    let mut source = serde_json::Deserializer::from_str(json);
    T::deserialize(shaped::Shaped { inner: &mut source, at: &Field::root(findings) }).map_err(|error| {
        let field = findings.borrow_mut().failed_at.take().unwrap_or_default();
        Diagnostic::in_field(field, without_position(&error))
    })
}

/// Like `serde_json::from_value`, but a fault names its field.
pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Diagnostic> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        Diagnostic::in_field(error.path().to_string().trim_start_matches('.'), error.inner().to_string())
    })
}

/// Adds to a list of an object, which need not have one yet.
pub(crate) fn append(parent: &mut Value, list: &str, item: Value) {
    match &mut parent[list] {
        Value::Array(items) => items.push(item),
        absent => *absent = Value::Array(vec![item]),
    }
}

/// serde_json offers its message only with the position at its end, which is seldom one in the user's file.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).to_owned()
}
