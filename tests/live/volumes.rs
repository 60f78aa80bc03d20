use std::collections::BTreeMap;

use berth_testkit::{Cluster, With, crds, holds_for, merged, node, pod, pod_group, wait_for, wait_until};
use serde_json::{Value, json};

use crate::harness::*;

const CONTROLLERS: [&str; 2] = ["persistentvolume-binder-controller", "ephemeral-volume-controller"];
const ZONE: &str = "topology.kubernetes.io/zone";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const DRIVER: &str = "disk.example.com";

fn class(name: &str, provisioner: &str) -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
        "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer",
    })
}

fn volume(name: &str, class: &str, size: &str, node: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
        "spec": {
            "storageClassName": class, "capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"],
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        },
    })
}

fn claim(name: &str, class: &str, size: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
        "spec": {"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}},
    })
}

fn using(claim: &str, pod: Value) -> Value {
    pod.with_spec(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}))
}

fn selected_node(claim: &Value) -> Option<&str> {
    claim["metadata"]["annotations"][SELECTED_NODE].as_str()
}

/// Returns the claim.
fn wait_for_selection(cluster: &Cluster, claim: &str) -> Value {
    let path = format!("{CLAIMS}/{claim}");
    wait_for("a node to be selected", || Some(cluster.get(&path)).filter(|claim| selected_node(claim).is_some()))
}

/// Does what an external provisioner does for a claim, with a volume that only this node can reach.
fn provision(cluster: &Cluster, claim: &Value, node: &str) {
    let (meta, spec) = (&claim["metadata"], &claim["spec"]);
    let name = format!("for-{}", meta["name"].as_str().unwrap());
    if cluster.find(&format!("/api/v1/persistentvolumes/{name}")).is_none() {
        let (class, size) = (&spec["storageClassName"], &spec["resources"]["requests"]["storage"]);
        let holder = json!({"namespace": "default", "name": meta["name"], "uid": meta["uid"]});
        let volume = volume(&name, class.as_str().unwrap(), size.as_str().unwrap(), node);
        cluster.create(&volume.with_spec(json!({"claimRef": holder})));
    }
}

/// Storage that leaves each pod one node, or none. No two pods that could take the same thing differ by more than name.
fn storage_cases() -> (Vec<Value>, Vec<Value>) {
    let zoned = |name: &str| node(name, "16").labelled(ZONE, &format!("zone-{name}"));
    let prebound = |name: &str, node, extra: Value| {
        let claim = claim(name, "", "1Gi").with_spec(json!({"volumeName": name}));
        let modes = extra["spec"].get("accessModes").map_or(json!({}), |modes| json!({"accessModes": modes}));
        [merged(volume(name, "", "1Gi", node), extra), claim.with_spec(modes)]
    };
    let in_zone =
        |zone: &str| json!({"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]});
    let capacity = |node: &str, size: &str| {
        json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSIStorageCapacity", "metadata": {"name": node},
            "storageClassName": "measured", "capacity": size, "nodeTopology": {"matchLabels": {"kubernetes.io/hostname": node}},
        })
    };
    let mut objects = ["n1", "n2", "n3", "n4"].map(zoned).to_vec();
    objects.extend(prebound("bound", "n2", json!({})));
    objects.extend(prebound(
        "zonal",
        "n1",
        json!({"metadata": {"labels": {ZONE: "zone-n3"}}, "spec": {"nodeAffinity": null}}),
    ));
    objects.extend(prebound("single", "n1", json!({"spec": {"accessModes": ["ReadWriteOncePod"]}})));
    objects.extend(prebound("attached", "n4", json!({})));
    objects.extend(prebound("one-too-many", "n4", json!({})));
    objects.extend([
        json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n4"},
            "spec": {"drivers": [{"name": DRIVER, "nodeID": "n4", "allocatable": {"count": 1}}]},
        }),
        json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "measured.example.com"},
            "spec": {"storageCapacity": true},
        }),
        class("local", "kubernetes.io/no-provisioner"),
        merged(class("zoned", DRIVER), in_zone("zone-n2")),
        class("measured", "measured.example.com"),
        capacity("n1", "1Gi"),
        capacity("n3", "50Gi"),
        volume("too-small", "local", "1Gi", "n1"),
        volume("snug", "local", "10Gi", "n3"),
        volume("roomy", "local", "20Gi", "n3"),
        claim("static", "local", "5Gi"),
        claim("no-volume", "local", "100Gi"),
        claim("dynamic", "zoned", "1Gi"),
        claim("measured", "measured", "10Gi"),
        claim("no-capacity", "measured", "100Gi"),
        using("single", pod("has-single", "1")).on("n1"),
        using("attached", pod("has-attached", "1")).on("n4"),
    ]);
    let claims = [
        "bound",
        "zonal",
        "single",
        "one-too-many",
        "static",
        "no-volume",
        "dynamic",
        "measured",
        "no-capacity",
        "no-claim",
    ];
    let mut pods = claims.map(|name| using(name, pod(name, "1"))).to_vec();
    let template = json!({"volumeClaimTemplate": {"spec": claim("", "zoned", "1Gi")["spec"]}});
    pods.push(pod("ephemeral", "1").with_spec(json!({"volumes": [{"name": "scratch", "ephemeral": template}]})));
    (objects, pods)
}

