//! Kubernetes' quantities, such as `100m`, `1.5Gi` and `1e3`.

use std::borrow::Cow;
use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use berth_engine::model::{Amount, CPU, Resources};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::wire::Quantities;
use crate::{Diagnostic, json};

const UNIT: u128 = 1000;
const LARGEST: u128 = i64::MAX as u128 * UNIT;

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
        fn digits(text: &str) -> (&str, &str) {
            text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
        }
        let refuse = || NotAQuantity(text.chars().take(40).collect());
        let signed = text.trim();
        let (whole, rest) = digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let (twos, tens) = scale(suffix).filter(|_| !signed.is_empty()).ok_or_else(refuse)?;
        let size = millis(whole, fraction, twos, tens) as i128;
        Ok(Self { millis: if signed.starts_with('-') { -size } else { size } })
    }
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

/// `whole.fraction` × 2^`twos` × 10^`tens` in thousandths, rounded up. It is exact for any number of digits.
fn millis(whole: &str, fraction: &str, twos: u32, tens: i32) -> u128 {
    let digits = whole.bytes().chain(fraction.bytes()).map(|digit| u128::from(digit - b'0'));
    let count = (whole.len() + fraction.len()) as i64;
    let point = whole.len() as i64 + i64::from(tens) + 3;
    let above = point.clamp(0, count) as usize;

    let zeros = (point - count).clamp(0, 38) as u32;
    let integer = digits.clone().take(above).fold(0u128, |sum, digit| sum.saturating_mul(10).saturating_add(digit));
    let integer = integer.saturating_mul(10u128.pow(zeros)).saturating_mul(1 << twos);

    // Long multiplication of what lies below the point, from its last digit up.
    let below = digits.rev().take(count as usize - above).chain(std::iter::repeat_n(0, (-point).clamp(0, 20) as usize));
    let (carry, inexact) = below.fold((0, false), |(carry, inexact), digit| {
        let product = (digit << twos) + carry;
        (product / 10, inexact || !product.is_multiple_of(10))
    });
    integer.saturating_add(carry + u128::from(inexact)).min(LARGEST)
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
    let amounts = list.unwrap_or_default().0;
    let negative = amounts
        .iter()
        .find(|(_, amount)| *amount < 0)
        .map(|(name, _)| Diagnostic::in_field(name.as_str(), "must not be negative"));
    negative.map_or(Ok(amounts), Err)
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
