//! Each row is a Job, what happens to it, and where it ends up. Every row is played again with the controller stopping
//! at random points, and must end the same.

use berth_engine::model::Phase as PodPhase;
use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::job::{Command, Effect, GroupState, ObjectMeta, Observed, PodState};

#[rustfmt::skip]
const TABLE: &[(&str, &str, &str)] = &[
    // More of the spec, beside the tasks a (1 pod) and b (2) · what happens · phase, retries, and each pod with the
    // retry that made it
    ("", "", "Pending 0:"),
    ("", "admit", "Pending 0: a-0/0 b-0/0 b-1/0"),
    ("", "start", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("", "start; exit a-0 0; exit b-0 0; exit b-1 0", "Completed 0: a-0/0 b-0/0 b-1/0"),
    ("", "start; exit b-0 1", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("", "start; exit a-0 0; exit b-0 1; exit b-1 0", "Failed 0: a-0/0 b-0/0 b-1/0"),
    ("minAvailable: 2", "start; exit a-0 1; exit b-0 0; exit b-1 0", "Completed 0: a-0/0 b-0/0 b-1/0"),
    ("minSuccess: 1", "start; exit b-1 0", "Completed 0: b-1/0"),
    ("", "start; delete b-0", "Pending 0: a-0/0 b-0/0 b-1/0"),
    ("minAvailable: 1", "start; scale 3", "Running 0: a-0/0 b-0/0 b-1/0 b-2/0"),
    ("policies: [{event: PodEvicted, action: RestartJob}]", "start; scale 1", "Running 0: a-0/0 b-0/0"),

    ("policies: [{event: PodFailed, action: RestartJob}]", "start; exit b-0 1", "Pending 1:"),
    ("policies: [{event: PodFailed, action: RestartJob}]", "start; exit b-0 1 & exit b-1 1; start", "Running 1: a-0/1 b-0/1 b-1/1"),
    ("policies: [{event: PodFailed, action: RestartJob}], maxRetry: 2", "start; exit b-0 1; start; exit a-0 1", "Failed 2: a-0/1"),
    ("policies: [{event: '*', action: RestartJob}]", "start; exit b-0 1; start", "Running 1: a-0/1 b-0/1 b-1/1"),
    ("policies: [{event: PodFailed, action: RestartTask}]", "start; exit b-0 1; start", "Running 1: a-0/0 b-0/1 b-1/1"),
    ("policies: [{event: '*', action: RestartPod}]", "start; exit b-0 1; start", "Running 1: a-0/0 b-0/1 b-1/0"),
    ("policies: [{event: PodFailed, action: RestartPartition}]", "start; exit b-0 1", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: PodEvicted, action: RestartJob}]", "start; delete b-1; start", "Running 1: a-0/1 b-0/1 b-1/1"),
    ("policies: [{event: PodEvicted, action: RestartPod}]", "start; delete b-1; start", "Running 1: a-0/0 b-0/0 b-1/1"),
    ("policies: [{exitCode: 3, action: TerminateJob}]", "start; exit b-0 1", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{exitCode: 3, action: TerminateJob}]", "start; exit b-0 3", "Terminated 0: b-0/0"),
    ("policies: [{event: TaskCompleted, action: CompleteJob}]", "start; exit b-0 0", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: TaskCompleted, action: CompleteJob}]", "start; exit a-0 0", "Completed 0: a-0/0"),
    ("policies: [{event: PodFailed, action: RestartJob}, {event: TaskCompleted, action: CompleteJob}]",
        "start; exit a-0 0 & wait 1 & exit b-0 1", "Completed 0: a-0/0 b-0/0"),
    ("policies: [{event: TaskFailed, action: AbortJob}]", "start; crash b-0; crash b-1", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: TaskFailed, action: AbortJob}]", "start; crash b-0; crash b-1; crash b-0", "Aborted 0:"),
    ("policies: [{event: Unknown, action: RestartJob}]", "start; unknown", "Pending 1:"),

    ("policies: [{event: PodPending, action: AbortJob}]", "admit; wait 999", "Pending 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: PodPending, action: AbortJob, timeout: 1m}]", "admit; wait 59", "Pending 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: PodPending, action: AbortJob, timeout: 1m}]", "admit; wait 60", "Aborted 0:"),
    ("policies: [{event: PodPending, action: AbortJob, timeout: 1m}]", "start; wait 60", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: PodFailed, action: AbortJob, timeout: 1m}]", "start; exit b-0 1; wait 59", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("policies: [{event: PodFailed, action: AbortJob, timeout: 1m}]", "start; exit b-0 1; wait 60", "Aborted 0: b-0/0"),
    ("policies: [{event: PodEvicted, action: AbortJob, timeout: 1m}]", "start; delete b-0; wait 30; wait 30", "Aborted 0:"),
    ("policies: [{event: PodEvicted, action: AbortJob, timeout: 1m}]", "start; delete b-0; start; wait 60", "Running 0: a-0/0 b-0/0 b-1/0"),

    ("", "start; exit a-0 0; command AbortJob", "Aborted 0: a-0/0"),
    ("", "start; exit a-0 0; command AbortJob; command ResumeJob; start", "Running 1: a-0/0 b-0/1 b-1/1"),
    ("", "start; exit a-0 0; command AbortJob; command ResumeJob; start; exit b-0 0; exit b-1 0", "Completed 1: a-0/0 b-0/1 b-1/1"),
    ("", "start; exit a-0 0; command AbortJob; command ResumeJob; start; command RestartJob; start", "Running 2: a-0/2 b-0/2 b-1/2"),
    ("policies: [{event: TaskCompleted, action: AbortJob}]", "start; exit a-0 0; command ResumeJob; start", "Running 1: a-0/0 b-0/1 b-1/1"),
    ("policies: [{event: TaskCompleted, action: CompleteJob}]",
        "start; exit b-0 0; command AbortJob; command ResumeJob; start; exit b-1 0", "Completed 1: b-0/0 b-1/1"),
    ("policies: [{event: PodFailed, action: AbortJob}], minAvailable: 2", "start; exit b-0 1; command ResumeJob; start", "Running 1: a-0/1 b-0/0 b-1/1"),
    ("policies: [{event: PodFailed, action: AbortJob}]", "start; exit a-0 0; exit b-0 1; command ResumeJob; start", "Running 1: a-0/0 b-0/1 b-1/1"),
    ("policies: [{event: '*', action: RestartJob}], minAvailable: 1", "start; exit a-0 0 & exit b-0 1 & volcano-resumed", "Running 1: a-0/0 b-0/0 b-1/0"),
    ("", "start; volcano-restarted b-0; start", "Running 1: a-0/0 b-0/1 b-1/0"),
    ("", "start; command ResumeJob; command Nonsense", "Running 0: a-0/0 b-0/0 b-1/0"),
    ("", "start; command RestartJob; start", "Running 1: a-0/1 b-0/1 b-1/1"),
    ("", "start; command TerminateJob; command ResumeJob", "Terminated 0:"),
    ("ttlSecondsAfterFinished: 60", "start; command CompleteJob; wait 59", "Completed 0:"),
    ("ttlSecondsAfterFinished: 60", "start; command CompleteJob; wait 60", "deleted"),
    ("ttlSecondsAfterFinished: 60", "start; command AbortJob; wait 60", "Aborted 0:"),
];

