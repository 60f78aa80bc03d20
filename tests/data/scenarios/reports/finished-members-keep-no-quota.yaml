# One group has finished and another has one member left, though both still say Running. Only that member's 2 CPUs count
# against the capability of 6, so a job of 4 starts and the next waits for quota.
# https://github.com/volcano-sh/volcano/issues/2633
# expect: {"placed": {"next-w-*": 2}, "pending": {"last": "QueueLimit"}}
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
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: team}, spec: {capability: {cpu: '6'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: done, creationTimestamp: '2026-03-01T09:00:00Z'},
  spec: {minMember: 1, queue: team, minResources: {cpu: '4'}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: done-0, creationTimestamp: '2026-03-01T09:00:00Z', annotations: {scheduling.k8s.io/group-name: done}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}]},
  status: {phase: Succeeded}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: tail, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 3, queue: team, minResources: {cpu: '6'}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: tail-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: tail}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: tail-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: tail}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Succeeded}}
---
{apiVersion: v1, kind: Pod, metadata: {name: tail-2, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: tail}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Succeeded}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: next, creationTimestamp: '2026-03-01T11:50:00Z'},
  spec: {schedulerName: berth, queue: team, minAvailable: 2, tasks: [{name: w, replicas: 2, template: {spec: {containers: [
              {name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: last, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.volcano.sh/queue-name: team}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
