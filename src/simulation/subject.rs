//! What `explain` is asked about: a pod, or a job that stands for some.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, GroupKind, Key, Name, Time};
use berth_engine::report::{PodState, PodView};
use berth_objects::catalog::Catalog;
use berth_objects::names::JOB_NAME;
use berth_objects::{Input, Kind, Object, OperatorKind};

use crate::failure::BadInput;
use crate::report::{Explanation, JobStatus, NamespaceListing, Plan, Verdict};

/// `[KIND/][NAMESPACE/]NAME`.
#[derive(Clone, Debug)]
pub struct Subject {
    text: String,
    /// Each way to read the text, the likeliest first: `job/a` may be a pod in the namespace `job`.
    readings: Vec<ParsedName>,
    /// The namespace that comes first where a reading has none.
    home: Name,
}

#[derive(Clone, Debug)]
struct ParsedName {
    kind: Option<SubjectKind>,
    namespace: Option<String>,
    name: String,
}

/// Of several that have one name, the first here is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SubjectKind {
    Pod,
    /// By the name of its kind.
    Operator(&'static str),
    /// An object of a kind that Berth does not know, by what it controls.
    Owner,
    Job,
    PodGroup,
    Application,
}

impl SubjectKind {
    /// Whether asking for this kind finds one of that.
    fn finds(self, other: Self) -> bool {
        match (self, other) {
            (Self::Job, Self::Operator(_) | Self::Owner) | (Self::Operator(_), Self::Owner) => true,
            _ => self == other,
        }
    }

    fn named(word: &str) -> Option<Self> {
        // As for kubectl, a group may follow: `jobs.batch.volcano.sh`.
        match word.to_ascii_lowercase().split('.').next().unwrap_or_default() {
            "pod" | "pods" | "po" => Some(Self::Pod),
            "job" | "jobs" | "vcjob" | "vj" => Some(Self::Job),
            "statefulset" | "statefulsets" | "sts" | "replicaset" | "replicasets" | "rs" => Some(Self::Job),
            "podgroup" | "podgroups" | "pg" => Some(Self::PodGroup),
            "application" | "app" => Some(Self::Application),
            "lws" => Some(Self::Operator(OperatorKind::LeaderWorkerSet.name())),
            "sparkapp" => Some(Self::Operator(OperatorKind::SparkApplication.name())),
            word => {
                let mut names = OperatorKind::ALL.iter().filter(|kind| !kind.is_runtime()).map(|kind| kind.name());
                names.find(|name| name.eq_ignore_ascii_case(word.trim_end_matches('s'))).map(Self::Operator)
            }
        }
    }
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let reading = |kind, namespace: Option<&str>, name: &str| ParsedName {
            kind,
            namespace: namespace.map(String::from),
            name: name.into(),
        };
        let readings = match *text.split('/').collect::<Vec<_>>() {
            ref parts if parts.contains(&"") => Vec::new(),
            [name] => vec![reading(None, None, name)],
            [first, name] => {
                let as_kind = SubjectKind::named(first).map(|kind| reading(Some(kind), None, name));
                [reading(None, Some(first), name)].into_iter().chain(as_kind).collect()
            }
            [kind, space, name] => {
                Vec::from_iter(SubjectKind::named(kind).map(|it| reading(Some(it), Some(space), name)))
            }
            _ => Vec::new(),
        };
        if readings.is_empty() {
            return Err(
                "expected [KIND/][NAMESPACE/]NAME, where KIND is pod, job, podgroup, app or one such as pytorchjob",
            );
        }
        Ok(Self { text: text.into(), readings, home: "default".into() })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Something that a subject could mean.
pub struct Candidate {
    kind: SubjectKind,
    key: Key,
    pods: Vec<Key>,
    group: Option<GroupKey>,
}

impl Subject {
    /// Looks in this namespace first, or with `is_strict` only there, unless the name has its own.
    pub fn set_namespace(&mut self, namespace: Name, is_strict: bool) {
        for reading in &mut self.readings {
            // An application has no namespace.
            if is_strict && reading.kind != Some(SubjectKind::Application) {
                reading.namespace.get_or_insert_with(|| namespace.to_string());
            }
        }
        self.home = namespace;
    }

    /// What Berth has written of the subject on its pods and PodGroup, for someone who may read only those.
    pub fn status(&self, list: impl Fn(&str) -> anyhow::Result<NamespaceListing>) -> anyhow::Result<JobStatus> {
        // A namespace that is named like a kind is unlikely, and likely to be forbidden.
        let ParsedName { kind, namespace, name } =
            self.readings.last().ok_or_else(|| anyhow::anyhow!("{self} names nothing"))?;
        let namespace = namespace.as_deref().unwrap_or(&self.home);
        let work = list(namespace)?;
        let of_pod = || JobStatus::of_pod(&work, name).filter(|_| kind.is_none_or(|kind| kind == SubjectKind::Pod));
        let of_job = || JobStatus::of_job(&work, name).filter(|_| *kind != Some(SubjectKind::Pod));
        of_pod()
            .or_else(of_job)
            .ok_or_else(|| BadInput::error(format!("found no pod or job {name} in namespace {namespace}")))
    }