#[test]
fn each_history_ends_as_the_table_says_wherever_the_controller_stops() {
    for (spec, history, expected) in TABLE {
        for seed in 0..20 {
            let spec = format!(
                "{{tasks: [{{name: a, replicas: 1}}, {{name: b, replicas: 2}}], plugins: {{svc: []}}, {spec}}}"
            );
            assert_eq!(World::play(&spec, history, seed).summary(), *expected, "{spec} after {history:?}, seed {seed}");
        }
    }
}

#[test]
fn a_tasks_own_policy_comes_before_the_jobs() {
    let spec = "{policies: [{event: PodFailed, action: AbortJob}], tasks: [{name: b, replicas: 4,
        partitionPolicy: {totalPartitions: 2, partitionSize: 2}, policies: [{event: PodFailed, action: RestartPartition}]}]}";
    assert_eq!(World::play(spec, "start; exit b-2 1; start", 0).summary(), "Running 1: b-0/0 b-1/0 b-2/1 b-3/1");
}

#[test]
fn a_task_whose_max_retry_is_minus_one_never_fails() {
    let spec = "{policies: [{event: TaskFailed, action: AbortJob}], tasks: [{name: a, replicas: 1, maxRetry: -1}]}";
    assert_eq!(World::play(spec, &format!("start{}", "; crash a-0".repeat(5)), 0).summary(), "Running 0: a-0/0");
}

