use super::*;

fn verdict(text: &str) -> Result<bool, String> {
    let text =
        text.replace("$a", "device.attributes['gpu.example.com']").replace("$c", "device.capacity['gpu.example.com']");
    let attributes = [
        ("model", Attribute::String("NVIDIA A100-80GB".into())),
        ("index", Attribute::Int(2)),
        ("rdma", Attribute::Bool(true)),
        ("driverVersion", Attribute::Version("570.86.15".into())),
        ("example.org/root", Attribute::String("pci0".into())),
    ];
    let device = Device { capacities: vec![memory(80 * GI)], ..device("gpu-0", &attributes) };
    let verdict = Selector::compile(&text).and_then(|mut selector| selector.matches(&DRIVER.into(), &device));
    verdict.map_err(|fault| fault.to_string())
}

#[test]
fn the_functions_of_kubernetes_give_its_answers() {
    let true_ones = [
        "device.driver == 'gpu.example.com' && !device.allowMultipleAllocations",
        "$a.rdma && $a['index'] in [1, 2] && device.attributes['example.org'].root != 'pci1'",
        r"$a.model.lowerAscii().matches('a\\d00') && $a.model.split(' ')[1].startsWith('A100')",
        "$a.model.find('[0-9]+') == '100' && $a.model.findAll('[0-9]+') == ['100', '80']",
        "$c.memory == quantity('81920Mi') && $c.memory.compareTo(quantity('85G')) == 1",
        "$c.memory.add(quantity('1Gi')).sub(1).isLessThan(quantity('81Gi')) && $c.memory.asInteger() / 1073741824 == 80",
        "sign(quantity('-1m')) == -1 && !quantity('1500m').isInteger() && quantity('1500m').asApproximateFloat() == 1.5",
        "isQuantity('1e3') && !isQuantity('1GB') && isSemver('1.2.3') && !isSemver('v1.2') && isSemver('v1.02', true)",
        "$a.driverVersion.isLessThan(semver('570.124.6')) && $a.driverVersion.minor() == 86",
        "semver('v08.0', true) == semver('8.0.0+build') && semver('1.0.0').isGreaterThan(semver('1.0.0-rc.1'))",
        "has($a.index) && !has($a.other) && 'index' in $a && $a.?other.orValue(7) == 7 && $a.?index.orValue(7) == 2",
        "!has(device.attributes['unknown.org'].index) && !('unknown.org' in device.attributes)",
        "device.attributes['unknown.org'] == {} && size($a) == 4 && $a.exists(name, name == 'rdma')",
        "cel.bind(gpu, $a, gpu.index == 2 && ['H100', 'A100'].exists(word, gpu.model.contains(word)))",
        "($a.other == 0 || true) && !(false && $a.other == 0) && !($a.other == 0 && false)",
        "[1, 2, 3].map(x, x * 2).filter(x, x > 2) == [4, 6] && [5].all(i, x, i == 0 && x == 5)",
        "sets.contains([1, 2], [2]) && cidr('10.0.0.0/8').containsIP('10.1.2.3') && type($a.index) == int",
    ];
    for text in true_ones {
        assert_eq!(verdict(text), Ok(true), "{text}");
        assert_eq!(verdict(&format!("!({text})")), Ok(false), "{text}");
    }
}

#[test]
fn an_error_is_no_mismatch() {
    let cases = [
        ("!($a.other == 0)", "CEL runtime error: no such key: other"),
        ("$a.driverVersion != '570.86.15'", "no such overload"),
        ("$c.memory > quantity('1Gi')", "CEL runtime error"),
        ("$a.index", "not bool"),
        ("quantity('1.5').asInteger() == 1", "cannot convert"),
        ("$a.model.matches('(')", "no regular expression"),
        ("device.name == 'gpu-0'", "no such key: name"),
        ("$a.index ==", "CEL compile error"),
        ("url('https://example.com').getHost() == ''", "Berth does not have the function"),
    ];
    for (text, words) in cases {
        assert!(verdict(text).is_err_and(|fault| fault.contains(words)), "{text}: {:?}", verdict(text));
    }
}

#[test]
fn an_expression_that_costs_too_much_is_stopped_even_where_errors_are_hidden() {
    let doubling = (0..12).fold("size(s) > 0".to_owned(), |body, _| format!("cel.bind(s, s + s + s + s, {body})"));
    let loops = (0..9).fold("true".to_owned(), |body, _| format!("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, {body})"));
    let replacing = format!("'aaaaaaaa'{} != ''", ".replace('', 'aaaaaaaaaaaaaaaa')".repeat(12));
    for text in [format!("cel.bind(s, 'ab', {doubling})"), loops, replacing, "size(lists.range(900000)) > 0".into()] {
        assert_eq!(verdict(&format!("{text} || true")), Err("CEL runtime error: cost limit exceeded".into()), "{text}");
    }
}

#[test]
fn an_expression_that_is_too_long_or_too_deep_is_refused() {
    let nested = format!("{}true{}", "(".repeat(4000), ")".repeat(4000));
    let chains = [format!("1{} > 0", "+1".repeat(4000)), format!("device{}", ".a".repeat(4000))];
    for text in [nested, "true || ".repeat(2000) + "true"].into_iter().chain(chains) {
        assert!(verdict(&text).is_err_and(|fault| fault.starts_with("CEL compile error")), "{text:.20}");
    }
}

#[test]
fn a_verdict_is_shared_only_by_devices_that_agree_in_what_was_read() {
    let gpu = |number: i64| {
        let (uuid, spare) = (Attribute::Int(number), ("spare", Attribute::Bool(true)));
        let mut attributes = vec![("uuid", uuid), ("rack", Attribute::Int(number % 3))];
        attributes.extend((number % 5 == 0).then_some(spare));
        device("gpu", &attributes)
    };
    type Expected = fn(i64) -> bool;
    let cases: [(&str, Expected, u64); 4] = [
        ("a.rack == 1", |number| number % 3 == 1, 3),
        ("a.rack == 2 && has(a.spare)", |number| number % 15 == 5, 9),
        ("a.rack == 2 && a.uuid > 50", |number| number % 3 == 2 && number > 50, 100),
        ("size(a) == 3", |number| number % 5 == 0, 100),
    ];
    for (text, expected, most_evaluations) in cases {
        let mut selector = Selector::compile(&format!("cel.bind(a, device.attributes['{DRIVER}'], {text})")).unwrap();
        for number in 0..100 {
            assert_eq!(selector.matches(&DRIVER.into(), &gpu(number)), Ok(expected(number)), "{text} on {number}");
        }
        assert!(selector.evaluations <= most_evaluations, "{text}: {}", selector.evaluations);
    }
}
