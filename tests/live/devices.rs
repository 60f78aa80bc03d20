//! Device claims, beside the real kube-controller-manager.

use berth_testkit::devices::{
    self, CLAIMS, DRIVER, allocated, claim, class, reserved_for, slice, slice_of, with_claim,
};
use berth_testkit::{
    Cluster, With, crds, holds_for, namespace, node, path_of, pod, pod_group, priority_class, volcano_config, wait_for,
    wait_until,
};
use serde_json::{Value, json};

use crate::harness::*;

const FINALIZER: &str = "resource.kubernetes.io/delete-protection";

fn stored(cluster: &Cluster, claim: &str) -> Value {
    cluster.get(&format!("{CLAIMS}/{claim}"))
}

fn with_alpha_features() -> Option<Cluster> {
    let gates = ["DRAConsumableCapacity", "DRADeviceTaints", "DRADeviceBindingConditions", "DRAExtendedResource"];
    let gates = format!("--feature-gates={}", gates.map(|gate| format!("{gate}=true")).join(","));
    Cluster::start_with(&[&gates, "--runtime-config=resource.k8s.io/v1alpha3=true"])
}

#[test]
fn a_gang_binds_nothing_until_all_its_claims_are_allocated_and_reserved() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let config = |parameters: Value| json!([{"opaque": {"driver": DRIVER, "parameters": parameters}}]);
    cluster.create(&class().with_spec(json!({"config": config(json!({"from": "class"}))})));
    cluster.create_all(&[node("n1", "8"), slice("n1", 3), pod_group("gang", json!({"minMember": 3}))]);
    // Its keys are out of order, and the server refuses a write that sorts them.
    let shared = claim("shared", json!({})).with_spec(json!({"devices": {"config": config(json!("PARAMETERS"))}}));
    cluster.kubectl(
        &["create", "--raw", CLAIMS, "-f", "-"],
        &shared.to_string().replace("\"PARAMETERS\"", r#"{"z":1,"a":2}"#),
    );
    cluster.create(&claim("own", json!({"count": 2})));
    let members = [("a", "shared"), ("b", "shared"), ("c", "own")];
    cluster.create_all(&members.map(|(name, claim)| with_claim(pod(name, "1").in_group("gang"), claim)));
    let _berth = Berth::start(&cluster, &[]);
    for (name, _) in members {
        assert_eq!(wait_for_bind(&cluster, name), "n1");
    }

    let (shared, own) = (stored(&cluster, "shared"), stored(&cluster, "own"));
    let mut all = [allocated(&shared), allocated(&own)].concat();
    all.sort();
    assert_eq!(all, ["n1/gpu-0", "n1/gpu-1", "n1/gpu-2"]);
    assert_eq!(reserved_for(&shared, "name"), ["a", "b"]);
    assert_eq!(shared["metadata"]["finalizers"], json!([FINALIZER]));
    let allocation = &shared["status"]["allocation"];
    let pinned = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}]);
    assert_eq!(allocation["nodeSelector"]["nodeSelectorTerms"], pinned);
    let expected = json!([
        {"source": "FromClass", "requests": ["gpu"], "opaque": {"driver": DRIVER, "parameters": {"from": "class"}}},
        {"source": "FromClaim", "opaque": {"driver": DRIVER, "parameters": {"z": 1, "a": 2}}},
    ]);
    assert_eq!(allocation["devices"]["config"], expected);
    wait_for_write(&cluster, "create pods/binding a");
    let writes = writes(&cluster);
    let first_bind = writes.iter().position(|write| write.contains("pods/binding")).unwrap();
    assert_eq!(writes[..first_bind].iter().filter(|write| write.contains("resourceclaims")).count(), 4, "{writes:?}");
    assert!(!writes[first_bind..].iter().any(|write| write.contains("resourceclaims")), "{writes:?}");

    // A later pod needs only to be listed.
    cluster.create(&with_claim(pod("d", "1"), "shared"));
    assert_eq!(wait_for_bind(&cluster, "d"), "n1");
    assert_eq!(reserved_for(&stored(&cluster, "shared"), "name"), ["a", "b", "d"]);
}

