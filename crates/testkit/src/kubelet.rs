use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Api;

/// Stands in for every node's kubelet until it is dropped: bound pods start running, and deleted ones go at once.
///
/// A pod with a finalizer stays, terminating, until the test takes that off. To end a pod, patch its status.
pub struct Kubelet {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Kubelet {
    pub(crate) fn start(api: Api) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                // The server may be restarting, and any pod may be gone by its turn: the next round tries again.
                let Ok(pods) = api.call("GET", "/api/v1/pods?fieldSelector=spec.nodeName!%3D", None) else { continue };
                pods["items"].as_array().into_iter().flatten().for_each(|pod| sync_pod(&api, pod));
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

fn sync_pod(api: &Api, pod: &Value) {
    let meta = &pod["metadata"];
    let text = |field: &str| meta[field].as_str().unwrap_or_default();
    let path = format!("/api/v1/namespaces/{}/pods/{}", text("namespace"), text("name"));
    if meta["deletionGracePeriodSeconds"].as_i64() > Some(0) {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}});
        let _ = api.call("DELETE", &path, Some(&options));
    } else if pod["status"]["phase"] == "Pending" {
        let mut conditions = pod["status"]["conditions"].as_array().cloned().unwrap_or_default();
        conditions.push(json!({"type": "Ready", "status": "True"}));
        let patch = json!({
            "metadata": {"resourceVersion": meta["resourceVersion"]},
            "status": {"phase": "Running", "conditions": conditions},
        });
        let _ = api.call("PATCH", &format!("{path}/status"), Some(&patch));
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
