# Gang j0 goes whole for j6-1, which leaves queue b within its share. Taking j6-1's room would bring j0 back, so b takes another.
# expect: {"placed": {"j4-*": 2, "j6-1": 1, "j7-*": 3}, "evicted": {"j0-*": 3, "j1-1": 1}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim,
    backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang"}, {"name":
    "drf"}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "proportion"}]}]}'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {weight: 2}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec: {weight: 1}
---
apiVersion: v1
kind: Node
metadata:
  name: n0
  labels: {kubernetes.io/hostname: n0, topology.kubernetes.io/zone: x}
status:
  allocatable: {cpu: '4', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: x}
status:
  allocatable: {cpu: '6', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2, topology.kubernetes.io/zone: "y"}
status:
  allocatable: {cpu: '8', memory: 64Gi, pods: '110'}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: p2}
value: 2
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: j0, creationTimestamp: '2026-03-01T11:59:22Z'}
spec: {minMember: 3, queue: b}
---
apiVersion: v1
kind: Pod
metadata:
  name: j0-1
  creationTimestamp: '2026-03-01T11:59:22Z'
  labels: {app: j0}
  annotations: {scheduling.k8s.io/group-name: j0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j0-2
  creationTimestamp: '2026-03-01T11:59:22Z'
  labels: {app: j0}
  annotations: {scheduling.k8s.io/group-name: j0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}
  nodeName: n0
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j0-3
  creationTimestamp: '2026-03-01T11:59:22Z'
  labels: {app: j0}
  annotations: {scheduling.k8s.io/group-name: j0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}
  nodeName: n2
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j1-1
  creationTimestamp: '2026-03-01T11:59:38Z'
  labels: {app: j1}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '1'}
  nodeName: n2
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j3-0
  creationTimestamp: '2026-03-01T11:59:11Z'
  labels: {app: j3}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '1'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j3-1
  creationTimestamp: '2026-03-01T11:59:11Z'
  labels: {app: j3}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '1'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j3-2
  creationTimestamp: '2026-03-01T11:59:11Z'
  labels: {app: j3}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '1'}
  nodeName: n1
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: j4-0
  creationTimestamp: '2026-03-01T11:59:14Z'
  labels: {app: j4}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '3'}
  priorityClassName: p2
---
apiVersion: v1
kind: Pod
metadata:
  name: j4-1
  creationTimestamp: '2026-03-01T11:59:14Z'
  labels: {app: j4}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '3'}
  priorityClassName: p2
---
apiVersion: v1
kind: Pod
metadata:
  name: j6-1
  creationTimestamp: '2026-03-01T11:59:41Z'
  labels: {app: j6}
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '3'}
---
apiVersion: v1
kind: Pod
metadata:
  name: j7-1
  creationTimestamp: '2026-03-01T11:59:52Z'
  labels: {app: j7}
  annotations: {scheduling.volcano.sh/queue-name: b}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: j7-2
  creationTimestamp: '2026-03-01T11:59:52Z'
  labels: {app: j7}
  annotations: {scheduling.volcano.sh/queue-name: b}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}
---
apiVersion: v1
kind: Pod
metadata:
  name: j7-3
  creationTimestamp: '2026-03-01T11:59:52Z'
  labels: {app: j7}
  annotations: {scheduling.volcano.sh/queue-name: b}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: busybox
    resources:
      limits: {cpu: '2'}

