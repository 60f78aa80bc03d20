use berth_engine::model::{Amount, GroupKey, Key, Name, Resources, Time};
use berth_engine::report::{self, Forecast, PodState, Wait, Waiter};
use berth_engine::{Engine, model};
use berth_objects::catalog::{Catalog, is_over_the_max};
use serde::Serialize;

use super::estimate::Estimate;
use super::{
    Amounts, Cause, EmptyGroup, EmptyGroups, Eviction, Lines, Number, Outcome, Text, advice, as_job, json, miss,
    shown_job,
};

/// What would become of a pod if its turn came now, or of a group that has no pods yet.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// `None` for a group that has no pods.
    #[serde(serialize_with = "json::optional_key")]
    pub pod: Option<Key>,
    /// `None` for another scheduler's pod.
    pub job: Option<Text<GroupKey>>,
    pub queue: Option<Name>,
    pub request: Amounts,
    /// Where the pod is, or was. It is explained as if it waited again.
    pub bound_to: Option<Name>,
    /// It has finished, or was deleted before it was bound.
    pub ended: bool,
    pub verdict: Verdict,
    /// `None` whenever the pod would not be bound.
    pub best: Option<Name>,
    /// Where no node fits, this is kube-scheduler's sentence, whatever else stops the pod.
    pub message: String,
    pub wait: Option<Cause>,
    /// For a gang that no domain fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest_domain: Option<NearestDomain>,
    /// Steps that are all needed.
    pub smallest_change: Vec<String>,
    pub preemption: Option<Preemption>,
    pub shields: Vec<ProtectedPods>,
    pub ahead: Vec<Ahead>,
    /// For work that must wait. It takes a forecast, so it is left to the caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// The job's part of the whole cluster's plan. It takes a cluster that may be changed, so it is left to the caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Outcome>,
    pub refusals: Vec<Refused>,
    /// Every node, by name.
    pub nodes: Vec<NodeVerdict>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Verdict {
    Fits,
    /// It fits once it has evicted others.
    Preempts,
    /// There is room for its application's placeholders, and it is placed after them.
    Reserves,
    /// A group with no pods yet, whose `minResources` are free in the cluster as a whole.
    Admitted,
    /// Other pods' ends would let it start.
    #[default]
    MustWait,
    /// It lacks something other than room, such as its queue or the rest of its gang.
    Blocked,
    /// No pod's end would help.
    NeverFits,
}

