//! A plugin's `arguments`. As in Volcano, a value of the wrong type leaves the default; unlike there, it is reported.

use crate::Diagnostic;
use crate::config::yaml::{Entry, Yaml};
use crate::config::{Findings, boolean};
use crate::typo::did_you_mean;

/// Arguments that Volcano reads and Berth does not.
const NOT_ACTED_ON: [&str; 8] = [
    "capacity.DRAConsumableCapacityEnable",
    "capacity.DynamicResourceAllocationEnable",
    "dynamicresources.filterTimeoutSeconds",
    "predicate.CacheEnable",
    "predicate.DynamicResourceAllocationEnable",
    "volumebinding.bindTimeoutSeconds",
    "volumebinding.shape",
    "volumebinding.weight",
];

pub struct Arguments<'a> {
    /// `plugin binpack`
    owner: String,
    entries: &'a [Entry],
    asked: Vec<String>,
    notes: Vec<Diagnostic>,
}

impl<'a> Arguments<'a> {
    pub fn new(owner: String, entries: &'a [Entry]) -> Self {
        Self { owner, entries, asked: Vec::new(), notes: Vec::new() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.entries.iter().map(|entry| entry.key.as_str())
    }

    /// A whole number within bounds.
    pub fn integer(&mut self, key: &str, default: i32, least: i32, most: i32) -> i32 {
        let read = |value: &Yaml| i32::try_from(value.integer()?).ok().filter(|whole| (least..=most).contains(whole));
        self.read(key, &format!("a whole number from {least} to {most}"), Some(&default), read).unwrap_or(default)
    }

    pub fn number(&mut self, key: &str, default: f64, least: f64) -> f64 {
        let read = |value: &Yaml| value.number().filter(|number| *number >= least);
        self.read(key, &format!("a number of at least {least}"), Some(&default), read).unwrap_or(default)
    }

    pub fn flag(&mut self, key: &str, default: bool) -> bool {
        let quoted = |value: &Yaml| boolean(value.text().ok().filter(|_| value.number().is_none())?);
        let read = |value: &Yaml| value.flag().ok().flatten().or_else(|| quoted(value));
        self.read(key, "true or false", Some(&default), read).unwrap_or(default)
    }

    pub fn parsed<T>(&mut self, key: &str, wanted: &str, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        self.read(key, wanted, None, |value| parse(value.text().ok()?))
    }

    /// A comma-separated list, without repeats.
    pub fn names(&mut self, key: &str) -> Vec<&'a str> {
        let text = self.parsed(key, "one string of names with commas between them", Some).unwrap_or_default();
        let mut names: Vec<&str> = text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Reads a map inside this one, which is empty if absent.
    pub fn section<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let entries = self.read(key, "a map", None, |value| value.entries().ok()).unwrap_or_default();
        let mut section = Self::new(format!("{}: {key}", self.owner), entries);
        let value = read(&mut section);
        self.notes.extend(section.take_notes());
        value
    }

    /// Reports an argument in the caller's own words.
    pub fn reject(&mut self, key: &str, why: &str) {
        if let Some(entry) = self.entry(key) {
            self.notes.push(Diagnostic::on_line(entry.line, format!("{}: `{key}` is ignored: {why}", self.owner)));
        }
    }

    pub fn pass_over_all(&mut self) {
        self.entries = &[];
    }

    pub fn finish(&mut self, findings: &mut Findings) {
        findings.warnings.extend(self.take_notes());
    }

    fn take_notes(&mut self) -> Vec<Diagnostic> {
        for entry in self.entries.iter().filter(|entry| !self.asked.contains(&entry.key)) {
            let (owner, key) = (&self.owner, entry.key.as_str());
            let message = if NOT_ACTED_ON.contains(&key) {
                format!("{owner}: Berth does not act on `{key}`")
            } else if key == "enableHierarchy" {
                format!("{owner}: argument `{key}` is ignored; it is a switch, so move it beside `name`")
            } else {
                let hint = did_you_mean(key, self.asked.iter().map(String::as_str));
                format!("{owner}: unknown argument `{key}` is ignored{hint}")
            };
            self.notes.push(Diagnostic::on_line(entry.line, message));
        }
        std::mem::take(&mut self.notes)
    }

    fn entry(&mut self, key: &str) -> Option<&'a Entry> {
        self.asked.push(key.to_owned());
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    fn read<T>(
        &mut self,
        key: &str,
        wanted: &str,
        default: Option<&dyn std::fmt::Display>,
        read: impl FnOnce(&'a Yaml) -> Option<T>,
    ) -> Option<T> {
        let Entry { line, value, .. } = self.entry(key)?;
        let result = read(value);
        if result.is_none() {
            let outcome = default.map_or("it is ignored".into(), |default| format!("the default, {default}, stands"));
            let hint = match value.text() {
                Ok(text) if value.number().is_none() && text.parse::<f64>().is_ok() && wanted.contains("number") => {
                    format!("; write {text} without quotes")
                }
                _ => String::new(),
            };
            let message = format!("{}: `{key}` must be {wanted}, not {value}, so {outcome}{hint}", self.owner);
            self.notes.push(Diagnostic::on_line(*line, message));
        }
        result
    }
}
