use berth_engine::model::Time;
use serde_json::json;

use crate::{Diagnostic, Input, Kind, Object, Pod, Reading, Source, decode, read};

pub const NOW: Time = Time(1_800_000_000_000);
pub const NODE: &str = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {cpu: 4, pods: 9}}}\n";

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: a
spec:
  containers:
  - name: main
    resources:
      requests:
        cpu: 0.5
        nvidia.com/gpu: 1
";

fn file(name: &str, bytes: impl Into<Vec<u8>>) -> Source {
    Source::Bytes { name: name.into(), bytes: bytes.into() }
}

fn try_read(bytes: impl Into<Vec<u8>>) -> Result<Input, Diagnostic> {
    read(&[file("in.yaml", bytes), file("node.yaml", NODE)], Reading::at(NOW))
}

/// The documents, beside one node.
pub fn input(documents: &[&str]) -> Input {
    try_read(documents.join("\n---\n")).unwrap_or_else(|error| panic!("{error}"))
}

pub fn refusal(text: &str) -> Diagnostic {
    try_read(text).expect_err("it should be refused")
}

impl Input {
    pub fn pods(&self) -> Vec<&Pod> {
        self.objects.iter().filter_map(|it| if let Object::Pod(pod) = it { Some(&**pod) } else { None }).collect()
    }

    pub fn names(&self, kind: Kind) -> Vec<&str> {
        self.objects.iter().filter(|it| it.kind() == kind).map(|it| it.key().name()).collect()
    }

    pub fn only_warning(&self) -> String {
        assert_eq!(self.warnings.len(), 1, "{:#?}", self.warnings);
        self.warnings[0].to_string()
    }
}

#[test]
fn the_same_pod_reads_the_same_however_it_is_saved() {
    let pod = json!({"metadata": {"name": "a"},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"nvidia.com/gpu": "1", "cpu": "500m"}}}]}});
    let mut typed = pod.clone();
    (typed["apiVersion"], typed["kind"]) = ("v1".into(), "Pod".into());
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{POD}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let kyaml = r#"{ # a comment
        apiVersion: "v1", kind: "Pod", metadata: {name: "a", labels: null,},
        spec: {tolerations: null, containers: [{resources: {limits: {cpu: "5e-1", nvidia.com/gpu: 1,},},},],},}"#;
    let forms: [Vec<u8>; 11] = [
        POD.replace('\n', "\r\n").into(),
        format!("\u{feff}{POD}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("---\n# nothing\n---\n{POD}...\n---").into(),
        kyaml.into(),
        format!("{typed:#}").into(),
        json!([typed]).to_string().into(),
        json!({"apiVersion": "v1", "kind": "List", "items": [typed]}).to_string().into(),
        json!({"apiVersion": "v1", "kind": "PodList", "items": [pod]}).to_string().into(),
        json!({"kind": "List", "items": [{"apiVersion": "v1", "kind": "PodList", "items": [pod]}]}).to_string().into(),
    ];
    let expected = input(&[POD]);
    assert_eq!(expected.pods()[0].model.request.amounts.to_string(), "cpu 500m, nvidia.com/gpu 1");
    for (index, form) in forms.into_iter().enumerate() {
        let read = try_read(form).unwrap_or_else(|error| panic!("form {index}: {error}"));
        assert_eq!((&read.objects, &read.warnings), (&expected.objects, &Vec::new()), "form {index}");
    }
}

#[test]
fn a_refusal_shows_the_line_the_field_and_what_was_expected() {
    let error = refusal(&format!("{NODE}---\n{}", POD.replace("gpu: 1", "gpu: one")));
    let expected = r#"in.yaml:13: spec.containers[0].resources.requests.nvidia.com/gpu: expected a quantity such as 2, 0.5, 100m or 4Gi, found "one"
   |
11 |       requests:
12 |         cpu: 0.5
13 |         nvidia.com/gpu: one
   |         ^^^^^^^^^^^^^^^^^^^"#;
    assert_eq!(format!("{error:#}"), expected);
}