/// Each pod's node, and each claim's volume, once all that can be bound is and the rest is marked.
fn outcome<P>(start_scheduler: impl FnOnce(&Cluster) -> P) -> Option<[BTreeMap<String, Value>; 2]> {
    let cluster = Cluster::start()?;
    let (objects, pods) = storage_cases();
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    cluster.create_all(&objects);
    cluster.create_all(&pods);
    wait_until("the controllers to catch up", || {
        let is_settled = |claim: &Value| claim["spec"]["volumeName"].is_null() || claim["status"]["phase"] == "Bound";
        cluster.list(CLAIMS).iter().all(is_settled)
            && cluster.list("/api/v1/persistentvolumes").iter().all(|volume| volume["status"]["phase"] != "Pending")
            && cluster.find(&format!("{CLAIMS}/ephemeral-scratch")).is_some()
    });
    let _scheduler = start_scheduler(&cluster);
    wait_until("every pod to be bound or marked", || {
        for claim in cluster.list(CLAIMS) {
            if let Some(node) = selected_node(&claim) {
                provision(&cluster, &claim, node);
            }
        }
        let is_marked = |pod: &Value| condition(pod, "PodScheduled").is_some_and(|it| it["reason"] == "Unschedulable");
        cluster.list(PODS).iter().all(|pod| pod["spec"]["nodeName"].is_string() || is_marked(pod))
    });
    let by_name = |path, field: &str| {
        let entry = |it: Value| (it["metadata"]["name"].as_str().unwrap().to_owned(), it["spec"][field].clone());
        cluster.list(path).into_iter().map(entry).collect()
    };
    Some([by_name(PODS, "nodeName"), by_name(CLAIMS, "volumeName")])
}

#[test]
fn pods_and_claims_end_up_where_kube_scheduler_puts_them() {
    let Some(theirs) = outcome(|cluster| cluster.kube_scheduler("berth", 100)) else { return };
    let ours = outcome(|cluster| Berth::start(cluster, &[])).unwrap();
    assert_eq!(ours, theirs);
    let [pods, claims] = ours;
    let waiting: Vec<_> = pods.iter().filter(|(_, node)| node.is_null()).map(|(pod, _)| pod).collect();
    assert_eq!(waiting, ["no-capacity", "no-claim", "no-volume", "one-too-many", "single"]);
    assert_eq!(claims["static"], "snug");
}

#[test]
fn a_gang_binds_no_pod_until_all_its_volumes_are_ready() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    cluster.create_all(&[node("n1", "8"), class("slow", DRIVER), pod_group("gang", json!({"minMember": 2}))]);
    for name in ["gang-0", "gang-1"] {
        cluster.create_all(&[claim(name, "slow", "1Gi"), using(name, pod(name, "1")).in_group("gang")]);
    }
    cluster.create(&pod("gang-2", "1").in_group("gang"));
    let _berth = Berth::start(&cluster, &[]);
    provision(&cluster, &wait_for_selection(&cluster, "gang-0"), "n1");
    wait_until("the first claim to be bound", || {
        cluster.get(&format!("{CLAIMS}/gang-0"))["status"]["phase"] == "Bound"
    });

    cluster.create(&pod("unrelated", "1"));
    wait_for_bind(&cluster, "unrelated");
    let none_is_bound = || ["gang-0", "gang-1", "gang-2"].iter().all(|name| cluster.node_of(name).is_none());
    holds_for(A_WHILE, "the gang waits", none_is_bound);

    // A provisioner that fails takes the selected node off, and the scheduler must choose again.
    wait_for_selection(&cluster, "gang-1");
    cluster.patch(&format!("{CLAIMS}/gang-1"), json!({"metadata": {"annotations": {SELECTED_NODE: null}}}));
    assert!(wait_for_mark(&cluster, "gang-1", "SchedulerError").contains("could not be provisioned"));
    let claim = wait_for_selection(&cluster, "gang-1");
    assert!(none_is_bound());
    provision(&cluster, &claim, "n1");
    for name in ["gang-0", "gang-1", "gang-2"] {
        assert_eq!(wait_for_bind(&cluster, name), "n1");
    }
}