    /// Whether this may be the Job of that name.
    pub fn may_be_job(&self, job: &Key) -> bool {
        self.readings.iter().any(|ParsedName { kind, namespace, name }| {
            kind.is_none_or(|kind| kind == SubjectKind::Job)
                && namespace.as_ref().is_none_or(|namespace| namespace == job.namespace())
                && name == job.name()
        })
    }

    /// Explains the subject on the cluster as given, and adds its job's part of the whole plan.
    pub fn explain(
        &self,
        mut candidates: Vec<Candidate>,
        engine: &mut Engine,
        catalog: &Catalog,
        now: Time,
    ) -> anyhow::Result<Explanation> {
        for Candidate { pods, group, .. } in &mut candidates {
            // A PodGroup's owner may not be that of its pods.
            pods.extend(group.iter().flat_map(|group| engine.members(group)).map(|view| view.pod.key.clone()));
        }
        candidates.extend(self.pods_and_groups(engine));
        candidates.sort_by_key(|each| each.pods.is_empty());
        let found = self.choose(candidates)?;

        // Explaining takes the terminating pods away, and a plan does more.
        let forecaster = engine.forecaster(now);
        let gone = || anyhow::anyhow!("{self} has left the engine");
        let is_member = |pod: &Key| found.pods.contains(pod);
        let mut explanation = match (representative(engine, &found.pods), &found.group) {
            (Some(pod), _) => Explanation::of_job(engine, &pod, is_member, now).ok_or_else(gone)?,
            (None, group) => {
                // Groups are admitted in a cycle.
                engine.decide(now);
                let explanation = group.as_ref().and_then(|group| Explanation::of_empty_group(engine, catalog, group));
                let mut explanation = explanation.ok_or_else(|| {
                    let why = "has no pods, and no PodGroup that Berth looks after (see --scheduler-name)";
                    BadInput::error(format!("{} {why}", found.key))
                })?;
                if explanation.is_waiting() {
                    explanation.add_estimate(&forecaster.run(), group.as_ref(), engine);
                }
                return Ok(explanation);
            }
        };

        let group = explanation.pod.as_ref().and_then(|pod| engine.pod(pod)?.group);
        let peers = group.into_iter().flat_map(|group| engine.members(group)).map(|view| view.pod.key.clone());
        let pods: BTreeSet<_> = peers.chain(found.pods).collect();
        let mut outcome = Plan::settle(engine, catalog, now).outcome;
        outcome.placements.retain(|each| pods.contains(&each.pod));
        outcome.evictions.retain(|it| pods.contains(&it.pod) || it.for_pod.as_ref().is_some_and(|p| pods.contains(p)));
        outcome.pending.retain(|each| pods.contains(&each.pod));
        let is_pending = outcome.pending.iter().any(|each| Some(&each.pod) == explanation.pod.as_ref());
        if is_pending && !matches!(explanation.verdict, Verdict::Blocked | Verdict::NeverFits) {
            explanation.add_estimate(&forecaster.run(), None, engine);
        }
        explanation.plan = Some(outcome);
        Ok(explanation)
    }

    fn has_name(&self, key: &Key) -> bool {
        self.readings.iter().any(|reading| reading.name == key.name())
    }

    /// Jobs, which the engine knows only by their pods and groups, and PodGroups, which it may not know at all.
    pub fn among(&self, Input { objects, operator_jobs, .. }: &Input) -> Vec<Candidate> {
        let is_job = |object: &&Object| matches!(object.kind(), Kind::VolcanoJob | Kind::BatchJob);
        let candidate = |job: &Object| {
            let owned = objects.iter().filter(|object| {
                let by_label = matches!(object, Object::Pod(pod) if job.kind() == Kind::VolcanoJob
                    && pod.model.labels.get(JOB_NAME).is_some_and(|name| name == job.key().name()));
                let by_owner =
                    object.owner().is_some_and(|it| it.kind == Some(job.kind()) && it.name == job.key().name());
                (by_label || by_owner) && object.key().namespace() == job.key().namespace()
            });
            let of_kind = |kind| owned.clone().filter(move |it| it.kind() == kind).map(|it| it.key().clone());
            let group = of_kind(Kind::PodGroup).next().map(pod_group);
            Candidate { kind: SubjectKind::Job, key: job.key().clone(), pods: of_kind(Kind::Pod).collect(), group }
        };
        let named = objects.iter().filter(|object| self.has_name(object.key()));
        let groups = named.clone().filter_map(|object| {
            let group = GroupKey { key: object.key().clone(), kind: object.kind().group_kind()? };
            Some(Candidate {
                kind: SubjectKind::PodGroup,
                key: group.key.clone(),
                pods: Vec::new(),
                group: Some(group),
            })
        });
        let of_operators = operator_jobs.iter().filter(|job| self.has_name(&job.key)).map(|job| Candidate {
            kind: SubjectKind::Operator(job.kind.name()),
            key: job.key.clone(),
            pods: job.pods.clone(),
            group: None,
        });
        named.filter(is_job).map(candidate).chain(groups).chain(of_operators).chain(self.owners(objects)).collect()
    }

