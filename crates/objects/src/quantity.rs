//! Kubernetes' quantities, such as `100m`, `1.5Gi` and `1e3`.

use std::borrow::Cow;
use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use berth_engine::model::{Amount, CPU, Resources};
use berth_quantity::{LARGEST, UNIT};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::wire::Quantities;
use crate::{Diagnostic, json};

/// A quantity as the API server stores it: rounded away from zero to a thousandth, and no larger than 2⁶³ − 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    millis: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a quantity such as 2, 0.5, 100m or 4Gi, found {0:?}")]
pub struct NotAQuantity(String);

impl Quantity {
    /// In whole units, rounded away from zero.
    pub fn units(self) -> i64 {
        self.in_steps_of(UNIT)
    }

    /// In thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        self.in_steps_of(1)
    }

    /// In thousandths, however large.
    pub(crate) fn exact(self) -> i128 {
        self.millis
    }

    /// As the model counts `resource`, which may be a quota's key such as `requests.cpu`.
    pub fn of(self, resource: &str) -> i64 {
        self.in_steps_of(step_of(resource))
    }

    /// The quantity that the model's `amount` of `resource` stands for.
    pub fn from_amount(resource: &str, amount: i64) -> Self {
        Self { millis: i128::from(amount) * step_of(resource) as i128 }
    }

    pub fn is_whole(self) -> bool {
        self.millis.unsigned_abs().is_multiple_of(UNIT)
    }

    fn in_steps_of(self, step: u128) -> i64 {
        let steps = i64::try_from(self.millis.unsigned_abs().div_ceil(step)).unwrap_or(i64::MAX);
        if self.millis < 0 { -steps } else { steps }
    }
}

fn step_of(resource: &str) -> u128 {
    if resource == CPU || resource.ends_with(".cpu") { 1 } else { UNIT }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { millis: (self.millis + other.millis).clamp(-(LARGEST as i128), LARGEST as i128) }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_whole() {
            serializer.collect_str(&self.units())
        } else {
            serializer.collect_str(&format_args!("{}m", self.millis))
        }
    }
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Self, NotAQuantity> {
        let millis = berth_quantity::parse(text).ok_or_else(|| NotAQuantity(text.chars().take(40).collect()))?;
        Ok(Self { millis })
    }
}

/// Nothing that Berth reads may be negative.
impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Spelling;

        impl Visitor<'_> for Spelling {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity such as 2, 0.5, 100m or 4Gi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                match text.parse::<Quantity>().map_err(E::custom)? {
                    Quantity { millis: ..0 } => Err(E::custom(format!("expected 0 or more, found {text:.40}"))),
                    quantity => Ok(quantity),
                }
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                Ok(Quantity { millis: (u128::from(number) * UNIT).min(LARGEST) as i128 })
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_unit<E: de::Error>(self) -> Result<Quantity, E> {
                Ok(Quantity::default())
            }
        }

        deserializer.deserialize_any(Spelling)
    }
}

/// Quantities by resource name, as they stand in an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceList(pub Resources);

impl ResourceList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A map of Kubernetes quantities, or null.
pub(crate) fn amounts(list: &Value) -> Result<Resources, Diagnostic> {
    let list: Option<ResourceList> = json::from_value(list)?;
    Ok(list.unwrap_or_default().0)
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Quantities::deserialize(deserializer)?.to_resources()))
    }
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, amount)| (name, Amount(name, amount).to_string())))
    }
}

impl JsonSchema for ResourceList {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ResourceList".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        const NUMBER: &str = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)";
        json_schema!({
            "type": "object",
            "additionalProperties": {
                "anyOf": [{"type": "integer"}, {"type": "string"}],
                "pattern": format!("^{NUMBER}([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$"),
                "x-kubernetes-int-or-string": true,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn every_spelling_of_an_amount_reads_the_same() {
        for text in ["1500m", "1.5", "+1.5", "01.500", "15e-1", "0.15E+1", ".0015k", "1500000u", " 1.5 "] {
            assert_eq!(read(text).millis(), 1500, "{text}");
        }
        for text in ["1.5Gi", "1536Mi", "1610612736", "1610612736.", "1.610612736G", "1610612736000m"] {
            assert_eq!(read(text).units(), 3 << 29, "{text}");
        }
    }

    #[test]
    fn e_alone_is_exa_and_e_with_digits_is_an_exponent() {
        assert_eq!(read("1E").units(), 1_000_000_000_000_000_000);
        assert_eq!(read("1E3").units(), 1000);
        assert_eq!(read("1Ei").units(), 1 << 60);
    }

    #[test]
    fn any_remainder_rounds_up() {
        assert_eq!(read("512m").units(), 1);
        assert_eq!(read("0.0001").millis(), 1);
        assert_eq!(read("1.1Gi").units(), 1_181_116_007);
        assert_eq!(read("1e-2000000000").millis(), 1);
        assert_eq!(read(&format!("1.{}1Ki", "0".repeat(100))).units(), 1025);
        assert_eq!(read("0.0009765625Ki").units(), 1);
    }

    #[test]
    fn huge_amounts_stop_at_the_largest() {
        for text in ["8Ei", "1e2000000000", &"9".repeat(100)] {
            assert_eq!((read(text).units(), read(text).millis()), (i64::MAX, i64::MAX), "{text}");
        }
        assert_eq!(read("0e2000000000").units(), 0);
    }

    #[test]
    fn what_kubernetes_refuses_is_refused() {
        for text in ["", "1K", "1gi", "1GB", "1 Gi", "1,5", "1e", "1e1.5", "1.2.3", "0x10", "--1", "one", "１"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }
}
