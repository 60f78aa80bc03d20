# A queue has borrowed every node. The newest pods are in two racks, but only rack b can be cleared.
# https://github.com/volcano-sh/volcano/pull/5920
# expect: {"evicted": {"x-b?": 2}, "placed": {"g-* on b?": 2}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}]
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: x}
spec: {weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: "y"}
spec: {weight: 1}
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
apiVersion: v1
kind: Pod
metadata:
  name: x-a1
  namespace: default
  creationTimestamp: '2026-03-01T10:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: x, volcano.sh/preemptable: 'false'}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
  nodeName: a1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: x-a2
  namespace: default
  creationTimestamp: '2026-03-01T11:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: x}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
  nodeName: a2
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: x-b1
  namespace: default
  creationTimestamp: '2026-03-01T10:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: x}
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
  name: x-b2
  namespace: default
  creationTimestamp: '2026-03-01T11:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: x}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: '8'}
  nodeName: b2
status: {phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:40Z'}
spec:
  minMember: 2
  queue: "y"
  networkTopology: {mode: hard, highestTierAllowed: 1}
status: {phase: Inqueue}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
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
