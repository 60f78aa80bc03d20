# YuniKorn's ACLs and user limits trust the annotation user.info. This lets a user claim only their own name and groups.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-user-info}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, replicationcontrollers]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch, batch.volcano.sh]
        apiVersions: ["*"]
        resources: [cronjobs, jobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [flow.volcano.sh]
        apiVersions: ["*"]
        resources: [jobtemplates]
        operations: [CREATE, UPDATE]
  matchConditions:
    # These make pods from the templates that this policy has checked. Add an operator only if you trust everyone who
    # can write its resources, or if something else checks those.
    - name: not-a-trusted-controller
      expression: >-
        !(request.userInfo.username in [
          'system:kube-controller-manager',
          'system:serviceaccount:kube-system:cronjob-controller',
          'system:serviceaccount:kube-system:daemon-set-controller',
          'system:serviceaccount:kube-system:deployment-controller',
          'system:serviceaccount:kube-system:job-controller',
          'system:serviceaccount:kube-system:replicaset-controller',
          'system:serviceaccount:kube-system:replication-controller',
          'system:serviceaccount:kube-system:statefulset-controller',
          'system:serviceaccount:berth-system:berth',
          'system:serviceaccount:volcano-system:volcano-controllers',
          'system:serviceaccount:yunikorn:yunikorn-admin'
        ])
  variables:
    # Who else may claim any user, as regular expressions separated by commas. Copy YuniKorn's settings
    # admissionController.accessControl.externalUsers and externalGroups between the quotes.
    - name: externalUsers
      expression: r''
    - name: externalGroups
      expression: r''
    - name: isExternal
      expression: >-
        variables.externalUsers.split(',').exists(pattern,
          pattern.trim() != '' && request.userInfo.username.matches(pattern.trim())) ||
        variables.externalGroups.split(',').exists(pattern,
          pattern.trim() != '' && request.userInfo.?groups.orValue([]).exists(group, group.matches(pattern.trim())))
    # The pod, or the pod templates, of the new object and of the old.
    - name: templates
      expression: >-
        [dyn(object), dyn(oldObject)].map(it, it == null ? dyn(null) :
          request.resource.resource == 'cronjobs' ? it.?spec.?jobTemplate.orValue(null) : it
        ).map(it, it == null ? dyn([]) :
          request.resource.resource == 'pods' ? dyn([it]) :
          (request.resource.group.endsWith('.volcano.sh') ? dyn(it.?spec.?tasks.orValue([])) : dyn([it.?spec.orValue({})]))
            .map(holder, holder.?template.orValue({})))
    - name: values
      expression: >-
        variables.templates.map(templates, templates.map(it,
          it.?metadata.?annotations[?'yunikorn.apache.org/user.info'].orValue('')))
    # A value that was there already passes, so that others can still scale or label the object.
    - name: claims
      expression: variables.values[0].filter(it, it != '' && !(it in variables.values[1]) && !variables.isExternal)
    # The sender's name, and the sender's groups, as JSON strings. Each has two spellings: with only the escapes that JSON
    # needs, and with those that Go adds, as in YuniKorn's admission controller.
    - name: plain
      expression: >-
        [[request.userInfo.username], request.userInfo.?groups.orValue([])].map(names,
          names.map(name, '"' + name.replace('\\', r'\\').replace('"', r'\"') + '"'))
    - name: own
      expression: >-
        variables.plain.map(names, names + names.map(name,
          name.replace('&', r'\u0026').replace('<', r'\u003c').replace('>', r'\u003e')
            .replace('\u2028', r'\u2028').replace('\u2029', r'\u2029')))
  validations:
    # With no space or repeated key, there is one way to read it.
    - expression: >-
        variables.claims.all(it, it.matches(
          r'^\{"user":STRING(,"groups":\[(STRING(,STRING)*)?\])?\}$'.replace('STRING', r'"([^"\\[:cntrl:]]|\\.)+"')))
      message: >-
        yunikorn.apache.org/user.info must be spelt {"user":"NAME"} or {"user":"NAME","groups":["A","B"]},
        with no white space
      reason: Invalid
    # So after the name and the key `groups`, every string is a group.
    - expression: >-
        variables.claims.all(it, variables.own[0].exists(name,
          it.startsWith('{"user":' + name) &&
          it.substring(size('{"user":' + name)).replace(',"groups":', '', 1)
            .findAll(r'"([^"\\]|\\.)*"').all(group, group in variables.own[1])))
      messageExpression: >-
        'yunikorn.apache.org/user.info may name only you, ' + request.userInfo.username +
        ', and groups that you are in: see kubectl auth whoami'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-user-info}
spec:
  policyName: berth-user-info
  validationActions: [Deny]
