# An overdue gang needs both large nodes, which are half used, so they are held. A higher priority still starts there.
# Of three small pods, one takes the node that the gang cannot use and two wait.
# https://github.com/volcano-sh/volcano/issues/2235
# expect: {"placed": {"urgent": 1, "small-* on n3": 1}, "pending": {"small-*": "RoomHeld", "wide-*": "GangDoesNotFit"}, "mentions": {"small-*": ["wide"]}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
    - plugins: [{name: sla}]
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: proportion}, {name: nodeorder}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p100}, value: 100}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}, status: {allocatable: {cpu: '1',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: old-0, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: old-1, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n2, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: wide, creationTimestamp: '2026-03-01T11:00:00Z',
    annotations: {sla-waiting-time: 10m}}, spec: {minMember: 2, queue: default}}
---
{apiVersion: v1, kind: Pod, metadata: {name: wide-0, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.k8s.io/group-name: wide}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: wide-1, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.k8s.io/group-name: wide}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    priorityClassName: p100, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: small-0, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: small-1, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: small-2, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]}}
