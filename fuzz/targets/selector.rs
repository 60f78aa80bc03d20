#![no_main]

use berth_devices::{Attribute, Capacity, Device, Selector};

/// The attributes `a` to `d` and the capacity `m`, all of the driver `x`.
fn device(number: i64) -> Device {
    let attributes = [
        ("x/a", Attribute::Int(number)),
        ("x/b", Attribute::Bool(number > 1)),
        ("x/c", Attribute::String("A100".into())),
        ("x/d", Attribute::Version("1.2.3".into())),
    ];
    let capacity = Capacity { name: "m".into(), qualified_name: "x/m".into(), value: 80_000, ..Capacity::default() };
    let attributes = attributes.into_iter().skip(usize::from(number == 0)).map(|(name, value)| (name.into(), value));
    Device { attributes: attributes.collect(), capacities: vec![capacity], ..Device::default() }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(mut seasoned) = Selector::compile(text) else { return };
    // A verdict that is taken over from an earlier device must be the one that a fresh selector gives.
    for device in (0..3).map(device) {
        let fresh = Selector::compile(text).unwrap().matches(&"x".into(), &device);
        assert_eq!(seasoned.matches(&"x".into(), &device).ok(), fresh.ok());
    }
});
