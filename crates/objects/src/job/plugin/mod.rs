//! Job plugins: what they add to each pod, and the objects that those pods rely on.

mod arguments;
mod attachment;
mod ray;

use serde_json::{Map, Value, json};

pub use attachment::{Attachment, KeyPair};

use super::Job;
use super::pod::{ALL, MAIN, Slot, add_to, containers, set_if_unset};
use super::spec::{JobSpec, Task};
use crate::Diagnostic;
use crate::json::append;
use arguments::Arguments;
use ray::Ray;

#[derive(Clone, Debug, Default)]
pub(super) struct Plugins {
    env: bool,
    svc: Option<Svc>,
    ssh: Option<Ssh>,
    pytorch: Option<PyTorch>,
    mpi: Option<Roles>,
    tensorflow: Option<TensorFlow>,
    ray: Option<Ray>,
    hccl_rank: Option<HcclRank>,
    /// Sentences on the arguments that have no effect.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug)]
struct Svc {
    publish_not_ready: bool,
    network_policy: bool,
    hosts_in_env: bool,
}

#[derive(Clone, Debug)]
struct Ssh {
    folder: String,
    port: u16,
    keys: Option<KeyPair>,
}

#[derive(Clone, Debug)]
struct Roles {
    master: String,
    worker: String,
    port: u16,
}

#[derive(Clone, Debug)]
struct PyTorch {
    roles: Roles,
    wait: bool,
    wait_seconds: u32,
    wait_image: String,
}

#[derive(Clone, Debug)]
struct TensorFlow {
    /// Each role, and the task that plays it.
    roles: [(&'static str, String); 4],
    port: u16,
}

/// The names of the two tasks whose pods it numbers.
#[derive(Clone, Debug)]
struct HcclRank {
    master: String,
    worker: String,
}

const ROOT_SSH_FOLDER: &str = "/root/.ssh";

impl Plugins {
    pub(super) fn parse(spec: &JobSpec) -> Result<Self, Diagnostic> {
        let mut plugins = Self::default();
        for (name, words) in &spec.plugins {
            let mut given = Arguments::new(name, words);
            match name.as_str() {
                "env" => plugins.env = true,
                "svc" => {
                    plugins.svc = Some(Svc {
                        publish_not_ready: given.switch("publish-not-ready-addresses", false),
                        network_policy: !given.switch("disable-network-policy", false),
                        hosts_in_env: given.switch("inject-hosts-env", true),
                    });
                }
                "ssh" => {
                    let (private, public) = (given.text("ssh-private-key", ""), given.text("ssh-public-key", ""));
                    plugins.ssh = Some(Ssh {
                        folder: given.text("ssh-key-file-path", ROOT_SSH_FOLDER),
                        port: given.number("ssh-port", 22),
                        keys: (!private.is_empty()).then_some(KeyPair { private, public }),
                    });
                }
                "pytorch" => {
                    plugins.pytorch = Some(PyTorch {
                        roles: Roles::parse(&mut given, 23456),
                        wait: given.switch("wait-master-enabled", false),
                        wait_seconds: given.number("wait-master-timeout", 300),
                        wait_image: given.text("wait-master-image", "busybox:1.36.1"),
                    });
                }
                "mpi" => {
                    let roles = Roles::parse(&mut given, 22);
                    if spec.task(&roles.master).is_none() {
                        return Err(Diagnostic::in_field(
                            "spec.plugins.mpi",
                            format!("there is no master task named {}", roles.master),
                        ));
                    }
                    plugins.mpi = Some(roles);
                }
                "tensorflow" => {
                    let roles = ["ps", "worker", "chief", "evaluator"].map(|role| (role, given.text(role, role)));
                    plugins.tensorflow = Some(TensorFlow { roles, port: given.number("port", 2222) });
                }
                "ray" => plugins.ray = Some(Ray::parse(&mut given, spec)?),
                "hcclrank" => {
                    plugins.hccl_rank = Some(HcclRank {
                        master: given.text("master", "master"),
                        worker: given.text("worker", "worker"),
                    });
                }
                _ => {
                    let message =
                        "there is no such plugin; they are env, svc, ssh, pytorch, mpi, tensorflow, ray and hcclrank";
                    return Err(Diagnostic::in_field(format!("spec.plugins.{name}"), message));
                }
            }
            plugins.ignored.extend(given.unused());
        }
        Ok(plugins)
    }
}

impl Roles {
    fn parse(given: &mut Arguments, port: u16) -> Self {
        Self {
            master: given.text("master", "master"),
            worker: given.text("worker", "worker"),
            port: given.number("port", port),
        }
    }
}

impl Job {
    /// Host names, volumes, ports and init containers.
    pub(super) fn wire_plugins(&self, slot: Slot, spec: &mut Value) {
        let plugins = &self.plugins;
        if let Some((pytorch, master)) = self.pytorch() {
            containers(spec, MAIN).for_each(|container| open_port(container, "pytorchjob-port", pytorch.roles.port));
            if pytorch.wait && self.task_at(slot).name == pytorch.roles.worker {
                append(spec, "initContainers", wait_for(&master, pytorch));
            }
        }
        if let Some(mpi) = &plugins.mpi {
            containers(spec, MAIN).for_each(|container| open_port(container, "mpijob-port", mpi.port));
        }
        if let Some(ray) = &plugins.ray {
            ray.wire(self, slot, spec);
        }
        if plugins.svc.is_some() {
            set_if_unset(spec, "hostname", &self.pod_name(slot));
            set_if_unset(spec, "subdomain", &self.meta.name);
            let name = self.hosts_map_name();
            append(spec, "volumes", json!({"name": name, "configMap": {"name": name}}));
            add_to(spec, ALL, "volumeMounts", &json!({"name": name, "mountPath": "/etc/volcano"}));
        }
        if let Some(ssh) = &plugins.ssh {
            let name = self.secret_name();
            let items = ["id_rsa", "id_rsa.pub", "authorized_keys", "config"]
                .map(|key| json!({"key": key, "path": format!(".ssh/{key}")}));
            // The files are root's, so any other user needs to be let in.
            let mode = if ssh.folder == ROOT_SSH_FOLDER { 0o600 } else { 0o644 };
            append(
                spec,
                "volumes",
                json!({"name": name, "secret": {"secretName": name, "items": items, "defaultMode": mode}}),
            );
            add_to(spec, ALL, "volumeMounts", &json!({"name": name, "mountPath": ssh.folder, "subPath": ".ssh"}));
        }
    }

    pub(super) fn set_environment(&self, slot: Slot, spec: &mut Value) {
        let (plugins, task) = (&self.plugins, &self.task_at(slot).name);
        let mut set =
            |lists, name: &str, value: String| add_to(spec, lists, "env", &json!({"name": name, "value": value}));
        if plugins.env {
            set(ALL, "VK_TASK_INDEX", slot.index.to_string());
            set(ALL, "VC_TASK_INDEX", slot.index.to_string());
        }
        if let Some((PyTorch { roles, .. }, master)) = self.pytorch() {
            let ranked = self.spec.tasks.iter().filter(|it| it.name == roles.master || it.name == roles.worker);
            set(MAIN, "MASTER_ADDR", master);
            set(MAIN, "MASTER_PORT", roles.port.to_string());
            set(MAIN, "WORLD_SIZE", ranked.map(|it| u64::from(it.replicas)).sum::<u64>().to_string());
            if *task == roles.worker {
                set(MAIN, "RANK", (u64::from(slot.index) + 1).to_string());
            } else if *task == roles.master {
                set(MAIN, "RANK", "0".into());
            }
        }
        if let Some(mpi) = plugins.mpi.as_ref().filter(|mpi| mpi.master == *task) {
            set(
                ALL,
                "MPI_HOST",
                self.spec.task(&mpi.worker).map(|workers| self.hosts(workers)).unwrap_or_default().join(","),
            );
        }
        if let Some(tensorflow) = plugins.tensorflow.as_ref().filter(|_| self.replicas() > 1) {
            set(MAIN, "TF_CONFIG", self.tf_config(tensorflow, slot).to_string());
        }
        if plugins.svc.as_ref().is_some_and(|svc| svc.hosts_in_env) {
            for key in self.spec.tasks.iter().flat_map(variables_of) {
                let source = json!({"configMapKeyRef": {"name": self.hosts_map_name(), "key": key}});
                add_to(spec, ALL, "env", &json!({"name": key, "valueFrom": source}));
            }
        }
    }

    /// For Ascend's collective library. A `RANK` in the environment comes first, so that must be set already.
    pub(super) fn set_hccl_rank(&self, slot: Slot, pod: &mut Value) {
        let Some(HcclRank { master, worker }) = &self.plugins.hccl_rank else { return };
        let masters = self.spec.task(master).map_or(0, |task| u64::from(task.replicas));
        let by_position = match &self.task_at(slot).name {
            task if task == master => Some(u64::from(slot.index)),
            task if task == worker => Some(masters + u64::from(slot.index)),
            _ => None,
        };
        let environments =
            pod["spec"]["containers"].as_array().into_iter().flatten().filter_map(|it| it["env"].as_array());
        let ranks = environments.flatten().filter(|variable| variable["name"] == "RANK");
        let given = ranks.filter_map(|variable| variable["value"].as_str()).next().map(str::to_owned);
        if let Some(rank) = given.or(by_position.map(|rank| rank.to_string())) {
            set_if_unset(&mut pod["metadata"]["annotations"], "hccl/rankIndex", &rank);
        }
    }

    /// The plugin and its master's address. It does nothing without a master task.
    fn pytorch(&self) -> Option<(&PyTorch, String)> {
        let pytorch = self.plugins.pytorch.as_ref()?;
        Some((pytorch, self.host(self.spec.task(&pytorch.roles.master)?, 0)))
    }

    fn tf_config(&self, tensorflow: &TensorFlow, slot: Slot) -> Value {
        let addresses = |task| self.hosts(task).iter().map(|host| format!("{host}:{}", tensorflow.port)).collect();
        let played = tensorflow
            .roles
            .iter()
            .filter_map(|(role, task)| Some((role.to_string(), addresses(self.spec.task(task)?))));
        let own = &self.task_at(slot).name;
        let role = tensorflow.roles.iter().find(|(_, task)| task == own).map_or(own.as_str(), |(role, _)| role);
        json!({"cluster": played.collect::<Map<String, Value>>(), "task": {"type": role, "index": slot.index}})
    }

    fn host(&self, task: &Task, index: u32) -> String {
        let given = |field: &str| task.pod_spec()[field].as_str().filter(|text| !text.is_empty());
        let job = &self.meta.name;
        let hostname = given("hostname").map_or_else(|| format!("{job}-{}-{index}", task.name), str::to_owned);
        format!("{hostname}.{}", given("subdomain").unwrap_or(job))
    }

    /// Pods whose template fixes their host name share one entry.
    fn hosts(&self, task: &Task) -> Vec<String> {
        let mut hosts: Vec<String> = (0..task.replicas).map(|index| self.host(task, index)).collect();
        hosts.dedup();
        hosts
    }

    fn hosts_map_name(&self) -> String {
        format!("{}-svc", self.meta.name)
    }

    fn secret_name(&self) -> String {
        format!("{}-ssh", self.meta.name)
    }
}

/// The names under which a task's hosts and their number are published.
fn variables_of(task: &Task) -> [String; 2] {
    ["HOSTS", "NUM"].map(|what| format!("VC_{}_{what}", task.name.replace('-', "_").to_uppercase()))
}

fn open_port(container: &mut Value, name: &str, port: u16) {
    if !container["ports"].as_array().into_iter().flatten().any(|open| open["containerPort"] == port) {
        append(container, "ports", json!({"name": name, "containerPort": port}));
    }
}

fn wait_for(master: &str, pytorch: &PyTorch) -> Value {
    // `$$` is how Kubernetes spells a dollar sign before a bracket.
    let script = r#"end=$$(($$(date +%s) + $3))
until nc -z -w 2 "$1" "$2"; do
  if [ "$$(date +%s)" -ge "$end" ]; then echo "$1:$2 did not answer within $3 seconds" >&2; exit 1; fi
  sleep 2
done"#;
    let (port, seconds) = (pytorch.roles.port.to_string(), pytorch.wait_seconds.to_string());
    json!({"name": "wait-for-master", "image": pytorch.wait_image, "command": ["sh", "-c", script, "sh", master, port, seconds]})
}
