# The queue may have three devices. All of a node is four, so that pod waits, and the other takes its second choice.
# expect: {"placed": {"choosy": 1}, "devices": {"choosy on *": 2}, "pending": {"all": "QueueLimit"}, "mentions": {"all": ["deviceclass/gpu"]}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "predicates"}, {"name": "conformance"}, {"name": "capacity"}]}]}'}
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
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: x.io
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  - {name: d1}
  - {name: d2}
  - {name: d3}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n2}
spec:
  driver: x.io
  pool: {name: n2, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  - {name: d1}
  - {name: d2}
  - {name: d3}
  nodeName: n2
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  capability: {deviceclass/gpu: 3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: all}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu, allocationMode: All}
---
apiVersion: v1
kind: Pod
metadata:
  name: all
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: all}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: choosy}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - {name: four, deviceClassName: gpu, count: 4}
      - {name: two, deviceClassName: gpu, count: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: choosy
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: choosy}
