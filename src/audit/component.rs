//! A peer's own Deployment or StatefulSet.

use std::fmt;

use berth_engine::model::Key;
use berth_objects::Kind;
use berth_objects::config::Dialect;
use serde_json::Value;
use shlex::Shlex;

use super::{items, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Scheduler(Dialect),
    Admission(Dialect),
}

/// Each with the label that its chart gives its pods, and a part of its image's name.
const KNOWN: [(Role, (&str, &str), &str); 4] = [
    (Role::Scheduler(Dialect::Volcano), ("app", "volcano-scheduler"), "/vc-scheduler"),
    (Role::Admission(Dialect::Volcano), ("app", "volcano-admission"), "/vc-webhook-manager"),
    (Role::Scheduler(Dialect::YuniKorn), ("component", "yunikorn-scheduler"), "/yunikorn:scheduler"),
    (Role::Admission(Dialect::YuniKorn), ("component", "yunikorn-admission-controller"), "/yunikorn:admission"),
];

pub struct Component {
    pub role: Role,
    pub key: Key,
    /// It has not been scaled to zero.
    pub is_on: bool,
    kind: Kind,
    container: Value,
    command_line: Vec<String>,
    volumes: Value,
}

impl Component {
    /// `None` for any other workload.
    pub fn recognize(kind: Kind, workload: &Value) -> Option<Self> {
        let template = &workload["spec"]["template"];
        let containers = &template["spec"]["containers"];
        KNOWN.into_iter().find_map(|(role, (label, value), image)| {
            let by_image = items(containers).find(|container| text(&container["image"]).contains(image));
            let by_label = containers.get(0).filter(|_| template["metadata"]["labels"][label] == value);
            let container = by_image.or(by_label)?;
            Some(Self {
                role,
                container: container.clone(),
                command_line: command_line(container),
                key: Key::new(text(&workload["metadata"]["namespace"]), text(&workload["metadata"]["name"])),
                is_on: workload["spec"]["replicas"] != 0,
                kind,
                volumes: template["spec"]["volumes"].clone(),
            })
        })
    }

    /// Each value of a flag, whether written `--flag=value` or `--flag value`.
    pub fn flag(&self, name: &str) -> Vec<&str> {
        let words: Vec<&str> = self.command_line.iter().map(String::as_str).collect();
        let mut values = Vec::new();
        for (at, word) in words.iter().enumerate() {
            match word.split_once('=') {
                Some((flag, value)) if flag == name => values.push(value),
                None if *word == name => values.extend(words.get(at + 1)),
                _ => {}
            }
        }
        values
    }

    /// The names that a scheduler serves.
    pub fn scheduler_names(&self, peer: Dialect) -> Vec<&str> {
        let given = self.flag("--scheduler-name");
        if given.is_empty() { vec![peer.scheduler_name()] } else { given }
    }

    /// The ConfigMap that is mounted where this file is.
    pub fn config_map_of(&self, path: &str) -> Option<Key> {
        let mounts = items(&self.container["volumeMounts"]).filter(|mount| path.starts_with(text(&mount["mountPath"])));
        let mount = mounts.max_by_key(|mount| text(&mount["mountPath"]).len())?;
        let volume = items(&self.volumes).find(|volume| volume["name"] == mount["name"])?;
        Some(Key::new(self.key.namespace(), volume["configMap"]["name"].as_str()?))
    }
}

/// The container's command and arguments, with the script of a `sh -c` split into its words.
fn command_line(container: &Value) -> Vec<String> {
    let mut words = Vec::new();
    let mut is_script = false;
    for word in ["command", "args"].iter().flat_map(|list| items(&container[list])).map(text) {
        if is_script {
            words.extend(Shlex::new(word).map(|word| word.trim_end_matches(';').to_owned()));
        } else {
            words.push(word.to_owned());
        }
        let options = word.strip_prefix('-').unwrap_or_default();
        is_script = options.contains('c') && options.chars().all(|option| "celux".contains(option));
    }
    words
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}
