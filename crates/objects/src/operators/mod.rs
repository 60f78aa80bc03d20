//! What operators make of their jobs when their gang scheduling is on. Each file follows one operator's source.
//!
//! ```text
//! kind                which objects these are
//! recipe              the pods, PodGroups and batch Jobs that a job stands for
//! kubeflow            PyTorchJob, TFJob, MPIJob and their like
//! train_job           TrainJob, which fills in its runtime's JobSet
//! job_set, leader_worker_set, ray, spark
//! ```
//!
//! They are read only from files. On a cluster the operators run, and Berth sees what they make.

mod job_set;
mod kind;
mod kubeflow;
mod leader_worker_set;
mod ray;
mod recipe;
mod spark;
mod train_job;

use std::cell::RefCell;
use std::collections::BTreeMap;

use berth_engine::model::{Key, Name};

pub use self::kind::OperatorKind;
pub(crate) use self::recipe::{Gang, Part, PodGroup, PodNames, PodSet, Recipe, Role, State};
pub(crate) use self::train_job::Runtime;
use crate::json::{Field, Findings, parse_noting};
use crate::{Diagnostic, wire};

/// The labels that name a pod's job, for the operators that give some pods random names.
pub(crate) const JOB_LABELS: [&str; 3] = [kubeflow::JOB_NAME, ray::CLUSTER, spark::APP_NAME];
/// The labels by which any operator's pod names the job that its user wrote.
pub const JOB_NAME_LABELS: [&str; 6] =
    [kubeflow::JOB_NAME, ray::CLUSTER, ray::ORIGIN, spark::APP_NAME, job_set::NAME, leader_worker_set::NAME];
/// The labels whose real values cannot be foreseen, and that all pods of a gang share.
pub(crate) const GENERATED_LABELS: [&str; 2] = [spark::APP_SELECTOR, leader_worker_set::GROUP_KEY];

/// What a recipe depends on, apart from the job's `spec` and `status`.
pub(crate) struct Context<'a> {
    pub key: &'a Key,
    pub metadata: &'a wire::Metadata,
    /// A ClusterTrainingRuntime's key has no namespace.
    pub runtimes: &'a BTreeMap<Key, Runtime>,
    /// The priority that a pod with this spec is given.
    pub priority_of: &'a dyn Fn(&wire::PodSpec) -> i32,
}

impl Context<'_> {
    fn name(&self) -> Name {
        self.key.name().into()
    }

    fn label(&self, key: &str) -> Name {
        self.metadata.labels.get(key).cloned().unwrap_or_default()
    }

    fn annotation(&self, key: &str) -> Name {
        self.metadata.annotations.0.get(key).cloned().unwrap_or_default()
    }
}

/// An error is a field that cannot be parsed. Other faults are among the findings.
pub(crate) fn read(
    kind: OperatorKind,
    json: &str,
    context: &Context<'_>,
    findings: &RefCell<Findings>,
) -> Result<Recipe, Diagnostic> {
    use OperatorKind::*;
    let root = Field::root(findings);
    let at = &root.key("spec");
    Ok(match kind {
        PyTorchJob | TfJob | XgboostJob | PaddleJob | JaxJob | MxJob | MpiJob | MpiOperatorJob => {
            kubeflow::recipe(kind, parse_noting(json, findings)?, context, at)
        }
        TrainJob => train_job::recipe(parse_noting(json, findings)?, context, at),
        JobSet => job_set::recipe(parse_noting(json, findings)?, context, at),
        LeaderWorkerSet => leader_worker_set::recipe(parse_noting(json, findings)?, context, at),
        RayCluster => ray::cluster_recipe(parse_noting(json, findings)?, context, at),
        RayJob => ray::job_recipe(parse_noting(json, findings)?, context, at),
        SparkApplication => spark::recipe(parse_noting(json, findings)?, context, at),
        TrainingRuntime | ClusterTrainingRuntime => Recipe::without_pods(State::Ended),
    })
}