#[test]
fn each_sort_of_fault_is_traced_to_its_line() {
    let cases = [
        (format!("{POD}  affinity: []"), 12, "spec.affinity", "expected an object, found a list"),
        (format!("{POD}  nodeSelector:\n    ssd: yes"), 13, "spec.nodeSelector.ssd", "put the value in quotes"),
        (format!("{POD}  priority: 3000000000"), 12, "spec.priority", "out of range"),
        (format!("{POD}  tolerations:\n  - operator: exists"), 13, "spec.tolerations[0].operator", "Equal, Exists"),
        (format!("{POD}  containers: []"), 12, "spec.containers", "given twice"),
        (format!("{POD}{POD}"), 12, "apiVersion", "is a --- missing"),
        (format!("{POD}\tpriority: 1"), 12, "", "malformed YAML"),
        (POD.replace("0.5", "-1"), 10, "spec.containers[0].resources.requests.cpu", "0 or more"),
        (POD.replace("  name: a\n", "  namespace: a\n"), 3, "metadata.name", "is required"),
        (POD.replace("kind: Pod\n", ""), 1, "kind", "is required"),
        (POD.replace("kind: Pod", "kind: Deployment"), 1, "apiVersion", "expected apps/v1"),
        (
            "{\"kind\": \"PodList\", \"apiVersion\": \"v1\", \"items\": [\n{\"metadata\":\n7}]}".into(),
            3,
            "metadata",
            "an object",
        ),
        ("{\"kind\": \"List\",\n\"items\": [".into(), 2, "", "cut off"),
        ("kind: List\nitems: 3".into(), 2, "", "expected a"),
        ("NAME  READY\nweb   1/1".into(), 1, "", "expected a Kubernetes object"),
        (POD.replace("kind: Pod", "kind: Ｐod"), 2, "kind", "a name such as Pod"),
        ("a:\u{a0}1\nb: 2".into(), 2, "", "line 1 has a non-breaking space"),
        ("a: 1\nb: \0".into(), 2, "", "UTF-8"),
    ];
    for (text, line, field, message) in cases {
        let error = refusal(&text);
        assert_eq!((error.line, error.field.as_str()), (Some(line), field), "{error}");
        assert!(error.message.contains(message), "{error}");
    }
}

#[test]
fn a_fault_in_a_json_file_is_traced_to_its_line() {
    let error = read(&[file("a.json", "{\"items\": []\n\"kind\": \"List\"}")], Reading::at(NOW)).unwrap_err();
    assert!(error.to_string().starts_with("a.json:2: malformed YAML or JSON: "), "{error}");
}

#[test]
fn what_may_be_a_mistake_gets_one_warning() {
    let object = |api_version, kind| format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: x}}}}");
    let cases = [
        (
            format!("{POD}  nodeSelecter: {{}}"),
            "in.yaml:12: Pod default/a: spec.nodeSelecter: is no field, and is ignored; did you mean nodeSelector?",
        ),
        (format!("{POD}    tolerations: []"), "spec.containers[0].tolerations: does not belong here"),
        (format!("{POD}        memory: 512m"), "did you mean 512Mi?"),
        (format!("{POD}        gpu: 1"), "a name with a domain"),
        (format!("{POD}      limits: {{cpu: 100m}}"), "above its limit"),
        (POD.replace("0.5", "500M"), "whole CPUs"),
        (POD.replace("gpu: 1", "gpu: 0.5"), "whole numbers"),
        (format!("{POD}  priorityClassName: high"), "PriorityClass high is not in the input"),
        (format!("{POD}  runtimeClassName: kata"), "RuntimeClass kata is not in the input"),
        (format!("{POD}  nodeName: n2"), "node n2 is not in the input"),
        (format!("{POD}  tolerations: [{{key: k, operator: Gt, value: '1'}}]"), "does not know \"Gt\""),
        (format!("{POD}---\n{POD}"), "more than once"),
        (format!("{POD}  \u{a0}\u{a0}\u{a0}tolerations: []"), "a stray character"),
        ("# nothing".into(), "in.yaml: has no objects"),
        (object("v1", "Node"), "the node holds none"),
        (object("scheduling.k8s.io/v1beta1", "PriorityClass"), "has been removed"),
        (object("scheduling.k8s.io/v2", "PriorityClass"), "not a version that Berth knows"),
        (object("scheduling.volcano.sh/v1alpha2", "Queue"), "has been removed"),
        (object("scheduling.volcano.sh/v1beta2", "Queue"), "not a version that Berth knows"),
        (object("batch/v1", "CronJob"), "cannot work out the pods of a CronJob"),
        (object("kubeflow.org/v1alpha1", "MpiJob"), "reads this as MPIJob in kubeflow.org/v1"),
        (object("kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration"), "is not read"),
        (object("scheduling.sigs.k8s.io/v1alpha1", "PodGroup"), "only in scheduling.volcano.sh/v1beta1"),
        (object("apps/v1", "Deploymnet"), "did you mean Deployment?"),
    ];
    for (text, expected) in cases {
        let warning = input(&[&text]).only_warning();
        assert!(warning.contains(expected), "{warning}");
    }
}

#[test]
fn kinds_that_cannot_matter_are_skipped_quietly() {
    let read = input(&["{apiVersion: v1, kind: Secret, data: 7}", "{apiVersion: longhorn.io/v1, kind: Node}"]);
    assert_eq!((read.objects.len(), read.warnings), (1, Vec::new()));
}