#[test]
fn a_resumed_job_asks_no_quota_for_the_pods_that_have_succeeded() {
    let resume = "command AbortJob; command ResumeJob";
    let cases = [
        (3, "start; exit b-0 0".to_owned(), "3"),
        (3, format!("start; exit a-0 0; exit b-0 0; {resume}"), "1"),
        (3, format!("start; exit a-0 0; {resume}; start; command RestartJob"), "3"),
        // Task a still needs its own minimum.
        (2, format!("start; exit b-0 0; exit b-1 0; {resume}"), "1"),
    ];
    for (minimum, history, cpu) in cases {
        let tasks = "[{name: a, replicas: 1, minAvailable: 1}, {name: b, replicas: 2, minAvailable: 1}]";
        let world = World::play(&format!("{{minAvailable: {minimum}, tasks: {tasks}}}"), &history, 0);
        assert_eq!(world.group.unwrap().spec["minResources"]["cpu"], cpu, "{history}");
    }
}

#[test]
fn a_waiting_job_says_what_it_waits_for() {
    let tasks = "tasks: [{name: a, replicas: 1}, {name: b, replicas: 1, dependsOn: {name: [a]}}]";
    let message =
        |spec: &str, history| World::play(&format!("{{{tasks}, {spec}}}"), history, 0).job.status.state.message;
    assert_eq!(message("queue: q", ""), "its PodGroup waits for the queue q to admit it");
    assert_eq!(message("minAvailable: 1", "admit"), "task b gets its pods once a is ready");
    assert!(message("", "admit").starts_with("minAvailable is 2, but only 1 pods can exist"));
    assert_eq!(message("minAvailable: 1", "start; start"), "");
}

/// A cluster of one Job.
struct World {
    document: Value,
    job: Job,
    pods: Vec<PodState>,
    group: Option<GroupState>,
    command: Option<Command>,
    attached: bool,
    deleted: bool,
    now: Timestamp,
    wake: Option<Timestamp>,
    /// `None` for a controller that never stops.
    stops: Option<fastrand::Rng>,
}

impl World {
    /// `;` lets the controller catch up, and `&` does not.
    fn play(spec: &str, history: &str, seed: u64) -> Self {
        let mut world = Self {
            document: document(spec),
            job: job(spec),
            pods: Vec::new(),
            group: None,
            command: None,
            attached: false,
            deleted: false,
            now: Timestamp::UNIX_EPOCH,
            wake: None,
            stops: (seed > 0).then(|| fastrand::Rng::with_seed(seed)),
        };
        world.settle();
        for (at, events) in history.split(';').enumerate() {
            events.split('&').for_each(|event| world.happen(at, &event.split_whitespace().collect::<Vec<_>>()));
            // Time alone moves a Job only if it asked to be woken.
            if !events.trim().starts_with("wait") || world.wake.is_some_and(|wake| wake <= world.now) {
                world.settle();
            }
        }
        world
    }

