//! How urgent the binds of a plan are.

use berth_engine::Engine;
use berth_engine::model::{GroupKey, Membership};
use berth_engine::report::{Binding, PodState, PodView};
use foldhash::HashMap;

/// For the plans of one cycle, so that each group is looked at once.
#[derive(Default)]
pub(super) struct Priorities<'a> {
    /// What a declared group sets for all its pods.
    of_groups: HashMap<&'a GroupKey, Option<i32>>,
}

impl<'a> Priorities<'a> {
    /// The priority by which the engine has ranked these pods. The rest of a half-bound gang goes before any.
    pub fn of(&mut self, bindings: &[Binding], engine: &'a Engine) -> i32 {
        let pods = || bindings.iter().filter_map(|binding| engine.pod(&binding.pod));
        let Some(PodView { pod, group: Some(key), .. }) = pods().next() else { return 0 };
        let own_priority = || pods().filter_map(|view| Some(view.pod.member.as_ref()?.priority)).max().unwrap_or(0);
        if let Some(Membership::Implied { terms, .. }) = pod.member.as_ref().map(|member| &member.group)
            && terms.min_pods <= 1
        {
            return own_priority();
        }
        if let Some(of_group) = self.of_groups.get(key) {
            return of_group.unwrap_or_else(own_priority);
        }
        let of_group = engine.group(key).and_then(|view| view.declared?.priority);
        self.of_groups.insert(key, of_group);
        // If a cycle completes a gang, that is its first plan for the gang.
        let minimum = engine.pod(&pod.key).map_or(0, |view| crate::scheduler::minimum(engine, view)) as usize;
        if bindings.len() < minimum && is_half_bound(engine, key, minimum) {
            return i32::MAX;
        }
        of_group.unwrap_or_else(own_priority)
    }
}

/// By what the cluster shows, and so without the binds that are on their way.
fn is_half_bound(engine: &Engine, group: &GroupKey, minimum: usize) -> bool {
    let is_bound = |member: &PodView| member.pod.node.is_some() && matches!(member.state, PodState::Placed(_));
    (1..minimum).contains(&engine.members(group).filter(is_bound).take(minimum).count())
}
