# Two guarantees add up to all five GPUs, and one queue uses them all. The other asks for two and gets its one, from the
# newest pod. Its second pod is short of nodes, not of quota.
# https://github.com/kubernetes-sigs/scheduler-plugins/issues/683
# expect: {"evicted": {"a-4": 1}, "placed": {"b-0": 1}, "pending": {"b-1": "NoNodeFits"}}
apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  queues.yaml: |
    partitions:
    - name: default
      placementrules: [{name: provided}]
      queues:
      - name: root
        submitacl: '*'
        queues:
        - {name: a, resources: {guaranteed: {nvidia.com/gpu: 4}, max: {nvidia.com/gpu: 5}}}
        - {name: b, resources: {guaranteed: {nvidia.com/gpu: 1}, max: {nvidia.com/gpu: 5}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '32',
      nvidia.com/gpu: '5', memory: 64Gi, pods: '110'}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-0, creationTimestamp: '2026-03-01T10:00:00Z', labels: {queue: root.a,
      applicationId: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-1, creationTimestamp: '2026-03-01T10:10:00Z', labels: {queue: root.a,
      applicationId: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-2, creationTimestamp: '2026-03-01T10:20:00Z', labels: {queue: root.a,
      applicationId: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-3, creationTimestamp: '2026-03-01T10:30:00Z', labels: {queue: root.a,
      applicationId: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-4, creationTimestamp: '2026-03-01T10:40:00Z', labels: {queue: root.a,
      applicationId: a}}, spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {
          requests: {cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-0, creationTimestamp: '2026-03-01T11:59:20Z', labels: {queue: root.b,
      applicationId: b}}, spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b-1, creationTimestamp: '2026-03-01T11:59:30Z', labels: {queue: root.b,
      applicationId: b}}, spec: {schedulerName: berth, containers: [{name: m, image: busybox, resources: {requests: {
            cpu: '1'}, limits: {nvidia.com/gpu: '1'}}}]}}
