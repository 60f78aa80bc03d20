# On the first node CPU would be contested too, and the queue is past its share of that. The others will do.
# expect: {"placed": {"w-*": 2}, "evicted": {"v-*": 3}}
apiVersion: v1
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim,
    backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang"}, {"name":
    "conformance"}, {"name": "drf"}, {"name": "predicates"}, {"name": "nodeorder"},
    {"name": "capacity"}]}]}'}
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  deserved: {cpu: '100'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec:
  deserved: {cpu: '1', nvidia.com/gpu: '2'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n1}
  name: n1
spec: {}
status:
  allocatable: {cpu: '16', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
  capacity: {cpu: '16', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n2}
  name: n2
spec: {}
status:
  allocatable: {cpu: '8', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
  capacity: {cpu: '8', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n3}
  name: n3
spec: {}
status:
  allocatable: {cpu: '8', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
  capacity: {cpu: '8', memory: 64Gi, nvidia.com/gpu: '1', pods: '110'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T10:00:00Z', name: v}
spec: {minMember: 3, queue: a}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: v}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: v-1
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {cpu: '15', nvidia.com/gpu: '1'}
  nodeName: n1
  schedulerName: berth
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: v}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: v-2
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {cpu: '1', nvidia.com/gpu: '1'}
  nodeName: n2
  schedulerName: berth
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: v}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: v-3
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {cpu: '1', nvidia.com/gpu: '1'}
  nodeName: n3
  schedulerName: berth
status: {phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T10:00:00Z', name: w}
spec: {minMember: 2, queue: b}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: w}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w-0
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {cpu: '4', nvidia.com/gpu: '1'}
  schedulerName: berth
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: w}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w-1
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {cpu: '4', nvidia.com/gpu: '1'}
  schedulerName: berth
