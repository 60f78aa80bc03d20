# For the controllers of Volcano's Jobs, CronJobs, JobFlows and Commands. With --no-job-controller, none of it is needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-jobs}
rules:
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows]
    verbs: [get, list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobtemplates]
    verbs: [get]
  # Some clusters ask for the second of whoever sets blockOwnerDeletion.
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/status, jobs/finalizers]
    verbs: [update]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list, watch, delete]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [create, delete]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  # A Job's volumes, and what its plugins svc and ssh make.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-jobs}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
