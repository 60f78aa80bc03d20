//! Makes and removes the claims, Service, NetworkPolicy, ConfigMap and Secret of a Job. One that the user made under
//! the same name is used as it is, and never changed or deleted.

use berth_engine::model::Key;
use berth_objects::job::{self, Attachment, Job, KeyPair, ObjectMeta};
use rsa::pkcs1::EncodeRsaPrivateKey;
use serde::Deserialize;
use serde_json::{Value, json};
use ssh_key::getrandom::SysRng;
use ssh_key::public::{KeyData, RsaPublicKey};
use ssh_key::{LineEnding, PublicKey};

use super::turn::Setback;
use crate::api::{ApiError, Client, Resource, Verb};
use crate::controller::writes;

const SERVICES: Resource = Resource::new("v1", "Service", "services");
const SECRETS: Resource = Resource::new("v1", "Secret", "secrets");
const NETWORK_POLICIES: Resource = Resource::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

pub(super) async fn ensure(client: &Client, job: &Job, attachments: Vec<Attachment>) -> Result<(), Setback> {
    for attachment in attachments {
        let (resource, key) = locate(job, &attachment);
        let (path, described) = (resource.path(&key), format!("the {} {}", resource.kind, key.name()));
        let Some(stored) = writes::find(client, &path).await? else {
            let object = match attachment {
                Attachment::AwaitedClaim(_) => {
                    return Err(Setback::Blocked("ClaimMissing", format!("it waits for {described}")));
                }
                Attachment::Keys(mut secret, given) => {
                    keys(given).await?.put_into(&mut secret);
                    secret
                }
                Attachment::Claim(it)
                | Attachment::Service(it)
                | Attachment::NetworkPolicy(it)
                | Attachment::Hosts(it) => it,
            };
            writes::create(client, &resource.collection(key.namespace()), &object).await?;
            continue;
        };
        let owner = owner_of(&stored);
        let wanted = match &attachment {
            Attachment::AwaitedClaim(_) | Attachment::Claim(_) => continue,
            _ if owner.is_none() => continue,
            // An earlier Job of this name left it, and the garbage collector would take it from under these pods.
            _ if owner.as_ref() != Some(&job.meta.uid) => {
                return Err(Setback::Blocked(
                    "FailedCreate",
                    format!("it waits for {described} of an earlier Job to be deleted"),
                ));
            }
            Attachment::Hosts(wanted) | Attachment::Keys(wanted, _) => &wanted["data"],
            Attachment::Service(_) | Attachment::NetworkPolicy(_) => continue,
        };
        if wanted.as_object().into_iter().flatten().any(|(file, text)| stored["data"][file] != *text) {
            let patch = json!({"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}, "data": wanted});
            client.write_unhurried(Verb::MergePatch, &path, &patch).await?;
        }
    }
    Ok(())
}

pub(super) async fn remove(client: &Client, job: &Job) -> Result<(), ApiError> {
    for attachment in job.plugin_objects() {
        let (resource, key) = locate(job, &attachment);
        let path = resource.path(&key);
        let own = writes::find(client, &path).await?.filter(|stored| owner_of(stored).as_ref() == Some(&job.meta.uid));
        if let Some(uid) = own.as_ref().and_then(|stored| stored["metadata"]["uid"].as_str()) {
            writes::delete(client, &path, uid).await?;
        }
    }
    Ok(())
}

/// The UID of the Job that owns an object.
pub(super) fn owner_of(object: &Value) -> Option<String> {
    ObjectMeta::deserialize(&object["metadata"]).ok()?.owning_job().map(|job::Target { uid, .. }| uid.clone())
}

fn locate(job: &Job, attachment: &Attachment) -> (Resource, Key) {
    let (resource, object) = match attachment {
        Attachment::AwaitedClaim(name) => return (Resource::PVCS, Key::new(&job.meta.namespace, name)),
        Attachment::Claim(object) => (Resource::PVCS, object),
        Attachment::Service(object) => (SERVICES, object),
        Attachment::NetworkPolicy(object) => (NETWORK_POLICIES, object),
        Attachment::Hosts(object) => (Resource::CONFIG_MAPS, object),
        Attachment::Keys(object, _) => (SECRETS, object),
    };
    (resource, Key::new(&job.meta.namespace, object["metadata"]["name"].as_str().unwrap_or_default()))
}

async fn keys(given: Option<KeyPair>) -> Result<KeyPair, Setback> {
    if let Some(given) = given {
        return Ok(given);
    }
    let made = tokio::task::spawn_blocking(new_keys).await.unwrap_or_else(|error| Err(error.into()));
    made.map_err(|error| Setback::Blocked("FailedCreate", format!("cannot make an ssh key: {error}")))
}

/// RSA 2048 in PKCS#1, as Volcano's are: the ssh of the oldest images in use reads nothing newer.
fn new_keys() -> Result<KeyPair, Box<dyn std::error::Error + Send + Sync>> {
    let key = rsa::PrivateKey::new(&mut SysRng, 2048)?;
    let public = PublicKey::from(KeyData::from(RsaPublicKey::try_from(key.as_public_key())?));
    Ok(KeyPair { private: key.to_pkcs1_pem(LineEnding::LF)?.to_string(), public: public.to_openssh()? + "\n" })
}
