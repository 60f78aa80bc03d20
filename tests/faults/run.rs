//! The fault run. A seed fixes the jobs and the order of the faults, but not how they interleave.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};
use std::{env, fs};

use berth_testkit::{Cluster, Process, wait_for, wait_until};
use fastrand::Rng;

use crate::checker::claims::leaks;
use crate::checker::{BINDS_IN_FLIGHT, judge, stuck_jobs};
use crate::history::History;
use crate::install::{Installation, Instance};
use crate::proxy::{NetworkFault, Step, Trap};
use crate::workload::{Scarce, Workload, set_up_cluster};

const ROUND: Duration = Duration::from_millis(100);
/// How long a trap waits for its write, and how long the network misbehaves.
const FAULT_DURATION: Duration = Duration::from_secs(5);
/// Longer than a nomination lasts. Only a run that fails waits it out.
const TIME_TO_SETTLE: Duration = Duration::from_secs(150);
const NETWORK_FAULTS: [NetworkFault; 5] = [
    NetworkFault::Delayed,
    NetworkFault::Throttled,
    NetworkFault::RequestLost,
    NetworkFault::ReplyLost,
    NetworkFault::WatchCut,
];

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// SIGKILL to the leader, halfway through writes of this kind.
    Kill(Step),
    /// SIGSTOP past its Lease, with binds on their way that land once another leads.
    Freeze,
    /// SIGTERM, while the standby's watches are behind.
    HandOver,
    /// The same, while they are on a second API server that has fallen behind etcd, and ends them as if all were quiet.
    HandOverOnLaggingServer,
    RestartApiServer,
    BadNetwork,
}

const FAULTS: [Fault; 8] = [
    Fault::Kill(Step::Bind),
    Fault::Kill(Step::MarkVictim),
    Fault::Kill(Step::DeleteVictim),
    Fault::Freeze,
    Fault::HandOver,
    Fault::HandOverOnLaggingServer,
    Fault::RestartApiServer,
    Fault::BadNetwork,
];

#[test]
fn nothing_is_overfilled_or_left_behind_under_volcano() {
    fault_run("volcano", Scarce::Cores);
}

#[test]
fn nothing_is_overfilled_or_left_behind_under_yunikorn() {
    fault_run("yunikorn", Scarce::Cores);
}

#[test]
fn no_device_is_given_twice_or_leaked() {
    fault_run("volcano", Scarce::Devices);
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Waits for a condition, but no longer than this.
fn wait_at_most(limit: Duration, mut is_met: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_met() && start.elapsed() < limit {
        sleep(ROUND / 5);
    }
}

/// Clears a flag even if the test panics, so that the thread which reads it ends.
struct ClearOnDrop<'a>(&'a AtomicBool);

impl Drop for ClearOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

fn start_claim_controller(cluster: &Cluster) -> Process {
    cluster.controller_manager(&["resourceclaim-controller"])
}

fn fault_run(dialect: &str, scarce: Scarce) {
    let Some(cluster) = Cluster::start() else { return };
    let (seed, length) = (setting("BERTH_FAULTS_SEED", 1), Duration::from_secs(setting("BERTH_FAULTS_SECONDS", 0)));
    set_up_cluster(&cluster, dialect, scarce);
    let history = History::start(&cluster);
    let mut run = Run {
        cluster: &cluster,
        claim_controller: (scarce == Scarce::Devices).then(|| start_claim_controller(&cluster)),
        installation: Installation::apply(&cluster, dialect, seed),
        history: &history,
        lease_seconds: setting("BERTH_FAULTS_LEASE_SECONDS", 6),
        rng: Rng::with_seed(seed),
        instances: Vec::new(),
        logs: Vec::new(),
    };
    run.replenish();

    let [is_workload_running, is_churning, is_idle] = [true, true, false].map(AtomicBool::new);
    thread::scope(|scope| {
        let _stop_workload = ClearOnDrop(&is_workload_running);
        scope.spawn(|| {
            let mut workload = Workload::new(&cluster, scarce, seed);
            while is_workload_running.load(Relaxed) {
                if is_churning.load(Relaxed) {
                    workload.churn();
                }
                is_idle.store(workload.reconcile(&history.pods()), Relaxed);
                sleep(ROUND);
            }
        });
        let start = Instant::now();
        wait_until("the first eviction", || history.pods().iter().any(|pod| pod.evicted_for.is_some()));
        let mut faults = FAULTS.to_vec();
        if scarce == Scarce::Devices {
            faults.extend([Fault::Kill(Step::AddFinalizer), Fault::Kill(Step::Allocate)]);
        }
        loop {
            run.rng.shuffle(&mut faults);
            for &fault in &faults {
                println!("{dialect}, seed {seed}, at {:.0?}: {fault:?}", start.elapsed());
                run.inject(fault);
                // Without a calm between, little would be running for the next fault to disturb.
                sleep(FAULT_DURATION / 3);
            }
            if start.elapsed() >= length {
                break;
            }
        }
        // One more, so that what it leaves undone is not swept away by the churn.
        run.kill(Step::Bind, || is_churning.store(false, Relaxed));
        let start = Instant::now();
        run.leader();
        wait_at_most(TIME_TO_SETTLE, || {
            is_idle.load(Relaxed)
                && history.silence() > FAULT_DURATION / 2
                && stuck_jobs(&history.pods()).is_empty()
                && leaks(&history.claims(), &history.pods()).is_empty()
        });
        println!("waited {:.0?} for the cluster to settle", start.elapsed());
    });
    run.conclude(&format!("{dialect}-{scarce:?}-{seed}"));
}

