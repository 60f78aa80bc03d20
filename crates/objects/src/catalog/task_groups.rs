//! An application's task groups, worked out from its pods alone, so that a restart finds it as it was.

use berth_engine::model::{Amount, Group, GroupFault, GroupOrder, Key, Name, PODS, Resources};
use smol_str::format_smolstr;

use super::Catalog;
use super::applications::Application;
use crate::config::yunikorn::ancestry;
use crate::names::TASK_GROUPS;
use crate::placeholders::{Stage, TaskGroups};

// The engine keeps a rejection as text, so these words tell the sorts apart.
const OF_TASK_GROUPS: &str = "the task groups of pod";
const OVER_LIMIT: &str = "wanted > limit";
const NEEDS_FIFO: &str = "sorts `fair`, and a gang needs `fifo`";

/// How far an application is with its task groups.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct GangState {
    plan: Option<Box<TaskGroupPlan>>,
    /// This run of the application is past its start, so nothing more is reserved for it.
    started: bool,
    has_placeholders: bool,
}

/// The task groups in force.
#[derive(Clone, PartialEq, Eq)]
struct TaskGroupPlan {
    leader: Key,
    /// The annotation that the next two were read from.
    text: Name,
    roles: Vec<(Name, u32)>,
    total: Resources,
    /// Why its queue does not take it.
    refusal: Option<Name>,
}

impl GangState {
    pub fn refusal(&self) -> Option<&Name> {
        self.plan.as_ref()?.refusal.as_ref()
    }

    pub fn has_task_groups(&self) -> bool {
        self.plan.is_some()
    }

    pub fn is_reserving(&self) -> bool {
        self.has_task_groups() && !self.started
    }

    /// The engine needs its group of placeholders.
    pub fn is_declared(&self) -> bool {
        self.has_task_groups() || self.has_placeholders
    }

    /// That group, out of one that counts as the application.
    pub fn placeholders(&self, group: Group) -> Group {
        match &self.plan {
            Some(plan) if !self.started => {
                let min_pods = plan.roles.iter().fold(0, |sum: u32, (_, count)| sum.saturating_add(*count));
                Group { min_pods, min_roles: plan.roles.clone(), ..group }
            }
            Some(_) => Group { min_pods: 0, started: true, ..group },
            None => {
                let over = GroupFault::Rejected("the reservation that this placeholder was made for is over".into());
                Group { min_pods: 0, started: true, fault: Some(over), ..group }
            }
        }
    }
}

impl Catalog {
    /// Brings an application's gang up to date with its pods, and says whether it changed.
    pub(super) fn review_gang(&self, application: &mut Application) -> bool {
        let (old, counts) = (&application.gang, &application.counts);
        let enabled = self.configuration.yunikorn.as_ref().is_none_or(|yunikorn| yunikorn.task_groups);
        let leader = application.leaders.first().filter(|_| enabled).and_then(|first| self.pods.get(first.id));
        let leader = leader.and_then(|entry| Some((&*entry.pod, entry.pod.annotations.get(TASK_GROUPS)?)));
        let stage = leader.map(|(pod, _)| Stage::of(pod));
        let started =
            old.started && counts.live > 0 || counts.bound > 0 || !matches!(stage, None | Some(Stage::Reserving));

        let leader = leader.filter(|_| stage != Some(Stage::Over));
        let mut plan = leader.and_then(|(pod, text)| match &old.plan {
            Some(plan) if plan.leader == pod.model.key && plan.text == *text => Some(plan.clone()),
            _ => TaskGroupPlan::read(&pod.model.key, text),
        });
        if let Some(plan) = &mut plan {
            plan.refusal = application.queue().filter(|_| !started).and_then(|queue| self.refusal(queue, plan));
        }
        // Plain applications are spared a new group when their first pod is bound.
        let gang = GangState { plan, started, has_placeholders: counts.placeholders > 0 };
        let changed = gang != *old && (gang.is_declared() || old.is_declared());
        application.gang = gang;
        changed
    }

    fn refusal(&self, leaf: &str, plan: &TaskGroupPlan) -> Option<Name> {
        let owner = format_args!("{OF_TASK_GROUPS} {} are rejected", plan.leader);
        if self.tree.queue(leaf)?.group_order.contains(&GroupOrder::GuaranteeShare) {
            return Some(format_smolstr!("{owner}: queue {leaf} {NEEDS_FIFO}"));
        }
        ancestry(leaf).filter_map(|path| self.tree.queue(path)).find_map(|queue| {
            let excess = |(resource, limit): (&Name, i64)| {
                let wanted = plan.total.get(resource).filter(|&wanted| wanted > limit)?;
                let (queue, wanted, limit) = (&queue.name, Amount(resource, wanted), Amount(resource, limit));
                Some(format_smolstr!("{owner}: queue {queue}: {resource} {wanted} {OVER_LIMIT} {limit}"))
            };
            queue.limit.iter().find_map(excess)
        })
    }
}

/// Whether an application was rejected because its task groups alone are over a queue's max.
pub fn is_over_the_max(rejection: &str) -> bool {
    rejection.starts_with(OF_TASK_GROUPS) && rejection.contains(OVER_LIMIT)
}

/// Whether it was rejected for the way that its queue sorts.
pub fn is_in_a_fair_queue(rejection: &str) -> bool {
    rejection.starts_with(OF_TASK_GROUPS) && rejection.ends_with(NEEDS_FIFO)
}

impl TaskGroupPlan {
    /// A bad annotation means no gang. [`crate::placeholders::step`] reports it.
    fn read(leader: &Key, text: &Name) -> Option<Box<Self>> {
        let groups = TaskGroups::parse(text).ok()?;
        let mut total = Resources::from_iter([(PODS, i64::from(groups.members()))]);
        groups.iter().for_each(|group| total.add(&group.min_resource, group.min_member.into()));
        let roles = groups.iter().map(|group| (group.name.as_str().into(), group.min_member)).collect();
        Some(Box::new(Self { leader: leader.clone(), text: text.clone(), roles, total, refusal: None }))
    }
}
