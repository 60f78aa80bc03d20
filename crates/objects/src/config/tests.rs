use std::io::Write;

use base64::Engine as _;
use flate2::write::GzEncoder;

use super::*;

const VOLCANO: &str = "actions: allocate, backfill\ntiers:\n- plugins: [{name: gang}, {name: predicates}]\n";
const YUNIKORN: &str = "partitions:\n- queues: [{name: root, submitacl: '*'}]\n";

/// The warnings of a valid text, each as `LINE: MESSAGE`.
pub fn warnings(dialect: Dialect, text: &str) -> Vec<String> {
    let config = Config::parse(dialect, "", text).unwrap();
    config.warnings().iter().map(|note| note.to_string().trim_start_matches(':').to_owned()).collect()
}

#[track_caller]
pub fn assert_each_holds(found: &[String], wanted: &[&str]) {
    let agree = found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| found.contains(wanted));
    assert!(agree, "found {found:#?}\nwanted {wanted:#?}");
}

fn config_map(name: &str, section: &str, entries: &[(&str, &str)]) -> String {
    let entries: BTreeMap<_, _> = entries.iter().copied().collect();
    let map = serde_json::json!({"kind": "ConfigMap", "metadata": {"name": name}, section: entries});
    format!("---\n{map}\n")
}

fn zipped(text: &[u8]) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    base64::engine::general_purpose::STANDARD.encode(encoder.finish().unwrap())
}

fn only(text: &str) -> Config {
    let [config] = load("f", text).unwrap().try_into().unwrap();
    config
}

fn error(text: &str) -> String {
    load("f", text).unwrap_err().to_string()
}

#[test]
fn the_dialect_is_told_from_the_content() {
    let both = load("f", &format!("{YUNIKORN}---\n{VOLCANO}")).unwrap();
    assert_eq!(both.iter().map(Config::dialect).collect::<Vec<_>>(), Dialect::ALL);
    assert_eq!(load("f", &format!("{VOLCANO}---\n{YUNIKORN}").replace('\n', "\r")).unwrap()[1].text(), YUNIKORN);
    assert!(both.iter().all(|config| config.warnings().is_empty()), "{both:?}");
    assert_eq!(only(&config_map("any", "data", &[("queues.yaml", YUNIKORN)])).dialect(), Dialect::YuniKorn);
    assert_eq!(only(&config_map("any", "data", &[("custom.conf", VOLCANO)])).dialect(), Dialect::Volcano);
    assert_eq!(only("queues.yaml: |\n  partitions: []\n").dialect(), Dialect::YuniKorn);
    assert!(error(&config_map("any", "data", &[("queues.yaml", "mail: 3")])).contains("no configuration found"));
}

#[test]
fn two_configurations_of_one_dialect_are_an_error() {
    assert!(error(&format!("{VOLCANO}---\n{VOLCANO}")).contains("a second Volcano configuration"));
}

#[test]
fn a_line_in_a_config_map_is_that_of_the_file() {
    let text = "kind: ConfigMap\nmetadata: {name: yunikorn-configs}\ndata:\n  queues.yaml: |\n    partitions:\n    - queue: []\n";
    assert_eq!(error(text), "f:6: partition: unknown field `queue`; did you mean `queues`?");
    assert!(error(&text.replace("|\n", "|\n\n")).starts_with("f:7: "));
    assert!(error(&format!("{VOLCANO}---\n# note\npartitions: 3\n")).starts_with("f:6: "));
}

#[test]
fn an_error_quotes_its_lines_with_their_numbers_in_the_file() {
    let text = "kind: ConfigMap\nmetadata: {name: yunikorn-configs}\ndata:\n  queues.yaml: |\n    partitions:\n    - queue: []\n";
    let snippet = |text: &str| load("f", text).unwrap_err().snippet.unwrap();
    assert_eq!(&*snippet(text), "  |\n5 | partitions:\n6 | - queue: []\n  | ^^^^^^^^^^^");
    assert!(snippet("tiers: []\nactions: alocate\n").contains("2 | actions: alocate"));
    assert!(snippet("tiers: []\nactions: a: b\n").contains("2 | actions: a: b"));
}

