//! Where a pod may run, and where it would rather.

use berth_engine::model::{
    Constraints, Effect, HostPort, LabelSelector, Name, PodSelector, PodTerm, Requirement, Spread, Test, Toleration,
};
use smol_str::format_smolstr;

use super::selector;
use crate::RuntimeClass;
use crate::json::Field;
use crate::wire::{self, Pairs};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) const EFFECTS: [(&str, Effect); 3] = [
    ("NoSchedule", Effect::NoSchedule),
    ("PreferNoSchedule", Effect::PreferNoSchedule),
    ("NoExecute", Effect::NoExecute),
];

/// The pod that the terms belong to.
pub(super) struct OwningPod<'a> {
    pub namespace: &'a str,
    pub labels: &'a Pairs<Name>,
}

impl OwningPod<'_> {
    /// All but its PVCs.
    pub fn constraints(&self, spec: &wire::PodSpec, at: &Field<'_>) -> Constraints {
        let mut all = Constraints {
            tolerations: at.each("tolerations", &spec.tolerations, toleration),
            node_selector: LabelSelector(
                spec.node_selector.iter().map(|(key, value)| selector::equals(key, value)).collect(),
            ),
            ports: host_ports(spec, at),
            images: spec
                .init_containers
                .iter()
                .chain(&spec.containers)
                .map(|container| tagged(&container.image))
                .collect(),
            spread: at
                .each("topologySpreadConstraints", &spec.topology_spread_constraints, |rule, at| self.spread(rule, at)),
            features: required_features(spec),
            ..Constraints::default()
        };
        if let Some(affinity) = &spec.affinity {
            self.add_affinity(&mut all, affinity, &at.key("affinity"));
        }
        all
    }

    fn add_affinity(&self, all: &mut Constraints, affinity: &wire::Affinity, at: &Field<'_>) {
        let weight = |weight: i32, at: &Field<'_>| at.key("weight").bounded(weight, 1, 100);

        let (nodes, here) = (&affinity.node_affinity, at.key("nodeAffinity"));
        all.required_nodes = nodes.required.as_ref().map(|required| selector::nodes(required, &here.key(REQUIRED)));
        all.preferred_nodes = here.each(PREFERRED, &nodes.preferred, |term, at| {
            Some((weight(term.weight, at)?, selector::node_term(&term.preference, &at.key("preference"))))
        });

        for (key, terms, sign, required) in [
            ("podAffinity", &affinity.pod_affinity, 1, &mut all.affinity),
            ("podAntiAffinity", &affinity.pod_anti_affinity, -1, &mut all.anti_affinity),
        ] {
            let here = at.key(key);
            *required = here.each(REQUIRED, &terms.required, |term, at| Some(self.term(term, at)));
            all.preferred_pods.extend(here.each(PREFERRED, &terms.preferred, |term, at| {
                Some((sign * weight(term.weight, at)?, self.term(&term.pod_affinity_term, &at.key("podAffinityTerm"))))
            }));
        }
    }

    fn term(&self, term: &wire::PodTerm, at: &Field<'_>) -> PodTerm {
        at.key("topologyKey").require(&term.topology_key);
        let labels = self.peers(term.label_selector.as_ref(), &term.match_label_keys, &term.mismatch_label_keys, at);
        let namespace_selector =
            term.namespace_selector.as_ref().map(|spaces| selector::labels(spaces, &at.key("namespaceSelector")));
        let pods = if term.namespaces.is_empty() && namespace_selector.is_none() {
            PodSelector::within(self.namespace, labels)
        } else {
            PodSelector { namespaces: term.namespaces.clone(), namespace_selector, labels }
        };
        PodTerm { topology: term.topology_key.clone(), pods }
    }

    fn spread(&self, rule: &wire::Spread, at: &Field<'_>) -> Option<Spread> {
        let positive = |key, number| at.key(key).bounded(number, 1, i32::MAX).map(i32::unsigned_abs);
        let honors =
            |key, policy, default| at.key(key).choice(policy, &[("", default), ("Honor", true), ("Ignore", false)]);
        at.key("topologyKey").require(&rule.topology_key);
        Some(Spread {
            topology: rule.topology_key.clone(),
            max_skew: positive("maxSkew", rule.max_skew)?,
            hard: at
                .key("whenUnsatisfiable")
                .choice(&rule.when_unsatisfiable, &[("DoNotSchedule", true), ("ScheduleAnyway", false)])?,
            min_domains: positive("minDomains", rule.min_domains.unwrap_or(1))?,
            selector: self.peers(rule.label_selector.as_ref(), &rule.match_label_keys, &[], at),
            honor_affinity: honors("nodeAffinityPolicy", &rule.node_affinity_policy, true)?,
            honor_taints: honors("nodeTaintsPolicy", &rule.node_taints_policy, false)?,
        })
    }

    /// A selector with the pod's own values of some labels merged in, unless the API server has done so already.
    fn peers(
        &self,
        written: Option<&wire::LabelSelector>,
        same: &[Name],
        different: &[Name],
        at: &Field<'_>,
    ) -> Option<LabelSelector> {
        let written = written?;
        let mut peers = selector::labels(written, &at.key("labelSelector"));
        for (keys, operator, test) in [(same, "In", Test::In as fn(_) -> _), (different, "NotIn", Test::NotIn)] {
            for key in keys {
                let merged = written
                    .match_expressions
                    .iter()
                    .any(|old| old.key == *key && old.operator == operator && old.values.len() == 1);
                if let Some(value) = self.labels.get(key).filter(|_| !merged) {
                    peers.0.push(Requirement { key: key.clone(), test: test(vec![value.clone()]) });
                }
            }
        }
        Some(peers)
    }
}

