use berth_engine::model::{Binpack, Headroom, NodeOrder, ResourceStrategy, Scarcity, StrategyFit};

use super::*;
use crate::config::tests::assert_each_holds;
use crate::config::{Config, Dialect, Rules};

pub const EVERYTHING: &str = "\
actions: enqueue, allocate, gangpreempt, gangreclaim, backfill
tiers:
- plugins:
  - {name: sla, arguments: {sla-waiting-time: 1h}}
  - {name: priority}
  - {name: gang, enableJobOrder: false}
  - {name: conformance}
  - {name: pdb}
- plugins:
  - {name: overcommit, arguments: {overcommit-factor: 2}}
  - {name: resourcequota}
  - {name: drf, enablePreemptable: false}
  - {name: predicates, arguments: {predicate.NodePortsEnable: 'false'}}
  - {name: capacity, enableHierarchy: true}
  - {name: nodegroup, arguments: {strict: false}}
  - {name: nodeorder, arguments: {leastrequested.weight: 0, mostrequested.weight: 5}}
  - name: binpack
    arguments: {binpack.weight: 10, binpack.cpu: 3, binpack.resources: nvidia.com/gpu, binpack.resources.nvidia.com/gpu: 8}
  - name: resource-strategy-fit
    arguments:
      resources: {nvidia.com/*: {type: MostAllocated, weight: 2}}
      sra: {enable: true, resources: nvidia.com/gpu, weight: 4}
      proportional: {enable: true, resources: nvidia.com/gpu, resourceProportion: {nvidia.com/gpu.cpu: 4}}
";

fn read(text: &str) -> Volcano {
    let config = Config::parse(Dialect::Volcano, "", text).unwrap();
    let Rules::Volcano(rules) = config.rules() else { panic!() };
    (**rules).clone()
}

/// A configuration with these plugins, on line 4, after those whose absence draws a warning.
fn with(actions: &str, plugins: &str) -> String {
    let usual = "{name: priority}, {name: gang}, {name: conformance}, {name: predicates}";
    format!("actions: {actions}\ntiers:\n- plugins: [{usual}]\n- plugins: [{plugins}]\n")
}

fn warnings(text: &str) -> Vec<String> {
    crate::config::tests::warnings(Dialect::Volcano, text)
}

#[test]
fn every_supported_plugin_reaches_the_policy_without_a_warning() {
    assert_each_holds(&warnings(EVERYTHING), &[]);
    let Volcano { policy, group_order, parentage, limits, sla, node_groups, .. } = read(EVERYTHING);
    assert_eq!(group_order, [GroupOrder::Deadline, GroupOrder::Priority, GroupOrder::DominantShare]);
    assert_eq!(
        (parentage, limits, policy.sharing),
        (Parentage::Parents, true, Sharing::Deserved { hierarchical: true })
    );
    assert_eq!(sla, Some(Sla { sla_wait: Some(Duration::from_hours(1)) }));
    assert!(node_groups.is_some_and(|plugin| !plugin.strict));
    assert_eq!(
        policy.admission,
        Some(Admission { overcommit: Some(2.0), namespace_quotas: true, ignores_capabilities: false })
    );
    let eviction = policy.eviction;
    assert!(eviction.priority && eviction.required_node && eviction.gang_timeout && eviction.strict_budgets);
    assert_eq!(eviction.reclaim, Some(Reclaim::Share));
    assert!(!policy.filters.ports && policy.filters.taints);

    let gpu = || "nvidia.com/gpu".into();
    assert_eq!(policy.filters.headroom, [Headroom { resource: gpu(), millicores: 4000.0, bytes: 1e9 }]);
    let row = ResourceStrategy { resource: "nvidia.com/*".into(), pack: true, weight: 2 };
    let scores = Scores {
        card_weight: 0,
        gpu_packing: false,
        task_topology: 0,
        usage: None,
        domain_packing: None,
        node_order: NodeOrder { least_requested: 0, most_requested: 5, ..NodeOrder::DEFAULT },
        binpack: Some(Binpack { weight: 10, resources: vec![("cpu".into(), 3), ("memory".into(), 1), (gpu(), 8)] }),
        strategy: Some(StrategyFit { weight: 10, resources: vec![row] }),
        scarcity: Some(Scarcity { weight: 4, resources: vec![(gpu(), 1)] }),
        node_sort: None,
    };
    assert_eq!(policy.scores, scores);
}

#[test]
fn the_built_in_configuration_spreads_and_evicts_nothing() {
    assert_each_holds(&warnings(BUILT_IN), &[]);
    let policy = Volcano::built_in().policy;
    assert_eq!(policy.scores, Scores { node_order: NodeOrder::DEFAULT, ..Scores::default() });
    assert_eq!((policy.eviction, policy.sharing), (EvictionPolicy::default(), Sharing::Weighted));
}

#[test]
fn a_missing_action_turns_its_work_off() {
    let text = with("allocate", "{name: overcommit}");
    assert_eq!((read(&text).policy.best_effort, read(&text).policy.admission), (BestEffort::Never, None));
    assert_each_holds(&warnings(&text), &["1: without the action `backfill`"]);
}

#[test]
fn switches_turn_eviction_and_scores_off() {
    let plugins = "{name: proportion, enableReclaimable: false}, {name: nodeorder, enableNodeOrder: false}";
    let text = with("allocate, preempt, reclaim", plugins).replace("priority}", "priority, enablePreemptable: no}");
    let policy = read(&text).policy;
    assert_eq!((policy.eviction.priority, policy.eviction.reclaim, policy.scores), (false, None, Scores::default()));
}

#[test]
fn what_volcano_rejects_is_rejected() {
    let cases = [
        (with("allocate, backfil", ""), ":1: unknown action `backfil`; did you mean `backfill`?"),
        (with("allocate,", ""), "a name is empty"),
        (with("[allocate]", ""), "expected one string"),
        ("tiers: []".into(), "`actions` must name"),
        (with("allocate", "{name: drf, enableHierarchy: true}, {name: proportion}"), ":4: `drf` with enableHierarchy"),
        (with("allocate", "{name: drf, enableJobOrder: 3}"), "plugin drf: enableJobOrder: expected true or false"),
        (with("allocate", "drf"), "as in `- name: gang`"),
    ];
    for (text, wanted) in cases {
        let error = Config::parse(Dialect::Volcano, "", &text).unwrap_err().to_string();
        assert!(error.contains(wanted), "{error}");
    }
}

#[test]
fn a_typo_is_reported_with_a_suggestion() {
    let cases = [
        (
            "{name: nodeorder, arguments: {nodeaffinity.weight: '10'}}",
            "the default, 2, stands; write 10 without quotes",
        ),
        ("{name: nodeorder, arguments: {nodeaffinity.weight: 1.5}}", "must be a whole number"),
        ("{name: nodeorder, arguments: {nodeafinity.weight: 1}}", "did you mean `nodeaffinity.weight`?"),
        ("{name: nodeorder, nodeaffinity.weight: 1}", "move it under `arguments`"),
        ("{name: binpack}", "add nvidia.com/gpu to `binpack.resources`"),
        ("{name: binpack, arguments: {binpack.resources: a/gpu, binpack.resources.b/c: 2}}", "add b/c to"),
        ("{name: proportoin}", "did you mean `proportion`?"),
        ("{name: proportion, enableOverused: false}", "did you mean `enabledOverused`?"),
        ("{name: capacity, enabledHierarchy: true}", "did you mean `enableHierarchy`?"),
        ("{name: capacity, arguments: {enableHierarchy: true}}", "move it beside `name`"),
        ("{name: capacity, arguments: {ancestorReclaimLevel: -1}}", "`ancestorReclaimLevel` must be a whole number"),
        ("{name: capacity}, {name: proportion}", "come from `capacity` instead"),
        ("{name: proportion, enabledAllocatable: false}", "capability always holds"),
        ("{name: overcommit, arguments: {overcommit-factor: 0.5}}", "the default, 1.2, stands"),
        ("{name: sla, arguments: {sla-waiting-time: 30}}", "must be a duration"),
        (
            "{name: resource-strategy-fit, arguments: {resources: {cpu: {type: Most}}}}",
            "resources: cpu: `type` must be",
        ),
        ("{name: tdm, arguments: {tdm.evict.period: 1m}}", "plugin `tdm` is not supported"),
        ("{name: gang}", "listed twice"),
    ];
    for (plugins, wanted) in cases {
        let found = warnings(&with("enqueue, allocate, backfill", plugins));
        assert_each_holds(&found, &[wanted]);
        assert!(found[0].starts_with("4: "), "{found:?}");
    }
}

#[test]
fn departures_in_eviction_are_reported_only_where_something_evicts() {
    let installed = |actions| with(actions, "{name: drf}").replace("gang}", "gang, enablePreemptable: false}");
    assert_each_holds(&warnings(&installed("allocate, backfill")), &[]);
    let wanted = ["`reclaim` evicts nothing", "a gang is never left in part", "by priority alone"];
    assert_each_holds(&warnings(&installed("allocate, backfill, preempt, reclaim")), &wanted);
}