    fn happen(&mut self, at: usize, event: &[&str]) {
        let now = self.now;
        match *event {
            [] => {}
            ["admit"] => self.group.as_mut().unwrap().phase = "Inqueue".into(),
            ["unknown"] => self.group.as_mut().unwrap().phase = "Unknown".into(),
            ["start"] => {
                self.happen(at, &["admit"]);
                self.settle();
                let waiting = self.pods.iter_mut().filter(|pod| pod.phase == PodPhase::Pending);
                waiting.for_each(|pod| (pod.phase, pod.ready) = (PodPhase::Running, true));
            }
            ["exit", name, code] => {
                let phase = if code == "0" { PodPhase::Succeeded } else { PodPhase::Failed };
                let pod = self.pod(name);
                (pod.phase, pod.exit_code, pod.finished) = (phase, code.parse().ok(), Some(now));
            }
            ["volcano-resumed"] => {
                self.job.status.version += 3;
                self.job.status.retry_count += 1;
            }
            ["volcano-restarted", name] => {
                self.pod(name).out_of_sync = true;
                self.job.status.retry_count += 1;
            }
            ["crash", name] => self.pod(name).restarts += 1,
            ["delete", name] => self.pods.retain(|pod| pod.name != format!("j-{name}")),
            ["wait", seconds] => self.now += SignedDuration::from_secs(seconds.parse().unwrap()),
            ["scale", replicas] => {
                self.document["spec"]["tasks"][1]["replicas"] = yaml(replicas);
                self.document["status"] = json!(self.job.status);
                self.job = Job::from_value(self.document.clone()).unwrap();
            }
            ["command", action] => {
                let metadata = ObjectMeta { uid: at.to_string(), ..ObjectMeta::default() };
                self.command = Some(Command { metadata, action: action.into(), ..Command::default() });
            }
            _ => panic!("{event:?}"),
        }
    }

    fn pod(&mut self, name: &str) -> &mut PodState {
        self.pods.iter_mut().find(|pod| pod.name == format!("j-{name}")).unwrap()
    }

    fn stops(&mut self) -> bool {
        self.stops.as_mut().is_some_and(|random| random.u8(..4) == 0)
    }

    fn settle(&mut self) {
        for _ in 0..200 {
            let observed = Observed {
                evicted: &[],
                pods: &self.pods,
                group: self.group.as_ref(),
                command: self.command.as_ref(),
                now: self.now,
            };
            let step = self.job.step(&observed);
            self.wake = step.wake;
            if self.deleted || (step.effects.is_empty() && step.status == self.job.status) {
                if !self.pods.iter().any(|pod| pod.terminating) {
                    return;
                }
                self.pods.retain(|pod| !pod.terminating);
            } else if step.effects.into_iter().all(|effect| self.carry_out(effect)) && !self.stops() {
                self.job.status = serde_json::from_value(json!(step.status)).unwrap();
            }
        }
        panic!("the Job never settles: {:?}", self.job.status);
    }

    /// False if the controller stopped part of the way.
    fn carry_out(&mut self, effect: Effect) -> bool {
        match effect {
            _ if self.stops() => return false,
            Effect::Attach => self.attached = true,
            Effect::Detach => self.attached = false,
            Effect::CreateGroup(group) => {
                self.group = Some(GroupState { spec: group["spec"].clone(), ..GroupState::default() })
            }
            Effect::UpdateGroup(_) => self.group.as_mut().unwrap().spec = self.job.group_spec(&self.pods),
            Effect::DeleteGroup => self.group = None,
            Effect::CreatePods(slots) => {
                for slot in slots {
                    let meta: ObjectMeta = serde_json::from_value(self.job.pod(slot, "g")["metadata"].take()).unwrap();
                    assert!(self.attached && self.pods.iter().all(|pod| pod.name != meta.name));
                    self.pods.push(PodState { created: Some(self.now), ..PodState::read(&meta, &Value::Null) });
                    if self.stops() {
                        return false;
                    }
                }
            }
            Effect::DeletePods(pods) => {
                for (name, _) in pods {
                    self.pod(&name[2..]).terminating = true;
                    if self.stops() {
                        return false;
                    }
                }
            }
            Effect::DeleteCommand => self.command = None,
            Effect::DeleteJob => self.deleted = true,
            Effect::TryPods(_) | Effect::NameClaims(_) => {}
        }
        true
    }

    fn summary(&self) -> String {
        if self.deleted {
            return "deleted".into();
        }
        let (status, phase) = (&self.job.status, format!("{:?}", self.job.status.state.phase.unwrap()));
        let active = matches!(phase.as_str(), "Pending" | "Running");
        assert_eq!((self.group.is_some(), self.attached), (active, active), "only an active Job holds anything");
        assert_eq!((status.pending + status.running + status.succeeded + status.failed) as usize, self.pods.len());
        let mut pods: Vec<_> =
            self.pods.iter().map(|pod| format!(" {}/{}", &pod.name[2..], pod.retry_count.unwrap())).collect();
        pods.sort();
        format!("{phase} {}:{}", status.retry_count, pods.concat())
    }
}
