//! The test plays a faulty scheduler on a real API server, to show that the history and the checker catch it.

use berth_testkit::Cluster;
use serde_json::json;

use super::Violation::*;
use super::{BINDS_IN_FLIGHT, judge};
use crate::history::{History, LEASE, LEASES, PODS};
use crate::proxy::SENT_BY;
use crate::workload::{Job, Scarce, set_up_cluster};

struct FaultyScheduler<'a>(&'a Cluster);

impl FaultyScheduler<'_> {
    fn submit(&self, name: &str, queue: &'static str, size: i64, cores: i64) {
        let job = Job { name: name.into(), queue, priority: "high", minimum: size, size, cores };
        self.0.create_all(&(0..size).map(|index| job.pod(index)).collect::<Vec<_>>());
    }

    /// Binds a job's first pods to these nodes.
    fn bind(&self, instance: &str, job: &str, nodes: &[&str]) {
        for (index, node) in nodes.iter().enumerate() {
            let metadata = json!({"name": format!("{job}-{index}"), "annotations": {SENT_BY: instance}});
            let binding = json!({"metadata": metadata, "target": {"name": node}});
            self.0.call("POST", &format!("{PODS}/{job}-{index}/binding"), Some(&binding)).unwrap();
        }
    }

    fn start(&self, job: &str, queue: &'static str, cores: i64, nodes: &[&str]) {
        self.submit(job, queue, nodes.len() as i64, cores);
        self.bind("new", job, nodes);
    }

    fn evict(&self, victims: &[&str], preemptor: &str, node: &str) {
        self.0.patch_status(&format!("{PODS}/{preemptor}"), json!({"nominatedNodeName": node}));
        let message = format!("evicted by Berth for pod default/{preemptor} (Priority)");
        for victim in victims {
            let mark = json!({"type": "DisruptionTarget", "status": "True", "message": message});
            self.0.patch_status(&format!("{PODS}/{victim}"), json!({"conditions": [mark]}));
        }
        for victim in victims {
            self.0.call("DELETE", &format!("{PODS}/{victim}"), None).unwrap();
        }
    }

    fn take_lease(&self, instance: &str, second: u32) {
        let renewed = format!("2030-01-01T00:00:{second:02}.000000Z");
        let spec = json!({"holderIdentity": instance, "renewTime": renewed, "leaseDurationSeconds": 15});
        self.0.patch(&format!("{LEASES}/{LEASE}"), json!({"spec": spec}));
    }

    /// Leaves nothing of a fault but its history.
    fn clear(&self) {
        self.0.delete(PODS);
    }
}

#[test]
fn each_planted_fault_is_caught_and_nothing_else() {
    let Some(cluster) = Cluster::start() else { return };
    set_up_cluster(&cluster, "volcano", Scarce::Cores);
    let (history, scheduler) = (History::start(&cluster), FaultyScheduler(&cluster));
    cluster.create(&json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": LEASE, "namespace": "kube-system"},
        "spec": {"holderIdentity": "old", "renewTime": "2030-01-01T00:00:00.000000Z", "leaseDurationSeconds": 15},
    }));
    scheduler.take_lease("new", 15);

    // No fault: a node and a queue filled to the brim, a gang evicted whole, and a late bind that overfills.
    scheduler.start("brim", "c", 4, &["n0", "n0", "n1", "n1", "n2", "n2"]);
    scheduler.submit("preemptor", "a", 1, 4);
    scheduler.evict(&["brim-0", "brim-1", "brim-2"], "preemptor-0", "n0");
    scheduler.submit("late", "a", 1, 1);
    scheduler.bind("old", "late", &["n2"]);
    scheduler.clear();
    let verdict = judge(&history.events());
    assert!(verdict.violations.is_empty(), "{verdict:?}");
    assert_eq!((verdict.late_binds, verdict.overfilled_by_late_binds, verdict.rooms_made), (1, 1, 1));

    cluster.restart_api_server();
    scheduler.start("crowd", "a", 3, &["n3", "n3", "n3"]);
    scheduler.clear();
    scheduler.start("greedy", "c", 5, &["n0", "n1", "n2", "n3", "n4"]);
    scheduler.clear();

    scheduler.start("victim", "a", 8, &["n0", "n1"]);
    scheduler.submit("twice", "b", 1, 8);
    scheduler.evict(&["victim-0"], "twice-0", "n0");
    scheduler.evict(&["victim-1"], "twice-0", "n1");
    scheduler.clear();

    scheduler.submit("unfenced", "a", i64::from(BINDS_IN_FLIGHT), 1);
    scheduler.bind("old", "unfenced", &["n0"; BINDS_IN_FLIGHT as usize]);
    scheduler.clear();

    // Queue c is left with 4 cores to spare, and each node with at most 8.
    scheduler.submit("half", "c", 5, 5);
    scheduler.bind("new", "half", &["n0", "n1", "n2", "n3"]);
    scheduler.submit("forgotten", "a", 4, 8);
    scheduler.submit("over-its-limit", "c", 1, 5);
    scheduler.submit("too-large", "a", 5, 6);
    scheduler.take_lease("hasty", 29);

    let found: Vec<_> = judge(&history.events()).violations.into_keys().collect();
    let planted = [
        OverfullNode("n3".into()),
        OverfullQueue("c".into()),
        EvictedTwiceFor("twice".into()),
        TooManyLateBinds("old".into()),
        TookLeaseEarly("hasty".into()),
        PartialGang("half".into()),
        WaitsDespiteRoom("forgotten".into()),
    ];
    assert_eq!(found, planted);
}
