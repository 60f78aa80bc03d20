# A queue has used up its limit in its only node group, on two nodes. A pod of a higher priority takes the place of
# both, and one of the same priority waits for the limit, not for nodes.
# expect: {"evicted": {"low-*": 2}, "placed": {"high": 1}, "pending": {"equal": "QueueLimit"}, "mentions": {"equal": ["node group fast"]}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, preempt, backfill
    tiers:
    - plugins:
      - {name: priority}
      - {name: gang}
      - {name: conformance}
      - {name: predicates}
      - {name: proportion}
      - {name: nodegroup}
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, volcano.sh/nodegroup-name: fast}}
status: {capacity: {cpu: '8', memory: 64Gi, pods: '110'}, allocatable: {cpu: '8', memory: 64Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2, volcano.sh/nodegroup-name: fast}}
status: {capacity: {cpu: '8', memory: 64Gi, pods: '110'}, allocatable: {cpu: '8', memory: 64Gi, pods: '110'}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: ml, annotations: {volcano.sh/nodegroup-resource-limits: '{"fast": {"cpu": "2"}}'}}
spec:
  affinity: {nodeGroupAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [fast]}}
---
apiVersion: v1
kind: Pod
metadata: {name: low-0, annotations: {scheduling.volcano.sh/queue-name: ml}}
spec:
  schedulerName: berth
  priority: 0
  nodeName: n1
  containers: [{name: main, image: busybox, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: low-1, annotations: {scheduling.volcano.sh/queue-name: ml}}
spec:
  schedulerName: berth
  priority: 0
  nodeName: n2
  containers: [{name: main, image: busybox, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: equal, annotations: {scheduling.volcano.sh/queue-name: ml}}
spec:
  schedulerName: berth
  priority: 0
  containers: [{name: main, image: busybox, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: high, annotations: {scheduling.volcano.sh/queue-name: ml}}
spec:
  schedulerName: berth
  priority: 10
  containers: [{name: main, image: busybox, resources: {requests: {cpu: '2'}}}]
