# The gang's rack is full. Its replacement takes the other rack of its spine, and not the tighter one in another spine.
# https://github.com/volcano-sh/volcano/issues/3877
# expect: {"placed": {"g-1 on c?": 1}}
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
  name: c1
  labels: {kubernetes.io/hostname: c1, example.com/rack: c}
status:
  allocatable: {cpu: '64', nvidia.com/gpu: '8', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: c2
  labels: {kubernetes.io/hostname: c2, example.com/rack: c}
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
metadata: {name: rack-c}
spec:
  tier: 1
  members:
  - type: Node
    selector:
      regexMatch: {pattern: ^c}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: s1}
spec:
  tier: 2
  members:
  - type: HyperNode
    selector:
      exactMatch: {name: rack-a}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: s2}
spec:
  tier: 2
  members:
  - type: HyperNode
    selector:
      exactMatch: {name: rack-b}
  - type: HyperNode
    selector:
      exactMatch: {name: rack-c}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: core}
spec:
  tier: 3
  members:
  - type: HyperNode
    selector:
      exactMatch: {name: s1}
  - type: HyperNode
    selector:
      exactMatch: {name: s2}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec:
  minMember: 2
  queue: default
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
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
