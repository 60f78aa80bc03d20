# The gang waits for more nodes. Meanwhile it keeps no driver of its queue off the empty cluster.
# expect: {"placed": {"ok-d": 1}, "pending": {"bad-*": "GangDoesNotFit"}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "conformance"}, {"name": "overcommit"}, {"name": "drf"}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "proportion"}]}]}'}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1}
status:
  allocatable: {cpu: '8', memory: 64Gi, pods: '110'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: bad, namespace: default, creationTimestamp: '2026-03-01T11:56:40Z'}
spec:
  minMember: 3
  queue: default
  minResources: {cpu: '12'}
---
apiVersion: v1
kind: Pod
metadata:
  name: bad-0
  namespace: default
  creationTimestamp: '2026-03-01T11:56:40Z'
  annotations: {scheduling.k8s.io/group-name: bad}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: bad-1
  namespace: default
  creationTimestamp: '2026-03-01T11:56:40Z'
  annotations: {scheduling.k8s.io/group-name: bad}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: bad-2
  namespace: default
  creationTimestamp: '2026-03-01T11:56:40Z'
  annotations: {scheduling.k8s.io/group-name: bad}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '4'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: ok, namespace: default, creationTimestamp: '2026-03-01T11:59:20Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: ok-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: ok}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