#[test]
fn quoted_text_and_flow_collections_may_go_on_at_the_left_margin() {
    let volcano = "actions: 'allocate,\nbackfill'\ntiers:\n- plugins: [{name: gang},\n{name:\npredicates}\n]\n";
    let yunikorn = "partitions:\n- queues: [{name: root,\nsubmitacl: \"ann\nstaff\"}\n]\n";
    for text in [volcano, yunikorn] {
        assert_eq!(only(text).warnings(), []);
    }
    let in_a_map = only(&config_map("yunikorn-configs", "data", &[("queues.yaml", yunikorn)]));
    assert_eq!(in_a_map.warnings(), []);
}

#[test]
fn yunikorn_configs_lies_over_its_defaults_key_by_key() {
    let defaults = [("queues.yaml", "nonsense"), ("gpu.yaml", YUNIKORN), ("service.placeholderImage", "a")];
    let defaults = config_map("yunikorn-defaults", "data", &defaults);
    let main = [("service.policyGroup", "gpu"), ("service.placeholderImage", "b")];
    let config = only(&(config_map("yunikorn-configs", "data", &main) + &defaults));
    assert_eq!((config.text(), config.setting("service.placeholderImage")), (YUNIKORN, Some("b")));
    assert!(error(&defaults).contains("expected a map"));
}

#[test]
fn a_yunikorn_config_map_without_queues_means_the_default() {
    let config = only(&config_map("yunikorn-configs", "data", &[("queues.yaml", " \n"), ("queue.yaml", YUNIKORN)]));
    assert_eq!(config.text(), yunikorn::BUILT_IN);
    assert_eq!(config.warnings()[0].message, "ConfigMap key `queue.yaml` is ignored; did you mean `queues.yaml`?");
}

#[test]
fn zipped_keys_are_read_up_to_a_cap() {
    let map = |bytes: &[u8]| config_map("yunikorn-configs", "binaryData", &[("queues.yaml.gz", &zipped(bytes))]);
    assert_eq!(only(&map(YUNIKORN.as_bytes())).text(), YUNIKORN);
    assert!(error(&map(&vec![b' '; 17 << 20])).contains("more than 16 MiB"));
    let not_zipped = config_map("yunikorn-configs", "binaryData", &[("queues.yaml.gz", "YWJjZGVmZ2hpamts")]);
    assert!(error(&not_zipped).contains("not gzipped"));
}

#[test]
fn anchors_and_merge_keys_work() {
    let text = "partitions:\n- queues:\n  - &a {name: a, submitacl: '*', maxapplications: 3}\n  - {<<: *a, name: b}\n";
    let config = only(text);
    let Rules::YuniKorn(rules) = config.rules() else { panic!() };
    let limits: Vec<_> = rules.queues().map(|queue| (queue.name.as_str(), queue.max_applications)).collect();
    assert_eq!(limits, [("root", None), ("root.a", Some(3)), ("root.b", Some(3))]);
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let levels = (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)));
    assert!(error(&format!("a0: &a0 x\n{}", levels.collect::<String>())).contains("aliases expand"));
    let chain = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1));
    assert!(error(&format!("a0: &a0 x\n{}", chain.collect::<String>())).contains("levels deep"));
    assert!(error(&"- ".repeat(100_000)).starts_with("f:1: "));
    assert!(error("a: &a [*a]").starts_with("f:1: bad YAML"));
}

#[test]
fn durations_are_those_of_go() {
    let read = ["1h30m", "1.5s", "300ms", "0s", "-1s", "10", "1 hour", "PT1H", "1d", ""].map(duration);
    let milliseconds = read.map(|span| span.map_or(0, |span| span.as_millis()));
    assert_eq!(milliseconds, [5_400_000, 1500, 300, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn damaged_files_are_read_or_refused_with_a_place() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["", ":", "- ", "\n", "é", "*", "&a ", "[", "{", "'", "9999999999999999999", "-1", "~", "---\n", "|"];
    let seeds = yunikorn::tests::verdicts().map(|(text, _)| text).take(40).chain([volcano::tests::EVERYTHING.into()]);
    for seed in seeds {
        for _ in 0..25 {
            let (mut text, at) = (seed.clone(), random.usize(..seed.len() - 4));
            text.replace_range(at..at + random.usize(..4), pieces[random.usize(..pieces.len())]);
            let notes = load("f", &text).map_or_else(|note| vec![note], |configs| configs[0].warnings().to_vec());
            let lines = 1..=text.lines().count() + 1;
            assert!(notes.iter().all(|note| note.line.is_none_or(|line| lines.contains(&line))), "{text}\n{notes:?}");
        }
    }
}
