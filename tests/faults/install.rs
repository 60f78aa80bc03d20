//! Applies an overlay of `deploy/`, and stands in for the kubelet that would run its pods.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use berth_testkit::{ApiServer, Cluster, Process, Relay, free_port, program, wait_for, wait_until, yaml};
use serde_json::{Value, json};

use crate::proxy::{Detour, Proxy};

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn folder(overlay: &str) -> String {
    format!("{}/deploy/{overlay}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Installation<'a> {
    cluster: &'a Cluster,
    pub objects: Vec<Value>,
    token: String,
    /// Every request of its instances passes here, and goes on as the Deployment's service account.
    pub proxy: Proxy,
    _gateway: Process,
}

impl<'a> Installation<'a> {
    pub fn apply(cluster: &'a Cluster, overlay: &str, seed: u64) -> Self {
        cluster.kubectl(&["apply", "--warnings-as-errors", "-k", &folder(overlay)], "");
        let objects = yaml(&cluster.kubectl(&["kustomize", &folder(overlay)], ""));
        let deployment = deployment(&objects);
        let namespace = text(&deployment["metadata"]["namespace"]);
        let account = text(&deployment["spec"]["template"]["spec"]["serviceAccountName"]);
        wait_for_rights(cluster, &objects, &format!("system:serviceaccount:{namespace}:{account}"));

        let token = cluster.service_account_token(namespace, account);
        let (gateway, port) = gateway(cluster, cluster.port(), &token);
        Self { cluster, objects, token, proxy: Proxy::new(port, seed), _gateway: gateway }
    }

    pub fn second_server(&self) -> SecondServer {
        let etcd = Relay::to(self.cluster.etcd_port());
        let server = self.cluster.another_api_server(etcd.port, &[]);
        let (gateway, gateway_port) = gateway(self.cluster, server.port, &self.token);
        SecondServer { etcd, server, gateway_port, proxy: self.proxy.clone(), _gateway: gateway }
    }

    pub fn deployment(&self) -> &Value {
        deployment(&self.objects)
    }

    pub fn kubeconfig_for(&self, name: &str) -> PathBuf {
        let server = format!("http://127.0.0.1:{}", self.proxy.listen_for(name));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": server}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
        });
        let kubeconfig = self.cluster.dir().join(format!("{name}.kubeconfig"));
        fs::write(&kubeconfig, config.to_string()).unwrap();
        kubeconfig
    }

    /// Runs the Deployment's own arguments, but listening on loopback, and then these.
    pub fn start(&self, name: &str, flags: &[&str]) -> Instance {
        let container = &self.deployment()["spec"]["template"]["spec"]["containers"][0];
        let deployed_address = format!("[::]:{}", container["ports"][0]["containerPort"]);
        let port = free_port();
        let arguments = container["args"].as_array().unwrap().iter();
        let mut command = berth_testkit::binary();
        command.args(arguments.map(|argument| text(argument).replace(&deployed_address, &format!("127.0.0.1:{port}"))));
        command.args(flags).env("KUBECONFIG", self.kubeconfig_for(name)).env("HOSTNAME", name);
        let mut process = self.cluster.spawn(name, &mut command);
        wait_until("Berth to listen", || {
            assert_eq!(process.exit_status(), None);
            process.log().contains("metrics on http://")
        });
        Instance { name: name.to_owned(), process, port }
    }
}

/// kubectl takes care of TLS and the token, so the proxy reads and writes plain HTTP. Returns its port too.
fn gateway(cluster: &Cluster, server_port: u16, token: &str) -> (Process, u16) {
    let kubeconfig = cluster.kubeconfig_with(server_port, json!({"token": token}));
    let mut command = Command::new(program("kubectl").unwrap());
    let gateway = cluster.spawn("gateway-server", command.args(["proxy", "--port=0"]).env("KUBECONFIG", kubeconfig));
    let port = wait_for("kubectl proxy to listen", || {
        gateway.log().split_once("serve on 127.0.0.1:")?.1.split_once('\n')?.0.parse().ok()
    });
    (gateway, port)
}

/// An API server whose cache falls behind while its link to etcd is paused.
pub struct SecondServer {
    pub etcd: Relay,
    server: ApiServer,
    gateway_port: u16,
    proxy: Proxy,
    _gateway: Process,
}

impl SecondServer {
    pub fn serve_watches_of(&self, instance: &str) {
        let detour = Detour { instance: instance.to_owned(), upstream: self.gateway_port, has_a_watch_of_pods: false };
        self.proxy.controls().detour = Some(detour);
    }

    pub fn wait_for_a_watch_of_pods(&self) {
        wait_until("the second server to serve a watch of pods", || {
            self.proxy.controls().detour.as_ref().is_some_and(|detour| detour.has_a_watch_of_pods)
        });
    }

    pub fn wait_to_have_cached(&self, path: &str) {
        wait_until(path, || self.server.api.find(&format!("{path}?resourceVersion=0")).is_some());
    }
}

impl Drop for SecondServer {
    fn drop(&mut self) {
        self.proxy.controls().detour = None;
    }
}

fn deployment(objects: &[Value]) -> &Value {
    objects.iter().find(|object| object["kind"] == "Deployment").unwrap()
}

/// The authorizer hears of a new role a moment after it is stored.
fn wait_for_rights(cluster: &Cluster, objects: &[Value], user: &str) {
    for rule in objects.iter().filter_map(|role| role["rules"].get(0)) {
        let (resource, part) = text(&rule["resources"][0]).split_once('/').unwrap_or((text(&rule["resources"][0]), ""));
        let asked = json!({
            "namespace": "kube-system", "group": rule["apiGroups"][0], "resource": resource, "subresource": part,
            "name": rule["resourceNames"][0], "verb": rule["verbs"][0],
        });
        let review = json!({"spec": {"user": user, "resourceAttributes": asked}});
        wait_until(&format!("{user} to have the right {asked}"), || {
            let reply = cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", Some(&review));
            reply.unwrap()["status"]["allowed"] == true
        });
    }
}

pub struct Instance {
    pub name: String,
    pub process: Process,
    port: u16,
}

impl Instance {
    pub fn get(&self, path: &str) -> (u16, String) {
        berth_testkit::http_get(&format!("http://127.0.0.1:{}{path}", self.port))
    }

    pub fn role(&self) -> String {
        self.get("/readyz").1.trim().to_owned()
    }

    /// Stops it as the kubelet would.
    pub fn terminate(&mut self) {
        self.process.signal("TERM");
        assert!(wait_for("Berth to exit", || self.process.exit_status()).success());
    }
}
