use serde_json::{Value, json};

use crate::{Kind, Object, decode, snapshot_item};

fn claim(exactly: Value) -> Vec<u8> {
    let config = json!([{"opaque": {"driver": "x.io", "parameters": {"password": "hunter2"}}}]);
    let devices = json!({"requests": [{"name": "gpu", "exactly": exactly}], "config": config});
    let allocation = json!({"devices": {"config": config, "results": [{"request": "gpu", "driver": "x.io", "pool": "n1", "device": "d0"}]}});
    let status = json!({"allocation": allocation, "devices": [{"data": {"password": "hunter2"}}]});
    json!({"metadata": {"name": "c", "uid": "1"}, "spec": {"devices": devices}, "status": status}).to_string().into()
}

#[test]
fn a_snapshot_keeps_a_claims_meaning_and_leaves_out_its_parameters() {
    let original = claim(json!({"deviceClassName": "gpu", "count": 2, "capacity": {"requests": {"memory": "1Gi"}}}));
    let item = snapshot_item(Kind::ResourceClaim, &original).unwrap().to_string();
    assert!(!item.contains("hunter2"), "{item}");
    let read = |json: &[u8]| decode(Kind::ResourceClaim, json).unwrap().object;
    assert_eq!(read(item.as_bytes()), read(&original));
}

#[test]
fn a_field_that_berth_lacks_makes_a_claim_unsupported_in_a_snapshot_too() {
    let original = claim(json!({"deviceClassName": "gpu", "derivedAttributes": []}));
    let item = snapshot_item(Kind::ResourceClaim, &original).unwrap().to_string();
    for json in [&original, item.as_bytes()] {
        let Object::ResourceClaim(claim) = decode(Kind::ResourceClaim, json).unwrap().object else { panic!() };
        assert!(claim.value.unsupported.unwrap().starts_with("spec.devices.requests[0].exactly.derivedAttributes: "));
    }
}

#[test]
fn an_unhealthy_card_has_no_slots_unless_the_agent_calls_them_all_so() {
    let slots = |register: &str| -> Vec<i64> {
        let node = json!({"metadata": {"name": "n1", "annotations": {"volcano.sh/node-vgpu-register": register}}});
        let item = snapshot_item(Kind::Node, node.to_string().as_bytes()).unwrap().to_string();
        let Object::Node(node) = decode(Kind::Node, item.as_bytes()).unwrap().object else { panic!() };
        node.value.cards.iter().map(|card| card.slots).collect()
    };
    assert_eq!(slots("a,10,100,NVIDIA-T4,false,hami-core:b,10,100,NVIDIA-T4,true,hami-core:"), [0, 10]);
    assert_eq!(slots("a,10,100,NVIDIA-T4,false:b,10,100,NVIDIA-T4,false:"), [10, 10]);
    assert_eq!(slots("a,10,100,NVIDIA-T4,true:a,5,100,NVIDIA-T4,true:b,ten,100,NVIDIA-T4,true:"), [10]);
}
