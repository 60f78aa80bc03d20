# Berth in place of YuniKorn's scheduler. Stop that first: see docs/migration.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  # It keeps the name berth too, so that the old replicas and the new contend for one Lease during the rollout.
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=yunikorn}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --queues=yunikorn}
