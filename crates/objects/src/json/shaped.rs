//! A deserializer around serde_json's, for where serde's habits differ from the API server's.
//!
//! Serde would read a list as a struct, field by field, and refuse `tolerations: null`. Go does the opposite.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{CowStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Field, Text, proofread};

pub(super) struct Shaped<'a, D> {
    pub inner: D,
    pub at: &'a Field<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Any,
    Flag,
    Integer,
    Text,
    List,
    Map,
    Struct(&'static [&'static str]),
}

macro_rules! expect {
    ($($shape:ident: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.deserialize_any(Check { visitor, shape: Shape::$shape, at: self.at })
        }
    )*)*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Shaped<'_, D> {
    type Error = D::Error;

    expect! {
        Any: deserialize_any;
        Flag: deserialize_bool;
        Integer: deserialize_i32 deserialize_i64 deserialize_u16 deserialize_u32 deserialize_u64;
        Text: deserialize_str deserialize_string;
        List: deserialize_seq;
        Map: deserialize_map;
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(Check { visitor, shape: Shape::Struct(fields), at: self.at })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_option(Check { visitor, shape: Shape::Any, at: self.at })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_newtype_struct(name, Check { visitor, shape: Shape::Any, at: self.at })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_ignored_any(visitor)
    }
}

struct Check<'a, V> {
    visitor: V,
    shape: Shape,
    at: &'a Field<'a>,
}

impl Shape {
    #[cold]
    fn refuse<E: Error>(self, found: impl fmt::Display) -> E {
        let expected = match self {
            Self::Any => "a value",
            Self::Flag => "true or false",
            Self::Integer => "a whole number",
            Self::Text => "a string",
            Self::List => "a list",
            Self::Map | Self::Struct(_) => "an object",
        };
        E::custom(format!("expected {expected}, found {found}"))
    }

    #[cold]
    fn refuse_scalar<E: Error>(self, found: impl fmt::Display) -> E {
        self.refuse(format!("{found}{}", if self == Self::Text { "; put the value in quotes" } else { "" }))
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Check<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.visitor.expecting(f)
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        match self.shape {
            Shape::Any => self.visitor.visit_unit(),
            Shape::Flag => self.visitor.visit_bool(false),
            Shape::Integer => self.visitor.visit_u64(0),
            Shape::Text => self.visitor.visit_borrowed_str(""),
            Shape::List => self.visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<()>())),
            Shape::Map | Shape::Struct(_) => {
                self.visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
            }
        }
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.visitor.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.visitor.visit_some(Shaped { inner, at: self.at })
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.visitor.visit_newtype_struct(Shaped { inner, at: self.at })
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<V::Value, E> {
        match self.shape {
            Shape::Any | Shape::Flag => self.visitor.visit_bool(flag),
            shape => Err(shape.refuse_scalar(format_args!("the boolean {flag}"))),
        }
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<V::Value, E> {
        match self.shape {
            Shape::Any => self.visitor.visit_u64(number),
            Shape::Integer => self.visitor.visit_u64(number).map_err(|_: E| out_of_range(number)),
            shape => Err(shape.refuse_scalar(format_args!("the number {number}"))),
        }
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<V::Value, E> {
        match self.shape {
            Shape::Any => self.visitor.visit_i64(number),
            Shape::Integer => self.visitor.visit_i64(number).map_err(|_: E| out_of_range(number)),
            shape => Err(shape.refuse_scalar(format_args!("the number {number}"))),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<V::Value, E> {
        match self.shape {
            Shape::Any => self.visitor.visit_f64(number),
            // kubectl sends 3.0 as 3.
            Shape::Integer if number.fract() == 0.0 => self.visit_i64(number as i64),
            shape => Err(shape.refuse_scalar(format_args!("the number {number:?}"))),
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.check_text(text)?;
        self.visitor.visit_str(text)
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.check_text(text)?;
        self.visitor.visit_borrowed_str(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        match self.shape {
            Shape::Any | Shape::List => self.visitor.visit_seq(Items { inner, at: self.at, next: 0 }),
            shape => Err(shape.refuse("a list")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        let fields = match self.shape {
            Shape::Struct(fields) if self.at.findings.borrow().looks_at_keys() => Some(fields),
            Shape::Any | Shape::Map | Shape::Struct(_) => None,
            shape => return Err(shape.refuse("an object")),
        };
        let mut entries = Entries { inner, at: self.at, key: Cow::Borrowed(""), value_is_next: false, fields };
        let outcome = self.visitor.visit_map(&mut entries);
        // A derived struct gives up between a key and its value only if it has had that key before.
        if outcome.is_err() && entries.value_is_next && matches!(self.shape, Shape::Struct(_)) {
            blame(&self.at.key(&entries.key));
            return Err(A::Error::custom("is given twice"));
        }
        outcome
    }
}

impl<V> Check<'_, V> {
    fn check_text<E: Error>(&self, text: &str) -> Result<(), E> {
        match self.shape {
            Shape::Text => {}
            Shape::Any => proofread::check_text(self.at, text),
            shape => return Err(shape.refuse(format_args!("the string \"{text:.40}\""))),
        }
        Ok(())
    }
}

fn out_of_range<E: Error>(number: impl fmt::Display) -> E {
    E::custom(format!("{number} is out of range"))
}

/// Remembers the innermost field that failed.
#[cold]
fn blame(at: &Field<'_>) {
    at.findings.borrow_mut().failed_at.get_or_insert_with(|| at.to_string());
}

struct Seed<'a, S> {
    seed: S,
    at: &'a Field<'a>,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Seed<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.seed.deserialize(Shaped { inner, at: self.at }).inspect_err(|_| blame(self.at))
    }
}

struct Items<'a, A> {
    inner: A,
    at: &'a Field<'a>,
    next: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.next += 1;
        self.inner.next_element_seed(Seed { seed, at: &self.at.index(self.next - 1) })
    }
}

struct Entries<'a, 'de, A> {
    inner: A,
    at: &'a Field<'a>,
    key: Cow<'de, str>,
    value_is_next: bool,
    /// The names to hold each key against.
    fields: Option<&'static [&'static str]>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Entries<'_, 'de, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let Some(Text(key)) = self.inner.next_key()? else { return Ok(None) };
        if let Some(fields) = self.fields.filter(|fields| !fields.contains(&&*key)) {
            self.at.key(&key).pass_over();
            if self.at.findings.borrow().proofread {
                proofread::check_key(&self.at.key(&key), &key, fields);
            }
        }
        self.key = key;
        let key = seed.deserialize(CowStrDeserializer::new(self.key.clone()))?;
        self.value_is_next = true;
        Ok(Some(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.value_is_next = false;
        self.inner.next_value_seed(Seed { seed, at: &self.at.key(&self.key) })
    }
}
