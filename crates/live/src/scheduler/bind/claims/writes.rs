//! The writes of one job on one claim. When a job ends, none of its writes can still land.

use std::collections::BTreeMap;

use berth_engine::model::{Key, Name, Reference};
use berth_engine::report::ClaimStep;
use berth_objects::{Kind, Object};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::allocation::{self, AllocationResult};
use super::document::{Document, Fields, Metadata};
use super::extended;
use crate::api::{ApiError, Client, Resource, Verb, WRITE_TIMEOUT};

pub const FINALIZER: &str = "resource.kubernetes.io/delete-protection";
const MOST_FAILURES: u32 = 8;

pub enum Job {
    Reserve(Reservation),
    /// Takes these pods out of `reservedFor`, and deallocates the claim if they were the last.
    Release(Vec<Reference>),
}

pub struct Reservation {
    pub step: ClaimStep,
    pub pods: Vec<Reference>,
    /// The JSON of the classes that it uses.
    pub classes: BTreeMap<Name, Bytes>,
}

/// The next write that a claim needs, as it now stands.
enum Write {
    Create(Value),
    Finalizers(Value),
    Status(Box<RawValue>),
    Delete(Value),
}

pub struct Writer {
    client: Client,
    claim: Key,
    api_version: &'static str,
    /// `None` if there is no such claim.
    pub document: Option<Document>,
}

impl Job {
    pub fn is_release(&self) -> bool {
        matches!(self, Self::Release(_))
    }
}

impl Writer {
    pub fn new(client: Client, claim: Key, document: Option<Document>) -> Self {
        let api_version = document.as_ref().map_or(Kind::ResourceClaim.api_version(), |known| known.api_version);
        Self { client, claim, api_version, document }
    }

    pub async fn run(&mut self, job: &Job) -> Result<(), String> {
        match job {
            Job::Release(pods) => self.edit(|document| document.map_or(Ok(None), |it| release(it, pods))).await,
            Job::Reserve(reservation) if reservation.step.is_extended => self.reserve_extended(reservation).await,
            Job::Reserve(reservation) => {
                self.edit(|document| reserve(document.ok_or("it was deleted")?, reservation, &reservation.step)).await
            }
        }
    }

    async fn reserve_extended(&mut self, reservation: &Reservation) -> Result<(), String> {
        let owner = reservation.pods.first().ok_or("it has no pod")?;
        let pod_path = Resource::PODS.path(&owner.key);
        let pod = self.read(&pod_path).await.map_err(|error| error.to_string())?;
        let wanted = extended::claim(&reservation.step, owner, &serde_json::from_slice(&pod).unwrap_or_default());
        self.edit(|document| {
            let Some(document) = document else { return Ok(Some(Write::Create(wanted.object.clone()))) };
            let Fields { metadata, spec, status } = Fields::of(&document.json)?;
            if metadata.owner_references.iter().all(|each| each["uid"] != *owner.uid) {
                return Err("it belongs to something else".into());
            }
            let is_as_wanted = wanted.object["spec"]["devices"]["requests"].as_array() == Some(&spec.devices.requests);
            if status.allocation.is_none() && (!is_as_wanted || metadata.deletion_timestamp.is_some()) {
                return Ok(Some(remove(&metadata)));
            }
            reserve(document, reservation, &wanted.step)
        })
        .await?;
        let patch = json!({"metadata": {"uid": owner.uid}, "status": {"extendedResourceClaimStatus": wanted.status}});
        let written = self.client.write_with_retries(Verb::MergePatch, &format!("{pod_path}/status"), &patch).await;
        written.map(drop).map_err(|error| error.to_string())
    }

    /// Makes the write that `next` asks for, and asks again, until it needs none.
    async fn edit(&mut self, next: impl Fn(Option<&Document>) -> Result<Option<Write>, String>) -> Result<(), String> {
        // Until when a write that got no final answer may take effect. Any later version of the claim rules that out.
        let mut doubt = None;
        let mut failures = 0;
        // A claim that someone keeps changing back must not hold a job for ever.
        for _ in 0..4 * MOST_FAILURES {
            let Some(write) = next(self.document.as_ref())? else { return Ok(()) };
            let sent = Instant::now();
            let error = match self.send(write).await {
                Ok(()) => {
                    doubt = None;
                    continue;
                }
                Err(error @ ApiError::NotLeader) => return Err(error.to_string()),
                Err(error) => error,
            };
            if !error.is_definite() {
                doubt = Some(sent + WRITE_TIMEOUT);
            }
            let is_outdated = matches!(error.code(), Some(404 | 409));
            failures += 1;
            let gives_up = failures >= MOST_FAILURES || !(is_outdated || error.is_transient());
            match doubt {
                Some(end) if gives_up => sleep_until(end).await,
                _ if error.is_transient() && !gives_up => sleep(error.pause(failures)).await,
                _ => {}
            }
            if doubt.is_some() || !gives_up {
                self.read_again().await.map_err(|error| error.to_string())?;
            }
            if gives_up {
                return Err(error.to_string());
            }
        }
        Err("it keeps changing".into())
    }

