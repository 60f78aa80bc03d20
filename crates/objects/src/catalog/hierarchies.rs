//! Every description of the network, gathered into the one change that the engine takes.

use std::collections::BTreeMap;

use berth_engine::model::{Change, Domains, Hierarchy, Key, Labels, Level, Name, TopologySource};

use super::hyper_nodes::HyperNodes;
use super::{Catalog, Sink, Warnings};
use crate::config::{Discovery, MapData};
use crate::names::DISCOVERY_KEY;
use crate::volcano::HyperNodeSpec;
use crate::{Diagnostic, Kind, Named, Topology};

#[derive(Default)]
pub struct Hierarchies {
    hyper_nodes: HyperNodes,
    discovery_maps: BTreeMap<Key, Discovery>,
    topologies: BTreeMap<(TopologySource, Name), Vec<Level>>,
    emitted: Vec<Hierarchy>,
    /// What has been said, so that each change does not say it again.
    reported: Vec<Diagnostic>,
}

impl Catalog {
    pub(super) fn start_hierarchies(&mut self, sink: Sink) {
        self.hierarchies.hyper_nodes.start();
        self.emit_hierarchies(sink);
    }

    pub(super) fn put_node_labels(&mut self, name: Name, labels: Option<Labels>, sink: Sink) {
        if self.hierarchies.hyper_nodes.put_node(name, labels) {
            self.emit_hierarchies(sink);
        }
    }

    pub(super) fn put_hyper_node(&mut self, name: Name, object: Option<&Named<HyperNodeSpec>>, sink: Sink) {
        if self.hierarchies.hyper_nodes.put(name, object.filter(|object| object.meta.fault.is_none())) {
            self.emit_hierarchies(sink);
        }
    }

    pub(super) fn put_topology(&mut self, kind: Kind, name: Name, object: Option<Named<Topology>>, sink: Sink) {
        let source = if kind == Kind::KaiTopology { TopologySource::Kai } else { TopologySource::Kueue };
        match object.filter(|object| object.meta.fault.is_none()) {
            Some(object) => self.hierarchies.topologies.insert((source, name), object.value.levels),
            None => self.hierarchies.topologies.remove(&(source, name)),
        };
        self.emit_hierarchies(sink);
    }

    /// Takes any ConfigMap. One that cannot be read leaves what it said before.
    pub(super) fn put_discovery_map(&mut self, key: &Key, map: Option<&MapData>, sink: Sink) {
        let maps = &mut self.hierarchies.discovery_maps;
        let has_changed = match map.filter(|map| map.data.contains_key(DISCOVERY_KEY)).map(Discovery::in_map) {
            Some(Ok(discovery)) => maps.insert(key.clone(), discovery.clone()) != Some(discovery),
            Some(Err(fault)) => return self.warnings.0.push(fault),
            None => maps.remove(key).is_some(),
        };
        if has_changed {
            self.emit_hierarchies(sink);
        }
    }

    pub(super) fn emit_hierarchies(&mut self, sink: Sink) {
        if !self.started {
            return;
        }
        let mut warnings = Warnings::default();
        let all = self.all_hierarchies(&mut warnings);
        let Hierarchies { emitted, reported, .. } = &mut self.hierarchies;
        self.warnings.add_unreported(warnings.0, reported);
        if all != *emitted {
            emitted.clone_from(&all);
            sink(Change::Topology(all));
        }
    }

    fn all_hierarchies(&self, warnings: &mut Warnings) -> Vec<Hierarchy> {
        let Hierarchies { hyper_nodes, discovery_maps, topologies, .. } = &self.hierarchies;
        let of_labels = |source, name: &Name, levels: &[Level]| Hierarchy {
            source,
            name: name.clone(),
            domains: Domains::Levels(levels.to_vec()),
        };
        let mut all = Vec::new();
        let usual = discovery_maps.get(&self.options.config_maps.discovery());
        if let Some(discovery) = usual.or_else(|| discovery_maps.values().next()) {
            warnings.0.extend(discovery.warnings.iter().cloned());
            all.extend(discovery.fabrics.iter().map(|(name, levels)| of_labels(TopologySource::Volcano, name, levels)));
        }
        // Those that Volcano's controller made from the same labels go stale once it stops.
        let forest = hyper_nodes.forest(all.is_empty(), warnings);
        if !forest.is_empty() {
            let domains = Domains::Forest(forest);
            all.push(Hierarchy { source: TopologySource::Volcano, name: "HyperNodes".into(), domains });
        }
        if !self.settings().topology.is_empty() {
            all.push(of_labels(TopologySource::Settings, &"settings".into(), &self.settings().topology));
        }
        all.extend(topologies.iter().map(|((source, name), levels)| of_labels(*source, name, levels)));
        all.sort_by(|a, b| (a.source, &a.name).cmp(&(b.source, &b.name)));
        all
    }
}
