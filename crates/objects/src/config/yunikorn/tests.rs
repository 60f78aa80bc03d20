use std::time::Duration;

use berth_engine::model::GroupOrder;

use super::*;
use crate::config::tests::assert_each_holds;
use crate::config::{Config, Dialect, Rules};

/// Generated files, each with what YuniKorn's own validator said of it.
pub fn verdicts() -> impl Iterator<Item = (String, bool)> {
    include_str!("fixtures/verdicts.jsonl").lines().map(|line| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        (case["text"].as_str().unwrap().to_owned(), case["valid"] == true)
    })
}

/// A file whose root is open to all and has these children. `rest` is more fields of the partition.
fn file(children: &str, rest: &str) -> String {
    format!("partitions:\n- {{queues: [{{name: root, submitacl: '*', queues: [{children}]}}], {rest}}}")
}

fn parse(text: &str) -> Result<Config, Diagnostic> {
    Config::parse(Dialect::YuniKorn, "", text)
}

fn read(text: &str) -> Arc<YuniKorn> {
    let config = parse(text).unwrap();
    let Rules::YuniKorn(rules) = config.rules() else { panic!() };
    rules.clone()
}

fn user(name: &str, groups: &[&str]) -> User {
    User { name: name.into(), groups: groups.iter().copied().map(Name::from).collect() }
}

/// The queue of an application in the namespace `team`, or why it has none.
fn place(text: &str, user: &User, queue: Option<&str>) -> Name {
    let config = read(text);
    let queue_type = |it: &Managed| if it.queue.parent_only { QueueType::Parent } else { QueueType::Leaf };
    let applicant = Applicant { user, queue, namespace: "team", parent_queue: Some("root.p"), bound: false };
    config.place(applicant, &|path| config.managed.get(path).map(queue_type)).unwrap_or_else(|why| why)
}

#[test]
fn verdicts_agree_with_yunikorns_validator() {
    assert_eq!(verdicts().count(), 200);
    for (text, valid) in verdicts() {
        let outcome = parse(&text);
        assert_eq!(outcome.is_ok(), valid, "{text}{:?}", outcome.err());
    }
}

#[test]
fn each_rule_of_the_validator_names_what_is_at_fault() {
    let max = |amounts| format!("resources: {{max: {{{amounts}}}}}");
    let nested = |parent: &str, child: &str| format!("{{name: a, {parent}, queues: [{{name: b, {child}}}]}}");
    let limit = |fields| format!("limits: [{{{fields}}}]");
    let queues = [
        ("{name: a, maxApplications: 1}".into(), "queue root.a: unknown field `maxApplications`; did you mean"),
        ("{name: a, name: b}".into(), "`name` is given twice"),
        ("{name: a, maxapplications: '3'}".into(), "queue root.a: maxapplications: expected a count"),
        ("{name: a.b}".into(), "`a.b` must be 1 to 64"),
        ("{name: a}, {name: A}".into(), "queue root.a is defined twice"),
        ("{name: a, adminacl: u g h}".into(), "queue root.a: the ACL"),
        (nested(&max("memory: 1.5Gi"), ""), "queue root.a: max: memory: expected a whole quantity"),
        (nested(&max("memory: 5m"), ""), "expected a whole quantity"),
        (nested(&max("vcore: 10E"), ""), "expected a whole quantity"),
        (
            nested(&max("vcore: 1"), &max("vcore: 1001m")),
            "queue root.a.b: `max` is over that of an ancestor: vcore 1001m > 1",
        ),
        (nested(&max("vcore: 1"), "resources: {guaranteed: {vcore: 2}}"), "queue root.a: its children's guarantees"),
        (nested("maxapplications: 2", ""), "queue root.a.b: `maxapplications` must be set"),
        (nested(&limit("maxapplications: 1"), ""), "needs `users` or `groups`"),
        (nested(&limit("users: [u]"), ""), "needs `maxresources` or"),
        (nested(&limit("users: [u], maxresources: {vcore: 0}"), ""), "all zeros"),
        (nested(&limit("users: [1u], maxapplications: 1"), ""), "`1u` is not a user name"),
        (nested(&limit("users: ['*', u], maxapplications: 1"), ""), "comes after `*`"),
        (nested(&limit("groups: ['*'], maxapplications: 1"), ""), "needs a named group"),
        (
            nested(&limit("users: ['*'], maxapplications: 1"), &limit("users: [u], maxresources: {vcore: 1}")),
            "queue root.a.b: limits: user u needs `maxapplications`",
        ),
        (
            nested(&limit("groups: [g], maxresources: {vcore: 1}"), &limit("groups: [g], maxresources: {vcore: 2}")),
            "group g has more than an ancestor allows",
        ),
    ];
    let rule = |rule| format!("placementrules: [{{{rule}}}]");
    let partitions = [
        ("nodesortpolicy: {type: Fair}".into(), "expected `fair` or `binpacking`"),
        ("nodesortpolicy: {resourceweights: {vcore: -1}}".into(), "negative"),
        (rule("name: my-rule"), "not a rule name"),
        (rule("name: user, filter: {type: block}"), "`allow` or `deny`"),
        (rule("name: user, filter: {users: ['a[']}"), "neither a user name nor"),
        (rule("name: fixed, value: root.a, parent: {name: fixed, value: a}"), "is a full path"),
        (rule("name: fixed, value: z"), "queue root.z does not exist"),
        (rule("name: fixed, value: a.z, create: true"), "below root.a, which is a leaf"),
        (rule("name: fixed, value: root"), "queue root is a parent"),
        (rule("name: user, parent: {name: fixed, value: a}"), "needs `parent: true`"),
    ];
    let limits =
        |count| limit(if count == 1 { "users: [u], maxapplications: 1" } else { "users: [u], maxapplications: 2" });
    let with_root_limits =
        |count| format!("partitions: [{{{}, queues: [{{name: root, {}}}]}}]", limits(1), limits(count));
    assert!(parse(&with_root_limits(1)).is_ok());
    let files = [
        (with_root_limits(2), "both have `limits`"),
        ("partitions: [{queues: []}, {name: Default, queues: []}]".into(), "two partitions"),
        ("partitions: [{name: p}]".into(), "has no `queues`"),
        ("partitions: [{queues: [{name: root, resources: {max: {}}}]}]".into(), "root must not have `max`"),
    ];
    let queues = queues.map(|(children, wanted): (String, _)| (file(&children, ""), wanted));
    let partitions = partitions.map(|(rest, wanted): (String, _)| (file("{name: a}", &rest), wanted));
    for (text, wanted) in queues.into_iter().chain(partitions).chain(files) {
        let error = parse(&text).expect_err(&text).message;
        assert!(error.contains(wanted), "{text}\n{error}");
    }
}