    async fn send(&mut self, write: Write) -> Result<(), ApiError> {
        let resource = self.resource();
        let path = resource.path(&self.claim);
        let client = &self.client;
        let answer = match write {
            Write::Create(body) => {
                client.write(Verb::Create, &resource.collection(self.claim.namespace()), &body).await
            }
            Write::Finalizers(body) => client.write(Verb::MergePatch, &path, &body).await,
            Write::Status(body) => client.write(Verb::MergePatch, &format!("{path}/status"), &body).await,
            Write::Delete(options) => {
                client.write(Verb::Delete, &path, &options).await?;
                return self.read_again().await;
            }
        };
        self.keep(answer?);
        Ok(())
    }

    fn resource(&self) -> Resource {
        Resource::RESOURCE_CLAIMS.in_version(self.api_version)
    }

    fn keep(&mut self, json: Bytes) {
        #[derive(Default, Deserialize)]
        struct Versioned {
            metadata: Metadata,
        }
        let version = serde_json::from_slice::<Versioned>(&json).unwrap_or_default().metadata.resource_version;
        self.document = Some(Document::new(Bytes::copy_from_slice(&json), self.api_version, &version));
    }

    async fn read_again(&mut self) -> Result<(), ApiError> {
        match self.read(&self.resource().path(&self.claim)).await {
            Ok(json) => self.keep(json),
            Err(error) if error.code() == Some(404) => self.document = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn read(&self, path: &str) -> Result<Bytes, ApiError> {
        let mut failures = 0;
        loop {
            match self.client.get(path).await {
                Err(error) if error.is_transient() => sleep(error.pause(failures)).await,
                outcome => return outcome,
            }
            failures += 1;
        }
    }
}

/// The status endpoint ignores finalizers, so that comes first, in a write of its own.
fn reserve(document: &Document, reservation: &Reservation, step: &ClaimStep) -> Result<Option<Write>, String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Status {
        #[serde(skip_serializing_if = "Option::is_none")]
        allocation: Option<AllocationResult>,
        reserved_for: Vec<Value>,
    }

    let Fields { metadata, spec, status } = Fields::of(&document.json)?;
    if metadata.deletion_timestamp.is_some() || !(step.is_extended || metadata.uid == step.uid) {
        return Err("it was deleted".into());
    }
    let allocation = match status.allocation {
        Some(_) if has_allocation(document, step) => None,
        Some(_) => return Err("it has been given other devices".into()),
        None if !step.is_new => return Err("it was deallocated".into()),
        None if !has_finalizer(&metadata) => {
            return Ok(Some(with_finalizers(
                &metadata,
                metadata.finalizers.iter().map(Name::as_str).chain([FINALIZER]),
            )));
        }
        None => Some(allocation::result(step, spec.devices, &reservation.classes)?),
    };
    let mut reserved_for = status.reserved_for;
    let count_before = reserved_for.len();
    for pod in &reservation.pods {
        if reserved_for.iter().all(|each| each["uid"] != *pod.uid) {
            reserved_for.push(json!({"resource": "pods", "name": pod.key.name(), "uid": pod.uid}));
        }
    }
    if reserved_for.len() == count_before {
        return Ok(None);
    }
    with_status(&metadata, Status { allocation, reserved_for }).map(Some)
}

fn has_allocation(document: &Document, step: &ClaimStep) -> bool {
    let decoded = berth_objects::decode(Kind::ResourceClaim, &document.json).map(|decoded| decoded.object);
    let Ok(Object::ResourceClaim(claim)) = decoded else { return false };
    claim.value.allocation.is_some_and(|stored| stored.has_the_devices_of(&step.allocation))
}

fn release(document: &Document, pods: &[Reference]) -> Result<Option<Write>, String> {
    let Fields { metadata, status, .. } = Fields::of(&document.json)?;
    let count_before = status.reserved_for.len();
    let mut others = status.reserved_for;
    others.retain(|each| pods.iter().all(|pod| each["uid"] != *pod.uid));
    let patch = match others.len() {
        0 if count_before > 0 => json!({"reservedFor": null, "allocation": null, "devices": null}),
        0 if metadata.annotations[extended::ANNOTATION] == "true" => return Ok(Some(remove(&metadata))),
        // As kube-controller-manager leaves a claim that it has deallocated.
        0 if status.allocation.is_none() && has_finalizer(&metadata) => {
            return Ok(Some(remove(&metadata)));
        }
        count if count == count_before => return Ok(None),
        _ => json!({"reservedFor": others}),
    };
    with_status(&metadata, patch).map(Some)
}

/// Takes off the finalizer, or if that is gone deletes the claim.
fn remove(metadata: &Metadata) -> Write {
    if has_finalizer(metadata) {
        return with_finalizers(
            metadata,
            metadata.finalizers.iter().map(Name::as_str).filter(|&each| each != FINALIZER),
        );
    }
    Write::Delete(json!({"preconditions": {"uid": metadata.uid, "resourceVersion": metadata.resource_version}}))
}

fn has_finalizer(metadata: &Metadata) -> bool {
    metadata.finalizers.iter().any(|each| each == FINALIZER)
}

fn with_finalizers<'a>(metadata: &Metadata, finalizers: impl Iterator<Item = &'a str>) -> Write {
    let finalizers: Value = finalizers.collect();
    Write::Finalizers(json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": finalizers}}))
}

fn with_status(metadata: &Metadata, status: impl Serialize) -> Result<Write, String> {
    #[derive(Serialize)]
    struct Patch<S> {
        metadata: Value,
        status: S,
    }
    let patch = Patch { metadata: json!({"resourceVersion": metadata.resource_version}), status };
    to_raw_value(&patch).map(Write::Status).map_err(|error| error.to_string())
}
