# Left to itself, the API server queues Berth's Lease with its binds and with every other service account's requests, and
# a busy server then costs Berth the lead. This puts the Lease where kube-scheduler's is.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: berth-lease}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 150
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: berth, namespace: berth-system}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["*"]
