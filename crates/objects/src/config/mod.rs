//! Both configuration dialects, checked and compiled to the engine's terms.
//!
//! ```text
//! file or ConfigMap ─ sources ─ text ─ yaml ─┬─ volcano  ─ policy, and how to read Queues and PodGroups
//!                                            └─ yunikorn ─ policy, queue tree, placement rules, limits
//! ```

mod config_maps;
mod sources;
#[cfg(test)]
mod tests;
pub(crate) mod volcano;
mod yaml;
pub(crate) mod yunikorn;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use config_maps::ConfigMapNames;
pub(crate) use sources::{MapData, Sources};
pub use sources::{is_volcano, load};
use volcano::Volcano;
use yunikorn::YuniKorn;

use crate::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dialect {
    Volcano,
    YuniKorn,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Self::Volcano, Self::YuniKorn];

    /// The `schedulerName` of its scheduler's pods, which is also how flags spell it.
    pub fn scheduler_name(self) -> &'static str {
        match self {
            Self::Volcano => "volcano",
            Self::YuniKorn => "yunikorn",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Volcano => "Volcano",
            Self::YuniKorn => "YuniKorn",
        })
    }
}

/// A configuration that its own scheduler's validator would accept. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Config(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    source: Source,
    rules: Rules,
    warnings: Vec<Diagnostic>,
    unloadable: Option<Diagnostic>,
}

#[derive(Debug)]
pub(crate) enum Rules {
    Volcano(Arc<Volcano>),
    YuniKorn(Arc<YuniKorn>),
}

/// The text of a configuration, and where it was found.
#[derive(Clone, Debug, Default)]
struct Source {
    origin: String,
    /// How many lines of the origin come before the text.
    offset: usize,
    stored: bool,
    text: String,
    /// The origin has no text, which means its scheduler's default.
    is_built_in: bool,
    /// The other keys of YuniKorn's ConfigMaps.
    settings: BTreeMap<String, String>,
}

impl Source {
    /// Places what was found in the text within its origin.
    fn locate(&self, found: Diagnostic) -> Diagnostic {
        let line = found.line.map(|line| line + self.offset);
        Diagnostic { source: self.origin.clone(), line, stored: self.stored, ..found }
    }
}

/// What reading a configuration turns up, short of an error.
#[derive(Default)]
struct Findings {
    warnings: Vec<Diagnostic>,
    unloadable: Option<Diagnostic>,
}

impl Findings {
    fn warn(&mut self, line: usize, message: impl Into<String>) {
        self.warnings.push(Diagnostic::on_line(line, message));
    }

    /// A fault that YuniKorn's validator lets through, and that YuniKorn then fails to load.
    fn refuse(&mut self, note: Diagnostic) {
        let message = format!("{}; this passes validation, but neither YuniKorn nor Berth will load it", note.message);
        self.warnings.push(Diagnostic { message, ..note.clone() });
        self.unloadable.get_or_insert(note);
    }
}

impl Config {
    /// Reads the bare text of a known dialect.
    pub fn parse(dialect: Dialect, origin: &str, text: &str) -> Result<Self, Diagnostic> {
        Self::compile(dialect, Source { origin: origin.into(), text: text.into(), ..Source::default() })
    }

    fn compile(dialect: Dialect, source: Source) -> Result<Self, Diagnostic> {
        let error = |diagnostic| source.locate(diagnostic).with_snippet(&source.text, source.offset);
        let documents = yaml::documents(&source.text).map_err(error)?;
        let document = documents.first().unwrap_or(&yaml::NULL);
        let mut findings = Findings::default();
        if let Some(second) = documents.get(1) {
            findings.warn(second.line, "only the first YAML document is read");
        }
        let rules = match dialect {
            Dialect::Volcano => Volcano::read(document, &mut findings).map(|rules| Rules::Volcano(rules.into())),
            Dialect::YuniKorn => {
                YuniKorn::read(document, &source.settings, &mut findings).map(|rules| Rules::YuniKorn(rules.into()))
            }
        };
        let rules = rules.map_err(error)?;
        findings.warnings.sort_by_key(|note| note.line);
        findings.warnings.dedup();
        let warnings = findings.warnings.into_iter().map(|warning| source.locate(warning)).collect();
        let unloadable = findings.unloadable.map(error);
        Ok(Self(Arc::new(Parts { source, rules, warnings, unloadable })))
    }

    pub fn dialect(&self) -> Dialect {
        match self.0.rules {
            Rules::Volcano(_) => Dialect::Volcano,
            Rules::YuniKorn(_) => Dialect::YuniKorn,
        }
    }

    pub fn origin(&self) -> &str {
        &self.0.source.origin
    }

    /// The `volcano-scheduler.conf` or `queues.yaml` itself.
    pub fn text(&self) -> &str {
        &self.0.source.text
    }

    /// Whether it comes from YuniKorn's ConfigMaps that have no `queues.yaml`.
    pub fn is_built_in(&self) -> bool {
        self.0.source.is_built_in
    }

    /// Another key of YuniKorn's ConfigMaps, such as `service.placeholderImage`.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.0.source.settings.get(key).map(String::as_str)
    }

    /// What Berth ignores or treats differently, and likely typos, in the order of their lines.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    pub(crate) fn rules(&self) -> &Rules {
        &self.0.rules
    }

    /// Itself, unless it is valid and yet cannot be put in force.
    pub(crate) fn loadable(self) -> Result<Self, Diagnostic> {
        self.0.unloadable.clone().map_or(Ok(self), Err)
    }

    pub(crate) fn says_the_same_as(&self, other: &Self) -> bool {
        self.text() == other.text()
            && self.is_built_in() == other.is_built_in()
            && self.0.source.settings == other.0.source.settings
    }
}

/// Of the configurations that flags name, each replaces the one of its dialect, so no two may share one.
pub fn check_one_per_dialect(configs: &[Config]) -> Result<(), String> {
    for dialect in Dialect::ALL {
        let mut origins = configs.iter().filter(|config| config.dialect() == dialect).map(Config::origin);
        if let Some((first, second)) = origins.next().zip(origins.next()) {
            return Err(format!("--config: {first} and {second} are both for {dialect}"));
        }
    }
    Ok(())
}

/// A duration above zero, in Go's syntax: `90s`, `1h30m`.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    // jiff also reads `1 hour` and `PT1H`, which neither scheduler does.
    let is_go = text.chars().all(|c| c.is_ascii_digit() || ".+hmsunµ".contains(c)) && !text.contains("min");
    let span: jiff::SignedDuration = text.parse().ok().filter(|_| is_go)?;
    Duration::try_from(span).ok().filter(|span| !span.is_zero())
}

/// A boolean as Go's `strconv` spells it.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
