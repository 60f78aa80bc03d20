//! Small clusters, each with its right outcome in an `# expect:` line.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::berth::{NOW, Run, berth, berth_on, check_each, data_files, items};

/// Pods are named by patterns, without their namespace.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Expectation {
    /// `PATTERN` or `PATTERN on NODE`, with how many. No other pod may be placed.
    placed: BTreeMap<String, usize>,
    evicted: BTreeMap<String, usize>,
    /// `PATTERN on CARD MEMORY CORES`, with how many such shares. No other may be given.
    shares: BTreeMap<String, usize>,
    /// `PATTERN on POOL/DEVICE`, with how many such devices its claims have.
    devices: BTreeMap<String, usize>,
    /// The reason of each such pod that waits.
    pending: BTreeMap<String, String>,
    /// Words that its message must hold.
    mentions: BTreeMap<String, Vec<String>>,
    /// All of these pods are placed, or none.
    whole: Vec<String>,
    /// One of the listed nodes, each a pattern, covers all such pods that are placed.
    together: BTreeMap<String, Vec<String>>,
    evaluated_at_most: Option<u64>,
    /// Only for runs on a live cluster.
    #[serde(rename = "live")]
    _live: bool,
}

/// `*` stands for any text, `?` for any character, and `[123]` or `[1-3]` for one of those.
fn matches(pattern: &str, name: &str) -> bool {
    let expression = regex::escape(pattern).replace("\\*", ".*").replace("\\?", ".");
    let expression = expression.replace("\\[", "[").replace("\\]", "]").replace("\\-", "-");
    regex::Regex::new(&format!("^{expression}$")).unwrap().is_match(name)
}

fn is_named(rule: &str, item: &Value) -> bool {
    let (pattern, node) = rule.split_once(" on ").unzip();
    let (_, name) = item["pod"].as_str().unwrap().split_once('/').unwrap();
    matches(pattern.unwrap_or(rule), name)
        && node.is_none_or(|node| item["node"].as_str().is_some_and(|it| matches(node, it)))
}

/// Adds `shares` and `devices`, whose items look like placements.
fn with_lists_of_devices(plan: &Value) -> Value {
    let (mut shares, mut devices) = (Vec::new(), Vec::new());
    for placement in items(&plan["placements"]) {
        for device in placement["devices"].as_array().into_iter().flatten() {
            let name = device["device"].as_str().unwrap();
            let (list, place) = match device["pool"].as_str() {
                Some(pool) => (&mut devices, format!("{pool}/{name}")),
                None => (&mut shares, format!("{name} {} {}", device["memory"], device["cores"])),
            };
            list.push(json!({"pod": placement["pod"], "node": place}));
        }
    }
    berth_testkit::merged(plan.clone(), json!({"shares": shares, "devices": devices}))
}

impl Expectation {
    fn faults(&self, plan: &Value) -> Vec<String> {
        let mut faults = Vec::new();
        let plan = &with_lists_of_devices(plan);
        let named = |list: &str, rule: &str| Vec::from_iter(items(&plan[list]).iter().filter(|it| is_named(rule, it)));
        for (list, rules) in [
            ("placements", &self.placed),
            ("evictions", &self.evicted),
            ("shares", &self.shares),
            ("devices", &self.devices),
        ] {
            for (rule, &count) in rules.iter().filter(|(rule, count)| named(list, rule).len() != **count) {
                faults.push(format!("{list} has {} of '{rule}', not {count}", named(list, rule).len()));
            }
            let others = items(&plan[list]).iter().filter(|item| !rules.keys().any(|rule| is_named(rule, item)));
            faults.extend(others.filter(|_| list != "devices").map(|item| format!("{list} also has {item}")));
        }
        let is_split = |rule: &&String| !named("placements", rule).is_empty() && !named("pending", rule).is_empty();
        faults.extend(self.whole.iter().filter(is_split).map(|rule| format!("only part of '{rule}' is placed")));
        for (rule, domains) in &self.together {
            let placed = named("placements", rule);
            let covers = |domain: &String| placed.iter().all(|pod| matches(domain, pod["node"].as_str().unwrap()));
            if !domains.iter().any(covers) {
                faults.push(format!("'{rule}' is in none of {domains:?}"));
            }
        }

        let mut each_waiting = |rule: &str, wanted: String, holds: &dyn Fn(&Value) -> bool| {
            let waiting = named("pending", rule);
            if waiting.is_empty() || !waiting.iter().all(|pod| holds(pod)) {
                faults.push(format!("'{rule}' should wait with {wanted}: {waiting:?}"));
            }
        };
        for (rule, reason) in &self.pending {
            each_waiting(rule, reason.clone(), &|pod| pod["reason"] == *reason);
        }
        for (rule, words) in &self.mentions {
            let has_all = |pod: &Value| words.iter().all(|word| pod["message"].as_str().unwrap().contains(word));
            each_waiting(rule, format!("the words {words:?}"), &has_all);
        }
        let evaluated = plan["stats"]["nodesEvaluated"].as_u64().unwrap();
        if let Some(most) = self.evaluated_at_most.filter(|&most| !(1..=most).contains(&evaluated)) {
            faults.push(format!("evaluated {evaluated} nodes, not 1 to {most}"));
        }
        faults
    }
}

fn plan(path: &Path) -> Value {
    let mut plan = berth(&format!("plan --now {NOW} -f")).arg(path).json();
    plan["stats"]["scheduleSeconds"].take();
    plan
}

fn check(path: &Path) -> Result<(), String> {
    let text = fs::read_to_string(path).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix("# expect: ")).unwrap();
    let faults = serde_json::from_str::<Expectation>(line).unwrap().faults(&plan(path));
    if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
}

/// The files of every folder.
fn all() -> Vec<PathBuf> {
    let folders = data_files("scenarios");
    folders
        .iter()
        .flat_map(|folder| data_files(&format!("scenarios/{}", folder.file_name().unwrap().display())))
        .collect()
}

#[test]
fn every_scenario_has_its_expected_outcome() {
    check_each(&all(), check);
}

#[test]
fn the_order_of_the_input_never_matters() {
    check_each(&all(), |path| {
        let mut objects = berth_testkit::yaml(&fs::read_to_string(path).unwrap());
        fastrand::Rng::with_seed(1).shuffle(&mut objects);
        let mut shuffled = berth_on("plan", &objects).json();
        shuffled["stats"]["scheduleSeconds"].take();
        let in_order = plan(path);
        if shuffled == in_order { Ok(()) } else { Err(format!("{shuffled}\nis not\n{in_order}")) }
    });
}

#[test]
fn an_outcome_that_is_not_the_expected_one_is_caught() {
    let plan =
        plan(&data_files("scenarios/queues").into_iter().find(|it| it.ends_with("two-gangs-one-runs.yaml")).unwrap());
    for wrong in [r#"{}"#, r#"{"placed": {"*": 99}}"#, r#"{"placed": {"* on nowhere": 0}}"#] {
        assert!(!serde_json::from_str::<Expectation>(wrong).unwrap().faults(&plan).is_empty(), "{wrong}");
    }
    let placed = BTreeMap::from([("*".to_owned(), items(&plan["placements"]).len())]);
    let right = Expectation { placed, ..Expectation::default() };
    assert!(right.faults(&plan).is_empty());
    assert_eq!(
        Expectation { pending: [("*".into(), "Gated".into())].into(), whole: vec!["*".into()], ..right }
            .faults(&plan)
            .len(),
        2
    );
}
