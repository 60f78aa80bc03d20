use berth_engine::model::{Key, Name, Node};
use foldhash::HashSet;
use smol_str::format_smolstr;

use super::{Controller, ExistingPods, Expander};
use crate::decode::pinned_node;
use crate::node_choice::NodeChoice;
use crate::{Kind, wire};

/// The taints that the controller lets every daemon tolerate.
const TOLERATED: [(&str, &str); 6] = [
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    ("node.kubernetes.io/unschedulable", "NoSchedule"),
];
const TOLERATED_ON_HOST_NETWORK: (&str, &str) = ("node.kubernetes.io/network-unavailable", "NoSchedule");

impl Expander<'_, '_, '_> {
    /// The nodes that should have one of its pods, and have none.
    pub(super) fn daemon_nodes(
        &mut self,
        controller: Controller<'_>,
        nodes: &[&Node],
        existing: &ExistingPods<'_>,
    ) -> Vec<Name> {
        let pods = existing.pods_of(controller).into_iter().filter(|pod| !pod.model.phase.is_finished());
        let served: HashSet<&Name> =
            pods.filter_map(|pod| pod.model.node.as_ref().or_else(|| pinned_node(&pod.model.constraints))).collect();
        let daemon = self.decoder.make_pod(&daemon(controller), &mut Vec::new()).model;
        let choice = NodeChoice::of(&daemon.constraints);
        let wants = |node: &&&Node| {
            !served.contains(&node.name)
                && daemon.node.as_ref().is_none_or(|only| *only == node.name)
                && choice.includes(node)
        };
        nodes.iter().filter(wants).map(|node| node.name.clone()).collect()
    }

    pub(super) fn daemon_set(&mut self, controller: Controller<'_>, nodes: &[&Node], existing: &ExistingPods<'_>) {
        let (key, mut pod) = (&controller.meta.key, daemon(controller));
        for node in self.daemon_nodes(controller, nodes, existing) {
            pod.metadata.name = format_smolstr!("{}-{node}", key.name());
            while self.exists(Kind::Pod, &Key::new(key.namespace(), &pod.metadata.name)) {
                pod.metadata.name = format_smolstr!("{}-new", pod.metadata.name);
            }
            let pin = wire::Expression { key: "metadata.name".into(), operator: "In".into(), values: vec![node] };
            let node_selector_terms = vec![wire::NodeTerm { match_fields: vec![pin], ..wire::NodeTerm::default() }];
            pod.spec.affinity.get_or_insert_default().node_affinity.required =
                Some(wire::NodeSelector { node_selector_terms });
            self.add_pod(&pod);
        }
    }
}

fn daemon(controller: Controller<'_>) -> wire::Pod {
    let mut pod = controller.pod();
    let tolerated = TOLERATED.into_iter().chain(pod.spec.host_network.then_some(TOLERATED_ON_HOST_NETWORK));
    pod.spec.tolerations.extend(tolerated.map(|(key, effect)| wire::Toleration {
        key: Name::new_static(key),
        operator: "Exists".into(),
        effect: effect.into(),
        ..wire::Toleration::default()
    }));
    pod
}
