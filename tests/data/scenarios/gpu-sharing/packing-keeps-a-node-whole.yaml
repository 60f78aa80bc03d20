# Spread over both nodes, the small pods would leave the large one no node.
# expect: {"placed": {"a-* on n1": 3, "b on n2": 1}}
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-settings, namespace: berth-system}
data: {settings.yaml: 'gpuPacking: true'}
---
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '16', pods: '110', nvidia.com/gpu: 4}
---
apiVersion: v1
kind: Node
metadata: {name: n2}
status:
  allocatable: {cpu: '16', pods: '110', nvidia.com/gpu: 4}
---
apiVersion: v1
kind: Pod
metadata: {name: a-0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: a-1}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: a-2}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {nvidia.com/gpu: 4}
