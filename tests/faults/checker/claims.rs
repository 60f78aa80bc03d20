//! No device is in two claims at once, a pod is bound only with devices of its node, and none stays taken for nothing.

use std::collections::BTreeMap;

use super::Violation;
use crate::history::{Claim, Pod};

/// By UID.
#[derive(Default)]
pub struct Claims(BTreeMap<String, Claim>);

impl Claims {
    pub fn put(&mut self, claim: &Claim) -> Option<Violation> {
        self.0.remove(&claim.uid);
        let twice = claim.devices.iter().find(|device| self.0.values().any(|other| other.devices.contains(device)));
        let violation = twice.map(|device| Violation::DeviceGivenTwice(device.clone()));
        self.0.insert(claim.uid.clone(), claim.clone());
        violation
    }

    pub fn remove(&mut self, uid: &str) {
        self.0.remove(uid);
    }

    /// For a pod that is being bound. It claims a device for each of its cores.
    pub fn check_bind(&self, pod: &Pod, node: &str) -> Option<Violation> {
        let own = self.0.values().filter(|claim| claim.reserved_for.contains(&pod.uid));
        let on_its_node = own.flat_map(|claim| &claim.devices).filter(|device| device.starts_with(&format!("{node}/")));
        (pod.has_claim && on_its_node.count() as i64 != pod.cores)
            .then(|| Violation::BoundWithoutDevices(pod.name.clone()))
    }

    pub fn leaks(&self, pods: &[Pod]) -> Vec<Violation> {
        leaks(self.0.values(), pods)
    }
}

/// What may be so for a while, but not once the cluster has settled.
pub fn leaks<'a>(claims: impl IntoIterator<Item = &'a Claim>, pods: &[Pod]) -> Vec<Violation> {
    let is_used = |claim: &Claim| pods.iter().any(|pod| pod.node.is_some() && claim.reserved_for.contains(&pod.uid));
    let unused = claims.into_iter().filter(|claim| !is_used(claim));
    unused.flat_map(|claim| &claim.devices).map(|device| Violation::LeakedDevice(device.clone())).collect()
}

#[test]
fn each_fault_with_devices_is_caught() {
    let claim = |uid: &str, device: &str| Claim {
        uid: uid.into(),
        devices: vec![device.into()],
        reserved_for: vec![uid.into()],
    };
    let pod = |uid: &str| Pod { name: uid.into(), uid: uid.into(), cores: 1, has_claim: true, ..Pod::default() };
    let mut claims = Claims::default();
    assert_eq!([claims.put(&claim("a", "n1/gpu-0")), claims.put(&claim("a", "n1/gpu-0"))], [None, None]);
    assert_eq!(claims.check_bind(&pod("a"), "n1"), None);
    assert_eq!(claims.check_bind(&pod("a"), "n2"), Some(Violation::BoundWithoutDevices("a".into())));
    assert_eq!(claims.check_bind(&pod("b"), "n1"), Some(Violation::BoundWithoutDevices("b".into())));
    assert_eq!(claims.leaks(&[pod("a")]), [Violation::LeakedDevice("n1/gpu-0".into())]);
    assert_eq!(claims.leaks(&[Pod { node: Some("n1".into()), ..pod("a") }]), []);
    assert_eq!(claims.put(&claim("b", "n1/gpu-0")), Some(Violation::DeviceGivenTwice("n1/gpu-0".into())));
}
