//! The controller of YuniKorn's task groups, on the simulation's clock.

use std::collections::BTreeSet;

use berth_engine::model::{Key, Name, Time};
use berth_objects::placeholders::{Obstacle, PaperEffect, RoomSums, obstacle, step, waiting_placeholder};
use berth_objects::{Diagnostic, Pod};
use foldhash::HashMap;

use super::{Life, LivePod, Simulation, Stop};

/// Before any time that a replay can be at.
const AT_ONCE: Time = Time(i64::MIN / 2);

/// The applications that have task groups, and when each must be looked at.
#[derive(Default)]
pub(super) struct TaskGroups {
    applications: HashMap<Name, Application>,
    application_of: HashMap<Key, Name>,
    wakes: BTreeSet<(Time, Name)>,
    /// Those whose placeholders only queue. They would ask again every few seconds, but until the cluster changes the
    /// answer is the same. Each is with the time at which it would.
    queueing: Vec<(Time, Name)>,
    has_new_applications: bool,
}

#[derive(Default)]
struct Application {
    pods: BTreeSet<Key>,
    wake: Option<Time>,
}

impl TaskGroups {
    pub fn next_wake(&self) -> Option<Time> {
        self.wakes.first().map(|&(time, _)| time)
    }

    pub fn add(&mut self, application: &Name, pod: &Key) {
        self.has_new_applications |= !self.applications.contains_key(application);
        self.applications.entry(application.clone()).or_default().pods.insert(pod.clone());
        self.application_of.insert(pod.clone(), application.clone());
        self.touch(pod);
    }

    pub fn take_has_new_applications(&mut self) -> bool {
        std::mem::take(&mut self.has_new_applications)
    }

    pub fn remove(&mut self, pod: &Key) {
        self.touch(pod);
        if let Some(application) = self.application_of.remove(pod).and_then(|id| self.applications.get_mut(&id)) {
            application.pods.remove(pod);
        }
    }

    /// For any pod that changes.
    pub fn touch(&mut self, pod: &Key) {
        self.note_change();
        if let Some(id) = self.application_of.get(pod).cloned() {
            self.wake_by(id, AT_ONCE);
        }
    }

    pub fn note_change(&mut self) {
        while let Some((time, id)) = self.queueing.pop() {
            self.wake_by(id, time);
        }
    }

    fn wake_by(&mut self, id: Name, time: Time) {
        let Some(application) = self.applications.get_mut(&id).filter(|it| it.wake.is_none_or(|wake| time < wake))
        else {
            return;
        };
        if let Some(later) = application.wake.replace(time) {
            self.wakes.remove(&(later, id.clone()));
        }
        self.wakes.insert((time, id));
    }

    /// An application that is due, with its pods.
    fn take_due(&mut self, now: Time) -> Option<(Name, Vec<Key>)> {
        if self.next_wake()? > now {
            return None;
        }
        let (_, id) = self.wakes.pop_first()?;
        let application = self.applications.get_mut(&id)?;
        application.wake = None;
        let pods = Vec::from_iter(application.pods.iter().cloned());
        if pods.is_empty() {
            self.applications.remove(&id);
        }
        Some((id, pods))
    }
}

impl<T: Copy> Simulation<T> {
    /// All are judged before any is changed, so that their order does not matter.
    pub(super) fn step_task_groups(&mut self) -> Result<(), Diagnostic> {
        let (mut sums, mut effects) = (RoomSums::default(), Vec::new());
        let mut placeholders = self.placeholders;
        while let Some((id, keys)) = self.task_groups.take_due(self.now) {
            let pods: Vec<&Pod> = keys.iter().filter_map(|key| self.catalog.pod(key)).collect();
            let obstacle = waiting_placeholder(&pods).and_then(|key| obstacle(&mut self.engine, key, &mut sums));
            let step = step(&id, &pods, obstacle, self.now);
            for effect in step.effects {
                effects.extend(effect.on_paper(&self.catalog, self.now, &mut placeholders)?);
            }
            match step.wake.filter(|&time| time > self.now) {
                Some(time) if obstacle == Some(Obstacle::Queueing) => self.task_groups.queueing.push((time, id)),
                Some(time) => self.task_groups.wake_by(id, time),
                None => {}
            }
        }
        for effect in effects {
            self.carry_out(effect);
        }
        Ok(())
    }

    fn carry_out(&mut self, effect: PaperEffect) {
        match effect {
            PaperEffect::Create(pod) => {
                self.placeholders += 1;
                self.create(pod, LivePod { life: Life::default(), tag: None, end: None, evictions: 0 });
            }
            PaperEffect::Annotate(pod, key, value) => self.edit(&pod, |pod| pod.annotate(key, value)),
            PaperEffect::Fail(pod, message) => drop(self.stop(&pod, Stop::Failed(message))),
            PaperEffect::Delete(pod) => drop(self.stop(&pod, Stop::Deleted)),
            PaperEffect::Warn(warning) => drop(self.warnings.insert(warning)),
        }
    }
}
