# a deserves only CPU, and b only GPUs. Both are short, so each would find the other above a share of zero.
# expect: {"pending": {"b": "NoNodeFits"}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "conformance"}, {"name": "overcommit"}, {"name": "drf"}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "capacity"}]}]}'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  deserved: {cpu: '4'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec:
  deserved: {nvidia.com/gpu: '1'}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1}
status:
  allocatable: {cpu: '1', nvidia.com/gpu: '1', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  name: a
  namespace: default
  creationTimestamp: '2026-03-01T11:10:00Z'
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1', nvidia.com/gpu: '1'}
      limits: {nvidia.com/gpu: '1'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: b
  namespace: default
  creationTimestamp: '2026-03-01T11:59:20Z'
  annotations: {scheduling.volcano.sh/queue-name: b}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1', nvidia.com/gpu: '1'}
      limits: {nvidia.com/gpu: '1'}
