# Whose pods Berth schedules:
#   berth      those that name berth
#   volcano    those that name berth or volcano, with Volcano's queues. It runs Volcano's Jobs too.
#   yunikorn   those that name berth or yunikorn, with YuniKorn's queues
#   shadow     none. It follows Volcano or YuniKorn, and writes nothing.
mode: berth

image:
  # Where you pushed the image that scripts/image made.
  repository: berth
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# More names to serve, beside those of the mode.
extraSchedulerNames: []
# More flags for `berth run`.
extraArgs: []

# Berth's own settings, such as `topology: [example.com/rack]`.
settings: {}

# The definitions of Queue, PodGroup, Job and the rest, for a cluster that has never had Volcano.
# They outlive an uninstall, since deleting a definition deletes all its objects.
definitions: false

admission:
  # Gives pods to Berth, and notes who made them. It needs the MutatingAdmissionPolicy API.
  mutate: false
  # The namespaces in which it does. {} is all but kube-system and Berth's own.
  namespaceSelector: null # By default, those labelled berth/schedule=true.
  # Refuses a bad Job or Queue at `kubectl apply`. By default it does so in the mode volcano.
  validate: null
  # Who may submit pods in another user's name, as regular expressions.
  externalUsers: []
  externalGroups: []

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For all three, so that your Prometheus or Grafana selects them.
  labels: {}

# The default is 2, or 1 for a shadow.
replicas: null
# Memory follows the number of pods, so a limit is for you to set.
resources:
  requests: {cpu: 250m, memory: 512Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
podAnnotations: {}
