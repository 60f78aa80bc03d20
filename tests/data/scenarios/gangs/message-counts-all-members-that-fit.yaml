# The first member to find no node leaves room for those after it.
# expect: {"pending": {"w-*": "GangDoesNotFit"}, "mentions": {"w-0": ["room for 4 of"]}}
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
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {creationTimestamp: '2026-03-01T10:00:00Z', name: w}
spec: {minMember: 5, queue: default}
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
      requests: {cpu: '8'}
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
      requests: {cpu: '2'}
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
      requests: {cpu: '2'}
  schedulerName: berth
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: w}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w-3
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '2'}
  schedulerName: berth
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {scheduling.k8s.io/group-name: w}
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {}
  name: w-4
spec:
  containers:
  - image: b
    name: m
    resources:
      limits: {}
      requests: {cpu: '2'}
  schedulerName: berth
