# A pod that names no memory takes all of a card, and its queue has room for one.
# expect: {"placed": {"p-*": 1}, "shares": {"p-* on c? 1000 0": 1}, "pending": {"p-*": "QueueLimit"}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "predicates"}, {"name": "conformance"}, {"name": "proportion"}, {"name": "deviceshare", "arguments":
    {"deviceshare.VGPUEnable": true}}]}]}'}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  annotations: {volcano.sh/node-vgpu-register: 'c0,10,1000,NVIDIA-T4,true,hami-core:c1,10,1000,NVIDIA-T4,true,hami-core:'}
status:
  allocatable: {cpu: '16', pods: '110', volcano.sh/vgpu-number: 20, volcano.sh/vgpu-memory: 2000, volcano.sh/vgpu-cores: 200}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec:
  weight: 1
  capability: {volcano.sh/vgpu-memory: 1500}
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
      limits: {volcano.sh/vgpu-number: 1}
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
      limits: {volcano.sh/vgpu-number: 1}
