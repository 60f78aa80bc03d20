use serde_json::{Value, json};

use super::{split, to_json, transcode};

fn documents(json: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(json).into_iter().collect::<Result<_, _>>().unwrap()
}

fn value(yaml: &str) -> Value {
    documents(&to_json(yaml, &|_| {}).unwrap()).remove(0)
}

fn refusal(yaml: &str) -> String {
    to_json(yaml, &|_| {}).unwrap_err().message
}

/// What each line holds, brackets and commas aside.
fn lines(json: &str) -> Vec<String> {
    json.split('\n').map(|line| line.replace(['[', ']', '{', '}', ',', ' '], "")).collect()
}

#[test]
fn unquoted_words_mean_what_they_do_to_kubectl() {
    assert_eq!(
        value("[yes, Off, ~, 0644, 0x1F, 1_000, -7, .5, 1e3, 089, 'yes', !!str 12]"),
        json!([true, false, null, 420, 31, 1000, -7, 0.5, 1000.0, 89.0, "yes", "12"])
    );
    for word in ["100m", "1.2.3", "2026-01-01", "1e9999", "0x", "+-1", "y", "1:30"] {
        assert_eq!(value(word), word);
    }
}

#[test]
fn quoted_text_and_flow_collections_may_go_on_at_any_indentation() {
    let cases = [
        ("a:\n  b: 'one\n  two'", json!("one two")),
        ("a:\n  b: \"one\\\ntwo\n\"", json!("onetwo ")),
        ("a:\n  b: [one,\ntwo\n]", json!(["one", "two"])),
        ("a:\n  b: [one\ntwo]", json!(["one two"])),
        ("a:\n  b: {c: 1,\n\"d\":\n2\n}", json!({"c": 1, "d": 2})),
        ("a:\n  b:\n  - {c: 'one\n- two'}", json!([{"c": "one - two"}])),
    ];
    for (yaml, expected) in cases {
        assert_eq!(value(yaml), json!({"a": {"b": expected}}), "{yaml}");
    }
}

#[test]
fn own_keys_stand_over_merged_ones_and_earlier_over_later() {
    let merged = value("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\nd: {<<: &e {w: 4}}\nf: *e");
    assert_eq!(merged["c"], json!({"x": 3, "y": 1, "z": 2}));
    assert_eq!((&merged["d"], &merged["f"]), (&json!({"w": 4}), &json!({"w": 4})));
}

#[test]
fn every_key_stays_on_its_line() {
    let yaml = "# one\na: &a\n  b: |\n    text\n  <<:\n    m: 1\nc: *a\n---\nd:\n-\n- e\n";
    let json = to_json(yaml, &|_| {}).unwrap();
    let line_of = |token: &str| json.lines().position(|line| line.contains(token)).unwrap() + 1;
    assert_eq!([r#""a""#, r#""b""#, r#""c""#, r#""d""#, r#""e""#].map(line_of), [2, 3, 7, 9, 11]);
}

#[test]
fn an_alias_bomb_is_refused() {
    let levels =
        (1..30).map(|level| format!("l{level}: &l{level} [{}]\n", vec![format!("*l{}", level - 1); 9].join(",")));
    let bomb = format!("l0: &l0 ha\n{}", levels.collect::<String>());
    assert!(refusal(&bomb).contains("aliases expand past the limit"));
    assert!(refusal("a: &a [*a]").contains("its own anchor"));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(refusal(&format!("{}x", "- ".repeat(200))).contains("limit of 128"));
    assert!(to_json(&"[".repeat(100_000), &|_| {}).is_err());
}

#[test]
fn an_unrendered_template_is_named_as_one() {
    assert!(refusal("replicas: {{ .Values.count }}").contains("render it first"));
}

#[test]
fn pieces_give_what_the_whole_gives() {
    let list = "apiVersion: v1\nitems:\n- a: 1\n  b:\n  - 2\n# note\n- c: |\n    - text\n\n- {d: 4}\nkind: List\n";
    let indented = "items:\r\n  - a: 1\r\n  - b:\r\n    - 2\r\n";
    for yaml in [list.into(), indented.into(), format!("x: 1\n---\n{list}---\n{indented}--- {{y: 2}}\n---\n")] {
        let whole = transcode::to_json(&yaml, 0).unwrap();
        for piece_bytes in 1..yaml.len() {
            let joined = split::to_json(&yaml, piece_bytes, &|_| {}).unwrap();
            assert_eq!(documents(&joined), documents(&whole), "{piece_bytes}");
            assert_eq!(lines(&joined), lines(&whole), "{piece_bytes}");
        }
    }
}

#[test]
fn a_cut_in_the_wrong_place_is_noticed() {
    for yaml in ["items:\n- &a {x: 1}\n- *a\n", "items:\n- \"one\n- two\"\n", "note: \"a\nitems:\n- b\"\n"] {
        assert_eq!(split::to_json(yaml, 1, &|_| {}), None, "{yaml}");
    }
}
