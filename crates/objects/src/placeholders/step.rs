//! The life of an application's placeholders, as a pure function from an application's pods to effects.

use std::time::Duration;

use berth_engine::model::{Amount, Key, Time};

use super::pod::Placeholder;
use super::{Clock, Obstacle, PARAMETERS, Stage, Style, TaskGroup, TaskGroups, Terms};
use super::{annotation, is_placeholder};
use crate::Pod;
use crate::names::{TASK_GROUP_NAME, TASK_GROUPS};

/// The reasons that YuniKorn gives.
pub const ERROR: &str = "TaskGroupsError";
pub const TIMEOUT: &str = "ResourceReservationTimeout";

/// How often the obstacle is looked at again: so many times within a timeout, but within these bounds.
const LOOKS_PER_TIMEOUT: u32 = 30;
const MIN_LOOK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_LOOK_INTERVAL: Duration = Duration::from_secs(30);

/// Carry out the effects in order, and stop at one that fails.
#[derive(Debug, Default, PartialEq)]
pub struct Step<'a> {
    pub effects: Vec<Effect<'a>>,
    /// When to step again even if nothing changes.
    pub wake: Option<Time>,
}

#[derive(Debug, PartialEq)]
pub enum Effect<'a> {
    /// Create these placeholders, if the leader's queue has taken the application.
    Reserve { leader: &'a Pod, placeholders: Vec<Placeholder<'a>> },
    /// Store the stage on this pod.
    Mark(&'a Pod, Stage),
    /// Store the clock on this placeholder.
    SetClock(&'a Pod, Clock),
    /// End a pod that has no node, with the reason [`TIMEOUT`] and this message.
    Fail(&'a Pod, String),
    /// Delete these placeholders.
    Release(Vec<&'a Pod>),
    /// Each step repeats it for as long as it holds.
    Warn { pod: &'a Pod, reason: &'static str, message: String },
}

/// `pods` are the application's placeholders and real pods, and `obstacle` is the engine's word on those that wait.
pub fn step<'a>(application: &str, pods: &[&'a Pod], obstacle: Option<Obstacle>, now: Time) -> Step<'a> {
    let present = pods.iter().copied().filter(|pod| pod.model.deleted_by.is_none());
    let (placeholders, mut real): (Vec<&Pod>, Vec<&Pod>) = present.partition(|pod| is_placeholder(pod));
    real.retain(|pod| pod.is_active());
    real.sort_by_key(|pod| (pod.model.created, &pod.model.key));

    let mut step = Step::default();
    let Some((leader, text)) = real.iter().find_map(|pod| Some((*pod, pod.annotations.get(TASK_GROUPS)?))) else {
        step.release(placeholders);
        return step;
    };
    match TaskGroups::parse(text) {
        Ok(groups) => {
            let terms = Terms::parse(annotation(leader, PARAMETERS).unwrap_or_default());
            Application { id: application, leader, groups, terms, real, placeholders, obstacle }
                .advance(pods, now, &mut step);
        }
        Err(problem) => {
            step.warn(leader, ERROR, format!("{problem}; the application runs without a gang"));
            step.release(placeholders);
        }
    }
    step
}

struct Application<'a, 'b> {
    id: &'b str,
    leader: &'a Pod,
    groups: TaskGroups,
    terms: Terms,
    /// Unfinished, oldest first.
    real: Vec<&'a Pod>,
    placeholders: Vec<&'a Pod>,
    obstacle: Option<Obstacle>,
}

