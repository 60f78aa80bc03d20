# Volcano's vGPU agent has registered two cards.
apiVersion: v1
kind: Node
metadata:
  name: t4
  annotations:
    volcano.sh/node-vgpu-register: "GPU-0,10,16384,NVIDIA-Tesla T4,true,hami-core:GPU-1,10,16384,NVIDIA-Tesla T4,true,hami-core:"
status:
  allocatable:
    cpu: "32"
    memory: 128Gi
    pods: "110"
    volcano.sh/vgpu-number: "20"
    volcano.sh/vgpu-memory: "32768"
    volcano.sh/vgpu-cores: "200"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
      - plugins:
          - name: gang
          - name: predicates
          - name: deviceshare
            arguments:
              deviceshare.VGPUEnable: true
              deviceshare.SchedulePolicy: binpack
