//! What Berth tells the cluster about pods that wait, PodGroups and Queues.
//!
//! A change only marks an object. What to say is worked out when its turn comes, and is written only
//! if the object does not say so already. Each write names the version that it was worked out from.

mod backlog;
mod diagnoses;
mod groups;
mod native_groups;
mod pods;
mod queues;
mod standings;
mod unattended;

use berth_engine::Engine;
use berth_engine::model::{Change, GroupKey, GroupKind, Key, Member, Membership};
use berth_engine::report::PodState;
use tokio::time::Instant;

pub(super) use self::backlog::Allowance;
use self::diagnoses::Diagnoses;
use self::groups::Groups;
use self::native_groups::NativeGroups;
use self::pods::Pods;
use self::queues::Queues;
use self::standings::Announcer;
use super::SchedulerContext;
use crate::State;
use crate::api::Client;

pub(super) struct Statuses {
    pub pods: Pods,
    pub groups: Groups,
    pub native_groups: NativeGroups,
    pub queues: Queues,
    announcer: Announcer,
    diagnoses: Diagnoses,
    client: Client,
}

impl Statuses {
    pub fn new(context: SchedulerContext) -> Self {
        // Neither binds nor statuses may leave the other without a free stream.
        let context = SchedulerContext { client: context.client.on_another_connection(), ..context };
        Self {
            pods: Pods::new(context.clone()),
            groups: Groups::new(context.clone()),
            native_groups: NativeGroups::new(context.clone()),
            announcer: Announcer::new(context.events.clone()),
            diagnoses: Diagnoses::default(),
            client: context.client.clone(),
            queues: Queues::new(context),
        }
    }

    /// Until this, objects are followed but never marked.
    pub fn start(&mut self) {
        tokio::spawn(self.client.clone().warm_up());
        self.pods.start();
        self.groups.start();
        self.native_groups.start();
        self.queues.start();
    }

    pub fn observe(&mut self, change: &Change) {
        self.queues.mark();
        // To the engine a confirmed bind changes nothing, but only then does it count toward its group's phase.
        if let Change::Pod(pod) = change
            && let (Some(_), Some(Member { group: Membership::Declared(group), .. })) = (&pod.node, &pod.member)
        {
            self.mark_group(group);
        }
    }

    /// The status of a PodGroup of coscheduling's is left to that project's controller.
    fn mark_group(&mut self, group: &GroupKey) {
        match group.kind {
            GroupKind::PodGroup => self.groups.mark(group.key.clone()),
            GroupKind::NativePodGroup => self.native_groups.mark(group.key.clone()),
            _ => {}
        }
    }

    /// When [`Self::write`] has something to do.
    pub fn next_due(&self, gives_way: bool) -> Option<Instant> {
        let dues = [
            self.pods.next_due(gives_way),
            self.groups.next_due(gives_way),
            self.native_groups.next_due(gives_way),
            self.queues.next_due(gives_way),
        ];
        dues.into_iter().flatten().min()
    }

    pub fn write(&mut self, state: &mut State, allowance: Allowance) {
        for group in state.engine.take_changed_groups() {
            self.mark_group(&group);
        }
        if let Some(standings) = state.new_standings.take() {
            self.groups.set_standings(&standings);
            self.announcer.announce(standings, state);
        }
        self.pods.write(state, &mut self.diagnoses, allowance);
        self.groups.write(state, &mut self.diagnoses, allowance);
        self.native_groups.write(state, &mut self.diagnoses, allowance);
        self.queues.write(state, allowance);
    }
}

/// Whether the last cycle found that more nodes would help this pod. A group that says so already keeps its message, as
/// a pod does, since a new one would cost a pass over the nodes.
fn wants_nodes(engine: &Engine, pod: &Key) -> bool {
    engine.pod(pod).is_some_and(|view| matches!(view.state, PodState::Waiting(Some(reason)) if reason.wants_nodes()))
}

/// Whether two messages differ in their figures at most. Those move with every pod and node, and are not worth a write.
fn says_the_same(old: &str, new: &str) -> bool {
    let is_figure = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    old.split(' ').filter(|word| !is_figure(word)).eq(new.split(' ').filter(|word| !is_figure(word)))
}

#[cfg(test)]
mod tests {
    use super::says_the_same;

    #[test]
    fn figures_alone_do_not_make_a_message_new_but_names_do() {
        let old = "0/3 nodes are available: 3 Insufficient cpu.";
        assert!(says_the_same(old, "0/12 nodes are available: 12 Insufficient cpu."));
        assert!(!says_the_same(old, "0/3 nodes are available: 3 Insufficient memory."));
        assert!(!says_the_same("queue team1 is closed", "queue team2 is closed"));
    }
}
