//! The plugin `ray`: one task's pod is the head of a Ray cluster, and another task's pods join it.

use serde_json::{Value, json};

use super::arguments::Arguments;
use super::open_port;
use crate::Diagnostic;
use crate::job::Job;
use crate::job::pod::{JOB_NAMESPACE, MAIN, Slot, containers};
use crate::job::spec::JobSpec;
use crate::names::{JOB_NAME, TASK};

#[derive(Clone, Debug)]
pub(super) struct Ray {
    head_task: String,
    head_container: String,
    worker_task: String,
    worker_container: String,
    /// With their names.
    ports: [(&'static str, u16); 3],
}

impl Ray {
    pub(super) fn parse(given: &mut Arguments, spec: &JobSpec) -> Result<Self, Diagnostic> {
        let head_task = given.text("head", "head");
        if spec.task(&head_task).is_none() {
            return Err(Diagnostic::in_field("spec.plugins.ray", format!("there is no head task named {head_task}")));
        }
        Ok(Self {
            head_task,
            head_container: given.text("headContainer", "head"),
            worker_task: given.text("worker", "worker"),
            worker_container: given.text("workerContainer", "worker"),
            ports: [
                ("gcs", given.number("port", 6379)),
                ("dashboard", given.number("dashboardPort", 8265)),
                ("client-server", given.number("clientPort", 10001)),
            ],
        })
    }

    /// Replaces the command of the head's or a worker's container.
    pub(super) fn wire(&self, job: &Job, slot: Slot, spec: &mut Value) {
        let Some(head) = job.spec.task(&self.head_task) else { return };
        let (task, [gcs, dashboard, client]) = (&job.task_at(slot).name, self.ports.map(|(_, port)| port));
        for container in containers(spec, MAIN) {
            let flags = if *task == self.head_task && container["name"] == *self.head_container {
                for (name, port) in self.ports {
                    open_port(container, name, port);
                }
                let ports = format!("--port={gcs} --dashboard-port={dashboard} --ray-client-server-port={client}");
                format!("--head --block --dashboard-host=0.0.0.0 {ports}")
            } else if *task == self.worker_task && container["name"] == *self.worker_container {
                format!("--block --address={}", shell_word(&format!("{}:{gcs}", job.host(head, 0))))
            } else {
                continue;
            };
            container["command"] = json!(["sh", "-c", format!("ray start {flags}")]);
        }
    }

    /// It targets the ports by number, since the template may list them under other names.
    pub(super) fn head_service(&self, job: &Job) -> Value {
        let selector = json!({JOB_NAME: job.meta.name, JOB_NAMESPACE: job.meta.namespace, TASK: self.head_task});
        let ports = self.ports.map(|(name, port)| json!({"name": name, "port": port}));
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": job.owned(&format!("{}-head-svc", job.meta.name)),
            "spec": {"selector": selector, "ports": ports},
        })
    }
}

/// The host name may be the template's own text.
fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
