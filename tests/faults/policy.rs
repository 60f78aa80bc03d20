//! The admission policy that guards `user.info`.

use std::process::Command;

use berth_testkit::{Cluster, collection, crds, merged, node, path_of, program, wait_until};
use serde_json::{Value, json};

use crate::history::PODS;
use crate::install::{folder, text};

const USER_INFO: &str = "yunikorn.apache.org/user.info";
const KINDS: [(&str, &str); 9] = [
    ("v1", "Pod"),
    ("v1", "ReplicationController"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("batch/v1", "Job"),
    ("batch/v1", "CronJob"),
    ("batch.volcano.sh/v1alpha1", "Job"),
];

/// An object of this kind whose pods get the annotation. A Volcano Job has it in its second task only.
fn workload((version, kind): (&str, &str), info: Option<&str>) -> Value {
    let name = format!("{}-{}", version.split(['/', '.']).next().unwrap(), kind.to_lowercase());
    let restart = if version.starts_with("batch") { "Never" } else { "Always" };
    let spec = json!({"restartPolicy": restart, "containers": [{"name": "main", "image": "work"}]});
    let annotations = info.map_or(json!({}), |info| json!({USER_INFO: info}));
    let template = json!({"metadata": {"labels": {"app": name}, "annotations": annotations}, "spec": spec});
    let body = match (version, kind) {
        (_, "Pod") => template,
        ("v1" | "batch/v1", "Job" | "ReplicationController") => json!({"spec": {"template": template}}),
        (_, "CronJob") => json!({"spec": {"schedule": "@yearly", "jobTemplate": {"spec": {"template": template}}}}),
        (_, "Job") => {
            let task = |name, template| json!({"name": name, "replicas": 1, "template": template});
            json!({"spec": {"tasks": [task("plain", json!({"spec": spec})), task("marked", template)]}})
        }
        _ => json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}),
    };
    merged(body, json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}))
}

/// RBAC lets a user do anything, so that only the policy can refuse.
struct User<'a>(&'a Cluster, &'static str);

impl User<'_> {
    /// `verb` is `create` or `replace`.
    fn send(&self, verb: &str, path: &str, object: &Value) -> Result<(), String> {
        let groups = [
            "--as-group=system:masters",
            "--as-group=lab",
            "--as-group=ops",
            "--as-group=R&D",
            r#"--as-group=<"a\b">"#,
        ];
        let arguments = [[verb, "--raw", path, "--filename=-", "--as", self.1].as_slice(), &groups].concat();
        let output = self.0.try_kubectl(&arguments, &object.to_string());
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    fn try_to_create(&self, object: &Value) -> Result<(), String> {
        self.send("create", &format!("{}?dryRun=All", collection(object)), object)
    }
}

#[track_caller]
fn assert_refused(reply: Result<(), String>, words: &str, case: &str) {
    assert!(reply.as_ref().is_err_and(|message| message.contains(words)), "{case}: {reply:?}");
}

