# Four nodes of eight GPUs, and two queues.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: gpu-1}
  status: &room
    allocatable: {cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8}
- {metadata: {name: gpu-2}, status: *room}
- {metadata: {name: gpu-3}, status: *room}
- {metadata: {name: gpu-4}, status: *room}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: product}
spec: {weight: 1}
