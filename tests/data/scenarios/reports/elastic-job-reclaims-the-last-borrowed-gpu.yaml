# Both jobs have four pods and a minimum of one. The running one's queue deserves CPU but no GPU, so it loses its
# surplus and then its last pod, and the other job grows to all four GPUs.
# https://github.com/volcano-sh/volcano/issues/4808
# expect: {"evicted": {"guest-*": 4}, "placed": {"owner-w-*": 4}}
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, reclaim, backfill
    tiers:
    - plugins: [{name: priority}, {name: gang}, {name: conformance}]
    - plugins: [{name: overcommit}, {name: predicates}, {name: capacity}, {name: nodeorder}]
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: owners}, spec: {deserved: {cpu: '16', nvidia.com/gpu: '4'},
    capability: {nvidia.com/gpu: '4'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: guests}, spec: {deserved: {cpu: '16'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: guest, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 1, queue: guests}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: guest-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: guest}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: guest-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: guest}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: guest-2, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: guest}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: guest-3, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: guest}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: owner, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: owners, minAvailable: 1, tasks: [{name: w, replicas: 4, minAvailable: 1, template: {
          spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}}}]}}
