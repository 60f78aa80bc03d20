# Sharing is off, and the other two pods are for agents that Berth does not serve.
# expect: {"pending": {"*": "Unsupported"}, "mentions": {"share": ["deviceshare"], "hami": ["nvidia.com/gpumem"], "older": ["volcano.sh/gpu-memory"]}}
apiVersion: v1
kind: Node
metadata:
  name: n1
  annotations: {volcano.sh/node-vgpu-register: 'c0,10,1000,NVIDIA-T4,true,hami-core:'}
status:
  allocatable: {cpu: '16', pods: '110', volcano.sh/vgpu-number: 10, volcano.sh/vgpu-memory: 1000, volcano.sh/vgpu-cores: 100}
---
apiVersion: v1
kind: Pod
metadata: {name: share}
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
metadata: {name: hami}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 100}
---
apiVersion: v1
kind: Pod
metadata: {name: older}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {volcano.sh/gpu-memory: 100}