#[test]
fn a_volume_that_comes_too_late_or_elsewhere_does_not_strand_its_pod() {
    let Some(cluster) = Cluster::start() else { return };
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    cluster.create_all(&[node("large", "16"), node("small", "2"), class("slow", DRIVER), claim("data", "slow", "1Gi")]);
    cluster.create(&using("data", pod("a", "1")));
    let berth = Berth::start(&cluster, &["--volume-timeout", "1s", "--no-lease"]);
    assert!(wait_for_mark(&cluster, "a", "SchedulerError").contains("not bound within 1s"));

    drop(berth);
    let berth = Berth::start(&cluster, &["--no-lease"]);
    berth.wait_to_be("leader");
    let claim = cluster.get(&format!("{CLAIMS}/data"));
    assert_eq!(selected_node(&claim), Some("large"));
    provision(&cluster, &claim, "small");
    assert_eq!(wait_for_bind(&cluster, "a"), "small");
}

#[test]
fn a_bind_that_is_not_yet_sent_is_recalled_when_its_node_is_cordoned() {
    let Some(cluster) = Cluster::start() else { return };
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    cluster.create_all(&[
        node("n1", "2"),
        class("slow", DRIVER),
        claim("data", "slow", "1Gi"),
        using("data", pod("a", "1")),
    ]);
    let berth = Berth::start(&cluster, &[]);
    let claim = wait_for_selection(&cluster, "data");

    cluster.patch("/api/v1/nodes/n1", json!({"spec": {"unschedulable": true}}));
    berth.wait_for_metric(r#"berth_binds_total{result="recalled"}"#, 1.0);
    provision(&cluster, &claim, "n1");
    assert!(wait_for_mark(&cluster, "a", "Unschedulable").contains("unschedulable"));

    cluster.patch("/api/v1/nodes/n1", json!({"spec": {"unschedulable": false}}));
    assert_eq!(wait_for_bind(&cluster, "a"), "n1");
}

#[test]
fn an_attachment_with_no_pod_takes_a_slot_until_it_is_deleted() {
    let Some(cluster) = Cluster::start() else { return };
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    let attachment = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "left"},
        "spec": {"attacher": DRIVER, "nodeName": "n1", "source": {"persistentVolumeName": "left"}},
    });
    let limit = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n1"},
        "spec": {"drivers": [{"name": DRIVER, "nodeID": "n1", "allocatable": {"count": 1}}]},
    });
    cluster.create_all(&[node("n1", "4"), limit, class("disk", DRIVER), volume("left", "other", "1Gi", "n1")]);
    cluster.create_all(&[attachment.clone(), claim("new", "disk", "1Gi"), using("new", pod("new", "1"))]);
    let _berth = Berth::start(&cluster, &[]);

    assert!(wait_for_mark(&cluster, "new", "Unschedulable").contains("exceed max volume count"));
    cluster.delete(&berth_testkit::path_of(&attachment));
    provision(&cluster, &wait_for_selection(&cluster, "new"), "n1");
    assert_eq!(wait_for_bind(&cluster, "new"), "n1");
}

#[test]
fn a_released_volume_is_not_given_to_a_new_claim_of_the_same_name() {
    let Some(cluster) = Cluster::start() else { return };
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    let earlier_claim = json!({"claimRef": {"namespace": "default", "name": "scratch", "uid": "earlier"}});
    cluster.create_all(&[node("n1", "4"), node("n2", "4"), class("local", "kubernetes.io/no-provisioner")]);
    cluster.create_all(&[
        volume("released", "local", "1Gi", "n1").with_spec(earlier_claim),
        volume("free", "local", "1Gi", "n2"),
    ]);
    cluster.create_all(&[claim("scratch", "local", "1Gi"), using("scratch", pod("restarted", "1"))]);
    let _berth = Berth::start(&cluster, &[]);

    assert_eq!(wait_for_bind(&cluster, "restarted"), "n2");
}

#[test]
fn a_gang_that_shares_a_claim_which_is_yet_to_be_provisioned_spreads_over_nodes() {
    let Some(cluster) = Cluster::start() else { return };
    let _controllers = cluster.controller_manager(&CONTROLLERS);
    cluster.install_crds(&crds());
    let many = json!({"accessModes": ["ReadWriteMany"]});
    cluster.create_all(&[
        node("n1", "1"),
        node("n2", "1"),
        class("files", DRIVER),
        pod_group("gang", json!({"minMember": 2})),
    ]);
    cluster.create(&claim("shared", "files", "1Gi").with_spec(many.clone()));
    cluster.create_all(&["gang-0", "gang-1"].map(|name| using("shared", pod(name, "1").in_group("gang"))));
    let _berth = Berth::start(&cluster, &[]);

    let uid = &wait_for_selection(&cluster, "shared")["metadata"]["uid"];
    let anywhere = json!({"nodeAffinity": null, "claimRef": {"namespace": "default", "name": "shared", "uid": uid}});
    cluster.create(&volume("shared", "files", "1Gi", "n1").with_spec(many).with_spec(anywhere));
    assert_ne!(wait_for_bind(&cluster, "gang-0"), wait_for_bind(&cluster, "gang-1"));
}
