# All of the larger card would be past the limit.
# expect: {"placed": {"p": 1}, "shares": {"p on G0 8000 0": 1}}
apiVersion: v1
kind: Node
metadata:
  name: n1
  annotations: {volcano.sh/node-vgpu-register: 'G0,10,8000,NVIDIA-T4,true,hami-core:G1,10,16000,NVIDIA-T4,true,hami-core:'}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', volcano.sh/vgpu-number: '20', volcano.sh/vgpu-memory: '24000', volcano.sh/vgpu-cores: '200'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name":
    "priority"}, {"name": "gang"}, {"name": "conformance"}]}, {"plugins": [{"name": "predicates"}, {"name": "capacity"}, {"name":
    "nodeorder"}, {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable": true}}]}]}'}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: q}
spec:
  capability: {volcano.sh/vgpu-memory: 10000}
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
      limits: {volcano.sh/vgpu-number: '1'}
  resourceClaims: []
