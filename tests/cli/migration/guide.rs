//! Runs the commands of `docs/migration.md` as they are written, while gangs run.
//!
//! Kubernetes' own controllers make the pods. The test stands in for the kubelet, and so starts and stops Berth itself.

use std::path::Path;
use std::process::Command;

use berth_testkit::{Cluster, Process, binary, crds, path_of, program, wait_for, wait_until};
use serde_json::{Value, json};

use super::peers;
use crate::berth::items;
use crate::objects::{With, config_map, job, node, pod, pod_group, queue, volcano_text};

const GUIDE: &str = include_str!("../../../docs/migration.md");
const PODS: &str = "/api/v1/namespaces/default/pods";
const CONTROLLERS: [&str; 4] =
    ["deployment-controller", "replicaset-controller", "garbage-collector-controller", "namespace-controller"];

struct Rehearsal<'a> {
    cluster: &'a Cluster,
    peer: &'static str,
    /// As the guide's headings spell it.
    title: &'static str,
}

impl Rehearsal<'_> {
    /// Runs the shell blocks between this heading and the next, and returns what they print.
    #[track_caller]
    fn follow(&self, heading: &str) -> String {
        let (_, rest) = GUIDE.split_once(&format!("# {heading}\n")).expect(heading);
        let section = rest.split("\n##").next().unwrap();
        let script: String = section.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
        assert!(!script.is_empty(), "{heading} has no commands");

        let (berth, kubectl) = (binary(), program("kubectl").unwrap());
        let folders = [Path::new(berth.get_program()), &kubectl].map(|path| path.parent().unwrap().display());
        let output = Command::new("bash")
            .args(["-e", "-o", "pipefail", "-c", &script])
            .current_dir(self.cluster.dir())
            .env("PATH", format!("{}:{}:{}", folders[0], folders[1], std::env::var("PATH").unwrap()))
            .env("KUBECONFIG", self.cluster.kubeconfig())
            .env("KUBECACHEDIR", self.cluster.dir().join("cache"))
            .env("PEER", self.peer)
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{script}\n{printed}");
        printed
    }

    /// Steps 1 to 4. Returns the Berth that the installed Deployment would run.
    fn switch_over(&self) -> Process {
        std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy"), self.cluster.dir().join("deploy"))
            .unwrap();
        wait_until("the peer's scheduler to have a pod", || self.peers_scheduler_has_a_pod());
        if self.peer == "yunikorn" {
            self.follow("YuniKorn's admission controller");
        }
        assert!(self.follow("Audit").contains("No blocker found"));
        assert!(self.follow("2. Plan").contains(&format!("Configuration: {}'s, from ConfigMap", self.title)));
        self.follow("3. Shadow");
        self.follow(&format!("From {}", self.title));
        assert!(!self.peers_scheduler_has_a_pod());

        let deployment = self.cluster.get("/apis/apps/v1/namespaces/berth-system/deployments/berth");
        let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]).iter();
        let arguments =
            arguments.filter_map(Value::as_str).filter(|argument| !argument.starts_with("--metrics-address"));
        let mut command = binary();
        command.args(arguments).args(["--metrics-address=127.0.0.1:0", "--dashboard-address=127.0.0.1:0"]);
        command.env("KUBECONFIG", self.cluster.service_account_kubeconfig("berth-system", "berth"));
        let berth = self.cluster.spawn("berth", &mut command);
        wait_until("Berth to lead", || berth.log().contains("leading"));
        berth
    }

    /// Step 5, which must disturb no pod that runs.
    fn go_back(&self, mut berth: Process) {
        wait_until("a bind to be on record", || self.follow("Confirm").contains("Scheduled"));
        let before = self.bound("");
        self.follow("5. Go back");
        berth.signal("TERM");
        assert!(wait_for("Berth to exit", || berth.exit_status()).success());
        self.follow(&format!("To {}", self.title));
        self.follow("Remove Berth");
        wait_until("the peer's scheduler to have a pod again", || self.peers_scheduler_has_a_pod());
        assert_eq!(self.bound(""), before);
    }

    fn peers_scheduler_has_a_pod(&self) -> bool {
        let prefix = format!("{}-scheduler-", self.peer);
        self.cluster.list("/api/v1/pods").iter().any(|pod| name(pod).starts_with(&prefix))
    }

    fn pods(&self, prefix: &str) -> Vec<Value> {
        let is_wanted = |pod: &Value| name(pod).starts_with(prefix) && pod["metadata"]["deletionTimestamp"].is_null();
        self.cluster.list(PODS).into_iter().filter(is_wanted).collect()
    }

    /// The UIDs of such pods that are on a node.
    fn bound(&self, prefix: &str) -> Vec<Value> {
        let pods = self.pods(prefix).into_iter().filter(|pod| pod["spec"]["nodeName"].is_string());
        pods.map(|pod| pod["metadata"]["uid"].clone()).collect()
    }

    /// A Deployment of two pods, which the peer has bound.
    fn run_service(&self, labels: Value, annotations: Value) -> Value {
        let spec = pod("", "1").for_scheduler(self.peer)["spec"].take();
        let service = peers::deployment("default", "serve", labels, spec).with(json!({
            "metadata": {"annotations": annotations},
            "spec": {"replicas": 2, "strategy": {"type": "Recreate"}, "template": {"metadata": {"annotations": annotations}}},
        }));
        self.cluster.create(&service);
        wait_until("the Deployment's pods", || self.pods("serve-").len() == 2);
        for pod in self.pods("serve-") {
            let binding = json!({"metadata": {"name": name(&pod)}, "target": {"name": "n1"}});
            self.cluster.call("POST", &format!("{PODS}/{}/binding", name(&pod)), Some(&binding)).unwrap();
        }
        service
    }

    #[track_caller]
    fn lose_a_pod(&self, prefix: &str) {
        let lost = self.pods(prefix).remove(0);
        self.cluster.delete(&format!("{PODS}/{}", name(&lost)));
        wait_until(&format!("{} to be replaced", name(&lost)), || {
            let bound = self.bound(prefix);
            bound.len() == 2 && !bound.contains(&lost["metadata"]["uid"])
        });
    }

    fn roll_out(&self, service: &Value) {
        let old = self.bound("serve-");
        self.cluster
            .patch(&path_of(service), json!({"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}));
        wait_until("the rollout", || {
            let new = self.bound("serve-");
            new.len() == 2 && new.iter().all(|uid| !old.contains(uid))
        });
    }

    /// The queue has room for the four pods that run and for one more. Nothing that is left over may take that room,
    /// and nothing that runs may go uncounted.
    fn assert_one_more_fits(&self, in_queue: impl Fn(Value) -> Value) {
        let late = |name, cpu| in_queue(pod(name, cpu).for_scheduler(self.peer));
        self.cluster.create(&late("large", "2"));
        wait_until("the limit to hold", || {
            self.cluster.pod("large").unwrap()["status"]["conditions"][0]["reason"] == "QueueLimit"
        });
        self.cluster.delete(&format!("{PODS}/large"));
        self.cluster.create(&late("small", "1"));
        wait_until("the last room to be used", || self.cluster.node_of("small").is_some());
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// A PodGroup of two running pods, named as Volcano's controllers name those of this owner.
fn running_group(prefix: &str, owner: Value) -> Value {
    let name = format!("{prefix}-{}", owner["uid"].as_str().unwrap());
    pod_group(&name, json!({"minMember": 2, "queue": "team", "minResources": {"cpu": "2"}}))
        .with(json!({"metadata": {"ownerReferences": [owner]}}))
}

fn create_running_group(cluster: &Cluster, group: &Value) {
    cluster.create(group);
    cluster.patch(&path_of(group), json!({"status": {"phase": "Running", "running": 2}}));
}

/// A Volcano Job as its controller and scheduler leave it.
fn run_volcano_job(cluster: &Cluster) {
    let spec = json!({"schedulerName": "volcano", "queue": "team", "minAvailable": 2});
    let status = json!({"state": {"phase": "Running"}, "minAvailable": 2, "running": 2});
    let stored = cluster.create(&job("train", 2, "1").with(json!({"spec": spec, "status": status})));
    let owner = json!({
        "apiVersion": stored["apiVersion"], "kind": "Job", "name": "train", "uid": stored["metadata"]["uid"], "controller": true,
    });
    let group = running_group("train", owner.clone());
    create_running_group(cluster, &group);
    for index in ["0", "1"] {
        let marks = json!({
            "volcano.sh/job-name": "train", "volcano.sh/queue-name": "team",
            "volcano.sh/task-spec": "worker", "volcano.sh/task-index": index,
        });
        let metadata = json!({"ownerReferences": [owner], "labels": marks, "annotations": marks});
        let worker = pod(&format!("train-worker-{index}"), "1").with(json!({"metadata": metadata}));
        let worker = worker.labelled("volcano.sh/job-namespace", "default").annotated("volcano.sh/job-version", "0");
        cluster.create(&worker.in_group(name(&group)).with_spec(json!({"schedulerName": "volcano", "nodeName": "n1"})));
    }
}

#[test]
fn from_volcano_and_back() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let (_kubelet, _controllers) = (cluster.kubelet(), cluster.controller_manager(&CONTROLLERS));
    let rehearsal = Rehearsal { cluster: &cluster, peer: "volcano", title: "Volcano" };
    cluster.create_all(&peers::volcano("volcano", &volcano_text("", &["proportion"]), &[], &[]));
    // Someone has tried YuniKorn here, and uninstalled it.
    cluster.create_all(&peers::yunikorn("yunikorn", json!({}))[..2]);
    let team = queue("team", json!({"capability": {"cpu": "5"}})).with(json!({"status": {"state": "Open"}}));
    cluster.create_all(&[node("n1", "16"), team]);
    run_volcano_job(&cluster);
    let gang = json!({"scheduling.volcano.sh/group-min-member": "2", "scheduling.volcano.sh/queue-name": "team"});
    let service = rehearsal.run_service(json!({"app": "serve"}), gang);
    let pods = rehearsal.pods("serve-");
    let group = running_group("podgroup", pods[0]["metadata"]["ownerReferences"][0].clone());
    create_running_group(&cluster, &group);
    for pod in &pods {
        cluster.patch(&format!("{PODS}/{}", name(pod)), json!({}).in_group(name(&group)));
    }

    let running = rehearsal.bound("");
    let berth = rehearsal.switch_over();
    assert_eq!(rehearsal.bound(""), running);
    let training = rehearsal.bound("train-");
    rehearsal.lose_a_pod("serve-");
    rehearsal.roll_out(&service);
    assert_eq!(rehearsal.bound("train-"), training);
    rehearsal.lose_a_pod("train-");
    assert_eq!(rehearsal.bound("train-")[1], training[1]);
    rehearsal.assert_one_more_fits(|pod| pod.in_queue("team"));
    rehearsal.go_back(berth);
}

#[test]
fn from_yunikorn_and_back() {
    let Some(cluster) = Cluster::start() else { return };
    let (_kubelet, _controllers) = (cluster.kubelet(), cluster.controller_manager(&CONTROLLERS));
    let rehearsal = Rehearsal { cluster: &cluster, peer: "yunikorn", title: "YuniKorn" };
    let queues = "partitions: [{name: default, placementrules: [{name: provided}], \
                  queues: [{name: root, submitacl: '*', queues: [{name: team, resources: {max: {vcore: 5}}}]}]}]";
    cluster.create_all(&peers::yunikorn("yunikorn", json!({"queues.yaml": queues})));
    cluster.create(&node("n1", "16"));
    // A gang whose placeholders YuniKorn has long since replaced.
    let task_groups = json!([{"name": "all", "minMember": 2, "minResource": {"cpu": "1"}}]).to_string();
    let member = |name| {
        let member = pod(name, "1").labelled("applicationId", "spark").labelled("queue", "root.team");
        member.annotated("yunikorn.apache.org/task-group-name", "all").for_scheduler("yunikorn")
    };
    let driver = member("spark-driver").annotated("yunikorn.apache.org/task-groups", &task_groups);
    cluster.create_all(&[driver.on("n1"), member("spark-exec-1").on("n1")]);
    let service = rehearsal.run_service(json!({"applicationId": "serve", "queue": "root.team"}), json!({}));

    let running = rehearsal.bound("");
    let berth = rehearsal.switch_over();
    assert_eq!(rehearsal.bound(""), running);
    let spark = rehearsal.bound("spark-");
    rehearsal.lose_a_pod("serve-");
    rehearsal.roll_out(&service);
    assert_eq!(rehearsal.bound("spark-"), spark);
    cluster.delete(&format!("{PODS}/spark-exec-1"));
    cluster.create(&member("spark-exec-2"));
    wait_until("the driver's new executor to be bound", || cluster.node_of("spark-exec-2").is_some());
    assert_eq!(rehearsal.pods("").len(), 4, "a gang that has started gets no placeholders");
    rehearsal.assert_one_more_fits(|pod| pod.labelled("applicationId", "late").labelled("queue", "root.team"));
    rehearsal.go_back(berth);
}

#[test]
fn the_step_for_yunikorns_admission_controller_keeps_the_queues_and_leaves_no_finding() {
    let Some(cluster) = Cluster::start() else { return };
    let rehearsal = Rehearsal { cluster: &cluster, peer: "yunikorn", title: "YuniKorn" };
    cluster.create_all(&peers::yunikorn("yunikorn", json!({})));
    let queues = "partitions: [{name: default, queues: [{name: root, submitacl: '*'}]}]";
    let configs = config_map("yunikorn", "yunikorn-configs", json!({"queues.yaml": queues}));
    cluster.kubectl(&["apply", "-f", "-"], &configs.to_string());

    rehearsal.follow("YuniKorn's admission controller");
    assert_eq!(cluster.get(&path_of(&configs))["data"]["queues.yaml"], queues);
    let audit = rehearsal.follow("Audit");
    assert!(audit.contains("No blocker found") && !audit.contains("admissionController"), "{audit}");
}
