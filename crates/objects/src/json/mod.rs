//! JSON, read as the API server reads it, with every finding tied to a field.
//!
//! ```text
//! field    where in an object a reader stands, and what it has found there
//! shaped   the deserializer: null is empty, shapes are checked, mistakes are noticed
//! typo     near misses of field names and quantities
//! locate   from a field's path back to its place in the text
//! ```

mod field;
mod locate;
mod shaped;
mod typo;

use std::cell::RefCell;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Problem;
pub(crate) use field::{Field, Findings};
pub(crate) use locate::{Members, Text, locate, offset_in};
pub(crate) use typo::is_near;

/// Like `serde_json::from_str`, but a fault names its field, and `null` is an empty value as it is in Go.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Problem> {
    parse_noting(json, &RefCell::default())
}

pub(crate) fn parse_noting<'a, T: Deserialize<'a>>(json: &'a str, findings: &RefCell<Findings>) -> Result<T, Problem> {
    let mut source = serde_json::Deserializer::from_str(json);
    T::deserialize(shaped::Shaped { inner: &mut source, at: &Field::root(findings) }).map_err(|error| {
        let field = findings.borrow_mut().failed_at.take().unwrap_or_default();
        let message = without_position(&error);
        match message.strip_prefix("duplicate field `") {
            Some(name) => Problem::new(name.trim_end_matches('`'), "is given twice").within(&field),
            None => Problem::new(field, message),
        }
    })
}

/// Like `serde_json::from_value`, but a fault names its field.
pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| Problem::new(error.path().to_string().trim_start_matches('.'), error.inner().to_string()))
}

/// Adds to a list of an object, which need not have one yet.
pub(crate) fn append(parent: &mut Value, list: &str, item: Value) {
    match &mut parent[list] {
        Value::Array(items) => items.push(item),
        absent => *absent = Value::Array(vec![item]),
    }
}

pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}
