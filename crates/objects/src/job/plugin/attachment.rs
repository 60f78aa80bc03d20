//! The objects that a Job's pods rely on: claims, and those of the `svc`, `ray` and `ssh` plugins.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::variables_of;
use crate::job::pod::JOB_NAMESPACE;
use crate::job::spec::Volume;
use crate::job::{Job, fingerprint};
use crate::names::JOB_NAME;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attachment {
    /// The user's own claim, which the Job waits for.
    AwaitedClaim(String),
    Claim(Value),
    Service(Value),
    NetworkPolicy(Value),
    /// The ConfigMap of host names. Scaling changes its `data`.
    Hosts(Value),
    /// The ssh Secret, with only `config` in its `data`. Its keys are the user's, or else are to be made.
    Keys(Value, Option<KeyPair>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeyPair {
    pub private: String,
    pub public: String,
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyPair").finish_non_exhaustive()
    }
}

impl KeyPair {
    /// Completes the Secret of [`Attachment::Keys`].
    pub fn put_into(&self, secret: &mut Value) {
        for (file, text) in [("id_rsa", &self.private), ("id_rsa.pub", &self.public), ("authorized_keys", &self.public)]
        {
            secret["data"][file] = STANDARD.encode(text).into();
        }
    }
}

impl Job {
    /// They outlast the Job's pods, and go with the Job itself.
    pub fn claims(&self) -> impl Iterator<Item = Attachment> {
        self.spec.volumes.iter().map(|volume| match &volume.volume_claim {
            None => Attachment::AwaitedClaim(self.claim_name(volume)),
            Some(spec) => {
                let metadata = self.owned(&self.claim_name(volume));
                Attachment::Claim(
                    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}),
                )
            }
        })
    }

    /// They go when the Job ends or is suspended.
    pub fn plugin_objects(&self) -> Vec<Attachment> {
        let mut all = Vec::new();
        if let Some(svc) = &self.plugins.svc {
            let metadata = self.owned(&self.meta.name);
            let own_pods = json!({JOB_NAME: self.meta.name, JOB_NAMESPACE: self.meta.namespace});
            let spec =
                json!({"clusterIP": "None", "selector": own_pods, "publishNotReadyAddresses": svc.publish_not_ready});
            all.push(Attachment::Service(
                json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}),
            ));
            if svc.network_policy {
                let selector = json!({"matchLabels": own_pods});
                all.push(Attachment::NetworkPolicy(json!({
                    "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata,
                    "spec": {"podSelector": selector, "ingress": [{"from": [{"podSelector": selector}]}], "policyTypes": ["Ingress"]},
                })));
            }
            let metadata = self.owned(&self.hosts_map_name());
            all.push(Attachment::Hosts(
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": self.host_files()}),
            ));
        }
        all.extend(self.plugins.ray.as_ref().map(|ray| Attachment::Service(ray.head_service(self))));
        if let Some(ssh) = &self.plugins.ssh {
            let mut config = String::from("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n");
            for host in self.spec.tasks.iter().flat_map(|task| self.hosts(task)) {
                let short = host.split('.').next().unwrap_or_default();
                config += &format!("Host {short}\n  HostName {host}\n  Port {}\n", ssh.port);
            }
            let (metadata, data) = (self.owned(&self.secret_name()), json!({"config": STANDARD.encode(config)}));
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
            all.push(Attachment::Keys(secret, ssh.keys.clone()));
        }
        all
    }

    /// A new claim's name follows from the Job, so a restart cannot make a second one.
    pub(in crate::job) fn claim_name(&self, volume: &Volume) -> String {
        if volume.volume_claim_name.is_empty() {
            format!("{}-pvc-{}", self.meta.name, fingerprint(&[&self.meta.uid, &volume.mount_path], 12))
        } else {
            volume.volume_claim_name.clone()
        }
    }

    fn host_files(&self) -> BTreeMap<String, String> {
        let files = self.spec.tasks.iter().flat_map(|task| {
            let (hosts, [list, count]) = (self.hosts(task), variables_of(task));
            let file = format!("{}.host", task.name.replace('-', "_"));
            [(file, hosts.join("\n")), (list, hosts.join(",")), (count, task.replicas.to_string())]
        });
        files.collect()
    }
}
