# With both small shares on one card, only one large share has room.
apiVersion: v1
kind: Pod
metadata: {name: embed-0}
spec:
  containers:
    - name: main
      image: example.com/serve:1
      resources:
        limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 6000}
---
apiVersion: v1
kind: Pod
metadata: {name: embed-1}
spec:
  containers:
    - name: main
      image: example.com/serve:1
      resources:
        limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 6000}
---
apiVersion: v1
kind: Pod
metadata: {name: summarise-0}
spec:
  containers:
    - name: main
      image: example.com/serve:1
      resources:
        limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 10000}
---
apiVersion: v1
kind: Pod
metadata: {name: summarise-1}
spec:
  containers:
    - name: main
      image: example.com/serve:1
      resources:
        limits: {volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 10000}
