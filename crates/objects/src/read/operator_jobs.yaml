# One job of each operator, with every field that bears on its pods.
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {rack: a}}, status: {allocatable: {cpu: 64, memory: 1Ti, pods: 110}}}
- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  metadata: {name: mpi}
  spec:
    runLauncherAsWorker: true
    runPolicy: {schedulingPolicy: {minAvailable: 2, queue: default}}
    mpiReplicaSpecs:
      Launcher: {template: &pod {spec: {containers: [{name: node, resources: {limits: {cpu: 1}}}]}}}
      Worker: {replicas: 2, template: *pod}
- apiVersion: trainer.kubeflow.org/v1alpha1
  kind: ClusterTrainingRuntime
  metadata: {name: mpi}
  spec:
    mlPolicy: {numNodes: 1, mpi: {runLauncherAsNode: true}}
    podGroupPolicy: {volcano: {networkTopology: {mode: soft, highestTierAllowed: 1}}}
    template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: *pod}}}]}}
- {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: train}, spec: {runtimeRef: {name: mpi}, trainer: {numNodes: 3}}}
- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  metadata: {name: set, annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}}
  spec: {replicatedJobs: [{name: w, replicas: 2, template: {spec: {parallelism: 2, completions: 2, template: *pod}}}]}
- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata: {name: serve}
  spec: {replicas: 2, leaderWorkerTemplate: {size: 3, subGroupPolicy: {subGroupSize: 2}, workerTemplate: *pod}}
- apiVersion: ray.io/v1
  kind: RayJob
  metadata: {name: ray, labels: {volcano.sh/network-topology-mode: soft, volcano.sh/network-topology-highest-tier-allowed: '1'}}
  spec:
    rayClusterSpec:
      headGroupSpec: {template: *pod}
      workerGroupSpecs: [{groupName: g, replicas: 2, minReplicas: 1, maxReplicas: 3, numOfHosts: 2, template: *pod}]
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata: {name: spark}
  spec:
    batchScheduler: volcano
    memoryOverheadFactor: '0.2'
    driver: {cores: 1, memory: 1g, memoryOverhead: 512m}
    executor: {instances: 2, coreRequest: 500m, gpu: {name: example.com/gpu, quantity: 0}}
