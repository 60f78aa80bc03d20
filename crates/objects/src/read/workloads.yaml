# The kinds and fields that no scenario has: a seed for mutations.rs and for the fuzzer.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {zone: a}}, spec: {taints: [{key: k, effect: PreferNoSchedule}]},
   status: {capacity: {cpu: 8, memory: 8Gi, pods: 20}, images: [{names: ["i:latest"], sizeBytes: 900000000}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, labels: {zone: b}}, status: {capacity: {cpu: 2, memory: 1e10, pods: 20}}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, default: {cpu: 0.5}, min: {memory: 1Mi}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 4}}, status: {used: {requests.cpu: 1}}}
- {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: a}}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 100m}}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}, minAvailable: 50%}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: c}, provisioner: d, volumeBindingMode: WaitForFirstConsumer}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: d, allocatable: {count: 1}}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}, spec: {storageCapacity: true}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: c}, storageClassName: c, nodeTopology: {}, capacity: 3Gi}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {storageClassName: c, capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce]}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: d}
  spec: &spec
    replicas: 3
    selector: &peers {matchLabels: {app: a}}
    template: &template
      metadata: {labels: {app: a}}
      spec:
        runtimeClassName: vm
        initContainers: [{restartPolicy: Always, ports: [{containerPort: 80}]}]
        containers: [{name: c, image: i, resources: {limits: {memory: 0.1Gi}}}]
        topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *peers}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 5, preference: {matchExpressions: [{key: zone, operator: In, values: [a]}]}}
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution: [{weight: 9, podAffinityTerm: {topologyKey: zone, labelSelector: *peers}}]
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: s}
  spec:
    <<: *spec
    volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: c, resources: {requests: {storage: 1Gi}}}}]
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: n, uid: u}, spec: *spec}
- {apiVersion: batch/v1, kind: Job, metadata: {generateName: j-}, spec: {parallelism: 2, completions: 3, template: *template}}
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  metadata: {name: v}
  spec: {minAvailable: 2, plugins: {pytorch: []}, tasks: [{name: master, replicas: 1, template: *template}, {name: worker, replicas: 2, template: *template}]}
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata: {name: gpu}
  spec: {extendedResourceName: x.io/gpu, selectors: [{cel: {expression: "device.driver == 'x.io'"}}]}
- apiVersion: resource.k8s.io/v1
  kind: DeviceTaintRule
  metadata: {name: repair}
  spec: {deviceSelector: {driver: x.io, device: d1}, taint: {key: repair, effect: NoSchedule}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: n1}
  spec:
    driver: x.io
    allNodes: true
    pool: {name: n1, generation: 1, resourceSliceCount: 1}
    sharedCounters: [{name: card, counters: {slices: {value: 2}}}]
    devices:
      - name: d0
        allowMultipleAllocations: true
        attributes: {root: {int: 0}}
        capacity: {memory: {value: 8Gi, requestPolicy: {default: 1Gi, validRange: {min: 1Gi, step: 1Gi}}}}
        consumesCounters: [{counterSet: card, counters: {slices: {value: 1}}}]
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata: {name: gpu}
  spec:
    spec:
      devices:
        requests: [{name: gpu, exactly: {deviceClassName: gpu, count: 1, capacity: {requests: {memory: 2Gi}}}}]
        constraints: [{matchAttribute: x.io/root}]
