//! Berth's own settings, and the topology in a policy.

use berth_engine::model::{DomainPacking, TopologyRequest, TopologySource};

use super::*;
use crate::config::{BerthSettings, ConfigMapNames};

fn labels(world: &World) -> Vec<&str> {
    world.catalog.settings().topology.iter().map(|level| level.label.as_str()).collect()
}

#[test]
fn the_topology_setting_gives_tiers_and_a_soft_default_under_either_dialect() {
    for config in [volcano(""), yunikorn("", "")] {
        let mut world = World::with([config, settings("topology: [block, rack]")]);
        assert_eq!(world.mirror.policy.default_topology, Some(TopologyRequest::soft(TopologySource::Settings)));
        assert_eq!(world.hierarchies().len(), 1);
        world.apply(settings("{}"));
        assert_eq!((&world.mirror.policy.default_topology, world.hierarchies()), (&None, &[][..]));
    }
}

#[test]
fn a_bad_edit_or_a_deletion_leaves_the_settings_in_force() {
    let mut world = World::with([settings("topology: [rack]")]);
    for (text, fault) in [("topology: rack", "expected a list"), ("topology: [a, a]", "twice"), ("[", "bad YAML")] {
        assert!(world.try_apply(settings(text)).unwrap_err().message.contains(fault), "{text}");
        assert!(world.catalog.settings_fault().is_some());
    }
    world.remove_key(Kind::ConfigMap, &ConfigMapNames::settings());
    assert!(world.warnings().contains("stay in force until a restart"));
    assert_eq!((labels(&world), world.catalog.settings_fault()), (vec!["rack"], None));
}

#[test]
fn pinned_settings_stand_over_a_config_map_even_an_invalid_one() {
    let mut world = World::unstarted(Schedulers::Unnamed);
    let pinned = BerthSettings::load("file", "topology: [row]").unwrap();
    world.feed(|catalog, mut sink| catalog.pin_settings(pinned, &mut sink));
    world.apply(settings("topology: 7"));
    world.start().unwrap();
    assert_eq!(labels(&world), ["row"]);
}

#[test]
fn settings_that_a_cluster_stores_in_another_namespace_are_not_berths() {
    let data = "data: {settings.yaml: 'topology: [rack]'}";
    assert!(labels(&World::with([object(Kind::ConfigMap, "berth-settings", "uid: u", data)])).is_empty());
    assert_eq!(labels(&World::with([object(Kind::ConfigMap, "berth-settings", "", data)])), ["rack"]);
}

#[test]
fn a_setting_that_is_unknown_is_a_warning() {
    let warnings = World::with([settings("topolgy: [rack]")]).warnings();
    assert!(
        warnings.contains("settings.yaml:1: unknown key `topolgy` is ignored; did you mean `topology`?"),
        "{warnings}"
    );
}

#[test]
fn network_topology_aware_packs_other_pods_by_domain_unless_it_is_told_not_to() {
    let packing = |arguments: &str| {
        let mut world =
            World::with([volcano(&format!("{{name: network-topology-aware, arguments: {{{arguments}}}}}"))]);
        assert_eq!(world.warnings(), "");
        world.mirror.policy.scores.domain_packing
    };
    let resources = vec![("cpu".into(), 1), ("memory".into(), 0), ("gpu".into(), 5)];
    let arguments = "weight: 10, hypernode.binpack.memory: 0, hypernode.binpack.resources: gpu, \
                     hypernode.binpack.resources.gpu: 5, hypernode.binpack.normal-pod.fading: 0.5";
    assert_eq!(packing(arguments), Some(DomainPacking { weight: 10, resources, fading: 0.5 }));
    assert_eq!(packing("").map(|packing| (packing.weight, packing.fading)), Some((1, 0.8)));
    assert_eq!(packing("hypernode.binpack.normal-pod.enable: false"), None);
}