    /// Those that are not in the input, such as operators' jobs on a cluster.
    fn owners(&self, objects: &[Object]) -> impl Iterator<Item = Candidate> {
        let mut owners = BTreeMap::new();
        for object in objects {
            let is_named = |name: &str| self.readings.iter().any(|reading| reading.name == name);
            let Some(owner) = object.owner().filter(|owner| owner.kind.is_none() && is_named(&owner.name)) else {
                continue;
            };
            let kind = owner.operator.map_or(SubjectKind::Owner, |kind| SubjectKind::Operator(kind.name()));
            let key = (kind, Key::new(object.key().namespace(), &owner.name));
            let new =
                |(_, key): &(SubjectKind, Key)| Candidate { kind, key: key.clone(), pods: Vec::new(), group: None };
            if object.kind() == Kind::Pod {
                owners.entry(key).or_insert_with_key(new).pods.push(object.key().clone());
            } else if let Some(group_kind) = object.kind().group_kind() {
                owners.entry(key).or_insert_with_key(new).group =
                    Some(GroupKey { key: object.key().clone(), kind: group_kind });
            }
        }
        owners.into_values()
    }

    fn pods_and_groups(&self, engine: &Engine) -> Vec<Candidate> {
        let pods = engine.pods().map(|view| &view.pod.key).filter(|key| self.has_name(key));
        let pods = pods.map(|key| Candidate {
            kind: SubjectKind::Pod,
            key: key.clone(),
            pods: vec![key.clone()],
            group: None,
        });
        let groups =
            engine.groups().map(|view| view.key).filter(|group| self.has_name(&group.shown())).filter_map(|group| {
                let kind = match group.kind {
                    GroupKind::PodGroup | GroupKind::NativePodGroup | GroupKind::CoschedulingPodGroup => {
                        SubjectKind::PodGroup
                    }
                    GroupKind::Application => SubjectKind::Application,
                    // A table shows a controller's pods as a job.
                    GroupKind::Controller => SubjectKind::Job,
                    GroupKind::Placeholders | GroupKind::Pod => return None,
                };
                let pods = engine.members(group).map(|view| view.pod.key.clone()).collect();
                Some(Candidate { kind, key: group.shown(), pods, group: Some(group.clone()) })
            });
        pods.chain(groups).collect()
    }

    /// With no namespace given, that is the usual one, or else the only one that has the name.
    fn choose(&self, mut candidates: Vec<Candidate>) -> anyhow::Result<Candidate> {
        for ParsedName { kind, namespace, name } in &self.readings {
            let is_meant = |each: &Candidate| {
                kind.is_none_or(|kind| kind.finds(each.kind))
                    && each.key.name() == name
                    && namespace.as_ref().is_none_or(|namespace| namespace == each.key.namespace())
            };
            let keys: BTreeSet<_> = candidates.iter().filter(|each| is_meant(each)).map(|each| &each.key).collect();
            let at_home = keys.iter().find(|key| key.namespace() == self.home);
            let key = match (at_home, keys.first()) {
                (Some(key), _) => key,
                (None, Some(key)) if keys.len() == 1 => key,
                (None, None) => continue,
                (None, Some(_)) => {
                    let some: Vec<_> = keys.iter().take(5).map(|key| key.as_str()).collect();
                    return Err(BadInput::error(format!("{self} is in several namespaces: {}", some.join(", "))));
                }
            };
            let meant = candidates.iter().enumerate().filter(|(_, each)| is_meant(each) && each.key == **key);
            if let Some((at, _)) = meant.min_by_key(|(_, each)| each.kind) {
                return Ok(candidates.swap_remove(at));
            }
        }
        // An application has no namespace.
        let elsewhere = candidates.iter().map(|each| &each.key).min().map(|key| key.as_str().trim_start_matches('/'));
        let elsewhere = elsewhere.map(|name| format!("; there is {name}"));
        let hint = elsewhere.unwrap_or_else(|| "; `berth plan` lists those that are placed or wait".into());
        Err(BadInput::error(format!("found no pod, Job, PodGroup or application {self}{hint}")))
    }
}

fn pod_group(key: Key) -> GroupKey {
    GroupKey { key, kind: GroupKind::PodGroup }
}

/// The pod that speaks for a job: the first that waits, or else the first that has not ended.
fn representative(engine: &Engine, pods: &[Key]) -> Option<Key> {
    let rank = |view: &PodView<'_>| {
        let state = match view.state {
            PodState::Waiting(_) | PodState::Nominated(_) => 0,
            PodState::Placed(_) => 1,
            PodState::Leaving(_) | PodState::Ended => 2,
        };
        (state, view.pod.created, view.pod.member.as_ref().map(|member| member.index), view.pod.key.clone())
    };
    pods.iter().filter_map(|pod| engine.pod(pod)).min_by_key(rank).map(|view| view.pod.key.clone())
}