#[test]
fn what_yunikorn_validates_and_cannot_load_is_valid_and_unloadable() {
    let texts = [
        file("", "placementrules: [{name: provded}]"),
        file("", "placementrules: [{name: tag}]"),
        file("", "placementrules: [{name: fixed, value: 'a b', create: true}]"),
        file("{name: a, parent: true, childtemplate: {resources: {max: {vcore: x}}}}", ""),
        file("{name: a, submitacl: 'u  g'}", ""),
        file("", "").replace("root", "Root"),
    ];
    for text in texts {
        let config = parse(&text).unwrap();
        assert!(config.warnings()[0].message.ends_with("will load it"), "{text}");
        assert!(config.loadable().is_err());
    }
}

#[test]
fn a_typo_is_reported_with_a_suggestion() {
    let cases = [
        ("resources: {max: {cpu: 4}}", "write `vcore`"),
        ("resources: {max: {vcores: 4}}", "did you mean `vcore`?"),
        ("resources: {max: {memory: 4000}}", "write 4000M"),
        ("resources: {max: {nvidia.com/gpu: 0}}", "all zeros"),
        ("properties: {preemption.dely: 1s}", "did you mean `preemption.delay`?"),
        ("properties: {preemption.delay: 10}", "counts as 30s"),
        ("properties: {application.sort.policy: Fair}", "counts as fifo"),
        ("properties: {quota.preemption.delay: 1m}", "needs `quotapreemptionenabled: true`"),
        ("submitacl: 'system:serviceaccount:a:b'", "takes no such user name"),
        ("submitacl: 'a, b'", "is groups, not users"),
        ("childtemplate: {maxapplications: 1}", "add `parent: true`"),
    ];
    for (fields, wanted) in cases {
        let text = file(&format!("{{name: a, {fields}}}"), "");
        assert_each_holds(&crate::config::tests::warnings(Dialect::YuniKorn, &text), &[wanted]);
    }
    assert_each_holds(&crate::config::tests::warnings(Dialect::YuniKorn, BUILT_IN), &[]);
}

#[test]
fn managed_children_inherit_some_properties_and_dynamic_ones_only_the_template() {
    let properties =
        "application.sort.policy: fair, priority.offset: 5, preemption.policy: disabled, preemption.delay: 5s";
    let template = "childtemplate: {resources: {max: {vcore: 500m}}, properties: {priority.offset: 7}}";
    let children = "queues: [{name: leaf}, {name: p, parent: true}]";
    let config = read(&file(&format!("{{name: A, properties: {{{properties}}}, {template}, {children}}}"), ""));

    let leaf = &config.managed["root.a.leaf"].queue;
    assert_eq!(leaf.group_order, [GroupOrder::Priority, GroupOrder::GuaranteeShare]);
    assert_eq!((leaf.priority, leaf.reclaimable, leaf.reclaim_delay), (0, false, Duration::from_secs(5)));
    assert!(leaf.limit.is_empty());

    let dynamic = config.dynamic_queue("root.a.p.q.new", QueueType::Leaf);
    assert_eq!(dynamic.group_order, [GroupOrder::Priority, GroupOrder::Age]);
    assert_eq!((dynamic.priority, dynamic.reclaimable, dynamic.limit.get(CPU)), (7, true, Some(500)));
    assert!(config.dynamic_queue("root.a.p.q", QueueType::Parent).limit.is_empty());
}

