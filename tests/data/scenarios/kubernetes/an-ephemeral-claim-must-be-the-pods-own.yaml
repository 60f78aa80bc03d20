# Only a claim that the pod controls will do. A pod that mounts the claim by name is not asked.
# expect: {"placed": {"owner": 1, "by-name": 1, "from-template": 1, "borrower": 1}, "pending": {"not-*": "NoNodeFits"}, "mentions": {"not-owner-*": ["was not created for pod default/not-owner-", "(pod is not owner)"], "not-made": ["waiting for ephemeral volume controller to create the persistentvolumeclaim \"not-made-v\""]}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: Pod, metadata: {name: owner, uid: u1}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: owner-v, uid: c1, ownerReferences: [{apiVersion: v1, kind: Pod, name: owner, uid: u1, controller: true}]}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-name}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: by-name-v, ownerReferences: [{apiVersion: v1, kind: Pod, name: by-name, controller: true}]}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: from-template}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: not-owner-new}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: not-owner-new-v, uid: c2, ownerReferences: [{apiVersion: v1, kind: Pod, name: not-owner-new, uid: old, controller: true}]}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: not-owner-orphan, uid: u3}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: not-owner-orphan-v, uid: c3}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: not-owner-no-control, uid: u4}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: not-owner-no-control-v, uid: c4, ownerReferences: [{apiVersion: v1, kind: Pod, name: not-owner-no-control, uid: u4}]}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: not-made, uid: u5}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: borrower}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: not-owner-new-v}}]}}
