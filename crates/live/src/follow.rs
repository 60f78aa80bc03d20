//! Follows a cluster without writing to it, for `berth record`.

use berth_engine::model::Key;
use berth_objects::Kind;
use foldhash::HashSet;
use tokio::sync::mpsc;

use crate::api::{Client, Item, Resource, Target, WatchEvent};
use crate::service::WATCHED;
use crate::snapshot::ReadError;

pub enum Followed {
    Put(Kind, Item),
    Gone(Kind, Key),
    /// Everything has been listed, or listed again after an outage.
    Current,
    /// The cluster is out of reach, until `Current`.
    Stale,
}

/// The watches of all that a decision depends on. They end when it is dropped.
pub struct Follower {
    events: mpsc::Receiver<(Kind, Resource, WatchEvent)>,
    stale: HashSet<Resource>,
}

impl Follower {
    /// Fails if the cluster cannot be read now. Later outages are waited out.
    pub async fn start(target: &Target, config_maps: &'static [Key]) -> Result<Self, ReadError> {
        let client = Client::connect(target).await?;
        let (sender, events) = mpsc::channel(1024);
        let mut stale = HashSet::default();
        for &kind in WATCHED {
            for resource in Resource::of(kind, config_maps) {
                if !resource.is_optional() && resource.warning_if_forbidden().is_none() {
                    let version = client.latest_version(resource).await;
                    version.map_err(|error| ReadError::List(resource.to_string(), error))?;
                }
                let (mut watch, sender) = (client.watch(resource), sender.clone());
                stale.insert(resource);
                tokio::spawn(async move {
                    while let Some(event) = watch.recv().await
                        && sender.send((kind, resource, event)).await.is_ok()
                    {}
                });
            }
        }
        Ok(Self { events, stale })
    }

    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Followed> {
        loop {
            match self.events.recv().await? {
                (kind, _, WatchEvent::Put(item)) => return Some(Followed::Put(kind, item)),
                (kind, _, WatchEvent::Gone(key)) => return Some(Followed::Gone(kind, key)),
                (_, resource, WatchEvent::Stale) => {
                    if self.stale.insert(resource) && self.stale.len() == 1 {
                        return Some(Followed::Stale);
                    }
                }
                (_, resource, WatchEvent::Current) => {
                    if self.stale.remove(&resource) && self.stale.is_empty() {
                        return Some(Followed::Current);
                    }
                }
            }
        }
    }

    /// No event is waiting.
    pub fn is_idle(&self) -> bool {
        self.events.is_empty()
    }
}
