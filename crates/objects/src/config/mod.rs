//! Both configuration dialects, checked and compiled to the engine's terms.
//!
//! ```text
//! file or ConfigMap ─ sources ─ text ─ yaml ─┬─ volcano  ─ policy, and how to read Queues and PodGroups
//!                                            └─ yunikorn ─ policy, queue tree, placement rules, limits
//!
//! settings    Berth's own, which work under either dialect
//! discovery   the node labels that Volcano's controller would make HyperNodes from
//! ```

mod card_resources;
mod config_maps;
mod discovery;
mod settings;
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

pub use card_resources::CardResources;
pub use config_maps::ConfigMapNames;
pub use discovery::Discovery;
pub use settings::BerthSettings;
pub(crate) use sources::{MapData, Sources};
pub use sources::{find, is_volcano, load};
pub use volcano::MetricsSource;
use volcano::Volcano;
use yaml::Yaml;
use yunikorn::YuniKorn;

use crate::Diagnostic;
use crate::typo::did_you_mean;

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
    /// A text that is in no ConfigMap.
    fn bare(origin: &str, text: &str) -> Self {
        Self { origin: origin.into(), text: text.into(), ..Self::default() }
    }

    /// The value of a ConfigMap's key, which is empty if it has none.
    fn in_map(map: &MapData, key: &str) -> Self {
        let text = map.data.get(key).cloned().unwrap_or_default();
        Self { origin: format!("{}, key {key}", map.origin), stored: map.stored, text, ..Self::default() }
    }

    /// The first such key of the ConfigMaps in a file, if one that `is_wanted` has it.
    fn in_file(
        origin: &str,
        documents: &[Yaml],
        key: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>, Diagnostic> {
        let objects = documents.iter().flat_map(|it| it.get("items").items().into_iter().flatten().chain([it]));
        for object in objects.filter(|it| it.get("kind").text() == Ok("ConfigMap") && it.get("data").has(key)) {
            if !object.get("metadata").get("name").text().is_ok_and(&is_wanted) {
                continue;
            }
            let value = object.get("data").get(key);
            let text = value.text().map_err(|note| note.context(key).in_source(origin))?.to_owned();
            let mut source = Self { origin: format!("{origin}, key {key}"), text, ..Self::default() };
            source.place_in_file(origin, value);
            return Ok(Some(source));
        }
        Ok(None)
    }

    /// The lines of a `|` block are lines of the file, which is what an editor can jump to.
    fn place_in_file(&mut self, origin: &str, value: &Yaml) {
        if value.is_literal() {
            let blank = self.text.lines().take_while(|line| line.is_empty()).count();
            self.origin = origin.into();
            self.offset = value.line.saturating_sub(1 + blank);
        }
    }

    /// Reads its first document. All that is found there is placed within its origin.
    fn read<T>(
        &self,
        read: impl FnOnce(&Yaml, &mut Findings) -> Result<T, Diagnostic>,
    ) -> Result<(T, Findings), Diagnostic> {
        let error = |diagnostic| self.locate(diagnostic).with_snippet(&self.text, self.offset);
        let documents = yaml::documents(&self.text).map_err(error)?;
        let mut findings = Findings::default();
        if let Some(second) = documents.get(1) {
            findings.warn(second.line, "only the first YAML document is read");
        }
        let value = read(documents.first().unwrap_or(&yaml::NULL), &mut findings).map_err(error)?;
        findings.warnings.sort_by_key(|note| note.line);
        findings.warnings.dedup();
        let warnings = findings.warnings.into_iter().map(|warning| self.locate(warning)).collect();
        Ok((value, Findings { warnings, unloadable: findings.unloadable.map(error) }))
    }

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
        Self::compile(dialect, Source::bare(origin, text))
    }

    fn compile(dialect: Dialect, source: Source) -> Result<Self, Diagnostic> {
        let (rules, Findings { warnings, unloadable }) = source.read(|document, findings| match dialect {
            Dialect::Volcano => Volcano::read(document, findings).map(|rules| Rules::Volcano(rules.into())),
            Dialect::YuniKorn => {
                YuniKorn::read(document, &source.settings, findings).map(|rules| Rules::YuniKorn(rules.into()))
            }
        })?;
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

fn warn_of_unknown_keys(map: &Yaml, known: &[&str], findings: &mut Findings) -> Result<(), Diagnostic> {
    for entry in map.entries()?.iter().filter(|entry| !known.contains(&entry.key.as_str())) {
        let hint = did_you_mean(&entry.key, known.iter().copied());
        findings.warn(entry.line, format!("unknown key `{}` is ignored{hint}", entry.key));
    }
    Ok(())
}

fn documents_of_file(origin: &str, text: &str) -> Result<Vec<Yaml>, Diagnostic> {
    yaml::documents(text).map_err(|error| error.in_source(origin).with_snippet(text, 0))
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
    duration_or_zero(text).filter(|span| !span.is_zero())
}

fn duration_or_zero(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    // jiff also reads `1 hour` and `PT1H`, which neither scheduler does.
    let is_go = text.chars().all(|c| c.is_ascii_digit() || ".+hmsunµ".contains(c)) && !text.contains("min");
    let span: jiff::SignedDuration = text.parse().ok().filter(|_| is_go)?;
    Duration::try_from(span).ok()
}

/// A boolean as Go's `strconv` spells it.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
