//! The objects that stand for many pods.

use std::time::Duration;

use berth_engine::model::{Key, LabelSelector, Timing};

use super::{Decoder, selector, topology};
use crate::json::Field;
use crate::volcano::{PodGroupSpec, QueueSpec};
use crate::{Kind, Workload, wire};

impl Decoder<'_> {
    pub(super) fn workload(&mut self, kind: Kind, doc: &wire::Workload, root: &Field<'_>) -> Workload {
        let (spec, at) = (&doc.spec, &root.key("spec"));
        let mut selector = spec.selector.as_ref().map(|pods| selector::labels(pods, &at.key("selector")));
        for (key, count) in
            [("replicas", spec.replicas), ("parallelism", spec.parallelism), ("completions", spec.completions)]
        {
            at.key(key).count(count.unwrap_or(0));
        }
        match &spec.template {
            Some(template) if self.admission.is_some() => {
                self.check_template(&doc.metadata, template, &at.key("template"));
                at.each("volumeClaimTemplates", &spec.volume_claim_templates, |claim, at| {
                    at.key("metadata.name").require(&claim.metadata.name);
                    Some(self.pvc_from_template(Key::default(), claim, None, at))
                });
                let labels = template.metadata.labels.to_labels();
                if selector.as_ref().is_some_and(|selector| !selector.matches(&labels)) {
                    at.key("selector").doubt("does not match the template's labels, so the API server would refuse it");
                }
                // As the API versions that let it be left out did.
                if selector.is_none() && kind != Kind::BatchJob && !labels.is_empty() {
                    selector = Some(LabelSelector::of(&labels));
                }
            }
            None if self.admission_for(&doc.metadata).is_some() => at.key("template").invalid("is required"),
            _ => {}
        }
        // A cluster's controllers make their own pods, except on nodes that a plan adds.
        let expands =
            spec.template.is_some() && !at.is_object_invalid() && (self.admission.is_some() || kind == Kind::DaemonSet);
        let ranks = spec.completions.or(spec.parallelism).unwrap_or(1).max(1).unsigned_abs();
        // A Job's time runs from its own start, so none of its pods has more than all of it.
        let limit = spec.active_deadline_seconds.and_then(|seconds| u32::try_from(seconds).ok()).filter(|&it| it > 0);
        let limit = limit.map(|seconds| Duration::from_secs(seconds.into()));
        let deadline = doc.status.start_time.zip(limit).filter(|_| !spec.suspend).map(|(start, limit)| start.0 + limit);
        let completions =
            spec.completions.filter(|&all| all > spec.parallelism.unwrap_or(1)).unwrap_or(0).unsigned_abs();
        let timing = Timing { limit, deadline, completions, ..Timing::default() };
        Workload { kind, selector, ranks, timing, source: expands.then(|| Box::new(doc.clone())) }
    }

    /// Notes what would be found in each pod that `owner` makes from the template.
    pub(crate) fn check_template(&mut self, owner: &wire::Metadata, template: &wire::PodTemplate, at: &Field<'_>) {
        let metadata = wire::Metadata { namespace: owner.namespace.clone(), ..template.metadata.clone() };
        self.pod(&wire::Pod { metadata, spec: template.spec.clone(), ..wire::Pod::default() }, at, &mut Vec::new());
    }

    pub(super) fn check_pod_group(&self, spec: &PodGroupSpec, at: &Field<'_>) {
        at.key("minMember").count(spec.min_member);
        for (task, &minimum) in &spec.min_task_member {
            at.key("minTaskMember").key(task).count(minimum);
        }
        topology::check_requests(spec, at);
        self.check_priority_class(&spec.priority_class_name, at);
    }

    pub(super) fn check_volcano_job(&mut self, doc: &wire::VolcanoJob, at: &Field<'_>) {
        self.check_priority_class(&doc.spec.priority_class_name, at);
        for (index, task) in doc.spec.tasks.iter().enumerate() {
            if let Some(template) = task.template.as_ref().filter(|_| self.admission.is_some()) {
                self.check_template(&doc.metadata, template, &at.key("tasks").index(index).key("template"));
            }
        }
    }

    pub(super) fn check_priority_class(&self, name: &str, at: &Field<'_>) {
        if let Some(admission) = self.admission.filter(|_| !name.is_empty()) {
            admission.priority_class(name, &at.key("priorityClassName"));
        }
    }
}

pub(super) fn check_queue(spec: &QueueSpec, at: &Field<'_>) {
    // Volcano's webhook turns a weight of 0 into 1.
    if let Some(weight) = spec.weight.filter(|&weight| weight != 0) {
        at.key("weight").bounded(weight, 1, 65535);
    }
    at.key("priority").count(spec.priority);
}
