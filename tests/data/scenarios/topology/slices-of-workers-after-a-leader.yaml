# The report's control case: a leader, and four workers with indexes 1 to 4 in slices of two. All five start.
# Kueue writes no pod-index-offset where the pod sets are grouped.
# https://github.com/kubernetes-sigs/kueue/issues/15277
# expect: {"placed": {"lws-0*": 5}, "together": {"lws-0-[12]": ["a?", "b?"], "lws-0-[34]": ["a?", "b?"]}}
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
spec: {minMember: 5, queue: default}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: lws-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all}
  labels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/worker-index: '0'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
---
apiVersion: v1
kind: Pod
metadata:
  name: lws-0-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all,
    kueue.x-k8s.io/podset-slice-required-topology: example.com/rack, kueue.x-k8s.io/podset-slice-size: '2'}
  labels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/worker-index: '1'}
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
  name: lws-0-2
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all,
    kueue.x-k8s.io/podset-slice-required-topology: example.com/rack, kueue.x-k8s.io/podset-slice-size: '2'}
  labels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/worker-index: '2'}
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
  name: lws-0-3
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all,
    kueue.x-k8s.io/podset-slice-required-topology: example.com/rack, kueue.x-k8s.io/podset-slice-size: '2'}
  labels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/worker-index: '3'}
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
  name: lws-0-4
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g, kueue.x-k8s.io/podset-required-topology: example.com/block, kueue.x-k8s.io/podset-group-name: all,
    kueue.x-k8s.io/podset-slice-required-topology: example.com/rack, kueue.x-k8s.io/podset-slice-size: '2'}
  labels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/worker-index: '4'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
