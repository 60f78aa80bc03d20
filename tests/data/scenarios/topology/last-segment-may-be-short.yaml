# Three workers in segments of two. KAI's last segment needs only the pods that are left, so all start.
# https://github.com/kai-scheduler/KAI-Scheduler/pull/938
# expect: {"placed": {"w-*": 3}, "together": {"w-[01]": ["b?"]}}
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata: {name: fabric}
spec:
  levels:
  - {nodeLabel: example.com/rack}
  - {nodeLabel: kubernetes.io/hostname}
---
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {kubernetes.io/hostname: a1, example.com/rack: a}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/hostname: b1, example.com/rack: b}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {kubernetes.io/hostname: b2, example.com/rack: b}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec: {minMember: 3, queue: default}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: w-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kai.scheduler/topology: fabric, kai.scheduler/segment-size: '2', kai.scheduler/segment-topology-required-placement: example.com/rack}
  labels: {training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '0'}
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
  name: w-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kai.scheduler/topology: fabric, kai.scheduler/segment-size: '2', kai.scheduler/segment-topology-required-placement: example.com/rack}
  labels: {training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '1'}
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
  name: w-2
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kai.scheduler/topology: fabric, kai.scheduler/segment-size: '2', kai.scheduler/segment-topology-required-placement: example.com/rack}
  labels: {training.kubeflow.org/replica-type: worker, training.kubeflow.org/replica-index: '2'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
