# A claim takes a volume only of its own attributes class, or of none if it has none. Others are provisioned on c.
# A claim that is bound already keeps its volume.
# expect: {"placed": {"gold on b": 1, "plain on c": 1, "silver on c": 1, "promised on c": 1, "bound on a": 1}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: c, labels: {at: c}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: at, values: [c]}]}]}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: bronze}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: bronze}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, volumeAttributesClassName: bronze}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: gold}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: gold}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [b]}]}]}}, volumeAttributesClassName: gold}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: promised}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: promised}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: promised}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: bound}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: bound}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: bound}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: gold}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: gold}}
---
{apiVersion: v1, kind: Pod, metadata: {name: gold}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: gold}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: plain}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: plain}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: silver}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: silver}}
---
{apiVersion: v1, kind: Pod, metadata: {name: silver}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: silver}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: promised}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: gold}}
---
{apiVersion: v1, kind: Pod, metadata: {name: promised}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: promised}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: gold, volumeName: bound}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bound}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: bound}}]}}