#[test]
fn the_first_usable_rule_places_an_application() {
    let cases = [
        ("", Some("A"), "root.a"),
        ("", Some("root.p"), "queue root.p is a parent, not a leaf"),
        ("", Some("z"), "queue root.z does not exist"),
        ("", Some("a b"), "`a b` is not a valid queue name"),
        ("{name: provided}, {name: Tag, value: Namespace, create: true}", Some("z"), "root.team"),
        ("{name: provided, create: true}", Some("x.y"), "root.x_dot_y"),
        ("{name: provided, create: true}", Some("root.x.y"), "root.x.y"),
        ("{name: provided, create: true}", Some("root.a.y"), "queue root.a.y cannot be made below the leaf root.a"),
        ("{name: provided, create: true}", Some(RECOVERY), "queue root.@recovery@ is reserved"),
        ("{name: user, create: true, parent: {name: tag, value: namespace.parentqueue}}", None, "root.p.jo_dot_b"),
        ("{name: user, create: true, parent: {name: tag, value: namespace}}", None, "queue root.team does not exist"),
        (
            "{name: user, create: true, parent: {name: provided}}, {name: fixed, value: a}",
            Some("a"),
            "queue root.a is a leaf, so jo_dot_b cannot go below it",
        ),
        ("{name: user, create: true, filter: {groups: ['^de']}}, {name: fixed, value: a}", None, "root.jo_dot_b"),
        ("{name: user, create: true, filter: {type: deny, users: [x, jo.b]}}, {name: fixed, value: a}", None, "root.a"),
        ("{name: user, create: true, filter: {type: deny}}, {name: fixed, value: a}", None, "root.a"),
        ("{name: user, create: true, filter: {type: Deny}}, {name: fixed, value: a}", None, "root.jo_dot_b"),
    ];
    for (rules, queue, wanted) in cases {
        let text = file("{name: a}, {name: p, parent: true}", &format!("placementrules: [{rules}]"));
        assert_eq!(place(&text, &user("jo.b", &["dev"]), queue), wanted, "{rules}");
    }
    assert_eq!(place(&file("{name: default}", ""), &user("u", &[]), Some("z")), "root.default");
}

#[test]
fn either_acl_of_any_ancestor_lets_a_user_in() {
    let text = "partitions: [{queues: [{name: p, adminacl: ' ops', queues: [{name: a, submitacl: 'ann,bo dev'}]}]}]";
    let places = [user("bo", &[]), user("x", &["dev"]), user("x", &["ops"]), user("dev", &["bo"])];
    let places = places.map(|user| place(text, &user, Some("root.p.a")));
    assert_eq!(places, ["root.p.a", "root.p.a", "root.p.a", "user dev may not submit to queue root.p.a"]);
}

#[test]
fn an_application_is_charged_to_its_user_at_each_level_and_to_one_group() {
    let leaf = "{name: b, limits: [{users: [ann], groups: [dev], maxapplications: 1}]}";
    let limits = "[{groups: [ops, dev], maxapplications: 5}, {users: ['*'], groups: ['*'], maxapplications: 3}]";
    let config = read(&file(&format!("{{name: a, limits: {limits}, queues: [{leaf}]}}"), ""));
    let charged = |user: User| -> Vec<String> {
        let quotas = config.quotas("root.a.b", &user);
        quotas.iter().map(|it| format!("{} in {}: {}", it.holder, it.queue, it.max_applications.unwrap())).collect()
    };
    let ann =
        ["user ann in root.a.b: 1", "group dev in root.a.b: 1", "user ann in root.a: 3", "group dev in root.a: 5"];
    assert_eq!(charged(user("ann", &["ops", "dev"])), ann);
    assert_eq!(charged(user("bo", &["other"])), ["user bo in root.a: 3", "group * in root.a: 3"]);
}

#[test]
fn resource_weights_replace_the_default_ones() {
    let sort = |rest| read(&file("", rest)).policy.scores.node_sort.clone().unwrap();
    assert_eq!(sort(""), NodeSort { pack: false, weights: vec![(CPU.into(), 1.0), (MEMORY.into(), 1.0)] });
    let packing = sort("nodesortpolicy: {type: binpacking, resourceweights: {vcore: 0.5}}");
    assert_eq!(packing, NodeSort { pack: true, weights: vec![(CPU.into(), 0.5)] });
}
