mod allocation;
mod brute_force;
mod cards;
mod packing;
mod selectors;

use std::sync::Arc;

use crate::*;

const DRIVER: &str = "gpu.example.com";
const NODE: Name = Name::new_static("n1");
const GI: Millis = 1000 << 30;

/// A node selector is just its verdict.
type Devices = Inventory<bool>;

/// `BERTH_SEEDS=50` runs fifty times as many.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("BERTH_SEEDS").map_or(1, |times| times.parse().unwrap())
}

fn device(name: &str, attributes: &[(&str, Attribute)]) -> Device {
    let attributes = attributes.iter().map(|(name, value)| (qualify(DRIVER, name), value.clone()));
    Device { name: name.into(), attributes: attributes.collect(), ..Device::default() }
}

fn memory(value: Millis) -> Capacity {
    Capacity { name: "memory".into(), qualified_name: qualify(DRIVER, "memory"), value, ..Capacity::default() }
}

fn slice(devices: impl IntoIterator<Item = Device>) -> Slice<bool> {
    Slice {
        pool: PoolId { driver: DRIVER.into(), name: NODE },
        generation: 1,
        slice_count: 1,
        devices: devices.into_iter().map(|device| (device, Reach::Node(NODE))).collect(),
        counters: Vec::new(),
    }
}

/// With a class `any`.
fn inventory(slice: Slice<bool>) -> Devices {
    let mut inventory = Devices::default();
    inventory.put_class("any".into(), Some(DeviceClass::default()));
    inventory.put_slice("slice".into(), Some(slice));
    inventory
}

fn allocate(inventory: &Devices, claims: &[ClaimSpec]) -> Result<Vec<Allocation>, NoAllocation> {
    let prepare = |spec: &ClaimSpec| inventory.prepare("ns/claim", &Arc::new(spec.clone()), |_| true).unwrap();
    let prepared: Vec<PreparedClaim> = claims.iter().map(prepare).collect();
    let site = Site { name: &NODE, matches: &|verdict| *verdict };
    Ok(inventory.allocate(&prepared.iter().collect::<Vec<_>>(), &site, None)?.allocations())
}
