//! What a pod asks of shared cards, and what that costs its queue.

use std::sync::Arc;

use berth_engine::model::devices::{ALL_CORES, CardDemand, CardRequest, Memory, Share, ShareRequest};
use berth_engine::model::{self, Blocked, Key, Membership, Name, Request, Resources, Shared};
use smol_str::format_smolstr;

use super::{Catalog, Sink};
use crate::Pod;
use crate::config::{CardResources, MapData};
use crate::names::{VGPU_CONFIG_KEY, VGPU_GROUP_POLICY, VGPU_MODE};

/// The resources of other agents that wait for a scheduler to name the card.
const OF_OTHER_AGENTS: [(&str, &str); 5] = [
    ("nvidia.com/gpucores", "HAMi's own agent"),
    ("nvidia.com/gpumem", "HAMi's own agent"),
    ("nvidia.com/gpumem-percentage", "HAMi's own agent"),
    ("volcano.sh/gpu-memory", "Volcano's older gpu-share"),
    ("volcano.sh/gpu-number", "Volcano's older gpu-share"),
];
/// No card has more, and sums of these cannot overflow.
const MAX_AMOUNT: i64 = 1 << 48;
const MAX_CARDS: i64 = 1024;
/// Just over a whole card, so that a request for more cannot overflow and is still too large.
const MAX_PERCENT: i64 = 101;
const MAX_CORES: i64 = ALL_CORES + 1;

impl Catalog {
    pub(super) fn put_device_map(&mut self, key: &Key, map: Option<&MapData>, sink: Sink) {
        let before = self.configuration.card_resources().clone();
        let maps = &mut self.configuration.device_maps;
        match map.filter(|map| map.data.contains_key(VGPU_CONFIG_KEY)).map(CardResources::in_map) {
            Some(Ok(names)) => drop(maps.insert(key.clone(), names)),
            Some(Err(fault)) => self.warnings.0.push(fault),
            None => drop(maps.remove(key)),
        }
        if self.started && *self.configuration.card_resources() != before {
            self.emit_policy(sink);
            self.emit_all_pods(sink);
        }
    }

    /// For a pod that has limits on extended resources.
    pub(super) fn add_cards(&self, pod: &Pod, model: &mut model::Pod) {
        let names = self.configuration.card_resources();
        let containers = pod.facts.extended_limits.iter().enumerate();
        let shares: Vec<ShareRequest> =
            containers.filter_map(|(at, limits)| share_request(at, limits, names)).collect();
        let is_sharing_on = self.configuration.volcano.policy.filters.card_sharing.is_some();
        if let Some(member) = model.member.as_mut().filter(|member| member.blocked.is_none()) {
            member.blocked = unsupported(pod, names, !shares.is_empty(), is_sharing_on).map(Blocked::Unsupported);
        }
        if shares.is_empty() || !is_sharing_on {
            return;
        }
        let has_no_count =
            |share: &&ShareRequest| pod.facts.extended_limits[share.container].get(&names.count).is_none();
        let unseen_by_agent = shares.iter().filter(has_no_count).map(|share| share.container).collect();
        let spreads = pod.annotations.get(VGPU_GROUP_POLICY).is_some_and(|policy| policy == "spread");
        let apart_in = model.member.as_ref().filter(|_| spreads).and_then(|member| match &member.group {
            Membership::Declared(group) => Some(group.key.clone()),
            Membership::Implied { controller, .. } => controller.clone(),
        });
        let devices = Arc::make_mut(model.devices.get_or_insert_default());
        let amounts = charged(&model.request.amounts, &shares, &devices.shares, names);
        model.request = Shared::new(Request { amounts, ..*model.request });
        devices.cards = Some(Shared::new(CardDemand { request: card_request(pod, shares), apart_in, unseen_by_agent }));
    }
}

fn share_request(container: usize, limits: &Resources, names: &CardResources) -> Option<ShareRequest> {
    let amount = |name: &Name| limits.get(name).filter(|&amount| amount > 0);
    let memory = match (amount(&names.percentage), amount(&names.memory)) {
        (Some(percent), _) => Some(Memory::Percent(percent.min(MAX_PERCENT))),
        (None, amount) => amount.map(|amount| Memory::Amount(amount.min(MAX_AMOUNT))),
    };
    let cards = limits.get(&names.count).or(memory.map(|_| 1)).filter(|&cards| cards > 0)?;
    Some(ShareRequest {
        container,
        cards: cards.min(MAX_CARDS) as usize,
        memory: memory.unwrap_or(Memory::Percent(100)),
        cores: amount(&names.cores).unwrap_or(0).min(MAX_CORES),
    })
}

fn card_request(pod: &Pod, shares: Vec<ShareRequest>) -> CardRequest {
    let list = |key: &str, spell: fn(&str) -> Name| -> Vec<Name> {
        let words = pod.annotations.get(key).into_iter().flat_map(|text| text.split(','));
        words.map(str::trim).filter(|word| !word.is_empty()).map(spell).collect()
    };
    let in_upper_case = |word: &str| Name::from(word.to_uppercase());
    let as_written = |word: &str| Name::from(word);
    CardRequest {
        shares,
        models: list("nvidia.com/use-gputype", in_upper_case),
        not_models: list("nvidia.com/nouse-gputype", in_upper_case),
        ids: list("volcano.sh/vgpu-use-gpuuuid", as_written),
        not_ids: list("volcano.sh/vgpu-nouse-gpuuuid", as_written),
    }
}

/// A pod pays for each of its cards. Until it has them, a percentage of memory counts as none: the engine adds that.
fn charged(written: &Resources, asked: &[ShareRequest], granted: &[Share], names: &CardResources) -> Resources {
    let mut totals = [0i64; 3];
    let mut add = |cards: usize, memory: i64, cores: i64| {
        for (total, each) in totals.iter_mut().zip([1, memory, cores]) {
            *total = total.saturating_add(each.saturating_mul(cards as i64));
        }
    };
    for share in granted {
        add(1, share.memory, share.cores);
    }
    for share in asked.iter().filter(|_| granted.is_empty()) {
        add(share.cards, share.load_on(0).memory, share.cores);
    }
    let mut amounts = written.clone();
    amounts.remove(&names.percentage);
    let totals = [&names.count, &names.memory, &names.cores].into_iter().zip(totals);
    amounts.raise(&totals.filter(|&(_, total)| total > 0).collect());
    amounts
}

/// What a pod's limits need that Berth lacks.
fn unsupported(pod: &Pod, names: &CardResources, asks_for_a_share: bool, is_sharing_on: bool) -> Option<Name> {
    if asks_for_a_share && !is_sharing_on {
        return Some("it asks for a share of a GPU, and the plugin deviceshare is off or lacks VGPUEnable".into());
    }
    if asks_for_a_share && pod.annotations.get(VGPU_MODE).is_some_and(|mode| mode == "mig") {
        return Some("it asks for a MIG instance, and Berth does not partition cards".into());
    }
    need_of_another_agent(pod, names)
}

pub(super) fn need_of_another_agent(pod: &Pod, names: &CardResources) -> Option<Name> {
    let is_renamed = |resource: &str| {
        [&names.count, &names.memory, &names.percentage, &names.cores].iter().any(|it| *it == resource)
    };
    let is_asked = |resource: &str| pod.facts.extended_limits.iter().any(|limits| limits.get(resource) > Some(0));
    let (resource, agent) = OF_OTHER_AGENTS.iter().find(|(resource, _)| is_asked(resource) && !is_renamed(resource))?;
    Some(format_smolstr!("it asks for {resource}, and Berth does not pick cards for {agent}"))
}