#[test]
fn the_devices_of_a_pod_that_cannot_be_bound_go_to_another() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[
        class(),
        node("n1", "8"),
        slice("n1", 1),
        claim("first", json!({})),
        claim("second", json!({})),
    ]);
    cluster.create(&with_claim(pod("banned", "1"), "first"));
    refuse_binds(&cluster, "object.metadata.name != 'banned'", "banned");
    let _berth = Berth::start(&cluster, &[]);
    wait_for_write(&cluster, "create pods/binding banned");

    cluster.create(&with_claim(pod("allowed", "1"), "second"));
    assert_eq!(wait_for_bind(&cluster, "allowed"), "n1");
    assert_eq!(allocated(&stored(&cluster, "second")), ["n1/gpu-0"]);
    wait_until("the first claim to be as it was", || {
        let first = stored(&cluster, "first");
        first["status"] == json!({}) && first["metadata"]["finalizers"].is_null()
    });
}

#[test]
fn a_claim_that_a_crash_left_allocated_is_used_if_it_can_be_and_else_released() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[class(), node("full", "1"), node("roomy", "8"), slice("full", 1), slice("roomy", 3)]);
    cluster.create(&pod("resident", "1").on("full"));
    for (name, node, device) in [("stays", "roomy", "gpu-2"), ("moves", "full", "gpu-0")] {
        let uid = cluster.create(&with_claim(pod(name, "1"), name))["metadata"]["uid"].clone();
        let claim = cluster.create(&claim(name, json!({})).with(json!({"metadata": {"finalizers": [FINALIZER]}})));
        let results = json!([{"request": "gpu", "driver": DRIVER, "pool": node, "device": device}]);
        let terms = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]);
        let allocation = json!({"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": terms}});
        let consumers = json!([{"resource": "pods", "name": name, "uid": uid}]);
        cluster.patch_status(&path_of(&claim), json!({"allocation": allocation, "reservedFor": consumers}));
    }
    let _berth = Berth::start(&cluster, &[]);

    assert_eq!(["stays", "moves"].map(|name| wait_for_bind(&cluster, name)), ["roomy"; 2]);
    assert_eq!(["stays", "moves"].map(|name| allocated(&stored(&cluster, name))), [["roomy/gpu-2"], ["roomy/gpu-0"]]);
}

#[test]
fn a_preemptor_waits_until_its_victims_claim_is_deallocated_and_evicts_no_more() {
    let Some(cluster) = Cluster::start() else { return };
    let configuration = "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration), priority_class("high", 100)]);
    cluster.create_all(&[class(), node("n1", "8"), slice("n1", 2)]);
    for name in ["low-0", "low-1"] {
        cluster.create_all(&[claim(name, json!({})), with_claim(pod(name, "1"), name)]);
    }
    let _kubelet = cluster.kubelet();
    let _berth = Berth::start(&cluster, &[]);
    let survivors = || ["low-0", "low-1"].into_iter().filter(|name| cluster.node_of(name).is_some()).count();
    wait_until("both to be bound", || survivors() == 2);

    cluster.create(&claim("urgent", json!({})));
    cluster.create(&with_claim(pod("urgent", "1").with_priority_class("high"), "urgent"));
    wait_until("a victim to go", || survivors() == 1);
    holds_for(A_WHILE, "it to wait for the device", || survivors() == 1 && cluster.node_of("urgent").is_none());

    let _manager = cluster.controller_manager(&["resourceclaim-controller"]);
    assert_eq!(wait_for_bind(&cluster, "urgent"), "n1");
    let mut all: Vec<String> = cluster.list(CLAIMS).iter().flat_map(allocated).collect();
    all.sort();
    assert_eq!((all, survivors()), (vec!["n1/gpu-0".to_owned(), "n1/gpu-1".to_owned()], 1));

    // The controller makes the claim of a template, and the pod waits for its device.
    cluster.create_all(&[devices::template("one", 1), devices::with_template(pod("made", "1"), "one")]);
    wait_until("its claim to be found", || {
        wait_for_mark(&cluster, "made", "Unschedulable").contains("cannot allocate")
    });
    cluster.delete(&format!("{PODS}/urgent"));
    assert_eq!(wait_for_bind(&cluster, "made"), "n1");
}

