# Refuses a bad Job at `kubectl apply`, under Volcano's definition or Berth's. The controller checks the rest.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-jobs}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch.volcano.sh], apiVersions: ["*"], resources: [jobs], operations: [CREATE, UPDATE]}
  matchConditions:
    # So that a bad Job which is stored already can still be labelled and deleted.
    - name: spec-is-new
      expression: oldObject == null || object.?spec != oldObject.?spec
    # With more, the checks would cost more than a policy may.
    - name: has-few-tasks
      expression: size(object.?spec.?tasks.orValue([])) <= 128
  variables:
    - name: tasks
      expression: dyn(object).?spec.?tasks.orValue([])
    - name: names
      expression: variables.tasks.map(task, task.?name.orValue('')).filter(name, name != '')
    - name: policyLists
      expression: ([dyn(object).?spec.orValue({})] + variables.tasks).map(holder, holder.?policies.orValue([]))
  validations:
    - expression: size(variables.tasks) > 0
      message: "spec.tasks: a Job needs at least one task"
    - expression: variables.names.all(name, variables.names.exists_one(other, other == name))
      message: "spec.tasks: two tasks have the same name"
    - expression: >-
        variables.tasks.all(task,
          size(object.metadata.name + '-' + task.?name.orValue('') + '-' + string(task.?replicas.orValue(1) - 1)) <= 63)
      message: "spec.tasks: a pod's name, JOB-TASK-INDEX, would be longer than 63 characters"
    - expression: variables.tasks.all(task, task.?minAvailable.orValue(0) <= task.?replicas.orValue(0))
      message: "spec.tasks: a task's minAvailable is more than its replicas"
    - expression: object.?spec.?minAvailable.orValue(0) <= variables.tasks.map(task, int(task.?replicas.orValue(0))).sum()
      message: "spec.minAvailable: it is more than the replicas of all tasks"
    - expression: variables.tasks.all(task, size(task.?template.?spec.?containers.orValue([])) > 0)
      message: "spec.tasks: a task's template has no container"
    - expression: >-
        variables.tasks.all(task, !has(task.partitionPolicy) ||
          task.?replicas.orValue(0) == task.partitionPolicy.totalPartitions * task.partitionPolicy.partitionSize)
      message: "spec.tasks: a task's replicas must be its totalPartitions times its partitionSize"
    - expression: >-
        size(variables.names) < size(variables.tasks) || variables.tasks.all(task,
          task.?dependsOn.?name.orValue([]).all(name, name != task.name && name in variables.names))
      message: "spec.tasks: a task's dependsOn must name other tasks of the Job"
    - expression: >-
        variables.policyLists.all(policies, policies.all(policy,
          (policy.?event.orValue('') != '' || size(policy.?events.orValue([])) > 0) != has(policy.exitCode) &&
          policy.?exitCode.orValue(1) != 0))
      message: "policies: each needs either events, or an exitCode other than 0"
    - expression: >-
        object.?spec.?plugins.orValue({}).all(name,
          name in ['env', 'hcclrank', 'mpi', 'pytorch', 'ray', 'ssh', 'svc', 'tensorflow'])
      message: "spec.plugins: the plugins are env, hcclrank, mpi, pytorch, ray, ssh, svc and tensorflow"
    - expression: >-
        object.?spec.?volumes.orValue([]).all(volume,
          (has(volume.volumeClaimName) || has(volume.volumeClaim)) &&
          object.spec.volumes.exists_one(other, other.mountPath == volume.mountPath))
      message: "spec.volumes: each needs a mountPath of its own, and a volumeClaimName or a volumeClaim"
    - expression: object.?spec.?queue.orValue('') != 'root'
      message: "spec.queue: root takes no Jobs; name a queue below it"
    - expression: >-
        oldObject == null || variables.tasks.map(task, task.?template.?spec.orValue({})) ==
          dyn(oldObject).?spec.?tasks.orValue([]).map(task, task.?template.?spec.orValue({}))
      message: "spec.tasks: only replicas and minAvailable can be changed; make a new Job"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-jobs}
spec:
  policyName: berth-jobs
  validationActions: [Deny]
---
# A new Job is held against each Queue in turn. So no policy can tell that its queue is missing: its status does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-job-queue}
spec:
  # The API server takes a while to find a definition that was made after this.
  failurePolicy: Ignore
  paramKind: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch.volcano.sh], apiVersions: ["*"], resources: [jobs], operations: [CREATE]}
  variables:
    - name: queue
      expression: object.?spec.?queue.orValue('default')
  validations:
    - expression: params.metadata.name != variables.queue || !(params.?status.?state.orValue('') in ['Closed', 'Closing'])
      messageExpression: "'spec.queue: queue ' + params.metadata.name + ' is closed'"
    - expression: params.?spec.?parent.orValue('') != variables.queue
      messageExpression: "'spec.queue: only a leaf takes Jobs, and this queue is the parent of ' + params.metadata.name"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-job-queue}
spec:
  policyName: berth-job-queue
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
