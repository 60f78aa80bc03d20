use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;

use berth_testkit::{Cluster, Process, wait_for, wait_until};
use serde_json::{Value, json};

pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const POD_GROUPS: &str = "/apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups";
pub const QUEUES: &str = "/apis/scheduling.volcano.sh/v1beta1/queues";
/// Longer than any delay of Berth's before a write.
pub const A_WHILE: Duration = Duration::from_secs(2);

/// A running `berth run`.
pub struct Berth {
    process: Process,
    address: String,
}

impl Deref for Berth {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Berth {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}

impl Berth {
    /// Its writes are listed by [`writes`].
    pub fn start(cluster: &Cluster, flags: &[&str]) -> Self {
        Self::start_with(cluster, &cluster.audited_kubeconfig(), flags)
    }

    pub fn start_with(cluster: &Cluster, kubeconfig: &Path, flags: &[&str]) -> Self {
        let mut command = berth_testkit::binary();
        command.args(["run", "--metrics-address", "127.0.0.1:0"]).args(flags).env("KUBECONFIG", kubeconfig);
        let mut process = cluster.spawn("berth", &mut command);
        let address = wait_for("Berth to listen", || {
            assert_eq!(process.exit_status(), None);
            let log = process.log();
            let (_, rest) = log.split_once("metrics on http://")?;
            Some(rest.split_once(['\n', '"'])?.0.to_owned())
        });
        Self { process, address }
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        berth_testkit::http_get(&format!("http://{}{path}", self.address))
    }

    pub fn role(&self) -> String {
        self.get("/readyz").1.trim().to_owned()
    }

    #[track_caller]
    pub fn wait_to_be(&self, role: &str) {
        wait_until(&format!("Berth to be {role}"), || self.role() == role);
    }

    /// Gives its Lease to another holder for a second, and waits until it has noticed.
    #[track_caller]
    pub fn take_lease_away(&self, cluster: &Cluster) {
        let lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth-berth";
        cluster.patch(lease, json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 1}}));
        wait_until("the Lease to be lost", || self.log().contains("lost the Lease"));
    }

    /// The value of a series, given with its labels as they are printed.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.get("/metrics").1.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    #[track_caller]
    pub fn wait_for_metric(&self, series: &str, value: f64) {
        wait_until(&format!("{series} to be {value}"), || self.metric(series) == Some(value));
    }
}

/// Berth's write requests but for the Lease, in order, as `VERB RESOURCE[/SUBRESOURCE] NAME`.
pub fn writes(cluster: &Cluster) -> Vec<String> {
    let describe = |write: Value| {
        let [resource, part, name] =
            ["resource", "subresource", "name"].map(|field| write["objectRef"][field].as_str());
        let part = part.map(|part| format!("/{part}")).unwrap_or_default();
        let resource = resource.filter(|&resource| resource != "leases")?;
        Some(format!("{} {resource}{part} {}", write["verb"].as_str()?, name.unwrap_or_default()))
    };
    cluster.audited_writes().into_iter().filter_map(describe).collect()
}

/// The API server logs a write only after it has stored it, so a test can see the effect first.
#[track_caller]
pub fn wait_for_write(cluster: &Cluster, write: &str) {
    wait_until(write, || writes(cluster).iter().any(|logged| logged == write));
}

pub fn condition(object: &Value, name: &str) -> Option<Value> {
    object["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == name).cloned()
}

/// Waits for a pod to be *marked*, that is to have `PodScheduled=False`, with this reason. Returns the message.
#[track_caller]
pub fn wait_for_mark(cluster: &Cluster, pod: &str, reason: &str) -> String {
    wait_for(&format!("{pod} to be marked {reason}"), || {
        let mark = condition(&cluster.pod(pod)?, "PodScheduled").filter(|mark| mark["reason"] == reason)?;
        assert_eq!(mark["status"], "False");
        Some(mark["message"].as_str()?.to_owned())
    })
}

#[track_caller]
pub fn wait_for_bind(cluster: &Cluster, pod: &str) -> String {
    wait_for(&format!("{pod} to be bound"), || cluster.node_of(pod))
}

/// Waits for an event about the object of this name, and returns its message.
#[track_caller]
pub fn wait_for_event(cluster: &Cluster, name: &str, reason: &str) -> String {
    wait_for(&format!("an event {reason} about {name}"), || {
        let event = cluster.events_of(name).into_iter().find(|event| event["reason"] == reason)?;
        Some(event["message"].as_str()?.to_owned())
    })
}

/// Has the API server refuse each bind that fails the CEL expression `allowed`, until the returned path is deleted.
/// It waits until a bind of `probe_pod` to `n1` is refused.
pub fn refuse_binds(cluster: &Cluster, allowed: &str, probe_pod: &str) -> String {
    let path = format!("{PODS}/{probe_pod}/binding?dryRun=All");
    let binding = json!({"metadata": {"name": probe_pod}, "target": {"name": "n1"}});
    refuse(cluster, "CREATE", "pods/binding", allowed, || cluster.call("POST", &path, Some(&binding)).is_err())
}

/// The same for deletes of pods.
pub fn refuse_deletes(cluster: &Cluster, allowed: &str, probe_pod: &str) -> String {
    let path = format!("{PODS}/{probe_pod}?dryRun=All");
    refuse(cluster, "DELETE", "pods", allowed, || cluster.call("DELETE", &path, None).is_err())
}

fn refuse(cluster: &Cluster, operation: &str, resource: &str, allowed: &str, probe: impl Fn() -> bool) -> String {
    let policy = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": "refusal"},
        "spec": {
            "matchConstraints": {"resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]},
            ]},
            "validations": [{"expression": allowed, "message": "not today"}],
        },
    });
    let binding = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": "refusal"}, "spec": {"policyName": "refusal", "validationActions": ["Deny"]},
    });
    cluster.create_all(&[policy, binding.clone()]);
    wait_until("the policy to be in force", probe);
    berth_testkit::path_of(&binding)
}
