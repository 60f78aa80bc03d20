//! How inputs reach the scheduler's thread, and which of them wake it.
//!
//! Most watch events free no room: a bind's echo, a pod that starts to run, a node's heartbeat. Waking for each costs more
//! than taking it in, so in a busy cluster they gather for a moment. The scheduler empties its inbox whenever it wakes, so
//! it never decides without them.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use berth_objects::Kind;
use futures::FutureExt;
use memchr::memmem::Finder;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};

use super::Input;
use crate::api::WatchEvent;

const CAPACITY: usize = 1024;
/// After one input, those that can wait gather for this long. In a quiet cluster each is taken at once.
const GATHERING_TIME: Duration = Duration::from_millis(100);

/// A pod that mentions one of these anywhere else only wakes the scheduler for nothing.
static FINISHED: LazyLock<[Finder; 2]> =
    LazyLock::new(|| [r#""phase":"Succeeded""#, r#""phase":"Failed""#].map(Finder::new));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Urgency {
    /// It may free room, or is rare.
    Urgent,
    NewPod,
    /// It is taken when the gathering ends, or with the next that wakes the scheduler.
    Routine,
}

impl Urgency {
    fn of(input: &Input) -> Self {
        let Input::Watch(kind, _, WatchEvent::Put(item)) = input else { return Self::Urgent };
        match kind {
            Kind::Pod if !item.is_update => Self::NewPod,
            Kind::Pod if FINISHED.iter().any(|phase| phase.find(&item.json).is_some()) => Self::Urgent,
            Kind::Pod | Kind::Node | Kind::PodGroup | Kind::NativePodGroup | Kind::Queue if item.is_update => {
                Self::Routine
            }
            _ => Self::Urgent,
        }
    }
}

#[derive(Default)]
struct Wakeups {
    urgent: Notify,
    new_pod: Notify,
}

#[derive(Clone)]
pub(crate) struct InboxSender {
    inputs: mpsc::Sender<Input>,
    wakeups: Arc<Wakeups>,
}

pub(crate) struct Inbox {
    inputs: mpsc::Receiver<Input>,
    wakeups: Arc<Wakeups>,
    gathers_until: Option<Instant>,
}

pub(crate) fn inbox() -> (InboxSender, Inbox) {
    let ((sender, receiver), wakeups) = (mpsc::channel(CAPACITY), Arc::<Wakeups>::default());
    (InboxSender { inputs: sender, wakeups: wakeups.clone() }, Inbox { inputs: receiver, wakeups, gathers_until: None })
}

impl InboxSender {
    /// It is lost if the scheduler has stopped.
    pub async fn send(&self, input: Input) {
        self.send_when_ready(async { input }).await;
    }

    /// Takes a slot first, so that nothing can come between making the input and passing it on. Returns false if the
    /// scheduler has stopped.
    pub async fn send_when_ready(&self, input: impl Future<Output = Input>) -> bool {
        let Ok(slot) = self.inputs.reserve().await else { return false };
        let input = input.await;
        let urgency = if self.inputs.capacity() < CAPACITY / 2 { Urgency::Urgent } else { Urgency::of(&input) };
        slot.send(input);
        match urgency {
            Urgency::Urgent => self.wakeups.urgent.notify_one(),
            Urgency::NewPod => self.wakeups.new_pod.notify_one(),
            Urgency::Routine => {}
        }
        true
    }

    /// Waits until the scheduler has stopped.
    pub async fn closed(&self) {
        self.inputs.closed().await;
    }
}

impl Inbox {
    /// Waits until there is an input worth waking for, and returns the oldest. `None` once all senders are gone.
    pub(super) async fn wait(&mut self, wakes_for_new_pods: bool) -> Option<Input> {
        if let Some(end) = self.gathers_until {
            tokio::select! {
                () = self.wakeups.urgent.notified() => {}
                () = self.wakeups.new_pod.notified(), if wakes_for_new_pods => {}
                () = sleep_until(end) => {}
            }
            self.gathers_until = None;
        }
        let input = self.inputs.recv().await;
        self.start_gathering();
        input
    }

    /// The next input that is here already.
    pub(super) fn take(&mut self) -> Option<Input> {
        if self.inputs.is_empty() {
            return None;
        }
        let input = self.inputs.try_recv().ok();
        self.start_gathering();
        input
    }

    /// Only once all have been taken, since a wake-up may be pending for any that is left.
    fn start_gathering(&mut self) {
        self.gathers_until = None;
        if self.inputs.is_empty() {
            // A wake-up follows its input. So if this discards one too soon, the second look finds the input.
            self.wakeups.urgent.notified().now_or_never();
            self.wakeups.new_pod.notified().now_or_never();
            self.gathers_until = self.inputs.is_empty().then(|| Instant::now() + GATHERING_TIME);
        }
    }
}

#[cfg(test)]
mod tests {
    use berth_engine::model::Key;

    use super::*;
    use crate::api::{Item, Resource};

    fn pod(is_update: bool, phase: &str) -> Input {
        let json = format!(r#"{{"status":{{"phase":"{phase}"}}}}"#).into();
        let item = Item { key: Key::new("ns", "pod"), json, api_version: "v1", is_update };
        Input::Watch(Kind::Pod, Resource::PODS, WatchEvent::Put(item))
    }

    /// It has just taken an input, and would gather for as long as the test lasts.
    async fn busy_inbox() -> (InboxSender, Inbox) {
        let (sender, mut inbox) = inbox();
        sender.send(pod(true, "Running")).await;
        assert!(inbox.wait(false).now_or_never().is_some(), "a quiet inbox takes anything at once");
        *inbox.gathers_until.as_mut().unwrap() += Duration::from_hours(1);
        (sender, inbox)
    }

    #[tokio::test]
    async fn only_input_that_could_start_a_pod_wakes_a_busy_scheduler() {
        let gone = Input::Watch(Kind::Pod, Resource::PODS, WatchEvent::Gone(Key::new("ns", "pod")));
        for (number, (input, wakes_for_new_pods, wakes)) in [
            (pod(true, "Running"), true, false),
            (pod(true, "Succeeded"), false, true),
            (pod(true, "Failed"), false, true),
            (pod(false, "Pending"), true, true),
            (pod(false, "Pending"), false, false),
            (gone, false, true),
            (Input::Stop, false, true),
        ]
        .into_iter()
        .enumerate()
        {
            let (sender, mut inbox) = busy_inbox().await;
            sender.send(input).await;
            assert_eq!(inbox.wait(wakes_for_new_pods).now_or_never().is_some(), wakes, "case {number}");
            assert_eq!(inbox.take().is_some(), !wakes, "case {number}");
        }
    }

    #[tokio::test]
    async fn routine_input_is_taken_when_the_gathering_ends_or_the_inbox_fills() {
        let (sender, mut inbox) = busy_inbox().await;
        sender.send(pod(true, "Running")).await;
        inbox.gathers_until = Some(Instant::now());
        assert!(inbox.wait(false).await.is_some());

        let (sender, mut inbox) = busy_inbox().await;
        for _ in 0..CAPACITY {
            sender.send(pod(true, "Running")).await;
        }
        tokio::task::yield_now().await;
        assert!(inbox.wait(false).now_or_never().is_some());
        assert!(inbox.wait(false).now_or_never().is_some(), "what a cycle leaves needs no wake-up");
    }
}
