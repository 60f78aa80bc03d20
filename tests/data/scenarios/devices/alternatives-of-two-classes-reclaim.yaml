# No class is in every alternative.
# expect: {"placed": {"p": 1}, "evicted": {"[ab]": 1}}
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.x.com}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: o}
spec:
  selectors:
  - cel: {expression: 'false'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name":
    "priority"}, {"name": "gang"}, {"name": "conformance"}]}, {"plugins": [{"name": "predicates"}, {"name": "capacity"}, {"name":
    "nodeorder"}, {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable": true}}]}]}'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: gpu.x.com
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: g0
    attributes:
      i: {int: 0}
    capacity:
      memory: {value: 80Gi}
  - name: g1
    attributes:
      i: {int: 1}
    capacity:
      memory: {value: 80Gi}
  nodeName: n1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: x}
spec:
  deserved: {deviceclass/gpu.x.com: 1}
  reclaimable: true
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: "y"}
spec:
  deserved: {deviceclass/gpu.x.com: 1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - name: r0
      exactly: {deviceClassName: gpu.x.com, count: 1}
    constraints: []
status:
  allocation:
    devices:
      results:
      - {request: r0, driver: gpu.x.com, pool: n1, device: g0}
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values: [n1]
  reservedFor:
  - {resource: pods, name: a, uid: ua}
---
apiVersion: v1
kind: Pod
metadata:
  name: a
  uid: ua
  annotations: {scheduling.volcano.sh/queue-name: x}
spec:
  schedulerName: berth
  priority: 0
  containers:
  - name: m0
    image: x
    resources:
      requests: {cpu: '1'}
      limits: {}
  resourceClaims:
  - {name: a, resourceClaimName: a}
  nodeName: n1
status: {phase: Running}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec:
  devices:
    requests:
    - name: r0
      exactly: {deviceClassName: gpu.x.com, count: 1}
    constraints: []
status:
  allocation:
    devices:
      results:
      - {request: r0, driver: gpu.x.com, pool: n1, device: g1}
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values: [n1]
  reservedFor:
  - {resource: pods, name: b, uid: ub}
---
apiVersion: v1
kind: Pod
metadata:
  name: b
  uid: ub
  annotations: {scheduling.volcano.sh/queue-name: x}
spec:
  schedulerName: berth
  priority: 0
  containers:
  - name: m0
    image: x
    resources:
      requests: {cpu: '1'}
      limits: {}
  resourceClaims:
  - {name: b, resourceClaimName: b}
  nodeName: n1
status: {phase: Running}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - name: r0
      firstAvailable:
      - {name: s0, deviceClassName: gpu.x.com, count: 1}
      - {name: s1, deviceClassName: o, count: 1}
    constraints: []
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  uid: up
  annotations: {scheduling.volcano.sh/queue-name: "y"}
spec:
  schedulerName: berth
  priority: 0
  containers:
  - name: m0
    image: x
    resources:
      requests: {cpu: '1'}
      limits: {}
  resourceClaims:
  - {name: c, resourceClaimName: c}
