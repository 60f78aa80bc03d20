# A gang that lacks pods takes no part of the cluster from the queue that could reclaim it.
# expect: {"placed": {"w": 1}, "evicted": {"r-*": 1}}
apiVersion: v1
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim,
    backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang"}, {"name":
    "conformance"}, {"name": "drf"}, {"name": "predicates"}, {"name": "nodeorder"},
    {"name": "proportion"}]}]}'}
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec: {}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: c}
spec: {}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n1}
  name: n1
spec: {}
status:
  allocatable: {cpu: '8', memory: 64Gi, pods: '110'}
  capacity: {cpu: '8', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.volcano.sh/queue-name: a}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: r-0
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '4'}
  nodeName: n1
  schedulerName: berth
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.volcano.sh/queue-name: a}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: r-1
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '4'}
  nodeName: n1
  schedulerName: berth
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.volcano.sh/queue-name: b}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '4'}
  schedulerName: berth
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T10:00:00Z', name: x}
spec: {minMember: 2, queue: c}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: x}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: x-0
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '4'}
  schedulerName: berth
