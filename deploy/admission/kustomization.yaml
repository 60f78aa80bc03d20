# Beside another overlay: gives Berth the pods of the namespaces labelled berth/schedule=true, and notes who made them.
# It needs the MutatingAdmissionPolicy API: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - scheduler-name.yaml
  - stamp-user.yaml