#[derive(Debug, Serialize)]
pub struct Preemption {
    pub node: Name,
    pub evictions: Vec<Eviction>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NearestDomain {
    pub name: Name,
    pub pods_needed: u32,
    pub pods_that_fit: u32,
    pub lacks: Amounts,
    /// The jobs and foreign pods that use its room, those that use the most first.
    pub in_the_way: Vec<Name>,
    pub others_in_the_way: usize,
}

impl NearestDomain {
    fn of(wait: &Wait) -> Option<Self> {
        let Wait::NoDomainFits(no_domain) = wait else { return None };
        let report::NearestDomain { name, fit, lacks, in_the_way, others_in_the_way, .. } =
            no_domain.nearest.clone()?;
        let lacks = Amounts(lacks);
        Some(Self { name, pods_needed: no_domain.need, pods_that_fit: fit, lacks, in_the_way, others_in_the_way })
    }
}

/// What keeps this many running pods from being evicted for the waiting one.
#[derive(Debug, Serialize)]
pub struct ProtectedPods {
    pub pods: usize,
    pub message: Text<report::Protection>,
}

/// A job that its queue serves first.
#[derive(Debug, Serialize)]
pub struct Ahead {
    pub job: Text<GroupKey>,
    pub waiting: u32,
}

/// The nodes that refuse for the same reasons, with the details of the one that comes nearest.
#[derive(Debug, Serialize)]
pub struct Refused {
    pub nodes: usize,
    pub nearest: Name,
    pub details: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct NodeVerdict {
    pub name: Name,
    pub feasible: bool,
    #[serde(flatten)]
    pub fit: Fit,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Fit {
    Scored {
        total: Number,
        #[serde(serialize_with = "json::pairs")]
        scores: Vec<(&'static str, Number)>,
    },
    Refused {
        reasons: Vec<String>,
    },
}

impl Explanation {
    /// Changes nothing in the engine. `None` if there is no such pod.
    pub fn of_pod(engine: &mut Engine, pod: &Key, now: Time) -> Option<Self> {
        let mut found = engine.explain(pod, now)?;
        let placeholders_fit = try_placeholders(&mut found, engine, now);
        let view = engine.pod(pod)?;
        // Something like a missing claim is no fault of the nodes, nor of the pods on them.
        let is_own_fault = found.no_fit.as_ref().is_some_and(|no_fit| no_fit.everywhere.is_some());
        let misses = if is_own_fault { Vec::new() } else { miss::misses(&found.nodes) };
        found.protections.retain(|_| !is_own_fault);
        let verdict = match (&found.preemption, &found.wait) {
            (Some(_), _) => Verdict::Preempts,
            _ if is_own_fault => Verdict::Blocked,
            _ if found.never_fits => Verdict::NeverFits,
            (_, Some(wait)) if advice::rejection(wait).is_some_and(is_over_the_max) => Verdict::NeverFits,
            _ if placeholders_fit => Verdict::Reserves,
            (None, Some(wait)) => Verdict::waiting(wait),
            (None, None) if found.best.is_some() => Verdict::Fits,
            (None, None) => Verdict::MustWait,
        };
        let refused = |miss: &miss::Miss<'_>| Refused {
            nodes: miss.nodes,
            nearest: miss.nearest.name.clone(),
            details: miss.nearest.refusals.iter().map(miss::detail).collect(),
        };
        let nearest = misses.first().map(|miss| miss.nearest);
        Some(Self {
            pod: Some(pod.clone()),
            job: shown_job(&view).map(Text),
            queue: view.queue.cloned(),
            request: Amounts(engine.request_with_devices(&view.pod.key)),
            bound_to: match view.state {
                PodState::Placed(node) | PodState::Leaving(node) => Some(node.clone()),
                _ => view.pod.node.clone(),
            },
            ended: view.state == PodState::Ended,
            verdict,
            best: found.best.clone().filter(|_| verdict == Verdict::Fits),
            message: message(&found),
            smallest_change: match verdict {
                Verdict::Fits | Verdict::Preempts | Verdict::Reserves => Vec::new(),
                _ => smallest_change(&found, nearest, view.pod, engine),
            },
            refusals: misses.iter().map(refused).collect(),
            nodes: found.nodes.iter().map(NodeVerdict::from).collect(),
            shields: found
                .protections
                .iter()
                .map(|&(protection, pods)| ProtectedPods { pods, message: Text(protection) })
                .collect(),
            ahead: Ahead::list(engine, &found.ahead, view.group),
            nearest_domain: found.wait.as_ref().and_then(NearestDomain::of),
            wait: found.wait.map(Cause::from),
            preemption: found.preemption.map(|(node, victims)| Preemption {
                node,
                evictions: victims.into_iter().filter_map(Eviction::reported).collect(),
            }),
            estimate: None,
            plan: None,
        })
    }

    /// Whether it is for something that waits for nothing but other pods to end.
    pub fn is_waiting(&self) -> bool {
        self.verdict == Verdict::MustWait && self.job.is_some() && self.bound_to.is_none() && !self.ended
    }

    /// `group` is needed only where it has no pod.
    pub fn add_estimate(&mut self, forecast: &Forecast, group: Option<&GroupKey>, engine: &mut Engine) {
        let waiter = self.pod.as_ref().map(Waiter::Pod).or(group.map(Waiter::Group));
        self.estimate = waiter.and_then(|waiter| Estimate::new(forecast, waiter, engine));
        // A nominated pod waits only for its victims, which need no time limit.
        let is_nominated = self.wait.as_ref().is_some_and(|cause| matches!(cause.message.0, Wait::Nominated { .. }));
        self.estimate.take_if(|estimate| is_nominated && estimate.start.is_none());
    }

    /// The same for a job, by its first pod. Of a gang's pods, the one that finds no node has the most to tell.
    pub fn of_job(engine: &mut Engine, first: &Key, is_member: impl Fn(&Key) -> bool, now: Time) -> Option<Self> {
        let explanation = Self::of_pod(engine, first, now)?;
        match explanation.wait.as_ref().map(|cause| &cause.message.0) {
            Some(Wait::GangDoesNotFit { pod, .. }) if pod != first && is_member(pod) => Self::of_pod(engine, pod, now),
            _ => Some(explanation),
        }
    }

    /// With no pods to try on nodes, this goes by the group's admission in the last cycle, and by the cluster's totals.
    pub fn of_empty_group(engine: &Engine, catalog: &Catalog, group: &GroupKey) -> Option<Self> {
        let view = engine.group(group)?;
        let request = view.declared.map(|declared| declared.min_resources.clone()).unwrap_or_default();
        let capacity = engine.capacity();
        let free = EmptyGroups::room_for(group, engine, catalog);

        let mut smallest_change = Vec::from_iter(view.refusal.as_ref().and_then(|wait| advice::for_wait(wait, engine)));
        let mut short_of = |room: &Resources, has: &str, remedy: &str| {
            let mut sentences = Vec::new();
            for (resource, wanted) in request.iter() {
                let left = room.get(resource).unwrap_or(0).max(0);
                if wanted <= left {
                    continue;
                }
                let [lacking, left, wanted] = [wanted - left, left, wanted].map(|amount| Amount(resource, amount));
                smallest_change.push(format!("lower its {resource} from {wanted} to {left}, or {remedy} {lacking}"));
                sentences.push(format!("it needs {wanted} {resource}, and the cluster {has} {left}"));
            }
            (!sentences.is_empty()).then(|| sentences.join("; "))
        };
        let (verdict, message) = if let Some(message) = short_of(&capacity, "has in all", "add") {
            (Verdict::NeverFits, message)
        } else if let Some(wait) = &view.refusal {
            let alone_too_big = matches!(wait, Wait::OverLimit(excess) if excess.wanted > excess.limit);
            (if alone_too_big { Verdict::NeverFits } else { Verdict::waiting(wait) }, wait.to_string())
        } else if let Some(message) = short_of(&free, "has free", "free") {
            (Verdict::MustWait, message)
        } else {
            (Verdict::Admitted, "its queue admits it; where its pods go depends on what they ask for".into())
        };
        let line = engine.lines(view.queue).pop().unwrap_or_default();
        let mut ahead = Ahead::list(engine, &line, Some(group));
        let empty_groups = EmptyGroup::all(engine, catalog);
        let awaiting_admission =
            Lines::new(engine).awaiting_admission(empty_groups.iter().filter(|it| it.queue.as_ref() == view.queue));
        let before = awaiting_admission.iter().position(|other| other.group.0 == *group).unwrap_or(0);
        ahead.extend(awaiting_admission[..before].iter().map(|other| Ahead { job: other.job.clone(), waiting: 0 }));
        Some(Self {
            job: Some(Text(catalog.volcano_job_of(group).unwrap_or_else(|| group.clone()))),
            queue: view.queue.cloned(),
            request: Amounts(request),
            verdict,
            message,
            wait: view.refusal.map(Cause::from),
            smallest_change,
            ahead,
            ..Self::default()
        })
    }
}

/// A pod that waits for its application's placeholders fares as they would in their turn. Returns whether they fit.
fn try_placeholders(found: &mut report::Explanation, engine: &mut Engine, now: Time) -> bool {
    let Some(Wait::ForPlaceholders { group, cause }) = &mut found.wait else { return false };
    let waiting = engine.members(group).filter(|view| matches!(view.state, PodState::Waiting(_)));
    let first = waiting.map(|view| view.pod.key.clone()).min();
    let Some(theirs) = first.and_then(|placeholder| engine.explain(&placeholder, now)) else { return false };
    *cause = theirs.wait.map(Box::new);
    found.never_fits |= theirs.never_fits;
    (found.preemption, found.protections) = (theirs.preemption, theirs.protections);
    cause.is_none()
}

fn message(found: &report::Explanation) -> String {
    if let Some(no_fit) = &found.no_fit {
        return no_fit.to_string();
    }
    if let Some(wait) = &found.wait {
        return wait.to_string();
    }
    let best = found.best.as_deref().unwrap_or_default();
    if let Some(domain) = &found.domain {
        return format!("{best} is in {domain}, the domain that its topology chooses");
    }
    match found.nodes.iter().filter(|node| node.refusals.is_empty()).count() {
        1 => format!("{best} is the only node that fits"),
        feasible => format!("{best} is the best of the {feasible} nodes that fit"),
    }
}

fn smallest_change(
    found: &report::Explanation,
    nearest: Option<&report::NodeVerdict>,
    pod: &model::Pod,
    engine: &Engine,
) -> Vec<String> {
    // More room is no use to a gang while this pod of it is refused for another cause.
    let lacks_only_room = nearest.is_some_and(|node| !node.refusals.iter().any(report::Refusal::is_permanent));
    let is_gang = matches!(found.wait, Some(Wait::GangDoesNotFit { .. } | Wait::NoDomainFits(_)));
    // Room that is kept for another is why no node fits, and not a second thing to fix.
    let is_kept = matches!(found.wait, Some(Wait::ReservedForOverdue { .. } | Wait::KeptForNominee { .. }));
    let for_wait = found.wait.as_ref().and_then(|wait| advice::for_wait(wait, engine));
    match &found.no_fit {
        _ if matches!(found.wait, Some(Wait::Nominated { .. })) => Vec::new(),
        _ if matches!(found.wait, Some(Wait::UnknownTopology(_))) => for_wait.into_iter().collect(),
        Some(no_fit) if is_kept => advice::for_nodes(no_fit, nearest, pod, engine),
        Some(no_fit) if is_gang && !lacks_only_room => advice::for_nodes(no_fit, nearest, pod, engine),
        Some(no_fit) if !is_gang => {
            // A node group's limit is both why it waits and why the node refuses it.
            let mut steps = advice::for_nodes(no_fit, nearest, pod, engine);
            steps.retain(|step| Some(step) != for_wait.as_ref());
            for_wait.into_iter().chain(steps).collect()
        }
        _ => {
            let beyond = found.wait.as_ref().and_then(|wait| advice::beyond_the_cluster(wait, engine));
            for_wait.into_iter().chain(beyond).collect()
        }
    }
}

impl Verdict {
    fn waiting(wait: &Wait) -> Self {
        match wait {
            Wait::ForPlaceholders { cause, .. } => cause.as_deref().map_or(Self::MustWait, Self::waiting),
            _ if advice::is_blocking(wait.reason()) => Self::Blocked,
            _ => Self::MustWait,
        }
    }
}

impl Ahead {
    fn list(engine: &Engine, line: &[GroupKey], own: Option<&GroupKey>) -> Vec<Self> {
        if line.is_empty() {
            return Vec::new();
        }
        let own = own.map(as_job);
        let before = line.iter().take_while(|other| Some(as_job(other)) != own);
        Lines::new(engine).contenders(before).iter().map(|group| Self::of(engine, group)).collect()
    }

    fn of(engine: &Engine, group: &GroupKey) -> Self {
        let job = engine.members(group).next().and_then(|member| shown_job(&member));
        let waiting = engine.group(group).map_or(1, |view| view.counts.waiting);
        Self { job: Text(job.unwrap_or_else(|| group.clone())), waiting }
    }
}

impl From<&report::NodeVerdict> for NodeVerdict {
    fn from(node: &report::NodeVerdict) -> Self {
        let feasible = node.refusals.is_empty();
        let fit = if feasible {
            let scores = node.scores.iter().map(|&(plugin, score)| (plugin, Number(score))).collect();
            Fit::Scored { total: Number(node.total), scores }
        } else {
            Fit::Refused { reasons: miss::reasons(node) }
        };
        Self { name: node.name.clone(), feasible, fit }
    }
}
