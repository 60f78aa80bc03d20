//! A cluster as one JSON List that is safe to share.
//!
//! Nothing gets in unless a list names it. For objects, that list is the fields that Berth reads. Here are the lists
//! for the texts inside them that can hold more than scheduling needs.

use std::io::{self, Write};

use berth_engine::model::{Key, Name};
use berth_objects::config::{CardResources, ConfigMapNames, Dialect, Discovery, is_volcano};
use berth_objects::names::{DISCOVERY_KEY, SETTINGS_KEY, SETTINGS_MAP, TASK_GROUPS, VGPU_CONFIG_KEY, VOLCANO_KEY};
use berth_objects::{Diagnostic, Kind, SNAPSHOT_VERSION, snapshot_item};
use serde_json::{Map, Value, json};

/// The plugins whose arguments Berth reads. Another's, such as `extender`'s URL, may hold a password.
const TUNABLE_PLUGINS: [&str; 12] = [
    "binpack",
    "capacity",
    "deviceshare",
    "network-topology-aware",
    "nodegroup",
    "nodeorder",
    "overcommit",
    "predicates",
    "resource-strategy-fit",
    "sla",
    "task-topology",
    "usage",
];
const POLICY_GROUP: &str = "service.policyGroup";
const YUNIKORN_SETTINGS: [&str; 3] =
    [POLICY_GROUP, "service.disableGangScheduling", "admissionController.filtering.generateUniqueAppId"];
/// In lower case, since YuniKorn takes them in any.
const TASK_GROUP_FIELDS: [&str; 8] = [
    "name",
    "minmember",
    "minresource",
    "labels",
    "nodeselector",
    "tolerations",
    "affinity",
    "topologyspreadconstraints",
];

pub struct Snapshot {
    volcano_config_map: Key,
    /// Kept apart until the end, since either of YuniKorn's two may name the key that holds the other's queues.
    config_maps: Vec<Value>,
    /// As text, which takes a tenth of the room.
    items: Vec<String>,
}

impl Snapshot {
    pub fn new(names: &ConfigMapNames) -> Self {
        Self { volcano_config_map: names.main(Dialect::Volcano), config_maps: Vec::new(), items: Vec::new() }
    }

    /// Returns what it kept of a pod's `schedulerName`.
    pub fn add(&mut self, kind: Kind, json: &[u8]) -> Result<Option<Name>, Diagnostic> {
        let item = shareable(kind, json, &self.volcano_config_map)?;
        if kind == Kind::ConfigMap {
            self.config_maps.push(item);
            return Ok(None);
        }
        self.items.push(item.to_string());
        Ok(item["spec"]["schedulerName"].as_str().filter(|_| kind == Kind::Pod).map(Name::from))
    }

