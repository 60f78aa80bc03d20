# train needs a whole node, and is overdue from 11:00. notebook would fit now.
apiVersion: v1
kind: Pod
metadata: {name: train, creationTimestamp: "2026-03-01T10:00:00Z"}
spec:
  schedulerName: volcano
  containers:
    - name: main
      image: example.com/train:1
      resources:
        limits: {nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook, creationTimestamp: "2026-03-01T10:15:00Z"}
spec:
  schedulerName: volcano
  containers:
    - name: main
      image: example.com/notebook:1
      resources:
        limits: {nvidia.com/gpu: "1"}
