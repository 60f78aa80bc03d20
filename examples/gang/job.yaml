# Each worker needs a whole node, and both must be in one zone.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  schedulerName: volcano
  minAvailable: 2
  tasks:
    - name: worker
      replicas: 2
      template:
        metadata:
          labels: {app: train}
        spec:
          restartPolicy: OnFailure
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - labelSelector: {matchLabels: {app: train}}
                  topologyKey: topology.kubernetes.io/zone
          containers:
            - name: main
              image: example.com/train:1
              resources:
                limits: {nvidia.com/gpu: "4"}
