//! Node labels as the levels of a topology, by the same rules whoever lists them.

use berth_engine::model::{Level, MAX_TOPOLOGY_DEPTH};

const HOSTNAME: &str = "kubernetes.io/hostname";

/// `labels` are widest first. An error says what is wrong with the list.
pub fn levels(labels: &[&str]) -> Result<Vec<Level>, String> {
    if labels.is_empty() || labels.len() > MAX_TOPOLOGY_DEPTH {
        return Err(format!("expected 1 to {MAX_TOPOLOGY_DEPTH} levels, found {}", labels.len()));
    }
    let lowest_tier = u32::from(labels.last() != Some(&HOSTNAME));
    let mut levels = Vec::new();
    for (at, &label) in labels.iter().enumerate() {
        let below = &labels[at + 1..];
        if !is_label_key(label) {
            return Err(format!("expected a node label such as example.com/rack, found \"{label:.80}\""));
        }
        if below.contains(&label) {
            return Err(format!("{label} is listed twice"));
        }
        if label == HOSTNAME && !below.is_empty() {
            return Err(format!("{HOSTNAME} must come last, since the widest level comes first"));
        }
        levels.push(Level { label: label.into(), tier: lowest_tier + below.len() as u32, alias: None });
    }
    Ok(levels)
}

fn is_label_key(text: &str) -> bool {
    let is_word = |word: &str| {
        let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
        word.starts_with(is_alphanumeric)
            && word.ends_with(is_alphanumeric)
            && word.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
    };
    text.splitn(2, '/').all(is_word)
}
