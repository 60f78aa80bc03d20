# Berth in place of Volcano's scheduler and Job controller. Stop both first: see docs/migration.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - job-rights.yaml
  - job-policy.yaml
  - queue-policy.yaml
patches:
  # It keeps the name berth too, so that the old replicas and the new contend for one Lease during the rollout.
  - target: {kind: Deployment}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/3, value: --no-job-controller}
      - {op: remove, path: /spec/template/spec/containers/0/args/3}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=volcano}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --queues=volcano}
