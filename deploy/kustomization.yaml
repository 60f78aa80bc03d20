# `kubectl apply -k deploy` installs base/. docs/install.md describes the overlays beside it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
