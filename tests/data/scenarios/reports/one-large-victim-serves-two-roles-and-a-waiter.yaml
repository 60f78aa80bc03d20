# One pod uses all 8 GPUs of the node and of its queue. A higher job of two roles evicts it and takes 4. Of two waiting
# pods of the victim's priority, the newer fits what is left and the older does not.
# https://github.com/volcano-sh/volcano/issues/2772
# expect: {"evicted": {"whole": 1}, "placed": {"high-*": 2, "narrow": 1}, "pending": {"broad": "QueueLimit"}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '8', memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: team}, spec: {capability: {nvidia.com/gpu: '8'}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: whole, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: team}},
  spec: {schedulerName: berth, nodeName: n1, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '8'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: broad, creationTimestamp: '2026-03-01T11:00:00Z', annotations: {scheduling.volcano.sh/queue-name: team}},
  spec: {schedulerName: berth, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '6'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: narrow, creationTimestamp: '2026-03-01T11:30:00Z', annotations: {scheduling.volcano.sh/queue-name: team}},
  spec: {schedulerName: berth, priorityClassName: p10, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '4'}}}]}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: high, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: team, priorityClassName: p100, minAvailable: 2, tasks: [{name: lead, replicas: 1,
        template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}, limits: {nvidia.com/gpu: '2'}}}]}}},
      {name: aide, replicas: 1, template: {spec: {containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
                  limits: {nvidia.com/gpu: '2'}}}]}}}]}}
