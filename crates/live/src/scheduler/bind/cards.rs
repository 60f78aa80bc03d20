//! Volcano's vGPU agent is not told which pod its kubelet asks about. So only one pod a node may wait for it.

use std::collections::VecDeque;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::devices::Share;
use berth_engine::model::{Key, Name, Reference};
use berth_engine::report::{Binding, CardStep};
use berth_objects::Pod;
use berth_objects::names::{
    VGPU_BIND_PHASE, VGPU_BIND_TIME, VGPU_NODE, VGPU_SHARES, VGPU_SHARES_TO_HAND_OVER, VGPU_TIME,
};
use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::api::{Client, Resource, Verb};

/// What the agent sets a pod's time to when it is done with it.
const NEVER: &str = "18446744073709551615";
/// After so long behind one pod, those that wait for their turn at its node are decided again.
const LONGEST_WAIT: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(in crate::scheduler) struct Agents {
    by_node: HashMap<Name, Agent>,
    /// The node of each pod that an agent knows of.
    nodes: HashMap<Key, Name>,
    /// The nodes whose next binding may be able to go.
    opened: Vec<Name>,
}

#[derive(Default)]
struct Agent {
    /// The pods that are bound, or being bound, and have yet to get their cards.
    awaited: HashSet<Key>,
    /// The pods whose annotations still ask for cards that they will never start with. The agent would serve them first.
    misleading: Vec<Reference>,
    line: VecDeque<Binding>,
    /// When the line last moved.
    moved: Option<Instant>,
}

impl Agents {
    pub fn observe(&mut self, pod: &Pod, is_own: bool) {
        let key = &pod.model.key;
        let named_node = pod.annotations.get(VGPU_NODE);
        if named_node.is_none() && self.nodes.is_empty() {
            return;
        }
        let is_being_bound = self.nodes.get(key).is_some_and(|node| self.by_node[node].awaited.contains(key));
        if pod.model.node.is_none() && pod.model.deleted_by.is_none() && is_being_bound {
            return;
        }
        self.forget(key);
        let has = |name: &str, test: fn(&str) -> bool| pod.annotations.get(name).is_some_and(|text| test(text));
        let is_open = has(VGPU_SHARES_TO_HAND_OVER, |text| text.contains(',')) && has(VGPU_TIME, |time| time != NEVER);
        let Some(node) = named_node.filter(|_| is_open) else { return };
        let will_start = pod.model.node.as_ref() == Some(node) && !pod.model.phase.is_finished();
        // Another scheduler may write the annotations just before it binds.
        if !will_start && !is_own && pod.model.node.is_none() {
            return;
        }
        self.nodes.insert(key.clone(), node.clone());
        let agent = self.by_node.entry(node.clone()).or_default();
        if will_start {
            agent.awaited.insert(key.clone());
        } else {
            agent.misleading.push(Reference { key: key.clone(), uid: pod.model.uid.clone() });
        }
    }

    /// For a pod whose bind was refused. One that the watch shows on its node is bound after all.
    pub(super) fn forget_unbound(&mut self, pod: &Key, engine: &Engine) {
        if engine.pod(pod).is_none_or(|view| view.pod.node.is_none()) {
            self.forget(pod);
        }
    }

    pub fn forget(&mut self, pod: &Key) {
        let Some(node) = self.nodes.remove(pod) else { return };
        if let Some(agent) = self.by_node.get_mut(&node) {
            agent.awaited.remove(pod);
            agent.misleading.retain(|each| each.key != *pod);
        }
        self.opened.push(node);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.by_node.values().all(|agent| agent.line.is_empty())
    }

    pub(super) fn line_up(&mut self, binding: Binding) {
        self.opened.push(binding.node.clone());
        let agent = self.by_node.entry(binding.node.clone()).or_default();
        agent.moved.get_or_insert_with(Instant::now);
        agent.line.push_back(binding);
    }

