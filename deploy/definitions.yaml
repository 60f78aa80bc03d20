apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    shortNames:
    - q
    - queue-v1beta1
    singular: queue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent
      name: PARENT
      type: string
    - jsonPath: .status.state
      name: STATE
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A share of the cluster, which PodGroups are submitted to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              affinity:
                description: The node groups that a queue's pods use and avoid.
                properties:
                  nodeGroupAffinity:
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        items:
                          type: string
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        items:
                          type: string
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodeGroupAntiAffinity:
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        items:
                          type: string
                        type: array
                      requiredDuringSchedulingIgnoredDuringExecution:
                        items:
                          type: string
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              capability:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The most that it may use.
                type: object
              dequeueStrategy:
                default: traverse
                description: Accepted and not used.
                enum:
                - fifo
                - traverse
                type: string
              deserved:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: Its fair share under the capacity plugin.
                type: object
              extendClusters:
                description: Accepted and not used.
                items:
                  properties:
                    capacity:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      type: object
                    name:
                      type: string
                    weight:
                      format: int32
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              guarantee:
                description: What is kept for a queue even while it is idle.
                properties:
                  resource:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              parent:
                description: The queue above it; root by default.
                type: string
              priority:
                description: Queues of a higher priority are served first.
                format: int32
                minimum: 0
                type: integer
              reclaimable:
                description: >-
                  Whether other queues may take back what it uses above its share. They may by
                  default.
                type: boolean
              type:
                description: Accepted and not used.
                type: string
              weight:
                default: 1
                description: >-
                  Its part of the cluster under the proportion plugin, relative to the other
                  queues.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              allocated:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: What its pods use, with those of the queues below it.
                type: object
              completed:
                format: int32
                type: integer
              inqueue:
                format: int32
                type: integer
              pending:
                format: int32
                type: integer
              reservation:
                properties:
                  nodes:
                    items:
                      type: string
                    type: array
                  resource:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              running:
                format: int32
                type: integer
              state:
                description: Open, Closing, Closed or Unknown.
                type: string
              unknown:
                format: int32
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    shortNames:
    - pg
    - podgroup-v1beta1
    singular: podgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: STATUS
      type: string
    - jsonPath: .spec.minMember
      name: minMember
      type: integer
    - jsonPath: .status.running
      name: RUNNINGS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.queue
      name: QUEUE
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Pods that start together or not at all.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              minMember:
                description: How many pods must fit before any starts.
                format: int32
                minimum: 0
                type: integer
              minResources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: What its queue must have left for it to be admitted.
                type: object
              minTaskMember:
                additionalProperties:
                  format: int32
                  type: integer
                description: The same for each task.
                type: object
              networkTopology:
                description: How close to one another the pods must be.
                properties:
                  highestTierAllowed:
                    format: int32
                    type: integer
                  highestTierName:
                    type: string
                  mode:
                    default: hard
                    enum:
                    - hard
                    - soft
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: give highestTierAllowed or highestTierName, not both
                  rule: "!(has(self.highestTierAllowed) && has(self.highestTierName))"
              priorityClassName:
                type: string
              queue:
                default: default
                type: string
              subGroupPolicy:
                items:
                  description: Divides the selected pods into gangs of their own.
                  properties:
                    labelSelector:
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    matchLabelKeys:
                      items:
                        type: string
                      type: array
                    minSubGroups:
                      format: int32
                      type: integer
                    name:
                      type: string
                    networkTopology:
                      description: How close to one another the pods must be.
                      properties:
                        highestTierAllowed:
                          format: int32
                          type: integer
                        highestTierName:
                          type: string
                        mode:
                          default: hard
                          enum:
                          - hard
                          - soft
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    subGroupSize:
                      default: 1
                      format: int32
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    transitionID:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              failed:
                format: int32
                type: integer
              phase:
                description: Pending, Inqueue, Running, Unknown or Completed.
                type: string
              running:
                format: int32
                type: integer
              succeeded:
                format: int32
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobs.batch.volcano.sh
spec:
  group: batch.volcano.sh
  names:
    kind: Job
    listKind: JobList
    plural: jobs
    shortNames:
    - vcjob
    - vj
    singular: job
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state.phase
      name: STATUS
      type: string
    - jsonPath: .status.minAvailable
      name: minAvailable
      type: integer
    - jsonPath: .status.running
      name: RUNNINGS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.queue
      name: QUEUE
      priority: 1
      type: string
    - jsonPath: .status.state.reason
      name: REASON
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A batch job: tasks whose pods start together, and are restarted or ended together."
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              The tasks of a batch job, how many of their pods must start together, and what
              to do when one fails.
            properties:
              maxRetry:
                default: 3
                description: The Job fails when it has been restarted this many times.
                format: int32
                minimum: 0
                type: integer
              minAvailable:
                description: >-
                  How many pods must start together, and succeed. Defaults to the sum of the
                  tasks' minimums.
                format: int32
                minimum: 0
                type: integer
              minSuccess:
                description: The Job completes as soon as this many pods have succeeded.
                format: int32
                minimum: 1
                type: integer
              networkTopology:
                description: Copied to the PodGroup.
                properties:
                  highestTierAllowed:
                    format: int32
                    minimum: 0
                    type: integer
                  highestTierName:
                    maxLength: 253
                    type: string
                  mode:
                    default: hard
                    enum:
                    - hard
                    - soft
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: give highestTierAllowed or highestTierName, not both
                  rule: "!(has(self.highestTierAllowed) && has(self.highestTierName))"
              plugins:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: "Arguments by plugin: env, svc, ssh, pytorch, mpi, tensorflow, ray or hcclrank."
                type: object
              policies:
                description: What to do on an event in any task. A task's own policies come first.
                items:
                  description: An action, and the events or the exit code that set it off.
                  properties:
                    action:
                      enum:
                      - AbortJob
                      - RestartJob
                      - RestartTask
                      - RestartPod
                      - RestartPartition
                      - TerminateJob
                      - CompleteJob
                      - ResumeJob
                      type: string
                    event:
                      enum:
                      - "*"
                      - PodPending
                      - PodFailed
                      - PodEvicted
                      - TaskCompleted
                      - TaskFailed
                      - Unknown
                      - JobUpdated
                      type: string
                    events:
                      items:
                        enum:
                        - "*"
                        - PodPending
                        - PodFailed
                        - PodEvicted
                        - TaskCompleted
                        - TaskFailed
                        - Unknown
                        - JobUpdated
                        type: string
                      type: array
                    exitCode:
                      description: Of a failed pod's first container.
                      format: int32
                      type: integer
                      x-kubernetes-validations:
                      - message: 0 is not a failure
                        rule: self != 0
                    timeout:
                      description: How long the event must last before the action is taken, such as 90s or 1h30m.
                      type: string
                  required:
                  - action
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: needs either events or an exitCode
                    rule: >-
                      (has(self.event) || has(self.events) && size(self.events) > 0) !=
                      has(self.exitCode)
                type: array
              priorityClassName:
                description: For the PodGroup, and for the pods whose template names none.
                maxLength: 253
                type: string
              queue:
                default: default
                description: The Queue that the Job is charged to.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              runningEstimate:
                description: >-
                  How long the Job is expected to run, such as 1h30m. Start estimates use it, and
                  nothing enforces it.
                type: string
              schedulerName:
                description: >-
                  The scheduler of the pods, and so the controller of the Job. Defaults to
                  volcano.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              tasks:
                description: The kinds of pod that make up the Job.
                items:
                  properties:
                    dependsOn:
                      description: Its pods are created once these tasks are ready.
                      properties:
                        iteration:
                          description: "\"any\" to wait for one of them. Defaults to all."
                          type: string
                        name:
                          description: The tasks to wait for.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxRetry:
                      description: >-
                        How many container restarts, over all of its pods, raise TaskFailed. Defaults
                        to 3, and -1 means no limit.
                      format: int32
                      minimum: -1
                      type: integer
                    minAvailable:
                      description: How many of them the Job needs. Defaults to all.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: Pods are named JOB-TASK-INDEX. Defaults to "default" and the task's position.
                      maxLength: 63
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                      type: string
                    partitionPolicy:
                      description: Splits the pods into equal partitions.
                      properties:
                        minPartitions:
                          format: int32
                          minimum: 0
                          type: integer
                        networkTopology:
                          properties:
                            highestTierAllowed:
                              format: int32
                              minimum: 0
                              type: integer
                            highestTierName:
                              maxLength: 253
                              type: string
                            mode:
                              default: hard
                              enum:
                              - hard
                              - soft
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                          - message: give highestTierAllowed or highestTierName, not both
                            rule: "!(has(self.highestTierAllowed) && has(self.highestTierName))"
                        partitionSize:
                          format: int32
                          minimum: 1
                          type: integer
                        totalPartitions:
                          format: int32
                          minimum: 1
                          type: integer
                      required:
                      - totalPartitions
                      - partitionSize
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    policies:
                      description: What to do on an event in this task.
                      items:
                        description: An action, and the events or the exit code that set it off.
                        properties:
                          action:
                            enum:
                            - AbortJob
                            - RestartJob
                            - RestartTask
                            - RestartPod
                            - RestartPartition
                            - TerminateJob
                            - CompleteJob
                            - ResumeJob
                            type: string
                          event:
                            enum:
                            - "*"
                            - PodPending
                            - PodFailed
                            - PodEvicted
                            - TaskCompleted
                            - TaskFailed
                            - Unknown
                            - JobUpdated
                            type: string
                          events:
                            items:
                              enum:
                              - "*"
                              - PodPending
                              - PodFailed
                              - PodEvicted
                              - TaskCompleted
                              - TaskFailed
                              - Unknown
                              - JobUpdated
                              type: string
                            type: array
                          exitCode:
                            description: Of a failed pod's first container.
                            format: int32
                            type: integer
                            x-kubernetes-validations:
                            - message: 0 is not a failure
                              rule: self != 0
                          timeout:
                            description: How long the event must last before the action is taken, such as 90s or 1h30m.
                            type: string
                        required:
                        - action
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                        - message: needs either events or an exitCode
                          rule: >-
                            (has(self.event) || has(self.events) && size(self.events) > 0) !=
                            has(self.exitCode)
                      type: array
                    replicas:
                      description: How many pods to run.
                      format: int32
                      minimum: 0
                      type: integer
                    template:
                      description: A pod template, as in a Deployment.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologyPolicy:
                      description: Becomes the pod annotation volcano.sh/numa-topology-policy.
                      enum:
                      - none
                      - best-effort
                      - restricted
                      - single-numa-node
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: minAvailable is more than the task's replicas
                    rule: "!has(self.minAvailable) || self.minAvailable <= (has(self.replicas) ? self.replicas : 0)"
                  - message: replicas must be totalPartitions times partitionSize
                    rule: "!has(self.partitionPolicy) || (has(self.replicas) ? self.replicas : 0) == self.partitionPolicy.totalPartitions * self.partitionPolicy.partitionSize"
                maxItems: 512
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: two tasks have the same name
                  rule: >-
                    size(self) > 128 || self.all(a, !has(a.name) || a.name == '' ||
                    self.exists_one(b, has(b.name) && b.name == a.name))
                - message: tasks cannot be added, removed or renamed
                  rule: "self.map(task, has(task.name) ? task.name : '') == oldSelf.map(task, has(task.name) ? task.name : '')"
              ttlSecondsAfterFinished:
                description: The Job is deleted this long after it is Completed, Failed or Terminated.
                format: int32
                minimum: 0
                type: integer
              volumes:
                description: Claims to mount in every container.
                items:
                  properties:
                    mountPath:
                      pattern: ^[^:]+$
                      type: string
                    volumeClaim:
                      description: The spec of a PersistentVolumeClaim to create.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    volumeClaimName:
                      description: An existing PersistentVolumeClaim, which the Job waits for.
                      maxLength: 253
                      type: string
                  required:
                  - mountPath
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: needs either volumeClaimName or volumeClaim
                    rule: has(self.volumeClaimName) || has(self.volumeClaim)
                type: array
            required:
            - tasks
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: minAvailable is more than the replicas of all tasks
              rule: "!has(self.minAvailable) || self.minAvailable <= self.tasks.map(task, has(task.replicas) ? task.replicas : 0).sum()"
          status:
            description: Where the Job stands, as its controller last saw it.
            properties:
              conditions:
                description: The phases that it has been in, newest last.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    status:
                      enum:
                      - Pending
                      - Running
                      - Restarting
                      - Aborting
                      - Aborted
                      - Completing
                      - Completed
                      - Terminating
                      - Terminated
                      - Failed
                      type: string
                  required:
                  - status
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              controlledResources:
                additionalProperties:
                  type: string
                description: >-
                  The plugins that are set up, the claims in use, and the pods that a restart is
                  deleting.
                type: object
              failed:
                format: int32
                minimum: 0
                type: integer
              minAvailable:
                format: int32
                minimum: 0
                type: integer
              pending:
                format: int32
                minimum: 0
                type: integer
              retryCount:
                description: How many times the Job or a part of it was restarted.
                format: int32
                minimum: 0
                type: integer
              running:
                format: int32
                minimum: 0
                type: integer
              runningDuration:
                description: From the Job's creation to its end.
                type: string
              state:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    description: The same as a sentence.
                    type: string
                  phase:
                    enum:
                    - Pending
                    - Running
                    - Restarting
                    - Aborting
                    - Aborted
                    - Completing
                    - Completed
                    - Terminating
                    - Terminated
                    - Failed
                    type: string
                  reason:
                    description: One word on what the Job waits for, or what brought it to this phase.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              succeeded:
                format: int32
                minimum: 0
                type: integer
              taskStatusCount:
                additionalProperties:
                  properties:
                    phase:
                      additionalProperties:
                        format: int32
                        minimum: 0
                        type: integer
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                description: Pods by task and phase.
                type: object
              terminating:
                format: int32
                minimum: 0
                type: integer
              unknown:
                format: int32
                minimum: 0
                type: integer
              version:
                description: Rises whenever all pods are deleted. Pods of an older version set off no policy.
                format: int32
                minimum: 0
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: commands.bus.volcano.sh
spec:
  group: bus.volcano.sh
  names:
    kind: Command
    listKind: CommandList
    plural: commands
    shortNames: []
    singular: command
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A request to act on a Job or a Queue, as vcctl makes them. It is carried out,
          then deleted.
        properties:
          action:
            description: For a Job, an action as in its policies. For a Queue, OpenQueue or CloseQueue.
            type: string
          apiVersion:
            type: string
          kind:
            type: string
          message:
            type: string
          metadata:
            type: object
          reason:
            type: string
          target:
            description: The Job or the Queue.
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              name:
                type: string
              uid:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
