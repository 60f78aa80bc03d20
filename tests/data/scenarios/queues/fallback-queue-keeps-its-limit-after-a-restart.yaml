# Neither application names a queue, so both fall back to root.default, which the running one has filled.
# expect: {"pending": {"next": "QueueLimit"}, "mentions": {"next": ["root.default"]}}
apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs, namespace: yunikorn}
data:
  queues.yaml: |
    partitions:
    - name: default
      queues:
      - name: root
        submitacl: '*'
        queues:
        - {name: default, resources: {max: {vcore: 2}}}
---
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: '8', memory: 8Gi, pods: '10'}}}
---
apiVersion: v1
kind: Pod
metadata: {name: running, namespace: default, labels: {applicationId: first}}
spec: {schedulerName: berth, nodeName: a, containers: [{name: c, image: x, resources: {requests: {cpu: '2'}}}]}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: next, namespace: default, labels: {applicationId: second}}
spec: {schedulerName: berth, containers: [{name: c, image: x, resources: {requests: {cpu: '1'}}}]}
