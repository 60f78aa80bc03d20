use berth_engine::model::{GroupKey, Key, Name};
use berth_engine::report::{Eviction, Nomination};
use berth_objects::format_time;
use foldhash::HashSet;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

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
    /// `None` for one that an earlier leader decided.
    pub decision: Option<Decision>,
    pub gang: Option<GroupKey>,
    /// Others of its gang are gone, so its eviction is never given up.
    pub is_owed: bool,
}

/// An eviction, with the queue and the job that its victim had then.
pub(super) struct Decision {
    pub eviction: Eviction,
    pub queue: Option<Name>,
    pub job: Option<GroupKey>,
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
    Refused,
}

/// How far a plan has come.
#[derive(Default)]
struct Progress {
    /// A write has failed that the rest depend on.
    is_stopped: bool,
    reached_marking: bool,
    /// The pods for which the API server would not take a write.
    refused: Vec<Key>,
}

impl Progress {
    fn note(&mut self, pod: &Key, outcome: Written) {
        if outcome == Written::Refused {
            self.is_stopped = true;
            self.refused.push(pod.clone());
        }
    }
}

struct Writer {
    client: Client,
    slots: Semaphore,
}

pub(super) async fn carry_out(client: Client, plans: Vec<Writes>) -> Report {
    let _urgent = client.urgent();
    let writer = Writer { client, slots: Semaphore::new(WRITES_IN_FLIGHT) };
    let mut progress = join_all(plans.iter().map(|plan| writer.nominate(plan))).await;
    join_all(plans.iter().zip(&mut progress).map(|(plan, progress)| writer.rehearse(plan, progress))).await;
    join_all(plans.iter().zip(&mut progress).map(|(plan, progress)| writer.mark(plan, progress))).await;
    let deletions = join_all(plans.iter().zip(&progress).map(|(plan, progress)| writer.delete(plan, progress))).await;

    let mut report = Report::default();
    for ((plan, outcomes), progress) in plans.into_iter().zip(deletions).zip(&mut progress) {
        report.refused.extend(progress.refused.drain(..));
        let Some(outcomes) = outcomes else {
            report.failed.push(plan.victims);
            continue;
        };
        let mut failed = Vec::new();
        for (victim, outcome) in plan.victims.into_iter().zip(outcomes) {
            match outcome {
                Written::Done => report.deleted.push(victim),
                Written::Gone => {}
                Written::Refused => {
                    report.refused.insert(victim.pod.clone());
                    failed.push(victim);
                }
            }
        }
        report.failed.push(failed);
    }

    let broken: HashSet<&GroupKey> = report.deleted.iter().filter_map(|victim| victim.gang.as_ref()).collect();
    let mut unmarks = Vec::new();
    for (failed, Progress { reached_marking, .. }) in report.failed.iter_mut().zip(progress) {
        for victim in failed {
            victim.is_owed |= victim.gang.as_ref().is_some_and(|gang| broken.contains(gang));
            let is_from_earlier_leader = victim.decision.is_none();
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
    /// The plan goes on only if every pod that is to get room is now nominated.
    async fn nominate(&self, plan: &Writes) -> Progress {
        let writes = plan
            .nominations
            .iter()
            .map(|Nomination { pod, uid, node }| self.patch(pod, uid, json!({"nominatedNodeName": node})));
        let outcomes = join_all(writes).await;
        let mut nominations = plan.nominations.iter().zip(outcomes);
        let is_stopped = nominations.any(|(nomination, outcome)| nomination.node.is_some() && outcome != Written::Done);
        Progress { is_stopped, ..Progress::default() }
    }

    /// Asks whether the API server would take every delete, so that no pod dies for room that another's survival spoils.
    async fn rehearse(&self, plan: &Writes, progress: &mut Progress) {
        let could_be_spared = |victim: &Victim| victim.mark.is_some() && !victim.is_owed;
        if progress.is_stopped || plan.victims.len() < 2 || !plan.victims.iter().any(could_be_spared) {
            return;
        }
        let dry_runs = plan.victims.iter().map(|Victim { pod, uid, .. }| async move {
            let options = json!({"preconditions": {"uid": uid}, "dryRun": ["All"]});
            (pod, self.write(pod, Verb::Delete, &Resource::PODS.path(pod), &options).await)
        });
        for (pod, outcome) in join_all(dry_runs).await {
            progress.note(pod, outcome);
        }
    }

    async fn mark(&self, plan: &Writes, progress: &mut Progress) {
        if progress.is_stopped {
            return;
        }
        progress.reached_marking = true;
        let writes = plan.victims.iter().filter_map(|Victim { pod, uid, mark, .. }| {
            let condition = json!({
                "type": MARK, "status": "True", "reason": "PreemptionByScheduler",
                "message": mark.as_ref()?, "lastTransitionTime": format_time(clock::now()),
            });
            Some(async move { (pod, self.patch(pod, uid, json!({"conditions": [condition]})).await) })
        });
        for (pod, outcome) in join_all(writes).await {
            progress.note(pod, outcome);
        }
    }

    /// The outcome for each victim, or `None` if the plan has stopped. With no grace period named, a pod gets its own.
    async fn delete(&self, plan: &Writes, progress: &Progress) -> Option<Vec<Written>> {
        if progress.is_stopped {
            return None;
        }
        let deletes = plan.victims.iter().map(|Victim { pod, uid, .. }| async move {
            self.write(pod, Verb::Delete, &Resource::PODS.path(pod), &json!({"preconditions": {"uid": uid}})).await
        });
        Some(join_all(deletes).await)
    }

    async fn patch(&self, pod: &Key, uid: &Name, status: Value) -> Written {
        let path = format!("{}/status", Resource::PODS.path(pod));
        self.write(pod, Verb::StrategicPatch, &path, &json!({"metadata": {"uid": uid}, "status": status})).await
    }

    async fn write(&self, pod: &Key, verb: Verb, path: &str, body: &Value) -> Written {
        let _slot = self.slots.acquire().await;
        match self.client.write_with_retries(verb, path, body).await {
            Ok(_) => Written::Done,
            Err(error) if is_gone(&error) => Written::Gone,
            Err(error) => {
                tracing::warn!(%pod, %error, "cannot carry out an eviction");
                Written::Refused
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
