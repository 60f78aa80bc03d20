//! The variable `device`. Its maps note what is read of them, so that one verdict can serve all devices that agree in that.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use cel::ExecutionError;
use cel::common::traits::{Container, Indexer, Iterable, Iterator as Values, Sizer};
use cel::common::types::{CelBool, CelInt, CelMap, CelMapKey, CelString, MAP_TYPE, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use smol_str::format_smolstr;

use super::functions::{Quantity, Semver};
use crate::{Attribute, Device, Millis, Name};

thread_local! {
    /// Those of the evaluation in hand. The interpreter hands values no context to keep them in.
    static LATEST: RefCell<Reads> = RefCell::default();
}

/// The parts of a device that have been looked at, whether or not it has them.
#[derive(Default)]
pub struct Reads {
    /// Of attributes or capacities, as `domain/name`.
    names: BTreeSet<Name>,
    /// A map has been counted, compared or gone through.
    everything: bool,
}

/// Those parts of one device.
#[derive(PartialEq, Eq, Hash)]
pub struct Projection {
    driver: Name,
    is_shareable: bool,
    attributes: Vec<(Name, Attribute)>,
    capacities: Vec<(Name, Millis)>,
}

impl Reads {
    /// Adds those of the last evaluation, and returns whether any is new.
    pub fn add_latest(&mut self) -> bool {
        let before = (self.names.len(), self.everything);
        let latest = LATEST.take();
        self.names.extend(latest.names);
        self.everything |= latest.everything;
        before != (self.names.len(), self.everything)
    }

    pub fn project(&self, driver: &Name, device: &Device) -> Projection {
        let is_read = |name: &Name| self.everything || self.names.contains(name);
        let capacities = device.capacities.iter().filter(|capacity| is_read(&capacity.qualified_name));
        Projection {
            driver: driver.clone(),
            is_shareable: device.is_shareable,
            attributes: device.attributes.iter().filter(|(name, _)| is_read(name)).cloned().collect(),
            capacities: capacities.map(|capacity| (capacity.qualified_name.clone(), capacity.value)).collect(),
        }
    }
}

fn read_everything() {
    LATEST.with_borrow_mut(|reads| reads.everything = true);
}

pub fn of(driver: &str, device: &Device) -> Box<dyn Val> {
    let attributes = device.attributes.iter().map(|(name, value)| (name, attribute(value)));
    let capacities =
        device.capacities.iter().map(|capacity| (&capacity.qualified_name, Box::new(Quantity(capacity.value)) as _));
    let fields: [(&str, Box<dyn Val>); 4] = [
        ("driver", Box::new(CelString::from(driver.to_owned()))),
        ("allowMultipleAllocations", Box::new(CelBool::from(device.is_shareable))),
        ("attributes", Box::new(WatchedMap::of_domains(attributes))),
        ("capacity", Box::new(WatchedMap::of_domains(capacities))),
    ];
    Box::new(CelMap::from(HashMap::from(fields.map(|(name, value)| (CelMapKey::from(name), value)))))
}

fn attribute(attribute: &Attribute) -> Box<dyn Val> {
    match attribute {
        Attribute::Int(number) => Box::new(CelInt::from(*number)),
        Attribute::Bool(flag) => Box::new(CelBool::from(*flag)),
        // The API server admits no version that does not parse.
        Attribute::Version(text) if let Ok(version) = text.parse() => Box::new(Semver(version)),
        Attribute::String(text) | Attribute::Version(text) => Box::new(CelString::from(text.to_string())),
    }
}

type Entries = Vec<(CelString<'static>, Box<dyn Val>)>;

#[derive(Clone, Debug)]
struct WatchedMap {
    /// `None` for the map of domains, in which one that is unknown reads as an empty map.
    domain: Option<Name>,
    entries: Arc<Entries>,
}

impl WatchedMap {
    fn of_domains<'a>(values: impl Iterator<Item = (&'a Name, Box<dyn Val>)>) -> Self {
        let mut domains: BTreeMap<&str, Entries> = BTreeMap::new();
        for (qualified_name, value) in values {
            let (domain, name) = qualified_name.split_once('/').unwrap_or(("", qualified_name));
            domains.entry(domain).or_default().push((name.to_owned().into(), value));
        }
        let of_domain = |(domain, entries): (&str, Entries)| -> (_, Box<dyn Val>) {
            (domain.to_owned().into(), Box::new(Self { domain: Some(domain.into()), entries: entries.into() }))
        };
        Self { domain: None, entries: Arc::new(domains.into_iter().map(of_domain).collect()) }
    }

    fn find(&self, key: &str) -> Option<&(dyn Val + 'static)> {
        if let Some(domain) = &self.domain {
            LATEST.with_borrow_mut(|reads| reads.names.insert(format_smolstr!("{domain}/{key}")));
        }
        self.entries.iter().find(|(name, _)| name.inner() == key).map(|(_, value)| &**value)
    }
}

fn text_of<'a>(key: &'a (dyn Val + '_)) -> Result<&'a str, ExecutionError> {
    let wrong_type = || ExecutionError::UnexpectedType { got: key.get_type().name().into(), want: "string".into() };
    key.downcast_ref::<CelString>().map(CelString::inner).ok_or_else(wrong_type)
}

impl Indexer for WatchedMap {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let key = text_of(key)?;
        match self.find(key) {
            Some(value) => Ok(CowVal::Borrowed(value)),
            None if self.domain.is_none() => {
                Ok(CowVal::owned(Self { domain: Some(key.into()), entries: Arc::default() }))
            }
            None => Err(ExecutionError::no_such_key(key)),
        }
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

impl Container for WatchedMap {
    fn contains(&self, key: &dyn Val) -> Result<bool, ExecutionError> {
        if self.domain.is_none() {
            read_everything();
        }
        Ok(self.find(text_of(key)?).is_some())
    }
}

impl Sizer for WatchedMap {
    fn size(&self) -> CelInt {
        read_everything();
        (self.entries.len() as i64).into()
    }
}

struct Keys<'b>(std::slice::Iter<'b, (CelString<'static>, Box<dyn Val>)>);

impl<'b, 'v> Values<'b, 'v> for Keys<'b> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'v)> {
        self.0.next().map(|(key, _)| key as _)
    }
}

impl Iterable for WatchedMap {
    fn iter<'b, 'v>(&'b self) -> Box<dyn Values<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        read_everything();
        Box::new(Keys(self.entries.iter()))
    }
}

impl StaticVal for WatchedMap {}

impl Val for WatchedMap {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        &MAP_TYPE
    }

    fn equals(&self, other: &dyn Val) -> bool {
        let has = |(key, value): &(CelString, Box<dyn Val>)| {
            other.as_indexer().is_some_and(|other| other.get(key).is_ok_and(|others| value.equals(others.as_ref())))
        };
        let size = self.size();
        other.as_sizer().is_some_and(|other| other.size() == size) && self.entries.iter().all(has)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self)
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }
}
