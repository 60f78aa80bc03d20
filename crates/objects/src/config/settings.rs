//! Berth's own settings. To add one: a field, its name in `KEYS` in place of `NOT_YET_SUPPORTED`, and a line in `read`.

use berth_engine::model::Level;

use super::volcano::unknown_keys;
use super::yaml::Yaml;
use super::{Findings, MapData, Source, documents_of_file};
use crate::Diagnostic;
use crate::levels::levels;
use crate::names::{SETTINGS_KEY, SETTINGS_MAP};

const KEYS: &[&str] = &["gpuPacking", "topology"];
const NOT_YET_SUPPORTED: &[&str] = &["minRuntime", "reserveAfter", "usageHalfLife"];

/// Each is off by default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BerthSettings {
    pub origin: String,
    /// What Berth ignores, and likely typos.
    pub warnings: Vec<Diagnostic>,
    /// Node labels as tiers, widest first.
    pub topology: Vec<Level>,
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
        let has_a_setting = |document: &Yaml| KEYS.iter().chain(NOT_YET_SUPPORTED).any(|key| document.has(key));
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
        Self::compile(&Source { origin: origin.into(), text: text.into(), ..Source::default() })
    }

    fn compile(source: &Source) -> Result<Self, Diagnostic> {
        let (settings, findings) = source.read(Self::read)?;
        Ok(Self { origin: source.origin.clone(), warnings: findings.warnings, ..settings })
    }

    fn read(document: &Yaml, findings: &mut Findings) -> Result<Self, Diagnostic> {
        unknown_keys(document, &[KEYS, NOT_YET_SUPPORTED].concat(), findings)?;
        for entry in document.entries()?.iter().filter(|entry| NOT_YET_SUPPORTED.contains(&entry.key.as_str())) {
            findings.warn(entry.line, format!("`{}` is not supported yet, and is ignored", entry.key));
        }
        Ok(Self {
            topology: topology(document.get("topology")).map_err(|note| note.context("topology"))?,
            gpu_packing: document.get("gpuPacking").flag().map_err(|note| note.context("gpuPacking"))? == Some(true),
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
