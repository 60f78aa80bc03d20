# Two queues of equal weight divide the two devices that every node can reach.
# expect: {"placed": {"owed": 1}, "evicted": {"borrower-*": 1}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, reclaim, backfill", "tiers": [{"plugins": [{"name": "priority"},
    {"name": "gang"}, {"name": "predicates"}, {"name": "conformance"}, {"name": "proportion"}]}]}'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {}
---
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '16', pods: '110'}
---
apiVersion: v1
kind: Node
metadata: {name: n2}
status:
  allocatable: {cpu: '16', pods: '110'}
---
apiVersion: v1
kind: Node
metadata: {name: n3}
status:
  allocatable: {cpu: '16', pods: '110'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: fabric}
spec:
  driver: x.io
  pool: {name: fabric, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  - {name: d1}
  allNodes: true
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec: {weight: 1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c0}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: x.io, pool: fabric, device: d0}
  reservedFor:
  - {resource: pods, name: borrower-0}
---
apiVersion: v1
kind: Pod
metadata:
  name: borrower-0
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: c0}
  nodeName: n3
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c1}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: x.io, pool: fabric, device: d1}
  reservedFor:
  - {resource: pods, name: borrower-1}
---
apiVersion: v1
kind: Pod
metadata:
  name: borrower-1
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: c1}
  nodeName: n3
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: own}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: v1
kind: Pod
metadata:
  name: owed
  annotations: {scheduling.volcano.sh/queue-name: b}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: own}
