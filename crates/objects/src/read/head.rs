//! The top level of a document, read just far enough to tell what it is.

use std::fmt;

use berth_engine::model::Name;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::Diagnostic;
use crate::json::{self, Text};
use crate::names::{VOLCANO_KEY, YUNIKORN_KEY};

const CONFIGURATION_KEYS: [&str; 6] = ["partitions", YUNIKORN_KEY, "actions", "tiers", "configurations", VOLCANO_KEY];

#[derive(Debug, Default)]
pub(super) struct Head {
    pub api_version: Name,
    pub kind: Name,
    pub form: Form,
    /// A snapshot's `berth` member, as JSON.
    pub berth: Option<String>,
    pub fault: Option<Box<Diagnostic>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Object,
    /// An object with a key that either dialect's configuration has.
    Configuration,
    Array,
    Empty,
    Scalar,
}

type Items<'a> = Option<Vec<&'a RawValue>>;

/// A head, and the items under it.
#[derive(Default)]
pub(super) struct TopLevel<'a> {
    pub head: Head,
    pub items: Items<'a>,
}

impl<'a> TopLevel<'a> {
    /// Reads an item of a list, whose JSON is known to be sound, and stops once it is known not to be a list itself.
    pub fn of_item(json: &'a str) -> Self {
        let mut top_level = Self::default();
        let skim = Skim { top_level: &mut top_level, stop_early: true };
        if let Err(error) = serde_json::Deserializer::from_str(json).deserialize_any(skim)
            && !top_level.head.is_settled()
        {
            top_level.head.fault = Some(Box::new(Diagnostic::new(json::without_position(&error))));
        }
        top_level
    }
}

impl Head {
    fn is_settled(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty() && !self.kind.ends_with("List")
    }

    fn set(&mut self, key: &str, value: &RawValue) {
        let slot = if key == "kind" { &mut self.kind } else { &mut self.api_version };
        let fault = match json::parse(value.get()) {
            _ if !slot.is_empty() => Diagnostic::in_field(key, "is given twice; is a --- missing before this object?"),
            Ok(name) => return *slot = name,
            Err(problem) => problem.within(key),
        };
        self.fault.get_or_insert(Box::new(fault));
    }
}

impl<'de> Deserialize<'de> for TopLevel<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut top_level = Self::default();
        deserializer.deserialize_any(Skim { top_level: &mut top_level, stop_early: false })?;
        Ok(top_level)
    }
}

struct Skim<'w, 'a> {
    top_level: &'w mut TopLevel<'a>,
    stop_early: bool,
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: Error>(self, _: $type) -> Result<(), E> {
            self.top_level.head.form = Form::Scalar;
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Skim<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    scalars!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.top_level.head.form = Form::Empty;
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        self.top_level.head.form = Form::Array;
        self.top_level.items = Some(Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(items))?);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let TopLevel { head, items } = self.top_level;
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                "apiVersion" | "kind" => head.set(&key, map.next_value()?),
                "items" if !head.is_settled() => {
                    items.get_or_insert_default().extend(map.next_value::<Items<'de>>()?.into_iter().flatten())
                }
                "berth" => head.berth = Some(map.next_value::<&RawValue>()?.get().to_owned()),
                key => {
                    if CONFIGURATION_KEYS.contains(&key) {
                        head.form = Form::Configuration;
                    }
                    map.next_value::<IgnoredAny>()?;
                }
            }
            if self.stop_early && head.is_settled() {
                // The only way to leave the rest unread.
                return Err(A::Error::custom(""));
            }
        }
        Ok(())
    }
}
