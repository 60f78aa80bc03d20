# The agent's ConfigMap gives its resources other names.
# expect: {"placed": {"p": 1}, "shares": {"p on c0 300 0": 1}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "allocate, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name":
    "gang"}, {"name": "predicates"}, {"name": "conformance"}, {"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable":
    true}}]}]}'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-vgpu-device-config, namespace: kube-system}
data: {device-config.yaml: 'nvidia: {resourceCountName: nvidia.com/gpu, resourceMemoryName: nvidia.com/gpumem}'}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  annotations: {volcano.sh/node-vgpu-register: 'c0,10,1000,NVIDIA-T4,true,hami-core:'}
status:
  allocatable: {cpu: '16', pods: '110', nvidia.com/gpu: 10, nvidia.com/gpumem: 1000, volcano.sh/vgpu-cores: 100}
---
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 300}
