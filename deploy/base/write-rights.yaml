apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-schedule}
rules:
  # To bind, to learn the fate of a bind that got no answer, and to evict.
  - apiGroups: [""]
    resources: [pods/binding, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To make the placeholders of task groups, and to note on a driver how far they have come.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch]
  # To settle the claims that wait for their first consumer.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, patch]
  # To allocate devices. Only a claim for an extended resource is ever created or deleted.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, patch, create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  # A PodGroup's status is in the object itself or in a subresource, as its definition has it.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status, queues/status]
    verbs: [patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  # To make root and default.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-schedule}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-schedule}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
# The Leases are where `berth run` looks by default, so an instance started by hand stands by as well.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-lease, namespace: kube-system}
rules:
  # One for each --scheduler-name, and one that stores the past use of queues.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-usage-history, berth-berth, berth-volcano, berth-yunikorn]
    verbs: [get, update]
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-lease}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
