# Clearing any node breaks a budget. n3 has the lowest priorities but breaks two. n1 and n2 break one each, and n2's top
# victim is the lower, though n1's budgeted pod is lower still.
# https://github.com/kubernetes/kubernetes/issues/129136
# expect: {"evicted": {"middle": 1}, "placed": {"urgent on n2": 1}, "live": false}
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
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p50}, value: 50}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p80}, value: 80}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p100}, value: 100}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1, selector: {matchLabels: {
        app: a}}}, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {
        app: b}}}, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: c}, spec: {minAvailable: 1, selector: {matchLabels: {
        app: c}}}, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: d}, spec: {minAvailable: 1, selector: {matchLabels: {
        app: d}}}, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}
---
{apiVersion: v1, kind: Pod, metadata: {name: upper, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n1, priorityClassName: p80, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: lower, creationTimestamp: '2026-03-01T10:00:00Z', labels: {app: a}}, spec: {
    schedulerName: berth, nodeName: n1, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: middle, creationTimestamp: '2026-03-01T10:00:00Z', labels: {app: b}}, spec: {
    schedulerName: berth, nodeName: n2, priorityClassName: p50, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '4'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: least-0, creationTimestamp: '2026-03-01T10:00:00Z', labels: {app: c}}, spec: {
    schedulerName: berth, nodeName: n3, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: least-1, creationTimestamp: '2026-03-01T10:00:00Z', labels: {app: d}}, spec: {
    schedulerName: berth, nodeName: n3, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {schedulerName: berth,
    priorityClassName: p100, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}]}}
