# a has no CSINode, b lists another driver, and c lists this one with no count.
# Inline volumes, and drivers that do not insist, go anywhere.
# expect: {"placed": {"unbound on c": 1, "bound on c": 1, "inline on a": 1, "lenient on a": 1}, "pending": {"new-a": "NoNodeFits"}, "mentions": {"new-a": ["1 disk.example.com CSI driver is not installed on the node"]}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: v1, kind: Node, metadata: {name: c, labels: {at: c}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: b}, spec: {drivers: [{name: other.example.com, nodeID: b, allocatable: {count: 5}}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: c}, spec: {drivers: [{name: disk.example.com, nodeID: c}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: other}, provisioner: other.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {preventPodSchedulingIfMissing: true}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: other.example.com}, spec: {}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unbound}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unbound}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: unbound}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: bound}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: bound}, claimRef: {namespace: default, name: bound}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: bound}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bound}, spec: {schedulerName: berth, containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: bound}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-a}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: new-a}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: a}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-a}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: inline}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: a}, volumes: [{name: v, csi: {driver: disk.example.com}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: lenient}, spec: {storageClassName: other, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: lenient}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: a}, volumes: [{name: v, persistentVolumeClaim: {claimName: lenient}}]}}
