use std::fmt;

use smol_str::{SmolStr, SmolStrBuilder};

use super::Shared;

/// A string that is cheap to clone.
pub type Name = SmolStr;

/// `namespace/name`. Keys order as that text does.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(SmolStr);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        let mut text = SmolStrBuilder::new();
        text.push_str(namespace);
        text.push('/');
        text.push_str(name);
        Self(text.finish())
    }

    #[inline]
    pub fn namespace(&self) -> &str {
        &self.0[..self.0.bytes().position(|byte| byte == b'/').unwrap_or(0)]
    }

    #[inline]
    pub fn name(&self) -> &str {
        self.0.bytes().position(|byte| byte == b'/').map_or("", |slash| &self.0[slash + 1..])
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A set of labels, sorted by key. Of two pairs with one key, the later stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Shared<Vec<(Name, Name)>>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&Name> {
        self.0.binary_search_by(|(k, _)| k.as_str().cmp(key)).ok().map(|at| &self.0[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: Into<Name>, V: Into<Name>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut pairs: Vec<(Name, Name)> = pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(Shared::new(pairs))
    }
}
