# Two extended resources of 17 devices each are too many for one claim.
# expect: {"pending": {"a": "NoNodeFits"}}
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '64', memory: 256Gi, pods: '110'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.x.com}
spec: {extendedResourceName: x.com/gpu}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: gpu.x.com
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: g0
    attributes:
      i: {int: 0}
    capacity:
      memory: {value: 80Gi}
  - name: g1
    attributes:
      i: {int: 1}
    capacity:
      memory: {value: 80Gi}
  - name: g2
    attributes:
      i: {int: 2}
    capacity:
      memory: {value: 80Gi}
  - name: g3
    attributes:
      i: {int: 3}
    capacity:
      memory: {value: 80Gi}
  - name: g4
    attributes:
      i: {int: 4}
    capacity:
      memory: {value: 80Gi}
  - name: g5
    attributes:
      i: {int: 5}
    capacity:
      memory: {value: 80Gi}
  - name: g6
    attributes:
      i: {int: 6}
    capacity:
      memory: {value: 80Gi}
  - name: g7
    attributes:
      i: {int: 7}
    capacity:
      memory: {value: 80Gi}
  - name: g8
    attributes:
      i: {int: 8}
    capacity:
      memory: {value: 80Gi}
  - name: g9
    attributes:
      i: {int: 9}
    capacity:
      memory: {value: 80Gi}
  - name: g10
    attributes:
      i: {int: 10}
    capacity:
      memory: {value: 80Gi}
  - name: g11
    attributes:
      i: {int: 11}
    capacity:
      memory: {value: 80Gi}
  - name: g12
    attributes:
      i: {int: 12}
    capacity:
      memory: {value: 80Gi}
  - name: g13
    attributes:
      i: {int: 13}
    capacity:
      memory: {value: 80Gi}
  - name: g14
    attributes:
      i: {int: 14}
    capacity:
      memory: {value: 80Gi}
  - name: g15
    attributes:
      i: {int: 15}
    capacity:
      memory: {value: 80Gi}
  - name: g16
    attributes:
      i: {int: 16}
    capacity:
      memory: {value: 80Gi}
  - name: g17
    attributes:
      i: {int: 17}
    capacity:
      memory: {value: 80Gi}
  - name: g18
    attributes:
      i: {int: 18}
    capacity:
      memory: {value: 80Gi}
  - name: g19
    attributes:
      i: {int: 19}
    capacity:
      memory: {value: 80Gi}
  - name: g20
    attributes:
      i: {int: 20}
    capacity:
      memory: {value: 80Gi}
  - name: g21
    attributes:
      i: {int: 21}
    capacity:
      memory: {value: 80Gi}
  - name: g22
    attributes:
      i: {int: 22}
    capacity:
      memory: {value: 80Gi}
  - name: g23
    attributes:
      i: {int: 23}
    capacity:
      memory: {value: 80Gi}
  - name: g24
    attributes:
      i: {int: 24}
    capacity:
      memory: {value: 80Gi}
  - name: g25
    attributes:
      i: {int: 25}
    capacity:
      memory: {value: 80Gi}
  - name: g26
    attributes:
      i: {int: 26}
    capacity:
      memory: {value: 80Gi}
  - name: g27
    attributes:
      i: {int: 27}
    capacity:
      memory: {value: 80Gi}
  - name: g28
    attributes:
      i: {int: 28}
    capacity:
      memory: {value: 80Gi}
  - name: g29
    attributes:
      i: {int: 29}
    capacity:
      memory: {value: 80Gi}
  - name: g30
    attributes:
      i: {int: 30}
    capacity:
      memory: {value: 80Gi}
  - name: g31
    attributes:
      i: {int: 31}
    capacity:
      memory: {value: 80Gi}
  - name: g32
    attributes:
      i: {int: 32}
    capacity:
      memory: {value: 80Gi}
  - name: g33
    attributes:
      i: {int: 33}
    capacity:
      memory: {value: 80Gi}
  - name: g34
    attributes:
      i: {int: 34}
    capacity:
      memory: {value: 80Gi}
  - name: g35
    attributes:
      i: {int: 35}
    capacity:
      memory: {value: 80Gi}
  - name: g36
    attributes:
      i: {int: 36}
    capacity:
      memory: {value: 80Gi}
  - name: g37
    attributes:
      i: {int: 37}
    capacity:
      memory: {value: 80Gi}
  - name: g38
    attributes:
      i: {int: 38}
    capacity:
      memory: {value: 80Gi}
  - name: g39
    attributes:
      i: {int: 39}
    capacity:
      memory: {value: 80Gi}
  nodeName: n1
---
apiVersion: v1
kind: Pod
metadata:
  name: a
  uid: ua
  annotations: {}
spec:
  schedulerName: berth
  priority: 0
  containers:
  - name: m0
    image: x
    resources:
      requests: {cpu: '1'}
      limits: {x.com/gpu: '17', deviceclass.resource.kubernetes.io/gpu.x.com: '17'}
  resourceClaims: []
