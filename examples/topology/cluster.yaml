# Six nodes with eight GPUs each. Racks a and b are in block 1, and rack c is in block 2.
apiVersion: v1
kind: Node
metadata:
  name: a-1
  labels: {kubernetes.io/hostname: a-1, example.com/block: block-1, example.com/rack: rack-a}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  labels: {kubernetes.io/hostname: b-1, example.com/block: block-1, example.com/rack: rack-b}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-2
  labels: {kubernetes.io/hostname: b-2, example.com/block: block-1, example.com/rack: rack-b}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: c-1
  labels: {kubernetes.io/hostname: c-1, example.com/block: block-2, example.com/rack: rack-c}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: c-2
  labels: {kubernetes.io/hostname: c-2, example.com/block: block-2, example.com/rack: rack-c}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: c-3
  labels: {kubernetes.io/hostname: c-3, example.com/block: block-2, example.com/rack: rack-c}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
