use berth_engine::model::{Key, LabelSelector, Name, Phase, Requirement, Test};
use smol_str::{ToSmolStr, format_smolstr};

use super::{Controller, ExistingPods, Expander, reference};
use crate::{Kind, Meta, Named, Object, Owner, Workload, wire};

const TEMPLATE_HASH: &str = "pod-template-hash";

/// How many more pods its controller would start.
pub(super) fn missing(controller: Controller<'_>, existing: &ExistingPods<'_>) -> u64 {
    let Controller { spec, status, .. } = controller;
    let count = |number: Option<i32>| u64::try_from(number.unwrap_or(1)).unwrap_or(0);
    let pods = existing.pods_of(controller);
    let wanted = match controller.kind {
        Kind::ReplicaSet if existing.deployment_of(controller.meta).is_some() => 0,
        Kind::BatchJob => {
            let seen = pods.iter().filter(|pod| pod.model.phase == Phase::Succeeded).count() as u64;
            let succeeded = seen.max(status.succeeded.into());
            let ended = status.conditions.iter().any(|it| it.status == "True" && it.r#type != "Suspended");
            match spec.completions {
                _ if ended || spec.suspend => 0,
                Some(_) => count(spec.parallelism).min(count(spec.completions).saturating_sub(succeeded)),
                None if succeeded > 0 => 0,
                None => count(spec.parallelism),
            }
        }
        _ => count(spec.replicas),
    };
    wanted.saturating_sub(pods.iter().filter(|pod| pod.is_active()).count() as u64)
}

impl Expander<'_, '_, '_> {
    /// Makes pods that are all alike, named by the first numbers that are free.
    pub(super) fn replicate(&mut self, controller: Controller<'_>, existing: &ExistingPods<'_>) {
        let (key, mut missing) = (&controller.meta.key, missing(controller, existing));
        if missing == 0 {
            return;
        }
        let mut pod = controller.pod();
        match controller.kind {
            Kind::Deployment => self.put_under_replica_set(&mut pod, controller, existing),
            Kind::BatchJob => {
                // The Job controller puts such a Job's pods in one of Kubernetes' own groups.
                if controller.spec.scheduling.is_some() {
                    pod.spec.scheduling_group.get_or_insert_default();
                }
                let uid = if controller.meta.uid.is_empty() { key.name() } else { &controller.meta.uid };
                for prefix in ["", "batch.kubernetes.io/"] {
                    pod.metadata.labels.set(&format!("{prefix}job-name"), key.name().into());
                    pod.metadata.labels.set(&format!("{prefix}controller-uid"), uid.into());
                }
            }
            _ => {}
        }
        for index in 0u64.. {
            pod.metadata.name = format_smolstr!("{}-{index}", key.name());
            if self.exists(Kind::Pod, &Key::new(key.namespace(), &pod.metadata.name)) {
                continue;
            }
            if controller.spec.completion_mode == "Indexed" {
                pod.metadata.labels.set("batch.kubernetes.io/job-completion-index", index.to_smolstr());
            }
            self.add_pod(&pod);
            missing -= 1;
            if missing == 0 {
                break;
            }
        }
    }

    /// A Deployment's pods belong to a ReplicaSet, which is what groups and spreads them.
    fn put_under_replica_set(&mut self, pod: &mut wire::Pod, deployment: Controller<'_>, existing: &ExistingPods<'_>) {
        let current = existing.current_set(&deployment.meta.key).cloned();
        let set = current.unwrap_or_else(|| self.new_replica_set(deployment));
        if let Some(hash) = set.meta.labels.get(TEMPLATE_HASH) {
            pod.metadata.labels.set(TEMPLATE_HASH, hash.clone());
        }
        pod.metadata.owner_references = vec![reference(Kind::ReplicaSet, &set.meta)];
        self.add(Object::Workload(Box::new(set)));
    }

    /// It takes the Deployment's own name, if that is free.
    fn new_replica_set(&self, deployment: Controller<'_>) -> Named<Workload> {
        let Meta { key, uid, .. } = deployment.meta;
        let hash = Name::from("planned");
        let mut selector: LabelSelector = deployment.workload.selector.clone().unwrap_or_default();
        selector.0.push(Requirement { key: TEMPLATE_HASH.into(), test: Test::In(vec![hash.clone()]) });
        let owner = Owner { kind: Some(Kind::Deployment), operator: None, name: key.name().into(), uid: uid.clone() };
        let own_key = if self.exists(Kind::ReplicaSet, key) {
            Key::new(key.namespace(), &format!("{}-{hash}", key.name()))
        } else {
            key.clone()
        };
        let meta = Meta {
            key: own_key,
            uid: Name::default(),
            labels: [(TEMPLATE_HASH, hash)].into_iter().collect(),
            owner: Some(owner),
            ..deployment.meta.clone()
        };
        let value = Workload {
            kind: Kind::ReplicaSet,
            selector: Some(selector),
            ranks: 1,
            timing: Default::default(),
            source: None,
        };
        Named { meta, value }
    }

    pub(super) fn stateful_set(&mut self, controller: Controller<'_>) {
        let (key, spec) = (&controller.meta.key, controller.spec);
        let mut pod = controller.pod();
        let first = i64::from(spec.ordinals.start);
        for ordinal in first..first + i64::from(spec.replicas.unwrap_or(1)) {
            let name = format_smolstr!("{}-{ordinal}", key.name());
            if self.exists(Kind::Pod, &Key::new(key.namespace(), &name)) {
                continue;
            }
            pod.metadata.labels.set("statefulset.kubernetes.io/pod-name", name.clone());
            pod.metadata.labels.set("apps.kubernetes.io/pod-index", ordinal.to_smolstr());
            pod.metadata.name = name;
            self.mount_own_pvcs(&mut pod, &spec.volume_claim_templates);
            self.add_pod(&pod);
        }
    }

    /// Mounts a claim of the pod's own for each template, in place of any volume of that name.
    pub(super) fn mount_own_pvcs(&mut self, pod: &mut wire::Pod, templates: &[wire::PvcTemplate]) {
        pod.spec.volumes.retain(|volume| templates.iter().all(|template| template.metadata.name != volume.name));
        for template in templates {
            let name = template.metadata.name.clone();
            let claim_name = format_smolstr!("{name}-{}", pod.metadata.name);
            self.add(self.decoder.make_pvc(Key::new(&pod.metadata.namespace, &claim_name), template));
            let persistent_volume_claim = Some(wire::PvcSource { claim_name });
            pod.spec.volumes.push(wire::PodVolume { name, persistent_volume_claim, ..wire::PodVolume::default() });
        }
    }
}
