# Only 8 CPUs can be used, which is the minResources of two of these drivers.
# expect: {"placed": {"s*": 2}, "live": false}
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
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2}
spec: {unschedulable: true}
status:
  allocatable: {cpu: '40', memory: 64Gi, pods: '110'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s0, namespace: default, creationTimestamp: '2026-03-01T11:59:10Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s0-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:10Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s0}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s1, namespace: default, creationTimestamp: '2026-03-01T11:59:11Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s1-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:11Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s1}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s2, namespace: default, creationTimestamp: '2026-03-01T11:59:12Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s2-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:12Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s2}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s3, namespace: default, creationTimestamp: '2026-03-01T11:59:13Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s3-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:13Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s3}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s4, namespace: default, creationTimestamp: '2026-03-01T11:59:14Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s4-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:14Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s4}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s5, namespace: default, creationTimestamp: '2026-03-01T11:59:15Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s5-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:15Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s5}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s6, namespace: default, creationTimestamp: '2026-03-01T11:59:16Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s6-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:16Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s6}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: s7, namespace: default, creationTimestamp: '2026-03-01T11:59:17Z'}
spec:
  minMember: 1
  queue: default
  minResources: {cpu: '4'}
---
apiVersion: v1
kind: Pod
metadata:
  name: s7-d
  namespace: default
  creationTimestamp: '2026-03-01T11:59:17Z'
  labels: {spark-role: driver}
  annotations: {scheduling.k8s.io/group-name: s7}
spec:
  schedulerName: berth
  containers:
  - name: m
    image: x
    resources:
      requests: {cpu: '1'}
