# Writes the sender into each pod or pod template that names no user. berth-user-info checks those that do.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: berth-stamp-user}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers], operations: [CREATE, UPDATE]}
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        operations: [CREATE, UPDATE]
      - {apiGroups: [batch, batch.volcano.sh], apiVersions: ["*"], resources: [cronjobs], operations: [CREATE, UPDATE]}
      # A batch Job's template cannot be changed. A Volcano Job's tasks are replaced whole when it is applied again.
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs], operations: [CREATE]}
      - {apiGroups: [batch.volcano.sh], apiVersions: ["*"], resources: [jobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [flow.volcano.sh], apiVersions: ["*"], resources: [jobtemplates], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: not-the-system
      expression: "!(request.namespace in ['kube-system', 'berth-system', 'berth-shadow'])"
    # These copy templates. A Deployment would not know a ReplicaSet with another template for its own.
    - name: not-a-controller
      expression: >-
        !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
        !(request.userInfo.username in [
          'system:kube-controller-manager',
          'system:serviceaccount:berth-system:berth',
          'system:serviceaccount:volcano-system:volcano-controllers',
          'system:serviceaccount:yunikorn:yunikorn-admin'
        ])
  variables:
    - name: key
      expression: "'yunikorn.apache.org/user.info'"
    # The sender's name, and the sender's groups, as JSON strings.
    - name: quoted
      expression: >-
        [[request.userInfo.username], request.userInfo.?groups.orValue([])].map(names,
          names.map(name, '"' + name.replace('\\', r'\\').replace('"', r'\"') + '"').join(','))
    - name: sender
      expression: >-
        '{"user":' + variables.quoted[0] + ',"groups":[' + variables.quoted[1] + ']}'
    - name: isCronJob
      expression: request.resource.resource == 'cronjobs'
    - name: hasTasks
      expression: request.resource.group.endsWith('.volcano.sh')
    # The pod, or the pod templates, of the new object and of the old.
    - name: templates
      expression: >-
        [dyn(object), dyn(oldObject)].map(it, it == null ? dyn(null) :
          variables.isCronJob ? it.?spec.?jobTemplate.orValue(null) : it
        ).map(it, it == null ? dyn([]) :
          request.resource.resource == 'pods' ? dyn([it]) :
          (variables.hasTasks ? dyn(it.?spec.?tasks.orValue([])) : dyn([it.?spec.orValue({})]))
            .map(holder, holder.?template.orValue(null)))
    # A Job keeps the user that it has.
    - name: user
      expression: >-
        request.resource.resource == 'jobs' && size(variables.templates[1]) > 0 && variables.templates[1][0] != null ?
          string(variables.templates[1][0].?metadata.?annotations[?variables.key].orValue(variables.sender)) :
          variables.sender
    # The metadata of those that name no user. One that is unchanged is left alone, or scaling would restart its pods.
    - name: unstamped
      expression: >-
        variables.templates[0].transformList(position, it,
          it != null && !(it in variables.templates[1]) && !it.?metadata.?annotations[?variables.key].hasValue(),
          {
            'path': dyn((request.resource.resource == 'pods' ? '' :
              (variables.isCronJob ? '/spec/jobTemplate/spec' : '/spec') +
              (variables.hasTasks ? '/tasks/' + string(position) : '') + '/template') + '/metadata'),
            'exists': dyn(it.?metadata.orValue(null) != null),
            'hasAnnotations': dyn(it.?metadata.?annotations.orValue(null) != null)
          })
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.unstamped.map(it,
            !it.exists ?
              JSONPatch{op: 'add', path: string(it.path), value: {'annotations': {variables.key: variables.user}}} :
            !it.hasAnnotations ?
              JSONPatch{op: 'add', path: string(it.path) + '/annotations', value: {variables.key: variables.user}} :
              JSONPatch{op: 'add', path: string(it.path) + '/annotations/' + jsonpatch.escapeKey(variables.key),
                value: variables.user})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: berth-stamp-user}
spec:
  policyName: berth-stamp-user
  matchResources:
    namespaceSelector: {matchLabels: {berth/schedule: "true"}}
