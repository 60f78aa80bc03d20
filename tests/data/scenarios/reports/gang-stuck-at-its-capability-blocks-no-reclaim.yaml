# An overdue gang would take its queue past both share and capability. Nothing held for it stands against a newer job
# within another queue's share, which evicts the two newest borrowers.
# https://github.com/kubernetes-sigs/kueue/issues/3405
# expect: {"evicted": {"loan-1": 1, "loan-2": 1}, "placed": {"owed-w-*": 2}, "pending": {"stuck-*": "QueueLimit"}, "live": false}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim, backfill
    tiers:
    - plugins: [{name: sla}]
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: capacity}, {name: nodeorder}]
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a}, spec: {deserved: {cpu: '4'}, capability: {
      cpu: '4'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b}, spec: {deserved: {cpu: '4'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: c}, spec: {weight: 1}}
---
{apiVersion: v1, kind: Pod, metadata: {name: steady, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: a}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: loan-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: c}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: loan-1, creationTimestamp: '2026-03-01T10:10:00Z', annotations: {scheduling.volcano.sh/queue-name: c}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: loan-2, creationTimestamp: '2026-03-01T10:20:00Z', annotations: {scheduling.volcano.sh/queue-name: c}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: stuck, creationTimestamp: '2026-03-01T11:00:00Z',
    annotations: {sla-waiting-time: 10m}}, spec: {minMember: 2, queue: a}}
---
{apiVersion: v1, kind: Pod, metadata: {name: stuck-0, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.k8s.io/group-name: stuck}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: stuck-1, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.k8s.io/group-name: stuck}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: owed, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: b, minAvailable: 2, tasks: [{name: w, replicas: 2, template: {spec: {containers: [
              {name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}}]}}