#[test]
fn shares_tolerations_and_binding_conditions_are_written_and_obeyed() {
    let Some(cluster) = with_alpha_features() else { return };
    let policy = json!({"default": "1Gi", "validRange": {"min": "1Gi", "step": "1Gi"}});
    let device = json!({
        "name": "gpu-0", "allowMultipleAllocations": true, "capacity": {"memory": {"value": "8Gi", "requestPolicy": policy}},
        "bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"],
    });
    let rule = json!({
        "apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": {"name": "repair"},
        "spec": {"deviceSelector": {"driver": DRIVER}, "taint": {"key": "repair", "effect": "NoSchedule"}},
    });
    cluster.create_all(&[class(), node("n1", "8"), slice_of("n1", json!([device])), rule]);
    let tolerations = json!([{"key": "repair", "operator": "Exists"}]);
    let share = json!({"capacity": {"requests": {"memory": "1500Mi"}}, "tolerations": tolerations});
    cluster.create_all(&[claim("tolerant", share), claim("wary", json!({}))]);
    cluster.create_all(&["tolerant", "wary"].map(|name| with_claim(pod(name, "1"), name)));
    let _berth = Berth::start(&cluster, &[]);

    assert!(wait_for_mark(&cluster, "wary", "Unschedulable").contains("1 cannot allocate all claims"));
    let result_other_than = |old: &Value| {
        wait_for("an allocation", || {
            let result = stored(&cluster, "tolerant")["status"]["allocation"]["devices"]["results"][0].clone();
            (result.is_object() && result["shareID"] != old["shareID"]).then_some(result)
        })
    };
    let report = |result: &Value, condition: &str| {
        let condition = json!({
            "type": condition, "status": "True", "reason": condition, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        let device = json!({"driver": DRIVER, "pool": "n1", "device": "gpu-0", "shareID": result["shareID"], "conditions": [condition]});
        cluster.patch_status(&format!("{CLAIMS}/tolerant"), json!({"devices": [device]}));
    };
    let first = result_other_than(&Value::Null);
    assert_eq!((&first["consumedCapacity"], &first["tolerations"]), (&json!({"memory": "2147483648"}), &tolerations));
    holds_for(A_WHILE, "it to wait for its device", || cluster.node_of("tolerant").is_none());

    report(&first, "Broken");
    report(&result_other_than(&first), "Attached");
    assert_eq!(wait_for_bind(&cluster, "tolerant"), "n1");
}

#[test]
fn an_extended_resource_gets_a_claim_of_its_own_which_goes_if_the_bind_fails() {
    let Some(cluster) = with_alpha_features() else { return };
    cluster.create(&class().with_spec(json!({"extendedResourceName": "example.com/gpu"})));
    let container =
        |name, count| json!({"name": name, "image": "work", "resources": {"limits": {"example.com/gpu": count}}});
    let asking = pod("a", "1").with_spec(json!({"containers": [container("one", 1), container("two", 2)]}));
    cluster.create_all(&[node("n1", "8"), slice("n1", 3), asking]);
    let ban = refuse_binds(&cluster, "object.metadata.name != 'a'", "a");
    let _berth = Berth::start(&cluster, &[]);
    wait_until("its claim to be deleted", || writes(&cluster).iter().any(|it| it.starts_with("delete resourceclaims")));

    cluster.delete(&ban);
    assert_eq!(wait_for_bind(&cluster, "a"), "n1");
    let status = &cluster.pod("a").unwrap()["status"]["extendedResourceClaimStatus"];
    let mapping = |container, request| json!({"containerName": container, "resourceName": "example.com/gpu", "requestName": request});
    assert_eq!(
        status["requestMappings"],
        json!([mapping("one", "container-0-request-0"), mapping("two", "container-1-request-0")])
    );
    let made = stored(&cluster, status["resourceClaimName"].as_str().unwrap());
    assert_eq!(allocated(&made), ["n1/gpu-0", "n1/gpu-1", "n1/gpu-2"]);
    assert_eq!(reserved_for(&made, "name"), ["a"]);
    assert_eq!(made["metadata"]["ownerReferences"][0]["name"], "a");

    cluster.create_all(&[claim("late", json!({})), with_claim(pod("late", "1"), "late")]);
    wait_until("no device to be left", || wait_for_mark(&cluster, "late", "Unschedulable").contains("cannot allocate"));
}