spec:
  group: topology.volcano.sh
  names:
    kind: HyperNode
    listKind: HyperNodeList
    plural: hypernodes
    shortNames:
    - hn
    singular: hypernode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tier
      name: TIER
      type: integer
    - jsonPath: .spec.tierName
      name: TIERNAME
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Nodes that are close on the network, such as those of one rack.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              members:
                items:
                  properties:
                    selector:
                      description: Exactly one of these. Only exactMatch selects a HyperNode.
                      properties:
                        exactMatch:
                          properties:
                            name:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        labelMatch:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        regexMatch:
                          properties:
                            pattern:
                              description: It may match any part of a node's name.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: needs exactly one of exactMatch, regexMatch and labelMatch
                        rule: "(has(self.exactMatch) ? 1 : 0) + (has(self.regexMatch) ? 1 : 0) + (has(self.labelMatch) ? 1 : 0) == 1"
                    type:
                      enum:
                      - Node
                      - HyperNode
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tier:
                description: The lower, the closer its nodes are. Racks are usually 1.
                format: int32
                minimum: 0
                type: integer
              tierName:
                description: What highestTierName calls this tier.
                type: string
            required:
            - tier
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronjobs.batch.volcano.sh
spec:
  group: batch.volcano.sh
  names:
    kind: CronJob
    listKind: CronJobList
    plural: cronjobs
    shortNames:
    - cronvcjob
    - cronvj
    singular: cronjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .status.lastScheduleTime
      name: LAST SCHEDULE
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Makes a Job on a schedule.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              concurrencyPolicy:
                description: >-
                  While a Job has not ended, Forbid holds the next run back, and Replace deletes
                  that Job. Defaults to Allow.
                enum:
                - Allow
                - Forbid
                - Replace
                type: string
              failedJobsHistoryLimit:
                description: How many failed or terminated Jobs to keep. Defaults to 1.
                format: int32
                minimum: 0
                type: integer
              jobTemplate:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: That of a Job.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - spec
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: Five cron fields, or a word such as @daily.
                type: string
              startingDeadlineSeconds:
                description: A run that cannot start within this many seconds of its time is dropped.
                format: int32
                minimum: 0
                type: integer
              successfulJobsHistoryLimit:
                description: How many completed Jobs to keep. Defaults to 3.
                format: int32
                minimum: 0
                type: integer
              suspend:
                description: Starts nothing new.
                type: boolean
              timeZone:
                description: Such as Europe/Paris. Defaults to UTC.
                type: string
            required:
            - schedule
            - jobTemplate
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              active:
                description: The Jobs that have not ended.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastScheduleTime:
                description: The time of the latest run that started.
                format: date-time
                type: string
              lastSuccessfulTime:
                description: When a Job last completed.
                format: date-time
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobflows.flow.volcano.sh
spec:
  group: flow.volcano.sh
  names:
    kind: JobFlow
    listKind: JobFlowList
    plural: jobflows
    shortNames:
    - jf
    singular: jobflow
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state.phase
      name: STATUS
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Jobs that start one after another.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              flows:
                items:
                  properties:
                    dependsOn:
                      properties:
                        targets:
                          description: The flows whose Jobs must complete first.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Of a JobTemplate in the same namespace.
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              jobRetainPolicy:
                description: With "delete", the Jobs are deleted once all have completed.
                enum:
                - retain
                - delete
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Each list has the names of Jobs.
            properties:
              completedJobs:
                items:
                  type: string
                type: array
              failedJobs:
                items:
                  type: string
                type: array
              pendingJobs:
                items:
                  type: string
                type: array
              runningJobs:
                items:
                  type: string
                type: array
              state:
                properties:
                  phase:
                    enum:
                    - Pending
                    - Running
                    - Succeed
                    - Terminating
                    - Failed
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              terminatedJobs:
                items:
                  type: string
                type: array
              unKnowJobs:
                description: >-
                  Those that are between phases or aborted, and those that were deleted before
                  they ended.
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobtemplates.flow.volcano.sh
spec:
  group: flow.volcano.sh
  names:
    kind: JobTemplate
    listKind: JobTemplateList
    plural: jobtemplates
    shortNames:
    - jt
    singular: jobtemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Job's spec, for JobFlows to name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
