# The cluster has 4 CPUs free in all, but no node has. After two hours the driver is scheduled without its gang.
# expect: {"placed": {"driver": 1}, "live": false}
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: '3', memory: 64Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata: {name: n2}
status:
  allocatable: {cpu: '3', memory: 64Gi, pods: '110'}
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
  containers:
  - {name: main, image: busybox, resources: {requests: {cpu: '4'}}}
