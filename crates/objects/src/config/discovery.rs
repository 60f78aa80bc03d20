//! `networkTopologyDiscovery`, in the configuration of Volcano's controller. Berth needs no HyperNodes to follow it.

use std::collections::BTreeMap;

use berth_engine::model::{Level, Name};
use serde_json::{Value, json};

use super::yaml::Yaml;
use super::{Findings, MapData, Source, documents_of_file};
use crate::Diagnostic;
use crate::levels::levels;
use crate::names::DISCOVERY_KEY;

const SECTION: &str = "networkTopologyDiscovery";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// The levels of each of the `networkTopologyTypes`.
    pub fabrics: BTreeMap<Name, Vec<Level>>,
    pub warnings: Vec<Diagnostic>,
}

impl Discovery {
    /// That of a ConfigMap in a file, if there is one.
    pub fn find(origin: &str, text: &str) -> Result<Option<Self>, Diagnostic> {
        let source = Source::in_file(origin, &documents_of_file(origin, text)?, DISCOVERY_KEY, |_| true)?;
        source.as_ref().map(Self::compile).transpose()
    }

    pub(crate) fn in_map(map: &MapData) -> Result<Self, Diagnostic> {
        Self::compile(&Source::in_map(map, DISCOVERY_KEY))
    }

    /// Only what Berth reads of such a text. Other sources of topology have addresses and credentials.
    pub fn cut_down(text: &str) -> Result<String, Diagnostic> {
        let discovery = Self::compile(&Source::bare("", text))?;
        let entries = |levels: &[Level]| -> Value {
            let labels = levels.iter().map(|level| level.label.as_str()).chain(["kubernetes.io/hostname"]);
            labels.map(|label| json!({"nodeLabel": label})).collect()
        };
        let types: BTreeMap<_, _> = discovery.fabrics.iter().map(|(name, levels)| (name, entries(levels))).collect();
        let source = json!({"source": "label", "enabled": true, "config": {"networkTopologyTypes": types}});
        Ok(format!("{:#}", json!({SECTION: [source]})))
    }

    fn compile(source: &Source) -> Result<Self, Diagnostic> {
        let (fabrics, findings) = source.read(|document, findings| {
            document.entries()?;
            read(document.get(SECTION), findings).map_err(|note| note.context(SECTION))
        })?;
        Ok(Self { fabrics, warnings: findings.warnings })
    }
}

fn read(sources: &Yaml, findings: &mut Findings) -> Result<BTreeMap<Name, Vec<Level>>, Diagnostic> {
    let mut fabrics = BTreeMap::new();
    for source in sources.items()? {
        let name = source.get("source").text()?;
        if source.get("enabled").flag()? != Some(true) {
            continue;
        }
        if name != "label" {
            let message = format!("source `{name}` counts only through the HyperNodes that Volcano's controller makes");
            findings.warn(source.line, message);
            continue;
        }
        for fabric in source.get("config").get("networkTopologyTypes").entries()? {
            match fabric_levels(&fabric.value) {
                Ok(levels) => _ = fabrics.insert(fabric.key.as_str().into(), levels),
                Err(fault) => findings.warn(fabric.line, format!("topology `{}` is ignored: {fault}", fabric.key)),
            }
        }
    }
    Ok(fabrics)
}

fn fabric_levels(list: &Yaml) -> Result<Vec<Level>, String> {
    let labels = list.items().and_then(|entries| entries.map(|entry| entry.get("nodeLabel").text()).collect());
    let mut labels: Vec<&str> = labels.map_err(|note: Diagnostic| note.message)?;
    // Volcano takes the last for the node's own, whatever it is.
    labels.pop();
    if labels.is_empty() {
        return Err("it has no level above its last, which stands for the node".into());
    }
    levels(&labels)
}
