# The only free room is outside the pool that the placeholder selects, so it only queues for n1.
# expect: {"pending": {"driver": "GangIncomplete"}, "mentions": {"driver": ["waiting for the placeholders"]}, "live": false}
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {pool: batch}}
status:
  allocatable: {cpu: '6', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  name: driver
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {yunikorn.apache.org/app-id: app}
  annotations:
    yunikorn.apache.org/task-group-name: driver
    yunikorn.apache.org/task-groups: '[{"name": "driver", "minMember": 1, "minResource": {"cpu": "4"}}]'
spec:
  schedulerName: berth
  containers:
  - {name: main, image: busybox, resources: {requests: {cpu: '1'}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tg-app-driver
  creationTimestamp: '2026-03-01T10:00:00Z'
  labels: {yunikorn.apache.org/app-id: app}
  annotations:
    yunikorn.apache.org/task-group-name: driver
    internal.yunikorn.apache.org/placeholder: 'true'
spec:
  schedulerName: berth
  nodeSelector: {pool: batch}
  containers:
  - {name: main, image: busybox, resources: {requests: {cpu: '4'}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: ahead
  creationTimestamp: '2026-03-01T10:00:00Z'
spec:
  schedulerName: berth
  nodeName: n1
  containers:
  - {name: main, image: busybox, resources: {requests: {cpu: '3'}}}
---
apiVersion: v1
kind: Node
metadata: {name: other}
status:
  allocatable: {cpu: '16', memory: 64Gi, pods: '110'}
