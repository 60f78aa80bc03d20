# Naming the driver's domain is no way past a limit.
# expect: {"pending": {"p": "QueueLimit"}}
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
    allowMultipleAllocations: true
  nodeName: n1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: q}
spec:
  capability: {memory.deviceclass/gpu.x.com: 10Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - name: r0
      exactly:
        deviceClassName: gpu.x.com
        count: 1
        capacity:
          requests: {gpu.x.com/memory: 20Gi}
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
