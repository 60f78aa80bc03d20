//! What to do with an object, by its `apiVersion` and `kind`.

use crate::object::group_of;
use crate::typo::{self, Vocabulary};
use crate::{Diagnostic, Kind, OperatorKind};

pub(super) enum Verdict {
    Read(Kind),
    ReadWithWarning(Kind, Diagnostic),
    Operator(OperatorKind),
    Skip,
    SkipWithWarning(Diagnostic),
    /// It would have started pods, or may have.
    SkipWorkload(Diagnostic),
    Refuse(Diagnostic),
}

/// Groups that have been given up, each with the one that took over its kinds.
const FORMER_GROUPS: [(&str, &str); 3] = [
    ("extensions/", "apps/"),
    ("scheduling.incubator.k8s.io/", "scheduling.volcano.sh/"),
    ("scheduling.sigs.dev/", "scheduling.volcano.sh/"),
];

/// Workloads that may have no pod template to be known by.
const WORKLOADS: [&str; 6] =
    ["SparkApplication", "FlinkDeployment", "JobFlow", "Workflow", "Rollout", "InferenceService"];

/// Kinds that speak of containers, and start none.
const NOT_WORKLOADS: [&str; 8] = [
    "ClusterPolicy",
    "ControllerRevision",
    "CustomResourceDefinition",
    "JobTemplate",
    "PodMetrics",
    "PodTemplate",
    "Policy",
    "Workload",
];

pub(super) fn judge(api_version: &str, name: &str, json: &str) -> Verdict {
    let successor = || FORMER_GROUPS.iter().find(|(former, _)| api_version.starts_with(former));
    match Kind::find(api_version, name).or_else(|| Kind::find(successor()?.1, name)) {
        Some(kind) if kind.api_version() == api_version => Verdict::Read(kind),
        Some(kind) if kind.other_api_versions().contains(&api_version) => Verdict::Read(kind),
        Some(kind) if api_version.is_empty() => wrong_version(kind, api_version),
        Some(kind) => {
            let is_old = is_earlier(api_version, kind.api_version());
            let what = if is_old { "has been removed" } else { "is not a version that Berth knows" };
            let message = format!("{api_version} {what}; it is read as {}", kind.api_version());
            Verdict::ReadWithWarning(kind, Diagnostic::in_field("apiVersion", message))
        }
        None => judge_other_kind(api_version, name, json),
    }
}

fn judge_other_kind(api_version: &str, name: &str, json: &str) -> Verdict {
    if let Some(kind) = OperatorKind::find(api_version, name) {
        return Verdict::Operator(kind);
    } else if name == "KubeSchedulerConfiguration" {
        let message = "is not read; Berth takes its scores from Volcano's or YuniKorn's configuration";
        return Verdict::SkipWithWarning(Diagnostic::new(message));
    }
    let warn = |message: String| Verdict::SkipWorkload(Diagnostic::in_field("kind", message));
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Verdict::Refuse(Diagnostic::in_field("kind", format!("expected a name such as Pod, found {name:?}")));
    }
    let group = group_of(api_version);
    let is_familiar = !group.contains('.') || group.ends_with("k8s.io") || group.ends_with("volcano.sh");
    if is_familiar
        && let Some(meant) = typo::closest(name, Kind::ALL.iter().map(|kind| kind.name()), Vocabulary::Partial)
        && let Some(&kind) = Kind::ALL.iter().find(|kind| kind.name() == meant)
    {
        return match kind.name() == name {
            true if !group.contains('.') => wrong_version(kind, api_version),
            true => warn(format!("Berth reads this kind only in {}, so it is skipped", versions_of_namesakes(kind))),
            false => warn(format!("is unknown, so the object is skipped; did you mean {}?", kind.name())),
        };
    }
    if let Some(meant) = OperatorKind::ALL.iter().find(|kind| kind.name().eq_ignore_ascii_case(name)) {
        return warn(format!("Berth reads this as {} in {}, so it is skipped", meant.name(), meant.api_version()));
    }
    let has_pods = WORKLOADS.iter().any(|known| name.ends_with(known))
        || (!NOT_WORKLOADS.contains(&name) && (name.ends_with("Job") || json.contains(r#""containers""#)));
    if has_pods {
        warn(format!("Berth cannot work out the pods of a {name}; only those that are in the input count"))
    } else {
        Verdict::Skip
    }
}

/// Whether `written` is an alpha or a beta that came before `known`.
fn is_earlier(written: &str, known: &str) -> bool {
    let written = written.rsplit('/').next().unwrap_or_default();
    let known = known.rsplit('/').next().unwrap_or_default();
    let is_prerelease = written.starts_with("v1alpha") || written.starts_with("v1beta");
    // Alphas sort before betas, but `v1` sorts before both.
    is_prerelease && (known == "v1" || written < known)
}

fn versions_of_namesakes(kind: Kind) -> String {
    let namesakes = Kind::ALL.iter().filter(|other| other.name() == kind.name());
    namesakes.map(|kind| kind.api_version()).collect::<Vec<_>>().join(" or ")
}

fn wrong_version(kind: Kind, found: &str) -> Verdict {
    let found = if found.is_empty() { "none" } else { found };
    let message = format!("expected {} for a {}, found {found}", versions_of_namesakes(kind), kind.name());
    Verdict::Refuse(Diagnostic::in_field("apiVersion", message))
}
