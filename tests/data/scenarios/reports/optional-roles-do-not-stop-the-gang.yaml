# Two roles have a minimum of zero: one has no pods, and the pod of the other fits no node. The trainers start without
# them.
# https://github.com/volcano-sh/volcano/issues/2171
# expect: {"placed": {"fit-trainer-*": 2}, "pending": {"fit-judge-0": "NoNodeFits"}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '4',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: fit, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: default, minAvailable: 2, tasks: [{name: judge, replicas: 1, minAvailable: 0, template: {
          spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '6'}}}]}}}, {name: logger, replicas: 0,
        minAvailable: 0, template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}}}]}}},
      {name: trainer, replicas: 2, minAvailable: 2, template: {spec: {containers: [{name: m, image: busybox, resources: {
                  requests: {cpu: '3'}}}]}}}]}}
