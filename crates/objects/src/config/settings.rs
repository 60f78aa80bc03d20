//! Berth's own settings. To add one: a field, its name in `KEYS`, and a line in `read`.

use std::time::Duration;

use berth_engine::model::Level;

use super::yaml::Yaml;
use super::{Findings, MapData, Source, documents_of_file, duration_or_zero, warn_of_unknown_keys};
use crate::Diagnostic;
use crate::levels::levels;
use crate::names::{SETTINGS_KEY, SETTINGS_MAP};

const KEYS: &[&str] = &["gpuPacking", "minRuntime", "reserveAfter", "topology", "usageHalfLife"];

/// Each is off by default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BerthSettings {
    pub origin: String,
    /// What Berth ignores, and likely typos.
    pub warnings: Vec<Diagnostic>,
    /// Node labels as tiers, widest first.
    pub topology: Vec<Level>,
    pub reserve_after: Option<Duration>,
    pub min_runtime: Duration,
    pub usage_half_life: Option<Duration>,
    /// Nodes and cards are chosen so as to strand the least GPU.
    pub gpu_packing: bool,
}

impl BerthSettings {
    /// Those of a file that is said to hold them, bare or in their ConfigMap.
    pub fn load(origin: &str, text: &str) -> Result<Self, Diagnostic> {
        if let Some(settings) = Self::find(origin, text)? {
            return Ok(settings);
        }
        if documents_of_file(origin, text)?.iter().any(|document| document.has("kind")) {
            let message =
                format!("expected settings, bare or as the key {SETTINGS_KEY} of the ConfigMap {SETTINGS_MAP}");
            return Err(Diagnostic::about(origin, message));
        }
        Self::bare(origin, text)
    }

    /// Those of any file, if it has some.
    pub fn find(origin: &str, text: &str) -> Result<Option<Self>, Diagnostic> {
        let documents = documents_of_file(origin, text)?;
        let has_a_setting = |document: &Yaml| KEYS.iter().any(|key| document.has(key));
        if documents.first().is_some_and(|first| !first.has("kind") && has_a_setting(first)) {
            return Self::bare(origin, text).map(Some);
        }
        let source = Source::in_file(origin, &documents, SETTINGS_KEY, |name| name == SETTINGS_MAP)?;
        source.as_ref().map(Self::compile).transpose()
    }

    pub(crate) fn in_map(map: &MapData) -> Result<Self, Diagnostic> {
        if !map.data.is_empty() && !map.data.contains_key(SETTINGS_KEY) {
            let fault = Diagnostic::about(&map.origin, format!("it has no key {SETTINGS_KEY}"));
            return Err(Diagnostic { stored: map.stored, ..fault });
        }
        Self::compile(&Source::in_map(map, SETTINGS_KEY))
    }

    fn bare(origin: &str, text: &str) -> Result<Self, Diagnostic> {
        Self::compile(&Source::bare(origin, text))
    }

    fn compile(source: &Source) -> Result<Self, Diagnostic> {
        let (settings, findings) = source.read(Self::read)?;
        Ok(Self { origin: source.origin.clone(), warnings: findings.warnings, ..settings })
    }

    fn read(document: &Yaml, findings: &mut Findings) -> Result<Self, Diagnostic> {
        warn_of_unknown_keys(document, KEYS, findings)?;
        let span = |key: &str| span(document.get(key)).map_err(|note| note.context(key));
        Ok(Self {
            topology: topology(document.get("topology")).map_err(|note| note.context("topology"))?,
            gpu_packing: document.get("gpuPacking").flag().map_err(|note| note.context("gpuPacking"))? == Some(true),
            reserve_after: span("reserveAfter")?,
            min_runtime: span("minRuntime")?.unwrap_or_default(),
            usage_half_life: span("usageHalfLife")?.filter(|span| !span.is_zero()),
            ..Self::default()
        })
    }
}

fn topology(list: &Yaml) -> Result<Vec<Level>, Diagnostic> {
    let labels: Vec<&str> = list.items()?.map(Yaml::text).collect::<Result<_, _>>()?;
    if labels.is_empty() {
        return Ok(Vec::new());
    }
    levels(&labels).map_err(|fault| Diagnostic::on_line(list.line, fault))
}

fn span(value: &Yaml) -> Result<Option<Duration>, Diagnostic> {
    if value.is_null() {
        return Ok(None);
    }
    duration_or_zero(value.text()?).map(Some).ok_or_else(|| value.expected("a duration such as 0s, 10m or 168h"))
}
