# The one device is free only when both pods that share it have gone. The third pod has none, and stays.
# expect: {"placed": {"high": 1}, "evicted": {"sharer-*": 2}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, preempt, backfill", "tiers": [{"plugins": [{"name": "priority"},
    {"name": "gang"}, {"name": "predicates"}, {"name": "conformance"}]}]}'}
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
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: x.io
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: shared}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: x.io, pool: n1, device: d0}
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values: [n1]
  reservedFor:
  - {resource: pods, name: sharer-0}
  - {resource: pods, name: sharer-1}
---
apiVersion: v1
kind: Pod
metadata: {name: sharer-0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: shared}
  nodeName: n1
---
apiVersion: v1
kind: Pod
metadata: {name: sharer-1}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: shared}
  nodeName: n1
---
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  nodeName: n1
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
metadata: {name: high}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: own}
  priority: 10
