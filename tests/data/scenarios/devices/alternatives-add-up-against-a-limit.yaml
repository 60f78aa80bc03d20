# Two requests could each have two devices, but the limit is three.
# expect: {"placed": {"p": 1}, "devices": {"p on *": 3}}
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
  - name: g2
    attributes:
      i: {int: 2}
    capacity:
      memory: {value: 80Gi}
  - name: g3
    attributes:
      i: {int: 3}
    capacity:
      memory: {value: 80Gi}
  - name: g4
    attributes:
      i: {int: 4}
    capacity:
      memory: {value: 80Gi}
  - name: g5
    attributes:
      i: {int: 5}
    capacity:
      memory: {value: 80Gi}
  - name: g6
    attributes:
      i: {int: 6}
    capacity:
      memory: {value: 80Gi}
  - name: g7
    attributes:
      i: {int: 7}
    capacity:
      memory: {value: 80Gi}
  nodeName: n1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: q}
spec:
  capability: {deviceclass/gpu.x.com: 3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - name: r0
      firstAvailable:
      - {name: s0, deviceClassName: gpu.x.com, count: 2}
      - {name: s1, deviceClassName: gpu.x.com, count: 1}
    - name: r1
      firstAvailable:
      - {name: s0, deviceClassName: gpu.x.com, count: 2}
      - {name: s1, deviceClassName: gpu.x.com, count: 1}
    constraints: []
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  uid: up
  annotations: {scheduling.volcano.sh/queue-name: q}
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
