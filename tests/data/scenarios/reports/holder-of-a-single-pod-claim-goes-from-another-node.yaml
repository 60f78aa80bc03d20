# An urgent pod needs a ReadWriteOncePod claim that a low-priority pod holds on a node too small for it. The holder is
# evicted, and the urgent pod starts on the other node, beside a pod that stays.
# https://github.com/kubernetes/kubernetes/issues/103132
# expect: {"evicted": {"holder": 1}, "placed": {"urgent on n2": 1}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, preempt, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: proportion}, {name: nodeorder}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p10}, value: 10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p100}, value: 100}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '2',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteOncePod],
    csi: {driver: d.example.com, volumeHandle: disk}, claimRef: {namespace: default, name: state}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: state, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
  spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 10Gi}}, volumeName: disk}, status: {phase: Bound}}
---
{apiVersion: v1, kind: Pod, metadata: {name: holder, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n1, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}],
    volumes: [{name: v, persistentVolumeClaim: {claimName: state}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bystander, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n2, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    priorityClassName: p100, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}], volumes: [{
        name: v, persistentVolumeClaim: {claimName: state}}]}}
