use berth_engine::model::{Key, Name, Phase};
use serde_json::{Map, Value};

use super::{ExistingPods, Expander, json_bytes};
use crate::decode::describe;
use crate::job::{Job, PodState};
use crate::limits::TEMPLATE_BYTES;
use crate::names::JOB_NAME;
use crate::read::Origin;
use crate::{Diagnostic, Facts, Kind, Named, Object, Pod, format_time};

impl<'f> Expander<'_, '_, 'f> {
    /// Reads a Job, and counts its pods. `None` for one that has ended, or is stored but invalid.
    pub(super) fn read_job(
        &mut self,
        named: &Named<String>,
        origin: Origin<'f>,
        existing: &ExistingPods<'_>,
    ) -> Result<Option<Job>, Diagnostic> {
        match job_of(named) {
            _ if named.meta.fault.is_some() => Ok(None),
            Ok(job) if !job.is_active() => Ok(None),
            Ok(mut job) => {
                let mut existing = existing.owned(Kind::VolcanoJob, &named.meta.key).len() as u64;
                let volume_bytes = json_bytes(&job.spec.volumes);
                for (index, task) in job.spec.tasks.iter().enumerate() {
                    let each = cost(&task.template, volume_bytes);
                    let field = format!("spec.tasks[{index}].replicas");
                    let missing = u64::from(task.replicas).saturating_sub(existing);
                    existing = existing.saturating_sub(task.replicas.into());
                    self.spend(&field, missing, each).map_err(|problem| origin.error(problem))?;
                }
                let classes = job.ranking_classes().into_iter();
                job.priorities =
                    classes.filter_map(|name| Some((name.into(), self.decoder.priority_of(name)?))).collect();
                Ok(Some(job))
            }
            Err(problem) if named.meta.uid.is_empty() => Err(origin.error(problem)),
            Err(problem) => {
                self.notices.add(describe(Kind::VolcanoJob, &named.meta.key), Some(origin), problem);
                Ok(None)
            }
        }
    }

    pub(super) fn volcano_job(
        &mut self,
        job: &Job,
        origin: Origin<'f>,
        existing: &ExistingPods<'_>,
    ) -> Result<(), Diagnostic> {
        let key = Key::new(&job.meta.namespace, &job.meta.name);
        let orphans = existing.orphans_with(key.namespace(), JOB_NAME, key.name());
        let existing: Vec<&Pod> = existing.owned(Kind::VolcanoJob, &key).iter().chain(orphans).copied().collect();
        let expansion = job.expand(&existing.iter().map(|pod| state_of(pod)).collect::<Vec<_>>());
        for note in expansion.notes {
            self.notices.add(describe(Kind::VolcanoJob, &key), Some(origin), Diagnostic::new(note));
        }
        let others = expansion.pod_group.into_iter().map(|group| (Kind::PodGroup, group));
        let others = others.chain(expansion.claims.into_iter().map(|claim| (Kind::PersistentVolumeClaim, claim)));
        for (kind, value) in others.chain(expansion.pods.into_iter().map(|pod| (Kind::Pod, pod))) {
            let mut draft = self.decode_child(kind, &value, origin, !job.meta.uid.is_empty())?;
            if let (Object::Pod(pod), Some(why)) = (&mut draft.object, &expansion.unsupported) {
                pod.facts = Facts { unsupported: Some(Name::from(why)), ..Facts::clone(&pod.facts) }.into();
            }
            draft.pvcs.into_iter().chain([draft.object]).for_each(|object| self.add(object));
        }
        Ok(())
    }
}

/// How many objects each pod of a task counts as. The Job's own volumes are written into each pod, and again into
/// each of its containers.
fn cost(template: &Map<String, Value>, volume_bytes: u64) -> u64 {
    let each = |list| template.get("spec").and_then(|spec| spec.get(list)?.as_array()).into_iter().flatten();
    let ephemeral = each("volumes").filter(|volume| volume.get("ephemeral").is_some()).count() as u64;
    let claims = each("resourceClaims").count() as u64;
    let copies = 1 + each("containers").count() as u64;
    1 + (json_bytes(template) + copies * volume_bytes) / TEMPLATE_BYTES + ephemeral + claims
}

/// The Job under the identity that reading has given it.
fn job_of(Named { meta, value: json }: &Named<String>) -> Result<Job, Diagnostic> {
    let mut document: Value = crate::json::parse(json)?;
    if let Some(metadata) = document.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("name".into(), meta.key.name().into());
        metadata.insert("namespace".into(), meta.key.namespace().into());
        metadata.insert("uid".into(), meta.uid.as_str().into());
        // One that is new keeps none, since a timestamp has no room for the fraction of a second in `now`.
        if !meta.uid.is_empty() {
            metadata.insert("creationTimestamp".into(), format_time(meta.created).into());
        }
    }
    Job::from_value(document)
}

fn state_of(pod: &Pod) -> PodState {
    let model = &pod.model;
    PodState {
        name: model.key.name().into(),
        phase: model.phase,
        // Readiness is not read, so a running pod counts as ready.
        ready: model.phase == Phase::Running,
        terminating: model.deleted_by.is_some(),
        ..PodState::default()
    }
}
