# Three pods share the one device that their queue may have.
# expect: {"placed": {"p-*": 3}, "pending": {"second": "QueueLimit"}}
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
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: x.io
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  - {name: d1}
  nodeName: n1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  capability: {deviceclass/gpu: 1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: shared}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: v1
kind: Pod
metadata:
  name: p-0
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: shared}
---
apiVersion: v1
kind: Pod
metadata:
  name: p-1
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: shared}
---
apiVersion: v1
kind: Pod
metadata:
  name: p-2
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: shared}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: second}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: v1
kind: Pod
metadata:
  name: second
  annotations: {scheduling.volcano.sh/queue-name: a}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: second}
