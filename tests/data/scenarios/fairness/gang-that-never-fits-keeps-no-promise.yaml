# No two nodes hold three pods of 5 CPUs, so the gang keeps none of the capability from a later group.
# expect: {"placed": {"ok": 1}}
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec:
  capability: {cpu: '16'}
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
kind: Node
metadata:
  labels: {kubernetes.io/hostname: n2}
  name: n2
spec: {}
status:
  allocatable: {cpu: '8', memory: 64Gi, pods: '110'}
  capacity: {cpu: '8', memory: 64Gi, pods: '110'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T10:00:00Z', name: w}
spec:
  minMember: 3
  minResources: {cpu: '15'}
  queue: default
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
      limits: {}
      requests: {cpu: '5'}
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
      limits: {}
      requests: {cpu: '5'}
  schedulerName: berth
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: w}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w-2
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '5'}
  schedulerName: berth
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T11:59:50Z', name: ok}
spec:
  minMember: 1
  minResources: {cpu: '2'}
  queue: default
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: ok}
  creationTimestamp: '2026-03-01T11:59:50Z'
  labels: {}
  name: ok
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '2'}
  schedulerName: berth
