# Each volume is on a and names a claim. A claim that it is not promised to is provisioned on b.
# expect: {"placed": {"no-uids on a": 1, "cleared-uid on a": 1, "same-uid on a": 1, "other-uid on b": 1, "claim-to-come on b": 1, "deleting on b": 1}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: at, values: [b]}]}]}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: no-uids}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: no-uids}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: no-uids}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: no-uids}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-uids}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: no-uids}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: cleared-uid}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: cleared-uid}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: cleared-uid}}, status: {phase: Released}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cleared-uid, uid: u1}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: cleared-uid}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: cleared-uid}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: same-uid}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: same-uid}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: same-uid, uid: u2}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: same-uid, uid: u2}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: same-uid}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: same-uid}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: other-uid}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: other-uid}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: other-uid, uid: old}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: other-uid, uid: u3}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other-uid}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: other-uid}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: claim-to-come}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: claim-to-come}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: claim-to-come, uid: old}}, status: {phase: Released}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim-to-come}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: claim-to-come}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: claim-to-come}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: deleting, deletionTimestamp: '2026-03-01T11:00:00Z'}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: deleting}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [a]}]}]}}, claimRef: {namespace: default, name: deleting}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: deleting}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: deleting}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: deleting}}]}}
