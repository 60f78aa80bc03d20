# The host takes two pods. The gang needs both places, so the pod with no GPU goes as well.
# https://github.com/kubernetes-sigs/kueue/issues/10497
# expect: {"evicted": {"low-*": 2}, "placed": {"g-* on a1": 2}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: p10}
value: 10
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: p100}
value: 100
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, preempt
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}]
---
apiVersion: kueue.x-k8s.io/v1beta2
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
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '2'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Pod
metadata: {name: low-gpu, namespace: default, creationTimestamp: '2026-03-01T10:00:00Z'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
  priorityClassName: p10
  nodeName: a1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: low-cpu, namespace: default, creationTimestamp: '2026-03-01T10:00:00Z'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
  priorityClassName: p10
  nodeName: a1
status: {phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec: {minMember: 2, queue: default, priorityClassName: p100}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: kubernetes.io/hostname}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '4'}
  priorityClassName: p100
---
apiVersion: v1
kind: Pod
metadata:
  name: g-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: kubernetes.io/hostname}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '4'}
  priorityClassName: p100
