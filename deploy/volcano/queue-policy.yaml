# Refuses a bad Queue at `kubectl apply`, and the deletion of one that others need.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-queues}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], resources: [queues], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: spec-is-new
      expression: oldObject == null || object.?spec != oldObject.?spec
  variables:
    # Each must be within those after it.
    - name: lists
      expression: >-
        [dyn(object).?spec.?guarantee.?resource.orValue({}), dyn(object).?spec.?deserved.orValue({}),
          dyn(object).?spec.?capability.orValue({})]
    - name: areAmounts
      expression: >-
        variables.lists.all(list, list.all(name,
          isQuantity(string(list[name])) && !quantity(string(list[name])).isLessThan(quantity('0'))))
  validations:
    - expression: variables.areAmounts
      message: "spec: each amount must be a quantity such as 8 or 512Gi, and not negative"
    - expression: >-
        !variables.areAmounts || [[0, 1], [1, 2], [0, 2]].map(pair, pair.map(position, variables.lists[position])).all(pair,
          pair[0].all(name,
            !(name in pair[1]) || !quantity(string(pair[0][name])).isGreaterThan(quantity(string(pair[1][name])))))
      message: "spec: in each resource, guarantee must be at most deserved, and both at most capability"
    - expression: object.?spec.?parent.orValue('') != object.metadata.name
      message: "spec.parent: a queue cannot be its own parent"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-queues}
spec:
  policyName: berth-queues
  validationActions: [Deny]
---
# A Queue that is being deleted is held against each Queue in turn.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-queue-deletion}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], resources: [queues], operations: [DELETE]}
  validations:
    - expression: "!(oldObject.metadata.name in ['root', 'default'])"
      message: the queues root and default always exist
    - expression: params.?spec.?parent.orValue('') != oldObject.metadata.name
      messageExpression: "'this queue is the parent of ' + params.metadata.name + ': delete or move that first'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-queue-deletion}
spec:
  policyName: berth-queue-deletion
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
