//! Clusters with room, and pods that are costly to place.

use berth_testkit::With;
use serde_json::{Value, json};

use super::site::*;
use crate::workload::HOST;

/// Controllers of five pods each, all of which fit.
fn small_workloads(site: &mut Site, kind: &str, affinity: impl Fn(&str) -> Value) {
    site.nodes();
    for name in (0..site.size / 5).map(|at| format!("app-{at}")) {
        let pod = small_pod(&mut site.rng).affinity(affinity(&name));
        site.add(workload(kind, &name, 5, &pod));
    }
}

pub fn deployments(site: &mut Site) {
    small_workloads(site, "Deployment", |_| json!({}));
}

pub fn jobs(site: &mut Site) {
    small_workloads(site, "Job", |_| json!({}));
}

pub fn services(site: &mut Site) {
    deployments(site);
    for name in (0..site.size / 5).map(|at| format!("app-{at}")) {
        site.add(object("v1", "Service", &name, json!({"spec": {"selector": {"app": name}}})));
    }
}

pub fn anti_affinity(site: &mut Site) {
    small_workloads(site, "Deployment", |app| json!({"podAntiAffinity": {REQUIRED: [peers(app, HOST)]}}));
}

pub fn rack_affinity(site: &mut Site) {
    small_workloads(site, "Job", |app| json!({"podAffinity": {REQUIRED: [peers(app, "rack")]}}));
}

pub fn soft_affinity(site: &mut Site) {
    let term = |app: &str| json!({"weight": 100, "podAffinityTerm": peers(app, HOST)});
    small_workloads(site, "Job", |app| json!({"podAffinity": {PREFERRED: [term(app)]}}));
}

/// Gangs that each want a rack to themselves, and twice as many as there are racks.
pub fn exclusive_racks(site: &mut Site) {
    site.nodes();
    for name in (0..site.size / 100).map(|at| format!("job-{at}")) {
        let others =
            json!([{"key": "app", "operator": "Exists"}, {"key": "app", "operator": "NotIn", "values": [name]}]);
        let affinity = json!({
            "podAffinity": {REQUIRED: [peers(&name, "rack")]},
            "podAntiAffinity": {REQUIRED: [{"labelSelector": {"matchExpressions": others}, "topologyKey": "rack"}]},
        });
        site.gang(&name, 10, "default", cores(10).affinity(affinity));
    }
}

/// Each pod prefers the three hosts that have its data.
pub fn data_locality(site: &mut Site) {
    site.nodes();
    let nodes = site.size / 10;
    site.waiting("task", site.size / 2, |rng, at| {
        let hosts = [(); 3].map(|()| host(rng.usize(..nodes)));
        let near = json!({"matchExpressions": [{"key": HOST, "operator": "In", "values": hosts}]});
        let pod = cores(1).affinity(json!({"nodeAffinity": {PREFERRED: [{"weight": 50, "preference": near}]}}));
        pod.owned_by("ReplicaSet", &format!("job-{}", at / 100))
    });
}

/// Each of twenty different gangs lacks one node.
pub fn gangs_too_large(site: &mut Site) {
    let gang_size = site.size / 25;
    site.nodes();
    site.running(site.size / 10 - gang_size + 1, 1, |_, _| cores(10));
    for at in 0..20 {
        site.gang(&format!("job-{at}"), gang_size, "default", pod(8000, 1024 + at));
    }
}

/// A StatefulSet with two pods for each node, and the class of their claims.
fn database(site: &mut Site, provisioner: &str) {
    site.nodes();
    let class = json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"});
    site.add(object("storage.k8s.io/v1", "StorageClass", "local", class));
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "local", "resources": {"requests": {"storage": "50Gi"}}},
    });
    site.add(
        workload("StatefulSet", "db", site.size / 5, &cores(1)).with_spec(json!({"volumeClaimTemplates": [claim]})),
    );
}

/// Two disks on each node, all of which are claimed.
pub fn local_volumes(site: &mut Site) {
    database(site, "kubernetes.io/no-provisioner");
    for at in 0..site.size / 5 {
        let term = json!({"matchExpressions": [{"key": HOST, "operator": "In", "values": [host(at / 2)]}]});
        let spec = json!({
            "accessModes": ["ReadWriteOnce"], "storageClassName": "local", "capacity": {"storage": "100Gi"},
            "local": {"path": format!("/mnt/{at}")}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        });
        let fields = json!({"spec": spec, "status": {"phase": "Available"}});
        site.add(object("v1", "PersistentVolume", &format!("disk-{at}"), fields));
    }
}

/// A driver that publishes its capacity node by node.
pub fn provisioned_volumes(site: &mut Site) {
    database(site, "lvm");
    site.add(object("storage.k8s.io/v1", "CSIDriver", "lvm", json!({"spec": {"storageCapacity": true}})));
    for name in (0..site.size / 10).map(host) {
        let room =
            json!({"storageClassName": "local", "capacity": "1Ti", "nodeTopology": {"matchLabels": {HOST: name}}});
        site.add(object("storage.k8s.io/v1", "CSIStorageCapacity", &name, room));
    }
}

/// A cluster that is 60% full of the pods of ReplicaSets, to be drained of one of its two pools.
pub fn replica_sets(site: &mut Site) {
    let sets = site.size / 10;
    for name in (0..sets).map(|at| format!("app-{at}")) {
        site.add(workload("ReplicaSet", &name, 0, &cores(1)).with(json!({"metadata": {"uid": name}})));
    }
    site.full(|rng, _| {
        let app = format!("app-{}", rng.usize(..sets));
        pod(600, 1024).owned_by("ReplicaSet", &app).labelled("app", &app)
    });
}
