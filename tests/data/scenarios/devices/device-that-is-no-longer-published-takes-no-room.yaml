# The running pod has a device that its slice has dropped. The one that is left is free.
# expect: {"placed": {"new": 1}, "devices": {"new on n1/d0": 1}}
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {}
---
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '16', pods: '110'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: x.io
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: d0}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: old}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
status:
  allocation:
    devices:
      results:
      - {request: gpu, driver: x.io, pool: n1, device: gone}
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values: [n1]
  reservedFor:
  - {resource: pods, name: old}
---
apiVersion: v1
kind: Pod
metadata: {name: old}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: old}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: new}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: v1
kind: Pod
metadata: {name: new}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: new}
