# A spine has the same nodes as its only rack. The replaced pod of a partition still returns to that rack.
# https://github.com/volcano-sh/volcano/pull/5008
# expect: {"placed": {"g-1 on b?": 1}}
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
apiVersion: v1
kind: Node
metadata:
  name: b3
  labels: {kubernetes.io/hostname: b3, example.com/rack: b}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-a}
spec:
  tier: 1
  members:
  - type: Node
    selector:
      regexMatch: {pattern: ^a}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-b}
spec:
  tier: 1
  members:
  - type: Node
    selector:
      regexMatch: {pattern: ^b}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: a-spine}
spec:
  tier: 2
  members:
  - type: HyperNode
    selector:
      exactMatch: {name: rack-b}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec:
  minMember: 2
  queue: default
  subGroupPolicy:
  - name: p
    subGroupSize: 2
    minSubGroups: 1
    matchLabelKeys: [part]
    networkTopology: {mode: hard, highestTierAllowed: 1}
  networkTopology: {mode: hard, highestTierAllowed: 2}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
  namespace: default
  creationTimestamp: '2026-03-01T10:00:00Z'
  annotations: {scheduling.k8s.io/group-name: g}
  labels: {part: '0'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
  nodeName: b1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.k8s.io/group-name: g}
  labels: {part: '0'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
