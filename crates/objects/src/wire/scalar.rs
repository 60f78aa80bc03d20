//! Values with a spelling of their own.

use std::fmt;
use std::marker::PhantomData;

use berth_engine::model::{Labels, Name, Resources, Time};
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::Text;
use crate::{Quantity, format_time, is_scheduling_annotation, parse_time};

/// A small map, sorted by key. Of two entries with one key, the later stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairs<V>(Vec<(Name, V)>);

pub type Quantities = Pairs<Quantity>;

impl<V> Pairs<V> {
    fn sorted(mut pairs: Vec<(Name, V)>) -> Self {
        if !pairs.is_sorted_by(|a, b| a.0 < b.0) {
            pairs.reverse();
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            pairs.dedup_by(|a, b| a.0 == b.0);
        }
        Self(pairs)
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.find(key).ok().map(|at| &self.0[at].1)
    }

    pub fn set(&mut self, key: &str, value: V) {
        match self.find(key) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (key.into(), value)),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(key))
    }
}

impl Pairs<Name> {
    pub fn to_labels(&self) -> Labels {
        self.0.iter().cloned().collect()
    }
}

impl Quantities {
    pub fn to_resources(&self) -> Resources {
        self.iter().map(|(resource, quantity)| (resource, quantity.of(resource))).collect()
    }
}

/// Reads the entries whose key it is told to keep.
struct Keep<V>(fn(&str) -> bool, PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for Keep<V> {
    type Value = Pairs<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<V>, A::Error> {
        let mut pairs = Vec::new();
        while let Some(key) = map.next_key::<Name>()? {
            if self.0(&key) {
                pairs.push((key, map.next_value()?));
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Pairs::sorted(pairs))
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Keep(|_| true, PhantomData))
    }
}

impl<V: Serialize> Serialize for Pairs<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// The annotations that bear on scheduling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Annotations(pub Pairs<Name>);

impl<'de> Deserialize<'de> for Annotations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Keep(is_scheduling_annotation, PhantomData)).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp(pub Time);

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_time(&Text::deserialize(deserializer)?.0).map(Self).map_err(D::Error::custom)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format_time(self.0))
    }
}

/// A field of which only the presence matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Present {}

impl<'de> Deserialize<'de> for Present {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self {})
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a whole number or a percentage")]
pub enum IntOrString {
    Int(i32),
    String(Name),
}
