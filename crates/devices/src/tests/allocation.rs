use super::*;

fn ask(name: &str, count: u32) -> Ask {
    Ask { name: name.into(), class: "any".into(), count: Count::Exactly(count), ..Ask::default() }
}

fn claim(asks: impl IntoIterator<Item = Ask>) -> ClaimSpec {
    let requests = asks.into_iter().map(|ask| Request { alternatives: vec![ask] });
    ClaimSpec { requests: requests.collect(), constraints: Vec::new() }
}

fn numbered(count: i64, of_each: impl Fn(i64) -> i64) -> impl Iterator<Item = Device> {
    (0..count).map(move |number| device(&format!("d{number}"), &[("group", Attribute::Int(of_each(number)))]))
}

fn names(inventory: &Devices, spec: ClaimSpec) -> Result<Vec<Name>, NoAllocation> {
    Ok(allocate(inventory, &[spec])?.concat().into_iter().map(|grant| grant.device.name).collect())
}

#[test]
fn counting_dismisses_large_requests_that_cannot_be_met() {
    let devices = inventory(slice(numbered(23, |number| number / 2)));
    assert_eq!(names(&devices, claim([ask("a", 12), ask("b", 12)])), Err(NoAllocation::Conflict));
    assert_eq!(names(&devices, claim([ask("a", 12), ask("b", 11)])).unwrap().len(), 23);

    let apart = vec![Constraint { attribute: qualify(DRIVER, "group"), is_distinct: true, ..Constraint::default() }];
    let spread = |count| ClaimSpec { constraints: apart.clone(), ..claim([ask("a", 6), ask("b", count)]) };
    assert_eq!(names(&devices, spread(7)), Err(NoAllocation::Conflict));
    assert_eq!(names(&devices, spread(6)).unwrap().len(), 12);
}

#[test]
fn a_claim_holds_at_most_32_devices() {
    let devices = inventory(slice(numbered(40, |_| 0)));
    assert_eq!(names(&devices, claim([Ask { count: Count::All, ..ask("a", 0) }])), Err(NoAllocation::Conflict));
    assert!(allocate(&devices, &[claim([ask("a", 20)]), claim([ask("a", 20)])]).is_ok());
}

#[test]
fn the_smallest_device_goes_first_and_one_that_must_be_attached_last() {
    let sized = |name, size| Device { capacities: vec![memory(size * GI)], ..device(name, &[]) };
    let remote = Device { binding_conditions: vec!["attached".into()], ..sized("remote", 10) };
    let devices = inventory(slice([remote, sized("large", 80), sized("small", 24)]));
    assert_eq!(names(&devices, claim([ask("a", 3)])).unwrap(), ["small", "large", "remote"]);
}

#[test]
fn a_pool_gives_devices_only_while_its_newest_generation_is_complete_and_valid() {
    let mut devices = inventory(slice([device("old", &[])]));
    let mut put = |name: &str, device_name: &str| {
        let newer = Slice { generation: 2, slice_count: 2, ..slice([device(device_name, &[])]) };
        devices.put_slice(name.into(), Some(newer));
        (names(&devices, claim([ask("a", 1)])), names(&devices, claim([Ask { count: Count::All, ..ask("a", 0) }])))
    };
    assert!(matches!(put("first", "a"), (Err(NoAllocation::TooFew { .. }), Err(NoAllocation::IncompletePool(_)))));
    assert!(matches!(put("second", "a"), (Err(_), Err(_))));
    assert_eq!(put("second", "b").1.unwrap(), ["a", "b"]);
}

#[test]
fn a_device_stays_taken_while_its_slice_goes_and_comes_back() {
    let mut devices = inventory(slice([device("a", &[])]));
    let taken = allocate(&devices, &[claim([ask("a", 1)])]).unwrap().concat();
    devices.count(&taken, 1);
    devices.put_slice("slice".into(), None);
    devices.put_slice("another".into(), Some(slice([device("a", &[])])));
    assert!(names(&devices, claim([ask("a", 1)])).is_err());
    assert!(!devices.is_overdrawn(&taken));
    devices.count(&taken, 1);
    assert!(devices.is_overdrawn(&taken));
    devices.count(&taken, -1);
    devices.count(&taken, -1);
    assert_eq!(names(&devices, claim([ask("a", 1)])).unwrap(), ["a"]);
}

#[test]
fn a_rule_taints_the_devices_that_it_names_for_as_long_as_it_exists() {
    let mut devices = inventory(slice([device("a", &[]), device("b", &[])]));
    let taint = Taint { key: "repair".into(), effect: "NoSchedule".into(), ..Taint::default() };
    devices.put_taint_rule("rule".into(), Some(TaintRule { device: Some("a".into()), taint, ..TaintRule::default() }));
    assert_eq!(names(&devices, claim([ask("a", 1)])).unwrap(), ["b"]);
    devices.put_taint_rule("rule".into(), None);
    assert_eq!(names(&devices, claim([ask("a", 1)])).unwrap(), ["a"]);
}

#[test]
fn a_device_with_a_field_that_berth_lacks_is_never_given_and_is_named() {
    let devices = inventory(slice([Device { unsupported: Some("novelty".into()), ..device("a", &[]) }]));
    let expected = NoAllocation::Unsupported("device gpu.example.com/n1/a: novelty".into());
    assert_eq!(names(&devices, claim([ask("a", 1)])), Err(expected));
}

#[test]
fn a_selector_runs_once_for_like_devices_and_its_fault_is_quoted() {
    let devices = inventory(slice(numbered(100, |number| number % 2)));
    let picky = |text: &str| claim([Ask { selectors: vec![text.into()], ..ask("a", 1) }]);
    assert_eq!(names(&devices, picky("device.attributes['gpu.example.com'].group == 1")).unwrap(), ["d1"]);
    assert_eq!(devices.evaluations(), 2);

    let broken = Arc::new(picky("device.attributes['gpu.example.com'].index\n  == 1"));
    let expected = "claim ns/c: selector #0: CEL runtime error: no such key: index, on device gpu.example.com/n1/d0, \
        in `device.attributes['gpu.example.com'].index == 1`";
    assert_eq!(devices.prepare("ns/c", &broken, |_| true).err().unwrap(), crate::ClaimFault::Invalid(expected.into()));
    assert!(devices.prepare("ns/c", &broken, |_| false).is_ok());
}
