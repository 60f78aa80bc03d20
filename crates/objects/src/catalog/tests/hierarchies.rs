//! Where domains come from.

use berth_engine::model::{Domains, Tier, TopologyRequest, TopologySource};
use fastrand::Rng;

use super::*;

const DISCOVERY: &str = "
networkTopologyDiscovery:
- {source: ufm, enabled: false}
- source: label
  enabled: true
  config:
    networkTopologyTypes:
      fabric: [nodeLabel: block, nodeLabel: rack, nodeLabel: kubernetes.io/hostname]
      twice: [nodeLabel: rack, nodeLabel: rack, nodeLabel: kubernetes.io/hostname]
";

fn node(name: &str, rack: &str) -> Object {
    object(Kind::Node, name, &format!("labels: {{rack: {rack}}}"), "status: {allocatable: {pods: 1}}")
}

/// A member is `name`, `/pattern`, `=rack` for a label, or `>child`.
fn hyper_node(name: &str, tier: u32, members: &[&str]) -> Object {
    let member = |text: &&str| match text.split_at(1) {
        (">", child) => json!({"type": "HyperNode", "selector": {"exactMatch": {"name": child}}}),
        ("/", pattern) => json!({"type": "Node", "selector": {"regexMatch": {"pattern": pattern}}}),
        ("=", "") => json!({"type": "Node", "selector": {"labelMatch": {}}}),
        ("=", rack) => json!({"type": "Node", "selector": {"labelMatch": {"matchLabels": {"rack": rack}}}}),
        _ => json!({"type": "Node", "selector": {"exactMatch": {"name": text}}}),
    };
    let spec =
        json!({"tier": tier, "tierName": format!("t{tier}"), "members": Vec::from_iter(members.iter().map(member))});
    decode(Kind::HyperNode, &json!({"metadata": {"name": name}, "spec": spec}))
}

fn topology(kind: Kind, name: &str, levels: &str) -> Object {
    object(kind, name, "", &format!("spec: {{levels: [{levels}]}}"))
}

fn discovery(text: &str) -> Object {
    config_map("volcano-controller-configmap", json!({"volcano-controller.conf": text}))
}

/// Each named domain with its members, or each level with its tier.
fn shown(world: &World) -> Vec<String> {
    let mut lines = Vec::new();
    for hierarchy in world.hierarchies() {
        match &hierarchy.domains {
            Domains::Levels(levels) => {
                let levels: Vec<_> = levels.iter().map(|level| format!("{} {}", level.label, level.tier)).collect();
                lines.push(format!("{:?} {}: {}", hierarchy.source, hierarchy.name, levels.join(", ")));
            }
            Domains::Forest(domains) => lines.extend(domains.iter().map(|domain| {
                let members = domain.children.iter().map(|&child| &domains[child].name).chain(&domain.nodes);
                members.fold(format!("{}:", domain.name), |line, member| format!("{line} {member}"))
            })),
        }
    }
    lines
}

#[test]
fn a_cluster_with_no_topology_tells_the_engine_of_none() {
    let mut world = World::with([node("a1", "a"), settings("")]);
    world.apply(node("a2", "a"));
    world.apply(settings("topology: []"));
    assert_eq!((&world.mirror.hierarchies, &world.mirror.policy.default_topology), (&None, &None));
}

#[test]
fn hyper_nodes_select_by_name_pattern_and_label_and_follow_the_nodes() {
    let mut world = World::with([
        hyper_node("spine", 2, &[">named", ">matched", ">labelled"]),
        hyper_node("named", 1, &["a1", "a9"]),
        hyper_node("matched", 1, &["/b[0-9]"]),
        hyper_node("labelled", 1, &["=c"]),
        node("a1", "a"),
        node("xb1x", "b"),
        node("c1", "c"),
    ]);
    let spine = "spine: labelled matched named";
    assert_eq!(shown(&world), ["labelled: c1", "matched: xb1x", "named: a1", spine]);
    world.apply(node("a9", "a"));
    world.apply(node("c1", "d"));
    world.remove(Kind::Node, "xb1x");
    assert_eq!(shown(&world), ["labelled:", "matched:", "named: a1 a9", spine]);
    assert_eq!(world.warnings(), "");

    for name in ["spine", "named", "matched", "labelled"] {
        world.remove(Kind::HyperNode, name);
    }
    assert_eq!(world.mirror.hierarchies, Some(Vec::new()));
}

