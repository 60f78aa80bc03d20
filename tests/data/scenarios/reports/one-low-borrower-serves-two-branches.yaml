# Each of three teams has a leaf with no share that borrows a node. Two teams want their own 2 GPUs. The one borrower of
# lowest priority frees enough for both, so their own borrowers stay.
# https://github.com/kubernetes-sigs/kueue/issues/10131
# expect: {"evicted": {"c-loan": 1}, "placed": {"a-ask on n3": 1, "b-ask on n3": 1}}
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
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p10}, value: 10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p50}, value: 50}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p100}, value: 100}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '4', memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a}, spec: {parent: root, deserved: {nvidia.com/gpu: '2'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a-own}, spec: {parent: a, deserved: {nvidia.com/gpu: '2'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a-extra}, spec: {parent: a}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b}, spec: {parent: root, deserved: {nvidia.com/gpu: '2'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b-own}, spec: {parent: b, deserved: {nvidia.com/gpu: '2'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b-extra}, spec: {parent: b}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: c}, spec: {parent: root, deserved: {nvidia.com/gpu: '8'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: c-own}, spec: {parent: c, deserved: {nvidia.com/gpu: '8'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: c-extra}, spec: {parent: c}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-loan, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.volcano.sh/queue-name: a-extra}},
  spec: {schedulerName: berth, nodeName: n1, priorityClassName: p100, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '4'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-loan, creationTimestamp: '2026-03-01T10:30:00Z', annotations: {scheduling.volcano.sh/queue-name: b-extra}},
  spec: {schedulerName: berth, nodeName: n2, priorityClassName: p50, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '4'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: c-loan, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: c-extra}},
  spec: {schedulerName: berth, nodeName: n3, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '4'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-ask, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.volcano.sh/queue-name: a-own}},
  spec: {schedulerName: berth, priorityClassName: p50, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '2'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-ask, creationTimestamp: '2026-03-01T11:59:40Z', annotations: {scheduling.volcano.sh/queue-name: b-own}},
  spec: {schedulerName: berth, priorityClassName: p50, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '2'}}}]}}
