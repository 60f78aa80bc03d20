# Of 12 GPUs, alpha uses 2 of its guaranteed 4. Gamma gets its 2, and beta its 4 and the 2 that nobody is guaranteed.
# Beta's seventh pod waits, since the 2 free GPUs are kept for alpha.
# https://github.com/volcano-sh/volcano/issues/2469
# expect: {"placed": {"b-w-*": 6, "c-w-*": 2}, "pending": {"b-w-*": "RoomHeld"}, "mentions": {"b-w-*": ["alpha"]}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '64',
      nvidia.com/gpu: '12', memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: alpha}, spec: {guarantee: {resource: {nvidia.com/gpu: '4'}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: beta}, spec: {guarantee: {resource: {nvidia.com/gpu: '4'}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: gamma}, spec: {guarantee: {resource: {nvidia.com/gpu: '2'}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.volcano.sh/queue-name: alpha}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'},
          limits: {nvidia.com/gpu: '2'}}}]}, status: {phase: Running}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: b, creationTimestamp: '2026-03-01T11:50:00Z'}, spec: {
    schedulerName: berth, queue: beta, minAvailable: 1, tasks: [{name: w, replicas: 7, minAvailable: 1, template: {spec: {
            containers: [{name: m, image: busybox, resources: {requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}}}]}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: c, creationTimestamp: '2026-03-01T11:59:40Z'}, spec: {
    schedulerName: berth, queue: gamma, minAvailable: 2, tasks: [{name: w, replicas: 2, template: {spec: {containers: [
              {name: m, image: busybox, resources: {requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}}}]}}