#[test]
fn each_fault_of_a_hyper_node_is_named_once_and_costs_only_that_member() {
    let mut world = World::with([
        node("a1", "a"),
        node("b1", "b"),
        hyper_node("rack-a", 1, &["a1", "/(", "="]),
        hyper_node("rack-b", 1, &["a1", "b1"]),
        hyper_node("loop-1", 2, &[">loop-2", ">rack-a"]),
        hyper_node("loop-2", 3, &[">loop-1"]),
        hyper_node("spine", 2, &[">rack-a", ">rack-b", ">rack-z", "=b"]),
    ]);
    assert_eq!(shown(&world), ["rack-a: a1", "rack-b: b1", "loop-1: rack-a", "spine: rack-b", "loop-2: loop-1"]);
    assert_eq!(
        Vec::from_iter(world.warnings().lines()),
        [
            "HyperNode rack-a: spec.members[1] is left out: the pattern `(` is invalid or too large",
            "HyperNode rack-a: spec.members[2] is left out: an empty labelMatch selects no node",
            "HyperNode rack-b: node a1 is in HyperNode rack-a too, so it is left out of this one",
            "HyperNode loop-1: its member loop-2 is left out: it contains loop-1 in turn, which makes a cycle",
            "HyperNode spine: its member rack-a is left out: it is a member of loop-1 too",
            "HyperNode spine: its member rack-z is left out: there is no valid HyperNode of that name",
        ]
    );
    world.apply(node("b2", "b"));
    assert_eq!((shown(&world)[3].as_str(), world.warnings().as_str()), ("spine: rack-b b2", ""));
}

#[test]
fn a_tree_that_is_too_deep_is_cut() {
    let mut world =
        World::with((1..=17).map(|tier| hyper_node(&format!("h{tier}"), tier, &[&format!(">h{}", tier - 1)])));
    assert_eq!(shown(&world)[15..], ["h16: h15", "h17:"]);
    assert!(world.warnings().contains("HyperNode h17: its member h16 is left out: the tree would be more than 16"));
}

#[test]
fn any_hyper_nodes_make_a_forest_and_the_same_one_after_a_restart() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (mut world, mut objects) = (World::with([]), BTreeMap::new());
        for _ in 0..40 {
            let members = ["n0", "n1", "/[23]", "=a", "=b", ">h0", ">h1", ">h2", ">h3"];
            let object = if random.bool() {
                node(&format!("n{}", random.u8(..4)), if random.bool() { "a" } else { "b" })
            } else {
                hyper_node(&format!("h{}", random.u8(..4)), random.u32(..3), &random.choose_multiple(members, 3))
            };
            let key = (object.kind(), object.key().clone());
            if random.u8(..4) == 0 {
                world.remove_key(key.0, &key.1);
                objects.remove(&key);
            } else {
                world.apply(object.clone());
                objects.insert(key, object);
            }
            if let [Hierarchy { domains: Domains::Forest(domains), .. }] = world.hierarchies() {
                let mut listed = std::collections::BTreeSet::new();
                for domain in domains {
                    assert!(domain.children.iter().all(|&child| domains[child].tier < domain.tier), "seed {seed}");
                    let mut members = domain.children.iter().map(|&child| &domains[child].name).chain(&domain.nodes);
                    assert!(members.all(|member| listed.insert(member)), "seed {seed}");
                }
            }
        }
        assert_eq!(world.hierarchies(), World::with(objects.into_values()).hierarchies(), "seed {seed}");
    }
}

#[test]
fn volcanos_discovery_gives_levels_in_place_of_the_hyper_nodes_that_it_made() {
    let made =
        object(Kind::HyperNode, "made", "labels: {volcano.sh/network-topology-source: label}", "spec: {tier: 1}");
    let mut world = World::with([discovery(DISCOVERY), made, hyper_node("own", 1, &[])]);
    let in_force = ["own:", "Volcano fabric: block 2, rack 1"];
    assert_eq!(shown(&world), in_force);
    assert!(world.warnings().contains("topology `twice` is ignored: rack is listed twice"));

    world.apply(discovery("networkTopologyDiscovery: 7"));
    assert_eq!(shown(&world), in_force);
    assert!(world.warnings().contains("networkTopologyDiscovery: expected a list"));
    world.remove_key(Kind::ConfigMap, &Key::new("system", "volcano-controller-configmap"));
    assert_eq!(shown(&world), ["made:", "own:"]);
}

