use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{Eviction, Nomination};
use berth_objects::format_time;
use foldhash::HashSet;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore};

use crate::api::{ApiError, Client, Resource, Verb};
use crate::clock;

/// Tells Berth's marks from those of a drain, the kubelet or another scheduler.
pub(super) const MARK_PREFIX: &str = "evicted by Berth";
const MARK: &str = "DisruptionTarget";
const WRITES_IN_FLIGHT: usize = 16;

/// One plan's nominations, and the evictions that serve them.
///
/// If a nomination, a mark or the dry run of a delete is refused, none of the victims is deleted.
#[derive(Default)]
pub(super) struct Writes {
    pub nominations: Vec<Nomination>,
    pub victims: Vec<Victim>,
}

pub(super) struct Victim {
    pub pod: Key,
    pub uid: Name,
    /// The message of its condition and event. A placeholder gets neither.
    pub mark: Option<String>,
    /// With the victim's queue. `None` for one that an earlier leader decided.
    pub eviction: Option<(Eviction, Option<Name>)>,
    pub gang: Option<GroupKey>,
    /// Others of its gang are gone, so its eviction is never given up.
    pub is_owed: bool,
}

#[derive(Default)]
pub(super) struct Report {
    pub deleted: Vec<Victim>,
    /// Plan by plan.
    pub failed: Vec<Vec<Victim>>,
    /// Those of the failed whose own mark or deletion the API server would not take.
    pub refused: HashSet<Key>,
}

/// The message of a pod's mark, if Berth made it.
pub(super) fn our_mark(json: &[u8]) -> Option<String> {
    let pod: Value = serde_json::from_slice(json).ok()?;
    let mark = pod["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == MARK)?;
    mark["message"].as_str().filter(|message| message.starts_with(MARK_PREFIX)).map(str::to_owned)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    Done,
    /// The pod no longer exists.
    Gone,
    Failed,
}

struct Writer {
    client: Client,
    slots: Semaphore,
    /// The pods for which a write has failed.
    refused: Mutex<HashSet<Key>>,
}

pub(super) async fn carry_out(client: Client, plans: Vec<Writes>) -> Report {
    let _urgent = client.urgent();
    let writer = Writer { client, slots: Semaphore::new(WRITES_IN_FLIGHT), refused: Mutex::default() };
    let nominated = join_all(plans.iter().map(|plan| writer.nominate(plan))).await;
    let rehearsals = plans.iter().zip(nominated).map(|(plan, may_go_on)| writer.rehearse(plan, may_go_on));
    let rehearsed = join_all(rehearsals).await;
    let marked = join_all(plans.iter().zip(&rehearsed).map(|(plan, &may_go_on)| writer.mark(plan, may_go_on))).await;
    let deletions = plans
        .iter()
        .zip(marked)
        .map(|(plan, is_marked)| join_all(plan.victims.iter().map(|victim| writer.delete(victim, is_marked))));
    let outcomes = join_all(deletions).await;

    let mut report = Report { refused: writer.refused.lock().await.clone(), ..Report::default() };
    for (plan, outcomes) in plans.into_iter().zip(outcomes) {
        let mut failed = Vec::new();
        for (victim, outcome) in plan.victims.into_iter().zip(outcomes) {
            match outcome {
                Written::Done => report.deleted.push(victim),
                Written::Failed => failed.push(victim),
                Written::Gone => {}
            }
        }
        report.failed.push(failed);
    }

    let broken: HashSet<&GroupKey> = report.deleted.iter().filter_map(|victim| victim.gang.as_ref()).collect();
    let mut unmarks = Vec::new();
    for (failed, reached_marking) in report.failed.iter_mut().zip(rehearsed) {
        for victim in failed {
            victim.is_owed |= victim.gang.as_ref().is_some_and(|gang| broken.contains(gang));
            let is_from_earlier_leader = victim.eviction.is_none();
            let may_bear_mark = victim.mark.is_some() && (reached_marking || is_from_earlier_leader);
            if may_bear_mark && !victim.is_owed {
                let unmark = json!({"conditions": [{"type": MARK, "$patch": "delete"}]});
                unmarks.push(writer.patch(&victim.pod, &victim.uid, unmark));
            }
        }
    }
    join_all(unmarks).await;
    report
}

impl Writer {
    /// Whether every pod that is to get room is now nominated.
    async fn nominate(&self, plan: &Writes) -> bool {
        let writes = plan
            .nominations
            .iter()
            .map(|Nomination { pod, uid, node }| self.patch(pod, uid, json!({"nominatedNodeName": node})));
        let outcomes = join_all(writes).await;
        plan.nominations
            .iter()
            .zip(outcomes)
            .all(|(nomination, outcome)| nomination.node.is_none() || outcome == Written::Done)
    }

    /// Whether the API server would take every delete, so that no pod dies for room that another's survival spoils.
    async fn rehearse(&self, plan: &Writes, may_go_on: bool) -> bool {
        let could_be_spared = |victim: &Victim| victim.mark.is_some() && !victim.is_owed;
        if !may_go_on || plan.victims.len() < 2 || !plan.victims.iter().any(could_be_spared) {
            return may_go_on;
        }
        let dry_runs = plan.victims.iter().map(|Victim { pod, uid, .. }| async move {
            let options = json!({"preconditions": {"uid": uid}, "dryRun": ["All"]});
            self.write(pod, Verb::Delete, &Resource::PODS.path(pod), &options).await
        });
        !join_all(dry_runs).await.contains(&Written::Failed)
    }

    async fn mark(&self, plan: &Writes, may_go_on: bool) -> bool {
        let writes = plan.victims.iter().filter(|_| may_go_on).filter_map(|victim| {
            let condition = json!({
                "type": MARK, "status": "True", "reason": "PreemptionByScheduler",
                "message": victim.mark.as_ref()?, "lastTransitionTime": format_time(clock::now()),
            });
            Some(self.patch(&victim.pod, &victim.uid, json!({"conditions": [condition]})))
        });
        may_go_on && !join_all(writes).await.contains(&Written::Failed)
    }

    /// With no grace period named, the pod gets its own.
    async fn delete(&self, Victim { pod, uid, .. }: &Victim, is_marked: bool) -> Written {
        if !is_marked {
            return Written::Failed;
        }
        self.write(pod, Verb::Delete, &Resource::PODS.path(pod), &json!({"preconditions": {"uid": uid}})).await
    }

    async fn patch(&self, pod: &Key, uid: &Name, status: Value) -> Written {
        let path = format!("{}/status", Resource::PODS.path(pod));
        self.write(pod, Verb::StrategicPatch, &path, &json!({"metadata": {"uid": uid}, "status": status})).await
    }

    async fn write(&self, pod: &Key, verb: Verb, path: &str, body: &Value) -> Written {
        let _slot = self.slots.acquire().await;
        match self.client.write_patiently(verb, path, body).await {
            Ok(_) => Written::Done,
            Err(error) if is_gone(&error) => Written::Gone,
            Err(error) => {
                tracing::warn!(%pod, %error, "cannot carry out an eviction");
                self.refused.lock().await.insert(pod.clone());
                Written::Failed
            }
        }
    }
}

/// A pod of the same name and another UID fails a delete's precondition, and makes a patch invalid.
fn is_gone(error: &ApiError) -> bool {
    match error {
        ApiError::Status { code: 404, .. } => true,
        ApiError::Status { code: 409 | 422, message, .. } => {
            message.contains("UID") || message.contains("metadata.uid")
        }
        _ => false,
    }
}
