macro_rules! operator_kinds {
    ($($variant:ident = $api_version:literal $name:literal,)*) => {
        /// The operators' kinds that Berth reads from files.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum OperatorKind {
            $($variant,)*
        }

        impl OperatorKind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$variant => $api_version,)* }
            }

            /// Its `kind` field.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

operator_kinds! {
    ClusterTrainingRuntime = "trainer.kubeflow.org/v1alpha1" "ClusterTrainingRuntime",
    TrainingRuntime = "trainer.kubeflow.org/v1alpha1" "TrainingRuntime",
    TrainJob = "trainer.kubeflow.org/v1alpha1" "TrainJob",
    PyTorchJob = "kubeflow.org/v1" "PyTorchJob",
    TfJob = "kubeflow.org/v1" "TFJob",
    XgboostJob = "kubeflow.org/v1" "XGBoostJob",
    PaddleJob = "kubeflow.org/v1" "PaddleJob",
    JaxJob = "kubeflow.org/v1" "JAXJob",
    MxJob = "kubeflow.org/v1" "MXJob",
    MpiJob = "kubeflow.org/v1" "MPIJob",
    MpiOperatorJob = "kubeflow.org/v2beta1" "MPIJob",
    RayCluster = "ray.io/v1" "RayCluster",
    RayJob = "ray.io/v1" "RayJob",
    JobSet = "jobset.x-k8s.io/v1alpha2" "JobSet",
    LeaderWorkerSet = "leaderworkerset.x-k8s.io/v1" "LeaderWorkerSet",
    SparkApplication = "sparkoperator.k8s.io/v1beta2" "SparkApplication",
}

impl OperatorKind {
    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        // KubeRay still serves its older version, which has the same fields.
        let api_version = if api_version == "ray.io/v1alpha1" { "ray.io/v1" } else { api_version };
        Self::ALL.iter().copied().find(|kind| kind.name() == name && kind.api_version() == api_version)
    }

    /// A template for TrainJobs, and no job itself.
    pub fn is_runtime(self) -> bool {
        matches!(self, Self::ClusterTrainingRuntime | Self::TrainingRuntime)
    }
}
