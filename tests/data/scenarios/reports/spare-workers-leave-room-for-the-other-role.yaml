# A job needs five pods, with two of each role. Five workers alone would fit, but the only valid start is three workers
# on one node and both servers on the other.
# https://github.com/volcano-sh/volcano/issues/1755
# expect: {"placed": {"train-worker-* on n1": 3, "train-server-* on n2": 2}, "pending": {"train-worker-*": "NoNodeFits"}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '9',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: train, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: default, minAvailable: 5, tasks: [{name: worker, replicas: 6, minAvailable: 2,
        template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '3'}}}]}}}, {name: server,
        replicas: 2, minAvailable: 2, template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {
                    cpu: '4'}}}]}}}]}}