struct Run<'a> {
    cluster: &'a Cluster,
    claim_controller: Option<Process>,
    installation: Installation<'a>,
    history: &'a History,
    lease_seconds: u64,
    rng: Rng,
    instances: Vec<Instance>,
    /// Of the instances that have ended.
    logs: Vec<String>,
}

impl Run<'_> {
    /// Does the Deployment's work.
    fn replenish(&mut self) {
        let lease = format!("--lease-duration={}s", self.lease_seconds);
        let in_flight = format!("--binds-in-flight={BINDS_IN_FLIGHT}");
        let flags = [&lease, &in_flight, "--gang-timeout=5s", "--hold-time=4s", "--log-level=debug"];
        while self.installation.deployment()["spec"]["replicas"] != self.instances.len() {
            let name = format!("berth-{}", self.logs.len() + self.instances.len());
            self.instances.push(self.installation.start(&name, &flags));
        }
    }

    /// Waits for one to lead and the other to stand by, and returns the leader's place.
    fn leader(&mut self) -> usize {
        wait_for("a leader and a standby", || {
            for instance in &mut self.instances {
                assert_eq!(instance.process.exit_status(), None, "{} has exited", instance.name);
            }
            let roles: Vec<String> = self.instances.iter().map(Instance::role).collect();
            let leader = roles.iter().position(|role| role == "leader")?;
            (roles[1 - leader] == "standby" && self.history.holder() == self.instances[leader].name).then_some(leader)
        })
    }

    fn retire(&mut self, place: usize) {
        let instance = self.instances.remove(place);
        self.logs.push(format!("--- {}\n{}", instance.name, instance.process.log()));
    }

    /// Returns the leader's place and name, once it has some of these writes done and others on their way.
    fn trap_leader(&mut self, step: Step) -> (usize, String) {
        let (leader, proxy) = (self.leader(), &self.installation.proxy);
        let name = self.instances[leader].name.clone();
        proxy.controls().trap =
            Some(Trap { instance: name.clone(), step, lets_through: self.rng.u32(1..3), caught: 0 });
        wait_at_most(FAULT_DURATION, || proxy.has_caught_a_request());
        // The writes that were let through may not have landed yet.
        sleep(ROUND);
        (leader, name)
    }

    fn lift_trap(&self, delivers_held: bool) {
        let mut controls = self.installation.proxy.controls();
        (controls.trap, controls.delivers_held) = (None, delivers_held);
    }

    /// Returns whom it killed, and when.
    fn kill(&mut self, step: Step, just_before: impl Fn()) -> (String, Instant) {
        let (leader, name) = self.trap_leader(step);
        just_before();
        let killed = Instant::now();
        self.retire(leader);
        self.lift_trap(false);
        self.replenish();
        (name, killed)
    }

    /// Returns how long after `start` another instance had bound a pod.
    fn wait_for_successor(&self, name: &str, start: Instant) -> Duration {
        wait_for("another instance to bind a pod", || self.history.first_bind_since(start, name)) - start
    }

    fn inject(&mut self, fault: Fault) {
        let proxy = self.installation.proxy.clone();
        match fault {
            Fault::Kill(step) => {
                let (name, killed) = self.kill(step, || ());
                let pause = self.wait_for_successor(&name, killed);
                println!("  binding resumed after {pause:.2?}, with a Lease of {}s", self.lease_seconds);
            }
            Fault::Freeze => {
                let (leader, name) = self.trap_leader(Step::Bind);
                self.instances[leader].process.signal("STOP");
                // The new leader's first binds are held too, so that both are decided blind and race for the room.
                let instance = self.instances[1 - leader].name.clone();
                proxy.controls().trap = Some(Trap { instance, step: Step::Bind, lets_through: 0, caught: 0 });
                wait_until("the standby to take over", || self.history.holder() != name);
                sleep(Duration::from_millis(self.rng.u64(..500)));
                self.lift_trap(true);
                self.instances[leader].process.signal("CONT");
            }
            Fault::HandOver => {
                let leader = self.leader();
                let (name, standby) = (self.instances[leader].name.clone(), self.instances[1 - leader].name.clone());
                proxy.controls().lagging = Some(standby.clone());
                sleep(FAULT_DURATION / 3);
                let start = Instant::now();
                self.instances[leader].terminate();
                self.retire(leader);
                wait_until("the standby to take over", || self.history.holder() == standby);
                sleep(FAULT_DURATION / 5);
                proxy.controls().lagging = None;
                self.replenish();
                self.wait_for_successor(&name, start);
            }
            Fault::HandOverOnLaggingServer => {
                let second_server = self.installation.second_server();
                let leader = self.leader();
                let (name, standby) = (self.instances[leader].name.clone(), self.instances[1 - leader].name.clone());
                second_server.serve_watches_of(&standby);
                second_server.wait_for_a_watch_of_pods();
                // The standby sees room and pods that wait for it, but not the binds that then fill it.
                self.trap_leader(Step::Bind);
                second_server.etcd.set_paused(true);
                self.lift_trap(true);
                sleep(FAULT_DURATION / 3);
                let start = Instant::now();
                self.instances[leader].terminate();
                self.retire(leader);
                wait_at_most(FAULT_DURATION * 2, || self.history.first_bind_since(start, &name).is_some());
                second_server.etcd.set_paused(false);
                self.replenish();
                self.wait_for_successor(&name, start);
            }
            Fault::RestartApiServer => {
                let forbidden = proxy.controls().forbidden.clone();
                self.cluster.restart_api_server();
                // It would miss a pod that is replaced under its name before it has listed again, and never free its claim.
                if let Some(controller) = &mut self.claim_controller {
                    *controller = start_claim_controller(self.cluster);
                }
                self.wait_for_successor("nobody", Instant::now());
                // A server that is starting refuses everything until it has read the roles.
                proxy.controls().forbidden = forbidden;
            }
            Fault::BadNetwork => {
                // Each alone, so that Berth keeps its Lease and has to cope, and then all at once.
                for network_fault in NETWORK_FAULTS {
                    let before = proxy.controls().injected.get(&network_fault).copied();
                    proxy.controls().network_faults = vec![network_fault];
                    sleep(FAULT_DURATION / 3);
                    wait_until("the fault to be injected", || {
                        proxy.controls().injected.get(&network_fault).copied() > before
                    });
                }
                proxy.controls().network_faults = NETWORK_FAULTS.to_vec();
                sleep(FAULT_DURATION);
                proxy.controls().network_faults.clear();
            }
        }
    }

    fn conclude(mut self, name: &str) {
        self.leader();
        let events = self.history.events();
        let verdict = judge(&events);
        let (injected, forbidden) = {
            let controls = self.installation.proxy.controls();
            (controls.injected.clone(), controls.forbidden.clone())
        };
        println!("{injected:?}\n{verdict:?}");
        if !verdict.violations.is_empty() {
            while !self.instances.is_empty() {
                self.retire(0);
            }
            let path = format!("{}/faults-{name}.log", env!("CARGO_TARGET_TMPDIR"));
            let lines = events.iter().map(|event| format!("{} {:?}", event.revision, event.record));
            fs::write(&path, lines.chain(self.logs).collect::<Vec<_>>().join("\n")).unwrap();
            panic!("{:?}\nThe history and the instances' logs are in {path}", verdict.violations);
        }
        assert!(forbidden.is_empty(), "deploy/ does not allow {forbidden:?}");
        assert!(verdict.evictions > 0 && verdict.leaders > 5, "the run did too little: {verdict:?}");
    }
}