#[test]
fn many_pods_with_one_typo_make_one_warning() {
    let pods = ["c", "a", "b"].map(|name| POD.replace("name: a", &format!("name: {name}")) + "  tolerationz: []");
    assert!(input(&[&pods.join("\n---\n")]).only_warning().starts_with("in.yaml:25: Pod default/a and 2 more: "));
}

#[test]
fn input_with_no_nodes_says_so() {
    assert!(read(&[file("a", POD)], Reading::at(NOW)).unwrap().only_warning().contains("no nodes"));
}

#[test]
fn a_stored_pod_that_is_invalid_keeps_the_room_that_can_be_read() {
    let stored = POD.replace("name: a", "name: a\n  uid: u") + "        memory: lots\n  nodeName: n1\n  tolerations: 7";
    let read = input(&[&stored]);
    let pod = read.pods()[0];
    assert_eq!((pod.model.node.as_deref(), pod.model.request.amounts.get("cpu")), (Some("n1"), Some(500)));
    assert!(pod.facts.unsupported.as_ref().unwrap().contains("requests.memory"));
    assert_eq!(read.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [Some(13), Some(15)]);
}

#[test]
fn the_order_of_the_input_never_matters() {
    let pod =
        |metadata: &str, cpu: &str| POD.replace("name: a", metadata).replace("0.5", cpu) + "  priorityClassName: p";
    let class = |value| {
        format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: p}}, value: {value}}}")
    };
    let mut documents = [
        pod("name: a", "1"),
        pod("name: a", "2"),
        pod("generateName: g-", "1"),
        pod("generateName: g-", "2"),
        pod("name: z\n  creationTimestamp: 2020-01-01T00:00:00Z", "1"),
        class(5),
        class(6),
    ];
    let expected = input(&[&documents.join("\n---\n")]);
    assert_eq!(expected.names(Kind::Pod), ["z", "a", "g-0", "g-1"]);
    assert_eq!(expected.pods()[1].model.created, NOW);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        random.shuffle(&mut documents);
        assert_eq!(input(&[&documents.join("\n---\n")]).objects, expected.objects);
    }
}

#[test]
fn a_file_goes_on_top_of_the_cluster_as_an_update() {
    let live = |kind, object: serde_json::Value| decode(kind, object.to_string().as_bytes()).unwrap().object;
    let base = vec![
        live(Kind::Queue, json!({"metadata": {"name": "q", "uid": "u", "creationTimestamp": "1970-01-01T00:00:01Z"}})),
        live(Kind::PriorityClass, json!({"metadata": {"name": "p", "uid": "v"}, "value": 7, "globalDefault": true})),
    ];
    let queue = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: q}, spec: {weight: 3}}";
    let sources = [file("a", queue), file("b", POD), file("c", NODE)];
    let read = read(&sources, Reading { base, ..Reading::at(NOW) }).unwrap();
    let Some(Object::Queue(queue)) = read.objects.iter().find(|it| it.kind() == Kind::Queue) else { panic!() };
    assert_eq!((queue.value.spec.weight, &*queue.meta.uid, queue.meta.created), (Some(3), "u", Time(1000)));
    assert_eq!(read.pods()[0].facts.priority, Some(7));
    assert!(read.only_warning().contains("replaces the object"));
}

#[test]
fn a_bare_configuration_keeps_its_text_and_its_lines() {
    let read = input(&[NODE.replace("n1", "n2").trim(), "actions: allocate # only\ntiers: []", POD]);
    assert_eq!(read.configurations[0].text, "\n\nactions: allocate # only\ntiers: []\n");
}

#[test]
fn a_snapshot_gives_its_scheduler_names_unless_it_is_from_a_later_berth() {
    let snapshot = |version| json!({"kind": "List", "berth": {"formatVersion": version, "schedulerNames": ["volcano"]}, "items": []});
    assert_eq!(input(&[&snapshot(1).to_string()]).scheduler_names, Some(vec!["volcano".into()]));
    assert!(refusal(&snapshot(2).to_string()).to_string().contains("berth.formatVersion: this snapshot has format 2"));
}

#[test]
fn a_folder_gives_its_manifests_at_any_depth() {
    let folder = tempfile::tempdir().unwrap();
    let sources = [Source::Path(folder.path().into())];
    assert!(read(&sources, Reading::at(NOW)).unwrap_err().message.contains("has no .yaml"));
    std::fs::create_dir(folder.path().join("jobs")).unwrap();
    for (name, text) in [("jobs/a.YML", POD), ("node.json", NODE), ("README.md", ": :"), (".hidden.yaml", ": :")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(read(&sources, Reading::at(NOW)).unwrap().objects, input(&[POD]).objects);
}
