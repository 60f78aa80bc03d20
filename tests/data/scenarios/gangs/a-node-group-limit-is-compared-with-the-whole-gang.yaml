# The members that would fit do not run, so they count as wanted, not as used.
# expect: {"pending": {"g-*": "QueueLimit"}, "mentions": {"g-*": ["0 used + 10 wanted > limit 4"]}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "conformance"}, {"name": "overcommit"}, {"name": "drf"}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "proportion"},
    {"name": "nodegroup", "arguments": {"strict": false}}]}]}'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: a
  annotations: {volcano.sh/nodegroup-resource-limits: '{"g1": {"cpu": "4"}}'}
spec:
  affinity:
    nodeGroupAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [g1]
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, volcano.sh/nodegroup-name: g1}
status:
  allocatable: {cpu: '32', memory: 64Gi, pods: '110'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: default, creationTimestamp: '2026-03-01T11:59:20Z'}
spec: {minMember: 5, queue: a}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-2
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-3
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-4
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '2'}
