# Each pod wants half of two cards. One by one, the first two would fill the same pair and leave the third one card.
# expect: {"placed": {"g-*": 3}, "shares": {"g-* on c0 500 0": 2, "g-* on c1 500 0": 2, "g-* on c2 500 0": 2}}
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
  annotations: {volcano.sh/node-vgpu-register: 'c0,10,1000,NVIDIA-T4,true,hami-core:c1,10,1000,NVIDIA-T4,true,hami-core:c2,10,1000,NVIDIA-T4,true,hami-core:'}
status:
  allocatable: {cpu: '16', pods: '110', volcano.sh/vgpu-number: 30, volcano.sh/vgpu-memory: 3000, volcano.sh/vgpu-cores: 300}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g}
spec: {minMember: 3}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-0
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 500}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-1
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 500}
---
apiVersion: v1
kind: Pod
metadata:
  name: g-2
  annotations: {scheduling.k8s.io/group-name: g}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 500}
