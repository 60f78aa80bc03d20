# Rack a is the tighter fit by amounts, but the leader can run only on a node of rack b.
# https://github.com/kubernetes-sigs/kueue/issues/15373
# expect: {"placed": {"leader on b3": 1, "worker-* on b?": 2}}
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
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/hostname: a2, example.com/rack: a}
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
apiVersion: v1
kind: Node
metadata:
  name: b3
  labels: {kubernetes.io/hostname: b3, pool: head, example.com/rack: b}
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
  name: leader
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/rack, kueue.x-k8s.io/podset-group-name: all}
  labels: {kueue.x-k8s.io/podset: leader}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
  nodeSelector: {pool: head}
---
apiVersion: v1
kind: Pod
metadata:
  name: worker-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/rack, kueue.x-k8s.io/podset-group-name: all}
  labels: {kueue.x-k8s.io/podset: worker}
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
  name: worker-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/rack, kueue.x-k8s.io/podset-group-name: all}
  labels: {kueue.x-k8s.io/podset: worker}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
