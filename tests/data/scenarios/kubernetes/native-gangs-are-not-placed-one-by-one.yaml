# Kubernetes' own gangs, as 1.35, 1.36 and a Job of 1.37 name them. Only the plain Job starts.
# expect: {"placed": {"plain-0": 1}, "pending": {"gang-by-workload": "Unsupported", "gang-by-group": "GangIncomplete", "gang-job-*": "Unsupported"}, "mentions": {"gang-job-*": ["gang API"]}, "live": false}
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 10}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: gang-by-workload}, spec: {containers: [{name: c}], workloadRef: {name: w, podGroup: g}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: gang-by-group}, spec: {containers: [{name: c}], schedulingGroup: {podGroupName: g}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: gang-job}
spec:
  parallelism: 2
  scheduling: {schedulingPolicy: {gang: {minCount: 2}}}
  template: {spec: {containers: [{name: c}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: plain}, spec: {template: {spec: {containers: [{name: c}]}}}}
