//! The names that one part of Berth writes or looks up, and another reads. All but `berth/` are other projects'.

// Labels and annotations of Volcano's and Kubernetes'.
/// Ties a pod to its Volcano Job.
pub const JOB_NAME: &str = "volcano.sh/job-name";
pub const TASK: &str = "volcano.sh/task-spec";
pub const POD_GROUP: &str = "scheduling.k8s.io/group-name";
pub const COSCHEDULING_GROUP: &str = "scheduling.x-k8s.io/pod-group";
/// The annotation by which a pod or workload names its queue.
pub const VOLCANO_QUEUE: &str = "scheduling.volcano.sh/queue-name";
/// The same, as the Job controller and KubeRay write it.
pub const JOB_QUEUE: &str = "volcano.sh/queue-name";
pub const JOB_SET_INDEX: &str = "jobset.sigs.k8s.io/job-index";
pub const COOLDOWN: &str = "volcano.sh/cooldown-time";
pub const PREEMPTABLE: &str = "volcano.sh/preemptable";
pub const NUMA_POLICY: &str = "volcano.sh/numa-topology-policy";
/// On a HyperNode that Volcano's controller made: how it discovered that, such as `label` or `ufm`.
pub const DISCOVERY_SOURCE: &str = "volcano.sh/network-topology-source";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// On a Job's PodGroup: the Job's scheduler name, which tells whose the group is while it has no pods.
pub const SCHEDULER_NAME: &str = "berth/scheduler-name";
/// On a PodGroup: how long its pods are expected to run. The Job controller copies `runningEstimate` here.
pub const RUNNING_ESTIMATE: &str = "berth/running-estimate";
/// Kueue's label for the same, in seconds, on a pod, a batch Job or a PodGroup.
pub const MAX_EXEC_TIME: &str = "kueue.x-k8s.io/max-exec-time-seconds";
/// The reason of the condition or the event that gives a job's place in line and its estimated start.
pub const IN_LINE: &str = "InLine";

// For a replay.
/// How long a pod runs.
pub const DURATION: &str = "berth/duration";
/// Whose a pod is, where YuniKorn's [`USER`] does not say.
pub const REPLAY_USER: &str = "berth/user";
/// What the file of `berth record` begins with.
pub const RECORDING_START: &str = r#"{"berthRecording":"#;

// Labels and annotations of YuniKorn's.
pub const APPLICATION: &str = "yunikorn.apache.org/app-id";
pub const QUEUE: &str = "yunikorn.apache.org/queue";
/// The older label for [`QUEUE`].
pub const BARE_QUEUE: &str = "queue";
pub const USER: &str = "yunikorn.apache.org/user.info";
pub const ALLOW_PREEMPTION: &str = "yunikorn.apache.org/allow-preemption";
pub const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
pub const TASK_GROUP_NAME: &str = "yunikorn.apache.org/task-group-name";

// Where the two schedulers keep their configurations.
pub const VOLCANO_NAMESPACE: &str = "volcano-system";
pub const VOLCANO_MAP: &str = "volcano-scheduler-configmap";
pub const VOLCANO_KEY: &str = "volcano-scheduler.conf";
pub const DISCOVERY_MAP_SUFFIX: &str = "-controller-configmap";
pub const DISCOVERY_KEY: &str = "volcano-controller.conf";
pub const YUNIKORN_NAMESPACE: &str = "yunikorn";
pub const YUNIKORN_MAP: &str = "yunikorn-configs";
pub const YUNIKORN_DEFAULTS: &str = "yunikorn-defaults";
pub const YUNIKORN_KEY: &str = "queues.yaml";

// Where Berth keeps its own settings.
pub const SETTINGS_NAMESPACE: &str = "berth-system";
pub const SETTINGS_MAP: &str = "berth-settings";
pub const SETTINGS_KEY: &str = "settings.yaml";

/// On a node: the cards that Volcano's vGPU agent has found.
pub const VGPU_REGISTER: &str = "volcano.sh/node-vgpu-register";
/// On a pod: its shares of cards, and those of them that the agent has yet to hand over.
pub const VGPU_SHARES: &str = "volcano.sh/vgpu-ids-new";
pub const VGPU_SHARES_TO_HAND_OVER: &str = "volcano.sh/devices-to-allocate";
/// By these the agent finds the pod that its kubelet asks about: of those that name its node, the earliest.
pub const VGPU_NODE: &str = "volcano.sh/vgpu-node";
pub const VGPU_TIME: &str = "volcano.sh/vgpu-time";
pub const VGPU_BIND_TIME: &str = "volcano.sh/bind-time";
pub const VGPU_BIND_PHASE: &str = "volcano.sh/bind-phase";
pub const VGPU_MODE: &str = "volcano.sh/vgpu-mode";
pub const VGPU_GROUP_POLICY: &str = "volcano.sh/vgpu-podgroup-policy";
pub const VGPU_CONFIG_NAMESPACE: &str = "kube-system";
pub const VGPU_CONFIG_MAP: &str = "volcano-vgpu-device-config";
pub const VGPU_CONFIG_KEY: &str = "device-config.yaml";
/// The reason of the event on a pod that Berth evicts.
pub const PREEMPTED: &str = "Preempted";
/// The reason of the event on a Volcano Job that has lost a pod to anyone's eviction.
pub const POD_EVICTED: &str = "PodEvicted";