#[test]
fn a_topology_with_bad_levels_is_passed_over_with_a_warning() {
    let too_many: Vec<_> = (0..17).map(|level| format!("l{level}")).collect();
    for labels in
        [json!([]), json!(["a", "a"]), json!(["kubernetes.io/hostname", "a"]), json!(["a b"]), json!(too_many)]
    {
        let levels = Vec::from_iter(labels.as_array().unwrap().iter().map(|label| json!({"nodeLabel": label})));
        let stored = json!({"metadata": {"name": "bad"}, "spec": {"levels": levels}});
        let decoded = crate::decode(Kind::KueueTopology, stored.to_string().as_bytes()).unwrap();
        assert!(decoded.warning.unwrap().message.starts_with("Kueue Topology bad: spec.levels: "), "{labels}");
        let world = World::with([decoded.object, topology(Kind::KueueTopology, "good", "nodeLabel: rack")]);
        assert_eq!(shown(&world), ["Kueue good: rack 1"]);
    }
}

#[test]
fn a_request_is_served_by_its_own_api_first_and_by_every_fabric_there() {
    use TopologySource::{Kai, Kubernetes, Kueue, Settings, Volcano};
    let world = World::with([
        settings("topology: [rack]"),
        hyper_node("h", 2, &[]),
        topology(Kind::KueueTopology, "fabric", "nodeLabel: block, nodeLabel: rack, nodeLabel: kubernetes.io/hostname"),
        topology(Kind::KueueTopology, "other", "nodeLabel: rack"),
        topology(Kind::KaiTopology, "fabric", "{nodeLabel: row, alias: aisle}"),
    ]);
    let levels =
        ["Kueue fabric: block 2, rack 1, kubernetes.io/hostname 0", "Kueue other: rack 1", "Kai fabric: row 1"];
    assert_eq!(shown(&world)[2..], levels);

    let named = |source, name: &str| TopologyRequest::hard(source, Tier::Named(name.into()));
    let in_topology = |name: &str, request| TopologyRequest { hierarchy: Some(name.into()), ..request };
    for (request, expected) in [
        (named(Kueue, "rack"), "Kueue fabric, Kueue other"),
        (named(Volcano, "rack"), "Settings settings"),
        (named(Volcano, "t2"), "Volcano HyperNodes"),
        (TopologyRequest::hard(Volcano, Tier::Number(3)), "Volcano HyperNodes"),
        (TopologyRequest::hard(Volcano, Tier::Number(1)), "Settings settings"),
        (TopologyRequest::soft(Settings), "Settings settings"),
        (in_topology("fabric", named(Kai, "aisle")), "Kai fabric"),
        (in_topology("other", named(Kai, "rack")), "Kueue other"),
        (in_topology("other", named(Kai, "block")), ""),
    ] {
        let found =
            request.hierarchies(world.hierarchies()).into_iter().map(|it| format!("{:?} {}", it.source, it.name));
        assert_eq!(Vec::from_iter(found).join(", "), expected, "{request}");
        assert_eq!(request.names_what_is_missing(world.hierarchies()), expected.is_empty(), "{request}");
    }
    for needs_none in [TopologyRequest::soft(Volcano), TopologyRequest::hard(Kubernetes, Tier::Label("rack".into()))] {
        assert!(!needs_none.names_what_is_missing(&[]), "{needs_none}");
    }
}

#[test]
fn a_hyper_node_that_selects_all_the_nodes_of_a_lower_one_contains_it() {
    let world = World::with([
        node("a1", "a"),
        node("a2", "a"),
        node("b1", "b"),
        node("c1", "c"),
        hyper_node("rack-a", 1, &["=a"]),
        hyper_node("rack-b", 1, &["=b"]),
        hyper_node("spine", 2, &["/1$", "a2"]),
    ]);
    assert_eq!(shown(&world), ["rack-a: a1 a2", "rack-b: b1", "spine: rack-a rack-b c1"]);
}
