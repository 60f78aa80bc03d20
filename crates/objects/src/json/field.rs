use std::cell::RefCell;
use std::fmt;

use crate::Diagnostic;

/// Past this many findings of one sort in an object, more would tell nothing new.
const ENOUGH: usize = 16;

/// What reading one object has turned up. Reading goes on past each, so that a stored object is never lost whole.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The API server would refuse it.
    pub invalid: Vec<Diagnostic>,
    /// A later Kubernetes may know the value. Berth does not.
    pub unknown: Vec<Diagnostic>,
    /// It can be read, but is hardly what its author meant.
    pub doubtful: Vec<Diagnostic>,
    /// Whether to look for near misses, which takes time.
    pub proofread: bool,
    /// Set for a kind that must not pass over any field of its spec: those that Berth does not read.
    pub unknown_fields: Option<Vec<String>>,
    /// The field at which deserializing gave up.
    pub(super) failed_at: Option<String>,
}

impl Findings {
    pub fn proofreading() -> Self {
        Self { proofread: true, ..Self::default() }
    }

    pub(super) fn looks_at_keys(&self) -> bool {
        self.proofread || self.unknown_fields.is_some()
    }
}

/// A place in an object. It lives on the stack, and becomes text only when something is found there.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    step: Step<'a>,
    pub findings: &'a RefCell<Findings>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    Key(&'a Field<'a>, &'a str),
    Index(&'a Field<'a>, usize),
}

impl<'a> Field<'a> {
    pub fn root(findings: &'a RefCell<Findings>) -> Self {
        Self { step: Step::Root, findings }
    }

    pub fn key<'b>(&'b self, key: &'b str) -> Field<'b> {
        Field { step: Step::Key(self, key), findings: self.findings }
    }

    pub fn index(&self, index: usize) -> Field<'_> {
        Field { step: Step::Index(self, index), findings: self.findings }
    }

    pub(super) fn last_key(&self) -> Option<&str> {
        match self.step {
            Step::Key(_, key) => Some(key),
            _ => None,
        }
    }

    /// Reads the list at `key`, leaving out the items that cannot be read.
    pub fn each<T, R>(&self, key: &str, items: &[T], mut read: impl FnMut(&T, &Field<'_>) -> Option<R>) -> Vec<R> {
        let list = self.key(key);
        items.iter().enumerate().filter_map(|(index, item)| read(item, &list.index(index))).collect()
    }

    /// What `value` stands for. A name that is in the table but for its case is a mistake; any other may be news.
    pub fn choice<T: Copy>(&self, value: &str, table: &[(&str, T)]) -> Option<T> {
        if let Some(&(_, meaning)) = table.iter().find(|(name, _)| *name == value) {
            return Some(meaning);
        }
        let names: Vec<&str> = table.iter().map(|&(name, _)| name).filter(|name| !name.is_empty()).collect();
        let known = names.join(", ");
        if value.is_empty() || names.iter().any(|name| name.eq_ignore_ascii_case(value)) {
            self.invalid(format!("expected one of {known}, found \"{value}\""));
        } else {
            self.unknown(format!("Berth does not know \"{value:.64}\", only {known}"));
        }
        None
    }

    /// The number, if it lies in `low..=high`.
    pub fn bounded<T: PartialOrd + fmt::Display>(&self, number: T, low: T, high: T) -> Option<T> {
        if number < low || number > high {
            self.invalid(format!("expected a number from {low} to {high}, found {number}"));
            return None;
        }
        Some(number)
    }

    /// A number of things. One that is negative is invalid, and counts as none.
    pub fn count(&self, number: i32) -> u32 {
        u32::try_from(number).unwrap_or_else(|_| {
            self.invalid(format!("expected 0 or more, found {number}"));
            0
        })
    }

    pub fn require(&self, text: &str) {
        if text.is_empty() {
            self.invalid("is required");
        }
    }

    pub fn invalid(&self, message: impl Into<String>) {
        self.note(&mut self.findings.borrow_mut().invalid, message.into());
    }

    pub fn unknown(&self, message: impl Into<String>) {
        self.note(&mut self.findings.borrow_mut().unknown, message.into());
    }

    pub fn doubt(&self, message: impl Into<String>) {
        self.note(&mut self.findings.borrow_mut().doubtful, message.into());
    }

    /// The first thing found so far that keeps the object from being read in full.
    pub fn fault(&self) -> Option<Diagnostic> {
        let findings = self.findings.borrow();
        findings.invalid.first().or(findings.unknown.first()).cloned()
    }

    pub fn take_unknown_fields(&self) -> Vec<String> {
        self.findings.borrow_mut().unknown_fields.take().unwrap_or_default()
    }

    /// Notes that this field is not read, if it is in a spec where that matters.
    pub(super) fn pass_over(&self) {
        if let Some(fields) = &mut self.findings.borrow_mut().unknown_fields
            && self.is_in_spec()
        {
            fields.push(self.to_string());
        }
    }

    fn is_in_spec(&self) -> bool {
        match self.step {
            Step::Root => false,
            Step::Key(Field { step: Step::Root, .. }, key) => key == "spec",
            Step::Key(parent, _) | Step::Index(parent, _) => parent.is_in_spec(),
        }
    }

    pub fn is_object_invalid(&self) -> bool {
        !self.findings.borrow().invalid.is_empty()
    }

    fn note(&self, list: &mut Vec<Diagnostic>, message: String) {
        if list.len() < ENOUGH {
            list.push(Diagnostic::in_field(self.to_string(), message));
        }
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Step::Root => Ok(()),
            Step::Key(Field { step: Step::Root, .. }, key) => f.write_str(key),
            Step::Key(parent, key) => write!(f, "{parent}.{key}"),
            Step::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
