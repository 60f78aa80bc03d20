# A queue that deserves 2 CPUs runs a gang of 6. A higher gang of 6 in that queue takes its place, though it borrows
# too. The other queue's pod of lowest priority stays.
# https://github.com/kubernetes-sigs/kueue/issues/16049
# expect: {"evicted": {"low-*": 2}, "placed": {"high-w-*": 3}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, preempt, reclaim, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: capacity}, {name: nodeorder}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p10}, value: 10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p100}, value: 100}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: busy}, spec: {deserved: {cpu: '2'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: calm}, spec: {deserved: {cpu: '6'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: low, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 2, queue: busy, priorityClassName: p10}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: low}},
  spec: {schedulerName: berth, nodeName: n1, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '3'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: low}},
  spec: {schedulerName: berth, nodeName: n1, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '3'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: calm}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: high, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: busy, priorityClassName: p100, minAvailable: 3, tasks: [{name: w, replicas: 3,
        template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}}]}}
