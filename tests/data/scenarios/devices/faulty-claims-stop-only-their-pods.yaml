# A selector fails, a claim is missing, and a claim and a device have fields that Berth lacks.
# expect: {"placed": {"sound": 1}, "pending": {"bad-*": "NoNodeFits", "missing": "NoNodeFits", "newer-*": "Unsupported"}, "mentions": {"bad-0": ["claim default/bad-0: selector #0", "no such key: index", ".index == 0"], "bad-1": ["claim default/bad-1"], "missing": ["\"absent\" not found"], "newer-claim": ["futureField"], "newer-device": ["nodeAllocatableResourceMappings"]}}
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  selectors:
  - cel: {expression: 'device.attributes[''x.io''].kind == ''gpu'''}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: cpu}
spec:
  selectors:
  - cel: {expression: 'device.attributes[''x.io''].kind == ''cpu'''}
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
      kind: {string: gpu}
  - name: d1
    attributes:
      kind: {string: gpu}
  - name: d2
    attributes:
      kind: {string: cpu}
    nodeAllocatableResourceMappings:
      cpu: {}
  nodeName: n1
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: bad-0}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel: {expression: 'device.attributes[''x.io''].index == 0'}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: bad-1}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel: {expression: 'device.attributes[''x.io''].index == 0'}
---
apiVersion: v1
kind: Pod
metadata: {name: bad-0}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: bad-0}
---
apiVersion: v1
kind: Pod
metadata: {name: bad-1}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: bad-1}
---
apiVersion: v1
kind: Pod
metadata: {name: missing}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: absent}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: newer}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu, futureField: true}
---
apiVersion: v1
kind: Pod
metadata: {name: newer-claim}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: newer}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: cpu}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: cpu}
---
apiVersion: v1
kind: Pod
metadata: {name: newer-device}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: cpu}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: sound}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu}
---
apiVersion: v1
kind: Pod
metadata: {name: sound}
spec:
  schedulerName: berth
  containers:
  - name: main
    image: work
    resources:
      requests: {cpu: '1'}
  resourceClaims:
  - {name: gpu, resourceClaimName: sound}
