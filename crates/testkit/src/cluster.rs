use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, Kubelet, Process, free_port, program, skip, wait_until};

const PROGRAMS: [&str; 5] = ["etcd", "kube-apiserver", "kubectl", "kube-scheduler", "kube-controller-manager"];

/// A control plane with no nodes. It has every call of [`Api`], made as the administrator.
pub struct Cluster {
    api: Api,
    server: Mutex<Option<Process>>,
    _etcd: Process,
    etcd_port: u16,
    port: u16,
    token: String,
    server_flags: Vec<String>,
    files: AtomicUsize,
    dir: TempDir,
}

pub struct ApiServer {
    pub api: Api,
    pub port: u16,
    _process: Process,
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

fn command(name: &str) -> Command {
    Command::new(program(name).unwrap_or_else(|| panic!("{name} is not installed")))
}

impl Cluster {
    /// `None`, having said that the test is skipped, where the programs are missing.
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    /// The same, with more flags for the API server.
    pub fn start_with(server_flags: &[&str]) -> Option<Self> {
        if let Some(missing) = PROGRAMS.into_iter().find(|name| program(name).is_none()) {
            skip(&format!("{missing} is neither in K8S_BIN nor on the PATH"));
            return None;
        }
        let dir = tempfile::Builder::new().prefix("berth-cluster-").tempdir().expect("a temporary folder");
        let (port, etcd_port, peer) = (free_port(), free_port(), format!("http://127.0.0.1:{}", free_port()));
        let token: String = std::iter::repeat_with(fastrand::alphanumeric).take(32).collect();
        let tokens = format!("{token},admin,admin,system:masters\n{token}-audited,audited,audited,system:masters\n");
        let audit = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [{"level": "Request", "users": ["audited"], "verbs": ["create", "update", "patch", "delete"]}],
        });
        fs::write(dir.path().join("tokens.csv"), tokens).expect("a writable folder");
        fs::write(dir.path().join("audit.json"), audit.to_string()).expect("a writable folder");
        let mut etcd = command("etcd");
        // As kubeadm does, so that an API server's caches learn of later versions even if their own kind is quiet.
        etcd.env("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s");
        let etcd = Process::start(
            etcd.current_dir(&dir).args([
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                &format!("--listen-client-urls=http://127.0.0.1:{etcd_port}"),
                &format!("--advertise-client-urls=http://127.0.0.1:{etcd_port}"),
                &format!("--listen-peer-urls={peer}"),
                &format!("--initial-advertise-peer-urls={peer}"),
                &format!("--initial-cluster=default={peer}"),
            ]),
            dir.path().join("etcd-server.log"),
        );
        let (api, server, files) = (Api::new(port, &token), Mutex::default(), AtomicUsize::default());
        let server_flags = server_flags.iter().map(ToString::to_string).collect();
        let cluster = Self { api, server, _etcd: etcd, etcd_port, port, token, server_flags, files, dir };
        cluster.start_api_server();
        let admin = cluster.kubeconfig_with(port, json!({"token": cluster.token}));
        fs::rename(admin, cluster.kubeconfig()).expect("a writable folder");
        Some(cluster)
    }

    /// Kills the API server. etcd keeps its data.
    pub fn stop_api_server(&self) {
        *self.server.lock().expect("no panic so far") = None;
    }

    pub fn signal_api_server(&self, name: &str) {
        self.server.lock().expect("no panic so far").iter().for_each(|server| server.signal(name));
    }

    /// Starts it again on the same port, and waits until it is ready.
    pub fn start_api_server(&self) {
        let audit = ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"];
        let server = self.run_api_server(self.port, self.etcd_port, &audit);
        *self.server.lock().expect("no panic so far") = Some(server._process);
    }

    /// One more on the same data, with the same certificate and tokens. It reaches etcd at this port, which is
    /// [`Self::etcd_port`] or a relay's.
    pub fn another_api_server(&self, etcd_port: u16, flags: &[&str]) -> ApiServer {
        self.run_api_server(free_port(), etcd_port, flags)
    }

    fn run_api_server(&self, port: u16, etcd_port: u16, flags: &[&str]) -> ApiServer {
        let mut server = Process::start(
            command("kube-apiserver").current_dir(&self.dir).args(flags).args(&self.server_flags).args([
                &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
                &format!("--secure-port={port}"),
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--cert-dir=certs",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                // The server makes this key for TLS before it reads these flags, which saves us making another.
                "--service-account-key-file=certs/apiserver.key",
                "--service-account-signing-key-file=certs/apiserver.key",
                "--service-account-issuer=https://localhost",
                "--service-cluster-ip-range=10.0.0.0/16",
                "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
                // OpenShift has it on.
                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                "--allow-privileged=true",
            ]),
            self.new_file("api-server", "log"),
        );
        let api = Api::new(port, &self.token);
        wait_until("the API server to be ready", || {
            assert!(server.exit_status().is_none(), "the API server exited");
            ["/readyz", "/api/v1/namespaces/default"].iter().all(|path| api.call("GET", path, None).is_ok())
        });
        ApiServer { api, port, _process: server }
    }

    pub fn restart_api_server(&self) {
        self.stop_api_server();
        self.start_api_server();
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn etcd_port(&self) -> u16 {
        self.etcd_port
    }

    /// The administrator's.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// A folder that goes with the cluster. `certs/apiserver.crt` and `.key` in it are the server's.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    fn new_file(&self, stem: &str, extension: &str) -> PathBuf {
        self.dir().join(format!("{stem}-{}.{extension}", self.files.fetch_add(1, Ordering::Relaxed)))
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("kubeconfig")
    }

    /// For a server on this loopback port, the API server's or a proxy's, with this `user` entry.
    pub fn kubeconfig_with(&self, port: u16, user: Value) -> PathBuf {
        let authority = self.dir().join("certs/apiserver.crt");
        let server = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": authority});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        });
        let path = self.new_file("kubeconfig", "json");
        fs::write(&path, config.to_string()).expect("a writable folder");
        path
    }

    /// For an administrator whose writes [`Self::audited_writes`] lists.
    pub fn audited_kubeconfig(&self) -> PathBuf {
        self.kubeconfig_with(self.port, json!({"token": format!("{}-audited", self.token)}))
    }

    /// Audit events, refused requests too, in the order answered: `verb`, `objectRef`, `requestObject` and so on.
    pub fn audited_writes(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.dir().join("audit.log")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// A token for a ServiceAccount that exists, to give to [`Self::kubeconfig_with`].
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let reply = self.call("POST", &path, Some(&json!({"spec": {"expirationSeconds": 86_400}}))).expect("a token");
        reply["status"]["token"].as_str().expect("a token").to_owned()
    }

    /// For a ServiceAccount that exists.
    pub fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> PathBuf {
        self.kubeconfig_with(self.port, json!({"token": self.service_account_token(namespace, name)}))
    }

    /// Starts a program, with `KUBECONFIG` set to the administrator's unless the command sets it.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Process {
        if command.get_envs().all(|(key, _)| key != "KUBECONFIG") {
            command.env("KUBECONFIG", self.kubeconfig());
        }
        Process::start(command, self.new_file(name, "log"))
    }

    /// Runs kubectl with this standard input. A `--kubeconfig` among the arguments replaces the administrator's.
    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Output {
        let mut kubectl = command("kubectl");
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("cache")).args(arguments);
        let piped = kubectl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("kubectl to start");
        // If kubectl stops reading, its exit status says why.
        let _ = child.stdin.take().expect("a pipe").write_all(input.as_bytes());
        child.wait_with_output().expect("kubectl to end")
    }

    /// The same, for a command that must succeed. Returns what it printed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        let output = self.try_kubectl(arguments, input);
        assert!(output.status.success(), "kubectl {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Serves another project's kind, with any fields, and with its status as a subresource.
    #[track_caller]
    pub fn define(&self, api_version: &str, kind: &str) {
        let (group, version) = api_version.split_once('/').expect("a group and a version");
        let collection = crate::collection(&json!({"apiVersion": api_version, "kind": kind}));
        let (_, plural) = collection.rsplit_once('/').expect("a path");
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{plural}.{group}"),
                "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
            },
            "spec": {
                "group": group, "names": {"kind": kind, "plural": plural},
                "scope": if collection.contains("/namespaces/") { "Namespaced" } else { "Cluster" },
                "versions": [{
                    "name": version, "served": true, "storage": true, "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                }],
            },
        });
        self.install_crds(&definition.to_string());
    }

    /// Creates the CustomResourceDefinitions of a YAML text, and waits until they are served.
    #[track_caller]
    pub fn install_crds(&self, text: &str) {
        for crd in crate::yaml(text) {
            let path = crate::collection(&crd);
            let spec = self.call("POST", &path, Some(&crd)).expect("a valid definition")["spec"].take();
            let parts = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]];
            let path = format!("/apis/{}", parts.map(|part| part.as_str().unwrap_or_default()).join("/"));
            wait_until(&path, || self.call("GET", &path, None).is_ok());
        }
    }

    pub fn kubelet(&self) -> Kubelet {
        Kubelet::start(self.api.clone())
    }

    /// kube-scheduler with no rate limit, for the pods of this scheduler name. It scores `percentage` of the nodes,
    /// or with 0 its usual sample.
    pub fn kube_scheduler(&self, scheduler_name: &str, percentage: u8) -> Process {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig(), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": false},
            "percentageOfNodesToScore": percentage,
            "profiles": [{"schedulerName": scheduler_name}],
        });
        let path = self.new_file("kube-scheduler", "json");
        fs::write(&path, config.to_string()).expect("a writable folder");
        self.spawn("kube-scheduler", command("kube-scheduler").arg("--secure-port=0").arg("--config").arg(path))
    }

    /// kube-controller-manager with only these controllers: `garbage-collector-controller`, say.
    pub fn controller_manager(&self, controllers: &[&str]) -> Process {
        let mut manager = command("kube-controller-manager");
        manager.args(["--secure-port=0", "--leader-elect=false", &format!("--controllers={}", controllers.join(","))]);
        manager.args(["--kube-api-qps=500", "--kube-api-burst=500"]);
        manager.arg("--flex-volume-plugin-dir").arg(self.dir().join("plugins"));
        self.spawn("kube-controller-manager", manager.arg("--kubeconfig").arg(self.kubeconfig()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{merged, node, pod};

    #[test]
    fn pods_run_and_outlive_a_restart_of_the_api_server() {
        let Some(cluster) = Cluster::start() else { return };
        let _kubelet = cluster.kubelet();
        cluster.create_all(&[node("n1", "4"), merged(pod("a", "1"), json!({"spec": {"nodeName": "n1"}}))]);
        cluster.restart_api_server();
        wait_until("a to run", || cluster.pod("a").is_some_and(|pod| pod["status"]["phase"] == "Running"));

        let audited = cluster.audited_kubeconfig();
        cluster.kubectl(&["--kubeconfig", audited.to_str().unwrap(), "delete", "pod", "a"], "");
        assert_eq!(cluster.pod("a"), None);
        assert_eq!(cluster.audited_writes().iter().map(|write| &write["verb"]).collect::<Vec<_>>(), ["delete"]);
    }
}
