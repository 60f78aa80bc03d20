# a is filled by an attachment with no pod, attached or not; an inline volume still fits there. On b a pod's attachment counts once.
# On c the attachment's volume is gone. On d two volumes share a handle.
# On e the attachment is of the new pod's own volume, which kube-scheduler would count twice.
# expect: {"placed": {"inline on a": 1, "new-b on b": 1, "new-c on c": 1, "new-d on d": 1, "returns on e": 1}, "pending": {"new-a": "NoNodeFits"}, "mentions": {"new-a": ["1 node(s) exceed max volume count"]}, "live": false}
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a}, spec: {drivers: [{name: disk.example.com, nodeID: a, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: b}, spec: {drivers: [{name: disk.example.com, nodeID: b, allocatable: {count: 2}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: c, labels: {at: c}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: c}, spec: {drivers: [{name: disk.example.com, nodeID: c, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: d, labels: {at: d}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: d}, spec: {drivers: [{name: disk.example.com, nodeID: d, allocatable: {count: 2}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: e, labels: {at: e}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: e}, spec: {drivers: [{name: disk.example.com, nodeID: e, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: left}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: left}, claimRef: {namespace: default, name: left}}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: left-on-a}, spec: {attacher: disk.example.com, nodeName: a, source: {persistentVolumeName: left}}, status: {attached: false}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-a}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: new-a}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: a}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-a}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: inline}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: a}, volumes: [{name: v, csi: {driver: disk.example.com}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: used}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: used}, claimRef: {namespace: default, name: used}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: used}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: used}}
---
{apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {schedulerName: berth, containers: [{name: c}], nodeName: b, volumes: [{name: v, persistentVolumeClaim: {claimName: used}}]}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: used-on-b}, spec: {attacher: disk.example.com, nodeName: b, source: {persistentVolumeName: used}}, status: {attached: true}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-b}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: new-b}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: b}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-b}}]}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: gone-on-c}, spec: {attacher: disk.example.com, nodeName: c, source: {persistentVolumeName: gone}}, status: {attached: true}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-c}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: new-c}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: c}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-c}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: twin-1}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: twin}, claimRef: {namespace: default, name: twin-1}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: twin-1}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: twin-1}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: twin-2}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: twin}, claimRef: {namespace: default, name: twin-2}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: twin}, spec: {schedulerName: berth, containers: [{name: c}], nodeName: d, volumes: [{name: v, persistentVolumeClaim: {claimName: twin-1}}]}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: twin-2-on-d}, spec: {attacher: disk.example.com, nodeName: d, source: {persistentVolumeName: twin-2}}, status: {attached: true}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-d}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: new-d}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: d}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-d}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: own}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: own}, claimRef: {namespace: default, name: own}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: own}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: own}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: own-on-e}, spec: {attacher: disk.example.com, nodeName: e, source: {persistentVolumeName: own}}, status: {attached: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: returns}, spec: {schedulerName: berth, containers: [{name: c}], nodeSelector: {at: e}, volumes: [{name: v, persistentVolumeClaim: {claimName: own}}]}}