pub(super) fn add_runtime_class(all: &mut Constraints, class: &RuntimeClass) {
    for requirement in LabelSelector::of(&class.node_selector).0 {
        if !all.node_selector.0.contains(&requirement) {
            all.node_selector.0.push(requirement);
        }
    }
    all.tolerations.extend_from_slice(&class.tolerations);
}

pub(super) fn toleration(toleration: &wire::Toleration, at: &Field<'_>) -> Option<Toleration> {
    let exists = at.key("operator").choice(&toleration.operator, &[("", false), ("Equal", false), ("Exists", true)])?;
    if toleration.key.is_empty() && !exists {
        at.key("operator").invalid("expected Exists, since there is no key");
        return None;
    }
    if exists && !toleration.value.is_empty() {
        at.key("value").invalid("expected no value for the operator Exists");
    }
    let effect = match toleration.effect.as_str() {
        "" => None,
        effect => Some(at.key("effect").choice(effect, &EFFECTS)?),
    };
    Some(Toleration { key: toleration.key.clone(), value: (!exists).then(|| toleration.value.clone()), effect })
}

/// What a node must list in `status.declaredFeatures` to run the pod.
pub(super) fn required_features(spec: &wire::PodSpec) -> Vec<Name> {
    let containers = || spec.containers.iter().chain(&spec.init_containers);
    let mut features = Vec::new();

    let mut restart_rules = containers().flat_map(|container| &container.restart_policy_rules);
    if restart_rules.any(|rule| rule.action == "RestartAllContainers") {
        features.push("RestartAllContainersOnContainerExits".into());
    }
    if spec.host_network && spec.host_users == Some(false) {
        features.push("UserNamespacesHostNetworkSupport".into());
    }
    let ephemeral_mounts = spec.ephemeral_containers.iter().flat_map(|container| &container.volume_mounts);
    let mut mounts = containers().flat_map(|container| &container.volume_mounts).chain(ephemeral_mounts);
    if mounts.any(|mount| !mount.bind_mount_options.is_empty()) {
        features.push("VolumeBindMountOptions".into());
    }
    features
}

fn host_ports(spec: &wire::PodSpec, at: &Field<'_>) -> Vec<HostPort> {
    let host_port = |port: &wire::Port, at: &Field<'_>| {
        let number = if spec.host_network && port.host_port == 0 { port.container_port } else { port.host_port };
        if number == 0 {
            return None;
        }
        let protocols = [("", "TCP"), ("TCP", "TCP"), ("UDP", "UDP"), ("SCTP", "SCTP")];
        let protocol = at.key("protocol").choice(&port.protocol, &protocols)?;
        let address = Some(port.host_ip.clone()).filter(|address| !matches!(address.as_str(), "" | "0.0.0.0"));
        Some(HostPort { port: number, protocol: protocol.into(), address })
    };
    let mut ports = Vec::new();
    for (key, containers) in [("initContainers", &spec.init_containers), ("containers", &spec.containers)] {
        for (index, container) in containers.iter().enumerate() {
            if key == "containers" || container.is_sidecar() {
                ports.extend(at.key(key).index(index).each("ports", &container.ports, host_port));
            }
        }
    }
    ports
}

fn tagged(image: &Name) -> Name {
    if image.rfind(':') > image.rfind('/') { image.clone() } else { format_smolstr!("{image}:latest") }
}
