# Berth for the pods whose schedulerName is berth. Volcano's Jobs are left to their own controller.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../core
  - write-rights.yaml
  - availability.yaml
  - flow-schema.yaml
  - user-info-policy.yaml
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/priorityClassName, value: system-cluster-critical}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-job-controller}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=berth}
