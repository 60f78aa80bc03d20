//! What the resources of Volcano's vGPU agent are called. Its ConfigMap can rename them.

use berth_engine::model::Name;
use serde_json::json;

use super::yaml::Yaml;
use super::{Findings, MapData, Source};
use crate::Diagnostic;
use crate::names::VGPU_CONFIG_KEY;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardResources {
    pub count: Name,
    pub memory: Name,
    pub percentage: Name,
    pub cores: Name,
}

impl CardResources {
    pub const DEFAULT: Self = Self {
        count: Name::new_static("volcano.sh/vgpu-number"),
        memory: Name::new_static("volcano.sh/vgpu-memory"),
        percentage: Name::new_static("volcano.sh/vgpu-memory-percentage"),
        cores: Name::new_static("volcano.sh/vgpu-cores"),
    };

    pub(crate) fn in_map(map: &MapData) -> Result<Self, Diagnostic> {
        Ok(Source::in_map(map, VGPU_CONFIG_KEY).read(Self::read)?.0)
    }

    /// Only what Berth reads of such a text.
    pub fn cut_down(text: &str) -> Result<String, Diagnostic> {
        let (names, _) = Source::bare("", text).read(Self::read)?;
        let nvidia = json!({
            "resourceCountName": names.count,
            "resourceMemoryName": names.memory,
            "resourceMemoryPercentageName": names.percentage,
            "resourceCoreName": names.cores,
        });
        Ok(format!("{:#}", json!({"nvidia": nvidia})))
    }

    fn read(document: &Yaml, _: &mut Findings) -> Result<Self, Diagnostic> {
        let name = |key: &str, default: Name| {
            let text = document.get("nvidia").get(key).text().map_err(|note| note.context(key))?;
            Ok::<_, Diagnostic>(if text.is_empty() { default } else { text.into() })
        };
        Ok(Self {
            count: name("resourceCountName", Self::DEFAULT.count)?,
            memory: name("resourceMemoryName", Self::DEFAULT.memory)?,
            percentage: name("resourceMemoryPercentageName", Self::DEFAULT.percentage)?,
            cores: name("resourceCoreName", Self::DEFAULT.cores)?,
        })
    }
}
