# CPU is plentiful, but an elastic job's pods repel their like from all three nodes. A higher gang of two such pods
# evicts the two highest ranks, and not the pod of lowest priority, which repels nobody.
# https://github.com/volcano-sh/volcano/issues/2976
# expect: {"evicted": {"low-1": 1, "low-2": 1}, "placed": {"high-w-* on n2": 1, "high-w-* on n3": 1}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '16',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '16',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}, status: {allocatable: {cpu: '16',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: low, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 1, queue: default, priorityClassName: p10}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-0, creationTimestamp: '2026-03-01T10:00:00Z', labels: {kind: exclusive},
    annotations: {scheduling.k8s.io/group-name: low}}, spec: {schedulerName: berth, nodeName: n1, priorityClassName: p10,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {kind: exclusive}}}]}}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-1, creationTimestamp: '2026-03-01T10:00:00Z', labels: {kind: exclusive},
    annotations: {scheduling.k8s.io/group-name: low}}, spec: {schedulerName: berth, nodeName: n2, priorityClassName: p10,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {kind: exclusive}}}]}}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: low-2, creationTimestamp: '2026-03-01T10:00:00Z', labels: {kind: exclusive},
    annotations: {scheduling.k8s.io/group-name: low}}, spec: {schedulerName: berth, nodeName: n3, priorityClassName: p10,
    containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {kind: exclusive}}}]}}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bystander, creationTimestamp: '2026-03-01T10:00:00Z'}, spec: {schedulerName: berth,
    nodeName: n2, containers: [{name: m, image: busybox, resources: {requests: {cpu: '4'}}}]}, status: {phase: Running}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: high, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: default, priorityClassName: p100, minAvailable: 2, tasks: [{name: w, replicas: 2,
        template: {metadata: {labels: {kind: exclusive}}, spec: {containers: [{name: m, image: busybox, resources: {
                  requests: {cpu: '1'}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
                  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {kind: exclusive}}}]}}}}}]}}
