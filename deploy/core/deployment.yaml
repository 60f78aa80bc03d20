apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
  labels: {app.kubernetes.io/name: berth}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: berth
      enableServiceLinks: false
      # Enough to finish the binds in flight and hand the Lease over.
      terminationGracePeriodSeconds: 30
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: berth}
      securityContext:
        # The image names its user. OpenShift gives each namespace its own ids, and refuses a pod that asks for others.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: berth
          image: berth
          # The dashboard has no login, so it stays on loopback: reach it with kubectl port-forward.
          args:
            - run
            - --metrics-address=[::]:8080
            - --log-format=json
          ports:
            - {name: metrics, containerPort: 8080}
          # The scheduling thread answers both between cycles, so allow for a long one.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 20
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 10
          # Memory follows the number of pods, so a limit is for you to set.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: berth-metrics
  namespace: berth-system
  labels: {app.kubernetes.io/name: berth}
spec:
  # Headless, so that each replica is scraped.
  clusterIP: None
  selector: {app.kubernetes.io/name: berth}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
