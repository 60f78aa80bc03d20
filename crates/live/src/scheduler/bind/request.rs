use berth_engine::model::Time;
use berth_engine::report::Binding;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::cards;
use crate::api::{ApiError, Client, Resource, Verb, WRITE_TIMEOUT};
use crate::clock;
use crate::events::Subject;
use crate::metrics::BindResult;
use crate::scheduler::SchedulerContext;

/// A server that keeps answering with errors, as for a broken webhook, must not keep the other pods waiting.
const MOST_SERVER_ERRORS: u32 = 3;

pub(super) enum Verdict {
    /// The pod is bound, deleted or replaced, and the watch will say which. Or the term is over.
    Settled,
    /// The pod is unbound, and no request of ours can still bind it.
    Refused(String),
}

enum Fate {
    Bound,
    Elsewhere,
    Unbound(ApiError),
}

pub(super) async fn bind(context: &SchedulerContext, binding: &Binding, created: Option<Time>) -> Verdict {
    let (Binding { pod, uid, node, .. }, start) = (binding, Instant::now());
    match try_until_known(&context.client, binding).await {
        Fate::Bound => {
            tracing::debug!(%pod, %node, "bound");
            context.metrics.bound(start.elapsed(), created.map(|created| created.until(clock::now())));
            context.events.normal(
                Subject::pod(pod, uid),
                "Scheduled",
                &format!("Successfully assigned {pod} to {node}"),
            );
            Verdict::Settled
        }
        Fate::Elsewhere => {
            context.metrics.bind(BindResult::Superseded);
            Verdict::Settled
        }
        Fate::Unbound(ApiError::NotLeader) => Verdict::Settled,
        Fate::Unbound(error) => Verdict::Refused(format!("binding to node {node} was refused: {error}")),
    }
}

/// Repeating a bind is safe: it names the same node and UID, and the server binds a pod only once.
async fn try_until_known(client: &Client, binding: &Binding) -> Fate {
    let path = format!("{}/binding", Resource::PODS.path(&binding.pod));
    let mut body = json!({
        "metadata": {"name": binding.pod.name(), "uid": binding.uid},
        "target": {"kind": "Node", "name": binding.node},
    });
    if let Some(step) = &binding.cards {
        body["metadata"]["annotations"] = cards::annotations(step, &binding.node);
    }
    let (mut failures, mut server_errors) = (0, 0);
    // Until when an attempt that got no final answer may still take effect.
    let mut doubt = None;
    loop {
        let sent = Instant::now();
        let Err(error) = client.write(Verb::Create, &path, &body).await else { return Fate::Bound };
        // A webhook that cannot be reached makes a 500, but before anything is stored.
        if !error.is_definite() && !error.to_string().contains("failed calling webhook") {
            doubt = Some(sent + WRITE_TIMEOUT);
        }
        server_errors += u32::from(error.code() >= Some(500));
        if matches!(error, ApiError::NotLeader) {
            return Fate::Unbound(error);
        }
        if error.is_transient() && server_errors < MOST_SERVER_ERRORS {
            sleep(error.pause(failures)).await;
            failures += 1;
            continue;
        }
        if failures == 0 && !matches!(error.code(), Some(404 | 409)) {
            return Fate::Unbound(error);
        }
        return match (look(client, binding, &error).await, doubt) {
            (Fate::Unbound(_), Some(end)) => {
                sleep_until(end).await;
                look(client, binding, &error).await
            }
            (fate, _) => fate,
        };
    }
}

async fn look(client: &Client, binding: &Binding, refusal: &ApiError) -> Fate {
    let mut failures = 0;
    let pod: Value = loop {
        match client.get(&Resource::PODS.path(&binding.pod)).await {
            Ok(json) => break serde_json::from_slice(&json).unwrap_or_default(),
            Err(error) if error.code() == Some(404) => return Fate::Elsewhere,
            Err(error) if error.is_transient() => sleep(error.pause(failures)).await,
            // If the pod is bound after all, the watch will say so.
            Err(_) => return Fate::Unbound(refusal.clone()),
        }
        failures += 1;
    };
    match pod["spec"]["nodeName"].as_str() {
        _ if pod["metadata"]["uid"] != *binding.uid => Fate::Elsewhere,
        Some(node) if node == binding.node => Fate::Bound,
        None if pod["metadata"]["deletionTimestamp"].is_null() => Fate::Unbound(refusal.clone()),
        _ => Fate::Elsewhere,
    }
}
