# A pod that goes to another scheduler passes every queue's limit.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: berth-scheduler-name}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    # Berth cannot place itself, nor what it needs in order to run.
    - name: not-the-system
      expression: "!(request.namespace in ['kube-system', 'berth-system', 'berth-shadow'])"
    - name: not-a-mirror-pod
      expression: "!object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()"
  variables:
    # The names that Berth serves. A pod that names none of them gets the first.
    - name: served
      expression: "['berth']"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.schedulerName in variables.served ? [] :
            [JSONPatch{op: 'add', path: '/spec/schedulerName', value: variables.served[0]}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: berth-scheduler-name}
spec:
  policyName: berth-scheduler-name
  matchResources:
    namespaceSelector: {matchLabels: {berth/schedule: "true"}}
