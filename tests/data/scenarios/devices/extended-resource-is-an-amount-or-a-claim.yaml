# One node has the resource from a device plugin, and the other has devices of the class that serves it.
# expect: {"placed": {"p-* on plugin": 1, "p-* on driver": 1}, "devices": {"p-* on driver/*": 2}, "pending": {"p-*": "NoNodeFits"}}
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {extendedResourceName: x.io/gpu}
---
apiVersion: v1
kind: Node
metadata: {name: plugin}
status:
  allocatable: {cpu: '16', pods: '110', x.io/gpu: 2}
---
apiVersion: v1
kind: Node
metadata: {name: driver}
status:
  allocatable: {cpu: '16', pods: '110'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: driver}
spec:
  driver: x.io
  pool: {name: driver, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  - {name: d1}
  - {name: d2}
  nodeName: driver
---
apiVersion: v1
kind: Pod
metadata: {name: p-0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {x.io/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata: {name: p-1}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {x.io/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata: {name: p-2}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
      limits: {x.io/gpu: 2}
