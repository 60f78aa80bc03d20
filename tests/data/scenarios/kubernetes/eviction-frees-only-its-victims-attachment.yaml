# On a the attachment goes with the pod that uses it. On b it has no pod, so evicting buys nothing.
# expect: {"placed": {"urgent-a on a": 1}, "evicted": {"low-a": 1}, "pending": {"urgent-b": "NoNodeFits"}, "live": false}
{apiVersion: v1, kind: ConfigMap, metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}, data: {volcano-scheduler.conf: "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority}, {name: gang}, {name: predicates}]}]}"}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {at: a}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a}, spec: {drivers: [{name: disk.example.com, nodeID: a, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {at: b}}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 20}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: b}, spec: {drivers: [{name: disk.example.com, nodeID: b, allocatable: {count: 1}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: used}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: used}, claimRef: {namespace: default, name: used}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: used}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: used}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: used-on-a}, spec: {attacher: disk.example.com, nodeName: a, source: {persistentVolumeName: used}}, status: {attached: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-a}, spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 1}}}], nodeName: a, volumes: [{name: v, persistentVolumeClaim: {claimName: used}}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: left}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: left}, claimRef: {namespace: default, name: left}}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: left-on-b}, spec: {attacher: disk.example.com, nodeName: b, source: {persistentVolumeName: left}}, status: {attached: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-b}, spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 1}}}], nodeName: b}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-a}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent-a}, spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 1}}}], priority: 100, nodeSelector: {at: a}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-a}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new-b}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent-b}, spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 1}}}], priority: 100, nodeSelector: {at: b}, volumes: [{name: v, persistentVolumeClaim: {claimName: new-b}}]}}
