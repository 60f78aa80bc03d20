# A branch with no guarantee uses all of the root's capability. A job of the guaranteed branch is admitted all the same,
# and evicts the two pods above the other's minimum.
# https://github.com/volcano-sh/volcano/issues/4817
# expect: {"evicted": {"hog-2": 1, "hog-3": 1}, "placed": {"owed-w-*": 2}}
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
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: '8',
      memory: 64Gi, pods: '110'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: root}, spec: {capability: {cpu: '8'}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: free}, spec: {parent: root}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: free-team}, spec: {parent: free}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: paid}, spec: {parent: root, deserved: {cpu: '4'},
    guarantee: {resource: {cpu: '4'}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: paid-team}, spec: {parent: paid, deserved: {
      cpu: '4'}, guarantee: {resource: {cpu: '4'}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: hog, creationTimestamp: '2026-03-01T10:00:00Z'},
  spec: {minMember: 2, queue: free-team, minResources: {cpu: '4'}}, status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hog-0, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: hog}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hog-1, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: hog}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hog-2, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: hog}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hog-3, creationTimestamp: '2026-03-01T10:00:00Z', annotations: {scheduling.k8s.io/group-name: hog}},
  spec: {schedulerName: berth, nodeName: n1, containers: [{name: m, image: busybox, resources: {requests: {cpu: '2'}}}]},
  status: {phase: Running}}
---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: owed, creationTimestamp: '2026-03-01T11:59:40Z'},
  spec: {schedulerName: berth, queue: paid-team, minAvailable: 2, tasks: [{name: w, replicas: 2, template: {spec: {containers: [
              {name: m, image: busybox, resources: {requests: {cpu: '2'}}}]}}}]}}
