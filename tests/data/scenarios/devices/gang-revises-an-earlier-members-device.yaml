# The first member would take d0, the only device that suits the second.
# https://github.com/kubernetes/kubernetes/issues/138765
# expect: {"placed": {"g-*": 2}, "devices": {"g-0 on n1/d1": 1, "g-1 on n1/d0": 1}}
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
  - name: d0
    attributes:
      model: {string: new}
  - name: d1
    attributes:
      model: {string: old}
  nodeName: n1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g}
spec: {minMember: 2}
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
metadata: {name: new}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel: {expression: 'device.attributes[''x.io''].model == ''new'''}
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
  resourceClaims:
  - {name: gpu, resourceClaimName: any}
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
  resourceClaims:
  - {name: gpu, resourceClaimName: new}
