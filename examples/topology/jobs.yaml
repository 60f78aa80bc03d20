# It asks for no topology, so the settings give it a soft one.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: finetune}
spec:
  schedulerName: volcano
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: "8"}
---
# It starts in one rack, or waits.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: pretrain}
spec:
  schedulerName: volcano
  networkTopology: {mode: hard, highestTierName: example.com/rack}
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: "8"}
