# The head needs CPU and the workers GPUs. No node could hold a pod that asked for both, yet rack b holds the gang.
# https://github.com/kai-scheduler/KAI-Scheduler/pull/604
# expect: {"placed": {"head on b3": 1, "w-* on b[12]": 2}}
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
  allocatable: {cpu: '8', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/hostname: a2, example.com/rack: a}
status:
  allocatable: {cpu: '8', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/hostname: b1, example.com/rack: b}
status:
  allocatable: {cpu: '8', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {kubernetes.io/hostname: b2, example.com/rack: b}
status:
  allocatable: {cpu: '8', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: b3
  labels: {kubernetes.io/hostname: b3, example.com/rack: b}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '0', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: c1
  labels: {kubernetes.io/hostname: c1, example.com/rack: c}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '0', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: g
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {kai.scheduler/topology: fabric, kai.scheduler/topology-required-placement: example.com/rack}
spec: {minMember: 3, queue: default}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: head
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '48'}
---
apiVersion: v1
kind: Pod
metadata:
  name: w-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g}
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
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
