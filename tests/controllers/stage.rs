//! A cluster with Berth on it, and a namespace for each story.

use std::sync::Mutex;
use std::{env, fs, thread};

use berth_testkit::{Cluster, Kubelet, Process, With, command, crds, merged, node, wait_for, yaml};
use serde_json::{Value, json};

pub struct Stage {
    berth: Mutex<Option<Process>>,
    _kubelet: Kubelet,
    pub cluster: Cluster,
}

impl Stage {
    /// With definitions, and Berth serving `volcano` and `yunikorn`.
    pub fn start() -> Option<Self> {
        let stage = Self::bare()?;
        stage.install_definitions();
        stage.run_berth(&[]);
        Some(stage)
    }

    pub fn bare() -> Option<Self> {
        let cluster = Cluster::start()?;
        Some(Self { berth: Mutex::default(), _kubelet: cluster.kubelet(), cluster })
    }

    pub fn install_definitions(&self) {
        let Some(folder) = env::var_os("BERTH_TEST_CRDS") else { return self.cluster.install_crds(&crds()) };
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let texts: Vec<_> = files
            .filter(|path| path.extension().is_some_and(|it| it == "yaml"))
            .map(|path| fs::read_to_string(path).unwrap())
            .collect();
        self.cluster.install_crds(&texts.join("\n---\n"));
    }

    pub fn kill_berth(&self) {
        self.berth.lock().unwrap().take();
    }

    pub fn run_berth(&self, flags: &[&str]) {
        self.run_berth_with(&[&["--scheduler-name", "volcano", "--scheduler-name", "yunikorn"], flags].concat());
    }

    /// In place of the one that runs, if any.
    pub fn run_berth_with(&self, flags: &[&str]) {
        self.kill_berth();
        let mut command = berth_testkit::binary();
        command.args(["run", "--no-lease"]).args(flags);
        *self.berth.lock().unwrap() = Some(self.cluster.spawn("berth", &mut command));
    }

    pub fn log(&self) -> String {
        self.berth.lock().unwrap().as_ref().map(Process::log).unwrap_or_default()
    }

    /// A namespace, and a node of 8 CPUs with the label `story: NAME`.
    pub fn story(&self, name: &str) -> Story<'_> {
        let namespace = name.replace('_', "-").chars().take(40).collect::<String>().trim_end_matches('-').to_owned();
        self.cluster.create(&berth_testkit::namespace(&namespace));
        self.cluster.create(&node(&namespace, "8").labelled("story", &namespace));
        Story { stage: self, cluster: &self.cluster, namespace }
    }

    pub fn play(&self, stories: &[Script]) {
        thread::scope(|scope| {
            for &(name, story) in stories {
                thread::Builder::new().name(name.into()).spawn_scoped(scope, move || story(&self.story(name))).unwrap();
            }
        });
    }
}

pub type Script = (&'static str, fn(&Story));

/// Plays these functions side by side. One that fails is named as its thread.
#[macro_export]
macro_rules! play {
    ($stage:expr, $($story:ident),+ $(,)?) => { $stage.play(&[$((stringify!($story), $story)),+]) };
}

pub struct Story<'a> {
    pub stage: &'a Stage,
    pub cluster: &'a Cluster,
    pub namespace: String,
}

impl Story<'_> {
    /// Of `pods`, `jobs/j` and so on, in the story's namespace.
    pub fn path(&self, rest: &str) -> String {
        let group = match rest.split('/').next().unwrap() {
            "jobs" | "cronjobs" => "apis/batch.volcano.sh/v1alpha1",
            "jobflows" => "apis/flow.volcano.sh/v1alpha1",
            "podgroups" => "apis/scheduling.volcano.sh/v1beta1",
            "commands" => "apis/bus.volcano.sh/v1alpha1",
            "networkpolicies" => "apis/networking.k8s.io/v1",
            _ => "api/v1",
        };
        format!("/{group}/namespaces/{}/{rest}", self.namespace)
    }

    pub fn get(&self, rest: &str) -> Value {
        self.cluster.get(&self.path(rest))
    }

    pub fn list(&self, collection: &str) -> Vec<Value> {
        self.cluster.list(&self.path(collection))
    }

    pub fn names(&self, collection: &str) -> Vec<String> {
        self.list(collection).iter().map(|object| text(&object["metadata"]["name"])).collect()
    }

    pub fn create(&self, object: Value) -> Value {
        self.cluster.create(&merged(object, json!({"metadata": {"namespace": self.namespace}})))
    }

    /// A pod's spec, for the story's own node.
    pub fn pod_spec(&self, cpu: u32) -> Value {
        let container =
            json!({"name": "main", "image": "busybox", "resources": {"requests": {"cpu": cpu.to_string()}}});
        json!({"restartPolicy": "Never", "nodeSelector": {"story": self.namespace}, "containers": [container]})
    }

    /// Creates the Job `j`. A task with no template gets pods of one CPU.
    pub fn submit(&self, spec: &str) {
        let mut spec = yaml(spec).remove(0);
        for task in spec["tasks"].as_array_mut().unwrap().iter_mut().filter(|task| task["template"].is_null()) {
            task["template"] = json!({"spec": self.pod_spec(1)});
        }
        self.create(
            json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec}),
        );
    }

    /// Waits until the status of `j` has all that the YAML text has, and returns it.
    #[track_caller]
    pub fn expect(&self, status: &str) -> Value {
        let (wanted, mut last) = (yaml(status).remove(0), Value::Null);
        wait_for(&format!("the Job's status to have {status}"), || {
            let status = self.get("jobs/j")["status"].take();
            if status != last {
                println!("{}: {status}", self.namespace);
                last = status.clone();
            }
            (merged(status.clone(), wanted.clone()) == status).then_some(status)
        })
    }

    pub fn command(&self, action: &str, kind: &str, name: &str) {
        self.create(command(action, kind, name));
    }

    pub fn exit(&self, pod: &str, code: i32) {
        let container = json!({
            "name": "main", "image": "busybox", "imageID": "", "ready": false, "restartCount": 0,
            "state": {"terminated": {"exitCode": code}},
        });
        let status = json!({"phase": if code == 0 { "Succeeded" } else { "Failed" }, "containerStatuses": [container]});
        self.cluster.patch_status(&self.path(&format!("pods/{pod}")), status);
    }

    /// The message of the first event with this reason.
    #[track_caller]
    pub fn event(&self, reason: &str) -> String {
        wait_for(&format!("a {reason} event"), || {
            self.list("events").iter().find(|event| event["reason"] == reason).map(|event| text(&event["message"]))
        })
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
