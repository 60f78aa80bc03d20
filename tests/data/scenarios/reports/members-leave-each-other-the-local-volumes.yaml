# Three members must be on different nodes. The last has a volume on n1, and the second needs a large one, which n3
# lacks. So the first goes to n3, though that node scores lowest.
# https://github.com/kubernetes/kubernetes/issues/80035
# expect: {"placed": {"db-0 on n3": 1, "db-1 on n2": 1, "db-2 on n1": 1}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: proportion}, {name: nodeorder}]
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '16',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,
  volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: n1-used}, spec: {capacity: {storage: 10Gi}, accessModes: [
      ReadWriteOnce], storageClassName: local, local: {path: /mnt/n1-used}, nodeAffinity: {required: {nodeSelectorTerms: [
          {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}, claimRef: {namespace: default,
      name: data-2}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: n1-large}, spec: {capacity: {storage: 100Gi}, accessModes: [
      ReadWriteOnce], storageClassName: local, local: {path: /mnt/n1-large}, nodeAffinity: {required: {nodeSelectorTerms: [
          {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}, status: {phase: Available}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: n2-large}, spec: {capacity: {storage: 100Gi}, accessModes: [
      ReadWriteOnce], storageClassName: local, local: {path: /mnt/n2-large}, nodeAffinity: {required: {nodeSelectorTerms: [
          {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]}]}}}, status: {phase: Available}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: n3-small}, spec: {capacity: {storage: 10Gi}, accessModes: [
      ReadWriteOnce], storageClassName: local, local: {path: /mnt/n3-small}, nodeAffinity: {required: {nodeSelectorTerms: [
          {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n3]}]}]}}}, status: {phase: Available}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-0}, spec: {accessModes: [ReadWriteOnce], storageClassName: local,
    resources: {requests: {storage: 10Gi}}}, status: {phase: Pending}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-1}, spec: {accessModes: [ReadWriteOnce], storageClassName: local,
    resources: {requests: {storage: 100Gi}}}, status: {phase: Pending}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-2, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
  spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 10Gi}}, volumeName: n1-used},
  status: {phase: Bound}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: db, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {minMember: 3, queue: default}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-0, creationTimestamp: '2026-03-01T11:59:40Z', labels: {app: db}, annotations: {
      scheduling.k8s.io/group-name: db}}, spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '2'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname,
            labelSelector: {matchLabels: {app: db}}}]}}, volumes: [{name: v, persistentVolumeClaim: {claimName: data-0}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-1, creationTimestamp: '2026-03-01T11:59:40Z', labels: {app: db}, annotations: {
      scheduling.k8s.io/group-name: db}}, spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '2'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname,
            labelSelector: {matchLabels: {app: db}}}]}}, volumes: [{name: v, persistentVolumeClaim: {claimName: data-1}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-2, creationTimestamp: '2026-03-01T11:59:40Z', labels: {app: db}, annotations: {
      scheduling.k8s.io/group-name: db}}, spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '2'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname,
            labelSelector: {matchLabels: {app: db}}}]}}, volumes: [{name: v, persistentVolumeClaim: {claimName: data-2}}]}}