    /// A binding whose agent is free, with the pods that must be [`retire`]d first.
    pub(super) fn next(&mut self, is_wanted: impl Fn(&Binding) -> bool) -> Option<(Binding, Vec<Reference>)> {
        while let Some(node) = self.opened.pop() {
            let Some(agent) = self.by_node.get_mut(&node).filter(|agent| agent.awaited.is_empty()) else { continue };
            let Some(binding) = std::iter::from_fn(|| agent.line.pop_front()).find(&is_wanted) else {
                agent.moved = None;
                if agent.misleading.is_empty() {
                    self.by_node.remove(&node);
                }
                continue;
            };
            agent.moved = (!agent.line.is_empty()).then(Instant::now);
            let misleading = agent.misleading.iter().filter(|each| each.key != binding.pod).cloned().collect();
            self.forget(&binding.pod);
            self.by_node.entry(node.clone()).or_default().awaited.insert(binding.pod.clone());
            self.nodes.insert(binding.pod.clone(), node);
            return Some((binding, misleading));
        }
        None
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.by_node.values().filter_map(|agent| agent.moved).min().map(|moved| moved + LONGEST_WAIT)
    }

    /// The bindings whose line has not moved for too long, each with the reason.
    pub(super) fn take_overdue(&mut self) -> Vec<(Binding, String)> {
        let mut overdue = Vec::new();
        for (node, agent) in &mut self.by_node {
            if agent.moved.take_if(|moved| moved.elapsed() >= LONGEST_WAIT).is_some() {
                let pod = agent.awaited.iter().min().cloned().unwrap_or_default();
                let why = format!("the vGPU agent of node {node} has not served pod {pod} for 5 minutes");
                overdue.extend(agent.line.drain(..).map(|binding| (binding, why.clone())));
            }
        }
        overdue
    }

    pub(super) fn take_line(&mut self, node: &Name) -> VecDeque<Binding> {
        let Some(agent) = self.by_node.get_mut(node) else { return VecDeque::new() };
        agent.moved = None;
        std::mem::take(&mut agent.line)
    }
}

pub(super) fn needs_agent(binding: &Binding) -> bool {
    binding.cards.as_deref().is_some_and(|step| !to_hand_over(step).is_empty())
}

/// The kubelet asks the agent only for a container that names a number of cards.
fn to_hand_over(step: &CardStep) -> Vec<Share> {
    step.shares.iter().filter(|share| !step.unseen_by_agent.contains(&share.container)).cloned().collect()
}

/// The API server copies these from the Binding to the pod, in the write that binds it.
pub(super) fn annotations(step: &CardStep, node: &Name) -> Value {
    let to_hand_over = to_hand_over(step);
    let now = jiff::Timestamp::now().as_second().to_string();
    let (time, phase) = if to_hand_over.is_empty() { (NEVER, "success") } else { (now.as_str(), "allocating") };
    json!({
        VGPU_NODE: node,
        VGPU_SHARES: spell(&step.shares),
        VGPU_SHARES_TO_HAND_OVER: spell(&to_hand_over),
        VGPU_TIME: time,
        VGPU_BIND_TIME: now,
        VGPU_BIND_PHASE: phase,
    })
}

/// The agent takes a position as the container's index, so one with no share has an empty position.
fn spell(shares: &[Share]) -> String {
    let containers = shares.iter().map(|share| share.container + 1).max().unwrap_or(0);
    let of_container = |container: usize| -> String {
        let own = shares.iter().filter(|share| share.container == container);
        own.map(|share| format!("{},NVIDIA,{},{}:", share.card, share.memory, share.cores)).collect()
    };
    (0..containers).map(of_container).collect::<Vec<_>>().join(";")
}

/// Marks pods as the agent does when it has failed them, so that it passes them over.
pub(super) async fn retire(client: &Client, pods: &[Reference]) -> Result<(), String> {
    for Reference { key, uid } in pods {
        let patch = json!({"metadata": {"uid": uid, "annotations": {VGPU_TIME: NEVER, VGPU_BIND_PHASE: "failed"}}});
        match client.write_with_retries(Verb::MergePatch, &Resource::PODS.path(key), &patch).await {
            Err(error) if !matches!(error.code(), Some(404 | 409)) => {
                return Err(format!("the vGPU agent would take it for pod {key}, which cannot be edited: {error}"));
            }
            _ => {}
        }
    }
    Ok(())
}
