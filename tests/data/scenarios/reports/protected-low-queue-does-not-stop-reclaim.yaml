# The queue of lowest priority is within its share, so the node that it is on cannot be cleared. Reclaim clears the
# other node of a sibling's pods, and leaves that sibling's third pod.
# https://github.com/kai-scheduler/KAI-Scheduler/issues/1750
# expect: {"evicted": {"batch-1": 1, "batch-2": 1}, "placed": {"asker on n2": 1}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: capacity, enableHierarchy: true}, {name: nodeorder}]
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: org}, spec: {parent: root, priority: 20, deserved: {
      nvidia.com/gpu: '5'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: serve}, spec: {parent: org, priority: 20, deserved: {
      nvidia.com/gpu: '4'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: batch}, spec: {parent: org, priority: 20}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: quiet}, spec: {parent: root, priority: 1, deserved: {
      nvidia.com/gpu: '3'}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: quiet-0, creationTimestamp: '2026-03-01T11:30:00Z', annotations: {scheduling.volcano.sh/queue-name: quiet}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: batch-0, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.volcano.sh/queue-name: batch}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: batch-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: batch}},
  spec: {schedulerName: berth, nodeName: n2, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: batch-2, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: batch}},
  spec: {schedulerName: berth, nodeName: n2, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: asker, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.volcano.sh/queue-name: serve}},
  spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}, limits: {nvidia.com/gpu: '4'}}}]}}
