# What base/ and shadow/ share. It is not meant to be applied alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - read-rights.yaml
  - deployment.yaml
images:
  - name: berth
    newName: berth # Name the image that you pushed with scripts/image.
    newTag: 0.1.0
