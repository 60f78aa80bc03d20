apiVersion: v1
kind: ConfigMap
metadata: {name: berth-settings, namespace: berth-system}
data:
  settings.yaml: |
    topology: [example.com/block, example.com/rack]
