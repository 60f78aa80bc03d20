# Any GPU will do, so it gets a small one.
apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec:
  containers:
    - name: main
      image: example.com/notebook:1
      resources:
        limits: {example.com/gpu: 1}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-large}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.example.com
            count: 2
            selectors:
              - cel: {expression: "device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('40Gi'))"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: train}
spec:
  replicas: 2
  selector:
    matchLabels: {app: train}
  template:
    metadata:
      labels: {app: train}
    spec:
      resourceClaims:
        - {name: gpus, resourceClaimTemplateName: two-large}
      containers:
        - name: main
          image: example.com/train:1
          resources:
            claims: [{name: gpus}]
