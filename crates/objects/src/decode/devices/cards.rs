//! The cards that Volcano's vGPU agent lists on a node, and the shares of them that a pod has been given.

use berth_engine::model::devices::{Card, Share};

use crate::decode::annotation;
use crate::json::Field;
use crate::names::{VGPU_REGISTER, VGPU_SHARES};
use crate::wire;

/// No node has so many, and no card so much of anything. Sums and percentages of these cannot overflow.
const MAX_CARDS: usize = 256;
const MAX_AMOUNT: i64 = 1 << 48;

/// Each is `UUID,SLOTS,MEMORY,MODEL,HEALTHY,MODE:`. An old agent leaves the mode out.
pub fn of_node(metadata: &wire::Metadata, root: &Field<'_>) -> Vec<Card> {
    let Some(text) = annotation(metadata, VGPU_REGISTER) else { return Vec::new() };
    let mut cards: Vec<(Card, bool)> = Vec::new();
    for entry in entries(text) {
        match card(entry) {
            Some((card, is_healthy)) if cards.len() < MAX_CARDS && cards.iter().all(|(it, _)| it.id != card.id) => {
                cards.push((card, is_healthy));
            }
            _ => root.key("metadata.annotations").key(VGPU_REGISTER).doubt(format!(
                "\"{entry:.80}\" is left out; expected at most {MAX_CARDS} different cards, \
                 each as UUID,SLOTS,MEMORY,MODEL,HEALTHY,MODE:"
            )),
        }
    }
    // One agent calls every card unhealthy. If they truly are, the node offers none of their resources either.
    let is_health_known = cards.iter().any(|&(_, is_healthy)| is_healthy);
    let usable = |(card, is_healthy)| if is_healthy || !is_health_known { card } else { Card { slots: 0, ..card } };
    cards.into_iter().map(usable).collect()
}

fn card(entry: &str) -> Option<(Card, bool)> {
    let fields: Vec<&str> = entry.split(',').map(str::trim).collect();
    let [id, slots, memory, model, health, mode @ ..] = fields.as_slice() else { return None };
    let card = Card {
        id: (*id).into(),
        model: (*model).into(),
        slots: amount(slots)?,
        memory: amount(memory)?,
        is_mig: mode.first() == Some(&"mig"),
    };
    Some((card, crate::config::boolean(health)?))
}

/// Each is `UUID,NVIDIA,MEMORY,CORES:`, with `;` between containers.
pub fn of_pod(metadata: &wire::Metadata, root: &Field<'_>) -> Vec<Share> {
    let Some(text) = annotation(metadata, VGPU_SHARES) else { return Vec::new() };
    let mut shares = Vec::new();
    for (container, text) in text.split(';').enumerate() {
        for entry in entries(text) {
            match share(container, entry) {
                Some(share) => shares.push(share),
                None => (root.key("metadata.annotations").key(VGPU_SHARES))
                    .doubt(format!("\"{entry:.80}\" is left out; expected UUID,NVIDIA,MEMORY,CORES:")),
            }
        }
    }
    shares
}

fn share(container: usize, entry: &str) -> Option<Share> {
    let fields: Vec<&str> = entry.split(',').map(str::trim).collect();
    let [id, _, memory, cores, ..] = fields.as_slice() else { return None };
    // A MIG instance is `UUID[GROUP-POSITION]`.
    let card = id.split('[').next()?.into();
    Some(Share { container, card, memory: amount(memory)?, cores: amount(cores)? })
}

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.split(':').map(str::trim).filter(|entry| !entry.is_empty())
}

fn amount(text: &str) -> Option<i64> {
    text.parse().ok().filter(|amount| (0..=MAX_AMOUNT).contains(amount))
}
