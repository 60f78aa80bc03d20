# Either device would do for the first pod, and only the large one for the second.
# https://github.com/kubernetes/enhancements/issues/4970
# expect: {"placed": {"a-small on n2": 1, "b-large on n1": 1}}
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
apiVersion: v1
kind: Node
metadata: {name: n2}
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
  - name: d0
    capacity:
      memory: {value: 80Gi}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n2}
spec:
  driver: x.io
  pool: {name: n2, generation: 1, resourceSliceCount: 1}
  devices:
  - name: d0
    capacity:
      memory: {value: 24Gi}
  nodeName: n2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: any}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: large}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        capacity:
          requests: {memory: 40Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: a-small}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: any}
---
apiVersion: v1
kind: Pod
metadata: {name: b-large}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: large}