impl<'a> Application<'a, '_> {
    fn advance(&self, pods: &[&Pod], now: Time, step: &mut Step<'a>) {
        self.warn_of_mismatches(step);
        match self.stage(now) {
            Stage::Reserving => self.reserve(pods, now, step),
            Stage::Started(at) if now < at + self.terms.timeout || self.placeholders.is_empty() => {
                self.mark(Stage::Started(at), step);
                // Room that a pod is too large to take over would only stand in its way.
                let outgrown = |group: &&TaskGroup| members(&self.real, group).any(|pod| excess(pod, group).is_some());
                step.release(
                    self.groups.iter().filter(outgrown).flat_map(|group| members(&self.placeholders, group)).collect(),
                );
                step.wake = (!self.placeholders.is_empty()).then(|| at + self.terms.timeout);
            }
            Stage::Started(_) | Stage::Over => self.end(step),
        }
    }

    fn stage(&self, now: Time) -> Stage {
        let stored = self.real.iter().map(|pod| Stage::of(pod)).max().unwrap_or(Stage::Reserving);
        // The engine binds all placeholders or none, and only then lets a real pod take one over.
        let placed = !self.placeholders.is_empty() && self.placeholders.iter().all(|pod| pod.model.node.is_some());
        let begun = placed || self.real.iter().any(|pod| pod.model.node.is_some() || pod.model.nominated.is_some());
        if stored == Stage::Reserving && begun { Stage::Started(now) } else { stored }
    }

    fn reserve(&self, pods: &[&Pod], now: Time, step: &mut Step<'a>) {
        let missing = super::pod::placeholders(self.id, self.leader, &self.groups, pods);
        let is_partly_bound = self.placeholders.iter().any(|pod| pod.model.node.is_some());
        if !missing.is_empty() && !is_partly_bound {
            self.run_clock(Some(Obstacle::Queueing), now, step);
            if self.leader.facts.gates.is_empty() {
                step.effects.push(Effect::Reserve { leader: self.leader, placeholders: missing });
            }
        } else {
            self.run_clock(self.obstacle, now, step);
        }
    }

    /// Starts or stops the clock to suit the obstacle, and times out if it has run down.
    fn run_clock(&self, obstacle: Option<Obstacle>, now: Time, step: &mut Step<'a>) {
        let Some(keeper) = self.placeholders.iter().min_by_key(|pod| &pod.model.key) else { return };
        let timeout = self.terms.timeout;
        // Room that is freed elsewhere changes none of these pods, so the obstacle is asked for again now and then.
        let next_look = now + (timeout / LOOKS_PER_TIMEOUT).clamp(MIN_LOOK_INTERVAL, MAX_LOOK_INTERVAL);
        let old = Clock::of(keeper).unwrap_or_else(|| self.inherited_clock());
        let new = match obstacle {
            None => old,
            Some(Obstacle::Queueing) => old.stopped(now, timeout),
            Some(Obstacle::Placement) => Clock::Running { since: old.running_since(now) },
        };
        step.wake = Some(next_look);
        if obstacle == Some(Obstacle::Placement) {
            let deadline = new.running_since(now) + timeout;
            if deadline <= now {
                step.wake = None;
                return self.time_out(step);
            }
            step.wake = Some(deadline.min(next_look));
        }
        if new != old {
            step.effects.push(Effect::SetClock(keeper, new));
        }
    }

    /// For placeholders that store none. YuniKorn's own clock runs from the first that is placed.
    fn inherited_clock(&self) -> Clock {
        let first_bound = self.placeholders.iter().filter_map(|pod| pod.model.bound_at).min();
        let first_made = self.placeholders.iter().map(|pod| pod.model.created).min();
        let since = first_bound.or(first_made).unwrap_or_default();
        Clock::Running { since: since.max(self.leader.model.created) }
    }

    fn time_out(&self, step: &mut Step<'a>) {
        let (members, seconds) = (self.groups.members(), self.terms.timeout.as_secs());
        let what =
            format!("the {members} placeholders of application {} were not placed within {seconds} seconds", self.id);
        match self.terms.style {
            Style::Soft => {
                self.end(step);
                step.warn(self.leader, TIMEOUT, format!("{what}; its pods are now scheduled one by one"));
            }
            // The leader goes last, since its end is what frees the others to be scheduled.
            Style::Hard => {
                // Anyone can reuse an application's id, but must not end another namespace's pods by that.
                let leader = &self.leader.model.key;
                let is_other = |key: &Key| key != leader && key.namespace() == leader.namespace();
                let others = self.real.iter().rev().filter(|pod| is_other(&pod.model.key));
                step.effects.extend(others.chain([&self.leader]).map(|pod| Effect::Fail(pod, what.clone())));
                step.release(self.placeholders.clone());
            }
        }
    }

    fn end(&self, step: &mut Step<'a>) {
        self.mark(Stage::Over, step);
        step.release(self.placeholders.clone());
    }

    /// Any pod with task groups may be the leader one day. One that has a node says enough by that, once no
    /// placeholder is left to time.
    fn mark(&self, stage: Stage, step: &mut Step<'a>) {
        let possible_leaders = self.real.iter().filter(|pod| pod.annotations.get(TASK_GROUPS).is_some());
        let behind = possible_leaders.filter(|pod| match Stage::of(pod) {
            Stage::Reserving => true,
            Stage::Started(_) => stage == Stage::Over,
            Stage::Over => false,
        });
        let needed = behind.filter(|pod| pod.model.node.is_none() || !self.placeholders.is_empty());
        step.effects.extend(needed.map(|pod| Effect::Mark(pod, stage)));
    }

    /// At most one of each kind for a group: a thousand executors share one mistake.
    fn warn_of_mismatches(&self, step: &mut Step<'a>) {
        let mut warn =
            |pod, what: String| step.warn(pod, "TaskGroupMismatch", format!("{what}, so it is scheduled normally"));
        for group in self.groups.iter() {
            if let Some((pod, excess)) = members(&self.real, group).find_map(|pod| Some((pod, excess(pod, group)?))) {
                warn(pod, excess);
            }
            if let Some(pod) = members(&self.real, group).nth(group.min_member as usize) {
                warn(
                    pod,
                    format!(
                        "task group {} reserves room for {} pods, and this is one more",
                        group.name, group.min_member
                    ),
                );
            }
        }
        let mut named = self.real.iter().filter_map(|pod| Some((*pod, pod.annotations.get(TASK_GROUP_NAME)?)));
        if let Some((pod, name)) = named.find(|(_, name)| self.groups.iter().all(|group| group.name != **name)) {
            warn(pod, format!("the application has no task group named {name}"));
        }
    }
}

impl<'a> Step<'a> {
    fn release(&mut self, placeholders: Vec<&'a Pod>) {
        if !placeholders.is_empty() {
            self.effects.push(Effect::Release(placeholders));
        }
    }

    fn warn(&mut self, pod: &'a Pod, reason: &'static str, message: String) {
        self.effects.push(Effect::Warn { pod, reason, message });
    }
}

fn members<'a>(pods: &[&'a Pod], group: &TaskGroup) -> impl Iterator<Item = &'a Pod> {
    pods.iter().copied().filter(|pod| pod.annotations.get(TASK_GROUP_NAME) == Some(&group.name))
}

/// The first resource in which the pod is larger than its group's placeholders, as a sentence.
fn excess(pod: &Pod, group: &TaskGroup) -> Option<String> {
    pod.model.request.amounts.iter().find_map(|(resource, wanted)| {
        let reserved = group.min_resource.get(resource).unwrap_or(0);
        let (asks, has) = (Amount(resource, wanted), Amount(resource, reserved));
        (wanted > reserved)
            .then(|| format!("it requests {resource} {asks}, but task group {} reserves {has} a pod", group.name))
    })
}