#[test]
fn a_user_can_claim_only_their_own_name_and_groups() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.kubectl(&["apply", "-k", &folder("base")], "");
    let (alice, bob) = (User(&cluster, "alice"), User(&cluster, "bob"));
    let pod = |info: &str| workload(KINDS[0], Some(info));
    let (own, forged) = (r#"{"user":"alice"}"#, r#"{"user":"root"}"#);
    wait_until("the policy to be in force", || alice.try_to_create(&pod(forged)).is_err());

    for info in [
        "",
        r#"{"user":"alice"}"#,
        r#"{"user":"alice","groups":[]}"#,
        r#"{"user":"alice","groups":["lab"]}"#,
        r#"{"user":"alice","groups":["ops","lab"]}"#,
        r#"{"user":"alice","groups":["R&D","<\"a\\b\">"]}"#,
        // As YuniKorn's admission controller writes them.
        r#"{"user":"alice","groups":["R\u0026D","\u003c\"a\\b\"\u003e","system:authenticated"]}"#,
    ] {
        alice.try_to_create(&pod(info)).expect(info);
    }
    for info in [
        r#"{"user":"alice2"}"#,
        r#"{"user":"ali"}"#,
        r#"{"user":"root","groups":["lab"]}"#,
        r#"{"user":"alice","groups":["admins"]}"#,
        r#"{"user":"alice","groups":["lab","groups"]}"#,
        r#"{"user":"alice","groups":["admins","lab"]}"#,
        r#"{"user":"alice","groups":["lab,ops"]}"#,
        r#"{"user":"alice","groups":["\u0061dmins"]}"#,
        r#"{"user":"alice","groups":["R\\u0026D"]}"#,
        r#"{"user":"alice","groups":["lab\",\"ops"]}"#,
        r#"{"user":"alice","groups":["alice"]}"#,
        r#"{"user":"lab"}"#,
        r#"{"user":"alice\""}"#,
    ] {
        assert_refused(alice.try_to_create(&pod(info)), "may name only you", info);
    }
    for info in [
        r#"{"user":"alice","user":"root"}"#,
        r#"{"user":"alice","User":"root"}"#,
        r#"{"user":"alice","groups":["lab"],"groups":["admins"]}"#,
        r#"{"user":"alice","gr\u006fups":["admins"]}"#,
        r#"{"groups":["admins"],"user":"alice"}"#,
        r#"{"user": "alice"}"#,
        r#"["root",["admins"]]"#,
        r#"{"user":"alice"}{"user":"root"}"#,
        "{\"user\":\"alice\"}\n",
        "root",
    ] {
        assert_refused(alice.try_to_create(&pod(info)), "must be spelt", info);
    }

    let ann = User(&cluster, r"CORP\ann");
    ann.try_to_create(&pod(r#"{"user":"CORP\\ann","groups":["lab"]}"#)).unwrap();
    assert_refused(ann.try_to_create(&pod(r#"{"user":"CORP\ann"}"#)), "may name only you", "an escape of its own");

    for kind in KINDS {
        let case = format!("{kind:?}");
        bob.try_to_create(&workload(kind, None)).expect(&case);
        assert_refused(bob.try_to_create(&workload(kind, Some(own))), "may name only you", &case);
        let object = workload(kind, Some(own));
        alice.send("create", &collection(&object), &object).expect(&case);
        let path = path_of(&object);
        let labelled = merged(cluster.get(&path), json!({"metadata": {"annotations": {"seen": "yes"}}}));
        bob.send("replace", &path, &labelled).expect(&case);
        // The template of a Kubernetes Job cannot be changed at all.
        if kind != ("batch/v1", "Job") {
            let edited = serde_json::from_str(&cluster.get(&path).to_string().replace("alice", "root")).unwrap();
            assert_refused(alice.send("replace", &path, &edited), "may name only you", &case);
        }
    }
    let bare =
        json!({"name": "t", "replicas": 1, "template": {"metadata": {"annotations": null}, "spec": pod("")["spec"]}});
    let with_null = json!({"metadata": {"name": "with-null"}, "spec": {"tasks": [bare]}});
    bob.try_to_create(&merged(workload(KINDS[8], None), with_null)).unwrap();

    // Kubernetes' own controllers, each under its service account, carry the annotation down to the pods.
    cluster.create(&node("n1", "4"));
    let mut manager = Command::new(program("kube-controller-manager").unwrap());
    manager.args(["--secure-port=0", "--leader-elect=false", "--use-service-account-credentials"]);
    manager.arg("--controllers=daemonset,deployment,job,replicaset,replicationcontroller,statefulset");
    let _manager = cluster.spawn("controllers", manager.arg("--kubeconfig").arg(cluster.kubeconfig()));
    wait_until("each controller to make its pod", || {
        let pods = cluster.list(PODS);
        pods.iter().filter(|pod| text(&pod["metadata"]["annotations"][USER_INFO]) == own).count() == 7
    });
}

#[test]
fn external_users_and_groups_may_claim_anyone() {
    let Some(cluster) = Cluster::start() else { return };
    let policy = std::fs::read_to_string(folder("base/user-info-policy.yaml")).unwrap();
    let apply = |users: &str, groups: &str| {
        let (users, groups) = (format!("expression: r'{users}'"), format!("expression: r'{groups}'"));
        let parts: Vec<&str> = policy.split("expression: r''").collect();
        cluster.kubectl(&["apply", "-f", "-"], &[parts[0], &users, parts[1], &groups, parts[2]].concat());
    };
    // With white space, as YuniKorn's manual has it.
    let forged = workload(KINDS[0], Some("{ \"user\": \"root\",\n  \"groups\": [\"admins\"] }"));
    let alice = User(&cluster, "alice");

    apply(r"^portal$, ^airflow-\d+$,", "^admins$");
    wait_until("the policy to be in force", || alice.try_to_create(&forged).is_err());
    User(&cluster, "portal").try_to_create(&forged).unwrap();
    User(&cluster, "airflow-7").try_to_create(&forged).unwrap();
    assert_refused(User(&cluster, "portal2").try_to_create(&forged), "must be spelt", "portal2");

    apply("", "^admins$,^op");
    wait_until("alice's group to be trusted", || alice.try_to_create(&forged).is_ok());
}