    /// One object a line, so that two snapshots can be compared with `diff`.
    pub fn write(mut self, scheduler_names: &[Name], out: &mut impl Write) -> io::Result<()> {
        keep_only_configuration(&mut self.config_maps);
        let header = json!({"formatVersion": SNAPSHOT_VERSION, "schedulerNames": scheduler_names});
        write!(out, r#"{{"apiVersion":"v1","kind":"List","berth":{header},"items":["#)?;
        for (at, item) in self.config_maps.iter().map(Value::to_string).chain(self.items).enumerate() {
            write!(out, "{}\n{item}", if at == 0 { "" } else { "," })?;
        }
        writeln!(out, "\n]}}")
    }
}

/// What may be shared of an object. A ConfigMap must still go through [`keep_only_configuration`].
pub fn shareable(kind: Kind, json: &[u8], volcano_config_map: &Key) -> Result<Value, Diagnostic> {
    let mut item = snapshot_item(kind, json)?;
    if kind == Kind::ConfigMap {
        let metadata = &item["metadata"];
        if metadata["namespace"] == volcano_config_map.namespace() && metadata["name"] == volcano_config_map.name() {
            cut_down_volcano(&mut item)?;
        }
        if let Some(Value::String(text)) = item.get_mut("data").and_then(|data| data.get_mut(DISCOVERY_KEY)) {
            // The fault itself could quote the text.
            let invalid = |_| Diagnostic::in_field("data", format!("its {DISCOVERY_KEY} is invalid"));
            *text = Discovery::cut_down(text).map_err(invalid)?;
        }
        if let Some(Value::String(text)) = item.get_mut("data").and_then(|data| data.get_mut(VGPU_CONFIG_KEY)) {
            let invalid = |_| Diagnostic::in_field("data", format!("its {VGPU_CONFIG_KEY} is invalid"));
            *text = CardResources::cut_down(text).map_err(invalid)?;
        }
    }
    let annotations = item.pointer_mut("/metadata/annotations");
    if let Some(Value::String(groups)) = annotations.and_then(|all| all.get_mut(TASK_GROUPS)) {
        *groups = cut_down_task_groups(groups);
    }
    Ok(item)
}

pub fn keep_only_configuration(config_maps: &mut [Value]) {
    let groups = config_maps.iter().filter_map(|map| map["data"][POLICY_GROUP].as_str());
    let queue_files: Vec<_> = groups.chain(["queues"]).map(|group| format!("{group}.yaml")).collect();
    for map in config_maps {
        let has_settings = map["metadata"]["name"] == SETTINGS_MAP;
        for part in ["data", "binaryData"] {
            keep(map.get_mut(part), |key| {
                let key = key.strip_suffix(".gz").filter(|_| part != "data").unwrap_or(key);
                let is_text = [VOLCANO_KEY, DISCOVERY_KEY, VGPU_CONFIG_KEY].contains(&key)
                    || (key == SETTINGS_KEY && has_settings);
                (is_text && part == "data")
                    || YUNIKORN_SETTINGS.contains(&key)
                    || queue_files.iter().any(|file| file == key)
            });
        }
    }
}

/// Keeps `actions` and `tiers`. Its `metrics` section is where the password of a monitoring system goes.
fn cut_down_volcano(config_map: &mut Value) -> Result<(), Diagnostic> {
    let Some(data) = config_map.get_mut("data").and_then(Value::as_object_mut) else { return Ok(()) };
    let other =
        || data.iter().find(|(key, text)| is_volcano(key, text.as_str().unwrap_or_default())).map(|(_, text)| text);
    let Some(text) = data.get(VOLCANO_KEY).or_else(other).and_then(Value::as_str) else { return Ok(()) };
    let invalid = || Diagnostic::in_field("data", "its configuration is not valid YAML");
    let mut config = Value::Object(serde_saphyr::from_str::<Map<_, _>>(text).map_err(|_| invalid())?);

    keep(Some(&mut config), |key| ["actions", "tiers"].contains(&key));
    for tier in items(config.get_mut("tiers")) {
        keep(Some(tier), |key| key == "plugins");
        for plugin in items(tier.get_mut("plugins")) {
            let is_tunable = TUNABLE_PLUGINS.iter().any(|name| plugin["name"] == *name);
            keep(Some(plugin), |key| key == "name" || key.starts_with("enable") || (key == "arguments" && is_tunable));
        }
    }
    data.insert(VOLCANO_KEY.into(), format!("{config:#}").into());
    Ok(())
}

/// A task group can carry annotations of any kind for its placeholders.
fn cut_down_task_groups(text: &str) -> String {
    let Ok(mut groups @ Value::Array(_)) = serde_json::from_str(text) else { return "not a JSON array".into() };
    for group in items(Some(&mut groups)) {
        keep(Some(group), |key| TASK_GROUP_FIELDS.contains(&key.to_ascii_lowercase().as_str()));
    }
    groups.to_string()
}

fn keep(object: Option<&mut Value>, is_allowed: impl Fn(&str) -> bool) {
    if let Some(Value::Object(fields)) = object {
        fields.retain(|key, _| is_allowed(key));
    }
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn volcanos_configuration_is_taken_from_the_key_that_run_reads() {
        let mut map = json!({"data": {"a.conf": "level: 4", "b.conf": "actions: allocate\ntiers: []"}});
        cut_down_volcano(&mut map).unwrap();
        let kept: Value = serde_json::from_str(map["data"][VOLCANO_KEY].as_str().unwrap()).unwrap();
        assert_eq!(kept, json!({"actions": "allocate", "tiers": []}));
    }

    #[test]
    fn only_the_plugins_that_berth_reads_keep_their_arguments() {
        let capacity = json!({"name": "capacity", "arguments": {"ancestorReclaimLevel": 1}});
        let extender = json!({"name": "extender", "arguments": {"extender.urlPrefix": "http://example.com"}});
        let config = json!({"tiers": [{"plugins": [capacity, extender]}]});
        let mut map = json!({"data": {VOLCANO_KEY: config.to_string()}});
        cut_down_volcano(&mut map).unwrap();
        let kept: Value = serde_json::from_str(map["data"][VOLCANO_KEY].as_str().unwrap()).unwrap();
        assert_eq!(kept["tiers"][0]["plugins"], json!([capacity, {"name": "extender"}]));
    }
}
