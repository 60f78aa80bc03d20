//! The flags that say what Berth schedules by. `run`, `plan`, `explain` and `check --live` share them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use berth_engine::model::{Labels, Name};

use crate::config::{ConfigMapNames, Dialect};

#[derive(Clone, Debug, Default)]
pub struct CatalogOptions {
    /// Whose queues are in force, whichever configurations there are.
    pub queues: Option<Dialect>,
    pub config_maps: ConfigMapNames,
    /// As in Volcano, Berth sees a node that has any one of these labels. With none, it sees every node.
    pub node_selector: BTreeSet<NodeLabel>,
    /// Under Volcano's queues, the queue of work that names none.
    pub default_queue: Option<Name>,
    /// The PodGroups that have no pods are Berth's, even if it does not serve the name `volcano`.
    pub admit_empty_pod_groups: bool,
}

impl CatalogOptions {
    pub(super) fn selects_node(&self, labels: &Labels) -> bool {
        self.node_selector.is_empty()
            || self.node_selector.iter().any(|label| labels.get(&label.key) == Some(&label.value))
    }
}

/// `KEY:VALUE`, as Volcano spells it, or `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeLabel {
    key: Name,
    value: Name,
}

impl FromStr for NodeLabel {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a label and its value, such as pool:batch";
        let (key, value) = text.split_once([':', '=']).ok_or(EXPECTED)?;
        let is_label_character = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        let parts = [key.trim(), value.trim()];
        if parts.iter().any(|part| part.is_empty() || !part.chars().all(is_label_character)) {
            return Err(EXPECTED);
        }
        Ok(Self { key: parts[0].into(), value: parts[1].into() })
    }
}

impl fmt::Display for NodeLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.key, self.value)
    }
}
