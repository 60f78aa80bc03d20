# Two nodes with four GPUs each. Only two GPUs are free, both on gpu-2.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {kubernetes.io/hostname: gpu-1}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {kubernetes.io/hostname: gpu-2}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata: {name: render, creationTimestamp: "2026-03-01T08:00:00Z"}
spec:
  schedulerName: volcano
  nodeName: gpu-1
  containers:
    - name: main
      image: example.com/render:1
      resources:
        limits: {nvidia.com/gpu: "4"}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: sweep, creationTimestamp: "2026-03-01T09:00:00Z"}
spec:
  schedulerName: volcano
  nodeName: gpu-2
  containers:
    - name: main
      image: example.com/sweep:1
      resources:
        limits: {nvidia.com/gpu: "2"}
status: {phase: Running}
