# Of 12 GPUs, 4 are kept for a queue with no work. The other two share the 8 that can be had, not all 12.
# expect: {"placed": {"b-*": 4}, "evicted": {"a-*": 4}, "pending": {"b-*": "RoomHeld"}, "live": false}
{apiVersion: v1, kind: ConfigMap, metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}, data: {volcano-scheduler.conf: "{actions: 'enqueue, allocate, reclaim', tiers: [{plugins: [{name: gang}, {name: proportion}]}]}"}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {nvidia.com/gpu: 12, pods: 20}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: idle}, spec: {guarantee: {resource: {nvidia.com/gpu: 4}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a}, spec: {weight: 1, reclaimable: true}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b}, spec: {weight: 1, reclaimable: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-0, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-1, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-2, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-3, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-4, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-5, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-6, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-7, annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-0, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-1, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-2, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-3, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-4, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-5, annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {schedulerName: berth, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
