# An overdue job needs more of its queue's capability than is free. Newer small pods do not take the quota that comes
# free.
# https://github.com/kubernetes-sigs/kueue/issues/534
# expect: {"pending": {"large-*": "QueueLimit", "small-*": "RoomHeld"}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
    - plugins:
      - {name: sla, arguments: {sla-waiting-time: 1m}}
      - {name: priority}
      - {name: gang, enablePreemptable: false}
      - {name: conformance}
    - plugins:
      - {name: overcommit}
      - {name: drf, enablePreemptable: false}
      - {name: predicates}
      - {name: proportion}
      - {name: nodeorder}
      - {name: binpack}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1}
status:
  capacity: {cpu: '64', memory: 256Gi, pods: '110'}
  allocatable: {cpu: '64', memory: 256Gi, pods: '110'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: team}
spec:
  weight: 1
  reclaimable: true
  capability: {cpu: '10'}
---
apiVersion: v1
kind: Pod
metadata:
  name: old-0
  namespace: default
  creationTimestamp: '2026-03-01T10:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: team}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '3'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: old-1
  namespace: default
  creationTimestamp: '2026-03-01T10:00:00Z'
  annotations: {scheduling.volcano.sh/queue-name: team}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '3'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: large, namespace: default, creationTimestamp: '2026-03-01T10:30:00Z'}
spec:
  minMember: 1
  queue: team
  minResources: {cpu: '9'}
---
apiVersion: v1
kind: Pod
metadata:
  name: large-0
  namespace: default
  creationTimestamp: '2026-03-01T10:30:00Z'
  annotations: {scheduling.k8s.io/group-name: large}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '9'}
---
apiVersion: v1
kind: Pod
metadata:
  name: small-0
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.volcano.sh/queue-name: team}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: small-1
  namespace: default
  creationTimestamp: '2026-03-01T11:59:40Z'
  annotations: {scheduling.volcano.sh/queue-name: team}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      requests: {cpu: '2'}
