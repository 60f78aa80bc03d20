//! The Commands that wait to be carried out. Each is deleted only once its effect is stored, so none is lost.

use std::collections::BTreeMap;

use berth_engine::model::Key;
use berth_objects::job::{self, Command};

use super::{Tools, Work, writes};
use crate::api::{ApiError, Resource};
use crate::events::Subject;

#[derive(Default)]
pub(super) struct Commands {
    waiting: BTreeMap<Key, Waiting>,
    arrivals: u64,
}

struct Waiting {
    command: Command,
    work: Work,
    /// It orders those that were created in the same second.
    arrival: u64,
}

impl Commands {
    pub fn observe(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        let earlier = self.waiting.remove(key);
        if let Some(earlier) = &earlier {
            enqueue(earlier.work.clone());
        }
        let Some(command) = json.and_then(|json| serde_json::from_slice::<Command>(json).ok()) else { return };
        let work = match (command.target.api_version.as_str(), command.target.kind.as_str()) {
            (job::API_VERSION, "Job") => Work::Job(Key::new(key.namespace(), &command.target.name)),
            (_, "Queue") => Work::Queues,
            _ => return,
        };
        self.arrivals += 1;
        enqueue(work.clone());
        let arrival = earlier.map_or(self.arrivals, |earlier| earlier.arrival);
        self.waiting.insert(key.clone(), Waiting { command, work, arrival });
    }

    pub fn oldest(&self, work: &Work) -> Option<&Command> {
        let own = self.waiting.values().filter(|waiting| waiting.work == *work);
        let oldest = own.min_by_key(|waiting| (waiting.command.metadata.creation_timestamp, waiting.arrival))?;
        Some(&oldest.command)
    }
}

/// `refusal` is why it had no effect.
pub(super) async fn dismiss(tools: &Tools, command: &Command, refusal: Option<&str>) -> Result<(), ApiError> {
    let meta = &command.metadata;
    let key = Key::new(&meta.namespace, &meta.name);
    writes::delete(&tools.client, &Resource::COMMANDS.path(&key), &meta.uid).await?;
    if let Some(refusal) = refusal {
        tracing::warn!(command = %key, action = command.action, "ignored: {refusal}");
        let subject = Subject::new(&Resource::COMMANDS, key, meta.uid.as_str().into());
        tools.events.warning(subject, "Ignored", refusal);
    }
    Ok(())
}

/// For a target that no watch has told of. The server has the last word, since the target may be newer than that.
pub(super) async fn dismiss_if_orphaned(tools: &Tools, command: &Command, target: &str) -> Result<(), ApiError> {
    let job::Target { kind, name, .. } = &command.target;
    if job::is_object_name(name) && writes::find(&tools.client, target).await?.is_some() {
        return Ok(());
    }
    dismiss(tools, command, Some(&format!("there is no {kind} named {name}"))).await
}
