# Everything that a decision depends on.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-read}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas, services]
    verbs: [list, watch]
  # By name, not by a Role in each namespace, since those namespaces need not exist.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - berth-settings
      - volcano-controller-configmap
      - volcano-scheduler-configmap
      - volcano-vgpu-device-config
      - yunikorn-configs
      - yunikorn-defaults
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [topologies]
    verbs: [list, watch]
  - apiGroups: [kai.scheduler]
    resources: [topologies]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-read}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
