//! How the engine's values are spelt in JSON.

use std::fmt::Display;

use berth_engine::model::{CPU, Key, Resources, Time};
use berth_engine::report::{EvictionReason, Reason};
use berth_objects::format_time;
use serde::{Serialize, Serializer};

/// A number that has no decimal point when it is whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 { to.serialize_i64(whole) } else { to.serialize_f64(self.0) }
    }
}

/// Resources as an object of numbers: cores for `cpu`, bytes for memory and storage, and units for the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amounts(pub Resources);

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let per_unit = |resource: &str| if resource == CPU { 1000.0 } else { 1.0 };
        to.collect_map(self.0.iter().map(|(resource, amount)| (resource, Number(amount as f64 / per_unit(resource)))))
    }
}

/// A value as its `Display`, which is worked out only when it is printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self.0)
    }
}

pub fn key<S: Serializer>(key: &Key, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(key.as_str())
}

pub fn optional_key<S: Serializer>(key: &Option<Key>, to: S) -> Result<S::Ok, S::Error> {
    key.as_ref().map(Key::as_str).serialize(to)
}

pub fn time<S: Serializer>(time: &Time, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&format_time(*time))
}

pub fn optional_time<S: Serializer>(time: &Option<Time>, to: S) -> Result<S::Ok, S::Error> {
    time.map(format_time).serialize(to)
}

pub fn reason<S: Serializer>(reason: &Reason, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(reason.as_str())
}

pub fn eviction_reason<S: Serializer>(reason: &EvictionReason, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(reason.as_str())
}

pub fn pairs<S: Serializer>(pairs: &[(&'static str, Number)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_have_no_decimal_point() {
        let numbers = [587.0, 0.0, -0.0, 87.5, 1e300].map(Number);
        assert_eq!(serde_json::to_string(&numbers).unwrap(), "[587,0,0,87.5,1e+300]");
    }

    #[test]
    fn cpu_is_in_cores_and_memory_in_bytes() {
        let amounts = Amounts([("cpu", 1500), ("memory", 1 << 30)].into_iter().collect());
        assert_eq!(serde_json::to_string(&amounts).unwrap(), r#"{"cpu":1.5,"memory":1073741824}"#);
    }
}
