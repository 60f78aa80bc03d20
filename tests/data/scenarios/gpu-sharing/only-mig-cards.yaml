# More such nodes would not help.
# expect: {"pending": {"p": "Unsupported"}}
apiVersion: v1
kind: Node
metadata:
  name: n1
  annotations: {volcano.sh/node-vgpu-register: 'G0,10,8000,NVIDIA-T4,true,mig:'}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110', volcano.sh/vgpu-number: '10', volcano.sh/vgpu-memory: '8000', volcano.sh/vgpu-cores: '100'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [{"plugins": [{"name":
    "priority"}, {"name": "gang"}, {"name": "conformance"}]}, {"plugins": [{"name": "predicates"}, {"name": "capacity"}, {"name":
    "nodeorder"}, {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable": true}}]}]}'}
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  uid: up
  annotations: {}
spec:
  schedulerName: berth
  priority: 0
  containers:
  - name: m0
    image: x
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: '1', volcano.sh/vgpu-memory: '1'}
  resourceClaims: []
