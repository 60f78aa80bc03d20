# One of two equal queues fills the node with four gangs. In the other, an older gang of 6 CPUs is beyond the share and
# waits. A gang of exactly the share evicts the two newest gangs, whole.
# https://github.com/kubernetes-sigs/kueue/issues/7101
# expect: {"evicted": {"c-*": 2, "d-*": 2}, "placed": {"half-*": 2}, "pending": {"large-*": "GangDoesNotFit"}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: proportion}, {name: nodeorder}]
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: east}, spec: {weight: 1}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: west}, spec: {weight: 1}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: a, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 2, queue: east}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: a}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: a}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: b, creationTimestamp: '2026-03-01T10:10:00Z'},
  spec: {minMember: 2, queue: east}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-0, creationTimestamp: '2026-03-01T10:10:00Z', annotations: {scheduling.k8s.io/group-name: b}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-1, creationTimestamp: '2026-03-01T10:10:00Z', annotations: {scheduling.k8s.io/group-name: b}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: c, creationTimestamp: '2026-03-01T10:20:00Z'},
  spec: {minMember: 2, queue: east}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: c-0, creationTimestamp: '2026-03-01T10:20:00Z', annotations: {scheduling.k8s.io/group-name: c}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: c-1, creationTimestamp: '2026-03-01T10:20:00Z', annotations: {scheduling.k8s.io/group-name: c}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: d, creationTimestamp: '2026-03-01T10:30:00Z'},
  spec: {minMember: 2, queue: east}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: d-0, creationTimestamp: '2026-03-01T10:30:00Z', annotations: {scheduling.k8s.io/group-name: d}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: d-1, creationTimestamp: '2026-03-01T10:30:00Z', annotations: {scheduling.k8s.io/group-name: d}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]},
  status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: large, creationTimestamp: '2026-03-01T11:50:00Z'},
  spec: {minMember: 2, queue: west}}
---
{apiVersion: v1, kind: Pod, metadata: {name: large-0, creationTimestamp: '2026-03-01T11:50:00Z', annotations: {scheduling.k8s.io/group-name: large}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '3'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: large-1, creationTimestamp: '2026-03-01T11:50:00Z', annotations: {scheduling.k8s.io/group-name: large}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '3'}}}]}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: half, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {minMember: 2, queue: west}}
---
{apiVersion: v1, kind: Pod, metadata: {name: half-0, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.k8s.io/group-name: half}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: half-1, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.k8s.io/group-name: half}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
