# The pods ask not to share a card with their own group, and there are two cards.
# expect: {"placed": {"g-*": 2}, "shares": {"g-* on c0 100 0": 1, "g-* on c1 100 0": 1}, "pending": {"g-*": "NoNodeFits"}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "predicates"}, {"name": "conformance"}, {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable":
    true, "deviceshare.SchedulePolicy": "binpack"}}]}]}'}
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
kind: PodGroup
metadata: {name: g}
spec: {minMember: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
  annotations: {volcano.sh/vgpu-podgroup-policy: spread, scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 100}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-1
  annotations: {volcano.sh/vgpu-podgroup-policy: spread, scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 100}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-2
  annotations: {volcano.sh/vgpu-podgroup-policy: spread, scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 100}
