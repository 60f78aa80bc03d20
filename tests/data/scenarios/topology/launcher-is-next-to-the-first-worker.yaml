# The launcher works too, as rank 0, and asks for a little less CPU. It shares a rack with the first worker.
# https://github.com/kubernetes-sigs/kueue/issues/8635
# expect: {"placed": {"mpi-*": 4}, "together": {"mpi-*[x0]": ["a?", "b?"], "mpi-worker-[12]": ["a?", "b?"]}}
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: fabric}
spec:
  levels:
  - {nodeLabel: example.com/block}
  - {nodeLabel: example.com/rack}
  - {nodeLabel: kubernetes.io/hostname}
---
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {kubernetes.io/hostname: a1, example.com/rack: a, example.com/block: k}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/hostname: a2, example.com/rack: a, example.com/block: k}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/hostname: b1, example.com/rack: b, example.com/block: k}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {kubernetes.io/hostname: b2, example.com/rack: b, example.com/block: k}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec: {minMember: 4, queue: default}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: mpi-launcher-d52xx
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all}
  labels: {training.kubeflow.org/job-role: launcher, training.kubeflow.org/replica-type: launcher, training.kubeflow.org/replica-index: '0'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
---
apiVersion: v1
kind: Pod
metadata:
  name: mpi-worker-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all}
  labels: {training.kubeflow.org/job-role: worker, training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '1'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '2'}
      limits: {nvidia.com/gpu: '8'}
---
apiVersion: v1
kind: Pod
metadata:
  name: mpi-worker-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all}
  labels: {training.kubeflow.org/job-role: worker, training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '2'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '2'}
      limits: {nvidia.com/gpu: '8'}
---
apiVersion: v1
kind: Pod
metadata:
  name: mpi-worker-2
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all}
  labels: {training.kubeflow.org/job-role: worker, training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '3'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '2'}
      limits: {nvidia.com/gpu: '8'}
